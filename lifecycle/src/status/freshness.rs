//! Signs that the state lags behind the work.

use jiff::Timestamp;
use serde::Serialize;

use crate::GoalId;
use crate::model::{TaskClass, Todo, TodoStatus};
use crate::state::{Frontier, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    WritesSinceRefresh,
    ExpiredLeases,
    OverdueMonitors,
}

#[derive(Clone, Debug, Serialize)]
pub struct FreshnessWarning {
    pub goal_id: GoalId,
    pub kind: WarningKind,
    pub count: u64,
    pub message: String,
}

/// At most one of each kind. A message names the todo that has waited longest.
pub(super) fn warnings(state: &State<'_>, frontier: &Frontier) -> Vec<FreshnessWarning> {
    let (goal, now) = (&frontier.goal, state.now);
    let mut found = Vec::new();
    let mut warn = |kind, count: u64, noun: &str, rest: &str| {
        let message = format!("{count} {noun}{} {rest}", if count == 1 { "" } else { "s" });
        found.push(FreshnessWarning { goal_id: goal.id.clone(), kind, count, message });
    };
    if goal.writes_since_refresh > 0 {
        let kind = WarningKind::WritesSinceRefresh;
        warn(kind, goal.writes_since_refresh, "write", "since the last refresh");
    }
    let expired = frontier.leases.iter().filter(|lease| !lease.is_live(now));
    if let Some(first) = expired.clone().min_by_key(|lease| lease.expires_at) {
        let rest = format!("expired without a release, first on {}", first.todo_id);
        warn(WarningKind::ExpiredLeases, expired.count() as u64, "lease", &rest);
    }
    let overdue = frontier.todos.iter().filter(|todo| is_overdue(todo, now));
    if let Some(first) = overdue.clone().min_by_key(|todo| todo.detail.next_due_at) {
        let rest = format!("overdue, first {}", first.todo_id);
        warn(WarningKind::OverdueMonitors, overdue.count() as u64, "monitor", &rest);
    }
    found
}

fn is_overdue(todo: &Todo, now: Timestamp) -> bool {
    let has_passed = |time: Timestamp| time <= now;
    todo.task_class == TaskClass::Monitor
        && todo.status == TodoStatus::Open
        && todo.detail.next_due_at.is_some_and(has_passed)
        && !todo.detail.expires_at.is_some_and(has_passed)
}
