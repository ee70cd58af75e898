//! The crash-safe engine of loopx, and the planners that use it.
//!
//! A command is a function of an [`Engine`] and a [`Root`]. It returns one value that says what
//! happened. This crate never reads the environment, prints or exits.
//!
//! ```
//! use loopx_installer::{Engine, Notice, Observer, Permit, Root, Status, skills};
//! use loopx_platform::{Interrupt, RealDisk};
//!
//! struct Quiet;
//! impl Observer for Quiet {
//!     fn notice(&self, _: Notice) {}
//! }
//!
//! let scratch = tempfile::tempdir()?;
//! let source = scratch.path().join("tea");
//! std::fs::create_dir(&source)?;
//! std::fs::write(source.join("SKILL.md"), "---\nname: tea\ndescription: Brews.\n---\n")?;
//!
//! let interrupt = Interrupt::default();
//! let engine = Engine::new(&RealDisk, &Quiet, &interrupt);
//! let root = Root::new(&scratch.path().join("skills"))?;
//! let added = skills::add(&engine, &root, &source, &[], Permit::default())?;
//! assert_eq!(added.report.changes.skills[0].status, Status::Created);
//!
//! skills::rollback(&engine, &root)?;
//! assert!(skills::list(&root)?.skills.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod audit;
pub mod bundled;
pub mod download;
mod edits;
pub mod ego;
mod engine;
mod error;
mod finding;
pub mod hosts;
mod observer;
mod ownership;
mod parallel;
mod place;
pub mod program;
mod released;
pub mod skills;
mod source;
mod tree;

pub use edits::{Conflict, Reason};
pub use engine::{Engine, GenerationReport, GenerationStatus, Outcome, PrunedFile, PrunedKind};
pub use error::{Clash, Limit, Obstacle, PlaceProblem, Record, SourceError, SourceProblem};
pub use error::{Error, Result};
pub use observer::{Kept, Notice, Observer, Phase};
pub use ownership::planner::Permit;
pub use ownership::report::{SkillReport, Status};
pub use source::{Freed, Skipped, Source, Store, without_credentials};
pub use tree::{Edit, FileEdit, Root};
// The names under which these modules were released.
pub use {download as fetch, hosts::probe as discovery, program as release, program::update};
