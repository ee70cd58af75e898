//! `loopx skills init`.

use std::path::{Path, PathBuf};

use loopx_installer::Outcome;
use loopx_installer::skills::{self, Started};
use loopx_manifests::SkillId;
use serde::Serialize;

use super::common::scope::Scope;
use crate::context::Context;
use crate::settings::Preview;
use crate::ui::{Code, Failure, GOOD, Page, Reply, Report, ticked};

/// Start a new skill: a folder with a `SKILL.md` to fill in
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills init tea          Makes `tea/SKILL.md` here
  loopx skills init skills/tea   In a folder of skills
  loopx skills init tea -g       Among your personal skills")]
pub(super) struct Init {
    /// The skill's name, or its folder [default: the current folder]
    #[arg(value_name = "NAME")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    preview: Preview,
}

impl Init {
    pub(super) fn run(&self, context: &Context<'_>, scope: &Scope) -> Result<Reply, Failure> {
        let (process, hints) = (context.process, context.hints());
        let project = scope.project(context, false)?;
        let typed = self.folder.as_deref().unwrap_or(Path::new("."));
        let typed = process.expand(typed).map_err(|error| hints.explain(&error))?;
        let within = scope.named_folder(context).filter(|_| self.folder.is_some());
        let typed = within.map_or(typed.clone(), |within| within.join(&typed));
        let folder = process.absolute(&typed).map_err(|error| hints.explain(&error))?;
        let word = folder.file_name().unwrap_or_default().to_string_lossy();
        let name: SkillId = word.parse().map_err(|error| {
            let failure = Failure::new(Code::Usage, error);
            match SkillId::from_any_name(&word) {
                Some(fit) => failure.advise(format_args!("call it `{fit}`")),
                None => failure.advise("give the skill a name, as in `loopx skills init tea`"),
            }
        })?;
        let outcome = skills::init(&context.engine(self.preview.dry_run), &folder, &name);
        let outcome = outcome.map_err(|error| hints.at(&folder).explain(&error))?;
        // A project cannot link its own top.
        let is_top =
            project.is_some_and(|top| loopx_platform::resolve(&folder).is_ok_and(|it| it == top));
        let flags = if is_top { vec!["--global".into()] } else { scope.flags() };
        let typed = typed.to_string_lossy();
        let words = ["skills", "link", &typed].into_iter().chain(flags.iter().map(String::as_str));
        let next_command = hints.command(&words.collect::<Vec<_>>());
        Ok(Reply::new(Begun { outcome, next_command }, None))
    }
}

#[derive(Serialize)]
struct Begun {
    #[serde(flatten)]
    outcome: Outcome<Started>,
    next_command: String,
}

impl Report for Begun {
    fn show(&self, page: &mut Page) {
        let word = if self.outcome.dry_run { "would create" } else { "created" };
        page.labelled(GOOD, word, format_args!(" {}", ticked(&self.outcome.report.path)));
        page.hint(format_args!(
            "fill it in; to let your agents load it as you write: `{}`",
            self.next_command
        ));
    }
}
