//! Which database a caller means.

use std::path::{Path, PathBuf};

use loopx_platform::UserDirs;

use crate::{Code, Error, Result};

const FILE_NAME: &str = "loopx-state.sqlite3";

#[derive(Clone, Debug)]
pub struct Location {
    pub database: PathBuf,
    /// Whether this is the user's one default database.
    pub is_default: bool,
    /// The Python LoopX's state folders, which are only ever read.
    pub(super) python_folders: Vec<PathBuf>,
    pub(super) home: Option<PathBuf>,
}

impl Location {
    /// `folder` is absolute. The Python LoopX's own places all mean the default database, since one
    /// stray file there breaks that program.
    pub fn choose(dirs: &UserDirs, folder: Option<&Path>) -> Result<Self> {
        let in_home = |parts: &[&str]| {
            Some(parts.iter().fold(dirs.home.clone()?, |path, part| path.join(part)))
        };
        let places = [&[".loopx"][..], &[".codex", "loopx"], &[".local", "share", "loopx"]];
        let python_folders: Vec<_> = places.into_iter().filter_map(in_home).collect();
        let real = |path: &Path| loopx_platform::resolve(path).unwrap_or_else(|_| path.to_owned());
        let is_pythons = |folder: &Path| {
            [folder.to_owned(), real(folder)]
                .iter()
                .any(|folder| folder.iter().any(|name| name == ".loopx"))
                || python_folders.iter().any(|root| real(folder).starts_with(real(root)))
        };
        let named = folder.filter(|folder| !is_pythons(folder));
        let chosen = named.or(dirs.data.as_deref()).ok_or_else(|| {
            Error::new(Code::StateUnavailable, "there is no home folder to hold the state")
                .advise("set `HOME`, or pass `--runtime-root`")
        })?;
        Ok(Self {
            database: chosen.join(FILE_NAME),
            is_default: named.is_none(),
            python_folders,
            home: dirs.home.clone(),
        })
    }

    /// Makes the folder of the database. A sandbox can allow writes only to one that exists.
    pub fn make_folder(&self) -> Result<()> {
        super::database::make_folder(self.database.parent().unwrap_or(&self.database))
    }
}
