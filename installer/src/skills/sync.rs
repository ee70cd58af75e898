//! Making a place match its lock file.

use std::collections::BTreeSet;
use std::path::Path;

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::SourceKind;

use super::deployment::{deploy, require_lock};
use super::upstream::Upstream;
use super::{Changes, Place};
use crate::hosts::Host;
use crate::source::Store;
use crate::state::Standing;
use crate::{Engine, Error, Outcome, Permit, Result, Status, origin};

/// Reaches a source only for a skill that is not installed as the lock file says. With `frozen` it
/// refuses an entry that it would have to complete, so the lock file is never written.
pub fn sync(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    frozen: bool,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    let upstream = Upstream::new(engine, store, place);
    let outcome = deploy(engine, place, Action::Sync, permit, |deployment| {
        let lock = require_lock(place)?;
        if let Some((id, _)) = lock.skills.iter().find(|(_, locked)| frozen && !locked.is_pinned())
        {
            return Err(Error::NotPinned(id.clone()));
        }
        let mut due = Vec::new();
        for (entry, locked) in
            deployment.state.examine_all(lock.skills.keys())?.into_iter().zip(lock.skills.values())
        {
            let record = deployment.draft.ledger.skills.get(&entry.id);
            // A commit may change only modes or line ends, which the digest leaves out.
            let is_current = locked.is_pinned()
                && record.is_some_and(|record| record.revision == locked.revision)
                && deployment.has_installed(&entry, locked);
            match entry.standing {
                Standing::Intact if is_current => {
                    deployment.keep(&entry, locked.clone(), Status::Unchanged)?
                }
                _ if is_current && !permit.force => {
                    let status =
                        if permit.merge { Status::Unchanged } else { Status::PreservedModified };
                    deployment.keep(&entry, locked.clone(), status)?;
                }
                _ => due.push((entry, locked)),
            }
        }
        let mut versions = upstream
            .locked(&due.iter().map(|(entry, locked)| (&entry.id, *locked)).collect::<Vec<_>>())?;
        let sources = due.iter().filter(|(_, locked)| locked.kind == SourceKind::Folder);
        let sources =
            sources.map(|(_, locked)| origin::joined(place.base(), Path::new(&locked.source)));
        // A lock file from a clone may name any folder of this machine.
        let mut warnings: BTreeSet<_> = sources
            .filter(|folder| place.is_project && !folder.starts_with(place.base()))
            .map(|folder| {
                format!(
                    "the lock file takes skills from `{}`, outside the project",
                    folder.display()
                )
            })
            .collect();
        for (entry, locked) in due {
            let Some(version) = versions.remove(&entry.id) else { continue };
            // The lock file may change the origin of what came from it.
            let is_from_lock =
                deployment.draft.ledger.skills.get(&entry.id).is_some_and(|record| record.locked);
            deployment.adopting(permit.adopt || is_from_lock);
            deployment.put_from(
                &upstream,
                entry,
                if locked.is_pinned() { locked.clone() } else { version.locked },
                &version.tree,
            )?;
        }
        let records = deployment.draft.ledger.skills.iter();
        let left: Vec<_> = records
            .filter(|(id, record)| record.locked && !lock.skills.contains_key(id))
            .map(|(id, _)| id.clone())
            .collect();
        deployment
            .state
            .examine_all(&left)?
            .into_iter()
            .try_for_each(|entry| deployment.remove(entry))?;
        deployment.remove_dangling_links()?;
        let named = lock.skills.into_values().flat_map(|locked| locked.hosts);
        warnings.extend(named.filter(|id| Host::find(id.as_str()).is_none()).map(|id| {
            format!("the lock file names the host `{id}`, which this loopx does not know")
        }));
        Ok(warnings)
    })?;
    outcome.map(|(changes, warnings)| {
        for warning in warnings {
            engine.observer.warn(warning);
        }
        Ok(changes)
    })
}
