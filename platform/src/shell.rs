//! Commands for the user to paste.

use crate::sys;

/// A command line that the system's usual shell reads back as exactly these words.
pub fn shell_command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    sys::command_line(&words.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}
