//! One change to a place: the real copies, the hosts' links and the lock file, as one transaction.
//!
//! Every command that writes skills from a source only says which to put and which to remove.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::{Locked, Lockfile, content_digest};
use loopx_manifests::{HostId, SkillId};
use loopx_platform::{Op, shell_command};

use super::disabled::Resting;
use super::host_planner::HostPlanner;
use super::merged::Reader;
use super::patch_file::{self, PatchFile};
use super::review::Incoming;
use super::upstream::Upstream;
use super::{Changes, HostRoot, Place, Role, log};
use crate::engine::{Attachment, FailedAttempt, MUTEX_FILE, Plan, RootPlan};
use crate::error::{quoted, quoted_few};
use crate::hosts::is_hidden_in;
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::ownership::{StoredFile, links, origin};
use crate::source::{Caveat, Store, tell_caveats};
use crate::tree::{WantedTree, walk};
use crate::{Engine, Error, Notice, Outcome, Permit, Result, Status};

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
    /// The patches that change, and other files beside the skills.
    pub(crate) patches: Vec<RootPlan>,
    /// Whether a patch that cannot be used is given up, as `--force` asks.
    pub(crate) may_drop_patches: bool,
    /// Set by a rollback to an earlier operation.
    pub(crate) returning: Option<Returning>,
    /// Warnings to show once, when the plan has been carried out.
    pub(crate) warnings: BTreeSet<String>,
    pub(crate) notes: BTreeSet<String>,
    /// The command's name for the log, where its action is not that.
    pub(crate) called: Option<&'static str>,
    /// Whether our links and copies go from the roots that their hosts no longer need.
    pub(crate) clears_former_roots: bool,
    /// The hosts that have been served.
    pub(crate) reached: BTreeSet<&'static str>,
    pub(crate) disabled: BTreeSet<SkillId>,
    pub(super) passed_over: BTreeSet<SkillId>,
    pub(super) resting: Option<Resting<'a>>,
    /// As in a [`HostPlanner`], for the real root.
    pub(super) has_links: bool,
    pub(super) new_links: Vec<PathBuf>,
    /// What the source of an `add` had and the user did not take, where only the log can say so later.
    pub(crate) not_taken: BTreeMap<String, Vec<SkillId>>,
    pub(super) is_preview: bool,
    /// The versions that were taken, and are still to be reviewed.
    pub(super) incoming: BTreeMap<SkillId, Incoming>,
    /// The version that was just put, where it has accepted edits on top.
    pub(super) patched: Option<WantedTree>,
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
    let upstream = Upstream::new(engine, store, place, &Lockfile::default());
    let plan = |failures: &[FailedAttempt]| {
        let mut reader = Reader::new(engine, place);
        let lock_file = reader.lock_file()?;
        let old_lock = lock_file.as_ref().map(StoredFile::get).transpose()?.flatten();
        let state = reader.state(&place.root, old_lock)?;
        let states = place.roots_in_play(old_lock).into_iter().map(|it| reader.state(it, old_lock));
        let states = states.collect::<Result<Vec<_>>>()?;
        let resting = place.disabled.as_ref().map(RootState::read).transpose()?;
        let resting = resting.as_ref().map(|state| {
            RootPlanner::new(state, permit, engine.dry_run)
                .map(|planner| Resting { state, planner })
        });
        let linked = old_lock.iter().flat_map(|lock| lock.links.values());
        let linked_folders: BTreeSet<_> = linked.map(|it| place.linked_folder(it)).collect();
        let mut host_planners = Vec::new();
        for state in &states {
            let planner = RootPlanner::new(state, permit, engine.dry_run)?;
            let mut host = HostPlanner::new(place, state, planner, &linked_folders);
            host.has_links = links::can_be_made(&state.root, failures);
            host_planners.push(host);
        }
        upstream.follow(old_lock.unwrap_or(&Lockfile::default()));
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
            notes: BTreeSet::from_iter(reader.note()),
            called: None,
            clears_former_roots: true,
            reached: BTreeSet::new(),
            disabled: place.disabled_skills()?,
            passed_over: BTreeSet::new(),
            resting: resting.transpose()?,
            has_links: links::can_be_made(&place.root, failures),
            new_links: Vec::new(),
            not_taken: BTreeMap::new(),
            is_preview: engine.dry_run,
            incoming: BTreeMap::new(),
            patched: None,
            caveats: BTreeMap::new(),
            logged_lock: OnceCell::new(),
            located: BTreeSet::new(),
        };
        let report = decide(&mut planner)?;
        let (to, not_taken) =
            (planner.returning.map(|it| it.to), std::mem::take(&mut planner.not_taken));
        let more = log::More { to, called: planner.called, not_taken };
        let notices = planner.take_notices();
        let (plan, changes) = planner.finish(action, lock_file.as_ref())?;
        let plan = log::record(engine, place, plan, more)?;
        if plan.needs_data_folder() && !engine.can_span_roots() {
            return Err(Error::NoDataFolder);
        }
        Ok((plan, Some((changes, report, notices))))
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
        let Some((changes, report, notices)) = report else {
            upstream.catch_up()?;
            continue;
        };
        for notice in notices {
            engine.observer.notice(notice);
        }
        if changed {
            remove_emptied_roots(engine, place);
        }
        return Ok(Outcome { changed: has_recovered, dry_run, report: (changes, report), kept });
    }
}

/// Removes a visible folder that an earlier loopx made for a host, once it holds only our lock.
fn remove_emptied_roots(engine: &Engine<'_>, place: &Place) {
    let former = place.hosts.roots.iter().filter(|host| host.role == Role::Former);
    for root in former.filter_map(|host| host.root.as_ref().ok()) {
        if place.project_folder().is_some_and(|top| !is_hidden_in(top, root.path()))
            && walk::names(root.path()).is_ok_and(|all| all.iter().all(|it| it == MUTEX_FILE))
        {
            // An empty folder that stays does no harm.
            let removed = engine.disk.apply(Op::Remove(&root.real().join(MUTEX_FILE)));
            let _ = removed.and_then(|()| engine.disk.apply(Op::RemoveDir(root.path())));
        }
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
    pub(super) fn has_lost_its_patch(&self, id: &SkillId) -> Result<bool> {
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
        self.serve(&entry.id, locked, entry.intact_tree(self.state).as_ref())
    }

    /// Records `locked`, and gives its hosts their links or copies.
    pub(crate) fn serve(
        &mut self,
        id: &SkillId,
        locked: Locked,
        tree: Option<&WantedTree>,
    ) -> Result<()> {
        self.refuse_unusable_hosts(&locked)?;
        if !self.disabled.contains(id) {
            let origin = self.origin(&locked);
            let hosts = self.host_planners.iter_mut();
            for host in hosts.filter(|it| self.clears_former_roots || !it.has_role(Role::Former)) {
                host.put(id, &locked, &origin, tree)?;
            }
            self.note_hosts(&locked, false);
        }
        self.lock.links.remove(id);
        self.lock.skills.insert(id.clone(), locked);
        Ok(())
    }

    pub(super) fn refuse_unusable_hosts(&self, locked: &Locked) -> Result<()> {
        let unusable = self.place.hosts.roots.iter().filter(|host| host.root.is_err());
        let refusal = unusable.filter(|host| host.is_asked_for(locked)).find_map(HostRoot::refusal);
        refusal.map_or(Ok(()), Err)
    }

    /// Notes which hosts get `locked`, whose real entry may be a link.
    pub(super) fn note_hosts(&mut self, locked: &Locked, is_link: bool) {
        let own = self.host_planners.iter().flat_map(HostPlanner::hosts);
        let own = own.filter(|host| host.must_have(locked)).map(|host| host.info.id);
        self.reached.extend(own.chain(self.place.readers_of(Some(locked), is_link)));
    }

    /// `new`, with the hosts of the `old` entry and those that are `named`. Naming one host takes the
    /// skill from no other.
    pub(crate) fn for_hosts(
        &self,
        id: &SkillId,
        mut new: Locked,
        old: Option<&Locked>,
        named: &[HostId],
    ) -> Result<Locked> {
        if let Some(old) = old {
            (new.hosts, new.excluded_hosts) = (old.hosts.clone(), old.excluded_hosts.clone());
            let served = self.host_planners.iter().filter(|host| host.has_role(Role::Served));
            for host in served.filter(|_| old.hosts.is_empty() && !named.is_empty()) {
                if host.has(id)? {
                    new.hosts.extend(host.hosts().filter_map(|host| host.info.id.parse().ok()));
                }
            }
        }
        new.hosts.extend(named.iter().cloned());
        new.excluded_hosts.retain(|host| !named.contains(host));
        Ok(new)
    }

    /// Removes a skill. An edited real copy stays, for every host; a host's edited copy stays for
    /// that host. Of a linked folder, only the links go.
    pub(crate) fn remove(&mut self, mut entry: Examined) -> Result<()> {
        let id = entry.id.clone();
        if self.remove_disabled(&id)? {
            return Ok(());
        } else if self.is_linked(&id) {
            self.unlink(entry)?;
            return if self.is_linked(&id) { Ok(()) } else { self.drop_entry(&id) };
        }
        entry.is_irreplaceable |= self.has_lost_its_patch(&id)?;
        let is_only_locked = *entry.ownership() == Ownership::Unmanaged
            && !self.real.ledger.skills.contains_key(&id);
        if !is_only_locked && self.real.remove(entry)? == Status::PreservedModified {
            return Ok(());
        }
        self.host_planners.iter_mut().try_for_each(|host| host.remove(&id))?;
        self.drop_entry(&id)
    }

    /// Takes a skill out of the lock file, and saves its patch as a backup.
    pub(super) fn drop_entry(&mut self, id: &SkillId) -> Result<()> {
        if self.lock.skills.remove(id).is_some_and(|locked| locked.patch.is_some()) {
            self.patches
                .extend(PatchFile::read(self.place, id, None)?.becoming(String::new(), true));
        }
        Ok(())
    }

    /// Removes what came from the lock file, or is in it, and is not in `wanted`.
    pub(crate) fn remove_all_but(&mut self, wanted: &Lockfile) -> Result<()> {
        let installed = self.real.ledger.skills.iter().filter(|(_, record)| record.locked);
        let links = self.real.ledger.links.keys().chain(self.lock.links.keys());
        let mut left: BTreeSet<_> = installed
            .map(|(id, _)| id)
            .chain(self.lock.skills.keys())
            .chain(links)
            .cloned()
            .collect();
        left.retain(|id| !wanted.has(id));
        self.state.examine_all(&left)?.into_iter().try_for_each(|entry| self.remove(entry))?;
        self.remove_dangling_links()
    }

    /// Removes our links to real copies that something else has deleted, as a `git pull` does.
    fn remove_dangling_links(&mut self) -> Result<()> {
        for host in self.host_planners.iter_mut().filter(|host| !host.has_role(Role::Read)) {
            let decided: BTreeSet<_> =
                host.planner.reports().iter().map(|it| it.name.clone()).collect();
            for name in walk::names(host.state.root.path())? {
                let Some(id) = name.to_str().and_then(|name| name.parse::<SkillId>().ok()) else {
                    continue;
                };
                if !self.lock.has(&id)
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

    fn take_notices(&mut self) -> Vec<Notice> {
        let links = self.host_planners.iter().flat_map(|host| &host.committed_links);
        let links: Vec<_> = links.collect();
        self.warnings.extend((!links.is_empty()).then(|| committed_links_warning(&links)));
        self.warnings.extend(tell_caveats(&self.caveats, |id| self.lock.has(id)));
        self.notes.extend((!self.passed_over.is_empty()).then(|| {
            format!(
                "disabled on this machine, and so left alone: {}",
                quoted_few(&self.passed_over)
            )
        }));
        let warnings = std::mem::take(&mut self.warnings)
            .into_iter()
            .map(|message| Notice::Warning { message });
        warnings
            .chain(
                std::mem::take(&mut self.notes).into_iter().map(|message| Notice::Note { message }),
            )
            .collect()
    }

    fn finish(
        mut self,
        action: Action,
        lock_file: Option<&StoredFile<Lockfile>>,
    ) -> Result<(Plan, Changes)> {
        // A lock file that no operation left holds what the user or a colleague wrote.
        let keeps_lock = self.returning.is_some() && self.old_lock != self.logged_lock();
        let (real, mut skills) = self.real.finish(ManifestPlan::Follow)?;
        let (mut parts, mut links) = (vec![real], self.new_links);
        if let Some(resting) = self.resting {
            let (part, reports) = resting.planner.finish(ManifestPlan::Follow)?;
            parts.push(part);
            skills.extend(reports.into_iter().filter(|it| it.status.is_preserved()));
        }
        let mut changes = Changes::new(&self.place.root, skills);
        self.lock.renamed.retain(|id, _| self.lock.skills.contains_key(id));
        self.lock.tags.retain(|id, _| self.lock.skills.get(id).is_some_and(Locked::follows_range));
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
                .map_or(self.old_lock.is_some() || self.lock != Lockfile::default(), |returning| {
                    returning.has_lock
                });
            let lock = has_lock.then_some(&self.lock);
            parts.append(&mut self.patches);
            if lock != self.old_lock || file.is_settled {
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
