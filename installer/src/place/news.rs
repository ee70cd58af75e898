//! The skills that have come into a pack since it was added.
//!
//! The lock file does not say which skills were passed over on purpose. So a skill is new only if
//! it was not there: at the locked commits of a repository, or by the log for a folder or a site.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind};
use loopx_manifests::{GitRef, RelPath, Revision, SkillId};
use serde::Serialize;

use super::{Place, log};
use crate::source::{Pack, Query, Source, SourceSkill, Store, is_fixed};
use crate::{Engine, Result, parallel};

/// From this likeness of their descriptions on, a new skill counts as a gone one, renamed.
const LIKENESS: f64 = 0.8;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NewSkill {
    pub name: SkillId,
    pub source: String,
    /// The installed skill that the source no longer has, and that this one seems to continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<SkillId>,
    /// An entry for it, with the ref and the hosts of a sibling.
    #[serde(skip)]
    pub(crate) entry: Locked,
}

/// One source at one ref.
pub(crate) struct Watched {
    /// The entry of one of its skills.
    pub(crate) sibling: Locked,
    /// Where the ref leads now. With none, the source is asked.
    pub(crate) newest: Option<Revision>,
}

pub(crate) struct Lookout<'a> {
    pub(crate) engine: &'a Engine<'a>,
    pub(crate) place: &'a Place,
    pub(crate) store: &'a Store,
    /// The lock file before any update.
    pub(crate) lock: &'a Lockfile,
    /// Whether to look back past the updates in the log, to when each pack was added.
    pub(crate) looks_back: bool,
}

/// What the log knows of one source.
#[derive(Default)]
struct Past {
    /// The lock file that the last `add` from it left, or the oldest that has it.
    lock: Option<Lockfile>,
    /// What that `add` did not take, where the log goes back so far.
    not_taken: Option<BTreeSet<SkillId>>,
    /// The skills that have been locked since.
    once_had: BTreeSet<SkillId>,
}

/// One [`Watched`] for each source and ref of `entries`, which come with where that ref leads.
pub(crate) fn watched<'a>(
    entries: impl Iterator<Item = (&'a Locked, Option<Revision>)>,
) -> Vec<Watched> {
    let mut all = BTreeMap::<(&str, Option<&GitRef>), _>::new();
    for (locked, newest) in entries.filter(|(it, _)| !is_fixed(it) && it.path.is_some()) {
        let newest = newest.filter(|_| locked.kind == SourceKind::Git);
        all.entry((&locked.source, locked.reference.as_ref()))
            .or_insert_with(|| Watched { sibling: locked.clone(), newest });
    }
    all.into_values().collect()
}

impl Lookout<'_> {
    /// The new skills of each pack, or why it could not be asked.
    pub(crate) fn at(&self, packs: &[Watched]) -> Vec<Result<Vec<NewSkill>>> {
        let sources: Vec<_> = packs
            .iter()
            .filter_map(|it| Source::of_locked(&it.sibling, self.place.base()).ok())
            .collect();
        parallel::map_waiting(packs, Store::width(self.engine, sources.iter()), |it| {
            self.at_one(it)
        })
    }

    /// [`Self::at`], without the packs that could not be asked.
    pub(crate) fn found_at(&self, packs: &[Watched]) -> Vec<NewSkill> {
        self.at(packs).into_iter().flatten().flatten().collect()
    }

    fn at_one(&self, Watched { sibling, newest }: &Watched) -> Result<Vec<NewSkill>> {
        let (lock, is_git) = (self.lock, sibling.kind == SourceKind::Git);
        let past =
            if self.looks_back || !is_git { self.past(&sibling.source) } else { Past::default() };
        let of_source = |(_, it): &(&SkillId, &Locked)| it.source == sibling.source;
        let then = past.lock.as_ref().unwrap_or(lock).skills.iter().filter(of_source);
        let earlier: BTreeSet<_> =
            then.filter_map(|(_, it)| it.revision.as_ref()).filter(|_| is_git).collect();
        let is_unmoved = newest.as_ref().is_some_and(|it| earlier.contains(it));
        if is_unmoved || earlier.is_empty() && past.not_taken.is_none() {
            return Ok(Vec::new());
        }
        let (pack, own): (_, BTreeMap<_, _>) = (
            self.listing(sibling, newest.as_ref())?,
            lock.skills
                .iter()
                .filter(of_source)
                .map(|(id, it)| (lock.name_in_source(id), (id, it)))
                .collect(),
        );
        let is_known = |id: &SkillId| {
            own.contains_key(id)
                || lock.has(id)
                || past.once_had.contains(id)
                || past.not_taken.as_ref().is_some_and(|it| it.contains(id))
        };
        let mut new: Vec<_> = pack.skills.iter().filter(|it| !is_known(&it.id)).collect();
        let mut descriptions = BTreeMap::new();
        for revision in earlier {
            if !new.is_empty() {
                let then = self.listing(sibling, Some(revision))?;
                new.retain(|it| !then.seen.contains(&it.id));
                descriptions.extend(then.skills.into_iter().map(|it| (it.id, it.description)));
            }
        }
        // A plugin or a folder of which nothing was taken is not wanted now either.
        let (is_new, group) = (
            |id: &SkillId| new.binary_search_by_key(&id, |it| &it.id).is_ok(),
            |it: &SourceSkill| group_of(&pack, it),
        );
        let taken: BTreeSet<_> =
            pack.skills.iter().filter(|it| own.contains_key(&it.id)).map(group).collect();
        let declined: BTreeSet<_> = pack
            .skills
            .iter()
            .filter(|it| !is_new(&it.id))
            .map(group)
            .filter(|it| !taken.contains(it))
            .collect();
        let mut gone: Vec<_> = own.iter().filter(|(name, _)| !pack.seen.contains(**name)).collect();
        let mut found = Vec::new();
        for skill in &new {
            let was = gone.iter().position(|(name, (id, old))| {
                let installed = || {
                    crate::hosts::Summary::of_folder(&self.place.root.path().join(id.as_str()))
                        .description
                };
                let described = descriptions.get(**name).cloned().unwrap_or_else(installed);
                let both = described.as_ref().zip(skill.description.as_ref());
                old.path == skill.path
                    || both.is_some_and(|(old, new)| {
                        strsim::sorensen_dice(
                            &old.replace(name.as_str(), ""),
                            &new.replace(skill.id.as_str(), ""),
                        ) >= LIKENESS
                    })
            });
            let was = was.map(|index| *gone.remove(index).1);
            if was.is_some() || !declined.contains(&group(skill)) {
                let Locked { hosts, excluded_hosts, copy, .. } =
                    was.map_or(sibling, |(_, old)| old).clone();
                let (digest, revision, path) = (None, None, skill.path.clone());
                found.push(NewSkill {
                    name: skill.id.clone(),
                    source: crate::without_credentials(&sibling.source),
                    renamed_from: was.map(|(id, _)| id.clone()),
                    entry: Locked {
                        copy,
                        digest,
                        excluded_hosts,
                        hosts,
                        patch: None,
                        path,
                        revision,
                        ..sibling.clone()
                    },
                });
            }
        }
        Ok(found)
    }

    fn listing(&self, locked: &Locked, revision: Option<&Revision>) -> Result<Pack> {
        let source = self.place.policy.admit(Source::of_locked(locked, self.place.base())?)?;
        let quiet = self.engine.quiet();
        let snapshot = self.store.get(&quiet, &source, revision)?;
        Ok(snapshot.read(&quiet, &self.place.root, &Query::default(), true)?.pack)
    }

    fn past(&self, source: &str) -> Past {
        let mut past = Past::default();
        for (_, folder) in log::entries(self.place).unwrap_or_default().iter().rev() {
            let (Ok(mut record), Ok(Some(lock))) =
                (log::read_record(folder), log::lock_after(folder))
            else {
                break;
            };
            let own: BTreeSet<_> = lock
                .skills
                .iter()
                .filter(|(_, it)| it.source == source)
                .map(|(id, _)| id)
                .collect();
            if own.is_empty() {
                break;
            }
            let is_added = record.command == Action::Add
                && record.called.is_none()
                && record.skills.iter().any(|it| own.contains(it));
            past.once_had.extend(own.into_iter().map(|id| lock.name_in_source(id).clone()));
            past.lock = Some(lock);
            if is_added {
                past.not_taken =
                    Some(record.not_taken.remove(source).into_iter().flatten().collect());
                break;
            }
        }
        past
    }
}

/// The plugin of a skill, or else the folder above it.
fn group_of(pack: &Pack, skill: &SourceSkill) -> PathBuf {
    let above = || {
        skill.path.as_ref().and_then(|it: &RelPath| it.folders().max()).map(|it| it.as_str().into())
    };
    pack.plugins.get(&skill.id).map(PathBuf::from).or_else(above).unwrap_or_default()
}
