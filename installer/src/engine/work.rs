//! The work folder of a root, which holds its generations.
//!
//! It lies beside the root, where no host scans. Where that place is unwritable, on another
//! mount or not trustworthy, it lies inside the root. Both places follow from the root's path,
//! so no stored pointer can lead anywhere else.

use std::io;
use std::path::{Path, PathBuf};

use loopx_platform::{Op, check_writable, is_planted, same_mount};

use super::Engine;
use crate::Root;
use crate::tree::walk::{self, Kind, View};

pub(crate) const WORK_FOLDER: &str = ".loopx-work";
const TOP_FOLDER: &str = ".top";
const IGNORE_FILE: &str = ".gitignore";

/// The work folders that `root` has now.
pub(super) fn existing(root: &Root) -> Vec<PathBuf> {
    let inside = (!root.holds_lock_file()).then(|| root.real().join(WORK_FOLDER));
    beside(root).into_iter().chain(inside).filter(|folder| is_real_folder(folder)).collect()
}

/// Where the next generation of `root` will lie.
pub(crate) fn choose(root: &Root) -> io::Result<PathBuf> {
    let inside = root.real().join(WORK_FOLDER);
    match beside(root)
        .filter(|folder| root.holds_lock_file() || !root.holds_program() && can_hold(folder, root))
    {
        Some(folder) => Ok(folder),
        None if !root.holds_lock_file() && is_free_or_ours(&inside) => Ok(inside),
        None => Err(io::Error::other(format!(
            "`{}` is in the way of loopx's folder for backups",
            inside.display()
        ))),
    }
}

/// Whether the work folder beside `root` is there to be written, or can be made.
pub(super) fn is_usable(root: &Root) -> bool {
    beside(root).is_some_and(|folder| {
        folder.ancestors().find(|above| above.exists()).is_some_and(|it| check_writable(it).is_ok())
    })
}

fn can_hold(folder: &Path, root: &Root) -> bool {
    let nearest = folder.ancestors().find(|above| above.exists());
    nearest.is_some_and(|above| check_writable(above).is_ok() && same_mount(above, root.real()))
}

/// Finds or makes the folder for a new generation, and adds what changed to `dirty`.
pub(super) fn prepare(
    engine: &Engine<'_>,
    root: &Root,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<PathBuf> {
    let folder = choose(root)?;
    engine.create_folders(&folder, dirty)?;
    let ignore = folder.join(IGNORE_FILE);
    if !fs_err::symlink_metadata(&ignore).is_ok_and(|found| found.len() > 0) {
        engine.disk.apply(Op::Remove(&ignore))?;
        engine.disk.apply(Op::Write { path: &ignore, bytes: b"*\n", executable: false })?;
    }
    Ok(folder)
}

/// The shelves called `name`. A shelf is a folder in a work folder that is no generation, such as
/// the log.
pub(crate) fn shelves(root: &Root, name: &str) -> Vec<PathBuf> {
    let all = existing(root).into_iter().map(|folder| folder.join(name));
    all.filter(|shelf| is_real_folder(shelf)).collect()
}

/// Finds or makes the shelf `name`, as private as the root, and adds what changed to `dirty`.
pub(crate) fn prepare_shelf(
    engine: &Engine<'_>,
    root: &Root,
    name: &str,
    dirty: &mut Vec<PathBuf>,
) -> io::Result<PathBuf> {
    let work = prepare(engine, root, dirty)?;
    let shelf = work.join(name);
    if !is_real_folder(&shelf) {
        if walk::exists(&shelf)? {
            let shelf = shelf.display();
            return Err(io::Error::other(format!(
                "`{shelf}` is not loopx's own folder; delete it"
            )));
        }
        engine.disk.apply(Op::CreateDir(&shelf))?;
        dirty.push(work);
    }
    if root.real().is_dir() {
        engine.disk.apply(Op::CopyAttributes { from: root.real(), to: &shelf })?;
    }
    Ok(shelf)
}

/// The folder `name` in the work folder of the project at `top`, if it has one that can be trusted.
pub(super) fn project_shelf(top: &Path, name: &str) -> Option<PathBuf> {
    let shelf = top.join(WORK_FOLDER).join(TOP_FOLDER).join(name);
    let is_ours = |folder: &Path| is_real_folder(folder) && !is_planted(folder);
    shelf.ancestors().take(3).all(is_ours).then_some(shelf)
}

pub(crate) fn remove_empty_shelves(engine: &Engine<'_>, root: &Root, name: &str) -> io::Result<()> {
    for shelf in shelves(root, name) {
        if walk::names(&shelf)?.is_empty() {
            engine.disk.apply(Op::RemoveDir(&shelf))?;
        }
    }
    Ok(())
}

/// Removes work folders that hold no generation.
pub(super) fn remove_empty(engine: &Engine<'_>, root: &Root) -> io::Result<()> {
    for folder in existing(root) {
        if walk::names(&folder)?.iter().all(|name| name == IGNORE_FILE) {
            engine.disk.apply(Op::Remove(&folder))?;
            if let Some(shared) = folder.parent().filter(|above| above.ends_with(WORK_FOLDER)) {
                // Another root may be using it.
                let _ = engine.disk.apply(Op::RemoveDir(shared));
            }
        }
    }
    Ok(())
}

/// Whether a host that scans deeply might reach `folder`.
pub(super) fn is_exposed(root: &Root, folder: &Path) -> bool {
    let above = root.real().parent().unwrap_or(root.real());
    let is_scanned = folder.starts_with(root.real())
        || above.iter().any(|name| name == "skills" || name == "skill");
    is_scanned && !root.holds_program() && !root.holds_lock_file()
}

/// The work folder's usual place, beside `root`. That of a lock file's folder lies inside that folder.
pub(crate) fn beside(root: &Root) -> Option<PathBuf> {
    let (above, name) = if root.holds_lock_file() {
        (root.real(), TOP_FOLDER.as_ref())
    } else {
        (root.real().parent()?, root.real().file_name()?)
    };
    let shared = above.join(WORK_FOLDER);
    let own = shared.join(name);
    (is_free_or_ours(&shared) && is_free_or_ours(&own)).then_some(own)
}

/// Whether `folder` is absent or ours. A link could lead anywhere, and a stranger's could hold any
/// journal.
fn is_free_or_ours(folder: &Path) -> bool {
    match walk::kind(folder, View::Live) {
        Ok(None) => true,
        Ok(Some(Kind::Folder)) => !is_planted(folder),
        _ => false,
    }
}

pub(crate) fn is_real_folder(path: &Path) -> bool {
    matches!(walk::kind(path, View::Live), Ok(Some(Kind::Folder)))
}
