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
