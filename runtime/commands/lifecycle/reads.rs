//! `registry`, `history` and `review-packet`.

use clap::Args;
use loopx_lifecycle::model::Run;
use loopx_lifecycle::reads::{
    HistoryRequest, HistoryResult, RegistryRequest, RegistryResult, ReviewPacketRequest,
    ReviewPacketResult,
};
use loopx_lifecycle::status::excerpt;
use loopx_lifecycle::{AgentId, Lifecycle, Result};

use super::input::{GoalFlag, optional};
use super::status_view::{NO_GOALS, slots_left};
use crate::ui::{INFO, Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx registry          Every goal, in every project
  loopx registry --json   With write scopes and quotas")]
pub(crate) struct Registry {
    /// How many goals to list, up to 1000 [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Start after this goal
    #[arg(long, value_name = "ID")]
    after: Option<String>,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx history                            The latest runs of this project
  loopx history --goal-id demo --limit 5   The last five of one goal")]
pub(crate) struct History {
    /// The goal [default: those of this project, else all]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
    /// How many runs to list, up to 1000 [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Only runs before this time, such as 2030-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx review-packet                                   For this project's goal
  loopx review-packet --goal-id demo --agent-id alice   With a handoff to one agent")]
pub(crate) struct ReviewPacket {
    #[command(flatten)]
    goal: GoalFlag,
    /// The agent that the handoff is for [default: each]
    #[arg(long, value_name = "ID")]
    agent_id: Option<String>,
}

impl Registry {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request =
            RegistryRequest { limit: self.limit, after: optional("after", self.after.as_deref())? };
        Ok(Reply::new(lifecycle.registry(&request)?, None))
    }
}

impl History {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let goal_id = optional("goal-id", self.goal_id.as_deref())?;
        let request = HistoryRequest {
            goal_id,
            limit: self.limit,
            before: super::input::time("before", self.before.as_deref())?,
        };
        Ok(Reply::new(lifecycle.history(&request)?, None))
    }
}

impl ReviewPacket {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let agent_id = optional("agent-id", self.agent_id.as_deref())?;
        let request = ReviewPacketRequest { goal_id: self.goal.get()?, agent_id };
        Ok(Reply::new(lifecycle.review_packet(&request)?, None))
    }
}

impl Report for RegistryResult {
    fn show(&self, page: &mut Page) {
        if self.goal_count == 0 {
            page.line(NO_GOALS);
        }
        for goal in &self.goals {
            let place = match (goal.in_this_project, goal.adapter_status) {
                (true, _) => ", this project",
                (false, "connected") => "",
                (false, _) => ", its folder is gone",
            };
            let objective = goal.objective.as_ref().map_or("", |text| text.as_str());
            let about = format!(" ({}{place})  {}", goal.status, excerpt(objective, 70));
            page.labelled(INFO, &goal.id, about);
            let agents: Vec<_> = goal.registered_agents.iter().map(AgentId::as_str).collect();
            let agents = if agents.is_empty() { "no agents".into() } else { agents.join(", ") };
            page.line(format_args!("  {agents}; {}", slots_left(&goal.quota)));
        }
        if let Some(command) = &self.more_command {
            page.line(format_args!("{} goals in all; for the next: `{command}`", self.goal_count));
        }
    }
}

impl Report for HistoryResult {
    fn show(&self, page: &mut Page) {
        let Some(first) = self.runs.first() else {
            return page.line("No runs.");
        };
        let has_several = self.runs.iter().any(|run| run.goal_id != first.goal_id);
        for run in &self.runs {
            let goal = has_several.then(|| run.goal_id.to_string());
            let words: Vec<_> = goal.into_iter().chain(facts(run)).collect();
            // The whole time is the run's id, which `reward` takes.
            let time = format!("{:.6}", run.generated_at);
            page.labelled(INFO, time, format_args!("  {}", words.join("  ")));
            if let Some(reward) = &run.detail.human_reward {
                let reason = excerpt(reward.reason_summary.as_str(), 80);
                page.line(format_args!("  rated {}: {reason}", reward.reward));
            }
        }
        if let Some(command) = &self.more_command {
            page.line(format_args!("For older runs: `{command}`"));
        }
    }
}

fn facts(run: &Run) -> impl Iterator<Item = String> {
    let detail = &run.detail;
    let gate = detail.operator_gate.as_ref();
    [
        Some(run.classification.clone()),
        detail.agent_id.as_ref().map(ToString::to_string),
        detail.todo_id.as_ref().map(ToString::to_string),
        detail.delivery_outcome.map(|outcome| outcome.to_string()),
        detail.slots.map(|slots| format!("{slots} slot{}", if slots == 1 { "" } else { "s" })),
        gate.map(|gate| format!("{}: {}", gate.gate, excerpt(gate.reason_summary.as_str(), 60))),
    ]
    .into_iter()
    .flatten()
}

impl Report for ReviewPacketResult {
    fn show(&self, page: &mut Page) {
        let heading = ["", "## For the agent", ""];
        for line in self.packet.lines().chain(heading).chain(self.project_agent_handoff.lines()) {
            page.line(line);
        }
    }
}
