//! `irm … | iex`, under PowerShell 7, where the script picks this system's archive.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::fixtures::bootstrap_site::{LAUNCHER, Site, archive, as_newcomer, says, script};
use crate::fixtures::server::Fault;
use crate::support::home::{CODEX_ROOT, Home};
use crate::support::needs::need_to_run;

const SCRIPT: &str = "install-windows.ps1";

fn site() -> Option<Site> {
    need_to_run(Command::new("pwsh").arg("-Version"))?;
    Site::new()
}

fn pwsh(site: &Site, home: &Home, line: &str) -> Command {
    let mut command = as_newcomer(home, "pwsh");
    // The default view of an error wraps its message.
    let line = format!("trap {{ [Console]::Error.WriteLine($_); exit 1 }}; {line}");
    command.args(["-NoProfile", "-NonInteractive", "-Command", &line]);
    command.env("LOOPX_RELEASE_URL", site.server.url()).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    // PowerShell's own files stay out of the home.
    for variable in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        command.env(variable, site.path(variable));
    }
    command.envs(env::var_os("CROSS_RIG_DIR").map(|folder| ("CROSS_RIG_DIR", folder)));
    command
}

fn one_line(site: &Site) -> String {
    format!("irm {}/{SCRIPT} | iex", site.server.url())
}

#[test]
fn one_line_installs_through_a_transient_failure() {
    let (Some(site), home) = (site(), Home::new()) else { return };
    site.server.fail_times(&archive(), Fault::Status(503), 1);
    home.run(&mut pwsh(&site, &home, &one_line(&site))).exits(0);
    home.run(home.command(home.path(LAUNCHER)).args(["workflow-skills", "--check"])).exits(0);
}

#[test]
fn parameters_choose_the_folders_and_do_not_outlast_the_run() {
    let (Some(site), home) = (site(), Home::new()) else { return };
    let install = format!("& '{}' -InstallRoot app -BinDir 'my bïn'", site.path(SCRIPT).display());
    home.run(&mut pwsh(&site, &home, &format!("{install} -SkipSkills"))).exits(0);
    assert!(home.has("my bïn/loopx") && home.has("app/releases") && !home.has(CODEX_ROOT));
    let line = format!("{install} -SkillsDir '[skills]'; \"left: <$env:LOOPX_BIN_DIR>\"");
    says(home.run(&mut pwsh(&site, &home, &line)).exits(0), "left: <>");
    assert!(home.has("[skills]/loopx/SKILL.md") && !home.has(CODEX_ROOT));
}

#[test]
fn a_bad_release_leaves_the_old_install() {
    let (Some(site), home) = (site(), Home::new()) else { return };
    site.check_mishaps(&home, || pwsh(&site, &home, &one_line(&site)));
}

#[test]
fn a_failure_leaves_the_shell_open_and_as_it_was() {
    let (Some(site), home) = (site(), Home::new()) else { return };
    let line = format!("try {{ {} }} catch {{ \"$_ <$ErrorActionPreference>\" }}", one_line(&site));
    let mut shell = pwsh(&site, &home, &line);
    says(home.run(shell.env_remove("LOOPX_RELEASE_URL")).exits(0), "LOOPX_RELEASE_URL <Continue>");
    shell.env("LOOPX_RELEASE_URL", site.server.address().to_string());
    says(home.run(&mut shell).exits(0), "is not HTTPS");
    shell.env("LOOPX_ARCHIVE_URL", format!("{}/{}", site.server.url(), archive()));
    says(home.run(&mut shell).exits(0), "set LOOPX_ARCHIVE_SHA256");
}

#[test]
fn the_script_has_no_newer_syntax_and_no_cut_of_it_runs() {
    let (Some(site), home) = (site(), Home::new()) else { return };
    let checker =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/program/bootstrap_syntax.ps1");
    let check = |path: &Path| {
        let line = format!("& '{}' '{}'", checker.display(), path.display());
        let run = home.run(&mut pwsh(&site, &home, &line));
        String::from_utf8_lossy(&run.exits(0).output.stdout).into_owned()
    };
    assert_eq!(check(&script(SCRIPT)), "");
    home.write("newer.ps1", "$a ?? 1\n$IsLinux\n");
    let expected = "newer syntax: ??\nnot in 5.1: $IsLinux\nruns when cut at 7\n";
    assert_eq!(check(&home.path("newer.ps1")), expected);
}
