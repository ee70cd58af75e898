//! What the user does to a goal: setting it up, importing or stopping it, deciding its gates and
//! rating its runs.

pub mod import;
pub(crate) mod operator;
pub mod setup;
pub mod stop;
