//! Listing what an entry holds, without following a link.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, skill_file};
use loopx_platform::NameRules;
use walkdir::WalkDir;

/// Ends the name of a parked `SKILL.md` in a place where a host might look.
pub(crate) const SAVED_SUFFIX: &str = ".loopx-saved";
/// Ends the name of a file that stands in for a parked link in such a place, and holds its target.
pub(crate) const LINK_SUFFIX: &str = ".loopx-link";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    /// Names as they are.
    Live,
    /// Names as they were before they were hidden from hosts.
    Parked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    File,
    Link(PathBuf),
    /// A special file, a folder that cannot be listed, or a name that is not Unicode or that
    /// this system cannot open, as `nul` on Windows.
    Opaque,
}

#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) name: RelPath,
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
}

/// Whether `name` is litter: what merely using a skill leaves behind, such as Python's caches.
pub(crate) fn is_litter(name: &OsStr) -> bool {
    [".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"]
        .iter()
        .any(|litter| name.eq_ignore_ascii_case(litter))
}

/// Whether `name` is `SKILL.md`, also with [`SAVED_SUFFIX`] added any number of times.
pub(crate) fn is_skill_file(name: &str) -> bool {
    name.trim_end_matches(SAVED_SUFFIX).eq_ignore_ascii_case(skill_file::FILE_NAME)
}

/// The kind of the entry at `path`; `None` where nothing is there.
pub(crate) fn kind(path: &Path, view: View) -> io::Result<Option<Kind>> {
    match fs_err::symlink_metadata(path) {
        Ok(found) => classify(path, found.file_type(), view).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn exists(path: &Path) -> io::Result<bool> {
    Ok(kind(path, View::Live)?.is_some())
}

fn classify(path: &Path, file_type: std::fs::FileType, view: View) -> io::Result<Kind> {
    let stands_for_link = || view == View::Parked && path.to_string_lossy().ends_with(LINK_SUFFIX);
    Ok(if file_type.is_symlink() {
        Kind::Link(loopx_platform::read_link(path)?)
    } else if file_type.is_dir() {
        Kind::Folder
    } else if !file_type.is_file() {
        Kind::Opaque
    } else if stands_for_link() {
        let target = String::from_utf8(super::read_stored(path)?).map_err(io::Error::other)?;
        Kind::Link(target.into())
    } else {
        Kind::File
    })
}

/// Everything in a folder, parents first. `None` where the folder itself cannot be listed.
pub(crate) fn list(folder: &Path, view: View, with_litter: bool) -> io::Result<Option<Vec<Item>>> {
    let mut items = Vec::new();
    let walk = WalkDir::new(folder).follow_root_links(false).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| with_litter || !is_litter(entry.file_name())) {
        let (path, kind) = match entry {
            Ok(entry) => {
                let kind = classify(entry.path(), entry.file_type(), view)?;
                (entry.into_path(), kind)
            }
            Err(error) => match (error.path(), error.io_error().is_some_and(is_unreadable)) {
                (Some(path), true) if path == folder => return Ok(None),
                (Some(path), true) => (path.to_owned(), Kind::Opaque),
                _ => return Err(error.into()),
            },
        };
        items.push(name_item(folder, path, kind, view)?);
    }
    Ok(Some(items))
}

/// Whether an entry is forbidden, or gone since it was listed. Other errors say nothing of its content.
pub(crate) fn is_unreadable(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
}

fn name_item(folder: &Path, path: PathBuf, kind: Kind, view: View) -> io::Result<Item> {
    let relative = path.strip_prefix(folder).map_err(io::Error::other)?;
    let parts: Vec<_> = relative.iter().map(OsStr::to_string_lossy).collect();
    let mut name = parts.join("/");
    if view == View::Parked {
        let suffix = match kind {
            Kind::Link(_) => LINK_SUFFIX,
            Kind::File if parts.last().is_some_and(|last| is_skill_file(last)) => SAVED_SUFFIX,
            _ => "",
        };
        name.truncate(name.strip_suffix(suffix).map_or(name.len(), str::len));
    }
    let is_fit = parts.iter().all(|part| NameRules::SYSTEM.flaw(part).is_none());
    let kind = if is_fit && relative.to_str().is_some() { kind } else { Kind::Opaque };
    Ok(Item { name: name.try_into().map_err(io::Error::other)?, path, kind })
}

/// The names in a folder, sorted. A missing folder has none.
pub(crate) fn names(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names = match fs_err::read_dir(folder) {
        Ok(entries) => {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(error),
    };
    names.sort();
    Ok(names)
}
