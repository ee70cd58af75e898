//! The `loopx` commands that results and errors suggest.

use std::fmt::Display;

/// A command line that is being put together.
#[must_use]
pub(crate) struct Command(Vec<String>);

impl Command {
    pub(super) fn new(invocation: &[String], words: &[&str]) -> Self {
        Self(invocation.to_vec()).words(words)
    }

    pub(crate) fn words(mut self, words: &[impl ToString]) -> Self {
        self.0.extend(words.iter().map(ToString::to_string));
        self
    }

    /// Adds a flag with its value, joined by `=` if the value would be read as a flag itself.
    pub(crate) fn flag(self, flag: &str, value: impl Display) -> Self {
        match value.to_string() {
            value if value.starts_with('-') => self.words(&[format!("{flag}={value}")]),
            value => self.words(&[flag, &value]),
        }
    }

    /// Adds the flag once for each value, so not at all for `None`.
    pub(crate) fn each(self, flag: &str, values: impl IntoIterator<Item: Display>) -> Self {
        values.into_iter().fold(self, |command, value| command.flag(flag, value))
    }

    pub(crate) fn goal(self, id: impl Display) -> Self {
        self.flag("--goal-id", id)
    }

    pub(crate) fn agent(self, id: impl Display) -> Self {
        self.flag("--agent-id", id)
    }

    /// The command, quoted for the shell.
    pub(crate) fn line(self) -> String {
        loopx_platform::shell_command(self.0)
    }
}
