//! Pruning a root: its backups, and the bases and marked files in its work folder.

use std::path::PathBuf;

use super::state::RootState;
use crate::edits::{bases, marked};
use crate::engine::{History, Pruning, work};
use crate::{Engine, GenerationStatus, Outcome, PrunedKind, Result, Root};

/// Prunes `roots`. What may hold the user's content goes only with `all`.
pub(crate) fn prune(engine: &Engine<'_>, roots: &[&Root], all: bool) -> Result<Outcome<Pruning>> {
    engine.prune(roots, all, |root, pruning| {
        // A ledger that cannot be read does not say which bases are current.
        if let Ok(ledger) = RootState::read(root)?.ledger.get() {
            pruning.delete(engine, bases::outdated(root, ledger), PrunedKind::Base)?;
        }
        let conflicts = marked::all(root)?;
        if all {
            pruning.delete(engine, conflicts, PrunedKind::Conflict)?;
        } else {
            pruning.name(conflicts, PrunedKind::Conflict, GenerationStatus::PreservedUserContent);
        }
        if pruning.has_removed() {
            all.then(|| marked::remove_all(engine, root)).transpose()?;
            work::remove_empty_shelves(engine, root, bases::FOLDER)?;
        }
        Ok(())
    })
}

/// Takes our own files out of a root that we are done with. Gives the backups that stay.
pub(crate) fn vacate(
    engine: &Engine<'_>,
    root: &Root,
    other_locks: &[&str],
) -> Result<Vec<PathBuf>> {
    let pruned = prune(engine, &[root], false);
    let staying: Vec<_> = History::of(root)?.0.into_iter().map(|it| it.folder).collect();
    if staying.is_empty() {
        pruned?;
    }
    engine.remove_locks(root, other_locks).map(|()| staying)
}
