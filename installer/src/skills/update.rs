//! Moving locked skills to what their refs lead to now, or on to other refs.

use std::collections::{BTreeMap, BTreeSet};

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind};
use loopx_manifests::{GitRef, SkillId};

use super::outdated::{Currency, Versions};
use super::sync::ending;
use super::{Followed, Following};
use crate::ownership::state::{Examined, Ownership};
use crate::place::Place;
use crate::place::news::{Lookout, NewSkill, Watched, watched};
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::upstream::{Upstream, Version};
use crate::source::Store;
use crate::{Engine, Error, Outcome, PlaceProblem, Result, Status};

/// The new ref of each skill that is to have another.
type Moves = BTreeMap<SkillId, GitRef>;

/// The lock file's entries called `names`, or all where that is empty.
pub(super) fn chosen<'a>(
    place: &Place,
    lock: &'a Lockfile,
    names: &[SkillId],
) -> Result<Vec<(&'a SkillId, &'a Locked)>> {
    if let Some(name) = names.iter().find(|name| !lock.skills.contains_key(name)) {
        return Err(match (name.clone(), lock.links.get(name)) {
            (name, Some(linked)) => {
                PlaceProblem::IsLinked { name, folder: place.linked_folder(linked) }.into()
            }
            (name, None) => Error::NotLocked { name, lock: place.lock_path().unwrap_or_default() },
        });
    }
    let names: BTreeSet<_> = names.iter().collect();
    Ok(lock.skills.iter().filter(|(id, _)| names.is_empty() || names.contains(id)).collect())
}

pub fn update_with(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    request: Following<'_>,
) -> Result<Outcome<Followed>> {
    let (moves, taken) = look_ahead(engine, place, store, request)?;
    let outcome = change_place(engine, place, store, Action::Update, request.permit, |planner| {
        let packs = plan(planner, request, &moves, &taken)?;
        Ok((ending(planner, request.with_diffs)?, planner.require_lock()?.clone(), packs))
    })?;
    outcome.map(|(changes, (ending, lock, packs))| {
        let lookout = Lookout { engine, place, store, lock: &lock, looks_back: false };
        let new_skills = if request.new { taken } else { lookout.found_at(&packs) };
        Ok(Followed { new_skills, ..Followed::of(changes, ending) })
    })
}

/// Asks the sources what `request` means: the refs to move to, and the new skills to take.
fn look_ahead(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    Following { names, keep_going, reference, latest, new, .. }: Following<'_>,
) -> Result<(Moves, Vec<NewSkill>)> {
    if reference.is_none() && !latest && !new {
        return Ok(Default::default());
    }
    let lock = &place.require_lock()?;
    let (entries, mut moves) = (chosen(place, lock, names)?, Moves::new());
    if let Some(reference) = reference {
        let sources: BTreeSet<_> =
            entries.iter().map(|(_, it)| crate::without_credentials(&it.source)).collect();
        if sources.len() > 1 || entries.iter().any(|(_, it)| it.kind != SourceKind::Git) {
            return Err(PlaceProblem::NotOneRepository(Vec::from_iter(sources)).into());
        }
        moves.extend(entries.iter().map(|(id, _)| ((*id).clone(), reference.clone())));
    } else if latest {
        let upstream = Upstream::new(engine, store, place, lock);
        upstream.keep_going(keep_going);
        let pinned: Vec<_> =
            entries.iter().copied().filter(|(_, it)| it.reference.is_some()).collect();
        upstream.moved(&pinned)?;
        for (id, old) in pinned {
            let Some(target) = upstream.target(id, old).filter(|(it, _)| !it.is_branch) else {
                continue;
            };
            let Some(versions) = Versions::of(lock, id, &target) else {
                engine.observer.note(format!("`{id}` is pinned to a commit that is no release, and stays there; `--ref` moves it"));
                continue;
            };
            moves.extend(versions.next_ref.map(|it| (id.clone(), it)));
        }
    }
    let aimed: Vec<_> =
        entries.iter().filter(|_| new).map(|(id, old)| at_its_ref(id, old, &moves)).collect();
    let lookout = Lookout { engine, place, store, lock, looks_back: true };
    let found = lookout.at(&watched(aimed.iter().map(|it| (it, None)))).into_iter();
    let mut taken =
        found.filter(|it| !keep_going || it.is_ok()).collect::<Result<Vec<_>>>()?.concat();
    taken.sort_by(|a, b| a.name.cmp(&b.name));
    taken.dedup_by(|a, b| a.name == b.name);
    if new && taken.is_empty() {
        engine.observer.note("no skill is known to be new in these packs; `skills add SOURCE --list` shows all that one has".into());
    }
    Ok((moves, taken))
}

fn at_its_ref(id: &SkillId, old: &Locked, moves: &Moves) -> Locked {
    Locked { reference: moves.get(id).or(old.reference.as_ref()).cloned(), ..old.clone() }
}

/// Gives the packs that were read.
fn plan(
    planner: &mut PlacePlanner<'_>,
    request: Following<'_>,
    moves: &Moves,
    taken: &[NewSkill],
) -> Result<Vec<Watched>> {
    let (lock, upstream) = (planner.require_lock()?, planner.upstream);
    let mut entries = chosen(planner.place, lock, request.names)?;
    entries.retain(|(id, _)| !planner.passes_over(id));
    let mut aimed: BTreeMap<_, _> =
        entries.iter().map(|(id, old)| (*id, at_its_ref(id, old, moves))).collect();
    // A disabled skill is left alone, and one with a name of the user's own keeps that.
    let mut taken: Vec<_> = taken
        .iter()
        .filter(|it| it.renamed_from.as_ref().is_none_or(|old| aimed.contains_key(old)))
        .collect();
    for it in taken.extract_if(.., |it| {
        it.renamed_from.as_ref().is_some_and(|old| lock.renamed.contains_key(old))
    }) {
        let Some(id) = &it.renamed_from else { continue };
        planner.lock.renamed.insert(id.clone(), it.name.clone());
        aimed.entry(id).and_modify(|own| own.path.clone_from(&it.entry.path));
    }
    upstream.follow(&planner.lock);
    let new = taken.iter().filter(|it| !lock.has(&it.name)).map(|it| (&it.name, &it.entry));
    let entries: Vec<_> = aimed.iter().map(|(id, it)| (*id, it)).chain(new).collect();
    upstream.keep_going(request.keep_going);
    let (mut newest, mut gone) = (upstream.newest(&entries)?, BTreeMap::new());
    let found = planner.state.examine_all(entries.iter().map(|(id, _)| *id))?;
    for (entry, &(id, old)) in found.into_iter().zip(&entries) {
        let is_renamed = taken.iter().any(|it| it.renamed_from.as_ref() == Some(id));
        let Some(version) = newest.remove(id).filter(|_| !is_renamed) else {
            gone.extend((!upstream.has_failed(id)).then_some((id, (entry, old))));
            continue;
        };
        match (Currency::of(lock, id, Some(&version)), &version.reading.target.tag) {
            // Naming a tag again is how its new commit is accepted.
            (Currency::TagMoved, Some(tag)) if !moves.contains_key(id) => {
                let (name, from, tag) = (id.clone(), old.source.clone(), tag.clone());
                upstream.fail(id, old, Error::TagMoved { name, from, tag })?;
            }
            (currency, _) => advance(planner, entry, version, currency)?,
        }
    }
    let has_stayed = |id: &SkillId| planner.lock.skills.get(id) == lock.skills.get(id);
    let stayed: Vec<_> =
        lock.renamed.clone().into_iter().filter(|(id, _)| has_stayed(id)).collect();
    planner.lock.renamed.extend(stayed);
    for (id, (entry, old)) in gone {
        let successor = taken
            .iter()
            .find(|it| it.renamed_from.as_ref() == Some(id) && planner.lock.has(&it.name));
        let mut is_untouched = old.patch.is_none() && entry.is_replaceable();
        for host in planner.host_planners.iter().filter(|_| successor.is_some()) {
            is_untouched &= !matches!(host.examine(id)?.ownership(), Ownership::Edited(_));
        }
        let warning = match successor {
            Some(_) if is_untouched => {
                planner.remove(entry)?;
                continue;
            }
            Some(NewSkill { name, .. }) => format!(
                "`{id}` has your edits or files, so it stays beside its successor `{name}` until you remove it"
            ),
            None => format!(
                "`{}` {} `{id}`, which stays as it is until you remove it",
                old.source,
                moves.get(id).map_or("no longer has".into(), |it| format!("at `{it}` has no"))
            ),
        };
        planner.warnings.insert(warning);
    }
    Ok(watched(entries.iter().filter_map(|(id, it)| Some((*it, upstream.target(id, it)?.1)))))
}

/// Takes `version`, which has this `currency` against the lock file.
fn advance(
    planner: &mut PlacePlanner<'_>,
    entry: Examined,
    version: Version,
    currency: Currency,
) -> Result<()> {
    let (Version { mut locked, tree, caveats, reading, .. }, id) = (version, entry.id.clone());
    if currency == Currency::Current {
        locked = planner.entry_for(&id, locked, &tree)?;
        // An edit is in nobody's way while there is nothing new.
        let is_edited = *entry.ownership() != Ownership::Intact && !planner.real.permit.force;
        if is_edited && planner.has_installed(&entry, &locked) {
            if planner.lock.skills.get(&id) != Some(&locked) {
                planner.lock.tags.extend(reading.target.tag.clone().map(|tag| (id, tag)));
            }
            return planner.keep(&entry, locked, Status::Unchanged);
        }
    }
    let status = planner.take(entry, locked.clone(), &tree, &reading.target)?;
    if let Some(status) = status.filter(|it| *it != Status::Unchanged) {
        planner.mind_caveats(&id, status, &caveats);
        planner.mind_source(&locked)?;
    }
    Ok(())
}

/// The range that the locked skill `name` follows, if it does.
pub fn locked_range(place: &Place, name: &SkillId) -> Option<GitRef> {
    place.require_lock().ok()?.skills.remove(name).filter(Locked::follows_range)?.reference
}

/// The locked skills that come from the same source and ref as `name`, which is among them.
pub fn locked_with(place: &Place, name: &SkillId) -> Result<Vec<SkillId>> {
    let lock = place.require_lock()?;
    let (_, own) = chosen(place, &lock, std::slice::from_ref(name))?[0];
    let is_alike = |it: &Locked| (&it.source, &it.reference) == (&own.source, &own.reference);
    Ok(lock.skills.iter().filter(|(_, it)| is_alike(it)).map(|(id, _)| id.clone()).collect())
}

/// How many sources the locked skills called `names` come from; all skills, where that is empty.
pub fn source_count(place: &Place, names: &[SkillId]) -> usize {
    let lock = place.require_lock().unwrap_or_default();
    let entries = chosen(place, &lock, names).unwrap_or_default();
    entries.iter().map(|(_, it)| &it.source).collect::<BTreeSet<_>>().len()
}
