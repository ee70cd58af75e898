//! The list of what a write changes.

use serde::Serialize;

use crate::model::{Goal, Lease, Run, Todo};
use crate::{AgentId, GoalId};

/// What one write does to one goal. The write's own `State` does not show these changes yet.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Changes {
    pub(crate) goal: Option<Goal>,
    pub(crate) todos: Vec<(GoalId, Todo)>,
    pub(crate) leases: Vec<Lease>,
    /// A new run with `slots` also counts as a spend.
    pub(crate) runs: Vec<Run>,
}

impl Changes {
    /// Lists a changed todo, and the goal with that write counted.
    pub(crate) fn save_todo(&mut self, goal: &mut Goal, todo: &Todo, actor: Option<&AgentId>) {
        goal.note_write(actor);
        self.todos.push((goal.id.clone(), todo.clone()));
        self.goal = Some(goal.clone());
    }

    /// The goal that is changed; `None` if nothing is.
    pub(super) fn goal_id(&self) -> Option<&GoalId> {
        let ids = self.goal.iter().map(|goal| &goal.id).chain(self.todos.iter().map(|(id, _)| id));
        ids.chain(self.leases.iter().map(|lease| &lease.goal_id))
            .chain(self.runs.iter().map(|run| &run.goal_id))
            .next()
    }
}
