//! Where skills come from, and which of a source's skills are taken.

mod addresses;
mod archives;
mod caveats;
mod downloads;
#[cfg(unix)]
mod fetching;
mod git;
#[cfg(unix)]
mod logins;
mod moves;
mod odd_skills;
mod offer;
mod plugins;
mod sites;
mod spellings;
mod working_copy;
