//! What names a source: as a person types it, and as the lock file holds it.

use std::fmt;
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, SourceKind};
use loopx_manifests::{Digest, GitRef, RelPath};

use super::SourceError;

/// It prints without credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub kind: SourceKind,
    /// Absolute.
    path: PathBuf,
    /// Whether its path was given relative, as one that holds in every clone is.
    pub(crate) is_relative: bool,
    pub reference: Option<GitRef>,
    /// The digest that an archive must have.
    pub sha256: Option<Digest>,
    /// Only this part of it is meant.
    pub within: Option<RelPath>,
}

impl Source {
    /// A relative path starts from the current folder.
    pub fn parse(text: &Path) -> Result<Self, SourceError> {
        Self::folder(text)
    }

    pub fn folder(path: &Path) -> Result<Self, SourceError> {
        Ok(Self {
            kind: SourceKind::Folder,
            path: std::path::absolute(path)?,
            is_relative: path.is_relative(),
            reference: None,
            sha256: None,
            within: None,
        })
    }

    /// That of an entry of the lock file in `top`, which may have come with a cloned repository.
    pub(crate) fn of_locked(locked: &Locked, top: &Path) -> Result<Self, SourceError> {
        let path = Path::new(&locked.source);
        Ok(Self {
            kind: locked.kind,
            is_relative: path.is_relative(),
            reference: locked.reference.clone(),
            ..Self::folder(&crate::origin::joined(top, path))?
        })
    }

    /// `None` for a URL, a `file:` one too.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    /// What a skill at its top is called, where that has no usable name of its own.
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// One spelling for each source, since origins are compared by it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}
