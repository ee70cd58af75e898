//! The top of the command line, and the flags that several commands share.

use std::ffi::OsString;

use clap::{Args, Parser, Subcommand, ValueEnum};
use loopx_installer::Permit;

use super::{
    completions, doctor, hook, lifecycle, mcp, reader, self_command, serve, skills, update,
    workflow_skills,
};

const EXAMPLES: &str = "\
Examples:
  loopx workflow-skills --install   Install or upgrade the bundled skills
  loopx skills add ./my-skills      Install a folder of skills into this project
  loopx doctor                      Check the result";

/// Puts agent skills on a machine and never loses a byte of yours
#[derive(Debug, Parser)]
#[command(name = "loopx", bin_name = "loopx", version = crate::BUILD.version, after_help = EXAMPLES, max_term_width = 100)]
#[command(args_override_self = true)]
pub(super) struct Cli {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Short for `--format json`
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    pub(super) state: lifecycle::StateFlags,
    #[command(subcommand)]
    pub(super) command: Command,
}

impl Cli {
    pub(super) fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Markdown,
    Json,
}

// Deferred, so that a run builds only its own command's flags.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Inspect, install or uninstall the skills bundled with loopx
    WorkflowSkills(workflow_skills::Arguments),
    /// Add, sync, update, remove and roll back skills from any source
    Skills(skills::Arguments),
    /// Check the install, and say how to mend it
    Doctor(doctor::Arguments),
    /// Move loopx and its skills to another release
    Update(update::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    /// Install or uninstall this program itself
    #[command(name = "self")]
    Own(self_command::Arguments),
    /// Entry points for package managers and hosts
    Hook(hook::Arguments),
    #[command(flatten)]
    Lifecycle(Box<lifecycle::Command>),
    /// Offer the lifecycle to a host as MCP tools, over stdio
    Mcp(mcp::Arguments),
    /// Serve a status page and an HTTP API, on this machine only
    Serve(serve::Arguments),
    /// Let a host read public pages, images and X search, as MCP tools
    Reader(reader::Arguments),
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct PermitFlags {
    /// Go ahead where a skill was edited, or a new one's name is taken; what is displaced is kept
    #[arg(long)]
    force: bool,
    /// Take over skills from another origin, or from the Python LoopX; edits are still preserved
    #[arg(long)]
    adopt: bool,
}

impl From<PermitFlags> for Permit {
    fn from(PermitFlags { force, adopt }: PermitFlags) -> Self {
        Self { force, adopt, merge: false }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct InstallFlags {
    /// Merge your edits into the new version; a conflict leaves the skill as it is
    #[arg(long, conflicts_with = "force")]
    merge: bool,
    #[command(flatten)]
    permit: PermitFlags,
}

impl From<InstallFlags> for Permit {
    fn from(InstallFlags { merge, permit }: InstallFlags) -> Self {
        Self { merge, ..permit.into() }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Preview {
    /// Show what would change, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

/// For a command line that does not parse.
pub(super) fn asks_for_json(arguments: &[OsString]) -> bool {
    arguments.iter().any(|word| word == "--json" || word == "--format=json")
        || arguments.windows(2).any(|pair| pair[0] == "--format" && pair[1] == "json")
}
