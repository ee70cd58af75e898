//! Planning a host's own root, where the host does not scan the real copies: a link to each skill,
//! or a copy.

use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_manifests::ledger::Origin;
use loopx_manifests::lockfile::Locked;

use super::{HostRoot, Place};
use crate::Result;
use crate::ownership::origin;
use crate::ownership::planner::RootPlanner;
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::tree::{Found, WantedTree, drift, walk};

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
}

impl<'a> HostPlanner<'a> {
    pub(crate) fn new(place: &'a Place, state: &'a RootState, planner: RootPlanner<'a>) -> Self {
        Self {
            place,
            state,
            planner,
            has_links: true,
            new_links: Vec::new(),
            committed_links: Vec::new(),
        }
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = &'a HostRoot> {
        self.place.hosts_in(&self.state.root)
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
        if !self.hosts().any(|host| host.may_have(locked)) {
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
        if locked.copy
            || is_copy && is_folder
            || may_be_equal
            || !self.has_links && !is_working_link
        {
            let Some(tree) = tree else { return Ok(()) };
            if !self.planner.put(entry, &origin, tree)?.is_preserved() {
                self.planner.pin(id, locked.revision.clone(), true);
            }
            if is_link && !is_working_link && !locked.copy {
                self.committed_links.push(self.state.path(id));
            }
        } else if !is_working_link
            && self.planner.put_link(entry, self.place.links(&self.state.root).target(id))
        {
            self.new_links.push(self.real_path(id));
        }
        Ok(())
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

    fn has_copy(&self, id: &SkillId) -> bool {
        self.planner.ledger.skills.get(id).is_some_and(|record| record.locked)
    }

    fn real_path(&self, id: &SkillId) -> PathBuf {
        self.state.root.real().join(id.as_str())
    }

    fn examine(&self, id: &SkillId) -> Result<Examined> {
        Ok(self.state.examine(id)?.among(self.place.links(&self.state.root)))
    }
}
