//! What the `loopx` Python package prints for an agent to run, and this program has no use for.
//!
//! These flags and commands are accepted so that its skills and prompts go on working after a
//! switch. Help does not list them.

use std::path::{Path, PathBuf};

use clap::Args;
use loopx_lifecycle::Lifecycle;

/// The package's commands that this program lacks, by the command that they stand under.
const LACKED: [(&str, &str); 3] = [
    ("todo", "archive-completed plan project-markdown receipt result-read supersede"),
    (
        "quota",
        "monitor-poll plan scheduler-ack scheduler-ack-current scheduler-fail-current status void-slot",
    ),
    ("", include_str!("python_commands.txt")),
];

/// Whether `name` is one of those. `parent` is empty for a command at the top.
pub(crate) fn is_pythons_only(parent: &str, name: &str) -> bool {
    LACKED
        .iter()
        .any(|(under, names)| *under == parent && names.split_whitespace().any(|it| it == name))
}

/// `lifecycle` for a caller in `folder`.
pub(super) fn in_folder(lifecycle: &Lifecycle, folder: Option<&Path>) -> Lifecycle {
    let mut moved = lifecycle.clone();
    if let Some(folder) = folder {
        moved.here = Some(moved.here.unwrap_or_default().join(folder));
    }
    moved
}

/// The task in `--slash-command-arguments`, without the switches that may lead it.
pub(super) fn task_of(arguments: &str) -> &str {
    let after_word = |text| str::trim_start(text).trim_start_matches(|c: char| !c.is_whitespace());
    let mut rest = arguments.trim_start();
    loop {
        rest = match rest.split_whitespace().next() {
            Some("--fine-grained") => after_word(rest),
            Some("--capability-route") => after_word(after_word(rest)),
            Some(word) if word.starts_with("--capability-route=") => after_word(rest),
            _ => return rest.trim(),
        };
    }
}

#[derive(Debug, Args)]
pub(super) struct OfTodo {
    #[arg(long, global = true, hide = true)]
    pub(super) project: Option<PathBuf>,
    #[arg(long, global = true, hide = true)]
    execute: bool,
    #[arg(long, global = true, hide = true)]
    turn_instance_id: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct OfRefresh {
    #[arg(long, hide = true)]
    pub(super) project: Option<PathBuf>,
    #[arg(long, hide = true)]
    progress_scope: Option<String>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    vision_unchanged_reason: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct OfGuard {
    #[arg(long, hide = true, alias = "trae_app")]
    codex_app: bool,
    #[arg(long, hide = true)]
    begin_turn: bool,
    #[arg(long, hide = true)]
    include_detail: Vec<String>,
}

#[derive(Debug, Args)]
pub(super) struct OfPrompt {
    /// The app starts each turn itself, and has no visible goal.
    #[arg(long, hide = true, alias = "trae_app")]
    pub(super) codex_app: bool,
    #[arg(long, hide = true, aliases = ["compact", "brief", "bootstrap"])]
    full: bool,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    agent_scope: Vec<String>,
}

#[derive(Debug, Args)]
pub(super) struct OfBootstrap {
    #[arg(long, hide = true, aliases = ["adapter-status", "display-name"])]
    adapter_kind: Vec<String>,
    #[arg(long, hide = true)]
    no_global_sync: bool,
}

#[derive(Debug, Args)]
pub(super) struct OfStart {
    #[arg(long, hide = true, allow_hyphen_values = true, conflicts_with = "goal_text")]
    pub(super) slash_command_arguments: Option<String>,
    #[arg(long, hide = true, alias = "fine-grained")]
    include_command_pack_detail: bool,
    #[arg(long, hide = true, aliases = ["thread-id", "display-name"])]
    capability_route: Vec<String>,
}
