//! One change to a place: the real copies, the hosts' links and the lock file, as one transaction.
//!
//! Every command that writes skills from a source only says which to put and which to remove.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{Locked, Lockfile, content_digest};
use loopx_platform::shell_command;

use super::mirror::Mirror;
use super::patched::PatchFile;
use super::place::Seat;
use super::upstream::Upstream;
use super::{Changes, Place, log, patched};
use crate::draft::{Draft, ManifestPlan, rewrite};
use crate::engine::{Plan, RootPlan, Setback};
use crate::error::quoted;
use crate::source::Store;
use crate::state::{Examined, RootState, Standing, StoredFile};
use crate::tree::{Found, WantedTree, walk};
use crate::{Engine, Error, Outcome, Permit, Record, Result, Status, links, origin};

pub(super) struct Deployment<'a> {
    pub(super) place: &'a Place,
    pub(super) upstream: &'a Upstream<'a>,
    pub(super) state: &'a RootState,
    pub(super) draft: Draft<'a>,
    pub(super) mirrors: Vec<Mirror<'a>>,
    /// As it was found, if there is one.
    pub(super) old_lock: Option<&'a Lockfile>,
    /// As it will be. A place without a lock file drops it.
    pub(super) lock: Lockfile,
    /// The patches that change.
    pub(super) beside: Vec<RootPlan>,
    /// Whether a patch that cannot be used is given up, as `--force` asks.
    pub(super) may_drop_patches: bool,
    /// Set by a rollback to an earlier operation.
    pub(super) returning: Option<Returning>,
    /// They are shown once, when the plan has been carried out.
    pub(super) warnings: BTreeSet<String>,
    /// The lock file as the last operation left it.
    logged_lock: OnceCell<Option<Lockfile>>,
    /// The sources whose place has been judged.
    located: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Returning {
    pub(super) to: u64,
    /// Whether that operation left a lock file.
    pub(super) has_lock: bool,
}

/// The lock file of a place that can have one.
pub(super) fn read_lock(place: &Place) -> Result<Option<StoredFile<Lockfile>>> {
    place.lock.as_ref().map(|spot| StoredFile::read(Record::Lock, spot.path())).transpose()
}

/// The place's lock file; an error where it has none.
pub(super) fn require_lock(place: &Place) -> Result<Lockfile> {
    let lock = read_lock(place)?.map(|file| file.get().map(Option::<&_>::cloned)).transpose()?;
    lock.flatten().ok_or_else(|| Error::NoLock(place.lock_path()))
}

/// `decide` may be called more than once.
pub(super) fn deploy<T>(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    action: Action,
    permit: Permit,
    decide: impl Fn(&mut Deployment<'_>) -> Result<T>,
) -> Result<Outcome<(Changes, T)>> {
    let upstream = Upstream::new(engine, store, place);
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
        let old_lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();
        let mut deployment = Deployment {
            place,
            upstream: &upstream,
            state: &state,
            draft: Draft::new(&state, permit, engine.dry_run)?,
            mirrors,
            old_lock,
            lock: old_lock.cloned().unwrap_or_default(),
            beside: Vec::new(),
            may_drop_patches: permit.force,
            returning: None,
            warnings: BTreeSet::new(),
            logged_lock: OnceCell::new(),
            located: BTreeSet::new(),
        };
        let report = decide(&mut deployment)?;
        let (to, warnings) = (deployment.returning.map(|it| it.to), deployment.take_warnings());
        let (plan, changes) = deployment.finish(action, lock_file.as_ref())?;
        let plan = log::record(engine, place, plan, to)?;
        if plan.needs_data_folder() && !engine.can_span_roots() {
            return Err(Error::NoDataFolder);
        }
        Ok((plan, Some((changes, report, warnings))))
    };
    let mut has_recovered = false;
    loop {
        let planner = |setbacks: &[Setback]| {
            upstream
                .without_fetching(|| plan(setbacks))
                .unwrap_or(Ok((Plan::new(action, []), None)))
        };
        let Outcome { changed, dry_run, report, kept } =
            engine.run_then(&place.roots(), planner, Ok)?;
        has_recovered |= changed;
        let Some((changes, report, warnings)) = report else {
            upstream.catch_up()?;
            continue;
        };
        for warning in warnings {
            engine.observer.warn(warning);
        }
        return Ok(Outcome { changed: has_recovered, dry_run, report: (changes, report), kept });
    }
}

impl<'a> Deployment<'a> {
    /// The lock file as it was found; an error where there is none.
    pub(super) fn require_lock(&self) -> Result<&'a Lockfile> {
        self.old_lock.ok_or_else(|| Error::NoLock(self.place.lock_path()))
    }

    /// Warns where the lock file takes a skill from this machine, but from outside the project.
    pub(super) fn mind_source(&mut self, locked: &Locked) -> Result<()> {
        if let Some(bounds) = &self.place.bounds
            && self.located.insert(locked.source.clone())
            && let Some(source) = bounds.source_outside(locked)?
        {
            let source = source.display();
            self.warnings
                .insert(format!("the lock file takes skills from `{source}`, outside the project"));
        }
        Ok(())
    }

    /// Makes the skill `tree`, which is what `locked` names in its source, unless that would cost
    /// the user something. Then the lock file keeps the version that is installed.
    pub(super) fn put(
        &mut self,
        mut entry: Examined,
        locked: Locked,
        tree: &WantedTree,
    ) -> Result<Status> {
        if locked.patch.is_none() {
            entry.is_irreplaceable |= self.has_lost_its_patch(&entry.id)?;
        }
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

    /// Whether the installed skill holds accepted edits that their patch no longer does.
    fn has_lost_its_patch(&self, id: &SkillId) -> Result<bool> {
        let Some(record) = self.draft.ledger.skills.get(id) else { return Ok(false) };
        let accepted = [self.old_lock, self.logged_lock()].into_iter().flatten();
        let mut accepted = accepted.filter_map(|lock| lock.skills.get(id)?.patch);
        match accepted.find(|patch| patch.digest == content_digest(&record.files)) {
            Some(patch) => Ok(!PatchFile::read(self.place, id, Some(patch))?.is_recorded()),
            None => Ok(false),
        }
    }

    fn logged_lock(&self) -> Option<&Lockfile> {
        self.logged_lock.get_or_init(|| log::last_lock(self.place)).as_ref()
    }

    /// Leaves the real copy of a skill that [`Self::has_installed`] as it is, and reports `status`.
    pub(super) fn keep(&mut self, entry: &Examined, locked: Locked, status: Status) -> Result<()> {
        patched::check(self.place, entry, self.draft.ledger.skills.get(&entry.id), &locked)?;
        self.keep_unchecked(entry, locked, status)
    }

    /// [`Self::keep`], whatever has become of its patch.
    pub(super) fn keep_unchecked(
        &mut self,
        entry: &Examined,
        locked: Locked,
        status: Status,
    ) -> Result<()> {
        self.draft.report(entry, status);
        self.draft.pin(&entry.id, locked.revision.clone(), true);
        let tree = match (&entry.standing, &entry.seen.found) {
            (Standing::Intact, Found::Tree(nodes)) if entry.dropped.is_empty() => {
                let shipped = nodes.iter().filter(|(path, _)| !entry.local.contains_key(path));
                let shipped = shipped.map(|(path, node)| (path.clone(), node.clone())).collect();
                WantedTree::of_found(&self.state.path(&entry.id), &shipped)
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
        if let Some(refusal) = named.find_map(Seat::refusal) {
            return Err(refusal);
        }
        let origin = self.origin(&locked);
        for mirror in &mut self.mirrors {
            mirror.put(id, &locked, &origin, tree)?;
        }
        self.lock.skills.insert(id.clone(), locked);
        Ok(())
    }

    /// An edited real copy stays, for every host and in the lock file. A host's edited copy stays alone.
    pub(super) fn remove(&mut self, mut entry: Examined) -> Result<()> {
        let id = entry.id.clone();
        entry.is_irreplaceable |= self.has_lost_its_patch(&id)?;
        let is_only_locked =
            entry.standing == Standing::Unmanaged && !self.draft.ledger.skills.contains_key(&id);
        if !is_only_locked && self.draft.remove(entry)? == Status::PreservedModified {
            return Ok(());
        }
        self.mirrors.iter_mut().try_for_each(|mirror| mirror.remove(&id))?;
        if self.lock.skills.remove(&id).is_some_and(|locked| locked.patch.is_some()) {
            self.beside
                .extend(PatchFile::read(self.place, &id, None)?.becoming(String::new(), true));
        }
        Ok(())
    }

    /// Removes what came from the lock file, or is in it, and is not in `wanted`.
    pub(super) fn remove_all_but(&mut self, wanted: &Lockfile) -> Result<()> {
        let installed = self.draft.ledger.skills.iter().filter(|(_, record)| record.locked);
        let mut left: BTreeSet<_> =
            installed.map(|(id, _)| id).chain(self.lock.skills.keys()).cloned().collect();
        left.retain(|id| !wanted.skills.contains_key(id));
        self.state.examine_all(&left)?.into_iter().try_for_each(|entry| self.remove(entry))?;
        self.remove_dangling_links()
    }

    /// Links to real copies that something else has removed, as a `git pull` does.
    fn remove_dangling_links(&mut self) -> Result<()> {
        for mirror in &mut self.mirrors {
            let decided: BTreeSet<_> =
                mirror.draft.reports().iter().map(|it| it.name.clone()).collect();
            for name in walk::names(mirror.state.root.path())? {
                let Some(id) = name.to_str().and_then(|name| name.parse::<SkillId>().ok()) else {
                    continue;
                };
                if !self.lock.skills.contains_key(&id)
                    && !walk::exists(&self.state.path(&id))?
                    && !decided.contains(&id)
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

    fn take_warnings(&mut self) -> BTreeSet<String> {
        let links = self.mirrors.iter().flat_map(|mirror| &mirror.committed_links);
        let links: Vec<_> = links.collect();
        self.warnings.extend((!links.is_empty()).then(|| committed_links_warning(&links)));
        std::mem::take(&mut self.warnings)
    }

    fn finish(
        mut self,
        action: Action,
        lock_file: Option<&StoredFile<Lockfile>>,
    ) -> Result<(Plan, Changes)> {
        // A lock file that no operation left holds what the user or a colleague wrote.
        let keeps_lock = self.returning.is_some() && self.old_lock != self.logged_lock();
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
        if let (Some(spot), Some(file)) = (&self.place.lock, lock_file) {
            let has_lock = self
                .returning
                .map_or(self.old_lock.is_some() || !self.lock.skills.is_empty(), |returning| {
                    returning.has_lock
                });
            let lock = has_lock.then_some(&self.lock);
            parts.append(&mut self.beside);
            if lock != self.old_lock {
                let change = rewrite(spot.name.as_str(), file, lock, keeps_lock)?;
                parts.push(RootPlan::new(&spot.folder, vec![change]));
                changes.lock_changed = true;
            }
            changes.lock_file = self.place.lock_path();
        }
        let mut plan = Plan::new(action, parts).anchored_at(&self.place.root);
        plan.dispensable = links;
        Ok((plan, changes))
    }
}

/// Git shows each of `links` as deleted once a copy has its name, and the next commit would take it
/// from the whole team.
fn committed_links_warning(links: &[&PathBuf]) -> String {
    let paths: Vec<_> = links.iter().map(|link| link.to_string_lossy()).collect();
    let words = ["git", "update-index", "--skip-worktree", "--"].into_iter();
    let folders: BTreeSet<_> = links.iter().filter_map(|link| link.parent()).collect();
    format!(
        "no links can be made here, so the links that the team committed in {} become copies, and \
         git will show them as deleted; to keep that out of your commits, list that folder in \
         `.git/info/exclude`, and run `{}`",
        quoted(folders.iter().map(|folder| folder.display())),
        shell_command(words.chain(paths.iter().map(|path| &**path)))
    )
}
