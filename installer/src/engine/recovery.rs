//! Bringing every generation of a root to rest: undone, committed, or gone.

use std::collections::BTreeSet;

use super::generation::State;
use super::{Engine, Generation, History, Shared, hide, undo};
use crate::{Notice, Result, Root};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// What is found is left from an earlier run, and the user should hear of it.
    Startup,
    OwnRun,
}

/// The roots that must be locked to settle `root`. None where it is at rest.
pub(super) fn roots_to_settle(engine: &Engine<'_>, root: &Root) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    for generation in History::of(root)?
        .0
        .iter()
        .filter(|generation| !generation.is_at_rest())
    {
        roots.push(root.clone());
        // An unreadable journal is reported once the lock is held: its writer may be at work.
        if let (State::Pending, Ok(journal)) = (generation.state, generation.journal())
            && let Some(shared) = Shared::of(engine, generation, &journal)?
        {
            roots.extend(shared.generations()?.into_iter().map(|peer| peer.root));
        }
    }
    Ok(roots)
}

/// The caller holds the locks. Says whether a transaction was ended.
pub(super) fn settle(
    engine: &Engine<'_>,
    roots: &BTreeSet<Root>,
    occasion: Occasion,
) -> Result<bool> {
    let mut ended = false;
    for root in roots {
        for generation in History::of(root)?
            .0
            .into_iter()
            .rev()
            .filter(|generation| generation.state == State::Pending)
        {
            let finished = end(engine, generation)?;
            ended = true;
            if occasion == Occasion::Startup {
                engine.observer.notice(Notice::Recovered {
                    skills_dir: root.path().to_owned(),
                    finished,
                });
            }
        }
    }
    for root in roots {
        for generation in History::of(root)?.0 {
            let folder = generation.folder.clone();
            let tidied = match generation.state {
                State::Staging | State::Discarded => generation.discard(engine),
                State::Committed | State::Kept => hide::hide(engine, &generation),
                State::Pending => Ok(()),
            };
            // Leftovers harm no skill, so they must not stand in the way of the next command.
            if let Err(error) = tidied {
                engine.observer.warn(format!(
                    "`{}` is left to tidy up: {error}",
                    folder.display()
                ));
            }
        }
    }
    Ok(ended)
}

/// Ends a pending transaction in all its roots. Says whether it had committed.
fn end(engine: &Engine<'_>, generation: Generation) -> Result<bool> {
    let journal = generation.journal()?;
    let Some(shared) = Shared::of(engine, &generation, &journal)? else {
        return undo::undo(engine, generation, &journal).map(|()| false);
    };
    // Whoever renamed the shared journal may have died before flushing it.
    shared.flush(engine)?;
    let mut result = Ok(());
    for mut member in shared
        .generations()?
        .into_iter()
        .rev()
        .filter(|member| member.state == State::Pending)
    {
        result = result.and(if shared.committed {
            member
                .enter(engine, State::Committed)
                .and_then(|()| member.flush(engine))
                .map_err(Into::into)
        } else {
            member
                .journal()
                .and_then(|journal| undo::undo(engine, member, &journal))
        });
    }
    result?;
    if !shared.committed {
        shared.remove(engine)?;
    }
    Ok(shared.committed)
}
