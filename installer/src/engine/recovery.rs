//! Bringing every generation of a root to rest: undone, committed, or gone.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::generation::State;
use super::{Engine, Generation, History, Shared, hide, undo};
use crate::{Error, Notice, Result, Root};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// What is found is left from an earlier run, and the user should hear of it.
    Startup,
    OwnRun,
}

/// The roots that must be locked to settle `root`. None where it is at rest.
pub(super) fn roots_to_settle(engine: &Engine<'_>, root: &Root) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    let mut untidy = !History::of(root)?.0.iter().all(Generation::is_at_rest);
    for shared in Shared::listing(engine, root) {
        roots.extend(shared.unsettled());
        untidy |= !shared.committed;
    }
    roots.extend(untidy.then(|| root.clone()));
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
            let skills_dir = skills_root(engine, &generation, roots).path().to_owned();
            let finished = end(engine, generation)?;
            ended = true;
            if occasion == Occasion::Startup {
                engine.observer.notice(Notice::Recovered { skills_dir, finished });
            }
        }
    }
    // Leftovers harm no skill, so they must not stand in the way of the next command.
    let tolerate = |leftover: &Path, tidied: io::Result<()>| {
        if let Err(error) = tidied {
            let leftover = leftover.display();
            let warning = format!("`{leftover}` is left to tidy up: {error}");
            engine.observer.warn(warning);
        }
    };
    for root in roots {
        for generation in History::of(root)?.0 {
            let folder = generation.folder.clone();
            let tidied = match generation.state {
                State::Staging | State::Discarded => generation.discard(engine),
                State::Committed | State::Kept => hide::hide(engine, &generation),
                State::Pending => Ok(()),
            };
            tolerate(&folder, tidied);
        }
        for shared in Shared::listing(engine, root) {
            if !shared.committed && shared.unsettled().next().is_none() {
                tolerate(&shared.path(), shared.remove(engine));
            }
        }
    }
    Ok(ended)
}

/// The root by which the user knows a transaction. That of a lock file's folder is the first one.
fn skills_root(engine: &Engine<'_>, generation: &Generation, roots: &BTreeSet<Root>) -> Root {
    let first = || {
        let shared = Shared::of(engine, generation, &generation.journal().ok()?).ok()??;
        let path = shared.roots().next()?;
        let known = roots.iter().find(|root| root.real() == path);
        known.cloned().or_else(|| Root::new(path).ok())
    };
    generation.root.is_guest().then(first).flatten().unwrap_or_else(|| generation.root.clone())
}

/// Ends a pending transaction in all its roots. Says whether it had committed.
fn end(engine: &Engine<'_>, generation: Generation) -> Result<bool> {
    let journal = generation.journal()?;
    // Whoever renamed a journal may have died before flushing it. A disk that cannot flush must
    // not keep the old entries from coming back, though.
    let Some(shared) = Shared::of(engine, &generation, &journal)? else {
        let _ = generation.flush(engine);
        if journal.shared.is_some() {
            let root = generation.root.path().display();
            engine.observer.warn(format!("the interrupted change to `{root}` touched other folders too, but its record of them is gone"));
        }
        return undo::undo(engine, generation, &journal).map(|()| false);
    };
    let flushed = shared.flush(engine);
    if shared.committed {
        flushed?;
    }
    let mut result = Ok(());
    let mut members = shared.generations()?;
    // Should the shared journal be lost meanwhile, a skill that moves is in both roots, not in none.
    if !shared.committed {
        members.reverse();
    }
    for mut member in members.into_iter().filter(|member| member.state == State::Pending) {
        let ended = if shared.committed {
            member
                .enter(engine, State::Committed)
                .and_then(|()| member.flush(engine))
                .map_err(Into::into)
        } else {
            member.journal().and_then(|journal| undo::undo(engine, member, &journal))
        };
        // Where an original lies matters more than any other failure.
        result = match ended {
            Err(Error::RestoreFailed { .. }) => ended,
            _ => result.and(ended),
        };
    }
    result.map(|()| shared.committed)
}
