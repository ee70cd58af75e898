//! Keeping skills away from this machine's hosts, and giving them back.

use std::collections::{BTreeMap, BTreeSet};

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::Lockfile;

use super::{Listed, ListedOrigin, State};
use crate::place::planner::change_place;
use crate::place::{Changes, Place};
use crate::{Engine, Error, Outcome, Permit, Result, Store};

/// Moves skills of the lock file out of every host's reach. Each is reported as removed.
pub fn disable(
    engine: &Engine<'_>,
    place: &Place,
    names: &[SkillId],
    force: bool,
) -> Result<Outcome<Changes>> {
    let permit = Permit { force, ..Permit::default() };
    let outcome =
        change_place(engine, place, &Store::default(), Action::Remove, permit, |planner| {
            planner.called = Some("disable");
            for id in names.iter().collect::<BTreeSet<_>>() {
                require_known(place, planner.lock.has(id), id)?;
                planner.disable(id)?;
            }
            Ok(())
        })?;
    outcome.map(|(changes, ())| Ok(changes))
}

/// Moves the disabled skills called `names` back; all of them where that is empty.
pub fn enable(
    engine: &Engine<'_>,
    place: &Place,
    names: &[SkillId],
    force: bool,
) -> Result<Outcome<Changes>> {
    let permit = Permit { force, ..Permit::default() };
    let outcome = change_place(engine, place, &Store::default(), Action::Add, permit, |planner| {
        planner.called = Some("enable");
        let ids = if names.is_empty() {
            place.resting_skills()?
        } else {
            names.iter().cloned().collect()
        };
        for id in &ids {
            require_known(
                place,
                names.is_empty() || planner.lock.has(id) || planner.disabled.contains(id),
                id,
            )?;
            planner.enable(id)?;
        }
        Ok(())
    })?;
    outcome.map(|(changes, ())| Ok(changes))
}

fn require_known(place: &Place, is_known: bool, id: &SkillId) -> Result<()> {
    let unknown =
        || Error::NotLocked { name: id.clone(), lock: place.lock_path().unwrap_or_default() };
    is_known.then_some(()).ok_or_else(unknown)
}

/// The `disabled` skills where they rest, by name.
pub(super) fn list(
    place: &Place,
    lock: &Lockfile,
    disabled: &BTreeSet<SkillId>,
) -> Result<BTreeMap<String, Listed>> {
    let Some(root) = place.disabled.as_ref().filter(|_| !disabled.is_empty()) else {
        return Ok(BTreeMap::new());
    };
    let mut all: BTreeMap<_, _> =
        super::list(root)?.skills.into_iter().map(|it| (it.name.clone(), it)).collect();
    for (id, linked) in &lock.links {
        let origin = Some(ListedOrigin::Folder { source: place.linked_folder(linked), path: None });
        let (name, path, files) = (id.to_string(), root.path().join(id.as_str()), Vec::new());
        all.insert(
            name.clone(),
            Listed { name, status: State::Unchanged, path, managed: false, origin, files },
        );
    }
    all.retain(|name, _| name.parse().is_ok_and(|id| disabled.contains(&id)));
    Ok(all)
}
