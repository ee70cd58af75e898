//! Quoting for POSIX shells.

fn quote(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-+=@%:,./".contains(c);
    // Other than in a flag, `=` could make the word an assignment, or in zsh a path.
    let assigns = word.contains('=') && !word.starts_with('-');
    if !word.is_empty() && !assigns && word.chars().all(plain) {
        return word.to_owned();
    }
    if !word.contains(char::is_control) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    // A control character must not reach the terminal raw, so it is spelled in octal.
    let escaped: String = word
        .bytes()
        .map(|byte| match byte {
            b'\\' | b'\'' | b'%' | b'-' => format!("\\{byte:03o}"),
            b' '..=b'~' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        })
        .collect();
    // dash has no `$'…'`, and a substitution drops a final line feed.
    if word.ends_with('\n') {
        format!("$'{escaped}'")
    } else {
        format!("\"$(printf '{escaped}')\"")
    }
}

pub(crate) fn command_line(words: &[&str]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn shells_read_back_exactly_the_words() {
        let words = [
            "plain",
            "",
            "Zoë Q",
            "it's",
            "$(id) `id` \"x\" \\",
            "~",
            "a\nb\u{1b}[0m'\\",
            "-%s\t1",
            "*",
            "=x",
        ];
        let line = crate::shell_command(["printf", "%s\\0"].iter().chain(&words));
        assert!(!line.contains(char::is_control));
        for shell in ["sh", "bash"] {
            let output = Command::new(shell).args(["-c", &line]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("\0") + "\0");
        }
    }
}
