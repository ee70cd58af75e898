//! What all commands share, such as formats, hints and completions; and `loopx doctor`.

mod completions;
mod doctor;
mod envelope;
mod first_run;
mod help;
mod hints;
pub(crate) mod terminal;
