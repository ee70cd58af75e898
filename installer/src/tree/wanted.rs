//! What an entry should become.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loopx_manifests::ledger::Files;
use loopx_manifests::{Digest, FileRecord, RelPath};

use super::local::Carried;
use super::walk::View;
use super::{Found, HeldFile, Node, Nodes, compare, hash_file};

/// A larger file is never compared or merged line by line.
pub(crate) const TEXT_LIMIT: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Tree(WantedTree),
    File(WantedFile),
    /// New bytes for one of the user's files, which keeps its permissions.
    Revision {
        of: PathBuf,
        bytes: Vec<u8>,
    },
    /// A link to a folder.
    Link(PathBuf),
    /// An exact copy of a parked entry: litter, modes and links too.
    CopyOf(PathBuf, View),
    /// A folder, with the local files of the one that it replaces.
    WithLocal(Box<Self>, Carried),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct WantedTree {
    pub(crate) files: BTreeMap<RelPath, WantedFile>,
    pub(crate) empty_folders: Vec<RelPath>,
    /// The user's own files that are carried over, and keep their permissions.
    pub(crate) originals: BTreeMap<RelPath, PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct WantedFile {
    pub(crate) data: Data,
    pub(crate) record: FileRecord,
}

#[derive(Clone, Debug)]
pub(crate) enum Data {
    Bytes(Cow<'static, [u8]>),
    File { path: PathBuf, size: u64 },
    Held(Arc<HeldFile>),
}

impl WantedFile {
    pub(crate) fn of(bytes: impl Into<Cow<'static, [u8]>>, executable: bool) -> Self {
        let bytes = bytes.into();
        Self { record: FileRecord::of(&bytes, executable), data: Data::Bytes(bytes) }
    }

    /// The file's bytes; `None` where it is unreadable or over [`TEXT_LIMIT`].
    pub(crate) fn small_bytes(&self) -> Option<Cow<'_, [u8]>> {
        let bytes = match &self.data {
            _ if self.size() > TEXT_LIMIT => return None,
            Data::Bytes(bytes) => Cow::Borrowed(&**bytes),
            Data::Held(file) => Cow::Borrowed(&*file.bytes),
            Data::File { path, size } => {
                let mut bytes = Vec::with_capacity(usize::try_from(*size).ok()? + 1);
                loopx_platform::open(path)
                    .ok()?
                    .take(TEXT_LIMIT + 1)
                    .read_to_end(&mut bytes)
                    .ok()?;
                Cow::Owned(bytes)
            }
        };
        (bytes.len() as u64 <= TEXT_LIMIT).then_some(bytes)
    }

    /// [`Self::small_bytes`] as text; `None` where they are not UTF-8, or hold a carriage return
    /// that would not survive a change of line ends.
    pub(crate) fn text(&self) -> Option<String> {
        let bytes = self.small_bytes().filter(|bytes| Digest::of(bytes) == self.record.sha256)?;
        let text = String::from_utf8(bytes.into_owned()).ok()?;
        (!text.contains('\0') && !text.contains("\r\r\n") && !text.ends_with('\r')).then_some(text)
    }

    pub(crate) fn size(&self) -> u64 {
        match &self.data {
            Data::Bytes(bytes) => bytes.len() as u64,
            Data::Held(file) => file.bytes.len() as u64,
            Data::File { size, .. } => *size,
        }
    }
}

impl WantedTree {
    /// What `folder` was found to hold. `None` where that is more than files and folders.
    pub(crate) fn of_found(folder: &Path, nodes: &Nodes) -> Option<Self> {
        let mut tree = Self::default();
        for (name, node) in nodes {
            match node {
                Node::File(record) => {
                    // The size serves only the progress bar.
                    let data = Data::File { path: name.under(folder), size: 0 };
                    tree.files.insert(name.clone(), WantedFile { data, record: *record });
                }
                Node::Folder => tree.empty_folders.push(name.clone()),
                Node::Link(_) | Node::Opaque => return None,
            }
        }
        let filled: BTreeSet<_> = nodes.keys().flat_map(RelPath::folders).collect();
        tree.empty_folders.retain(|folder| !filled.contains(folder));
        Some(tree)
    }

    /// The files in `folder` without the local ones, such as those of a virtual environment. A link to
    /// a file counts as that file.
    pub(crate) fn shipped(folder: &Path, recorded: &Files) -> io::Result<Self> {
        let (real, mut tree) = (loopx_platform::resolve(folder)?, Self::default());
        let Found::Tree(nodes) = Found::at(&real, View::Live)? else {
            return Err(io::Error::other(format!("cannot read `{}`", folder.display())));
        };
        let local = compare(&real, &nodes, recorded).1;
        for (name, node) in nodes.iter().filter(|(name, _)| {
            !local.contains_key(*name) && name.as_str().split('/').all(|it| it != ".git")
        }) {
            let path = name.under(&real);
            let record = match node {
                Node::File(record) => *record,
                Node::Link(_) | Node::Opaque if path.is_file() => hash_file(&path, |_| {})?,
                _ => continue,
            };
            tree.files
                .insert(name.clone(), WantedFile { data: Data::File { path, size: 0 }, record });
        }
        Ok(tree)
    }

    pub(crate) fn records(&self) -> Files {
        self.files.iter().map(|(path, file)| (path.clone(), file.record)).collect()
    }

    /// Every folder of the tree, parents first.
    pub(crate) fn folders(&self) -> BTreeSet<RelPath> {
        let above = self.files.keys().chain(&self.empty_folders).flat_map(RelPath::folders);
        above.chain(self.empty_folders.iter().cloned()).collect()
    }
}

impl Content {
    pub(crate) fn carrying(self, local: Carried) -> Self {
        if local.nodes.is_empty() { self } else { Self::WithLocal(Box::new(self), local) }
    }

    /// The bytes to write, where that is known.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Tree(tree) => tree.files.values().map(WantedFile::size).sum(),
            Self::File(file) => file.size(),
            Self::WithLocal(content, _) => content.size(),
            Self::Revision { .. } | Self::Link(_) | Self::CopyOf(..) => 0,
        }
    }
}
