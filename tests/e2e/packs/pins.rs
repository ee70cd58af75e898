//! `add` without `--ref` keeps the refs of the lock file.

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::Home;

/// A repository whose `v1` has `mint`, `rose` and `tea`; `v2` has those and `sage`; `main` has only
/// `new` and `tea`.
fn pack(home: &Home) -> Repo<'_> {
    let repo = Repo::new(home, "pack");
    for (tag, names) in [("v1", "mint rose tea"), ("v2", "mint rose sage tea"), ("", "new tea")] {
        repo.git("rm -r --quiet --ignore-unmatch .");
        names.split(' ').for_each(|name| home.skill(&format!("pack/{name}"), &format!("at {tag}")));
        repo.commit();
        if !tag.is_empty() {
            repo.git(&format!("tag {tag}"));
        }
    }
    repo
}

fn refs(app: &Project<'_>) -> String {
    let lock = app.lock();
    let skills = lock["skills"].as_object().unwrap().iter();
    let pins = skills.map(|(name, it)| format!("{name}@{}", it["ref"].as_str().unwrap_or("")));
    pins.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_skill_keeps_its_ref_and_a_new_one_gets_its_siblings() {
    let home = Home::new();
    let (url, app) = (pack(&home).url(), Project::new(&home, "app"));
    app.json(&format!("add {url} --ref v1 --skill mint --skill tea"), 0);
    app.json(&format!("add {url} --ref v2 --skill sage"), 0);
    assert_eq!(app.json(&format!("add {url} --list"), 0)["ref"], "v1");
    assert_eq!(app.reads(&format!("add {url} --skill sage"), 0)["ref"], "v2");
    let added = app.json(&format!("add {url} --host claude-code"), 0);
    assert!(added["notices"][0]["message"].as_str().unwrap().starts_with("staying at `v1`"));
    assert_eq!(refs(&app), "mint@v1 rose@v1 sage@v2 tea@v1");
    assert!(home.read("app/.claude/skills/sage/SKILL.md").contains("at v2"));

    app.json(&format!("add {url} --ref main"), 0);
    assert_eq!(refs(&app), "new@main sage@v2 tea@main");
}

#[test]
fn the_default_branch_removes_nothing_that_is_pinned() {
    let home = Home::new();
    let (url, app) = (pack(&home).url(), Project::new(&home, "app"));
    app.json(&format!("add {url}"), 0);
    app.json(&format!("add {url} --ref v1 --skill mint"), 0);
    assert_eq!(app.reads(&format!("add {url}"), 0)["changed"], false);
    assert_eq!(refs(&app), "mint@v1 new@ tea@");
}

#[test]
fn a_tag_that_has_moved_is_taken_only_by_name() {
    let home = Home::new();
    let (pack, app) = (pack(&home), Project::new(&home, "app"));
    app.json(&format!("add {} --ref v1", pack.url()), 0);
    pack.git("tag --force v1 v2");
    app.is_led_out(&format!("add {}", pack.url()), "tag_moved");
}
