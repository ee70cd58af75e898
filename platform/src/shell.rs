//! Commands for the user to paste.

use crate::sys;

/// A command line that the system's usual shell reads back as exactly these words.
pub fn shell_command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    sys::join_command(words.into_iter().map(|word| sys::quote(word.as_ref())).collect())
}
