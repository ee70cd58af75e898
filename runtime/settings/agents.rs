//! The names that flags give to hosts. Each one points into the installer's table, [`HOSTS`].

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopx_installer::hosts::{self, HOSTS, Host};
use loopx_manifests::HostSurface;
use serde::Serialize;

use super::{Process, roots};

/// The Python package's names for hosts that have another id in the table.
const ALIASES: [(&str, &str); 7] = [
    ("agy", "antigravity"),
    ("codex-app", "codex"),
    ("codex-app-ssh", "codex"),
    ("codex-cli", "codex"),
    ("codex-ide-plugin", "codex"),
    ("cursor-agent", "cursor"),
    ("opencode2", "opencode"),
];

/// The Python package's names for hosts that are not in the table.
const UNLISTED: [&str; 8] = [
    "ark-managed-agent",
    "deepseek-harness",
    "deepseek-harness-native",
    "kunluncode",
    "manual",
    "other-agent",
    "trae_app",
    "traex-cli",
];

/// A value of `--agent-type`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct AgentType(pub(crate) String);

impl AgentType {
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        PossibleValuesParser::new(Self::names()).map(Self)
    }

    pub(crate) fn names() -> Vec<&'static str> {
        let ids = HOSTS.iter().map(|host| host.id);
        let mut names: Vec<_> = ids.chain(ALIASES.map(|(name, _)| name)).chain(UNLISTED).collect();
        names.sort_unstable();
        names
    }

    /// The host that this names. Codex stands in for hosts that are not in the table.
    pub(crate) fn host(&self) -> &'static Host {
        let alias = ALIASES.iter().find(|(name, _)| *name == self.0);
        Host::find(alias.map_or(&self.0, |(_, id)| id)).unwrap_or(&hosts::CODEX)
    }

    /// The entry skill's variant for this host, if it has one.
    pub(crate) fn surface(&self) -> Option<HostSurface> {
        self.0.parse().ok()
    }

    /// Where this host's bundled skills are. A host with its own entry skill has no usual root.
    pub(crate) fn default_root(&self, process: &Process) -> Option<PathBuf> {
        roots::bundled_root(process, self.host()).filter(|_| self.surface().is_none())
    }
}

/// A value of `--print-config`: a host whose settings format loopx can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ConfigHost {
    Codex,
    ClaudeCode,
}

impl ConfigHost {
    /// The path of one of this host's settings files.
    pub(crate) fn file(self, process: &Process, name: &str) -> PathBuf {
        let host = match self {
            Self::Codex => &hosts::CODEX,
            Self::ClaudeCode => &hosts::CLAUDE_CODE,
        };
        let folder = roots::with_surroundings(process, |around| host.own_folder(around));
        folder.unwrap_or_else(|| host.usual_folder()).join(name)
    }
}
