//! Moving locked skills to what their refs lead to now, and saying which would move.

use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile};
use loopx_manifests::{GitRef, Revision, SkillId};
use serde::Serialize;

use super::deployment::{deploy, require_lock};
use super::upstream::{Upstream, Version};
use super::{Changes, Place};
use crate::source::Store;
use crate::state::Standing;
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
    /// Its content is the same, though the source may have moved on.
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

/// All of them where `names` is empty.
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
    Ok(lock.skills.iter().filter(|(id, _)| names.is_empty() || names.contains(id)).collect())
}

/// Writes only to the cache.
pub fn outdated(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
) -> Result<Outdated> {
    let lock = require_lock(place)?;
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
    let upstream = Upstream::new(engine, store, place);
    let outcome = deploy(engine, place, Action::Update, permit, |deployment| {
        let lock = require_lock(place)?;
        let entries = chosen(place, &lock, names)?;
        let (mut newest, mut gone) = (upstream.newest(&entries)?, Vec::new());
        let found = deployment.state.examine_all(entries.iter().map(|(id, _)| *id))?;
        for (entry, (id, old)) in found.into_iter().zip(entries) {
            let currency = Currency::of(old, newest.get(id));
            let Some(Version { locked, tree, .. }) = newest.remove(id) else {
                gone.push(format!("`{}` no longer has `{id}`, which stays as it is", old.source));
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
            let is_edited = entry.standing != Standing::Intact && !permit.force;
            if currency == Currency::Current
                && is_edited
                && deployment.has_installed(&entry, &locked)
            {
                deployment.keep(&entry, locked, Status::Unchanged)?;
            } else {
                deployment.put_from(&upstream, entry, locked, &tree)?;
            }
        }
        Ok(gone)
    })?;
    outcome.map(|(changes, gone)| {
        for warning in gone {
            engine.observer.warn(warning);
        }
        Ok(changes)
    })
}
