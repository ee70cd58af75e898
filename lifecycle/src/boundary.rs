//! The one check of every free text that is stored.

use crate::names::checked_text;
use crate::{Code, Error, Result};

const LIMIT: usize = 4000;

checked_text!(
    /// Text that may be shown to anyone who can read the goal.
    PublicText,
    check
);

/// The error names the kind of fault, and never the value.
pub(crate) fn check(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the text is blank"));
    }
    if text.chars().count() > LIMIT {
        return Err(Error::new(Code::BoundaryViolation, "the text is over 4,000 characters")
            .advise("store a summary"));
    }
    Ok(())
}
