//! The lines of a diagnosis: what was checked, and how to mend it.

use serde::Serialize;

use super::failure::{Code, Failure};
use super::output::{BAD, GOOD, Page, WARN};

/// What is so, or what is wrong.
pub(super) type Verdict = Result<String, Failure>;

#[derive(Debug, Serialize)]
pub(super) struct Check {
    pub(super) id: &'static str,
    pub(super) required: bool,
    pub(super) ok: bool,
    detail: String,
    /// A command where one mends it, else advice.
    pub(super) fix: Option<String>,
    #[serde(skip)]
    failure: Option<Failure>,
}

impl Check {
    /// Its failure fails the command.
    pub(super) fn required(id: &'static str, verdict: Verdict) -> Self {
        Self { required: true, ..Self::optional(id, verdict) }
    }

    pub(super) fn optional(id: &'static str, verdict: Verdict) -> Self {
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

/// That of the first required check which fails.
pub(super) fn failure(checks: &[Check]) -> Option<Failure> {
    let cause =
        checks.iter().filter(|check| check.required).find_map(|check| check.failure.as_ref())?;
    let mut failure = Failure::new(Code::CheckFailed, &cause.error);
    (failure.hint, failure.hint_command) = (cause.hint.clone(), cause.hint_command.clone());
    Some(failure)
}

pub(super) fn show(page: &mut Page, checks: &[Check]) {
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
