//! The files with conflict markers, which lie in the work folder until the user has resolved them.
//!
//! Each has a folder named after the three sides of its conflict, so that a resolution is never
//! taken for that of another. Its name has a suffix, so that no host loads it.

use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::{Digest, RelPath, SkillId};
use loopx_platform::Op;

use super::{Engine, work};
use crate::Root;
use crate::tree::Seen;

const FOLDER: &str = "conflicts-v1";

/// Where the marked file of a conflict lies or will lie, and what it holds.
pub(crate) fn find(
    root: &Root,
    id: &SkillId,
    key: Digest,
    path: &RelPath,
) -> io::Result<(PathBuf, Option<Vec<u8>>)> {
    let own = format!("{id}.{}", &key.to_string()[..12]);
    let name = path.file_name();
    let name = format!("{}.conflict", &name[..name.floor_char_boundary(200)]);
    for folder in work::shelves(root, FOLDER).iter().map(|shelf| shelf.join(&own)) {
        let file = folder.join(&name);
        if work::is_real_folder(&folder)
            && let (_, Some(bytes)) = Seen::with_bytes(&file)?
        {
            return Ok((file, Some(bytes)));
        }
    }
    Ok((work::choose(root)?.join(FOLDER).join(own).join(name), None))
}

/// Never over a file that is there. Half a file could pass for a resolved one, so it gets its name
/// only once it is flushed.
pub(super) fn write(engine: &Engine<'_>, root: &Root, file: &Path, text: &str) -> io::Result<()> {
    let shelf = work::prepare_shelf(engine, root, FOLDER)?;
    let folder = file.parent().unwrap_or(&shelf);
    if !work::is_real_folder(folder) {
        engine.disk.apply(Op::CreateDir(folder))?;
    }
    let draft = folder.join(".new");
    engine.disk.apply(Op::Remove(&draft))?;
    engine.disk.apply(Op::Write { path: &draft, bytes: text.as_bytes(), executable: false })?;
    engine.flush(std::slice::from_ref(&draft))?;
    engine.rename(&draft, file)
}

/// What else the user has put beside it stays.
pub(super) fn remove(engine: &Engine<'_>, root: &Root, file: &Path) -> io::Result<()> {
    engine.disk.apply(Op::Remove(file))?;
    file.parent().map_or(Ok(()), |folder| engine.disk.apply(Op::RemoveDir(folder)))?;
    work::remove_empty_shelves(engine, root, FOLDER)
}

/// Says whether there were any.
pub(super) fn remove_all(engine: &Engine<'_>, root: &Root) -> io::Result<bool> {
    let shelves = work::shelves(root, FOLDER);
    shelves.iter().try_for_each(|shelf| engine.disk.apply(Op::Remove(shelf)))?;
    Ok(!shelves.is_empty())
}
