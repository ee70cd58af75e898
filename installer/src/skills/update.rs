//! Moving locked skills to what their refs lead to now, and saying which would move.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile};
use loopx_manifests::{GitRef, Revision, SkillId};
use serde::Serialize;

use super::{Followed, Following};
use crate::ownership::state::Ownership;
use crate::place::Place;
use crate::place::planner::change_place;
use crate::place::upstream::{FailedSource, Upstream, Version};
use crate::source::Store;
use crate::{Engine, Error, Outcome, PlaceProblem, Result, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Outdated {
    pub lock_file: Option<PathBuf>,
    pub skills: Vec<Prospect>,
}

/// [`Outdated`] for the sources that have answered, and the others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outlook {
    #[serde(flatten)]
    pub outdated: Outdated,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_sources: Vec<FailedSource>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prospect {
    pub name: SkillId,
    pub status: Currency,
    pub source: String,
    #[serde(rename = "ref")]
    pub reference: Option<GitRef>,
    pub revision: Option<Revision>,
    pub newest_revision: Option<Revision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Currency {
    /// The skill's content is the same, though the source may have moved on.
    Current,
    Outdated,
    /// Its tag names another commit now, which `update` refuses.
    TagMoved,
    /// The source no longer has it, so `update` leaves it as it is.
    Gone,
}

impl Currency {
    fn of(old: &Locked, newest: Option<&Version>) -> Self {
        match newest {
            None => Self::Gone,
            Some(new)
                if new.reading.is_tag
                    && old.revision.is_some()
                    && new.locked.revision != old.revision =>
            {
                Self::TagMoved
            }
            Some(new) if new.locked.digest == old.digest => Self::Current,
            Some(_) => Self::Outdated,
        }
    }
}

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

/// Says which skills an update would change. Writes only to the cache. Unless it `keeps_going`,
/// a source that fails is an error.
pub fn outlook(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
    keeps_going: bool,
) -> Result<Outlook> {
    let lock = place.require_lock()?;
    let upstream = Upstream::new(engine, store, place, &lock);
    upstream.keep_going(keeps_going);
    let entries = chosen(place, &lock, names)?;
    let (unmoved, newest) = upstream.moved(&entries)?;
    let prospect = |(id, old): (&SkillId, &Locked)| {
        let (status, newest_revision) = match newest.get(id) {
            None if unmoved.binary_search(id).is_ok() => (Currency::Current, old.revision.clone()),
            new => (Currency::of(old, new), new.and_then(|it| it.locked.revision.clone())),
        };
        let Locked { source, reference, revision, .. } = old.clone();
        Prospect { name: id.clone(), status, source, reference, revision, newest_revision }
    };
    let skills =
        entries.into_iter().filter(|(id, _)| !upstream.has_failed(id)).map(prospect).collect();
    Ok(Outlook {
        outdated: Outdated { lock_file: place.lock_path(), skills },
        failed_sources: upstream.failures(),
    })
}

pub fn update_with(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    Following { names, keep_going, permit }: Following<'_>,
) -> Result<Outcome<Followed>> {
    let outcome = change_place(engine, place, store, Action::Update, permit, |planner| {
        let mut entries = chosen(place, planner.require_lock()?, names)?;
        entries.retain(|(id, _)| !planner.passes_over(id));
        planner.upstream.keep_going(keep_going);
        let mut newest = planner.upstream.newest(&entries)?;
        let found = planner.state.examine_all(entries.iter().map(|(id, _)| *id))?;
        for (entry, (id, old)) in found.into_iter().zip(entries) {
            let currency = Currency::of(old, newest.get(id));
            let Some(Version { locked, tree, caveats, .. }) = newest.remove(id) else {
                let gone = || {
                    format!(
                        "`{}` no longer has `{id}`, which stays as it is until you remove it",
                        old.source
                    )
                };
                planner.warnings.extend((!planner.upstream.has_failed(id)).then(gone));
                continue;
            };
            if let (Currency::TagMoved, Some(tag)) = (currency, old.reference.clone()) {
                let (name, from) = (id.clone(), old.source.clone());
                planner.upstream.fail(id, old, Error::TagMoved { name, from, tag })?;
                continue;
            }
            // An edit is in nobody's way while there is nothing new.
            let is_edited = *entry.ownership() != Ownership::Intact && !permit.force;
            if currency == Currency::Current && is_edited && planner.has_installed(&entry, &locked)
            {
                planner.keep(&entry, locked, Status::Unchanged)?;
                continue;
            }
            let status = planner.put_from(entry, locked, &tree)?;
            planner.mind_caveats(id, status, &caveats);
            if status != Status::Unchanged {
                planner.mind_source(old)?;
            }
        }
        Ok((planner.upstream.failures(), planner.reached.clone()))
    })?;
    outcome.map(Followed::of)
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
