//! `loopx skills`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use loopx_installer::skills::{self, Selection};
use loopx_installer::{Engine, Error, Notice, Observer, Permit, Root};
use loopx_manifests::SkillId;

use super::args::{PermitFlags, Preview};
use super::failure::{Code, Failure};
use super::hints::{FORCE_ADVICE, Hints};
use super::output::{Reply, ticked};
use super::skills_view::{Recovered, Verified};
use super::{Context, roots};

const EXAMPLES: &str = "\
Examples:
  loopx skills add ../team-skills   Install or upgrade a pack in this project
  loopx skills list --global        See your personal skills
  loopx skills rollback             Undo the last change";
const ADD_EXAMPLES: &str = "\
Examples:
  loopx skills add ../team-skills                        Every skill of a pack
  loopx skills add ../team-skills --skill tea            Only one of them
  loopx skills add ./tea --skills-dir ~/.claude/skills   Into any host's folder";
const LIST_EXAMPLES: &str = "\
Examples:
  loopx skills list                   This project's skills
  loopx skills list --global --json   Your personal ones, for a program";
const VERIFY_EXAMPLES: &str = "\
Examples:
  loopx skills verify   In CI: fail where an installed skill was edited";
const REMOVE_EXAMPLES: &str = "\
Examples:
  loopx skills remove tea coffee   Two skills
  loopx skills remove --all        All that loopx installed; your own stay";
const ROLLBACK_EXAMPLES: &str = "\
Examples:
  loopx skills rollback --dry-run                      See what would come back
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
    /// The folder that holds the skills [default: `.agents/skills` at the top of the project]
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
    /// Install skills from a folder; run it again to upgrade
    #[command(after_help = ADD_EXAMPLES)]
    Add {
        /// One skill's folder, or a folder with skills at any depth
        source: PathBuf,
        /// Only this skill; may be repeated
        #[arg(long = "skill", value_name = "NAME")]
        only: Vec<SkillId>,
        #[command(flatten)]
        permit: PermitFlags,
        #[command(flatten)]
        preview: Preview,
    },
    /// Show every skill, your own too, with its origin and state
    #[command(after_help = LIST_EXAMPLES)]
    List,
    /// Exit 1 where an installed skill was edited or is missing
    #[command(after_help = VERIFY_EXAMPLES)]
    Verify,
    /// Remove skills that loopx installed
    #[command(after_help = REMOVE_EXAMPLES)]
    Remove {
        /// The skills to remove
        #[arg(value_name = "NAME", required_unless_present = "all")]
        names: Vec<SkillId>,
        /// Every skill that loopx installed there
        #[arg(long, conflicts_with = "names")]
        all: bool,
        #[command(flatten)]
        permit: PermitFlags,
        #[command(flatten)]
        preview: Preview,
    },
    /// Undo the last change; run it again to go back further
    #[command(after_help = ROLLBACK_EXAMPLES)]
    Rollback(Preview),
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

pub(super) fn run(context: &Context<'_>, arguments: &Arguments) -> Reply {
    let hints = Hints::new(context.process, matches!(arguments.command, Command::Add { .. }));
    match root(context, arguments, hints) {
        Ok(root) => perform(context, &arguments.command, &root, hints)
            .unwrap_or_else(|error| hints.explain(&error, root.path()).into()),
        Err(failure) => failure.into(),
    }
}

fn root(context: &Context<'_>, arguments: &Arguments, hints: Hints<'_>) -> Result<Root, Failure> {
    let process = context.process;
    let path = match &arguments.skills_dir {
        // clap sees the conflict only where both stand on the same side of the subcommand.
        Some(_) if arguments.global => {
            return Err(Failure::new(
                Code::Usage,
                "`--global` and `--skills-dir` name two folders",
            )
            .advise("pass only one of them"));
        }
        Some(named) => Some(named.clone()),
        None if arguments.global => process.dirs.home.as_deref().map(roots::agents_root),
        None => {
            Some(roots::agents_root(&process.project().map_err(|error| hints.explain_io(&error))?))
        }
    };
    let root = roots::open(process, path.as_deref())?;
    // A slip in a CI script must not pass for a clean check.
    if matches!(arguments.command, Command::Verify)
        && arguments.skills_dir.is_some()
        && !root.path().exists()
    {
        return Err(Failure::new(
            Code::InvalidSkillsDir,
            format_args!("{} does not exist", ticked(root.path())),
        )
        .advise("name the folder that holds the skills"));
    }
    Ok(root)
}

fn perform(
    context: &Context<'_>,
    command: &Command,
    root: &Root,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    Ok(match command {
        Command::Add { source, only, permit, preview } => {
            let source = context.process.expand(source)?;
            let added = skills::add(
                &context.engine(preview.dry_run),
                root,
                &source,
                only,
                (*permit).into(),
            )?;
            let problem = added.report.changes.problem();
            Reply::new(added, problem.map(|error| hints.explain(&error, root.path())))
        }
        Command::List => {
            let listing = skills::list(root)?;
            if listing.recovery_pending {
                let message = format!(
                    "a change is unfinished; to end it: `{}`",
                    hints.on(root.path(), &["skills", "recover"])
                );
                context.console.notice(Notice::Warning { message });
            }
            Reply::new(listing, None)
        }
        Command::Verify => {
            let listing = skills::list(root)?;
            if !listing.skills.iter().any(|skill| skill.managed) {
                let message = format!(
                    "nothing was verified: no ledger in {} lists a skill",
                    ticked(root.path())
                );
                context.console.notice(Notice::Warning { message });
            }
            let failure = hints.explain_listing(&listing);
            Reply::new(Verified(listing), failure)
        }
        Command::Remove { names, all, permit, preview } => {
            let selection = if *all { Selection::All } else { Selection::Named(names) };
            let engine = context.engine(preview.dry_run);
            remove(&engine, root, selection, (*permit).into(), hints)?
        }
        Command::Rollback(preview) => {
            Reply::new(skills::rollback(&context.engine(preview.dry_run), root)?, None)
        }
        Command::Prune { all, preview } => {
            Reply::new(skills::prune(&context.engine(preview.dry_run), root, *all)?, None)
        }
        Command::Recover(preview) => {
            Reply::new(Recovered(skills::recover(&context.engine(preview.dry_run), root)?), None)
        }
    })
}

fn remove(
    engine: &Engine<'_>,
    root: &Root,
    selection: Selection<'_>,
    permit: Permit,
    hints: Hints<'_>,
) -> Result<Reply, Error> {
    let removed = skills::remove(engine, root, selection, permit)?;
    let failure = removed.report.problem().map(|problem| {
        let failure = hints.explain(&problem, root.path());
        match (problem, selection) {
            // The typed command would now be refused, for naming skills that are gone.
            (Error::Preserved { modified, .. }, Selection::Named(_))
                if removed.changed && !modified.is_empty() =>
            {
                let mut words = vec!["skills", "remove"];
                words.extend(modified.iter().map(SkillId::as_str));
                words.push("--force");
                words.extend(permit.adopt.then_some("--adopt"));
                failure.try_running(FORCE_ADVICE, hints.on(root.path(), &words))
            }
            _ => failure,
        }
    });
    Ok(Reply::new(removed, failure))
}
