//! The flags of `loopx skills`.

mod edits;
mod history;
mod hosts;
mod import;
mod run;
mod survey;
mod view;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use loopx_manifests::{Digest, GitRef, HostId, SkillId};

pub(super) use run::run;

use super::args::{InstallFlags, PermitFlags, Preview};

const EXAMPLES: &str = "\
Examples:
  loopx skills add ../team-skills   Install or upgrade a pack in this project
  loopx skills sync --frozen        Install what the lock file says
  loopx skills list --global        See your personal skills
  loopx skills rollback             Undo the last change";
const ADD_EXAMPLES: &str = "\
Examples:
  loopx skills add ../team-skills                        Every skill of a folder
  loopx skills add acme/skills --list                    What a repository on GitHub offers
  loopx skills add acme/skills --ref v2 --skill tea      One of them, at a tag
  loopx skills add acme/skills --host claude-code        For a host, installed here or not
  loopx skills add ./tea --skills-dir ~/.claude/skills   Into any folder, with no lock file";
const SYNC_EXAMPLES: &str = "\
Examples:
  loopx skills sync --frozen   After a clone or a pull, and in CI";
const OUTDATED_EXAMPLES: &str = "\
Examples:
  loopx skills outdated   Ask each source";
const UPDATE_EXAMPLES: &str = "\
Examples:
  loopx skills update --dry-run     See the files that would change
  loopx skills update tea --merge   Take the new version, and keep your edits";
const DIFF_EXAMPLES: &str = "\
Examples:
  loopx skills diff       Your edits to every skill
  loopx skills diff tea   To one; `git apply` takes the output";
const ACCEPT_EXAMPLES: &str = "\
Examples:
  loopx skills accept tea   Then commit the lock file and the patch beside it";
const IMPORT_EXAMPLES: &str = "\
Examples:
  loopx skills import --dry-run   See what `skills-lock.json` would give
  loopx skills import --global    Take over what `npx skills add -g` installed";
const HOSTS_EXAMPLES: &str = "\
Examples:
  loopx skills hosts   The ids that `--host` takes";
const LIST_EXAMPLES: &str = "\
Examples:
  loopx skills list                   This project's skills
  loopx skills list --global --json   Your personal ones, for a program";
const VERIFY_EXAMPLES: &str = "\
Examples:
  loopx skills verify            In CI: fail where an agent would not get what the lock file says
  loopx skills verify --strict   Also fail on a skill that is not in the lock file";
const LOG_EXAMPLES: &str = "\
Examples:
  loopx skills log   The ids that `rollback --to` takes";
const REMOVE_EXAMPLES: &str = "\
Examples:
  loopx skills remove tea coffee               Two skills
  loopx skills remove tea --host claude-code   From one host only
  loopx skills remove --all                    All that loopx installed; your own stay";
const ROLLBACK_EXAMPLES: &str = "\
Examples:
  loopx skills rollback --dry-run                      See what would come back
  loopx skills rollback --to 4                         Go back to just after operation 4 of `skills log`
  loopx skills rollback --skills-dir ~/.codex/skills   Undo an upgrade of the bundled skills";
const PRUNE_EXAMPLES: &str = "\
Examples:
  loopx skills prune --dry-run   See the backups
  loopx skills prune --all       Delete them, your displaced files too";
const RECOVER_EXAMPLES: &str = "\
Examples:
  loopx skills recover --global   After a power cut";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// One folder of skills, with no lock file or hosts [default: `.agents/skills` at the top of the project]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Where")]
    skills_dir: Option<PathBuf>,
    /// Use `~/.agents/skills`
    #[arg(long, short, global = true, conflicts_with = "skills_dir", help_heading = "Where")]
    global: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Install skills from a folder, a git repository or an archive; run it again to upgrade
    #[command(after_help = ADD_EXAMPLES)]
    Add(Add),
    /// Make the skills match the lock file
    #[command(after_help = SYNC_EXAMPLES)]
    Sync {
        /// Never write the lock file; refuse an entry that it leaves open
        #[arg(long)]
        frozen: bool,
        #[command(flatten)]
        fetching: Fetching,
        #[command(flatten)]
        permit: InstallFlags,
        #[command(flatten)]
        preview: Preview,
    },
    /// Show what `update` would take
    #[command(after_help = OUTDATED_EXAMPLES)]
    Outdated {
        /// Only these skills
        #[arg(value_name = "NAME")]
        names: Vec<SkillId>,
        #[command(flatten)]
        fetching: Fetching,
    },
    /// Move locked skills to what their sources hold now
    #[command(after_help = UPDATE_EXAMPLES)]
    Update {
        /// Only these skills
        #[arg(value_name = "NAME")]
        names: Vec<SkillId>,
        #[command(flatten)]
        fetching: Fetching,
        #[command(flatten)]
        permit: InstallFlags,
        #[command(flatten)]
        preview: Preview,
    },
    /// Show your edits to installed skills, as a unified diff
    #[command(after_help = DIFF_EXAMPLES)]
    Diff {
        /// Only these skills
        #[arg(value_name = "NAME")]
        names: Vec<SkillId>,
        #[command(flatten)]
        fetching: Fetching,
    },
    /// Save your edits as a patch beside the lock file, which `sync` applies everywhere
    #[command(after_help = ACCEPT_EXAMPLES)]
    Accept {
        /// The skill that you edited
        name: SkillId,
        #[command(flatten)]
        fetching: Fetching,
        #[command(flatten)]
        preview: Preview,
    },
    /// Take over the skills that Vercel's `skills` installed, with your edits
    #[command(after_help = IMPORT_EXAMPLES)]
    Import {
        #[command(flatten)]
        fetching: Fetching,
        #[command(flatten)]
        preview: Preview,
    },
    /// List the agent hosts, and which are installed
    #[command(after_help = HOSTS_EXAMPLES)]
    Hosts,
    /// Show every skill, your own too, with its origin and state
    #[command(after_help = LIST_EXAMPLES)]
    List,
    /// Exit 1 where an installed skill was edited, is missing, or is not as the lock file says
    #[command(after_help = VERIFY_EXAMPLES)]
    Verify {
        /// Also fail on a skill that is not in the lock file
        #[arg(long)]
        strict: bool,
    },
    /// Remove skills that loopx installed
    #[command(after_help = REMOVE_EXAMPLES)]
    Remove(Remove),
    /// List the last 100 changes, newest first
    #[command(after_help = LOG_EXAMPLES)]
    Log,
    /// Undo the last change, or go back to any in the log
    #[command(after_help = ROLLBACK_EXAMPLES)]
    Rollback(Rollback),
    /// Delete the backups that rollback uses
    #[command(after_help = PRUNE_EXAMPLES)]
    Prune {
        /// Also those that hold your own files
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        preview: Preview,
    },
    /// End an interrupted change; every writing command does this first by itself
    #[command(after_help = RECOVER_EXAMPLES)]
    Recover(Preview),
}

#[derive(Debug, Args)]
struct Add {
    /// A folder with skills at any depth; a git URL or `owner/repo`; a `.tar.gz` or `.zip`
    source: PathBuf,
    /// Only this skill; may be repeated
    #[arg(long = "skill", value_name = "NAME")]
    only: Vec<SkillId>,
    /// A branch, tag or commit [default: the repository's default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<GitRef>,
    /// The digest that the archive must have
    #[arg(long, value_name = "HEX", value_parser = |text: &str| Digest::from_hex(text).ok_or("a digest is 64 hex digits"))]
    sha256: Option<Digest>,
    /// Serve this host; may be repeated [default: every one that is installed]
    #[arg(long = "host", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    /// Give a host that needs its own folder a copy there, not a link
    #[arg(long)]
    copy: bool,
    /// Only show the skills that the source offers
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
struct Remove {
    /// The skills to remove
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<SkillId>,
    /// Every skill that loopx installed there
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Only from this host; may be repeated
    #[arg(long = "host", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    #[command(flatten)]
    permit: PermitFlags,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
struct Rollback {
    /// Go back to the state just after this operation of `loopx skills log`
    #[arg(long, value_name = "ID")]
    to: Option<u64>,
    /// Go ahead over later edits, and save them as a backup
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Clone, Copy, Debug, Args)]
struct Fetching {
    /// Use only what was fetched before
    #[arg(long)]
    offline: bool,
}

impl Command {
    /// Whether it may change the skills, the hosts' folders or the lock file.
    fn changes_skills(&self) -> bool {
        matches!(
            self,
            Self::Add(Add { list: false, .. })
                | Self::Sync { .. }
                | Self::Update { .. }
                | Self::Accept { .. }
                | Self::Import { .. }
                | Self::Remove(_)
                | Self::Rollback(_)
        )
    }

    /// The command or flag that does, if one does.
    fn needs_lock_file(&self) -> Option<&'static str> {
        match self {
            Self::Sync { .. } => Some("`sync`"),
            Self::Accept { .. } => Some("`accept`"),
            Self::Import { .. } => Some("`import`"),
            Self::Outdated { .. } => Some("`outdated`"),
            Self::Update { .. } => Some("`update`"),
            Self::Log => Some("`log`"),
            Self::Rollback(Rollback { to: Some(_), .. }) => Some("`--to`"),
            Self::Verify { strict: true } => Some("`--strict`"),
            Self::Add(Add { copy: true, .. }) => Some("`--copy`"),
            Self::Add(Add { hosts, .. }) | Self::Remove(Remove { hosts, .. })
                if !hosts.is_empty() =>
            {
                Some("`--host`")
            }
            _ => None,
        }
    }
}
