//! The one way in which entries change.
//!
//! A planner compares what is wanted, recorded and found, and returns a [`Plan`]. The engine
//! locks the roots, recovers what an earlier run left unfinished, and carries the plan out as
//! one transaction. No planner renames or deletes on its own.

mod generation;
mod hide;
mod locks;
pub(crate) mod log;
mod moves;
mod plan;
mod prune;
mod recovery;
mod retention;
mod shared;
mod stage;
mod transaction;
mod undo;
pub(crate) mod work;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use loopx_platform::{Disk, Interrupt, Op};
use serde::Serialize;

pub(crate) use generation::{Generation, History, read_journal};
pub(crate) use locks::FILE_NAME as MUTEX_FILE;
use locks::Locks;
pub(crate) use moves::put_back;
pub(crate) use plan::{Attachment, Change, FailedAttempt, Operation, Plan, RootPlan, SideEffect};
pub(crate) use prune::Pruning;
pub use prune::{PrunedFile, PrunedKind};
pub(crate) use retention::RETAINED;
pub use retention::{GenerationReport, GenerationStatus};
pub(crate) use shared::{JOURNALS, Shared};
pub(crate) use work::WORK_FOLDER;

use crate::{Error, Kept, Observer, Result, Root};

/// How often a plan is made again after the user changed one of its entries.
const REPLANS: usize = 3;

/// What commands run on.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub disk: &'a dyn Disk,
    pub observer: &'a dyn Observer,
    pub interrupt: &'a Interrupt,
    /// Holds the cache of sources, and the journals of transactions that reach outside one project.
    pub data_dir: Option<&'a Path>,
    /// Plan, and stop there.
    pub dry_run: bool,
    pub lock_timeout: Duration,
}

/// What a writing command did.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome<T> {
    pub changed: bool,
    pub dry_run: bool,
    #[serde(flatten)]
    pub report: T,
    /// What was displaced and is not ours.
    pub kept: Vec<Kept>,
}

impl<T> Outcome<T> {
    pub(crate) fn map<U>(self, map: impl FnOnce(T) -> Result<U>) -> Result<Outcome<U>> {
        Ok(Outcome {
            changed: self.changed,
            dry_run: self.dry_run,
            report: map(self.report)?,
            kept: self.kept,
        })
    }
}

impl<'a> Engine<'a> {
    /// An engine for one root at a time, which waits a minute for a lock.
    pub fn new(disk: &'a dyn Disk, observer: &'a dyn Observer, interrupt: &'a Interrupt) -> Self {
        Self {
            disk,
            observer,
            interrupt,
            data_dir: None,
            dry_run: false,
            lock_timeout: Duration::from_mins(1),
        }
    }

    /// The same engine, for work whose notices and progress the user should not hear.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { observer: &crate::observer::Silent, ..*self }
    }

    /// Plans under the locks of `roots`, and carries the plan out. The plan may reach further
    /// roots; it is then made again under their locks too.
    pub(crate) fn run<T>(
        &self,
        roots: &[&Root],
        planner: impl Fn() -> Result<(Plan, T)>,
    ) -> Result<Outcome<T>> {
        self.run_then(roots, |_| planner(), Ok)
    }

    /// Like [`Self::run`]. The planner hears of failures at its optional entries, and
    /// `read_back` sees the result before another writer can change it.
    pub(crate) fn run_then<T, U>(
        &self,
        roots: &[&Root],
        planner: impl Fn(&[FailedAttempt]) -> Result<(Plan, T)>,
        read_back: impl FnOnce(T) -> Result<U>,
    ) -> Result<Outcome<U>> {
        let outcome =
            |changed, report, kept| Outcome { changed, dry_run: self.dry_run, report, kept };
        if self.dry_run {
            roots.iter().try_for_each(|root| History::of(root)?.require_settled())?;
            return outcome(false, planner(&[])?.1, Vec::new()).map(read_back);
        }
        let mut locks = Locks::new(self, roots);
        let (mut recovered, mut raced, mut failures) = (false, Vec::new(), Vec::new());
        loop {
            recovered |= self.lock_and_recover(&mut locks)?;
            let attempt = planner(&failures);
            if locks.first_writer_arrived() {
                continue;
            }
            let (plan, report) = attempt?;
            plan.side_effects().try_for_each(|effect| effect.before(self))?;
            if plan.roots.is_empty() {
                locks.roots().try_for_each(|root| History::of(root)?.flush_last_commit(self))?;
                return outcome(recovered, report, Vec::new()).map(read_back);
            }
            if locks.require(plan.roots.iter().map(|part| &part.root)) {
                continue;
            }
            // `--force` speaks of what was there when the command began.
            if let Some(path) = plan.displaced().find(|path| raced.contains(path)) {
                return Err(Error::Raced(path));
            }
            match self.transact(&plan, locks.created()) {
                Ok(kept) => return outcome(true, report, kept).map(read_back),
                // Each root may lie on a filesystem of its own that refuses links.
                Err(failure)
                    if failures.len() < REPLANS + plan.roots.len()
                        && plan.can_do_without(&failure) =>
                {
                    failures.push(failure)
                }
                Err(FailedAttempt { error: Error::Raced(path), .. }) if raced.len() < REPLANS => {
                    raced.push(path)
                }
                Err(FailedAttempt { error, .. }) => return Err(error),
            }
        }
    }

    fn transact(&self, plan: &Plan, dirty: &[PathBuf]) -> Result<Vec<Kept>, FailedAttempt> {
        let mut held = Vec::new();
        for attachment in &plan.attachments {
            if let Attachment::Lock { entry, file } = attachment {
                held.push(locks::take_file(self, file).map_err(FailedAttempt::at(entry.clone()))?);
            }
        }
        self.interrupt.deferring(|| transaction::run(self, plan, dirty))
    }

    /// Ends what an interrupted run left in `root`. Every writing command begins with this.
    pub(crate) fn recover(&self, root: &Root) -> Result<Outcome<()>> {
        self.recover_all(&[root])
    }

    pub(crate) fn recover_all(&self, roots: &[&Root]) -> Result<Outcome<()>> {
        if self.dry_run {
            roots.iter().try_for_each(|root| History::of(root)?.require_settled())?;
        }
        let changed = !self.dry_run && self.lock_and_recover(&mut Locks::new(self, roots))?;
        Ok(Outcome { changed, dry_run: self.dry_run, report: (), kept: Vec::new() })
    }

    /// Says whether a transaction was ended.
    fn lock_and_recover(&self, locks: &mut Locks<'_>) -> Result<bool> {
        loop {
            locks.take()?;
            let mut untidy = BTreeSet::new();
            for root in locks.roots() {
                untidy.extend(recovery::roots_to_settle(self, root)?);
            }
            if !locks.require(&untidy) {
                let all: Vec<_> = locks.roots().cloned().collect();
                return recovery::settle(self, &untidy, recovery::Occasion::Startup(&all));
            }
        }
    }

    /// Whether there is a place for the journal of a transaction over several roots.
    pub(crate) fn can_span_roots(&self) -> bool {
        let nearest =
            self.data_dir.and_then(|folder| folder.ancestors().find(|above| above.exists()));
        nearest.is_some_and(|above| above.is_dir() && loopx_platform::check_writable(above).is_ok())
    }

    /// Waits for the lock on a file, which it creates if need be.
    pub(crate) fn lock_on(&self, path: &Path) -> Result<loopx_platform::Lock> {
        locks::take_file(self, path)
    }

    fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.requested() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.disk.apply(Op::Rename { from, to })
    }

    pub(crate) fn flush(&self, paths: &[PathBuf]) -> io::Result<()> {
        self.disk.apply(Op::Flush(paths))
    }

    /// Creates a folder and those above it, and adds the folders that changed to `dirty`.
    pub(crate) fn create_folders(&self, folder: &Path, dirty: &mut Vec<PathBuf>) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|above| !above.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            match self.disk.apply(Op::CreateDir(folder)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && folder.is_dir() => {}
                result => result?,
            }
            dirty.extend(folder.parent().map(Path::to_owned));
        }
        Ok(())
    }
}
