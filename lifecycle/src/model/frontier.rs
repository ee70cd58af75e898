//! The unfinished part of a goal.

use jiff::Timestamp;

use super::{Goal, Lease, Spend, TaskClass, Todo, TodoStatus};
use crate::{AgentId, GoalId, TodoId};

/// All that is unfinished in a goal, which is all that a decision needs.
#[derive(Clone, Debug)]
pub(crate) struct Frontier {
    pub(crate) goal: Goal,
    /// The todos that are not done, oldest first.
    pub(crate) todos: Vec<Todo>,
    /// The leases that are not released; some may have expired.
    pub(crate) leases: Vec<Lease>,
    /// The spends of at least the quota's window, oldest first.
    pub(crate) spends: Vec<Spend>,
}

impl Frontier {
    /// The agent that has a live lease on `todo`.
    pub(crate) fn leaseholder(&self, todo: &Todo, now: Timestamp) -> Option<&AgentId> {
        let is_held = |lease: &&Lease| lease.todo_id == todo.todo_id && lease.is_live(now);
        self.leases.iter().find(is_held).map(|lease| &lease.owner)
    }

    /// The open questions about `work`.
    pub(crate) fn gates_of(&self, work: &TodoId) -> impl Iterator<Item = &Todo> {
        self.todos.iter().filter(move |it| {
            it.task_class == TaskClass::UserGate
                && it.detail.unblocks_todo_id.as_ref() == Some(work)
        })
    }

    /// The rejected todos about which the user is not being asked again.
    pub(crate) fn rejected_work(&self) -> impl Iterator<Item = &Todo> {
        self.todos
            .iter()
            .filter(|todo| todo.is_rejected() && self.gates_of(&todo.todo_id).next().is_none())
    }

    /// Takes in the todos that a write has changed, but not yet stored.
    pub(crate) fn catch_up(&mut self, changed: &[(GoalId, Todo)]) {
        for (_, new) in changed {
            match self.todos.iter_mut().find(|todo| todo.todo_id == new.todo_id) {
                Some(todo) => todo.clone_from(new),
                None => self.todos.push(new.clone()),
            }
        }
        self.todos.retain(|todo| todo.status != TodoStatus::Done);
    }
}
