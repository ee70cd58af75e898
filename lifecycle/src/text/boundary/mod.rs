//! The one check of every free text that is stored.
//!
//! It catches what is pasted by accident, by its shape. It cannot catch what is disguised.

mod credentials;
mod paths;

use crate::{Code, Error, Result};

const LIMIT: usize = 4000;

/// Refuses text that may not be stored. The error names the kind of fault, never the text.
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
    if let Some(kind) = credentials::find(text) {
        let advice = "leave the value out, and say where it is kept, as in `$DEPLOY_TOKEN`";
        return refuse(&format!("holds {kind}"), advice);
    }
    if paths::holds_local(text) {
        let advice = "write the path relative to the project; \
                      if it is a route, put its method first, as in `GET /home/feed`";
        return refuse("holds a local absolute path", advice);
    }
    Ok(())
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
