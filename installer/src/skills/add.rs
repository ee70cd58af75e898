//! Installing or upgrading the skills of a source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::{Ledger, Origin};
use loopx_manifests::lockfile::{Locked, SourceKind, content_digest};
use loopx_manifests::{HostId, RelPath, SkillId};
use serde::Serialize;

use super::pick::{self, Opened, Pick, Picked, Provenance};
use crate::ownership::origin;
use crate::place::bounds::way_out;
use crate::place::pins::Pins;
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::{Changes, Delivered, Place};
use crate::source::{Pack, Source, SourceSkill, Store, is_fixed};
use crate::tree::joined;
use crate::{Engine, Error, Outcome, Permit, PlaceProblem, Result, Root, Skipped, SourceError};

#[derive(Clone, Copy, Debug)]
pub struct AddRequest<'a> {
    pub source: &'a Source,
    /// The skills to add. If empty: all of them, and those that the source no longer has are removed.
    pub only: &'a [SkillId],
    /// Hosts to add to each skill. With none, a new skill goes to every installed host.
    pub hosts: &'a [HostId],
    pub copy: bool,
    pub permit: Permit,
}

#[derive(Clone, Debug, Serialize)]
pub struct Added {
    #[serde(flatten)]
    pub provenance: Provenance,
    #[serde(flatten)]
    pub changes: Changes,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    #[serde(flatten)]
    pub provenance: Provenance,
    pub skills: Vec<Offered>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Offered {
    pub name: SkillId,
    /// The skill's folder in the source.
    pub path: Option<RelPath>,
    pub description: Option<String>,
}

/// An [`Offer`], with what helps to choose from it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Menu {
    #[serde(flatten)]
    pub offer: Offer,
    /// The plugin of each skill that is in one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<SkillId, String>,
    /// The skills that are installed from this source already.
    #[serde(skip)]
    pub installed: BTreeSet<SkillId>,
}

/// Lists what [`add_picked`] would install, and writes only to the cache.
pub fn offer_picked(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    pick: &Pick,
) -> Result<Menu> {
    let (picked, skipped) = pick::open(engine, place, store, source, pick, true)?;
    let provenance = picked[0].opened[0].provenance.clone();
    let opened = || picked.iter().flat_map(|it| &it.opened);
    let plugins = opened().flat_map(|it| it.reading.pack.plugins.clone()).collect();
    let installed =
        opened().flat_map(|it| it.installed.values()).map(|(id, _)| id.clone()).collect();
    let skills = picked.into_iter().flat_map(|it| it.opened).flat_map(|it| it.reading.pack.skills);
    let mut skills: Vec<_> = skills
        .map(|it| Offered { name: it.id, path: it.path, description: it.description })
        .collect();
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Menu { offer: Offer { provenance, skills, skipped }, plugins, installed })
}

/// Installs the skills that `request` names and those that `pick` does.
pub fn add_picked(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    request: &AddRequest<'_>,
    pick: &Pick,
) -> Result<Outcome<Delivered<Added>>> {
    let place = &place.needing(request.hosts);
    let (source, pick) = (request.source, &pick.clone().with_names(request.only));
    // The user typed a path in the project, but a clone may have brought a link there.
    if let (Some(bounds), Some(path)) = (&place.bounds, source.on_this_machine())
        && let Some(real) = bounds.outside(&path)?
        && bounds.holds(&joined(place.base(), &path))
    {
        engine.observer.warn(way_out(&path, &real));
    }
    loop {
        let (picked, mut skipped) = pick::open(engine, place, store, source, pick, false)?;
        let outcome = change_place(engine, place, store, Action::Add, request.permit, |planner| {
            // A recovery or another run may have changed the lock file since it was read.
            let is_current = picked.iter().all(|it| Pins::of(&planner.lock, &it.source) == it.pins);
            if !is_current {
                return Ok(None);
            }
            let unfit = picked
                .iter()
                .map(|it| add_one(planner, request, it))
                .collect::<Result<Vec<_>>>()?;
            Ok(Some((unfit, planner.reached.clone(), planner.review(pick.with_diffs)?)))
        })?;
        if outcome.report.1.is_some() {
            let provenance = picked[0].opened[0].provenance.clone();
            return outcome.map(|(changes, planned)| {
                let (unfit, hosts, review) = planned.unwrap_or_default();
                skipped.extend(unfit.into_iter().flatten());
                let report = Added { provenance, changes, skipped };
                Ok(Delivered { report, hosts: Vec::from_iter(hosts), review })
            });
        }
    }
}

/// Plans the skills of one source. Gives those whose names this filesystem cannot hold.
fn add_one(
    planner: &mut PlacePlanner<'_>,
    request: &AddRequest<'_>,
    picked: &Picked,
) -> Result<Vec<Skipped>> {
    let (place, first, mut skipped) = (planner.place, &picked.opened[0], Vec::new());
    let mut dropped = match picked.source.kind {
        // The lock file cannot tell two addresses apart that differ only after their `?`.
        _ if picked.is_by_name || first.snapshot.source.has_query() => Vec::new(),
        SourceKind::Folder => {
            dropped(&place.root, &planner.real.ledger, &first.reading.pack, &first.searched())?
        }
        _ => dropped_upstream(planner, first),
    };
    dropped.retain(|id| {
        !picked.pins.stands_apart(id, first.snapshot.reference.as_ref())
            && !planner.lock.renamed.contains_key(id)
            && !planner.is_linked(id)
    });
    for Opened { reading, snapshot, entry: whole, .. } in &picked.opened {
        if !picked.source.names_ref() {
            picked.pins.refuse_moved_tag(snapshot, &picked.source)?;
        }
        let pack = &reading.pack;
        let entries = planner.state.examine_all(pack.skills.iter().map(|skill| &skill.id))?;
        for (index, (entry, skill)) in entries.into_iter().zip(&pack.skills).enumerate() {
            if let Some(error) = pack.unfit(skill, &place.root) {
                let is_last_hope = skipped.len() == index && index + 1 == pack.skills.len();
                if picked.is_by_name || is_last_hope {
                    return Err(error.into());
                }
                skipped.push(skill.refused_in(&pack.folder, error).skipped());
                continue;
            }
            if let Some(linked) = planner.lock.links.get(&skill.id) {
                let (name, folder) = (skill.id.clone(), place.linked_folder(linked));
                let problem = PlaceProblem::IsLinked { name, folder };
                if picked.is_by_name || pack.skills.len() == 1 {
                    return Err(problem.into());
                }
                planner.notes.insert(format!("{problem}, and stays so"));
                continue;
            } else if planner.passes_over(&skill.id) {
                continue;
            }
            let (digest, revision) =
                (Some(content_digest(&skill.tree.records())), reading.revision_of(&skill.id));
            let locked = Locked { digest, revision, path: skill.path.clone(), ..whole.clone() };
            let mut locked = carried_on(planner, skill, locked, request)?;
            // Naming a tag again is how its new commit is accepted.
            if !picked.source.names_ref() || snapshot.target.tag.is_none() {
                locked = planner.entry_for(&skill.id, locked, &skill.tree)?;
            }
            let Some(status) = planner.take(entry, locked, &skill.tree, &snapshot.target)? else {
                continue;
            };
            if !status.is_preserved() {
                planner.lock.renamed.remove(&skill.id);
                planner
                    .lock
                    .renamed
                    .extend(skill.original.clone().map(|it| (skill.id.clone(), it)));
            }
            planner.mind_caveats(&skill.id, status, &skill.caveats);
        }
    }
    let not_taken = first.reading.pack.seen.iter().filter(|id| !planner.lock.has(id));
    let not_taken: Vec<_> = not_taken
        .filter(|_| first.entry.kind != SourceKind::Git && !is_fixed(&first.entry))
        .cloned()
        .collect();
    planner
        .not_taken
        .extend((!not_taken.is_empty()).then(|| (first.entry.source.clone(), not_taken)));
    planner.warnings.extend(skipped.iter().map(Skipped::warning));
    planner.state.examine_all(&dropped)?.into_iter().try_for_each(|entry| planner.remove(entry))?;
    Ok(skipped)
}

/// `new`, keeping the hosts and accepted edits of its old entry.
fn carried_on(
    planner: &PlacePlanner<'_>,
    skill: &SourceSkill,
    mut new: Locked,
    request: &AddRequest<'_>,
) -> Result<Locked> {
    let (id, old) = (&skill.id, planner.lock.skills.get(&skill.id));
    if let Some(old) = old {
        let (root, recorded, wanted) =
            (&planner.place.root, planner.origin(old), planner.origin(&new));
        let names = [planner.lock.renamed.get(id), skill.original.as_ref()];
        match origin::continued(root, &recorded, &wanted).filter(|_| names[0] == names[1]) {
            None if !request.permit.adopt => {
                let describe = |origin, name: Option<&SkillId>| {
                    let name = name.map(|name| format!("`{name}` of ")).unwrap_or_default();
                    name + &origin::describe(root, origin)
                };
                let (recorded, wanted) =
                    (describe(&recorded, names[0]), describe(&wanted, names[1]));
                return Err(Error::OtherOrigin { name: id.clone(), recorded, wanted });
            }
            Some(kept) if kept != wanted => {
                (new.source, new.path) = (old.source.clone(), old.path.clone())
            }
            _ => {}
        }
        (new.copy, new.patch) = (old.copy, old.patch);
    }
    new.copy |= request.copy;
    planner.for_hosts(id, new, old, request.hosts)
}

/// The installed skills that are no longer in the part of a repository or an archive that was read.
fn dropped_upstream(planner: &PlacePlanner<'_>, opened: &Opened) -> Vec<SkillId> {
    let (pack, wanted) = (&opened.reading.pack, planner.origin(&opened.entry));
    let is_dropped = |id: &SkillId, origin: &Origin| {
        let (Origin::Archive { path, .. } | Origin::Git { path, .. }) = origin else {
            return false;
        };
        let folder = path.as_ref().map_or(pack.folder.clone(), |inner| inner.under(&pack.folder));
        origin::continued(&planner.place.root, origin, &wanted).is_some()
            && folder.starts_with(opened.searched())
            && !pack.still_has(id, &folder)
    };
    let records = planner.real.ledger.skills.iter();
    records
        .filter(|(id, record)| is_dropped(id, &record.origin))
        .map(|(id, _)| id.clone())
        .collect()
}

/// The skills that came from the folder `searched` of `pack`, and that its author has taken out.
fn dropped(root: &Root, ledger: &Ledger, pack: &Pack, searched: &Path) -> Result<Vec<SkillId>> {
    let mut dropped = Vec::new();
    for (id, record) in &ledger.skills {
        let is_from_pack =
            origin::source_folder(root, &record.origin).as_ref() == Some(&pack.folder);
        let Some(folder) = origin::skill_folder(root, &record.origin).filter(|_| is_from_pack)
        else {
            continue;
        };
        if !folder.starts_with(searched) || pack.still_has(id, &folder) {
            continue;
        }
        let mut inside = folder.ancestors().take_while(|above| *above != pack.folder);
        match inside.find(|above| above.is_symlink()) {
            Some(link) if !link.exists() => {
                return Err(SourceError::LinkDangles(link.to_owned()).into());
            }
            // The source now links to the installed skill, which may be the only copy.
            Some(_)
                if loopx_platform::resolve(&folder)
                    .is_ok_and(|real| real.starts_with(root.real())) => {}
            _ => dropped.push(id.clone()),
        }
    }
    Ok(dropped)
}
