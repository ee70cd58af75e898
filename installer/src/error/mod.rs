//! Why a command fails. Each message names the cause; the caller knows its own flags, and adds
//! the next step.

mod download;
mod obstacle;
mod place;
mod source;

use std::io;
use std::path::PathBuf;

use loopx_manifests::{FormatError, GitRef, HostId, SkillId};

pub use download::{Fault, FetchError};
pub use obstacle::Obstacle;
pub use place::{Clash, PlaceProblem};
pub use source::{Limit, SourceError, SourceProblem};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("`{0}` is not a folder")]
    NotAFolder(PathBuf),
    #[error(transparent)]
    BadRoot(io::Error),
    #[error("the name of `{0}` is not valid Unicode")]
    NotUnicode(PathBuf),
    #[error("another process has held `{path}` for {seconds} s")]
    LockTimeout { path: PathBuf, seconds: u64 },
    #[error("interrupted; nothing was changed")]
    Interrupted,
    #[error("`{0}` was changed during this run; that change stands, and nothing else was changed")]
    Raced(PathBuf),
    #[error("`{0}` changed while it was being copied; nothing was changed")]
    SourceChanged(PathBuf),
    #[error("a change to `{0}` was interrupted or is still running")]
    RecoveryPending(PathBuf),
    #[error("cannot restore `{entry}`: {cause}; what was there is safe in `{backup}`")]
    RestoreFailed { root: PathBuf, entry: PathBuf, backup: PathBuf, cause: io::Error },
    #[error("cannot read the {what} `{path}`: {cause}")]
    Unreadable { what: Record, path: PathBuf, cause: FormatError },
    #[error(
        "a change to several folders must be recorded in loopx's data folder, which cannot be written"
    )]
    NoDataFolder,
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error("`{name}` is installed from {recorded}, and this one comes from {wanted}")]
    OtherOrigin { name: SkillId, recorded: String, wanted: String },
    #[error(
        "`{0}` was installed by the `loopx` Python package, a separate program that ships more skills"
    )]
    ReferenceInstall(PathBuf),
    #[error("no skill `{name}` is installed in `{root}`")]
    NotInstalled { name: SkillId, root: PathBuf },
    #[error("the install record no longer lists {}, so they cannot be told from your own", quoted(.0))]
    Unrecorded(Vec<SkillId>),
    #[error("`{0}` was not installed by loopx, so it stays")]
    NotOurs(PathBuf),
    #[error("there is nothing to undo in `{0}`")]
    NothingToRollBack(PathBuf),
    #[error("`{0}` has changed since loopx last wrote it, and a rollback would undo that too")]
    LaterChange(PathBuf),
    #[error("the last operation also changed `{0}`, whose backup has been pruned")]
    PeerPruned(PathBuf),
    #[error("the last operation changed other folders too, and loopx no longer knows which")]
    PeersUnknown,
    #[error("the last change to `{0}` came with a change of the loopx program")]
    ReleaseTransaction(PathBuf),
    #[error("`{0}` is another program, or one that this installer did not put there")]
    ForeignLauncher(PathBuf),
    #[error("the new `{path}` does not run ({cause}); nothing was changed")]
    LauncherFails { path: PathBuf, cause: String },
    #[error("`{0}` holds no program that `loopx self install` put there")]
    NoReceipt(PathBuf),
    #[error("the backup `{0}` is missing, or holds something that cannot be copied")]
    BackupUnusable(PathBuf),
    #[error("{}", describe_preserved(.modified, .unmanaged))]
    Preserved { modified: Vec<SkillId>, unmanaged: Vec<SkillId> },
    #[error("{}", subject(.names, "has edits that conflict with the new version, so it stays as it is", "have edits that conflict with the new version, so they stay as they are"))]
    Conflicted { names: Vec<SkillId>, is_marked: bool },
    #[error("the patch `{path}` {cause}")]
    PatchUnusable { name: SkillId, path: PathBuf, cause: String },
    #[error("{} from what was installed", subject(.0, "differs", "differ"))]
    Drift(Vec<SkillId>),
    #[error("{} not installed as the lock file says", subject(.0, "is", "are"))]
    OutOfSync(Vec<SkillId>),
    /// `None` for a place that cannot have one.
    #[error("there is no lock file{}", .0.as_ref().map_or(String::new(), |path| format!(" `{}`", path.display())))]
    NoLock(Option<PathBuf>),
    #[error("`{lock}` has no skill `{name}`")]
    NotLocked { name: SkillId, lock: PathBuf },
    #[error("there is no lock file from `npx skills` at `{0}`")]
    NothingToImport(PathBuf),
    #[error("could not import {}", quoted(.0))]
    NotImported(Vec<String>),
    #[error(
        "`{0}` is not pinned in the lock file: it lacks a revision or a digest, or its patch is for another version"
    )]
    NotPinned(SkillId),
    #[error("`{name}` {} `{from}`; nothing was changed", if *.is_missing { "is in the lock file, but not in" } else { "does not have the lock file's digest in" })]
    NotAsLocked { name: SkillId, from: String, is_missing: bool },
    #[error("the tag `{tag}` of `{from}` has moved since `{name}` was locked; nothing was changed")]
    TagMoved { name: SkillId, from: String, tag: GitRef },
    #[error(
        "`{0}` is a link into your personal skills or into another project, which this project's skills must not reach"
    )]
    LeadsToPersonal(PathBuf),
    #[error("`{host}` reads `{root}` itself, so a skill there cannot be taken from it alone")]
    ScansRealCopy { host: HostId, root: PathBuf },
}

/// A stored file of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Ledger,
    Lock,
    Manifest,
    Journal,
    Receipt,
}

impl std::fmt::Display for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Ledger => "install record",
            Self::Lock => "lock file",
            Self::Manifest => "manifest",
            Self::Journal => "journal",
            Self::Receipt => "receipt",
        })
    }
}

fn describe_preserved(modified: &[SkillId], unmanaged: &[SkillId]) -> String {
    let parts = [
        (
            modified,
            "has local edits, so it was left as it is",
            "have local edits, so they were left as they are",
        ),
        (
            unmanaged,
            "was not installed by loopx, so it was left as it is",
            "were not installed by loopx, so they were left as they are",
        ),
    ];
    let said = parts.iter().filter(|(names, ..)| !names.is_empty());
    said.map(|(names, one, many)| subject(names, one, many)).collect::<Vec<_>>().join("; ")
}

fn subject(names: &[SkillId], one: &str, many: &str) -> String {
    format!("{} {}", quoted(names), if names.len() == 1 { one } else { many })
}

/// Names in backticks, as a list in a sentence.
pub(crate) fn quoted(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// [`quoted`], with a count in place of all but the first three.
pub(crate) fn quoted_few(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names = names.into_iter().fuse();
    let first = quoted(names.by_ref().take(3));
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// The one of `known` that `word` is most likely a slip for.
pub(crate) fn closest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let distances = known.map(|it| (strsim::osa_distance(&plain(word), &plain(it)), it));
    distances.filter(|(distance, it)| *distance <= (it.len() / 4).min(2)).min().map(|(_, it)| it)
}
