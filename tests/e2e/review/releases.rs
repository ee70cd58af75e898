//! Ranges of versions, later releases, and the skills that are new in a pack.

use serde_json::{Value, json};

use super::{release, team};
use crate::support::home::Home;

fn versions(outdated: &Value, index: usize) -> String {
    let each = ["status", "current", "wanted", "latest"]
        .map(|key| outdated["skills"][index][key].as_str().unwrap_or("-"));
    each.join(" ")
}

fn news(result: &Value) -> String {
    let each = result["new_skills"].as_array().into_iter().flatten();
    let each = each.map(|it| {
        format!("{}<{}", it["name"], it["renamed_from"]).replace("<null", "").replace('"', "")
    });
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_range_follows_its_tags_and_moves_on_when_told() {
    let home = Home::new();
    let (app, pack) = team(&home);
    assert!(
        app.refuses(&format!("add '{}#^3'", pack.url()), "ref_not_found")
            .ends_with("newest is `v1.2.0`")
    );
    app.json(&format!("add {} --ref '^1.2' --host claude-code", pack.url()), 0);
    let jam = app.lock()["skills"]["jam"].clone();
    for tag in ["v1.10.0", "v2.0.0", "v3.0.0-rc.1"] {
        home.skill("pack/skills/tea", tag);
        release(&pack, tag);
    }
    assert_eq!(versions(&app.reads("outdated", 0), 1), "outdated v1.2.0 v1.10.0 v2.0.0");
    assert_eq!(app.skills("update", 0), "jam unchanged, tea updated");
    app.reads(&format!("add {}", pack.url()), 0);
    assert_eq!(
        (&app.lock()["skills"]["jam"], &app.lock()["tags"]),
        (&jam, &json!({"jam": "v1.2.0", "tea": "v1.10.0"}))
    );
    assert_eq!(app.lock()["schema_version"], "loopx_skills_lock_v2");
    app.refuses("outdated --exit-code", "outdated");
    app.json("update --latest", 0);
    assert_eq!(app.lock()["skills"]["tea"]["ref"], "^2.0.0");
    assert_eq!(app.lock()["skills"]["tea"]["hosts"], json!(["claude-code"]));
    app.reads("outdated --exit-code", 0);
    app.json("rollback --to 1", 0);
    assert_eq!(app.lock()["tags"]["tea"], "v1.2.0");
    app.json("update --ref main", 0);
    assert_eq!(app.lock()["schema_version"], "loopx_skills_lock_v1");
    assert!(home.read("app/.claude/skills/tea/SKILL.md").contains("rc.1"));
}

#[test]
fn a_pinned_tag_hears_of_a_later_one() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {} --ref v1.2.0", pack.url()), 0);
    home.skill("pack/skills/tea", "two");
    release(&pack, "v1.3.0");
    assert_eq!(versions(&app.reads("outdated --exit-code", 1), 1), "current v1.2.0 v1.2.0 v1.3.0");
    home.write("app/.agents/skills/tea/mine.md", "mine");
    assert_eq!(app.skills("update tea --latest", 1), "tea preserved_modified");
    assert_eq!(app.lock()["skills"]["tea"]["ref"], "v1.2.0");
    assert_eq!(app.skills("update tea --latest --merge", 0), "tea merged");
    assert_eq!(
        [&app.lock()["skills"]["jam"]["ref"], &app.lock()["skills"]["tea"]["ref"]],
        ["v1.2.0", "v1.3.0"]
    );
    home.skill("own/mint", "");
    app.json("add ../own", 0);
    app.reads("update --ref v1.3.0", 2);
}

#[test]
fn a_moved_tag_is_refused_under_a_range_too() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {} --ref '^1'", pack.url()), 0);
    home.skill("pack/skills/tea", "swapped");
    release(&pack, "v1.2.0");
    app.refuses(&format!("add {}", pack.url()), "tag_moved");
    app.is_led_out("update", "tag_moved");
    assert_eq!(app.lock()["skills"]["tea"]["ref"], "^1");
}

#[cfg(unix)]
#[test]
fn an_entry_leaves_a_commit_that_is_gone_or_has_other_modes() {
    let home = Home::new();
    let (app, pack) = team(&home);
    pack.git("tag -d v1.2.0");
    app.json(&format!("add {}", pack.url()), 0);
    home.set_mode("pack/skills/tea/SKILL.md", 0o755);
    let second = pack.commit();
    assert_eq!(app.skills("update", 0), "jam unchanged, tea updated");
    assert_eq!(app.lock()["skills"]["tea"]["revision"], second);
    pack.git("checkout -q --orphan squashed");
    let squashed = pack.commit();
    for line in ["branch -M main", "reflog expire --expire=now --all", "gc -q --prune=now"] {
        pack.git(line);
    }
    home.delete("app/.agents");
    home.delete(".local");
    app.is_led_out("sync", "commit_gone");
    assert_eq!(app.lock()["skills"]["jam"]["revision"], squashed);
}

#[test]
fn new_and_renamed_skills_are_named_and_taken_without_those_passed_over() {
    for is_git in [true, false] {
        let home = Home::new();
        let (app, pack) = team(&home);
        home.skill("pack/skills/declined", "");
        pack.commit();
        let source = if is_git { pack.url() } else { "../pack".into() };
        app.json(&format!("add {source} --skill tea jam --host claude-code"), 0);
        assert_eq!(news(&app.reads("outdated", 0)), "");
        home.delete("pack/skills/jam");
        home.skill("pack/skills/marmalade", "one");
        home.write("pack/skills/mint/SKILL.md", "---\nname: mint\ndescription: Grows fast.\n---\n");
        home.skill("pack/skills/tea", "two");
        pack.commit();
        for line in ["outdated", "update"] {
            assert_eq!(news(&app.json(line, 0)), "marmalade<jam mint", "{line} of {source}");
        }
        assert_eq!(
            app.skills("update --new", 0),
            "jam removed, marmalade created, mint created, tea unchanged"
        );
        assert!(home.has("app/.claude/skills/mint"));
        app.json("remove mint", 0);
        assert_eq!(app.skills("update --new", 0), "marmalade unchanged, tea unchanged");
    }
}

#[test]
fn an_edited_skill_stays_beside_its_successor() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {}", pack.url()), 0);
    home.write("app/.agents/skills/jam/mine.md", "mine");
    home.delete("pack/skills/jam");
    home.skill("pack/skills/marmalade", "one");
    pack.commit();
    assert_eq!(app.skills("update --new --force", 0), "marmalade created, tea unchanged");
    assert_eq!(home.read("app/.agents/skills/jam/mine.md"), "mine");
}

#[test]
fn a_rename_respects_copies_disabled_skills_and_given_names() {
    for (flags, expected) in [
        ("--copy --host claude-code", "marmalade created"),
        ("--as spread", "spread updated"),
        ("", ""),
    ] {
        let home = Home::new();
        let (app, pack) = team(&home);
        app.json(&format!("add {} --skill jam {flags}", pack.url()), 0);
        home.write("app/.claude/skills/jam/mine.md", "mine");
        flags.is_empty().then(|| app.json("disable jam", 0));
        home.delete("pack/skills/jam");
        home.skill("pack/skills/marmalade", "two");
        pack.commit();
        assert_eq!(app.skills("update --new", 0), expected, "{flags}");
        assert_eq!(app.lock()["renamed"]["spread"] == "marmalade", flags.contains("spread"));
    }
}
