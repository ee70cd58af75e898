//! Carrying out a plan: all of it or none of it.
//!
//! The order, with a flush at each `|`:
//!
//! ```text
//! stage | name the journal | recheck, swap | recheck what was parked, commit |
//! ```
//!
//! Until the journal has its name, no root has changed. From then until the commit, the journal
//! and the disk together say how to undo. This run's own failure is undone by the same code that
//! recovers from a kill, so there is one way back, and every failure exercises it.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use loopx_manifests::Stored;
use loopx_manifests::journal::{Journal, Step};
use loopx_platform::{Op, check_writable};

use super::generation::State;
use super::recovery::{self, Occasion};
use super::{
    Attachment, Engine, FailedAttempt, Generation, Operation, Plan, RootPlan, Shared, moves,
    retention, stage,
};
use crate::tree::walk::View;
use crate::tree::{Content, Found, Seen};
use crate::{Error, Kept, Phase, Result, parallel};

struct Transaction<'a> {
    engine: &'a Engine<'a>,
    plan: &'a Plan,
    /// One for each root of the plan, as are `steps`.
    generations: Vec<Generation>,
    steps: Vec<Vec<Step>>,
    shared: Option<Shared>,
}

/// The caller holds the locks. `dirty` lists folders that must be flushed along with ours.
pub(super) fn run(
    engine: &Engine<'_>,
    plan: &Plan,
    dirty: &[PathBuf],
) -> Result<Vec<Kept>, FailedAttempt> {
    plan.roots.iter().try_for_each(check_access)?;
    let mut transaction =
        Transaction { engine, plan, generations: Vec::new(), steps: Vec::new(), shared: None };
    let result = transaction.attempt(dirty.to_vec());
    let roots: BTreeSet<_> = plan.roots.iter().map(|part| part.root.clone()).collect();
    let settled = recovery::settle(engine, &roots, Occasion::OwnRun);
    if let Err(cause) = result {
        settled?;
        return Err(cause);
    }
    plan.side_effects().for_each(|effect| effect.after(engine));
    let tidied = settled.and_then(|_| match &plan.operation {
        Some(operation) => retention::evict_operations(engine, operation),
        None => roots.iter().try_for_each(|root| retention::evict_old(engine, root)),
    });
    if let Err(error) = tidied {
        engine
            .observer
            .warn(format!("the change is complete, but tidying up after it failed: {error}"));
    }
    Ok(transaction.kept())
}

impl Transaction<'_> {
    fn attempt(&mut self, dirty: Vec<PathBuf>) -> Result<(), FailedAttempt> {
        self.stage(dirty)?;
        for generation in &mut self.generations {
            generation.enter(self.engine, State::Pending)?;
        }
        self.engine.flush(
            &self
                .generations
                .iter()
                .map(|generation| generation.folder.clone())
                .collect::<Vec<_>>(),
        )?;
        self.plan.roots.iter().try_for_each(recheck)?;
        self.check_guards()?;
        self.publish()?;
        self.check_guards()?;
        self.engine.check_interrupt()?;
        Ok(self.commit()?)
    }

    fn check_guards(&self) -> Result<(), FailedAttempt> {
        self.plan.attachments.iter().try_for_each(|attachment| match attachment {
            Attachment::Guard { entry, check } => check().map_err(FailedAttempt::at(entry.clone())),
            _ => Ok(()),
        })
    }

    fn stage(&mut self, mut dirty: Vec<PathBuf>) -> Result<(), FailedAttempt> {
        let (engine, parts) = (self.engine, &self.plan.roots);
        for part in parts {
            let only_entry =
                if let [change] = &part.changes[..] { Some(part.real_path(change)) } else { None };
            let begun = Generation::begin(engine, &part.root, &mut dirty);
            self.generations
                .push(begun.map_err(|error| FailedAttempt { error, entry: only_entry })?);
        }
        if parts.len() > 1 {
            let project = self.plan.project();
            self.shared = Some(Shared::begin(engine, project, &self.generations, &mut dirty)?);
        }
        if let Some(Operation { top, log_entry, .. }) = &self.plan.operation
            && let Some(generation) = self.generations.iter().find(|it| it.root == *top)
        {
            dirty.extend(stage::write_tree(engine, log_entry, &generation.log_entry())?);
        }
        let contents = parts
            .iter()
            .flat_map(|part| &part.changes)
            .filter_map(|change| change.content.as_ref());
        engine.observer.begin(Phase::Copying, contents.map(Content::size).sum());
        for (part, generation) in parts.iter().zip(&self.generations) {
            let staged = parallel::try_map(&part.changes, parallel::SKILLS, |change| {
                let to = generation.staged(&change.name);
                change
                    .content
                    .as_ref()
                    .map(|content| stage::stage(engine, content, &to))
                    .transpose()
                    .map_err(FailedAttempt::at(part.real_path(change)))
            })?;
            let mut journal = Journal::new(
                self.plan.action,
                self.shared.as_ref().map(|shared| shared.id),
                part.undoes,
            );
            journal.in_project = self.shared.is_some() && self.plan.project().is_some();
            journal.authored.clone_from(&part.authored);
            for (change, staged) in part.changes.iter().zip(staged) {
                let (after, written) =
                    staged.map_or((None, Vec::new()), |staged| (staged.fingerprint, staged.dirty));
                let before = change.seen.found.fingerprint();
                // Recovery tells old from new by content, so the two must differ.
                if before == after {
                    engine.disk.apply(Op::Remove(&generation.staged(&change.name)))?;
                } else {
                    dirty.extend(written);
                    journal.steps.push(Step {
                        name: change.name.clone(),
                        before,
                        after,
                        keep: change.keep,
                    });
                }
            }
            let path = generation.journal_path();
            engine.disk.apply(Op::Write {
                path: &path,
                bytes: &journal.render(),
                executable: false,
            })?;
            dirty.push(path);
            self.steps.push(journal.steps);
        }
        dirty.sort();
        dirty.dedup();
        engine.observer.begin(Phase::Flushing, 0);
        Ok(engine.flush(&dirty)?)
    }

    fn publish(&self) -> Result<(), FailedAttempt> {
        let mut dirty = Vec::new();
        for (generation, step) in self.each_step() {
            self.engine.check_interrupt()?;
            moves::publish(self.engine, generation, step, &mut dirty).map_err(
                |error| match error.kind() {
                    ErrorKind::AlreadyExists
                    | ErrorKind::NotFound
                    | ErrorKind::DirectoryNotEmpty => raced(generation, step),
                    _ => FailedAttempt::at(generation.live(&step.name))(error),
                },
            )?;
        }
        for generation in &self.generations {
            dirty.extend([generation.root.real().to_owned(), generation.folder.clone()]);
        }
        self.engine.flush(&dirty)?;
        // An edit may have landed before the swap, or since, through a file that was open. A
        // flush takes long, so this comes after it.
        let parked: Vec<_> = self.each_step().filter(|(_, step)| step.before.is_some()).collect();
        parallel::try_map(&parked, parallel::SKILLS, |(generation, step)| {
            let found = Found::at(&generation.parked(&step.name), View::Live)?;
            if found.fingerprint() == step.before { Ok(()) } else { Err(raced(generation, step)) }
        })
        .map(drop)
    }

    /// A commit that cannot be flushed is taken back, so that failure means all old.
    fn commit(&mut self) -> Result<()> {
        let engine = self.engine;
        if let Some(shared) = &mut self.shared {
            shared.set_committed(engine, true)?;
            return shared.flush(engine).or_else(|error| {
                shared.set_committed(engine, false)?;
                Err(error.into())
            });
        }
        let generation = &mut self.generations[0];
        generation.enter(engine, State::Committed)?;
        generation.flush(engine).or_else(|error| {
            generation.enter(engine, State::Pending)?;
            Err(error.into())
        })
    }

    fn each_step(&self) -> impl Iterator<Item = (&Generation, &Step)> {
        let parts = self.generations.iter().zip(&self.steps);
        parts.flat_map(|(generation, steps)| steps.iter().map(move |step| (generation, step)))
    }

    fn kept(&self) -> Vec<Kept> {
        let displaced = self.each_step().filter(|(_, step)| step.keep && step.before.is_some());
        displaced
            .map(|(generation, step)| Kept {
                path: generation.root.path().join(step.name.as_str()),
                backup_path: generation.backup(&step.name),
            })
            .collect()
    }
}

/// Fails before anything is staged, and names the folder itself.
fn check_access(part: &RootPlan) -> Result<(), FailedAttempt> {
    for change in &part.changes {
        let entry = part.real_path(change);
        check_writable(part.root.real()).map_err(FailedAttempt::at(entry.clone()))?;
        // Moving a folder to another parent writes to the folder itself.
        if let Found::Tree(_) = change.seen.found
            && let Err(error) = check_writable(&part.path(change))
            && error.kind() == ErrorKind::PermissionDenied
        {
            return Err(FailedAttempt::at(entry)(error));
        }
    }
    Ok(())
}

fn recheck(part: &RootPlan) -> Result<(), FailedAttempt> {
    parallel::try_map(&part.changes, parallel::SKILLS, |change| {
        let entry = part.real_path(change);
        if Seen::at(&entry)? == change.seen {
            Ok(())
        } else {
            Err(FailedAttempt::at(entry)(Error::Raced(part.path(change))))
        }
    })
    .map(drop)
}

fn raced(generation: &Generation, step: &Step) -> FailedAttempt {
    let shown = generation.root.path().join(step.name.as_str());
    FailedAttempt::at(generation.live(&step.name))(Error::Raced(shown))
}
