//! Taking back a transaction that did not commit.
//!
//! The journal does not say how far the run came, and an exchange is not idempotent, so each
//! step is judged by the content that is found. Only renames are used, so it works on a full
//! disk; and every state on the way is one that it can be started from again.

use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::{Journal, Step};
use loopx_platform::Op;

use super::generation::State;
use super::recovery::Occasion;
use super::{Engine, Generation, hide, moves};
use crate::tree::Found;
use crate::tree::walk::{View, exists};
use crate::{Error, Kept, Notice, Result};

/// Restores every step that can be. Where one cannot, the journal stays for the next attempt.
pub(super) fn undo(
    engine: &Engine<'_>,
    mut generation: Generation,
    journal: &Journal,
    occasion: Occasion<'_>,
) -> Result<()> {
    let mut dirty = vec![generation.root.real().to_owned(), generation.folder.clone()];
    let mut failure = None;
    let steps = if is_overtaken(&generation, journal)? { &[] } else { &journal.steps[..] };
    for step in steps.iter().rev() {
        if let Err(cause) = restore(engine, &generation, step, &mut dirty) {
            let places = [
                generation.parked(&step.name),
                generation.gathered(&step.name),
                generation.staged(&step.name),
            ];
            failure.get_or_insert(Error::RestoreFailed {
                root: generation.root.path().to_owned(),
                entry: generation.root.path().join(step.name.as_str()),
                backup: places
                    .into_iter()
                    .find(|place| exists(place).unwrap_or(false))
                    .unwrap_or(generation.folder.clone()),
                cause,
            });
        }
    }
    if let Some(error) = failure {
        return Err(error);
    }
    while let Err(error) = engine.flush(&dirty) {
        // The user may have deleted a folder since it was refilled.
        let gone = dirty.iter().position(|folder| !folder.is_dir());
        dirty.swap_remove(gone.ok_or(error)?);
    }

    let (mut ours, mut foreign) = (Vec::new(), Vec::new());
    ours.extend(generation.has_log_entry.then(|| generation.log_entry()));
    for step in &journal.steps {
        // A run that undoes itself has given the user no time to rely on what it wrote.
        let is_users =
            matches!(occasion, Occasion::Startup(_)) && journal.authored.contains(&step.name);
        for place in [
            generation.staged(&step.name),
            generation.parked(&step.name),
            generation.gathered(&step.name),
        ] {
            if !is_users && place == generation.staged(&step.name) && is_new(&place, step)? {
                ours.push(place);
            } else if exists(&place)? {
                foreign.push((step, place));
            }
        }
    }
    if foreign.is_empty() {
        return Ok(generation.discard(engine)?);
    }
    generation.enter(engine, State::Kept)?;
    // No later run will name what is kept, so nothing may fail before this one has.
    let tidied = generation.flush(engine).and_then(|()| {
        for place in &ours {
            engine.disk.apply(Op::Remove(place))?;
        }
        hide::hide(engine, &generation)
    });
    for (step, place) in foreign {
        let backup_path = if exists(&place)? { place } else { generation.backup(&step.name) };
        engine.observer.notice(Notice::Kept(Kept {
            path: generation.root.path().join(step.name.as_str()),
            backup_path,
        }));
    }
    Ok(tidied?)
}

fn restore(
    engine: &Engine<'_>,
    generation: &Generation,
    step: &Step,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<()> {
    let name = &step.name;
    let (live, staged, parked) =
        (generation.live(name), generation.staged(name), generation.parked(name));
    if exists(&generation.gathered(name))? {
        return moves::scatter(engine, &generation.gathered(name), &live, dirty);
    }
    // Exchanged, and stopped before the original got its parked name.
    if step.before.is_some() && exists(&staged)? && !exists(&parked)? && !is_new(&staged, step)? {
        engine.rename(&staged, &parked)?;
    }
    let has_original = exists(&parked)?;
    // Only our own content is withdrawn. Anything else under the name is the user's, and stays.
    if !exists(&staged)? && (has_original || step.before.is_none()) && is_new(&live, step)? {
        if has_original {
            engine.rename(&parked, &staged)?;
            if moves::try_exchange(engine, &staged, &live)? {
                return Ok(());
            }
            engine.rename(&staged, &parked)?;
        }
        engine.rename(&live, &staged)?;
    }
    if has_original && !exists(&live)? {
        moves::put_back(engine, &parked, &live)?;
    }
    Ok(())
}

/// Whether someone else has since finished the change, as a `git pull` of the same upgrade does, or
/// has emptied the root. Undoing our part would then break what they did.
fn is_overtaken(generation: &Generation, journal: &Journal) -> io::Result<bool> {
    let (mut finished, mut emptied) = (true, true);
    let (mut any_waiting, mut any_deleted) = (false, false);
    for step in &journal.steps {
        let live = Found::at(&generation.live(&step.name), View::Live)?.fingerprint();
        let is_moved =
            exists(&generation.parked(&step.name))? || exists(&generation.gathered(&step.name))?;
        let is_waiting = !is_moved && is_new(&generation.staged(&step.name), step)?;
        any_waiting |= is_waiting;
        any_deleted |= is_waiting && step.before.is_some();
        finished &= live == step.after;
        emptied &= live.is_none();
    }
    Ok(finished && any_waiting || emptied && any_deleted)
}

/// Whether `path` holds exactly what the step staged.
fn is_new(path: &Path, step: &Step) -> io::Result<bool> {
    Ok(step.after.is_some() && Found::at(path, View::Live)?.fingerprint() == step.after)
}
