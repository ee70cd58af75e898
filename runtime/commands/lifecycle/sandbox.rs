//! What to tell an agent whose sandbox does not let it write the state.

use std::path::Path;

use loopx_lifecycle::{Error, Lifecycle};

use crate::context::Context;
use crate::settings::ConfigHost;
use crate::ui::{Failure, ticked};

fn folder(lifecycle: &Lifecycle) -> &Path {
    let database = &lifecycle.location.database;
    database.parent().unwrap_or(database)
}

/// The line that lets Codex write the state, and where it goes.
pub(crate) fn for_codex(context: &Context<'_>, lifecycle: &Lifecycle) -> String {
    // A JSON string is also a TOML string.
    let quoted = serde_json::Value::from(folder(lifecycle).to_string_lossy());
    let settings = ConfigHost::Codex.file(context.process, "config.toml");
    format!(
        "Codex's sandbox needs `writable_roots = [{quoted}]` under `[sandbox_workspace_write]` in {}",
        ticked(&settings)
    )
}

pub(crate) fn advice(context: &Context<'_>, lifecycle: &Lifecycle) -> String {
    // Codex leaves out a writable root that does not exist.
    let first = if folder(lifecycle).is_dir() { "" } else { "outside the sandbox, create and " };
    format!(
        "{first}allow writes to {}; {}",
        ticked(folder(lifecycle)),
        for_codex(context, lifecycle)
    )
}

pub(super) fn explain(context: &Context<'_>, lifecycle: &Lifecycle, error: Error) -> Failure {
    let advice = error.is_for_lack_of_access().then(|| advice(context, lifecycle));
    advice.into_iter().fold(error.into(), Failure::advise)
}
