//! Goals, todos, gates, leases and quota: what an agent asks each turn, and what it writes back.
//!
//! Each operation is a method of [`Lifecycle`] that takes a typed request and gives a typed
//! result, so that every surface makes the same calls. The state is one SQLite file, and each
//! write is one transaction with its event. This crate never reads the environment or prints.
//!
//! ```
//! use loopx_lifecycle::setup::BootstrapRequest;
//! use loopx_lifecycle::{Lifecycle, Location, ShouldRunRequest};
//!
//! let project = tempfile::tempdir()?;
//! let location = Location::choose(&Default::default(), Some(project.path()))?;
//! let lifecycle = Lifecycle::new(location, Some(project.path().to_owned()));
//! lifecycle.bootstrap(&BootstrapRequest::default())?;
//! // A new goal runs, to be planned.
//! assert!(lifecycle.should_run(&ShouldRunRequest::default())?.should_run);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decision;
mod error;
pub mod facade;
mod goals;
mod hosts;
pub mod leases;
pub mod model;
pub mod reads;
pub mod status;
mod store;
mod text;
pub mod todos;
mod turns;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

pub use decision::{GoalState, WaitingOn};
pub use error::{Code, Error, Result};
pub use goals::operator::{GateDecided, GateRequest, RewardRequest, Rewarded};
pub use goals::setup;
pub use hosts::{activation, onboard, prompt, start, surface};
pub use model::quota::Quota;
pub use store::{FORMAT, Location};
pub use text::boundary::PublicText;
pub use text::{AgentId, GoalId, Label, TodoId};
pub use turns::contract;
pub use turns::finish::{Recorded, RefreshRequest, SpendRequest, Spent};
pub use turns::should_run::{QuotaState, ShouldRun, ShouldRunRequest, Unhealthy};

/// One caller's way to the state.
#[derive(Clone)]
pub struct Lifecycle {
    pub location: Location,
    /// The folder that the caller is in. It decides the goal where none is named.
    pub here: Option<PathBuf>,
    /// The words that every printed command starts with.
    pub invocation: Vec<String>,
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// Set for one call through a facade.
    oversight: Option<Arc<facade::Oversight>>,
}

impl Lifecycle {
    pub fn new(location: Location, here: Option<PathBuf>) -> Self {
        Self {
            location,
            here,
            invocation: vec!["loopx".into()],
            clock: Arc::new(Timestamp::now),
            oversight: None,
        }
    }

    /// A command on this state, quoted for the shell.
    pub(crate) fn command(&self, words: &[&str]) -> String {
        loopx_platform::shell_command(
            self.invocation.iter().map(String::as_str).chain(words.iter().copied()),
        )
    }
}
