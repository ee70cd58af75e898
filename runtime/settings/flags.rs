//! The flags that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use loopx_installer::Permit;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Markdown,
    Json,
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct PermitFlags {
    /// Go ahead even where you edited a skill or something is in the way; that is saved as a backup
    #[arg(long)]
    force: bool,
    /// Also act on skills that came from another source, or from the `loopx` Python package; your edits stay
    #[arg(long)]
    adopt: bool,
}

impl From<PermitFlags> for Permit {
    fn from(PermitFlags { force, adopt }: PermitFlags) -> Self {
        Self { force, adopt, merge: false }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct InstallFlags {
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
pub(crate) struct Preview {
    /// Show what would change, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

// Every command accepts these. Help shows them only for the commands that read goals.
#[derive(Clone, Debug, Args)]
pub(crate) struct StateFlags {
    /// Keep goals in a separate database in this folder
    #[arg(long, global = true, value_name = "DIR", help_heading = "State", hide = true)]
    pub(crate) runtime_root: Option<PathBuf>,
    /// Keep goals in a separate database, which lies beside the path given
    #[arg(long, global = true, value_name = "PATH", help_heading = "State", hide = true)]
    pub(crate) registry: Option<PathBuf>,
}

/// Whether a command line that does not parse asked for JSON.
pub(crate) fn asks_for_json(arguments: &[OsString]) -> bool {
    arguments.iter().any(|word| word == "--json" || word == "--format=json")
        || arguments.windows(2).any(|pair| pair[0] == "--format" && pair[1] == "json")
}
