//! What a planner hands to the engine.

use std::path::PathBuf;

use loopx_manifests::EntryName;
use loopx_manifests::journal::Action;

use crate::Root;
use crate::tree::{Content, Seen};

/// One entry going from what was seen to what is wanted.
#[derive(Debug)]
pub(crate) struct Change {
    pub(crate) name: EntryName,
    pub(crate) seen: Seen,
    /// `None` removes the entry.
    pub(crate) content: Option<Content>,
    /// What is displaced is not ours to prune.
    pub(crate) keep: bool,
}

/// The changes to one root, in the order in which they are published.
#[derive(Debug)]
pub(crate) struct RootPlan {
    pub(crate) root: Root,
    pub(crate) changes: Vec<Change>,
    /// The generation that a rollback undoes.
    pub(crate) undoes: Option<u64>,
}

impl RootPlan {
    pub(crate) fn path(&self, change: &Change) -> PathBuf {
        self.root.path().join(change.name.as_str())
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) action: Action,
    pub(crate) roots: Vec<RootPlan>,
}

impl Plan {
    /// Roots are published in the order given, so a link's target must come before the link.
    /// Parts for one root are joined, and a root with nothing to change is left out.
    pub(crate) fn new(action: Action, parts: impl IntoIterator<Item = RootPlan>) -> Self {
        let mut roots: Vec<RootPlan> = Vec::new();
        for part in parts.into_iter().filter(|part| !part.changes.is_empty()) {
            match roots.iter_mut().find(|known| known.root == part.root) {
                Some(known) => known.changes.extend(part.changes),
                None => roots.push(part),
            }
        }
        Self { action, roots }
    }

    /// The entries whose content would be set aside rather than replaced.
    pub(super) fn displaced(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().flat_map(|part| {
            part.changes.iter().filter(|change| change.keep).map(|change| part.path(change))
        })
    }
}
