//! The ledger: which skills of a root are ours, where they came from, and what we wrote.
//!
//! It is sorted and holds no time, so that a project can commit and merge it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{CliName, FileRecord, HostSurface, RelPath, Revision, SkillId, Stored};

pub const FILE_NAME: &str = ".loopx-skills.json";

pub type Files = BTreeMap<RelPath, FileRecord>;

#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ledger {
    schema_version: String,
    #[serde(default, skip_serializing_if = "EntrySettings::is_default")]
    pub entry: EntrySettings,
    /// The folders of the user's that are linked by the lock file, each as its link here spells it.
    /// One that lies in the root itself has its own name. Since v2.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<SkillId, String>,
    pub skills: BTreeMap<SkillId, SkillRecord>,
}

impl Stored for Ledger {
    const FAMILY: &'static str = "loopx_skills_ledger";
    const VERSION: u32 = 2;
    const OLDEST: u32 = 1;

    /// Version 2 also has names beyond ASCII.
    fn needed_version(&self) -> u32 {
        if self.links.is_empty() && self.skills.keys().all(|id| id.as_str().is_ascii()) {
            1
        } else {
            2
        }
    }
}

/// The version follows from the content, so it does not count.
impl PartialEq for Ledger {
    fn eq(&self, other: &Self) -> bool {
        (&self.entry, &self.links, &self.skills) == (&other.entry, &other.links, &other.skills)
    }
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            schema_version: format!("{}_v1", Self::FAMILY),
            entry: EntrySettings::default(),
            links: BTreeMap::new(),
            skills: BTreeMap::new(),
        }
    }
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.skills.is_empty() && self.links.is_empty()
    }

    pub fn bundled(&self) -> impl Iterator<Item = (&SkillId, &SkillRecord)> {
        self.skills.iter().filter(|(_, record)| record.origin == Origin::Bundled)
    }
}

/// How the entry skill was generated, remembered for the next install.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntrySettings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cli_bin: Option<CliName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_surface: Option<HostSurface>,
}

impl EntrySettings {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SkillRecord {
    pub origin: Origin,
    /// The commit or the archive that `files` came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// The skill came from the lock file, and is removed once that no longer lists it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    pub files: Files,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Origin {
    /// Shipped inside the binary.
    Bundled,
    Folder {
        /// Absolute, or relative to the root where both lie in one project. A ledger may
        /// come with a clone, so nothing is ever installed from this path.
        source: String,
        /// Where the skill lies in the source; absent where the source is the skill.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<RelPath>,
    },
    /// `source` is as in the lock file, here and in `Git`.
    Archive {
        source: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<RelPath>,
    },
    Git {
        source: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        path: Option<RelPath>,
    },
}
