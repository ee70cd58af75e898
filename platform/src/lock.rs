//! An exclusive lock on a file, which the system releases when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::disk::explain;
use crate::sys;

/// `flock` on POSIX and `LockFileEx` on Windows. Released on drop.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Locks an existing file without changing it. Fails with [`ErrorKind::WouldBlock`] while
    /// another process holds it, and with [`ErrorKind::NotFound`] where there is no file.
    pub fn try_take(path: &Path) -> io::Result<Self> {
        take(path).map_err(|error| explain(&error, format_args!("lock `{}`", path.display())))
    }
}

fn take(path: &Path) -> io::Result<Lock> {
    if !fs::symlink_metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let before = sys::identity(path)?;
    // NFS locks need write access; a read-only root does not grant it.
    let file = File::options().read(true).write(true).open(path).or_else(|_| sys::open(path))?;
    file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => ErrorKind::WouldBlock.into(),
        TryLockError::Error(error) => error,
    })?;
    // A lock on a file that has since been unlinked excludes nobody.
    if sys::identity(path)? == before {
        Ok(Lock { _file: file })
    } else {
        Err(ErrorKind::WouldBlock.into())
    }
}
