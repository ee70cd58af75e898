//! How much is fetched, how many sources at once, and what happens when one of them is dead.

use crate::fixtures::forge::Forge;
use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, statuses};

const CACHE: &str = ".local/share/loopx-rs/sources";

fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn one_skill_of_a_large_repository_costs_only_itself() {
    let home = Home::new();
    let (repo, forge) = (Repo::new(&home, "hub/big"), Forge::new(&home, None));
    let project = Project::new(&home, "app");
    for name in ["tea", "video"] {
        home.skill(&format!("hub/big/skills/{name}"), "");
    }
    home.write("hub/big/skills/video/film", noise(1, 1 << 20));
    home.write("hub/big/assets/film", noise(2, 1 << 20));
    home.write("hub/big/shared/rules.md", "rules");
    home.link("hub/big/skills/tea/shared", "../../shared");
    repo.commit();
    let url = forge.url("big");
    assert_eq!(home.offer(&url), "tea video");
    project.json(&format!("add {url} --skill tea"), 0);
    let state = project.state();
    let restore = || {
        home.delete(CACHE);
        home.delete("app/.agents");
        project.json("sync --frozen", 0);
        assert_eq!(project.state(), state);
    };
    restore();
    assert_eq!(home.read("app/.agents/skills/tea/shared/rules.md"), "rules");
    assert!(forge.state().sent < 50_000, "{}", forge.state().sent);
    forge.state().sends_all = true;
    restore();
    assert!(forge.state().sent > 2 << 20);
}

#[test]
fn sources_are_fetched_side_by_side_within_a_bound() {
    let home = Home::new();
    let (repo, forge) = (Repo::new(&home, "hub/pack"), Forge::new(&home, None));
    let mut skills = serde_json::Map::new();
    for index in 0..24 {
        home.skill(&format!("hub/pack/skills/tea-{index}"), "");
        home.link(&format!("hub/pack-{index}"), "pack");
        let source = forge.url(&format!("pack-{index}"));
        skills.insert(format!("tea-{index}"), serde_json::json!({"kind": "git", "source": source}));
    }
    repo.commit();
    let project = Project::new(&home, "app");
    let lock = serde_json::json!({"schema_version": "loopx_skills_lock_v1", "skills": skills});
    home.write("app/loopx-skills.lock", lock.to_string());
    home.sh("cd app && ulimit -n 64 && loopx skills sync").exits(0);
    assert!(forge.state().most_open <= 4, "{}", forge.state().most_open);
    home.delete(CACHE);
    home.delete("app/.agents");
    for line in ["outdated", "sync --frozen"] {
        let mut state = forge.state();
        (state.most_open, state.waits_for) = (0, 16);
        drop(state);
        assert_eq!(project.json(line, 0)["skills"].as_array().unwrap().len(), 24);
        assert_eq!(forge.state().most_open, 16, "{line}");
    }
}

/// A project with `jam` and `tea`, each from a repository of its own. Both have a newer commit, and
/// the one of `jam` is then gone.
fn with_a_dead_source(home: &Home) -> Project<'_> {
    let project = Project::new(home, "app");
    for name in ["jam", "tea"] {
        let repo = Repo::new(home, &format!("hub/{name}"));
        home.skill(&format!("hub/{name}/skills/{name}"), "one");
        repo.commit();
        project.json(&format!("add {}", repo.url()), 0);
        home.skill(&format!("hub/{name}/skills/{name}"), "two");
        repo.commit();
    }
    home.delete("hub/jam");
    project
}

#[test]
fn a_dead_source_is_reported_and_holds_up_no_other() {
    let home = Home::new();
    let project = with_a_dead_source(&home);
    let outdated = project.reads("outdated", 1);
    assert_eq!(statuses(&outdated), "tea outdated");
    assert_eq!(outdated["failed_sources"][0]["skills"][0], "jam");
    assert!(project.reads("update", 1)["hint"].as_str().unwrap().contains("--keep-going"));
    let jam = project.lock()["skills"]["jam"].clone();
    assert!(project.skills("update --keep-going", 1).contains("tea updated"));
    assert_eq!(project.lock()["skills"]["jam"], jam);
    assert!(home.read("app/.agents/skills/jam/SKILL.md").contains("one"));
    let lock = project.lock();
    home.delete(CACHE);
    for (line, code) in [("sync --frozen --keep-going", 1), ("sync tea", 0)] {
        home.delete("app/.agents");
        project.reads("sync", 1);
        assert_eq!(project.skills(line, code), "tea created");
        assert_eq!(project.lock(), lock);
    }
    project.refuses("sync mint", "not_installed");
}

#[test]
fn prune_frees_the_cache_and_says_how_much() {
    let home = Home::new();
    let project = with_a_dead_source(&home);
    let files = home.files(CACHE);
    let size: u64 =
        files.iter().map(|it| home.path(CACHE).join(it).metadata().unwrap().len()).sum();
    assert_eq!(project.json("prune --dry-run", 0)["cache"]["bytes"], size);
    project.json("prune --keep-cache", 0);
    assert_eq!(home.files(CACHE), files);
    assert!(project.run("prune").exits(0).transcript().contains("KiB of fetched sources"));
    assert_eq!(home.files(CACHE), [""; 0]);
    assert_eq!(project.skills("update tea", 0), "tea updated");
}
