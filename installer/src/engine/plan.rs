//! What a planner hands to the engine.

use std::path::PathBuf;

use loopx_manifests::EntryName;
use loopx_manifests::journal::Action;

use super::Errand;
use crate::tree::{Content, Seen};
use crate::{Error, Result, Root};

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
    pub(crate) errands: Vec<Errand>,
}

impl RootPlan {
    pub(crate) fn new(root: &Root, changes: Vec<Change>) -> Self {
        Self { root: root.clone(), changes, undoes: None, errands: Vec::new() }
    }

    pub(crate) fn path(&self, change: &Change) -> PathBuf {
        self.root.path().join(change.name.as_str())
    }

    pub(super) fn real_path(&self, change: &Change) -> PathBuf {
        self.root.real().join(change.name.as_str())
    }
}

/// Something that a plan relies on and does not change. It is checked whenever the entries are.
pub(crate) struct Guard {
    /// The real path that a failure is put down to.
    pub(crate) entry: PathBuf,
    pub(crate) check: Box<dyn Fn() -> Result<()> + Sync>,
}

/// Why an attempt failed, and was undone.
#[derive(Debug)]
pub(crate) struct Setback {
    pub(crate) error: Error,
    /// The real path of the entry that it concerns, if only one.
    pub(crate) entry: Option<PathBuf>,
}

impl Setback {
    pub(super) fn at<E: Into<Error>>(entry: PathBuf) -> impl FnOnce(E) -> Self {
        |error| Self { error: error.into(), entry: Some(entry) }
    }
}

impl<E: Into<Error>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self { error: error.into(), entry: None }
    }
}

pub(crate) struct Plan {
    pub(crate) action: Action,
    pub(crate) roots: Vec<RootPlan>,
    pub(crate) guards: Vec<Guard>,
    /// Other programs' lock files, to hold during the transaction, each with its entry.
    pub(crate) locks: Vec<(PathBuf, PathBuf)>,
    /// The real paths of entries that the planner can do without. After a setback at one of
    /// them it is asked again.
    pub(crate) dispensable: Vec<PathBuf>,
    /// Those of every part, even one that changes no entry.
    pub(super) errands: Vec<(Root, Vec<Errand>)>,
}

impl Plan {
    /// Roots are published in the order given, so a link's target must come before the link.
    /// Parts for one root are joined, and a root with nothing to change is left out.
    pub(crate) fn new(action: Action, parts: impl IntoIterator<Item = RootPlan>) -> Self {
        let mut roots: Vec<RootPlan> = Vec::new();
        let mut errands = Vec::new();
        for mut part in parts {
            errands.push((part.root.clone(), std::mem::take(&mut part.errands)));
            if part.changes.is_empty() && part.undoes.is_none() {
                continue;
            }
            match roots.iter_mut().find(|known| known.root == part.root) {
                Some(known) => known.changes.extend(part.changes),
                None => roots.push(part),
            }
        }
        Self {
            action,
            roots,
            guards: Vec::new(),
            locks: Vec::new(),
            dispensable: Vec::new(),
            errands,
        }
    }

    /// Puts any change on the record of `root`, so that a rollback there undoes it.
    #[must_use]
    pub(crate) fn anchored_at(mut self, root: &Root) -> Self {
        if !self.roots.is_empty() && self.roots.iter().all(|part| part.root != *root) {
            self.roots.insert(0, RootPlan::new(root, Vec::new()));
        }
        self
    }

    /// Makes `later` part of this transaction.
    #[must_use]
    pub(crate) fn then(mut self, later: Self) -> Self {
        self.roots = Self::new(self.action, self.roots.into_iter().chain(later.roots)).roots;
        self.guards.extend(later.guards);
        self.errands.extend(later.errands);
        self.locks.extend(later.locks);
        self.dispensable.extend(later.dispensable);
        self
    }

    pub(super) fn can_do_without(&self, setback: &Setback) -> bool {
        !matches!(setback.error, Error::Interrupted)
            && setback.entry.as_ref().is_some_and(|entry| self.dispensable.contains(entry))
    }

    /// The entries whose content would be set aside rather than replaced.
    pub(super) fn displaced(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().flat_map(|part| {
            part.changes.iter().filter(|change| change.keep).map(|change| part.path(change))
        })
    }
}
