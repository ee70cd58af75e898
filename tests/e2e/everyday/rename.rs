//! `loopx skills add --as`.

use serde_json::json;

use super::laptop;
use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{DATA, Home};

const GREEN: &str = "app/.agents/skills/green";

#[test]
fn two_skills_of_one_name_live_together_through_updates() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    home.skill("other/tea", "green one");
    let other = Repo::new(&home, "other");
    other.commit();
    app.json(&format!("add {}", pack.url()), 0);
    let add = format!("add {}", other.url());
    assert!(app.json(&add, 1)["hint"].as_str().unwrap().contains("--as"));
    app.refuses(&format!("add {} --as green", pack.url()), "invalid_source");
    app.refuses(&format!("add {} -s tea --as jam", pack.url()), "origin_conflict");
    assert_eq!(app.skills(&format!("{add} --as green"), 0), "green created");
    assert_eq!(app.lock()["renamed"], json!({"green": "tea"}));
    assert!(home.read(&format!("{GREEN}/SKILL.md")).starts_with("---\nname: green\n"));
    home.write(&format!("{GREEN}/notes.md"), "mine");
    app.json("accept green", 0);

    for (body, line) in [("green two", "update green"), ("green three", &*add)] {
        home.skill("other/tea", body);
        other.commit();
        assert_eq!(app.skills("outdated", 0), "green outdated, jam current, tea current");
        assert_eq!(app.skills(line, 0), "green merged");
    }
    Repo::new(&home, "app").git("add loopx-skills.lock loopx-skills.green.patch");
    home.sh("git -C app checkout-index --all --prefix=../clone/").exits(0);
    home.delete(&format!("{DATA}/loopx-rs/sources"));
    Project::new(&home, "clone").json("sync --frozen", 0);
    assert_eq!(
        home.read("clone/.agents/skills/green/SKILL.md"),
        home.read(&format!("{GREEN}/SKILL.md"))
    );

    app.json("remove green", 0);
    assert_eq!(app.lock()["schema_version"], "loopx_skills_lock_v1");
    app.json("prune", 0);
    app.json("rollback --to 2", 0);
    assert!(home.read(&format!("{GREEN}/SKILL.md")).contains("green one"));
    app.reads("verify", 0);
}

#[test]
fn both_sides_of_a_clash_in_one_source_can_be_had() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    home.skill("pack/extra/tea", "green");
    pack.commit();
    let add = format!("add {}", pack.url());
    app.json(&add, 0);
    app.json(&format!("{add} --path extra --as green"), 0);
    assert_eq!(app.skills(&add, 0), "jam unchanged, tea unchanged");
    home.delete("app/.agents");
    app.json("sync --frozen", 0);
    assert!(home.read(&format!("{GREEN}/SKILL.md")).ends_with("green\n"));
    assert!(home.read("app/.agents/skills/tea/SKILL.md").contains("one"));
}
