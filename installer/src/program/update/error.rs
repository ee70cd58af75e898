//! Why an update or a rollback fails.

use std::io;
use std::path::PathBuf;

use super::Manager;
use crate::error::{FetchError, quoted};

#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error(transparent)]
    Engine(#[from] crate::Error),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("this build does not know where its releases are")]
    NoSource,
    #[error("{0}")]
    Setting(String),
    #[error("there is no SHA-256 digest for {0}, so it cannot be verified")]
    NoDigest(String),
    #[error("{address} is not a list of releases: {cause}")]
    Index { address: String, cause: String },
    #[error("{address} has no {wanted}")]
    NoRelease { address: String, wanted: String },
    #[error("the archive cannot be unpacked: {0}")]
    Archive(io::Error),
    #[error("that release does not run on this machine: {0}")]
    DoesNotRun(String),
    #[error("the release is listed as {promised}, but its binary is {found}")]
    Mislabelled { promised: String, found: String },
    #[error("loopx {version} cannot read `{format}`, which this version stores")]
    Formats { version: String, format: String },
    #[error("no release `{wanted}` is kept; {}", others(.kept))]
    NotKept { wanted: String, kept: Vec<String> },
    #[error("the kept binary `{path}` is missing or has changed")]
    KeptDamaged { path: PathBuf, version: String },
    #[error("cannot read the install receipt `{path}`: {cause}")]
    Receipt { path: PathBuf, cause: loopx_manifests::FormatError },
    #[error("`{path}` {manager}")]
    Managed { path: PathBuf, manager: Manager },
    #[error("the release stopped while it installed itself ({0})")]
    Died(std::process::ExitStatus),
}

impl From<io::Error> for UpdateError {
    fn from(error: io::Error) -> Self {
        Self::Engine(error.into())
    }
}

fn others(kept: &[String]) -> String {
    match kept {
        [] => "there is none but the current one".into(),
        _ => format!("the choices are {}", quoted(kept)),
    }
}
