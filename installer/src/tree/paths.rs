//! Paths as text, without asking the filesystem.

use std::path::{Component, Path, PathBuf};

/// A relative path with `/` between its parts, on every system.
pub(crate) fn slashed(relative: &Path) -> String {
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// `base` and then `path`, with `..` taken as it is written. `base` must hold no links.
pub(crate) fn joined(base: &Path, path: &Path) -> PathBuf {
    let mut whole = base.to_owned();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            Component::CurDir => {}
            part => whole.push(part),
        }
    }
    whole
}
