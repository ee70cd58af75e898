//! One change to a place: the real copies, the hosts' links and the lock file, as one transaction.
//!
//! Every command that writes skills from a source only says which to put and which to remove.

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{self, Locked, Lockfile, content_digest};

use super::mirror::Mirror;
use super::{Changes, Place, patched};
use crate::draft::{Draft, ManifestPlan, rewrite};
use crate::engine::{Change, Plan, RootPlan, Setback};
use crate::state::{Examined, RootState, Standing, StoredFile};
use crate::tree::{Found, Seen, WantedTree, walk};
use crate::{Engine, Error, Outcome, Permit, Record, Result, Root, Status, links, origin};

pub(super) struct Deployment<'a> {
    pub(super) place: &'a Place,
    pub(super) state: &'a RootState,
    pub(super) draft: Draft<'a>,
    pub(super) mirrors: Vec<Mirror<'a>>,
    /// As it will be. A place without a lock file drops it.
    pub(super) lock: Lockfile,
    /// The files beside the lock file that change.
    pub(super) beside: Vec<Change>,
}

/// The lock file of a place that can have one.
pub(super) fn read_lock(place: &Place) -> Result<Option<StoredFile<Lockfile>>> {
    place.lock_path().map(|path| StoredFile::read(Record::Lock, path)).transpose()
}

/// That of a place which must have one.
pub(super) fn require_lock(place: &Place) -> Result<Lockfile> {
    let lock = read_lock(place)?.map(|file| file.get().map(Option::<&_>::cloned)).transpose()?;
    lock.flatten().ok_or_else(|| Error::NoLock(place.lock_path()))
}

/// `decide` may be called more than once.
pub(super) fn deploy<T>(
    engine: &Engine<'_>,
    place: &Place,
    action: Action,
    permit: Permit,
    decide: impl Fn(&mut Deployment<'_>) -> Result<T>,
) -> Result<Outcome<(Changes, T)>> {
    let plan = |setbacks: &[Setback]| {
        let (state, lock_file) = (RootState::read(&place.root)?, read_lock(place)?);
        let states =
            place.seat_roots().into_iter().map(RootState::read).collect::<Result<Vec<_>>>()?;
        let mut mirrors = Vec::new();
        for state in &states {
            let mut mirror = Mirror::new(place, state, Draft::new(state, permit, engine.dry_run)?);
            mirror.has_links = links::can_be_made(&state.root, setbacks);
            mirrors.push(mirror);
        }
        let lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();
        let mut deployment = Deployment {
            place,
            state: &state,
            draft: Draft::new(&state, permit, engine.dry_run)?,
            mirrors,
            lock: lock.cloned().unwrap_or_default(),
            beside: Vec::new(),
        };
        let report = decide(&mut deployment)?;
        let (plan, changes) = deployment.finish(action, lock_file.as_ref())?;
        if plan.roots.len() > 1 && !engine.can_span_roots() {
            return Err(Error::NoDataFolder);
        }
        Ok((plan, (changes, report)))
    };
    engine.run_then(&place.roots(), plan, Ok)
}

impl Deployment<'_> {
    /// Makes the skill `tree`, which is what `locked` names in its source, unless that would cost
    /// the user something. Then the lock file keeps the version that is installed.
    pub(super) fn put(
        &mut self,
        entry: Examined,
        locked: Locked,
        tree: &WantedTree,
    ) -> Result<Status> {
        let (id, origin) = (entry.id.clone(), self.origin(&locked));
        let recorded = self.draft.ledger.skills.get(&id).map(|record| record.origin.clone());
        let status = self.draft.put(entry, &origin, tree)?;
        // The lock file goes on naming the source of what is installed, and so must the ledger.
        if let (true, Some(recorded)) = (status.is_preserved(), recorded)
            && self.lock.skills.contains_key(&id)
            && origin::continued(&self.place.root, &recorded, &origin).is_none()
        {
            self.draft.ledger.skills.entry(id.clone()).and_modify(|it| it.origin = recorded);
        }
        match (status, self.lock.skills.get(&id)) {
            (Status::PreservedUnmanaged, _)
            | (Status::PreservedModified | Status::Conflicted, None) => {}
            (Status::PreservedModified | Status::Conflicted, Some(old)) => {
                self.leave(&id, &old.clone(), locked)?;
            }
            _ => {
                self.draft.pin(&id, locked.revision.clone(), self.place.top.is_some());
                self.serve(&id, locked, Some(tree))?;
            }
        }
        Ok(status)
    }

    /// Keeps a skill at its `old` version, for the hosts of `new`.
    pub(super) fn leave(&mut self, id: &SkillId, old: &Locked, new: Locked) -> Result<()> {
        let Locked { copy, excluded_hosts, hosts, .. } = new;
        self.serve(id, Locked { copy, excluded_hosts, hosts, ..old.clone() }, None)
    }

    /// Whether the ledger says that the content of `locked` was installed, from there.
    pub(super) fn has_installed(&self, entry: &Examined, locked: &Locked) -> bool {
        let is_there = matches!(entry.standing, Standing::Intact | Standing::Edited(_));
        self.draft.ledger.skills.get(&entry.id).is_some_and(|record| {
            is_there
                && Some(content_digest(&record.files)) == locked.wanted_digest()
                && origin::continued(&self.place.root, &record.origin, &self.origin(locked))
                    .is_some()
        })
    }

    /// Leaves the real copy of a skill that [`Self::has_installed`] as it is, and reports `status`.
    pub(super) fn keep(&mut self, entry: &Examined, locked: Locked, status: Status) -> Result<()> {
        patched::check(self.place, entry, self.draft.ledger.skills.get(&entry.id), &locked)?;
        self.draft.report(entry, status);
        self.draft.pin(&entry.id, locked.revision.clone(), true);
        let tree = match (&entry.standing, &entry.seen.found) {
            (Standing::Intact, Found::Tree(nodes)) => {
                WantedTree::of_found(&self.state.path(&entry.id), nodes)
            }
            _ => None,
        };
        self.serve(&entry.id, locked, tree.as_ref())
    }

    /// Records `locked`, and gives its hosts their links or copies.
    pub(super) fn serve(
        &mut self,
        id: &SkillId,
        locked: Locked,
        tree: Option<&WantedTree>,
    ) -> Result<()> {
        let mut named = self.place.seats.iter().filter(|seat| seat.is_named(&locked));
        if let Some(path) = named.find_map(|seat| seat.root.as_ref().err()) {
            let refuse =
                if Root::new(path).is_ok() { Error::LeadsToPersonal } else { Error::NotAFolder };
            return Err(refuse(path.clone()));
        }
        let origin = self.origin(&locked);
        for mirror in &mut self.mirrors {
            mirror.put(id, &locked, &origin, tree)?;
        }
        self.lock.skills.insert(id.clone(), locked);
        Ok(())
    }

    /// An edited real copy stays, for every host and in the lock file. A host's edited copy stays alone.
    pub(super) fn remove(&mut self, entry: Examined) -> Result<()> {
        let id = entry.id.clone();
        let is_only_locked =
            entry.standing == Standing::Unmanaged && !self.draft.ledger.skills.contains_key(&id);
        if !is_only_locked && self.draft.remove(entry)? == Status::PreservedModified {
            return Ok(());
        }
        self.mirrors.iter_mut().try_for_each(|mirror| mirror.remove(&id))?;
        let had_patch = self.lock.skills.remove(&id).is_some_and(|locked| locked.patch.is_some());
        if let (true, Some(top)) = (had_patch, &self.place.top) {
            let name = lockfile::patch_name(&id);
            let seen = Seen::at(&top.path().join(&name))?;
            if seen.found != Found::Nothing {
                let name = name.parse().expect("it has one component");
                self.beside.push(Change { name, seen, content: None, keep: true });
            }
        }
        Ok(())
    }

    /// Links to real copies that something else has removed, as a `git pull` does.
    pub(super) fn remove_dangling_links(&mut self) -> Result<()> {
        for mirror in &mut self.mirrors {
            for name in walk::names(mirror.state.root.path())? {
                let Some(id) = name.to_str().and_then(|name| name.parse::<SkillId>().ok()) else {
                    continue;
                };
                if !self.lock.skills.contains_key(&id)
                    && !walk::exists(&self.state.path(&id))?
                    && !mirror.draft.has_decided(&id)
                {
                    mirror.remove(&id)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the next skills may change their origin.
    pub(super) fn adopting(&mut self, adopt: bool) {
        let drafts = self.mirrors.iter_mut().map(|mirror| &mut mirror.draft);
        drafts.chain([&mut self.draft]).for_each(|draft| draft.permit.adopt = adopt);
    }

    /// As the real root records it.
    pub(super) fn origin(&self, locked: &Locked) -> Origin {
        origin::of_locked(&self.place.root, self.place.base(), locked)
    }

    fn finish(
        mut self,
        action: Action,
        lock_file: Option<&StoredFile<Lockfile>>,
    ) -> Result<(Plan, Changes)> {
        let (real, skills) = self.draft.finish(ManifestPlan::Follow)?;
        let (mut parts, mut links, mut changes) =
            (vec![real], Vec::new(), Changes::new(&self.place.root, skills));
        for mirror in self.mirrors {
            let (part, entries) = mirror.draft.finish(ManifestPlan::Follow)?;
            parts.push(part);
            links.extend(mirror.new_links);
            changes
                .host_entries
                .extend(entries.into_iter().filter(|entry| entry.status != Status::Unchanged));
        }
        if let (Some(top), Some(file)) = (&self.place.top, lock_file) {
            if self.lock != file.valid().cloned().unwrap_or_default() {
                self.beside.push(rewrite(lockfile::FILE_NAME, file, Some(&self.lock), false));
                changes.lock_changed = true;
            }
            changes.lock_file = self.place.lock_path();
            parts.push(RootPlan::new(top, self.beside));
        }
        let mut plan = Plan::new(action, parts).anchored_at(&self.place.root);
        plan.dispensable = links;
        Ok((plan, changes))
    }
}
