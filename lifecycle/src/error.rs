//! A refusal: a code for programs, the cause, and the way out.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Programs match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    ActorNotRegistered,
    ActorRequired,
    AgentExists,
    AuthorityRequired,
    BoundaryViolation,
    ClaimOwnerMismatch,
    DecisionRequired,
    GoalConflict,
    GoalNotFound,
    GoalRequired,
    InvalidRequest,
    LeaseCasMismatch,
    LeaseNotActive,
    PreviewMismatch,
    PreviewRequired,
    PreviewStale,
    QuotaExhausted,
    ReferenceGoal,
    RefreshRequired,
    RunNotFound,
    SpendNotAllowed,
    StateBusy,
    StateDamaged,
    StateNewer,
    StateUnavailable,
    TodoClosed,
    TodoLeaseConflict,
    TodoNotFound,
    UpdateOwnerMismatch,
    VersionMismatch,
    WriteScopeConflict,
}

/// A refusal. It never quotes a local path, or text that was refused as private.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub advice: Option<String>,
    /// A command to show after the advice. It runs as printed.
    pub command: Option<String>,
}

impl Error {
    /// The advice, and its command.
    pub fn hint(&self) -> Option<String> {
        let advice = self.advice.as_ref()?;
        Some(
            self.command
                .as_ref()
                .map_or(advice.clone(), |command| format!("{advice}: `{command}`")),
        )
    }

    /// Adds the flag or argument that the error is about.
    #[must_use]
    pub fn within(self, name: impl Display) -> Self {
        Self { message: format!("in `{name}`: {}", self.message), ..self }
    }

    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string(), advice: None, command: None }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub(crate) fn advise(self, advice: impl Display) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }

    pub(crate) fn try_running(self, advice: impl Display, command: String) -> Self {
        Self { command: Some(command), ..self.advise(advice) }
    }
}
