//! The content of files, by digest, from wherever it can be had.

use std::collections::BTreeMap;
use std::path::Path;

use loopx_manifests::ledger::Files;
use loopx_manifests::{Digest, FileRecord, RelPath, SkillId};

use super::bases::Bases;
use crate::Root;
use crate::tree::{self, Edit, FileEdit, Found, Node, Nodes, WantedFile, WantedTree};

/// Files by digest. Each is listed under its exact digest, and under that of its text with LF line
/// ends.
#[derive(Default)]
pub(crate) struct Texts(BTreeMap<Digest, WantedFile>);

impl Texts {
    /// Adds the bases of a skill, and what its folder holds.
    pub(crate) fn add_installed(&mut self, bases: &Bases, id: &SkillId, found: &Found) {
        for bytes in bases.read(id) {
            self.add(WantedFile::of(bytes, false));
        }
        self.add_found(&bases.root, id, found);
    }

    pub(crate) fn add_found(&mut self, root: &Root, id: &SkillId, found: &Found) {
        self.add_folder(&root.path().join(id.as_str()), found);
    }

    /// Adds the files of `folder`, which holds `found`.
    pub(crate) fn add_folder(&mut self, folder: &Path, found: &Found) {
        let Found::Tree(nodes) = found else { return };
        for (path, node) in nodes {
            if let Node::File(record) = node {
                let data = tree::Data::File { path: path.under(folder), size: 0 };
                self.add(WantedFile { data, record: *record });
            }
        }
    }

    pub(crate) fn add_tree(&mut self, tree: &WantedTree) {
        for file in tree.files.values() {
            self.add(file.clone());
        }
    }

    pub(crate) fn add_bytes(&mut self, bytes: impl Into<Vec<u8>>, executable: bool) -> FileRecord {
        let file = WantedFile::of(bytes.into(), executable);
        let record = file.record;
        self.add(file);
        record
    }

    fn add(&mut self, file: WantedFile) {
        if let Some(digest) = file.record.lf_sha256 {
            self.0.entry(digest).or_insert_with(|| file.clone());
        }
        self.0.insert(file.record.sha256, file);
    }

    /// The file that `record` describes, though perhaps with other line ends.
    pub(crate) fn file(&self, record: &FileRecord) -> Option<WantedFile> {
        let mut file = self.0.get(&record.sha256).or(self.0.get(&record.text_digest()))?.clone();
        file.record.executable = record.executable;
        is_same(Some(&file.record), Some(record)).then_some(file)
    }

    /// The text that `record` describes; `None` where it is not available, or is not text.
    pub(crate) fn text(&self, record: &FileRecord) -> Option<String> {
        self.file(record)?.text()
    }

    /// The tree of `files`; `None` where one of them is not available.
    pub(crate) fn tree(&self, files: &Files, empty_folders: &[RelPath]) -> Option<WantedTree> {
        let mut tree = WantedTree::default();
        for (path, record) in files {
            tree.files.insert(path.clone(), self.file(record)?);
        }
        let is_free = |folder: &&RelPath| {
            !files.contains_key(folder) && folder.folders().all(|above| !files.contains_key(&above))
        };
        tree.empty_folders.extend(empty_folders.iter().filter(is_free).cloned());
        Some(tree)
    }
}

/// The recorded files with the user's edits, and the paths at which those are no plain files.
pub(crate) fn edited(recorded: &Files, nodes: &Nodes, edits: &[FileEdit]) -> (Files, Vec<RelPath>) {
    let (mut files, mut others) = (recorded.clone(), Vec::new());
    for (path, record) in &mut files {
        if let (Some(Node::File(found)), true) = (nodes.get(path), loopx_platform::HAS_EXECUTE_BITS)
        {
            record.executable = found.executable;
        }
    }
    for FileEdit { path, change } in edits {
        match (nodes.get(path), change) {
            (Some(Node::File(found)), _) => _ = files.insert(path.clone(), *found),
            (Some(Node::Folder), _) | (_, Edit::Deleted) => _ = files.remove(path),
            _ => others.push(path.clone()),
        }
    }
    (files, others)
}

/// Whether two files, either of which may be absent, differ by no more than line ends and mode.
pub(super) fn is_same(a: Option<&FileRecord>, b: Option<&FileRecord>) -> bool {
    a.map(FileRecord::text_digest) == b.map(FileRecord::text_digest)
}

pub(super) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// `text`, which has LF line ends, with those of the first line of `model`.
pub(super) fn ended_like(text: String, model: &str) -> String {
    let is_crlf = model.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
    if is_crlf { text.replace('\n', "\r\n") } else { text }
}
