//! Planning a host's own root, where the host does not scan the real copies: a link to each skill,
//! or a copy.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::Locked;

use super::linking::holds_any;
use super::{HostRoot, Place, Role};
use crate::ownership::origin;
use crate::ownership::planner::RootPlanner;
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::tree::{Content, Found, WantedTree, drift, walk};
use crate::{Result, Status};

pub(crate) struct HostPlanner<'a> {
    place: &'a Place,
    pub(crate) state: &'a RootState,
    pub(crate) planner: RootPlanner<'a>,
    /// False once the filesystem has refused a link here.
    pub(crate) has_links: bool,
    /// The real paths of the links that are to be made.
    pub(crate) new_links: Vec<PathBuf>,
    /// The links that the team committed, which git checked out as files, and which become copies.
    pub(crate) committed_links: Vec<PathBuf>,
    /// The real paths of the place's linked folders.
    linked_folders: &'a BTreeSet<PathBuf>,
}

impl<'a> HostPlanner<'a> {
    pub(crate) fn new(
        place: &'a Place,
        state: &'a RootState,
        planner: RootPlanner<'a>,
        linked_folders: &'a BTreeSet<PathBuf>,
    ) -> Self {
        Self {
            place,
            state,
            planner,
            has_links: true,
            new_links: Vec::new(),
            committed_links: Vec::new(),
            linked_folders,
        }
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = &'a HostRoot> + use<'a> {
        self.place.hosts_in(&self.state.root)
    }

    pub(crate) fn has_role(&self, role: Role) -> bool {
        self.hosts().any(|host| host.role == role)
    }

    pub(crate) fn ignores_links(&self) -> bool {
        self.hosts().all(|host| host.info.ignores_links)
    }

    /// Reports `entry` as preserved where a linked folder lies in it, which not even `--force` moves.
    fn spares(&mut self, entry: &Examined) -> bool {
        let is_spared = holds_any(&self.real_path(&entry.id), self.linked_folders);
        if is_spared {
            self.planner.report(entry, Status::PreservedUnmanaged);
        }
        is_spared
    }

    /// Whether a link here would be of no use to a host that is to have `locked`.
    fn needs_copy(&self, locked: &Locked) -> bool {
        self.ignores_links()
            || self.hosts().any(|host| host.info.ignores_links && host.must_have(locked))
    }

    /// Whether this root has our link to the skill, or our copy.
    pub(crate) fn has(&self, id: &SkillId) -> Result<bool> {
        Ok(self.has_copy(id) || *self.examine(id)?.ownership() == Ownership::OurLink)
    }

    /// Gives this root a link or a copy, as `locked` says. `origin` is as the real root records it.
    /// Without a `tree`, as where the real copy was preserved, a copy stays as it is.
    pub(crate) fn put(
        &mut self,
        id: &SkillId,
        locked: &Locked,
        origin: &Origin,
        tree: Option<&WantedTree>,
    ) -> Result<()> {
        if self.has_role(Role::Read) {
            return Ok(());
        }
        if !self.hosts().any(|host| host.role == Role::Served && host.may_have(locked)) {
            return self.remove(id);
        }
        // What a colleague who uses that host has committed is kept current, and `--force` corrects it.
        let is_forced = self.planner.permit.force
            && self.hosts().any(|host| host.is_in_project)
            && walk::exists(&self.state.path(id))?;
        if !self.hosts().any(|host| host.must_have(locked)) && !is_forced && !self.has(id)? {
            return Ok(());
        }
        let entry = self.examine(id)?;
        let is_link = *entry.ownership() == Ownership::OurLink;
        let origin = origin::moved(&self.place.root, origin, &self.state.root);
        // A host's root may be the very folder that the skill comes from.
        if matches!(entry.seen.found, Found::Tree(_))
            && origin::is_source(&self.state.root, &origin, &self.real_path(id))
        {
            self.planner.ledger.skills.remove(id);
            return Ok(());
        } else if self.spares(&entry) {
            return Ok(());
        }
        let is_working_link = is_link && matches!(entry.seen.found, Found::Link(_));
        let is_folder = matches!(entry.seen.found, Found::Tree(_));
        let is_copy = self.planner.ledger.skills.get(id).is_some_and(|record| {
            origin::continued(&self.state.root, &record.origin, &origin).is_some()
        });
        let may_be_equal =
            is_folder && *entry.ownership() == Ownership::Unmanaged && !self.planner.permit.force;
        if may_be_equal && self.may_be_moved_source(&entry, &origin, tree) {
            return Ok(());
        }
        let wants_copy = locked.copy || self.needs_copy(locked);
        if wants_copy || is_copy && is_folder || may_be_equal || !self.has_links && !is_working_link
        {
            let Some(tree) = tree else { return Ok(()) };
            if !self.planner.put(entry, &origin, tree)?.is_preserved() {
                self.planner.pin(id, locked.revision.clone(), true);
            }
            if is_link && !is_working_link && !wants_copy {
                self.committed_links.push(self.state.path(id));
            }
        } else if !is_working_link
            && self.planner.put_link(entry, self.place.links(&self.state.root).target(id))
        {
            self.new_links.push(self.real_path(id));
        }
        Ok(())
    }

    /// [`Self::put`] for a linked folder. A copy of that is made only where a link will not do.
    /// `taken` is the user's folder here, if the linked one takes its place, and whether it must be
    /// saved as a backup.
    pub(crate) fn put_linked<'t>(
        &mut self,
        (id, locked, origin): (&SkillId, &Locked, &Origin),
        tree: impl Fn() -> Option<&'t WantedTree>,
        taken: Option<(Examined, bool)>,
    ) -> Result<()> {
        if taken.is_none() {
            if !self.has_role(Role::Served) {
                return Ok(());
            } else if !self.hosts().any(|host| host.may_have(locked)) {
                return self.remove(id);
            } else if !self.hosts().any(|host| host.must_have(locked)) && !self.has(id)? {
                return Ok(());
            }
        }
        let origin = origin::moved(&self.place.root, origin, &self.state.root);
        let (entry, keep) = match taken {
            Some((entry, keep)) => (entry, Some(keep)),
            None => (self.examine(id)?, None),
        };
        let is_working_link =
            *entry.ownership() == Ownership::OurLink && matches!(entry.seen.found, Found::Link(_));
        let target = self.place.links(&self.state.root).target(id);
        if keep.is_none() && origin::is_source(&self.state.root, &origin, &self.real_path(id)) {
            self.planner.forget(id);
        } else if self.spares(&entry) {
            return Ok(());
        } else if self.needs_copy(locked) || !self.has_links && !is_working_link {
            let Some(tree) = tree() else { return Ok(()) };
            let permit = self.planner.permit;
            self.planner.permit.adopt = true;
            self.planner.permit.force |= keep.is_some();
            let status = self.planner.put(entry, &origin, tree)?;
            self.planner.permit = permit;
            if !status.is_preserved() {
                self.planner.pin(id, None, true);
            }
        } else if let Some(keep) = keep {
            self.link_over(entry, keep);
        } else if !is_working_link && !self.planner.relink(entry, target).is_preserved() {
            self.new_links.push(self.real_path(id));
        }
        Ok(())
    }

    /// Puts a link in the place of the user's folder, unless none can be made.
    pub(crate) fn link_over(&mut self, entry: Examined, keep: bool) {
        if self.has_links {
            let target = self.place.links(&self.state.root).target(&entry.id);
            self.new_links.push(self.real_path(&entry.id));
            self.planner.set(entry, Some(Content::Link(target)), Status::Updated, keep);
        }
    }

    /// Whether `entry` may be the skill's source folder, moved here. Any other folder of the user's
    /// that equals `tree` becomes our copy.
    fn may_be_moved_source(
        &self,
        entry: &Examined,
        origin: &Origin,
        tree: Option<&WantedTree>,
    ) -> bool {
        let (Found::Tree(nodes), Some(tree)) = (&entry.seen.found, tree) else { return false };
        origin::skill_folder(&self.state.root, origin).is_some_and(|source| !source.exists())
            && drift(&self.state.path(&entry.id), nodes, &tree.records()).is_empty()
    }

    pub(crate) fn remove(&mut self, id: &SkillId) -> Result<()> {
        let entry = self.examine(id)?;
        if *entry.ownership() != Ownership::OurLink && !self.has_copy(id) {
            return Ok(());
        }
        self.planner.remove(entry).map(drop)
    }

    pub(crate) fn copies(&self) -> impl Iterator<Item = &SkillId> {
        self.planner.ledger.skills.keys().filter(|id| self.has_copy(id))
    }

    pub(super) fn has_copy(&self, id: &SkillId) -> bool {
        self.planner.ledger.skills.get(id).is_some_and(|record| record.locked)
    }

    pub(crate) fn real_path(&self, id: &SkillId) -> PathBuf {
        self.state.root.real().join(id.as_str())
    }

    pub(crate) fn examine(&self, id: &SkillId) -> Result<Examined> {
        Ok(self.state.examine(id)?.among(self.place.links(&self.state.root)))
    }
}
