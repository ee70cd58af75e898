//! `rollback`, `prune` and `recover`.

use std::fs;

use serde_json::Value;

use crate::support::home::{Home, ROOT, skill_text, statuses};
use crate::support::tree::{contents, untouched};

const WORK: &str = ".agents/.loopx-work/skills";
const TOP: &str = ".agents/.loopx-work/.top";
/// What stays in the work folder once all backups are gone. The empty file that guards the lock
/// file's folder is among it.
const WITHOUT_BACKUPS: [&str; 2] = [".top/.gitignore", ".top/.loopx-workflow-skills.lock"];

/// Checks that no backup is left. The log stays, and so does the installed version's base, for a
/// merge.
#[track_caller]
fn assert_no_backups(home: &Home) {
    let mut files = home.files(".agents/.loopx-work");
    files.retain(|file| !file.starts_with(".top/log-v1/"));
    assert!(files.pop().unwrap().starts_with("skills/bases-v1/tea."));
    assert_eq!(files, [&WITHOUT_BACKUPS[..], &["skills/.gitignore"]].concat());
}

fn install(home: &Home, version: &str) {
    home.skill("pack/tea", version);
    home.skills("add pack", 0);
}

fn versions(versions: &[&str]) -> Home {
    let home = Home::new();
    for version in versions {
        install(&home, version);
    }
    home
}

#[track_caller]
fn assert_installed(home: &Home, version: &str) {
    assert_eq!(home.read(".agents/skills/tea/SKILL.md"), skill_text("tea", version));
}

fn generations(result: &Value) -> Vec<String> {
    let all = result["generations"].as_array().unwrap().iter();
    // Leave out the lock file's own generations, which lie in `.top`.
    let all = all.filter(|one| !one["path"].as_str().unwrap().contains(".top"));
    all.map(|one| format!("{} {}", one["number"], one["status"].as_str().unwrap())).collect()
}

#[test]
fn rollback_undoes_a_whole_upgrade_without_its_source() {
    let home = Home::new();
    home.skill("pack/mate", "1");
    install(&home, "1");
    let before = contents(&home.path(ROOT));
    home.delete("pack/mate");
    home.skill("pack/chai", "1");
    install(&home, "2");
    home.delete("pack");
    assert_eq!(home.skills("rollback", 0), "chai removed, mate restored, tea restored");
    assert_eq!(contents(&home.path(ROOT)), before);
}

#[test]
fn each_rollback_goes_one_further_back() {
    let home = versions(&["1", "2"]);
    home.skills("remove tea", 0);
    for (undone, version) in [("remove", "2"), ("add", "1")] {
        assert_eq!(home.json("skills rollback", 0)["undone"], undone);
        assert_installed(&home, version);
        home.skills("verify", 0);
    }
    assert_eq!(home.skills("rollback", 0), "tea removed");
    home.refuses("rollback", "nothing_to_roll_back");
}

#[test]
fn three_changes_can_be_undone_however_many_idle_runs_follow() {
    let home = versions(&["1", "2", "3", "4", "5", "5", "5", "5"]);
    for version in ["4", "3", "2"] {
        home.skills("rollback", 0);
        assert_installed(&home, version);
    }
    home.refuses("rollback", "nothing_to_roll_back");
}

#[test]
fn rollback_refuses_to_undo_over_a_later_edit() {
    for history in [&["1"][..], &["1", "2"]] {
        let home = versions(history);
        home.write(".agents/skills/tea/mine.txt", "mine");
        assert!(
            home.refuses("rollback", "later_change")
                .starts_with("`~/.agents/skills/tea` has changed")
        );
        home.delete(".agents/skills/tea/mine.txt");
        home.skills("rollback", 0);
    }
}

#[test]
fn rollback_does_not_bring_a_skill_back_over_a_new_one() {
    let home = versions(&["1"]);
    home.skills("remove tea", 0);
    home.skill(".agents/skills/tea", "mine");
    home.refuses("rollback", "later_change");
}

#[test]
fn rollback_minds_neither_use_nor_edits_to_other_skills() {
    let home = Home::new();
    home.skill("pack/mate", "1");
    install(&home, "1");
    install(&home, "2");
    home.skill(".agents/skills/mate", "mine");
    home.write(".agents/skills/tea/__pycache__/x.pyc", "");
    for file in [".agents/skills/tea/SKILL.md", ".agents/skills/.loopx-skills.json"] {
        home.write(file, home.read(file).replace('\n', "\r\n"));
    }
    assert_eq!(home.skills("rollback", 0), "tea restored");
    assert_eq!(home.skills("list", 0), "mate modified, tea unchanged");
}

#[test]
fn rollback_brings_back_what_force_displaced() {
    let home = versions(&["1"]);
    home.write(".agents/skills/tea/mine.txt", "mine");
    home.write(".agents/skills/mate", "a file of mine");
    #[cfg(unix)]
    home.link(".agents/skills/chai", "../../dotfiles/chai");
    let before = contents(&home.path(ROOT));
    home.skill("pack/chai", "1");
    home.skill("pack/mate", "1");
    home.skills("add pack --force", 0);
    home.skills("rollback", 0);
    assert_eq!(contents(&home.path(ROOT)), before);
}

#[test]
fn rollback_of_a_takeover_leaves_the_skill_to_the_user() {
    let home = Home::new();
    home.skill(".agents/skills/tea", "1");
    install(&home, "1");
    home.skills("rollback", 0);
    assert_eq!(home.skills("list", 0), "tea unmanaged");
}

#[test]
fn rollback_without_its_backup_changes_nothing() {
    let home = versions(&["1", "2"]);
    home.delete(&format!("{WORK}/2/tea"));
    home.refuses("rollback", "backup_unusable");
}

#[test]
fn each_root_has_its_own_history() {
    let home = versions(&["1", "2"]);
    home.skills("add pack --skills-dir .agents/other", 0);
    assert_eq!(home.skills("rollback", 0), "tea restored");
    home.skills("prune --all", 0);
    assert_eq!(home.skills("rollback --skills-dir .agents/other", 0), "tea removed");
}

#[test]
fn prune_deletes_the_backups_and_no_skill() {
    let home = versions(&["1", "2"]);
    let root = untouched(&home.path(ROOT));
    assert_eq!(generations(&home.json("skills prune", 0)), ["1 removed", "2 removed"]);
    assert_no_backups(&home);
    assert_eq!(untouched(&home.path(ROOT)), root);
    home.refuses("rollback", "nothing_to_roll_back");
}

#[test]
fn a_backup_with_the_users_files_goes_only_by_prune_all() {
    let home = versions(&["1", "2"]);
    home.write(&format!("{WORK}/2/tea/late.txt"), "saved by an open editor");
    home.write(".agents/skills/tea/mine.txt", "mine");
    home.skills("add pack --force", 0);
    for version in ["4", "5", "6", "7"] {
        install(&home, version);
    }
    assert_eq!(
        generations(&home.json("skills prune", 0)),
        [
            "2 preserved_user_content",
            "3 preserved_user_content",
            "5 removed",
            "6 removed",
            "7 removed"
        ]
    );
    assert_eq!(home.read(&format!("{WORK}/3/tea/mine.txt")), "mine");
    assert_eq!(generations(&home.json("skills prune --all", 0)), ["2 removed", "3 removed"]);
    assert_no_backups(&home);
}

/// Takes back the renames that committed a change to the personal root and its lock file.
pub(crate) fn uncommit(home: &Home, generation: u32) {
    let record = home.read(&format!("{WORK}/{generation}/record.json"));
    let shared = serde_json::from_str::<Value>(&record).unwrap()["shared"].take();
    let [logged, staged] = [format!("log-v1/{generation}"), format!("{generation}/.new-.log")];
    fs::rename(home.path(&format!("{TOP}/{logged}")), home.path(&format!("{TOP}/{staged}")))
        .unwrap();
    for stem in [
        format!("{WORK}/{generation}/"),
        format!("{TOP}/{generation}/"),
        format!("{TOP}/transactions/{}.", shared.as_str().unwrap()),
    ] {
        let [from, to] = ["record", "journal"].map(|name| home.path(&format!("{stem}{name}.json")));
        fs::rename(from, to).unwrap();
    }
}

/// A home whose upgrade from version 1 to 2 was killed just before the commit.
fn interrupted() -> Home {
    let home = versions(&["1", "2"]);
    uncommit(&home, 2);
    home
}

#[test]
fn reads_report_an_interrupted_change_and_leave_it() {
    let home = interrupted();
    assert_eq!(home.json("skills list", 0)["recovery_pending"], true);
    for line in [
        "verify",
        "add pack --dry-run",
        "rollback --dry-run",
        "prune --dry-run",
        "recover --dry-run",
    ] {
        home.refuses(line, "recovery_pending");
    }
}

#[test]
fn recover_undoes_an_interrupted_change() {
    let home = interrupted();
    let hint = home.json("skills verify", 1)["hint_command"].clone();
    assert_eq!(hint, "loopx skills recover");
    assert_eq!(home.json("skills recover", 0)["changed"], true);
    assert_installed(&home, "1");
    assert_eq!(home.skills("verify", 0), "tea unchanged");
}

#[test]
fn a_writing_command_recovers_first_and_says_so() {
    let home = interrupted();
    let result = home.json("skills add pack", 0);
    assert_eq!(statuses(&result), "tea updated");
    assert_eq!(result["notices"][0]["kind"], "recovered");
    assert_installed(&home, "2");
}
