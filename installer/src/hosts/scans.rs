//! How each host that can be asked finds its skills, as seen by running it.

/// How a host finds skills.
#[derive(Debug, PartialEq, Eq)]
pub struct Scan {
    pub(super) probe: Probe,
    /// Roots in the home. Where roots are ranked, the earlier one wins.
    pub(super) personal: &'static [&'static str],
    /// A variable that names one more folder with a `skills`.
    pub(super) added_by: Option<&'static str>,
    /// Roots in the folder where it starts.
    pub(super) project: &'static [&'static str],
    /// Whether the folders above that one count too, up to the project's top.
    pub(super) climbs: bool,
    /// How many folders below a root a skill may lie.
    pub(super) depth: usize,
    pub(super) enters_hidden_folders: bool,
    /// Whether a `SKILL.md` inside a skill is another skill.
    pub(super) enters_skills: bool,
    pub(super) winner: Winner,
    /// What makes it pass over a skill.
    pub(super) rejects: &'static [Flaw],
    pub(super) budget: Option<Budget>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Probe {
    Codex,
    ClaudeCode,
    Copilot,
    Gemini,
    OpenClaw,
    OpenCode,
    Qwen,
}

/// Which skill a host takes where several roots have one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Winner {
    Personal,
    Project,
    /// It takes them all, or any one.
    None,
}

/// The room that a host gives to the list of skills in each chat, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Budget {
    /// The host takes a share of the model's context. This is for 200,000 tokens of 4 characters.
    pub(super) whole: usize,
    /// Where it cuts one description.
    pub(super) each: usize,
    pub(super) lists_paths: bool,
    /// Whether it knows `when_to_use` and `disable-model-invocation`.
    pub(super) has_own_keys: bool,
}

/// Something about a skill that some hosts forgive and others do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    BareReturns,
    ByteOrderMark,
    Encoding,
    FileName,
    FrontMatter,
    LeadingBlanks,
    /// Its `SKILL.md` is a link.
    Linked,
    /// Its folder is a link, in a project.
    LinkedFolder,
    LongDescription,
    LongName,
    /// Its front matter is YAML only once a value is put in quotes.
    LooseYaml,
    NoDescription,
    NoName,
    NonAsciiName,
    SpacedName,
}

/// Stands in for a host whose way of searching is not known.
pub(super) const PLAIN: Scan = Scan {
    probe: Probe::Codex,
    personal: &[],
    added_by: None,
    project: &[],
    climbs: false,
    depth: 1,
    enters_hidden_folders: false,
    enters_skills: true,
    winner: Winner::None,
    rejects: &[Flaw::FileName],
    budget: None,
};

pub(super) const CLAUDE_CODE: Scan = Scan {
    probe: Probe::ClaudeCode,
    personal: &[".claude/skills"],
    project: &[".claude/skills"],
    climbs: true,
    enters_hidden_folders: true,
    winner: Winner::Personal,
    budget: Some(Budget { whole: 8_000, each: 1_536, lists_paths: false, has_own_keys: true }),
    ..PLAIN
};

pub(super) const CODEX: Scan = Scan {
    probe: Probe::Codex,
    personal: &[".codex/skills", ".agents/skills"],
    project: &[".agents/skills", ".codex/skills"],
    climbs: true,
    depth: 6,
    rejects: &[
        Flaw::BareReturns,
        Flaw::ByteOrderMark,
        Flaw::Encoding,
        Flaw::FileName,
        Flaw::FrontMatter,
        Flaw::LeadingBlanks,
        Flaw::Linked,
        Flaw::LongName,
        Flaw::NoDescription,
    ],
    budget: Some(Budget { whole: 16_000, each: 1_024, lists_paths: true, has_own_keys: false }),
    ..PLAIN
};

pub(super) const COPILOT: Scan = Scan {
    probe: Probe::Copilot,
    personal: &[".copilot/skills", ".agents/skills"],
    project: &[".github/skills", ".agents/skills", ".claude/skills"],
    climbs: true,
    // It goes at least this deep.
    depth: 12,
    enters_skills: false,
    winner: Winner::Project,
    rejects: &[
        Flaw::BareReturns,
        Flaw::Encoding,
        Flaw::FileName,
        Flaw::FrontMatter,
        Flaw::LeadingBlanks,
        Flaw::LongDescription,
        Flaw::LongName,
        Flaw::LooseYaml,
        Flaw::NonAsciiName,
    ],
    ..PLAIN
};

pub(super) const GEMINI: Scan = Scan {
    probe: Probe::Gemini,
    personal: &[".agents/skills", ".gemini/skills"],
    project: &[".agents/skills", ".gemini/skills"],
    winner: Winner::Project,
    rejects: &[Flaw::FileName, Flaw::LeadingBlanks, Flaw::NoDescription, Flaw::NoName],
    ..PLAIN
};

/// Its project is its workspace, wherever it starts.
pub(super) const OPENCLAW: Scan = Scan {
    probe: Probe::OpenClaw,
    personal: &[".agents/skills", ".openclaw/skills"],
    project: &["skills", ".agents/skills"],
    depth: 6,
    enters_skills: false,
    winner: Winner::Project,
    rejects: &[
        Flaw::Encoding,
        Flaw::FileName,
        Flaw::FrontMatter,
        Flaw::LeadingBlanks,
        Flaw::LinkedFolder,
        Flaw::NoDescription,
    ],
    ..PLAIN
};

pub(super) const OPENCODE: Scan = Scan {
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
    rejects: &[Flaw::FileName, Flaw::FrontMatter, Flaw::LeadingBlanks, Flaw::NoName],
    ..PLAIN
};

pub(super) const QWEN: Scan = Scan {
    probe: Probe::Qwen,
    personal: &[".qwen/skills", ".agents/skills"],
    project: &[".qwen/skills", ".agents/skills"],
    enters_hidden_folders: true,
    winner: Winner::Project,
    rejects: &[
        Flaw::Encoding,
        Flaw::FileName,
        Flaw::LeadingBlanks,
        Flaw::NoDescription,
        Flaw::NoName,
        Flaw::SpacedName,
    ],
    ..PLAIN
};
