//! Keeping this machine's own folders out of what is stored, whatever they are called.
//!
//! The boundary knows a home by its shape. Only a write knows where this user's really is, and
//! where the project lies.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::{Changes, State};
use crate::Result;
use crate::text::boundary;

pub(super) fn check(state: &State<'_>, changes: &Changes) -> Result<()> {
    let project = changes.goal.as_ref().map(|goal| goal.project.as_path());
    let own = [state.location.home.as_deref(), state.location.database.parent(), project];
    // A container's `/app` says nothing about a machine, and routes start like it.
    let is_telling = |path: &&Path| path.parent().and_then(Path::parent).is_some();
    let folders: Vec<_> =
        own.into_iter().flatten().filter(is_telling).filter_map(Path::to_str).collect();
    let Some(id) = changes.goal_id() else { return Ok(()) };
    check_record(&changes.goal, &folders, || state.find_goal(id))?;
    for (_, todo) in &changes.todos {
        check_record(todo, &folders, || state.find_todo(id, todo.todo_id.as_str()))?;
    }
    for lease in &changes.leases {
        check_record(lease, &folders, || state.lease(id, &lease.todo_id))?;
    }
    changes.runs.iter().try_for_each(|run| {
        check_record(&run.detail, &folders, || state.run_at(id, run.generated_at))
    })
}

/// A text that the `stored` record has already passes, since an earlier release may have allowed it.
fn check_record<T: Serialize>(
    record: &impl Serialize,
    folders: &[&str],
    stored: impl Fn() -> Result<Option<T>>,
) -> Result<()> {
    let value = serde_json::to_value(record).unwrap_or_default();
    for (key, text) in texts("", &value).into_iter().filter(|(key, _)| *key != "project") {
        // A todo's text is stored after its priority.
        let typed = text.split_once("] ").filter(|_| key == "text").map_or(text, |(_, it)| it);
        if let Err(error) = boundary::check_folders(typed, folders) {
            let old = serde_json::to_value(stored()?).unwrap_or_default();
            if texts("", &old).iter().all(|(_, it)| !it.ends_with(typed)) {
                return Err(error.within(key));
            }
        }
    }
    Ok(())
}

/// Each text in `value`, with the key that it stands under.
fn texts<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a str)> {
    match value {
        Value::String(text) => vec![(key, text)],
        Value::Array(items) => items.iter().flat_map(|item| texts(key, item)).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| texts(key, field)).collect(),
        _ => Vec::new(),
    }
}
