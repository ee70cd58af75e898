//! The soft claim: the first agent to ask has the todo until it gives it up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TodoWrite, actor, actor_required, require_access};
use crate::{AgentId, Code, GoalId, Lifecycle, Result, TodoId};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent that acts; the same as `agent_id`.
    pub claimed_by: Option<AgentId>,
    /// The agent that calls.
    pub agent_id: Option<AgentId>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClaimTodoResult {
    pub claimed_by: AgentId,
    #[serde(flatten)]
    pub write: TodoWrite,
}

impl Lifecycle {
    pub fn claim_todo(&self, request: &ClaimTodoRequest) -> Result<ClaimTodoResult> {
        self.write("todo_claim", request.dry_run, |state, changes| {
            let mut goal = state.goal(request.goal_id.as_ref())?;
            let agent =
                actor(state, &goal, request.claimed_by.as_ref(), request.agent_id.as_ref())?
                    .ok_or_else(actor_required)?;
            let mut todo = state.todo(&goal.id, &request.todo_id)?;
            todo.require_agent_work()?;
            require_access(state, &goal, &todo, Some(agent), Code::ClaimOwnerMismatch)?;
            let changed = todo.detail.claimed_by.replace(agent.clone()).is_none();
            if changed {
                changes.save_todo(&mut goal, &todo, Some(agent));
            }
            let write = TodoWrite::new(&goal, todo, changed, request.dry_run);
            Ok(ClaimTodoResult { claimed_by: agent.clone(), write })
        })
    }
}
