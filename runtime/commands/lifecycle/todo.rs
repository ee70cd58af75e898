//! `loopx todo`: its flags, and the requests that they make.

use clap::{Args, Subcommand};
use loopx_lifecycle::model::{GateOutcome, Priority, Role, TaskClass, TodoStatus};
use loopx_lifecycle::todos::{
    AddTodoRequest, CancelTodoRequest, ClaimTodoRequest, CompleteTodoRequest, ListTodosRequest,
    NextUserTodo, ReopenTodoRequest, UpdateTodoRequest,
};
use loopx_lifecycle::{GoalState, Lifecycle, Result, ShouldRunRequest};

use super::input::{GoalFlag, each, one_of, optional, required};
use super::python;
use crate::context::Context;
use crate::settings::Preview;
use crate::ui::Reply;

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx todo add --role agent --text 'Write the lexer'
  loopx todo list")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    python: python::OfTodo,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Add work for an agent, or a question or task for the user
    #[command(after_help = "Examples:
  loopx todo add --role agent --text 'Write the lexer'
  loopx todo add --role user --task-class user_gate --global-gate --text 'Publish 1.0?'
  loopx todo add --role agent --task-class continuous_monitor --cadence 30m --watch-only --text 'Watch CI'")]
    Add(Box<Add>),
    /// Take a todo, so that other agents leave it alone
    #[command(after_help = "Examples:
  loopx todo claim --todo-id todo_1f0c --claimed-by alice")]
    Claim(Target),
    /// Change an unfinished todo
    #[command(after_help = "Examples:
  loopx todo update --todo-id todo_1f0c --agent-id alice --note 'Half done'
  loopx todo update --todo-id todo_1f0c --agent-id alice --status blocked --reason 'CI is down'")]
    Update(Box<Update>),
    /// Finish a todo, decide a gate, or record a monitor's observation
    #[command(after_help = "Examples:
  loopx todo complete --todo-id todo_1f0c --claimed-by alice --evidence 'Tests pass' --next-agent-todo 'Write the AST'
  loopx todo complete --todo-id todo_1f0c --claimed-by alice --evidence 'Released' --no-follow-up
  loopx todo complete --todo-id todo_1f0c --claimed-by alice --evidence 'Built' --next-agent-todo Publish --next-user-todo 'May I publish?' --next-user-task-class user_gate
  loopx todo complete --todo-id todo_77ab --decision-outcome approve")]
    Complete(Box<Complete>),
    /// Drop a todo without doing it; it does not count as done
    #[command(after_help = "Examples:
  loopx todo cancel --todo-id todo_1f0c --reason 'We use a library instead'")]
    Cancel(Cancel),
    /// Open a finished or cancelled todo again, or put a decided question anew
    #[command(after_help = "Examples:
  loopx todo reopen --todo-id todo_1f0c --reason 'The tests fail on Windows'")]
    Reopen(Reopen),
    /// List the unfinished todos, then the latest that are done
    #[command(after_help = "Examples:
  loopx todo list
  loopx todo list --role user --status open")]
    List(List),
}

// The todo that a write is to, and who makes it.
#[derive(Debug, Args)]
struct Target {
    #[command(flatten)]
    goal: GoalFlag,
    /// The todo
    #[arg(long, value_name = "ID")]
    todo_id: String,
    /// The agent that acts
    #[arg(long, value_name = "AGENT")]
    claimed_by: Option<String>,
    /// The same as `--claimed-by`
    #[arg(long, value_name = "AGENT")]
    agent_id: Option<String>,
    #[command(flatten)]
    preview: Preview,
}

// What `add` sets and `update` changes.
#[derive(Debug, Args)]
struct Fields {
    /// P0 comes first [when added: P1, or P0 for a gate or blocker]
    #[arg(long, value_parser = one_of::<Priority>())]
    priority: Option<Priority>,
    /// A remark for whoever works on it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// The kind of work, such as `implement`
    #[arg(long, value_name = "LABEL")]
    action_kind: Option<String>,
    /// What it is about, such as `ci`
    #[arg(long, value_name = "LABEL")]
    target_key: Option<String>,
    /// What an agent needs for it, such as `network`; repeat for more
    #[arg(long, value_name = "LABEL")]
    required_capability: Vec<String>,
    /// The agent program's name for what provides that capability
    #[arg(long, value_name = "LABEL")]
    capability_binding_ref: Option<String>,
    /// The earliest time that it may run, as in 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME")]
    next_due_at: Option<String>,
    /// The time between a monitor's observations, as in 30m
    #[arg(long, value_name = "SPAN")]
    cadence: Option<String>,
    /// When a monitor ends
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// What it waits for, in words
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    resume_when: Option<String>,
}

#[derive(Debug, Args)]
struct Add {
    #[command(flatten)]
    goal: GoalFlag,
    /// Whose todo it is
    #[arg(long, value_parser = one_of::<Role>())]
    role: Role,
    /// What is to be done, or decided
    #[arg(long, allow_hyphen_values = true)]
    text: String,
    /// The kind of todo [default for an agent: the first value]
    #[arg(long, value_name = "CLASS", value_parser = one_of::<TaskClass>())]
    task_class: Option<TaskClass>,
    /// The agent that it goes to
    #[arg(long, value_name = "AGENT")]
    claimed_by: Option<String>,
    /// The agent that adds it
    #[arg(long, value_name = "AGENT")]
    agent_id: Option<String>,
    /// A todo that cannot run until this one is done
    #[arg(long, value_name = "ID")]
    unblocks_todo_id: Option<String>,
    /// The agent that a gate holds
    #[arg(long, value_name = "AGENT")]
    blocks_agent: Option<String>,
    /// The gate holds every agent
    #[arg(long)]
    global_gate: bool,
    /// The agent that a user action concerns
    #[arg(long, value_name = "AGENT")]
    bound_agent: Option<String>,
    #[command(flatten)]
    fields: Fields,
    /// The monitor has no end of its own
    #[arg(long)]
    watch_only: bool,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
struct Update {
    #[command(flatten)]
    target: Target,
    /// Only an open todo runs
    #[arg(long, value_parser = one_of::<TodoStatus>())]
    status: Option<TodoStatus>,
    /// Why it has that status
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// What shows the progress
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: Option<String>,
    /// Give the todo up, so that any agent may claim it
    #[arg(long)]
    clear_claim: bool,
    /// The todo's new text
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    fields: Fields,
}

#[derive(Debug, Args)]
struct Complete {
    #[command(flatten)]
    target: Target,
    /// What shows that it is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: Option<String>,
    /// A closing remark
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Add this todo as its successor
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next_agent_todo: Option<String>,
    /// The agent that the successor goes to
    #[arg(long, value_name = "AGENT")]
    next_claimed_by: Option<String>,
    /// The successor's kind of work
    #[arg(long, value_name = "LABEL")]
    next_action_kind: Option<String>,
    /// Add this question or task for the user, in the same write
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next_user_todo: Option<String>,
    /// `user_gate` holds you, and the successor for every agent, until the user decides; `user_action` only notifies
    #[arg(long, value_name = "CLASS", value_parser = one_of::<TaskClass>(), hide_possible_values = true)]
    next_user_task_class: Option<TaskClass>,
    /// Nothing follows from it; this also ends a recurring monitor
    #[arg(long)]
    no_follow_up: bool,
    /// The user's answer to a gate
    #[arg(long, value_name = "OUTCOME", value_parser = one_of::<GateOutcome>())]
    decision_outcome: Option<GateOutcome>,
    /// Refuse unless the todo's live lease has this key
    #[arg(long, value_name = "KEY")]
    task_lease_idempotency_key: Option<String>,
    /// Refuse unless the todo's live lease has this version
    #[arg(long, value_name = "N")]
    task_lease_expected_version: Option<u64>,
}

#[derive(Debug, Args)]
struct Cancel {
    #[command(flatten)]
    target: Target,
    /// Why it is dropped
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// No other work takes its place, which can end the goal; without this, agents plan anew
    #[arg(long)]
    no_follow_up: bool,
}

#[derive(Debug, Args)]
struct Reopen {
    #[command(flatten)]
    target: Target,
    /// What is still to be done; it becomes the todo's note
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

#[derive(Debug, Args)]
struct List {
    #[command(flatten)]
    goal: GoalFlag,
    /// Only this todo
    #[arg(long, value_name = "ID")]
    todo_id: Option<String>,
    /// Only the user's, or only the agents'
    #[arg(long, value_parser = one_of::<Role>())]
    role: Option<Role>,
    /// Only those with this status
    #[arg(long, value_parser = one_of::<TodoStatus>())]
    status: Option<TodoStatus>,
    /// Leave out what concerns only other agents
    #[arg(long, value_name = "AGENT")]
    agent_id: Option<String>,
    /// The most to show [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

pub(super) fn run(
    context: &Context<'_>,
    lifecycle: &Lifecycle,
    arguments: &Arguments,
) -> Result<Reply> {
    let lifecycle = python::in_folder(lifecycle, arguments.python.project.as_deref());
    Ok(match &arguments.command {
        Command::Add(flags) => {
            let added = lifecycle.add_todo(&flags.request()?)?;
            let guard = ShouldRunRequest {
                goal_id: Some(added.write.goal_id.clone()),
                ..ShouldRunRequest::default()
            };
            if let Some(answer) =
                lifecycle.should_run(&guard).ok().filter(|it| it.state == GoalState::Paused)
            {
                context.note(format!(
                    "no agent takes this up while {}; `loopx status` says how to go on",
                    answer.reason
                ));
            }
            Reply::new(added, None)
        }
        Command::Claim(flags) => Reply::new(lifecycle.claim_todo(&flags.request()?)?, None),
        Command::Update(flags) => Reply::new(lifecycle.update_todo(&flags.request()?)?, None),
        Command::Complete(flags) => Reply::new(
            lifecycle.complete_todo_and_ask(&flags.request()?, &flags.for_user()?)?,
            None,
        ),
        Command::Cancel(flags) => Reply::new(lifecycle.cancel_todo(&flags.request()?)?, None),
        Command::Reopen(flags) => Reply::new(lifecycle.reopen_todo(&flags.request()?)?, None),
        Command::List(flags) => Reply::new(lifecycle.list_todos(&flags.request()?)?, None),
    })
}

impl Target {
    fn request(&self) -> Result<ClaimTodoRequest> {
        Ok(ClaimTodoRequest {
            goal_id: self.goal.get()?,
            todo_id: required("todo-id", &self.todo_id)?,
            claimed_by: optional("claimed-by", self.claimed_by.as_deref())?,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            dry_run: self.preview.dry_run,
        })
    }
}

/// Completes a request with the checked values of [`Fields`], which both requests name alike.
macro_rules! with_fields {
    ($fields:expr, $request:ident { $($own:tt)* }) => {{
        let binding = $fields.capability_binding_ref.as_deref();
        $request {
            $($own)*
            note: optional("note", $fields.note.as_deref())?,
            action_kind: optional("action-kind", $fields.action_kind.as_deref())?,
            target_key: optional("target-key", $fields.target_key.as_deref())?,
            capability_binding_ref: optional("capability-binding-ref", binding)?,
            next_due_at: optional("next-due-at", $fields.next_due_at.as_deref())?,
            cadence: optional("cadence", $fields.cadence.as_deref())?,
            expires_at: optional("expires-at", $fields.expires_at.as_deref())?,
            resume_when: optional("resume-when", $fields.resume_when.as_deref())?,
            priority: $fields.priority,
        }
    }};
}

impl Add {
    fn request(&self) -> Result<AddTodoRequest> {
        Ok(with_fields!(
            self.fields,
            AddTodoRequest {
                goal_id: self.goal.get()?,
                role: self.role,
                text: required("text", &self.text)?,
                task_class: self.task_class,
                claimed_by: optional("claimed-by", self.claimed_by.as_deref())?,
                agent_id: optional("agent-id", self.agent_id.as_deref())?,
                unblocks_todo_id: optional("unblocks-todo-id", self.unblocks_todo_id.as_deref())?,
                blocks_agent: optional("blocks-agent", self.blocks_agent.as_deref())?,
                bound_agent: optional("bound-agent", self.bound_agent.as_deref())?,
                global_gate: self.global_gate,
                required_capabilities: each(
                    "required-capability",
                    &self.fields.required_capability
                )?,
                watch_only: self.watch_only,
                dry_run: self.preview.dry_run,
            }
        ))
    }
}

impl Update {
    fn request(&self) -> Result<UpdateTodoRequest> {
        let ClaimTodoRequest { goal_id, todo_id, claimed_by, agent_id, dry_run } =
            self.target.request()?;
        let capabilities = Some(&self.fields.required_capability).filter(|names| !names.is_empty());
        Ok(with_fields!(
            self.fields,
            UpdateTodoRequest {
                goal_id,
                todo_id,
                claimed_by,
                agent_id,
                dry_run,
                status: self.status,
                clear_claim: self.clear_claim,
                text: optional("text", self.text.as_deref())?,
                reason: optional("reason", self.reason.as_deref())?,
                evidence: optional("evidence", self.evidence.as_deref())?,
                required_capabilities: capabilities
                    .map(|names| each("required-capability", names))
                    .transpose()?,
            }
        ))
    }
}

impl Cancel {
    fn request(&self) -> Result<CancelTodoRequest> {
        let target = self.target.request()?;
        let mut request = CancelTodoRequest::new(target.todo_id, required("reason", &self.reason)?);
        (request.goal_id, request.agent_id) =
            (target.goal_id, target.claimed_by.or(target.agent_id));
        (request.no_follow_up, request.dry_run) = (self.no_follow_up, target.dry_run);
        Ok(request)
    }
}

impl Reopen {
    fn request(&self) -> Result<ReopenTodoRequest> {
        let target = self.target.request()?;
        let mut request = ReopenTodoRequest::new(target.todo_id);
        (request.goal_id, request.agent_id) =
            (target.goal_id, target.claimed_by.or(target.agent_id));
        (request.reason, request.dry_run) =
            (optional("reason", self.reason.as_deref())?, target.dry_run);
        Ok(request)
    }
}

impl Complete {
    fn for_user(&self) -> Result<NextUserTodo> {
        let mut todo = NextUserTodo::default();
        todo.next_user_todo = optional("next-user-todo", self.next_user_todo.as_deref())?;
        todo.next_user_task_class = self.next_user_task_class;
        Ok(todo)
    }

    fn request(&self) -> Result<CompleteTodoRequest> {
        let ClaimTodoRequest { goal_id, todo_id, claimed_by, agent_id, dry_run } =
            self.target.request()?;
        Ok(CompleteTodoRequest {
            goal_id,
            todo_id,
            claimed_by,
            agent_id,
            dry_run,

            evidence: optional("evidence", self.evidence.as_deref())?,
            note: optional("note", self.note.as_deref())?,
            next_agent_todo: optional("next-agent-todo", self.next_agent_todo.as_deref())?,
            next_claimed_by: optional("next-claimed-by", self.next_claimed_by.as_deref())?,
            next_action_kind: optional("next-action-kind", self.next_action_kind.as_deref())?,
            no_follow_up: self.no_follow_up,
            decision_outcome: self.decision_outcome,
            task_lease_idempotency_key: optional(
                "task-lease-idempotency-key",
                self.task_lease_idempotency_key.as_deref(),
            )?,
            task_lease_expected_version: self.task_lease_expected_version,
        })
    }
}

impl List {
    fn request(&self) -> Result<ListTodosRequest> {
        Ok(ListTodosRequest {
            goal_id: self.goal.get()?,
            todo_id: optional("todo-id", self.todo_id.as_deref())?,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            role: self.role,
            status: self.status,
            limit: self.limit,
        })
    }
}
