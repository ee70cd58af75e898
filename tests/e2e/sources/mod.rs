//! Where skills come from: addresses, git repositories, archives and downloads.

mod addresses;
mod archives;
mod downloads;
#[cfg(unix)]
mod git;
