//! A call's arguments: checked as the command line checks its flags, and written back as flags.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::operations::{DRY_RUN, Operation, RECEIPT};
use crate::store::Command;
use crate::text::boundary;
use crate::{Error, Result};

pub(super) struct Arguments {
    /// The arguments that a preview and its write share. Every text in them has been checked.
    pub(super) values: Map<String, Value>,
    pub(super) dry_run: bool,
    pub(super) receipt: Option<String>,
}

impl Arguments {
    /// An unknown name is refused, or a mistyped `dry_run` would write. `null` and `[]` mean
    /// absent, as no flag can say them.
    pub(super) fn check(operation: &Operation, mut values: Map<String, Value>) -> Result<Self> {
        let schema = operation.schema();
        let known = schema.get("properties").and_then(Value::as_object);
        values.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
        for (name, value) in &mut values {
            if !known.is_some_and(|known| known.contains_key(name)) {
                boundary::check(name)?;
                let names: Vec<_> = known.into_iter().flat_map(Map::keys).cloned().collect();
                return Err(Error::invalid(format_args!(
                    "`{}` has no argument `{name}`",
                    operation.name
                ))
                .advise(format_args!("its arguments are [{}]", names.join(", "))));
            }
            check_text(value).map_err(|error| error.within(name))?;
        }
        let dry_run = take(&mut values, DRY_RUN)?.unwrap_or(false);
        let receipt = take(&mut values, RECEIPT)?;
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| !values.contains_key(*name)) {
            return Err(Error::invalid(format_args!("`{}` needs `{name}`", operation.name)));
        }
        Ok(Self { values, dry_run, receipt })
    }

    /// The request, and a second one of the arguments called `apart`.
    pub(super) fn requests<Q: DeserializeOwned, X: DeserializeOwned>(
        &self,
        operation: &Operation,
        dry_run: bool,
        apart: &[&str],
    ) -> Result<(Q, X)> {
        let (more, mut values): (Map<_, _>, _) =
            self.values.clone().into_iter().partition(|(name, _)| apart.contains(&name.as_str()));
        if operation.needs_execute() {
            values.insert("execute".into(), (!dry_run).into());
        } else if operation.write.is_some() {
            values.insert(DRY_RUN.into(), dry_run.into());
        }
        Ok((parse(values)?, parse(more)?))
    }

    /// `command` with the arguments as flags. It makes the real write, even if this call previews.
    pub(super) fn as_flags(
        &self,
        command: Command,
        operation: &Operation,
        resolved: &[(&str, String)],
    ) -> String {
        let mut values = self.values.clone();
        values.extend(
            resolved.iter().map(|(name, value)| ((*name).to_owned(), value.as_str().into())),
        );
        // The command line takes a goal or all goals, and not both.
        if values.contains_key("goal_id") {
            values.remove("all");
        }
        let command = values.iter().fold(command, |all, (name, value)| add_flag(all, name, value));
        if operation.needs_execute() { command.words(&["--execute"]) } else { command }.line()
    }
}

fn parse<Q: DeserializeOwned>(values: Map<String, Value>) -> Result<Q> {
    serde_path_to_error::deserialize(Value::Object(values)).map_err(|error| {
        let refusal = Error::invalid(error.inner());
        let is_about_one = error.path().iter().next().is_some();
        if is_about_one { refusal.within(error.path()) } else { refusal }
    })
}

/// Checks every text in `value`. This comes before parsing, whose errors would quote a secret.
fn check_text(value: &mut Value) -> Result<()> {
    match value {
        Value::String(text) => {
            *text = text.trim().to_owned();
            boundary::check(text)
        }
        Value::Array(items) => items.iter_mut().try_for_each(check_text),
        Value::Object(_) => Err(Error::invalid("no argument takes an object")),
        _ => Ok(()),
    }
}

fn take<T: DeserializeOwned>(values: &mut Map<String, Value>, name: &str) -> Result<Option<T>> {
    let parse = |value| T::deserialize(value).map_err(|error| Error::invalid(error).within(name));
    values.remove(name).map(parse).transpose()
}

/// Adds an argument to `command` as the flag of the same name.
fn add_flag(command: Command, name: &str, value: &Value) -> Command {
    let flag = format!("--{}", name.replace('_', "-"));
    match value {
        Value::Bool(true) => command.words(&[flag]),
        Value::Bool(false) => command,
        // A list's flag is its name in the singular, repeated.
        Value::Array(items) => {
            let one = match name.strip_suffix("ies") {
                Some(stem) => format!("{stem}y"),
                None => name.trim_end_matches('s').to_owned(),
            };
            items.iter().fold(command, |command, item| add_flag(command, &one, item))
        }
        Value::String(text) => command.flag(&flag, text),
        other => command.flag(&flag, other),
    }
}
