//! The table of operations that a facade offers. Each is one command of the command line.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, Call};
use crate::hosts::WriteClass;
use crate::surface::{Surface, SurfaceRequest};
use crate::{
    AgentId, GoalId, Label, Lifecycle, PublicText, Result, leases, reads, start, status, todos,
};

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
        self.words == ["start-goal"]
            || self.write.is_some_and(|write| write.class == WriteClass::QuotaSpend)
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

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only joins two schemas")]
struct CompleteAndAsk {
    #[serde(flatten)]
    complete: todos::CompleteTodoRequest,
    #[serde(flatten)]
    ask: todos::NextUserTodo,
}

/// `start-goal`, in the folder that the server was started in.
#[derive(Deserialize, JsonSchema)]
struct NewTask {
    /// The user's task, word for word.
    goal_text: PublicText,
    /// By default the project's live goal, or a new one.
    goal_id: Option<GoalId>,
    /// Take a fresh agent name, as each new chat should.
    #[serde(default)]
    new_agent: bool,
    /// The agent; with `new_agent`, the start of its name.
    agent_id: Option<AgentId>,
    /// The agent program, such as `codex-cli`.
    host_surface: Option<Label>,
    /// What the agent has seen work, such as `network`.
    #[serde(default)]
    available_capabilities: BTreeSet<Label>,
    #[serde(default)]
    execute: bool,
}

fn start_task(lifecycle: &Lifecycle, task: &NewTask) -> Result<start::Started> {
    let request = start::StartRequest {
        goal_text: task.goal_text.clone(),
        project: None,
        goal_id: task.goal_id.clone(),
        agent_id: task.agent_id.clone(),
        host_surface: task.host_surface.clone(),
        available_capabilities: task.available_capabilities.clone(),
        execute: task.execute,
    };
    lifecycle.start_task(&request, task.new_agent)
}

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
            begin_turn(crate::ShouldRunRequest),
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
        operation!("status_full", ["status", "--full"], None,
            board(status::BoardRequest),
            "One goal with nothing cut: questions, agents, todos, leases and past decisions."),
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
            CompleteAndAsk => |call| call.run_with(&["next_user_todo", "next_user_task_class"],
                Lifecycle::complete_todo_and_ask),
            "Finish a todo with `evidence`, and `next_agent_todo` or `no_follow_up`; `next_user_todo` asks the user first. To close a user gate, or work that one guards, is the user's."),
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
        operation!("start_goal", ["start-goal"], Some(TodoCreation.adds().each_time()),
            NewTask => |call| call.run(start_task),
            "Turn the user's task into a goal, an agent and a first todo. Pass `new_agent` once in each chat."),
        operation!("todo_cancel", ["todo", "cancel"], Some(TodoLifecycle.overwrites()),
            cancel_todo(todos::CancelTodoRequest),
            "Drop a todo, such as rejected work. It does not count as done."),
        operation!("todo_reopen", ["todo", "reopen"], Some(TodoLifecycle.overwrites()),
            reopen_todo(todos::ReopenTodoRequest),
            "Open a closed todo again. To reopen a user gate is the user's."),
    ]
};
