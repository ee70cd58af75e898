//! Disabled skills: those that this machine keeps away from its hosts.
//!
//! Many hosts read the real root, so a disabled skill moves out of it, edits and all, into a root
//! that git ignores. That root's ledger gets the skill's record. The lock file and the real ledger,
//! which may be committed, stay as they are.

use std::collections::BTreeSet;

use loopx_manifests::SkillId;
use loopx_manifests::lockfile::content_digest;

use super::Place;
use super::linking::Taken;
use super::planner::PlacePlanner;
use crate::engine::{Change, RootPlan};
use crate::hosts::DISABLED_FOLDER;
use crate::ownership::origin;
use crate::ownership::planner::RootPlanner;
use crate::ownership::state::{Examined, Ownership, RootState};
use crate::tree::walk::{self, View};
use crate::tree::{Content, Found, Node, Seen, WantedFile};
use crate::{Error, PlaceProblem, Result, Root, Status};

const IGNORE_FILE: &str = ".gitignore";

/// The root of the disabled skills. `None` where something else has its name, as a clone's link may.
pub(super) fn root_beside(real: &Root) -> Option<Root> {
    let path = real.path().with_file_name(DISABLED_FOLDER);
    Root::new(&path).ok().filter(|_| !path.is_symlink())
}

impl Place {
    /// A skill that is back in the real root, as after a `git checkout`, is not among them.
    pub(crate) fn disabled_skills(&self) -> Result<BTreeSet<SkillId>> {
        let mut ids = self.resting_skills()?;
        ids.retain(|id| self.root.path().join(id.as_str()).symlink_metadata().is_err());
        Ok(ids)
    }

    /// The skills in the root of the disabled ones, also those that are back in the real root.
    pub(crate) fn resting_skills(&self) -> Result<BTreeSet<SkillId>> {
        let names = self.disabled.as_ref().map(|root| walk::names(root.path())).transpose()?;
        Ok(names.into_iter().flatten().filter_map(|it| it.to_str()?.parse().ok()).collect())
    }

    /// A line for each skill that came back, as with a `git checkout`, and has another copy at rest.
    pub fn left_at_rest(&self) -> Vec<String> {
        let found =
            |root: &Root, id: &SkillId| Found::at(&root.path().join(id.as_str()), View::Live).ok();
        let tell = |id: SkillId| {
            let (root, live) = (self.disabled.as_ref()?, found(&self.root, &id)?);
            (live != Found::Nothing && found(root, &id)? != live).then(|| {
                format!(
                    "`{id}` was disabled and is back; `{}` has another version, which `skills enable {id}` takes if it holds your edits",
                    root.path().display()
                )
            })
        };
        self.resting_skills().unwrap_or_default().into_iter().filter_map(tell).collect()
    }
}

/// The root of the disabled skills, and its planner.
pub(crate) struct Resting<'a> {
    pub(super) state: &'a RootState,
    pub(super) planner: RootPlanner<'a>,
}

impl PlacePlanner<'_> {
    /// Whether the skill is disabled, so that the command leaves it alone. The user hears of that.
    pub(crate) fn passes_over(&mut self, id: &SkillId) -> bool {
        self.passed_over.extend(self.disabled.get(id).cloned());
        self.disabled.contains(id)
    }

    /// Moves a skill out of the hosts' reach.
    pub(crate) fn disable(&mut self, id: &SkillId) -> Result<()> {
        let (root, entry) = (&self.place.root, self.state.examine(id)?);
        // An edited copy would stay with its host, and the skill would be only half disabled.
        for host in self.host_planners.iter_mut().filter(|it| !it.planner.permit.force) {
            if host.has_copy(id) && matches!(host.examine(id)?.ownership(), Ownership::Edited(_)) {
                return host.remove(id);
            }
        }
        if entry.seen.found != Found::Nothing && self.state.could_be_committed(id) {
            self.warnings.insert(
                "where git tracks a disabled skill, it shows as deleted; do not commit that".into(),
            );
        }
        let in_the_way = || Error::NotAFolder(root.path().with_file_name(DISABLED_FOLDER));
        let Resting { state, planner } = self.resting.as_mut().ok_or_else(in_the_way)?;
        let status = if entry.seen.found == Found::Nothing {
            if !self.disabled.contains(id) {
                return Err(Error::OutOfSync(vec![id.clone()]));
            }
            self.real.report(&entry, Status::Unchanged).status
        } else {
            self.real.report(&entry, Status::Removed).files.clear();
            let status = shift((self.state, &mut self.real), (state, planner), entry)?;
            self.real.restate(id, status)
        };
        let seen = Seen::at(&state.root.path().join(IGNORE_FILE))?;
        let is_planned = self.patches.iter().any(|part| part.root == state.root);
        if seen.found == Found::Nothing && !is_planned {
            let name = IGNORE_FILE.parse().expect("it has one component");
            let content = Some(Content::File(WantedFile::of(&b"*\n"[..], false)));
            self.patches.push(RootPlan::new(
                &state.root,
                vec![Change { name, seen, content, keep: false }],
            ));
        }
        if status.is_preserved() {
            return Ok(());
        }
        self.host_planners.iter_mut().try_for_each(|host| host.remove(id))
    }

    /// Moves a disabled skill back as it was, and gives it to its hosts.
    pub(crate) fn enable(&mut self, id: &SkillId) -> Result<()> {
        let live = self.state.examine(id)?;
        let parked = self.resting.as_ref().map(|it| it.state.examine(id)).transpose()?;
        let (Some(Resting { state, planner }), Some(parked)) =
            (&mut self.resting, parked.filter(|it| it.seen.found != Found::Nothing))
        else {
            self.real.report(&live, Status::Unchanged);
            return Ok(());
        };
        let (from, tree) = (state.path(id), parked.intact_tree(state));
        let is_link = matches!(parked.seen.found, Found::Link(_));
        let status = shift((state, planner), (self.state, &mut self.real), parked)?;
        self.real.report(&live, if status.is_preserved() { status } else { Status::Restored });
        if status.is_preserved() {
            return Ok(());
        }
        planner.forget(id);
        planner.ledger.links.remove(id);
        self.disabled.remove(id);
        if let Some(locked) = self.lock.skills.get(id).cloned() {
            let record = self.real.ledger.skills.get(id);
            let digest = record.map(|it| content_digest(&it.files));
            if digest != locked.wanted_digest() {
                self.notes.insert(format!(
                    "the lock file has another version of `{id}`; `sync` installs it"
                ));
            }
            return self.serve(id, locked, tree.as_ref());
        }
        let Some(linked) = self.lock.links.get(id).cloned() else { return Ok(()) };
        let folder = if is_link { self.place.linked_folder(&linked) } else { from };
        self.serve_linked(id, &linked, &folder, is_link, Taken::default())
    }

    /// Removes the disabled copy of a skill, unless it holds the user's work. Says whether it stays
    /// for its edits.
    pub(super) fn remove_disabled(&mut self, id: &SkillId) -> Result<bool> {
        let Some(Resting { state, planner }) = &mut self.resting else { return Ok(false) };
        if planner.ledger.links.remove(id).is_none() && !planner.ledger.skills.contains_key(id) {
            return Ok(false);
        }
        let entry = state.examine(id)?;
        if *entry.ownership() == Ownership::Unmanaged {
            let path = state.path(id);
            self.notes.insert(format!(
                "your folder stays in `{}`; `enable` moves it back",
                path.display()
            ));
            return Ok(false);
        }
        Ok(planner.remove(entry)? == Status::PreservedModified)
    }
}

type Side<'a, 'b, 'c> = (&'a RootState, &'b mut RootPlanner<'c>);

/// Moves `entry` to the other root, with its record. Where that has the skill too, the one with
/// edits wins; if both have some, they both stay.
fn shift((from, leaving): Side, (to, arriving): Side, entry: Examined) -> Result<Status> {
    let (id, path) = (entry.id.clone(), from.path(&entry.id));
    let other = to.examine(&id)?;
    let content = match &entry.seen.found {
        Found::Tree(nodes) if nodes.values().all(|node| *node != Node::Opaque) => {
            Content::CopyOf(path, View::Live)
        }
        Found::Link(_) | Found::File(_) => Content::CopyOf(path, View::Live),
        _ => return Err(PlaceProblem::CannotMove(path).into()),
    };
    let is_there = other.seen.found != Found::Nothing;
    if !is_there || !entry.is_replaceable() && entry.seen.found != other.seen.found {
        let keep = !other.is_replaceable();
        if keep && !arriving.permit.force {
            return Ok(Status::PreservedModified);
        }
        arriving.swap(other, Some(content), keep);
        if let Some(mut record) = leaving.ledger.skills.get(&id).cloned() {
            record.origin = origin::moved(&from.root, &record.origin, &to.root);
            arriving.ledger.skills.insert(id.clone(), record);
        }
        arriving
            .ledger
            .links
            .extend(leaving.ledger.links.get(&id).map(|it| (id.clone(), it.clone())));
    }
    leaving.swap(entry, None, false);
    Ok(Status::Removed)
}
