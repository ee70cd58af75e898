//! The user's own `PATH` setting. Here there is none: shells read it from their profiles.

use std::io::{self, ErrorKind};
use std::path::Path;

pub const EXISTS: bool = false;

pub fn contains(_: &Path) -> io::Result<bool> {
    Err(ErrorKind::Unsupported.into())
}

pub fn set(_: &Path, _present: bool) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
