//! The end of a turn: `refresh-state`, and then one spend.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decision::{Asker, Verdict, decide};
use crate::model::quota::Quota;
use crate::model::{
    BatchScale, DeliveryBoundary, DeliveryOutcome, Frontier, Goal, Run, RunDetail, Spend,
    SpendSource, Turn,
};
use crate::store::State;
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, QuotaState, Result, TodoId};

/// Classifications with these prefixes belong to other commands, so a refresh may not use them.
const RESERVED: [&str; 2] = ["quota_slot_", "operator_gate_"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RefreshRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// The agent that calls.
    pub agent_id: Option<AgentId>,
    /// The run's label; `state_refreshed` by default.
    pub classification: Option<Label>,
    pub todo_id: Option<TodoId>,
    /// Names the turn, so that a retry is not charged twice.
    pub turn_instance_id: Option<Label>,
    /// How far the turn got.
    pub delivery_outcome: Option<DeliveryOutcome>,
    /// How much the turn changed.
    pub delivery_batch_scale: Option<BatchScale>,
    /// Whether the turn's todo goes on.
    pub delivery_boundary: Option<DeliveryBoundary>,
    pub dry_run: bool,
}

/// The run that a write adds to the history, or marks.
#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    pub changed: bool,
    pub appended: bool,
    pub dry_run: bool,
    #[serde(flatten)]
    pub run: Run,
}

impl Recorded {
    pub(crate) fn new(run: Run, dry_run: bool) -> Self {
        Self { changed: !dry_run, appended: !dry_run, dry_run, run }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SpendRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// The agent to charge. It may be left out if the goal has only one.
    pub agent_id: Option<AgentId>,
    /// The slots to spend; one by default.
    pub slots: Option<u32>,
    /// What started the turn; `heartbeat` by default.
    pub source: Option<SpendSource>,
    /// The turn's todo, even if the turn has just completed it.
    pub todo_id: Option<TodoId>,
    /// Names the turn, so that a retry is not charged twice.
    pub turn_instance_id: Option<Label>,
    pub execute: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Spent {
    pub changed: bool,
    pub appended: bool,
    pub dry_run: bool,
    /// This turn was charged already.
    pub idempotent_replay: bool,
    pub goal_id: GoalId,
    pub agent_id: AgentId,
    pub before: QuotaState,
    pub after: QuotaState,
}

impl Lifecycle {
    pub fn refresh_state(&self, request: &RefreshRequest) -> Result<Recorded> {
        let classification =
            request.classification.as_ref().map_or("state_refreshed", Label::as_str);
        if RESERVED.iter().any(|start| classification.starts_with(start)) {
            return Err(Error::invalid(format_args!(
                "the classification `{classification}` belongs to another command"
            ))
            .advise("leave it out, or choose another"));
        }
        self.write("state_refreshed", request.dry_run, |state, changes| {
            let mut frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
            let agent = named_or_only_agent(state, &frontier.goal, request.agent_id.as_ref())?;
            state.require_todo(&frontier.goal.id, request.todo_id.as_ref())?;
            frontier.goal.writes_since_refresh = 0;
            if let Some(agent) = &agent {
                let turn = frontier.goal.turns.entry(agent.clone()).or_default();
                turn.is_refreshed = true;
                turn.refreshed_for = request.turn_instance_id.clone().or(turn.refreshed_for.take());
            }
            let detail = RunDetail {
                agent_id: agent,
                todo_id: request.todo_id.clone(),
                turn_instance_id: request.turn_instance_id.clone(),
                delivery_outcome: request.delivery_outcome,
                delivery_batch_scale: request.delivery_batch_scale,
                delivery_boundary: request.delivery_boundary,
                ..RunDetail::default()
            };
            let run = state.new_run(&frontier, classification, detail)?;
            (changes.goal, changes.runs) = (Some(frontier.goal), vec![run.clone()]);
            Ok(Recorded::new(run, request.dry_run))
        })
    }

    pub fn spend_slot(&self, request: &SpendRequest) -> Result<Spent> {
        let slots = request.slots.unwrap_or(1);
        if slots == 0 {
            return Err(Error::invalid("a spend is at least one slot"));
        }
        self.write("quota_slot_spent", !request.execute, |state, changes| {
            let mut frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
            let goal_id = frontier.goal.id.clone();
            let agent = named_or_only_agent(state, &frontier.goal, request.agent_id.as_ref())?
                .ok_or_else(|| {
                    Error::new(Code::ActorRequired, "a spend must say which agent it is for")
                        .advise("name it with `--agent-id`")
                })?;
            state.require_todo(&goal_id, request.todo_id.as_ref())?;
            let quota_of = |frontier: &Frontier| {
                decide(frontier, &Asker::of(Some(&agent)), state.now).quota_state(state.now)
            };
            let before = quota_of(&frontier);
            let turn = frontier.goal.turns.get(&agent).cloned().unwrap_or_default();
            let is_replay = match &request.turn_instance_id {
                Some(id) => state.has_spent_turn(&goal_id, agent.as_str(), id)?,
                None => !turn.is_refreshed && !turn.has_worked && turn.last_spend_at.is_some(),
            };
            if !is_replay {
                require_chargeable(state, &frontier, request, &agent, &turn)?;
                frontier.goal.note_heard(&agent);
                frontier.spends.push(Spend { at: state.now, slots });
                frontier.goal.turns.insert(
                    agent.clone(),
                    Turn { last_spend_at: Some(state.now), ..Turn::default() },
                );
                let detail = RunDetail {
                    agent_id: Some(agent.clone()),
                    todo_id: request.todo_id.clone(),
                    turn_instance_id: request.turn_instance_id.clone(),
                    slots: Some(slots),
                    source: Some(request.source.unwrap_or(SpendSource::Heartbeat)),
                    ..RunDetail::default()
                };
                changes.runs.push(state.new_run(&frontier, "quota_slot_spent", detail)?);
                changes.goal = Some(frontier.goal.clone());
            }
            let (changed, after) = (request.execute && !is_replay, quota_of(&frontier));
            Ok(Spent {
                changed,
                appended: changed,
                dry_run: !request.execute,
                idempotent_replay: is_replay,
                goal_id,
                agent_id: agent.clone(),
                before,
                after,
            })
        })
    }
}

/// A turn that did its work is charged, even where that work leaves nothing more to run.
fn require_chargeable(
    state: &State<'_>,
    frontier: &Frontier,
    request: &SpendRequest,
    agent: &AgentId,
    turn: &Turn,
) -> Result<()> {
    let decision = decide(frontier, &Asker::of(Some(agent)), state.now);
    let (left, wanted) = (Quota::of(frontier, state.now).slots_left(), request.slots.unwrap_or(1));
    let command = |words: &[&str]| state.command(words).goal(&frontier.goal.id).agent(agent);
    let refuse = |code, cause: String| {
        let guard = command(&["quota", "should-run"]).line();
        Err(Error::new(code, cause).try_running("to see what to do now", guard))
    };
    if decision.verdict != Verdict::Paused && left < wanted.into() {
        let cause = format!("the quota has {left} slots left, not {wanted}");
        return refuse(Code::QuotaExhausted, cause);
    }
    if decision.verdict == Verdict::Paused || !decision.verdict.runs() && !turn.has_worked {
        let cause = format!("there is no turn to charge: {}", decision.reason());
        return refuse(Code::SpendNotAllowed, cause);
    }
    let turn_id = request.turn_instance_id.as_ref();
    if turn.is_refreshed && turn_id.is_none_or(|id| turn.refreshed_for.as_ref() == Some(id)) {
        return Ok(());
    }
    let cause = format!("`{agent}` has not refreshed the state for this turn");
    let refresh = command(&["refresh-state"]).each("--turn-instance-id", turn_id);
    Err(Error::new(Code::RefreshRequired, cause).try_running("do that first", refresh.line()))
}

/// The agent that is named, else the goal's only one.
fn named_or_only_agent(
    state: &State<'_>,
    goal: &Goal,
    named: Option<&AgentId>,
) -> Result<Option<AgentId>> {
    named.iter().try_for_each(|agent| state.require_agent(goal, agent))?;
    Ok(named.or(goal.agents.first().filter(|_| goal.agents.len() == 1)).cloned())
}
