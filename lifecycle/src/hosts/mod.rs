//! Getting a host (an agent program, such as Codex) to work on a goal.

pub mod activation;
pub mod onboard;
pub mod prompt;
pub mod start;
pub mod surface;

use crate::model::named;

named!(WriteClass {
    TodoLifecycle = "todo_lifecycle",
    TodoCreation = "todo_creation",
    GateDecision = "gate_decision",
    HumanReward = "human_reward",
    TaskLease = "task_lease_v0",
    StateRefresh = "state_refresh",
    QuotaSpend = "quota_spend",
});
