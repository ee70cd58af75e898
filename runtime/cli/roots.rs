//! Which folder a command works on.

use std::path::{Path, PathBuf};

use loopx_installer::bundled::CodexRoots;
use loopx_installer::hosts::Surroundings;
use loopx_installer::{Root, ego};

use super::failure::{Code, Failure};
use super::hints::Hints;
use crate::process::{Process, Variable};

/// `.agents/skills` under a home or a project.
pub(super) fn agents_root(top: &Path) -> PathBuf {
    top.join(".agents").join("skills")
}

/// `skills` in a host's own folder, which `variable` moves from its place in the home.
pub(super) fn host_root(process: &Process, variable: Variable, folder: &str) -> Option<PathBuf> {
    let own = match process.variable(variable) {
        Some(moved) => process.absolute(Path::new(moved)).ok()?,
        None => process.dirs.home.as_ref()?.join(folder),
    };
    Some(own.join("skills"))
}

pub(super) fn codex_roots(process: &Process) -> CodexRoots {
    CodexRoots {
        own: host_root(process, Variable::CodexHome, ".codex"),
        shared: process.dirs.home.as_deref().map(agents_root),
    }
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
    host_root(process, Variable::ClaudeConfigDir, ".claude")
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
