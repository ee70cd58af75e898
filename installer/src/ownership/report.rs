//! What became of each skill.

use std::path::PathBuf;

use loopx_manifests::SkillId;
use serde::Serialize;

use crate::{Conflict, Error, FileEdit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Created,
    Updated,
    Unchanged,
    Removed,
    Restored,
    Merged,
    Accepted,
    WouldMerge,
    WouldAccept,
    Imported,
    WouldCreate,
    WouldUpdate,
    WouldRemove,
    WouldRestore,
    WouldImport,
    PreservedModified,
    PreservedUnmanaged,
    /// The skill stays as it is until the user has resolved a conflict.
    Conflicted,
}

impl Status {
    /// The status to report where the plan is only previewed.
    pub(crate) fn previewed(self, dry_run: bool) -> Self {
        match self {
            Self::Created if dry_run => Self::WouldCreate,
            Self::Updated if dry_run => Self::WouldUpdate,
            Self::Removed if dry_run => Self::WouldRemove,
            Self::Restored if dry_run => Self::WouldRestore,
            Self::Merged if dry_run => Self::WouldMerge,
            Self::Accepted if dry_run => Self::WouldAccept,
            Self::Imported if dry_run => Self::WouldImport,
            other => other,
        }
    }

    pub fn is_preserved(self) -> bool {
        matches!(self, Self::PreservedModified | Self::PreservedUnmanaged | Self::Conflicted)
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
}

impl SkillReport {
    pub(crate) fn new(name: SkillId, status: Status, path: PathBuf) -> Self {
        Self { name, status, path, files: Vec::new(), changes: Vec::new(), conflicts: Vec::new() }
    }
}

/// The failure to report where a skill had to stay as it was.
pub(crate) fn preserved<'a>(skills: impl IntoIterator<Item = &'a SkillReport>) -> Option<Error> {
    let (mut modified, mut unmanaged, mut conflicted) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_marked = false;
    for skill in skills {
        match skill.status {
            Status::PreservedModified => modified.push(skill.name.clone()),
            Status::PreservedUnmanaged => unmanaged.push(skill.name.clone()),
            Status::Conflicted => {
                conflicted.push(skill.name.clone());
                is_marked |= skill.conflicts.iter().any(|conflict| conflict.marked_file.is_some());
            }
            _ => {}
        }
    }
    // A skill may be preserved in several roots.
    for names in [&mut modified, &mut unmanaged, &mut conflicted] {
        names.sort();
        names.dedup();
    }
    if !conflicted.is_empty() {
        return Some(Error::Conflicted { names: conflicted, is_marked });
    }
    (!modified.is_empty() || !unmanaged.is_empty())
        .then_some(Error::Preserved { modified, unmanaged })
}
