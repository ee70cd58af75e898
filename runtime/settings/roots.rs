//! Which folder a command works on.

use std::io;
use std::path::{Path, PathBuf};

use loopx_installer::bundled::PersonalRoots;
use loopx_installer::hosts::{self, Host, HostSettings, Inventory, ScannedRoot, Surroundings};
use loopx_installer::skills::Place;
use loopx_installer::{Error, Root};
use loopx_manifests::{lockfile, vercel};

use super::{Process, Variable};

/// `.agents/skills` under a home or a project.
pub(crate) fn agents_root(top: &Path) -> PathBuf {
    top.join(hosts::SHARED_FOLDER).join("skills")
}

/// The nearest folder with a lock file, up to the top of the git checkout; else that top; else the
/// current folder.
pub(crate) fn project(process: &Process) -> io::Result<PathBuf> {
    nearest_with(process, &[lockfile::FILE_NAME])
}

/// [`project`], where the lock file of Vercel's `skills` counts too.
pub(crate) fn project_to_import(process: &Process) -> io::Result<PathBuf> {
    nearest_with(process, &[lockfile::FILE_NAME, vercel::Format::Project.file_name()])
}

fn nearest_with(process: &Process, files: &[&str]) -> io::Result<PathBuf> {
    let here = process.here()?;
    // The personal lock file lies in `.agents`, and an installed skill may have brought one along.
    let outside = here.ancestors().filter(|it| it.ends_with(hosts::SHARED_FOLDER)).last();
    let has_file = |folder: &Path| {
        outside.is_none_or(|shared| !folder.starts_with(shared))
            && (folder == here || Some(folder) != process.dirs.home.as_deref())
            && files
                .iter()
                .map(|it| folder.join(it))
                .any(|it| it.exists() && !loopx_platform::is_planted(&it))
    };
    let top = here.ancestors().find(|above| has_file(above) || above.join(".git").exists());
    Ok(top.unwrap_or(&here).to_owned())
}

/// The lock file of Vercel's `skills` in `folder`, where we have none beside it.
pub(crate) fn unimported(folder: &Path, format: vercel::Format) -> Option<PathBuf> {
    Some(folder.join(format.file_name()))
        .filter(|it| it.exists() && !folder.join(lockfile::FILE_NAME).exists())
}

/// The project's lock file and the personal one, each if it exists.
pub(crate) fn lock_files(process: &Process) -> [Option<PathBuf>; 2] {
    let personal = process.dirs.home.as_ref().map(|home| home.join(hosts::SHARED_FOLDER));
    [project(process).ok(), personal]
        .map(|top| Some(top?.join(lockfile::FILE_NAME)).filter(|it| it.exists()))
}

/// What the hosts would load in the project at `top`, or without one in any folder.
pub(crate) fn inventory(process: &Process, top: Option<&Path>) -> Result<Inventory, Error> {
    // The home's `.agents` is the personal one.
    let top = top.filter(|top| Some(*top) != process.dirs.home.as_deref());
    with_surroundings(process, |around| {
        Ok(hosts::inventory(&HostSettings::read(around, top)?, around, top))
    })
}

pub(crate) fn personal(process: &Process) -> PersonalRoots {
    let named = named_root(process, None).and_then(|path| process.absolute(path).ok());
    with_surroundings(process, |around| PersonalRoots::of(around, named))
}

/// [`personal`], with the roots of every host.
pub(crate) fn all_personal(process: &Process) -> PersonalRoots {
    with_surroundings(process, |around| personal(process).and_all_hosts(around))
}

/// What `host` searches when it is started in the current folder.
pub(crate) fn scanned_by(process: &Process, host: &Host) -> Vec<ScannedRoot> {
    let (here, top) = (process.here().ok(), process.checkout().ok());
    with_surroundings(process, |around| {
        host.scanned_roots(around, here.as_deref().zip(top.as_deref()))
    })
}

/// The root for the bundled skills that the flag or the environment names.
pub(crate) fn named_root<'a>(process: &'a Process, flag: Option<&'a Path>) -> Option<&'a Path> {
    flag.or(process.variable(Variable::SkillsDir).map(Path::new))
}

/// Calls `look` with the home and the variables that locate this user's hosts.
pub(crate) fn with_surroundings<T>(
    process: &Process,
    look: impl FnOnce(Surroundings<'_>) -> T,
) -> T {
    let variable = |name: &str| process.host_folder(name);
    look(Surroundings { home: process.dirs.home.as_deref(), variable: &variable })
}

/// The usual root of the bundled skills for `host`.
pub(crate) fn bundled_root(process: &Process, host: &Host) -> Option<PathBuf> {
    if *host == hosts::CODEX {
        return personal(process).codex.default_root().map(Path::to_owned);
    }
    with_surroundings(process, |around| host.personal_root(around))
}

/// The place that `root` belongs to: the project at `top`, or without one the user's own.
pub(crate) fn place(process: &Process, root: Root, top: Option<&Path>) -> Result<Place, Error> {
    with_surroundings(process, |around| match top {
        Some(top) => Place::project(root, top, around),
        None => Place::personal(root, around),
    })
}
