//! Making a place match its lock file.

use std::collections::BTreeSet;

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use serde::Serialize;

use super::update::chosen;
use crate::ownership::state::Ownership;
use crate::place::planner::change_place;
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
}

impl Followed {
    #[expect(clippy::unnecessary_wraps, reason = "it maps an outcome")]
    pub(super) fn of(
        (changes, (failed_sources, hosts)): (Changes, (Vec<FailedSource>, BTreeSet<&'static str>)),
    ) -> Result<Self> {
        Ok(Self { changes, failed_sources, hosts: Vec::from_iter(hosts) })
    }
}

/// Installs what the lock file says, and reads a source only for a skill that differs. With
/// `frozen` it fails if a skill is not pinned, so the lock file is never written. Where skills are
/// named, no other is installed or removed.
pub fn sync_with(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    frozen: bool,
    Following { names, keep_going, permit }: Following<'_>,
) -> Result<Outcome<Followed>> {
    let outcome = change_place(engine, place, store, Action::Sync, permit, |planner| {
        let lock = planner.require_lock()?;
        let (links, skills): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|it| lock.links.contains_key(it));
        let mut entries = chosen(place, lock, &skills)?;
        entries
            .retain(|(id, _)| (links.is_empty() || !skills.is_empty()) && !planner.passes_over(id));
        planner.upstream.keep_going(keep_going);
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
                _ if !is_current => None,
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
            // The lock file may change the origin of what came from it.
            let is_from_lock =
                planner.real.ledger.skills.get(&entry.id).is_some_and(|record| record.locked);
            planner.adopting(permit.adopt || is_from_lock);
            let (id, locked) = (
                entry.id.clone(),
                if locked.is_pinned() { locked.clone() } else { version.locked },
            );
            let status = planner.put_from(entry, locked, &version.tree)?;
            planner.mind_caveats(&id, status, &version.caveats);
        }
        planner.follow_links(
            lock.links.iter().filter(|(id, _)| names.is_empty() || links.contains(id)),
        )?;
        names.is_empty().then(|| planner.remove_all_but(lock)).transpose()?;
        let unknown =
            lock.named_hosts().into_iter().filter(|id| place.settings.find(id.as_str()).is_none());
        planner.warnings.extend(unknown.map(|id| {
            format!("the lock file names the agent `{id}`, which this loopx does not know")
        }));
        Ok((planner.upstream.failures(), planner.reached.clone()))
    })?;
    outcome.map(Followed::of)
}
