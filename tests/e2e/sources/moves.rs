//! Which folder of a repository a name means, also after its author has moved things.

use serde_json::json;

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, notices, skill_text, statuses};

const TEA: &str = "app/.agents/skills/tea/SKILL.md";

#[test]
fn a_name_takes_the_skill_that_the_list_shows() {
    for (offered, rival) in [
        ("skills/green", ".agents/skills/tea"),
        ("skills/green", "tests/fixtures/tea"),
        (".", "tests/fixtures/tea"),
        (".", "skills/tea"),
    ] {
        let home = Home::new();
        home.write(&format!("pack/{offered}/SKILL.md"), skill_text("tea", "offered"));
        home.skill(&format!("pack/{rival}"), "rival");
        let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
        repo.commit();
        project.json(&format!("add {} -s tea", repo.url()), 0);
        assert!(home.read(TEA).contains("offered"), "{offered} and {rival}");
    }
}

#[test]
fn an_example_never_takes_the_place_of_a_deleted_skill() {
    let home = Home::new();
    for folder in ["tea", "jam", "jam/examples/tea"] {
        home.skill(&format!("pack/skills/{folder}"), folder);
    }
    let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    repo.commit();
    let add = format!("add {}", repo.url());
    project.json(&add, 0);
    home.delete("pack/skills/tea");
    repo.commit();
    assert_eq!(project.skills("outdated", 0), "jam current, tea gone");
    assert_eq!(project.skills(&add, 0), "jam unchanged, tea removed");
}

#[test]
fn adding_again_follows_a_skill_out_of_the_offer_and_keeps_a_broken_one() {
    let home = Home::new();
    home.skill("pack/skills/jam", "");
    home.skill("pack/skills/tea", "one");
    let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    repo.commit();
    let add = format!("add {}", repo.url());
    project.json(&add, 0);
    home.delete("pack/skills/tea");
    home.write("pack/extras/drinks/green/SKILL.md", skill_text("tea", "two"));
    repo.commit();
    assert_eq!(project.skills(&add, 0), "jam unchanged, tea updated");
    home.write("pack/extras/drinks/green/SKILL.md", "no front matter");
    repo.commit();
    let added = project.json(&add, 0);
    assert_eq!(
        (&*statuses(&added), &added["skipped"][0]["name"]),
        ("jam unchanged", &json!("tea"))
    );
    assert!(home.read(TEA).contains("two"));
}

#[test]
fn a_skill_answers_to_each_name_that_another_installer_gives_it() {
    let home = Home::new();
    let text = skill_text("Green Tea", "");
    home.write("pack/skills/leaves/SKILL.md", &text);
    home.write("pack/skills/preserves/SKILL.md", skill_text("jam", ""));
    let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    repo.commit();
    assert_eq!(home.offer(&format!("{} -s green-tea preserves", repo.url())), "jam leaves");
    home.write("app/.agents/skills/green-tea/SKILL.md", &text);
    let entry = json!({"source": repo.url(), "sourceType": "git"});
    let theirs = json!({"version": 1, "skills": {"Green Tea": entry}});
    home.write("app/skills-lock.json", theirs.to_string());
    assert_eq!(project.skills("import", 0), "green-tea imported");
    assert_eq!(project.skills("outdated", 0), "green-tea current");
    let added = project.skills(&format!("add {}", repo.url()), 0);
    assert_eq!(added, "green-tea unchanged, jam created");
}

#[test]
fn a_plugin_keeps_the_pins_of_the_lock_file() {
    let home = Home::new();
    home.skill("pack/kitchen/skills/tea", "one");
    let plugins = json!({"plugins": [{"name": "kitchen", "source": "./kitchen"}]});
    home.write("pack/.claude-plugin/marketplace.json", plugins.to_string());
    let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    repo.commit();
    repo.git("tag v1");
    let add = format!("add {} --plugin kitchen", repo.url());
    project.json(&format!("{add} --ref v1"), 0);
    home.skill("pack/kitchen/skills/tea", "two");
    repo.commit();
    let again = project.json(&add, 0);
    assert_eq!(statuses(&again), "tea unchanged");
    assert!(notices(&again)[0].starts_with("staying at `v1`"));
    repo.git("tag --force v1");
    project.refuses(&add, "tag_moved");
}
