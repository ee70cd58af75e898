//! What a merge cannot decide, and the marked file in which the user decides it.

use std::path::PathBuf;

use diffy::{IncompleteHunkStyle, MergeOptions};
use loopx_manifests::RelPath;
use serde::Serialize;

pub(super) const TAKE_OURS: &str = "loopx: take my version";
pub(super) const TAKE_THEIRS: &str = "loopx: take the new version";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub path: RelPath,
    pub reason: Reason,
    /// Where to resolve it. A dry run writes none, and a link has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Both sides changed the same lines.
    Lines,
    /// Both sides changed a file that is not text, or is too large.
    Binary,
    /// One side deleted what the other changed.
    Deleted,
    /// Both sides changed a file whose installed text cannot be had.
    NoBase,
    /// One name is wanted for a file and a folder, or in two spellings.
    Collision,
    /// The user's is a link, a special file or unreadable.
    Link,
    /// No host could load the merged `SKILL.md`.
    Unloadable,
}

/// The length of the markers. It is one that no side uses, since a skill may well be about
/// conflicts, or underline a heading with `=======`.
#[derive(Clone, Copy)]
pub(super) struct Markers(usize);

impl Markers {
    pub(super) fn unused_in(sides: &[&str]) -> Self {
        let mut markers = Self(7);
        while sides.iter().any(|side| markers.are_in(side.as_bytes())) {
            markers.0 += 1;
        }
        markers
    }

    pub(super) fn are_in(self, text: &[u8]) -> bool {
        let text = loopx_manifests::without_bom(text);
        text.split(|&byte| byte == b'\n').any(|line| {
            b"<|=>"
                .iter()
                .any(|sign| line.iter().take_while(|&byte| byte == sign).count() == self.0)
        })
    }

    /// The error is the text with markers.
    pub(super) fn merge(self, base: &str, ours: &str, theirs: &str) -> Result<String, String> {
        MergeOptions::new()
            .set_conflict_marker_length(self.0)
            .set_incomplete_hunk_style(IncompleteHunkStyle::Git)
            .merge(base, ours, theirs)
    }

    /// Two whole sides.
    pub(super) fn around(self, ours: &str, theirs: &str) -> String {
        let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(self.0));
        let [ours, theirs] = [ours, theirs].map(|side| side.strip_suffix('\n').unwrap_or(side));
        format!("{open} ours\n{ours}\n{middle}\n{theirs}\n{close} theirs\n")
    }
}
