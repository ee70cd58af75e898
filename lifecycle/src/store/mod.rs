//! The state on disk.

mod database;
mod health;
mod location;
pub(crate) mod project;
mod state;

pub use database::FORMAT;
pub(crate) use database::{Changes, damaged};
pub use location::Location;
pub(crate) use state::{Frontier, State};
