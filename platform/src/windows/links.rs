//! Symlinks, with junctions for users who may not make one.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

use super::verbatim::{extend, simplify};

pub(crate) fn read_link(path: &Path) -> io::Result<PathBuf> {
    fs::read_link(path).map(|target| simplify(&target))
}

/// Windows has one kind of link for files and one for folders. A missing target counts as a folder.
pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    // A link is not followed through a forward slash.
    let target: PathBuf = target.components().collect();
    if path.with_file_name("").join(&target).is_file() {
        return confirm(symlink_file(&target, path), path).map_err(unavailable);
    }
    match confirm(symlink_dir(&target, path), path) {
        // A junction holds an absolute path. One made from a relative target would go on
        // pointing into the place where it was staged.
        Err(_) if target.is_absolute() => junction(&target, path),
        result => result,
    }
    .map_err(unavailable)
}

/// Makes a junction. That begins as an empty folder, which a failure must not leave behind.
fn junction(target: &Path, path: &Path) -> io::Result<()> {
    let made = confirm(junction::create(target, extend(path)?), path).and_then(|()| {
        // One to a network share can be made, but not followed.
        if target.is_dir() { fs::metadata(path).map(drop) } else { Ok(()) }
    });
    if made.as_ref().is_err_and(|error| error.kind() != ErrorKind::AlreadyExists) {
        let _ = fs::remove_dir(path);
    }
    made
}

/// Checks that the link exists, since Wine reports success and makes nothing.
fn confirm(made: io::Result<()>, path: &Path) -> io::Result<()> {
    made?;
    if path.is_symlink() { Ok(()) } else { Err(io::Error::other("no link was made")) }
}

fn unavailable(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::AlreadyExists
        | ErrorKind::NotFound
        | ErrorKind::PermissionDenied
        | ErrorKind::StorageFull => error,
        _ => io::Error::new(
            ErrorKind::Unsupported,
            format!("{error}; links need NTFS, and all but junctions need Developer Mode"),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An administrator may make symlinks, so only a direct call reaches the fallback.
    #[test]
    fn a_junction_is_a_link_like_any_other_or_leaves_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let [target, path, moved] = ["target", "a", "b"].map(|name| scratch.path().join(name));
        fs::create_dir(&target).unwrap();
        fs::write(target.join("file"), "kept").unwrap();
        let made = junction(&target, &path);
        if std::env::var_os("CROSS_RIG_WINE").is_some() {
            made.unwrap_err();
        } else {
            made.unwrap();
            assert_eq!(read_link(&path).unwrap(), target);
            assert_ne!(crate::identity(&path).unwrap(), crate::identity(&target).unwrap());
            crate::sys::rename_new(&path, &moved).unwrap();
            assert_eq!(fs::read_to_string(moved.join("file")).unwrap(), "kept");
            crate::sys::remove(&moved).unwrap();
        }
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(target.join("file")).unwrap(), "kept");
    }
}
