//! What the user does to a goal: setting it up, deciding its gates and rating its runs.

pub(crate) mod operator;
pub mod setup;
