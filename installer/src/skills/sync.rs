//! Making a place match its lock file.

use loopx_manifests::journal::Action;

use crate::hosts::Host;
use crate::ownership::state::Ownership;
use crate::place::planner::change_place;
use crate::place::{Changes, Place, patch_file};
use crate::source::Store;
use crate::{Engine, Error, Outcome, Permit, Result, Status};

/// Installs what the lock file says, and reads a source only for a skill that differs. With
/// `frozen` it fails if a skill is not pinned, so the lock file is never written.
pub fn sync(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    frozen: bool,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    let outcome = change_place(engine, place, store, Action::Sync, permit, |planner| {
        let lock = planner.require_lock()?;
        planner.may_drop_patches &= !frozen;
        if let Some((id, _)) = lock.skills.iter().find(|(_, locked)| frozen && !locked.is_pinned())
        {
            return Err(Error::NotPinned(id.clone()));
        }
        let mut due = Vec::new();
        for (entry, locked) in
            planner.state.examine_all(lock.skills.keys())?.into_iter().zip(lock.skills.values())
        {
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
            planner.put_from(
                entry,
                if locked.is_pinned() { locked.clone() } else { version.locked },
                &version.tree,
            )?;
        }
        planner.remove_all_but(lock)?;
        let named = lock.skills.values().flat_map(|locked| &locked.hosts);
        planner.warnings.extend(named.filter(|id| Host::find(id.as_str()).is_none()).map(|id| {
            format!("the lock file names the agent `{id}`, which this loopx does not know")
        }));
        Ok(())
    })?;
    outcome.map(|(changes, ())| Ok(changes))
}
