//! A folder whose entries the engine changes.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use super::walk;
use crate::{Error, Result};

/// A skills root. Two roots are equal where they are one folder, by whatever links or
/// spellings.
#[derive(Clone, Debug)]
pub struct Root {
    shown: PathBuf,
    real: PathBuf,
    /// `real` in the form that is compared: in one case, if the filesystem ignores case.
    key: PathBuf,
    kind: RootKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RootKind {
    Skills,
    Program,
    LockFile,
}

impl Root {
    /// `path` is absolute, and need not exist yet.
    pub fn new(path: &Path) -> Result<Self> {
        let shown: PathBuf = loopx_platform::simplify(path).components().collect();
        // Some FUSE drivers give each spelling of a file an identity of its own.
        let shown = loopx_platform::as_listed(&shown);
        if let Some(file) =
            shown.ancestors().find(|above| above.exists()).filter(|above| !above.is_dir())
        {
            return Err(Error::NotAFolder(file.to_owned()));
        }
        let real = loopx_platform::resolve(&shown).map_err(Error::BadRoot)?;
        for path in [&shown, &real] {
            if path.to_str().is_none() {
                return Err(Error::NotUnicode(path.clone()));
            }
        }
        Ok(Self { shown, key: loopx_platform::path_key(&real), real, kind: RootKind::Skills })
    }

    /// [`Self::new`] for a `path` that may lie below this folder. That takes one look where nothing
    /// is on the way there, as for most of the hosts.
    pub(crate) fn below(&self, path: &Path) -> Result<Self> {
        let is_absent = |inner: &&Path| {
            inner
                .iter()
                .next()
                .is_some_and(|first| !walk::exists(&self.real.join(first)).unwrap_or(true))
                && inner.to_str().is_some_and(|it| it.is_ascii() && it == it.to_ascii_lowercase())
        };
        let Some(inner) = path.strip_prefix(&self.shown).ok().filter(is_absent) else {
            return Self::new(path);
        };
        let [shown, real, key] = [&self.shown, &self.real, &self.key].map(|it| it.join(inner));
        Ok(Self { shown, real, key, kind: RootKind::Skills })
    }

    /// A folder that holds no skills, such as the launcher's. Its work folder lies inside it, and
    /// goes once the transaction is over.
    pub(crate) fn for_program(path: &Path) -> Result<Self> {
        Ok(Self { kind: RootKind::Program, ..Self::new(path)? })
    }

    pub(crate) fn holds_program(&self) -> bool {
        self.kind == RootKind::Program
    }

    /// A folder of the user's in which only a few files are ours, such as a project's top. Our work
    /// and our lock lie inside it, where git ignores them.
    pub(crate) fn for_lock_file(path: &Path) -> Result<Self> {
        Ok(Self { kind: RootKind::LockFile, ..Self::new(path)? })
    }

    pub(crate) fn holds_lock_file(&self) -> bool {
        self.kind == RootKind::LockFile
    }

    /// The path as the user knows it.
    pub fn path(&self) -> &Path {
        &self.shown
    }

    /// The path with every link resolved.
    pub fn real(&self) -> &Path {
        &self.real
    }
}

impl PartialEq for Root {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Root {}

impl Ord for Root {
    fn cmp(&self, other: &Self) -> Ordering {
        // The key of a path can change once, when an empty filesystem gets its first name.
        if self.real == other.real { Ordering::Equal } else { self.key.cmp(&other.key) }
    }
}

impl PartialOrd for Root {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
