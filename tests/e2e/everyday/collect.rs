//! `loopx skills collect`.

use serde_json::Value;

use crate::fixtures::repo::Repo;
use crate::support::home::Home;
use crate::support::tree::{Node, contents};

fn messy() -> Home {
    let home = Home::new();
    for folder in
        [".claude/skills/tea", ".codex/skills/tea", ".cursor/skills/jam", ".agents/skills/mint"]
    {
        home.skill(folder, "mine");
    }
    home.write(".cursor/skills/jam/.env", "secret");
    home.skill(".claude/skills/rum", "dark");
    home.skill(".kiro/skills/rum", "white");
    home
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

fn visible(home: &Home) -> Vec<(std::path::PathBuf, Node)> {
    let all = contents(&home.path("")).into_iter().filter(|(_, node)| *node != Node::Folder);
    all.filter(|(path, _)| !path.to_string_lossy().contains("loopx-")).collect()
}

#[test]
fn equal_copies_become_one_and_differing_ones_wait_for_a_choice() {
    let home = messy();
    let before = visible(&home);
    assert_eq!(home.json("skills collect -g --dry-run", 1)["error_code"], "copies_differ");
    assert_eq!(visible(&home), before);
    let first = home.json("skills collect -g", 1);
    assert_eq!(
        (keys(&first["collected"]), keys(&first["differing"])),
        (vec!["jam", "mint", "tea"], vec!["rum"])
    );
    for link in
        [".claude/skills/tea", ".codex/skills/tea", ".cursor/skills/jam", ".claude/skills/mint"]
    {
        assert!(home.path(link).is_symlink() && home.has(&format!("{link}/SKILL.md")), "{link}");
    }
    assert_eq!(home.read(".agents/skills/jam/.env"), "secret");
    assert_eq!(home.files(".kiro/skills/jam"), ["SKILL.md"]);

    let second = home.json("skills collect -g --from claude-code", 0);
    assert!(home.read(".kiro/skills/rum/SKILL.md").contains("dark"));
    let backup = second["kept"][0]["backup_path"].as_str().unwrap();
    assert!(std::fs::read_to_string(format!("{backup}/SKILL.md")).unwrap().contains("white"));
    home.json("skills verify -g --strict", 0);
    assert_eq!(home.json("skills collect -g", 0)["changed"], false);
    assert_eq!(home.json("skills log -g", 0)["operations"][0]["command"], "collect");

    home.json("skills rollback -g", 0);
    assert!(
        home.loopx("skills rollback -g").exits(0).transcript().contains("undid the last `collect`")
    );
    assert_eq!(visible(&home), before);
}

#[test]
fn what_cannot_move_is_skipped_and_what_is_not_hand_written_stays() {
    let home = Home::new();
    home.skill("pack/tea", "theirs");
    home.json("skills add pack -g", 0);
    home.json("workflow-skills --install", 0);
    for folder in ["My Tea", "tea", "reaching", "vercel"] {
        home.skill(&format!(".cursor/skills/{folder}"), "mine");
    }
    home.link(".cursor/skills/reaching/shared", "../tea");
    home.skill("dots/elsewhere", "");
    home.link(".cursor/skills/elsewhere", home.path("dots/elsewhere"));
    home.write(
        ".agents/.skill-lock.json",
        r#"{"version":3,"skills":{"vercel":{"source":"a/b","sourceType":"github"}}}"#,
    );
    let before = visible(&home);
    let result = home.json("skills collect -g --from cursor", 1);
    assert_eq!(
        (keys(&result["differing"]), result["skipped"].as_array().unwrap().len()),
        (vec!["tea"], 3)
    );
    assert_eq!(visible(&home), before);
    home.json("skills collect tea -g --from universal", 0);
    assert!(home.read(".cursor/skills/tea/SKILL.md").contains("theirs"));
}

#[test]
fn a_messy_laptop_is_carried_to_a_second_one_through_dotfiles() {
    let (first, second) = (messy(), Home::new());
    first.skill("pack/cocoa", "");
    let pack = Repo::new(&first, "pack");
    pack.commit();
    first.json("skills collect -g --from kiro-cli", 0);
    first.json(&format!("skills add {} -g", pack.url()), 0);
    first.json("skills disable mint -g", 0);
    first.json("skills enable mint -g", 0);
    first.write(".agents/loopx.toml", "hosts = [\"claude-code\", \"kiro-cli\"]\n");
    first.write(".agents/.gitignore", "skills/cocoa\n.env\n");
    Repo::new(&first, ".agents").commit();

    second.sh(&format!("git clone -q {} dotfiles", first.path(".agents").display())).exits(0);
    second.link(".agents", "dotfiles");
    second.json("skills sync -g --frozen", 0);
    second.json("skills verify -g --strict", 0);
    for skill in ["cocoa", "jam", "mint", "rum", "tea"] {
        assert!(
            [".claude", ".kiro"]
                .iter()
                .all(|host| second.has(&format!("{host}/skills/{skill}/SKILL.md")))
        );
    }
    assert!(second.read(".claude/skills/rum/SKILL.md").contains("white"));
}

#[test]
fn a_folder_that_was_shared_by_hand_takes_the_place_of_its_link() {
    let home = Home::new();
    for folder in ["tea", "jam", "jam/inner"] {
        home.skill(&format!(".claude/skills/{folder}"), "only copy");
    }
    home.link(".agents/skills/tea", "../../.claude/skills/tea");
    home.link(".agents/skills/jam", "../../.claude/skills/jam/inner");
    let before = visible(&home);
    let result = home.json("skills collect -g --from universal", 1);
    assert_eq!(keys(&result["collected"]), ["tea"]);
    assert_eq!(result["skipped"][0]["name"], "jam");
    assert!(!home.path(".agents/skills/tea").is_symlink());
    assert!(home.path(".claude/skills/tea").is_symlink());
    for skill in [".claude/skills/tea", ".agents/skills/jam"] {
        assert!(home.read(&format!("{skill}/SKILL.md")).contains("only copy"));
    }
    home.json("skills rollback -g", 0);
    assert_eq!(visible(&home), before);
}

#[test]
fn a_clone_takes_no_skills_from_outside() {
    let home = Home::new();
    home.skill("Documents/mine", "mine");
    home.skill(".claude/skills/private", "secret");
    home.link("clone/.cursor/skills", "../../Documents");
    let before = contents(&home.path("Documents"));
    let run = home.loopx("skills collect --project clone").exits(0).transcript();
    assert!(run.contains("leads out of the project"), "{run}");
    assert_eq!(contents(&home.path("Documents")), before);

    home.link("clone/.agents/skills/tea", "../../../.claude/skills/private");
    home.write("clone/loopx.toml", "[host.k]\nproject = \"docs\"\ncopy = true\n");
    home.write(
        "clone/loopx-skills.lock",
        r#"{"schema_version":"loopx_skills_lock_v2","skills":{},"links":{"tea":{"path":".agents/skills/tea"}}}"#,
    );
    let run = home.loopx("skills sync --project clone").exits(1).transcript();
    assert!(run.contains("personal"), "{run}");
    assert!(!home.has("clone/docs"));
}

#[test]
fn an_agent_that_ignores_links_keeps_a_folder_and_an_edit_there_can_come_home() {
    let home = Home::new();
    home.skill("pack/jam", "mine");
    home.json("skills add pack -g", 0);
    home.skill(".kiro/skills/jam", "mine");
    home.skill(".kiro/skills/tea", "first");
    let run = home.loopx("skills collect -g").exits(1).transcript();
    assert!(run.contains("so it has copies") && run.contains("`skills sync` gives it"), "{run}");
    assert!(!home.path(".kiro/skills/jam").is_symlink());

    home.skill(".kiro/skills/tea", "second");
    assert!(home.loopx("skills sync -g").exits(1).transcript().contains("is only a copy of"));
    assert_eq!(keys(&home.json("skills collect -g", 1)["differing"]), ["tea"]);
    home.json("skills collect -g --from kiro-cli", 0);
    assert!(home.read(".agents/skills/tea/SKILL.md").contains("second"));
    home.json("skills verify -g --strict", 0);
}

#[test]
fn leaving_a_checkout_of_dotfiles_gets_a_warning() {
    let home = Home::new();
    home.skill("dots/skills/tea", "");
    Repo::new(&home, "dots").commit();
    home.link(".claude/skills", "../dots/skills");
    let run = home.loopx("skills collect -g --dry-run").exits(0).transcript();
    assert!(run.contains("keeps only links"), "{run}");
}

#[test]
fn a_link_in_the_text_that_the_move_breaks_gets_a_warning() {
    let home = Home::new();
    home.write(".claude/shared/a.md", "");
    home.skill(".claude/skills/tea", "[a](../../shared/a.md)");
    home.skill(".claude/skills/jam", "[tea](../tea/SKILL.md) [dead](../../b.md)");
    let run = home.loopx("skills collect -g").exits(0).transcript();
    assert!(run.contains("`tea` links to `../../shared/a.md`") && !run.contains("`jam` links"));
}
