//! `loopx skills init` and `link`.

use serde_json::json;

use super::{git_status, laptop};
use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::Home;
use crate::support::tree::untouched;

#[test]
fn init_writes_one_file_that_passes_lint_and_never_overwrites() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    let started = app.json("init skills/green-tea", 0);
    assert_eq!(git_status(&home, "app"), "?? skills/green-tea/SKILL.md\n");
    assert_eq!(home.files("app/skills"), ["green-tea/SKILL.md"]);
    assert_eq!(started["next_command"], "loopx skills link skills/green-tea");
    assert_eq!(app.json("lint", 0)["findings"], json!([]));
    app.refuses("init skills/green-tea", "already_exists");
    assert_eq!(app.json("init 'Green Tea'", 2)["hint"], "call it `green-tea`");
}

#[test]
fn a_linked_folder_is_live_and_no_command_touches_it() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    home.write(".kiro/settings", "");
    home.skill("app/skills/tea", "first");
    assert_eq!(
        app.json("link skills/tea", 0)["hosts"],
        json!(["claude-code", "codex", "kiro-cli"])
    );
    assert_eq!(app.lock()["links"], json!({"tea": {"path": "skills/tea"}}));
    home.skill("app/skills/tea", "second");
    let folder = untouched(&home.path("app/skills"));
    assert!(home.read("app/.claude/skills/tea/SKILL.md").contains("second"));
    app.reads("verify --strict", 0);
    app.json("sync --frozen", 0);
    assert!(home.read("app/.kiro/skills/tea/SKILL.md").contains("second"));
    assert_eq!(app.reads("sync", 0)["changed"], false);
    for line in [
        "update tea",
        "accept tea",
        "diff tea",
        &format!("add {} -s tea --force --adopt", pack.url()),
    ] {
        app.refuses(line, "linked");
    }
    assert_eq!(app.skills(&format!("add {} --force", pack.url()), 0), "jam created");
    for line in [
        "disable tea",
        "enable tea",
        "remove --all --force",
        "rollback",
        "rollback --to 1",
        "remove tea",
        "prune --all",
    ] {
        app.json(line, 0);
        assert_eq!(untouched(&home.path("app/skills")), folder, "{line}");
    }
    assert_eq!(git_status(&home, "app"), "?? loopx-skills.lock\n?? skills/tea/SKILL.md\n");
}

#[test]
fn links_travel_with_a_clone_and_go_when_a_colleague_drops_them() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    home.skill("app/.agents/skills/own", "");
    home.skill("app/skills/tea", "");
    home.skill("private/rum", "");
    home.write(
        "app/.gitignore",
        ".claude\n.agents/skills/tea\n.agents/skills/rum\n.loopx-skills.json\n",
    );
    for folder in [".agents/skills/own", "skills", "../private/rum"] {
        app.json(&format!("link {folder}"), 0);
    }
    Repo::new(&home, "app").commit();
    home.sh("git clone -q app far/clone").exits(0);
    let clone = Project::new(&home, "far/clone");
    assert_eq!(clone.json("sync --frozen", 1)["failed_sources"][0]["skills"], json!(["rum"]));
    assert!(
        ["own", "tea"]
            .iter()
            .all(|it| home.has(&format!("far/clone/.claude/skills/{it}/SKILL.md")))
    );
    app.json("remove own tea rum", 0);
    Repo::new(&home, "app").commit();
    home.sh("git -C far/clone pull -q").exits(0);
    clone.refuses("verify", "out_of_sync");
    clone.json("sync --frozen", 0);
    assert_eq!(std::fs::read_dir(home.path("far/clone/.claude/skills")).unwrap().count(), 0);
    assert_eq!(git_status(&home, "far/clone"), "");
    assert!(home.has("far/clone/.agents/skills/own/SKILL.md"));
}

#[test]
fn a_link_takes_the_place_of_an_installed_copy_but_not_of_its_edits() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    app.json("add ../pack --copy", 0);
    home.write("app/.agents/skills/tea/notes.md", "my words");
    assert_eq!(app.skills("link ../pack", 1), "jam updated, tea preserved_modified");
    assert!(home.path("app/.claude/skills/jam").is_symlink());
    app.is_led_out("link ../pack/skills/tea", "preserved_modified");
    assert!(app.keeps("my words"));
    app.json("remove --all", 0);
    app.json(&format!("add {}", pack.url()), 0);
    app.is_led_out("link .agents/skills/tea", "origin_conflict");
    app.json("remove --all --force", 0);
    assert_eq!(app.skills("list", 0), "tea unchanged");
}

#[test]
fn a_link_that_would_loop_or_reach_personal_skills_is_refused() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    home.skill("app", "");
    assert!(app.refuses("link .", "invalid_source").contains("circle"));
    app.json("link . --global", 0);
    home.skill(".claude/skills/private", "");
    home.link("app/inner", home.path(".claude/skills/private"));
    let lock = json!({"schema_version": "loopx_skills_lock_v2", "skills": {}, "links": {"x": {"path": "inner"}}});
    home.write("app/loopx-skills.lock", lock.to_string());
    app.refuses("sync", "invalid_skills_dir");
}

#[test]
fn force_spares_a_linked_folder_that_lies_under_another_name() {
    let home = Home::new();
    home.write(".claude/skills/tea/SKILL.md", "---\nname: jam\ndescription: mine\n---\n");
    home.skill("pack/tea", "theirs");
    home.json("skills link .claude/skills/tea -g", 0);
    home.json("skills add pack -g --force", 1);
    assert!(home.read(".agents/skills/jam/SKILL.md").contains("mine"));
}

#[test]
fn a_file_name_in_lowercase_is_named_as_the_flaw() {
    let home = Home::new();
    home.write("tea/skill.md", "---\nname: tea\ndescription: mine\n---\n");
    let run = home.loopx("skills link tea -g").exits(0).transcript();
    assert!(run.contains("is spelled `skill.md`"), "{run}");
}
