//! `loopx update apply --with-manager`: the package manager's upgrade, and then the new binary's hook.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use loopx_installer::update::{Package, PackageManager};
use loopx_platform::{release_own_file, shell_command};
use serde::Serialize;
use serde_json::Value;

use super::report::{Action, pass_notices_on, relay, show_roots};
use crate::context::Context;
use crate::settings::{BUILD, Variable};
use crate::ui::{Code, Failure, GOOD, Page, Reply, Report, ticked};

const HOOK: [&str; 2] = ["hook", "post-upgrade"];

#[derive(Serialize)]
struct Upgrade {
    action: Action,
    changed: bool,
    current_version: &'static str,
    /// The version that the manager left.
    target_version: Option<String>,
    manager: PackageManager,
    manager_command: String,
    /// What the new binary's `hook post-upgrade` gave.
    install: Option<Value>,
}

pub(super) fn run(
    context: &Context<'_>,
    action: Action,
    package: &Package,
    words: &[String],
) -> Result<Reply, Failure> {
    let words = [words, &away_from_pypi(context, package, words)?].concat();
    let (manager, line) = (package.manager, shell_command(&words));
    let mut upgrade = Upgrade {
        action,
        changed: false,
        current_version: BUILD.version,
        target_version: None,
        manager,
        manager_command: line.clone(),
        install: None,
    };
    if action != Action::Apply {
        return Ok(Reply::new(upgrade, None));
    }
    release_own_file().map_err(|error| {
        let cause = format!("{manager} cannot replace this program while it runs: {error}");
        Failure::new(Code::Io, cause).try_running("to upgrade it yourself", line.clone())
    })?;
    // Stdout is for our own result.
    let ended = Command::new(&words[0]).args(&words[1..]).stdout(io::stderr()).status();
    let cause = match ended {
        Ok(status) => {
            (!status.success()).then(|| format!("{manager} did not upgrade loopx ({status})"))
        }
        Err(error) => Some(format!("cannot run `{}`: {error}", words[0])),
    };
    if let Some(cause) = cause {
        return Err(Failure::new(Code::ManagerFailed, cause)
            .try_running("the skills were not touched; to try that step yourself", line));
    }
    let info = ask(&package.program, ["self", "info"])?;
    let mut hook = ask(&package.program, HOOK)?;
    pass_notices_on(&mut hook, context.console);
    upgrade.target_version = info["version"].as_str().map(str::to_owned);
    upgrade.changed = hook["changed"] == true
        || info["version"] != BUILD.version
        || info["revision"].as_str() != BUILD.revision;
    let failure = relay(&hook);
    upgrade.install = Some(hook);
    Ok(Reply::new(upgrade, failure))
}

/// The flags that keep a Python installer from asking PyPI. loopx is not published there, so a
/// package of its name would be someone else's, and the highest version wins.
fn away_from_pypi(
    context: &Context<'_>,
    package: &Package,
    words: &[String],
) -> Result<Vec<String>, Failure> {
    use PackageManager::{Pip, Pipx, Uv};
    use Variable::{PipFindLinks, PipIndexUrl, UvDefaultIndex, UvFindLinks, UvIndexUrl};
    let manager = package.manager;
    let (folder, indexes): (_, &[_]) = match manager {
        Uv => (UvFindLinks, &[UvDefaultIndex, UvIndexUrl]),
        Pip | Pipx => (PipFindLinks, &[PipIndexUrl]),
        _ => return Ok(Vec::new()),
    };
    let mut settings = package.record.clone();
    if manager == Pip
        && let Ok(listed) = Command::new(&words[0]).args(["-m", "pip", "config", "list"]).output()
    {
        settings += &String::from_utf8_lossy(&listed.stdout);
    }
    // An extra index is asked beside PyPI.
    let settings = settings.replace("extra-index-url", "");
    let is_set = |variable: &Variable| context.process.variable(*variable).is_some();
    let has_folder = is_set(&folder) || settings.contains("find-links");
    let has_index = indexes.iter().any(is_set)
        || ["index-url", "index = ["].iter().any(|key| settings.contains(key));
    let advice = match (manager, has_folder) {
        // A flag for pip would take the place of those that pipx recorded.
        (Pipx, true) if settings.contains("--no-index") => return Ok(Vec::new()),
        (Pip | Uv, true) => return Ok(vec!["--no-index".into()]),
        (_, false) if has_index => return Ok(Vec::new()),
        (Pipx, _) => "install it again with `pipx install --force --pip-args=\"--no-index \
                      --find-links FOLDER\" loopx-rs`, and run `loopx hook post-upgrade`"
            .to_owned(),
        _ => format!(
            "set `{}` to the folder with the newer wheel, or `{}` to your own index",
            folder.name(),
            indexes[0].name()
        ),
    };
    let cause =
        format!("{manager} would look for `loopx-rs` on PyPI, where this program is not published");
    Err(Failure::new(Code::NoUpdateSource, cause).advise(advice))
}

fn ask(program: &Path, words: [&str; 2]) -> Result<Value, Failure> {
    let output = Command::new(program).args(words).arg("--json").stderr(Stdio::inherit()).output();
    output.and_then(|it| Ok(serde_json::from_slice(&it.stdout)?)).map_err(|error| {
        let cause = format!("after the upgrade, {} does not answer: {error}", ticked(program));
        Failure::new(Code::ReleaseUnusable, cause).try_running(
            "once it runs, refresh the skills",
            shell_command(["loopx"].iter().chain(&HOOK)),
        )
    })
}

impl Report for Upgrade {
    fn show(&self, page: &mut Page) {
        let Self { current_version: current, manager, manager_command, .. } = self;
        let (Some(hook), Some(target)) = (&self.install, &self.target_version) else {
            return page.line(format_args!(
                "Would run `{manager_command}`, and then refresh the bundled skills"
            ));
        };
        if target == current {
            page.line(format_args!(
                "{manager} found no other version, so loopx stays at {current}"
            ));
        } else {
            page.labelled(
                GOOD,
                "Updated",
                format_args!(" loopx from {current} to {target}, with {manager}"),
            );
        }
        if hook["changed"] == true {
            show_roots(hook, page);
        }
    }
}
