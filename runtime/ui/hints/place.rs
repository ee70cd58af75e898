//! The code and the next step for each problem with settings, links and disabled skills.

use loopx_installer::PlaceProblem;
use loopx_manifests::FormatError;

use super::Explain;
use crate::ui::{Code, Failure, Hints};

impl Explain for PlaceProblem {
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let advise = |code, advice: &str| Failure::new(code, self).advise(advice);
        let run = |code, advice: &str, words: &[&str]| {
            Failure::new(code, self).try_running(advice, hints.on(words))
        };
        match self {
            Self::Settings { cause: FormatError::Newer(_), .. } => {
                advise(Code::NewerFormat, "upgrade loopx")
            }
            Self::Settings { .. } => hints.retry(
                Failure::new(Code::SettingsUnreadable, self),
                "fix that in the file, then try again",
            ),
            Self::IsLinked { name, .. } => run(
                Code::Linked,
                "agents load that folder as it is; to unlink it, which leaves the folder alone",
                &["skills", "remove", name.as_str()],
            ),
            Self::LinkedFolderGone { name, .. } => run(
                Code::InvalidSource,
                "put the folder there, give its new place to `skills link`, or unlink it",
                &["skills", "remove", name.as_str()],
            ),
            Self::HoldsRoot(_) => {
                advise(Code::InvalidSource, "link it with `--global`, or from another project")
            }
            Self::CannotLink { .. } => {
                advise(Code::InvalidSource, "change that, or install a copy with `skills add`")
            }
            Self::IsDisabled(name) => {
                run(Code::Disabled, "to enable it", &["skills", "enable", name.as_str()])
            }
            Self::CannotMove(_) => advise(Code::Io, "take that file out, then try again"),
            Self::Exists(_) => advise(Code::AlreadyExists, "choose another name"),
            Self::CopiesDiffer(_) => advise(
                Code::CopiesDiffer,
                "choose one with `--from` and the agent shown beside it; the others are saved as backups",
            ),
            Self::NotCollected(_) => {
                advise(Code::NotCollected, "the line of each says why; it is as it was")
            }
            Self::SeveralSkills { .. } => advise(Code::InvalidSource, "name one with `--skill`"),
            Self::NoSuchFile { .. } => {
                advise(Code::NotInstalled, "without `--file`, its files are listed")
            }
            _ => Failure::new(Code::Io, self),
        }
    }
}
