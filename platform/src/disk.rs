//! The one interface through which files change.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{flush, sys};

/// One change to the filesystem. None of them overwrites, and none follows a link at the
/// path that it changes.
#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    CreateDir(&'a Path),
    /// Creates a file under the umask.
    Write {
        path: &'a Path,
        bytes: &'a [u8],
        executable: bool,
    },
    /// Creates a file that has the permissions of `like` before it has any content.
    WriteLike {
        path: &'a Path,
        bytes: &'a [u8],
        like: &'a Path,
    },
    /// Copies a file into a new one under the umask. The two share their blocks where they can.
    Copy {
        from: &'a Path,
        to: &'a Path,
        executable: bool,
    },
    /// Gives `to` the permissions of `from`, and for a file its modification time, as far as
    /// the filesystem stores them.
    CopyAttributes {
        from: &'a Path,
        to: &'a Path,
    },
    /// A symlink; on Windows a junction where that is not allowed and `target` is an absolute
    /// folder. Fails with [`ErrorKind::Unsupported`], leaving nothing, where neither can be made.
    Link {
        target: &'a Path,
        path: &'a Path,
    },
    /// Fails with [`ErrorKind::AlreadyExists`] where `to` exists.
    Rename {
        from: &'a Path,
        to: &'a Path,
    },
    /// Swaps two names atomically, or fails with [`ErrorKind::Unsupported`].
    Exchange(&'a Path, &'a Path),
    /// Removes a folder only if it is empty.
    RemoveDir(&'a Path),
    /// Removes a file, a link or a whole tree. Nothing there is not an error.
    Remove(&'a Path),
    /// Returns once all these files and folders are safely on disk.
    Flush(&'a [PathBuf]),
}

/// Applies changes. Tests wrap [`RealDisk`] to fail, record or interleave them.
pub trait Disk: Sync {
    /// An error keeps its [`ErrorKind`], and its message names the paths. The kind is
    /// [`ErrorKind::ResourceBusy`] where another program would not let go of one.
    fn apply(&self, op: Op<'_>) -> io::Result<()>;

    /// Creates an empty file under the umask, for content that is streamed into a cache.
    fn create(&self, path: &Path, executable: bool) -> io::Result<File> {
        sys::create_file(path, executable)
            .map_err(|error| explain(&error, Op::Write { path, bytes: &[], executable }))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn apply(&self, op: Op<'_>) -> io::Result<()> {
        perform(op).map_err(|error| explain(&error, op))
    }
}

/// Opens a file to read it. On Windows this waits a little for a program that holds it.
pub fn open(path: &Path) -> io::Result<File> {
    sys::open(path).map_err(|error| explain(&error, format_args!("read `{}`", path.display())))
}

/// Puts what was being done in front of an error, keeping its kind.
pub(crate) fn explain(error: &io::Error, action: impl fmt::Display) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {action}: {error}"))
}

fn perform(op: Op<'_>) -> io::Result<()> {
    match op {
        Op::CreateDir(path) => fs::create_dir(path),
        Op::Write { path, bytes, executable } => {
            sys::create_file(path, executable)?.write_all(bytes)
        }
        Op::Copy { from, to, executable } => {
            let mut source = sys::open(from)?;
            if sys::clone_file(&source, to, executable)? {
                return Ok(());
            }
            io::copy(&mut source, &mut sys::create_file(to, executable)?).map(drop)
        }
        Op::WriteLike { path, bytes, like } => {
            let mut file = sys::create_file(path, false)?;
            copy_attributes(like, path)?;
            file.write_all(bytes)
        }
        Op::CopyAttributes { from, to } => copy_attributes(from, to),
        Op::Link { target, path } => sys::link(target, path),
        Op::Rename { from, to } => sys::rename_new(from, to),
        Op::Exchange(a, b) => sys::exchange(a, b),
        Op::RemoveDir(path) => sys::remove_dir(path),
        Op::Remove(path) => match sys::remove(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        },
        Op::Flush(paths) => flush::barrier(paths),
    }
}

fn copy_attributes(from: &Path, to: &Path) -> io::Result<()> {
    let wanted = fs::metadata(from)?;
    let copy = || {
        if wanted.is_file() {
            let file = File::options().write(true).open(to)?;
            file.set_modified(wanted.modified()?)?;
        }
        if fs::metadata(to)?.permissions() != wanted.permissions() {
            fs::set_permissions(to, wanted.permissions())?;
        }
        Ok::<(), io::Error>(())
    };
    match copy() {
        // FAT and some network mounts have one fixed owner and mode.
        Err(error)
            if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) =>
        {
            Ok(())
        }
        result => result,
    }
}

impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, first, second) = match *self {
            Op::CreateDir(path) => ("create the folder", path, None),
            Op::Write { path, .. } | Op::WriteLike { path, .. } => ("write", path, None),
            Op::Copy { from, to, .. } => ("copy", from, Some(("to", to))),
            Op::CopyAttributes { from, to } => ("copy the mode of", from, Some(("to", to))),
            Op::Link { target, path } => ("link", path, Some(("to", target))),
            Op::Rename { from, to } => ("move", from, Some(("to", to))),
            Op::Exchange(a, b) => ("exchange", a, Some(("with", b))),
            Op::RemoveDir(path) | Op::Remove(path) => ("remove", path, None),
            Op::Flush(_) => return f.write_str("flush to disk"),
        };
        write!(f, "{verb} `{}`", first.display())?;
        second.map_or(Ok(()), |(word, path)| write!(f, " {word} `{}`", path.display()))
    }
}
