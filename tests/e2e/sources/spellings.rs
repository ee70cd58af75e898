//! The flags of `skills add`, as the READMEs of packs print them.

use crate::fixtures::project::Project;
use crate::support::home::Home;

fn pantry() -> Home {
    let home = Home::new();
    for name in ["jam", "mint", "tea"] {
        home.skill(&format!("pack/skills/{name}"), "");
    }
    home
}

#[test]
fn each_spelling_picks_its_skills() {
    let home = pantry();
    for (line, names) in [
        ("./pack -s tea jam -y", "jam tea"),
        ("./pack --skill tea --skill=jam", "jam tea"),
        ("--skill tea ./pack", "tea"),
        ("-s tea jam pack", "jam tea"),
        ("-a codex claude-code -s tea ./pack", "tea"),
        ("./pack --skill '*' --agent '*' --yes", "jam mint tea"),
        ("./pack --all", "jam mint tea"),
        ("./pack --exclude mint jam", "tea"),
        ("./pack -s '*' --exclude mint", "jam tea"),
    ] {
        let wanted: Vec<_> = names.split(' ').map(|name| format!("{name} would_create")).collect();
        assert_eq!(home.skills(&format!("add {line} --dry-run"), 0), wanted.join(", "), "{line}");
    }
    assert!(home.loopx("skills add ./pack -l").exits(0).transcript().contains("3 skills"));
    assert!(!home.has(".agents"));
}

#[test]
fn a_mistyped_word_is_named_and_changes_nothing() {
    let home = pantry();
    for (line, code, words) in [
        ("--skill tea", 2, "no source is named"),
        ("./pack -a claud", 2, "`claud`"),
        ("./pack -s tea jamm", 1, "`jamm`"),
        ("./pack --exclude mynt", 1, "`mynt`"),
        ("./pack --exclude jam mint tea", 1, "--exclude"),
    ] {
        let said = home.loopx(&format!("skills add {line}")).exits(code).transcript();
        assert!(said.contains(words) && !home.has(".agents"), "{said}");
    }
}

#[test]
fn agents_are_locked_and_an_excluded_skill_that_is_installed_stays() {
    let home = pantry();
    let project = Project::new(&home, "app");
    project.json("add ../pack -a claude-code codex", 0);
    assert_eq!(
        project.lock()["skills"]["tea"]["hosts"],
        serde_json::json!(["claude-code", "codex"])
    );
    home.skill("pack/skills/tea", "two");
    let before = project.state();
    project.json("add ../pack --exclude tea", 0);
    assert_eq!(project.state(), before);
}
