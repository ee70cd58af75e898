//! Reading a folder of skills into the trees that we would write.
//!
//! It takes two steps, so that only the chosen skills need to be fetched. [`choose`] looks at each
//! `SKILL.md`, and [`collect`] reads the chosen folders. One odd skill is refused alone.

mod boundary;
mod candidate;
mod caveats;
mod choose;
mod collect;
mod convention;
mod discover;
mod names;
mod output;
pub(super) mod plugins;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, SkillId, skill_file};
use serde::Serialize;

pub(super) use boundary::Boundary;
pub(super) use candidate::Candidate;
pub(crate) use caveats::{Caveat, target as link_target, tell as tell_caveats};
pub(super) use choose::{Choice, at_known_paths, at_top, choose};
pub(crate) use choose::{Known, Query};
pub(super) use collect::collect;
pub(crate) use collect::read_folder;
pub(super) use convention::holds_skills;

use crate::SourceError;
use crate::tree::{WantedFile, WantedTree};

#[derive(Debug, Default)]
pub(crate) struct Pack {
    /// The source's folder with links resolved, or its address.
    pub(crate) folder: PathBuf,
    /// Sorted by name.
    pub(crate) skills: Vec<SourceSkill>,
    pub(crate) refused: Vec<Refused>,
    /// Every skill that was seen, chosen or not.
    pub(crate) seen: BTreeSet<SkillId>,
    /// The plugin of each skill that is in one. Only a listing has them.
    pub(crate) plugins: BTreeMap<SkillId, String>,
}

#[derive(Debug)]
pub(crate) struct SourceSkill {
    pub(crate) id: SkillId,
    /// Where it lies in the pack; `None` where the pack is this one skill.
    pub(crate) path: Option<RelPath>,
    /// Where it lies on this machine.
    pub(crate) folder: PathBuf,
    pub(crate) description: Option<String>,
    pub(crate) tree: WantedTree,
    pub(crate) caveats: Vec<Caveat>,
    /// What the source calls it, where that is not `id`.
    pub(crate) original: Option<SkillId>,
}

/// A chosen skill that cannot be installed.
#[derive(Debug)]
pub(crate) struct Refused {
    pub(crate) name: Option<SkillId>,
    /// Its `SKILL.md`, as the user knows it.
    pub(crate) path: PathBuf,
    pub(crate) error: SourceError,
}

/// A skill that was passed over, since it cannot be installed or no host could load it.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub name: Option<SkillId>,
    pub path: PathBuf,
    pub reason: String,
}

impl Refused {
    pub(crate) fn skipped(&self) -> Skipped {
        let reason = match &self.error {
            SourceError::Unusable { reason, .. } => reason.clone(),
            SourceError::Blocked { obstacle, .. } => obstacle.to_string(),
            other => other.to_string(),
        };
        // JSON holds only Unicode.
        Skipped {
            name: self.name.clone(),
            path: self.path.to_string_lossy().into_owned().into(),
            reason,
        }
    }
}

impl Pack {
    /// Whether the skill once found in `folder` is still there. An unusable one counts as there.
    pub(crate) fn still_has(&self, id: &SkillId, folder: &Path) -> bool {
        self.seen.contains(id) || self.refused.iter().any(|it| it.path.parent() == Some(folder))
    }

    pub(crate) fn skill(&self, id: &SkillId) -> Option<&SourceSkill> {
        Some(&self.skills[self.skills.binary_search_by_key(&id, |skill| &skill.id).ok()?])
    }

    pub(super) fn rename(&mut self, original: &SkillId, id: &SkillId) {
        for refused in self.refused.iter_mut().filter(|it| it.name.as_ref() == Some(original)) {
            refused.name = Some(id.clone());
        }
        let Some(index) = self.skills.iter().position(|it| it.id == *original) else { return };
        let mut skill = self.skills.remove(index);
        (skill.id, skill.original) = (id.clone(), Some(original.clone()));
        let mut files = skill.tree.files.iter_mut();
        let rewritten = match files.find(|(path, _)| path.as_str() == skill_file::FILE_NAME) {
            Some((_, file)) => {
                let text =
                    file.small_bytes().and_then(|it| skill_file::read(&it).ok()?.with_name(id));
                text.map(|text| *file = WantedFile::of(text.into_bytes(), file.record.executable))
            }
            // A listing has no files.
            None => Some(()),
        };
        if rewritten.is_some() {
            self.skills.insert(self.skills.partition_point(|it| it.id < *id), skill);
        } else {
            let reason = "loopx cannot put another `name` into its front matter".into();
            let error = SourceError::Unusable { path: skill.shown(&self.folder), reason };
            self.refused.push(skill.refused_in(&self.folder, error));
        }
    }

    /// Refuses each skill for which `fault` finds a reason.
    pub(crate) fn refuse(&mut self, fault: impl Fn(&SourceSkill) -> Option<SourceError>) {
        self.skills.retain(|skill| {
            let Some(error) = fault(skill) else { return true };
            self.refused.push(skill.refused_in(&self.folder, error));
            false
        });
    }
}

impl Skipped {
    pub(crate) fn warning(&self) -> String {
        format!("skipped `{}`: {}", self.path.display(), self.reason)
    }
}

impl SourceSkill {
    pub(crate) fn refused_in(&self, top: &Path, error: SourceError) -> Refused {
        let path = self.shown(top).join(loopx_manifests::skill_file::FILE_NAME);
        Refused { name: Some(self.id.clone()), path, error }
    }

    /// Its folder as the user knows it, in the pack at `top`.
    pub(crate) fn shown(&self, top: &Path) -> PathBuf {
        self.path.as_ref().map_or(top.to_owned(), |path| path.under(top))
    }
}
