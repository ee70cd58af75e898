//! Edits to an unfinished todo.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::add::{check_fields, prioritized, split_priority};
use super::complete::{close, decision_required, record_ending};
use super::{Cadence, Moment, TodoWrite, actor, require_access};
use crate::model::{Priority, TaskClass, Todo, TodoStatus};
use crate::{AgentId, Code, GoalId, Label, Lifecycle, PublicText, Result, TodoId};

/// The fields to change. A field that is left out stays as it is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateTodoRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent that acts; the same as `agent_id`.
    pub claimed_by: Option<AgentId>,
    /// The agent that calls.
    pub agent_id: Option<AgentId>,
    pub status: Option<TodoStatus>,
    pub text: Option<PublicText>,
    /// P0 comes first.
    pub priority: Option<Priority>,
    /// A remark for whoever works on the todo.
    pub note: Option<PublicText>,
    /// What shows the progress, without secrets or local paths.
    pub evidence: Option<PublicText>,
    /// Why the todo has that status.
    pub reason: Option<PublicText>,
    /// The kind of work, such as `implement`.
    pub action_kind: Option<Label>,
    /// What the todo is about, such as `ci`.
    pub target_key: Option<Label>,
    /// What an agent needs for the todo, such as `network`.
    pub required_capabilities: Option<BTreeSet<Label>>,
    /// The agent program's name for the tool that provides the capability.
    pub capability_binding_ref: Option<Label>,
    /// The time between a monitor's observations, as in `30m`.
    pub cadence: Option<Cadence>,
    /// The earliest time to run, as in `2030-01-31T09:00:00Z`.
    pub next_due_at: Option<Moment>,
    /// When a monitor ends, as in `2030-01-31T09:00:00Z`.
    pub expires_at: Option<Moment>,
    /// What the todo waits for, in words.
    pub resume_when: Option<PublicText>,
    /// Give the todo up, so that any agent may claim it.
    #[serde(default)]
    pub clear_claim: bool,
    #[serde(default)]
    pub dry_run: bool,
}

impl UpdateTodoRequest {
    fn edit(&self, mut todo: Todo) -> Result<Todo> {
        if let Some(text) = &self.text {
            (todo.priority, todo.text) = prioritized(text.as_str(), self.priority, todo.priority)?;
        } else if let Some(priority) = self.priority {
            todo.text = format!("[{priority}] {}", split_priority(&todo.text).1);
            todo.priority = priority;
        }
        todo.status = self.status.unwrap_or(todo.status);
        let detail = &mut todo.detail;
        detail.note = self.note.clone().or(detail.note.take());
        detail.evidence = self.evidence.clone().or(detail.evidence.take());
        detail.reason = self.reason.clone().or(detail.reason.take());
        detail.action_kind = self.action_kind.clone().or(detail.action_kind.take());
        detail.target_key = self.target_key.clone().or(detail.target_key.take());
        detail.capability_binding_ref =
            self.capability_binding_ref.clone().or(detail.capability_binding_ref.take());
        detail.resume_when = self.resume_when.clone().or(detail.resume_when.take());
        detail.cadence_seconds = self.cadence.map(|cadence| cadence.0).or(detail.cadence_seconds);
        detail.next_due_at = self.next_due_at.map(|moment| moment.0).or(detail.next_due_at);
        detail.expires_at = self.expires_at.map(|moment| moment.0).or(detail.expires_at);
        if let Some(capabilities) = &self.required_capabilities {
            detail.required_capabilities.clone_from(capabilities);
        }
        if self.clear_claim {
            detail.claimed_by = None;
        }
        if self.status == Some(TodoStatus::Open) {
            detail.refused_by = None;
        }
        check_fields(&todo)?;
        Ok(todo)
    }
}

impl Lifecycle {
    pub fn update_todo(&self, request: &UpdateTodoRequest) -> Result<TodoWrite> {
        self.write("todo_update", request.dry_run, |state, changes| {
            let mut goal = state.goal(request.goal_id.as_ref())?;
            let agent =
                actor(state, &goal, request.claimed_by.as_ref(), request.agent_id.as_ref())?;
            let old = state.todo(&goal.id, &request.todo_id)?;
            require_access(state, &goal, &old, agent, Code::UpdateOwnerMismatch)?;
            let mut todo = request.edit(old.clone())?;
            if todo == old {
                return Ok(TodoWrite::new(&goal, todo, false, request.dry_run));
            }
            old.require_unfinished()?;
            // To defer or block a gate would lift it as surely as to close it.
            if todo.task_class == TaskClass::UserGate && todo.status != TodoStatus::Open {
                return Err(decision_required(&todo));
            }
            if todo.status == TodoStatus::Done {
                record_ending(&mut goal, &todo);
                close(state, changes, &mut goal, &mut todo)?;
            }
            changes.save_todo(&mut goal, &todo, agent);
            Ok(TodoWrite::new(&goal, todo, true, request.dry_run))
        })
    }
}
