//! The JSON that a call gives: the command line's keys, and the command that does the same.

use serde::Serialize;

use super::Operation;
use super::oversight::Terms;
use crate::{Code, Error, Unhealthy};

#[derive(Clone, Debug)]
pub struct Answer {
    /// `None` where the call succeeded.
    pub refusal: Option<Code>,
    /// One object, as text, since the order of its keys matters to a host that cuts it short.
    pub json: String,
}

#[derive(Serialize)]
struct Envelope<'a, B> {
    ok: bool,
    #[serde(flatten)]
    body: B,
    #[serde(flatten)]
    terms: Option<Terms>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cli_fallback: Option<&'a str>,
}

#[derive(Serialize)]
struct Blocker<'a> {
    error_code: Code,
    error: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint_command: Option<&'a str>,
    #[serde(flatten)]
    guard: Option<Unhealthy>,
}

impl Answer {
    pub(super) fn given(
        body: &impl Serialize,
        terms: Option<Terms>,
        cli_fallback: Option<&str>,
    ) -> Self {
        Self::new(None, &Envelope { ok: true, body, terms, cli_fallback })
    }

    pub(super) fn refused(operation: &Operation, error: &Error, cli_fallback: &str) -> Self {
        let body = Blocker {
            error_code: error.code,
            error: &error.message,
            hint: error.hint(),
            hint_command: error.command.as_deref(),
            guard: operation.is_guard().then(|| Unhealthy::because(error)),
        };
        Self::new(
            Some(error.code),
            &Envelope { ok: false, body, terms: None, cli_fallback: Some(cli_fallback) },
        )
    }

    fn new(refusal: Option<Code>, envelope: &impl Serialize) -> Self {
        let json = serde_json::to_string(envelope).expect("every result has only string keys");
        Self { refusal, json }
    }
}
