//! How systems compare file names and how shells read words.

use unicode_normalization::UnicodeNormalization;

use crate::sys;

/// The form in which a case-insensitive, Unicode-normalising filesystem compares a name.
pub fn fold_name(name: &str) -> String {
    name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// A command line that the system's usual shell reads back as exactly these words.
pub fn shell_command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    sys::join_command(words.into_iter().map(|word| sys::quote(word.as_ref())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_and_composition() {
        assert_eq!(fold_name("Caf\u{e9}.MD"), fold_name("cafe\u{301}.md"));
        assert_ne!(fold_name("cafe"), fold_name("caf\u{e9}"));
    }
}
