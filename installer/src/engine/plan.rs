//! What a planner hands to the engine.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use loopx_manifests::EntryName;
use loopx_manifests::journal::Action;

use super::{Engine, shared, work};
use crate::tree::{Content, Seen, WantedTree};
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
pub(crate) struct RootPlan {
    pub(crate) root: Root,
    pub(crate) changes: Vec<Change>,
    /// The generation that a rollback undoes.
    pub(crate) undoes: Option<u64>,
    /// The entries whose new content is text of the user's, such as a patch. Once it has been in
    /// place the user may have thrown its draft away, so a recovery keeps it.
    pub(crate) authored: BTreeSet<EntryName>,
    /// [`Plan::new`] takes these over, even from a part that changes no entry.
    pub(crate) attachments: Vec<Attachment>,
}

impl RootPlan {
    pub(crate) fn new(root: &Root, changes: Vec<Change>) -> Self {
        Self {
            root: root.clone(),
            changes,
            undoes: None,
            authored: BTreeSet::new(),
            attachments: Vec::new(),
        }
    }

    pub(crate) fn path(&self, change: &Change) -> PathBuf {
        self.root.path().join(change.name.as_str())
    }

    pub(super) fn real_path(&self, change: &Change) -> PathBuf {
        self.root.real().join(change.name.as_str())
    }
}

/// What a plan needs besides its changes. A failure of one is put down to the real path `entry`.
pub(crate) enum Attachment {
    /// Something that the plan relies on and does not change. It is checked whenever the entries are.
    Guard {
        entry: PathBuf,
        check: Box<dyn Fn() -> Result<()> + Sync>,
    },
    /// Another program's lock, to hold during the transaction.
    Lock {
        entry: PathBuf,
        file: PathBuf,
    },
    /// An entry that the planner can do without. After a failure there, it is asked again.
    Optional(PathBuf),
    SideEffect(Box<dyn SideEffect>),
}

/// A change to a work folder. No host sees it, so it is no part of the transaction.
pub(crate) trait SideEffect: Sync {
    /// Runs before any entry changes, even where none will. A failure ends the command.
    fn before(&self, engine: &Engine<'_>) -> io::Result<()>;
    /// Runs after the commit, and before old backups are deleted.
    fn after(&self, engine: &Engine<'_>);
}

/// Why an attempt failed, and was undone.
#[derive(Debug)]
pub(crate) struct FailedAttempt {
    pub(crate) error: Error,
    /// The real path of the entry that it concerns, if only one.
    pub(crate) entry: Option<PathBuf>,
}

impl FailedAttempt {
    pub(super) fn at<E: Into<Error>>(entry: PathBuf) -> impl FnOnce(E) -> Self {
        |error| Self { error: error.into(), entry: Some(entry) }
    }
}

impl<E: Into<Error>> From<E> for FailedAttempt {
    fn from(error: E) -> Self {
        Self { error: error.into(), entry: None }
    }
}

/// What makes a transaction an operation of a place: a project, or the user's personal skills.
pub(crate) struct Operation {
    /// The place's own folder. It holds the log and, where no root lies outside it, the commit.
    pub(crate) top: Root,
    /// The root that takes part in every operation. Its history says which backups stay.
    pub(crate) lead: Root,
    /// The place's other roots.
    pub(crate) others: Vec<Root>,
    /// The files that the log gets, once the transaction has committed.
    pub(crate) log_entry: WantedTree,
}

pub(crate) struct Plan {
    pub(crate) action: Action,
    pub(crate) roots: Vec<RootPlan>,
    pub(crate) attachments: Vec<Attachment>,
    pub(super) operation: Option<Operation>,
}

impl Plan {
    /// Roots are published in the order given, so a link's target must come before the link.
    /// Parts for one root are joined, and a root with nothing to change is left out.
    pub(crate) fn new(action: Action, parts: impl IntoIterator<Item = RootPlan>) -> Self {
        let mut roots: Vec<RootPlan> = Vec::new();
        let mut attachments = Vec::new();
        for mut part in parts {
            attachments.append(&mut part.attachments);
            if part.changes.is_empty() && part.undoes.is_none() {
                continue;
            }
            match roots.iter_mut().find(|known| known.root == part.root) {
                Some(known) => {
                    known.changes.extend(part.changes);
                    known.authored.extend(part.authored);
                }
                None => roots.push(part),
            }
        }
        Self { action, roots, attachments, operation: None }
    }

    /// Puts any change on the record of `root`, so that a rollback there undoes it.
    #[must_use]
    pub(crate) fn anchored_at(mut self, root: &Root) -> Self {
        if !self.roots.is_empty() && self.roots.iter().all(|part| part.root != *root) {
            self.roots.insert(0, RootPlan::new(root, Vec::new()));
        }
        self
    }

    /// Makes any change the operation `operation`. Where its top cannot hold a record, as in a
    /// checkout that is mounted read-only, the change goes ahead without one.
    #[must_use]
    pub(crate) fn logged(mut self, engine: &Engine<'_>, operation: Operation) -> Self {
        let top = &operation.top;
        if self.roots.is_empty()
            || !work::is_usable(top)
            || !self.lies_in(top) && !engine.can_span_roots()
        {
            return self;
        }
        if self.roots.iter().all(|part| part.root != *top) {
            self.roots.push(RootPlan::new(top, Vec::new()));
        }
        Self { operation: Some(operation), ..self }
    }

    fn lies_in(&self, top: &Root) -> bool {
        self.roots.iter().all(|part| shared::path_within(top.real(), &part.root).is_some())
    }

    /// The folder that holds every root and the commit, if one does.
    pub(super) fn project(&self) -> Option<&Root> {
        self.operation.as_ref().map(|operation| &operation.top).filter(|top| self.lies_in(top))
    }

    /// Whether the commit needs the user's data folder.
    pub(crate) fn needs_data_folder(&self) -> bool {
        self.roots.len() > 1 && self.project().is_none()
    }

    /// Makes `later` part of this transaction.
    #[must_use]
    pub(crate) fn then(mut self, later: Self) -> Self {
        self.roots = Self::new(self.action, self.roots.into_iter().chain(later.roots)).roots;
        self.attachments.extend(later.attachments);
        self
    }

    pub(super) fn can_do_without(&self, failure: &FailedAttempt) -> bool {
        let is_at_fault = |it: &Attachment| matches!(it, Attachment::Optional(entry) if Some(entry) == failure.entry.as_ref());
        !matches!(failure.error, Error::Interrupted) && self.attachments.iter().any(is_at_fault)
    }

    pub(super) fn side_effects(&self) -> impl Iterator<Item = &dyn SideEffect> {
        self.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::SideEffect(effect) => Some(&**effect),
            _ => None,
        })
    }

    /// The entries whose content would be set aside rather than replaced.
    pub(super) fn displaced(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().flat_map(|part| {
            part.changes.iter().filter(|change| change.keep).map(|change| part.path(change))
        })
    }
}
