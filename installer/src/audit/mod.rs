//! What a skill may do beyond giving instructions that a person can read, and what a policy allows.
//!
//! Everything here is offline, and looks for a few known signs. It is no proof of safety.

mod hidden;
pub(crate) mod policy;
mod powers;
mod remote_code;
mod scan;
mod sources;

pub use hidden::spelled_out;
use loopx_manifests::Digest;
pub use loopx_manifests::settings::FindingKind;
pub(crate) use scan::{scan, scan_all};

pub use crate::finding::{Denial, Finding};

/// The most characters of a skill's own text in one finding.
const EVIDENCE_LIMIT: usize = 160;

/// What was found in a file, whichever that is.
struct Sign {
    kind: FindingKind,
    line: usize,
    evidence: String,
    marks: Vec<Digest>,
}

impl Sign {
    /// A sign that stays the same for as long as `text` does.
    fn of(kind: FindingKind, line: usize, evidence: String, text: &str) -> Self {
        Self { kind, line, evidence, marks: vec![Digest::of(text.trim().as_bytes())] }
    }
}

/// The start of `text` on one line, fit to be shown.
fn excerpt(text: &str) -> String {
    let mut words =
        text.split_ascii_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let start: String = words.by_ref().take(EVIDENCE_LIMIT).collect();
    spelled_out(&start) + if words.next().is_some() { "\u{2026}" } else { "" }
}
