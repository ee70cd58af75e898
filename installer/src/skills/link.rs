//! Making a folder of the user's live in the hosts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Linked, Lockfile};
use loopx_manifests::{HostId, SkillId, skill_file};
use loopx_platform::resolve;

use super::{Listed, ListedOrigin, Mismatch, MismatchKind, Pick, State, offer_picked};
use crate::audit::policy::Policy;
use crate::hosts::{HOSTS, flaws_of, read_head};
use crate::ownership::origin;
use crate::ownership::state::RootState;
use crate::place::linking::{Taken, holds_skill, skill_file_in};
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::{Changes, Delivered, Place};
use crate::tree::walk;
use crate::{Engine, Error, Outcome, Permit, PlaceProblem, Result, Source, SourceError, Store};

/// Links the skill in `folder`, or each skill that the folder offers.
pub fn link(
    engine: &Engine<'_>,
    place: &Place,
    folder: &Path,
    hosts: &[HostId],
    permit: Permit,
) -> Result<Outcome<Delivered<Changes>>> {
    let (place, store) = (&place.needing(hosts), &Store::default());
    let skills = skills_in(engine, place, folder)?;
    let outcome = change_place(engine, place, store, Action::Add, permit, |planner| {
        planner.called = Some("link");
        for (id, real) in &skills {
            let mut linked = Linked::default();
            linked.path = if real.parent() == Some(place.root.real()) {
                place.spelled_in_root(id)
            } else {
                origin::spelled(&place.root, place.base(), real, folder.is_relative())
            };
            let linked = carried_on(planner, id, linked, hosts)?;
            planner.link(id, linked, Taken::default())?;
            let file = skill_file_in(real).unwrap_or(real.join(skill_file::FILE_NAME));
            let mut flaws = flaws_of(&file, read_head(&file).as_ref()).into_iter();
            if let Some(it) = flaws.find(|it| HOSTS.iter().any(|host| host.rejects(it.flaw))) {
                let (file, words) = (file.display(), it.words);
                planner
                    .warnings
                    .insert(format!("`{file}` {words}, so some agents will not load it"));
            }
        }
        Ok(planner.reached.clone())
    })?;
    outcome.map(|(report, hosts)| {
        Ok(Delivered { report, hosts: Vec::from_iter(hosts), review: super::Review::default() })
    })
}

/// Each skill's name and real folder.
fn skills_in(engine: &Engine<'_>, place: &Place, typed: &Path) -> Result<Vec<(SkillId, PathBuf)>> {
    let mut folder = resolve(&std::path::absolute(typed)?)?;
    if folder.is_file()
        && folder.file_name().is_some_and(|it| walk::is_skill_file(&it.to_string_lossy()))
    {
        folder.pop();
    }
    let refuse = |cause| Err(PlaceProblem::CannotLink { folder: folder.clone(), cause }.into());
    if folder == place.root.real() {
        return refuse("it is the skills folder; `skills collect` links all of your own in it");
    } else if folder.parent() == Some(place.root.real()) && holds_skill(&folder) {
        let Some(id) = folder.file_name().and_then(|name| name.to_str()?.parse().ok()) else {
            return refuse("rename it, with only lowercase letters, digits and single hyphens");
        };
        return Ok(vec![(id, folder)]);
    }
    let (source, store) = (Source::folder(&folder)?, Store::default());
    // A linked folder is the user's own work, and no source that a policy must allow.
    let place = &Place { policy: Policy::default(), ..place.clone() };
    let offer = offer_picked(&engine.quiet(), place, &store, &source, &Pick::default())?.offer;
    offer.skipped.iter().for_each(|it| engine.observer.warn(it.warning()));
    let real = |skill: super::Offered| {
        let real = resolve(&skill.path.map_or(folder.clone(), |inner| inner.under(&folder)))?;
        real.to_str().ok_or_else(|| SourceError::NotUnicode(real.clone()))?;
        Ok((skill.name, real))
    };
    offer.skills.into_iter().map(real).collect()
}

/// `linked`, with the hosts of what has its name now. That must be the same folder, or a copy of it.
fn carried_on(
    planner: &PlacePlanner<'_>,
    id: &SkillId,
    mut linked: Linked,
    hosts: &[HostId],
) -> Result<Linked> {
    let (place, new) = (planner.place, linked.as_locked());
    if planner.disabled.contains(id) {
        return Err(PlaceProblem::IsDisabled(id.clone()).into());
    }
    let old =
        planner.lock.links.get(id).map(Linked::as_locked).or(planner.lock.skills.get(id).cloned());
    let installed = planner.real.ledger.skills.get(id).map(|record| record.origin.clone());
    if let Some(recorded) = old.as_ref().map(|it| planner.origin(it)).or(installed) {
        let folder = origin::skill_folder(&place.root, &recorded).and_then(|it| resolve(&it).ok());
        let is_same = folder.is_some_and(|it| it == place.linked_folder(&linked) || !it.exists());
        if !is_same && !planner.real.permit.adopt {
            let [recorded, wanted] =
                [recorded, planner.origin(&new)].map(|it| origin::describe(&place.root, &it));
            return Err(Error::OtherOrigin { name: id.clone(), recorded, wanted });
        }
    }
    let served = planner.for_hosts(id, new, old.as_ref(), hosts)?;
    (linked.hosts, linked.excluded_hosts) = (served.hosts, served.excluded_hosts);
    Ok(linked)
}

/// The linked folders of `lock`, by name. `locked` learns whether each is linked as that says.
pub(super) fn list(
    place: &Place,
    state: &RootState,
    lock: &Lockfile,
    locked: &mut BTreeMap<SkillId, bool>,
    mismatches: &mut Vec<Mismatch>,
) -> Result<BTreeMap<String, Listed>> {
    let (ledger, mut all) = (state.ledger.get()?, BTreeMap::new());
    let recorded = ledger.iter().flat_map(|ledger| ledger.links.keys());
    locked.extend(recorded.filter(|id| !lock.has(id)).map(|id| (id.clone(), false)));
    for (id, linked) in &lock.links {
        let (source, path) = (place.linked_folder(linked), state.path(id));
        let is_copy =
            ledger.is_some_and(|it| it.links.contains_key(id) && it.skills.contains_key(id));
        let status = if !path.exists() {
            State::Missing
        } else if is_copy || resolve(&path)? == source {
            State::Unchanged
        } else {
            State::Unmanaged
        };
        if !holds_skill(&source) {
            mismatches.push(Mismatch::new(id, source.clone(), MismatchKind::SourceGone));
        }
        locked.insert(id.clone(), status == State::Unchanged);
        let (name, origin) = (id.to_string(), Some(ListedOrigin::Folder { source, path: None }));
        all.insert(
            name.clone(),
            Listed { name, status, path, managed: false, origin, files: Vec::new() },
        );
    }
    Ok(all)
}
