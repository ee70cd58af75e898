//! Skills that share a name, have one beyond ASCII, or cannot be installed. None blocks the others.

use serde_json::Value;

use crate::fixtures::project::Project;
use crate::support::home::{Home, notices, skill_text, statuses};

fn warnings(result: &Value) -> Vec<String> {
    let all = result["notices"].as_array().into_iter().flatten().zip(notices(result));
    all.filter(|(notice, _)| notice["kind"] == "warning").map(|(_, message)| message).collect()
}

#[test]
fn equal_copies_and_builds_for_other_agents_need_no_warning() {
    let home = Home::new();
    home.skill("pack/skills/tea", "plain");
    home.skill("pack/skills/more/tea", "plain");
    for host in ["claude", "codex", "cursor", "kiro"] {
        home.skill(&format!("pack/.{host}/skills/tea"), host);
    }
    let added = home.json("skills add pack", 0);
    assert_eq!((statuses(&added), warnings(&added)), ("tea created".into(), vec![]));
    assert!(home.read(".agents/skills/tea/SKILL.md").contains("plain"));
}

#[test]
fn a_real_clash_gets_one_line_whose_way_to_the_other_works_and_lasts() {
    let home = Home::new();
    let project = Project::new(&home, "app");
    for (folder, body) in [("black/tea", "black"), ("green/tea", "green"), ("jam", "")] {
        home.skill(&format!("pack/skills/{folder}"), body);
    }
    let added = project.json("add ../pack", 0);
    assert_eq!(statuses(&added), "jam created, tea created");
    let [warning] = &warnings(&added)[..] else { panic!("{added:#}") };
    let flag = warning.rsplit('`').nth(1).unwrap();
    assert_eq!(project.skills(&format!("add ../pack {flag}"), 0), "tea updated");
    assert_eq!(project.skills("update", 0), "jam unchanged, tea unchanged");
    let again = project.json("add ../pack", 0);
    assert_eq!(
        (statuses(&again), warnings(&again)),
        ("jam unchanged, tea unchanged".into(), vec![])
    );
    assert!(home.read("app/.agents/skills/tea/SKILL.md").contains("green"));
}

#[test]
fn names_in_any_script_install_as_themselves() {
    let home = Home::new();
    let project = Project::new(&home, "app");
    home.skill("pack/skills/tea", "");
    project.json("add ../pack --host claude-code", 0);
    assert_eq!(project.lock()["schema_version"], "loopx_skills_lock_v1");
    for name in ["日本語", "чай", "हिन्दी"] {
        home.skill(&format!("pack/skills/{name}"), "");
    }
    // A Mac may hand out the accent as a letter of its own.
    home.write("pack/skills/Cafe\u{301}/SKILL.md", skill_text("Cafe\u{301}", ""));
    let all = "café created, tea created, чай created, हिन्दी created, 日本語 created";
    project.json("add ../pack --host claude-code", 0);
    assert_eq!(project.lock()["schema_version"], "loopx_skills_lock_v2");
    home.delete("app/.agents");
    assert_eq!(project.skills("sync --frozen", 0), all);
    assert!(home.has("app/.claude/skills/чай/SKILL.md"));
    project.json("verify", 0);
    project.json("remove café чай हिन्दी 日本語", 0);
    assert_eq!(project.lock()["schema_version"], "loopx_skills_lock_v1");
}

#[test]
fn a_skill_answers_to_its_declared_name() {
    let home = Home::new();
    home.write("pack/skills/convex/SKILL.md", skill_text("Convex Best Practices", ""));
    home.skill("pack/skills/tea", "");
    for name in ["convex", "'Convex Best Practices'", "'convex best practices'"] {
        assert_eq!(home.offer(&format!("pack --skill {name}")), "convex");
        assert_eq!(home.offer(&format!("pack --exclude {name}")), "tea");
    }
}

#[test]
fn an_unusable_skill_is_skipped_unless_it_is_named() {
    let home = Home::new();
    home.write("pack/skills/odd/SKILL.md", "no front matter");
    home.skill("pack/skills/tea", "");
    home.refuses("add pack --skill odd tea", "invalid_source");
    let added = home.json("skills add pack", 0);
    assert_eq!(statuses(&added), "tea created");
    assert_eq!(added["skipped"][0]["name"], "odd");
}
