//! Reading a folder whole, to compare it before and after.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Folder,
    File { text: String, bytes: Vec<u8>, executable: bool },
    Link(PathBuf),
    Special,
}

/// Everything under `top`, by relative path. Links are not followed.
pub(crate) fn contents(top: &Path) -> BTreeMap<PathBuf, Node> {
    let read = |entry: &walkdir::DirEntry| match entry.file_type() {
        kind if kind.is_dir() => Node::Folder,
        kind if kind.is_symlink() => Node::Link(fs::read_link(entry.path()).unwrap()),
        kind if kind.is_file() => {
            let found = fs::metadata(entry.path()).unwrap();
            let executable = loopx_platform::is_executable(&found);
            // Windows refuses to read the lock file, which is empty, while it is held.
            let bytes = if found.len() == 0 { Vec::new() } else { fs::read(entry.path()).unwrap() };
            match String::from_utf8(bytes) {
                Ok(text) => Node::File { text, bytes: Vec::new(), executable },
                Err(binary) => {
                    Node::File { text: String::new(), bytes: binary.into_bytes(), executable }
                }
            }
        }
        _ => Node::Special,
    };
    let entries = WalkDir::new(top).min_depth(1).into_iter().map(Result::unwrap);
    entries
        .map(|entry| (entry.path().strip_prefix(top).unwrap().to_owned(), read(&entry)))
        .collect()
}

/// The contents and every modification time, that of `top` too: equal only if nothing was written.
pub(crate) fn untouched(top: &Path) -> (BTreeMap<PathBuf, Node>, BTreeMap<PathBuf, SystemTime>) {
    let entries = WalkDir::new(top).into_iter().map(Result::unwrap);
    (
        contents(top),
        entries.map(|entry| (entry.path().to_owned(), modified(entry.path()))).collect(),
    )
}

/// When `path` was modified. It asks the entry itself, since the times in a listing lag on NTFS.
fn modified(path: &Path) -> SystemTime {
    fs::symlink_metadata(path).unwrap().modified().unwrap()
}
