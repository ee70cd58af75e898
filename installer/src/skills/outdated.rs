//! Saying which locked skills have a newer version. Writes only to the cache.

use std::collections::BTreeMap;
use std::path::PathBuf;

use loopx_manifests::lockfile::{Locked, Lockfile};
use loopx_manifests::{GitRef, Revision, SkillId};
use serde::Serialize;

use super::update::chosen;
use crate::place::Place;
use crate::place::news::{Lookout, NewSkill, watched};
use crate::place::upstream::{FailedSource, Upstream, Version};
use crate::source::{Store, Target};
use crate::{Engine, Result};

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_skills: Vec<NewSkill>,
    /// Of the skills that are at a release.
    #[serde(skip)]
    pub versions: BTreeMap<SkillId, Versions>,
}

/// Three tags of a repository.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Versions {
    pub current: GitRef,
    /// What `update` takes.
    pub wanted: GitRef,
    /// What `update --latest` takes.
    pub latest: GitRef,
    /// The ref that leads to `latest`, where that lies beyond `wanted`.
    #[serde(skip)]
    pub(super) next_ref: Option<GitRef>,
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
    /// Of the skill `id` in `lock`.
    pub(super) fn of(lock: &Lockfile, id: &SkillId, newest: Option<&Version>) -> Self {
        let (Some(old), Some(new)) = (lock.skills.get(id), newest) else { return Self::Gone };
        let (tag, now) =
            (lock.tags.get(id).or(old.reference.as_ref()), new.reading.target.tag.as_ref());
        if now.is_some()
            && now == tag
            && old.revision.is_some()
            && new.locked.revision != old.revision
        {
            Self::TagMoved
        } else if new.locked.digest == old.digest {
            Self::Current
        } else {
            Self::Outdated
        }
    }
}

impl Versions {
    /// Of the skill `id` in `lock`, whose ref has led to `target` at `revision`. A branch has none,
    /// and nor has a commit without a release.
    pub(super) fn of(
        lock: &Lockfile,
        id: &SkillId,
        (target, revision): &(Target, Option<Revision>),
    ) -> Option<Self> {
        let (old, releases) =
            (lock.skills.get(id).filter(|_| !target.is_branch)?, &target.releases);
        let tag_at =
            |revision: &Option<Revision>| Some(releases.at(revision.as_ref()?)?.tag.clone());
        let wanted = target.tag.clone().or_else(|| tag_at(revision))?;
        let current = if old.follows_range() {
            lock.tags.get(id).cloned().or_else(|| tag_at(&old.revision))
        } else {
            None
        };
        let later = releases.after(&wanted, revision.as_ref());
        Some(Self {
            current: current.unwrap_or(wanted.clone()),
            latest: later.map_or(wanted.clone(), |it| it.tag.clone()),
            next_ref: later
                .zip(old.reference.as_ref())
                .map(|(release, old)| release.in_the_way_of(old)),
            wanted,
        })
    }
}

/// Says which skills an update would change. Unless it `keeps_going`, a source that fails is an
/// error.
pub fn outlook(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    names: &[SkillId],
    keeps_going: bool,
) -> Result<Outlook> {
    let lock = &place.require_lock()?;
    let upstream = Upstream::new(engine, store, place, lock);
    upstream.keep_going(keeps_going);
    let mut entries = chosen(place, lock, names)?;
    let (unmoved, newest) = upstream.moved(&entries)?;
    entries.retain(|(id, _)| !upstream.has_failed(id));
    let prospect = |&(id, old): &(&SkillId, &Locked)| {
        let (status, newest_revision) = match newest.get(id) {
            None if unmoved.binary_search(id).is_ok() => (Currency::Current, old.revision.clone()),
            new => (Currency::of(lock, id, new), new.and_then(|it| it.locked.revision.clone())),
        };
        let Locked { source, reference, revision, .. } = old.clone();
        Prospect { name: id.clone(), status, source, reference, revision, newest_revision }
    };
    let targets: Vec<_> = entries
        .iter()
        .filter_map(|&(id, old)| Some((id, old, upstream.target(id, old)?)))
        .collect();
    let versions = targets
        .iter()
        .filter_map(|(id, _, target)| Some(((*id).clone(), Versions::of(lock, id, target)?)));
    let packs = watched(targets.iter().map(|(_, old, (_, revision))| (*old, revision.clone())));
    Ok(Outlook {
        outdated: Outdated {
            lock_file: place.lock_path(),
            skills: entries.iter().map(prospect).collect(),
        },
        failed_sources: upstream.failures(),
        new_skills: Lookout { engine, place, store, lock, looks_back: false }.found_at(&packs),
        versions: versions.collect(),
    })
}
