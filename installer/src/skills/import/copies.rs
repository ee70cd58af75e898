//! Telling the user's edits from what Vercel's `skills` ("they", in this folder) did to a copy.

use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, vercel};

use super::hash;
use super::resolve::Resolved;
use crate::Result;
use crate::ownership::state::{Examined, RootState};
use crate::tree::{Data, FileEdit, Found, Node, Nodes, WantedTree, drift, hash_file, walk};

/// A folder that they installed.
pub(super) struct Installed {
    pub(super) entry: Examined,
    pub(super) folder: PathBuf,
    nodes: Nodes,
}

pub(super) struct Compared {
    pub(super) edits: Vec<FileEdit>,
    /// The copy, plus the files that our install would have. `None` where it holds more than files
    /// and folders.
    pub(super) whole: Option<WantedTree>,
    /// Whether `whole` is more than is there.
    pub(super) lacks_files: bool,
}

impl Installed {
    /// Reads the copy at `entry`, or hands the entry back where it is not a folder.
    pub(super) fn of(state: &RootState, entry: Examined) -> Result<Self, Box<Examined>> {
        match &entry.seen.found {
            Found::Tree(nodes) => {
                Ok(Self { folder: state.path(&entry.id), nodes: nodes.clone(), entry })
            }
            _ => Err(Box::new(entry)),
        }
    }

    pub(super) fn tree(&self) -> Option<WantedTree> {
        WantedTree::of_found(&self.folder, &self.nodes)
    }

    /// Compares the copy with `base`, which was read from the folder `source`.
    pub(super) fn compare(&self, base: &WantedTree, source: &Path) -> Compared {
        let mut nodes = self.nodes.clone();
        // We repair a `SKILL.md` that hosts cannot load, and they copy it as it is.
        let unrepaired = self.nodes.iter().find(|(path, node)| {
            let Node::File(found) = node else { return false };
            walk::is_skill_file(path.as_str())
                && base
                    .files
                    .get(path)
                    .is_none_or(|file| file.record.text_digest() != found.text_digest())
                && base.files.values().any(|file| matches!(file.data, Data::Bytes(_)))
                && hash_file(&path.under(source), |_| {})
                    .is_ok_and(|raw| raw.text_digest() == found.text_digest())
        });
        if let Some((path, _)) = unrepaired {
            nodes.remove(path);
        }
        let is_free = |path: &RelPath| {
            !nodes.contains_key(path)
                && path
                    .folders()
                    .all(|above| matches!(nodes.get(&above), None | Some(Node::Folder)))
        };
        let is_due = |path: &RelPath| {
            vercel::is_dropped(path) || unrepaired.is_some() && walk::is_skill_file(path.as_str())
        };
        let lacking: Vec<_> =
            base.files.iter().filter(|(path, _)| is_due(path) && is_free(path)).collect();
        let mut whole = WantedTree::of_found(&self.folder, &nodes);
        for &(path, file) in &lacking {
            nodes.insert(path.clone(), Node::File(file.record));
            if let Some(whole) = &mut whole {
                whole.files.insert(path.clone(), file.clone());
            }
        }
        let edits = drift(&self.folder, &nodes, &base.records());
        if let Some(whole) = &mut whole {
            let own = edits.iter().map(|edit| &edit.path).filter(|it| whole.files.contains_key(it));
            whole.originals.extend(own.map(|path| (path.clone(), path.under(&self.folder))));
        }
        Compared { edits, whole, lacks_files: !lacking.is_empty() }
    }

    /// Whether it differs from the source, and their hash proves that only the source has changed.
    pub(super) fn is_only_older(&self, resolved: &Resolved) -> Result<bool> {
        let (source, edits) =
            (&resolved.folder, self.compare(&resolved.version.tree, &resolved.folder).edits);
        // Their copy follows a link of the source, and their hash skips it.
        let is_hashed = |path: &RelPath| {
            vercel::is_hashed(path)
                && !path.folders().chain([path.clone()]).any(|part| part.under(source).is_symlink())
        };
        if resolved.hash.is_none()
            || edits.is_empty()
            || !edits.iter().all(|edit| is_hashed(&edit.path))
        {
            return Ok(false);
        }
        let mut own = hash::files(&self.folder, false)?;
        own.retain(|(path, _)| is_hashed(path));
        // The hash took in the dropped files of that time: those of today, or perhaps none.
        let mut with_dropped = hash::files(source, true)?;
        with_dropped.retain(|(path, _)| vercel::is_dropped(path) && !self.nodes.contains_key(path));
        with_dropped.extend(own.clone());
        Ok(resolved.hash == Some(hash::of(with_dropped)?) || resolved.hash == Some(hash::of(own)?))
    }
}
