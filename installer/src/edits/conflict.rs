//! What a merge cannot decide, and the marked file in which the user decides it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loopx_manifests::RelPath;
use serde::Serialize;

use super::lines::Lines;

pub(super) const TAKE_OURS: &str = "loopx: take my version";
pub(super) const TAKE_THEIRS: &str = "loopx: take the new version";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub path: RelPath,
    pub reason: Reason,
    /// The file in which to resolve the conflict. A dry run writes none, and a link has none.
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
    /// The user's version is a link, a special file or unreadable.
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
        let used: BTreeSet<_> = sides.iter().flat_map(|side| sign_runs(side.as_bytes())).collect();
        let mut length = 7;
        while used.contains(&length) {
            length += 1;
        }
        Self(length)
    }

    pub(super) fn are_in(self, text: &[u8]) -> bool {
        sign_runs(text).any(|length| length == self.0)
    }

    /// Merges three texts; the error is the text with markers. Two changes conflict where they
    /// differ, and no line that both sides kept lies between them.
    pub(super) fn merge(self, base: &str, ours: &str, theirs: &str) -> Result<String, String> {
        let [base, sides @ ..] = &Lines::of([base, ours, theirs]);
        let mut changes = sides.each_ref().map(|side| base.changes_to(side).into_iter().peekable());
        let (mut out, mut is_clean) = (String::new(), true);
        // How far the base is merged, and the same place in each side.
        let (mut done, mut at) = (0, [0, 0]);
        while let Some(start) = changes.iter_mut().filter_map(|it| Some(it.peek()?.old.start)).min()
        {
            out.push_str(base.text(done..start));
            let starts = at.map(|line| line + start - done);
            // Where each side's last change so far ends, in the base and in that side.
            let (mut end, mut ends) = (start, starts.map(|line| (start, line)));
            while let Some((side, change)) = (0..2)
                .find_map(|side| Some((side, changes[side].next_if(|it| it.old.start <= end)?)))
            {
                end = end.max(change.old.end);
                ends[side] = (change.old.end, change.new.end);
            }
            (done, at) = (end, ends.map(|(old, new)| new + end - old));
            let original = base.text(start..end);
            let [ours, theirs] = [0, 1].map(|side| sides[side].text(starts[side]..at[side]));
            if ours == original {
                out.push_str(theirs);
            } else if theirs == original || theirs == ours {
                out.push_str(ours);
            } else {
                is_clean = false;
                self.mark(&mut out, [ours, original, theirs]);
            }
        }
        out.push_str(base.text(done..base.len()));
        if is_clean { Ok(out) } else { Err(out) }
    }

    fn mark(self, out: &mut String, [ours, original, theirs]: [&str; 3]) {
        for (sign, label, text) in [
            ('<', " ours", ours),
            ('|', " original", original),
            ('=', "", theirs),
            ('>', " theirs", ""),
        ] {
            out.extend(std::iter::repeat_n(sign, self.0));
            out.extend([label, "\n", text]);
            if !out.ends_with('\n') {
                out.push('\n');
            }
        }
    }

    /// A conflict between two whole texts, with markers around them.
    pub(super) fn around(self, ours: &str, theirs: &str) -> String {
        let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(self.0));
        let [ours, theirs] = [ours, theirs].map(|side| side.strip_suffix('\n').unwrap_or(side));
        format!("{open} ours\n{ours}\n{middle}\n{theirs}\n{close} theirs\n")
    }
}

/// For each line that starts with a marker's sign, how many of that sign it starts with.
fn sign_runs(text: &[u8]) -> impl Iterator<Item = usize> {
    loopx_manifests::without_bom(text).split(|&byte| byte == b'\n').filter_map(|line| {
        let sign = line.first().filter(|sign| matches!(sign, b'<' | b'|' | b'=' | b'>'))?;
        Some(line.iter().take_while(|&byte| byte == sign).count())
    })
}
