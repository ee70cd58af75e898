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
            let executable = loopx_platform::is_executable(&entry.metadata().unwrap());
            match String::from_utf8(fs::read(entry.path()).unwrap()) {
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
        entries
            .map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap()))
            .collect(),
    )
}
