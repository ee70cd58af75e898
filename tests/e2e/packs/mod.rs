//! `loopx skills` with a lock file: pins, merged edits, links for hosts, and sharing with a team.

#[cfg(unix)]
mod bounds;
mod edits;
#[cfg(unix)]
mod hints;
mod hosts;
mod kept;
#[cfg(unix)]
mod limits;
mod local;
mod lock;
mod log;
mod pins;
mod team;
#[cfg(unix)]
mod verify;
