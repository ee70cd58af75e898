//! What only the user decides: gates, and rewards.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    ActorKind, Frontier, GateDecision, GateOutcome, HumanReward, OperatorGate, RewardValue, Run,
    RunDetail, TaskClass, Todo, TodoStatus,
};
use crate::store::{Changes, State};
use crate::turns::finish::Recorded;
use crate::{Code, Error, GoalId, Label, Lifecycle, PublicText, Result, todos};

const DEFAULT_GATE: &str = "operator";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// A name of the user's choice, or the id of a `user_gate` todo. Without it: the one question
    /// that is open or gate that is held, else `operator`.
    pub gate: Option<Label>,
    pub decision: GateDecision,
    /// Why, in the user's words.
    pub reason_summary: PublicText,
    #[serde(default)]
    pub dry_run: bool,
}

impl GateRequest {
    /// How the decision closes a gate todo; `None` if it leaves the gate open.
    fn outcome(&self) -> Option<GateOutcome> {
        match self.decision {
            GateDecision::Approve => Some(GateOutcome::Approve),
            GateDecision::Reject => Some(GateOutcome::Reject),
            GateDecision::Defer => None,
        }
    }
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
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub decision: Label,
    pub reward: RewardValue,
    /// Why, in the user's words.
    pub reason_summary: PublicText,
    /// The time of the run to rate; by default the latest run.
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
    /// The run as it was before, with any reward that this one replaces.
    pub selected_run: Run,
    pub human_reward: HumanReward,
}

impl Lifecycle {
    pub fn operator_gate(&self, request: &GateRequest) -> Result<GateDecided> {
        self.write("operator_gate", request.dry_run, |state, changes| {
            let mut frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
            let gate = meant_gate(state, &frontier, request)?;
            let id = &frontier.goal.id;
            let todo = match state.find_todo(id, gate.as_str())? {
                None if gate.as_str().starts_with("todo_") => {
                    Some(state.todo(id, &gate.as_str().parse()?)?)
                }
                found => found,
            };
            let todo_id = todo.as_ref().map(|todo| todo.todo_id.clone());
            match (todo, request.decision) {
                (Some(todo), _) => decide_todo(state, changes, &mut frontier, todo, request)?,
                (None, GateDecision::Approve) => drop(frontier.goal.holds.remove(&gate)),
                (None, _) => {
                    drop(frontier.goal.holds.insert(gate.clone(), request.reason_summary.clone()))
                }
            }
            let classification =
                request.outcome().map_or("operator_gate_deferred", GateOutcome::classification);
            let operator_gate = Some(OperatorGate {
                gate,
                decision: request.decision,
                reason_summary: request.reason_summary.clone(),
            });
            let detail = RunDetail { todo_id, operator_gate, ..RunDetail::default() };
            let run = state.new_run(&frontier, classification, detail)?;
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
                None => state.runs(&goal_id, None, 1)?.pop(),
            };
            let selected_run = found.ok_or_else(|| {
                let cause = format!("the goal `{goal_id}` has no such run to reward");
                let history = self.command(&["history"]).goal(&goal_id).line();
                Error::new(Code::RunNotFound, cause).try_running("to see its runs", history)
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

/// The gate that `request` is about. It never makes a new one of what was meant as an answer.
fn meant_gate(state: &State<'_>, frontier: &Frontier, request: &GateRequest) -> Result<Label> {
    let (goal, holds) = (&frontier.goal.id, &frontier.goal.holds);
    let questions = frontier.todos.iter().filter(|todo| todo.task_class == TaskClass::UserGate);
    let questions: Vec<_> = questions.map(|todo| todo.todo_id.as_str()).collect();
    let pending: Vec<_> =
        holds.keys().map(Label::as_str).chain(questions.iter().copied()).collect();
    let refuse = |code, cause: String| {
        Err(Error::new(code, cause).try_running(
            "to see each with its command",
            state.command(&["status"]).goal(goal).line(),
        ))
    };
    let Some(named) = &request.gate else {
        return match pending[..] {
            [only] => only.parse(),
            _ if questions.is_empty() => DEFAULT_GATE.parse(),
            _ => refuse(
                Code::InvalidRequest,
                format!(
                    "{} questions are open, so `--gate` must say which is meant",
                    pending.len()
                ),
            ),
        };
    };
    let name = named.as_str();
    let is_known = pending.contains(&name)
        || name.starts_with("todo_")
        || state.find_todo(goal, name)?.is_some();
    let is_part =
        name.len() >= 4 && questions.iter().any(|id| id.contains(&name.to_ascii_lowercase()));
    if !is_known && (is_part || looks_like_a_todo_id(name)) {
        return refuse(
            Code::TodoNotFound,
            format!("`{name}` looks like a todo's id, and the goal `{goal}` has no such todo"),
        );
    } else if !is_known && request.decision == GateDecision::Approve && !questions.is_empty() {
        return refuse(
            Code::TodoNotFound,
            format!("no gate `{name}` is held, so this would answer none of the open questions"),
        );
    }
    Ok(named.clone())
}

/// Whether `name` is hex digits after `todo`, after a slip for that, or after nothing.
fn looks_like_a_todo_id(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let (start, digits) = name
        .rsplit_once(['_', '-', ':'])
        .or(name.strip_prefix("todo").map(|it| ("todo", it)))
        .unwrap_or(("", &name));
    let is_hex = digits.bytes().all(|it| it.is_ascii_hexdigit());
    let is_like_todo =
        start.len() <= 5 && "todo".chars().filter(|it| start.contains(*it)).count() >= 3;
    let is_long = digits.len() >= 8 && digits.contains(|it: char| it.is_ascii_digit());
    is_like_todo && is_long
        || is_hex
            && (is_like_todo && digits.len() >= 4
                || start.is_empty() && matches!(digits.len(), 11..=13 | 24))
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
        return Err(Error::invalid(format_args!("`{id}` is not a user gate")).advise(
            "`status` shows the questions with their ids; to drop work, use `todo cancel`",
        ));
    }
    let outcome = request.outcome();
    if todo.status == TodoStatus::Done && todo.detail.decision_outcome != outcome {
        return Err(Error::new(
            Code::TodoClosed,
            format_args!("the gate `{id}` was decided otherwise already"),
        )
        .advise("to decide it anew, first take that back with `todo reopen`"));
    }
    if outcome.is_some() && todo.status != TodoStatus::Done {
        todo.detail.reason = Some(request.reason_summary.clone());
        todo.detail.decision_outcome = outcome;
        todos::close(state, changes, &mut frontier.goal, &mut todo)?;
        todos::record_ending(&mut frontier.goal, &todo);
        changes.save_todo(&mut frontier.goal, &todo, None);
    } else if todo.status != TodoStatus::Done {
        // The person sees why they put it off.
        todo.detail.reason = Some(request.reason_summary.clone());
        changes.todos.push((frontier.goal.id.clone(), todo));
    }
    frontier.catch_up(&changes.todos);
    Ok(())
}
