//! Which folder a command works on.

use std::path::{Path, PathBuf};

use loopx_installer::bundled::PersonalRoots;
use loopx_installer::hosts::{self, Host, ScannedRoot, Surroundings};
use loopx_installer::skills::Place;
use loopx_installer::{Error, Root};

use super::{Process, Variable};

/// `.agents/skills` under a home or a project.
pub(crate) fn agents_root(top: &Path) -> PathBuf {
    top.join(hosts::SHARED_FOLDER).join("skills")
}

pub(crate) fn personal(process: &Process) -> PersonalRoots {
    let named = named_root(process, None).and_then(|path| process.absolute(path).ok());
    with_surroundings(process, |around| PersonalRoots::of(around, named))
}

/// What `host` searches when it is started in the current folder.
pub(crate) fn scanned_by(process: &Process, host: &Host) -> Vec<ScannedRoot> {
    let (here, top) = (process.here().ok(), process.project().ok());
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
