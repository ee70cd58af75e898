//! Which ref of a repository each skill comes from, when it is added again without one.

use std::collections::{BTreeMap, BTreeSet};

use loopx_manifests::lockfile::{Lockfile, SourceKind};
use loopx_manifests::{GitRef, Revision, SkillId};

use crate::source::{Snapshot, Source};
use crate::{Error, Result};

/// The locked skills of one repository, by their names there. A ref of `None` is its default branch.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Pins {
    skills: BTreeMap<SkillId, (Option<GitRef>, Option<Revision>)>,
    /// The ref that most of them have, which a new skill gets too.
    usual: Option<GitRef>,
    /// The tag of each of them that follows a range.
    tags: BTreeMap<SkillId, GitRef>,
}

/// What to read at one ref.
pub(crate) struct Wish {
    pub(crate) reference: Option<GitRef>,
    /// The skills to read; all of them where this is empty.
    pub(crate) only: Vec<String>,
    pub(crate) except: BTreeSet<SkillId>,
    /// The user did not name these skills, so one that the ref no longer has is no error.
    pub(crate) may_be_gone: bool,
}

impl Pins {
    pub(crate) fn of(lock: &Lockfile, source: &Source) -> Self {
        let (address, mut counts) = (source.to_string(), BTreeMap::<_, usize>::new());
        let (mut skills, mut tags) = (BTreeMap::new(), BTreeMap::new());
        for (id, locked) in &lock.skills {
            // A skill may be installed twice, and then its own name has the say.
            let original = lock.name_in_source(id);
            let is_second =
                original != id && lock.skills.get(original).is_some_and(|it| it.source == address);
            if [source.kind, locked.kind] == [SourceKind::Git; 2]
                && locked.source == address
                && !is_second
            {
                skills
                    .insert(original.clone(), (locked.reference.clone(), locked.revision.clone()));
                tags.extend(lock.tags.get(id).map(|tag| (original.clone(), tag.clone())));
                *counts.entry(&locked.reference).or_default() += 1;
            }
        }
        // In a tie a named ref wins, since someone chose it.
        let usual =
            counts.into_iter().max_by_key(|(_, count)| *count).and_then(|(it, _)| it.clone());
        Self { skills, usual, tags }
    }

    /// One wish for each ref that `only` needs, the usual one first.
    pub(crate) fn wishes(&self, source: &Source, only: &[String]) -> Vec<Wish> {
        let wish = |reference, only, except| Wish { reference, only, except, may_be_gone: false };
        if source.names_ref() {
            return vec![wish(source.reference.clone(), only.to_vec(), BTreeSet::new())];
        }
        let (mut usual, mut apart) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let all = self.skills.keys().map(SkillId::to_string).filter(|_| only.is_empty());
        for name in all.chain(only.iter().cloned()) {
            let pin = name.parse::<SkillId>().ok().and_then(|id| self.skills.get(&id));
            match pin.filter(|(own, _)| *own != self.usual) {
                Some((own, _)) => apart.entry(own.clone()).or_default().push(name),
                None if only.is_empty() => {}
                None => usual.push(name),
            }
        }
        let except = apart.values().flatten().filter_map(|name| name.parse().ok()).collect();
        let first =
            (only.is_empty() || !usual.is_empty()).then(|| wish(self.usual.clone(), usual, except));
        let others = apart.into_iter().map(|(own, ids)| Wish {
            may_be_gone: only.is_empty(),
            ..wish(own, ids, BTreeSet::new())
        });
        first.into_iter().chain(others).collect()
    }

    /// Whether the skill is pinned to a ref of its own, so that its absence at `read` says nothing.
    pub(crate) fn stands_apart(&self, id: &SkillId, read: Option<&GitRef>) -> bool {
        self.skills.get(id).is_some_and(|(own, _)| *own != self.usual && own.as_ref() != read)
    }

    /// Fails where a pinned tag now names another commit.
    pub(crate) fn refuse_moved_tag(&self, snapshot: &Snapshot, source: &Source) -> Result<()> {
        let Some(tag) = &snapshot.target.tag else { return Ok(()) };
        let moved = self.skills.iter().find(|(id, (own, revision))| {
            self.tags.get(*id).or(own.as_ref()) == Some(tag)
                && revision.is_some()
                && *revision != snapshot.revision
        });
        moved.map_or(Ok(()), |(name, _)| {
            Err(Error::TagMoved { name: name.clone(), from: source.to_string(), tag: tag.clone() })
        })
    }
}
