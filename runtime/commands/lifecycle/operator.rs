//! `loopx operator-gate` and `loopx reward`.

use clap::Args;
use loopx_lifecycle::model::{ActorKind, GateDecision, RewardValue};
use loopx_lifecycle::{GateDecided, GateRequest, Lifecycle, Result, RewardRequest, Rewarded};

use super::input::{GoalFlag, one_of, optional, required, time};
use crate::settings::Preview;
use crate::ui::{GOOD, Page, Reply, Report, WARN};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx operator-gate --gate todo_77ab --decision reject --reason-summary 'Not yet'   Answer a question
  loopx operator-gate --gate audit --decision defer --reason-summary 'Wait for the audit'   Hold the goal
  loopx operator-gate --gate audit --decision approve --reason-summary 'Audit passed'       Free it")]
pub(crate) struct GateFlags {
    #[command(flatten)]
    goal: GoalFlag,
    /// A name of your choice, or a gate todo's id [default: the only one that waits, or `operator`]
    #[arg(long, value_name = "ID")]
    gate: Option<String>,
    /// Rejecting or deferring a named gate holds the goal; approving frees it
    #[arg(long, value_parser = one_of::<GateDecision>())]
    decision: GateDecision,
    /// The reason for your decision
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason_summary: String,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx reward --decision keep_going --reward positive --reason-summary Good --actor-kind owner")]
pub(crate) struct RewardFlags {
    #[command(flatten)]
    goal: GoalFlag,
    /// What you decided, as a short label
    #[arg(long, value_name = "LABEL")]
    decision: String,
    /// Your judgment of the run
    #[arg(long, value_parser = one_of::<RewardValue>())]
    reward: RewardValue,
    /// The reason for your decision
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason_summary: String,
    /// The run, as `history` gives it [default: the latest]
    #[arg(long, value_name = "TIME")]
    run_generated_at: Option<String>,
    /// Who judges; needed to write
    #[arg(long, value_parser = one_of::<ActorKind>())]
    actor_kind: Option<ActorKind>,
    #[command(flatten)]
    preview: Preview,
}

pub(super) fn gate(lifecycle: &Lifecycle, arguments: &GateFlags) -> Result<Reply> {
    let request = GateRequest {
        goal_id: arguments.goal.get()?,
        gate: optional("gate", arguments.gate.as_deref())?,
        decision: arguments.decision,
        reason_summary: required("reason-summary", &arguments.reason_summary)?,
        dry_run: arguments.preview.dry_run,
    };
    Ok(Reply::new(lifecycle.operator_gate(&request)?, None))
}

pub(super) fn reward(lifecycle: &Lifecycle, arguments: &RewardFlags) -> Result<Reply> {
    let request = RewardRequest {
        goal_id: arguments.goal.get()?,
        decision: required("decision", &arguments.decision)?,
        reward: arguments.reward,
        reason_summary: required("reason-summary", &arguments.reason_summary)?,
        run_generated_at: time("run-generated-at", arguments.run_generated_at.as_deref())?,
        actor_kind: arguments.actor_kind,
        dry_run: arguments.preview.dry_run,
    };
    Ok(Reply::new(lifecycle.reward(&request)?, None))
}

impl Report for GateDecided {
    fn show(&self, page: &mut Page) {
        self.recorded.show(page);
        if !self.pending_gates.is_empty() {
            let gates = self.pending_gates.join(", ");
            page.labelled(WARN, "pending gates:", format_args!(" {gates}"));
        }
    }
}

impl Report for Rewarded {
    fn show(&self, page: &mut Page) {
        let word = match (self.dry_run, self.changed) {
            (true, _) => "would record",
            (false, true) => "recorded",
            (false, false) => "already has",
        };
        let (reward, run) = (self.human_reward.reward, &self.selected_run);
        let run = format!("{} ({})", run.generated_at, run.classification);
        page.labelled(GOOD, word, format_args!(" a {reward} reward for the run {run}"));
    }
}
