//! What the README's first screen promises.

use snapbox::assert_data_eq;

use crate::fixtures::bundle::{COUNT, lines};
use crate::support::home::{CODEX_ROOT, Home, ROOT, statuses};
use crate::support::tree::{contents, untouched};

#[test]
fn one_command_installs_the_bundled_skills() {
    let home = Home::new();
    assert_data_eq!(
        home.loopx("workflow-skills --install").transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills`: {COUNT} created
--- stderr
",
            lines("created *", &[])
        )
    );
    assert!(home.read(&format!("{CODEX_ROOT}/loopx/SKILL.md")).starts_with("---\nname: loopx\n"));
    assert_eq!(home.json("doctor", 0)["skill_readback"]["status"], "ready_for_host_load");
}

#[test]
fn a_pack_is_added_and_adding_it_again_touches_nothing() {
    let home = Home::new();
    home.skill("pack/tea", "Brew.");
    home.write("pack/tea/recipes/green.md", "80 degrees");
    assert_eq!(statuses(&home.json("skills add pack", 0)), "tea created");
    assert_eq!(contents(&home.path(ROOT).join("tea")), contents(&home.path("pack/tea")));

    let before = untouched(&home.path(""));
    assert_eq!(statuses(&home.json("skills add pack", 0)), "tea unchanged");
    assert_eq!(untouched(&home.path("")), before);
}
