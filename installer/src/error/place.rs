//! Why a command on a place's settings, links or disabled skills fails.

use std::io;
use std::path::PathBuf;

use loopx_manifests::{FormatError, SkillId};

use super::{Error, quoted, quoted_few};

/// [`Error`] was released with a fixed set of cases, so these travel inside [`Error::Io`].
/// [`Error::problem`] gives them back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlaceProblem {
    #[error("cannot use the settings `{path}`: {cause}")]
    Settings { path: PathBuf, cause: FormatError },
    #[error("`{name}` is linked to your folder `{folder}`")]
    IsLinked { name: SkillId, folder: PathBuf },
    #[error("`{name}` is linked to `{folder}`, which holds no `SKILL.md` on this machine")]
    LinkedFolderGone { name: SkillId, folder: PathBuf },
    #[error("`{0}` holds the skills folder itself, so a link there would lead round in a circle")]
    HoldsRoot(PathBuf),
    #[error("cannot link `{folder}`: {cause}")]
    CannotLink { folder: PathBuf, cause: &'static str },
    #[error("`{0}` is disabled on this machine")]
    IsDisabled(SkillId),
    #[error("`{0}` holds a special file, or one that cannot be read, so it cannot be moved")]
    CannotMove(PathBuf),
    #[error("`{0}` is there already")]
    Exists(PathBuf),
    #[error("the copies of {} differ, so they stay where they are", quoted(.0))]
    CopiesDiffer(Vec<SkillId>),
    #[error("could not collect {}", quoted(.0))]
    NotCollected(Vec<String>),
    #[error("this takes one skill, and `{from}` offers {}", quoted_few(.available))]
    SeveralSkills { from: String, available: Vec<SkillId> },
    #[error("`{name}` has no file `{file}`")]
    NoSuchFile { name: String, file: String },
}

impl From<PlaceProblem> for Error {
    fn from(problem: PlaceProblem) -> Self {
        Self::Io(io::Error::other(problem))
    }
}

impl Error {
    pub fn problem(&self) -> Option<&PlaceProblem> {
        let Self::Io(error) = self else { return None };
        error.get_ref()?.downcast_ref()
    }
}
