//! `loopx self`: installs and uninstalls the program itself.

pub(super) mod info;
mod path_line;
mod view;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use loopx_installer::bundled::Target;
use loopx_installer::release::{self, Role, Setup};
use loopx_installer::{Error, Permit};
use loopx_manifests::readback::Owner;
use loopx_manifests::receipt::{Receipt, Source};
use loopx_platform::{find_programs, resolve, user_path};

use self::view::{Installation, Removal};
use crate::commands::bundled::{after_install, binding_from_variable};
use crate::context::Context;
use crate::settings::{BUILD, Preview, Process, Variable, roots, running_binary};
use crate::ui::{Code, Failure, Reply, ticked};

pub(super) use view::Roots;

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx self install     Install the binary that you run it with
  loopx self uninstall   Remove what that added")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Install this binary, its `PATH` line and its skills, as one change
    #[command(after_help = "Examples:
  loopx self install --dry-run   See what it would do
  loopx self install --canary    As `loopx-canary`, beside the default program")]
    Install(Install),
    /// Remove the program, its `PATH` line and its skills; goals and edited skills stay
    #[command(after_help = "Examples:
  loopx self uninstall --dry-run   See what would go, and what would stay")]
    Uninstall(Preview),
    /// Show this build, and the stored formats that it reads
    #[command(after_help = "Examples:
  loopx self info --json   For a program")]
    Info,
}

#[derive(Debug, Args)]
struct Install {
    /// Become the default `loopx` [default: unless built from a dirty checkout]
    #[arg(long, overrides_with = "canary")]
    promote: bool,
    /// Become `loopx-canary`, and leave `loopx` alone; `LOOPX_PROMOTE_DEFAULT` overrides both flags
    #[arg(long)]
    canary: bool,
    /// As part of an update: refresh only what is installed already
    #[arg(long, conflicts_with = "canary")]
    refresh: bool,
    /// The folder for the `loopx` command [default: `$LOOPX_BIN_DIR` or `~/.local/bin`]
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// On Windows, add that folder to your `PATH` setting
    #[arg(long)]
    add_to_user_path: bool,
    #[command(flatten)]
    preview: Preview,
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> Result<Reply, Failure> {
    match &arguments.command {
        Command::Install(arguments) => install(context, arguments),
        Command::Uninstall(preview) => uninstall(context, preview.dry_run),
        Command::Info => Ok(Reply::new(info::info(), None)),
    }
}

fn install(context: &Context<'_>, arguments: &Install) -> Result<Reply, Failure> {
    let process = context.process;
    let hints = context.hints().in_script();
    let bin_dir = bin_dir(process, arguments.bin_dir.as_deref())?;
    let explain = |error: Error| hints.at(&bin_dir).explain(&error);
    let receipt = release::receipt(&bin_dir).map_err(explain)?;
    let role = role(context, arguments)?;
    let remembered =
        receipt.as_ref().filter(|_| arguments.refresh).is_none_or(|receipt| receipt.manages_skills);
    let wants_skills = context.switch(Variable::InstallSkill)?;
    let adopt = context.switch(Variable::Adopt)? == Some(true);
    let targets = if remembered && wants_skills != Some(false) {
        targets(context, role, adopt, receipt.as_ref())?
    } else {
        Vec::new()
    };
    let requests: Vec<_> =
        targets.iter().map(|target| target.request(&BUILD, Owner::Bootstrap)).collect();
    let edits_path = !arguments.refresh && context.switch(Variable::NoModifyPath)? != Some(true);
    let has_launcher = role != Role::Canary { has_launcher: false };

    let setup = Setup {
        build: &BUILD,
        binary: &running_binary().map_err(|error| hints.explain(&error))?,
        bin_dir: &bin_dir,
        releases_dir: &releases_dir(context, &bin_dir, receipt.as_ref())?,
        role,
        adopt,
        source: source(context),
        manages_skills: remembered && (arguments.refresh || wants_skills != Some(false)),
        default_skills_dir: targets
            .first()
            .filter(|_| role == Role::Default && roots::named_root(process, None).is_none())
            .map(|target| target.root.path()),
        path_line: path_line::wanted(process, &bin_dir).filter(|_| edits_path && has_launcher),
        add_to_user_path: arguments.add_to_user_path && user_path::EXISTS && edits_path,
        skills: &requests,
    };
    let outcome =
        release::install(&context.engine(arguments.preview.dry_run), &setup).map_err(explain)?;
    if !matches!(role, Role::Canary { .. }) {
        warn_of_rival(context, &outcome.report.launcher);
    }
    if !outcome.dry_run && !requests.is_empty() {
        after_install(context, adopt);
    }
    let roots = Roots::of_install(context, &outcome, &outcome.report.roots, &requests);
    let needs_path =
        has_launcher && !arguments.refresh && !path_line::is_on_path(process, &bin_dir);
    let path_command = needs_path.then(|| path_line::command(process, &bin_dir));
    let failure = roots.failure();
    Ok(Reply::new(Installation::new(outcome, &setup, roots, path_command), failure))
}

fn role(context: &Context<'_>, arguments: &Install) -> Result<Role, Failure> {
    if arguments.refresh {
        return Ok(Role::Update);
    }
    let verdict = arguments.promote || !arguments.canary && BUILD.dirty != Some(true);
    Ok(if context.switch(Variable::PromoteDefault)?.unwrap_or(verdict) {
        Role::Default
    } else {
        Role::Canary { has_launcher: context.switch(Variable::InstallCanary)? != Some(false) }
    })
}

fn targets(
    context: &Context<'_>,
    role: Role,
    adopt: bool,
    receipt: Option<&Receipt>,
) -> Result<Vec<Target>, Failure> {
    let named = roots::named_root(context.process, None);
    let (personal, mut targets) = (roots::all_personal(context.process), Vec::new());
    if role == Role::Default || role != Role::Update && named.is_some() {
        let root = context.open_root(named.or_else(|| personal.codex.default_root()))?;
        let mut target = personal.for_program(root, named.is_some());
        target.host_surface = binding_from_variable(context.process)?.map(|binding| binding.0);
        target.permit = Permit { adopt, ..Permit::default() };
        // A personal root should not depend on one project unless that is asked for.
        target.makes_aliases =
            context.switch(Variable::InstallSlashCommands)?.unwrap_or(named.is_none());
        targets.push(if role == Role::Default { target } else { target.alone() });
    }
    if role == Role::Update || role == Role::Default && named.is_none() {
        targets = personal.to_refresh(receipt, targets);
    }
    Ok(targets)
}

fn uninstall(context: &Context<'_>, dry_run: bool) -> Result<Reply, Failure> {
    let process = context.process;
    let hints = context.hints().in_script();
    let running = running_binary().map_err(|error| hints.explain(&error))?;
    let bin_dir =
        match running.parent().filter(|beside| !matches!(release::receipt(beside), Ok(None))) {
            Some(beside) => beside.to_owned(),
            None => bin_dir(process, None)?,
        };
    let explain = |error: Error| hints.at(&bin_dir).explain(&error);
    let receipt = release::receipt(&bin_dir).map_err(explain)?;
    let targets = receipt.map_or(Vec::new(), |it| roots::personal(process).to_uninstall(&it));
    let requests: Vec<_> =
        targets.iter().map(|target| target.request(&BUILD, Owner::Bootstrap)).collect();
    let outcome = release::uninstall(&context.engine(dry_run), &bin_dir, &running, &requests)
        .map_err(explain)?;
    let roots = Roots::of_uninstall(context, &outcome.report.roots, &requests);
    Ok(Reply::new(Removal::new(outcome, roots), None))
}

fn folder(
    process: &Process,
    named: Option<&Path>,
    variable: Variable,
    default: Option<PathBuf>,
) -> Result<PathBuf, Failure> {
    let lost = |cause: &dyn std::fmt::Display| {
        Failure::new(Code::NoHome, cause)
            .advise(format_args!("set `{}` to an absolute path", variable.name()))
    };
    match named.or(process.variable(variable).map(Path::new)) {
        Some(named) => Ok(process.absolute(named).map_err(|e| lost(&e))?.components().collect()),
        None => default.ok_or_else(|| lost(&"there is no home folder to install into")),
    }
}

fn bin_dir(process: &Process, flag: Option<&Path>) -> Result<PathBuf, Failure> {
    folder(process, flag, Variable::BinDir, default_bin_dir(process))
}

fn default_bin_dir(process: &Process) -> Option<PathBuf> {
    Some(process.dirs.home.as_ref()?.join(".local").join("bin"))
}

fn releases_dir(
    context: &Context<'_>,
    bin: &Path,
    receipt: Option<&Receipt>,
) -> Result<PathBuf, Failure> {
    let recorded = receipt.map(|receipt| receipt.releases_dir.clone());
    let is_usual = default_bin_dir(context.process).as_deref() == Some(bin);
    let data = context.process.dirs.data.as_ref();
    let shared = data.map(|data| release::releases_dir(data, (!is_usual).then_some(bin)));
    let default = recorded.clone().or(shared);
    let wanted = folder(context.process, None, Variable::ReleasesDir, default)?;
    if let Some(recorded) = recorded.filter(|recorded| *recorded != wanted) {
        let message = format!(
            "the releases of this launcher stay in {}; uninstall first to move them",
            ticked(&recorded)
        );
        context.warn(message);
    }
    Ok(wanted)
}

/// Where updates will come from. An address that may hold a credential is not stored.
fn source(context: &Context<'_>) -> Option<Source> {
    let text = |variable| Some(context.process.text(variable)?.trim().to_owned());
    match text(Variable::ReleaseUrl) {
        Some(url) if !url.starts_with("file:") && url.contains(['@', '?']) => {
            let message = "`LOOPX_RELEASE_URL` may hold a credential, so it is not stored; set it for updates too";
            context.note(message.into());
            Some(Source::default())
        }
        Some(url) => Some(Source { repo: None, release_url: Some(url) }),
        None => Some(Source { repo: Some(text(Variable::Repo)?), release_url: None }),
    }
}

fn warn_of_rival(context: &Context<'_>, launcher: &Path) {
    let found = find_programs("loopx", context.process.search_path());
    if let Some(first) = found.first().filter(|first| resolve(first).ok() != resolve(launcher).ok())
    {
        let message =
            format!("{} comes earlier on `PATH` than {}", ticked(first), ticked(launcher));
        context.warn(message);
    }
}
