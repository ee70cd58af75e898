//! What the sources of a place hold: at the locked revision, or now.
//!
//! A fetch can take minutes, so none runs while a root is locked. A planner that needs one finds
//! the source out of reach; its plan is thrown away, and made again once the fetches are done.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind, content_digest};
use loopx_manifests::{Revision, SkillId};
use serde::{Serialize, Serializer};

use super::Place;
use super::fetches::{Fetch, Fetches, Got, Key, Purpose, Wanted};
use crate::source::{Caveat, Reading, Source, Store, Target, is_fixed, is_index};
use crate::tree::WantedTree;
use crate::{Engine, Error, Result};

/// Reads the sources of a place. It remembers what it has read, since a plan is made more than once.
pub(crate) struct Upstream<'a> {
    fetches: Fetches<'a>,
    place: &'a Place,
    may_fetch: Cell<bool>,
    /// Whether a skill that cannot be had is left out and noted, instead of failing the whole.
    keeps_going: Cell<bool>,
    memo: RefCell<Memo>,
    by_source: OnceCell<BTreeMap<String, Vec<SkillId>>>,
    /// What their sources call the renamed skills.
    renamed: RefCell<BTreeMap<SkillId, SkillId>>,
}

pub(crate) type Entries<'a> = [(&'a SkillId, &'a Locked)];

#[derive(Default)]
struct Memo {
    got: BTreeMap<Key, BTreeMap<Wanted, Got>>,
    /// What a planner asked for while it could not be fetched.
    due: BTreeMap<Key, Fetch>,
    /// The skills that were left out, each with its source and the reason.
    failed: BTreeMap<SkillId, (String, Arc<Error>)>,
    /// Those of them that the policy refuses. That shows only once they are planned.
    refused: BTreeMap<SkillId, (String, Arc<Error>)>,
}

/// A skill as its source has it, and the entry that pins it there.
pub(crate) struct Version {
    pub(crate) locked: Locked,
    pub(crate) tree: WantedTree,
    pub(crate) caveats: Vec<Caveat>,
    /// The skill's folder on this machine, without our repairs.
    pub(crate) folder: PathBuf,
    pub(crate) reading: Arc<Reading>,
}

/// Skills that were left as they are, since their source could not give them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FailedSource {
    pub source: String,
    pub skills: Vec<SkillId>,
    #[serde(serialize_with = "in_words")]
    pub error: Arc<Error>,
}

fn in_words<S: Serializer>(error: &Error, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(error)
}

impl<'a> Upstream<'a> {
    pub(crate) fn new(
        engine: &'a Engine<'a>,
        store: &'a Store,
        place: &'a Place,
        lock: &Lockfile,
    ) -> Self {
        let (keeps_going, memo, by_source) = Default::default();
        let fetches = Fetches { engine, store, root: &place.root };
        let renamed = RefCell::new(lock.renamed.clone());
        Self { fetches, place, may_fetch: Cell::new(true), keeps_going, memo, by_source, renamed }
    }

    /// From here on, entries are those of `lock`.
    pub(crate) fn follow(&self, lock: &Lockfile) {
        self.renamed.borrow_mut().clone_from(&lock.renamed);
    }

    pub(crate) fn keep_going(&self, keeps_going: bool) {
        self.keeps_going.set(keeps_going);
    }

    /// Runs `plan` with fetching put off. `None` where it asked for a fetch or met a skill to leave
    /// out, whatever its result.
    pub(crate) fn without_fetching<T>(&self, plan: impl FnOnce() -> T) -> Option<T> {
        let refused = self.memo.borrow().refused.clone();
        let count = refused.len();
        self.memo.borrow_mut().failed = refused;
        self.may_fetch.set(false);
        let planned = plan();
        self.may_fetch.set(true);
        let memo = self.memo.borrow();
        (memo.due.is_empty() && memo.refused.len() == count).then_some(planned)
    }

    /// Fetches what was put off.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let due = std::mem::take(&mut self.memo.borrow_mut().due);
        self.fetch(&due)
    }

    /// The version that each entry locks, checked against its digest. An entry without one gets the
    /// newest.
    pub(crate) fn locked(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        let mut versions =
            self.versions(entries, Purpose::Locked, |locked| locked.revision.clone())?;
        for &(id, locked) in entries.iter().filter(|(id, _)| !self.has_failed(id)) {
            let found = versions.get(id).and_then(|version| version.locked.digest);
            if found.is_none() || locked.digest.is_some() && found != locked.digest {
                let (name, from) = (id.clone(), locked.source.clone());
                self.fail(
                    id,
                    locked,
                    Error::NotAsLocked { name, from, is_missing: found.is_none() },
                )?;
                versions.remove(id);
            }
        }
        Ok(versions)
    }

    /// What each entry's ref leads to now. One that its source no longer has is left out.
    pub(crate) fn newest(&self, entries: &Entries<'_>) -> Result<BTreeMap<SkillId, Version>> {
        self.versions(entries, Purpose::Newest, fixed_revision)
    }

    /// [`Self::newest`], but where a source has not moved, its entries are not read. Those are
    /// the first result.
    pub(crate) fn moved(
        &self,
        entries: &Entries<'_>,
    ) -> Result<(Vec<SkillId>, BTreeMap<SkillId, Version>)> {
        let versions = self.versions(entries, Purpose::Compare, fixed_revision)?;
        let is_unmoved = |(id, locked): &&(&SkillId, &Locked)| {
            matches!(self.got(id, locked, fixed_revision(locked)), Some(Got::Unmoved(_)))
        };
        Ok((entries.iter().filter(is_unmoved).map(|(id, _)| (*id).clone()).collect(), versions))
    }

    /// What the ref of an entry turned out to be, and its revision, once [`Self::newest`] or
    /// [`Self::moved`] has asked.
    pub(crate) fn target(
        &self,
        id: &SkillId,
        locked: &Locked,
    ) -> Option<(Target, Option<Revision>)> {
        match self.got(id, locked, fixed_revision(locked))? {
            Got::Found(reading) => Some((reading.target.clone(), reading.revision_of(id))),
            Got::Unmoved(target) => Some((target, locked.revision.clone())),
            Got::Failed(_) => None,
        }
    }

    /// The skill `id` at the revision of `locked`, whatever its digest. A source that is out of
    /// reach gives none. Its siblings in `lock` are read along, since they are often asked for next.
    pub(crate) fn consult(
        &self,
        lock: &Lockfile,
        id: &SkillId,
        locked: &Locked,
    ) -> Result<Option<WantedTree>> {
        let (pin, key) =
            (|_: &Locked| locked.revision.clone(), key_of(locked, locked.revision.clone()));
        let is_due = self
            .memo
            .borrow()
            .due
            .get(&key)
            .is_some_and(|it| it.wanted.contains_key(&(id.clone(), pin(locked))));
        if !is_due && self.got(id, locked, pin(locked)).is_none() {
            let by_source = self.by_source.get_or_init(|| ids_by_source(lock));
            let siblings = by_source
                .get(&locked.source)
                .into_iter()
                .flatten()
                .filter_map(|id| lock.skills.get_key_value(id));
            let siblings = siblings.filter(|(other, it)| {
                *other != id && !is_index(it) && it.reference == locked.reference
            });
            self.ask_for(
                &siblings.chain([(id, locked)]).collect::<Vec<_>>(),
                Purpose::Consult,
                pin,
            )?;
        }
        let Some(Got::Found(reading)) = self.got(id, locked, pin(locked)) else { return Ok(None) };
        Ok(reading.pack.skill(id).map(|skill| skill.tree.clone()))
    }

    /// Fails with `error`; or, where the command keeps going, notes it for the skill `id`.
    pub(crate) fn fail(&self, id: &SkillId, locked: &Locked, error: Error) -> Result<()> {
        if !self.keeps_going.get() {
            return Err(error);
        }
        self.leave_out(id, &locked.source, error);
        Ok(())
    }

    /// Notes that the skill `id` cannot be had from `source`.
    pub(crate) fn leave_out(&self, id: &SkillId, source: &str, error: Error) {
        self.memo.borrow_mut().failed.insert(id.clone(), (source.into(), Arc::new(error)));
    }

    /// Where the command keeps going, has the plan made again without the skill `id`.
    pub(super) fn refuse(&self, id: &SkillId, locked: &Locked, error: Error) {
        if self.keeps_going.get() {
            self.memo
                .borrow_mut()
                .refused
                .insert(id.clone(), (locked.source.clone(), Arc::new(error)));
        }
    }

    pub(super) fn is_refused(&self, id: &SkillId) -> bool {
        self.memo.borrow().refused.contains_key(id)
    }

    pub(crate) fn has_failed(&self, id: &SkillId) -> bool {
        self.memo.borrow().failed.contains_key(id)
    }

    /// The skills that were left out, by their reason.
    pub(crate) fn failures(&self) -> Vec<FailedSource> {
        let mut failures = BTreeMap::<_, FailedSource>::new();
        for (id, (source, error)) in &self.memo.borrow().failed {
            let new = || FailedSource {
                source: crate::without_credentials(source),
                skills: Vec::new(),
                error: Arc::clone(error),
            };
            failures
                .entry((source.clone(), error.to_string()))
                .or_insert_with(new)
                .skills
                .push(id.clone());
        }
        failures.into_values().collect()
    }

    fn got(&self, id: &SkillId, locked: &Locked, pin: Option<Revision>) -> Option<Got> {
        self.memo.borrow().got.get(&key_of(locked, pin.clone()))?.get(&(id.clone(), pin)).cloned()
    }

    fn versions(
        &self,
        entries: &Entries<'_>,
        purpose: Purpose,
        pin: impl Fn(&Locked) -> Option<Revision>,
    ) -> Result<BTreeMap<SkillId, Version>> {
        self.ask_for(entries, purpose, &pin)?;
        let mut versions = BTreeMap::new();
        for &(id, old) in entries {
            let reading = match self.got(id, old, pin(old)) {
                None => return Err(io::Error::other("the source was not fetched").into()),
                Some(Got::Unmoved(_)) => continue,
                Some(Got::Found(reading)) => reading,
                Some(Got::Failed(error)) => {
                    self.memo.borrow_mut().failed.insert(id.clone(), (old.source.clone(), error));
                    continue;
                }
            };
            let Some(skill) = reading.pack.skill(id) else { continue };
            if let Some(error) = reading.pack.unfit(skill, &self.place.root) {
                self.fail(id, old, error.into())?;
                continue;
            }
            let (digest, path) = (Some(content_digest(&skill.tree.records())), skill.path.clone());
            let locked = Locked { digest, path, revision: reading.revision_of(id), ..old.clone() };
            let (tree, caveats, folder) =
                (skill.tree.clone(), skill.caveats.clone(), skill.folder.clone());
            versions.insert(id.clone(), Version { locked, tree, caveats, folder, reading });
        }
        Ok(versions)
    }

    /// Fetches the entries that were not read yet, or puts that off. One pause serves them all.
    fn ask_for(
        &self,
        entries: &Entries<'_>,
        purpose: Purpose,
        pin: impl Fn(&Locked) -> Option<Revision>,
    ) -> Result<()> {
        let must_succeed = purpose != Purpose::Consult && !self.keeps_going.get();
        let mut now = BTreeMap::new();
        for &(id, locked) in entries {
            // A failure that was tolerated is met again, to have its error.
            if self
                .got(id, locked, pin(locked))
                .is_some_and(|got| !must_succeed || !matches!(got, Got::Failed(_)))
            {
                continue;
            }
            let (key, wanted) = (key_of(locked, pin(locked)), (id.clone(), pin(locked)));
            let memo = &mut *self.memo.borrow_mut();
            let fetches = if self.may_fetch.get() || locked.kind == SourceKind::Folder {
                &mut now
            } else {
                &mut memo.due
            };
            if !fetches.contains_key(&key) {
                match self.source_of(locked) {
                    Ok(source) => drop(fetches.insert(key.clone(), Fetch::new(source, purpose))),
                    Err(error) if must_succeed => return Err(error),
                    Err(error) => drop(
                        memo.got
                            .entry(key.clone())
                            .or_default()
                            .insert(wanted.clone(), Got::Failed(Arc::new(error))),
                    ),
                }
            }
            fetches.entry(key).and_modify(|fetch| {
                fetch.add(wanted, locked, self.renamed.borrow().get(id), purpose)
            });
        }
        self.fetch(&now)
    }

    fn source_of(&self, locked: &Locked) -> Result<Source> {
        let source = self.place.policy.admit(Source::of_locked(locked, self.place.base())?)?;
        self.place.bounds.iter().try_for_each(|bounds| bounds.source_outside(locked).map(drop))?;
        Ok(source)
    }

    fn fetch(&self, fetches: &BTreeMap<Key, Fetch>) -> Result<()> {
        for (key, got) in self.fetches.run(fetches, self.keeps_going.get())? {
            self.memo.borrow_mut().got.entry(key).or_default().extend(got);
        }
        Ok(())
    }
}

/// The revision of a source that has no newer version.
fn fixed_revision(locked: &Locked) -> Option<Revision> {
    locked.revision.clone().filter(|_| is_fixed(locked))
}

fn ids_by_source(lock: &Lockfile) -> BTreeMap<String, Vec<SkillId>> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for (id, locked) in &lock.skills {
        ids.entry(locked.source.clone()).or_default().push(id.clone());
    }
    ids
}

/// The state of a source that an entry needs. The skills of a site share its index.
fn key_of(locked: &Locked, pin: Option<Revision>) -> Key {
    (
        locked.source.clone(),
        locked.kind,
        locked.reference.clone(),
        pin.filter(|_| !is_index(locked)),
    )
}
