//! What a server may write, and the receipt that ties a write to its preview.

use std::sync::OnceLock;

use loopx_manifests::Digest;
use serde::Serialize;

use super::arguments::Arguments;
use super::operations::{Operation, Write};
use crate::hosts::WriteClass;
use crate::model::{TaskClass, Todo, TodoStatus};
use crate::store::{Changes, State, WriteCheck};
use crate::{Code, Error, GoalId, Result, todos};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// Previews only.
    No,
    /// A write needs the receipt of its preview.
    AfterPreview,
    Yes,
}

/// What the operator allowed when starting the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Authority {
    /// An agent's own writes.
    pub writes: Grant,
    /// Rewards, and whatever decides, closes, changes or overrules a user gate. They always need
    /// a receipt.
    pub user_decisions: bool,
}

impl Authority {
    pub(super) fn allows(self, class: WriteClass) -> bool {
        self.over(class.is_users()) != Grant::No
    }

    fn over(self, is_users: bool) -> Grant {
        match (is_users, self.user_decisions) {
            (false, _) => self.writes,
            (true, true) => Grant::AfterPreview,
            (true, false) => Grant::No,
        }
    }
}

/// What a preview adds to its result.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Terms {
    belongs_to_user: bool,
    write_allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt: Option<String>,
}

/// Checks one call's write against what the server may do.
pub(super) struct Oversight {
    authority: Authority,
    class: WriteClass,
    goal: Option<GoalId>,
    /// The task, where the call may start a goal for it.
    task: Option<String>,
    /// Without an agent, to cancel or reopen is done as the user.
    is_as_user: bool,
    dry_run: bool,
    presented: Option<String>,
    /// A digest of the secret, the operation and its arguments.
    call_digest: Digest,
    terms: OnceLock<Terms>,
    resolved: OnceLock<Vec<(&'static str, String)>>,
}

impl Oversight {
    pub(super) fn new(
        authority: Authority,
        secret: &[u8],
        operation: &Operation,
        write: Write,
        arguments: &Arguments,
    ) -> Self {
        let call = serde_json::json!([secret, operation.name, arguments.values]);
        Self {
            authority,
            class: write.class,
            goal: arguments.values.get("goal_id").and_then(|id| id.as_str()?.parse().ok()),
            task: arguments.values.get("goal_text").and_then(|it| it.as_str().map(str::to_owned)),
            is_as_user: matches!(operation.words, ["todo", "cancel" | "reopen"])
                && !arguments.values.contains_key("agent_id"),
            dry_run: arguments.dry_run,
            presented: arguments.receipt.clone(),
            call_digest: Digest::of(call.to_string().as_bytes()),
            terms: OnceLock::new(),
            resolved: OnceLock::new(),
        }
    }

    pub(super) fn resolved(&self) -> &[(&'static str, String)] {
        self.resolved.get().map_or(&[], Vec::as_slice)
    }

    pub(super) fn terms(&self) -> Option<Terms> {
        self.terms.get().cloned()
    }

    fn receipt(&self, goal: &GoalId, revision: &str) -> String {
        let digest = Digest::of(format!("{} {goal} {revision}", self.call_digest).as_bytes());
        format!("r{revision}-{}", &digest.to_string()[..24])
    }

    fn check(&self, presented: &str, goal: &GoalId, revision: &str) -> Result<()> {
        let then = presented.trim_start_matches('r').split('-').next().unwrap_or_default();
        if presented != self.receipt(goal, then) {
            return Err(Error::new(
                Code::PreviewMismatch,
                "the receipt is not from this server's preview of this write",
            )
            .advise("preview it with `dry_run`, and send the same arguments with that receipt"));
        }
        if then != revision {
            return Err(Error::new(
                Code::PreviewStale,
                format_args!("the goal `{goal}` has changed since the preview"),
            )
            .advise("preview it again, and see whether it is still right"));
        }
        Ok(())
    }

    fn require(&self, is_users: bool) -> Result<()> {
        let (cause, advice) = match self.authority.over(is_users) {
            Grant::Yes => return Ok(()),
            Grant::AfterPreview if self.presented.is_some() => return Ok(()),
            Grant::AfterPreview => {
                return Err(Error::new(Code::PreviewRequired, "this write needs a preview first")
                    .advise(
                        "call it with `dry_run`, then again with the `receipt` that it gives",
                    ));
            }
            Grant::No if is_users => (
                "this write is the user's to make, and this server only previews it",
                "ask the user to run `cli_fallback`, or to start the server with \
                 `--allow-user-decisions`",
            ),
            Grant::No => (
                "this server is read-only",
                "run `cli_fallback`, or have the server started with writes allowed",
            ),
        };
        Err(Error::new(Code::AuthorityRequired, cause).advise(advice))
    }
}

impl WriteCheck for Oversight {
    fn before(&self, state: &State<'_>) -> Result<GoalId> {
        let goal = match &self.task {
            Some(task) => state.goal_for_task(None, self.goal.as_ref(), task)?.id,
            None => state.goal(self.goal.as_ref())?.id,
        };
        if let Some(presented) = self.presented.as_ref().filter(|_| !self.dry_run) {
            self.check(presented, &goal, &state.revision(&goal)?.to_string())?;
        }
        Ok(goal)
    }

    fn after(&self, state: &State<'_>, goal: &GoalId, changes: &Changes) -> Result<()> {
        self.resolved.get_or_init(|| resolved(goal, self.class, changes));
        let belongs_to_user =
            self.class.is_users() || self.is_as_user || touches_a_gate(state, changes)?;
        if !self.dry_run {
            return self.require(belongs_to_user);
        }
        let write_allowed = self.authority.over(belongs_to_user) != Grant::No;
        let revision = state.revision(goal)?.to_string();
        let receipt = write_allowed.then(|| self.receipt(goal, &revision));
        self.terms.get_or_init(|| Terms { belongs_to_user, write_allowed, receipt });
        Ok(())
    }
}

/// Whether a write decides, changes or bypasses a user gate. The changed records are judged, so
/// that no operation reaches a gate unnoticed. Adding a new gate does not count.
fn touches_a_gate(state: &State<'_>, changes: &Changes) -> Result<bool> {
    for (goal, new) in &changes.todos {
        let Some(old) = state.find_todo(goal, new.todo_id.as_str())? else { continue };
        let (was, is) = (&old.detail, &new.detail);
        let is_other_work = !todos::same_words(&old.text, &new.text)
            || (&was.action_kind, &was.target_key) != (&is.action_kind, &is.target_key);
        // To drop rejected work is to follow the user's word.
        let overrules = was.refused_by.is_some()
            && !new.is_cancelled()
            && (is_other_work || old.status != new.status || was.refused_by != is.refused_by);
        let asks_about_it = |gate: &Todo| {
            gate.task_class == TaskClass::UserGate
                && gate.detail.unblocks_todo_id.as_ref() == Some(&old.todo_id)
        };
        let forestalls = (is_other_work || new.status == TodoStatus::Done)
            && state.open_todos(goal)?.iter().any(asks_about_it);
        if old.task_class == TaskClass::UserGate || overrules || forestalls {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The defaults that the write used, so that its command means the same elsewhere and later.
fn resolved(goal: &GoalId, class: WriteClass, changes: &Changes) -> Vec<(&'static str, String)> {
    let subject = changes.runs.first().and_then(|run| match class {
        WriteClass::GateDecision => {
            Some(("gate", run.detail.operator_gate.as_ref()?.gate.to_string()))
        }
        WriteClass::HumanReward => Some(("run_generated_at", run.generated_at.to_string())),
        _ => None,
    });
    [("goal_id", goal.to_string())].into_iter().chain(subject).collect()
}
