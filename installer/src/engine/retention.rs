//! Which backups stay: those of the last operations, and every entry that is the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use loopx_manifests::journal::Journal;
use loopx_manifests::{Digest, FormatError};
use loopx_platform::Op;
use serde::Serialize;

use super::generation::State;
use super::{Engine, Generation, History, Operation, PrunedKind, Pruning, Shared, work};
use crate::tree::walk;
use crate::{Error, Result, Root, parallel};

/// Starts the name of an entry that is being deleted, so that half of it never passes for an edit.
const GOING_PREFIX: &str = ".old-";

/// How many rollbacks are possible.
pub(crate) const RETAINED: usize = 3;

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

/// After a commit: deletes what is neither recent nor within reach of a rollback.
pub(super) fn evict_old(engine: &Engine<'_>, root: &Root) -> Result<()> {
    let history = History::of(root)?;
    if root.holds_program() {
        // Windows cannot delete a parked launcher that is still running. The next run does.
        let _ = remove(engine, &history, false, |_| true);
        return Ok(work::remove_empty(engine, root)?);
    }
    let recent = recent(&history);
    evict(engine, &history, |generation| !recent.contains(&generation.number))
}

/// [`evict_old`] for a place, where the parts of an operation stay or go together.
pub(super) fn evict_operations(engine: &Engine<'_>, operation: &Operation) -> Result<()> {
    let id_of = |generation: &Generation| generation.journal().ok()?.shared;
    let lead = History::of(&operation.lead)?;
    let staying = recent(&lead);
    let stays: BTreeMap<Digest, bool> =
        lead.backups().filter_map(|it| Some((id_of(it)?, staying.contains(&it.number)))).collect();
    for root in &operation.others {
        let history = History::of(root)?;
        // What the place knows nothing of, such as an install of the bundled skills, goes by root.
        let own = recent(&history);
        evict(engine, &history, |generation| {
            let stays = id_of(generation).and_then(|id| stays.get(&id).copied());
            !stays.unwrap_or_else(|| own.contains(&generation.number))
        })?;
    }
    evict(engine, &lead, |generation| !staying.contains(&generation.number))
}

/// The numbers of the last generations, and of those that rollbacks can reach.
fn recent(history: &History) -> BTreeSet<u64> {
    let mut recent: BTreeSet<_> = history.backups().take(RETAINED).map(|it| it.number).collect();
    if history.backups().nth(RETAINED).is_some() {
        recent.extend(history.undoable().flatten().take(RETAINED).map(|(it, _)| it.number));
    }
    recent
}

/// Leaves what has been judged before, so that the user's backups cost later runs no hashing.
fn evict(
    engine: &Engine<'_>,
    history: &History,
    is_due: impl Fn(&Generation) -> bool,
) -> Result<()> {
    remove(engine, history, false, |it| it.state == State::Committed && is_due(it)).map(drop)
}

/// Deletes the generations that are due. Without `all`, the user's entries in them stay.
pub(super) fn remove(
    engine: &Engine<'_>,
    history: &History,
    all: bool,
    is_due: impl Fn(&Generation) -> bool,
) -> Result<Pruning> {
    let (mut pruning, mut undoable) = (Pruning::default(), Vec::new());
    for generation in &history.0 {
        let is_committed = generation.state == State::Committed;
        if !is_due(generation)
            || !generation.is_at_rest()
            || !work::is_real_folder(&generation.folder)
        {
            undoable.extend(is_committed.then_some(generation.number));
            continue;
        }
        let status = match generation.journal() {
            _ if loopx_platform::check_writable(&generation.folder)
                .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) =>
            {
                GenerationStatus::PreservedUnwritable
            }
            Err(Error::Unreadable { cause: FormatError::Newer(_), .. }) => {
                GenerationStatus::PreservedNewer
            }
            // Without it, the generation that it undid would be offered for rollback again.
            Ok(Journal { undoes: Some(target), .. }) if undoable.contains(&target) => {
                GenerationStatus::PreservedRollback
            }
            journal => clear(engine, generation, journal.ok().as_ref(), all, &mut pruning)?,
        };
        if !matches!(
            status,
            GenerationStatus::Removed
                | GenerationStatus::WouldRemove
                | GenerationStatus::PreservedUserContent
        ) {
            undoable.push(generation.number);
        }
        let (number, path) = (generation.number, generation.folder.clone());
        pruning.generations.push(GenerationReport { number, status, path });
    }
    Ok(pruning)
}

/// Deletes a generation, or only our own entries where it has some of the user's.
fn clear(
    engine: &Engine<'_>,
    generation: &Generation,
    journal: Option<&Journal>,
    all: bool,
    pruning: &mut Pruning,
) -> Result<GenerationStatus> {
    let (ours, users) = sort_entries(generation, journal)?;
    let shared = journal.map(|it| Shared::of(engine, generation, it)).transpose()?.flatten();
    let stays = !all && (journal.is_none() || !users.is_empty());
    let gone =
        if engine.dry_run { GenerationStatus::WouldRemove } else { GenerationStatus::Removed };
    let status = if stays { GenerationStatus::PreservedUserContent } else { gone };
    pruning.name(users, PrunedKind::UserContent, status);
    if stays {
        if !engine.dry_run && journal.is_some() {
            thin(engine, generation.clone(), &ours)?;
        }
        pruning.name(ours, PrunedKind::Backup, gone);
    } else if !engine.dry_run {
        generation.clone().discard(engine)?;
    }
    if let Some(shared) = shared.filter(|_| !engine.dry_run)
        && shared.generations()?.is_empty()
    {
        shared.remove(engine)?;
    }
    Ok(status)
}

/// Deletes `ours` from a generation, which can then no longer be rolled back.
fn thin(engine: &Engine<'_>, mut generation: Generation, ours: &[PathBuf]) -> Result<()> {
    if generation.state == State::Committed {
        generation.enter(engine, State::Thinned)?;
    } else if ours.is_empty() {
        return Ok(());
    }
    let mut going = Vec::new();
    for path in ours {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let aside = path.with_file_name(format!("{GOING_PREFIX}{name}"));
        going.push(match (!name.starts_with(GOING_PREFIX)).then(|| engine.rename(path, &aside)) {
            Some(Ok(())) => aside,
            // Overlayfs cannot rename a folder of a lower layer. At worst, half of it is kept.
            Some(Err(error)) if error.kind() != ErrorKind::CrossesDevices => {
                return Err(error.into());
            }
            _ => path.clone(),
        });
    }
    generation.flush(engine)?;
    Ok(going.iter().try_for_each(|path| engine.disk.apply(Op::Remove(path)))?)
}

/// The entries of a generation: ours, and the user's. It hashes what is parked again, since an
/// editor may have written through an open file.
fn sort_entries(
    generation: &Generation,
    journal: Option<&Journal>,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    // What an undone transaction could not put back is all the user's.
    let journal = journal.filter(|_| generation.state != State::Kept);
    let steps = journal.into_iter().flat_map(|journal| &journal.steps);
    let steps: BTreeMap<_, _> = steps.map(|step| (generation.backup(&step.name), step)).collect();
    let mut names = walk::names(&generation.folder)?;
    names.retain(|name| {
        !walk::is_litter(name) && generation.folder.join(name) != generation.journal_path()
    });
    let judged = parallel::try_map(&names, parallel::SKILLS, |name| {
        let path = generation.folder.join(name);
        let is_ours = match steps.get(&path) {
            Some(step) => !step.keep && generation.read_backup(step)?.0 == step.before,
            None => {
                generation.state == State::Thinned
                    && name.to_string_lossy().starts_with(GOING_PREFIX)
            }
        };
        Ok::<_, Error>((path, is_ours))
    })?;
    let (mut ours, mut users) = (Vec::new(), Vec::new());
    for (path, is_ours) in judged {
        if is_ours { &mut ours } else { &mut users }.push(path);
    }
    Ok((ours, users))
}
