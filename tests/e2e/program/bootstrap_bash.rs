//! `curl … | bash`.

use std::process::{Command, Stdio};
use std::{env, fs};

use crate::fixtures::bootstrap_site::{LAUNCHER, Site, archive, as_newcomer, says, script};
use crate::fixtures::server::Fault;
use crate::support::home::{CODEX_ROOT, Home};
use crate::support::needs::need_to_run;
use crate::support::tree::untouched;

const SCRIPT: &str = "install-from-github.sh";

/// Checks that a new login shell finds `loopx` in `folder`, and that it is healthy.
#[track_caller]
fn is_ready_after_login(home: &Home, folder: &str) {
    let login = |line| {
        home.run(as_newcomer(home, "bash").args(["-lc", line]).env("HOME", home.path(folder)))
    };
    says(login("command -v loopx").exits(0), &format!("{folder}/{LAUNCHER}\n"));
    // `ok` is true in an empty home too, so check `ready`.
    let report = login("loopx doctor --json").json(0);
    assert_eq!(report["skill_readback"]["ready"], true);
    assert!(report["checks"].as_array().unwrap().iter().all(|it| it["ok"] == true), "{report:#}");
    login("loopx workflow-skills --check").exits(0);
}

/// The script on a machine that has wget and no curl.
fn with_wget(site: &Site, home: &Home) -> Command {
    let tools = site.path("tools");
    if fs::create_dir(&tools).is_ok() {
        let names = "awk bash chmod cut grep gzip head mktemp rm sed sha256sum shasum sleep tar tr uname wget";
        for name in names.split(' ') {
            let path = env::var_os("PATH").unwrap();
            let found = env::split_paths(&path).map(|it| it.join(name)).find(|it| it.exists());
            found.inspect(|tool| std::os::unix::fs::symlink(tool, tools.join(name)).unwrap());
        }
    }
    let mut command = site.shell(home, &format!("wget -qO- {}/{SCRIPT} | bash", site.server.url()));
    command.env("PATH", tools);
    command
}

#[test]
fn one_line_installs_and_a_second_run_changes_nothing() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    home.run(&mut site.one_line(&home)).exits(0);
    is_ready_after_login(&home, "");
    let before = untouched(&home.path(""));
    home.run(&mut site.one_line(&home)).exits(0);
    let after = untouched(&home.path(""));
    assert_eq!(after.1, before.1);
    assert!(after.0 == before.0);
}

#[test]
fn a_home_may_have_spaces_and_any_letters() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let odd = "Zoë's 家 $HOME";
    home.write(&format!("{odd}/tmp/keep"), "");
    let mut line = site.one_line(&home);
    line.env("HOME", home.path(odd)).env("TMPDIR", home.path(&format!("{odd}/tmp")));
    home.run(&mut line).exits(0);
    is_ready_after_login(&home, odd);
}

#[test]
fn a_bad_release_leaves_the_old_install() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    site.check_mishaps(&home, || site.one_line(&home));
}

#[test]
fn wget_does_as_well_as_curl() {
    let Some(()) = need_to_run(Command::new("wget").arg("--version")) else { return };
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    site.server.fail_times(&archive(), Fault::Status(503), 1);
    home.run(&mut with_wget(&site, &home)).exits(0);
    assert!(site.server.heads().iter().all(|head| head.contains("Wget")));
    is_ready_after_login(&home, "");
    site.check_mishaps(&home, || with_wget(&site, &home));
}

#[test]
fn only_what_is_transient_is_tried_again() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    site.server.fail_times("SHA256SUMS", Fault::Status(403), 1);
    says(home.run(&mut site.one_line(&home)).exits(1), "HTTP 403");
    site.server.fail_times("SHA256SUMS", Fault::Status(503), 1);
    site.server.fail_times(&archive(), Fault::Cut, 1);
    says(home.run(&mut site.one_line(&home)).exits(0), "HTTP 503; trying again");
    assert!(home.has(LAUNCHER));
}

#[test]
fn a_script_cut_at_any_line_does_nothing() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let text = fs::read_to_string(site.path(SCRIPT)).unwrap();
    let before = untouched(&home.path(""));
    for (end, _) in text.trim_end().match_indices('\n') {
        let mut cut = site.shell(&home, r#"printf %s "$TEXT" | bash"#);
        let run = home.run(cut.env("TEXT", &text[..=end]).env("TMPDIR", home.path("")));
        let only_comments = text[..end].lines().all(|line| line.starts_with('#'));
        assert_eq!(run.output.status.success(), only_comments, "{}", run.transcript());
    }
    assert_eq!(untouched(&home.path("")), before);
    assert!(site.server.requests().is_empty());
}

#[test]
fn two_installs_at_once_both_succeed() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let start = |()| site.one_line(&home).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    for child in [(), ()].map(start) {
        let output = child.unwrap().wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    is_ready_after_login(&home, "");
}

#[test]
fn one_archive_needs_its_digest() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    fs::copy(site.path(&archive()), site.path("a é.tgz")).unwrap();
    let mut line = site.one_line(&home);
    line.env("LOOPX_ARCHIVE_URL", format!("file://{}", site.path("a%20%C3%A9.tgz").display()));
    says(home.run(&mut line).exits(1), "set LOOPX_ARCHIVE_SHA256");
    assert!(!home.has(LAUNCHER));
    let sums = fs::read_to_string(site.path("SHA256SUMS")).unwrap();
    home.run(line.env("LOOPX_ARCHIVE_SHA256", sums[..64].to_uppercase())).exits(0);
    is_ready_after_login(&home, "");
}

#[test]
fn a_missing_or_unsafe_source_is_refused() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let mut bash = as_newcomer(&home, script(SCRIPT));
    says(home.run(&mut bash).exits(1), "set LOOPX_REPO or LOOPX_RELEASE_URL");
    says(home.run(bash.env("LOOPX_REPO", "no-owner")).exits(1), "not OWNER/NAME");
    // Both addresses would reach the test's server, if the script let them through.
    let address = site.server.address();
    for url in [format!("http://localhost:secret@{address}"), address.to_string()] {
        let run = home.run(bash.env("LOOPX_RELEASE_URL", url));
        says(run.exits(1), "is not HTTPS");
        assert!(!run.transcript().contains("secret"));
    }
    assert!(site.server.requests().is_empty() && home.files("").is_empty());
}

#[test]
fn the_ark_command_fills_the_workspace_alone() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let line = format!(
        r"curl -fsSL \
  {}/{SCRIPT} \
  | env LOOPX_SKILLS_DIR={}/.agents/skills \
      LOOPX_ENTRY_HOST_SURFACE=ark-managed-agent \
      LOOPX_INSTALL_SLASH_COMMANDS=0 bash",
        site.server.url(),
        home.path("work").display()
    );
    home.write(".claude/settings.json", "{}");
    home.run(&mut site.shell(&home, &line)).exits(0);
    assert!(home.has("work/.agents/skills/.loopx-skill-install.json") && home.has(LAUNCHER));
    assert!(home.read("work/.agents/skills/loopx/SKILL.md").contains("ark-managed-agent"));
    assert!(!home.has(CODEX_ROOT));
    assert_eq!(home.files(".claude"), ["settings.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_temporary_folder_that_forbids_programs_is_passed_over() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let folder = tempfile::tempdir().unwrap();
    let Some(_mount) = crate::support::mounts::Mount::tmpfs(folder.path(), 64) else { return };
    crate::fixtures::bootstrap_site::succeeds(
        Command::new("mount").args(["-o", "remount,noexec"]).arg(folder.path()),
    );
    home.run(site.one_line(&home).env("TMPDIR", folder.path())).exits(0);
    is_ready_after_login(&home, "");
    assert!(home.files("").iter().all(|file| !file.starts_with("loopx-install.")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_temporary_folder_is_named() {
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let folder = tempfile::tempdir().unwrap();
    let Some(_mount) = crate::support::mounts::Mount::tmpfs(folder.path(), 64) else { return };
    says(home.run(site.one_line(&home).env("TMPDIR", folder.path())).exits(1), "may be full");
    assert!(home.files("").is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let Some(()) = need_to_run(Command::new("script").arg("--version")) else { return };
    let (Some(site), home) = (Site::new(), Home::new()) else { return };
    let line = format!("script -qec 'bash {}' /dev/null", site.path(SCRIPT).display());
    says(home.run(&mut site.shell(&home, &line)).exits(0), "## 100.0%");
    assert!(!home.run(&mut site.one_line(&home)).exits(0).transcript().contains('%'));
}
