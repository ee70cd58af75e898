//! An agent's turn: asking whether to run, then recording the turn and paying for it.

pub(crate) mod answers;
pub mod contract;
pub(crate) mod finish;
pub(crate) mod should_run;
