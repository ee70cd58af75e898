//! Why a source is refused.

use std::io;
use std::path::PathBuf;

use loopx_manifests::SkillId;
use loopx_platform::NameFlaw;

use super::{FetchError, quoted};
use crate::Obstacle;

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("the source `{0}` does not exist")]
    Missing(PathBuf),
    #[error("the source `{0}` is not a folder")]
    NotAFolder(PathBuf),
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("the source `{folder}` lies in `{root}`, the folder that it would be installed into")]
    InsideRoot { folder: PathBuf, root: PathBuf },
    #[error("there is no skill to install in `{0}`")]
    NoSkills(PathBuf),
    #[error("there is no skill `{name}` in `{folder}`; it has {}", quoted(.available))]
    NoSuchSkill { name: SkillId, folder: PathBuf, available: Vec<SkillId> },
    #[error("cannot install `{path}`: {reason}")]
    Unusable { path: PathBuf, reason: String },
    #[error("`{first}` and `{second}` are both called `{name}`")]
    Duplicate { name: SkillId, first: PathBuf, second: PathBuf },
    #[error("the link `{link}` leads out of the source, to `{target}`")]
    LinkLeaves { link: PathBuf, target: PathBuf },
    #[error("the link `{0}` leads to nothing")]
    LinkDangles(PathBuf),
    #[error("the link `{0}` leads round in a loop")]
    LinkLoops(PathBuf),
    #[error("`{0}` is a special file, not a file or folder")]
    Special(PathBuf),
    #[error("the name of `{0}` ends like the names of loopx's own backups")]
    ReservedName(PathBuf),
    #[error("cannot install `{path}` on this filesystem: the name `{name}` {}", describe(*.flaw))]
    UnfitName { path: PathBuf, name: String, flaw: NameFlaw },
    #[error("cannot install both `{0}` and `{1}`: this filesystem takes their names for the same")]
    NamesCollide(PathBuf, PathBuf),
    #[error("the name of `{0}` is not valid Unicode")]
    NotUnicode(PathBuf),
    #[error("`{path}` is over the limit of {limit}")]
    OverLimit { path: PathBuf, limit: Limit },
    #[error("cannot use `{from}`: {obstacle}")]
    Blocked { from: String, obstacle: Obstacle },
    #[error(transparent)]
    Download(#[from] FetchError),
}

/// More reasons to refuse a source. They reach the caller inside [`SourceError::Unreadable`], since
/// that released enum cannot grow; [`SourceError::problem`] gives them back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceProblem {
    /// As [`SourceError::NoSuchSkill`], for a name that is no [`SkillId`].
    #[error("there is no skill `{name}` in `{from}`; it has {}", quoted(.available))]
    NoSuchName { name: String, from: String, available: Vec<SkillId> },
    #[error("`{0}` has only skills that are meant for its own contributors")]
    OnlyInternal(String),
    #[error("`--exclude` leaves no skill of `{0}` to install")]
    AllExcluded(String),
    #[error("`{from}` has no plugin `{name}`{}", listing(.available))]
    NoSuchPlugin { name: String, from: String, available: Vec<String> },
    #[error("cannot fetch the plugin `{name}`: {cause}")]
    PluginOutOfReach { name: String, cause: String },
    /// A marketplace, or a site's index.
    #[error("cannot read `{file}`: {cause}")]
    Malformed { file: String, cause: String },
    #[error("`{from}` has no index of skills, but the site has one at its top")]
    IndexAtTop { from: String, top: String },
    #[error("`{0}` is a site, which has no folders or plugins")]
    SiteHasNoFolders(String),
    #[error("`{from}` has no tag in the range `{range}`; {}", .newest.as_ref().map_or("none of its tags is a plain version such as `v1.2.0`".into(), |it| format!("its newest is `{it}`")))]
    NoRelease { from: String, range: String, newest: Option<String> },
}

fn listing(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("; it has {}", quoted(names)) }
}

impl From<SourceProblem> for SourceError {
    fn from(problem: SourceProblem) -> Self {
        Self::Unreadable(io::Error::other(problem))
    }
}

impl From<SourceProblem> for super::Error {
    fn from(problem: SourceProblem) -> Self {
        Self::Source(problem.into())
    }
}

impl SourceError {
    pub(crate) fn no_such_name(name: &str, folder: PathBuf, available: Vec<SkillId>) -> Self {
        let (from, spelled) = (folder.display().to_string(), name.escape_debug().to_string());
        match name.parse() {
            Ok(name) => Self::NoSuchSkill { name, folder, available },
            Err(_) => SourceProblem::NoSuchName { name: spelled, from, available }.into(),
        }
    }

    /// Whether this says that the source has no skill called `name`.
    pub fn is_for_lack_of(&self, name: &str) -> bool {
        match (self, self.problem()) {
            (Self::NoSuchSkill { name: lacking, .. }, _) => lacking.as_str() == name,
            (_, Some(SourceProblem::NoSuchName { name: lacking, .. })) => {
                *lacking == name.escape_debug().to_string()
            }
            _ => false,
        }
    }

    pub fn problem(&self) -> Option<&SourceProblem> {
        let Self::Unreadable(error) = self else { return None };
        error.get_ref()?.downcast_ref()
    }
}

fn describe(flaw: NameFlaw) -> String {
    match flaw {
        NameFlaw::Character(character) => format!("holds `{character}`"),
        NameFlaw::Ending => "ends in a dot or a space".into(),
        NameFlaw::Device => "is reserved for a device".into(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Files,
    Bytes,
    Depth,
    FrontMatter,
}

impl Limit {
    pub(crate) const FILES: usize = 200_000;
    pub(crate) const BYTES: u64 = 4 << 30;
    pub(crate) const DEPTH: usize = 64;

    pub(crate) fn passed_at(self, path: impl Into<PathBuf>) -> SourceError {
        SourceError::OverLimit { path: path.into(), limit: self }
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Files => "200,000 files or folders",
            Self::Bytes => "4 GiB",
            Self::Depth => "64 nested folders",
            Self::FrontMatter => "64 KiB of front matter",
        })
    }
}
