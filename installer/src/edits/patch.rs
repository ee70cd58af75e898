//! Unified diffs of several files, as git writes and applies them.

use std::collections::BTreeSet;
use std::fmt::Write;

use loopx_manifests::RelPath;
use loopx_manifests::ledger::Files;
use loopx_platform::NameRules;

use super::hunks;
use super::texts::{Texts, ended_like, is_same, with_lf};
use crate::tree::walk::{LINK_SUFFIX, SAVED_SUFFIX, is_litter};

const HEADER: &str = "diff --git ";
const CREATED: &str = "new file mode ";
const DELETED: &str = "deleted file mode ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style<'a> {
    /// To be stored: LF line ends, and paths from the top of the skill.
    Portable,
    /// To apply to the old files as they are, which lie in this folder.
    Exact(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Reverse,
}

/// The patch from `old` to `new`, and the files that it leaves out because their text is not available.
pub(crate) fn render(
    old: &Files,
    new: &Files,
    texts: &Texts,
    style: Style<'_>,
) -> (String, Vec<RelPath>) {
    let (mut patch, mut left_out) = (String::new(), Vec::new());
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let records = [old.get(path), new.get(path)];
        if is_same(records[0], records[1]) {
            continue;
        }
        let [Some(before), Some(after)] =
            records.map(|record| record.map_or(Some(String::new()), |it| texts.text(it)))
        else {
            left_out.push(path.clone());
            continue;
        };
        let (name, before, after) = match style {
            Style::Portable => (path.to_string(), with_lf(&before), with_lf(&after)),
            Style::Exact(folder) => {
                // A checkout may have converted every line, which is no edit.
                let is_alike =
                    before.is_empty() || before.contains("\r\n") == after.contains("\r\n");
                let after = if is_alike { after } else { ended_like(with_lf(&after), &before) };
                (format!("{folder}/{path}"), before, after)
            }
        };
        let [mut a, mut b] = ["a", "b"].map(|side| quote(&format!("{side}/{name}")));
        let _ = writeln!(patch, "{HEADER}{a} {b}");
        if let [None, Some(only)] | [Some(only), None] = records {
            let (word, absent) =
                if records[0].is_none() { (CREATED, &mut a) } else { (DELETED, &mut b) };
            *absent = "/dev/null".into();
            let _ = writeln!(patch, "{word}100{}", if only.executable { 755 } else { 644 });
        }
        let lines = hunks::write(&before, &after);
        if !lines.is_empty() {
            let _ = write!(patch, "--- {a}\n+++ {b}\n{lines}");
        }
    }
    (patch, left_out)
}

/// Applies a [`Style::Portable`] patch, which may be a stranger's. Each file keeps its line ends.
/// The error ends a sentence about the patch.
pub(crate) fn apply(
    patch: &str,
    direction: Direction,
    files: &Files,
    texts: &mut Texts,
) -> Result<Files, String> {
    let (patch, mut files) = (format!("\n{}", with_lf(patch)), files.clone());
    let starts: Vec<_> =
        patch.match_indices(&format!("\n{HEADER}")).map(|(at, _)| at + 1).collect();
    let mut seen = BTreeSet::new();
    for (index, &start) in starts.iter().enumerate() {
        let section = &patch[start..starts.get(index + 1).copied().unwrap_or(patch.len())];
        let (head, body) =
            section.split_at(section.find("\n@@ ").map_or(section.len(), |at| at + 1));
        let name = path_of(head).ok_or("names a file that a skill cannot have")?;
        let mode = |word| head.lines().find_map(|line| line.strip_prefix(word));
        // Each section costs a pass over its file, so a file may have only one.
        let lines = diffy::Patch::from_str(body).ok().filter(|_| seen.insert(name.clone()));
        let lines = lines.ok_or_else(|| format!("is malformed at `{name}`"))?;
        let (created, deleted, lines) = match direction {
            Direction::Forward => (mode(CREATED), mode(DELETED), lines),
            Direction::Reverse => (mode(DELETED), mode(CREATED), lines.reverse()),
        };
        let misfit = || format!("does not apply to `{name}`");
        let (before, executable) = match (files.remove(&name), created) {
            (None, Some(mode)) => (String::new(), mode == "100755"),
            (Some(record), None) => (texts.text(&record).ok_or_else(misfit)?, record.executable),
            _ => return Err(misfit()),
        };
        let after = hunks::apply(&with_lf(&before), lines.hunks()).ok_or_else(misfit)?;
        if deleted.is_none() {
            files.insert(name, texts.add_bytes(ended_like(after, &before), executable));
        } else if !after.is_empty() {
            return Err(misfit());
        }
    }
    Ok(files)
}

/// Whether a source could have brought a file of this name. Above all, `.git` would let a patch
/// configure the user's git.
pub(crate) fn may_hold(path: &RelPath) -> bool {
    path.as_str().split('/').all(|name| {
        !name.eq_ignore_ascii_case(".git")
            && !is_litter(name.as_ref())
            && ![LINK_SUFFIX, SAVED_SUFFIX].iter().any(|end| name.ends_with(end))
            && NameRules::SYSTEM.flaw(name).is_none()
    })
}

fn path_of(head: &str) -> Option<RelPath> {
    let name = unquote(head.lines().next()?.strip_prefix(HEADER)?)?;
    name.strip_prefix("a/")?.parse().ok().filter(may_hold)
}

/// Quotes `name` as git does, and also where it has a space.
pub(crate) fn quote(name: &str) -> String {
    let is_plain = |c: char| c == ' ' || !(c.is_control() || c == '"' || c == '\\');
    if name.chars().all(|c| c != ' ' && is_plain(c)) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for character in name.chars() {
        if is_plain(character) {
            quoted.push(character);
        } else {
            for byte in character.to_string().bytes() {
                let _ = write!(quoted, "\\{byte:03o}");
            }
        }
    }
    quoted + "\""
}

/// The first name of `line`, as [`quote`] wrote it.
fn unquote(line: &str) -> Option<String> {
    let Some(quoted) = line.strip_prefix('"') else {
        return line.split(' ').next().map(str::to_owned);
    };
    let mut parts = quoted.split_once('"')?.0.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(3)?;
        bytes.push(u8::from_str_radix(digits, 8).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
