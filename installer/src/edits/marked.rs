//! The files with conflict markers, which lie in the work folder until the user has resolved them.
//!
//! Each has a folder named after the three sides of its conflict, so that a resolution is never
//! taken for that of another. Its name has a suffix, so that no host loads it.

use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::{Digest, RelPath, SkillId};
use loopx_platform::Op;

use crate::Root;
use crate::engine::{Engine, put_back, work};
use crate::tree::walk::{self, Kind, View};
use crate::tree::{Seen, read_stored};

const FOLDER: &str = "conflicts-v1";
/// Beside a marked file: the digest of the version that was installed when the conflict arose.
const INSTALLED: &str = ".installed";

/// A marked file to write.
#[derive(Debug)]
pub(crate) struct Mark {
    pub(crate) file: PathBuf,
    pub(crate) text: String,
    /// The content digest of the skill as the ledger has it.
    pub(crate) installed: Option<Digest>,
}

/// A marked file whose resolution a merge has used, with the digest of what it read.
pub(crate) struct Resolved {
    pub(crate) file: PathBuf,
    pub(super) read: Digest,
}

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
pub(super) fn write(
    engine: &Engine<'_>,
    root: &Root,
    Mark { file, text, installed }: &Mark,
) -> io::Result<()> {
    let shelf = work::prepare_shelf(engine, root, FOLDER, &mut Vec::new())?;
    let folder = file.parent().unwrap_or(&shelf);
    if !work::is_real_folder(folder) {
        engine.disk.apply(Op::CreateDir(folder))?;
    }
    let (draft, version) = (folder.join(".new"), installed.map(|digest| digest.to_string()));
    let note = version.map(|version| (folder.join(INSTALLED), version));
    for (path, text) in note.iter().map(|(path, text)| (path, text)).chain([(&draft, text)]) {
        engine.disk.apply(Op::Remove(path))?;
        engine.disk.apply(Op::Write { path, bytes: text.as_bytes(), executable: false })?;
    }
    engine.flush(std::slice::from_ref(&draft))?;
    engine.rename(&draft, file)
}

/// Deletes marked files whose resolutions are installed. One that has changed since it was read
/// stays, and so does what else the user has put beside it.
pub(super) fn remove(engine: &Engine<'_>, root: &Root, files: &[Resolved]) -> io::Result<()> {
    for Resolved { file, read } in files {
        let Some(folder) = file.parent() else { continue };
        // Under another name no editor saves to it between the check and the deletion.
        let aside = folder.join(".taken");
        engine.rename(file, &aside)?;
        if read_stored(&aside).is_ok_and(|bytes| Digest::of(&bytes) == *read) {
            engine.disk.apply(Op::Remove(&aside))?;
            engine.disk.apply(Op::Remove(&folder.join(INSTALLED)))?;
            let _ = engine.disk.apply(Op::RemoveDir(folder));
        } else {
            put_back(engine, &aside, file)?;
        }
    }
    work::remove_empty_shelves(engine, root, FOLDER)
}

/// Every marked file, and whatever else the user has put among them.
pub(crate) fn all(root: &Root) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for shelf in work::shelves(root, FOLDER) {
        let items = walk::list(&shelf, View::Live, false)?.unwrap_or_default().into_iter();
        let items = items.filter(|it| it.kind != Kind::Folder && it.name.file_name() != INSTALLED);
        files.extend(items.map(|item| item.path));
    }
    Ok(files)
}

/// The skill that a marked file is about, and the version that was installed when it was written,
/// where that is known.
pub(crate) fn subject(file: &Path) -> Option<(SkillId, Option<Digest>)> {
    let folder = file.parent().filter(|_| file.extension().is_some_and(|it| it == "conflict"))?;
    let id = folder.file_name()?.to_str()?.split('.').next()?.parse().ok()?;
    let note = Seen::with_bytes(&folder.join(INSTALLED)).ok().and_then(|(_, bytes)| bytes);
    Some((id, note.and_then(|bytes| Digest::from_hex(str::from_utf8(&bytes).ok()?))))
}

pub(crate) fn remove_all(engine: &Engine<'_>, root: &Root) -> io::Result<()> {
    work::shelves(root, FOLDER).iter().try_for_each(|shelf| engine.disk.apply(Op::Remove(shelf)))
}
