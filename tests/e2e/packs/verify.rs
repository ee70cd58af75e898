//! `verify` passes only where every host would load what the lock file says, and `list` says which
//! skills differ from it.

use serde_json::{Value, json};

use crate::fixtures::project::Project;
use crate::support::home::Home;

const LINK: &str = "app/.claude/skills/tea";

/// A project with `tea` added. Claude Code is not installed, so it gets the skill only if `flags`
/// name it.
fn app<'a>(home: &'a Home, flags: &str) -> Project<'a> {
    home.skill("app/pack/tea", "1");
    home.write(".claude/settings.json", "{}");
    let app = Project::new(home, "app");
    app.json(&format!("add pack {flags}"), 0);
    home.delete(".claude");
    app.reads("verify --strict", 0);
    app
}

fn reasons(result: &Value) -> Vec<&str> {
    result["mismatches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["reason"].as_str().unwrap())
        .collect()
}

#[test]
fn other_content_in_a_hosts_folder_fails_whether_or_not_the_host_is_here() {
    let arrangements: [fn(&Home); 3] = [
        |home| home.skill(LINK, "OTHER"),
        |home| home.link(LINK, "../../other/tea"),
        |home| home.link(LINK, "nowhere"),
    ];
    for flags in ["", "--host claude-code"] {
        for arrange in arrangements {
            let home = Home::new();
            let app = app(&home, flags);
            home.skill("app/other/tea", "OTHER");
            home.delete(LINK);
            arrange(&home);
            assert_eq!(reasons(&app.reads("verify", 1)), ["other_content"]);
            assert_eq!(app.is_led_out("verify", "out_of_sync"), "loopx skills sync --force");
        }
    }
}

#[test]
fn the_right_content_passes_however_it_is_reached() {
    let home = Home::new();
    let app = app(&home, "--host claude-code");
    home.delete(LINK);
    home.skill(LINK, "1");
    app.reads("verify", 0);
    home.delete(LINK);
    home.link(LINK, "../../pack/tea");
    app.reads("verify", 0);
}

#[test]
fn a_namesake_in_a_folder_that_is_searched_but_not_served_fails() {
    for folder in [".claude", ".codex", ".gemini", ".opencode"] {
        let home = Home::new();
        let app = app(&home, "--host codex");
        home.skill(&format!("app/{folder}/skills/tea"), "OTHER");
        assert_eq!(reasons(&app.reads("verify", 1)), ["shadowed"], "{folder}");
    }
}

#[test]
fn a_host_that_was_taken_off_a_skill_may_have_its_own() {
    let home = Home::new();
    let app = app(&home, "");
    app.json("remove tea --host claude-code", 0);
    home.link(LINK, "../../.agents/skills/tea");
    assert_eq!(reasons(&app.reads("verify", 1)), ["unwanted"]);
    assert_eq!(app.is_led_out("verify", "out_of_sync"), "loopx skills sync");
    home.skill(LINK, "For Claude alone.");
    home.skill("app/skills/tea", "No host here reads this folder.");
    app.reads("verify", 0);
}

#[test]
fn a_source_in_the_project_that_has_moved_on_fails() {
    let home = Home::new();
    let app = app(&home, "");
    home.skill("app/pack/tea", "2");
    app.reads("list", 0);
    assert_eq!(app.is_led_out("verify", "digest_mismatch"), "loopx skills update tea");

    let pack = || _ = home.sh("tar -czf app/mint.tar.gz mint").exits(0);
    home.skill("mint", "1");
    pack();
    app.json("add mint.tar.gz", 0);
    home.skill("mint", "2");
    pack();
    app.is_led_out("verify", "digest_mismatch");

    home.delete("app/pack");
    assert_eq!(app.is_led_out("verify", "invalid_source"), "loopx skills remove tea");

    // A source outside the project is not checked, since a clone would not have it anyway.
    home.skill("outside/sage", "1");
    app.json("add ../outside", 0);
    home.skill("outside/sage", "2");
    app.reads("verify", 0);
}

#[test]
fn strict_fails_on_every_skill_outside_the_lock_file() {
    let home = Home::new();
    let app = app(&home, "");
    for folder in
        [".agents/skills/own", ".agents/skills/group/deep", ".claude/skills/x", ".codex/skills/y"]
    {
        home.skill(&format!("app/{folder}"), "Mine.");
    }
    home.skill("app/.agents/skills/tea/node_modules/z", "Inside a locked one.");
    home.link("app/.claude/skills/own", "../../.agents/skills/own");
    app.reads("verify", 0);
    let error = app.refuses("verify --strict", "not_locked");
    assert!(error.starts_with("`deep`, `own`, `x`, `y`, `z`: "), "{error}");
}

#[test]
fn list_marks_what_is_patched_conflicted_or_off_the_lock() {
    let home = Home::new();
    let app = app(&home, "");
    let marks = || {
        let skill = app.reads("list", 0)["skills"][0].take();
        ["patched", "conflicted", "off_lock"]
            .into_iter()
            .filter(|key| skill[key] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!(marks(), [""; 0]);
    home.skill("app/.agents/skills/tea", "mine");
    app.json("accept tea", 0);
    home.skill("app/pack/tea", "theirs");
    app.json("update", 1);
    assert_eq!(marks(), ["patched", "conflicted"]);
    assert!(app.run("list").transcript().contains("/pack (patched; conflicted)\n"));
    app.json("update --force", 0);
    home.skill("app/.agents/skills/tea", "mine again");
    assert_eq!(marks(), [""; 0]);
    app.edit_lock(|skills| skills["tea"]["digest"] = json!("0".repeat(64)));
    assert_eq!(marks(), ["off_lock"]);
    home.delete("app/.agents");
    assert_eq!((marks(), app.skills("list", 0)), (vec!["off_lock"], "tea missing".into()));
}

#[test]
fn a_lock_file_that_is_gone_is_named() {
    let home = Home::new();
    let app = app(&home, "");
    home.delete("app/loopx-skills.lock");
    app.refuses("verify", "lock_missing");
}

#[test]
fn an_added_gitignore_hides_nothing_at_any_depth() {
    let home = Home::new();
    let app = app(&home, "--host claude-code");
    home.write("app/.agents/skills/tea/.pytest_cache/.gitignore", "*\n");
    app.reads("verify --strict", 0);
    home.write("app/.agents/skills/tea/scripts/.gitignore", "*\n");
    home.write("app/.agents/skills/tea/scripts/run.sh", "added");
    app.refuses("verify", "drift");
}

#[cfg(unix)]
#[test]
fn a_source_outside_the_project_is_verified_where_a_host_loads_it() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    let app = Project::new(&home, "app");
    app.json("add ../pack --host claude-code", 0);
    home.skill("pack/tea", "2");
    app.reads("verify --strict", 0);
    home.delete(LINK);
    home.link(LINK, home.path("pack/tea"));
    assert_eq!(reasons(&app.reads("verify", 1)), ["source_changed"]);
    app.run("update");
    app.reads("verify", 0);
}

#[test]
fn personal_skills_are_verified_in_every_folder_that_a_host_searches() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skill(".codex/skills/.system/comes-with-codex", "1");
    let app = Project::new(&home, "app");
    app.json("add ../pack --global", 0);
    app.json("verify --global --strict", 0);
    home.skill(".codex/skills/tea", "other");
    assert_eq!(reasons(&app.json("verify --global", 1)), ["shadowed"]);
}

#[test]
fn a_missing_copy_is_out_of_sync_as_a_missing_link_is() {
    let home = Home::new();
    let app = app(&home, "--host claude-code --copy");
    home.delete(LINK);
    app.refuses("verify", "out_of_sync");
    app.json("sync", 0);
    app.reads("verify", 0);
}
