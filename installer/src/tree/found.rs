//! What is on disk under a name, by content.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use loopx_manifests::journal::Fingerprint;
use loopx_manifests::{Digest, FileHasher, FileRecord, Hasher, RelPath};
use loopx_platform::Identity;

use super::walk::{self, Item, Kind, View};
use crate::parallel;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Folder,
    File(FileRecord),
    Link(String),
    Opaque,
}

/// A folder's content, without [litter](walk::is_litter).
pub(crate) type Nodes = BTreeMap<RelPath, Node>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Found {
    Nothing,
    Tree(Nodes),
    File(FileRecord),
    Link(String),
    Opaque,
}

impl Found {
    /// A digest of a folder's files and links, whatever their line ends and execute bits.
    pub(crate) fn text_digest(&self) -> Option<Digest> {
        let (Self::Tree(nodes), mut hasher) = (self, Hasher::default()) else { return None };
        for (path, node) in nodes {
            let content = match node {
                Node::Folder => continue,
                Node::File(file) => file.text_digest().to_string(),
                Node::Link(target) => format!("link to {target}"),
                Node::Opaque => String::new(),
            };
            hasher.update(path.as_str()).update("\0").update(content).update("\0");
        }
        Some(hasher.finish())
    }

    pub(crate) fn at(path: &Path, view: View) -> io::Result<Self> {
        Self::knowing(path, view, |_| None)
    }

    /// [`Self::at`], without reading the files of a folder whose content is `known`.
    pub(crate) fn knowing(
        path: &Path,
        view: View,
        known: impl Fn(&RelPath) -> Option<FileRecord> + Sync,
    ) -> io::Result<Self> {
        let Some(kind) = walk::kind(path, view)? else {
            return Ok(Self::Nothing);
        };
        Ok(match read_node(path, &kind)? {
            Node::Folder => match walk::list(path, view, false)? {
                Some(items) => Self::Tree(read_nodes(items, known)?),
                None => Self::Opaque,
            },
            Node::File(record) => Self::File(record),
            Node::Link(target) => Self::Link(target),
            Node::Opaque => Self::Opaque,
        })
    }

    /// A digest of the entry. Journals store it, so its encoding is part of their format.
    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
        Some(match self {
            Self::Nothing => return None,
            Self::File(record) => Fingerprint::File(record.sha256),
            Self::Link(target) => Fingerprint::Link(target.clone()),
            Self::Opaque => Fingerprint::Opaque,
            Self::Tree(nodes) => {
                let mut hasher = Hasher::default();
                for (path, node) in nodes {
                    let (tag, value): (&str, &[u8]) = match node {
                        Node::Folder => ("\0d", &[]),
                        Node::File(record) if record.executable => {
                            ("\0x", record.sha256.as_bytes())
                        }
                        Node::File(record) => ("\0f", record.sha256.as_bytes()),
                        Node::Link(target) => ("\0l", target.as_bytes()),
                        Node::Opaque => ("\0?", &[]),
                    };
                    hasher.update(path.as_str()).update(tag).update(value).update("\0");
                }
                Fingerprint::Tree(hasher.finish())
            }
        })
    }
}

/// What a plan saw of an entry. The transaction goes ahead only while this still holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) found: Found,
    identity: Option<Identity>,
}

impl Seen {
    /// Stands for an entry that was not read. No transaction accepts it.
    pub(crate) const UNREAD: Self = Self { found: Found::Opaque, identity: None };

    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        Ok(Self { identity: identity(path)?, found: Found::at(path, View::Live)? })
    }

    /// [`Self::at`], and for a file the very bytes that were hashed. Fails as [`read_stored`] does.
    pub(crate) fn with_bytes(path: &Path) -> io::Result<(Self, Option<Vec<u8>>)> {
        if walk::kind(path, View::Live)? != Some(Kind::File) {
            return Ok((Self::at(path)?, None));
        }
        let identity = identity(path)?;
        let (bytes, executable) = read_capped(path)?;
        Ok((Self { found: Found::File(FileRecord::of(&bytes, executable)), identity }, Some(bytes)))
    }
}

/// The largest file of ours that is read or written whole.
pub(crate) const STORED_LIMIT: u64 = 64 << 20;
pub(crate) const TOO_LARGE: &str =
    "it is larger than 64 MiB, the limit for a file that loopx stores";

/// Reads a whole file. One over the limit is not read, and fails with [`ErrorKind::FileTooLarge`].
pub(crate) fn read_stored(path: &Path) -> io::Result<Vec<u8>> {
    Ok(read_capped(path)?.0)
}

/// [`read_stored`], and whether the file is executable.
fn read_capped(path: &Path) -> io::Result<(Vec<u8>, bool)> {
    let (file, mut bytes) = (open(path)?, Vec::new());
    let found = file.metadata()?;
    if found.len() <= STORED_LIMIT {
        file.take(STORED_LIMIT + 1).read_to_end(&mut bytes)?;
    }
    if found.len().max(bytes.len() as u64) > STORED_LIMIT {
        let message = format!("cannot read `{}`: {TOO_LARGE}", path.display());
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok((bytes, loopx_platform::is_executable(&found)))
}

fn identity(path: &Path) -> io::Result<Option<Identity>> {
    match loopx_platform::identity(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn open(path: &Path) -> io::Result<fs_err::File> {
    Ok(fs_err::File::from_parts(loopx_platform::open(path)?, path))
}

fn read_nodes(
    items: Vec<Item>,
    known: impl Fn(&RelPath) -> Option<FileRecord> + Sync,
) -> io::Result<Nodes> {
    let read = |item: &Item| match known(&item.name).filter(|_| item.kind == Kind::File) {
        // A filesystem may give a file a mode of its own.
        Some(record) => fs_err::symlink_metadata(&item.path).map(|found| {
            Node::File(FileRecord { executable: loopx_platform::is_executable(&found), ..record })
        }),
        None => read_node(&item.path, &item.kind),
    };
    let nodes = parallel::try_map(&items, parallel::FILES, read)?;
    Ok(items.into_iter().map(|item| item.name).zip(nodes).collect())
}

fn read_node(path: &Path, kind: &Kind) -> io::Result<Node> {
    Ok(match kind {
        Kind::Folder => Node::Folder,
        Kind::Link(target) => Node::Link(target.to_string_lossy().into_owned()),
        Kind::Opaque => Node::Opaque,
        Kind::File => match hash_file(path, |_| {}) {
            Err(error) if walk::is_unreadable(&error) => Node::Opaque,
            result => Node::File(result?),
        },
    })
}

/// Streams a file, and shows each piece to `look`.
pub(crate) fn hash_file(path: &Path, mut look: impl FnMut(&[u8])) -> io::Result<FileRecord> {
    thread_local! {
        static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 128 * 1024]);
    }
    let mut file = open(path)?;
    let executable = loopx_platform::is_executable(&file.metadata()?);
    BUFFER.with_borrow_mut(|buffer| {
        let mut hasher = FileHasher::default();
        loop {
            match file.read(buffer) {
                Ok(0) => return Ok(hasher.finish(executable)),
                Ok(count) => {
                    hasher.update(&buffer[..count]);
                    look(&buffer[..count]);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    })
}
