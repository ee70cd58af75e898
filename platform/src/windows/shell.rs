//! Quoting for PowerShell 5.1, PowerShell 7 and Git Bash at once.
//!
//! No quoting of `"` reaches a program intact from both versions of PowerShell, and none of `'`
//! from both PowerShell and bash. So a command of loopx spells such words as in a URL, and says so
//! with a flag.

use std::fmt::Write;
use std::path::Path;

/// The flag after which loopx decodes its arguments. `%00` then stands for an empty one.
const PERCENT_ENCODED: &str = "--percent-encoded";

/// PowerShell takes the typographic quotes for plain ones.
const SINGLE_QUOTES: &str = "'\u{2018}\u{2019}\u{201a}\u{201b}";
const SPECIAL_IN_DOUBLE_QUOTES: &str = "$`\"\u{201c}\u{201d}\u{201e}";

pub(crate) fn command_line(words: &[&str]) -> String {
    let Some((program, arguments)) = words.split_first() else { return String::new() };
    let name = Path::new(program.rsplit('\\').next().unwrap_or(program)).file_stem();
    let is_ours = name.is_some_and(|it| it.to_string_lossy().to_lowercase().starts_with("loopx"));
    let mut line = vec![quote_program(program)];
    if is_ours && arguments.iter().any(|word| is_garbled(word)) {
        line.push(PERCENT_ENCODED.into());
        line.extend(arguments.iter().map(|word| quote(&encode(word))));
    } else {
        line.extend(arguments.iter().map(|word| quote(word)));
    }
    line.join(" ")
}

/// A quoted program needs the call operator, which bash lacks. So a path is left bare if it can be.
fn quote_program(program: &str) -> String {
    let slashed = program.replace('\\', "/");
    if quote(&slashed) == slashed { slashed } else { format!("& {}", quote(program)) }
}

fn is_unquotable(character: char) -> bool {
    character == '"' || character.is_control() || SINGLE_QUOTES.contains(character)
}

/// Besides quotes, PowerShell 5.1 loses an empty word, and misreads a final backslash after a space.
/// Git Bash takes a slash at the start, or after `=`, for a path in its own tree.
fn is_garbled(word: &str) -> bool {
    word.is_empty()
        || word.contains(is_unquotable)
        || word.ends_with('\\') && word.contains(char::is_whitespace)
        || word.starts_with('/')
        || word.contains("=/")
}

fn encode(word: &str) -> String {
    let mut encoded = String::from(if word.is_empty() { "%00" } else { "" });
    for (at, character) in word.char_indices() {
        let is_at_an_end = character == '\\' && at + 1 == word.len()
            || character == '/' && (at == 0 || word[..at].ends_with('='));
        if character == '%' || is_unquotable(character) || is_at_an_end {
            for byte in character.to_string().bytes() {
                let _ = write!(encoded, "%{byte:02X}");
            }
        } else {
            encoded.push(character);
        }
    }
    encoded
}

fn quote(word: &str) -> String {
    // PowerShell splits a word that looks like a parameter at a dot or a colon, and bash drops a
    // bare backslash.
    let marks = if word.starts_with('-') { "_-=" } else { "_-=+:./" };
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
