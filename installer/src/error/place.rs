//! Why a command on a place's settings, policy, links, disabled skills or lock file fails.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use loopx_manifests::{FormatError, SkillId};

use super::{Error, quoted, quoted_few};
use crate::finding::{Denial, Finding};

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
    #[error("the policy in `{policy}` does not allow the source `{from}`")]
    SourceNotAllowed { from: String, pattern: String, policy: PathBuf },
    #[error("the policy in `{policy}` requires pinned sources, and `{from}` follows {follows}")]
    NotPinned { from: String, follows: String, policy: PathBuf },
    #[error("{}", describe_denials(.denials))]
    Denied { denials: Vec<Denial>, findings: Vec<Finding> },
    #[error("`--ref` moves the skills of one git repository, and these come from {}", quoted_few(.0))]
    NotOneRepository(Vec<String>),
    #[error("both sides of the git conflict in `{lock}` changed {}", .clashes.iter().map(Clash::to_string).collect::<Vec<_>>().join("; and "))]
    BothChanged { lock: PathBuf, clashes: Vec<Clash> },
    #[error("{conflict}, and {cause}")]
    CannotSettle { conflict: Box<Error>, cause: &'static str },
    #[error("`{0}` is no skill that both sides of a git conflict in the lock file changed")]
    NoClash(SkillId),
}

/// A skill that both sides of a git conflict changed, with each side's version in words.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{name}`: ours is {ours}, theirs is {theirs}")]
#[non_exhaustive]
pub struct Clash {
    pub name: SkillId,
    pub ours: String,
    pub theirs: String,
}

fn describe_denials(denials: &[Denial]) -> String {
    let files: BTreeSet<_> = denials.iter().map(|it| it.settings_file.as_ref()).collect();
    let of_file = |file: Option<&PathBuf>| {
        let own = denials.iter().filter(|it| it.settings_file.as_ref() == file).map(|it| {
            let kinds: Vec<_> = it.kinds.iter().map(|kind| kind.name()).collect();
            format!("`{}` ({})", it.skill, kinds.join(", "))
        });
        let skills = own.collect::<Vec<_>>().join(", ");
        match file {
            Some(file) => format!("the policy in `{}` denies {skills}", file.display()),
            None => format!("you have not agreed to {skills}"),
        }
    };
    files.into_iter().map(of_file).collect::<Vec<_>>().join("; ")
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
