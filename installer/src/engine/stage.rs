//! Writing new content into a generation, where no host uses it yet.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::Fingerprint;
use loopx_platform::Op;

use super::Engine;
use super::work::is_real_folder;
use crate::tree::local::Carried;
use crate::tree::walk::{self, Kind, View};
use crate::tree::{Content, Data, Found, Node, WantedFile, WantedTree};
use crate::{Error, Result, parallel};

/// A file that is no larger saves nothing by sharing its blocks.
const BLOCK: usize = 4096;

pub(super) struct Staged {
    /// What was staged, as the disk lists it, since a filesystem may spell names and modes in its
    /// own way.
    pub(super) fingerprint: Option<Fingerprint>,
    /// The files and folders that were made.
    pub(super) dirty: Vec<PathBuf>,
}

/// Where a file's bytes come from.
enum Supply<'a> {
    Memory(&'a [u8]),
    /// That file may have changed since it was hashed, so its copy is hashed again.
    File(&'a Path),
}

impl<'a> Supply<'a> {
    /// With `shares_blocks` a copy takes no space, so it is better than bytes that are at hand.
    fn of(file: &'a WantedFile, shares_blocks: bool) -> Self {
        match &file.data {
            Data::Bytes(bytes) => Self::Memory(bytes),
            Data::Held(held) if shares_blocks && held.bytes.len() > BLOCK => Self::File(&held.path),
            Data::Held(held) => Self::Memory(&held.bytes),
            Data::File { path, .. } => Self::File(path),
        }
    }
}

fn shares_blocks(to: &Path) -> bool {
    to.parent().is_some_and(loopx_platform::shares_blocks)
}

pub(super) fn stage(engine: &Engine<'_>, content: &Content, to: &Path) -> Result<Staged> {
    let (dirty, shares) = (write(engine, content, to)?, shares_blocks(to));
    let found = Found::knowing(to, View::Live, |name| {
        let Content::Tree(tree) = content else { return None };
        let file = tree.files.get(name)?;
        matches!(Supply::of(file, shares), Supply::Memory(_)).then_some(file.record)
    })?;
    let own = if let Content::WithLocal(own, _) = content { own } else { content };
    match (own, &found) {
        (Content::Tree(tree), Found::Tree(nodes)) => {
            for (name, file) in &tree.files {
                verify(file, shares, nodes.get(name), &name.under(to))?;
            }
        }
        (Content::File(file), _) => verify(file, shares, None, to)?,
        _ => {}
    }
    Ok(Staged { fingerprint: found.fingerprint(), dirty })
}

/// Writes `content` at `to`, and returns the files and folders that were made.
fn write(engine: &Engine<'_>, content: &Content, to: &Path) -> Result<Vec<PathBuf>> {
    Ok(match content {
        Content::Tree(tree) => write_tree(engine, tree, to)?,
        Content::File(file) => vec![write_file(engine, file, shares_blocks(to), to.to_owned())?],
        Content::Revision { of, bytes } => {
            engine.disk.apply(Op::WriteLike { path: to, bytes, like: of })?;
            vec![to.to_owned()]
        }
        Content::Link(target) => {
            engine.disk.apply(Op::Link { target, path: to }).map(|()| Vec::new())?
        }
        Content::CopyOf(backup, view) => copy_backup(engine, backup, *view, to)?,
        Content::WithLocal(own, local) => {
            let mut dirty = write(engine, own, to)?;
            for replaced in &local.replaces {
                engine.disk.apply(Op::Remove(&replaced.under(to)))?;
            }
            dirty.retain(|path| local.replaces.is_empty() || path.exists() && !path.is_symlink());
            dirty.extend(copy_local(engine, local, to)?);
            dirty
        }
    })
}

/// Checks a copy against the digest in the plan, which is the one that will be recorded.
fn verify(file: &WantedFile, shares: bool, listed: Option<&Node>, copy: &Path) -> Result<()> {
    let Supply::File(path) = Supply::of(file, shares) else {
        return Ok(());
    };
    let record = match listed {
        Some(Node::File(record)) => *record,
        _ => crate::tree::hash_file(copy, |_| {})?,
    };
    if record.sha256 == file.record.sha256 {
        Ok(())
    } else {
        Err(Error::SourceChanged(path.to_owned()))
    }
}

pub(super) fn write_tree(
    engine: &Engine<'_>,
    tree: &WantedTree,
    to: &Path,
) -> Result<Vec<PathBuf>> {
    let mut dirty = vec![to.to_owned()];
    dirty.extend(tree.folders().iter().map(|folder| folder.under(to)));
    for folder in &dirty {
        engine.disk.apply(Op::CreateDir(folder))?;
    }
    // Where a host can see the work folder, half a skill must not look like one.
    let (last, first): (Vec<_>, Vec<_>) =
        tree.files.iter().partition(|(name, _)| walk::is_skill_file(name.file_name()));
    let shares = shares_blocks(to);
    for files in [first, last] {
        dirty.extend(parallel::try_map(&files, parallel::FILES, |(name, file)| {
            write_file(engine, file, shares, name.under(to))
        })?);
    }
    for (name, from) in &tree.originals {
        engine.disk.apply(Op::CopyAttributes { from, to: &name.under(to) })?;
    }
    Ok(dirty)
}

fn write_file(
    engine: &Engine<'_>,
    file: &WantedFile,
    shares: bool,
    to: PathBuf,
) -> Result<PathBuf> {
    engine.check_interrupt()?;
    let executable = file.record.executable;
    match Supply::of(file, shares) {
        Supply::Memory(bytes) => {
            let written = engine.disk.apply(Op::Write { path: &to, bytes, executable });
            written.map_err(|error| naming_the_original(error, file))?;
        }
        Supply::File(from) => engine.disk.apply(Op::Copy { from, to: &to, executable })?,
    }
    engine.observer.advance(file.size());
    Ok(to)
}

/// A staged file is gone once its error is printed, so the error names the source's file too.
fn naming_the_original(error: io::Error, file: &WantedFile) -> io::Error {
    let Data::Held(held) = &file.data else { return error };
    io::Error::new(error.kind(), format!("while copying `{}`: {error}", held.path.display()))
}

/// Copies a backup and leaves it as it is, so that a rollback that fails has cost nothing.
fn copy_backup(engine: &Engine<'_>, backup: &Path, view: View, to: &Path) -> Result<Vec<PathBuf>> {
    let unusable = || Error::BackupUnusable(backup.to_owned());
    let top = walk::kind(backup, view)?.ok_or_else(unusable)?;
    let inner = match top {
        Kind::Folder => walk::list(backup, view, true)?.ok_or_else(unusable)?,
        _ => Vec::new(),
    };
    let mut copies = vec![(backup.to_owned(), top, to.to_owned())];
    copies.extend(inner.into_iter().map(|item| (item.path, item.kind, item.name.under(to))));
    if copies.iter().any(|(_, kind, _)| *kind == Kind::Opaque) {
        return Err(unusable());
    }
    copy_exactly(engine, copies)
}

/// Copies local files, but for what cannot be copied, such as a socket. The planner saves the old
/// folder then.
fn copy_local(engine: &Engine<'_>, local: &Carried, to: &Path) -> Result<Vec<PathBuf>> {
    let mut kinds = BTreeMap::new();
    for (name, node) in &local.nodes {
        kinds.extend(name.folders().map(|above| (above, Kind::Folder)));
        let kind = match node {
            Node::Folder => Kind::Folder,
            Node::File(_) => Kind::File,
            Node::Link(_) => Kind::Link(loopx_platform::read_link(&name.under(&local.from))?),
            Node::Opaque => continue,
        };
        kinds.insert(name.clone(), kind);
    }
    let copies =
        kinds.into_iter().map(|(name, kind)| (name.under(&local.from), kind, name.under(to)));
    let is_missing =
        |(_, kind, to): &(_, Kind, PathBuf)| *kind != Kind::Folder || !is_real_folder(to);
    copy_exactly(engine, copies.filter(is_missing).collect())
}

/// Copies each entry with its permissions. Parents come first in `copies`.
fn copy_exactly(
    engine: &Engine<'_>,
    mut copies: Vec<(PathBuf, Kind, PathBuf)>,
) -> Result<Vec<PathBuf>> {
    // Windows looks at a link's target to choose the kind of link.
    copies.sort_by_key(|(_, kind, _)| matches!(kind, Kind::Link(_)));
    for (from, kind, to) in &copies {
        engine.check_interrupt()?;
        engine.disk.apply(match kind {
            Kind::Folder => Op::CreateDir(to),
            Kind::Link(target) => Op::Link { target, path: to },
            Kind::File | Kind::Opaque => Op::Copy { from, to, executable: false },
        })?;
    }
    copies.retain(|(_, kind, _)| !matches!(kind, Kind::Link(_)));
    // Children first, since a folder may be read-only.
    for (from, _, to) in copies.iter().rev() {
        engine.disk.apply(Op::CopyAttributes { from, to })?;
    }
    Ok(copies.into_iter().map(|(.., to)| to).collect())
}
