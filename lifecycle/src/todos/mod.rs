//! Todos: who may write to one, and the operations on them.

mod add;
mod claim;
mod complete;
mod list;
mod schedule;
mod take_back;
mod update;

use serde::Serialize;

pub use add::{AddTodoRequest, AddTodoResult};
pub(crate) use add::{add_to, prioritized, same_words};
pub use claim::{ClaimTodoRequest, ClaimTodoResult};
pub use complete::{CompleteTodoRequest, CompleteTodoResult, NextUserTodo};
pub(crate) use complete::{close, record_ending};
pub use list::{ListTodosRequest, ListTodosResult};
pub use schedule::{Cadence, Moment};
pub use take_back::{CancelTodoRequest, ReopenTodoRequest, TakenBack};
pub use update::UpdateTodoRequest;

use crate::model::{Goal, Role, Todo, TodoStatus};
use crate::store::State;
use crate::{AgentId, Code, Error, GoalId, Result, TodoId, leases};

/// What every write to a todo reports. A preview reports what the write would.
#[derive(Clone, Debug, Serialize)]
pub struct TodoWrite {
    pub goal_id: GoalId,
    pub todo_id: TodoId,
    pub changed: bool,
    pub dry_run: bool,
    pub status: TodoStatus,
    pub todo: Todo,
}

impl TodoWrite {
    fn new(goal: &Goal, todo: Todo, changed: bool, dry_run: bool) -> Self {
        let (goal_id, todo_id) = (goal.id.clone(), todo.todo_id.clone());
        Self { goal_id, todo_id, changed, dry_run, status: todo.status, todo }
    }
}

/// The registered agent that a write names, by either flag.
fn actor<'a>(
    state: &State<'_>,
    goal: &Goal,
    claimed_by: Option<&'a AgentId>,
    agent_id: Option<&'a AgentId>,
) -> Result<Option<&'a AgentId>> {
    for agent in claimed_by.into_iter().chain(agent_id) {
        state.require_agent(goal, agent)?;
    }
    match (claimed_by, agent_id) {
        (Some(owner), Some(agent)) if owner != agent => Err(Error::new(
            Code::ClaimOwnerMismatch,
            format_args!("`{agent}` cannot act as `{owner}`"),
        )
        .advise("give `--claimed-by` and `--agent-id` the same agent, or leave one out")),
        _ => Ok(claimed_by.or(agent_id)),
    }
}

fn actor_required() -> Error {
    Error::new(Code::ActorRequired, "a write to an agent's todo must say which agent makes it")
        .advise("add `--claimed-by` with a registered agent")
}

/// Fails if another agent has leased the todo, or, with the code `mismatch`, has claimed it.
fn require_access(
    state: &State<'_>,
    goal: &Goal,
    todo: &Todo,
    actor: Option<&AgentId>,
    mismatch: Code,
) -> Result<()> {
    let Some(actor) = actor else {
        let is_needed = todo.role == Role::Agent && !goal.agents.is_empty();
        return if is_needed { Err(actor_required()) } else { Ok(()) };
    };
    match state.lease(&goal.id, &todo.todo_id)? {
        Some(lease) if lease.is_live(state.now) && lease.owner != *actor => {
            Err(leases::conflict(&lease))
        }
        _ => todo.require_claimable(actor, mismatch),
    }
}
