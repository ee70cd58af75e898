//! Which generations stay.

use std::io::ErrorKind;
use std::path::PathBuf;

use loopx_manifests::FormatError;
use loopx_manifests::journal::Journal;
use loopx_platform::Op;
use serde::Serialize;

use super::generation::State;
use super::locks::{self, Locks};
use super::{Engine, Generation, History, Outcome, Shared, bases, marked, work};
use crate::state::RootState;
use crate::tree::walk;
use crate::{Error, Result, Root};

/// How many rollbacks are possible.
pub(super) const RETAINED: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct GenerationReport {
    pub number: u64,
    pub status: GenerationStatus,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GenerationStatus {
    Removed,
    WouldRemove,
    /// It holds something of the user's.
    PreservedUserContent,
    /// It records the rollback of a generation that stays.
    PreservedRollback,
    /// A newer loopx wrote it.
    PreservedNewer,
    /// Another user made it, as through `sudo`.
    PreservedUnwritable,
}

impl Engine<'_> {
    /// Deletes the generations of `root`, and the bases of earlier versions. What may hold the
    /// user's content goes only with `all`.
    pub(crate) fn prune(&self, root: &Root, all: bool) -> Result<Outcome<Vec<GenerationReport>>> {
        let mut locks = Locks::new(self, &[root]);
        let mut changed = false;
        if !self.dry_run && !History::of(root)?.0.is_empty() {
            locks.require([root]);
            changed = self.lock_and_recover(&mut locks)?;
        }
        let history = History::of(root)?;
        history.require_settled()?;
        let report = remove(self, &history, all, |_| true)?;
        let mut removed = report.iter().any(|it| it.status == GenerationStatus::Removed);
        if !self.dry_run {
            // A ledger that cannot be read does not say which bases are current.
            if let Ok(ledger) = RootState::read(root)?.ledger.get() {
                removed |= bases::prune(self, root, ledger)?;
            }
            removed |= all && marked::remove_all(self, root)?;
        }
        if removed {
            changed = true;
            work::remove_empty(self, root)?;
        }
        Ok(Outcome { changed, dry_run: self.dry_run, report, kept: Vec::new() })
    }

    /// Takes our own files out of a root that we are done with. Gives the generations that stay.
    pub(crate) fn vacate(&self, root: &Root, other_locks: &[&str]) -> Result<Vec<PathBuf>> {
        let pruned = self.prune(root, false);
        let staying: Vec<_> = History::of(root)?.0.into_iter().map(|it| it.folder).collect();
        if staying.is_empty() {
            pruned?;
        }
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
        Ok(staying)
    }
}

/// After a commit: deletes what is neither recent nor within reach of a rollback.
pub(super) fn evict_old(engine: &Engine<'_>, root: &Root) -> Result<()> {
    let history = History::of(root)?;
    if root.is_plain() {
        // Windows cannot delete a parked launcher that is still running. The next run does.
        let _ = remove(engine, &history, false, |_| true);
        return Ok(work::remove_empty(engine, root)?);
    }
    if history.0.len() <= RETAINED {
        return Ok(());
    }
    let committed =
        history.0.iter().rev().filter(|generation| generation.state == State::Committed);
    let undoable = history.undoable().flatten().map(|(generation, _)| generation);
    let stay: Vec<_> = committed
        .take(RETAINED)
        .chain(undoable.take(RETAINED))
        .map(|generation| generation.number)
        .collect();
    remove(engine, &history, false, |generation| !stay.contains(&generation.number)).map(drop)
}

fn remove(
    engine: &Engine<'_>,
    history: &History,
    all: bool,
    is_due: impl Fn(&Generation) -> bool,
) -> Result<Vec<GenerationReport>> {
    let (mut report, mut staying) = (Vec::new(), Vec::new());
    for generation in &history.0 {
        if !is_due(generation)
            || !generation.is_at_rest()
            || !work::is_real_folder(&generation.folder)
        {
            staying.push(generation.number);
            continue;
        }
        let journal = generation.journal();
        let status = match &journal {
            _ if loopx_platform::check_writable(&generation.folder)
                .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) =>
            {
                GenerationStatus::PreservedUnwritable
            }
            Err(Error::Unreadable { cause: FormatError::Newer(_), .. }) => {
                GenerationStatus::PreservedNewer
            }
            // Without it, the generation that it undid would be offered for rollback again.
            Ok(Journal { undoes: Some(target), .. }) if staying.contains(target) => {
                GenerationStatus::PreservedRollback
            }
            Err(_) if !all => GenerationStatus::PreservedUserContent,
            Ok(journal) if !all && holds_user_content(generation, journal)? => {
                GenerationStatus::PreservedUserContent
            }
            _ if engine.dry_run => GenerationStatus::WouldRemove,
            _ => GenerationStatus::Removed,
        };
        match status {
            GenerationStatus::Removed => delete(engine, generation, journal.ok())?,
            GenerationStatus::WouldRemove => {}
            _ => staying.push(generation.number),
        }
        report.push(GenerationReport {
            number: generation.number,
            status,
            path: generation.folder.clone(),
        });
    }
    Ok(report)
}

fn delete(engine: &Engine<'_>, generation: &Generation, journal: Option<Journal>) -> Result<()> {
    let shared =
        journal.map(|journal| Shared::of(engine, generation, &journal)).transpose()?.flatten();
    generation.clone().discard(engine)?;
    if let Some(shared) = shared
        && shared.generations()?.is_empty()
    {
        shared.remove(engine)?;
    }
    Ok(())
}

/// Hashes what is parked again, since an editor may have written through an open file.
fn holds_user_content(generation: &Generation, journal: &Journal) -> Result<bool> {
    if generation.state == State::Kept {
        return Ok(true);
    }
    let mut expected = vec![generation.journal_path()];
    for step in &journal.steps {
        let backup = generation.backup(&step.name);
        if step.keep && walk::exists(&backup)? {
            return Ok(true);
        }
        expected.push(backup);
    }
    if walk::names(&generation.folder)?
        .iter()
        .any(|name| !walk::is_litter(name) && !expected.contains(&generation.folder.join(name)))
    {
        return Ok(true);
    }
    for step in &journal.steps {
        let (parked, _) = generation.read_backup(step)?;
        if parked.is_some() && parked != step.before {
            return Ok(true);
        }
    }
    Ok(false)
}
