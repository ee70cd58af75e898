//! The entries of a commit or an archive, without their content. Links are followed here, in memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::tree::walk::{is_litter, is_skill_file};

/// The longest name of an entry, and the longest target of a link.
pub(super) const PATH_BYTES: u64 = 4096;
const HOPS: usize = 40;

/// The index of an entry.
pub(super) type Id = usize;
pub(super) const TOP: Id = 0;

/// A `content` is a number by which the commit or the archive can give the entry's bytes.
#[derive(Clone)]
pub(super) enum Kind {
    Folder(BTreeMap<String, Id>),
    File {
        content: usize,
        executable: bool,
    },
    Link(String),
    /// A link whose target has not been fetched yet.
    UnreadLink {
        content: usize,
    },
    Missing(Gap),
}

/// Why an entry is not in the folder of the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::source) enum Gap {
    LinkLeaves,
    LinkDangles,
    LinkLoops,
    Name,
    Submodule,
}

impl Gap {
    pub(in crate::source) fn why(self) -> &'static str {
        match self {
            Self::LinkLeaves => "is a link that leads out of the source",
            Self::LinkDangles => "is a link that leads to nothing",
            Self::LinkLoops => "is a link that leads round in a loop",
            Self::Name => "has a name that this filesystem cannot hold, or takes for another",
            Self::Submodule => "is a submodule, which is not fetched",
        }
    }
}

/// Why a link could not be followed.
pub(super) enum Stop {
    Gap(Gap),
    /// The target of this link is needed first.
    Unread(Id),
}

pub(super) struct Entry {
    pub(super) parent: Id,
    pub(super) name: String,
    pub(super) kind: Kind,
}

pub(super) struct Entries(pub(super) Vec<Entry>);

impl Kind {
    pub(super) fn folder() -> Self {
        Self::Folder(BTreeMap::new())
    }

    pub(super) fn link(target: &[u8]) -> Self {
        match str::from_utf8(target) {
            Ok(text) if (1..=PATH_BYTES).contains(&(text.len() as u64)) => Self::Link(text.into()),
            _ => Self::Missing(Gap::LinkDangles),
        }
    }
}

impl Entries {
    pub(super) fn new() -> Self {
        Self(vec![Entry { parent: TOP, name: String::new(), kind: Kind::folder() }])
    }

    /// Adds the entry at the `/`-separated `path`, and the folders above it. The error says what
    /// is wrong with it.
    pub(super) fn add(&mut self, path: &str, kind: Kind) -> Result<(), &'static str> {
        let mut names = names_in(path);
        if names.clone().any(|name| name.eq_ignore_ascii_case(".git") || name == "__MACOSX") {
            return Ok(());
        }
        let (last, mut folder) = (names.next_back(), TOP);
        for name in names {
            folder = match self.child(folder, name) {
                Some(known) => known,
                None => self.push(folder, name, Kind::folder())?,
            };
        }
        match last.map_or(Some(TOP), |name| self.child(folder, name)) {
            None => self.push(folder, last.unwrap_or_default(), kind).map(drop),
            Some(known) if self.is_folder(known) && matches!(kind, Kind::Folder(_)) => Ok(()),
            // Two names that are not Unicode may read alike. Neither will be written.
            Some(_) if path.contains(char::REPLACEMENT_CHARACTER) => Ok(()),
            Some(_) => Err("is there twice"),
        }
    }

    fn push(&mut self, parent: Id, name: &str, kind: Kind) -> Result<Id, &'static str> {
        let id = self.0.len();
        let Kind::Folder(children) = &mut self.0[parent].kind else {
            return Err("lies under a link or a file");
        };
        children.insert(name.into(), id);
        self.0.push(Entry { parent, name: name.into(), kind });
        Ok(id)
    }

    pub(super) fn children(&self, folder: Id) -> impl Iterator<Item = (&str, Id)> {
        let children = match &self.0[folder].kind {
            Kind::Folder(children) => Some(children),
            _ => None,
        };
        children.into_iter().flatten().map(|(name, id)| (name.as_str(), *id))
    }

    pub(super) fn child(&self, folder: Id, name: &str) -> Option<Id> {
        let Kind::Folder(children) = &self.0[folder].kind else { return None };
        children.get(name).copied()
    }

    pub(super) fn is_folder(&self, id: Id) -> bool {
        matches!(self.0[id].kind, Kind::Folder(_))
    }

    /// The entries of `folder` that are called `SKILL.md`, in any letter case.
    pub(super) fn skill_files(&self, folder: Id) -> impl Iterator<Item = (&str, Id)> {
        self.children(folder).filter(|(name, id)| is_skill_file(name) && !self.is_folder(*id))
    }

    /// `id`, and then the folders above it.
    pub(super) fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| (id != TOP).then(|| self.0[id].parent))
    }

    pub(super) fn path(&self, id: Id) -> String {
        let mut names: Vec<_> = self.lineage(id).map(|id| self.0[id].name.as_str()).collect();
        names.pop();
        names.reverse();
        names.join("/")
    }

    /// The file or folder that the entry `id` leads to.
    pub(super) fn follow(&self, id: Id) -> Result<Id, Stop> {
        match self.0[id].kind {
            Kind::Folder(_) | Kind::File { .. } => Ok(id),
            _ => self.resolve(self.0[id].parent, &self.0[id].name),
        }
    }

    /// The file or folder that `path` leads to, from the folder `start`.
    pub(super) fn resolve(&self, start: Id, path: &str) -> Result<Id, Stop> {
        let (mut ahead, mut at, mut hops): (Vec<_>, _, _) = (path.rsplit('/').collect(), start, 0);
        while let Some(name) = ahead.pop() {
            at = match name {
                _ if !self.is_folder(at) => return Err(Stop::Gap(Gap::LinkDangles)),
                "" | "." => at,
                ".." if at == TOP => return Err(Stop::Gap(Gap::LinkLeaves)),
                ".." => self.0[at].parent,
                name => self.child(at, name).ok_or(Stop::Gap(Gap::LinkDangles))?,
            };
            match &self.0[at].kind {
                Kind::Link(_) if hops == HOPS => return Err(Stop::Gap(Gap::LinkLoops)),
                Kind::Link(target) if is_absolute(target) => {
                    return Err(Stop::Gap(Gap::LinkLeaves));
                }
                Kind::Link(target) => {
                    (hops, at) = (hops + 1, self.0[at].parent);
                    ahead.extend(target.rsplit('/'));
                }
                Kind::UnreadLink { .. } => return Err(Stop::Unread(at)),
                Kind::Missing(gap) => return Err(Stop::Gap(*gap)),
                Kind::File { .. } | Kind::Folder(_) => {}
            }
        }
        Ok(at)
    }

    /// The one folder that holds everything else, if there is one.
    pub(super) fn wrapper(&self) -> Option<String> {
        let mut top = self
            .children(TOP)
            .filter(|(name, _)| !is_litter(name.as_ref()) && !name.starts_with("._"));
        let (name, only) = top.next()?;
        (top.next().is_none() && self.is_folder(only)).then(|| name.into())
    }
}

pub(super) fn names_in(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|name| !["", "."].contains(name))
}

/// Whether `path` is absolute on any system.
pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}
