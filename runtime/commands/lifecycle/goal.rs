//! `goal-lifecycle` and `import-goal`.

use clap::{Args, ValueEnum};
use loopx_lifecycle::import::{ImportRequest, Imported};
use loopx_lifecycle::model::ActorKind;
use loopx_lifecycle::stop::{StopRequest, StopResult};
use loopx_lifecycle::{AgentId, Lifecycle, Result};

use super::input::{GoalFlag, one_of, optional};
use super::status_view::{row, rows};
use super::todo_view::headline;
use crate::settings::Preview;
use crate::ui::{Page, Reply, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Operation {
    Stop,
    Resume,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx goal-lifecycle --operation stop --reason 'Not needed' --actor-kind owner --execute
  loopx goal-lifecycle --operation resume --actor-kind owner --execute")]
pub(crate) struct GoalLifecycle {
    #[command(flatten)]
    goal: GoalFlag,
    /// A stopped goal keeps its todos, gives no agent work, and leaves new tasks to another goal
    #[arg(long, value_enum)]
    operation: Operation,
    /// Why you stop it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Who decides; needed to write
    #[arg(long, value_parser = one_of::<ActorKind>())]
    actor_kind: Option<ActorKind>,
    /// Refuse if the goal has changed since the preview with this `observed_state_fingerprint`
    #[arg(long, value_name = "DIGEST")]
    expected_state_fingerprint: Option<String>,
    /// Write it; without this it is a preview
    #[arg(long)]
    execute: bool,
}

impl GoalLifecycle {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let mut request = StopRequest::default();
        request.goal_id = self.goal.get()?;
        request.resume = self.operation == Operation::Resume;
        request.reason = optional("reason", self.reason.as_deref())?;
        request.actor_kind = self.actor_kind;
        request.expected_state_fingerprint.clone_from(&self.expected_state_fingerprint);
        request.execute = self.execute;
        Ok(Reply::new(lifecycle.stop_or_resume(&request)?, None))
    }
}

impl Report for StopResult {
    fn show(&self, page: &mut Page) {
        let verbs = match self.after_state {
            "stopped" => ["stopped", "would stop", "already stopped:"],
            _ => ["resumed", "would resume", "not stopped:"],
        };
        headline(page, verbs, self.changed, self.dry_run, format_args!("goal {}", self.goal_id));
        if self.changed && self.dry_run {
            page.line("To write it, pass `--actor-kind owner --execute`.");
        } else {
            page.line(format_args!("agents are told: {}", self.recommended_action));
        }
    }
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx import-goal --dry-run                     See what would come over, and what would not
  loopx import-goal --goal-id parser --as lexer   Under another id")]
pub(crate) struct ImportGoal {
    /// The goal of the `loopx` Python package [default: its only one in this project]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
    /// The id to give it here [default: the same]
    #[arg(long = "as", value_name = "ID")]
    new_id: Option<String>,
    #[command(flatten)]
    preview: Preview,
}

impl ImportGoal {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let mut request = ImportRequest::default();
        request.goal_id = optional("goal-id", self.goal_id.as_deref())?;
        request.new_id = optional("as", self.new_id.as_deref())?;
        request.dry_run = self.preview.dry_run;
        Ok(Reply::new(lifecycle.import_goal(&request)?, None))
    }
}

impl Report for Imported {
    fn show(&self, page: &mut Page) {
        let subject = format_args!(
            "goal {}{}",
            self.goal_id,
            if self.stopped { ", which is stopped" } else { "" }
        );
        headline(page, ["imported", "would import", ""], true, self.dry_run, subject);
        let agents: Vec<_> = self.registered_agents.iter().map(AgentId::as_str).collect();
        row(page, "Agents", if agents.is_empty() { "none".into() } else { agents.join(", ") });
        let todos = self.todos.iter().map(|todo| {
            let standing = todo.detail.decision_outcome.map_or(todo.standing(), |_| "not approved");
            format!("{} {} ({standing})", todo.todo_id, todo.text)
        });
        rows(page, "Todos", todos, 0);
        rows(page, "Held by", self.held_gates.iter().map(|gate| format!("the gate `{gate}`")), 0);
        let (allowed, hours) = (self.quota.allowed_slots, self.quota.window_hours);
        row(
            page,
            "Quota",
            format_args!("{} of {allowed} slots spent in a {hours} h window", self.spent_slots),
        );
        rows(page, "Left out", self.left.iter().cloned(), 0);
        page.line("The Python package's files were only read. Run this goal with one program from now on.");
    }
}
