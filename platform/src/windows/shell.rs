//! Quoting for PowerShell.

/// PowerShell takes the typographic quotes for plain ones.
const SINGLE_QUOTES: &str = "'\u{2018}\u{2019}\u{201a}\u{201b}";
const SPECIAL_IN_DOUBLE_QUOTES: &str = "$`\"\u{201c}\u{201d}\u{201e}";

pub(crate) fn quote(word: &str) -> String {
    // A word that looks like a parameter is split at a dot or a colon.
    let marks = if word.starts_with('-') { "_-=" } else { r"_-=+:./\" };
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || marks.contains(c)) {
        return word.to_owned();
    }
    // A control character must not reach the terminal raw, and only double quotes can spell one.
    let spelled = word.contains(char::is_control);
    let escape = |c: char| match c {
        _ if c.is_control() => format!("$([char]{})", u32::from(c)),
        _ if spelled && SPECIAL_IN_DOUBLE_QUOTES.contains(c) => format!("`{c}"),
        _ if !spelled && SINGLE_QUOTES.contains(c) => format!("{c}{c}"),
        _ => c.to_string(),
    };
    let mark = if spelled { '"' } else { '\'' };
    format!("{mark}{}{mark}", word.chars().map(escape).collect::<String>())
}

/// Without the call operator, a quoted program would be a mere string.
#[expect(clippy::needless_pass_by_value, reason = "one signature on every system")]
pub(crate) fn join_command(words: Vec<String>) -> String {
    let line = words.join(" ");
    if line.starts_with(['\'', '"']) { format!("& {line}") } else { line }
}
