//! `loopx skills`. Each command is one file, and has a line in the `mod`s, the enum and [`run`].

mod accept;
mod add;
mod diff;
mod hosts;
mod import;
mod list;
mod log;
mod outdated;
mod prune;
mod recover;
mod remove;
mod rollback;
mod run;
mod sync;
mod update;
mod verify;
mod view;
mod word_lists;

use clap::{Args, Subcommand};

use self::run::{Scope, SkillsCommand};
use crate::context::Context;
use crate::ui::{Failure, Reply};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx skills add ../team-skills   Install or upgrade a pack in this project
  loopx skills sync --frozen        Install what the lock file says
  loopx skills list --global        See your personal skills
  loopx skills rollback             Undo the last change")]
pub(crate) struct Arguments {
    #[command(flatten)]
    scope: Scope,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Add(add::Add),
    Sync(sync::Sync),
    Outdated(outdated::Outdated),
    Update(update::Update),
    Diff(diff::Diff),
    Accept(accept::Accept),
    Import(import::Import),
    Hosts(hosts::Hosts),
    List(list::List),
    Verify(verify::Verify),
    Remove(remove::Remove),
    Log(log::Log),
    Rollback(rollback::Rollback),
    Prune(prune::Prune),
    Recover(recover::Recover),
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    let command: &dyn SkillsCommand = match &arguments.command {
        Command::Add(command) => command,
        Command::Sync(command) => command,
        Command::Outdated(command) => command,
        Command::Update(command) => command,
        Command::Diff(command) => command,
        Command::Accept(command) => command,
        Command::Import(command) => command,
        Command::List(command) => command,
        Command::Verify(command) => command,
        Command::Remove(command) => command,
        Command::Log(command) => command,
        Command::Rollback(command) => command,
        Command::Prune(command) => command,
        Command::Recover(command) => command,
        // This one works on no place.
        Command::Hosts(_) => return Ok(hosts::list(context.process)),
    };
    arguments.scope.run(context, command)
}
