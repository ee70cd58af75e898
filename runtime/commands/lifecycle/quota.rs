//! `loopx quota` and `loopx refresh-state`: the start and the end of a turn.

use clap::{Args, Subcommand};
use loopx_lifecycle::model::{BatchScale, DeliveryBoundary, DeliveryOutcome, SpendSource};
use loopx_lifecycle::{
    Lifecycle, Recorded, RefreshRequest, Result, ShouldRun, ShouldRunRequest, SpendRequest, Spent,
    TurnStart, Unhealthy,
};
use serde::Serialize;

use super::input::{GoalFlag, Profile, each, one_of, optional, runtime_profile};
use super::{python, sandbox};
use crate::context::Context;
use crate::settings::Preview;
use crate::ui::{GOOD, Page, Reply, Report, WARN};

const EXAMPLES: &str = "\
Examples:
  loopx quota should-run --agent-id ada             Before each turn
  loopx quota spend-slot --agent-id ada --execute   After it, and after `refresh-state`";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Quota {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Say whether an agent should run now, and on what; "no" is exit 0 too
    #[command(after_help = EXAMPLES)]
    ShouldRun(Guard),
    /// Charge a finished turn, once
    #[command(after_help = EXAMPLES)]
    SpendSlot(Spend),
}

#[derive(Debug, Args)]
struct TurnFlags {
    #[command(flatten)]
    goal: GoalFlag,
    /// The agent whose turn it is
    #[arg(long, value_name = "ID")]
    agent_id: Option<String>,
    /// The todo of this turn
    #[arg(long, value_name = "ID")]
    todo_id: Option<String>,
    /// Names the turn, so that a retry is not charged twice
    #[arg(long, value_name = "ID")]
    turn_instance_id: Option<String>,
}

#[derive(Debug, Args)]
struct Guard {
    #[command(flatten)]
    turn: TurnFlags,
    /// The agent program; for Ark, the answer also says how to continue
    #[arg(long, value_name = "PROFILE", value_parser = runtime_profile())]
    runtime_profile: Option<Profile>,
    /// A capability that the agent has really used in this session; may be repeated
    #[arg(long, value_name = "NAME")]
    available_capability: Vec<String>,
    #[command(flatten)]
    python: python::OfGuard,
}

#[derive(Debug, Args)]
struct Spend {
    #[command(flatten)]
    turn: TurnFlags,
    /// How many slots [default: 1]
    #[arg(long, value_name = "N")]
    slots: Option<u32>,
    /// What started the turn [default: heartbeat]
    #[arg(long, value_parser = one_of::<SpendSource>())]
    source: Option<SpendSource>,
    /// Really charge it; without this it is a preview
    #[arg(long, conflicts_with = "dry_run")]
    execute: bool,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx refresh-state --agent-id ada   Record the turn, once its todo is updated")]
pub(crate) struct Refresh {
    #[command(flatten)]
    turn: TurnFlags,
    /// The run's label [default: `state_refreshed`]
    #[arg(long, value_name = "LABEL")]
    classification: Option<String>,
    /// How far the turn got
    #[arg(long, value_parser = one_of::<DeliveryOutcome>())]
    delivery_outcome: Option<DeliveryOutcome>,
    /// How much it changed
    #[arg(long, value_parser = one_of::<BatchScale>())]
    delivery_batch_scale: Option<BatchScale>,
    /// Whether work on its todo continues
    #[arg(long, value_parser = one_of::<DeliveryBoundary>())]
    delivery_boundary: Option<DeliveryBoundary>,
    #[command(flatten)]
    python: python::OfRefresh,
    #[command(flatten)]
    preview: Preview,
}

pub(super) fn run(
    context: &Context<'_>,
    lifecycle: &Lifecycle,
    arguments: &Quota,
) -> Result<Reply> {
    match &arguments.command {
        Command::ShouldRun(guard) => Ok(match should_run(lifecycle, guard) {
            Ok(start) => {
                let hint = start.cannot_write_back.then(|| sandbox::advice(context, lifecycle));
                Reply::new(Turn { hint, start }, None)
            }
            Err(error) => Reply::new(
                Unhealthy::because(&error),
                Some(sandbox::explain(context, lifecycle, error)),
            ),
        }),
        Command::SpendSlot(Spend { turn, slots, source, execute, .. }) => {
            let ShouldRunRequest { goal_id, agent_id, todo_id, turn_instance_id, .. } =
                turn.get()?;
            let request = SpendRequest {
                goal_id,
                agent_id,
                slots: *slots,
                source: *source,
                todo_id,
                turn_instance_id,
                execute: *execute,
            };
            Ok(Reply::new(lifecycle.spend_slot(&request)?, None))
        }
    }
}

impl TurnFlags {
    fn get(&self) -> Result<ShouldRunRequest> {
        Ok(ShouldRunRequest {
            goal_id: self.goal.get()?,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            todo_id: optional("todo-id", self.todo_id.as_deref())?,
            turn_instance_id: optional("turn-instance-id", self.turn_instance_id.as_deref())?,
            ..ShouldRunRequest::default()
        })
    }
}

fn should_run(lifecycle: &Lifecycle, guard: &Guard) -> Result<TurnStart> {
    lifecycle.begin_turn(&ShouldRunRequest {
        runtime_profile: guard.runtime_profile.as_ref().and_then(|it| it.runtime),
        available_capabilities: each("available-capability", &guard.available_capability)?,
        ..guard.turn.get()?
    })
}

pub(super) fn refresh(lifecycle: &Lifecycle, arguments: &Refresh) -> Result<Reply> {
    let ShouldRunRequest { goal_id, agent_id, todo_id, turn_instance_id, .. } =
        arguments.turn.get()?;
    let request = RefreshRequest {
        goal_id,
        agent_id,
        classification: optional("classification", arguments.classification.as_deref())?,
        todo_id,
        turn_instance_id,
        delivery_outcome: arguments.delivery_outcome,
        delivery_batch_scale: arguments.delivery_batch_scale,
        delivery_boundary: arguments.delivery_boundary,
        dry_run: arguments.preview.dry_run,
    };
    let lifecycle = python::in_folder(lifecycle, arguments.python.project.as_deref());
    Ok(Reply::new(lifecycle.refresh_state(&request)?, None))
}

impl Report for Unhealthy {}

#[derive(Serialize)]
struct Turn {
    /// What to allow, where the turn could not be written back.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(flatten)]
    start: TurnStart,
}

impl Report for Turn {
    fn show(&self, page: &mut Page) {
        if let Some(hint) = &self.hint {
            page.labelled(
                WARN,
                "warning:",
                " the state cannot be written from here, so this turn could not be recorded",
            );
            page.hint(hint);
        }
        self.start.answer.show(page);
    }
}

impl Report for ShouldRun {
    fn show(&self, page: &mut Page) {
        let (contract, quota) = (&self.interaction_contract, self.quota.quota);
        let (style, word) = if self.should_run { (GOOD, "run:") } else { (WARN, "do not run:") };
        page.labelled(style, word, format_args!(" {}", self.reason));
        page.line(&contract.agent_channel.primary_action);
        for question in &contract.user_channel.actions {
            page.labelled(WARN, "for the user:", format_args!(" {question}"));
        }
        contract.user_channel.answer.iter().flat_map(|it| it.lines()).for_each(|it| page.line(it));
        if !self.workspace_guard.inside_project {
            page.labelled(WARN, "note:", " this folder is not in the goal's project");
        }
        let candidates =
            self.runtime_capability_reentry.iter().flat_map(|reentry| &reentry.candidates);
        for candidate in candidates {
            let (capability, command) = (&candidate.capability, &candidate.command);
            page.line(format_args!("once `{capability}` has worked: {command}"));
        }
        page.line(format_args!("quota: {}", slots_left(&quota)));
        for command in contract.cli_channel.next_cli_actions.iter().filter(|_| self.should_run) {
            page.line(format_args!("  {command}"));
        }
    }
}

impl Report for Spent {
    fn show(&self, page: &mut Page) {
        let (before, after) = (self.before.quota, self.after.quota);
        let slots = after.spent_slots - before.spent_slots;
        let what = match (self.idempotent_replay, self.dry_run) {
            (true, _) => "this turn was charged already".to_owned(),
            (false, true) => format!("would spend {slots}, with `--execute`"),
            (false, false) => format!("spent {slots}"),
        };
        page.line(format_args!("{what}; {}", slots_left(&after)));
    }
}

impl Report for Recorded {
    fn show(&self, page: &mut Page) {
        let word = if self.dry_run { "would record" } else { "recorded" };
        let run = &self.run;
        page.labelled(GOOD, word, format_args!(" {} for `{}`", run.classification, run.goal_id));
        page.line(format_args!("next: {}", run.recommended_action));
    }
}

pub(super) fn slots_left(quota: &loopx_lifecycle::Quota) -> String {
    format!("{} of {} slots left", quota.slots_left(), quota.allowed_slots)
}
