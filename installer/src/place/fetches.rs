//! Fetching and reading the locked skills of several sources, side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use loopx_manifests::lockfile::{Locked, SourceKind, content_digest};
use loopx_manifests::{GitRef, Revision, SkillId};

use crate::observer::HeldBack;
use crate::source::{Caveat, Known, Reading, Snapshot, Source, Store, Target};
use crate::{Engine, Error, Result, Root, parallel};

/// One state of a source.
pub(super) type Key = (String, SourceKind, Option<GitRef>, Option<Revision>);
/// A skill, at a revision or as it is now.
pub(super) type Wanted = (SkillId, Option<Revision>);
type Results = BTreeMap<Wanted, Got>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// The planner can do without it, and the user hears nothing of it.
    Consult,
    /// Only to see what has changed.
    Compare,
    Newest,
    /// The content must have the entry's digest.
    Locked,
}

#[derive(Clone)]
pub(super) enum Got {
    /// The source was read. It may no longer have the skill.
    Found(Arc<Reading>),
    /// The source is still at the entry's revision, and was not read.
    Unmoved(Target),
    Failed(Arc<Error>),
}

enum Read {
    Skills(Box<Reading>),
    Unmoved(Target),
}

/// The skills that are wanted from one state of a source.
pub(super) struct Fetch {
    source: Source,
    purpose: Purpose,
    pub(super) wanted: BTreeMap<Wanted, Locked>,
    /// What the source calls those that are renamed.
    originals: BTreeMap<SkillId, SkillId>,
}

pub(super) struct Fetches<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) store: &'a Store,
    pub(super) root: &'a Root,
}

impl Fetch {
    pub(super) fn new(source: Source, purpose: Purpose) -> Self {
        Self { source, purpose, wanted: BTreeMap::new(), originals: BTreeMap::new() }
    }

    pub(super) fn add(
        &mut self,
        wanted: Wanted,
        locked: &Locked,
        original: Option<&SkillId>,
        purpose: Purpose,
    ) {
        self.originals.extend(original.map(|it| (wanted.0.clone(), it.clone())));
        self.wanted.insert(wanted, locked.clone());
        self.purpose = self.purpose.max(purpose);
    }

    fn all(&self, got: &Got) -> Results {
        self.wanted.keys().map(|wanted| (wanted.clone(), got.clone())).collect()
    }

    /// Whether a skill in `reading` differs from its entry's digest, or is missing.
    fn differs(&self, reading: &Reading) -> bool {
        self.wanted.iter().any(|((id, _), locked)| {
            let found = reading.pack.skill(id).map(|skill| content_digest(&skill.tree.records()));
            found.is_none() || locked.digest.is_some() && found != locked.digest
        })
    }
}

impl Fetches<'_> {
    /// Unless it `keeps_going`, the first failure in order is the result, and no more is started.
    pub(super) fn run(
        &self,
        fetches: &BTreeMap<Key, Fetch>,
        keeps_going: bool,
    ) -> Result<Vec<(Key, Results)>> {
        let all: Vec<_> = fetches.iter().collect();
        // The states of one source share its cache, so they take turns.
        let sources: Vec<_> = all.chunk_by(|(a, _), (b, _)| a.0 == b.0).collect();
        let is_local = all.iter().all(|(_, fetch)| fetch.source.kind == SourceKind::Folder);
        let (done, has_failed, observer) =
            (AtomicUsize::new(0), AtomicBool::new(false), self.engine.observer);
        let progress = |count| (!is_local).then(|| observer.fetching(count, sources.len()));
        progress(0);
        let width = if is_local {
            1
        } else {
            Store::width(self.engine, sources.iter().map(|it| &it[0].1.source))
        };
        let outcomes = parallel::map_waiting(&sources, width, |states| {
            let held_back = HeldBack::new(observer);
            let engine = if is_local || sources.len() == 1 {
                *self.engine
            } else {
                Engine { observer: &held_back, ..*self.engine }
            };
            let states = states.iter().take_while(|_| !has_failed.load(Relaxed));
            let results: Result<Vec<_>> = states
                .map(|(key, fetch)| {
                    Ok(((*key).clone(), self.one(&engine, key, fetch, keeps_going)?))
                })
                .collect();
            has_failed.fetch_or(results.is_err(), Relaxed);
            progress(done.fetch_add(1, Relaxed) + 1);
            (results, held_back)
        });
        let mut all = Vec::new();
        for (results, held_back) in outcomes {
            held_back.release();
            all.extend(results?);
        }
        Ok(all)
    }

    fn one(
        &self,
        engine: &Engine<'_>,
        key: &Key,
        fetch: &Fetch,
        keeps_going: bool,
    ) -> Result<Results> {
        let is_consulted = fetch.purpose == Purpose::Consult;
        let engine = if is_consulted { &engine.quiet() } else { engine };
        let failed = |error| match error {
            Error::Interrupted => Err(error),
            error if keeps_going || is_consulted => Ok(Got::Failed(Arc::new(error))),
            error => Err(error),
        };
        let mut reading = match self.read(engine, key.3.as_ref(), fetch) {
            Ok(Read::Skills(reading)) => *reading,
            Ok(Read::Unmoved(target)) => return Ok(fetch.all(&Got::Unmoved(target))),
            Err(error) => return Ok(fetch.all(&failed(error)?)),
        };
        let mut refused = BTreeMap::new();
        for it in std::mem::take(&mut reading.pack.refused) {
            if let Some(id) = it.name.filter(|id| reading.pack.skill(id).is_none()) {
                refused.insert(id, failed(it.error.into())?);
            }
        }
        let mut results = fetch.all(&Got::Found(Arc::new(reading)));
        for ((id, _), got) in &mut results {
            *got = refused.get(id).unwrap_or(got).clone();
        }
        Ok(results)
    }

    fn read(
        &self,
        engine: &Engine<'_>,
        revision: Option<&Revision>,
        fetch: &Fetch,
    ) -> Result<Read> {
        let open = || self.store.get(engine, &fetch.source, revision);
        let is_at = |revision: Option<&Revision>| {
            fetch.wanted.values().all(|it| {
                it.digest.is_some() && it.revision.is_some() && it.revision.as_ref() == revision
            })
        };
        if fetch.purpose == Purpose::Compare && is_at(revision) {
            return Ok(Read::Unmoved(Target::default()));
        }
        let snapshot = open()?;
        if fetch.purpose == Purpose::Compare && is_at(snapshot.revision.as_ref()) {
            return Ok(Read::Unmoved(snapshot.target));
        }
        self.read_skills(engine, snapshot, fetch, open).map(|it| Read::Skills(it.into()))
    }

    /// `open` gives the snapshot anew.
    fn read_skills(
        &self,
        engine: &Engine<'_>,
        snapshot: Snapshot,
        fetch: &Fetch,
        open: impl Fn() -> Result<Snapshot>,
    ) -> Result<Reading> {
        let known = |((id, pin), locked): (&Wanted, &Locked)| {
            let folder = locked.path.as_ref().map(|path| path.under(Path::new("")));
            Known {
                id: id.clone(),
                folder: folder.or(locked.digest.map(|_| PathBuf::new())),
                pin: pin.clone(),
                original: fetch.originals.get(id).cloned(),
            }
        };
        let known: Vec<_> = fetch.wanted.iter().map(known).collect();
        let reading = snapshot.read_known(engine, self.root, &known, true)?;
        if !fetch.differs(&reading) {
            return Ok(reading);
        }
        // An older loopx took the files that git ignores too, and its digests cover them.
        if reading.pack.skills.iter().flat_map(|skill| &skill.caveats).any(Caveat::is_ignored_file)
        {
            let whole = snapshot.read_known(&engine.quiet(), self.root, &known, false)?;
            return Ok(reading.with_those_of(whole, |id, digest| {
                fetch.wanted.get(&(id.clone(), None)).is_some_and(|it| it.digest == Some(digest))
            }));
        }
        // The cache may be damaged. Offline, it may also be the only copy.
        if fetch.purpose == Purpose::Locked && !self.store.offline && reading.forget(engine) {
            drop((reading, snapshot));
            return open()?.read_known(&engine.quiet(), self.root, &known, true);
        }
        Ok(reading)
    }
}
