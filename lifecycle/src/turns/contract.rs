//! The parts of a `should-run` result, in the shapes that hosts rely on.

use serde::Serialize;

pub use crate::decision::Disposition;
use crate::model::{Priority, TaskClass, is_default};
use crate::{AgentId, Label, PublicText, TodoId};

#[derive(Clone, Debug, Serialize)]
pub struct InteractionContract {
    pub schema_version: &'static str,
    pub mode: &'static str,
    pub user_channel: UserChannel,
    pub agent_channel: AgentChannel,
    pub cli_channel: CliChannel,
}

#[derive(Clone, Debug, Serialize)]
pub struct UserChannel {
    pub action_required: bool,
    pub notify: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// How many more were left out of the list.
    #[serde(skip_serializing_if = "is_default")]
    pub more_actions: usize,
    /// A line for each answer that this agent has yet to hear, and for each rejection that open
    /// work may concern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentChannel {
    pub must_attempt: bool,
    pub delivery_allowed: bool,
    pub quiet_noop_allowed: bool,
    pub primary_action: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct CliChannel {
    pub next_cli_actions: Vec<String>,
    pub spend_allowed_now: bool,
    pub spend_after_validation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_capability_reentry: Option<Reentry>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reentry {
    pub schema_version: &'static str,
    pub state: &'static str,
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub capability: Label,
    pub command: String,
    pub verification_required: &'static str,
    pub verification_target: VerificationTarget,
}

#[derive(Clone, Debug, Serialize)]
pub struct VerificationTarget {
    pub todo_id: TodoId,
    pub action_kind: Option<Label>,
    pub instruction: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct GoalBoundary {
    pub write_scope: Vec<PublicText>,
    #[serde(skip_serializing_if = "is_default")]
    pub write_scope_truncated: bool,
    /// This and `guards` are always empty. Programs written for the Python LoopX expect them.
    pub requires_parent_approval: Vec<PublicText>,
    pub guards: Vec<PublicText>,
    pub stop_condition: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkspaceGuard {
    /// Whether the caller is in the goal's project, or in one of its worktrees.
    pub inside_project: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct NextAction {
    pub todo_id: TodoId,
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub text_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_when: Option<String>,
    pub priority: Priority,
    pub task_class: TaskClass,
    pub agent_id: Option<AgentId>,
    #[serde(skip_serializing_if = "is_default")]
    pub claim_required_before_work: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct SchedulerHint {
    pub action: &'static str,
    pub reason_code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset_policy: Option<ResetPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal_runtime_continuation: Option<Continuation>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ResetPolicy {
    pub reset_token: String,
    pub identity_signature: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Continuation {
    pub schema_version: &'static str,
    pub disposition: Disposition,
    /// The wait, rounded down so that the agent never wakes late; at least 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recheck_after_seconds: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake_policy: Option<&'static str>,
}
