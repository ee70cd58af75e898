//! `loopx skills disable` and `enable`.

use super::{git_status, laptop};
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, notices};

const TEA: &str = "app/.agents/skills/tea";

#[test]
fn a_disabled_skill_is_out_of_reach_and_comes_back_with_its_edits() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    app.json(&format!("add {}", pack.url()), 0);
    home.write(&format!("{TEA}/notes.md"), "mine");
    home.write(&format!("{TEA}/.env"), "secret");
    let (before, lock) = (app.state(), app.lock());
    assert_eq!(app.skills("disable tea", 0), "tea removed");
    assert!(!home.has(TEA) && !home.path("app/.claude/skills/tea").is_symlink());
    assert!(!git_status(&home, "app").contains("disabled"));
    assert_eq!(app.skills("disable tea", 0), "tea unchanged");
    assert_eq!(app.json("list", 0)["skills"][1]["disabled"], true);
    assert!(app.run("diff tea").transcript().contains("+mine"));
    app.reads("verify", 0);
    app.refuses("verify --strict", "disabled");
    app.refuses("accept tea", "disabled");
    app.refuses("remove tea", "preserved_modified");
    for line in ["sync --force", "update --force", &format!("add {} --force", pack.url())] {
        let result = app.reads(line, 0);
        assert_eq!(notices(&result), ["disabled on this machine, and so left alone: `tea`"]);
    }
    app.json("prune --all", 0);
    assert_eq!(app.lock(), lock);
    assert_eq!(app.skills("enable --all", 0), "tea restored");
    let mut after = app.state();
    after.retain(|path, _| !path.ends_with(".gitignore"));
    assert_eq!(after, before);
}

#[test]
fn a_skill_that_the_team_has_moved_on_meanwhile_is_merged_after_it_is_enabled() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    app.json(&format!("add {}", pack.url()), 0);
    let team = Repo::new(&home, "app");
    team.commit();
    home.write(&format!("{TEA}/notes.md"), "mine");
    app.json("disable tea", 0);
    home.skill("pack/skills/tea", "two");
    pack.commit();
    home.sh("git clone -q app other && cd other && loopx skills update").exits(0);
    Repo::new(&home, "other").commit();
    team.git("checkout -q .");
    team.git("pull -q ../other");
    assert!(notices(&app.json("enable tea", 0))[0].contains("another version of `tea`"));
    assert_eq!(app.skills("sync --merge", 0), "jam unchanged, tea merged");
    assert!(home.read(&format!("{TEA}/SKILL.md")).contains("two"));
    assert_eq!(home.read(&format!("{TEA}/notes.md")), "mine");
}

#[test]
fn a_disabled_skill_can_be_removed_and_a_hand_written_one_is_never_deleted() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    app.json(&format!("add {} --copy", pack.url()), 0);
    home.skill("app/.agents/skills/own", "my words");
    app.is_led_out("disable own", "not_installed");
    app.json("disable tea", 0);
    std::fs::rename(home.path("app"), home.path("moved")).unwrap();
    let app = crate::fixtures::project::Project::new(&home, "moved");
    app.json("remove tea own --force", 0);
    app.json("prune --all", 0);
    assert_eq!(app.skills("list", 0), "jam unchanged, own unmanaged");
    app.json("enable own", 0);
    assert!(home.read("moved/.agents/skills/own/SKILL.md").contains("my words"));
}

#[test]
fn an_edit_that_a_checkout_hides_is_named_and_comes_back() {
    let home = Home::new();
    home.skill("app/pack/tea", "theirs");
    home.json("skills add app/pack --project app", 0);
    crate::fixtures::repo::Repo::new(&home, "app").commit();
    home.skill("app/.agents/skills/tea", "mine");
    let run = home.loopx("skills disable tea --project app").exits(0).transcript();
    assert!(run.contains("do not commit that"), "{run}");
    home.sh("git -C app checkout -q .").exits(0);
    let run = home.loopx("skills verify --project app").exits(0).transcript();
    assert!(run.contains("`skills enable tea`"), "{run}");
    home.json("skills enable --all --project app", 0);
    assert!(home.read("app/.agents/skills/tea/SKILL.md").contains("mine"));
}

#[test]
fn an_edited_copy_stops_the_whole_disable() {
    let home = Home::new();
    home.skill("pack/tea", "theirs");
    home.json("skills add pack -g --host kiro-cli --host claude-code", 0);
    home.skill(".kiro/skills/tea", "mine");
    assert_eq!(home.json("skills disable tea -g", 1)["changed"], false);
    assert!(home.has(".claude/skills/tea/SKILL.md"));
}
