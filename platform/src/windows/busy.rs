//! Waiting for another program to let go.
//!
//! A virus scanner or an indexer holds a new file for a moment. An editor or a terminal may hold
//! a folder for hours, so the wait is bounded.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};

const PATIENCE: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub(super) fn is_violation(error: &io::Error) -> bool {
    has_code(error, &[ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION])
}

pub(super) fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

/// Repeats `attempt` while `path` is held, and then fails with [`ErrorKind::ResourceBusy`].
pub(super) fn retry<T>(
    path: &Path,
    is_held: impl Fn(&io::Error) -> bool,
    attempt: impl Fn() -> io::Result<T>,
) -> io::Result<T> {
    let mut waited = Duration::ZERO;
    loop {
        match attempt() {
            Err(error) if is_held(&error) => {}
            result => return result,
        }
        if waited >= PATIENCE {
            let inside = if path.is_dir() { ", or something in it" } else { "" };
            let message = format!("another program is using `{}`{inside}", path.display());
            return Err(io::Error::new(ErrorKind::ResourceBusy, message));
        }
        let pause = waited.clamp(Duration::from_millis(1), LONGEST_PAUSE);
        thread::sleep(pause);
        waited += pause;
    }
}
