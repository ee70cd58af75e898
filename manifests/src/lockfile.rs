//! The lock file: which skills a project wants, to the byte, and for which hosts.
//!
//! It is sorted and holds no time, so that it can be committed and merged.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::ledger::Files;
use crate::{Digest, GitRef, Hasher, HostId, RelPath, Revision, SkillId, Stored};

pub const FILE_NAME: &str = "loopx-skills.lock";

#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lockfile {
    schema_version: String,
    /// The folders that hosts load as they are, edits included. Since v2.
    #[serde(default, deserialize_with = "each_once", skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<SkillId, Linked>,
    /// For each of `skills` that is installed under a name of its own, the name in its source.
    /// Since v2.
    #[serde(default, deserialize_with = "each_once", skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<SkillId, SkillId>,
    #[serde(deserialize_with = "each_once")]
    pub skills: BTreeMap<SkillId, Locked>,
    /// For each of `skills` whose ref is a range of versions, the tag of its revision. Since v2.
    #[serde(default, deserialize_with = "each_once", skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<SkillId, GitRef>,
}

impl Stored for Lockfile {
    const FAMILY: &'static str = "loopx_skills_lock";
    const VERSION: u32 = 2;
    const OLDEST: u32 = 1;

    /// Version 2 also has names beyond ASCII, ranges of versions, and downloads that are neither a
    /// zip nor a gzipped tar.
    fn needed_version(&self) -> u32 {
        let is_new = |(id, locked): (&SkillId, &Locked)| {
            let source = || locked.source.to_ascii_lowercase();
            let is_packed =
                || [".tar.gz", ".tgz", ".zip"].iter().any(|end| source().ends_with(end));
            !id.as_str().is_ascii()
                || locked.follows_range()
                || locked.kind == SourceKind::Archive && !is_packed()
        };
        let has_new_keys =
            !self.links.is_empty() || !self.renamed.is_empty() || !self.tags.is_empty();
        if has_new_keys || self.skills.iter().any(is_new) { 2 } else { 1 }
    }

    fn contradiction(&self) -> Option<String> {
        let twice = self.links.keys().find(|id| self.skills.contains_key(id))?;
        Some(format!("`{twice}` is listed both in `links` and in `skills`"))
    }
}

impl Lockfile {
    /// Whether it has `id`, as a skill or as a link.
    pub fn has(&self, id: &SkillId) -> bool {
        self.skills.contains_key(id) || self.links.contains_key(id)
    }

    /// What its source calls the skill `id`.
    pub fn name_in_source<'a>(&'a self, id: &'a SkillId) -> &'a SkillId {
        self.renamed.get(id).unwrap_or(id)
    }

    /// Every host that some entry names.
    pub fn named_hosts(&self) -> BTreeSet<&HostId> {
        let of_links = self.links.values().flat_map(|it| &it.hosts);
        self.skills.values().flat_map(|it| &it.hosts).chain(of_links).collect()
    }
}

/// The version follows from the content, so it does not count.
impl PartialEq for Lockfile {
    fn eq(&self, other: &Self) -> bool {
        (&self.links, &self.renamed, &self.skills, &self.tags)
            == (&other.links, &other.renamed, &other.skills, &other.tags)
    }
}

impl Default for Lockfile {
    fn default() -> Self {
        let (links, renamed, skills, tags) = Default::default();
        Self { schema_version: format!("{}_v1", Self::FAMILY), links, renamed, skills, tags }
    }
}

/// One skill. The fields stand in the order of their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    /// Hosts that need a folder of their own get a copy there, not a link.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub copy: bool,
    /// The [`content_digest`] of the skill in its source. An entry written by hand may lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub excluded_hosts: BTreeSet<HostId>,
    /// The hosts to install for, present or not. An empty set means every host that is present.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<HostId>,
    pub kind: SourceKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Accepted>,
    /// Where the skill lies in the source; absent where the source is the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RelPath>,
    /// The branch, tag, commit or range as it was asked for; absent for a repository's default branch.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<GitRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// A URL without credentials, or a path, which may be relative to the lock file's folder.
    pub source: String,
}

/// A folder of the user's that hosts load through a link. The hosts are as in [`Locked`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Linked {
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub excluded_hosts: BTreeSet<HostId>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<HostId>,
    /// The skill's own folder, which may be relative to the lock file's.
    pub path: String,
}

impl Linked {
    /// The entry that a copy of the folder would have, before its content is known.
    pub fn as_locked(&self) -> Locked {
        Locked {
            copy: false,
            digest: None,
            excluded_hosts: self.excluded_hosts.clone(),
            hosts: self.hosts.clone(),
            kind: SourceKind::Folder,
            patch: None,
            path: None,
            reference: None,
            revision: None,
            source: self.path.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Folder,
    /// A file that is fetched whole: an archive, a lone `SKILL.md`, or what a site's index lists.
    Archive,
    Git,
}

/// The user's edits, kept in a [`patch_name`] file beside the lock file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    /// The entry's `digest` when the patch was made. Git merges one person's update with another's
    /// accept line by line, and then only this shows that the two do not belong together.
    pub base: Digest,
    /// The [`content_digest`] of the skill once it is patched.
    pub digest: Digest,
    /// The digest of the patch file, with LF line ends.
    pub sha256: Digest,
}

impl Locked {
    /// The digest that the installed skill must have. `None` if it is not known yet.
    pub fn wanted_digest(&self) -> Option<Digest> {
        match self.patch {
            Some(patch) => (self.digest == Some(patch.base)).then_some(patch.digest),
            None => self.digest,
        }
    }

    pub fn follows_range(&self) -> bool {
        self.reference.as_ref().is_some_and(|it| it.range().is_some())
    }

    /// Whether the entry names one exact content, with nothing left to resolve or merge.
    pub fn is_pinned(&self) -> bool {
        self.wanted_digest().is_some()
            && (self.kind == SourceKind::Folder || self.revision.is_some())
    }
}

pub fn patch_name(id: &SkillId) -> String {
    format!("loopx-skills.{id}.patch")
}

pub fn is_patch_name(name: &str) -> bool {
    name.split('.').nth(1).and_then(|id| id.parse().ok()).is_some_and(|id| patch_name(&id) == name)
}

/// A digest of each file's path and text. It ignores line ends and execute bits, which differ
/// between two systems' checkouts of the same commit.
pub fn content_digest(files: &Files) -> Digest {
    let mut hasher = Hasher::default();
    for (path, file) in files {
        hasher.update(path.as_str()).update("\0").update(file.text_digest().as_bytes());
    }
    hasher.finish()
}

/// Reads a map, and refuses a name that a merge left twice. A plain map would silently drop one.
pub(crate) fn each_once<'de, D, K, V>(input: D) -> Result<BTreeMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Ord + fmt::Display,
    V: Deserialize<'de>,
{
    struct Skills<K, V>(PhantomData<(K, V)>);
    impl<'de, K, V> de::Visitor<'de> for Skills<K, V>
    where
        K: Deserialize<'de> + Ord + fmt::Display,
        V: Deserialize<'de>,
    {
        type Value = BTreeMap<K, V>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object of skills by name")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut skills = BTreeMap::new();
            while let Some(id) = entries.next_key::<K>()? {
                if skills.contains_key(&id) {
                    return Err(de::Error::custom(format_args!("`{id}` is listed twice")));
                }
                skills.insert(id, entries.next_value()?);
            }
            Ok(skills)
        }
    }
    input.deserialize_map(Skills(PhantomData))
}
