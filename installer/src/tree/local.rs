//! Local files: what setting a skill up leaves in its folder, such as packages and secrets.
//!
//! They are the user's, yet no edits. They move into each new version as they are, are kept when
//! the skill is removed, and never enter a diff, a patch or a host's copy.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use loopx_manifests::RelPath;
use loopx_platform::NameRules;

use super::ignores::{self, Ignores};
use super::{Found, Node, Nodes};

/// The names that are local at any depth, whatever the skill's `.gitignore` says.
const NAMES: [&str; 6] =
    ["node_modules", ".venv", ".env", ".mypy_cache", ".pytest_cache", ".ruff_cache"];

/// Whether `path` is local in a skill with these `rules`, provided that the skill does not ship it.
pub(crate) fn is_local(path: &RelPath, is_folder: bool, rules: &mut Ignores<'_>) -> bool {
    path.as_str().split('/').any(|name| NAMES.contains(&name))
        || match path.file_name() {
            // A `.gitignore` that hid itself could hide any addition from `verify`.
            ignores::FILE_NAME => path.folders().last().is_some_and(|it| rules.name(&it, true)),
            _ => rules.name(path, is_folder),
        }
}

/// What was `found` in `folder`, a skill that no ledger records, less its local files and git's own.
pub(crate) fn without(folder: &Path, mut found: Found) -> Found {
    if let Found::Tree(nodes) = &mut found {
        let mut rules = Ignores::under(folder.to_owned());
        nodes.retain(|path, node| {
            !path.as_str().split('/').any(|name| name == ".git")
                && !is_local(path, *node == Node::Folder, &mut rules)
        });
    }
    found
}

/// Local files, to be copied from a skill's folder into the one that takes its place.
#[derive(Clone, Debug)]
pub(crate) struct Carried {
    pub(crate) from: PathBuf,
    pub(crate) nodes: Nodes,
    /// Older local files in the backup that is being restored, which these replace.
    pub(crate) replaces: Vec<RelPath>,
}

/// Removes and returns the `local` files whose names clash with `files` or `folders` under these
/// `rules`.
pub(crate) fn take_clashing<'a>(
    local: &mut Nodes,
    files: impl Iterator<Item = &'a RelPath>,
    folders: &BTreeSet<RelPath>,
    rules: NameRules,
) -> Nodes {
    let key = |path: &RelPath| rules.key(path.as_str());
    let (files, folders): (HashSet<_>, HashSet<_>) =
        (files.map(key).collect(), folders.iter().map(key).collect());
    let clashes = |path: &RelPath, node: &mut Node| {
        *node != Node::Folder && folders.contains(&key(path))
            || path.folders().chain([path.clone()]).any(|name| files.contains(&key(&name)))
    };
    local.extract_if(.., clashes).collect()
}
