//! Bringing every generation of a root to rest: undone, committed, or gone.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use loopx_manifests::journal::Journal;
use loopx_platform::Op;

use super::generation::State;
use super::{Engine, Generation, History, Shared, hide, log, undo};
use crate::{Error, Notice, Result, Root};

#[derive(Clone, Copy)]
pub(super) enum Occasion<'a> {
    /// What is found is left from an earlier run, and the user should hear of it. These are all
    /// the roots of the command, which may know of a commit whose shared journal is gone.
    Startup(&'a [Root]),
    OwnRun,
}

/// The roots that must be locked to settle `root`. None where it is at rest.
pub(super) fn roots_to_settle(engine: &Engine<'_>, root: &Root) -> Result<Vec<Root>> {
    let (history, open) = (History::of(root)?, Shared::open_in(engine, root));
    let is_untidy = !open.is_empty() || !history.0.iter().all(Generation::is_at_rest);
    // Every run settles the last transaction before it starts one, so no earlier one is unfinished.
    let last =
        history.0.last().and_then(|last| Shared::of(engine, last, &last.journal().ok()?).ok()?);
    let others = open.iter().chain(&last).flat_map(Shared::unsettled);
    Ok(others.chain(is_untidy.then(|| root.clone())).collect())
}

/// The caller holds the locks. Says whether a transaction was ended.
pub(super) fn settle(
    engine: &Engine<'_>,
    roots: &BTreeSet<Root>,
    occasion: Occasion<'_>,
) -> Result<bool> {
    let mut ended = false;
    for root in roots {
        let history = History::of(root)?.0.into_iter().rev();
        for generation in history.filter(|generation| generation.state == State::Pending) {
            let unfinished = Unfinished::of(engine, generation, roots, occasion)?;
            let notice = unfinished.notice(roots);
            unfinished.end(engine, occasion)?;
            ended = true;
            if let Occasion::Startup(_) = occasion {
                engine.observer.notice(notice);
            }
        }
    }
    roots.iter().try_for_each(|root| tidy(engine, root))?;
    for root in roots {
        for shared in Shared::open_in(engine, root) {
            if shared.unsettled().next().is_none() {
                tolerate(engine, &shared.path(), shared.remove(engine));
            }
        }
    }
    Ok(ended)
}

fn tidy(engine: &Engine<'_>, root: &Root) -> Result<()> {
    for torn in Shared::torn_in(root) {
        tolerate(engine, &torn, engine.disk.apply(Op::Remove(&torn)));
    }
    for generation in History::of(root)?.0 {
        let folder = generation.folder.clone();
        let tidied = match generation.state {
            State::Staging | State::Discarded => generation.discard(engine),
            State::Committed => {
                log::file(engine, &generation).and_then(|()| hide::hide(engine, &generation))
            }
            State::Kept | State::Thinned => hide::hide(engine, &generation),
            State::Pending => Ok(()),
        };
        tolerate(engine, &folder, tidied);
    }
    Ok(())
}

/// Leftovers harm no skill, so they must not stand in the way of the next command.
fn tolerate(engine: &Engine<'_>, leftover: &Path, tidied: io::Result<()>) {
    if let Err(error) = tidied {
        engine.observer.warn(format!("`{}` could not be tidied up: {error}", leftover.display()));
    }
}

/// A transaction that is pending in some root.
struct Unfinished {
    /// Its generations that are left, in the order of publishing where that is known.
    parts: Vec<Generation>,
    has_committed: bool,
}

impl Unfinished {
    /// The transaction of `pending`. Makes durable what says whether it has committed, since the
    /// run that renamed that may have died before flushing it.
    fn of(
        engine: &Engine<'_>,
        pending: Generation,
        locked: &BTreeSet<Root>,
        occasion: Occasion<'_>,
    ) -> Result<Self> {
        let journal = pending.journal()?;
        let shared = Shared::of(engine, &pending, &journal)?;
        let (parts, has_committed, flushed) = if let Some(shared) = shared {
            (shared.generations()?, shared.committed, shared.flush(engine))
        } else {
            let parts = without_shared_journal(engine, pending, &journal, locked, occasion)?;
            let has_committed = parts.iter().any(|part| part.state == State::Committed);
            let folders: Vec<_> = parts.iter().map(|part| part.folder.clone()).collect();
            (parts, has_committed, engine.flush(&folders))
        };
        // A disk that cannot flush must not keep the old entries from coming back.
        if has_committed {
            flushed?;
        }
        Ok(Self { parts, has_committed })
    }

    /// Names a root of skills, as the command spells it, before the folder of a lock file.
    fn notice(&self, known: &BTreeSet<Root>) -> Notice {
        let first =
            self.parts.iter().map(|part| &part.root).min_by_key(|root| root.holds_lock_file());
        let root = first.map(|root| known.get(root).unwrap_or(root));
        let skills_dir = root.map(|root| root.path().to_owned()).unwrap_or_default();
        Notice::Recovered { skills_dir, finished: self.has_committed }
    }

    fn end(mut self, engine: &Engine<'_>, occasion: Occasion<'_>) -> Result<()> {
        self.parts.retain(|part| part.state == State::Pending);
        if self.has_committed {
            self.parts.iter_mut().try_for_each(|part| part.enter(engine, State::Committed))?;
            let folders: Vec<_> = self.parts.into_iter().map(|part| part.folder).collect();
            return Ok(engine.flush(&folders)?);
        }
        let mut result = Ok(());
        // Should the shared journal be lost meanwhile, a skill that moves is in both roots, not in none.
        for part in self.parts.into_iter().rev() {
            let undone =
                part.journal().and_then(|journal| undo::undo(engine, part, &journal, occasion));
            // Where an original lies matters more than any other failure.
            result = match undone {
                Err(Error::RestoreFailed { .. }) => undone,
                _ => result.and(undone),
            };
        }
        result
    }
}

/// The parts of a transaction that had one root, or whose shared journal is gone, or lists the
/// paths that a project had before it moved. Each part still holds that journal's id, and none
/// gets its record before the commit, so the parts in the command's roots can be ended together.
fn without_shared_journal(
    engine: &Engine<'_>,
    pending: Generation,
    journal: &Journal,
    locked: &BTreeSet<Root>,
    occasion: Occasion<'_>,
) -> Result<Vec<Generation>> {
    let Some(id) = journal.shared else { return Ok(vec![pending]) };
    let mut roots: BTreeSet<_> = locked.iter().collect();
    if let Occasion::Startup(all) = occasion {
        roots.extend(all);
    }
    let mut parts = History::parts_of(id, roots)?;
    parts.retain(|part| part.state == State::Committed || locked.contains(&part.root));
    if parts.len() > 1 {
        return Ok(parts);
    }
    let root = pending.root.path().display();
    engine.observer.warn(format!(
        "the interrupted change to `{root}` touched other folders too, but loopx no longer knows which"
    ));
    Ok(vec![pending])
}
