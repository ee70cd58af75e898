//! The one check of every free text that is stored.
//!
//! It catches what is pasted by accident, by its shape. It cannot catch what is disguised.

mod credentials;
mod paths;

use crate::{Code, Error, Result};

const LIMIT: usize = 4000;

/// Refuses text that may not be stored. The error names the kind of fault and its place, never the text.
pub(crate) fn check(text: &str) -> Result<()> {
    let refuse = |fault: &str, advice| {
        Err(Error::new(Code::BoundaryViolation, format_args!("the text {fault}")).advise(advice))
    };
    if text.trim().is_empty() {
        return Err(Error::invalid("the text is blank"));
    }
    if text.chars().count() > LIMIT {
        return refuse("is over 4,000 characters", "store a summary");
    }
    if let Some((at, kind)) = credentials::find(text) {
        let advice = "leave the value out, and say where it is kept, as in `$DEPLOY_TOKEN`";
        return refuse(&format!("holds {kind}, {}", place(text, at)), advice);
    }
    paths::find_private(text).map_or(Ok(()), |at| Err(private_path(text, at)))
}

/// Refuses text with a path into one of `folders`.
pub(crate) fn check_folders(text: &str, folders: &[&str]) -> Result<()> {
    let found = folders.iter().filter_map(|folder| paths::find_folder(text, folder)).min();
    found.map_or(Ok(()), |at| Err(private_path(text, at)))
}

fn private_path(text: &str, at: usize) -> Error {
    let message = format!(
        "the text holds a local absolute path, into a person's home or this machine's own folders, {}",
        place(text, at)
    );
    Error::new(Code::BoundaryViolation, message).advise(
        "write the path relative to the project, or from `~/`; if it is a route, put its method first, as in `GET /home/feed`",
    )
}

/// Where the byte `at` of `text` is. No word of the text is quoted, since any may be a secret.
fn place(text: &str, at: usize) -> String {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    let column = format!("at character {}", line.chars().count() + 1);
    if text.contains('\n') {
        format!("{column} of line {}", text[..at].matches('\n').count() + 1)
    } else {
        column
    }
}

/// The text before and from each place where an ASCII word could start. Scripts that put no space
/// between words make any other letter such a place.
fn word_starts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.char_indices()
        .map(|(at, _)| text.split_at(at))
        .filter(|(before, _)| !before.ends_with(|c: char| c.is_ascii_alphanumeric()))
}

fn leading(text: &str, admits: impl Fn(char) -> bool) -> &str {
    text.split(|c| !admits(c)).next().unwrap_or_default()
}

fn trailing(text: &str, admits: impl Fn(char) -> bool) -> &str {
    text.rsplit(|c| !admits(c)).next().unwrap_or_default()
}

#[cfg(test)]
mod tests;
