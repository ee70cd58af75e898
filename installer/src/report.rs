//! What became of each skill.

use std::path::PathBuf;

use loopx_manifests::SkillId;
use serde::Serialize;

use crate::{Error, FileEdit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Created,
    Updated,
    Unchanged,
    Removed,
    Restored,
    WouldCreate,
    WouldUpdate,
    WouldRemove,
    WouldRestore,
    PreservedModified,
    PreservedUnmanaged,
}

impl Status {
    /// The status to report where the plan is only previewed.
    pub(crate) fn previewed(self, dry_run: bool) -> Self {
        match self {
            Self::Created if dry_run => Self::WouldCreate,
            Self::Updated if dry_run => Self::WouldUpdate,
            Self::Removed if dry_run => Self::WouldRemove,
            Self::Restored if dry_run => Self::WouldRestore,
            other => other,
        }
    }

    pub fn is_preserved(self) -> bool {
        matches!(self, Self::PreservedModified | Self::PreservedUnmanaged)
    }

    pub fn is_removal(self) -> bool {
        matches!(self, Self::Removed | Self::WouldRemove)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SkillReport {
    pub name: SkillId,
    pub status: Status,
    pub path: PathBuf,
    /// The user's edits, where the skill was preserved or set aside for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEdit>,
    /// What the new version changes, where the skill is updated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileEdit>,
}

impl SkillReport {
    pub(crate) fn new(name: SkillId, status: Status, path: PathBuf) -> Self {
        Self { name, status, path, files: Vec::new(), changes: Vec::new() }
    }
}

/// The failure to report where a skill had to stay as it was.
pub(crate) fn preserved<'a>(skills: impl IntoIterator<Item = &'a SkillReport>) -> Option<Error> {
    let (mut modified, mut unmanaged) = (Vec::new(), Vec::new());
    for skill in skills {
        match skill.status {
            Status::PreservedModified => modified.push(skill.name.clone()),
            Status::PreservedUnmanaged => unmanaged.push(skill.name.clone()),
            _ => {}
        }
    }
    // A skill may be preserved in several roots.
    for names in [&mut modified, &mut unmanaged] {
        names.sort();
        names.dedup();
    }
    (!modified.is_empty() || !unmanaged.is_empty())
        .then_some(Error::Preserved { modified, unmanaged })
}
