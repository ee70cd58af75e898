//! What `workflow-skills` does where something already has the name of a bundled skill.

use std::fs;
use std::path::Path;

use loopx_manifests::readback::Owner;
use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::fixtures::builds;
use crate::fixtures::bundle::{
    BUNDLED, CHECK, COUNT, INSTALL, LEDGER, LOCK_FILE, MANIFEST, UNINSTALL, all_but, each, edit,
    installed, lines, listed, readback, restorable, stored, visible,
};
use crate::support::home::{CODEX_ROOT, Home, statuses};
use crate::support::tree::{contents, untouched};

fn outdated() -> Home {
    let home = Home::new();
    builds::install(&home, &builds::earlier(), Owner::Cli);
    home
}

fn backup(result: &Value) -> &Path {
    Path::new(result["kept"][0]["backup_path"].as_str().unwrap())
}

#[test]
fn an_upgrade_removes_dropped_files_and_skills_and_can_be_rolled_back() {
    let home = outdated();
    let old = restorable(&home.path(CODEX_ROOT));
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills`: {COUNT} updated, 1 removed
--- stderr
",
            lines("updated *", &[("loopx-dropped", "removed *")])
        )
    );
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
    assert!(!home.path(".codex/skills/loopx-skills/dropped.md").exists());
    assert_eq!(stored(&home, MANIFEST)["materialized_skill_ids"], json!(BUNDLED));
    home.json(CHECK, 0);

    home.json("skills rollback --skills-dir .codex/skills", 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), old);
}

#[test]
fn an_upgrade_keeps_an_edited_skill_whole_and_goes_on_with_the_others() {
    let home = outdated();
    edit(&home, "loopx-skills/SKILL.md");
    home.write(".codex/skills/loopx-skills/.SKILL.md.swp", "unsaved");
    home.delete(".codex/skills/loopx-skills/dropped.md");
    let state = || {
        (
            contents(&home.path(".codex/skills/loopx-skills")),
            stored(&home, LEDGER)["skills"]["loopx-skills"].to_string(),
            stored(&home, MANIFEST)["skills"]["items"]["loopx-skills"].to_string(),
        )
    };
    let before = state();
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        format!(
            "\
exit 1
--- stdout
{}
`~/.codex/skills`: {} updated, 1 removed, 1 preserved
--- stderr
error: `loopx-skills` has local edits, so it was left as it is
hint: pass `--merge` to combine your edits with the new version; or, to move them to a backup: `loopx workflow-skills --install --force`
",
            lines(
                "updated *",
                &[
                    ("loopx-dropped", "removed *"),
                    (
                        "loopx-skills",
                        "preserved * (local edits)\n  added .SKILL.md.swp\n  edited SKILL.md\n  deleted dropped.md"
                    )
                ]
            ),
            COUNT - 1
        )
    );
    assert_eq!(state(), before);

    let again = home.json(INSTALL, 1);
    assert_eq!(again["error_code"], "preserved_modified");
    assert_eq!(again["installed"]["loopx-skills"], "preserved_modified");
    assert_eq!(again["changed"], false);
    assert_eq!(again["after"]["status"], "skill_digest_mismatch");
    assert_eq!(again["after"]["digest_mismatches"], json!(["loopx-skills"]));
}

#[test]
fn a_dropped_skill_that_was_edited_stays_until_it_is_forced_out() {
    let home = outdated();
    let mine = edit(&home, "loopx-dropped/SKILL.md");
    assert_eq!(
        statuses(&home.json(INSTALL, 1)),
        listed("updated", &[("loopx-dropped", "preserved_modified")])
    );
    assert_eq!(home.read(".codex/skills/loopx-dropped/SKILL.md"), mine);

    let forced = home.json(&format!("{INSTALL} --force"), 0);
    assert_eq!(fs::read_to_string(backup(&forced).join("SKILL.md")).unwrap(), mine);
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
}

#[test]
fn force_parks_an_edited_skill_and_says_where() {
    let home = installed();
    let mine = edit(&home, "loopx/SKILL.md");
    assert_data_eq!(
        home.loopx(CHECK).transcript(),
        str![[r#"
exit 1
--- stdout
preserved loopx (local edits)
  edited SKILL.md
`~/.codex/skills` is not ready: edited or replaced: `loopx`
--- stderr
error: an install is required: edited or replaced: `loopx`
hint: you may keep your edits, and `--merge` in place of `--force` carries them into this version; to move them to a backup instead: `loopx workflow-skills --install --force --skills-dir ~/.codex/skills`

"#]]
    );
    assert_data_eq!(
        home.loopx(&format!("{INSTALL} --force")).transcript(),
        format!(
            "\
exit 0
--- stdout
updated loopx
saved the previous `loopx` as a backup at `~/.codex/.loopx-work/skills/2/loopx`
`~/.codex/skills`: 1 updated, {} unchanged
--- stderr
",
            COUNT - 1
        )
    );
    assert_eq!(home.read(".codex/.loopx-work/skills/2/loopx/SKILL.md"), mine);
    home.json(CHECK, 0);
}

#[test]
fn a_folder_or_file_that_is_not_ours_is_parked_only_by_force() {
    let home = Home::new();
    home.skill(".codex/skills/loopx", "My own.");
    home.write(".codex/skills/loopx-skills", "My notes.");
    let mine = contents(&home.path(".codex/skills/loopx"));
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        format!(
            "\
exit 1
--- stdout
{}
`~/.codex/skills`: 2 preserved, {} created
--- stderr
error: `loopx`, `loopx-skills` were not installed by loopx, so they were left as they are
hint: to move yours to a backup and go ahead: `loopx workflow-skills --install --force`
",
            lines(
                "created *",
                &[
                    ("loopx", "preserved * (not installed by loopx)"),
                    ("loopx-skills", "preserved * (not installed by loopx)")
                ]
            ),
            COUNT - 2
        )
    );
    assert_eq!(home.json(INSTALL, 1)["entry"]["status"], "preserved_unmanaged");
    assert_eq!(
        stored(&home, MANIFEST)["materialized_skill_ids"],
        json!(all_but(&["loopx", "loopx-skills"]))
    );
    assert_eq!(
        statuses(&home.json(&format!("{UNINSTALL} --force"), 0)),
        listed("removed", &[("loopx", ""), ("loopx-skills", "")])
    );
    assert_eq!(contents(&home.path(".codex/skills/loopx")), mine);

    let forced = home.json(&format!("{INSTALL} --force"), 0);
    assert_eq!(contents(backup(&forced)), mine);
    assert_eq!(
        fs::read_to_string(backup(&forced).with_file_name("loopx-skills")).unwrap(),
        "My notes."
    );
    home.json(CHECK, 0);
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_linked_skill() {
    let home = Home::new();
    home.skill("dotfiles/loopx", "My own.");
    home.link(".codex/skills/loopx", home.path("dotfiles/loopx"));
    let before = untouched(&home.path("dotfiles"));
    assert_eq!(home.json(INSTALL, 1)["installed"]["loopx"], "preserved_unmanaged");
    home.json(&format!("{INSTALL} --force"), 0);
    assert_eq!(untouched(&home.path("dotfiles")), before);
}

#[test]
fn use_is_not_an_edit() {
    let home = outdated();
    let use_skills = || {
        for litter in [".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__/a.pyc"] {
            home.write(&format!(".codex/skills/loopx/{litter}"), "litter");
        }
        for file in [
            "loopx-skills/SKILL.md",
            "loopx-skills/.loopx-skill-version.json",
            ".loopx-skill-install.json",
            ".loopx-skills.json",
        ] {
            let file = format!("{CODEX_ROOT}/{file}");
            home.write(&file, home.read(&file).replace('\n', "\r\n"));
        }
    };
    use_skills();
    assert_eq!(home.json(INSTALL, 0)["installed"], json!(each("updated", &[])));
    use_skills();
    home.json(CHECK, 0);
    assert_eq!(home.json(INSTALL, 0)["changed"], false);
    assert_eq!(home.json(UNINSTALL, 0)["result"]["removed"], json!(BUNDLED));
}

#[test]
fn a_deleted_skill_is_created_again() {
    let home = installed();
    home.delete(".codex/skills/loopx-skills");
    assert_eq!(home.json(INSTALL, 0)["installed"]["loopx-skills"], "created");
    home.json(CHECK, 0);
}

#[test]
fn copies_equal_to_ours_are_taken_over_but_never_removed_before_that() {
    let home = installed();
    home.delete(LEDGER);
    home.delete(MANIFEST);
    assert_eq!(home.json(UNINSTALL, 0)["changed"], false);
    let before = untouched(&home.path(".codex/skills/loopx"));
    assert_eq!(statuses(&home.json(INSTALL, 0)), listed("unchanged", &[]));
    assert_eq!(untouched(&home.path(".codex/skills/loopx")), before);
    assert_eq!(home.json(UNINSTALL, 0)["result"]["removed"], json!(BUNDLED));
}

#[test]
fn a_skill_of_our_name_from_a_pack_is_replaced_only_by_adoption() {
    let home = Home::new();
    home.skill("pack/loopx-skills", "From a pack.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    let before = untouched(&home.path(""));
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: `loopx-skills` is installed from `~/pack/loopx-skills`, and this one comes from the skills bundled with loopx
hint: to change its source: `loopx workflow-skills --install --adopt`

"]]
    );
    assert_eq!(untouched(&home.path("")), before);
    let adopted = home.json(&format!("{INSTALL} --adopt"), 0);
    assert_eq!(contents(backup(&adopted)), contents(&home.path("pack/loopx-skills")));
}

#[test]
fn an_uninstall_leaves_only_the_lock() {
    let home = installed();
    assert_data_eq!(
        home.loopx(UNINSTALL).transcript(),
        format!(
            "\
exit 0
--- stdout
{}
`~/.codex/skills`: {COUNT} removed
--- stderr
",
            lines("removed *", &[])
        )
    );
    let left: Vec<_> = contents(&home.path(CODEX_ROOT)).into_keys().collect();
    assert_eq!(left, [Path::new(LOCK_FILE)]);
}

#[test]
fn an_uninstall_keeps_edited_skills_and_those_of_others() {
    let home = installed();
    home.skill(".codex/skills/mine", "My own.");
    home.skill("pack/tea", "Brew.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    let mine = edit(&home, "loopx/SKILL.md");
    let result = home.json(UNINSTALL, 1);
    assert_eq!(result["result"]["ok"], false);
    assert_eq!(result["result"]["removed"], json!(all_but(&["loopx"])));
    assert_eq!(result["result"]["preserved_modified"], json!(["loopx"]));
    assert_eq!(readback(&home)["digest_mismatches"], json!(["loopx"]));
    assert_data_eq!(
        home.loopx(UNINSTALL).transcript(),
        str![[r"
exit 1
--- stdout
preserved loopx (local edits)
  edited SKILL.md
`~/.codex/skills`: 1 preserved
--- stderr
error: `loopx` has local edits, so it was left as it is
hint: to move yours to a backup and go ahead: `loopx workflow-skills --uninstall --force`

"]]
    );

    let forced = home.json(&format!("{UNINSTALL} --force"), 0);
    assert_eq!(fs::read_to_string(backup(&forced).join("SKILL.md")).unwrap(), mine);
    assert_eq!(visible(&home.path(CODEX_ROOT)), ["mine", "tea"]);
    assert!(!home.path(MANIFEST).exists());
}

#[test]
fn a_broken_ledger_is_refused_untouched_until_force_sets_it_aside() {
    let home = installed();
    let broken = format!("<<<<<<< HEAD\n{}", home.read(LEDGER));
    home.write(LEDGER, &broken);
    let before = untouched(&home.path(""));
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: cannot read the install record `~/.codex/skills/.loopx-skills.json`: it has a merge conflict marker on line 1
hint: fix the file, or save it as a backup and start a new one: `loopx workflow-skills --install --force`

"]]
    );
    assert_data_eq!(
        home.loopx(CHECK).transcript(),
        str![[r"
exit 1
--- stdout
`~/.codex/skills` is ready, but an install is still required
--- stderr
error: an install is required: cannot read the install record `~/.codex/skills/.loopx-skills.json`: it has a merge conflict marker on line 1
hint: fix that file, or save it as a backup and install: `loopx workflow-skills --install --force --skills-dir ~/.codex/skills`

"]]
    );
    assert_eq!(home.json(UNINSTALL, 1)["error_code"], "ledger_unreadable");
    assert_eq!(untouched(&home.path("")), before);

    let forced = home.json(&format!("{INSTALL} --force"), 0);
    assert_eq!(fs::read_to_string(backup(&forced)).unwrap(), broken);
    home.json(CHECK, 0);
}

#[test]
fn a_newer_ledger_or_manifest_is_refused_even_by_force() {
    for file in [LEDGER, MANIFEST] {
        let home = installed();
        home.write(file, home.read(file).replace("_v1", "_v3"));
        let before = untouched(&home.path(""));
        for line in [INSTALL, UNINSTALL, CHECK] {
            assert_eq!(home.json(&format!("{line} --force"), 1)["error_code"], "newer_format");
        }
        assert_eq!(untouched(&home.path("")), before);
    }
}

#[test]
fn uninstall_does_not_pass_over_skills_that_the_ledger_has_lost() {
    let home = Home::new();
    home.json("workflow-skills --install", 0);
    home.delete(".codex/skills/.loopx-skills.json");
    let refused = home.json("workflow-skills --uninstall", 1);
    assert!(refused["error"].as_str().unwrap().contains("`loopx-skills`"), "{refused:#}");
    assert!(home.has(".codex/skills/loopx-skills/SKILL.md"));

    home.json("workflow-skills --install", 0);
    home.json("workflow-skills --uninstall", 0);
    assert!(!home.has(".codex/skills/loopx-skills"));
}
