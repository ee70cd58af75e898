//! The table of operations that a facade offers. Each is one command of the command line.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, Call};
use crate::hosts::WriteClass;
use crate::surface::{Surface, SurfaceRequest};
use crate::{Lifecycle, Result, leases, reads, status, todos};

pub(super) const DRY_RUN: &str = "dry_run";
pub(super) const RECEIPT: &str = "receipt";

pub struct Operation {
    pub name: &'static str,
    /// The words of the matching command, after `loopx`.
    pub words: &'static [&'static str],
    pub summary: &'static str,
    /// `None` for a read.
    pub write: Option<Write>,
    request_schema: fn() -> Value,
    pub(super) run: fn(&Call<'_>) -> Answer,
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub class: WriteClass,
    /// The write replaces or ends something, instead of only adding.
    pub overwrites: bool,
    /// The same call again changes nothing more.
    pub is_idempotent: bool,
}

impl WriteClass {
    /// Whether such writes are always the user's. Any other write is too if it touches a gate.
    pub fn is_users(self) -> bool {
        matches!(self, Self::GateDecision | Self::HumanReward)
    }

    const fn adds(self) -> Write {
        Write { class: self, overwrites: false, is_idempotent: true }
    }

    const fn overwrites(self) -> Write {
        Write { overwrites: true, ..self.adds() }
    }
}

impl Write {
    const fn each_time(self) -> Self {
        Self { is_idempotent: false, ..self }
    }
}

impl Operation {
    pub fn find(name: &str) -> Option<&'static Self> {
        OPERATIONS.iter().find(|operation| operation.name == name)
    }

    /// The JSON Schema of its arguments. Every write takes `dry_run` and `receipt`.
    pub fn schema(&self) -> Map<String, Value> {
        let mut derived = (self.request_schema)();
        let mut properties = match derived["properties"].take() {
            Value::Object(properties) => properties,
            _ => Map::new(),
        };
        if self.write.is_some() {
            properties.remove("execute");
            let described = |kind, text| json!({"type": kind, "description": text});
            let receipt = "From the preview of this same call. The write is then refused if the \
                           goal has changed since.";
            properties.insert(DRY_RUN.into(), described("boolean", "Preview, and write nothing."));
            properties.insert(RECEIPT.into(), described("string", receipt));
        }
        let required = derived.get("required").cloned().unwrap_or(json!([]));
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), properties.into()),
            ("required".into(), required),
            ("additionalProperties".into(), false.into()),
        ])
    }

    /// Whether the matching command only previews unless it is given `--execute`.
    pub(super) fn needs_execute(&self) -> bool {
        self.write.is_some_and(|write| write.class == WriteClass::QuotaSpend)
    }

    /// Whether the result has a key `cli_fallback` of its own.
    pub(super) fn has_own_fallback(&self) -> bool {
        self.words == ["host-surface"]
    }

    pub(super) fn is_guard(&self) -> bool {
        self.words == ["quota", "should-run"]
    }
}

impl Lifecycle {
    pub fn host_surface(&self, request: &SurfaceRequest) -> Result<Surface> {
        surface(self, request, |_| true)
    }
}

/// The result of `host-surface`, listing the reads of the table and the writes that are allowed.
fn surface(
    lifecycle: &Lifecycle,
    request: &SurfaceRequest,
    allows: impl Fn(WriteClass) -> bool,
) -> Result<Surface> {
    let reads = OPERATIONS.iter().filter(|it| it.write.is_none()).map(|it| it.name);
    let writes = OPERATIONS.iter().filter_map(|operation| Some(operation.write?.class));
    lifecycle.surface_of(request, reads.collect(), writes.filter(|class| allows(*class)))
}

/// The schema of `Q`, without references or `null` types, which some hosts' models cannot take.
fn schema_of<Q: JsonSchema>() -> Value {
    fn drop_null(schema: &mut schemars::Schema) {
        for (key, absent) in [("type", json!("null")), ("enum", Value::Null)] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|choice| *choice != absent);
            }
        }
        if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
            schema.insert("type".into(), only.clone());
        }
        schema.remove("format");
        schema.remove("default");
    }
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(schemars::transform::RecursiveTransform(drop_null));
    settings.into_generator().into_root_schema_for::<Q>().to_value()
}

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

macro_rules! operation {
    ($name:literal, $words:expr, $write:expr, $method:ident($request:ty), $summary:literal) => {
        operation!($name, $words, $write, $request => |call| call.run::<$request, _>(Lifecycle::$method),
            $summary)
    };
    ($name:literal, $words:expr, $write:expr, $request:ty => $run:expr, $summary:literal) => {
        Operation {
            name: $name,
            words: &$words,
            summary: $summary,
            write: $write,
            request_schema: schema_of::<$request>,
            run: $run,
        }
    };
}

/// Every operation. Reads come first, starting with `quota should-run`.
#[rustfmt::skip]
pub static OPERATIONS: &[Operation] = {
    use WriteClass::{
        GateDecision, HumanReward, QuotaSpend, StateRefresh, TaskLease, TodoCreation, TodoLifecycle,
    };
    &[
        operation!("quota_should_run", ["quota", "should-run"], None,
            should_run(crate::ShouldRunRequest),
            "Ask this first in every turn: whether to run, on what, and what the user must be asked."),
        operation!("status", ["status"], None,
            status(status::StatusRequest),
            "What waits for the user, each agent's work, and the quota."),
        operation!("registry", ["registry"], None,
            registry(reads::RegistryRequest),
            "The goals, with their agents, write scopes and quotas."),
        operation!("review_packet", ["review-packet"], None,
            review_packet(reads::ReviewPacketRequest),
            "One goal summed up for a person's decision and for an agent's handoff."),
        operation!("history", ["history"], None,
            history(reads::HistoryRequest),
            "The latest runs, newest first."),
        operation!("doctor", ["doctor"], None,
            NoArguments => |call| call.run(|_, NoArguments {}| Ok((call.facade.doctor)())),
            "Whether the install and the state are sound. Its `cli_fallback` gives paths and fixes."),
        operation!("host_surface", ["host-surface"], None,
            SurfaceRequest => |call| call.run(|lifecycle, request| {
                surface(lifecycle, request, |class| call.facade.authority.allows(class))
            }),
            "What this server can do with a goal, and its task graph, launch plan and cadence hint."),
        operation!("todo_list", ["todo", "list"], None,
            list_todos(todos::ListTodosRequest),
            "A goal's todos in full: the unfinished ones, then the latest that are done."),
        operation!("task_lease_inspect", ["task-lease", "inspect"], None,
            inspect_lease(leases::InspectLeaseRequest),
            "A todo's lease, and whether it is live."),
        operation!("todo_add", ["todo", "add"], Some(TodoCreation.adds()),
            add_todo(todos::AddTodoRequest),
            "Add work for an agent, or a question (`user_gate`) or task (`user_action`) for the user."),
        operation!("todo_claim", ["todo", "claim"], Some(TodoLifecycle.adds()),
            claim_todo(todos::ClaimTodoRequest),
            "Take a todo as the agent `claimed_by`, so that other agents leave it alone."),
        operation!("todo_update", ["todo", "update"], Some(TodoLifecycle.overwrites()),
            update_todo(todos::UpdateTodoRequest),
            "Change an unfinished todo. To change a user gate, or the work that one guards or refused, is the user's."),
        operation!("todo_complete", ["todo", "complete"], Some(TodoLifecycle.overwrites()),
            complete_todo(todos::CompleteTodoRequest),
            "Finish a todo with `evidence`, and `next_agent_todo` or `no_follow_up`. To close a user gate, or work that one guards, is the user's."),
        operation!("refresh_state", ["refresh-state"], Some(StateRefresh.adds().each_time()),
            refresh_state(crate::RefreshRequest),
            "Record the turn in the history, once its todo is updated."),
        operation!("quota_spend_slot", ["quota", "spend-slot"], Some(QuotaSpend.adds()),
            spend_slot(crate::SpendRequest),
            "Charge a finished turn, once, after `refresh_state`."),
        operation!("task_lease_acquire", ["task-lease", "acquire"], Some(TaskLease.adds()),
            acquire_lease(leases::AcquireLeaseRequest),
            "Keep other agents from a todo, and from the paths that it will write, for a time."),
        operation!("task_lease_renew", ["task-lease", "renew"], Some(TaskLease.overwrites()),
            renew_lease(leases::RenewLeaseRequest),
            "Extend a live lease."),
        operation!("task_lease_transfer", ["task-lease", "transfer"], Some(TaskLease.overwrites()),
            transfer_lease(leases::TransferLeaseRequest),
            "Hand a live lease, and any claim, to another agent."),
        operation!("task_lease_release", ["task-lease", "release"], Some(TaskLease.overwrites()),
            release_lease(leases::ReleaseLeaseRequest),
            "Give a lease up."),
        operation!("operator_gate", ["operator-gate"], Some(GateDecision.overwrites().each_time()),
            operator_gate(crate::GateRequest),
            "The user's decision on a gate: hold the goal, or let it go on."),
        operation!("reward", ["reward"], Some(HumanReward.overwrites()),
            reward(crate::RewardRequest),
            "The user's judgment of a run."),
    ]
};
