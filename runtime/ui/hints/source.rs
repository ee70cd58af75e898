//! The code and the next step for a source or a download that cannot be read.

use loopx_installer::Limit;
use loopx_installer::fetch::{Fault, FetchError};
use loopx_installer::{Obstacle, SourceError, SourceProblem};

use super::Explain;
use crate::ui::{Code, Failure, Hints};

const UNREACHABLE: &str = "check the network and the proxy, or pass `--offline`; to try again";
const NAME_ADVICE: &str = "give one of those names to `--skill`";

impl Explain for SourceError {
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let fail = Failure::new(Code::InvalidSource, self);
        match self {
            SourceError::Unreadable(cause) => match self.problem() {
                Some(problem) => explain_problem(fail, problem, hints),
                None => cause.explain(hints),
            },
            SourceError::Blocked { obstacle, .. } => blocked(self, obstacle, hints),
            SourceError::Download(cause) => download(cause, hints),
            SourceError::Missing(_) | SourceError::NotAFolder(_) | SourceError::NoSkills(_) => {
                fail.advise("name a folder that holds a `SKILL.md`, at any depth")
            }
            SourceError::InsideRoot { .. } => {
                fail.try_running("it is there already; to see it", hints.on(&["skills", "list"]))
            }
            SourceError::NoSuchSkill { .. } => fail.advise(NAME_ADVICE),
            SourceError::Unusable { .. } => hints.retry(fail, "fix that file, then try again"),
            SourceError::Duplicate { .. } => {
                fail.advise("add the folder of the one that you want, or give them different names")
            }
            SourceError::LinkLeaves { .. } => fail.advise(
                "replace the link by a copy, or add a folder that holds both, with `--skill`",
            ),
            SourceError::LinkDangles(_)
            | SourceError::LinkLoops(_)
            | SourceError::Special(_)
            | SourceError::ReservedName(_)
            | SourceError::NotUnicode(_) => hints.retry(fail, "fix or remove it, then try again"),
            SourceError::UnfitName { .. } | SourceError::NamesCollide(..) => {
                hints.retry(fail, "rename it in the source, then try again")
            }
            SourceError::OverLimit { limit, .. } => Failure::new(Code::SourceOverLimit, self)
                .advise(match limit {
                    Limit::Files | Limit::Bytes => {
                        "add a smaller folder, or fewer skills at a time with `--skill`"
                    }
                    Limit::Depth => "move that folder higher up, or out of the source",
                    Limit::FrontMatter => "move the long text below the closing `---` line",
                }),
        }
    }
}

fn explain_problem(fail: Failure, problem: &SourceProblem, hints: Hints<'_>) -> Failure {
    match problem {
        SourceProblem::NoRelease { .. } => fail
            .with_code(Code::RefNotFound)
            .advise("give `--ref` another range, or a branch, tag or commit"),
        SourceProblem::NoSuchName { .. } => fail.advise(NAME_ADVICE),
        SourceProblem::OnlyInternal(_) => {
            fail.try_running("to install them all the same", hints.again(&["--full-depth"]))
        }
        SourceProblem::SiteHasNoFolders(_) => fail.advise("name its skills with `--skill`"),
        SourceProblem::AllExcluded(_) => fail.advise("exclude fewer"),
        SourceProblem::NoSuchPlugin { available, .. } if available.is_empty() => {
            fail.advise("it has no marketplace; leave `--plugin` out to install its skills")
        }
        SourceProblem::NoSuchPlugin { .. } => fail.advise("give one of those names to `--plugin`"),
        SourceProblem::PluginOutOfReach { .. } => {
            fail.advise("get the plugin's files yourself, and add their folder")
        }
        SourceProblem::IndexAtTop { top, .. } => fail
            .try_running("to see the site's skills", hints.on(&["skills", "add", top, "--list"])),
        _ => fail.advise("ask the source's author to fix that file; nothing was installed"),
    }
}

fn blocked(error: &SourceError, obstacle: &Obstacle, hints: Hints<'_>) -> Failure {
    let advise = |code, advice: &str| Failure::new(code, error).advise(advice);
    let retry = |code, advice: &str| hints.retry(Failure::new(code, error), advice);
    match obstacle {
        Obstacle::Address(_) => advise(
            Code::InvalidUrl,
            "name a folder, an archive, `owner/repo`, a git URL or a site; start a folder with `./`",
        ),
        Obstacle::NoGit => retry(Code::GitMissing, "install git, then try again"),
        Obstacle::Unreachable(_) => retry(Code::SourceUnreachable, UNREACHABLE),
        Obstacle::LoginRefused(_) => advise(
            Code::LoginRefused,
            "check the address, and start a folder with `./`; loopx never prompts, so \
             `git ls-remote` must reach it from here without asking; for GitHub, `GH_TOKEN` works too",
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
            .try_running("to take what it has now", hints.on(&["skills", "update"])),
        Obstacle::Git(_) => retry(Code::GitFailed, "fix the cause, then try again"),
        Obstacle::NotCached => advise(Code::NotCached, "run it once without `--offline`"),
        Obstacle::Digest { .. } => advise(
            Code::DigestMismatch,
            "check the digest with its publisher; if it was meant to change, add the archive \
             again with the new `--sha256`, or take a site or a `SKILL.md` with `skills update`",
        ),
        Obstacle::Corrupt(_) => retry(Code::ArchiveCorrupt, "get a whole copy, then try again"),
        Obstacle::Entry { .. } => advise(
            Code::UnsafeEntry,
            "ask the source's author to fix that entry; nothing was installed",
        ),
        Obstacle::TooLarge(_) => {
            advise(Code::SourceOverLimit, "clone or unpack it yourself, and add the skill's folder")
        }
        Obstacle::NoCache => {
            advise(Code::NoHome, "set `HOME` or `XDG_DATA_HOME`; on Windows, `USERPROFILE`")
        }
    }
}

/// A source's archive has other ways out than a release of loopx has.
fn download(error: &FetchError, hints: Hints<'_>) -> Failure {
    let fail = |code| Failure::new(code, error);
    match error.fault {
        Fault::Connection(_) | Fault::TimedOut => {
            fail(Code::SourceUnreachable).try_running(UNREACHABLE, hints.again(&[]))
        }
        Fault::Status(401 | 403) => fail(Code::LoginRefused).advise(
            "store a token for that server in git's credential helper, or put it in the URL, where it is used and never stored",
        ),
        Fault::Status(404 | 410) | Fault::File(_) => {
            fail(Code::SourceNotFound).advise("check the address")
        }
        Fault::TooLarge(_) => {
            fail(Code::SourceOverLimit).advise("unpack it yourself, and add the skill's folder")
        }
        _ => error.explain(hints),
    }
}

impl Explain for FetchError {
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let failure = Failure::new(Code::DownloadFailed, self);
        match &self.fault {
        Fault::Digest { .. } => Failure::new(Code::DigestMismatch, self).try_running(
            "nothing was installed; if the release was being published just now, try again",
            hints.again(&[]),
        ),
        Fault::Invalid(_) | Fault::Insecure | Fault::Downgrade | Fault::Redirect(_) => {
            Failure::new(Code::InvalidUrl, self).advise("use an `https://` or `file://` address")
        }
        Fault::Tls(_) | Fault::Certificates(_) => failure.advise(
            "`SSL_CERT_FILE`, `SSL_CERT_DIR` and `CURL_CA_BUNDLE` name the certificates to trust",
        ),
        Fault::Proxy(_) => failure.advise("check `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`"),
        Fault::WebPage => {
            failure.advise("check the address, and whether this network wants a sign-in")
        }
        fault if fault.is_transient() => {
            failure.try_running("check the network and any proxy, then try again", hints.again(&[]))
        }
        _ => failure.advise("check the address, and that the release exists"),
    }
    }
}
