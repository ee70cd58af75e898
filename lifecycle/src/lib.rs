//! Goals, todos, gates, leases and quota: what an agent asks each turn, and what it writes back.
//!
//! Each operation is a method of [`Lifecycle`] that takes a typed request and gives a typed
//! result, so that every surface makes the same calls. The state is one SQLite file, and each
//! write is one transaction with its event. This crate never reads the environment or prints.
//!
//! Each folder imports only those before it: `text`, `model`, `decision`, `store`, `leases`,
//! `todos`, `turns`, `goals`, `status`, `reads`, `hosts`, `facade`.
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

pub use decision::{GoalState, QuotaState, WaitingOn};
pub use error::{Code, Error, Result};
pub use goals::operator::{GateDecided, GateRequest, RewardRequest, Rewarded};
pub use goals::{import, setup, stop};
pub use hosts::{activation, onboard, prompt, start, surface};
pub use model::quota::Quota;
pub use store::{FORMAT, Lifecycle, Location};
pub use text::{AgentId, GoalId, Label, PublicText, TodoId};
pub use turns::contract;
pub use turns::finish::{Recorded, RefreshRequest, SpendRequest, Spent};
pub use turns::should_run::{ShouldRun, ShouldRunRequest, TurnStart, Unhealthy};
