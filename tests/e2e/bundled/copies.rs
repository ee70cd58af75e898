//! Where no link can be made, Claude Code gets copies of the bundled skills.

use std::process::Command;

use serde_json::Value;

use crate::bundled::doctor_aliases::{CLAUDE, age, is_mended_by_the_hint, serve, status};
use crate::fixtures::builds::{self, CURRENT};
use crate::support::home::{CODEX_ROOT, Home, ROOT};
use crate::support::needs::need_to_run;
use crate::support::no_links::without_links_in;
use crate::support::tree::{contents, untouched};

const READY: &str = "ready_for_host_load";

#[track_caller]
pub(crate) fn without_links(home: &Home, line: &str, code: i32) -> Value {
    without_links_in(home, "", line, code)
}

fn with_copies() -> Option<Home> {
    need_to_run(Command::new("strace").args(["-o", "/dev/null", "true"]))?;
    let home = Home::new();
    home.write(".claude/settings.json", "{}");
    serve(&home, &CURRENT, true);
    assert!(!home.path(".claude/skills/loopx").is_symlink());
    assert_eq!(status(&home), READY);
    Some(home)
}

#[track_caller]
fn assert_copied_from(home: &Home, root: &str) {
    let entry = |root: &str| contents(&home.path(&format!("{root}/loopx")));
    assert_eq!(entry(CLAUDE), entry(root));
}

#[test]
fn self_install_makes_copies_and_self_uninstall_leaves_no_trace_of_them() {
    let Some(home) = with_copies() else { return };
    for path in [".claude/skills", ".claude/.loopx-work", ".codex", ".local"] {
        home.delete(path);
    }
    let root = without_links(&home, "self install --promote", 0)["roots"][0].take();
    assert_eq!(root["copies"], root["aliases"]);
    assert_copied_from(&home, CODEX_ROOT);
    home.json("self uninstall", 0);
    assert_eq!(home.files(".claude"), ["settings.json"]);
}

#[test]
fn every_upgrade_and_its_rollback_reach_the_copies() {
    let Some(home) = with_copies() else { return };
    let before = untouched(&home.path(""));
    assert_eq!(without_links(&home, "hook post-upgrade", 0)["changed"], false);
    assert_eq!(untouched(&home.path("")), before);
    for line in ["self install --refresh", "hook post-upgrade", "workflow-skills --install"] {
        age(&home, true);
        assert_eq!(status(&home), "loopx_version_mismatch");
        without_links(&home, line, 0);
        assert_eq!(status(&home), READY, "{line}");
        assert!(!home.has(".claude/skills/loopx-dropped"), "{line}");
    }
    without_links(&home, "skills rollback --skills-dir .codex/skills", 0);
    assert_eq!(status(&home), "loopx_version_mismatch");
    assert_copied_from(&home, CODEX_ROOT);
}

#[test]
fn the_copies_follow_a_move_and_no_other_root() {
    let Some(home) = with_copies() else { return };
    let before = untouched(&home.path(".claude"));
    without_links(&home, "workflow-skills --install --skills-dir work --cli-bin other", 0);
    without_links(&home, "workflow-skills --uninstall --skills-dir work", 0);
    assert_eq!(untouched(&home.path(".claude")), before);

    without_links(&home, "workflow-skills --install --skills-dir .agents/skills --cli-bin lx", 0);
    assert_copied_from(&home, ROOT);
    assert_eq!(status(&home), READY);
    without_links(&home, "workflow-skills --uninstall", 0);
    assert!(!home.has(".claude/skills/loopx"));
}

#[test]
fn links_that_cannot_be_moved_become_copies() {
    let Some(home) = with_copies() else { return };
    home.json("workflow-skills --uninstall", 0);
    serve(&home, &CURRENT, false);
    assert!(home.path(".claude/skills/loopx").is_symlink());
    without_links(&home, "workflow-skills --install --skills-dir .agents/skills", 0);
    assert!(!home.path(".claude/skills/loopx").is_symlink());
    assert_eq!(status(&home), READY);
}

#[test]
fn an_edited_copy_is_preserved_and_reported() {
    let Some(home) = with_copies() else { return };
    age(&home, true);
    home.write(".claude/skills/loopx/notes.md", "mine");
    let said = home.loopx("hook post-upgrade").exits(0).transcript();
    assert!(said.contains("preserved ~/.claude/skills/loopx (local edits)"), "{said}");
    let refused = home.json("workflow-skills --install", 1);
    assert_eq!(refused["installed"]["loopx"], "preserved_modified");
    home.json("workflow-skills --install --merge", 0);

    home.json("self install --promote", 0);
    let left = home.json("self uninstall", 0)["left"].take();
    assert_eq!(home.short(&left[0]["path"]), "~/.claude/skills/loopx");
    assert!(!left.to_string().contains("skills that you added"), "{left:#}");
    assert_eq!(home.read(".claude/skills/loopx/notes.md"), "mine");
    assert!(!home.has(".claude/skills/loopx-skills"));
}

#[test]
fn an_uninstall_takes_the_copies_and_leaves_those_of_packs() {
    let Some(home) = with_copies() else { return };
    home.skill("pack/tea", "Brew.");
    without_links(&home, "skills add --global ./pack", 0);
    let tea = untouched(&home.path(".claude/skills/tea"));
    without_links(&home, "workflow-skills --install --cli-bin lx", 0);
    without_links(&home, "skills sync --global", 0);
    assert_eq!(status(&home), READY);
    home.json("workflow-skills --uninstall", 0);
    assert!(!home.has(".claude/skills/loopx"));
    assert_eq!(untouched(&home.path(".claude/skills/tea")), tea);
    home.json("skills verify --global", 0);
}

#[test]
fn doctor_finds_each_fault_of_a_copy_and_its_hint_mends_it() {
    let Some(home) = with_copies() else { return };
    home.delete(".claude/skills/loopx");
    is_mended_by_the_hint(&home, "required_skills_missing");
    home.write(".claude/skills/loopx/notes.md", "mine");
    is_mended_by_the_hint(&home, "skill_digest_mismatch");
    // A build from before Claude Code got copies has upgraded only the real skills.
    age(&home, true);
    builds::install(&home, &CURRENT, loopx_manifests::readback::Owner::Cli);
    is_mended_by_the_hint(&home, "loopx_version_mismatch");
    home.delete(".codex");
    is_mended_by_the_hint(&home, "manifest_missing_or_invalid");
}

#[test]
fn a_host_that_scans_both_roots_has_a_duplicate_only_once_the_copy_differs() {
    let Some(home) = with_copies() else { return };
    home.skill("pack/tea", "Brew.");
    without_links(&home, "skills add --global ./pack", 0);
    without_links(&home, "workflow-skills --install --skills-dir .agents/skills", 0);
    let is_unique = || {
        let checks = home.json("doctor --agent-type opencode", 0)["checks"].take();
        let mut checks = checks.as_array().unwrap().iter();
        checks.find(|check| check["id"] == "duplicate_skill_names").unwrap()["ok"] == true
    };
    let names = CURRENT.skill_ids().into_iter().map(|id| id.to_string());
    let listed = |name: String| serde_json::json!({"location": home.path(&format!("{CLAUDE}/{name}/SKILL.md")), "name": name});
    let list: Value = names.chain(["tea".into()]).map(listed).collect();
    home.write("bin/opencode", format!("#!/bin/sh\necho '{list:#}'\n"));
    home.set_mode("bin/opencode", 0o755);
    let ask = || home.sh("PATH=$HOME/bin:$PATH loopx doctor --host opencode");
    assert!(is_unique());
    ask().exits(0);
    home.write(".claude/skills/loopx/notes.md", "mine");
    assert!(!is_unique());
    ask().exits(1);
}
