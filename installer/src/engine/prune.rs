//! Emptying work folders at the user's request, and naming all that goes.

use std::path::PathBuf;

use loopx_platform::Op;
use serde::Serialize;

use super::locks::{self, Locks};
use super::shared::JOURNALS;
use super::{
    Engine, GenerationReport, GenerationStatus, History, Outcome, Shared, retention, work,
};
use crate::{Result, Root};

/// What a prune deletes or spares, besides whole generations.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PrunedFile {
    pub path: PathBuf,
    pub kind: PrunedKind,
    pub status: GenerationStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PrunedKind {
    /// An entry of a generation that holds something of the user's.
    UserContent,
    /// An entry of ours, in a generation that stays for the user's sake.
    Backup,
    /// The text of an earlier version, from which a merge would start.
    Base,
    /// A file in which the user resolves a conflict.
    Conflict,
    /// The record of a change to folders that no longer exist.
    Record,
}

#[derive(Debug, Default)]
pub(crate) struct Pruning {
    pub(crate) generations: Vec<GenerationReport>,
    pub(crate) files: Vec<PrunedFile>,
}

impl Pruning {
    pub(crate) fn name(&mut self, paths: Vec<PathBuf>, kind: PrunedKind, status: GenerationStatus) {
        self.files.extend(paths.into_iter().map(|path| PrunedFile { path, kind, status }));
    }

    pub(crate) fn delete(
        &mut self,
        engine: &Engine<'_>,
        paths: Vec<PathBuf>,
        kind: PrunedKind,
    ) -> Result<()> {
        if engine.dry_run {
            self.name(paths, kind, GenerationStatus::WouldRemove);
        } else {
            paths.iter().try_for_each(|path| engine.disk.apply(Op::Remove(path)))?;
            self.name(paths, kind, GenerationStatus::Removed);
        }
        Ok(())
    }

    pub(crate) fn has_removed(&self) -> bool {
        let generations = self.generations.iter().map(|it| it.status);
        generations
            .chain(self.files.iter().map(|it| it.status))
            .any(|it| it == GenerationStatus::Removed)
    }
}

impl Engine<'_> {
    /// Deletes the generations of `roots`; what may hold the user's content goes only with `all`.
    /// `prune_more` then deletes what planners have put in a root's work folder. The log stays.
    pub(crate) fn prune(
        &self,
        roots: &[&Root],
        all: bool,
        prune_more: impl Fn(&Root, &mut Pruning) -> Result<()>,
    ) -> Result<Outcome<Pruning>> {
        let mut locks = Locks::new(self, roots);
        let mut changed = false;
        if !self.dry_run {
            for &root in roots {
                locks.require((!History::of(root)?.0.is_empty()).then_some(root));
            }
            changed = self.lock_and_recover(&mut locks)?;
        }
        roots.iter().try_for_each(|root| History::of(root)?.require_settled())?;
        let mut whole = Pruning::default();
        for root in roots {
            let mut own = retention::remove(self, &History::of(root)?, all, |_| true)?;
            prune_more(root, &mut own)?;
            if own.has_removed() {
                work::remove_empty_shelves(self, root, JOURNALS)?;
                work::remove_empty(self, root)?;
            }
            whole.generations.extend(own.generations);
            whole.files.extend(own.files);
        }
        whole.delete(self, Shared::abandoned(self), PrunedKind::Record)?;
        changed |= whole.has_removed();
        Ok(Outcome { changed, dry_run: self.dry_run, report: whole, kept: Vec::new() })
    }

    /// Deletes the empty work folders of `root`, its lock, and the `other_locks` in it.
    pub(crate) fn remove_locks(&self, root: &Root, other_locks: &[&str]) -> Result<()> {
        let mut locks = Locks::new(self, &[root]);
        locks.take()?;
        work::remove_empty(self, root)?;
        for name in other_locks.iter().chain([&locks::FILE_NAME]) {
            let path = root.real().join(name);
            if fs_err::symlink_metadata(&path)
                .is_ok_and(|found| found.is_file() && found.len() == 0)
            {
                self.disk.apply(Op::Remove(&path))?;
            }
        }
        Ok(())
    }
}
