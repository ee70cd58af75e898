//! Why a repository or an archive cannot be fetched or unpacked.

use loopx_manifests::{Digest, Revision};

use crate::SourceError;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("{0}")]
    Address(&'static str),
    #[error("there is no `git` on `PATH`")]
    NoGit,
    #[error("the server cannot be reached ({0})")]
    Unreachable(String),
    #[error("the login was refused, or there is no such repository ({0})")]
    LoginRefused(String),
    #[error("there is no such repository ({0})")]
    NoRepository(String),
    #[error("it has no branch, tag or commit `{0}`")]
    NoRef(String),
    #[error("it has no default branch")]
    NoDefaultBranch,
    #[error("it no longer has the locked commit {0}; a tag was moved, or a branch rewritten")]
    CommitGone(Revision),
    #[error("git failed ({0})")]
    Git(String),
    #[error("that version is not in the cache, and this run is offline")]
    NotCached,
    #[error("its SHA-256 digest is {found}, and should be {expected}")]
    Digest { expected: Revision, found: Digest },
    #[error("the archive is cut short or corrupt ({0})")]
    Corrupt(String),
    #[error("its entry `{}` {why}", .name.escape_debug())]
    Entry { name: String, why: &'static str },
    #[error("it is over the limit of {0}")]
    TooLarge(&'static str),
    #[error("there is no data folder for its cache")]
    NoCache,
}

impl Obstacle {
    /// This as an error of the source `from`, which must print without credentials.
    pub(crate) fn at(self, from: impl std::fmt::Display) -> SourceError {
        SourceError::Blocked { from: from.to_string(), obstacle: self }
    }
}
