//! A goal's todos: the unfinished ones, then the latest that are done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Role, Todo, TodoStatus};
use crate::{AgentId, GoalId, Lifecycle, Result, TodoId};

const USUAL_LIMIT: u32 = 50;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListTodosRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: Option<TodoId>,
    pub role: Option<Role>,
    pub status: Option<TodoStatus>,
    /// Leaves out what another agent has claimed, and the user's todos about another agent.
    pub agent_id: Option<AgentId>,
    /// The most entries to list.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ListTodosResult {
    pub goal_id: GoalId,
    /// This count and the next are of the whole goal, whatever the filters.
    pub open_count: usize,
    pub done_count: u64,
    pub limit: u32,
    /// More todos match than `limit`.
    pub truncated: bool,
    pub todos: Vec<Todo>,
}

impl ListTodosRequest {
    fn admits(&self, todo: &Todo) -> bool {
        let detail = &todo.detail;
        let concerned = match todo.role {
            Role::Agent => detail.claimed_by.as_ref(),
            Role::User => detail.blocks_agent.as_ref().or(detail.bound_agent.as_ref()),
        };
        self.role.is_none_or(|role| role == todo.role)
            && self.status.is_none_or(|status| status == todo.status && !todo.is_cancelled())
            && self.agent_id.as_ref().zip(concerned).is_none_or(|(asker, agent)| asker == agent)
    }
}

impl Lifecycle {
    pub fn list_todos(&self, request: &ListTodosRequest) -> Result<ListTodosResult> {
        self.read(|state| {
            let goal = state.goal(request.goal_id.as_ref())?;
            request.agent_id.iter().try_for_each(|agent| state.require_agent(&goal, agent))?;
            let limit = request.limit.unwrap_or(USUAL_LIMIT);
            let most = usize::try_from(limit).unwrap_or(usize::MAX);
            let mut todos = state.open_todos(&goal.id)?;
            let open_count = todos.len();
            todos.sort_by_key(|todo| todo.priority);
            if let Some(id) = &request.todo_id {
                todos = vec![state.todo(&goal.id, id)?];
            }
            todos.retain(|todo| request.admits(todo));

            let wants_done = request.todo_id.is_none()
                && request.status.is_none_or(|status| status == TodoStatus::Done);
            let page = i64::from(limit.max(USUAL_LIMIT)) + 1;
            let mut skipped = 0;
            while wants_done && todos.len() <= most {
                let done = state.done_todos(&goal.id, page, skipped)?;
                if done.is_empty() {
                    break;
                }
                skipped += page;
                todos.extend(done.into_iter().filter(|todo| request.admits(todo)));
            }
            let truncated = todos.len() > most;
            todos.truncate(most);
            let done_count = goal.agent_todos_done + goal.user_todos_done;
            Ok(ListTodosResult {
                goal_id: goal.id,
                open_count,
                done_count,
                limit,
                truncated,
                todos,
            })
        })
    }
}
