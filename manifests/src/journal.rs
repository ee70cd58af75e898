//! The journal of a transaction, which becomes the record of a generation when it commits.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Digest, EntryName, Stored};

/// What a transaction does in one root. It may have arrived with a cloned repository, so it
/// holds names and never a path to act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    schema_version: String,
    pub action: Action,
    /// Names the [`SharedJournal`] of a transaction over several roots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<Digest>,
    /// That shared journal lies in a project above the root, not in the data folder. Since v2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_project: bool,
    /// The entries whose new content is text of the user's, which a recovery keeps. Since v2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub authored: BTreeSet<EntryName>,
    /// For a rollback: the generation of this root that it undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    pub steps: Vec<Step>,
}

impl Stored for Journal {
    const FAMILY: &'static str = "loopx_journal";
    const VERSION: u32 = 2;
    const OLDEST: u32 = 1;

    fn needed_version(&self) -> u32 {
        if self.in_project || !self.authored.is_empty() { 2 } else { 1 }
    }
}

impl Journal {
    pub fn new(action: Action, shared: Option<Digest>, undoes: Option<u64>) -> Self {
        Self {
            schema_version: Self::schema_version(),
            action,
            shared,
            in_project: false,
            authored: BTreeSet::new(),
            undoes,
            steps: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Install,
    Uninstall,
    Add,
    Remove,
    Rollback,
    /// It changed the launcher too.
    Release,
    Sync,
    Update,
    Accept,
    Import,
}

/// One entry going from `before` to `after`. `None` is nothing at that name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: EntryName,
    pub before: Option<Fingerprint>,
    pub after: Option<Fingerprint>,
    /// The replaced entry is not ours, so its backup is never pruned unless the user asks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep: bool,
}

/// The content of an entry: names, bytes and execute bits, without litter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fingerprint {
    Tree(Digest),
    File(Digest),
    /// The link's target.
    Link(String),
    /// A special file, or one that cannot be read.
    Opaque,
}

/// The roots of one transaction. Its file name is the one commit record of them all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedJournal {
    schema_version: String,
    /// The members' roots are `/`-separated paths from the top of the project that holds this
    /// file, with `.` for the top itself. Otherwise they are absolute. Since v2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relative: bool,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub root: String,
    pub generation: u64,
    /// The root is the folder of a lock file, whose work folder is not in the usual place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guest: bool,
}

impl Stored for SharedJournal {
    const FAMILY: &'static str = "loopx_shared_journal";
    const VERSION: u32 = 2;
    const OLDEST: u32 = 1;

    fn needed_version(&self) -> u32 {
        if self.relative { 2 } else { 1 }
    }
}

impl SharedJournal {
    pub fn new(members: Vec<Member>) -> Self {
        Self { schema_version: Self::schema_version(), relative: false, members }
    }

    pub fn id(&self) -> Digest {
        Digest::of(&self.render())
    }
}
