//! Signs that the state lags behind the work.

use jiff::Timestamp;
use serde::Serialize;

use crate::GoalId;
use crate::model::{Frontier, TaskClass, Todo, TodoStatus};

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

/// The goal's warnings, at most one of each kind. A message names the todo that has waited longest.
pub(super) fn warnings(frontier: &Frontier, now: Timestamp) -> Vec<FreshnessWarning> {
    let goal = &frontier.goal;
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

#[cfg(test)]
mod tests {
    use jiff::{SignedDuration, Timestamp};
    use serde_json::{from_value, json};

    use super::WarningKind::{ExpiredLeases, OverdueMonitors, WritesSinceRefresh};
    use super::warnings;
    use crate::model::{Frontier, Goal};

    #[test]
    fn each_warning_starts_and_ends_at_its_instant() {
        let at = |seconds| Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds);
        let monitor = |id, status| {
            let record = json!({
                "todo_id": id, "role": "agent", "text": "Watch", "priority": "P1", "status": status,
                "task_class": "continuous_monitor", "created_at": at(0),
                "next_due_at": at(20), "expires_at": at(30),
            });
            from_value(record).unwrap()
        };
        let lease = json!({
            "goal_id": "demo", "todo_id": "a", "owner": "alice", "idempotency_key": "k",
            "version": 1, "lease_epoch": 1, "status": "active", "write_scopes": [],
            "acquired_at": at(0), "expires_at": at(10),
        });
        let mut frontier = Frontier {
            goal: Goal::new("demo".parse().unwrap(), "project".into(), at(0)),
            todos: vec![monitor("a", "open"), monitor("b", "deferred"), monitor("c", "open")],
            leases: vec![from_value(lease).unwrap()],
            spends: Vec::new(),
        };
        let found = |frontier: &Frontier, seconds| {
            let found = warnings(frontier, at(seconds)).into_iter();
            found.map(|warning| (warning.kind, warning.count)).collect::<Vec<_>>()
        };
        assert_eq!(found(&frontier, 9), []);
        for seconds in [10, 19, 30] {
            assert_eq!(found(&frontier, seconds), [(ExpiredLeases, 1)]);
        }
        assert_eq!(found(&frontier, 20), [(ExpiredLeases, 1), (OverdueMonitors, 2)]);
        frontier.goal.note_write(None);
        assert_eq!(found(&frontier, 9), [(WritesSinceRefresh, 1)]);
    }
}
