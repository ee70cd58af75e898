//! The agent hosts, and where each one looks for skills.

use std::path::{Path, PathBuf};

/// The folder whose `skills` holds the one real copy, in a project and in the home.
pub const SHARED_FOLDER: &str = ".agents";

#[derive(Debug, PartialEq, Eq)]
pub struct Host {
    pub id: &'static str,
    /// Its folder in a project, which holds `skills`. A host with [`SHARED_FOLDER`] here scans
    /// that in the home too.
    project: &'static str,
    /// Its own folder in the home. Where that exists, the host counts as installed.
    own: &'static str,
    /// A variable, and the start of `own` that it replaces.
    moved_by: Option<(&'static str, &'static str)>,
}

const fn host(id: &'static str, project: &'static str, own: &'static str) -> Host {
    Host { id, project, own, moved_by: None }
}

const XDG: (&str, &str) = ("XDG_CONFIG_HOME", ".config");

#[rustfmt::skip]
pub static HOSTS: &[Host] = &[
    host("amp", SHARED_FOLDER, ".config/amp").moved_by(XDG),
    host("antigravity", SHARED_FOLDER, ".gemini/antigravity"),
    host("claude-code", ".claude", ".claude").moved_by(("CLAUDE_CONFIG_DIR", ".claude")),
    host("cline", SHARED_FOLDER, ".cline"),
    host("codex", SHARED_FOLDER, ".codex").moved_by(("CODEX_HOME", ".codex")),
    host("cursor", SHARED_FOLDER, ".cursor"),
    host("droid", SHARED_FOLDER, ".factory"),
    host("gemini-cli", SHARED_FOLDER, ".gemini").moved_by(("GEMINI_CLI_HOME", "")),
    host("github-copilot", SHARED_FOLDER, ".copilot"),
    host("goose", ".goose", ".config/goose").moved_by(XDG),
    host("hermes-agent", ".hermes", ".hermes").moved_by(("HERMES_HOME", ".hermes")),
    host("kiro-cli", ".kiro", ".kiro"),
    host("openclaw", "", ".openclaw"),
    host("opencode", SHARED_FOLDER, ".config/opencode").moved_by(XDG),
    host("qwen-code", ".qwen", ".qwen"),
    host("windsurf", ".windsurf", ".codeium/windsurf"),
];

/// What says where this user's hosts are.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub home: Option<&'a Path>,
    /// The absolute folder that a variable names.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
}

impl Host {
    const fn moved_by(self, variable: (&'static str, &'static str)) -> Self {
        Self { moved_by: Some(variable), ..self }
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.id == id)
    }

    pub fn scans_shared_folder(&self) -> bool {
        self.project == SHARED_FOLDER
    }

    pub fn own_folder(&self, around: Surroundings<'_>) -> Option<PathBuf> {
        let moved = self.moved_by.and_then(|(name, start)| {
            Some(under(&(around.variable)(name)?, self.own.strip_prefix(start)?))
        });
        moved.or_else(|| Some(under(around.home?, self.own)))
    }

    pub fn is_installed(&self, around: Surroundings<'_>) -> bool {
        self.own_folder(around).is_some_and(|folder| folder.is_dir())
    }

    /// Where it is served in the project at `top`.
    pub fn project_root(&self, top: &Path) -> PathBuf {
        under(top, self.project).join("skills")
    }

    /// Where it is served in every project.
    pub fn personal_root(&self, around: Surroundings<'_>) -> Option<PathBuf> {
        if self.scans_shared_folder() {
            return Some(self.project_root(around.home?));
        }
        Some(self.own_folder(around)?.join("skills"))
    }
}

fn under(top: &Path, inner: &str) -> PathBuf {
    inner
        .split('/')
        .filter(|part| !part.is_empty())
        .fold(top.to_owned(), |path, part| path.join(part))
}
