//! `loopx update`.

mod report;
mod with_manager;

use std::env;

use clap::Args;
use loopx_installer::fetch::Fetcher;
use loopx_installer::update::{
    Installed, Manager, Package, Settings, Source, UpdateError, Updater,
};
use loopx_manifests::{receipt, vercel};

use self::report::{Action, Update, relay};
use crate::commands::program::info;
use crate::context::Context;
use crate::settings::{BUILD, Preview, Process, Variable, network, roots};
use crate::ui::{Code, Failure, Reply, ticked};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx update                       See whether there is a newer release
  loopx update apply                 Move loopx and its unedited skills to it
  loopx update apply --ref v0.2.0    Move to that release, even if it is older
  loopx update apply --with-manager  Let pip, pipx, uv, Homebrew or Cargo do it
  loopx update --rollback previous   Go back to the release before this one")]
pub(crate) struct Arguments {
    /// What to do [default: check, or apply with `--rollback`]
    action: Option<Action>,
    /// A release's tag, instead of the latest [env: LOOPX_REF]
    #[arg(long = "ref", value_name = "TAG")]
    #[allow(clippy::doc_markdown, reason = "this is help text")]
    tag: Option<String>,
    /// Go back to a kept release: `previous`, or its id or version
    #[arg(long, value_name = "RELEASE", conflicts_with = "tag")]
    rollback: Option<String>,
    /// Where pip, pipx, uv, Homebrew or Cargo installed loopx, run its upgrade, and then refresh the skills
    #[arg(long, conflicts_with_all = ["tag", "rollback"])]
    with_manager: bool,
    #[command(flatten)]
    preview: Preview,
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    point_to_skills(context);
    let default = if arguments.rollback.is_some() { Action::Apply } else { Action::Check };
    let action = match arguments.action.unwrap_or(default) {
        Action::Apply if arguments.preview.dry_run => Action::Plan,
        action => action,
    };
    let installed =
        env::current_exe().map_err(UpdateError::from).and_then(|path| Installed::find(&path));
    if let (true, Err(UpdateError::Managed { path, manager })) =
        (arguments.with_manager, &installed)
        && let Some(package) = Package::of(path)
            .or_else(|| (*manager == Manager::Unknown).then(|| Package::of_copy(path))?)
    {
        return match &package.upgrade {
            Ok(words) => with_manager::run(context, action, &package, words),
            Err(advice) => {
                let cause = format!("{} belongs to {}", ticked(path), package.manager);
                Err(Failure::new(Code::ManagedElsewhere, cause).advise(advice))
            }
        };
    }
    let result = match &arguments.rollback {
        Some(wanted) => installed.and_then(|ours| roll_back(context, action, &ours, wanted)),
        None => advance(context, action, installed, arguments.tag.as_deref()),
    };
    let update = result.map_err(|error| context.hints().explain(&error))?;
    let failure = update.install.as_ref().and_then(relay);
    Ok(Reply::new(update, failure))
}

/// People who type this in a project most often mean its skills.
fn point_to_skills(context: &Context<'_>) {
    let top = roots::project_to_import(context.process).unwrap_or_default();
    let words: &[_] = match roots::lock_files(context.process) {
        _ if roots::unimported(&top, vercel::Format::Project).is_some() => &["skills", "import"],
        [Some(_), _] => &["skills", "update"],
        [None, Some(_)] => &["skills", "update", "--global"],
        [None, None] => return,
    };
    let command = context.hints().command(words);
    context
        .note(format!("this command updates the loopx program; for your skills, run `{command}`"));
}

fn advance(
    context: &Context<'_>,
    action: Action,
    installed: Result<Installed, UpdateError>,
    tag: Option<&str>,
) -> Result<Update, UpdateError> {
    let hints = context.hints();
    let source = Source::choose(&settings(context.process, installed.as_ref().ok(), tag));
    let network = network::settings(context.process);
    let fetcher = Fetcher { network: &network, observer: context.console };
    let installed = match (installed, &source) {
        (Ok(installed), _) => installed,
        // Whoever owns the binary, its user may ask whether it is current.
        (Err(error @ UpdateError::Managed { .. }), Ok(source)) if action == Action::Check => {
            let mut update = Update::offered(action, source, &source.offer(fetcher)?);
            update.suggest(hints.explain(&error));
            return Ok(update);
        }
        (Err(error), _) => return Err(error),
    };
    let source = source?;
    if tag.is_some() && matches!(source, Source::Archive(..)) {
        return Err(UpdateError::Setting("`--ref` cannot be used with `LOOPX_ARCHIVE_URL`".into()));
    }
    let updater = updater(context, action, &installed);
    updater.tidy()?;
    let offer = source.offer(fetcher)?;
    let mut update = Update::offered(action, &source, &offer);
    update.launcher = Some(installed.launcher.clone());
    if action != Action::Apply {
        let pin = tag.into_iter().flat_map(|tag| ["--ref", tag]);
        let words: Vec<_> = ["update", "apply"].into_iter().chain(pin).collect();
        update.suggest_command("to install it", hints.command(&words));
    } else if update.update_available != Some(false) {
        update.record(updater.apply(&network, &offer)?, context.console);
    }
    Ok(update)
}

fn roll_back(
    context: &Context<'_>,
    action: Action,
    installed: &Installed,
    wanted: &str,
) -> Result<Update, UpdateError> {
    let updater = updater(context, action, installed);
    let release = updater.kept(wanted)?;
    let mut update = Update::kept(action, release);
    update.launcher = Some(installed.launcher.clone());
    if let Some(result) = updater.roll_back(release)? {
        update.record(result, context.console);
    } else {
        let words = ["update", "--rollback", release.id.as_str()];
        update.suggest_command("to go back", context.hints().command(&words));
    }
    Ok(update)
}

fn updater<'a>(context: &'a Context<'_>, action: Action, installed: &'a Installed) -> Updater<'a> {
    Updater {
        engine: context.engine(action != Action::Apply),
        installed,
        version: BUILD.version,
        formats: info::formats(),
    }
}

fn settings(process: &Process, installed: Option<&Installed>, tag: Option<&str>) -> Settings {
    let text = |variable| process.text(variable);
    Settings {
        archive_url: text(Variable::ArchiveUrl),
        archive_sha256: text(Variable::ArchiveSha256),
        requested: receipt::Source {
            repo: text(Variable::Repo),
            release_url: text(Variable::ReleaseUrl),
        },
        recorded: installed.map(|ours| ours.receipt.source.clone()).unwrap_or_default(),
        stamped_repo: option_env!("LOOPX_BUILD_REPO")
            .filter(|repo| !repo.is_empty())
            .map(Into::into),
        tag: tag.map(Into::into).or_else(|| text(Variable::Ref)),
    }
}
