//! The renames that publish one step, with the ways round filesystems that lack some.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_manifests::EntryName;
use loopx_manifests::journal::Step;
use loopx_platform::Op;

use super::work::is_real_folder;
use super::{Engine, Generation};
use crate::tree::walk;

/// Parks what is live and puts what is staged in its place. Adds to `dirty` the folders that
/// changed, other than the root and the generation.
pub(super) fn publish(
    engine: &Engine<'_>,
    generation: &Generation,
    step: &Step,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<()> {
    let (live, staged) = (generation.live(&step.name), generation.staged(&step.name));
    if step.before.is_some() {
        if step.after.is_some() && try_exchange(engine, &staged, &live)? {
            return engine.rename(&staged, &generation.parked(&step.name));
        }
        park(engine, generation, &step.name, dirty)?;
    }
    if step.after.is_some() {
        engine.rename(&staged, &live)?;
    }
    Ok(())
}

/// Says whether the filesystem could do it.
pub(super) fn try_exchange(engine: &Engine<'_>, a: &Path, b: &Path) -> io::Result<bool> {
    match engine.disk.apply(Op::Exchange(a, b)) {
        Err(error)
            if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::CrossesDevices) =>
        {
            Ok(false)
        }
        result => result.map(|()| true),
    }
}

fn park(
    engine: &Engine<'_>,
    generation: &Generation,
    name: &EntryName,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<()> {
    let (live, parked) = (generation.live(name), generation.parked(name));
    match engine.rename(&live, &parked) {
        Err(error) if is_pinned(&error, &live) => {
            let gathered = generation.gathered(name);
            gather(engine, &live, &gathered)?;
            engine.rename(&gathered, &parked)?;
            let inner = walk::list(&parked, walk::View::Live, true)?.unwrap_or_default();
            dirty.extend(
                inner
                    .into_iter()
                    .filter(|item| item.kind == walk::Kind::Folder)
                    .map(|item| item.path),
            );
            dirty.push(parked);
            Ok(())
        }
        result => result,
    }
}

/// Overlayfs cannot rename a folder of a lower layer, but it can rename the files in one.
fn is_pinned(error: &io::Error, path: &Path) -> bool {
    error.kind() == ErrorKind::CrossesDevices && is_real_folder(path)
}

/// Moves a folder piece by piece. `SKILL.md` goes first, so that hosts see no skill rather than
/// part of one. Nothing is copied and deleted, so a concurrent edit cannot be lost.
fn gather(engine: &Engine<'_>, from: &Path, to: &Path) -> io::Result<()> {
    engine.disk.apply(Op::CreateDir(to))?;
    for name in skill_file_first(from)? {
        let (from, to) = (from.join(&name), to.join(&name));
        match engine.rename(&from, &to) {
            Err(error) if is_pinned(&error, &from) => gather(engine, &from, &to)?,
            result => result?,
        }
    }
    engine.disk.apply(Op::CopyAttributes { from, to })?;
    engine.disk.apply(Op::RemoveDir(from))
}

/// Undoes an unfinished [`gather`]. What has been replaced meanwhile stays in `from`.
pub(super) fn scatter(
    engine: &Engine<'_>,
    from: &Path,
    to: &Path,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<()> {
    if !walk::exists(to)? {
        return put_back(engine, from, to);
    }
    if is_real_folder(from) && is_real_folder(to) {
        for name in skill_file_first(from)?.into_iter().rev() {
            scatter(engine, &from.join(&name), &to.join(&name), dirty)?;
        }
        dirty.push(to.to_owned());
        if walk::names(from)?.is_empty() {
            engine.disk.apply(Op::RemoveDir(from))?;
        }
    }
    Ok(())
}

/// Leaves `from` where it is if the user has just taken the name, or deleted the folder above it.
pub(crate) fn put_back(engine: &Engine<'_>, from: &Path, to: &Path) -> io::Result<()> {
    match engine.rename(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            Ok(())
        }
        result => result,
    }
}

fn skill_file_first(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = walk::names(folder)?;
    names.sort_by_key(|name| !walk::is_skill_file(&name.to_string_lossy()));
    Ok(names)
}
