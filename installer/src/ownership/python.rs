//! Recognising what the `loopx` Python package installed: by its manifest, or by its mark.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::readback::Item;
use loopx_manifests::{FileRecord, RelPath, skill_file};

use crate::hosts::{HOSTS, Surroundings};
use crate::tree::walk::{self, Kind, View};
use crate::tree::{Node, Nodes, hash_file, read_stored};

/// Starts a line in each of the package's slash commands, which its manifest does not list.
const COMMAND_MARK: &str = "<!-- loopx-managed-slash-command:";

pub(super) fn is_slash_command(folder: &Path) -> bool {
    has_mark(&folder.join(skill_file::FILE_NAME))
}

fn has_mark(file: &Path) -> bool {
    let is_mark = |line: &[u8]| line.starts_with(COMMAND_MARK.as_bytes());
    file.is_file() && read_stored(file).is_ok_and(|it| it.split(|&byte| byte == b'\n').any(is_mark))
}

/// The package's slash commands in the user's hosts, as one sorted list for each folder that has any.
pub fn python_commands(around: Surroundings<'_>) -> Vec<Vec<PathBuf>> {
    let mut folders = BTreeSet::new();
    for host in HOSTS {
        folders.extend(host.personal_root(around));
        folders.extend(
            host.own_folder(around)
                .into_iter()
                .flat_map(|own| ["skills", "commands", "prompts"].map(|it| own.join(it))),
        );
    }
    let commands_in = |folder: PathBuf| {
        let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
        let named = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"loop"));
        let mut found: Vec<_> =
            named.map(|it| it.path()).filter(|it| is_slash_command(it) || has_mark(it)).collect();
        found.sort_by_key(|it| (it.file_stem().is_none_or(|it| it != "loopx"), it.clone()));
        found
    };
    folders.into_iter().map(commands_in).filter(|it| !it.is_empty()).collect()
}

/// Whether the skill in `folder` is what `item` describes, apart from the traces of use.
pub(crate) fn matches_item(folder: &Path, nodes: &Nodes, item: &Item) -> io::Result<bool> {
    let mut files = BTreeMap::new();
    for (name, node) in nodes {
        let record = match node {
            Node::File(record) => *record,
            Node::Link(_) if name.under(folder).is_file() => {
                hash_file(&name.under(folder), |_| {})?
            }
            Node::Folder | Node::Link(_) => continue,
            Node::Opaque => return Ok(false),
        };
        files.insert(name.clone(), record);
    }
    let exact = |files: &BTreeMap<RelPath, FileRecord>| {
        Item::of(files.iter().map(|(name, file)| (name, file.sha256))) == *item
    };
    if exact(&files)
        || Item::of(files.iter().map(|(name, file)| (name, file.text_digest()))) == *item
    {
        return Ok(true);
    }
    // pip compiles a package's scripts, so the Python package may have installed and counted the
    // bytecode of one interpreter. Another may have added its own since.
    let mut cached = BTreeMap::new();
    for file in walk::list(folder, View::Live, true)?.unwrap_or_default() {
        if file.kind == Kind::File
            && file.name.folders().any(|above| above.file_name() == "__pycache__")
        {
            cached.insert(file.name, hash_file(&file.path, |_| {})?);
        }
    }
    let suffixes: BTreeSet<_> = cached
        .keys()
        .filter_map(|name| Some(name.file_name().split_once('.')?.1))
        .chain([""])
        .collect();
    Ok(suffixes.into_iter().any(|suffix| {
        let mut counted = cached.clone();
        counted.retain(|name, _| name.as_str().ends_with(suffix));
        counted.extend(files.clone());
        exact(&counted)
    }))
}
