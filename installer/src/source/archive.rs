//! Reading a `.tar.gz` or a `.zip`, entry by entry and to its last byte.

use std::fmt::Display;
use std::io::{self, Cursor, Read};

use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::unpack::{BYTES, Gap, Gaps, Unpacker};
use crate::{Obstacle, SourceError};

/// Of the archive itself, which is held in memory.
pub(super) const SIZE_LIMIT: u64 = 512 << 20;
/// Room for the headers of as many entries as are allowed.
const TAR_OVERHEAD: u64 = 512 << 20;
const SPECIAL: &str = "is a special file, not a file or folder";

/// `name` without its extension, if that is an archive's.
pub(super) fn stem(name: &str) -> Option<&str> {
    [".tar.gz", ".tgz", ".zip"].iter().find_map(|extension| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
        end.eq_ignore_ascii_case(extension).then_some(stem)
    })
}

/// `tea` of `tea-1.2.0`, `tea-v2`, `tea-main` and `tea-0a1b2c3`.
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

pub(super) fn unpack(bytes: &[u8], out: &mut Unpacker<'_>) -> Result<Gaps, SourceError> {
    match bytes {
        [b'P', b'K', ..] => unzip(bytes, out)?,
        [0x1f, 0x8b, ..] => untar(bytes, out)?,
        _ => return Err(corrupt(out, "it is neither gzip nor zip")),
    }
    let gaps = out.finish()?;
    match gaps.iter().find(|(_, gap)| **gap == Gap::LinkLeaves) {
        Some((name, gap)) => Err(out.refuse(name.as_bytes(), gap.why())),
        None => Ok(gaps),
    }
}

fn corrupt(out: &Unpacker<'_>, cause: impl Display) -> SourceError {
    out.blocked(Obstacle::Corrupt(cause.to_string()))
}

/// Trusts `size` only as an upper bound. Reading past it makes a zip check its CRC.
fn content(out: &Unpacker<'_>, entry: impl Read, size: u64) -> Result<Vec<u8>, SourceError> {
    let mut bytes = Vec::new();
    entry.take(size + 1).read_to_end(&mut bytes).map_err(|cause| corrupt(out, cause))?;
    if bytes.len() as u64 == size {
        Ok(bytes)
    } else {
        Err(corrupt(out, "an entry does not have its stated size"))
    }
}

fn untar(bytes: &[u8], out: &mut Unpacker<'_>) -> Result<(), SourceError> {
    let mut archive = tar::Archive::new(Members(GzDecoder::new(bytes)).take(BYTES + TAR_OVERHEAD));
    for entry in archive.entries().map_err(|cause| corrupt(out, cause))? {
        let entry = entry.map_err(|cause| corrupt(out, cause))?;
        let (name, size) = (entry.path_bytes().into_owned(), entry.size());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        out.admit(size)?;
        match entry.header().entry_type() {
            // `git archive` puts the commit's id there.
            EntryType::XGlobalHeader => {}
            EntryType::Directory => out.folder(&name)?,
            EntryType::Regular if name.ends_with(b"/") => out.folder(&name)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = entry.header().mode().map_err(|cause| corrupt(out, cause))?;
                let bytes = content(out, entry, size)?;
                if !is_apple_double(&name, &bytes) {
                    out.file(&name, &bytes, mode & 0o100 != 0)?;
                }
            }
            EntryType::Symlink => out.link(&name, &target)?,
            EntryType::Link => out.hard_link(&name, &target)?,
            _ => return Err(out.refuse(&name, SPECIAL)),
        }
    }
    // The checksum comes last. A whole tar ends in two empty blocks, of which one has been read.
    let mut rest = archive.into_inner();
    match io::copy(&mut rest, &mut io::sink()).map_err(|cause| corrupt(out, cause))? {
        _ if rest.limit() == 0 => Err(out.blocked(Obstacle::TooLarge("1 GiB, unpacked"))),
        0..512 => Err(corrupt(out, "its end is missing")),
        _ => Ok(()),
    }
}

/// The `tar` of macOS stores a file's attributes as a second file.
fn is_apple_double(name: &[u8], bytes: &[u8]) -> bool {
    name.rsplit(|&byte| byte == b'/').next().is_some_and(|last| last.starts_with(b"._"))
        && bytes.starts_with(&[0, 5, 0x16, 7])
}

/// Every member of a gzip file. Unlike `MultiGzDecoder`, it allows the zeros that `bsdtar` pads with.
struct Members<'a>(GzDecoder<&'a [u8]>);

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, rest) = (self.0.read(buffer)?, *self.0.get_ref());
            if count > 0 || buffer.is_empty() || rest.iter().all(|&byte| byte == 0) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

fn unzip(bytes: &[u8], out: &mut Unpacker<'_>) -> Result<(), SourceError> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| corrupt(out, cause))?;
    for index in 0..zip.len() {
        let entry = zip.by_index(index).map_err(|cause| corrupt(out, cause))?;
        // Windows PowerShell 5 writes its own separator.
        let slashed = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
        let name: Vec<_> = entry.name_raw().iter().map(slashed).collect();
        let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or(0));
        out.admit(size)?;
        let bytes = content(out, entry, size)?;
        match mode & 0o170_000 {
            _ if name.ends_with(b"/") => out.folder(&name)?,
            0o040_000 => out.folder(&name)?,
            0 | 0o100_000 => out.file(&name, &bytes, mode & 0o100 != 0)?,
            0o120_000 => out.link(&name, &bytes)?,
            _ => return Err(out.refuse(&name, SPECIAL)),
        }
    }
    Ok(())
}
