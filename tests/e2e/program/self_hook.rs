//! A package manager has replaced the binary.

use loopx_installer::bundled::Build;
use loopx_manifests::readback::Owner;

use crate::fixtures::builds::{CURRENT, earlier, install};
use crate::support::home::{Home, notices};
use crate::support::tree::untouched;

const SILENT: &str = "exit 0\n--- stdout\n--- stderr\n";

#[test]
fn the_hook_installs_into_no_new_root() {
    let home = Home::new();
    home.write(".codex/config.toml", "");
    let before = untouched(&home.path(""));
    let mut hook = home.loopx_command("hook post-upgrade");
    assert_eq!(home.run(hook.env("LOOPX_SKILLS_DIR", "work")).transcript(), SILENT);
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn the_hook_refreshes_what_is_installed_keeps_edits_and_then_is_silent() {
    let home = Home::new();
    for root in ["project", "named"] {
        install(&home, &earlier(), Owner::Cli);
        std::fs::rename(home.path(".codex/skills"), home.path(root)).unwrap();
    }
    install(&home, &earlier(), Owner::Cli);
    home.write(".codex/skills/loopx/notes.md", "mine");
    let mut hook = home.loopx_command("hook post-upgrade");
    let said = home.run(hook.env("LOOPX_SKILLS_DIR", "named")).exits(0).transcript();
    assert!(
        said.contains("preserved loopx (local edits)") && said.contains("removed loopx-dropped"),
        "{said}"
    );
    let status = |root| {
        home.json(&format!("doctor --skills-dir {root}"), 0)["skill_readback"]["status"].take()
    };
    assert_eq!(
        [".codex/skills", "named", "project"].map(status),
        ["skill_digest_mismatch", "ready_for_host_load", "loopx_version_mismatch"]
    );
    assert_eq!(home.run(&mut hook).transcript(), SILENT);
}

#[cfg(target_os = "linux")]
#[test]
fn a_person_is_told_of_stale_skills_and_a_program_is_not() {
    let home = Home::new();
    install(&home, &earlier(), Owner::Cli);
    let on_terminal =
        || home.command("script").args(["-qec", "loopx skills list", "/dev/null"]).output().ok();
    let Some(output) = crate::support::needs::need("`script`", on_terminal()) else { return };
    let note = "are from loopx 0.0.1; to refresh them: `loopx hook post-upgrade`";
    assert!(String::from_utf8_lossy(&output.stdout).contains(note));
    assert!(!home.loopx("skills list").transcript().contains(note));
    home.json("hook post-upgrade", 0);
    assert!(!String::from_utf8_lossy(&on_terminal().unwrap().stdout).contains("are from loopx"));
}

#[test]
fn skills_of_another_commit_are_stale_too_for_doctor_and_for_an_agent() {
    let home = Home::new();
    install(&home, &Build { revision: Some("0f1e2d3c"), ..CURRENT }, Owner::Cli);
    let told = notices(&home.json("start-goal --guided --goal-text Ship", 0));
    assert!(told[0].contains("are from another build of loopx"), "{told:?}");
    let check = || home.json("doctor", 0)["checks"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(check()["id"], "personal_skills_current");
    home.paste(&check()["fix"]);
    assert_ne!(check()["id"], "personal_skills_current");
    assert_eq!(notices(&home.json("status", 0)), [""; 0]);
}
