//! A todo of the Python LoopX as one of ours.

use std::str::FromStr;

use serde_json::Value;

use crate::model::{Named, Priority, Role, TaskClass, Todo, TodoDetail, TodoStatus};
use crate::store::State;
use crate::todos::{Cadence, Moment, prioritized};
use crate::{Error, PublicText, Result};

/// Fields that restrict a todo there, and that have no counterpart here.
const UNKEPT: [&str; 5] = [
    "excluded_agents",
    "required_write_scopes",
    "required_decision_scopes",
    "task_repository",
    "completion_validation_required",
];

/// Reads the fields of one record, and lists what it cannot take.
pub(super) struct Reader<'a> {
    pub(super) record: &'a Value,
    /// What the record is, for that list.
    pub(super) name: String,
    pub(super) left: &'a mut Vec<String>,
}

impl Reader<'_> {
    pub(super) fn get<T: FromStr<Err = Error>>(&mut self, key: &str) -> Option<T> {
        self.parse(key, self.record[key].as_str().filter(|it| !it.trim().is_empty())?)
    }

    /// A list, or a text with commas.
    pub(super) fn all<T: FromStr<Err = Error>, C: FromIterator<T>>(&mut self, key: &str) -> C {
        let value = &self.record[key];
        let listed = value.as_array().into_iter().flatten().filter_map(Value::as_str);
        listed
            .chain(value.as_str().into_iter().flat_map(|it| it.split(',')))
            .filter_map(|it| self.parse(key, it))
            .collect()
    }

    pub(super) fn parse<T: FromStr<Err = Error>>(&mut self, key: &str, text: &str) -> Option<T> {
        text.parse()
            .map_err(|error| self.left.push(format!("`{key}` of {}: {error}", self.name)))
            .ok()
    }

    fn named<T: Named>(&self, key: &str) -> Option<T> {
        T::NAMES.iter().find(|(name, _)| self.record[key] == *name).map(|(_, it)| *it)
    }

    /// The todo, which is the record at `index`. It keeps its id, so that commands which name it
    /// still work.
    pub(super) fn todo(&mut self, state: &State<'_>, index: usize) -> Result<Todo> {
        let (record, role) = (self.record, self.named("role").unwrap_or(Role::Agent));
        // A question must not turn into a reminder.
        let usual = if role == Role::User { TaskClass::UserGate } else { TaskClass::Advancement };
        let task_class = self.named("task_class").unwrap_or(usual);
        let text = self.get::<PublicText>("text");
        let stand_in = "Ask the user what this todo is; its text could not be imported";
        let (priority, text) = prioritized(
            text.as_ref().map_or(stand_in, PublicText::as_str),
            None,
            self.named("priority").unwrap_or(Priority::P1),
        )?;
        let is_set = |key: &&str| {
            !matches!(&record[*key], Value::Null | Value::Bool(false))
                && record[*key] != Value::Array(Vec::new())
        };
        let name = &self.name;
        self.left.extend(
            UNKEPT
                .into_iter()
                .filter(is_set)
                .map(|key| format!("`{key}` of {name}: this program has no such rule")),
        );
        let (is_monitor, is_agents) = (task_class == TaskClass::Monitor, role == Role::Agent);
        let mut time = |key| self.get::<Moment>(key).map(|it| it.0);
        let [next_due_at, expires_at, completed_at] =
            ["next_due_at", "expires_at", "completed_at"].map(&mut time);
        let detail = TodoDetail {
            action_kind: self.get("action_kind"),
            target_key: self.get("target_key"),
            claimed_by: self.get("claimed_by").filter(|_| is_agents),
            required_capabilities: if is_agents {
                self.all("required_capabilities")
            } else {
                [].into()
            },
            capability_binding_ref: self.get("capability_binding_ref"),
            note: self.get("note"),
            evidence: self.get("evidence"),
            reason: self.get("reason"),
            blocks_agent: self.get("blocks_agent").filter(|_| task_class != TaskClass::UserAction),
            bound_agent: self.get("bound_agent").filter(|_| task_class == TaskClass::UserAction),
            unblocks_todo_id: self.get("unblocks_todo_id"),
            decision_outcome: self
                .named("decision_outcome")
                .filter(|_| task_class == TaskClass::UserGate),
            next_due_at: next_due_at.filter(|_| is_agents),
            cadence_seconds: self.get::<Cadence>("cadence").map(|it| it.0).filter(|_| is_monitor),
            expires_at: expires_at.filter(|_| is_monitor),
            watch_only: is_monitor
                && (is_set(&"watch_only") || expires_at.is_none() && !is_set(&"resume_when")),
            resume_when: self.get("resume_when"),
            completed_at,
            no_follow_up: is_set(&"no_followup"),
            ..TodoDetail::default()
        };
        let status = match self.named("status").unwrap_or(TodoStatus::Blocked) {
            TodoStatus::Blocked | TodoStatus::Deferred if task_class == TaskClass::UserGate => {
                TodoStatus::Open
            }
            status => status,
        };
        let todo_id =
            self.get("todo_id").map_or_else(|| format!("todo_{index:012x}").parse(), Ok)?;
        Ok(Todo {
            todo_id,
            role,
            text,
            priority,
            status,
            task_class,
            created_at: state.now,
            detail,
        })
    }
}
