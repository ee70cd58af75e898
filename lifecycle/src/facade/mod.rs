//! The lifecycle for a caller who is not at the command line: JSON in, and JSON out.
//!
//! MCP and HTTP only carry these calls. What such a caller may write is decided here, from what a
//! write would change, inside that write's transaction.

mod answer;
mod arguments;
mod operations;
mod oversight;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use answer::Answer;
pub use operations::{OPERATIONS, Operation, Write};
use oversight::Oversight;
pub use oversight::{Authority, Grant};

pub use crate::hosts::WriteClass;
use crate::{Lifecycle, Result};
use arguments::Arguments;

/// Stands for `--runtime-root`'s value in printed commands, since an answer holds no local path.
pub const ROOT_PLACEHOLDER: &str = "RUNTIME_ROOT";

/// What `doctor` finds, without its paths.
#[derive(Clone, Debug, Serialize)]
pub struct Health {
    pub version: &'static str,
    /// No required check fails.
    pub ready: bool,
    pub checks: Vec<HealthCheck>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HealthCheck {
    pub id: &'static str,
    pub required: bool,
    pub ok: bool,
}

pub struct Facade {
    lifecycle: Lifecycle,
    authority: Authority,
    secret: [u8; 32],
    doctor: Box<dyn Fn() -> Health + Send + Sync>,
}

impl Facade {
    /// `secret` is random, so that only a preview by this facade gives a receipt. `doctor` comes
    /// from outside, since it also checks the installed skills.
    pub fn new(
        mut lifecycle: Lifecycle,
        authority: Authority,
        secret: [u8; 32],
        doctor: impl Fn() -> Health + Send + Sync + 'static,
    ) -> Self {
        if let Some(at) = lifecycle.invocation.iter().position(|word| word == "--runtime-root") {
            lifecycle.invocation.truncate(at + 1);
            lifecycle.invocation.push(ROOT_PLACEHOLDER.into());
        }
        Self { lifecycle, authority, secret, doctor: Box::new(doctor) }
    }

    pub fn authority(&self) -> Authority {
        self.authority
    }

    /// Whether no call of `operation` can change anything through this facade.
    pub fn only_reads(&self, operation: &Operation) -> bool {
        operation.write.is_none_or(|write| !self.authority.allows(write.class))
    }

    /// Blocks while another process holds the state.
    pub fn call(&self, operation: &'static Operation, arguments: Map<String, Value>) -> Answer {
        match Arguments::check(operation, arguments) {
            Ok(arguments) => (operation.run)(&Call { facade: self, operation, arguments }),
            Err(error) => self.not_understood(operation, &error),
        }
    }

    /// The fallback leaves the arguments out, since one of them may be a secret.
    fn not_understood(&self, operation: &Operation, error: &crate::Error) -> Answer {
        let help = self.lifecycle.command(operation.words).words(&["--help"]).line();
        Answer::refused(operation, error, &help)
    }
}

struct Call<'a> {
    facade: &'a Facade,
    operation: &'static Operation,
    arguments: Arguments,
}

impl Call<'_> {
    fn run<Q: DeserializeOwned, R: Serialize>(
        &self,
        method: impl FnOnce(&Lifecycle, &Q) -> Result<R>,
    ) -> Answer {
        self.run_with(&[], |lifecycle, request, _: &Value| method(lifecycle, request))
    }

    /// [`Self::run`] for a method with a second request, which has the arguments called `apart`.
    fn run_with<Q: DeserializeOwned, X: DeserializeOwned, R: Serialize>(
        &self,
        apart: &[&str],
        method: impl FnOnce(&Lifecycle, &Q, &X) -> Result<R>,
    ) -> Answer {
        let Self { facade, operation, arguments } = self;
        // A write that cannot be allowed is still planned, for its fallback, but takes no lock.
        let (request, more) = match arguments.requests(
            operation,
            arguments.dry_run || facade.only_reads(operation),
            apart,
        ) {
            Ok(requests) => requests,
            Err(error) => return facade.not_understood(operation, &error),
        };
        let oversight = operation.write.map(|write| {
            Arc::new(Oversight::new(facade.authority, &facade.secret, operation, write, arguments))
        });
        let write_check = oversight.clone().map(|oversight| oversight as _);
        let lifecycle = Lifecycle { write_check, ..facade.lifecycle.clone() };
        let outcome = method(&lifecycle, &request, &more);
        let resolved = oversight.as_ref().map_or(&[][..], |seen| seen.resolved());
        let fallback = arguments.as_flags(lifecycle.command(operation.words), operation, resolved);
        match outcome {
            Ok(result) => {
                let fallback = (!operation.has_own_fallback()).then_some(fallback.as_str());
                Answer::given(&result, oversight.and_then(|seen| seen.terms()), fallback)
            }
            Err(error) => Answer::refused(operation, &error, &fallback),
        }
    }
}
