//! `list`, `verify`, dry runs and runs with nothing to do: what they say, and that they write nothing.

use serde_json::json;

use crate::support::home::{Home, statuses};
use crate::support::tree::untouched;

#[test]
fn list_shows_every_skill_with_origin_and_state() {
    let home = Home::new();
    for skill in ["pack/chai", "pack/drinks/mate", "pack/tea", ".agents/skills/My Own"] {
        home.skill(skill, "1");
    }
    home.write(".agents/skills/notes/todo.txt", "no skill");
    home.skills("add pack", 0);
    home.delete(".agents/skills/chai");
    home.skill(".agents/skills/mate", "mine");
    let result = home.json("skills list", 0);
    assert_eq!(statuses(&result), "My Own unmanaged, chai missing, mate modified, tea unchanged");
    assert_eq!(result["skills"][0]["origin"], json!(null));
    assert_eq!(
        result["skills"][2],
        json!({
            "name": "mate",
            "status": "modified",
            "path": home.path(".agents/skills/mate"),
            "managed": true,
            "description": "The mate skill.",
            "version": null,
            "tokens": result["skills"][2]["tokens"],
            "hosts": [],
            "origin": {"kind": "folder", "source": home.path("pack"), "path": "drinks/mate"},
            "files": [{"path": "SKILL.md", "change": "edited"}],
        })
    );
}

#[cfg(unix)]
#[test]
fn list_shows_a_linked_skill() {
    let home = Home::new();
    home.skill("dotfiles/tea", "mine");
    home.link(".agents/skills/tea", "../../dotfiles/tea");
    assert_eq!(home.skills("list", 0), "tea unmanaged");
}

#[test]
fn verify_fails_on_drift_and_on_nothing_else() {
    let drifts: [fn(&Home); 3] = [
        |home| home.delete(".agents/skills/tea"),
        |home| home.write(".agents/skills/tea/mine.txt", ""),
        |home| {
            let path = home.path(".agents/skills/tea/SKILL.md");
            let time = path.metadata().unwrap().modified().unwrap();
            home.skill(".agents/skills/tea", "2");
            let file = std::fs::File::options().write(true).open(path).unwrap();
            file.set_modified(time).unwrap();
        },
    ];
    for drift in drifts {
        let home = Home::new();
        home.skill("pack/tea", "1");
        home.skills("add pack", 0);
        home.delete("pack");
        home.skill(".agents/skills/mine", "mine");
        assert_eq!(home.skills("verify", 0), "mine unmanaged, tea unchanged");
        drift(&home);
        assert_eq!(home.refuses("verify", "drift"), "`tea` differs from what was installed");
    }
}

#[test]
fn a_dry_run_writes_nothing_and_foretells_the_real_one() {
    let home = Home::new();
    let foretells = |line: &str, code, preview: &str, real: &str| {
        let before = untouched(&home.path(""));
        let result = home.json(&format!("skills {line} --dry-run"), code);
        assert_eq!(untouched(&home.path("")), before, "{line}");
        assert_eq!(statuses(&result), preview);
        assert_eq!([&result["changed"], &result["dry_run"]], [false, true]);
        let result = home.json(&format!("skills {line}"), code);
        assert_eq!(statuses(&result), real);
        assert_eq!([&result["changed"], &result["dry_run"]], [true, false]);
    };
    home.skill("pack/tea", "1");
    foretells("add pack", 0, "tea would_create", "tea created");
    home.skill(".agents/skills/tea", "mine");
    home.skill("pack/mate", "1");
    foretells(
        "add pack",
        1,
        "mate would_create, tea preserved_modified",
        "mate created, tea preserved_modified",
    );
    foretells(
        "add pack --force",
        0,
        "mate unchanged, tea would_update",
        "mate unchanged, tea updated",
    );
    foretells("remove tea", 0, "tea would_remove", "tea removed");
    foretells("rollback", 0, "tea would_restore", "tea restored");
    foretells("prune --all", 0, "", "");
}

#[test]
fn a_run_with_nothing_to_do_touches_no_mtime() {
    let home = Home::new();
    let is_idle = |line: &str| {
        let before = untouched(&home.path(""));
        let result = home.json(&format!("skills {line}"), 0);
        assert_eq!(untouched(&home.path("")), before, "{line}");
        let reads = ["list", "verify"].contains(&line);
        assert_eq!(result["changed"].as_bool(), (!reads).then_some(false), "{line}");
    };
    home.skill("pack/tea", "1");
    for line in ["list", "verify", "remove --all", "prune --all", "recover", "recover --dry-run"] {
        is_idle(line);
    }
    home.skills("add pack", 0);
    home.skill("pack/tea", "1");
    for line in ["list", "verify", "add pack", "add pack --force --adopt", "recover"] {
        is_idle(line);
    }
    home.delete(".agents/skills/.loopx-workflow-skills.lock");
    home.delete(".agents/.loopx-work");
    is_idle("add pack");
}

#[test]
fn verify_does_not_pass_quietly_where_there_is_nothing_to_verify() {
    let home = Home::new();
    home.refuses("verify --skills-dir slip", "invalid_skills_dir");
    home.skill(".agents/skills/tea", "its ledger was never committed");
    assert_eq!(
        home.short(&home.json("skills verify", 0)["notices"][0]["message"]),
        "nothing was verified: no install record in `~/.agents/skills` lists a skill"
    );
}
