//! What `add` and `remove` do to whatever stands under a skill's name.

use serde_json::json;

use crate::support::home::{Home, ROOT, skill_text, statuses};
use crate::support::tree::{contents, untouched};

const TEA: &str = ".agents/skills/tea";

/// Version 1 of `mate` and `tea` is installed, and the pack has moved on to version 2.
fn upgrade_due() -> Home {
    let home = Home::new();
    home.skill("pack/mate", "1");
    home.skill("pack/tea", "1");
    home.write("pack/tea/old/notes.md", "1");
    assert_eq!(home.skills("add pack", 0), "mate created, tea created");
    home.skill("pack/mate", "2");
    home.skill("pack/tea", "2");
    home.delete("pack/tea/old");
    home
}

/// Ways to edit a skill: the file, its new content (`None` deletes it), and how that is reported.
const EDITS: [(&str, Option<&str>, &str); 6] = [
    ("SKILL.md", Some("mine"), "edited"),
    ("SKILL.md", None, "deleted"),
    ("old/notes.md", Some(""), "edited"),
    ("recipes/mine.txt", Some("mine"), "added"),
    (".SKILL.md.swp", Some("unsaved"), "added"),
    ("SKILL.md~", Some("saved"), "added"),
];

#[test]
fn an_upgrade_drops_the_files_that_the_source_dropped() {
    let home = upgrade_due();
    assert_eq!(home.skills("add pack", 0), "mate updated, tea updated");
    assert_eq!(contents(&home.path(TEA)), contents(&home.path("pack/tea")));
}

#[test]
fn an_upgrade_drops_the_skills_that_the_source_dropped_unless_edited() {
    let home = upgrade_due();
    home.skill("other/cocoa", "1");
    home.skills("add other", 0);
    home.write(".agents/skills/mate/mine.txt", "mine");
    home.delete("pack");
    home.skill("pack/chai", "1");
    assert_eq!(home.skills("add pack", 1), "chai created, mate preserved_modified, tea removed");
    assert_eq!(home.skills("list", 0), "chai unchanged, cocoa unchanged, mate modified");
}

#[test]
fn adding_by_name_drops_no_other_skill() {
    let home = upgrade_due();
    home.delete("pack/mate");
    assert_eq!(home.skills("add pack --skill tea", 0), "tea updated");
    assert_eq!(home.skills("list", 0), "mate unchanged, tea unchanged");
}

#[test]
fn a_file_may_become_a_folder_and_back() {
    let home = upgrade_due();
    for file in ["old", "old/notes.md"] {
        home.delete("pack/tea");
        home.skill("pack/tea", "2");
        home.write(&format!("pack/tea/{file}"), "2");
        assert_eq!(home.skills("add pack --skill tea", 0), "tea updated");
        assert_eq!(home.files(TEA), ["SKILL.md", file]);
    }
}

#[test]
fn an_edited_skill_is_kept_whole_while_the_others_go_on() {
    for (command, others) in [("add pack", "mate updated"), ("remove --all", "mate removed")] {
        for (file, content, change) in EDITS {
            let home = upgrade_due();
            match content {
                Some(content) => home.write(&format!("{TEA}/{file}"), content),
                None => home.delete(&format!("{TEA}/{file}")),
            }
            let before = untouched(&home.path(TEA));
            let result = home.json(&format!("skills {command}"), 1);
            assert_eq!(statuses(&result), format!("{others}, tea preserved_modified"));
            assert_eq!(result["error_code"], "preserved_modified");
            assert_eq!(result["changed"], true);
            assert_eq!(result["skills"][1]["files"], json!([{"path": file, "change": change}]));
            assert_eq!(untouched(&home.path(TEA)), before);
        }
    }
}

#[test]
fn a_preserved_skill_upgrades_once_the_edit_is_reverted() {
    let home = upgrade_due();
    home.skill(TEA, "mine");
    assert_eq!(home.skills("add pack", 1), "mate updated, tea preserved_modified");
    home.skill(TEA, "1");
    assert_eq!(home.skills("add pack", 0), "mate unchanged, tea updated");
}

#[test]
fn an_edit_that_the_source_took_up_is_none_any_more() {
    let home = upgrade_due();
    home.skill(TEA, "2");
    home.delete(".agents/skills/tea/old");
    assert_eq!(home.skills("add pack", 0), "mate updated, tea unchanged");
    home.skills("verify", 0);
}

#[test]
fn force_parks_an_edited_skill_and_says_where() {
    for (command, expected) in
        [("add pack", "mate updated, tea updated"), ("remove --all", "mate removed, tea removed")]
    {
        let home = upgrade_due();
        home.write(".agents/skills/tea/mine.txt", "mine");
        let mine = contents(&home.path(TEA));
        let result = home.json(&format!("skills {command} --force"), 0);
        assert_eq!(statuses(&result), expected);
        let backup = home.path(".agents/.loopx-work/skills/2/tea");
        assert_eq!(result["kept"], json!([{"path": home.path(TEA), "backup_path": backup}]));
        assert_eq!(contents(&backup), mine);
        assert!(!home.has(".agents/skills/tea/mine.txt"));
    }
}

#[test]
fn a_skill_deleted_by_hand_can_be_added_again_or_forgotten() {
    let home = upgrade_due();
    home.delete(TEA);
    home.delete(".agents/skills/mate");
    assert_eq!(home.skills("add pack --skill tea", 0), "tea created");
    assert_eq!(home.skills("remove mate", 0), "mate removed");
    assert_eq!(home.skills("verify", 0), "tea unchanged");
}

/// Ways in which something of the user's may have the name `tea`.
const IN_THE_WAY: &[fn(&Home)] = &[
    |home| home.skill(TEA, "mine"),
    |home| home.write(".agents/skills/tea/notes.txt", "no skill"),
    |home| home.write(TEA, "a file"),
    #[cfg(unix)]
    |home| home.link(TEA, "../../dotfiles/tea"),
    #[cfg(unix)]
    |home| home.link(TEA, home.path("pack/tea")),
    #[cfg(unix)]
    |home| home.link(TEA, "nowhere"),
];

#[test]
fn what_is_not_ours_is_preserved_and_force_parks_it() {
    for arrange in IN_THE_WAY {
        let home = Home::new();
        home.skill("pack/tea", "1");
        home.skill("dotfiles/tea", "mine");
        arrange(&home);
        let (root, dotfiles) = (contents(&home.path(ROOT)), untouched(&home.path("dotfiles")));
        home.refuses("add pack", "preserved_unmanaged");
        home.skill("pack/mate", "1");
        assert_eq!(home.skills("add pack", 1), "mate created, tea preserved_unmanaged");

        assert_eq!(home.skills("add pack --force", 0), "mate unchanged, tea updated");
        assert!(!home.path(TEA).is_symlink());
        assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", "1"));
        let mut parked = contents(&home.path(".agents/.loopx-work/skills/2"));
        parked.retain(|path, _| path.starts_with("tea"));
        assert_eq!(parked, root);
        assert_eq!(untouched(&home.path("dotfiles")), dotfiles);
    }
}

#[test]
fn remove_never_touches_what_is_not_ours() {
    for arrange in IN_THE_WAY {
        let home = Home::new();
        arrange(&home);
        let before = untouched(&home.path(""));
        assert_eq!(home.skills("remove --all --force --adopt", 0), "");
        assert_eq!(untouched(&home.path("")), before);
        assert_eq!(
            home.refuses("remove tea --force --adopt", "preserved_unmanaged"),
            "`~/.agents/skills/tea` was not installed by loopx, so it stays"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_replaced_our_skill_is_the_users() {
    let home = upgrade_due();
    std::fs::rename(home.path(TEA), home.path("moved")).unwrap();
    home.link(TEA, "../../moved");
    let moved = untouched(&home.path("moved"));
    assert_eq!(home.skills("add pack", 1), "mate updated, tea preserved_unmanaged");
    assert_eq!(home.skills("remove --all --force", 1), "mate removed, tea preserved_unmanaged");
    assert!(home.path(TEA).is_symlink());
    assert_eq!(untouched(&home.path("moved")), moved);
}

#[test]
fn an_equal_copy_is_taken_over_by_add_but_never_by_remove() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skill(TEA, "1");
    let before = untouched(&home.path(TEA));
    home.refuses("remove tea", "preserved_unmanaged");
    assert_eq!(home.skills("add pack", 0), "tea unchanged");
    assert_eq!(untouched(&home.path(TEA)), before);
    home.skill("pack/tea", "2");
    assert_eq!(home.skills("add pack", 0), "tea updated");
}

#[test]
fn remove_takes_the_named_skills_or_none() {
    let home = upgrade_due();
    assert_eq!(
        home.refuses("remove tea maet", "not_installed"),
        "no skill `maet` is installed in `~/.agents/skills`"
    );
    assert_eq!(home.skills("remove tea tea", 0), "tea removed");
    assert_eq!(home.skills("list", 0), "mate unchanged");
    assert_eq!(home.skills("remove --all", 0), "mate removed");
    assert_eq!(home.files(ROOT), [".loopx-workflow-skills.lock"]);
}

#[test]
fn upgrades_leave_one_skill_file_per_skill_in_the_root() {
    let home = upgrade_due();
    home.skills("add pack", 0);
    home.skill("pack/tea", "3");
    home.skills("add pack", 0);
    assert_eq!(
        home.files(ROOT),
        [".loopx-skills.json", ".loopx-workflow-skills.lock", "mate/SKILL.md", "tea/SKILL.md"]
    );
}
