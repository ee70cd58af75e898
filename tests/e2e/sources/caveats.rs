//! Telling what will not work in an installed skill.

use crate::fixtures::project::Project;
use crate::support::home::{Home, notices};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";

#[test]
fn each_caveat_is_told_for_its_own_skill_only() {
    for (file, content, words) in [
        ("model.bin", POINTER, Some("Git LFS")),
        ("guide.md", "See [the rules](../../shared/rules.md).", Some("`../../shared/rules.md`")),
        ("notes/guide.md", "![](../../../a%20b.png#top)", Some("`../../a b.png`")),
        ("run.sh", "python ${CLAUDE_PLUGIN_ROOT}/x.py", Some("only inside a plugin")),
        ("run.sh", "python ${CLAUDE_PLUGIN_ROOT:-.}/x.py ${CLAUDE_SKILL_DIR}", None),
        (
            "notes/guide.md",
            "[up](../SKILL.md), [web](https://a.example/../b), `[c](../../c)`",
            None,
        ),
        ("README.md", "[licence](../../LICENSE)", None),
    ] {
        let home = Home::new();
        home.skill("pack/skills/tea", "");
        home.skill("pack/skills/jam", "");
        home.write(&format!("pack/skills/tea/{file}"), content);
        assert_eq!(notices(&home.json("skills add pack --skill jam", 0)), [""; 0]);
        let told = notices(&home.json("skills add pack", 0));
        assert_eq!(told.len(), words.iter().len(), "{content}: {told:?}");
        assert!(
            told.iter().zip(words).all(|(it, words)| it.contains("`tea`") && it.contains(words)),
            "{told:?}"
        );
    }
}

#[test]
fn a_link_to_a_sibling_is_a_caveat_only_without_it() {
    let home = Home::new();
    home.skill("pack/skills/tea", "Use [jam](../jam/SKILL.md).");
    home.skill("pack/skills/jam", "");
    let alone = notices(&Project::new(&home, "one").json("add ../pack --skill tea", 0));
    assert!(alone.len() == 1 && alone[0].contains("../jam/SKILL.md"), "{alone:?}");
    assert_eq!(notices(&Project::new(&home, "two").json("add ../pack", 0)), [""; 0]);
}

#[test]
fn many_caveats_of_a_kind_are_one_line() {
    let home = Home::new();
    for index in 0..30 {
        home.skill(&format!("pack/skills/tea-{index}"), "");
        home.write(&format!("pack/skills/tea-{index}/model.bin"), POINTER);
    }
    let told = notices(&home.json("skills add pack", 0));
    assert!(told.len() == 1 && told[0].contains("in 30 skills") && told[0].len() < 300, "{told:?}");
}
