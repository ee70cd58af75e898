//! Returning to the state just after an earlier operation, as a new operation.
//!
//! That state is the lock file and the patches in the log. Each skill is taken from a backup where
//! one still has it, and from its source otherwise.

use std::collections::BTreeSet;
use std::path::Path;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::{self, Ledger};
use loopx_manifests::lockfile::{self, Locked, Lockfile, content_digest};
use loopx_manifests::{SkillId, Stored};
use serde::Serialize;

use crate::edits::Texts;
use crate::engine::{Generation, History};
use crate::ownership::planner::RootPlanner;
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::place::patch_file::PatchFile;
use crate::place::planner::{PlacePlanner, Returning, change_place};
use crate::place::{Changes, Place, Spot, log};
use crate::source::Store;
use crate::tree::walk::View;
use crate::tree::{Found, Seen, WantedTree};
use crate::{Engine, Error, Outcome, Permit, Result, Root, SkillReport, Status};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Returned {
    /// The id of the operation that was returned to.
    pub to: u64,
    #[serde(flatten)]
    pub changes: Changes,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReturnError {
    #[error("the log has no operation {id}{}", match .range {
        Some((first, last)) => format!("; it goes from {first} to {last}"),
        None => "; it is empty".into(),
    })]
    NoSuchOperation { id: u64, range: Option<(u64, u64)> },
    /// A version that is needed is in no backup, and its source cannot give it.
    #[error(
        "cannot go back to operation {id}, whose skills are no longer all in a backup: {cause}"
    )]
    OutOfReach { id: u64, cause: Box<Error> },
    #[error(transparent)]
    Installer(#[from] Error),
}

/// Returns to operation `id`. It refuses to replace an edit; with `force` it saves that as a backup.
pub fn rollback_to(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    id: u64,
    force: bool,
) -> Result<Outcome<Returned>, ReturnError> {
    // An operation that was interrupted after its commit enters the log only now.
    let has_recovered = engine.recover_all(&place.roots())?.changed;
    let entries = log::entries(place)?;
    let Some((_, folder)) = entries.iter().find(|(own, _)| *own == id) else {
        let range = entries.first().zip(entries.last()).map(|(first, last)| (first.0, last.0));
        return Err(ReturnError::NoSuchOperation { id, range });
    };
    let out_of_reach = |cause| ReturnError::OutOfReach { id, cause: Box::new(cause) };
    let lock = log::lock_after(folder).map_err(out_of_reach)?;
    let returning = Returning { to: id, has_lock: lock.is_some() };
    let (lock, permit) = (lock.unwrap_or_default(), Permit { force, adopt: true, merge: false });
    let place = &place.needing(lock.named_hosts());
    let outcome = change_place(engine, place, store, Action::Rollback, permit, |planner| {
        planner.returning = Some(returning);
        planner.return_to(&lock, folder)
    });
    let mut outcome = outcome.map_err(|error| match error {
        Error::Source(_) | Error::NotAsLocked { .. } | Error::PatchUnusable { .. } => {
            out_of_reach(error)
        }
        error => error.into(),
    })?;
    outcome.changed |= has_recovered;
    Ok(outcome.map(|(changes, ())| Ok(Returned { to: id, changes }))?)
}

impl PlacePlanner<'_> {
    /// Plans the return to `lock`, whose patches are in `folder`.
    fn return_to(&mut self, lock: &Lockfile, folder: &Path) -> Result<()> {
        let (logged, mut backups) = (Root::for_lock_file(folder)?, None);
        let logged_patch = |id: &SkillId, locked: &Locked| {
            PatchFile::at(Spot::new(&logged, &lockfile::patch_name(id)), id, locked.patch)
        };
        let (mut due, mut staying) = (Vec::new(), BTreeSet::new());
        self.upstream.follow(lock);
        self.lock.renamed.clone_from(&lock.renamed);
        self.lock.tags.clone_from(&lock.tags);
        for (entry, locked) in
            self.state.examine_all(lock.skills.keys())?.into_iter().zip(lock.skills.values())
        {
            self.return_patch(&entry.id, locked, &logged_patch(&entry.id, locked)?)?;
            // An entry that was written by hand, and not yet synced, names no one version.
            if !locked.is_pinned() || self.passes_over(&entry.id) {
                self.lock.links.remove(&entry.id);
                self.lock.skills.insert(entry.id, locked.clone());
            } else if self.has_installed(&entry, locked) {
                self.keep_unchecked(&entry, locked.clone(), Status::Unchanged)?;
                staying.insert(entry.id);
            } else {
                let backups = match &mut backups {
                    Some(backups) => backups,
                    None => backups.insert(Backups::of(self.state)?),
                };
                due.push((backups.find(self.state, &entry, locked)?, entry, locked));
            }
        }
        let lacking = due.iter().filter(|(tree, ..)| tree.is_none());
        let lacking: Vec<_> = lacking.map(|(_, entry, locked)| (&entry.id, *locked)).collect();
        let mut versions = self.upstream.locked(&lacking)?;
        for (kept, entry, locked) in due {
            let tree = match (kept, versions.remove(&entry.id), locked.patch) {
                (Some(tree), ..) => tree,
                (_, Some(version), Some(patch)) => {
                    self.mind_source(locked)?;
                    self.apply_accepted(&logged_patch(&entry.id, locked)?, patch, &version.tree)?
                }
                (_, Some(version), None) => self.mind_source(locked).map(|()| version.tree)?,
                (None, None, _) => continue,
            };
            self.put(entry, locked.clone(), &tree)?;
        }
        self.follow_links(&lock.links)?;
        self.warnings.extend(self.upstream.failures().iter().map(|it| it.error.to_string()));
        self.remove_all_but(lock)?;
        let planners = self.host_planners.iter().map(|host| &host.planner);
        let mut reports = [&self.real].into_iter().chain(planners).flat_map(RootPlanner::reports);
        let is_in_the_way = |it: &&SkillReport| match it.status {
            // What is not ours stays where our skill is to go, as it does in any removal.
            Status::PreservedUnmanaged if !lock.has(&it.name) => false,
            status => status.is_preserved() && !staying.contains(&it.name),
        };
        reports.find(is_in_the_way).map_or(Ok(()), |it| Err(Error::LaterChange(it.path.clone())))
    }

    /// Makes the skill's patch the `logged` one, and saves the current one as a backup.
    fn return_patch(&mut self, id: &SkillId, locked: &Locked, logged: &PatchFile) -> Result<()> {
        let now = self.lock.skills.get(id).and_then(|it| it.patch);
        let text = match (locked.patch, logged.text()) {
            (Some(_), Ok(text)) => text.to_owned(),
            (None, _) if now.is_some() => String::new(),
            // There was none then either, or it was missing.
            _ => return Ok(()),
        };
        self.patches.extend(PatchFile::read(self.place, id, now)?.becoming(text, true));
        Ok(())
    }
}

/// The earlier versions that a root still holds.
struct Backups {
    /// Each generation, with the ledger that it parked.
    generations: Vec<(Generation, Option<Ledger>)>,
}

impl Backups {
    fn of(state: &RootState) -> Result<Self> {
        let name = ledger::FILE_NAME.parse().expect("it has one component");
        let with_ledger = |generation: &Generation| {
            let bytes =
                Seen::with_bytes(&generation.backup(&name)).ok().and_then(|(_, bytes)| bytes);
            (generation.clone(), bytes.and_then(|bytes| Ledger::parse(&bytes).ok()))
        };
        Ok(Self { generations: History::of(&state.root)?.backups().map(with_ledger).collect() })
    }

    /// The skill as `locked` wants it, if each of its files is still somewhere here.
    fn find(
        &self,
        state: &RootState,
        entry: &Examined,
        locked: &Locked,
    ) -> Result<Option<WantedTree>> {
        let ledgers = self.generations.iter().filter_map(|(_, ledger)| ledger.as_ref());
        let current = state.ledger.valid().filter(|_| *entry.ownership() == Ownership::Absent);
        let mut records = ledgers.chain(current).filter_map(|ledger| ledger.skills.get(&entry.id));
        let Some(record) =
            records.find(|it| Some(content_digest(&it.files)) == locked.wanted_digest())
        else {
            return Ok(None);
        };
        let mut texts = Texts::default();
        texts.add_installed(state.bases(), &entry.id, &entry.seen.found);
        for (generation, _) in &self.generations {
            let backup = generation.backup(&(&entry.id).into());
            texts.add_folder(&backup, &Found::at(&backup, View::Live)?);
        }
        Ok(texts.tree(&record.files, &[]))
    }
}
