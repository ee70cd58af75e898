//! What the sources of a place hold: at the locked revision, or now.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use loopx_manifests::lockfile::{Locked, SourceKind, content_digest};
use loopx_manifests::{GitRef, Revision, SkillId};

use super::Place;
use crate::source::{Part, Snapshot, Source, SourceSkill, Store};
use crate::tree::WantedTree;
use crate::{Engine, Error, Result};

/// Remembers what it has read, since a plan is made more than once.
pub(super) struct Upstream<'a> {
    engine: &'a Engine<'a>,
    store: &'a Store,
    place: &'a Place,
    read: RefCell<Memo>,
}

type Key = (SourceKind, String, Option<GitRef>, Option<Revision>);
type Memo = BTreeMap<(Key, Vec<SkillId>), Rc<Read>>;
pub(super) type Entries<'a> = [(&'a SkillId, &'a Locked)];

struct Read {
    snapshot: Snapshot,
    skills: BTreeMap<SkillId, SourceSkill>,
}

/// A skill as its source has it, and the entry that pins it there.
pub(super) struct Version {
    pub(super) locked: Locked,
    pub(super) tree: WantedTree,
    pub(super) is_tag: bool,
}

impl<'a> Upstream<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, store: &'a Store, place: &'a Place) -> Self {
        Self { engine, store, place, read: RefCell::default() }
    }

    /// Each entry's content, checked against its digest. What an entry leaves open is resolved.
    pub(super) fn locked(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        let mut versions = BTreeMap::new();
        for (key, group) in grouped(entries, |locked| locked.revision.clone()) {
            let mut read = self.read(&key, &group)?;
            if read.check(&group).is_err() && self.store.forget(self.engine, &read.snapshot) {
                self.read.borrow_mut().retain(|(known, _), _| *known != key);
                read = self.read(&key, &group)?;
            }
            read.check(&group)?;
            versions.extend(read.versions(&group));
        }
        Ok(versions)
    }

    /// What each entry's ref leads to now. One that its source no longer has is left out. An
    /// archive is pinned by its digest, and has no newer version.
    pub(super) fn newest(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        let pin = |locked: &Locked| {
            locked.revision.clone().filter(|_| locked.kind == SourceKind::Archive)
        };
        let mut versions = BTreeMap::new();
        for (key, group) in grouped(entries, pin) {
            versions.extend(self.read(&key, &group)?.versions(&group));
        }
        Ok(versions)
    }

    fn read(&self, key: &Key, group: &Entries<'_>) -> Result<Rc<Read>> {
        let ids: Vec<_> = group.iter().map(|(id, _)| (*id).clone()).collect();
        let memo = (key.clone(), ids);
        if let Some(read) = self.read.borrow().get(&memo) {
            return Ok(Rc::clone(read));
        }
        let source = Source::of_locked(group[0].1, self.place.base())?;
        let snapshot = self.store.get(self.engine, &source, key.3.as_ref())?;
        let skills_in = |part, only: &[SkillId]| -> Result<BTreeMap<_, _>> {
            let pack = snapshot.read(&source, part, only, &self.place.root, self.engine)?;
            pack.check_names(&self.place.root)?;
            Ok(pack.skills.into_iter().map(|skill| (skill.id.clone(), skill)).collect())
        };
        let paths: Vec<_> = group.iter().map(|(_, locked)| locked.path.clone()).collect();
        let mut skills = skills_in(Part::Known(&paths), &memo.1)?;
        // A skill may have moved inside its pack.
        let lost: Vec<_> = memo.1.iter().filter(|id| !skills.contains_key(id)).cloned().collect();
        if !lost.is_empty() {
            skills.extend(skills_in(Part::Known(&[None]), &lost)?);
        }
        let read = Rc::new(Read { snapshot, skills });
        self.read.borrow_mut().insert(memo, Rc::clone(&read));
        Ok(read)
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

/// By the state of a source that they need, so that each is fetched and read once.
fn grouped<'a>(
    entries: &Entries<'a>,
    revision: impl Fn(&Locked) -> Option<Revision>,
) -> BTreeMap<Key, Vec<(&'a SkillId, &'a Locked)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &(id, locked) in entries {
        let key = (locked.kind, locked.source.clone(), locked.reference.clone(), revision(locked));
        groups.entry(key).or_default().push((id, locked));
    }
    groups
}
