//! A folder's content as a value, which can be compared and put back.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use loopx_platform::{Disk, Op, RealDisk, is_executable};
use walkdir::WalkDir;

use crate::medium::MEDIUM;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Folder,
    File { text: String, executable: bool },
    Link(PathBuf),
}

/// Nodes by their `/`-separated path. The top one has the empty path.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Image(pub(crate) BTreeMap<String, Node>);

impl Image {
    /// Reads `top`. The image is empty where nothing is there.
    pub(crate) fn of(top: &Path) -> Self {
        if top.symlink_metadata().is_err() {
            return Self::default();
        }
        let start = top.as_os_str().len() + 1;
        let nodes = WalkDir::new(top).follow_root_links(false).into_iter();
        let nodes = nodes.map(|entry| {
            let entry = entry.unwrap();
            let path = entry.path();
            let node = if entry.path_is_symlink() {
                Node::Link(loopx_platform::read_link(path).unwrap())
            } else if entry.file_type().is_dir() {
                Node::Folder
            } else {
                let found = entry.metadata().unwrap();
                Node::File {
                    // Windows refuses to read the lock file, which is empty, while it is held.
                    text: match found.len() {
                        0 => String::new(),
                        _ => fs_err::read_to_string(path).unwrap(),
                    },
                    executable: MEDIUM.modes && is_executable(&found),
                }
            };
            let name = path.to_str().unwrap().get(start..).unwrap_or_default();
            let name = name.replace(std::path::MAIN_SEPARATOR, "/");
            (if MEDIUM.capitals { name } else { name.replace("skill.md", "SKILL.md") }, node)
        });
        Self(nodes.collect())
    }

    /// Makes `top` hold this image, and touches only what differs.
    pub(crate) fn restore(&self, top: &Path) {
        let now = Self::of(top);
        let place = |name: &str| match name {
            "" => top.to_owned(),
            _ => top.join(name),
        };
        for (name, node) in now.0.iter().rev() {
            if self.0.get(name) != Some(node) {
                RealDisk.apply(Op::Remove(&place(name))).unwrap();
            }
        }
        for (name, node) in &self.0 {
            if now.0.get(name) == Some(node) {
                continue;
            }
            let path = &place(name);
            let op = match node {
                Node::Folder => Op::CreateDir(path),
                Node::File { text, executable } => {
                    Op::Write { path, bytes: text.as_bytes(), executable: *executable }
                }
                Node::Link(target) => Op::Link { target, path },
            };
            RealDisk.apply(op).unwrap();
        }
    }

    /// The paths of the files that hold `words`.
    pub(crate) fn find(&self, words: &str) -> Vec<&str> {
        let holds = |node: &Node| matches!(node, Node::File { text, .. } if text.contains(words));
        let found = self.0.iter().filter(|(_, node)| holds(node));
        found.map(|(name, _)| name.as_str()).collect()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, node)| match node {
            Node::Folder => write!(f, "\n  {name}/"),
            Node::File { text, .. } => write!(f, "\n  {name} {:?}", format!("{text:.70}")),
            Node::Link(target) => write!(f, "\n  {name} -> {}", target.display()),
        })
    }
}

/// Writes a file and the folders above it.
pub(crate) fn write(path: &Path, text: &str) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    fs_err::write(path, text).unwrap();
}

pub(crate) fn delete(path: &Path) {
    RealDisk.apply(Op::Remove(path)).unwrap();
}

#[cfg(unix)]
pub(crate) fn link(target: impl AsRef<Path>, path: &Path) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}
