//! The agent hosts, and where each one looks for skills.

pub mod probe;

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
    /// A variable, and the start of a path in the home that it replaces for this host.
    moved_by: Option<(&'static str, &'static str)>,
    /// Known for the hosts that can be asked what they load.
    pub scan: Option<&'static Scan>,
}

/// How a host finds skills, as seen by running it.
#[derive(Debug, PartialEq, Eq)]
pub struct Scan {
    pub(crate) probe: Probe,
    /// Roots in the home.
    personal: &'static [&'static str],
    /// A variable that names one more folder with a `skills`.
    added_by: Option<&'static str>,
    /// Roots in the folder where it starts.
    project: &'static [&'static str],
    /// Whether the folders above that one count too, up to the project's top.
    climbs: bool,
    /// How many folders below a root a skill may lie.
    pub(crate) depth: usize,
    pub(crate) enters_hidden_folders: bool,
    /// Whether one root always wins a name that several have.
    pub(crate) ranks_roots: bool,
    /// What makes it pass over a skill.
    pub(crate) rejects: &'static [Flaw],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    Codex,
    ClaudeCode,
    OpenCode,
    Gemini,
}

/// Something about a `SKILL.md` that some hosts forgive and others do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    ByteOrderMark,
    Encoding,
    FileName,
    FrontMatter,
    LeadingBlanks,
    Linked,
    LongName,
    NoDescription,
    NoName,
}

/// A folder that a host searches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScannedRoot {
    pub path: PathBuf,
    pub is_personal: bool,
}

const fn host(id: &'static str, project: &'static str, own: &'static str) -> Host {
    Host { id, project, own, moved_by: None, scan: None }
}

const XDG: (&str, &str) = ("XDG_CONFIG_HOME", ".config");

const CLAUDE_CODE_SCAN: Scan = Scan {
    probe: Probe::ClaudeCode,
    personal: &[".claude/skills"],
    added_by: None,
    project: &[".claude/skills"],
    climbs: true,
    depth: 1,
    enters_hidden_folders: true,
    ranks_roots: true,
    rejects: &[Flaw::FileName],
};

const CODEX_SCAN: Scan = Scan {
    probe: Probe::Codex,
    personal: &[".codex/skills", ".agents/skills"],
    added_by: None,
    project: &[".agents/skills", ".codex/skills"],
    climbs: true,
    depth: 6,
    enters_hidden_folders: false,
    ranks_roots: false,
    rejects: &[
        Flaw::ByteOrderMark,
        Flaw::Encoding,
        Flaw::FileName,
        Flaw::FrontMatter,
        Flaw::LeadingBlanks,
        Flaw::Linked,
        Flaw::LongName,
        Flaw::NoDescription,
    ],
};

const GEMINI_SCAN: Scan = Scan {
    probe: Probe::Gemini,
    personal: &[".agents/skills", ".gemini/skills"],
    added_by: None,
    project: &[".agents/skills", ".gemini/skills"],
    climbs: false,
    depth: 1,
    enters_hidden_folders: false,
    ranks_roots: true,
    rejects: &[Flaw::FileName, Flaw::LeadingBlanks, Flaw::NoDescription, Flaw::NoName],
};

const OPENCODE_SCAN: Scan = Scan {
    probe: Probe::OpenCode,
    personal: &[
        ".agents/skills",
        ".claude/skills",
        ".opencode/skills",
        ".opencode/skill",
        ".config/opencode/skills",
        ".config/opencode/skill",
    ],
    added_by: Some("OPENCODE_CONFIG_DIR"),
    project: &[".agents/skills", ".claude/skills", ".opencode/skills", ".opencode/skill"],
    climbs: true,
    // It has no limit that we know of.
    depth: 32,
    enters_hidden_folders: true,
    ranks_roots: false,
    rejects: &[Flaw::FileName, Flaw::FrontMatter, Flaw::LeadingBlanks, Flaw::NoName],
};

#[rustfmt::skip]
pub const CLAUDE_CODE: Host = host("claude-code", ".claude", ".claude")
    .moved_by(("CLAUDE_CONFIG_DIR", ".claude")).scanning(&CLAUDE_CODE_SCAN);
#[rustfmt::skip]
pub const CODEX: Host = host("codex", SHARED_FOLDER, ".codex")
    .moved_by(("CODEX_HOME", ".codex")).scanning(&CODEX_SCAN);
#[rustfmt::skip]
pub const GEMINI_CLI: Host = host("gemini-cli", SHARED_FOLDER, ".gemini")
    .moved_by(("GEMINI_CLI_HOME", "")).scanning(&GEMINI_SCAN);
#[rustfmt::skip]
pub const OPENCODE: Host = host("opencode", SHARED_FOLDER, ".config/opencode")
    .moved_by(XDG).scanning(&OPENCODE_SCAN);

#[rustfmt::skip]
pub static HOSTS: &[Host] = &[
    host("amp", SHARED_FOLDER, ".config/amp").moved_by(XDG),
    host("antigravity", SHARED_FOLDER, ".gemini/antigravity"),
    CLAUDE_CODE,
    host("cline", SHARED_FOLDER, ".cline"),
    CODEX,
    host("cursor", SHARED_FOLDER, ".cursor"),
    host("droid", SHARED_FOLDER, ".factory"),
    GEMINI_CLI,
    host("github-copilot", SHARED_FOLDER, ".copilot"),
    host("goose", ".goose", ".config/goose").moved_by(XDG),
    host("hermes-agent", ".hermes", ".hermes").moved_by(("HERMES_HOME", ".hermes")),
    host("kiro-cli", ".kiro", ".kiro"),
    host("openclaw", "", ".openclaw"),
    OPENCODE,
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

    const fn scanning(self, scan: &'static Scan) -> Self {
        Self { scan: Some(scan), ..self }
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.id == id)
    }

    /// The environment variables that move or add to this host's folders.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        let added = self.scan.and_then(|scan| scan.added_by);
        self.moved_by.map(|(name, _)| name).into_iter().chain(added)
    }

    pub fn scans_shared_folder(&self) -> bool {
        self.project == SHARED_FOLDER
    }

    pub fn own_folder(&self, around: Surroundings<'_>) -> Option<PathBuf> {
        self.in_home(self.own, around)
    }

    /// Its own folder as people write it, for where there is no home.
    pub fn usual_folder(&self) -> PathBuf {
        under(Path::new("~"), self.own)
    }

    fn in_home(&self, inner: &str, around: Surroundings<'_>) -> Option<PathBuf> {
        let moved = self.moved_by.and_then(|(name, start)| {
            Some(under(&(around.variable)(name)?, inner.strip_prefix(start)?))
        });
        moved.or_else(|| Some(under(around.home?, inner)))
    }

    /// What it searches when it starts in `start`: that folder, and the top of its project.
    pub fn scanned_roots(
        &self,
        around: Surroundings<'_>,
        start: Option<(&Path, &Path)>,
    ) -> Vec<ScannedRoot> {
        let Some(scan) = self.scan else { return Vec::new() };
        let added = scan.added_by.and_then(around.variable).map(|folder| folder.join("skills"));
        let personal = scan.personal.iter().filter_map(|inner| self.in_home(inner, around));
        let folders = start.into_iter().flat_map(|(here, top)| {
            let top = if scan.climbs { top } else { here };
            here.ancestors().take_while(move |folder| folder.starts_with(top))
        });
        let project =
            folders.flat_map(|folder| scan.project.iter().map(|inner| under(folder, inner)));
        personal
            .chain(added)
            .map(|path| ScannedRoot { path, is_personal: true })
            .chain(project.map(|path| ScannedRoot { path, is_personal: false }))
            .collect()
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
