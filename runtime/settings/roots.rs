//! Which folder a command works on.

use std::path::{Path, PathBuf};

use loopx_installer::bundled::CodexRoots;
use loopx_installer::hosts::{self, Host, ScannedRoot, Surroundings};
use loopx_installer::{Root, ego};

use super::failure::{Code, Failure};
use super::hints::Hints;
use crate::process::{Process, Variable};

/// `.agents/skills` under a home or a project.
pub(super) fn agents_root(top: &Path) -> PathBuf {
    top.join(hosts::SHARED_FOLDER).join("skills")
}

pub(super) fn codex_roots(process: &Process) -> CodexRoots {
    with_surroundings(process, |around| CodexRoots {
        own: hosts::CODEX.own_folder(around).map(|folder| folder.join("skills")),
        shared: hosts::CODEX.personal_root(around),
    })
}

/// What `host` searches when it is started in the current folder.
pub(super) fn scanned_by(process: &Process, host: &Host) -> Vec<ScannedRoot> {
    let (here, top) = (process.absolute(Path::new(".")).ok(), process.project().ok());
    with_surroundings(process, |around| {
        host.scanned_roots(around, here.as_deref().zip(top.as_deref()))
    })
}

/// The root for the bundled skills that the flag or the environment names.
pub(super) fn named_root<'a>(process: &'a Process, flag: Option<&'a Path>) -> Option<&'a Path> {
    flag.or(process.variable(Variable::SkillsDir).map(Path::new))
}

/// `path` is `None` where it would have been in a home, and there is none.
pub(super) fn open(process: &Process, path: Option<&Path>) -> Result<Root, Failure> {
    let path = path.ok_or_else(|| {
        Failure::new(Code::SkillsDirNotConfigured, "there is no home folder to hold the skills")
            .advise("name a folder with `--skills-dir`")
    })?;
    let path = process.absolute(path).map_err(|error| {
        Failure::new(Code::InvalidSkillsDir, error).advise("give `--skills-dir` an absolute path")
    })?;
    let root =
        Root::new(&path).map_err(|error| Hints::new(process, false).explain(&error, &path))?;
    if process.dirs.home.as_ref().is_some_and(|home| ego::is_in_bundle(home, &root)) {
        let cause = format_args!("`{}` lies in the Ego browser's own files", path.display());
        return Err(Failure::new(Code::InvalidSkillsDir, cause)
            .advise("name the folder that holds the skills, not one skill"));
    }
    Ok(root)
}

/// `named` says that the flag or the environment gave `root`.
pub(super) fn ego_scope(process: &Process, root: &Root, named: bool) -> Option<ego::Scope> {
    Some(ego::Scope::new(process.dirs.home.as_ref()?, &codex_roots(process), root, named))
}

pub(super) fn claude_root(process: &Process) -> Option<PathBuf> {
    with_surroundings(process, |around| hosts::CLAUDE_CODE.personal_root(around))
}

/// Lends what says where this user's hosts are.
pub(super) fn with_surroundings<T>(
    process: &Process,
    look: impl FnOnce(Surroundings<'_>) -> T,
) -> T {
    let variable =
        |name: &str| process.absolute(Path::new(process.variable(Variable::named(name)?)?)).ok();
    look(Surroundings { home: process.dirs.home.as_deref(), variable: &variable })
}
