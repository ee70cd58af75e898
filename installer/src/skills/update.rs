//! Moving locked skills to what their refs lead to now, and saying which would move.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile};
use loopx_manifests::{GitRef, Revision, SkillId};
use serde::Serialize;

use crate::ownership::state::Ownership;
use crate::place::planner::change_place;
use crate::place::upstream::{Upstream, Version};
use crate::place::{Changes, Place};
use crate::source::Store;
use crate::{Engine, Error, Outcome, Permit, Result, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Outdated {
    pub lock_file: Option<PathBuf>,
    pub skills: Vec<Prospect>,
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
                if new.is_tag && old.revision.is_some() && new.locked.revision != old.revision =>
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
        return Err(Error::NotLocked {
            name: name.clone(),
            lock: place.lock_path().unwrap_or_default(),
        });
    }
    let names: BTreeSet<_> = names.iter().collect();
    Ok(lock.skills.iter().filter(|(id, _)| names.is_empty() || names.contains(id)).collect())
}

/// Says which skills an update would change. Writes only to the cache.
pub fn outdated(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
) -> Result<Outdated> {
    let lock = place.require_lock()?;
    let entries = chosen(place, &lock, names)?;
    let newest = Upstream::new(engine, store, place).newest(&entries)?;
    let prospect = |(id, old): (&SkillId, &Locked)| Prospect {
        name: id.clone(),
        status: Currency::of(old, newest.get(id)),
        source: old.source.clone(),
        reference: old.reference.clone(),
        revision: old.revision.clone(),
        newest_revision: newest.get(id).and_then(|new| new.locked.revision.clone()),
    };
    Ok(Outdated {
        lock_file: place.lock_path(),
        skills: entries.into_iter().map(prospect).collect(),
    })
}

pub fn update(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
    permit: Permit,
) -> Result<Outcome<Changes>> {
    let outcome = change_place(engine, place, store, Action::Update, permit, |planner| {
        let entries = chosen(place, planner.require_lock()?, names)?;
        let mut newest = planner.upstream.newest(&entries)?;
        let found = planner.state.examine_all(entries.iter().map(|(id, _)| *id))?;
        for (entry, (id, old)) in found.into_iter().zip(entries) {
            let currency = Currency::of(old, newest.get(id));
            let Some(Version { locked, tree, .. }) = newest.remove(id) else {
                planner
                    .warnings
                    .insert(format!("`{}` no longer has `{id}`, which stays as it is", old.source));
                continue;
            };
            if let (Currency::TagMoved, Some(tag)) = (currency, &old.reference) {
                return Err(Error::TagMoved {
                    name: id.clone(),
                    from: old.source.clone(),
                    tag: tag.clone(),
                });
            }
            // An edit is in nobody's way while there is nothing new.
            let is_edited = *entry.ownership() != Ownership::Intact && !permit.force;
            if currency == Currency::Current && is_edited && planner.has_installed(&entry, &locked)
            {
                planner.keep(&entry, locked, Status::Unchanged)?;
            } else if planner.put_from(entry, locked, &tree)? != Status::Unchanged {
                planner.mind_source(old)?;
            }
        }
        Ok(())
    })?;
    outcome.map(|(changes, ())| Ok(changes))
}

/// The locked skills that come from the same source and ref as `name`, which is among them.
pub fn locked_with(place: &Place, name: &SkillId) -> Result<Vec<SkillId>> {
    let lock = place.require_lock()?;
    let (_, own) = chosen(place, &lock, std::slice::from_ref(name))?[0];
    let is_alike = |it: &Locked| (&it.source, &it.reference) == (&own.source, &own.reference);
    Ok(lock.skills.iter().filter(|(_, it)| is_alike(it)).map(|(id, _)| id.clone()).collect())
}
