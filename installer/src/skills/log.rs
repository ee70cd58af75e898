//! Listing the operations of a place.

use std::path::PathBuf;

use loopx_manifests::operation::OperationRecord;
use loopx_manifests::{FormatError, SkillId};
use serde::Serialize;

use crate::place::Place;
use crate::place::log::{entries, read_record};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Log {
    pub skills_dir: PathBuf,
    /// Newest first.
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Operation {
    pub id: u64,
    /// RFC 3339, in UTC.
    pub at: String,
    /// The command's name, as in `loopx skills NAME`.
    pub command: String,
    /// For a rollback to an earlier operation: that one's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<u64>,
    /// The skills that it changed, in any folder or in the lock file.
    pub skills: Vec<SkillId>,
}

/// Lists the operations, but for damaged entries. Takes no lock and writes nothing.
pub fn log(place: &Place) -> Result<Log> {
    let mut operations = Vec::new();
    for (id, folder) in entries(place)?.into_iter().rev() {
        match read_record(&folder) {
            Ok(OperationRecord { at, command, called, to, skills, .. }) => {
                let command = called.unwrap_or_else(|| format!("{command:?}").to_lowercase());
                operations.push(Operation { id, at, command, to, skills });
            }
            Err(Error::Unreadable {
                cause: FormatError::Conflict(_) | FormatError::Malformed(_),
                ..
            }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Log { skills_dir: place.root.path().to_owned(), operations })
}
