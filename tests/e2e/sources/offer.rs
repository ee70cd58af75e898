//! Which skills a source offers, and the ways to the others.

use serde_json::json;

use crate::fixtures::project::Project;
use crate::support::home::{Home, notices, statuses};

fn internal(home: &Home, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let text = format!("---\nname: {name}\ndescription: Ours.\nmetadata:\n  internal: true\n---\n");
    home.write(&format!("{folder}/SKILL.md"), text);
}

/// An application that offers `tea`, and has four skills for other ends.
fn application() -> Home {
    let home = Home::new();
    for folder in ["skills/tea", "tests/data/sample", ".agents/skills/theirs", "docs/a/b/deep"] {
        home.skill(&format!("pack/{folder}"), "one");
    }
    internal(&home, "pack/skills/release");
    home.write(
        "pack/skills-lock.json",
        json!({"version": 1, "skills": {"theirs": {}}}).to_string(),
    );
    home
}

#[test]
fn only_what_the_author_offers_is_installed_and_one_line_counts_the_rest() {
    let home = application();
    let added = home.json("skills add pack", 0);
    assert_eq!(statuses(&added), "tea created");
    let [note] = &notices(&added)[..] else { panic!("{added:#}") };
    assert!(note.contains("4 skills") && note.contains("--full-depth"), "{note}");
}

#[test]
fn full_depth_a_name_or_a_path_reaches_the_rest() {
    let home = application();
    for top in [None, Some("pack")] {
        top.inspect(|top| home.skill(top, "top"));
        let all = if top.is_some() {
            "deep pack release sample tea theirs"
        } else {
            "deep release sample tea theirs"
        };
        assert_eq!(home.offer("pack"), top.unwrap_or("tea"));
        assert_eq!(home.offer("pack --full-depth"), all);
        assert_eq!(home.offer("pack --skill sample release theirs"), "release sample theirs");
        assert_eq!(home.offer("pack --path docs"), "deep");
        assert_eq!(home.offer("pack --path ./skills/"), "release tea");
        assert_eq!(home.offer("pack --path skills/release/SKILL.md"), "release");
    }
    assert!(home.refuses("add pack --path nowhere", "invalid_source").contains("nowhere"));
    home.loopx("skills add pack --path ../elsewhere").exits(2);
}

#[test]
fn without_a_convention_any_depth_counts() {
    let home = Home::new();
    home.skill("pack/near", "");
    home.skill("pack/a/b/c/d/e/f/g/far", "");
    internal(&home, "pack/own");
    assert_eq!(home.offer("pack"), "far near");
    home.delete("pack/near");
    home.delete("pack/a");
    assert!(home.refuses("add pack", "invalid_source").contains("its own contributors"));
}

#[test]
fn a_locked_skill_stays_and_updates_wherever_it_lies() {
    let home = application();
    let project = Project::new(&home, "app");
    project.json("add ../pack --skill sample release", 0);
    home.skill("pack/tests/data/sample", "two");
    assert_eq!(project.skills("add ../pack", 0), "release unchanged, sample updated, tea created");
    home.delete("pack/tests");
    home.skill("pack/attic/old/sample", "three");
    assert_eq!(project.skills("update sample", 0), "sample updated");
    home.delete("app/.agents");
    assert_eq!(project.skills("sync --frozen", 0), "release created, sample created, tea created");
    assert!(home.read("app/.agents/skills/sample/SKILL.md").contains("three"));
}

/// The same generated layouts, listed by loopx and by Vercel's `skills`.
#[cfg(unix)]
mod beside_vercel {
    use std::collections::BTreeSet;

    use super::{Home, internal, json};
    use crate::support::peers::Peers;

    const FOLDERS: [&str; 19] = [
        "",
        "skills",
        "skills/a",
        "skills/a/b",
        "skills/a/b/c",
        "skills/.curated",
        "skills/.experimental/a",
        "skills/dist",
        "skills/node_modules",
        ".agents/skills",
        ".claude/skills",
        ".claude/skills/a",
        ".cursor/skills",
        ".posit/assistant/skills",
        "docs",
        "tests/data",
        "plugins/one/skills",
        "plugins/two/extra",
        "custom",
    ];

    /// Writes a source that follows the convention, and gives the folders of its skills.
    fn generate(home: &Home, seed: u64) -> Vec<String> {
        let (mut random, mut folders) = (fastrand::Rng::with_seed(seed), Vec::<String>::new());
        let mut locked = serde_json::Map::new();
        for index in 0..random.usize(3..14) {
            let above = match random.choice(&folders).filter(|_| random.u8(..8) == 0) {
                Some(skill) => skill.clone(),
                None => format!("pack/{}", random.choice(FOLDERS).unwrap()),
            };
            folders.push(format!("{above}/sk-{index}"));
            match random.u8(..7) {
                0 => internal(home, &folders[index]),
                _ => home.skill(&folders[index], ""),
            }
            // Only in these does `skills` heed the source's own lock file.
            if above.starts_with("pack/.claude") && random.bool() {
                locked.insert(
                    format!("sk-{index}"),
                    json!({"source": "a/b", "sourceType": "github"}),
                );
            }
        }
        home.write("pack/skills-lock.json", json!({"version": 1, "skills": locked}).to_string());
        if random.bool() {
            let plugins = json!([
                {"name": "one", "source": "./plugins/one"},
                {"name": "two", "source": "./plugins/two", "skills": ["./extra/sk-1"]},
                {"name": "far", "source": {"source": "github", "repo": "a/b"}},
            ]);
            home.write(
                "pack/.claude-plugin/marketplace.json",
                json!({"plugins": plugins}).to_string(),
            );
        }
        if random.u8(..3) == 0 {
            let manifest = json!({"name": "own", "skills": ["./custom/sk-0"]});
            home.write("pack/.claude-plugin/plugin.json", manifest.to_string());
        }
        home.skill(if random.u8(..10) == 0 { "pack" } else { "pack/skills/sk-sure" }, "");
        folders
    }

    #[test]
    fn the_offer_is_that_of_the_real_skills() {
        let Some(peers) = Peers::find() else { return };
        let mut narrower = 0;
        for seed in 0..24 {
            let home = Home::new();
            let folders = generate(&home, seed);
            let mut command = peers.command(&home, "npm/node_modules/.bin/skills");
            command
                .args(["add", "./pack", "--list"])
                .env("NO_COLOR", "1")
                .env("DISABLE_TELEMETRY", "1");
            let printed = home.run(&mut command).exits(0).transcript();
            let lines = printed.lines().map(|line| line.trim_matches(['│', '|', ' ']));
            let theirs: BTreeSet<_> =
                lines.filter(|it| it.starts_with("sk-") || *it == "pack").collect();
            let ours = home.offer("pack");
            assert_eq!(
                ours.split(' ').collect::<BTreeSet<_>>(),
                theirs,
                "seed {seed}: {folders:#?}"
            );
            narrower += usize::from(theirs.len() < folders.len());
        }
        assert!(narrower > 12, "the layouts leave out too little to show anything");
    }
}
