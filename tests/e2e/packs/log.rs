//! The record of a project: its log, `rollback --to`, and moving it.

use std::fs;

use serde_json::{Value, json};

#[cfg(unix)]
use crate::fixtures::project::LOCK;
use crate::fixtures::project::Project;
use crate::support::home::{DATA, Home, skill_text};

const LIVE: &str = "app/.agents/skills/tea/SKILL.md";

/// A project that has had each version of `tea` in turn, with a copy for Claude Code.
fn upgraded(home: &Home, versions: u32) -> Project<'_> {
    let app = Project::new(home, "app");
    for version in 1..=versions {
        home.skill("app/pack/tea", &version.to_string());
        app.json(if version == 1 { "add pack --host claude-code --copy" } else { "update" }, 0);
    }
    app
}

/// Each operation as `ID COMMAND SKILLS`.
fn log(app: &Project<'_>) -> Vec<String> {
    let line = |it: &Value| {
        assert!(it["at"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok(), "{it}");
        format!("{} {} {}", it["id"], it["command"], it["skills"]).replace('"', "")
    };
    app.reads("log", 0)["operations"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_log_lists_what_took_effect_newest_first() {
    let home = Home::new();
    assert_eq!(log(&Project::new(&home, "app")), [""; 0]);
    let app = upgraded(&home, 2);
    app.json("update", 0);
    home.skill("app/pack/mint", "1");
    app.json("add pack --dry-run", 0);
    app.json("add pack", 0);
    home.delete("app/.claude/skills/tea");
    app.json("sync --frozen", 0);
    app.json("rollback", 0);
    app.json("prune --all", 0);
    let expected =
        ["5 rollback [tea]", "4 sync [tea]", "3 add [mint]", "2 update [tea]", "1 add [tea]"];
    assert_eq!(log(&app), expected);
    assert!(app.run("log").transcript().contains("Z  update    tea\n1  "));
    assert_eq!(app.json("log --skills-dir x", 2)["error_code"], "usage");
}

#[test]
fn the_log_holds_the_last_hundred() {
    let home = Home::new();
    let app = upgraded(&home, 1);
    let entry = |id: u32| format!("app/.loopx-work/.top/log-v1/{id}");
    for id in 2..=100 {
        for name in home.files(&entry(1)) {
            home.write(
                &format!("{}/{name}", entry(id)),
                home.read(&format!("{}/{name}", entry(1))),
            );
        }
    }
    app.json("remove tea", 0);
    let log = log(&app);
    assert_eq!((log.len(), &*log[0], &*log[99]), (100, "101 remove [tea]", "2 add [tea]"));
    assert_eq!(
        app.refuses("rollback --to 1", "nothing_to_roll_back"),
        "the log has no operation 1; it goes from 2 to 101"
    );
}

#[test]
fn backups_serve_where_the_source_has_moved_on_and_the_refusal_says_where_they_end() {
    let home = Home::new();
    let app = upgraded(&home, 6);
    let newest = app.state();
    let refusal = app.refuses("rollback --to 1", "backup_unusable");
    assert!(refusal.contains("operation 1") && refusal.contains("`tea`"), "{refusal}");
    app.reads("rollback --to 3 --dry-run", 0);
    assert_eq!(app.skills("rollback --to 3", 0), "tea updated");
    for root in [".agents", ".claude"] {
        assert_eq!(home.read(&format!("app/{root}/skills/tea/SKILL.md")), skill_text("tea", "3"));
    }
    assert_eq!(app.reads("sync --frozen", 0)["changed"], false);
    assert_eq!(app.json("log", 0)["operations"][0]["to"], 3);
    // The base of that version came from a backup that has been evicted since.
    home.skill("app/.agents/skills/tea", "mine");
    assert!(app.reads("diff", 0)["skills"][0]["diff"].as_str().unwrap().ends_with("-3\n+mine\n"));
    home.skill("app/.agents/skills/tea", "3");
    app.json("rollback", 0);
    assert_eq!(app.state(), newest);
}

#[test]
fn an_edit_stops_it_only_where_the_skill_would_change() {
    let home = Home::new();
    home.skill("app/pack/mint", "1");
    let app = upgraded(&home, 2);
    home.write("app/.agents/skills/mint/notes", "stays");
    for root in [".agents", ".claude"] {
        let notes = format!("app/{root}/skills/tea/notes");
        home.write(&notes, "mine");
        assert!(app.refuses("rollback --to 1", "later_change").contains(root));
        home.delete(&notes);
    }
    home.write("app/.agents/skills/tea/notes", "forced away");
    app.edit_lock(|skills| {
        drop(skills.insert("by-hand".into(), json!({"kind": "folder", "source": "x"})))
    });
    app.json("rollback --to 1 --force", 0);
    assert_eq!(home.read(LIVE), skill_text("tea", "1"));
    assert_eq!(home.read("app/.agents/skills/mint/notes"), "stays");
    assert!(app.keeps("forced away") && app.keeps("by-hand"));
}

#[cfg(unix)]
#[test]
fn every_state_comes_back_from_the_source_once_no_backup_is_left() {
    let home = Home::new();
    let (pack, app) = (crate::fixtures::repo::Repo::new(&home, "pack"), Project::new(&home, "app"));
    let publish = |name: &str, last: &str| {
        home.skill(&format!("pack/{name}"), &format!("first\n\n\n{last}"));
        pack.commit();
    };
    let (add, mut states) = (format!("add {} --host claude-code", pack.url()), Vec::new());
    let mut run = |line: &str| {
        app.json(line, 0);
        states.push(app.state());
    };
    publish("tea", "1");
    run(&add);
    run("rollback");
    run(&add);
    home.write(LIVE, home.read(LIVE).replace("first", "mine"));
    run("accept tea");
    publish("tea", "2");
    publish("mint", "1");
    run(&add);
    run("remove mint --host claude-code");
    run("remove --all");
    for id in [4, 1, 5, 2, 6, 3, 7, 4] {
        app.json("prune --all", 0);
        if home.has(DATA) {
            home.delete(DATA);
        }
        app.json(&format!("rollback --to {id}"), 0);
        assert_eq!(app.state(), states[id - 1], "operation {id}");
        assert_eq!(home.has(&format!("app/{LOCK}")), id != 2);
    }
}

#[test]
fn a_project_that_has_moved_rolls_back_whole_and_never_used_the_data_folder() {
    let home = Home::new();
    let before = upgraded(&home, 1).state();
    home.skill("app/pack/tea", "2");
    Project::new(&home, "app").json("update", 0);
    fs::rename(home.path("app"), home.path("moved")).unwrap();
    let moved = Project::new(&home, "moved");
    // Naming just one of the project's skills folders still rolls all of them back.
    moved.json("rollback --skills-dir .claude/skills", 0);
    home.skill("moved/pack/tea", "1");
    assert_eq!(moved.state(), before);
    assert!(!home.has(DATA));
}

#[test]
fn a_rollback_whose_record_is_gone_changes_nothing() {
    let home = Home::new();
    let app = upgraded(&home, 2);
    home.delete("app/.loopx-work");
    app.refuses("rollback", "backup_unusable");
}

#[test]
fn the_parts_of_an_operation_are_evicted_together() {
    let home = Home::new();
    let app = upgraded(&home, 2);
    for version in ["1", "2", "3"] {
        home.skill("app/other/mint", version);
        app.json("add other --host codex", 0);
    }
    assert!(
        home.files("app/.claude/.loopx-work").iter().all(|file| !file.ends_with("record.json"))
    );
    assert_eq!(home.files("app/.loopx-work/.top/transactions").len(), 3);
}

#[cfg(unix)]
#[test]
fn a_rollback_in_a_copy_or_after_a_move_undoes_that_project_though_its_skills_lie_outside() {
    for carry in ["cp -a", "mv"] {
        let home = Home::new();
        home.write("shared/README", "");
        home.link("app/.agents", home.path("shared"));
        let app = upgraded(&home, 2);
        let lock = app.lock();
        home.sh(&format!("{carry} app other")).exits(0);
        let other = Project::new(&home, "other");
        other.json("rollback", 0);
        assert_ne!(other.lock(), lock, "{carry}");
        assert_eq!(home.read("other/.claude/skills/tea/SKILL.md"), skill_text("tea", "1"));
        assert!(carry == "mv" || app.lock() == lock);
    }
}

#[test]
fn a_rollback_passes_over_a_hosts_folder_that_was_deleted() {
    let home = Home::new();
    let app = upgraded(&home, 2);
    home.delete("app/.claude");
    app.json("rollback", 0);
    assert_eq!(home.read(LIVE), skill_text("tea", "1"));
}

#[cfg(unix)]
#[test]
fn going_back_leaves_a_link_of_the_users_where_a_skill_is_to_go() {
    let home = Home::new();
    let app = upgraded(&home, 1);
    home.skill("app/more/mint", "1");
    app.json("add more", 0);
    home.delete("app/.agents/skills/mint");
    home.link("app/.agents/skills/mint", "../../more/mint");
    app.json("rollback --to 1", 0);
    assert!(app.lock()["skills"]["mint"].is_null());
    assert!(home.path("app/.agents/skills/mint").is_symlink());
}
