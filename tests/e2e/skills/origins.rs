//! A name belongs to the source that it was installed from, until `--adopt` says otherwise.

use loopx_manifests::readback::MANIFEST_FILE;
use serde_json::json;

use crate::support::home::{Home, ROOT, skill_text};
use crate::support::tree::contents;

/// `tea` is installed from `red`, and `blue` ships one too.
fn rivals() -> Home {
    let home = Home::new();
    home.skill("red/tea", "red");
    home.skill("blue/tea", "blue");
    home.skills("add red", 0);
    home
}

#[test]
fn the_same_name_from_another_folder_refuses_the_run_naming_both() {
    let home = rivals();
    home.skill("blue/mate", "blue");
    for line in ["add blue", "add blue --force"] {
        assert_eq!(
            home.refuses(line, "origin_conflict"),
            "`tea` is installed from `~/red/tea`, and this one comes from `~/blue/tea`"
        );
    }
}

#[test]
fn adopt_changes_the_origin_and_keeps_what_it_displaced() {
    let home = rivals();
    let result = home.json("skills add blue --adopt", 0);
    assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", "blue"));
    let backup = result["kept"][0]["backup_path"].as_str().unwrap();
    assert_eq!(contents(backup.as_ref()), contents(&home.path("red/tea")));
    home.refuses("add red", "origin_conflict");
}

#[test]
fn adopt_still_preserves_edits() {
    let home = rivals();
    home.skill(".agents/skills/tea", "mine");
    let before = crate::support::tree::untouched(&home.path(""));
    let preserved = home.json("skills add blue --adopt", 1);
    assert_eq!(crate::support::home::statuses(&preserved), "tea preserved_modified");
    // The ledger and the lock file go on naming the source of what is installed.
    assert_eq!(crate::support::tree::untouched(&home.path("")), before);
    assert!(preserved["hint_command"].as_str().unwrap().ends_with("add blue --adopt --force"));
    assert_eq!(home.skills("add blue --adopt --force", 0), "tea updated");
    assert_eq!(home.skills("add blue", 0), "tea unchanged");
}

#[test]
fn adopt_does_not_displace_a_skill_of_the_users() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skill(".agents/skills/tea", "mine");
    home.refuses("add pack --adopt", "preserved_unmanaged");
}

#[test]
fn one_folder_is_one_origin_however_it_is_named() {
    let home = rivals();
    #[cfg(unix)]
    home.link("alias", "red");
    for source in [
        "./red/",
        "blue/../red",
        "'~/red'",
        "red/tea",
        "red/tea/SKILL.md",
        #[cfg(unix)]
        "alias",
    ] {
        let result = home.json(&format!("skills add {source}"), 0);
        assert_eq!(result["skills"][0]["status"], "unchanged", "{source}");
        assert_eq!(result["changed"], false, "{source}");
    }
}

#[test]
fn a_skill_may_move_inside_its_pack() {
    let home = rivals();
    home.delete("red/tea");
    home.skill("red/drinks/tea", "moved");
    assert_eq!(home.skills("add red", 0), "tea updated");
}

#[test]
fn a_pack_cannot_take_the_name_of_a_bundled_skill_unasked() {
    let home = Home::new();
    home.json("workflow-skills --install --skills-dir .agents/skills", 0);
    home.skill("pack/loopx", "1");
    assert_eq!(
        home.refuses("add pack", "origin_conflict"),
        "`loopx` is installed from the skills bundled with loopx, and this one comes from `~/pack/loopx`"
    );
}

#[test]
fn the_manifest_lists_no_skill_of_a_pack() {
    let home = Home::new();
    home.json("workflow-skills --install --skills-dir .agents/skills", 0);
    let manifest = home.read(&format!("{ROOT}/{MANIFEST_FILE}"));
    home.skill("pack/tea", "1");
    home.skills("add pack", 0);
    assert_eq!(home.read(&format!("{ROOT}/{MANIFEST_FILE}")), manifest);
}

/// The Python LoopX has installed `demo`, and `pack` ships one too.
fn reference_install() -> Home {
    let home = Home::new();
    for (file, content) in [
        (".hidden", ""),
        ("SKILL.md", "one\n"),
        ("a/b", "two\n"),
        ("a-b", "three\n"),
        ("é.txt", "four\n"),
    ] {
        home.write(&format!("{ROOT}/demo/{file}"), content);
    }
    let item = json!({
        "available": true,
        "file_count": 5,
        "sha256": "1e2dd3fb823c0b3b992542bae395c6a7307ee3ba0912f8bba87d3028bdae85e7",
    });
    let manifest = json!({
        "schema_version": "loopx_skill_install_readback_v1",
        "materialized_skill_ids": ["demo"],
        "skills": {
            "digest": "d4fde93ea9b5e73acc4b1b7dbd3f981496dbc38dea8749d5e90094fa7f4ee08d",
            "items": {"demo": item},
        },
    });
    home.write(&format!("{ROOT}/{MANIFEST_FILE}"), manifest.to_string());
    home.skill("pack/demo", "1");
    home
}

#[test]
fn a_skill_of_the_python_loopx_changes_only_with_adopt_and_rollback_brings_it_back() {
    for (command, expected) in [("add pack", "demo updated"), ("remove demo", "demo removed")] {
        let home = reference_install();
        let theirs = contents(&home.path(ROOT));
        assert_eq!(
            home.json("skills list", 0)["skills"][0]["origin"],
            json!({"kind": "reference"})
        );
        assert_eq!(home.skills("remove --all", 0), "");
        home.refuses(&format!("{command} --force"), "reference_install");
        assert_eq!(home.skills(&format!("{command} --adopt"), 0), expected);
        assert_eq!(home.skills("rollback", 0), "demo restored");
        home.delete(".agents/skills/.loopx-workflow-skills.lock");
        assert_eq!(contents(&home.path(ROOT)), theirs);
    }
}

#[test]
fn adopt_keeps_an_edited_skill_of_the_python_loopx() {
    let home = reference_install();
    home.write(".agents/skills/demo/a/b", "mine");
    home.refuses("add pack --adopt", "preserved_modified");
    home.refuses("remove demo --adopt", "preserved_modified");
}

#[cfg(unix)]
#[test]
fn a_source_that_became_a_link_has_not_dropped_its_skill() {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skill("pack/mate", "1");
    home.skills("add pack", 0);
    home.delete("pack/tea");
    home.link("pack/tea", home.path(".agents/skills/tea"));
    assert_eq!(home.skills("add pack", 0), "mate unchanged");

    home.delete("pack/tea");
    home.link("pack/tea", "unmounted/tea");
    assert_eq!(
        home.refuses("add pack", "invalid_source"),
        "the link `~/pack/tea` leads to nothing"
    );
}

#[test]
fn a_source_beside_a_checkout_is_the_same_origin_for_a_teammate() {
    let home = Home::new();
    home.write("mine/app/.git/HEAD", "");
    home.skill("mine/pack/tea", "1");
    let add = |folder| {
        home.run(home.loopx_command("skills add ../pack --json").current_dir(home.path(folder)))
            .json(0)
    };
    assert_eq!(add("mine/app")["changed"], true);
    std::fs::rename(home.path("mine"), home.path("theirs")).unwrap();
    assert_eq!(add("theirs/app")["changed"], false);
}
