//! What the user sees: results, progress, failures and hints.

pub(crate) mod checks;
mod console;
mod failure;
mod hints;
pub(crate) mod output;
pub(crate) mod skill_lines;

pub(crate) use checks::{Check, Verdict};
pub(crate) use console::Console;
pub(crate) use failure::{Code, Failure};
pub(crate) use hints::{FORCE_ADVICE, Hints, how_to_except, root_words};
pub(crate) use output::{
    BAD, GOOD, INFO, Page, Reply, Report, WARN, escape_json, harmless, in_words, ticked,
};
