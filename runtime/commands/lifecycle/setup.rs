//! `bootstrap`, `register-agent`, `unregister-agent` and `configure-goal`.

use std::path::PathBuf;

use super::todo_view::headline;
use clap::Args;
use loopx_lifecycle::setup::{
    BootstrapRequest, BootstrapResult, ConfigureGoalRequest, ConfigureGoalResult,
    RegisterAgentRequest, RegisterAgentResult,
};
use loopx_lifecycle::{AgentId, Lifecycle, PublicText, Result};

use super::input::{GoalFlag, each, optional};
use super::python;
use crate::context::Context;
use crate::settings::Preview;
use crate::ui::{Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx bootstrap --objective 'Ship the parser' --write-scope 'src/**'
  loopx bootstrap --goal-id parser --reconnect   After the project has moved here")]
pub(crate) struct Bootstrap {
    /// A folder of the project [default: this one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The goal [default: the project's live one, else named after its folder]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
    /// What the goal is to achieve
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    objective: Option<String>,
    /// Files that agents may change, relative to the project; repeat for more
    #[arg(long, value_name = "GLOB")]
    write_scope: Vec<String>,
    /// Move the goal to this project from the one that it belongs to
    #[arg(long, requires = "goal_id")]
    reconnect: bool,
    #[command(flatten)]
    python: python::OfBootstrap,
    #[command(flatten)]
    preview: Preview,
}

impl Bootstrap {
    pub(super) fn run(&self, context: &Context<'_>, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = BootstrapRequest {
            project: self.project.clone(),
            goal_id: optional("goal-id", self.goal_id.as_deref())?,
            objective: optional("objective", self.objective.as_deref())?,
            write_scope: each("write-scope", &self.write_scope)?,
            reconnect: self.reconnect,
            dry_run: self.preview.dry_run,
        };
        let result = lifecycle.bootstrap(&request)?;
        context.note_other_goals(self.project.as_deref());
        Ok(Reply::new(result, None))
    }
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx register-agent --agent-id alice --agent-id bob   A preview
  loopx register-agent --agent-id alice --execute")]
pub(crate) struct RegisterAgent {
    #[command(flatten)]
    goal: GoalFlag,
    /// The agent's name; repeat for more
    #[arg(long, value_name = "AGENT", required = true)]
    agent_id: Vec<String>,
    /// Refuse a name that is already registered
    #[arg(long)]
    require_new: bool,
    /// Write it; without this it is a preview
    #[arg(long)]
    execute: bool,
}

impl RegisterAgent {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = RegisterAgentRequest {
            goal_id: self.goal.get()?,
            agent_ids: each("agent-id", &self.agent_id)?,
            require_new: self.require_new,
            execute: self.execute,
        };
        Ok(Reply::new(lifecycle.register_agent(&request)?, None))
    }
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx unregister-agent --agent-id alice --execute   Her todos are then anyone's")]
pub(crate) struct UnregisterAgent {
    #[command(flatten)]
    goal: GoalFlag,
    /// The agent's name; repeat for more
    #[arg(long, value_name = "AGENT", required = true)]
    agent_id: Vec<String>,
    /// Write it; without this it is a preview
    #[arg(long)]
    execute: bool,
}

impl UnregisterAgent {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let (goal_id, agent_ids) = (self.goal.get()?, each("agent-id", &self.agent_id)?);
        let request =
            RegisterAgentRequest { goal_id, agent_ids, require_new: false, execute: self.execute };
        Ok(Reply::new(
            Unregistered {
                result: lifecycle.unregister_agent(&request)?,
                names: self.agent_id.join(", "),
            },
            None,
        ))
    }
}

#[derive(serde::Serialize)]
struct Unregistered {
    #[serde(flatten)]
    result: RegisterAgentResult,
    #[serde(skip)]
    names: String,
}

impl Report for Unregistered {
    fn show(&self, page: &mut Page) {
        let RegisterAgentResult { goal_id, dry_run, .. } = &self.result;
        let subject = format_args!("{} from {goal_id}; their todos are anyone's", self.names);
        headline(page, ["removed", "would remove", ""], true, *dry_run, subject);
        if *dry_run {
            page.line("Add `--execute` to write it.");
        }
    }
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx configure-goal --quota-compute 0.25 --execute   A quarter of the slots
  loopx configure-goal --quota-compute 0 --execute      Pause the goal")]
pub(crate) struct ConfigureGoal {
    #[command(flatten)]
    goal: GoalFlag,
    /// The share of the window's slots that may be spent, from 0 (paused) to 1
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    quota_compute: Option<f64>,
    /// How long a spent slot counts
    #[arg(long, value_name = "HOURS")]
    quota_window_hours: Option<u32>,
    /// How much of the window one slot stands for
    #[arg(long, value_name = "MINUTES")]
    quota_slot_minutes: Option<u32>,
    /// Write it; without this it is a preview
    #[arg(long)]
    execute: bool,
}

impl ConfigureGoal {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = ConfigureGoalRequest {
            goal_id: self.goal.get()?,
            quota_compute: self.quota_compute,
            quota_window_hours: self.quota_window_hours,
            quota_slot_minutes: self.quota_slot_minutes,
            execute: self.execute,
        };
        Ok(Reply::new(lifecycle.configure_goal(&request)?, None))
    }
}

impl Report for BootstrapResult {
    fn show(&self, page: &mut Page) {
        let (did, would) =
            if self.created { ("created", "would create") } else { ("updated", "would update") };
        let subject = format_args!("goal {}", self.goal_id);
        headline(page, [did, would, "unchanged"], self.changed, self.dry_run, subject);
        if let Some(objective) = &self.objective {
            page.line(format_args!("objective: {objective}"));
        }
        if !self.write_scope.is_empty() {
            let globs: Vec<_> = self.write_scope.iter().map(PublicText::as_str).collect();
            page.line(format_args!("write scope: {}", globs.join(", ")));
        }
    }
}

impl Report for RegisterAgentResult {
    fn show(&self, page: &mut Page) {
        let agents: Vec<_> = self.registered_agents.iter().map(AgentId::as_str).collect();
        let setting = format!("the agents of {}: {}", self.goal_id, agents.join(", "));
        show_setting(page, self.changed, self.dry_run, &setting);
    }
}

impl Report for ConfigureGoalResult {
    fn show(&self, page: &mut Page) {
        let (slots, hours) = (self.after.allowed_slots, self.after.window_hours);
        let quota = match slots {
            0 => "paused".to_owned(),
            1 => format!("1 slot in {hours} h"),
            _ => format!("{slots} slots in {hours} h"),
        };
        let setting = format!("the quota of {}: {quota}", self.goal_id);
        show_setting(page, self.changed, self.dry_run, &setting);
    }
}

fn show_setting(page: &mut Page, changed: bool, dry_run: bool, setting: &str) {
    headline(page, ["set", "would set", "kept"], changed, dry_run, setting);
    if changed && dry_run {
        page.line("Add `--execute` to write it.");
    }
}
