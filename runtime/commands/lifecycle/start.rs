//! `start-goal`: from a task to a goal, an agent and a first todo.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use loopx_lifecycle::start::{StartRequest, Started, Step};
use loopx_lifecycle::{Lifecycle, Result};

use super::input::{each, optional, required};
use super::todo_view::headline;
use super::{python, status};
use crate::context::Context;
use crate::ui::{Page, Reply, Report, WARN};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("mode").required(true), after_help = "Examples:
  loopx start-goal --guided --goal-text 'Ship the parser'    The steps, as commands
  loopx start-goal --execute --goal-text 'Ship the parser'   All of them at once
  loopx start-goal --execute --new-agent --goal-text 'Write the docs'   From a second chat")]
pub(crate) struct StartGoal {
    /// Print the plan, and write nothing
    #[arg(long, group = "mode")]
    guided: bool,
    /// Make the goal, the agent and the first todo, in one write
    #[arg(long, group = "mode")]
    execute: bool,
    /// The task
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "slash_command_arguments"
    )]
    goal_text: Option<String>,
    #[command(flatten)]
    place: Place,
    /// Take a fresh agent name, such as `agent-2`, so that no other chat is given this task
    #[arg(long, alias = "new-peer")]
    new_agent: bool,
    /// The agent program that will run the goal, such as `ark-managed-agent` or `codex-cli`
    #[arg(long, value_name = "HOST")]
    host_surface: Option<String>,
    #[command(flatten)]
    python: python::OfStart,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx bootstrap-command-pack --goal-text 'Ship the parser'")]
pub(crate) struct CommandPack {
    /// The task; without one, this is `status`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal_text: Option<String>,
    #[command(flatten)]
    place: Place,
    /// The agent program that will run the goal
    #[arg(long, value_name = "HOST")]
    host_surface: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct Place {
    /// A folder of the project [default: this one]
    #[arg(long, value_name = "DIR")]
    pub(super) project: Option<PathBuf>,
    /// The goal [default: the project's live one, else named after its folder]
    #[arg(long, value_name = "ID")]
    pub(super) goal_id: Option<String>,
    /// The agent [default: named after the agent program, else `agent`]
    #[arg(long, value_name = "AGENT")]
    pub(super) agent_id: Option<String>,
    /// A capability that the agent has seen work; the printed commands include it
    #[arg(long, value_name = "NAME")]
    pub(super) available_capability: Vec<String>,
}

impl Place {
    /// The request to plan `task` here.
    fn request(&self, task: &str, host: Option<&str>) -> Result<StartRequest> {
        Ok(StartRequest {
            goal_text: required("goal-text", task)?,
            project: self.project.clone(),
            goal_id: optional("goal-id", self.goal_id.as_deref())?,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            host_surface: optional("host-surface", host)?,
            available_capabilities: each("available-capability", &self.available_capability)?,
            execute: false,
        })
    }
}

impl StartGoal {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let typed = self.python.slash_command_arguments.as_deref().map(python::task_of);
        let task = self.goal_text.as_deref().or(typed).unwrap_or_default();
        let request = self.place.request(task, self.host_surface.as_deref())?;
        let request = StartRequest { execute: self.execute, ..request };
        Ok(Reply::new(lifecycle.start_task(&request, self.new_agent)?, None))
    }
}

impl CommandPack {
    pub(super) fn run(&self, context: &Context<'_>, lifecycle: &Lifecycle) -> Result<Reply> {
        let Some(task) = &self.goal_text else {
            let there = python::in_folder(lifecycle, self.place.project.as_deref());
            return status::Status::default().run(context, &there);
        };
        let request = self.place.request(task, self.host_surface.as_deref())?;
        Ok(Reply::new(lifecycle.start_task(&request, false)?, None))
    }
}

impl Report for Started {
    fn show(&self, page: &mut Page) {
        let Self { result, notes, .. } = self;
        let subject = format_args!("goal {} for {}", result.goal_id, result.agent_id);
        let verbs = ["started", "would start", "already started"];
        headline(page, verbs, result.changed || result.read_only, result.read_only, subject);
        for note in notes {
            page.note(note);
        }
        if let Some(state) = &result.guided_transaction.blocked_by {
            page.labelled(
                WARN,
                "note:",
                format_args!(" nothing runs while its state is {state}; `loopx status` says why"),
            );
        }
        show_steps(page, &result.guided_transaction.ordered_steps);
        if let Some(command) = &result.execute_command {
            page.line("Or set it up in one step:");
            page.line(format_args!("  {command}"));
        }
    }
}

pub(super) fn show_steps(page: &mut Page, steps: &[Step]) {
    for step in steps {
        page.line(format_args!("{}:", step.purpose));
        page.line(format_args!("  {}", step.command));
    }
}
