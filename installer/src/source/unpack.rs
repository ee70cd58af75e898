//! Writing the entries of a commit or an archive into a folder, the same on every system.
//!
//! No link is ever made, so no entry can be written through one. Links are followed in memory, at
//! the end, and become copies. What cannot be written is noted as a [`Gap`], which matters only to
//! a skill that holds it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_platform::{Disk, NameRules, Op};
use serde::{Deserialize, Serialize};

use crate::tree::walk::is_skill_file;
use crate::{Limit, Obstacle, SourceError};

/// The most that is unpacked. It is below a folder's limit, since each file passes through memory.
const BYTES: u64 = 1 << 30;
const LINK_BYTES: u64 = 4096;
const HOPS: usize = 40;

/// A path, as its names from the top down.
type Name = Vec<String>;

#[derive(Clone)]
enum Node {
    Folder,
    File { size: u64, executable: bool },
    Link(String),
    Missing(Gap),
}

/// Why an entry is not in the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Gap {
    LinkLeaves,
    LinkDangles,
    LinkLoops,
    Name,
    Submodule,
}

impl Gap {
    pub(super) fn why(self) -> &'static str {
        match self {
            Self::LinkLeaves => "is a link that leads out of the source",
            Self::LinkDangles => "is a link that leads to nothing",
            Self::LinkLoops => "is a link that leads round in a loop",
            Self::Name => "has a name that this filesystem cannot hold, or takes for another",
            Self::Submodule => "is a submodule, which is not fetched",
        }
    }
}

/// The entries that were left out, by `/`-separated path.
pub(super) type Gaps = BTreeMap<String, Gap>;

pub(super) struct Unpacker<'a> {
    disk: &'a dyn Disk,
    folder: &'a Path,
    from: &'a str,
    nodes: BTreeMap<Name, Node>,
    /// The folders that hold a `SKILL.md`.
    skills: BTreeSet<Name>,
    gaps: Gaps,
    entries: usize,
    bytes: u64,
}

impl<'a> Unpacker<'a> {
    /// `folder` is empty, and `from` names the source in errors.
    pub(super) fn new(disk: &'a dyn Disk, folder: &'a Path, from: &'a str) -> Self {
        let nodes = BTreeMap::from([(Name::new(), Node::Folder)]);
        let (skills, gaps) = Default::default();
        Self { disk, folder, from, nodes, skills, gaps, entries: 0, bytes: 0 }
    }

    pub(super) fn blocked(&self, obstacle: Obstacle) -> SourceError {
        obstacle.at(self.from)
    }

    pub(super) fn refuse(&self, name: &[u8], why: &'static str) -> SourceError {
        let name = String::from_utf8_lossy(name).chars().take(200).collect();
        self.blocked(Obstacle::Entry { name, why })
    }

    /// Counts an entry against the limits. Call it before the entry is read.
    pub(super) fn admit(&mut self, size: u64) -> Result<(), SourceError> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.entries > Limit::FILES {
            Err(self.blocked(Obstacle::TooLarge("200,000 entries")))
        } else if self.bytes > BYTES {
            Err(self.blocked(Obstacle::TooLarge("1 GiB, unpacked")))
        } else {
            Ok(())
        }
    }

    pub(super) fn folder(&mut self, name: &[u8]) -> Result<(), SourceError> {
        self.add(name, Node::Folder, &[])
    }

    pub(super) fn file(
        &mut self,
        name: &[u8],
        bytes: &[u8],
        executable: bool,
    ) -> Result<(), SourceError> {
        self.add(name, Node::File { size: bytes.len() as u64, executable }, bytes)
    }

    pub(super) fn link(&mut self, name: &[u8], target: &[u8]) -> Result<(), SourceError> {
        let node = match str::from_utf8(target) {
            Ok(text) if (1..=LINK_BYTES).contains(&(text.len() as u64)) => Node::Link(text.into()),
            _ => Node::Missing(Gap::LinkDangles),
        };
        self.add(name, node, &[])
    }

    /// `target` starts at the top, and names a file that came earlier.
    pub(super) fn hard_link(&mut self, name: &[u8], target: &[u8]) -> Result<(), SourceError> {
        let target = self.split(target).ok();
        let Some(target) =
            target.filter(|to| matches!(self.nodes.get(to), Some(Node::File { .. })))
        else {
            return Err(self.refuse(name, "is a hard link to no file of the archive"));
        };
        let up = "../".repeat(self.split(name)?.len().saturating_sub(1));
        self.link(name, (up + &target.join("/")).as_bytes())
    }

    pub(super) fn submodule(&mut self, name: &[u8]) -> Result<(), SourceError> {
        self.add(name, Node::Missing(Gap::Submodule), &[])
    }

    fn split(&self, raw: &[u8]) -> Result<Name, SourceError> {
        if raw.len() as u64 > LINK_BYTES {
            return Err(self.refuse(raw, "has too long a name"));
        }
        let text = String::from_utf8_lossy(raw);
        if is_absolute(&text) || text.split(['/', '\\']).any(|part| part == "..") {
            return Err(self.refuse(raw, "leads out of the source"));
        }
        let parts = text.split('/').filter(|part| !["", "."].contains(part));
        let name: Name = parts.map(Into::into).collect();
        if name.len() > Limit::DEPTH {
            return Err(self.blocked(Obstacle::TooLarge("64 nested folders")));
        }
        Ok(name)
    }

    fn add(&mut self, raw: &[u8], node: Node, bytes: &[u8]) -> Result<(), SourceError> {
        let name = self.split(raw)?;
        if name.iter().any(|part| part.eq_ignore_ascii_case(".git") || part == "__MACOSX") {
            return Ok(());
        }
        for above in (0..name.len()).map(|depth| &name[..depth]) {
            if !self.nodes.contains_key(above) {
                self.admit(0)?;
                self.create(above, Node::Folder, &[])?;
            }
            match self.nodes[above] {
                Node::Folder => {}
                Node::Missing(Gap::Name) => return Ok(()),
                _ => return Err(self.refuse(raw, "lies under a link or a file")),
            }
        }
        match (self.nodes.get(&name), &node) {
            (None, _) => self.create(&name, node, bytes),
            (Some(Node::Folder), Node::Folder) | (Some(Node::Missing(Gap::Name)), _) => Ok(()),
            _ => Err(self.refuse(raw, "is there twice")),
        }
    }

    fn create(&mut self, name: &[String], node: Node, bytes: &[u8]) -> Result<(), SourceError> {
        let (path, last) = (self.path(name), name.last().map_or("", String::as_str));
        let is_fit = NameRules::SYSTEM.flaw(last).is_none()
            && !last.contains(['\0', char::REPLACEMENT_CHARACTER]);
        let is_made = is_fit
            && match node {
                Node::Folder => self.make(Op::CreateDir(&path))?,
                Node::File { executable, .. } => {
                    self.make(Op::Write { path: &path, bytes, executable })?
                }
                Node::Link(_) | Node::Missing(_) => true,
            };
        if is_skill_file(last) {
            self.skills.insert(name[..name.len() - 1].into());
        }
        self.nodes.insert(name.into(), if is_made { node } else { Node::Missing(Gap::Name) });
        Ok(())
    }

    /// Applies `op`, and says whether the filesystem accepted the name.
    fn make(&self, op: Op<'_>) -> Result<bool, SourceError> {
        match self.disk.apply(op) {
            Ok(()) => Ok(true),
            Err(error) => match error.kind() {
                ErrorKind::AlreadyExists | ErrorKind::InvalidFilename => Ok(false),
                _ => Err(error.into()),
            },
        }
    }

    fn path(&self, name: &[String]) -> PathBuf {
        name.iter().fold(self.folder.to_owned(), |path, part| path.join(part))
    }

    /// The one folder that holds everything else, if there is one.
    pub(super) fn wrapper(&self) -> Option<String> {
        let mut top = self.children(&[]);
        top.retain(|name| {
            !crate::tree::walk::is_litter(name[0].as_ref()) && !name[0].starts_with("._")
        });
        match &top[..] {
            [only] if matches!(self.nodes[only], Node::Folder) => Some(only[0].clone()),
            _ => None,
        }
    }

    /// Turns links into copies.
    pub(super) fn finish(&mut self) -> Result<Gaps, SourceError> {
        let is_pending = |node: &Node| matches!(node, Node::Link(_) | Node::Missing(_));
        let pending = self.nodes.iter().filter(|(_, node)| is_pending(node));
        for name in pending.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            if !self.is_alias(&name) {
                self.copy(&name, &name, &mut Vec::new())?;
            }
        }
        Ok(std::mem::take(&mut self.gaps))
    }

    /// A link to a folder, outside any skill, adds nothing unless it leads to a skill that a search
    /// would pass by. As a copy it would be a second skill of the same name.
    fn is_alias(&self, link: &[String]) -> bool {
        let is_in_skill =
            |name: &[String]| (0..name.len()).any(|end| self.skills.contains(&name[..end]));
        self.follow(link).is_ok_and(|real| {
            let is_hidden = || is_in_skill(&real) || real.iter().any(|part| part == "node_modules");
            matches!(self.nodes[&real], Node::Folder)
                && !is_in_skill(link)
                && !(self.skills.contains(&real) && is_hidden())
        })
    }

    fn children(&self, folder: &[String]) -> Vec<Name> {
        let below = self.nodes.range(folder.to_vec()..).map(|(name, _)| name);
        let below = below.take_while(|name| name.starts_with(folder));
        below.filter(|name| name.len() == folder.len() + 1).cloned().collect()
    }

    /// The file or folder that `name` leads to.
    fn follow(&self, name: &[String]) -> Result<Name, Gap> {
        let mut ahead: Vec<&str> = name.iter().rev().map(String::as_str).collect();
        let (mut real, mut hops) = (Name::new(), 0);
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => {}
                ".." => drop(real.pop().ok_or(Gap::LinkLeaves)?),
                part => real.push(part.into()),
            }
            match self.nodes.get(&real).ok_or(Gap::LinkDangles)? {
                Node::Link(_) if hops == HOPS => return Err(Gap::LinkLoops),
                Node::Link(target) if is_absolute(target) => return Err(Gap::LinkLeaves),
                Node::Link(target) => {
                    hops += 1;
                    real.pop();
                    ahead.extend(target.rsplit('/'));
                }
                Node::Missing(gap) => return Err(*gap),
                Node::File { .. } if !ahead.is_empty() => return Err(Gap::LinkDangles),
                Node::File { .. } | Node::Folder => {}
            }
        }
        Ok(real)
    }

    /// Copies what `from` leads to. `open` holds the entries whose copying has led here.
    fn copy(&mut self, from: &Name, to: &Name, open: &mut Vec<Name>) -> Result<(), SourceError> {
        let real = self.follow(from).and_then(|real| {
            let holds_itself = *from != real && from.starts_with(&real)
                || open.iter().any(|above| above.starts_with(&real));
            if holds_itself || to.len() > Limit::DEPTH { Err(Gap::LinkLoops) } else { Ok(real) }
        });
        let real = match real {
            Ok(real) => real,
            Err(gap) => {
                self.gaps.insert(to.join("/"), gap);
                return self.admit(0);
            }
        };
        let path = self.path(to);
        let is_made = if let Node::File { size, executable } = self.nodes[&real] {
            self.admit(size)?;
            self.make(Op::Copy { from: &self.path(&real), to: &path, executable })?
        } else {
            self.admit(0)?;
            self.make(Op::CreateDir(&path))?
        };
        if !is_made {
            self.gaps.insert(to.join("/"), Gap::Name);
            return Ok(());
        }
        open.push(from.clone());
        for child in self.children(&real) {
            self.copy(&child, &[to, &child[real.len()..]].concat(), open)?;
        }
        open.pop();
        Ok(())
    }
}

/// Whether `path` is absolute on any system.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}
