//! The readback manifest, the markers, and the status that is read back from them.

use std::fs;

use loopx_installer::bundled::Build;
use loopx_manifests::readback::Owner;
use serde_json::{Value, json};

use crate::fixtures::builds::{self, CURRENT};
use crate::fixtures::bundle::{
    BUNDLED, CHECK, INSTALL, MANIFEST, UNINSTALL, all_but, edit, installed, listed, readback,
    stored,
};
use crate::support::home::{CODEX_ROOT, Home, statuses};
use crate::support::tree::{Node, contents, untouched};

fn marker(home: &Home, skill: &str) -> Value {
    stored(home, &format!("{CODEX_ROOT}/{skill}/.loopx-skill-version.json"))
}

fn set_in_manifest(home: &Home, pointer: &str, value: &str) {
    let mut manifest = stored(home, MANIFEST);
    *manifest.pointer_mut(pointer).unwrap() = value.into();
    home.write(MANIFEST, manifest.to_string());
}

#[test]
fn the_manifest_lists_the_bundled_skills_only() {
    let home = installed();
    let text = home.read(MANIFEST);
    home.skill("pack/tea", "Brew.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    assert_eq!(home.read(MANIFEST), text);

    let manifest = stored(&home, MANIFEST);
    assert_eq!(manifest["schema_version"], "loopx_skill_install_readback_v1");
    assert_eq!(manifest["owner"], "loopx_workflow_skills_cli");
    assert_eq!(manifest["integration_mode"], "python_distribution_cli");
    assert_eq!(manifest["loopx_version"], CURRENT.version);
    assert_eq!(manifest["materialized_skill_ids"], json!(BUNDLED));
    assert_eq!(manifest["source"]["revision"], CURRENT.revision.unwrap_or(CURRENT.version));
    let shape = manifest["installed_at"].as_str().unwrap().replace(char::is_numeric, "0");
    assert_eq!(shape, "0000-00-00T00:00:00Z");
    for skill in BUNDLED {
        let item = &manifest["skills"]["items"][skill];
        let mut files = contents(&home.path(CODEX_ROOT).join(skill));
        files.retain(|_, node| *node != Node::Folder);
        assert_eq!(
            *item,
            json!({"available": true, "file_count": files.len(), "sha256": item["sha256"].as_str().unwrap()})
        );
    }
}

#[test]
fn each_skill_holds_exactly_its_marker() {
    let home = installed();
    for skill in BUNDLED {
        let expected = json!({
            "schema_version": "loopx_installed_skill_version_v0",
            "skill_id": skill,
            "owner": "loopx_workflow_skills_cli",
            "integration_mode": "python_distribution_cli",
            "loopx_version": CURRENT.version,
        });
        assert_eq!(marker(&home, skill), expected);
    }
}

#[test]
fn a_fresh_install_reads_back_in_full() {
    let home = installed();
    let revision = CURRENT.revision.unwrap_or(CURRENT.version);
    let expected = json!({
        "schema_version": "loopx_skill_install_readback_v1",
        "status": "ready_for_host_load",
        "ready": true,
        "reason": "the bundled skills on disk match this version",
        "managed_by": "loopx-rs",
        "skills_dir": home.path(CODEX_ROOT),
        "manifest_path": home.path(MANIFEST),
        "required_skill_ids": BUNDLED,
        "materialized_skill_ids": BUNDLED,
        "missing_skill_ids": [],
        "digest_mismatches": [],
        "version_marker_mismatches": [],
        "integrity_ok": true,
        "manifest_digest_valid": true,
        "integration_mode": "python_distribution_cli",
        "loopx_version": CURRENT.version,
        "expected_loopx_version": CURRENT.version,
        "loopx_version_matches": true,
        "source_revision": revision,
        "expected_source_revision": revision,
        "source_revision_matches": true,
        "source_dirty": CURRENT.dirty,
    });
    assert_eq!(readback(&home), expected);
}

/// Each fault is added to those before it, so each status is shown to outrank the last.
#[test]
fn the_first_status_that_applies_is_reported() {
    let home = installed();
    let expect = |status: &str, key: &str, value: Value| {
        let readback = readback(&home);
        assert_eq!(readback["status"], status);
        assert_eq!(readback["ready"], false);
        assert_eq!(readback[key], value, "{key}");
    };
    set_in_manifest(&home, "/source/revision", "another");
    expect("source_revision_mismatch", "source_revision_matches", json!(false));
    edit(&home, "loopx/SKILL.md");
    expect("skill_digest_mismatch", "digest_mismatches", json!(["loopx"]));
    set_in_manifest(&home, "/loopx_version", "0.0.1");
    expect("loopx_version_mismatch", "version_marker_mismatches", json!(BUNDLED));
    set_in_manifest(&home, "/skills/digest", "another");
    expect("manifest_digest_mismatch", "manifest_digest_valid", json!(false));
    set_in_manifest(&home, "/owner", "another");
    expect("manifest_contract_invalid", "integrity_ok", json!(false));
    home.delete(".codex/skills/loopx-skills/SKILL.md");
    expect("required_skills_missing", "missing_skill_ids", json!(["loopx-skills"]));
    home.write(MANIFEST, "{");
    expect("manifest_missing_or_invalid", "loopx_version", json!(null));
    home.delete(MANIFEST);
    expect(
        "manifest_missing_or_invalid",
        "materialized_skill_ids",
        json!(all_but(&["loopx-skills"])),
    );
    let work = home.path(".codex/.loopx-work/skills/1");
    fs::rename(work.join("record.json"), work.join("journal.json")).unwrap();
    expect("recovery_pending", "integrity_ok", json!(false));
}

#[test]
fn an_install_mends_a_damaged_manifest_and_rewrites_no_skill() {
    let damages: [fn(&Home); 6] = [
        |home| home.delete(MANIFEST),
        |home| home.write(MANIFEST, "{"),
        |home| set_in_manifest(home, "/owner", "another"),
        |home| set_in_manifest(home, "/skills/digest", "another"),
        |home| set_in_manifest(home, "/materialized_skill_ids/0", "another"),
        |home| set_in_manifest(home, "/source/revision", "another"),
    ];
    let home = installed();
    for damage in damages {
        damage(&home);
        home.json(CHECK, 1);
        assert_eq!(statuses(&home.json(INSTALL, 0)), listed("unchanged", &[]));
        home.json(CHECK, 0);
    }
}

#[test]
fn unknown_keys_in_the_manifest_are_ignored() {
    let home = installed();
    home.write(MANIFEST, home.read(MANIFEST).replacen('{', r#"{"later": [1],"#, 1));
    home.json(CHECK, 0);
    assert_eq!(home.json(INSTALL, 0)["changed"], false);
}

#[test]
fn the_marker_counts_in_the_digest() {
    let home = installed();
    home.delete(".codex/skills/loopx/.loopx-skill-version.json");
    let readback = readback(&home);
    assert_eq!(readback["status"], "skill_digest_mismatch");
    assert_eq!(readback["version_marker_mismatches"], json!(["loopx"]));
}

#[test]
fn a_skill_that_missed_an_upgrade_reads_back_as_old_once_its_edit_is_gone() {
    let home = Home::new();
    builds::install(&home, &builds::earlier(), Owner::Cli);
    home.write(".codex/skills/loopx/notes.md", "Mine.");
    home.json(INSTALL, 1);
    home.delete(".codex/skills/loopx/notes.md");
    assert_eq!(readback(&home)["status"], "loopx_version_mismatch");
    assert_eq!(statuses(&home.json(INSTALL, 0)), listed("unchanged", &[("loopx", "updated")]));
}

#[test]
fn another_build_of_this_version_changes_only_the_manifest() {
    let home = Home::new();
    builds::install(&home, &Build { revision: Some("another"), ..CURRENT }, Owner::Cli);
    assert_eq!(readback(&home)["status"], "source_revision_mismatch");
    let result = home.json(INSTALL, 0);
    assert_eq!(result["changed"], true);
    assert_eq!(statuses(&result), listed("unchanged", &[]));
    assert_eq!(result["after"]["ready"], true);
}

#[test]
fn a_change_of_owner_alone_rewrites_nothing() {
    let (by_script, by_hand) = (Home::new(), installed());
    builds::install(&by_script, &CURRENT, Owner::Bootstrap);
    for file in [stored(&by_script, MANIFEST), marker(&by_script, "loopx")] {
        assert_eq!(file["owner"], "loopx_install_script");
        assert_eq!(file["integration_mode"], "fixed_install_script");
    }
    let both = || [&by_script, &by_hand].map(|home| untouched(&home.path(".codex")));
    let before = both();
    by_script.json(CHECK, 0);
    by_script.json(INSTALL, 0);
    builds::install(&by_hand, &CURRENT, Owner::Bootstrap);
    assert_eq!(both(), before);
    assert_eq!(by_script.json(UNINSTALL, 0)["result"]["removed"], json!(BUNDLED));
}

#[test]
fn an_upgrade_records_the_owner_that_ran_it() {
    let home = Home::new();
    builds::install(&home, &builds::earlier(), Owner::Bootstrap);
    assert_eq!(home.json(INSTALL, 0)["after"]["ready"], true);
    assert_eq!(marker(&home, "loopx")["owner"], "loopx_workflow_skills_cli");
}

#[test]
fn removing_one_bundled_skill_takes_it_off_the_manifest() {
    let home = installed();
    home.json("skills remove loopx-skills --skills-dir .codex/skills", 0);
    assert_eq!(
        stored(&home, MANIFEST)["materialized_skill_ids"],
        json!(all_but(&["loopx-skills"]))
    );
    assert_eq!(readback(&home)["status"], "required_skills_missing");
}
