//! `loopx skills`. Each command is one file, and has a line in the `mod`s, the enum and [`run`].

mod accept;
mod add;
mod audit;
mod collect;
mod common;
mod diff;
mod disable;
mod find;
mod hosts;
mod import;
mod init;
mod link;
mod lint;
mod list;
mod log;
mod outdated;
mod prune;
mod recover;
mod remove;
mod rollback;
mod show;
mod sync;
mod update;
mod verify;
mod word_lists;

use clap::{Args, Subcommand};

pub(crate) use self::add::{FrontDoor, install_as_sync};
use self::common::run::SkillsCommand;
use self::common::scope::Scope;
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
    #[command(visible_alias = "install", aliases = ["a", "i"])]
    Add(add::Add),
    #[command(alias = "search")]
    Find(find::Find),
    Show(show::Show),
    #[command(visible_alias = "ls")]
    List(list::List),
    Sync(sync::Sync),
    Outdated(outdated::Outdated),
    #[command(visible_alias = "upgrade")]
    Update(update::Update),
    #[command(visible_alias = "rm")]
    Remove(remove::Remove),
    Disable(disable::Disable),
    Enable(disable::Enable),
    Diff(diff::Diff),
    Accept(accept::Accept),
    Init(init::Init),
    Link(link::Link),
    Lint(lint::Lint),
    Collect(collect::Collect),
    Import(import::Import),
    Hosts(hosts::Hosts),
    Verify(verify::Verify),
    Audit(audit::Audit),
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
        Command::Audit(command) => command,
        Command::Remove(command) => command,
        Command::Log(command) => command,
        Command::Rollback(command) => command,
        Command::Prune(command) => command,
        Command::Recover(command) => command,
        Command::Show(command) => command,
        Command::Disable(command) => command,
        Command::Enable(command) => command,
        Command::Link(command) => command,
        Command::Lint(command) => command,
        Command::Collect(command) => command,
        // These work on no place.
        Command::Find(command) => return command.run(context),
        Command::Hosts(_) => return hosts::list(context, &arguments.scope),
        Command::Init(command) => return command.run(context, &arguments.scope),
    };
    arguments.scope.run(context, command)
}
