//! Removing skills that we installed, or taking them from some hosts.

use std::collections::BTreeSet;

use loopx_manifests::journal::Action;
use loopx_manifests::{HostId, SkillId};

use super::update::chosen;
use crate::ownership::state::Ownership;
use crate::place::host_planner::HostPlanner;
use crate::place::planner::change_place;
use crate::place::{Changes, Place, Role};
use crate::source::Store;
use crate::{Engine, Error, Outcome, Permit, Result, Status};

#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Everything in the ledger or the lock file, but for the user's own folders in the real root.
    All,
    Named(&'a [SkillId]),
}

/// Removes skills. One name that is not ours refuses the whole run, since it may be a typing mistake.
pub fn remove_from(
    engine: &Engine<'_>,
    place: &Place,
    selection: Selection<'_>,
    permit: Permit,
) -> Result<Outcome<Changes>> {
    let outcome =
        change_place(engine, place, &Store::default(), Action::Remove, permit, |planner| {
            let state = planner.state;
            // Without a ledger nothing is known to be ours, so `--force` cannot help here.
            state.ledger.get()?;
            let ours: BTreeSet<_> = planner
                .real
                .ledger
                .skills
                .keys()
                .chain(planner.lock.skills.keys())
                // An edited copy outlasts the real one.
                .chain(planner.host_planners.iter().flat_map(HostPlanner::copies))
                .chain(planner.lock.links.keys())
                .chain(planner.real.ledger.links.keys())
                .cloned()
                .collect();
            let is_hand_written = |id: &SkillId| {
                planner.lock.links.get(id).is_some_and(|linked| place.lies_in_root(id, linked))
            };
            let ids: BTreeSet<_> = match selection {
                Selection::All => ours.iter().filter(|id| !is_hand_written(id)).cloned().collect(),
                Selection::Named(names) => names.iter().cloned().collect(),
            };
            for entry in state.examine_all(&ids)? {
                match (ours.contains(&entry.id), entry.ownership()) {
                    (false, Ownership::Absent) => {
                        return Err(Error::NotInstalled {
                            name: entry.id,
                            root: place.root.path().to_owned(),
                        });
                    }
                    (false, Ownership::Unmanaged) => {
                        return Err(Error::NotOurs(state.path(&entry.id)));
                    }
                    _ => planner.remove(entry)?,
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
    if let Some(host) = hosts.iter().find(|id| place.own_root(id.as_str()).is_none()) {
        return Err(Error::ScansRealCopy {
            host: host.clone(),
            root: place.root.path().to_owned(),
        });
    }
    let outcome =
        change_place(engine, place, &Store::default(), Action::Remove, permit, |planner| {
            let lock = planner.require_lock()?;
            let names = if let Selection::Named(names) = selection { names } else { &[] };
            let skills: Vec<_> =
                names.iter().filter(|it| !lock.links.contains_key(it)).cloned().collect();
            let is_chosen = |id: &&SkillId| names.is_empty() || names.contains(id);
            let locked = chosen(place, lock, &skills)?.into_iter().map(|(id, it)| (id, it.clone()));
            let linked = lock.links.iter().map(|(id, it)| (id, it.as_locked()));
            for (id, old) in locked.chain(linked).filter(|(id, _)| is_chosen(id)) {
                let mut locked = old.clone();
                locked.hosts.retain(|host| !hosts.contains(host));
                let entry = planner.state.examine(id)?;
                if old.hosts.is_empty() {
                    locked.excluded_hosts.extend(hosts.iter().cloned());
                } else if locked.hosts.is_empty() {
                    planner.remove(entry)?;
                    continue;
                }
                planner.real.report(&entry, Status::Unchanged);
                let Some(mut linked) = lock.links.get(id).cloned() else {
                    planner.serve(id, locked, None)?;
                    continue;
                };
                for host in planner.host_planners.iter_mut().filter(|it| it.has_role(Role::Served))
                {
                    (!host.hosts().any(|it| it.may_have(&locked)))
                        .then(|| host.remove(id))
                        .transpose()?;
                }
                (linked.hosts, linked.excluded_hosts) = (locked.hosts, locked.excluded_hosts);
                planner.lock.links.insert(id.clone(), linked);
            }
            Ok(())
        })?;
    outcome.map(|(changes, ())| Ok(changes))
}
