//! The one table of hosts. A row has an id, a name, the skills folder in a project, and the host's
//! own folder in the home. Unless it says more, it follows Vercel's `skills` 1.7.4.
//!
//! A host that reads [`SHARED`] in a project reads it in the home too; any other reads `skills` in
//! its own folder. Several paths are parted by spaces.

use super::Evidence::{Code, Docs, Reports, Run, Table};
use super::{Evidence, Host, Personal, SHARED_ROOT as SHARED, Scan, scans};

const XDG: &[(&str, &str)] = &[("XDG_CONFIG_HOME", ".config")];
const HERMES: &str = if loopx_platform::HAS_APP_DATA { "AppData/Local/hermes" } else { ".hermes" };

#[rustfmt::skip]
pub const CLAUDE_CODE: Host = host("claude-code", "Claude Code", ".claude/skills", ".claude")
    .moved_by(&[("CLAUDE_CONFIG_DIR", ".claude")]).served_unasked().scanning(&scans::CLAUDE_CODE);
#[rustfmt::skip]
pub const CODEX: Host = host("codex", "Codex", SHARED, ".codex")
    .moved_by(&[("CODEX_HOME", ".codex")]).scanning(&scans::CODEX);
#[rustfmt::skip]
pub const GEMINI_CLI: Host = host("gemini-cli", "Gemini CLI", SHARED, ".gemini")
    .moved_by(&[("GEMINI_CLI_HOME", "")]).scanning(&scans::GEMINI);
#[rustfmt::skip]
pub const OPENCODE: Host = host("opencode", "OpenCode", SHARED, ".config/opencode")
    .moved_by(XDG).scanning(&scans::OPENCODE);
/// Stands for every host that reads the shared folder.
pub(crate) const UNIVERSAL: Host = host("universal", "Any that reads .agents/skills", SHARED, "");

#[rustfmt::skip]
pub static HOSTS: &[Host] = &[
    host("adal", "AdaL", ".adal/skills", ".adal"),
    host("aider-desk", "AiderDesk", ".aider-desk/skills", ".aider-desk"),
    host("amp", "Amp", SHARED, ".config/amp").also_reading(".config/agents/skills").moved_by(XDG).known_from(Docs),
    host("antigravity", "Antigravity", SHARED, ".gemini/antigravity").personally(".gemini/config/skills").ignoring_links().known_from(Reports),
    host("antigravity-cli", "Antigravity CLI", SHARED, ".gemini/antigravity-cli").personally(".gemini/config/skills").also_reading(".gemini/skills .gemini/antigravity-cli/skills").known_from(Reports),
    host("astrbot", "AstrBot", "data/skills", ".astrbot").personally(".astrbot/data/skills"),
    host("augment", "Augment", ".augment/skills", ".augment"),
    host("autohand-code", "Autohand Code CLI", ".autohand/skills", ".autohand").moved_by(&[("AUTOHAND_HOME", ".autohand")]),
    host("bob", "IBM Bob", ".bob/skills", ".bob"),
    CLAUDE_CODE,
    host("cline", "Cline", SHARED, ".cline").known_from(Code),
    host("codearts-agent", "CodeArts Agent", ".codeartsdoer/skills", ".codeartsdoer"),
    host("codebuddy", "CodeBuddy", ".codebuddy/skills", ".codebuddy"),
    host("codemaker", "Codemaker", ".codemaker/skills", ".codemaker"),
    host("codestudio", "Code Studio", ".codestudio/skills", ".codestudio"),
    CODEX,
    host("command-code", "Command Code", ".commandcode/skills", ".commandcode"),
    host("continue", "Continue", ".continue/skills", ".continue"),
    host("cortex", "Cortex Code", ".cortex/skills", ".snowflake/cortex"),
    host("crush", "Crush", ".crush/skills", ".config/crush"),
    host("cursor", "Cursor", SHARED, ".cursor").also_reading(".cursor/skills").also_in_project(".cursor/skills").known_from(Docs),
    host("deepagents", "Deep Agents", SHARED, ".deepagents").also_reading(".deepagents/agent/skills"),
    host("devin", "Devin for Terminal", ".devin/skills", ".config/devin").moved_by(XDG),
    host("dexto", "Dexto", SHARED, ".dexto"),
    host("droid", "Droid", SHARED, ".factory").also_reading(".factory/skills").known_from(Code),
    host("eve", "Eve", "agent/skills", "").only_in_projects().ignoring_links(),
    host("firebender", "Firebender", SHARED, ".firebender").also_reading(".firebender/skills"),
    host("forgecode", "ForgeCode", ".forge/skills", ".forge"),
    host("fx", "fx", SHARED, ".fx"),
    GEMINI_CLI,
    host("github-copilot", "GitHub Copilot", SHARED, ".copilot").moved_by(&[("COPILOT_HOME", ".copilot")]).scanning(&scans::COPILOT),
    host("goose", "Goose", SHARED, ".config/goose").moved_by(XDG).once_served_in(".goose/skills").known_from(Docs),
    host("grok", "Grok Build", ".grok/skills", ".grok").moved_by(&[("GROK_HOME", ".grok")]),
    host("hermes-agent", "Hermes Agent", ".hermes/skills", HERMES).moved_by(&[("HERMES_HOME", HERMES), ("LOCALAPPDATA", "AppData/Local")]).personally_only().once_served_in(".hermes/skills").known_from(Code),
    host("iflow-cli", "iFlow CLI", ".iflow/skills", ".iflow"),
    host("inference-sh", "inference.sh", ".inferencesh/skills", ".inferencesh"),
    host("jazz", "Jazz", ".jazz/skills", ".jazz"),
    host("junie", "Junie", ".junie/skills", ".junie"),
    host("kilo", "Kilo Code", SHARED, ".kilo .kilocode").also_reading(".kilo/skills"),
    host("kimchi", "Kimchi", ".kimchi/skills", ".config/kimchi").personally(".config/kimchi/harness/skills"),
    host("kimi-code-cli", "Kimi Code CLI", SHARED, ".kimi-code .kimi"),
    host("kiro-cli", "Kiro CLI", ".kiro/skills", ".kiro").served_unasked().ignoring_links().known_from(Reports),
    host("kode", "Kode", ".kode/skills", ".kode"),
    host("lingma", "Lingma", ".lingma/skills", ".lingma"),
    host("loaf", "Loaf", SHARED, ".loaf"),
    host("mcpjam", "MCPJam", ".mcpjam/skills", ".mcpjam"),
    host("minimax-code", "MiniMax Code", ".minimax/skills", ".minimax"),
    host("mistral-vibe", "Mistral Vibe", ".vibe/skills", ".vibe").moved_by(&[("VIBE_HOME", ".vibe")]),
    host("moxby", "Moxby", ".moxby/skills", ".moxby"),
    host("mux", "Mux", ".mux/skills", ".mux"),
    host("neovate", "Neovate", ".neovate/skills", ".neovate"),
    host("ona", "Ona", ".ona/skills", ".ona"),
    host("openclaw", "OpenClaw", SHARED, ".openclaw .clawdbot .moltbot").moved_by(&[("OPENCLAW_STATE_DIR", ".openclaw")]).once_served_in("skills").scanning(&scans::OPENCLAW),
    OPENCODE,
    host("openhands", "OpenHands", ".openhands/skills", ".openhands"),
    host("pi", "Pi", SHARED, ".pi/agent"),
    host("pochi", "Pochi", ".pochi/skills", ".pochi"),
    host("posit-assistant", "Posit Assistant", ".posit/assistant/skills", ".posit/assistant .positai").personally(".posit/assistant/skills"),
    host("promptscript", "PromptScript", SHARED, "").only_in_projects(),
    host("qoder", "Qoder", ".qoder/skills", ".qoder"),
    host("qoder-cn", "Qoder CN", ".qoder/skills", ".qoder-cn"),
    host("qwen-code", "Qwen Code", SHARED, ".qwen").moved_by(&[("QWEN_HOME", ".qwen")]).once_served_in(".qwen/skills").scanning(&scans::QWEN),
    host("reasonix", "Reasonix", ".reasonix/skills", ".reasonix"),
    host("replit", "Replit", SHARED, "").also_reading(".config/agents/skills").moved_by(XDG),
    host("roo", "Roo Code", ".roo/skills", ".roo"),
    host("rovodev", "Rovo Dev", ".rovodev/skills", ".rovodev"),
    host("sarvam-code", "Sarvam Code", SHARED, ".sarvam").moved_by(&[("SARVAM_HOME", ".sarvam")]),
    host("tabnine-cli", "Tabnine CLI", ".tabnine/agent/skills", ".tabnine").personally(".tabnine/agent/skills"),
    host("terramind", "Terramind", ".terramind/skills", ".terramind"),
    host("tinycloud", "Tinycloud", ".tinycloud/skills", ".tinycloud"),
    host("trae", "Trae", ".trae/skills", ".trae"),
    host("trae-cn", "Trae CN", ".trae/skills", ".trae-cn"),
    UNIVERSAL,
    host("warp", "Warp", SHARED, ".warp"),
    host("windsurf", "Windsurf", SHARED, ".codeium/windsurf").once_served_in(".windsurf/skills").known_from(Docs),
    host("zcode", "ZCode", ".zcode/skills", ".zcode"),
    host("zed", "Zed", SHARED, ".config/zed AppData/Roaming/Zed").moved_by(&[("XDG_CONFIG_HOME", ".config"), ("APPDATA", "AppData/Roaming")]),
    host("zencoder", "Zencoder", ".zencoder/skills", ".zencoder"),
    host("zenflow", "Zenflow", ".zencoder/skills", ".zencoder"),
];

pub(super) const fn host(
    id: &'static str,
    name: &'static str,
    project: &'static str,
    own: &'static str,
) -> Host {
    let is_shared = matches!(project.as_bytes(), b".agents/skills");
    Host {
        id,
        name,
        project: Some(project),
        own,
        personal: if is_shared { Personal::Shared } else { Personal::Own },
        moved_by: &[],
        also_in_project: "",
        also_personal: "",
        once_served_in: None,
        is_served_unasked: false,
        ignores_links: false,
        evidence: Table,
        scan: None,
    }
}

impl Host {
    const fn moved_by(self, moved_by: &'static [(&'static str, &'static str)]) -> Self {
        Self { moved_by, ..self }
    }

    const fn personally(self, root: &'static str) -> Self {
        Self { personal: Personal::At(root), ..self }
    }

    const fn personally_only(self) -> Self {
        Self { project: None, ..self }
    }

    const fn only_in_projects(self) -> Self {
        Self { personal: Personal::None, ..self }
    }

    const fn also_reading(self, also_personal: &'static str) -> Self {
        Self { also_personal, ..self }
    }

    const fn also_in_project(self, also_in_project: &'static str) -> Self {
        Self { also_in_project, ..self }
    }

    const fn once_served_in(self, root: &'static str) -> Self {
        Self { once_served_in: Some(root), ..self }
    }

    const fn served_unasked(self) -> Self {
        Self { is_served_unasked: true, ..self }
    }

    const fn ignoring_links(self) -> Self {
        Self { ignores_links: true, ..self }
    }

    const fn known_from(self, evidence: Evidence) -> Self {
        Self { evidence, ..self }
    }

    const fn scanning(self, scan: &'static Scan) -> Self {
        Self { scan: Some(scan), evidence: Run, ..self }
    }
}
