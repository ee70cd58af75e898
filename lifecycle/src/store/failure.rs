//! The errors for a database that cannot be used.

use std::io::{self, ErrorKind};

use rusqlite::ErrorCode;

use crate::{Code, Error};

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::StateDamaged, format_args!("the state database is damaged: {cause}"))
        .advise("it was not touched; `loopx doctor` names the file, to restore or to move away")
}

pub(super) fn busy() -> Error {
    Error::new(
        Code::StateBusy,
        "the state database is locked: another process does not let go of it",
    )
    .advise("once it has ended, try again")
}

const ACCESS_ADVICE: &str = "allow writes to loopx's data folder, `loopx-rs`, in the sandbox's settings; \
    `loopx doctor` gives its path. Or choose another folder with `--runtime-root`";

impl Error {
    /// Whether the state may not be written from here, as in a sandbox.
    pub fn is_for_lack_of_access(&self) -> bool {
        self.advice.as_deref() == Some(ACCESS_ADVICE)
    }
}

/// SQLite's and the system's own messages may hold the path, so only their kind is told.
fn unavailable(cause: impl std::fmt::Display, is_access: bool) -> Error {
    let advice = if is_access {
        ACCESS_ADVICE
    } else {
        "nothing was changed; fix the cause, then try again"
    };
    Error::new(Code::StateUnavailable, format_args!("cannot use the state database: {cause}"))
        .advise(advice)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        unavailable(
            error.kind(),
            matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem),
        )
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => busy(),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                unavailable("it may not be written", true)
            }
            Some(ErrorCode::DiskFull) => unavailable("the disk is full", false),
            Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                unavailable("the system refused a read or write", false)
            }
            _ => damaged(error),
        }
    }
}
