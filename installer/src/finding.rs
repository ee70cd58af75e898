//! What a skill may do beyond giving instructions that a person can read, and a refusal of that.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::settings::FindingKind;
use loopx_manifests::{Digest, RelPath, SkillId};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub skill: SkillId,
    pub kind: FindingKind,
    /// From the skill's folder.
    pub file: RelPath,
    pub line: usize,
    /// One line, with invisible characters spelled out.
    pub evidence: String,
    /// Whether a policy refuses the skill for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub denied: bool,
    /// What makes it the same finding in another version of the file. With one more, it is new.
    #[serde(skip)]
    pub(crate) marks: Vec<Digest>,
}

/// A policy's refusal of one version of a skill.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Denial {
    pub skill: SkillId,
    /// What an exception must name.
    pub digest: Digest,
    pub kinds: BTreeSet<FindingKind>,
    /// The file whose policy it is; `None` where only a person's answer is missing.
    pub settings_file: Option<PathBuf>,
}
