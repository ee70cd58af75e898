//! Getting a host (an agent program, such as Codex) to work on a goal.

pub mod activation;
pub mod onboard;
pub mod prompt;
pub mod start;
pub mod surface;
