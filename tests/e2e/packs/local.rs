//! Files left by setting a skill up, such as `.env`, are no edits, and are never lost or shared.

use crate::fixtures::project::Project;
use crate::support::home::{Home, skill_text, statuses};

const TEA: &str = "app/.agents/skills/tea";
const LOCAL: [&str; 5] =
    [".env", ".venv/bin/python", "lib/node_modules/x/index.js", "cache/a/b", "lib/run.log"];

/// A project whose `tea` ignores `cache` and logs, and has every kind of local file.
fn set_up(home: &Home) -> Project<'_> {
    home.skill("app/pack/tea", "1");
    home.write("app/pack/tea/.gitignore", "\u{feff}/cache/\r\n*.log\r\n!keep.log\r\n");
    home.write("app/pack/tea/lib/run.js", "run");
    let app = Project::new(home, "app");
    app.json("add pack --host claude-code --copy", 0);
    for file in LOCAL {
        home.write(&format!("{TEA}/{file}"), "SECRET");
    }
    app
}

#[track_caller]
fn assert_local(home: &Home, text: &str) {
    for file in LOCAL {
        assert_eq!(home.read(&format!("{TEA}/{file}")), text, "{file}");
        assert!(!home.has(&format!("app/.claude/skills/tea/{file}")), "{file}");
    }
}

#[test]
fn they_are_no_drift_and_stay_through_every_change() {
    let home = Home::new();
    let app = set_up(&home);
    app.reads("verify", 0);
    assert_eq!(app.reads("diff", 0)["skills"], serde_json::json!([]));
    home.delete("app/.claude/skills/tea");
    app.json("sync --frozen", 0);
    for (version, line) in [("2", "update"), ("3", "add pack"), ("4", "update --force")] {
        home.skill("app/pack/tea", version);
        assert_eq!(app.json(line, 0)["kept"], serde_json::json!([]));
        assert_local(&home, "SECRET");
    }
    for (line, version) in [("rollback", "3"), ("rollback --to 3", "2"), ("rollback", "3")] {
        for file in LOCAL {
            home.write(&format!("{TEA}/{file}"), line);
        }
        app.json(line, 0);
        assert_eq!(home.read(&format!("{TEA}/SKILL.md")), skill_text("tea", version));
        assert_local(&home, line);
    }
}

#[test]
fn they_never_enter_a_patch_and_survive_a_merge() {
    let home = Home::new();
    let app = set_up(&home);
    home.write(&format!("{TEA}/keep.log"), "an edit");
    home.write(&format!("{TEA}/lib/cache/x"), "an edit too");
    home.skill("app/pack/tea", "2");
    assert_eq!(app.skills("update --merge", 0), "tea merged");
    app.json("accept tea", 0);
    let patch = home.read("app/loopx-skills.tea.patch");
    assert!(
        patch.contains("keep.log") && patch.contains("lib/cache/x") && !patch.contains("SECRET")
    );
    assert_local(&home, "SECRET");
    app.json("verify", 0);
}

#[test]
fn they_are_kept_when_the_skill_goes() {
    for line in ["remove tea", "rollback"] {
        let home = Home::new();
        let app = set_up(&home);
        assert_eq!(app.json(line, 0)["kept"].as_array().unwrap().len(), 1, "{line}");
        assert!(!home.has(TEA) && app.keeps("SECRET"), "{line}");
    }
}

#[test]
fn a_version_that_starts_to_ship_one_does_not_overwrite_it() {
    for shipped in [".env", ".env/example", "cache"] {
        let home = Home::new();
        let app = set_up(&home);
        home.write(&format!("app/pack/tea/{shipped}"), "shipped");
        assert_eq!(statuses(&app.reads("update", 1)), "tea preserved_modified");
        assert_eq!(app.skills("update --merge", 1), "tea conflicted");
        app.json("update --force", 0);
        assert_eq!(home.read(&format!("{TEA}/.venv/bin/python")), "SECRET");
        app.json("verify", 0);
        app.json("rollback", 0);
        assert_local(&home, "SECRET");
    }
}

#[test]
fn a_gitignore_of_the_users_own_hides_nothing_from_verify() {
    let home = Home::new();
    home.skill("app/pack/tea", "1");
    let app = Project::new(&home, "app");
    app.json("add pack", 0);
    home.write(&format!("{TEA}/.gitignore"), "*");
    home.write(&format!("{TEA}/extra.md"), "HIDDEN");
    app.refuses("verify", "drift");
    app.json("sync --force", 0);
    app.json("verify", 0);
    assert!(app.keeps("HIDDEN"));
}

#[cfg(unix)]
#[test]
fn links_and_modes_come_along_and_what_cannot_is_kept() {
    let home = Home::new();
    let app = set_up(&home);
    home.set_mode(&format!("{TEA}/.env"), 0o600);
    home.link(&format!("{TEA}/lib/node_modules/.bin/x"), "../x/index.js");
    home.sh(&format!("mkfifo {TEA}/cache/pipe")).exits(0);
    home.skill("app/pack/tea", "2");
    assert_eq!(app.json("update", 0)["kept"].as_array().unwrap().len(), 1);
    assert_eq!(home.mode(&format!("{TEA}/.env")), 0o600);
    assert!(home.path(&format!("{TEA}/lib/node_modules/.bin/x")).is_symlink());
}

#[cfg(unix)]
#[test]
fn sync_puts_back_what_a_gitignore_kept_out_of_the_commit() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.write("pack/tea/dist/run.js", "run");
    home.write("pack/tea/notes", "notes");
    home.write("app/.gitignore", "dist/\n");
    let (team, app) = (crate::fixtures::repo::Repo::new(&home, "app"), Project::new(&home, "app"));
    app.json("add ../pack --host claude-code --copy", 0);
    team.commit();
    team.git("clone --quiet . ../clone");
    let clone = Project::new(&home, "clone");
    assert_eq!(clone.json("accept tea", 0)["patch_file"], serde_json::Value::Null);
    assert_eq!(clone.is_led_out("verify", "out_of_sync"), "loopx skills sync");
    assert!(home.has("clone/.claude/skills/tea/dist/run.js"));

    // Deleting any other file is an edit. So is every deletion where the skills are not committed.
    home.delete("clone/.agents/skills/tea/notes");
    assert_eq!(clone.skills("sync", 1), "tea preserved_modified");
    home.write("app/.gitignore", "dist/\n.agents\n");
    home.delete(&format!("{TEA}/dist"));
    assert_eq!(app.skills("sync", 1), "tea preserved_modified");
}

#[cfg(unix)]
#[test]
fn an_ignored_file_that_a_pull_has_left_behind_is_no_edit() {
    let home = Home::new();
    home.write("app/.gitignore", "dist/\n");
    let (team, app) = (crate::fixtures::repo::Repo::new(&home, "app"), Project::new(&home, "app"));
    let publish = |version: &str| {
        home.skill("app/pack/tea", version);
        home.write("app/pack/tea/dist/run.wasm", format!("\0{version}"));
        home.write(&format!("app/pack/tea/dist/{version}.js"), version);
        team.git("add --force pack");
        app.json("add pack", 0);
        team.commit();
    };
    publish("1");
    team.git("clone --quiet . ../clone");
    let clone = Project::new(&home, "clone");
    clone.json("sync --frozen", 0);
    home.delete("app/pack/tea/dist");
    publish("2");
    team.git("-C ../clone pull --quiet");
    assert_eq!(clone.json("accept tea", 0)["patch_file"], serde_json::Value::Null);
    assert_eq!(clone.skills("sync --frozen", 0), "tea updated");
    assert_eq!(clone.state(), app.state());
    home.write("clone/.agents/skills/tea/dist/2.js", "mine");
    assert_eq!(clone.skills("sync --frozen", 1), "tea preserved_modified");
}

#[test]
fn what_the_project_keeps_out_of_commits_stays_out_of_the_patch() {
    for rules in ["*.local\n", "*.local\n.agents\n"] {
        let home = Home::new();
        let app = set_up(&home);
        home.write("app/.git/HEAD", "");
        home.write("app/.gitignore", rules);
        home.write(&format!("{TEA}/key.local"), "SECRET");
        home.write(&format!("{TEA}/notes"), "shared");
        assert_eq!(app.json("accept tea", 0)["left_out"], serde_json::json!(["key.local"]));
        let patch = home.read("app/loopx-skills.tea.patch");
        assert!(patch.contains("shared") && !patch.contains("SECRET"), "{patch}");
    }
}
