//! One operation in the log of a project, or of the user's personal skills.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::journal::Action;
use crate::{Digest, SkillId, Stored};

/// The record's name in the operation's folder, beside the lock file and patches that it left.
pub const FILE_NAME: &str = "operation.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperationRecord {
    schema_version: String,
    /// RFC 3339, in UTC.
    pub at: String,
    pub command: Action,
    /// The command's own name, where journals know it only as a kind of `command`. Since v2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<String>,
    /// For a rollback to an earlier operation: that one's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<u64>,
    /// The skills that the operation changed.
    pub skills: Vec<SkillId>,
    /// For an `add` from a folder or a site, which have no history to ask: by source, the skills
    /// that were there and not taken. Since v2.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub not_taken: BTreeMap<String, Vec<SkillId>>,
    /// The digest of the lock file beside this one; `None` where the operation left none.
    pub lock_sha256: Option<Digest>,
}

impl Stored for OperationRecord {
    const FAMILY: &'static str = "loopx_operation";
    const VERSION: u32 = 2;
    const OLDEST: u32 = 1;

    fn needed_version(&self) -> u32 {
        if self.called.is_some() || !self.not_taken.is_empty() { 2 } else { 1 }
    }
}

impl OperationRecord {
    pub fn new(at: String, command: Action, skills: Vec<SkillId>) -> Self {
        let schema_version = Self::schema_version();
        let (called, to, not_taken, lock_sha256) = Default::default();
        Self { schema_version, at, command, called, to, skills, not_taken, lock_sha256 }
    }
}
