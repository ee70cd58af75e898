//! The lines of a diagnosis: what was checked, and how to fix it.

use std::fmt::Display;

use serde::Serialize;

use super::{BAD, Code, Failure, GOOD, Page, WARN};

/// What a check found: a description if it passed, else its failure.
pub(crate) type Verdict = Result<String, Failure>;

#[derive(Debug, Serialize)]
pub(crate) struct Check {
    pub(crate) id: &'static str,
    pub(crate) required: bool,
    pub(crate) ok: bool,
    detail: String,
    /// The command that fixes the problem if there is one, else advice.
    pub(crate) fix: Option<String>,
    #[serde(skip)]
    failure: Option<Failure>,
}

impl Check {
    /// A check whose failure fails the command.
    pub(crate) fn required(id: &'static str, verdict: Verdict) -> Self {
        Self { required: true, ..Self::optional(id, verdict) }
    }

    pub(crate) fn optional(id: &'static str, verdict: Verdict) -> Self {
        let (detail, failure) = match verdict {
            Ok(detail) => (detail, None),
            Err(failure) => (failure.error.clone(), Some(failure)),
        };
        let fix = failure
            .as_ref()
            .and_then(|failure| failure.hint_command.clone().or(failure.hint.clone()));
        Self { id, required: false, ok: failure.is_none(), detail, fix, failure }
    }
}

/// The failure of one check.
pub(crate) fn failed(cause: impl Display, advice: impl Display) -> Failure {
    Failure::new(Code::CheckFailed, cause).advise(advice)
}

/// The failure of the first required check that fails.
pub(crate) fn failure(checks: &[Check]) -> Option<Failure> {
    let cause = checks.iter().filter(|it| it.required).find_map(|it| it.failure.clone())?;
    Some(cause.with_code(Code::CheckFailed))
}

pub(crate) fn show(page: &mut Page, checks: &[Check]) {
    for check in checks {
        let (style, word) = match (check.ok, check.required) {
            (true, _) => (GOOD, "ok  "),
            (false, false) => (WARN, "warn"),
            (false, true) => (BAD, "fail"),
        };
        page.labelled(style, word, format_args!("  {}", check.detail));
        if let Some(Failure { hint: Some(hint), .. }) = &check.failure {
            page.line(format_args!("      {hint}"));
        }
    }
}
