//! New todos: what each class needs, and what counts as a duplicate.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::take_back::rejected;
use super::{Cadence, Moment, TodoWrite};
use crate::model::{Goal, Named, Priority, Role, TaskClass, Todo, TodoDetail, TodoStatus};
use crate::store::{Changes, State};
use crate::{AgentId, Error, GoalId, Label, Lifecycle, PublicText, Result, TodoId};

const MOST_CAPABILITIES: usize = 16;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub role: Role,
    /// The todo's text. It may start with its priority, as in `[P0] Fix the build`.
    pub text: PublicText,
    /// An agent's todo is an `advancement_task` by default.
    pub task_class: Option<TaskClass>,
    /// P0 comes first.
    pub priority: Option<Priority>,
    /// The kind of work, such as `implement`.
    pub action_kind: Option<Label>,
    /// What the todo is about, such as `ci`.
    pub target_key: Option<Label>,
    /// The author, who may give the todo to another.
    pub agent_id: Option<AgentId>,
    /// The agent that the todo goes to.
    pub claimed_by: Option<AgentId>,
    /// What an agent needs for the todo, such as `network`.
    #[serde(default)]
    pub required_capabilities: BTreeSet<Label>,
    /// The agent program's name for the tool that provides the capability.
    pub capability_binding_ref: Option<Label>,
    /// A remark for whoever works on the todo.
    pub note: Option<PublicText>,
    /// A todo that cannot run until this one is done.
    pub unblocks_todo_id: Option<TodoId>,
    /// The one agent that a gate holds.
    pub blocks_agent: Option<AgentId>,
    /// The gate holds every agent.
    #[serde(default)]
    pub global_gate: bool,
    /// The agent that a user action concerns.
    pub bound_agent: Option<AgentId>,
    /// The time between a monitor's observations, as in `30m`.
    pub cadence: Option<Cadence>,
    /// The earliest time to run, as in `2030-01-31T09:00:00Z`.
    pub next_due_at: Option<Moment>,
    /// When a monitor ends, as in `2030-01-31T09:00:00Z`.
    pub expires_at: Option<Moment>,
    /// The monitor has no end of its own.
    #[serde(default)]
    pub watch_only: bool,
    /// What the todo waits for, in words.
    pub resume_when: Option<PublicText>,
    #[serde(default)]
    pub dry_run: bool,
}

impl AddTodoRequest {
    pub fn new(role: Role, text: PublicText) -> Self {
        Self {
            goal_id: None,
            role,
            text,
            task_class: None,
            priority: None,
            action_kind: None,
            target_key: None,
            agent_id: None,
            claimed_by: None,
            required_capabilities: BTreeSet::new(),
            capability_binding_ref: None,
            note: None,
            unblocks_todo_id: None,
            blocks_agent: None,
            global_gate: false,
            bound_agent: None,
            cadence: None,
            next_due_at: None,
            expires_at: None,
            watch_only: false,
            resume_when: None,
            dry_run: false,
        }
    }

    fn class(&self) -> Result<TaskClass> {
        use TaskClass::{Advancement, Blocker, Monitor, UserAction, UserGate};
        match (self.role, self.task_class) {
            (Role::Agent, None) => Ok(Advancement),
            (Role::Agent, Some(class @ (Advancement | Monitor | Blocker)))
            | (Role::User, Some(class @ (UserGate | UserAction))) => Ok(class),
            (Role::Agent, Some(class)) => {
                Err(Error::invalid(format_args!("a `{class}` is for the user"))
                    .advise("use `--role user`"))
            }
            (Role::User, _) => Err(Error::invalid("a user's todo needs a class of its own").advise(
                "use `--task-class user_gate` to wait for a decision, or `user_action` to notify",
            )),
        }
    }

    /// The todo, before it is checked.
    fn todo(&self, state: &State<'_>, goal: &Goal, listed: &Changes) -> Result<Todo> {
        let task_class = self.class()?;
        let is_urgent = matches!(task_class, TaskClass::UserGate | TaskClass::Blocker);
        let usual = if is_urgent { Priority::P0 } else { Priority::P1 };
        let (priority, text) = prioritized(self.text.as_str(), self.priority, usual)?;
        Ok(Todo {
            todo_id: unused_id(state, goal, &text, listed)?,
            role: self.role,
            text,
            priority,
            status: TodoStatus::Open,
            task_class,
            created_at: state.now,
            detail: TodoDetail {
                action_kind: self.action_kind.clone(),
                target_key: self.target_key.clone(),
                claimed_by: self.claimed_by.clone(),
                required_capabilities: self.required_capabilities.clone(),
                capability_binding_ref: self.capability_binding_ref.clone(),
                note: self.note.clone(),
                blocks_agent: self.blocks_agent.clone(),
                bound_agent: self.bound_agent.clone(),
                unblocks_todo_id: self.unblocks_todo_id.clone(),
                next_due_at: self.next_due_at.map(|moment| moment.0),
                cadence_seconds: self.cadence.map(|cadence| cadence.0),
                expires_at: self.expires_at.map(|moment| moment.0),
                watch_only: self.watch_only,
                resume_when: self.resume_when.clone(),
                ..TodoDetail::default()
            },
        })
    }

    fn check_audience(&self, goal: &Goal, class: TaskClass) -> Result<()> {
        match (class == TaskClass::UserGate, self.global_gate, self.blocks_agent.is_some()) {
            (false, true, _) => Err(misplaced("global-gate", class)),
            (true, true, true) => {
                Err(Error::invalid("`--global-gate` and `--blocks-agent` exclude each other"))
            }
            (true, false, false) if goal.agents.len() > 1 => {
                Err(Error::invalid("the goal has several agents, so a gate must say whom it holds")
                    .advise("add `--blocks-agent` with one of them, or `--global-gate`"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct AddTodoResult {
    pub added: bool,
    pub already_exists: bool,
    #[serde(flatten)]
    pub write: TodoWrite,
}

impl Lifecycle {
    pub fn add_todo(&self, request: &AddTodoRequest) -> Result<AddTodoResult> {
        self.write("todo_add", request.dry_run, |state, changes| {
            let mut goal = state.goal(request.goal_id.as_ref())?;
            let (todo, added) = add_to(state, changes, &mut goal, request)?;
            let write = TodoWrite::new(&goal, todo, added, request.dry_run);
            Ok(AddTodoResult { added, already_exists: !added, write })
        })
    }
}

/// Lists a new todo, and `goal` as that leaves it. Where an unfinished todo says the same, gives
/// that one and `false` instead. The goal need not be stored yet.
pub(crate) fn add_to(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &mut Goal,
    request: &AddTodoRequest,
) -> Result<(Todo, bool)> {
    let named =
        [&request.agent_id, &request.claimed_by, &request.blocks_agent, &request.bound_agent];
    named.into_iter().flatten().try_for_each(|agent| state.require_agent(goal, agent))?;
    let todo = request.todo(state, goal, changes)?;
    request.check_audience(goal, todo.task_class)?;
    check_fields(&todo)?;

    // A todo that this write closes is no duplicate of its own successor.
    let is_closing = |old: &Todo| {
        let mut listed = changes.todos.iter();
        listed.any(|(_, new)| new.todo_id == old.todo_id && new.status == TodoStatus::Done)
    };
    let mut unfinished = state.open_todos(&goal.id)?.into_iter();
    if let Some(old) = unfinished.find(|old| repeats(&todo, old) && !is_closing(old)) {
        return Ok((old, false));
    }
    if todo.detail.expires_at.is_some_and(|end| end <= state.now) {
        return Err(Error::invalid("`--expires-at` has already passed"));
    }
    require_not_rejected(state, goal, &todo)?;
    let is_unlisted = |id: &&TodoId| changes.todos.iter().all(|(_, new)| new.todo_id != **id);
    if let Some(id) = todo.detail.unblocks_todo_id.as_ref().filter(is_unlisted) {
        state.todo(&goal.id, id)?.require_unfinished()?;
    }
    if todo.task_class == TaskClass::Advancement {
        goal.ending = None;
    }
    changes.save_todo(goal, &todo, request.agent_id.as_ref().or(request.claimed_by.as_ref()));
    Ok((todo, true))
}

/// Refuses work that the user has rejected, and that was then cancelled.
fn require_not_rejected(state: &State<'_>, goal: &Goal, todo: &Todo) -> Result<()> {
    for gate in goal.answers.rejections.iter().filter(|_| todo.role == Role::Agent) {
        let Some(id) = state.todo(&goal.id, gate)?.detail.unblocks_todo_id else { continue };
        let work = state.todo(&goal.id, &id)?;
        if work.is_rejected() && same_words(&work.text, &todo.text) {
            return Err(rejected(state, goal, &work.todo_id, gate));
        }
    }
    Ok(())
}

/// Refuses a field that the todo's class would ignore, or lacks.
pub(super) fn check_fields(todo: &Todo) -> Result<()> {
    let (class, detail) = (todo.task_class, &todo.detail);
    let (is_agents, is_monitor) = (todo.role == Role::Agent, class == TaskClass::Monitor);
    let is_action = class == TaskClass::UserAction;
    let fields = [
        ("claimed-by", detail.claimed_by.is_some(), is_agents),
        ("required-capability", !detail.required_capabilities.is_empty(), is_agents),
        ("next-due-at", detail.next_due_at.is_some(), is_agents),
        ("blocks-agent", detail.blocks_agent.is_some(), !is_action),
        ("bound-agent", detail.bound_agent.is_some(), is_action),
        ("cadence", detail.cadence_seconds.is_some(), is_monitor),
        ("expires-at", detail.expires_at.is_some(), is_monitor),
        ("watch-only", detail.watch_only, is_monitor),
    ];
    if let Some((flag, ..)) = fields.into_iter().find(|(_, is_set, fits)| *is_set && !fits) {
        return Err(misplaced(flag, class));
    }
    if detail.required_capabilities.len() > MOST_CAPABILITIES {
        return Err(Error::invalid(format_args!(
            "a todo may require up to {MOST_CAPABILITIES} capabilities"
        )));
    }
    let has_end = detail.watch_only || detail.expires_at.is_some() || detail.resume_when.is_some();
    if is_monitor && !has_end {
        return Err(Error::invalid("a monitor must say how it ends")
            .advise("add `--expires-at` or `--resume-when`, or `--watch-only` if it has no end"));
    }
    Ok(())
}

fn misplaced(flag: &str, class: TaskClass) -> Error {
    Error::invalid(format_args!("`--{flag}` does not apply to a todo of the class `{class}`"))
}

pub(super) fn split_priority(text: &str) -> (Option<Priority>, &str) {
    let marked = Priority::NAMES.iter().find_map(|(name, priority)| {
        let rest = text.strip_prefix('[')?.strip_prefix(name)?.strip_prefix(']')?;
        Some((Some(*priority), rest.trim_start()))
    });
    marked.unwrap_or((None, text))
}

/// The priority that the text or the flag gives, and the text with it in front, once.
pub(crate) fn prioritized(
    text: &str,
    flag: Option<Priority>,
    usual: Priority,
) -> Result<(Priority, String)> {
    let (marked, body) = split_priority(text.trim());
    if marked.zip(flag).is_some_and(|(marked, flag)| marked != flag) {
        return Err(Error::invalid("the text starts with another priority than `--priority`"));
    }
    if body.is_empty() {
        return Err(Error::invalid("the text holds nothing but a priority"));
    }
    let priority = flag.or(marked).unwrap_or(usual);
    Ok((priority, format!("[{priority}] {body}")))
}

/// Whether two todos' texts are the same but for priority and spacing.
pub(crate) fn same_words(one: &str, other: &str) -> bool {
    split_priority(one).1.split_whitespace().eq(split_priority(other).1.split_whitespace())
}

/// Whether `new` duplicates `old`. The same words about another target, agent or todo do not.
fn repeats(new: &Todo, old: &Todo) -> bool {
    let (ours, theirs) = (&new.detail, &old.detail);
    new.task_class == old.task_class
        && same_words(&new.text, &old.text)
        && (&ours.blocks_agent, &ours.bound_agent) == (&theirs.blocks_agent, &theirs.bound_agent)
        && (ours.target_key.is_none() || ours.target_key == theirs.target_key)
        && (ours.unblocks_todo_id.is_none() || ours.unblocks_todo_id == theirs.unblocks_todo_id)
}

/// A new todo's id. It ignores the time, so a preview shows the id that the write will give.
fn unused_id(state: &State<'_>, goal: &Goal, text: &str, listed: &Changes) -> Result<TodoId> {
    let mut hasher = DefaultHasher::new();
    (&goal.id, goal.agent_todos_done, goal.user_todos_done, text).hash(&mut hasher);
    loop {
        let id = format!("todo_{:012x}", hasher.finish() >> 16);
        if state.find_todo(&goal.id, &id)?.is_none()
            && listed.todos.iter().all(|(_, it)| it.todo_id.as_str() != id)
        {
            return id.parse();
        }
        id.hash(&mut hasher);
    }
}
