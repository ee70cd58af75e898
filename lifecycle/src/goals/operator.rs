//! What only the user decides: gates, and rewards.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    ActorKind, GateDecision, GateOutcome, Goal, HumanReward, OperatorGate, RewardValue, Run,
    RunDetail, TaskClass, Todo, TodoStatus,
};
use crate::store::{Frontier, State};
use crate::store::Changes;
use crate::turns::finish::{Recorded, new_run};
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, PublicText, Result, todos};

const DEFAULT_GATE: &str = "operator";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateRequest {
    /// By default the only goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// A name of the user's choice, or the id of a `user_gate` todo. Without it: the one gate that
    /// is held, else `operator`.
    pub gate: Option<Label>,
    pub decision: GateDecision,
    /// Why, in the user's words.
    pub reason_summary: PublicText,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct GateDecided {
    #[serde(flatten)]
    pub recorded: Recorded,
    /// The named gates and the gate todos that hold work afterwards.
    pub pending_gates: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RewardRequest {
    /// By default the only goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub decision: Label,
    pub reward: RewardValue,
    /// Why, in the user's words.
    pub reason_summary: PublicText,
    /// The latest run by default.
    #[schemars(with = "Option<todos::Moment>")]
    pub run_generated_at: Option<Timestamp>,
    /// Who judges.
    #[schemars(required)]
    pub actor_kind: Option<ActorKind>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rewarded {
    pub changed: bool,
    pub appended: bool,
    pub dry_run: bool,
    pub goal_id: GoalId,
    /// As it was, so with any reward that this one replaces.
    pub selected_run: Run,
    pub human_reward: HumanReward,
}

impl Lifecycle {
    pub fn operator_gate(&self, request: &GateRequest) -> Result<GateDecided> {
        self.write("operator_gate", request.dry_run, |state, changes| {
            let mut frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
            let holds = &frontier.goal.holds;
            let gate =
                match request.gate.as_ref().or(holds.keys().next().filter(|_| holds.len() == 1)) {
                    Some(gate) => gate.clone(),
                    None => DEFAULT_GATE.parse()?,
                };
            let todo = gate
                .as_str()
                .starts_with("todo_")
                .then(|| state.todo(&frontier.goal.id, &gate.as_str().parse()?))
                .transpose()?;
            let todo_id = todo.as_ref().map(|todo| todo.todo_id.clone());
            match (todo, request.decision) {
                (Some(todo), _) => decide_todo(state, changes, &mut frontier, todo, request)?,
                (None, GateDecision::Approve) => drop(frontier.goal.holds.remove(&gate)),
                (None, _) => {
                    drop(frontier.goal.holds.insert(gate.clone(), request.reason_summary.clone()))
                }
            }
            let classification = match request.decision {
                GateDecision::Approve => "operator_gate_approved",
                GateDecision::Reject => "operator_gate_rejected",
                GateDecision::Defer => "operator_gate_deferred",
            };
            let operator_gate = Some(OperatorGate {
                gate,
                decision: request.decision,
                reason_summary: request.reason_summary.clone(),
            });
            let run = new_run(
                state,
                &frontier,
                classification,
                RunDetail { todo_id, operator_gate, ..RunDetail::default() },
            )?;
            let open = frontier
                .todos
                .iter()
                .filter(|todo| todo.task_class == TaskClass::UserGate)
                .map(|todo| todo.todo_id.to_string());
            let pending_gates =
                frontier.goal.holds.keys().map(Label::to_string).chain(open).collect();
            changes.runs.push(run.clone());
            changes.goal = Some(frontier.goal);
            Ok(GateDecided { recorded: Recorded::new(run, request.dry_run), pending_gates })
        })
    }

    /// Marks a run with the user's judgment. A later reward replaces it; the events keep both.
    pub fn reward(&self, request: &RewardRequest) -> Result<Rewarded> {
        if !request.dry_run && request.actor_kind.is_none() {
            return Err(Error::new(Code::ActorRequired, "a reward is a person's judgment, and this one names no actor")
                .advise("pass `--actor-kind owner` or `controller` if it is yours, or preview it with `--dry-run`"));
        }
        self.write("human_reward", request.dry_run, |state, changes| {
            let goal_id = state.goal(request.goal_id.as_ref())?.id;
            let found = match request.run_generated_at {
                Some(at) => state.run_at(&goal_id, at)?,
                None => state.runs(&goal_id, 1)?.pop(),
            };
            let selected_run = found.ok_or_else(|| {
                Error::new(
                    Code::RunNotFound,
                    format_args!("the goal `{goal_id}` has no such run to reward"),
                )
                .try_running(
                    "to see its runs",
                    self.command(&["history", "--goal-id", goal_id.as_str()]),
                )
            })?;
            let human_reward = HumanReward {
                decision: request.decision.clone(),
                reward: request.reward,
                reason_summary: request.reason_summary.clone(),
                actor_kind: request.actor_kind,
            };
            let mut run = selected_run.clone();
            let is_new = run.detail.human_reward.replace(human_reward.clone()).as_ref()
                != Some(&human_reward);
            changes.runs.extend(is_new.then_some(run));
            let changed = is_new && !request.dry_run;
            Ok(Rewarded {
                changed,
                appended: changed,
                dry_run: request.dry_run,
                goal_id,
                selected_run,
                human_reward,
            })
        })
    }
}

/// Closes a gate todo, unless the decision is to defer, and brings `frontier` up to date.
fn decide_todo(
    state: &State<'_>,
    changes: &mut Changes,
    frontier: &mut Frontier,
    mut todo: Todo,
    request: &GateRequest,
) -> Result<()> {
    let id = todo.todo_id.clone();
    if todo.task_class != TaskClass::UserGate {
        return Err(Error::invalid(format_args!("`{id}` is not a user gate"))
            .advise("close it with `todo complete`"));
    }
    let outcome = match request.decision {
        GateDecision::Approve => Some(GateOutcome::Approve),
        GateDecision::Reject => Some(GateOutcome::Reject),
        GateDecision::Defer => None,
    };
    if todo.status == TodoStatus::Done && todo.detail.decision_outcome != outcome {
        return Err(Error::new(
            Code::TodoClosed,
            format_args!("the gate `{id}` was decided otherwise already"),
        )
        .advise("add a new gate to ask again"));
    }
    if outcome.is_some() && todo.status != TodoStatus::Done {
        todo.detail.reason = Some(request.reason_summary.clone());
        todos::finish(state, changes, &mut frontier.goal, todo, outcome)?;
    }
    catch_up(frontier, changes);
    Ok(())
}

/// Puts a decision that came by `todo complete` in the history, with the agent that passed it on.
pub(crate) fn record_relayed(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &Goal,
    gate: &Todo,
    outcome: GateOutcome,
    agent: Option<&AgentId>,
) -> Result<()> {
    let classification = match outcome {
        GateOutcome::Approve => "operator_gate_approved",
        GateOutcome::Reject => "operator_gate_rejected",
        GateOutcome::Cancel => "operator_gate_cancelled",
    };
    let mut frontier = state.frontier(goal.clone())?;
    catch_up(&mut frontier, changes);
    let detail = RunDetail {
        agent_id: agent.cloned(),
        todo_id: Some(gate.todo_id.clone()),
        ..RunDetail::default()
    };
    changes.runs.push(new_run(state, &frontier, classification, detail)?);
    Ok(())
}

fn catch_up(frontier: &mut Frontier, changes: &Changes) {
    for (_, changed) in &changes.todos {
        match frontier.todos.iter_mut().find(|todo| todo.todo_id == changed.todo_id) {
            Some(todo) => todo.clone_from(changed),
            None => frontier.todos.push(changed.clone()),
        }
    }
    frontier.todos.retain(|todo| todo.status != TodoStatus::Done);
}
