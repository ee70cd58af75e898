//! Installing or upgrading the skills of a source.

use std::collections::BTreeSet;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::{Ledger, Origin};
use loopx_manifests::lockfile::{Locked, SourceKind, content_digest};
use loopx_manifests::{GitRef, HostId, RelPath, Revision, SkillId};
use serde::Serialize;

use crate::error::quoted;
use crate::ownership::origin;
use crate::place::bounds::way_out;
use crate::place::pins::{Pins, Wish};
use crate::place::planner::{PlacePlanner, change_place};
use crate::place::{Changes, Place};
use crate::source::{Pack, Part, Snapshot, Source, Store};
use crate::tree::joined;
use crate::{Engine, Error, Notice, Outcome, Permit, Result, Root, Skipped, SourceError};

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

/// The state of a source that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub source: String,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<GitRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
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

/// A source as it is now.
struct Opened {
    snapshot: Snapshot,
    pack: Pack,
    provenance: Provenance,
}

impl Opened {
    fn new(
        engine: &Engine<'_>,
        place: &Place,
        store: &Store,
        source: &Source,
        wish: &Wish,
    ) -> Result<Self> {
        let source = &mut source.clone();
        source.reference.clone_from(&wish.reference);
        let snapshot = store.get(engine, source, None)?;
        let within = [snapshot.within.clone()];
        let part =
            if wish.may_be_gone { Part::Known(&within) } else { Part::Asked(within[0].as_ref()) };
        let mut pack = snapshot.read(source, part, &wish.only, &place.root, engine)?;
        pack.skills.retain(|skill| !wish.except.contains(&skill.id));
        let shown = match pack.folder.to_str() {
            None => return Err(SourceError::NotUnicode(pack.folder).into()),
            Some(folder) if source.kind == SourceKind::Folder => folder.to_owned(),
            Some(_) => source.to_string(),
        };
        let provenance = Provenance {
            source: shown,
            reference: snapshot.reference.clone(),
            revision: snapshot.revision.clone(),
        };
        Ok(Self { snapshot, pack, provenance })
    }

    /// The entry of a skill at the top of the source, before its content is known.
    fn entry(&self, place: &Place, source: &Source) -> Result<Locked> {
        let local = match source.local_path() {
            Some(_) if source.kind == SourceKind::Folder => Some(self.pack.folder.clone()),
            path => path.map(loopx_platform::resolve).transpose()?,
        };
        // Without a lock file, nothing says where a relative archive or repository would start.
        let travels = place.top.is_some() || source.kind == SourceKind::Folder;
        Ok(Locked {
            copy: false,
            digest: None,
            excluded_hosts: BTreeSet::new(),
            hosts: BTreeSet::new(),
            kind: source.kind,
            patch: None,
            path: None,
            reference: self.snapshot.reference.clone(),
            revision: self.snapshot.revision.clone(),
            source: match local {
                Some(path) if travels => {
                    origin::spelled(&place.root, place.base(), &path, source.is_relative)
                }
                _ => source.to_string(),
            },
        })
    }
}

/// The source at each ref that is needed. There is at least one, and new skills come from the first.
fn open_all(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    only: &[SkillId],
    pins: &Pins,
) -> Result<Vec<Opened>> {
    let wishes = pins.wishes(source, only);
    let refs = wishes.iter().map(|wish| wish.reference.as_ref().map_or("HEAD", GitRef::as_str));
    if !source.names_ref() && wishes.iter().any(|wish| wish.reference.is_some()) {
        let message =
            format!("staying at {}, as in the lock file; `--ref` chooses another", quoted(refs));
        engine.observer.notice(Notice::Note { message });
    }
    wishes.iter().map(|wish| Opened::new(engine, place, store, source, wish)).collect()
}

/// Lists what [`add_to`] would find, and writes only to the cache.
pub fn offer(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    source: &Source,
    only: &[SkillId],
) -> Result<Offer> {
    let mut opened = open_all(engine, place, store, source, only, &Pins::read(place, source))?;
    let Opened { mut pack, provenance, .. } = opened.remove(0);
    pack.skills.extend(opened.into_iter().flat_map(|other| other.pack.skills));
    pack.skills.sort_by(|a, b| a.id.cmp(&b.id));
    let skills = pack.skills.into_iter().map(|skill| Offered {
        name: skill.id,
        path: skill.path,
        description: skill.description,
    });
    Ok(Offer { provenance, skills: skills.collect(), skipped: pack.skipped })
}

pub fn add_to(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    request: &AddRequest<'_>,
) -> Result<Outcome<Added>> {
    let AddRequest { source, only, .. } = *request;
    // The user typed a path in the project, but a clone may have brought a link there.
    if let (Some(bounds), Some(path)) = (&place.bounds, source.on_this_machine())
        && let Some(real) = bounds.outside(&path)?
        && bounds.holds(&joined(place.base(), &path))
    {
        engine.observer.warn(way_out(&path, &real));
    }
    loop {
        let pins = Pins::read(place, source);
        let mut opened = open_all(engine, place, store, source, only, &pins)?;
        let outcome = change_place(engine, place, store, Action::Add, request.permit, |planner| {
            // A recovery or another run may have changed the lock file since it was read.
            let is_current = Pins::of(&planner.lock, source) == pins;
            is_current.then(|| add_opened(planner, request, &opened, &pins)).transpose()
        })?;
        if outcome.report.1.is_some() {
            let Opened { provenance, pack, .. } = opened.swap_remove(0);
            return outcome
                .map(|(changes, _)| Ok(Added { provenance, changes, skipped: pack.skipped }));
        }
    }
}

fn add_opened(
    planner: &mut PlacePlanner<'_>,
    request: &AddRequest<'_>,
    opened: &[Opened],
    pins: &Pins,
) -> Result<()> {
    let (place, first) = (planner.place, &opened[0]);
    let mut dropped = match (request.only, request.source.kind) {
        ([], SourceKind::Folder) => dropped(&place.root, &planner.real.ledger, &first.pack)?,
        ([], _) => dropped_upstream(planner, &first.entry(place, request.source)?, first),
        _ => Vec::new(),
    };
    dropped.retain(|id| !pins.stands_apart(id, first.snapshot.reference.as_ref()));
    for it @ Opened { pack, snapshot, .. } in opened {
        pack.check_names(&place.root)?;
        if !request.source.names_ref() {
            pins.refuse_moved_tag(snapshot, request.source)?;
        }
        let whole = it.entry(place, request.source)?;
        let entries = planner.state.examine_all(pack.skills.iter().map(|skill| &skill.id))?;
        for (entry, skill) in entries.into_iter().zip(&pack.skills) {
            let digest = Some(content_digest(&skill.tree.records()));
            let locked = Locked { digest, path: skill.path.clone(), ..whole.clone() };
            let locked = carried_on(planner, &skill.id, locked, request)?;
            planner.put_from(entry, locked, &skill.tree)?;
        }
    }
    planner.state.examine_all(&dropped)?.into_iter().try_for_each(|entry| planner.remove(entry))
}

/// `new`, keeping the hosts and accepted edits of its old entry. Naming one host removes no other.
fn carried_on(
    planner: &PlacePlanner<'_>,
    id: &SkillId,
    mut new: Locked,
    request: &AddRequest<'_>,
) -> Result<Locked> {
    if let Some(old) = planner.lock.skills.get(id) {
        let (root, recorded, wanted) =
            (&planner.place.root, planner.origin(old), planner.origin(&new));
        match origin::continued(root, &recorded, &wanted) {
            None if !request.permit.adopt => {
                let [recorded, wanted] =
                    [recorded, wanted].map(|origin| origin::describe(root, &origin));
                return Err(Error::OtherOrigin { name: id.clone(), recorded, wanted });
            }
            Some(kept) if kept != wanted => {
                (new.source, new.path) = (old.source.clone(), old.path.clone())
            }
            _ => {}
        }
        (new.copy, new.patch) = (old.copy, old.patch);
        (new.hosts, new.excluded_hosts) = (old.hosts.clone(), old.excluded_hosts.clone());
        for host in planner
            .host_planners
            .iter()
            .filter(|_| old.hosts.is_empty() && !request.hosts.is_empty())
        {
            if host.has(id)? {
                new.hosts.extend(host.hosts().filter_map(|host| host.info.id.parse().ok()));
            }
        }
    }
    new.copy |= request.copy;
    new.hosts.extend(request.hosts.iter().cloned());
    new.excluded_hosts.retain(|host| !request.hosts.contains(host));
    Ok(new)
}

/// The installed skills that are no longer in the part of a repository or an archive that was read.
fn dropped_upstream(planner: &PlacePlanner<'_>, whole: &Locked, opened: &Opened) -> Vec<SkillId> {
    let (pack, wanted) = (&opened.pack, planner.origin(whole));
    let is_dropped = |id: &SkillId, origin: &Origin| {
        let (Origin::Archive { path, .. } | Origin::Git { path, .. }) = origin else {
            return false;
        };
        let folder = |inner: &Option<RelPath>| {
            inner.as_ref().map_or(pack.folder.clone(), |inner| inner.under(&pack.folder))
        };
        origin::continued(&planner.place.root, origin, &wanted).is_some()
            && folder(path).starts_with(folder(&opened.snapshot.within))
            && !pack.still_has(id, &folder(path))
    };
    let records = planner.real.ledger.skills.iter();
    records
        .filter(|(id, record)| is_dropped(id, &record.origin))
        .map(|(id, _)| id.clone())
        .collect()
}

/// The skills that came from `pack`, and that its author has taken out.
fn dropped(root: &Root, ledger: &Ledger, pack: &Pack) -> Result<Vec<SkillId>> {
    let mut dropped = Vec::new();
    for (id, record) in &ledger.skills {
        let is_from_pack =
            origin::source_folder(root, &record.origin).as_ref() == Some(&pack.folder);
        let Some(folder) = origin::skill_folder(root, &record.origin).filter(|_| is_from_pack)
        else {
            continue;
        };
        if pack.still_has(id, &folder) {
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
