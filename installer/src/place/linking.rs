//! Linked folders: the user's own skills, which hosts load as they are.
//!
//! The real root has a link to such a folder, or is where it lies. Hosts reach it through that entry,
//! as they do a real copy. Nothing here writes to the folder, or moves it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::Linked;
use loopx_manifests::{SkillId, skill_file};
use loopx_platform::resolve;

use super::Place;
use super::planner::PlacePlanner;
use crate::ownership::state::{Examined, Ownership};
use crate::tree::walk::{self, View};
use crate::tree::{Found, WantedTree, joined, local, slashed};
use crate::{PlaceProblem, Result, SkillReport, Status};

/// The user's folders in the hosts' roots that a linked folder takes the place of.
#[derive(Default)]
pub(crate) struct Taken {
    /// The folder that is copied into the real root in this very plan, if any.
    pub(crate) arriving: Option<PathBuf>,
    /// By the index of a host's planner: its entry, and whether that must be saved as a backup.
    pub(crate) entries: BTreeMap<usize, (Examined, bool)>,
}

impl Place {
    /// The real path of a linked folder, which may be missing.
    pub(crate) fn linked_folder(&self, linked: &Linked) -> PathBuf {
        let path = joined(self.base(), Path::new(&linked.path));
        resolve(&path).unwrap_or(path)
    }

    /// How the lock file spells a folder that lies in the real root, wherever a link has put that.
    pub(crate) fn spelled_in_root(&self, id: &SkillId) -> String {
        let top = self.top.as_ref().unwrap_or(&self.root).path();
        let path = self.root.path().join(id.as_str());
        path.strip_prefix(top).map_or_else(|_| path.to_string_lossy().into(), slashed)
    }

    pub(crate) fn lies_in_root(&self, id: &SkillId, linked: &Linked) -> bool {
        linked.path == self.spelled_in_root(id)
            || self.linked_folder(linked) == self.root.real().join(id.as_str())
    }
}

/// Whether one of `paths` is `folder`, or lies in it. A folder sorts just before what it holds.
pub(crate) fn holds_any(folder: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    paths.range(folder.to_owned()..).next().is_some_and(|it| it.starts_with(folder))
}

pub(crate) fn holds_skill(folder: &Path) -> bool {
    skill_file_in(folder).is_some()
}

/// The `SKILL.md` of `folder`, in any letter case.
pub(crate) fn skill_file_in(folder: &Path) -> Option<PathBuf> {
    let names = walk::names(folder).ok()?.into_iter();
    let name = names.filter(|name| name.eq_ignore_ascii_case(skill_file::FILE_NAME)).min()?;
    Some(folder.join(name))
}

impl PlacePlanner<'_> {
    /// Gives the hosts of `linked` its folder, and records that.
    pub(crate) fn link(&mut self, id: &SkillId, linked: Linked, taken: Taken) -> Result<Status> {
        let (place, locked) = (self.place, linked.as_locked());
        let (root, folder) = (&place.root, place.linked_folder(&linked));
        let is_in_root = place.lies_in_root(id, &linked);
        let content = &taken.arriving.clone().unwrap_or(folder.clone());
        if !holds_skill(content) {
            return Err(PlaceProblem::LinkedFolderGone { name: id.clone(), folder }.into());
        } else if root.real().starts_with(&folder) {
            return Err(PlaceProblem::HoldsRoot(folder).into());
        } else if !is_in_root && folder.starts_with(root.real()) {
            let cause = "it lies in the skills folder, under another skill's name";
            return Err(PlaceProblem::CannotLink { folder, cause }.into());
        } else if folder != root.real().join(id.as_str()) && taken.arriving.is_none() {
            self.mind_source(&locked)?;
        }
        self.refuse_unusable_hosts(&locked)?;
        let relative = pathdiff::diff_paths(&folder, root.real());
        let target = match relative.filter(|_| Path::new(&linked.path).is_relative()) {
            _ if is_in_root => id.as_str().into(),
            relative => relative.unwrap_or(folder.clone()),
        };
        let (origin, spelled) = (self.origin(&locked), spell(&target));
        let was_linked = self.real.ledger.links.get(id) == Some(&spelled);
        let mut entry = self.state.examine(id)?.leading_to(root, &target);
        entry.is_irreplaceable |= self.has_lost_its_patch(id)?;
        let is_working = matches!(&entry.seen.found, Found::Link(it) if joined(root.real(), Path::new(it)) == folder);
        let status = if is_in_root || is_working {
            let status = if was_linked { Status::Unchanged } else { Status::Created };
            if taken.arriving.is_none() {
                self.real.report(&entry, status);
            }
            self.real.forget(id);
            status
        } else if self.has_links {
            self.new_links.push(root.real().join(id.as_str()));
            self.real.relink(entry, target)
        } else {
            let cause = "no links can be made here, and it holds a link or a special file";
            let tree = &tree_of(content)
                .ok_or(PlaceProblem::CannotLink { folder: folder.clone(), cause })?;
            self.warnings.insert(format!(
                "no links can be made here, so `{id}` is a copy, and its edits arrive with each `sync`"
            ));
            self.real.put(entry, &origin, tree)?
        };
        if status.is_preserved() {
            return Ok(status);
        }
        self.serve_linked(id, &linked, content, !is_in_root, taken)?;
        self.drop_entry(id)?;
        self.real.ledger.links.insert(id.clone(), spelled);
        self.lock.links.insert(id.clone(), linked);
        Ok(status)
    }

    /// Gives the hosts their links to `id`, or copies of what `content` holds now.
    pub(crate) fn serve_linked(
        &mut self,
        id: &SkillId,
        linked: &Linked,
        content: &Path,
        is_link: bool,
        mut taken: Taken,
    ) -> Result<()> {
        let (locked, tree) = (linked.as_locked(), LazyCell::new(|| tree_of(content)));
        let origin = self.origin(&locked);
        for (index, host) in self.host_planners.iter_mut().enumerate() {
            host.put_linked(
                (id, &locked, &origin),
                || tree.as_ref(),
                taken.entries.remove(&index),
            )?;
            let is_edited = |it: &SkillReport| it.name == *id && !it.files.is_empty();
            if host.planner.reports().iter().any(|it| is_edited(it) && it.status.is_preserved()) {
                self.warnings.insert(format!(
                    "`{}` is only a copy of `{}`; make your edit there, or see `skills collect {id}`",
                    host.state.path(id).display(),
                    self.place.linked_folder(linked).display()
                ));
            }
        }
        if LazyCell::get(&tree).is_some_and(Option::is_none) {
            self.warnings.insert(format!(
                "`{id}` holds a link or a special file, so an agent that needs a copy gets none"
            ));
        }
        self.note_hosts(&locked, is_link);
        Ok(())
    }

    pub(crate) fn is_linked(&self, id: &SkillId) -> bool {
        self.lock.links.contains_key(id) || self.real.ledger.links.contains_key(id)
    }

    /// Takes a linked folder from the hosts, and from the lock file.
    pub(super) fn unlink(&mut self, mut entry: Examined) -> Result<()> {
        let (id, root) = (entry.id.clone(), &self.place.root);
        let recorded = self.real.ledger.links.get(&id).map(|it| joined(root.real(), Path::new(it)));
        let folder = self.lock.links.get(&id).map(|it| self.place.linked_folder(it)).or(recorded);
        if let Some(folder) = &folder {
            entry = entry.leading_to(root, folder);
        }
        if *entry.ownership() != Ownership::OurLink && !self.real.ledger.skills.contains_key(&id) {
            self.real.report(&entry, Status::Removed);
        } else if self.real.remove(entry)?.is_preserved() {
            return Ok(());
        }
        self.host_planners.iter_mut().try_for_each(|host| host.remove(&id))?;
        self.real.ledger.links.remove(&id);
        self.lock.links.remove(&id);
        self.notes.extend(folder.filter(|it| it.is_dir()).map(|folder| {
            format!("`{id}` was only linked, so your folder `{}` stays", folder.display())
        }));
        Ok(())
    }

    /// Links what `links` has. A folder that this machine lacks is noted, and the others go on.
    pub(crate) fn follow_links<'l>(
        &mut self,
        links: impl IntoIterator<Item = (&'l SkillId, &'l Linked)>,
    ) -> Result<()> {
        for (id, linked) in links {
            let folder = self.place.linked_folder(linked);
            if !self.passes_over(id) && holds_skill(&folder) {
                if self.screen_link(id, linked)? {
                    self.link(id, linked.clone(), Taken::default())?;
                }
                continue;
            }
            if !self.disabled.contains(id) {
                let gone = PlaceProblem::LinkedFolderGone { name: id.clone(), folder };
                self.upstream.leave_out(id, &linked.path, gone.into());
            }
            self.drop_entry(id)?;
            self.lock.links.insert(id.clone(), linked.clone());
        }
        Ok(())
    }
}

/// What a copy of `folder` holds. `None` where that is more than files and folders.
fn tree_of(folder: &Path) -> Option<WantedTree> {
    match local::without(folder, Found::at(folder, View::Live).ok()?) {
        Found::Tree(nodes) => WantedTree::of_found(folder, &nodes),
        _ => None,
    }
}

/// A link's target as a ledger holds it, which may be read on another system.
fn spell(target: &Path) -> String {
    if target.is_relative() { slashed(target) } else { target.to_string_lossy().into_owned() }
}
