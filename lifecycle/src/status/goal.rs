//! Where one goal stands.

use jiff::Timestamp;
use serde::Serialize;

use super::bounds::{Bounded, Detail, excerpt};
use super::graph::TaskGraph;
use crate::decision::{Asker, Verdict, decide};
use crate::model::{Frontier, Role, TaskClass, Todo, TodoStatus, named};
use crate::store::State;
use crate::{AgentId, GoalId, GoalState, QuotaState, TodoId, WaitingOn};

#[derive(Clone, Debug, Serialize)]
pub struct GoalStatus {
    pub goal_id: GoalId,
    pub objective: Option<String>,
    /// The `state` that `quota should-run` would give.
    pub status: GoalState,
    pub waiting_on: WaitingOn,
    pub reason: &'static str,
    pub recommended_action: String,
    pub quota: QuotaState,
    /// The first thing that the user is asked, if the work stands still for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// What the user is asked for, starting with what holds up the work.
    pub waiting_for_user: Bounded<Wait>,
    pub agents: Bounded<AgentStatus>,
    pub user_todos: TodoGroup,
    pub agent_todos: TodoGroup,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_graph_projection: Option<TaskGraph>,
}

named!(WaitKind { Hold = "operator_hold", Gate = "user_gate", Action = "user_action", Stalled = "stalled_todo" });

/// Something that only a person can end.
#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub kind: WaitKind,
    /// The todo's id, or the operator's name for the gate.
    pub id: String,
    pub text: String,
    /// Approves the gate, marks the action or blocker as done, or opens the todo again.
    pub command: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentStatus {
    pub agent_id: AgentId,
    pub state: GoalState,
    /// The todo that the agent would work on now; else what it has claimed or leased.
    pub todo_id: Option<TodoId>,
    pub text: Option<String>,
    /// Whether that todo is claimed or leased by this agent.
    pub is_own: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct TodoGroup {
    /// The number of todos that are not done.
    pub open_count: usize,
    pub done_count: u64,
    #[serde(flatten)]
    pub open: Bounded<TodoSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TodoSummary {
    pub todo_id: TodoId,
    pub text: String,
    pub status: TodoStatus,
    pub task_class: TaskClass,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_by: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_due_at: Option<Timestamp>,
}

impl GoalStatus {
    /// The status as `agent` sees it, or any agent. Its texts are uncut until [`Self::trim`].
    pub(crate) fn of(
        state: &State<'_>,
        frontier: &Frontier,
        agent: Option<&AgentId>,
        detail: Detail,
    ) -> Self {
        let (goal, now) = (&frontier.goal, state.now);
        let decision = decide(frontier, &Asker::of(agent), now);
        let group = |role, done_count| {
            let mut todos: Vec<_> =
                frontier.todos.iter().filter(|todo| todo.role == role).collect();
            todos.sort_by_key(|todo| (todo.status != TodoStatus::Open, todo.priority));
            let open_count = todos.len();
            TodoGroup {
                open_count,
                done_count,
                open: Bounded::of(todos, detail.todos, TodoSummary::of),
            }
        };
        let others = goal.agents.iter().filter(|other| Some(*other) != agent);
        Self {
            goal_id: goal.id.clone(),
            objective: goal.objective.as_ref().map(ToString::to_string),
            status: decision.state(),
            waiting_on: decision.waiting_on(),
            reason: decision.reason(),
            recommended_action: decision.recommended_action(),
            quota: decision.quota_state(now),
            question: decision
                .needs_user()
                .then(|| decision.questions().into_iter().next())
                .flatten(),
            waiting_for_user: waits(
                state,
                frontier,
                decision.verdict == Verdict::Waiting,
                detail.attention,
            ),
            agents: Bounded::of(agent.into_iter().chain(others), detail.attention, |agent| {
                AgentStatus::of(frontier, agent, now)
            }),
            user_todos: group(Role::User, goal.user_todos_done),
            agent_todos: group(Role::Agent, goal.agent_todos_done),
            task_graph_projection: None,
        }
    }

    pub(crate) fn trim(&mut self, detail: Detail) {
        let cut = |text: &mut String| *text = excerpt(text, detail.characters);
        self.objective
            .iter_mut()
            .chain(&mut self.question)
            .chain([&mut self.recommended_action])
            .for_each(cut);
        self.waiting_for_user
            .keep(detail.attention)
            .iter_mut()
            .map(|wait| &mut wait.text)
            .for_each(cut);
        self.agents
            .keep(detail.attention)
            .iter_mut()
            .flat_map(|agent| &mut agent.text)
            .for_each(cut);
        for group in [&mut self.user_todos, &mut self.agent_todos] {
            for todo in group.open.keep(detail.todos) {
                todo.trim(detail);
            }
        }
        if let Some(graph) = &mut self.task_graph_projection {
            graph.trim(detail);
        }
    }
}

impl AgentStatus {
    pub(super) fn of(frontier: &Frontier, agent: &AgentId, now: Timestamp) -> Self {
        let is_own = |todo: &&Todo| {
            todo.detail.claimed_by.as_ref() == Some(agent)
                || frontier.leaseholder(todo, now) == Some(agent)
        };
        let decision = decide(frontier, &Asker::of(Some(agent)), now);
        let held = || frontier.todos.iter().filter(is_own).min_by_key(|todo| todo.priority);
        let todo = decision.todo.or_else(held);
        Self {
            agent_id: agent.clone(),
            state: decision.state(),
            todo_id: todo.map(|todo| todo.todo_id.clone()),
            text: todo.map(Todo::marked_text),
            is_own: todo.as_ref().is_some_and(is_own),
        }
    }
}

impl TodoSummary {
    pub(super) fn of(todo: &Todo) -> Self {
        Self {
            todo_id: todo.todo_id.clone(),
            text: todo.marked_text(),
            status: todo.status,
            task_class: todo.task_class,
            claimed_by: todo.detail.claimed_by.clone(),
            next_due_at: todo.detail.next_due_at,
        }
    }

    pub(super) fn trim(&mut self, detail: Detail) {
        self.text = excerpt(&self.text, detail.characters);
    }
}

/// What waits for the user. If `is_idle`, that includes todos that no agent or deadline will move.
pub(super) fn waits(
    state: &State<'_>,
    frontier: &Frontier,
    is_idle: bool,
    limit: usize,
) -> Bounded<Wait> {
    let goal = &frontier.goal;
    let kind = |todo: &Todo| match todo.task_class {
        TaskClass::UserGate => Some(WaitKind::Gate),
        TaskClass::UserAction => Some(WaitKind::Action),
        _ if todo.is_rejected() => None,
        class => (is_idle && (class == TaskClass::Blocker || todo.status != TodoStatus::Open))
            .then_some(WaitKind::Stalled),
    };
    let mut todos: Vec<_> =
        frontier.todos.iter().filter_map(|todo| Some((kind(todo)?, todo))).collect();
    todos.sort_by_key(|(kind, todo)| (*kind, todo.priority));
    let holds = goal.holds.iter().map(|(gate, reason)| {
        (WaitKind::Hold, gate.as_str(), format!("The gate `{gate}` is held: {reason}"), None)
    });
    let todos = todos.into_iter().map(|(kind, todo)| {
        let why = todo.detail.reason.as_ref().filter(|_| kind == WaitKind::Stalled);
        let text = why.map_or_else(
            || todo.text.clone(),
            |why| format!("{} ({}: {why})", excerpt(&todo.text, 60), todo.status),
        );
        (kind, todo.todo_id.as_str(), text, Some(todo))
    });
    Bounded::of(holds.chain(todos), limit, |(kind, id, text, todo)| {
        let (head, tail): (&[&str], &[&str]) = match (kind, todo) {
            (WaitKind::Hold | WaitKind::Gate, _) => (
                &["operator-gate"],
                &["--gate", id, "--decision", "approve", "--reason-summary", "Approved"],
            ),
            (WaitKind::Stalled, Some(todo)) if todo.task_class != TaskClass::Blocker => {
                (&["todo", "update"], &["--todo-id", id, "--status", "open"])
            }
            _ => (&["todo", "complete"], &["--todo-id", id, "--evidence", "Done"]),
        };
        let actor = todo
            .filter(|_| kind == WaitKind::Stalled)
            .and_then(|todo| todo.detail.claimed_by.as_ref().or(goal.agents.first()));
        let command = state.command(head).goal(&goal.id).words(tail).each("--agent-id", actor);
        Wait { kind, id: id.to_owned(), text, command: command.line() }
    })
}
