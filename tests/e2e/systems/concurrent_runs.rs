//! Several processes on one root.

use std::fs::File;
use std::thread;

use serde_json::Value;

use crate::fixtures::bundle::{BUNDLED, CHECK, INSTALL, LOCK_FILE, restorable, visible};
use crate::fixtures::versions::{ADD, assert_current, before_an_upgrade, release, skill_files};
use crate::fixtures::waiting::start_waiting;
use crate::support::home::{CODEX_ROOT, Home, ROOT};
use crate::support::tree::contents;

/// Runs sixteen commands at once. Each must succeed.
fn together(home: &Home, line: impl Fn(usize) -> String) -> Vec<Value> {
    thread::scope(|scope| {
        let runs: Vec<_> =
            (0..16).map(line).map(|line| scope.spawn(move || home.json(&line, 0))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

fn changes(results: &[Value]) -> usize {
    results.iter().filter(|result| result["changed"] == true).count()
}

#[test]
fn of_sixteen_runs_with_one_pack_exactly_one_does_the_work() {
    let home = Home::new();
    for version in [1, 2] {
        release(&home, version);
        assert_eq!(changes(&together(&home, |_| ADD.into())), 1);
        assert_current(&home);
        assert_eq!(skill_files(&home.path(ROOT)).len(), 3);
    }
}

#[test]
fn sixteen_runs_with_different_packs_all_get_into_the_ledger_and_the_lock() {
    let home = Home::new();
    for n in 0..16 {
        home.skill(&format!("packs/tea-{n}"), "Brew.");
    }
    assert_eq!(changes(&together(&home, |n| format!("skills add packs/tea-{n}"))), 16);
    let lock: Value = serde_json::from_str(&home.read(".agents/loopx-skills.lock")).unwrap();
    assert_eq!(lock["skills"].as_object().unwrap().len(), 16);
    assert_eq!(home.json("skills sync --frozen", 0)["changed"], false);
    let removed = home.json("skills remove --all --dry-run", 0);
    assert_eq!(removed["skills"].as_array().unwrap().len(), 16);
    let mut installed = contents(&home.path(ROOT));
    installed.retain(|path, _| !path.to_string_lossy().starts_with('.'));
    assert_eq!(installed, contents(&home.path("packs")));
}

#[test]
fn sixteen_installs_of_the_bundled_skills_all_read_back_ready() {
    let home = Home::new();
    let results = together(&home, |_| INSTALL.into());
    assert_eq!(changes(&results), 1);
    assert!(results.iter().all(|result| result["after"]["ready"] == true));
}

#[test]
fn installs_that_pull_between_two_roots_neither_deadlock_nor_leave_two_copies() {
    let home = Home::new();
    let roots = [ROOT, CODEX_ROOT];
    together(&home, |n| format!("{INSTALL} --skills-dir {}", roots[n % 2]));
    assert_eq!(roots.map(|root| visible(&home.path(root))).concat(), BUNDLED);
    home.json(CHECK, 0);
}

#[test]
fn a_held_lock_makes_a_writer_wait_and_say_so_but_not_a_reader() {
    let home = Home::new();
    before_an_upgrade(&home);
    let old = restorable(&home.path(ROOT));
    let lock = File::open(home.path(ROOT).join(LOCK_FILE)).unwrap();
    lock.lock().unwrap();
    let mut writer = start_waiting(&home, ADD, ROOT);
    for line in ["skills list", "skills add pack --dry-run", "workflow-skills", "doctor"] {
        home.json(line, 0);
    }
    assert_eq!(restorable(&home.path(ROOT)), old);

    drop(lock);
    assert!(writer.wait().unwrap().success());
    assert_current(&home);
}
