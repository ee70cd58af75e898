//! The lock file, with folders as sources.

use serde_json::json;

use crate::fixtures::bundle::{BUNDLED, INSTALL, visible};
use crate::fixtures::project::{LOCK, Project};
use crate::fixtures::versions::release;
use crate::support::home::{Home, ROOT, statuses};
use crate::support::tree::contents;

fn app(home: &Home) -> Project<'_> {
    home.skill("app/pack/tea", "Version 1.");
    home.skill("app/pack/coffee", "Version 1.");
    Project::new(home, "app")
}

#[test]
fn what_left_the_lock_goes_and_everything_else_stays() {
    let home = Home::new();
    let app = app(&home);
    app.refuses("sync", "lock_missing");
    home.skill("app/pack/cocoa", "Version 1.");
    app.json("add pack --host claude-code", 0);
    assert_eq!(app.lock()["skills"]["tea"]["source"], "pack");
    home.json(&format!("{INSTALL} --skills-dir app/{ROOT}"), 0);
    home.skill("app/.agents/skills/mine", "Mine.");
    home.write("app/.agents/skills/cocoa/notes.md", "Mine.");
    app.edit_lock(|skills| skills.retain(|name, _| name == "tea"));
    let lock = home.read("app/loopx-skills.lock");

    app.refuses("verify", "out_of_sync");
    let synced = app.skills("sync --frozen", 1);
    assert_eq!(synced, "cocoa preserved_modified, coffee removed, tea unchanged");
    assert_eq!(visible(&home.path("app/.claude/skills")), ["cocoa", "tea"]);
    assert_eq!(app.skills("sync --frozen --force", 0), "cocoa removed, tea unchanged");
    let staying = [BUNDLED, &["mine", "tea"]].concat();
    assert_eq!(visible(&home.path("app/.agents/skills")), staying);
    assert_eq!(home.read("app/loopx-skills.lock"), lock);
    app.reads("verify", 0);
}

#[test]
fn each_command_is_undone_in_every_root_and_in_the_lock() {
    for copy in ["", "--copy"] {
        let home = Home::new();
        let app = app(&home);
        let undone = |line: &str| {
            let before = app.state();
            app.reads(&format!("{line} --dry-run"), 0);
            app.json(line, 0);
            let after = app.state();
            assert_ne!(after, before, "{line}");
            app.json("rollback", 0);
            assert_eq!(app.state(), before, "{line}");
            app.json(line, 0);
            assert_eq!(app.state(), after, "{line}");
        };
        undone(&format!("add pack --host codex --host claude-code {copy}"));
        home.skill("app/pack/tea", "Version 2.");
        undone("update");
        assert!(home.read("app/.claude/skills/tea/SKILL.md").contains("Version 2."));
        home.delete("app/.agents/skills/tea");
        undone("sync");
        undone("remove tea --host claude-code");
        undone("remove --all");
        assert_eq!(app.lock()["skills"], json!({}));
    }
}

#[test]
fn a_folder_that_changed_is_taken_by_update_and_never_by_sync() {
    let home = Home::new();
    let app = app(&home);
    app.json("add pack", 0);
    home.delete("app/.agents");
    home.skill("app/pack/tea", "Version 2.");
    app.refuses("sync", "digest_mismatch");
    assert_eq!(statuses(&app.reads("outdated", 0)), "coffee current, tea outdated");
    assert_eq!(app.skills("update", 0), "coffee created, tea created");

    // An edit blocks an update only if there is a new version, and the lock file keeps the
    // installed one.
    home.write("app/.agents/skills/tea/notes.md", "Mine.");
    assert_eq!(app.reads("update", 0)["changed"], false);
    home.skill("app/pack/tea", "Version 3.");
    assert_eq!(statuses(&app.reads("update", 1)), "coffee unchanged, tea preserved_modified");
}

#[test]
fn a_lock_that_cannot_be_read_is_never_taken_for_an_empty_one() {
    let home = Home::new();
    let app = app(&home);
    app.json("add pack --skill tea", 0);
    let good = home.read("app/loopx-skills.lock");
    for (text, code, cause) in [
        (format!("<<<<<<< HEAD\n{good}"), "lock_unreadable", "conflict marker on line 1"),
        (String::new(), "lock_unreadable", "it is empty"),
        (good.replace("_v1", "_v3"), "newer_format", "newer than this loopx reads"),
    ] {
        home.write("app/loopx-skills.lock", text);
        for line in ["add pack --force", "sync --force", "update", "remove --all", "verify"] {
            let error = app.refuses(line, code);
            assert!(error.contains(LOCK) && error.contains(cause), "{error}");
        }
    }
}

#[test]
fn personal_skills_have_their_lock_in_the_shared_folder() {
    let home = Home::new();
    release(&home, 1);
    home.write(".claude/settings.json", "{}");
    let elsewhere = Project::new(&home, "elsewhere");
    elsewhere.reads("add ../pack --global", 0);
    assert!(home.has(".agents/loopx-skills.lock") && !home.has(LOCK));
    home.delete(ROOT);
    home.delete(".claude/skills");
    elsewhere.reads("sync --frozen --global", 0);
    release(&home, 2);
    assert_eq!(home.skills("update tea", 0), "tea updated");
    assert_eq!(contents(&home.path(".claude/skills/tea")), contents(&home.path("pack/tea")));
}

#[test]
fn a_project_that_is_a_source_does_not_take_our_files_back_in() {
    for copy in ["", "--copy"] {
        let home = Home::new();
        home.skill("tea", "Brew.");
        home.skill("tea/.claude/skills/mine", "Mine.");
        let (tea, add) = (Project::new(&home, "tea"), format!("add . --host claude-code {copy}"));
        tea.json(&add, 0);
        home.write("tea/loopx-skills.coffee.patch", "");
        for line in [&add, "update"] {
            assert_eq!(tea.reads(line, 0)["changed"], false);
        }
        assert_eq!(
            home.files("tea/.agents/skills/tea"),
            [".claude/skills/mine/SKILL.md", "SKILL.md"]
        );
    }

    let home = Home::new();
    let app = app(&home);
    app.json("add . --host claude-code --copy", 0);
    home.delete("app/pack/coffee");
    assert_eq!(app.skills("add .", 0), "coffee removed, tea unchanged");
}
