//! Making a place match its lock file.

use std::collections::BTreeSet;

use loopx_manifests::journal::Action;
use loopx_manifests::{GitRef, SkillId};
use serde::Serialize;

use super::update::chosen;
use crate::ownership::state::Ownership;
use crate::place::merged::Choices;
use crate::place::news::NewSkill;
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::review::Review;
use crate::place::upstream::FailedSource;
use crate::place::{Changes, Place, patch_file};
use crate::source::Store;
use crate::{Engine, Error, Outcome, Permit, Result, Status};

/// Which locked skills `sync` or `update` works on, and how.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Following<'a> {
    /// All of them where this is empty.
    pub names: &'a [SkillId],
    /// Where a source fails, change the skills of the others.
    pub keep_going: bool,
    pub permit: Permit,
    /// For `sync`, where both sides of a git conflict changed a skill: those that stay as on our
    /// side, and those that become as on theirs.
    pub ours: &'a [SkillId],
    pub theirs: &'a [SkillId],
    /// For `update`: the ref to move to.
    pub reference: Option<&'a GitRef>,
    /// For `update`: move each tag and range on to the newest release.
    pub latest: bool,
    /// For `update`: also take the skills that are new in their packs.
    pub new: bool,
    /// For `update`: also say what changes, line by line.
    pub with_diffs: bool,
}

/// What `sync` or `update` did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Followed {
    #[serde(flatten)]
    pub changes: Changes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_sources: Vec<FailedSource>,
    /// The hosts of this machine that have one of those skills now.
    pub hosts: Vec<&'static str>,
    #[serde(flatten)]
    pub review: Review,
    /// What `update` found new in the packs. It takes them only where it is asked to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_skills: Vec<NewSkill>,
}

/// What a planner knows of its work beyond the changes.
pub(super) type Ending = (Vec<FailedSource>, Vec<&'static str>, Review);

pub(super) fn ending(planner: &mut PlacePlanner<'_>, with_diffs: bool) -> Result<Ending> {
    let review = planner.review(with_diffs)?;
    Ok((planner.upstream.failures(), planner.reached.iter().copied().collect(), review))
}

impl Followed {
    pub(super) fn of(changes: Changes, (failed_sources, hosts, review): Ending) -> Self {
        Self { changes, failed_sources, hosts, review, new_skills: Vec::new() }
    }
}

/// Installs what the lock file says, and reads a source only for a skill that differs. With
/// `frozen` it fails if a skill is not pinned, so the lock file is never written. Where skills are
/// named, no other is installed or removed. Unless `frozen`, it settles a git conflict first.
pub fn sync_with(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    frozen: bool,
    Following { names, keep_going, permit, ours, theirs, .. }: Following<'_>,
) -> Result<Outcome<Followed>> {
    let choices = Choices { ours: ours.to_vec(), theirs: theirs.to_vec() };
    let place = &Place { settling: (!frozen).then(|| choices.clone()), ..place.clone() };
    let outcome = change_place(engine, place, store, Action::Sync, permit, |planner| {
        let lock = planner.require_lock()?;
        let (links, skills): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|it| lock.links.contains_key(it));
        let mut entries = chosen(place, lock, &skills)?;
        entries
            .retain(|(id, _)| (links.is_empty() || !skills.is_empty()) && !planner.passes_over(id));
        // A choice settles the conflict for good, so its skill cannot be left for later.
        planner.upstream.keep_going(keep_going && ours.is_empty() && theirs.is_empty());
        planner.may_drop_patches &= !frozen;
        if let Some((id, _)) = entries.iter().find(|(_, locked)| frozen && !locked.is_pinned()) {
            return Err(Error::NotPinned((*id).clone()));
        }
        let mut due = Vec::new();
        let found = planner.state.examine_all(entries.iter().map(|(id, _)| *id))?;
        for (entry, (_, locked)) in found.into_iter().zip(entries) {
            let record = planner.real.ledger.skills.get(&entry.id);
            // A commit may change only modes or line ends, which the digest leaves out.
            let is_current = locked.is_pinned()
                && record.is_some_and(|record| record.revision == locked.revision)
                && planner.has_installed(&entry, locked);
            let is_whole = entry.dropped.is_empty()
                && !(permit.force && patch_file::flaw(place, &entry, record, locked)?.is_some());
            let status = match entry.ownership() {
                _ if !is_current || choices.has(&entry.id) => None,
                Ownership::Intact => is_whole.then_some(Status::Unchanged),
                _ if permit.force => None,
                _ if permit.merge => is_whole.then_some(Status::Unchanged),
                _ => Some(Status::PreservedModified),
            };
            match status {
                Some(status) => planner.keep(&entry, locked.clone(), status)?,
                None => due.push((entry, locked)),
            }
        }
        let wanted: Vec<_> = due.iter().map(|(entry, locked)| (&entry.id, *locked)).collect();
        let mut versions = planner.upstream.locked(&wanted)?;
        for (entry, locked) in due {
            let Some(version) = versions.remove(&entry.id) else { continue };
            planner.mind_source(locked)?;
            if choices.has(&entry.id) && locked.is_pinned() {
                planner.put_chosen(engine, entry, locked, &version)?;
                continue;
            }
            // The lock file may change the origin of what came from it.
            let is_from_lock =
                planner.real.ledger.skills.get(&entry.id).is_some_and(|record| record.locked);
            planner.adopting(permit.adopt || is_from_lock);
            let (id, locked) = (
                entry.id.clone(),
                if locked.is_pinned() { locked.clone() } else { version.locked },
            );
            if let Some(status) =
                planner.take(entry, locked, &version.tree, &version.reading.target)?
            {
                planner.mind_caveats(&id, status, &version.caveats);
            }
        }
        planner.follow_links(
            lock.links.iter().filter(|(id, _)| names.is_empty() || links.contains(id)),
        )?;
        for id in ours.iter().chain(theirs).filter(|id| !lock.has(id)).collect::<BTreeSet<_>>() {
            planner.remove_chosen(id)?;
        }
        names.is_empty().then(|| planner.remove_all_but(lock)).transpose()?;
        let unknown =
            lock.named_hosts().into_iter().filter(|id| place.settings.find(id.as_str()).is_none());
        planner.warnings.extend(unknown.map(|id| {
            format!("the lock file names the agent `{id}`, which this loopx does not know")
        }));
        ending(planner, false)
    })?;
    outcome.map(|(changes, ending)| Ok(Followed::of(changes, ending)))
}
