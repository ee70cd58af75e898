//! The todos as a graph. It is derived on each read, and grants nothing.

use std::collections::BTreeSet;

use serde::Serialize;

use super::bounds::Detail;
use super::goal::TodoSummary;
use crate::model::{Frontier, Todo};
use crate::store::State;
use crate::{Result, TodoId};

pub(crate) const TASK_GRAPH: &str = "task_graph_projection_v0";
/// How many finished todos are listed: enough to show where the open work came from.
const FINISHED: i64 = 5;

#[derive(Clone, Debug, Serialize)]
pub struct TaskGraph {
    pub schema_version: &'static str,
    pub read_only: bool,
    /// The open todos, those with an edge first; then the latest finished ones.
    pub nodes: Vec<TodoSummary>,
    /// The edges between the listed nodes only.
    pub edges: Vec<Edge>,
    pub omitted_node_count: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    pub from: TodoId,
    pub to: TodoId,
    /// `unblocks` or `successor`.
    pub kind: &'static str,
}

impl TaskGraph {
    pub(crate) fn of(state: &State<'_>, frontier: &Frontier, detail: Detail) -> Result<Self> {
        let goal = &frontier.goal;
        let mut done = state.done_todos(&goal.id, FINISHED, 0)?;
        done.retain(|todo| !todo.is_cancelled());
        let mut todos: Vec<_> = frontier.todos.iter().collect();
        let all_edges: Vec<_> = todos.iter().copied().chain(&done).flat_map(edges).collect();
        let linked: BTreeSet<_> =
            all_edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
        todos.sort_by_key(|todo| (!linked.contains(&todo.todo_id), todo.priority));
        let nodes: Vec<_> =
            todos.into_iter().chain(&done).take(detail.nodes).map(TodoSummary::of).collect();
        let total = frontier.todos.len() as u64 + goal.agent_todos_done + goal.user_todos_done;
        Ok(Self {
            schema_version: TASK_GRAPH,
            read_only: true,
            omitted_node_count: total.saturating_sub(nodes.len() as u64),
            nodes,
            edges: all_edges,
        })
    }

    pub(crate) fn trim(&mut self, detail: Detail) {
        self.omitted_node_count += self.nodes.len().saturating_sub(detail.nodes) as u64;
        self.nodes.truncate(detail.nodes);
        for node in &mut self.nodes {
            node.trim(detail);
        }
        let is_listed = |id: &TodoId| self.nodes.iter().any(|node| node.todo_id == *id);
        self.edges.retain(|edge| is_listed(&edge.from) && is_listed(&edge.to));
    }
}

fn edges(todo: &Todo) -> impl Iterator<Item = Edge> {
    let unblocked = todo.detail.unblocks_todo_id.iter().map(|id| (id, "unblocks"));
    let successors = todo.detail.successor_todo_ids.iter().map(|id| (id, "successor"));
    unblocked.chain(successors).map(|(to, kind)| Edge {
        from: todo.todo_id.clone(),
        to: to.clone(),
        kind,
    })
}
