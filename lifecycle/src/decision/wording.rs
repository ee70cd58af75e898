//! The names and sentences in which a decision is told.

use jiff::Timestamp;
use serde::Serialize;

use super::{Decision, Verdict};
use crate::Quota;
use crate::model::{Role, TaskClass, Todo, TodoStatus, named};

/// Keeps a sentence that quotes a todo short, however long that is.
const QUOTE_BYTES: usize = 160;

named!(GoalState {
    Eligible = "eligible",
    Throttled = "throttled",
    Paused = "paused",
    OperatorGate = "operator_gate",
    Waiting = "waiting",
    BlockedHealth = "blocked_health",
    Terminal = "terminal_no_followup",
});

named!(WaitingOn {
    /// Any agent.
    Agent = "codex",
    User = "user_or_controller",
    Controller = "controller",
    ExternalEvidence = "external_evidence",
});

named!(Disposition { ContinueNow = "continue_now", Defer = "defer", Complete = "complete" });

#[derive(Clone, Copy, Debug, Serialize)]
pub struct QuotaState {
    #[serde(flatten)]
    pub quota: Quota,
    pub state: GoalState,
}

/// `text`, cut with an ellipsis so that it takes at most about `bytes` as a JSON string.
pub(crate) fn clip(text: &str, bytes: usize) -> String {
    let mut used = 0;
    let end = text.char_indices().find(|&(_, character)| {
        used += if character.is_control() {
            6
        } else {
            character.len_utf8() + usize::from("\"\\".contains(character))
        };
        used > bytes
    });
    end.map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

impl Decision<'_> {
    /// The verdict as results name it: the goal's state, the mode and the effective action.
    fn names(&self) -> (GoalState, &'static str, &'static str) {
        use GoalState::{Eligible, OperatorGate, Paused, Terminal, Throttled, Waiting};
        match self.verdict {
            Verdict::Paused => (Paused, "skip", "quota_skip"),
            Verdict::Terminal => (Terminal, "terminal_no_followup", "terminal_no_followup"),
            Verdict::Gated => (OperatorGate, "user_gate", "operator_gate_notify"),
            Verdict::Throttled => (Throttled, "quota_throttled", "throttled_skip"),
            Verdict::Replan => (Eligible, "autonomous_replan", "autonomous_replan_required"),
            Verdict::RepairCapability => {
                (Eligible, "capability_bridge_repair", "capability_bridge_repair")
            }
            Verdict::Deliver => (Eligible, "bounded_delivery", "normal_run"),
            Verdict::MonitorQuiet => (Eligible, "monitor_quiet_skip", "monitor_quiet_skip"),
            Verdict::Waiting => (Waiting, "waiting", "waiting_skip"),
        }
    }

    pub(crate) fn state(&self) -> GoalState {
        self.names().0
    }

    pub(crate) fn quota_state(&self, now: Timestamp) -> QuotaState {
        QuotaState { quota: Quota::of(self.frontier, now), state: self.state() }
    }

    pub(crate) fn mode(&self) -> &'static str {
        self.names().1
    }

    pub(crate) fn effective_action(&self) -> &'static str {
        self.names().2
    }

    /// Whether nothing goes on until the user acts.
    pub(crate) fn needs_user(&self) -> bool {
        self.verdict == Verdict::Gated
            || self.verdict == Verdict::Waiting && !self.needs_user.is_empty()
    }

    /// Whether nothing runs, and some of the open work is rejected.
    fn is_at_a_rejection(&self) -> bool {
        self.verdict == Verdict::Waiting && self.frontier.rejected_work().next().is_some()
    }

    /// The state in a person's words.
    pub(crate) fn activity(&self) -> &'static str {
        match self.verdict {
            Verdict::Paused if self.frontier.goal.stopped.is_some() => "stopped",
            Verdict::Paused => "paused",
            Verdict::Terminal => "complete",
            Verdict::Gated => "held for a decision",
            Verdict::Throttled => "out of quota",
            Verdict::Replan | Verdict::RepairCapability | Verdict::Deliver => "ready",
            Verdict::MonitorQuiet => "waiting for a monitor",
            Verdict::Waiting => "waiting",
        }
    }

    pub(crate) fn waiting_on(&self) -> WaitingOn {
        let users_turn = || self.frontier.todos.iter().any(|todo| todo.role == Role::User);
        let is_in_hand = || {
            self.frontier.todos.iter().any(|todo| {
                todo.status == TodoStatus::Open
                    && todo.detail.claimed_by.is_some()
                    && todo.detail.next_due_at.is_none()
            })
        };
        match self.verdict {
            Verdict::Paused | Verdict::Terminal | Verdict::Throttled => WaitingOn::Controller,
            Verdict::Replan | Verdict::RepairCapability | Verdict::Deliver => WaitingOn::Agent,
            Verdict::Gated => WaitingOn::User,
            Verdict::Waiting if self.needs_user() || users_turn() || self.is_at_a_rejection() => {
                WaitingOn::User
            }
            Verdict::Waiting if is_in_hand() => WaitingOn::Agent,
            Verdict::MonitorQuiet | Verdict::Waiting => WaitingOn::ExternalEvidence,
        }
    }

    pub(crate) fn reason(&self) -> &'static str {
        match (self.verdict, self.todo) {
            (Verdict::Paused, _) if self.frontier.goal.stopped.is_some() => "the goal is stopped",
            (Verdict::Paused, _) => "the goal is paused",
            (Verdict::Terminal, _) => "nothing is open, and the last todo needs no follow-up",
            (Verdict::Gated, _) => "a decision of the user's is pending",
            (Verdict::Throttled, _) => "the quota of this window is used up",
            (Verdict::Replan, _) => "the last todo ended without saying what follows",
            (Verdict::RepairCapability, _) => {
                "the next todo needs a capability that was not declared"
            }
            (Verdict::Deliver, Some(_)) => "a todo is runnable",
            (Verdict::Deliver, None) => "the goal has no todo yet",
            (Verdict::MonitorQuiet, _) => "no monitor is due yet",
            _ if self.is_at_a_rejection() => "the user rejected the work that is open",
            (Verdict::Waiting, _) if self.waiting_on() == WaitingOn::User => {
                "what is open waits for the user"
            }
            (Verdict::Waiting, _) => "what is open is blocked, deferred, or in other hands",
        }
    }

    pub(crate) fn recommended_action(&self) -> String {
        match (self.verdict, self.todo) {
            (Verdict::Deliver, Some(todo)) if todo.task_class == TaskClass::Monitor => {
                "Observe the monitor once, then `todo complete` it with --evidence, which \
                 reschedules it. If what it waits for has come, add --next-agent-todo or \
                 --no-follow-up."
            }
            (Verdict::Deliver, Some(todo)) => return format!("Work on: {}", clip(&todo.text, QUOTE_BYTES)),
            (Verdict::Deliver, None) => "Plan the goal: add its first todo.",
            (Verdict::Paused, _) if self.frontier.goal.stopped.is_some() => "Stop until the user resumes the goal.",
            (Verdict::Paused, _) => "Stop until the user raises the quota.",
            (Verdict::Terminal, _) => "Stop: the goal is complete.",
            (Verdict::Throttled, _) => "Wait for a free slot.",
            (Verdict::Replan, _) => "Add the next todo. If the goal is met, add one to verify that, and complete it with --no-follow-up.",
            (Verdict::RepairCapability, _) => "Verify the missing capability by really using it.",
            _ if self.needs_user() => "Put the question to the user, and wait.",
            (Verdict::Waiting, _) if self.has_rejected_work => "Do not do the rejected work. If the user said what they want instead, add that todo; then `todo cancel` the rejected one.",
            (Verdict::MonitorQuiet, _) => "Wait until a monitor is due.",
            (Verdict::Gated | Verdict::Waiting, _) => "Wait for the state to change.",
        }
        .to_owned()
    }

    /// The questions for the user, starting with those that hold up the work.
    pub(crate) fn questions(&self) -> Vec<String> {
        let quote = |todo: &&Todo| format!("{} ({})", clip(&todo.text, QUOTE_BYTES), todo.todo_id);
        let holds = self.frontier.goal.holds.iter().map(|(gate, reason)| {
            format!(
                "Approve the gate `{gate}`? It is held for: {}",
                clip(reason.as_str(), QUOTE_BYTES)
            )
        });
        let grants = self
            .needs_user
            .iter()
            .map(|(todo, capability)| format!("Provide `{capability}` for {}", quote(todo)));
        self.gates
            .iter()
            .map(quote)
            .chain(holds)
            .chain(grants)
            .chain(self.user_actions.iter().map(quote))
            .collect()
    }
}
