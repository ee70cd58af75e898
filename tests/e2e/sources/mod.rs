//! Where skills come from, and which of a source's skills are taken.

mod addresses;
mod archives;
mod caveats;
mod downloads;
#[cfg(unix)]
mod fetching;
#[cfg(unix)]
mod git;
#[cfg(unix)]
mod logins;
#[cfg(unix)]
mod moves;
mod odd_skills;
mod offer;
mod plugins;
mod sites;
mod spellings;
#[cfg(unix)]
mod working_copy;
