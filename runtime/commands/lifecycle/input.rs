//! From flags to checked values.
//!
//! Text stays a `String` in clap, which would echo a value that it rejects, and the value may be
//! a secret.

use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use loopx_lifecycle::model::{Named, RuntimeProfile};
use loopx_lifecycle::todos::Moment;
use loopx_lifecycle::{Error, GoalId, Result};

#[derive(Debug, Args)]
pub(super) struct GoalFlag {
    /// The goal [default: this project's live one]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
}

impl GoalFlag {
    pub(super) fn get(&self) -> Result<Option<GoalId>> {
        optional("goal-id", self.goal_id.as_deref())
    }
}

/// Parses a flag's value. The error names `--flag`.
pub(super) fn required<T: FromStr<Err = Error>>(flag: &str, value: &str) -> Result<T> {
    value.parse().map_err(|error: Error| error.within(format_args!("--{flag}")))
}

pub(super) fn optional<T: FromStr<Err = Error>>(
    flag: &str,
    value: Option<&str>,
) -> Result<Option<T>> {
    value.map(|value| required(flag, value)).transpose()
}

pub(super) fn each<T: FromStr<Err = Error>, C: FromIterator<T>>(
    flag: &str,
    values: &[String],
) -> Result<C> {
    values.iter().map(|value| required(flag, value)).collect()
}

/// A `value_parser` that accepts the names of `T`.
pub(super) fn one_of<T: Named>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::NAMES.iter().map(|(name, _)| *name)).try_map(|text| {
        T::NAMES
            .iter()
            .find(|(name, _)| *name == text)
            .map(|(_, value)| *value)
            .ok_or("unknown value")
    })
}

/// A value of `--runtime-profile`.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub(super) name: String,
    /// `None` for an agent program that has no goal runtime of its own.
    pub(super) runtime: Option<RuntimeProfile>,
}

/// Parses `--runtime-profile`. Several of the Python package's profiles mean the same here.
pub(super) fn runtime_profile() -> impl TypedValueParser<Value = Profile> {
    let (ark, codex) = (RuntimeProfile::Ark, RuntimeProfile::Codex);
    let plain = ["claude_code", "trae_app", "kunluncode", "kiro_cli", "outer_controller"];
    PossibleValuesParser::new([
        PossibleValue::new(ark.as_str()),
        PossibleValue::new(codex.as_str()).aliases(["codex_app_heartbeat", "codex_app_ssh_goal"]),
        PossibleValue::new("generic_cli").aliases(plain),
    ])
    .map(move |name| {
        let runtime = if name == ark.as_str() {
            Some(ark)
        } else {
            name.starts_with("codex").then_some(codex)
        };
        Profile { name, runtime }
    })
}

pub(super) fn time(flag: &str, value: Option<&str>) -> Result<Option<jiff::Timestamp>> {
    Ok(optional(flag, value)?.map(|Moment(at)| at))
}
