//! The code and the next step for each problem with settings, a policy, links, disabled skills
//! and git conflicts.

use std::collections::BTreeSet;

use loopx_installer::PlaceProblem;
use loopx_installer::audit::Denial;
use loopx_manifests::FormatError;

use super::Explain;
use crate::ui::{Code, Failure, Hints, ticked};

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
            Self::SourceNotAllowed { pattern, .. } => advise(
                Code::PolicyDenied,
                &format!("if you trust it, add `{pattern:?}` to `allow_sources` in that file"),
            ),
            Self::NotPinned { .. } => advise(
                Code::PolicyDenied,
                "give `--ref` a tag, a commit or a range such as `'^1.2'`; a site cannot be pinned, but its archives can",
            ),
            Self::Denied { denials, .. } => advise(
                Code::PolicyDenied,
                &format!(
                    "nothing of it was installed; to read it: `{}`; {}",
                    hints.previewed(),
                    how_to_except(denials)
                ),
            ),
            Self::NotOneRepository(_) => {
                advise(Code::Usage, "name the skills to move, as in `skills update tea --ref v2`")
            }
            Self::BothChanged { clashes, .. } => {
                let with = |flag| {
                    hints.again(
                        &clashes.iter().flat_map(|it| [flag, it.name.as_str()]).collect::<Vec<_>>(),
                    )
                };
                let ways = format!(
                    "nothing was changed; choose for each skill, with `{}` or `{}`",
                    with("--ours"),
                    with("--theirs")
                );
                advise(Code::LockUnreadable, &ways)
            }
            Self::CannotSettle { .. } => hints.retry(
                Failure::new(Code::LockUnreadable, self),
                "fix that in the file, keeping each skill once, then try again",
            ),
            Self::NoClash(_) => {
                run(Code::Usage, "to see which there are, if any", &["skills", "sync", "--dry-run"])
            }
            _ => Failure::new(Code::Io, self),
        }
    }
}

/// What to write into which file, to let these versions through.
pub(crate) fn how_to_except(denials: &[Denial]) -> String {
    let lines: BTreeSet<_> = denials
        .iter()
        .map(|it| {
            let name = if it.skill.as_str().is_ascii() {
                it.skill.to_string()
            } else {
                format!("\"{}\"", it.skill)
            };
            format!("`{name} = \"{}\"`", it.digest)
        })
        .collect();
    let files: BTreeSet<_> = denials
        .iter()
        .filter_map(|it| Some(ticked(it.settings_file.as_ref()?).to_string()))
        .collect();
    let files =
        if files.is_empty() { "`loopx.toml`".into() } else { Vec::from_iter(files).join(" and ") };
    format!(
        "if you trust it, put {} under `[policy.exceptions]` in {files}, in place of any line for that skill",
        Vec::from_iter(lines).join(" and ")
    )
}
