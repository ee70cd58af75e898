//! The stored records. A field that is added later needs a default, or a migration.

pub(crate) mod answers;
mod frontier;
pub(crate) mod quota;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use answers::Answers;
pub(crate) use frontier::Frontier;

use crate::text::stored::{read_as_usual, stored};
use crate::{AgentId, Code, Error, GoalId, Label, PublicText, Result, TodoId};

/// An enum whose names are the same in JSON, in flags and in the database.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$inner])* #[serde(rename = $text)] $variant),*
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }
        }

        impl $crate::model::Named for $name {
            const NAMES: &'static [(&'static str, Self)] = &[$(($text, Self::$variant)),*];
        }

        $crate::text::text_schema!($name, "type": "string", "enum": [$($text),*]);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use named;

/// A part of a record whose fields are all left out of the JSON while they are empty.
macro_rules! optional_fields {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {$(
            $(#[$meta])*
            #[serde(skip_serializing_if = "is_default", deserialize_with = "stored")]
            pub $field: $type,
        )*}
    };
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

read_as_usual!(bool, u32, Timestamp, Turn, OperatorGate, HumanReward, GateOutcome);
read_as_usual!(DeliveryOutcome, BatchScale, DeliveryBoundary, SpendSource);

pub trait Named: Copy + Send + Sync + 'static {
    const NAMES: &'static [(&'static str, Self)];
}

/// A goal's record. It holds a local path, so no result contains it whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Goal {
    #[serde(deserialize_with = "stored")]
    pub(crate) id: GoalId,
    pub(crate) project: PathBuf,
    #[serde(default, deserialize_with = "stored")]
    pub(crate) objective: Option<PublicText>,
    #[serde(deserialize_with = "stored")]
    pub(crate) write_scope: Vec<PublicText>,
    #[serde(deserialize_with = "stored")]
    pub(crate) agents: BTreeSet<AgentId>,
    pub(crate) quota: QuotaPolicy,
    pub(crate) created_at: Timestamp,
    /// The operator's gates that are rejected or deferred, with the reasons.
    #[serde(deserialize_with = "stored")]
    pub(crate) holds: BTreeMap<Label, PublicText>,
    /// How the last agent todo ended. Adding an advancement todo clears it.
    pub(crate) ending: Option<Ending>,
    /// Finished todos are counted here, so that no read grows with the history.
    pub(crate) agent_todos_done: u64,
    pub(crate) user_todos_done: u64,
    pub(crate) writes_since_refresh: u64,
    #[serde(deserialize_with = "stored")]
    pub(crate) turns: BTreeMap<AgentId, Turn>,
    /// The gate todo that was decided last, as a loopx without `answers` recorded it.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "stored")]
    pub(crate) last_answer: Option<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) answers: Answers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stopped: Option<Stop>,
    /// The agents that were unregistered. No new chat is given one of their names.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "stored")]
    pub(crate) former_agents: BTreeSet<AgentId>,
    /// When the project's repository or folder was made. Another one at its path has another time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project_made_at: Option<Timestamp>,
    /// The goal of the Python LoopX that this one continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) imported_from: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stop {
    pub(crate) at: Timestamp,
    #[serde(deserialize_with = "stored")]
    pub(crate) reason: Option<PublicText>,
    pub(crate) actor_kind: Option<ActorKind>,
}

impl Goal {
    pub(crate) fn new(id: GoalId, project: PathBuf, created_at: Timestamp) -> Self {
        Self {
            id,
            project,
            objective: None,
            write_scope: Vec::new(),
            agents: BTreeSet::new(),
            quota: QuotaPolicy { compute_percent: 100, window_hours: 24, slot_minutes: 1 },
            created_at,
            holds: BTreeMap::new(),
            ending: None,
            agent_todos_done: 0,
            user_todos_done: 0,
            writes_since_refresh: 0,
            turns: BTreeMap::new(),
            last_answer: None,
            answers: Answers::default(),
            stopped: None,
            former_agents: BTreeSet::new(),
            project_made_at: None,
            imported_from: None,
        }
    }

    /// Whether the user has stopped it, or set its share to nothing.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.stopped.is_some() || self.quota.compute_percent == 0
    }

    /// The count of finished todos to which one of `role` adds.
    pub(crate) fn done_count(&mut self, role: Role) -> &mut u64 {
        match role {
            Role::Agent => &mut self.agent_todos_done,
            Role::User => &mut self.user_todos_done,
        }
    }

    /// Every write to a todo calls this, with the agent whose work it is, if any.
    pub(crate) fn note_write(&mut self, agent: Option<&AgentId>) {
        self.writes_since_refresh += 1;
        if let Some(agent) = agent {
            self.turns.entry(agent.clone()).or_default().has_worked = true;
        }
    }
}

named!(Ending {
    /// The todo was completed with `--no-follow-up`.
    Closed = "closed",
    /// An advancement todo was completed with neither `--no-follow-up` nor a successor.
    Unplanned = "unplanned",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct QuotaPolicy {
    pub(crate) compute_percent: u32,
    pub(crate) window_hours: u32,
    pub(crate) slot_minutes: u32,
}

impl QuotaPolicy {
    /// The slots in one window, rounded to the nearest, halves up.
    pub(crate) fn allowed_slots(self) -> u64 {
        let (share, whole) = (
            u64::from(self.window_hours) * 60 * u64::from(self.compute_percent),
            u64::from(self.slot_minutes.max(1)) * 100,
        );
        (share + whole / 2) / whole
    }
}

/// What an agent has done since its last spend.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) has_worked: bool,
    pub(crate) is_refreshed: bool,
    /// The turn id that its last refresh carried.
    #[serde(default, deserialize_with = "stored")]
    pub(crate) refreshed_for: Option<Label>,
    pub(crate) last_spend_at: Option<Timestamp>,
}

named!(Role { User = "user", Agent = "agent" });
named!(Priority { P0 = "P0", P1 = "P1", P2 = "P2", P3 = "P3", P4 = "P4" });
named!(TodoStatus { Open = "open", Done = "done", Blocked = "blocked", Deferred = "deferred" });
named!(TaskClass {
    Advancement = "advancement_task",
    Monitor = "continuous_monitor",
    Blocker = "blocker",
    UserGate = "user_gate",
    UserAction = "user_action",
});
named!(GateOutcome { Approve = "approve", Reject = "reject", Cancel = "cancel" });

impl GateOutcome {
    /// The `classification` of the run that records this outcome.
    pub(crate) fn classification(self) -> &'static str {
        match self {
            Self::Approve => "operator_gate_approved",
            Self::Reject => "operator_gate_rejected",
            Self::Cancel => "operator_gate_cancelled",
        }
    }
}

/// A todo, as it is stored and as results show it. In JSON, one that [was cancelled](Self::is_cancelled)
/// has the `status` `cancelled`, and one that [was rejected](Self::is_rejected) has `rejected`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Todo {
    #[serde(deserialize_with = "stored")]
    pub todo_id: TodoId,
    pub role: Role,
    /// A [`PublicText`] after its priority, as in `[P1] Write the lexer`.
    pub text: String,
    pub priority: Priority,
    #[serde(deserialize_with = "status_or_cancelled")]
    pub status: TodoStatus,
    pub task_class: TaskClass,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub detail: TodoDetail,
}

const CANCELLED: &str = "cancelled";

fn status_or_cancelled<'de, D: Deserializer<'de>>(field: D) -> Result<TodoStatus, D::Error> {
    let name = String::deserialize(field)?;
    let named = TodoStatus::NAMES.iter().find(|(known, _)| *known == name).map(|(_, it)| *it);
    named
        .or((name == CANCELLED).then_some(TodoStatus::Done))
        .ok_or_else(|| serde::de::Error::custom("unknown status"))
}

impl Serialize for Todo {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'a> {
            todo_id: &'a TodoId,
            role: Role,
            text: &'a str,
            priority: Priority,
            status: &'static str,
            #[serde(skip_serializing_if = "is_default")]
            rejected: bool,
            task_class: TaskClass,
            created_at: Timestamp,
            #[serde(flatten)]
            detail: &'a TodoDetail,
        }
        let &Self {
            ref todo_id, role, ref text, priority, task_class, created_at, ref detail, ..
        } = self;
        let status = if self.is_cancelled() { CANCELLED } else { self.status.as_str() };
        Written {
            todo_id,
            role,
            text,
            priority,
            status,
            rejected: self.is_rejected(),
            task_class,
            created_at,
            detail,
        }
        .serialize(serializer)
    }
}

impl Todo {
    /// Whether this gate's approval ends `rejection`. Only a question put after it can.
    pub(crate) fn was_asked_after(&self, rejection: &Self) -> bool {
        rejection.detail.completed_at <= Some(self.created_at)
    }

    /// Whether it was closed without being done. A gate is instead done with that outcome.
    pub fn is_cancelled(&self) -> bool {
        self.task_class != TaskClass::UserGate
            && self.detail.decision_outcome == Some(GateOutcome::Cancel)
    }

    /// Whether the user was asked about this work, and did not approve.
    pub fn is_rejected(&self) -> bool {
        self.detail.refused_by.is_some()
    }

    /// Its status in a word, which may also be `rejected` or `cancelled`.
    pub fn standing(&self) -> &'static str {
        if self.is_rejected() {
            "rejected"
        } else if self.is_cancelled() {
            CANCELLED
        } else {
            self.status.as_str()
        }
    }

    /// Its text for a summary, which has no other place to say that it was rejected.
    pub(crate) fn marked_text(&self) -> String {
        if self.is_rejected() {
            self.text.replacen("] ", "] (rejected) ", 1)
        } else {
            self.text.clone()
        }
    }

    /// Fails with the code `mismatch` if another agent than `actor` has claimed the todo.
    pub(crate) fn require_claimable(&self, actor: &AgentId, mismatch: Code) -> Result<()> {
        match &self.detail.claimed_by {
            Some(owner) if owner != actor => Err(Error::new(
                mismatch,
                format_args!("`{}` is claimed by `{owner}`", self.todo_id),
            )
            .advise("take another todo, or have its owner give it up with `todo update --clear-claim`; `unregister-agent` frees the todos of an agent that is gone")),
            _ => Ok(()),
        }
    }

    /// Fails unless this is an agent's unfinished todo, the only kind that is claimed or leased.
    pub(crate) fn require_agent_work(&self) -> Result<()> {
        self.require_unfinished()?;
        if self.role == Role::User {
            let cause = format!("`{}` is the user's todo, so no agent can take it", self.todo_id);
            return Err(Error::invalid(cause));
        }
        Ok(())
    }

    pub(crate) fn require_unfinished(&self) -> Result<()> {
        if self.status == TodoStatus::Done { Err(self.already_done()) } else { Ok(()) }
    }

    pub(crate) fn already_done(&self) -> Error {
        let word = if self.is_cancelled() { CANCELLED } else { "done" };
        Error::new(Code::TodoClosed, format_args!("`{}` is already {word}", self.todo_id))
            .advise("add a new todo for further work, or take that back with `todo reopen`")
    }
}

optional_fields!(TodoDetail {
    action_kind: Option<Label>,
    target_key: Option<Label>,
    claimed_by: Option<AgentId>,
    required_capabilities: BTreeSet<Label>,
    capability_binding_ref: Option<Label>,
    note: Option<PublicText>,
    evidence: Option<PublicText>,
    reason: Option<PublicText>,
    /// The one agent that a gate holds; `None` for every agent.
    blocks_agent: Option<AgentId>,
    /// The one agent that a user action concerns; `None` for every agent.
    bound_agent: Option<AgentId>,
    /// Another todo, which is not runnable until this one is done.
    unblocks_todo_id: Option<TodoId>,
    decision_outcome: Option<GateOutcome>,
    /// The todo is not runnable before this time.
    next_due_at: Option<Timestamp>,
    cadence_seconds: Option<u32>,
    /// A monitor is not runnable from then on, and keeps no goal open.
    expires_at: Option<Timestamp>,
    watch_only: bool,
    resume_when: Option<PublicText>,
    successor_todo_ids: Vec<TodoId>,
    completed_at: Option<Timestamp>,
    /// The todo was completed with `--no-follow-up`.
    no_follow_up: bool,
    /// A recurring monitor's last observation.
    observed_at: Option<Timestamp>,
    /// The gate that refused this todo. Closing any other todo does not reopen it.
    refused_by: Option<TodoId>,
});

named!(LeaseStatus {
    Active = "active",
    Released = "released",
    /// Never stored: it is how an active lease reads after its time.
    Expired = "expired",
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    #[serde(deserialize_with = "stored")]
    pub goal_id: GoalId,
    #[serde(deserialize_with = "stored")]
    pub todo_id: TodoId,
    #[serde(deserialize_with = "stored")]
    pub owner: AgentId,
    #[serde(deserialize_with = "stored")]
    pub idempotency_key: Label,
    pub version: u64,
    pub lease_epoch: u64,
    pub status: LeaseStatus,
    #[serde(deserialize_with = "stored")]
    pub write_scopes: Vec<PublicText>,
    pub acquired_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_step: Option<LeaseStep>,
}

named!(LeaseAction { Renew = "renew", Transfer = "transfer" });

/// The call that made a lease's version, by which a retry of it is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeaseStep {
    pub action: LeaseAction,
    #[serde(deserialize_with = "stored")]
    pub owner: AgentId,
    #[serde(deserialize_with = "stored")]
    pub idempotency_key: Label,
}

impl Lease {
    pub(crate) fn is_live(&self, now: Timestamp) -> bool {
        self.status == LeaseStatus::Active && now < self.expires_at
    }
}

named!(RuntimeProfile { Ark = "ark_managed_agent_goal", Codex = "codex_cli" });
named!(GateDecision { Approve = "approve", Reject = "reject", Defer = "defer" });
named!(RewardValue { Positive = "positive", Negative = "negative", Mixed = "mixed", Neutral = "neutral" });
named!(ActorKind { Owner = "owner", Controller = "controller" });
named!(DeliveryOutcome {
    SurfaceOnly = "surface_only",
    Gap = "outcome_gap",
    Progress = "outcome_progress",
    PrimaryGoal = "primary_goal_outcome",
});
named!(BatchScale {
    TestOnly = "test_only",
    SingleSurface = "single_surface",
    MultiSurface = "multi_surface",
    Implementation = "implementation",
});
named!(DeliveryBoundary { InFlight = "in_flight_continuation", Closeout = "semantic_closeout" });
named!(SpendSource { Heartbeat = "heartbeat", Controller = "controller", Adapter = "adapter", VisibleGoal = "visible-goal" });

/// One entry of a goal's history, as it is stored and as results show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The run's id: no two runs of a goal have the same.
    pub generated_at: Timestamp,
    #[serde(deserialize_with = "stored")]
    pub goal_id: GoalId,
    pub classification: String,
    pub recommended_action: String,
    #[serde(flatten)]
    pub detail: RunDetail,
}

optional_fields!(RunDetail {
    agent_id: Option<AgentId>,
    todo_id: Option<TodoId>,
    turn_instance_id: Option<Label>,
    delivery_outcome: Option<DeliveryOutcome>,
    delivery_batch_scale: Option<BatchScale>,
    delivery_boundary: Option<DeliveryBoundary>,
    slots: Option<u32>,
    source: Option<SpendSource>,
    operator_gate: Option<OperatorGate>,
    human_reward: Option<HumanReward>,
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorGate {
    #[serde(deserialize_with = "stored")]
    pub gate: Label,
    pub decision: GateDecision,
    #[serde(deserialize_with = "stored")]
    pub reason_summary: PublicText,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HumanReward {
    #[serde(deserialize_with = "stored")]
    pub decision: Label,
    pub reward: RewardValue,
    #[serde(deserialize_with = "stored")]
    pub reason_summary: PublicText,
    /// `None` only in a preview.
    pub actor_kind: Option<ActorKind>,
}

/// Slots that were spent at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spend {
    pub(crate) at: Timestamp,
    pub(crate) slots: u32,
}
