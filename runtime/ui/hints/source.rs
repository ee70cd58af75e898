//! The code and the next step for a repository or an archive that cannot be had.

use std::path::Path;

use loopx_installer::fetch::{Fault, FetchError};
use loopx_installer::{Obstacle, SourceError};

use super::failure::{Code, Failure};
use super::hints::Hints;
use super::network;

const UNREACHABLE: &str = "check the network and the proxy, or pass `--offline`; to try again";

pub(super) fn blocked(
    hints: Hints<'_>,
    error: &SourceError,
    obstacle: &Obstacle,
    root: &Path,
) -> Failure {
    let advise = |code, advice: &str| Failure::new(code, error).advise(advice);
    let retry =
        |code, advice: &str| Failure::new(code, error).try_running(advice, hints.again(&[]));
    match obstacle {
        Obstacle::Address(_) => advise(
            Code::InvalidUrl,
            "name a folder, an archive, `owner/repo` or a git URL; start a folder with `./`",
        ),
        Obstacle::NoGit => retry(Code::GitMissing, "install git, then try again"),
        Obstacle::Unreachable(_) => retry(Code::SourceUnreachable, UNREACHABLE),
        Obstacle::LoginRefused(_) => advise(
            Code::LoginRefused,
            "check the address, and start a folder with `./`; loopx never prompts, so \
             `git ls-remote` must reach it with a credential helper or an SSH agent",
        ),
        Obstacle::NoRepository(_) => advise(
            Code::SourceNotFound,
            "check the address, and that your account may read it; start a folder with `./`",
        ),
        Obstacle::NoRef(_) | Obstacle::NoDefaultBranch => advise(
            Code::RefNotFound,
            "`git ls-remote` lists its refs; give one to `loopx skills add` with `--ref`",
        ),
        Obstacle::CommitGone(_) => Failure::new(Code::CommitGone, error)
            .try_running("to take what it has now", hints.on(root, &["skills", "update"])),
        Obstacle::Git(_) => retry(Code::GitFailed, "mend the cause, then try again"),
        Obstacle::NotCached => advise(Code::NotCached, "run it once without `--offline`"),
        Obstacle::Digest { .. } => advise(
            Code::DigestMismatch,
            "check the digest with its publisher; if the archive was meant to change, \
             add it again with the new `--sha256`",
        ),
        Obstacle::Corrupt(_) => retry(Code::ArchiveCorrupt, "get a whole copy, then try again"),
        Obstacle::Entry { .. } => advise(
            Code::UnsafeEntry,
            "ask the source's author to mend that entry; nothing was installed",
        ),
        Obstacle::TooLarge(_) => {
            advise(Code::SourceOverLimit, "clone or unpack it yourself, and add the skill's folder")
        }
        Obstacle::NoCache => {
            advise(Code::NoHome, "set `HOME` or `XDG_DATA_HOME`; on Windows, `USERPROFILE`")
        }
    }
}

pub(super) fn download(hints: Hints<'_>, error: &FetchError) -> Failure {
    let fail = |code| Failure::new(code, error);
    match error.fault {
        Fault::Connection(_) | Fault::TimedOut => {
            fail(Code::SourceUnreachable).try_running(UNREACHABLE, hints.again(&[]))
        }
        Fault::Status(401 | 403) => fail(Code::LoginRefused).advise(
            "give `loopx skills add` the URL with its credentials, which are used and never stored",
        ),
        Fault::Status(404 | 410) | Fault::File(_) => {
            fail(Code::SourceNotFound).advise("check the address")
        }
        Fault::TooLarge(_) => {
            fail(Code::SourceOverLimit).advise("unpack it yourself, and add the skill's folder")
        }
        _ => network::explain(hints, error),
    }
}
