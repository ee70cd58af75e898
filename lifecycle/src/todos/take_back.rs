//! Dropping a todo without doing it, and opening a closed one again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{actor, close, record_ending, require_access};
use crate::model::{GateOutcome, Goal, RunDetail, TaskClass, Todo, TodoStatus};
use crate::store::{Changes, State};
use crate::{AgentId, Code, Error, GoalId, Lifecycle, PublicText, Result, TodoId};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CancelTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent that calls. Without one it is the user, who may cancel any todo.
    pub agent_id: Option<AgentId>,
    /// Why the todo is dropped.
    pub reason: PublicText,
    /// No other work takes its place. This can end the goal.
    #[serde(default)]
    pub no_follow_up: bool,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReopenTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent that calls. Without one it is the user.
    pub agent_id: Option<AgentId>,
    /// What is still to be done. It becomes the todo's note.
    pub reason: Option<PublicText>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TakenBack {
    pub goal_id: GoalId,
    pub todo_id: TodoId,
    pub changed: bool,
    pub dry_run: bool,
    pub todo: Todo,
    /// The other todos that change with it.
    pub also_changed: Vec<Todo>,
}

impl CancelTodoRequest {
    pub fn new(todo_id: TodoId, reason: PublicText) -> Self {
        Self { goal_id: None, todo_id, agent_id: None, reason, no_follow_up: false, dry_run: false }
    }
}

impl ReopenTodoRequest {
    pub fn new(todo_id: TodoId) -> Self {
        Self { goal_id: None, todo_id, agent_id: None, reason: None, dry_run: false }
    }
}

impl Lifecycle {
    /// Closes a todo that does not count as done, and with it the open questions about it.
    pub fn cancel_todo(&self, request: &CancelTodoRequest) -> Result<TakenBack> {
        let CancelTodoRequest { goal_id, todo_id, agent_id, reason, .. } = request;
        self.take_back(
            "todo_cancelled",
            (goal_id.as_ref(), todo_id),
            agent_id.as_ref(),
            request.dry_run,
            |state, changes, goal, todo| {
                if todo.detail.decision_outcome == Some(GateOutcome::Cancel) {
                    return Ok(());
                }
                todo.require_unfinished()?;
                let is_gate = todo.task_class == TaskClass::UserGate;
                if let (true, Some(_), Some(work)) =
                    (is_gate, agent_id, &todo.detail.unblocks_todo_id)
                {
                    let cause = format!(
                        "only the user can close the question `{todo_id}`, which holds `{work}`"
                    );
                    return Err(Error::new(Code::DecisionRequired, cause).advise(
                        "wait for the answer, or cancel that work, which withdraws the question",
                    ));
                }
                let cancel = |todo: &mut Todo| {
                    (todo.detail.decision_outcome, todo.detail.reason) =
                        (Some(GateOutcome::Cancel), Some(reason.clone()))
                };
                for mut gate in state.frontier(goal.clone())?.gates_of(todo_id).cloned() {
                    cancel(&mut gate);
                    // The user never refused this work, so the gate leaves no mark on it.
                    let subject = gate.detail.unblocks_todo_id.take();
                    close(state, changes, goal, &mut gate)?;
                    goal.forget_answer(&gate.todo_id);
                    gate.detail.unblocks_todo_id = subject;
                    changes.todos.push((goal.id.clone(), gate));
                }
                cancel(todo);
                todo.detail.no_follow_up = request.no_follow_up;
                todo.detail.successor_todo_ids.clear();
                record_ending(goal, todo);
                close(state, changes, goal, todo)?;
                // A question that an agent withdraws has no answer to tell.
                if agent_id.is_some() {
                    goal.forget_answer(todo_id);
                }
                Ok(())
            },
        )
    }

    /// Opens a todo that is done, cancelled, blocked or deferred. A gate is asked anew, with its work. Rejected
    /// work stays rejected, and the questions that were cancelled with a todo come back with it.
    pub fn reopen_todo(&self, request: &ReopenTodoRequest) -> Result<TakenBack> {
        let ReopenTodoRequest { goal_id, todo_id, agent_id, reason, dry_run } = request;
        self.take_back(
            "todo_reopened",
            (goal_id.as_ref(), todo_id),
            agent_id.as_ref(),
            *dry_run,
            |state, changes, goal, todo| {
                if let Some(gate) = &todo.detail.refused_by {
                    return Err(rejected(state, goal, todo_id, gate));
                } else if todo.status == TodoStatus::Open {
                    return Ok(());
                }
                // Its question may have been put again, and rejected, while it was closed.
                if todo.status == TodoStatus::Done {
                    todo.detail.refused_by = other_rejection(state, goal, todo, todo_id)?;
                }
                revive(state, changes, goal, todo, todo_id)?;
                todo.detail.note = reason.clone().or(todo.detail.note.take());
                let subject = todo
                    .detail
                    .unblocks_todo_id
                    .as_ref()
                    .filter(|_| todo.task_class == TaskClass::UserGate);
                let Some(old) = subject.map(|id| state.todo(&goal.id, id)).transpose()? else {
                    return Ok(());
                };
                let mut work = old.clone();
                if old.status != TodoStatus::Done || old.is_cancelled() {
                    work.detail.refused_by = other_rejection(state, goal, &old, todo_id)?;
                }
                if old.is_cancelled() || work != old {
                    revive(state, changes, goal, &mut work, todo_id)?;
                    changes.todos.push((goal.id.clone(), work));
                }
                Ok(())
            },
        )
    }

    /// Lets `edit` change a todo, and records that in the history as `kind`.
    fn take_back(
        &self,
        kind: &str,
        (goal_id, todo_id): (Option<&GoalId>, &TodoId),
        agent_id: Option<&AgentId>,
        dry_run: bool,
        edit: impl Fn(&State<'_>, &mut Changes, &mut Goal, &mut Todo) -> Result<()>,
    ) -> Result<TakenBack> {
        self.write(kind, dry_run, |state, changes| {
            let mut goal = state.goal(goal_id)?;
            let (agent, old) =
                (actor(state, &goal, None, agent_id)?, state.todo(&goal.id, todo_id)?);
            if agent.is_some() && old.status != TodoStatus::Done {
                require_access(state, &goal, &old, agent, Code::UpdateOwnerMismatch)?;
            }
            let mut todo = old.clone();
            edit(state, changes, &mut goal, &mut todo)?;
            let (changed, also_changed) =
                (todo != old, changes.todos.iter().map(|(_, it)| it.clone()).collect());
            if changed {
                changes.save_todo(&mut goal, &todo, agent);
                let mut frontier = state.frontier(goal.clone())?;
                frontier.catch_up(&changes.todos);
                let detail = RunDetail {
                    agent_id: agent.cloned(),
                    todo_id: Some(todo_id.clone()),
                    ..RunDetail::default()
                };
                changes.runs.push(state.new_run(&frontier, kind, detail)?);
            }
            Ok(TakenBack {
                goal_id: goal.id,
                todo_id: todo_id.clone(),
                changed,
                dry_run,
                todo,
                also_changed,
            })
        })
    }
}

pub(super) fn rejected(state: &State<'_>, goal: &Goal, work: &TodoId, gate: &TodoId) -> Error {
    let again = state.command(&["todo", "reopen"]).goal(&goal.id).flag("--todo-id", gate);
    Error::new(Code::DecisionRequired, format_args!("the user rejected this work, as `{work}`"))
        .try_running("to put the question again", again.line())
}

/// Opens `todo`, and the questions that were cancelled with it, other than the one that is `named`.
fn revive(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &mut Goal,
    todo: &mut Todo,
    named: &TodoId,
) -> Result<()> {
    if todo.is_cancelled() {
        for mut gate in state.closed_gates_of(&goal.id, &todo.todo_id)? {
            if gate.detail.completed_at == todo.detail.completed_at && gate.todo_id != *named {
                open_again(goal, &mut gate);
                changes.todos.push((goal.id.clone(), gate));
            }
        }
    }
    open_again(goal, todo);
    Ok(())
}

fn open_again(goal: &mut Goal, todo: &mut Todo) {
    if todo.status == TodoStatus::Done && !todo.is_cancelled() {
        let count = goal.done_count(todo.role);
        *count = count.saturating_sub(1);
    }
    todo.status = if todo.is_rejected() { TodoStatus::Blocked } else { TodoStatus::Open };
    let detail = &mut todo.detail;
    (detail.decision_outcome, detail.completed_at, detail.reason) = (None, None, None);
    detail.no_follow_up = false;
    detail.claimed_by.take_if(|agent| !goal.agents.contains(agent));
    goal.ending.take_if(|_| todo.task_class == TaskClass::Advancement);
    goal.forget_answer(&todo.todo_id);
}

/// The latest rejection of `work`, other than `gate`, that no later question's approval has ended.
/// A todo names only one of them.
fn other_rejection(
    state: &State<'_>,
    goal: &Goal,
    work: &Todo,
    gate: &TodoId,
) -> Result<Option<TodoId>> {
    let mut gates = state.closed_gates_of(&goal.id, &work.todo_id)?;
    gates.retain(|it| it.todo_id != *gate);
    let decided =
        |outcome| gates.iter().filter(move |it| it.detail.decision_outcome == Some(outcome));
    let standing = decided(GateOutcome::Reject)
        .filter(|no| !decided(GateOutcome::Approve).any(|yes| yes.was_asked_after(no)));
    Ok(standing.max_by_key(|it| it.detail.completed_at).map(|it| it.todo_id.clone()))
}
