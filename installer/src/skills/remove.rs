//! Removing skills that we installed, or taking them from some hosts.

use std::collections::BTreeSet;

use loopx_manifests::journal::Action;
use loopx_manifests::{HostId, SkillId};

use super::deployment::deploy;
use super::mirror::Mirror;
use super::update::chosen;
use super::{Changes, Place};
use crate::source::Store;
use crate::state::Standing;
use crate::{Engine, Error, Outcome, Permit, Result, Root, Status};

#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Everything in the ledger or the lock file.
    All,
    Named(&'a [SkillId]),
}

/// [`remove_from`] for one root, with no lock file.
pub fn remove(
    engine: &Engine<'_>,
    root: &Root,
    selection: Selection<'_>,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    remove_from(engine, &Place::bare(root.clone()), selection, permit)
}

/// A name that is not ours refuses the whole run, since it may be a slip for another.
pub fn remove_from(
    engine: &Engine<'_>,
    place: &Place,
    selection: Selection<'_>,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    let outcome = deploy(engine, place, &Store::default(), Action::Remove, permit, |deployment| {
        let state = deployment.state;
        // Without a ledger nothing is known to be ours, so `--force` cannot help here.
        state.ledger.get()?;
        let ours: BTreeSet<_> = deployment
            .draft
            .ledger
            .skills
            .keys()
            .chain(deployment.lock.skills.keys())
            // An edited copy outlasts the real one.
            .chain(deployment.mirrors.iter().flat_map(Mirror::copies))
            .cloned()
            .collect();
        let ids = match selection {
            Selection::All => ours.clone(),
            Selection::Named(names) => names.iter().cloned().collect(),
        };
        for entry in state.examine_all(&ids)? {
            match (ours.contains(&entry.id), &entry.standing) {
                (false, Standing::Absent) => {
                    return Err(Error::NotInstalled {
                        name: entry.id,
                        root: place.root.path().to_owned(),
                    });
                }
                (false, Standing::Unmanaged) => return Err(Error::NotOurs(state.path(&entry.id))),
                _ => deployment.remove(entry)?,
            }
        }
        Ok(())
    })?;
    outcome.map(|(changes, ())| Ok(changes))
}

/// Takes locked skills from `hosts`, and leaves them for the others.
pub fn withdraw(
    engine: &Engine<'_>,
    place: &Place,
    selection: Selection<'_>,
    hosts: &[HostId],
    permit: Permit,
) -> Result<Outcome<Changes>> {
    if let Some(host) =
        hosts.iter().find(|id| place.seats.iter().all(|seat| seat.host.id != id.as_str()))
    {
        return Err(Error::ScansRealCopy {
            host: host.clone(),
            root: place.root.path().to_owned(),
        });
    }
    let outcome = deploy(engine, place, &Store::default(), Action::Remove, permit, |deployment| {
        let lock = deployment.require_lock()?;
        let names = if let Selection::Named(names) = selection { names } else { &[] };
        for (id, old) in chosen(place, lock, names)? {
            let mut locked = old.clone();
            locked.hosts.retain(|host| !hosts.contains(host));
            let entry = deployment.state.examine(id)?;
            if old.hosts.is_empty() {
                locked.excluded_hosts.extend(hosts.iter().cloned());
            } else if locked.hosts.is_empty() {
                deployment.remove(entry)?;
                continue;
            }
            deployment.draft.report(&entry, Status::Unchanged);
            deployment.serve(id, locked, None)?;
        }
        Ok(())
    })?;
    outcome.map(|(changes, ())| Ok(changes))
}
