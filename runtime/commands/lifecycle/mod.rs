//! The lifecycle's commands: flags in, one call of the library, and a view of its result.

mod host;
mod input;
mod lease;
mod operator;
mod quota;
mod reads;
mod setup;
mod status;
mod surface;
mod todo;
mod todo_view;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use loopx_lifecycle::facade::ROOT_PLACEHOLDER;
use loopx_lifecycle::{Error, Lifecycle, Location};

use super::Context;
use super::failure::{Code, Failure};
use super::hints::Hints;
use super::output::Reply;
use crate::process::Variable;

#[derive(Clone, Debug, Args)]
pub(super) struct StateFlags {
    /// Keep goals in a separate database in this folder
    #[arg(long, global = true, value_name = "DIR", help_heading = "State", hide_short_help = true)]
    runtime_root: Option<PathBuf>,
    /// The same, in the folder of this file
    #[arg(
        long,
        global = true,
        value_name = "PATH",
        help_heading = "State",
        hide_short_help = true
    )]
    registry: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Turn a task into a goal, with an agent and a first todo
    StartGoal(host::StartGoal),
    /// Connect a project to a goal, or change its objective and write scope
    Bootstrap(setup::Bootstrap),
    /// Let agents work on a goal
    RegisterAgent(setup::RegisterAgent),
    /// Set a goal's quota, or pause it
    ConfigureGoal(setup::ConfigureGoal),
    /// Print the prompt that a host's goal runtime is given once
    HeartbeatPrompt(host::HeartbeatPrompt),
    /// Check that a host can take up a goal, and change nothing
    AgentOnboard(host::AgentOnboard),
    /// Show what a host can do with a goal, and read-only projections of it
    HostSurface(surface::SurfaceFlags),
    /// Show what waits for you, what each agent is doing, and the quota
    Status(status::Status),
    /// List the goals
    Registry(reads::Registry),
    /// List the latest runs
    History(reads::History),
    /// Sum up a goal for a person's decision and an agent's handoff
    ReviewPacket(reads::ReviewPacket),
    /// Add, claim, update, complete and list a goal's todos
    #[command(subcommand, after_help = todo::EXAMPLES)]
    Todo(todo::Command),
    /// Keep other agents from a todo and its files for a time
    #[command(subcommand, after_help = lease::EXAMPLES)]
    TaskLease(lease::Command),
    /// Ask whether to run, and charge a turn
    Quota(quota::Quota),
    /// Record a turn in the goal's history
    RefreshState(quota::Refresh),
    /// Decide a gate: hold the goal, or let it go on
    OperatorGate(operator::GateFlags),
    /// Judge a run
    Reward(operator::RewardFlags),
}

pub(super) fn run(context: &Context<'_>, command: &Command) -> Reply {
    let lifecycle = &match open(context) {
        Ok(lifecycle) => lifecycle,
        Err(failure) => return failure.into(),
    };
    let reply: Result<Reply, Error> = match command {
        Command::StartGoal(arguments) => arguments.run(lifecycle),
        Command::HeartbeatPrompt(arguments) => arguments.run(lifecycle),
        Command::AgentOnboard(arguments) => arguments.run(context, lifecycle),
        Command::HostSurface(arguments) => arguments.run(lifecycle),
        Command::Bootstrap(arguments) => arguments.run(lifecycle),
        Command::RegisterAgent(arguments) => arguments.run(lifecycle),
        Command::ConfigureGoal(arguments) => arguments.run(lifecycle),
        Command::Status(arguments) => arguments.run(lifecycle),
        Command::Registry(arguments) => arguments.run(lifecycle),
        Command::History(arguments) => arguments.run(lifecycle),
        Command::ReviewPacket(arguments) => arguments.run(lifecycle),
        Command::Todo(command) => todo::run(lifecycle, command),
        Command::TaskLease(command) => lease::run(lifecycle, command),
        Command::Quota(arguments) => quota::run(lifecycle, arguments),
        Command::RefreshState(arguments) => quota::refresh(lifecycle, arguments),
        Command::OperatorGate(arguments) => operator::gate(lifecycle, arguments),
        Command::Reward(arguments) => operator::reward(lifecycle, arguments),
    };
    reply.unwrap_or_else(|error| Failure::from(error).into())
}

/// Opens no file yet.
pub(super) fn open(context: &Context<'_>) -> Result<Lifecycle, Failure> {
    let (process, flags) = (context.process, context.state);
    let absolute = |path: &Path| {
        process.absolute(path).map_err(|error| Hints::new(process, false).explain_io(&error))
    };
    let registry =
        flags.registry.as_deref().or(process.variable(Variable::Registry).map(Path::new));
    let folder = match (&flags.runtime_root, registry) {
        (Some(root), _) if root == Path::new(ROOT_PLACEHOLDER) => {
            let cause = format_args!(
                "`{ROOT_PLACEHOLDER}` stands for a folder that a server does not name"
            );
            return Err(Failure::new(Code::Usage, cause)
                .advise("put the state folder that the server was started with in its place"));
        }
        (Some(root), _) => Some(absolute(root)?),
        (None, Some(file)) => absolute(file)?.parent().map(Path::to_owned),
        (None, None) => None,
    };
    let location = Location::choose(&process.dirs, folder.as_deref())?;
    let mut lifecycle = Lifecycle::new(location, process.absolute(Path::new(".")).ok());
    // A result holds no path but the caller's own, so the program goes by its name.
    let name =
        process.arguments.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    lifecycle.invocation = vec![name.unwrap_or("loopx").to_owned()];
    if let Some(folder) = folder.filter(|_| !lifecycle.location.is_default) {
        lifecycle
            .invocation
            .extend(["--runtime-root".to_owned(), folder.to_string_lossy().into_owned()]);
    }
    Ok(lifecycle)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut failure = Self::new(Code::Lifecycle(error.code), &error);
        (failure.hint, failure.hint_command) = (error.hint(), error.command);
        failure
    }
}
