//! What the sources of a place hold: at the locked revision, or now.
//!
//! A fetch can take minutes, so none runs while a root is locked. A planner that needs one finds
//! the source out of reach; its plan is thrown away, and made again once the fetch is done.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::rc::Rc;

use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind, content_digest};
use loopx_manifests::{GitRef, Revision, SkillId};

use super::Place;
use crate::source::{Part, Snapshot, Source, SourceSkill, Store};
use crate::tree::WantedTree;
use crate::{Engine, Error, Result};

/// Reads the sources of a place. It remembers what it has read, since a plan is made more than once.
pub(crate) struct Upstream<'a> {
    engine: &'a Engine<'a>,
    store: &'a Store,
    place: &'a Place,
    may_fetch: Cell<bool>,
    memo: RefCell<Memo>,
    by_source: OnceCell<BTreeMap<String, Vec<SkillId>>>,
}

/// One state of a source.
type Key = (SourceKind, String, Option<GitRef>, Option<Revision>);
pub(crate) type Entries<'a> = [(&'a SkillId, &'a Locked)];

#[derive(Default)]
struct Memo {
    snapshots: BTreeMap<Key, Snapshot>,
    read: BTreeMap<(Key, Vec<SkillId>), Rc<Read>>,
    /// For [`Upstream::consult`]: all locked skills of a source, or `None` where reading them failed.
    consulted: BTreeMap<Key, Option<Rc<Read>>>,
    /// What a planner asked for while it could not be fetched, and whether it is needed.
    due: BTreeMap<Key, (Source, Need)>,
    /// What was only consulted, and could not be fetched.
    out_of_reach: BTreeSet<Key>,
    /// What was dropped from the cache for its wrong digest. It is fetched again only once.
    refetched: BTreeSet<Key>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The planner can do without it.
    Useful,
    Required,
}

struct Read {
    snapshot: Snapshot,
    skills: BTreeMap<SkillId, SourceSkill>,
}

/// A skill as its source has it, and the entry that pins it there.
pub(crate) struct Version {
    pub(crate) locked: Locked,
    pub(crate) tree: WantedTree,
    pub(crate) is_tag: bool,
}

impl<'a> Upstream<'a> {
    pub(crate) fn new(engine: &'a Engine<'a>, store: &'a Store, place: &'a Place) -> Self {
        Self {
            engine,
            store,
            place,
            may_fetch: Cell::new(true),
            memo: RefCell::default(),
            by_source: OnceCell::new(),
        }
    }

    /// Runs `plan` with fetching put off. `None` where it asked for a fetch, whatever its result.
    pub(crate) fn without_fetching<T>(&self, plan: impl FnOnce() -> T) -> Option<T> {
        self.may_fetch.set(false);
        let planned = plan();
        self.may_fetch.set(true);
        self.memo.borrow().due.is_empty().then_some(planned)
    }

    /// Fetches what was put off.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let due = std::mem::take(&mut self.memo.borrow_mut().due);
        for (key, (source, need)) in due {
            match self.fetch(&key, &source) {
                Err(error) if need == Need::Required || matches!(error, Error::Interrupted) => {
                    return Err(error);
                }
                Err(_) => drop(self.memo.borrow_mut().out_of_reach.insert(key)),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// The version that each entry locks, checked against its digest. An entry without one gets the
    /// newest.
    pub(crate) fn locked(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        let groups = grouped(entries, |locked| locked.revision.clone());
        self.ask_for(&groups)?;
        let mut versions = BTreeMap::new();
        for (key, group) in groups {
            let mut read = self.read(&key, &group)?;
            if read.check(&group).is_err() && self.forget(&key, &read.snapshot) {
                read = self.read(&key, &group)?;
            }
            read.check(&group)?;
            versions.extend(read.versions(&group));
        }
        Ok(versions)
    }

    /// What each entry's ref leads to now. One that its source no longer has is left out. An
    /// archive is pinned by its digest, and has no newer version.
    pub(crate) fn newest(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        let pin = |locked: &Locked| {
            locked.revision.clone().filter(|_| locked.kind == SourceKind::Archive)
        };
        let groups = grouped(entries, pin);
        self.ask_for(&groups)?;
        let mut versions = BTreeMap::new();
        for (key, group) in groups {
            versions.extend(self.read(&key, &group)?.versions(&group));
        }
        Ok(versions)
    }

    /// The skill `id` at the revision of `locked`, whatever its digest. A source that is out of
    /// reach gives none. Its siblings in `lock` are read along, since they are often asked for next.
    pub(crate) fn consult(
        &self,
        lock: &Lockfile,
        id: &SkillId,
        locked: &Locked,
    ) -> Result<Option<WantedTree>> {
        let key = key_of(locked, locked.revision.clone());
        let snapshot = match self.snapshot(&key, locked, Need::Useful) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(_) => return Ok(None),
            Ok(snapshot) => snapshot,
        };
        let quiet = self.engine.quiet();
        let read = |group: &Entries<'_>| self.read_from(&quiet, snapshot.clone(), group).ok();
        let all = self.memo.borrow().consulted.get(&key).cloned();
        let all = all.unwrap_or_else(|| {
            let by_source = self.by_source.get_or_init(|| ids_by_source(lock));
            let siblings = by_source.get(&locked.source).into_iter().flatten();
            let siblings = siblings.filter_map(|id| lock.skills.get_key_value(id));
            let all = read(&[(id, locked)].into_iter().chain(siblings).collect::<Vec<_>>());
            self.memo.borrow_mut().consulted.entry(key).or_insert(all).clone()
        });
        // A sibling may be what cannot be read.
        let read = all.or_else(|| read(&[(id, locked)]));
        Ok(read.and_then(|read| Some(read.skills.get(id)?.tree.clone())))
    }

    /// Asks for every source of `groups` before failing, so that one pause fetches them all.
    fn ask_for(&self, groups: &BTreeMap<Key, Vec<(&SkillId, &Locked)>>) -> Result<()> {
        let mut result = Ok(());
        for (key, group) in groups {
            if result.is_ok() || !self.may_fetch.get() {
                result = result.and(self.snapshot(key, group[0].1, Need::Required).map(drop));
            }
        }
        result
    }

    fn snapshot(&self, key: &Key, locked: &Locked, need: Need) -> Result<Snapshot> {
        if let Some(snapshot) = self.memo.borrow().snapshots.get(key) {
            return Ok(snapshot.clone());
        }
        let not_fetched = || Err(io::Error::other("the source was not fetched").into());
        if need == Need::Useful && self.memo.borrow().out_of_reach.contains(key) {
            return not_fetched();
        }
        let source = Source::of_locked(locked, self.place.base())?;
        self.place.bounds.iter().try_for_each(|bounds| bounds.source_outside(locked).map(drop))?;
        if self.may_fetch.get() || source.kind == SourceKind::Folder {
            let fetched = self.fetch(key, &source);
            self.memo.borrow_mut().out_of_reach.extend(fetched.is_err().then(|| key.clone()));
            return fetched;
        }
        let mut memo = self.memo.borrow_mut();
        let (_, known) = memo.due.entry(key.clone()).or_insert((source, need));
        if need == Need::Required {
            *known = need;
        }
        not_fetched()
    }

    fn fetch(&self, key: &Key, source: &Source) -> Result<Snapshot> {
        let snapshot = self.store.get(self.engine, source, key.3.as_ref())?;
        self.memo.borrow_mut().snapshots.insert(key.clone(), snapshot.clone());
        Ok(snapshot)
    }

    /// Drops a snapshot that has the wrong content. Says whether fetching it again can help.
    fn forget(&self, key: &Key, snapshot: &Snapshot) -> bool {
        let mut memo = self.memo.borrow_mut();
        let can_help =
            memo.refetched.insert(key.clone()) && self.store.forget(self.engine, snapshot);
        if can_help {
            memo.snapshots.remove(key);
            memo.consulted.remove(key);
            memo.read.retain(|(known, _), _| known != key);
        }
        can_help
    }

    fn read(&self, key: &Key, group: &Entries<'_>) -> Result<Rc<Read>> {
        let asked = (key.clone(), group.iter().map(|(id, _)| (*id).clone()).collect());
        if let Some(read) = self.memo.borrow().read.get(&asked) {
            return Ok(Rc::clone(read));
        }
        let snapshot = self.snapshot(key, group[0].1, Need::Required)?;
        let read = self.read_from(self.engine, snapshot, group)?;
        self.memo.borrow_mut().read.insert(asked, Rc::clone(&read));
        Ok(read)
    }

    fn read_from(
        &self,
        engine: &Engine<'_>,
        snapshot: Snapshot,
        group: &Entries<'_>,
    ) -> Result<Rc<Read>> {
        let source = Source::of_locked(group[0].1, self.place.base())?;
        let skills_in = |part, only: &[SkillId]| -> Result<BTreeMap<_, _>> {
            let pack = snapshot.read(&source, part, only, &self.place.root, engine)?;
            pack.check_names(&self.place.root)?;
            Ok(pack.skills.into_iter().map(|skill| (skill.id.clone(), skill)).collect())
        };
        let mut ids: Vec<_> = group.iter().map(|(id, _)| (*id).clone()).collect();
        let paths: Vec<_> = group.iter().map(|(_, locked)| locked.path.clone()).collect();
        let mut skills = skills_in(Part::Known(&paths), &ids)?;
        // A skill may have moved inside its pack.
        ids.retain(|id| !skills.contains_key(id));
        if !ids.is_empty() {
            skills.extend(skills_in(Part::Known(&[None]), &ids)?);
        }
        Ok(Rc::new(Read { snapshot, skills }))
    }
}

impl Read {
    fn check(&self, group: &Entries<'_>) -> Result<()> {
        for (id, locked) in group {
            let found = self.skills.get(id).map(|skill| content_digest(&skill.tree.records()));
            if found.is_none() || locked.digest.is_some() && found != locked.digest {
                let (name, from) = ((*id).clone(), locked.source.clone());
                return Err(Error::NotAsLocked { name, from, is_missing: found.is_none() });
            }
        }
        Ok(())
    }

    fn versions(&self, group: &Entries<'_>) -> Vec<(SkillId, Version)> {
        let version = |(id, old): &(&SkillId, &Locked)| {
            let skill = self.skills.get(id)?;
            let locked = Locked {
                digest: Some(content_digest(&skill.tree.records())),
                path: skill.path.clone(),
                revision: self.snapshot.revision.clone(),
                ..(*old).clone()
            };
            Some((
                skill.id.clone(),
                Version { locked, tree: skill.tree.clone(), is_tag: self.snapshot.is_tag },
            ))
        };
        group.iter().filter_map(version).collect()
    }
}

fn ids_by_source(lock: &Lockfile) -> BTreeMap<String, Vec<SkillId>> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for (id, locked) in &lock.skills {
        ids.entry(locked.source.clone()).or_default().push(id.clone());
    }
    ids
}

fn key_of(locked: &Locked, revision: Option<Revision>) -> Key {
    (locked.kind, locked.source.clone(), locked.reference.clone(), revision)
}

/// Groups entries by the state of a source that they need, so that each is fetched and read once.
fn grouped<'a>(
    entries: &Entries<'a>,
    revision: impl Fn(&Locked) -> Option<Revision>,
) -> BTreeMap<Key, Vec<(&'a SkillId, &'a Locked)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &(id, locked) in entries {
        groups.entry(key_of(locked, revision(locked))).or_default().push((id, locked));
    }
    groups
}
