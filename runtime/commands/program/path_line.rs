//! The line that puts a folder on `PATH`, and the profile that the user's shell reads.

use std::env;
use std::path::{Path, PathBuf};

use loopx_installer::release::PathLine;
use loopx_platform::{shell_command, user_path};

use crate::settings::{Process, Variable};

pub(crate) fn is_on_path(process: &Process, folder: &Path) -> bool {
    env::split_paths(process.search_path()).any(|entry| entry == folder)
}

/// The command that makes `loopx` work in the shell that is open now.
pub(crate) fn command(process: &Process, folder: &Path) -> String {
    let folder = folder.to_string_lossy();
    if user_path::EXISTS {
        // As an argument, the word is quoted but not called.
        let quoted = shell_command(["=", &format!("{folder};")]);
        format!("$env:Path {quoted} + $env:Path")
    } else if shell(process) == "fish" {
        format!("set -gx PATH {} $PATH", fish_word(&folder))
    } else {
        format!("export PATH={}:\"$PATH\"", shell_command([folder]))
    }
}

/// The `PATH` line to add. `None` if no profile needs it, or none can hold it.
pub(crate) fn wanted(process: &Process, folder: &Path) -> Option<PathLine> {
    let text = folder.to_str().filter(|text| {
        !user_path::EXISTS && !text.contains(|c: char| c == ':' || c.is_control())
    })?;
    let profile = match process.variable(Variable::ShellProfile) {
        Some(named) => process.absolute(Path::new(named)).ok()?,
        None if is_on_path(process, folder) => return None,
        None => default_profile(process)?,
    };
    let line = if profile.extension().is_some_and(|extension| extension == "fish") {
        format!("contains -- {0} $PATH; or set -gx PATH {0} $PATH", fish_word(text))
    } else {
        format!(
            "case \":$PATH:\" in *:{0}:*) ;; *) export PATH={0}:\"$PATH\" ;; esac",
            shell_command([text])
        )
    };
    Some(PathLine { profile, line: format!("{line} # added by loopx") })
}

fn shell(process: &Process) -> &str {
    let program = process.variable(Variable::Shell).map(Path::new);
    program.and_then(|program| program.file_name()?.to_str()).unwrap_or("sh")
}

fn default_profile(process: &Process) -> Option<PathBuf> {
    let home = process.dirs.home.as_deref()?;
    let folder =
        |variable| process.variable(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(match shell(process) {
        // The one file that every zsh reads, login or not.
        "zsh" => folder(Variable::ZshHome).unwrap_or(home.to_owned()).join(".zshenv"),
        "fish" => folder(Variable::XdgConfigHome)
            .unwrap_or(home.join(".config"))
            .join("fish/conf.d/loopx.fish"),
        "csh" | "tcsh" | "nu" => return None,
        // bash reads only the first of these that exists.
        name => [".bash_profile", ".bash_login"]
            .iter()
            .map(|file| home.join(file))
            .find(|file| name == "bash" && file.exists())
            .unwrap_or(home.join(".profile")),
    })
}

fn fish_word(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
