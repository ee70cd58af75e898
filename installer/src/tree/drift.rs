//! How a skill on disk differs from its record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use loopx_manifests::RelPath;
use loopx_manifests::ledger::Files;
use loopx_platform::{fold_name, identity};
use serde::Serialize;

use super::local::is_local;
use super::{Ignores, Node, Nodes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Edited,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileEdit {
    pub path: RelPath,
    pub change: Edit,
}

/// The user's edits to the skill in `folder`. These do not count as edits: line ends, execute bits,
/// empty folders, local files, and a filesystem's own spelling of a name.
pub(crate) fn drift(folder: &Path, found: &Nodes, recorded: &Files) -> Vec<FileEdit> {
    compare(folder, found, recorded).0
}

/// The [`drift`], and the skill's local files with the folders that hold nothing else.
pub(crate) fn compare(folder: &Path, found: &Nodes, recorded: &Files) -> (Vec<FileEdit>, Nodes) {
    let mut extra: BTreeMap<String, Vec<&RelPath>> = BTreeMap::new();
    for (path, node) in found {
        if *node != Node::Folder && !recorded.contains_key(path) {
            extra.entry(fold_name(path.as_str())).or_default().push(path);
        }
    }
    let mut edits = Vec::new();
    let mut report = |path: &RelPath, change| {
        edits.push(FileEdit { path: path.clone(), change });
    };
    for (path, record) in recorded {
        let node = found.get(path).or_else(|| {
            identity(&path.under(folder)).ok()?;
            found.get(extra.get_mut(&fold_name(path.as_str()))?.pop()?)
        });
        match node {
            Some(Node::File(file)) if file.text_digest() == record.text_digest() => {}
            Some(_) => report(path, Edit::Edited),
            None => report(path, Edit::Deleted),
        }
    }
    let (mut rules, mut local) = (Ignores::under(folder.to_owned()), Nodes::new());
    for path in extra.into_values().flatten() {
        if is_local(path, false, &mut rules) {
            local.insert(path.clone(), found[path].clone());
        } else {
            report(path, Edit::Added);
        }
    }
    if !local.is_empty() {
        let shipped: BTreeSet<_> = recorded.keys().flat_map(RelPath::folders).collect();
        let folders = found.iter().filter(|(path, node)| {
            **node == Node::Folder && !shipped.contains(path) && is_local(path, true, &mut rules)
        });
        local.extend(folders.map(|(path, node)| (path.clone(), node.clone())));
    }
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    (edits, local)
}

/// What changes from one version of a skill to another.
pub(crate) fn between(old: &Files, new: &Files) -> Vec<FileEdit> {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let edit = |path: &RelPath| {
        let change = match (old.get(path), new.get(path)) {
            (None, _) => Edit::Added,
            (_, None) => Edit::Deleted,
            (old, new) if old == new => return None,
            _ => Edit::Edited,
        };
        Some(FileEdit { path: path.clone(), change })
    };
    paths.into_iter().filter_map(edit).collect()
}
