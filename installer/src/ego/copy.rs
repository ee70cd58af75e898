//! Our copy of Ego's skill: making it, and recognising it.

use std::io;
use std::path::Path;

use loopx_manifests::ego::{MARKER_FILE, Marker};
use loopx_manifests::{Digest, RelPath, skill_file};

use super::digest::{self, Reading};
use super::vendor::Vendor;
use crate::tree::{Node, Nodes, WantedFile, WantedTree};

const POLICY: &str = concat!("\n\n", include_str!("policy.md"));

/// The copy and its marker. The copy is Ego's files, with the policy appended to `SKILL.md`.
pub(super) fn make(vendor: &Vendor, version: &str) -> io::Result<(WantedTree, Marker)> {
    let name = |name: &str| name.parse::<RelPath>().expect("our file names have one component");
    let mut tree = vendor.tree.clone();
    let text = vendor.text.replace("\r\n", "\n").replace('\r', "\n").trim_end().to_owned() + POLICY;
    // A filesystem that ignores case may list it in another spelling.
    tree.files.retain(|name, _| !name.as_str().eq_ignore_ascii_case(skill_file::FILE_NAME));
    tree.files.insert(name(skill_file::FILE_NAME), WantedFile::of(text.into_bytes(), false));

    let mut marker = Marker::new(version);
    marker.source_sha256 = digest::of_folder(&vendor.folder, Reading::WithoutLitter)?.to_string();
    marker.policy_sha256 = Digest::of(POLICY.as_bytes()).to_string();
    marker.tree_sha256 = digest::of_wanted(&tree)?.to_string();
    marker.text_sha256 =
        Some(digest::of_text(tree.files.iter().map(|(name, file)| (name, &file.record))));
    marker.executables = tree
        .files
        .iter()
        .filter(|(_, file)| file.record.executable)
        .map(|(name, _)| name.clone())
        .collect();
    tree.files.insert(name(MARKER_FILE), WantedFile::of(marker.render(), false));
    Ok((tree, marker))
}

pub(super) fn marker(folder: &Path) -> Option<Marker> {
    let path =
        Some(folder.join(MARKER_FILE)).filter(|path| path.is_file() && !path.is_symlink())?;
    Marker::parse(&crate::tree::read_stored(&path).ok()?)
}

/// Whether `folder` is a copy that this program or the Python package made.
pub(crate) fn is_managed(folder: &Path) -> bool {
    marker(folder).is_some()
}

/// Whether the copy is as its marker describes it, apart from the traces of use.
pub(super) fn is_intact(folder: &Path, nodes: &Nodes, marker: &Marker) -> io::Result<bool> {
    if nodes.values().any(|node| *node == Node::Opaque) {
        return Ok(false);
    }
    let files = nodes.iter().filter_map(|(name, node)| match node {
        Node::File(file) => Some((name, file)),
        _ => None,
    });
    if !nodes.values().any(|node| matches!(node, Node::Link(_)))
        && marker.text_sha256 == Some(digest::of_text(files))
    {
        return Ok(true);
    }
    for reading in [Reading::WithoutLitter, Reading::Exact, Reading::WithLf] {
        if digest::of_folder(folder, reading)?.to_string() == marker.tree_sha256 {
            return Ok(true);
        }
    }
    Ok(false)
}
