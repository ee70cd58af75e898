//! An archive as a source: its name, and unpacking it into the cache.

use std::io::{self, ErrorKind};

use super::unpack::{Gap, Gaps, Unpacker};
use crate::download::archive::{self, Entry, Kind};
use crate::{Obstacle, SourceError};

/// `name` without its extension, if that is an archive's.
pub(super) fn stem(name: &str) -> Option<&str> {
    [".tar.gz", ".tgz", ".zip"].iter().find_map(|extension| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
        end.eq_ignore_ascii_case(extension).then_some(stem)
    })
}

/// `name` without its version: `tea` for `tea-1.2.0`, `tea-v2`, `tea-main` and `tea-0a1b2c3`.
pub(super) fn unversioned(name: &str) -> &str {
    let is_version = |tail: &str| {
        let word = tail.split('-').next().unwrap_or(tail);
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let is_commit = tail.len() >= 7
            && tail.bytes().all(|byte| byte.is_ascii_hexdigit())
            && tail.bytes().any(|byte| byte.is_ascii_digit());
        word.strip_prefix('v').is_some_and(is_number)
            || is_number(word) && word.contains('.')
            || is_commit
            || ["main", "master"].contains(&tail)
    };
    let mut cuts = name.match_indices(['-', '_']).map(|(at, _)| at);
    cuts.find(|&at| at > 0 && is_version(&name[at + 1..])).map_or(name, |at| &name[..at])
}

/// Writes every entry to `out`. One bad entry refuses the whole archive.
pub(super) fn unpack(bytes: &[u8], out: &mut Unpacker<'_>) -> Result<Gaps, SourceError> {
    let is_tar = !archive::is_zip(bytes);
    let refusal = archive::find_map(bytes, |entry| write(entry, is_tar, out).err());
    if let Some(refusal) = refusal.map_err(|cause| unreadable(out, &cause))? {
        return Err(refusal);
    }
    let gaps = out.finish()?;
    match gaps.iter().find(|(_, gap)| **gap == Gap::LinkLeaves) {
        Some((name, gap)) => Err(out.refuse(name.as_bytes(), gap.why())),
        None => Ok(gaps),
    }
}

fn write(entry: Entry<'_>, is_tar: bool, out: &mut Unpacker<'_>) -> Result<(), SourceError> {
    let Entry { name, kind, size, .. } = entry;
    out.admit(size)?;
    let bytes = entry.read().map_err(|cause| unreadable(out, &cause))?;
    match kind {
        Kind::Comment => Ok(()),
        Kind::Folder => out.folder(name),
        Kind::File { .. } if is_tar && is_apple_double(name, &bytes) => Ok(()),
        Kind::File { executable } => out.file(name, &bytes, executable),
        Kind::Link => out.link(name, &bytes),
        Kind::HardLink => out.hard_link(name, &bytes),
        Kind::Special => Err(out.refuse(name, "is a special file, not a file or folder")),
    }
}

fn unreadable(out: &Unpacker<'_>, cause: &io::Error) -> SourceError {
    out.blocked(match cause.kind() {
        ErrorKind::FileTooLarge => Obstacle::TooLarge("1 GiB, unpacked"),
        _ => Obstacle::Corrupt(cause.to_string()),
    })
}

/// The `tar` of macOS stores a file's attributes as a second file.
fn is_apple_double(name: &[u8], bytes: &[u8]) -> bool {
    name.rsplit(|&byte| byte == b'/').next().is_some_and(|last| last.starts_with(b"._"))
        && bytes.starts_with(&[0, 5, 0x16, 7])
}
