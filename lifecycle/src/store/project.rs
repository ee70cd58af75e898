//! What a project is: its git repository, worktrees included, else its folder.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use loopx_platform::resolve;

/// The folder that stands for the project which holds `folder`, with links resolved.
pub(crate) fn identify(folder: &Path) -> PathBuf {
    let real = resolve(folder).unwrap_or_else(|_| folder.to_owned());
    let top = real.ancestors().find(|above| above.join(".git").exists());
    top.map(|top| main_checkout(top).unwrap_or_else(|| top.to_owned())).unwrap_or(real)
}

/// Whether a caller in `here` is inside `project`. A project without git has no top to find.
pub(crate) fn contains(project: &Path, here: &Path) -> bool {
    let own = identify(here);
    own == project || !own.join(".git").exists() && own.starts_with(project)
}

/// A worktree's `.git` is a file that leads to the repository which all of them share.
fn main_checkout(top: &Path) -> Option<PathBuf> {
    let pointer = fs_err::read_to_string(top.join(".git")).ok()?;
    let own = top.join(pointer.strip_prefix("gitdir:")?.trim());
    let common =
        resolve(&own.join(fs_err::read_to_string(own.join("commondir")).ok()?.trim())).ok()?;
    if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) }
}

/// When `project` was made: first its repository, then its folder, as far as the system knows.
/// A move keeps these times, and a new clone at the same path has others.
pub(crate) fn made_at(project: &Path) -> impl Iterator<Item = Timestamp> {
    let times = [project.join(".git"), project.to_owned()].into_iter();
    times.filter_map(|path| loopx_platform::made_at(&path)?.try_into().ok())
}
