//! One change to a place: the real copies, the hosts' links and the lock file, as one transaction.
//!
//! Every command that writes skills from a source only says which to put and which to remove.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{Locked, Lockfile, content_digest};
use loopx_platform::shell_command;

use super::host_planner::HostPlanner;
use super::patch_file::{self, PatchFile};
use super::upstream::Upstream;
use super::{Changes, HostRoot, Place, log};
use crate::engine::{Attachment, FailedAttempt, Plan, RootPlan};
use crate::error::quoted;
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::ownership::{StoredFile, links, origin};
use crate::source::{Caveat, Store, tell_caveats};
use crate::tree::{Found, WantedTree, walk};
use crate::{Engine, Error, Outcome, Permit, Result, Status};

pub(crate) struct PlacePlanner<'a> {
    pub(crate) place: &'a Place,
    pub(crate) upstream: &'a Upstream<'a>,
    pub(crate) state: &'a RootState,
    pub(crate) real: RootPlanner<'a>,
    pub(crate) host_planners: Vec<HostPlanner<'a>>,
    /// The lock file as it was found, if there is one.
    pub(crate) old_lock: Option<&'a Lockfile>,
    /// The lock file as it will be. A place that has none ignores this.
    pub(crate) lock: Lockfile,
    /// The patches that change.
    pub(crate) patches: Vec<RootPlan>,
    /// Whether a patch that cannot be used is given up, as `--force` asks.
    pub(crate) may_drop_patches: bool,
    /// Set by a rollback to an earlier operation.
    pub(crate) returning: Option<Returning>,
    /// Warnings to show once, when the plan has been carried out.
    pub(crate) warnings: BTreeSet<String>,
    /// What will not work in the skills that are written.
    caveats: BTreeMap<SkillId, Vec<Caveat>>,
    /// The lock file as the last operation left it.
    logged_lock: OnceCell<Option<Lockfile>>,
    /// The sources that [`Self::mind_source`] has checked.
    located: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Returning {
    pub(crate) to: u64,
    /// Whether that operation left a lock file.
    pub(crate) has_lock: bool,
}

/// Plans with `decide`, which may be called more than once, and carries the plan out.
pub(crate) fn change_place<T>(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    action: Action,
    permit: Permit,
    decide: impl Fn(&mut PlacePlanner<'_>) -> Result<T>,
) -> Result<Outcome<(Changes, T)>> {
    let upstream = Upstream::new(engine, store, place);
    let plan = |failures: &[FailedAttempt]| {
        let (state, lock_file) = (RootState::read(&place.root)?, place.read_lock()?);
        let states =
            place.all_host_roots().into_iter().map(RootState::read).collect::<Result<Vec<_>>>()?;
        let mut host_planners = Vec::new();
        for state in &states {
            let mut host =
                HostPlanner::new(place, state, RootPlanner::new(state, permit, engine.dry_run)?);
            host.has_links = links::can_be_made(&state.root, failures);
            host_planners.push(host);
        }
        let old_lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();
        let mut planner = PlacePlanner {
            place,
            upstream: &upstream,
            state: &state,
            real: RootPlanner::new(&state, permit, engine.dry_run)?,
            host_planners,
            old_lock,
            lock: old_lock.cloned().unwrap_or_default(),
            patches: Vec::new(),
            may_drop_patches: permit.force,
            returning: None,
            warnings: BTreeSet::new(),
            caveats: BTreeMap::new(),
            logged_lock: OnceCell::new(),
            located: BTreeSet::new(),
        };
        let report = decide(&mut planner)?;
        let (to, warnings) = (planner.returning.map(|it| it.to), planner.take_warnings());
        let (plan, changes) = planner.finish(action, lock_file.as_ref())?;
        let plan = log::record(engine, place, plan, to)?;
        if plan.needs_data_folder() && !engine.can_span_roots() {
            return Err(Error::NoDataFolder);
        }
        Ok((plan, Some((changes, report, warnings))))
    };
    let mut has_recovered = false;
    loop {
        let planner = |failures: &[FailedAttempt]| {
            upstream
                .without_fetching(|| plan(failures))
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

impl<'a> PlacePlanner<'a> {
    /// The lock file as it was found; an error where there is none.
    pub(crate) fn require_lock(&self) -> Result<&'a Lockfile> {
        self.old_lock.ok_or_else(|| Error::NoLock(self.place.lock_path()))
    }

    /// Warns where the lock file takes a skill from this machine, but from outside the project.
    pub(crate) fn mind_source(&mut self, locked: &Locked) -> Result<()> {
        if let Some(bounds) = &self.place.bounds
            && self.located.insert(locked.source.clone())
            && let Some(source) = bounds.source_outside(locked)?
        {
            self.warnings.insert(format!(
                "the lock file takes skills from `{}`, outside the project; make sure that you trust that folder",
                source.display()
            ));
        }
        Ok(())
    }

    /// Notes what will not work in the skill `id`, if its `status` says that it is written.
    pub(crate) fn mind_caveats(&mut self, id: &SkillId, status: Status, caveats: &[Caveat]) {
        if status != Status::Unchanged && !status.is_preserved() && !caveats.is_empty() {
            self.caveats.insert(id.clone(), caveats.to_vec());
        }
    }

    /// Installs `tree`, the version that `locked` names. Where that would cost the user something,
    /// the skill stays, and the lock file keeps the installed version.
    pub(crate) fn put(
        &mut self,
        mut entry: Examined,
        locked: Locked,
        tree: &WantedTree,
    ) -> Result<Status> {
        if locked.patch.is_none() {
            entry.is_irreplaceable |= self.has_lost_its_patch(&entry.id)?;
        }
        let (id, origin) = (entry.id.clone(), self.origin(&locked));
        let recorded = self.real.ledger.skills.get(&id).map(|record| record.origin.clone());
        let status = self.real.put(entry, &origin, tree)?;
        // The lock file goes on naming the source of what is installed, and so must the ledger.
        if let (true, Some(recorded)) = (status.is_preserved(), recorded)
            && self.lock.skills.contains_key(&id)
            && origin::continued(&self.place.root, &recorded, &origin).is_none()
        {
            self.real.ledger.skills.entry(id.clone()).and_modify(|it| it.origin = recorded);
        }
        match (status, self.lock.skills.get(&id)) {
            (Status::PreservedUnmanaged, _)
            | (Status::PreservedModified | Status::Conflicted, None) => {}
            (Status::PreservedModified | Status::Conflicted, Some(old)) => {
                self.leave(&id, &old.clone(), locked)?;
            }
            _ => {
                self.real.pin(&id, locked.revision.clone(), self.place.top.is_some());
                self.serve(&id, locked, Some(tree))?;
            }
        }
        Ok(status)
    }

    /// Keeps a skill at its `old` version, for the hosts of `new`.
    pub(crate) fn leave(&mut self, id: &SkillId, old: &Locked, new: Locked) -> Result<()> {
        let Locked { copy, excluded_hosts, hosts, .. } = new;
        self.serve(id, Locked { copy, excluded_hosts, hosts, ..old.clone() }, None)
    }

    /// Whether the ledger says that the content of `locked` was installed, from there.
    pub(crate) fn has_installed(&self, entry: &Examined, locked: &Locked) -> bool {
        let is_there = matches!(entry.ownership(), Ownership::Intact | Ownership::Edited(_));
        self.real.ledger.skills.get(&entry.id).is_some_and(|record| {
            is_there
                && Some(content_digest(&record.files)) == locked.wanted_digest()
                && origin::continued(&self.place.root, &record.origin, &self.origin(locked))
                    .is_some()
        })
    }

    /// Whether the installed skill holds accepted edits that their patch no longer does.
    fn has_lost_its_patch(&self, id: &SkillId) -> Result<bool> {
        let Some(record) = self.real.ledger.skills.get(id) else { return Ok(false) };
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
    pub(crate) fn keep(&mut self, entry: &Examined, locked: Locked, status: Status) -> Result<()> {
        patch_file::check(self.place, entry, self.real.ledger.skills.get(&entry.id), &locked)?;
        self.keep_unchecked(entry, locked, status)
    }

    /// [`Self::keep`], whatever has become of its patch.
    pub(crate) fn keep_unchecked(
        &mut self,
        entry: &Examined,
        locked: Locked,
        status: Status,
    ) -> Result<()> {
        self.real.report(entry, status);
        self.real.pin(&entry.id, locked.revision.clone(), true);
        let tree = match (entry.ownership(), &entry.seen.found) {
            (Ownership::Intact, Found::Tree(nodes)) if entry.dropped.is_empty() => {
                let shipped = nodes.iter().filter(|(path, _)| !entry.local.contains_key(path));
                let shipped = shipped.map(|(path, node)| (path.clone(), node.clone())).collect();
                WantedTree::of_found(&self.state.path(&entry.id), &shipped)
            }
            _ => None,
        };
        self.serve(&entry.id, locked, tree.as_ref())
    }

    /// Records `locked`, and gives its hosts their links or copies.
    pub(crate) fn serve(
        &mut self,
        id: &SkillId,
        locked: Locked,
        tree: Option<&WantedTree>,
    ) -> Result<()> {
        let mut named = self.place.hosts.iter().filter(|host| host.is_named(&locked));
        if let Some(refusal) = named.find_map(HostRoot::refusal) {
            return Err(refusal);
        }
        let origin = self.origin(&locked);
        for host in &mut self.host_planners {
            host.put(id, &locked, &origin, tree)?;
        }
        self.lock.skills.insert(id.clone(), locked);
        Ok(())
    }

    /// Removes a skill. An edited real copy stays, for every host; a host's edited copy stays for
    /// that host.
    pub(crate) fn remove(&mut self, mut entry: Examined) -> Result<()> {
        let id = entry.id.clone();
        entry.is_irreplaceable |= self.has_lost_its_patch(&id)?;
        let is_only_locked = *entry.ownership() == Ownership::Unmanaged
            && !self.real.ledger.skills.contains_key(&id);
        if !is_only_locked && self.real.remove(entry)? == Status::PreservedModified {
            return Ok(());
        }
        self.host_planners.iter_mut().try_for_each(|host| host.remove(&id))?;
        if self.lock.skills.remove(&id).is_some_and(|locked| locked.patch.is_some()) {
            self.patches
                .extend(PatchFile::read(self.place, &id, None)?.becoming(String::new(), true));
        }
        Ok(())
    }

    /// Removes what came from the lock file, or is in it, and is not in `wanted`.
    pub(crate) fn remove_all_but(&mut self, wanted: &Lockfile) -> Result<()> {
        let installed = self.real.ledger.skills.iter().filter(|(_, record)| record.locked);
        let mut left: BTreeSet<_> =
            installed.map(|(id, _)| id).chain(self.lock.skills.keys()).cloned().collect();
        left.retain(|id| !wanted.skills.contains_key(id));
        self.state.examine_all(&left)?.into_iter().try_for_each(|entry| self.remove(entry))?;
        self.remove_dangling_links()
    }

    /// Removes our links to real copies that something else has deleted, as a `git pull` does.
    fn remove_dangling_links(&mut self) -> Result<()> {
        for host in &mut self.host_planners {
            let decided: BTreeSet<_> =
                host.planner.reports().iter().map(|it| it.name.clone()).collect();
            for name in walk::names(host.state.root.path())? {
                let Some(id) = name.to_str().and_then(|name| name.parse::<SkillId>().ok()) else {
                    continue;
                };
                if !self.lock.skills.contains_key(&id)
                    && !walk::exists(&self.state.path(&id))?
                    && !decided.contains(&id)
                {
                    host.remove(&id)?;
                }
            }
        }
        Ok(())
    }

    /// Sets whether the next skills may change their origin.
    pub(crate) fn adopting(&mut self, adopt: bool) {
        let planners = self.host_planners.iter_mut().map(|host| &mut host.planner);
        planners.chain([&mut self.real]).for_each(|real| real.permit.adopt = adopt);
    }

    /// The origin of `locked`, as the real root records it.
    pub(crate) fn origin(&self, locked: &Locked) -> Origin {
        origin::of_locked(&self.place.root, self.place.base(), locked)
    }

    fn take_warnings(&mut self) -> BTreeSet<String> {
        let links = self.host_planners.iter().flat_map(|host| &host.committed_links);
        let links: Vec<_> = links.collect();
        self.warnings.extend((!links.is_empty()).then(|| committed_links_warning(&links)));
        self.warnings.extend(tell_caveats(&self.caveats, |id| self.lock.skills.contains_key(id)));
        std::mem::take(&mut self.warnings)
    }

    fn finish(
        mut self,
        action: Action,
        lock_file: Option<&StoredFile<Lockfile>>,
    ) -> Result<(Plan, Changes)> {
        // A lock file that no operation left holds what the user or a colleague wrote.
        let keeps_lock = self.returning.is_some() && self.old_lock != self.logged_lock();
        let (real, skills) = self.real.finish(ManifestPlan::Follow)?;
        let (mut parts, mut links, mut changes) =
            (vec![real], Vec::new(), Changes::new(&self.place.root, skills));
        for host in self.host_planners {
            let (part, entries) = host.planner.finish(ManifestPlan::Follow)?;
            parts.push(part);
            links.extend(host.new_links);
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
            parts.append(&mut self.patches);
            if lock != self.old_lock {
                let change = file.rewrite(spot.name.as_str(), lock, keeps_lock)?;
                parts.push(RootPlan::new(&spot.folder, vec![change]));
                changes.lock_changed = true;
            }
            changes.lock_file = self.place.lock_path();
        }
        let mut plan = Plan::new(action, parts).anchored_at(&self.place.root);
        plan.attachments.extend(links.into_iter().map(Attachment::Optional));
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
