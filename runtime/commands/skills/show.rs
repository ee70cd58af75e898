//! `loopx skills show`.

use std::path::PathBuf;

use loopx_installer::skills::{self, Pick, Shown, ShownFile};
use loopx_installer::{Error, SourceError};
use loopx_manifests::{RelPath, SkillId};

use super::add::source_of;
use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::view::cost_in_a_chat;
use super::common::view::short;
use crate::settings::roots;
use crate::ui::{Failure, Page, Reply, Report, ticked};

/// The most files that are listed. JSON has them all.
const FILES_SHOWN: usize = 50;

/// Print a skill and list its files, whether it is installed or still in a source
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills show tea                          An installed skill
  loopx skills show acme/skills@tea              Before you add it
  loopx skills show tea --file scripts/brew.sh   Another of its files")]
pub(super) struct Show {
    /// The name of an installed skill, or a source as for `add`
    #[arg(value_name = "NAME|SOURCE")]
    what: PathBuf,
    /// The skill in that source
    #[arg(long, short, value_name = "NAME")]
    skill: Option<String>,
    /// Print this file of the skill [default: SKILL.md]
    #[arg(long, value_name = "PATH")]
    file: Option<RelPath>,
    #[command(flatten)]
    fetching: Fetching,
}

impl Show {
    /// The folder of the skill `name`: in this place, else wherever an agent would load it from.
    fn installed(run: &Run<'_>, name: &str) -> Result<Option<PathBuf>, Error> {
        let own = skills::survey(run.place)?.skills.into_iter().map(|it| it.listed);
        let own = own.filter(|it| it.name == name).map(|it| it.path).find(|it| it.is_dir());
        if own.is_some() || run.place.lock_path().is_none() {
            return Ok(own);
        }
        let all = roots::inventory(run.context.process, run.place.project_folder())?.skills;
        Ok(all.into_iter().find(|it| it.name == name).map(|mut it| it.copies.swap_remove(0).path))
    }
}

impl SkillsCommand for Show {
    fn needs(&self) -> Needs {
        Needs { reads_policy: true, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let word =
            self.what.to_str().filter(|it| self.skill.is_none() && !it.contains(['/', '\\', ':']));
        if let Some(name) = word.filter(|it| !it.starts_with('.')) {
            if let Some(folder) = Self::installed(run, name)? {
                return Ok(Reply::new(
                    skills::show_installed(name, &folder, self.file.as_ref())?,
                    None,
                ));
            } else if let Some(name) = name.parse::<SkillId>().ok().filter(|_| !self.what.exists())
            {
                return Err(Error::NotInstalled { name, root: run.place.root.path().to_owned() });
            }
        }
        let (source, mut pick) = (source_of(run, &self.what)?, Pick::default());
        pick.names.extend(self.skill.clone());
        let (engine, store) = (run.context.engine(true), run.store(self.fetching));
        Ok(Reply::new(
            skills::show_offered(&engine, run.place, &store, (&source, &pick), self.file.as_ref())?,
            None,
        ))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        matches!(error, Error::Source(SourceError::Missing(_))).then(|| run.hints.explain(error))
    }
}

impl Report for Shown {
    fn show(&self, page: &mut Page) {
        let version = self.summary.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        let whence = match (&self.path, &self.provenance) {
            (_, Some(from)) => {
                let at = from.revision.as_ref().map(|it| format!(" at {}", short(it)));
                format!("from `{}`{}", from.source, at.unwrap_or_default())
            }
            (path, None) => format!("in {}", ticked(&path.clone().unwrap_or_default())),
        };
        page.line(format_args!("{}{version}, {whence}", self.name));
        let tokens = self.summary.tokens;
        page.line(format_args!("{}, {} when used", cost_in_a_chat(tokens.listed), tokens.loaded));
        for ShownFile { path, size, executable, .. } in self.files.iter().take(FILES_SHOWN) {
            page.line(format_args!(
                "{size:>9} bytes  {path}{}",
                if *executable { " (a program)" } else { "" }
            ));
        }
        if self.files.len() > FILES_SHOWN {
            page.line(format_args!("and {} more files", self.files.len() - FILES_SHOWN));
        }
        page.line("");
        match &self.text {
            Some(text) => text.lines().for_each(|line| page.line(line.replace('\t', "    "))),
            None => page.line(format_args!("`{}` is not text, or is over 1 MiB", self.file)),
        }
    }
}
