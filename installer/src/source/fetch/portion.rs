//! Which part of a commit is wanted, and which part a folder of the cache holds.

use std::collections::BTreeSet;

use loopx_manifests::SkillId;
use serde::{Deserialize, Serialize};

/// Paths here are `/`-separated, and the empty one is the source's top.
#[derive(Clone, Debug, Serialize)]
pub(in crate::source) enum Want {
    /// These folders, whole.
    Folders(BTreeSet<String>),
    Outline(Outline),
}

/// What it takes to choose among a source's skills: each `SKILL.md`, and the [`MARKERS`] above it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::source) struct Outline {
    pub(in crate::source) within: String,
    /// Only the skills in folders of these names.
    pub(in crate::source) names: Option<BTreeSet<SkillId>>,
    /// Takes whole the skills that will most likely be chosen, which saves asking the server again.
    pub(in crate::source) looks_ahead: bool,
}

/// The files that say what a source offers, and the other parts of a plugin. Of a folder, an
/// outline has only the name.
pub(super) const MARKERS: [&str; 16] = [
    ".agents/plugins/api_marketplace.json",
    ".agents/plugins/marketplace.json",
    ".claude-plugin/marketplace.json",
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/marketplace.json",
    ".cursor-plugin/plugin.json",
    ".mcp.json",
    "agents",
    "commands",
    "hooks/hooks.json",
    "loopx-skills.lock",
    "mcp.json",
    "plugin.json",
    "skills",
    "skills-lock.json",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Portion {
    pub(super) outline: Option<Outline>,
    pub(super) folders: BTreeSet<String>,
}

impl Want {
    pub(in crate::source) fn all() -> Self {
        Self::Folders([String::new()].into())
    }
}

impl Portion {
    pub(super) fn covers(&self, want: &Want) -> bool {
        match want {
            Want::Folders(folders) => folders.iter().all(|folder| self.has(folder)),
            Want::Outline(outline) => {
                let is_alike = |own: &Outline| {
                    own.within == outline.within
                        && (own.names.is_none() || own.names == outline.names)
                };
                self.has("") || self.outline.as_ref().is_some_and(is_alike)
            }
        }
    }

    fn has(&self, folder: &str) -> bool {
        above(folder).chain([folder]).any(|it| self.folders.contains(it))
    }
}

/// The folders above `path`, from the top down.
pub(super) fn above(path: &str) -> impl Iterator<Item = &str> {
    let inner = path.match_indices('/').map(|(end, _)| &path[..end]);
    (!path.is_empty()).then_some("").into_iter().chain(inner)
}

pub(super) fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}
