//! The lifecycle's commands: flags in, one call of the library, and a view of its result.

mod goal;
mod input;
mod lease;
mod onboard;
mod operator;
mod prompt;
mod python;
mod quota;
mod reads;
pub(super) mod sandbox;
mod setup;
mod start;
mod status;
mod status_view;
mod surface;
mod todo;
mod todo_view;

use clap::Subcommand;

use crate::context::Context;
use crate::ui::{Failure, Reply};

pub(super) use python::is_pythons_only;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Turn a task into a goal, with an agent and a first todo
    StartGoal(start::StartGoal),
    /// Connect a project to a goal, or change its objective and write scope
    Bootstrap(setup::Bootstrap),
    /// Let agents work on a goal
    RegisterAgent(setup::RegisterAgent),
    /// Take agents off a goal, and free their todos
    UnregisterAgent(setup::UnregisterAgent),
    /// Set a goal's quota, or pause it
    ConfigureGoal(setup::ConfigureGoal),
    /// Stop a goal to make room for another, or resume it
    GoalLifecycle(goal::GoalLifecycle),
    /// Bring over a goal of the `loopx` Python package
    ImportGoal(goal::ImportGoal),
    /// The `loopx` Python package's name for `start-goal --guided`
    #[command(hide = true)]
    BootstrapCommandPack(start::CommandPack),
    /// Print the prompt that keeps an agent program working on a goal
    HeartbeatPrompt(prompt::HeartbeatPrompt),
    /// Check that an agent program is ready for a goal, and change nothing
    AgentOnboard(onboard::AgentOnboard),
    /// Show what an agent program can read and write in a goal
    HostSurface(surface::SurfaceFlags),
    /// Show what waits for you, what each agent is doing, and the quota
    Status(status::Status),
    /// List the goals
    Registry(reads::Registry),
    /// List the latest runs
    History(reads::History),
    /// Sum up a goal for a person's decision and an agent's handoff
    ReviewPacket(reads::ReviewPacket),
    /// Add, claim, update, complete, cancel and list a goal's todos
    Todo(todo::Arguments),
    /// Keep other agents from a todo and its files for a time
    #[command(subcommand, after_help = lease::EXAMPLES)]
    TaskLease(lease::Command),
    /// Ask whether an agent should run, and count its turn against the quota
    Quota(quota::Quota),
    /// Record a turn in the goal's history
    RefreshState(quota::Refresh),
    /// Decide a gate: hold the goal, or let it go on
    OperatorGate(operator::GateFlags),
    /// Rate a run
    Reward(operator::RewardFlags),
}

impl Command {
    /// Whether the entry skill starts with this command.
    pub(super) fn opens_a_chat(&self) -> bool {
        matches!(self, Self::StartGoal(_) | Self::Status(_))
    }
}

pub(crate) fn run(context: &Context<'_>, command: &Command) -> Result<Reply, Failure> {
    let lifecycle = &context.lifecycle()?;
    let reply = match command {
        Command::StartGoal(arguments) => arguments.run(lifecycle),
        Command::BootstrapCommandPack(arguments) => arguments.run(context, lifecycle),
        Command::UnregisterAgent(arguments) => arguments.run(lifecycle),
        Command::GoalLifecycle(arguments) => arguments.run(lifecycle),
        Command::ImportGoal(arguments) => arguments.run(lifecycle),
        Command::HeartbeatPrompt(arguments) => arguments.run(lifecycle),
        Command::AgentOnboard(arguments) => arguments.run(context, lifecycle),
        Command::HostSurface(arguments) => arguments.run(lifecycle),
        Command::Bootstrap(arguments) => arguments.run(context, lifecycle),
        Command::RegisterAgent(arguments) => arguments.run(lifecycle),
        Command::ConfigureGoal(arguments) => arguments.run(lifecycle),
        Command::Status(arguments) => arguments.run(context, lifecycle),
        Command::Registry(arguments) => arguments.run(lifecycle),
        Command::History(arguments) => arguments.run(lifecycle),
        Command::ReviewPacket(arguments) => arguments.run(lifecycle),
        Command::Todo(arguments) => todo::run(context, lifecycle, arguments),
        Command::TaskLease(command) => lease::run(lifecycle, command),
        Command::Quota(arguments) => quota::run(context, lifecycle, arguments),
        Command::RefreshState(arguments) => quota::refresh(lifecycle, arguments),
        Command::OperatorGate(arguments) => operator::gate(lifecycle, arguments),
        Command::Reward(arguments) => operator::reward(lifecycle, arguments),
    };
    reply.map_err(|error| sandbox::explain(context, lifecycle, error))
}
