//! A file in one of our stored formats, as it was read, and the change that rewrites it.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use loopx_manifests::{EntryName, FormatError, Stored};

use crate::engine::Change;
use crate::tree::{Content, Found, STORED_LIMIT, Seen, TOO_LARGE, WantedFile};
use crate::{Error, Record, Result};

#[derive(Debug)]
pub(crate) struct StoredFile<T> {
    pub(crate) seen: Seen,
    what: Record,
    pub(crate) path: PathBuf,
    /// The file has a git conflict, and is read as what that settles to. So it must be rewritten.
    pub(crate) is_settled: bool,
    /// `None` where there is no file.
    parsed: Option<Result<T, FormatError>>,
}

impl<T: Stored> StoredFile<T> {
    pub(crate) fn read(what: Record, path: PathBuf) -> Result<Self> {
        let (seen, bytes) = match Seen::with_bytes(&path) {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                let parsed = Some(Err(FormatError::Malformed(TOO_LARGE.into())));
                return Ok(Self { seen: Seen::UNREAD, what, path, is_settled: false, parsed });
            }
            read => read?,
        };
        let parsed = match bytes {
            Some(bytes) => Some(T::parse(&bytes)),
            None if seen.found == Found::Nothing => None,
            None => Some(Err(FormatError::Malformed(match &seen.found {
                Found::Link(target) if !path.exists() => {
                    format!("it is a link to `{target}`, which does not exist")
                }
                _ => "it is not a regular file".into(),
            }))),
        };
        Ok(Self { seen, what, path, is_settled: false, parsed })
    }

    /// The change that makes this file, called `name`, hold `wanted`. `None` removes it.
    pub(crate) fn rewrite(&self, name: &str, wanted: Option<&T>, keep: bool) -> Result<Change> {
        let bytes = wanted.map(Stored::render);
        if bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 > STORED_LIMIT) {
            let message = format!("cannot write `{name}`: {TOO_LARGE}");
            return Err(io::Error::new(ErrorKind::FileTooLarge, message).into());
        }
        Ok(Change {
            name: name.parse::<EntryName>().expect("our file names have one component"),
            seen: if self.seen == Seen::UNREAD { Seen::at(&self.path)? } else { self.seen.clone() },
            content: bytes.map(|bytes| Content::File(WantedFile::of(bytes, false))),
            keep: keep || self.is_settled,
        })
    }

    /// The file's content, if there is a file; an error where it cannot be read.
    pub(crate) fn get(&self) -> Result<Option<&T>> {
        let unreadable = |cause: &FormatError| Error::Unreadable {
            what: self.what,
            path: self.path.clone(),
            cause: cause.clone(),
        };
        self.parsed.as_ref().map(|parsed| parsed.as_ref().map_err(unreadable)).transpose()
    }

    pub(crate) fn valid(&self) -> Option<&T> {
        self.parsed.as_ref()?.as_ref().ok()
    }

    pub(crate) fn has_conflict(&self) -> bool {
        matches!(self.parsed, Some(Err(FormatError::Conflict(_))))
    }

    pub(crate) fn settle(&mut self, content: T) {
        (self.parsed, self.is_settled) = (Some(Ok(content)), true);
    }

    /// Whether the file is damaged, as opposed to written by a newer version.
    pub(crate) fn is_broken(&self) -> bool {
        matches!(self.parsed, Some(Err(FormatError::Conflict(_) | FormatError::Malformed(_))))
    }
}
