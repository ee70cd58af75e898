//! Closing a todo, and all that follows: its successor, its lease, and what waited for it.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::add::same_words;
use super::{AddTodoRequest, TodoWrite, actor, add_to, require_access};
use crate::model::{Ending, GateOutcome, Goal, Role, RunDetail, TaskClass, Todo, TodoStatus};
use crate::store::{Changes, State};
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, PublicText, Result, TodoId, leases};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompleteTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent that acts; the same as `agent_id`.
    pub claimed_by: Option<AgentId>,
    /// The agent that calls.
    pub agent_id: Option<AgentId>,
    /// What shows the progress, without secrets or local paths.
    pub evidence: Option<PublicText>,
    /// A remark for whoever works on the todo.
    pub note: Option<PublicText>,
    /// The text of a todo to add as its successor.
    pub next_agent_todo: Option<PublicText>,
    /// The agent that the successor goes to.
    pub next_claimed_by: Option<AgentId>,
    /// The successor's kind of work.
    pub next_action_kind: Option<Label>,
    /// No further work follows from the todo. This can end the goal.
    #[serde(default)]
    pub no_follow_up: bool,
    /// The user's answer, where the todo is a gate.
    pub decision_outcome: Option<GateOutcome>,
    /// Refuse unless the todo's live lease has this key. Its owner may leave it out.
    pub task_lease_idempotency_key: Option<Label>,
    /// Refuse unless the todo's live lease has this version.
    pub task_lease_expected_version: Option<u64>,
    #[serde(default)]
    pub dry_run: bool,
}

/// A question or a task for the user, to add in the write that completes a todo.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NextUserTodo {
    /// A question or a task for the user, to add in the same write.
    pub next_user_todo: Option<PublicText>,
    /// `user_gate` holds the calling agent, and the successor for every agent, until the user decides. `user_action` only notifies.
    pub next_user_task_class: Option<TaskClass>,
}

impl NextUserTodo {
    fn check(&self) -> Result<()> {
        match (&self.next_user_todo, self.next_user_task_class) {
            (None, None) | (Some(_), Some(TaskClass::UserGate | TaskClass::UserAction)) => Ok(()),
            (None, Some(_)) => Err(Error::invalid("the user's todo has no text").advise("add `--next-user-todo`")),
            (Some(_), _) => Err(Error::invalid("the user's todo needs a class of its own").advise(
                "use `--next-user-task-class user_gate` to wait for a decision, or `user_action` to notify",
            )),
        }
    }

    /// The request for it, where `agent` asks and `successor` is the work in question.
    fn request(&self, agent: Option<&AgentId>, successor: Option<&Todo>) -> Option<AddTodoRequest> {
        let is_gate = self.next_user_task_class == Some(TaskClass::UserGate);
        Some(AddTodoRequest {
            task_class: self.next_user_task_class,
            blocks_agent: agent.filter(|_| is_gate).cloned(),
            bound_agent: agent.filter(|_| !is_gate).cloned(),
            global_gate: is_gate && agent.is_none(),
            unblocks_todo_id: successor.filter(|_| is_gate).map(|it| it.todo_id.clone()),
            ..AddTodoRequest::new(Role::User, self.next_user_todo.clone()?)
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CompleteTodoResult {
    /// The todo is done, by this call or an earlier one.
    pub completed: bool,
    /// The todo is a recurring monitor, and stays open for its next observation.
    pub rescheduled: bool,
    pub idempotent_replay: bool,
    #[serde(flatten)]
    pub write: TodoWrite,
    pub next_todos: Vec<Todo>,
}

impl CompleteTodoRequest {
    fn check(&self, todo: &Todo) -> Result<()> {
        if self.next_agent_todo.is_some() && self.no_follow_up {
            return Err(Error::invalid(
                "`--next-agent-todo` and `--no-follow-up` exclude each other",
            ));
        }
        if self.next_agent_todo.is_none()
            && (self.next_claimed_by.is_some() || self.next_action_kind.is_some())
        {
            return Err(Error::invalid("the successor has no text")
                .advise("add `--next-agent-todo`, or leave out the other `--next-` flags"));
        }
        match (todo.task_class, self.decision_outcome) {
            (TaskClass::UserGate, None) => Err(decision_required(todo)),
            (TaskClass::UserGate, _) | (_, None) => Ok(()),
            (_, Some(_)) => Err(Error::invalid("`--decision-outcome` applies only to a user gate")),
        }
    }

    /// Whether `todo` already has the successor, or the `--no-follow-up`, that is asked for.
    fn has_same_sequel(&self, todo: &Todo, successors: &[Todo]) -> bool {
        let is_listed = |text: &PublicText| {
            successors.iter().any(|successor| same_words(&successor.text, text.as_str()))
        };
        self.next_agent_todo.as_ref().is_none_or(is_listed)
            && (!self.no_follow_up || todo.detail.no_follow_up)
    }

    fn is_replay(&self, todo: &Todo, successors: &[Todo], now: Timestamp) -> bool {
        let detail = &todo.detail;
        let was_just_observed = detail.observed_at.is_some()
            && detail.next_due_at.is_some_and(|due| now < due)
            && self.evidence == detail.evidence
            && (self.note.is_none() || self.note == detail.note);
        (todo.status == TodoStatus::Done || was_just_observed)
            && self.decision_outcome == detail.decision_outcome
            && self.has_same_sequel(todo, successors)
    }

    /// Closes the todo, or reschedules it.
    fn conclude(
        &self,
        state: &State<'_>,
        changes: &mut Changes,
        goal: &mut Goal,
        todo: &mut Todo,
        agent: Option<&AgentId>,
    ) -> Result<()> {
        let key = self.task_lease_idempotency_key.as_ref();
        leases::check_proof(state, &goal.id, todo, key, self.task_lease_expected_version)?;
        // A successor says that what the monitor waited for has come.
        let has_fired = todo.detail.resume_when.is_some() && self.next_agent_todo.is_some();
        let next = next_observation(todo, state.now).filter(|_| !self.no_follow_up && !has_fired);
        let detail = &mut todo.detail;
        detail.evidence = self.evidence.clone().or(detail.evidence.take());
        detail.note = self.note.clone().or(detail.note.take());
        detail.decision_outcome = self.decision_outcome;
        detail.successor_todo_ids.clear();
        if next.is_some() {
            (detail.observed_at, detail.next_due_at) = (Some(state.now), next);
            return leases::release_with(state, changes, &goal.id, &todo.todo_id);
        }
        if todo.role == Role::Agent {
            detail.claimed_by = agent.cloned();
        }
        close(state, changes, goal, todo)
    }
}

impl Lifecycle {
    pub fn complete_todo(&self, request: &CompleteTodoRequest) -> Result<CompleteTodoResult> {
        self.complete_todo_and_ask(request, &NextUserTodo::default())
    }

    /// [`Self::complete_todo`], with a todo for the user in the same write. So no agent can take the
    /// successor before its gate is there.
    pub fn complete_todo_and_ask(
        &self,
        request: &CompleteTodoRequest,
        ask: &NextUserTodo,
    ) -> Result<CompleteTodoResult> {
        ask.check()?;
        self.write("todo_complete", request.dry_run, |state, changes| {
            let mut goal = state.goal(request.goal_id.as_ref())?;
            let agent =
                actor(state, &goal, request.claimed_by.as_ref(), request.agent_id.as_ref())?;
            let mut todo = state.todo(&goal.id, &request.todo_id)?;
            request.check(&todo)?;
            require_access(state, &goal, &todo, agent, Code::ClaimOwnerMismatch)?;
            let result = |goal: &Goal, todo: Todo, next_todos, changed: bool| CompleteTodoResult {
                completed: todo.status == TodoStatus::Done,
                rescheduled: todo.status != TodoStatus::Done,
                idempotent_replay: !changed,
                write: TodoWrite::new(goal, todo, changed, request.dry_run),
                next_todos,
            };

            let earlier = todo.detail.successor_todo_ids.iter().map(|id| state.todo(&goal.id, id));
            let earlier = earlier.collect::<Result<Vec<_>>>()?;
            let is_asked = |text: &PublicText| {
                earlier
                    .iter()
                    .any(|it| it.role == Role::User && same_words(&it.text, text.as_str()))
            };
            if request.is_replay(&todo, &earlier, state.now)
                && ask.next_user_todo.as_ref().is_none_or(is_asked)
            {
                return Ok(result(&goal, todo, earlier, false));
            }
            // A todo that was closed without a successor or `--no-follow-up` may still get one.
            if todo.status != TodoStatus::Done {
                request.conclude(state, changes, &mut goal, &mut todo, agent)?;
            } else if todo.detail.no_follow_up
                || !earlier.is_empty()
                || request.decision_outcome != todo.detail.decision_outcome
            {
                return Err(todo.already_done());
            }
            todo.detail.no_follow_up = request.no_follow_up;

            let successor = request.next_agent_todo.clone().map(|text| AddTodoRequest {
                agent_id: agent.cloned(),
                claimed_by: request.next_claimed_by.clone(),
                action_kind: request.next_action_kind.clone(),
                ..AddTodoRequest::new(Role::Agent, text)
            });
            let successor = add_after(state, changes, &mut goal, &mut todo, successor)?;
            record_ending(&mut goal, &todo);
            let for_user = add_after(
                state,
                changes,
                &mut goal,
                &mut todo,
                ask.request(agent, successor.as_ref()),
            )?;
            let next_todos = successor.into_iter().chain(for_user).collect();
            changes.save_todo(&mut goal, &todo, agent);
            // The user's answer to a gate goes in the history, with the agent that passed it on.
            if let Some(outcome) = todo.detail.decision_outcome {
                let mut frontier = state.frontier(goal.clone())?;
                frontier.catch_up(&changes.todos);
                let (agent_id, todo_id) = (agent.cloned(), Some(todo.todo_id.clone()));
                let detail = RunDetail { agent_id, todo_id, ..RunDetail::default() };
                changes.runs.push(state.new_run(&frontier, outcome.classification(), detail)?);
            }
            Ok(result(&goal, todo, next_todos, true))
        })
    }
}

/// Adds the todo of `request`, if there is one, as a successor of `todo`.
fn add_after(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &mut Goal,
    todo: &mut Todo,
    request: Option<AddTodoRequest>,
) -> Result<Option<Todo>> {
    let Some(request) = request else { return Ok(None) };
    // The todo is listed for a moment, so that `add_to` sees whether it is closed.
    let place = changes.todos.len();
    changes.todos.push((goal.id.clone(), todo.clone()));
    let (successor, _) = add_to(state, changes, goal, &request)?;
    changes.todos.remove(place);
    todo.detail.successor_todo_ids.push(successor.todo_id.clone());
    Ok(Some(successor))
}

/// When a recurring monitor is next due; `None` for other todos, or if it expires first.
fn next_observation(todo: &Todo, now: Timestamp) -> Option<Timestamp> {
    let cadence = SignedDuration::from_secs(todo.detail.cadence_seconds?.into());
    now.checked_add(cadence).ok().filter(|due| todo.detail.expires_at.is_none_or(|end| *due < end))
}

pub(super) fn decision_required(gate: &Todo) -> Error {
    Error::new(
        Code::DecisionRequired,
        format_args!("`{}` is a user gate, which only a decision closes", gate.todo_id),
    )
    .advise("ask the user, then complete it with `--decision-outcome` approve, reject or cancel")
}

pub(crate) fn record_ending(goal: &mut Goal, todo: &Todo) {
    if !todo.detail.successor_todo_ids.is_empty() {
        goal.ending = None;
    } else if todo.role == Role::Agent && todo.detail.no_follow_up {
        // Ending a monitor does not answer for work that is still to be planned.
        if todo.task_class == TaskClass::Advancement || goal.ending != Some(Ending::Unplanned) {
            goal.ending = Some(Ending::Closed);
        }
    } else if todo.task_class == TaskClass::Advancement {
        goal.ending = Some(Ending::Unplanned);
    }
}

/// Marks a todo as done, and frees its lease and what waited for it. The caller saves the todo.
pub(crate) fn close(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &mut Goal,
    todo: &mut Todo,
) -> Result<()> {
    if todo.task_class == TaskClass::UserGate && todo.detail.decision_outcome.is_none() {
        return Err(decision_required(todo));
    }
    if todo.is_rejected() && !todo.is_cancelled() {
        let cancel =
            state.command(&["todo", "cancel"]).goal(&goal.id).flag("--todo-id", &todo.todo_id);
        let cause = format!("the user rejected `{}`, so it cannot count as done", todo.todo_id);
        return Err(Error::new(Code::DecisionRequired, cause).try_running(
            "ask again with a new gate, or drop the work",
            cancel.flag("--reason", "Rejected").line(),
        ));
    }
    (todo.status, todo.detail.completed_at) = (TodoStatus::Done, Some(state.now));
    if todo.task_class == TaskClass::UserGate {
        lift_rejections(state, goal, todo)?;
        goal.note_answer(todo);
        // A no to the last step leaves something to plan.
        let is_no = todo.detail.decision_outcome == Some(GateOutcome::Reject);
        if is_no && todo.detail.unblocks_todo_id.is_none() && goal.ending == Some(Ending::Closed) {
            goal.ending = Some(Ending::Unplanned);
        }
    }
    *goal.done_count(todo.role) += u64::from(!todo.is_cancelled());
    changes.todos.extend(settle_guarded(state, &goal.id, todo)?.map(|t| (goal.id.clone(), t)));
    leases::release_with(state, changes, &goal.id, &todo.todo_id)
}

/// An approval ends the earlier rejections of the same work, or of the same question.
fn lift_rejections(state: &State<'_>, goal: &mut Goal, gate: &Todo) -> Result<()> {
    let is_approved = gate.detail.decision_outcome == Some(GateOutcome::Approve);
    let earlier: Vec<_> = goal
        .answers
        .rejections
        .iter()
        .chain(&goal.last_answer)
        .filter(|_| is_approved)
        .cloned()
        .collect();
    for id in earlier {
        let old = state.todo(&goal.id, &id)?;
        let is_same = match &old.detail.unblocks_todo_id {
            None => same_words(&old.text, &gate.text),
            subject => *subject == gate.detail.unblocks_todo_id,
        };
        if is_same && gate.was_asked_after(&old) {
            goal.answers.rejections.retain(|it| *it != id);
            goal.last_answer.take_if(|it| *it == id);
        }
    }
    Ok(())
}

/// The todo that waited for `guard`, where its closing changes that todo.
fn settle_guarded(state: &State<'_>, goal: &GoalId, guard: &Todo) -> Result<Option<Todo>> {
    let Some(id) = &guard.detail.unblocks_todo_id else { return Ok(None) };
    let mut guarded = state.todo(goal, id)?;
    // A gate stays open until its own decision.
    if guarded.status == TodoStatus::Done || guarded.task_class == TaskClass::UserGate {
        return Ok(None);
    }
    let outcome = guard.detail.decision_outcome.filter(|_| !guard.is_cancelled());
    if matches!(outcome, Some(GateOutcome::Reject | GateOutcome::Cancel)) {
        guarded.status = TodoStatus::Blocked;
        guarded.detail.refused_by = Some(guard.todo_id.clone());
        return Ok(Some(guarded));
    }
    let before = guarded.clone();
    if let (Some(refusal), Some(_)) = (&guarded.detail.refused_by, outcome)
        && guard.was_asked_after(&state.todo(goal, refusal)?)
    {
        guarded.detail.refused_by = None;
    }
    let has_other_guard = state.open_todos(goal)?.iter().any(|other| {
        other.todo_id != guard.todo_id && other.detail.unblocks_todo_id.as_ref() == Some(id)
    });
    if guarded.status == TodoStatus::Blocked
        && guarded.detail.refused_by.is_none()
        && !has_other_guard
    {
        guarded.status = TodoStatus::Open;
    }
    Ok((guarded != before).then_some(guarded))
}
