//! Each scenario under each fault, with links and without.
//!
//! Every fault at every step takes many minutes, and `LOOPX_TEST_EVERY_STEP=1` asks for that.
//! Otherwise the faults take turns at the steps, and start at another one in each scenario.
//! Without links, each scenario then meets a third of the faults.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::kills::{Aftermath, kill};
use super::races::race;
use super::trial::Trial;
use super::user::Target;
use super::{failures, scenarios};
use crate::disk::Ground;
use crate::medium::{is_chosen_ground, is_chosen_name, is_foreign, links_work};
use crate::trial::Note;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(Aftermath),
    Error,
    FullDisk,
    Interrupt,
    Race(Target),
}

const FAULTS: [Fault; 15] = [
    Fault::Kill(Aftermath::AsItIs),
    Fault::Kill(Aftermath::Repeated),
    Fault::Kill(Aftermath::DataLost),
    Fault::Kill(Aftermath::DataAbsent),
    Fault::Kill(Aftermath::Moved),
    Fault::Kill(Aftermath::Copied),
    Fault::Error,
    Fault::FullDisk,
    Fault::Interrupt,
    Fault::Race(Target::Skill("SKILL.md")),
    Fault::Race(Target::Copy),
    Fault::Race(Target::Lock),
    Fault::Race(Target::Patch),
    Fault::Race(Target::Marked),
    Fault::Race(Target::Skill(".env")),
];

/// A fault is tried at one in `RENAMES` of the steps that rename, and at one in `OTHERS` of the
/// rest. Only renames change what a host or a recovery sees.
const RENAMES: usize = 10;
const OTHERS: usize = 50;

#[test]
fn upgrade() {
    sweep("upgrade");
}

#[test]
fn add() {
    sweep("add");
}

#[test]
fn sync() {
    sweep("sync");
}

#[test]
fn accept() {
    sweep("accept");
}

#[test]
fn carry_over() {
    sweep("carry-over");
}

#[test]
fn resolved_patch() {
    sweep("resolved-patch");
}

#[test]
fn resolved_edit() {
    sweep("resolved-edit");
}

#[test]
fn force() {
    sweep("force");
}

#[test]
fn remove() {
    sweep("remove");
}

#[test]
fn rollback() {
    sweep("rollback");
}

#[test]
fn rollback_to() {
    sweep("rollback-to");
}

#[test]
fn local_upgrade() {
    sweep("local-upgrade");
}

#[test]
fn local_remove() {
    sweep("local-remove");
}

#[test]
fn link() {
    sweep("link");
}

#[test]
fn collect() {
    sweep("collect");
}

#[test]
fn disable() {
    sweep("disable");
}

#[test]
fn enable() {
    sweep("enable");
}

#[test]
fn personal_add() {
    sweep("personal-add");
}

#[test]
fn personal_resolved() {
    sweep("personal-resolved");
}

fn sweep(name: &str) {
    let row = scenarios::ALL.iter().position(|scenario| scenario.name == name).unwrap();
    if !is_chosen_name(name) || row > 0 && is_foreign() || !links_work() {
        return;
    }
    let mut failed = Vec::new();
    for ground in [Ground::Plain, Ground::NoLinks].into_iter().filter(|it| is_chosen_ground(*it)) {
        let trial = Trial::new(&scenarios::ALL[row], ground);
        for (turn, fault) in FAULTS.into_iter().enumerate() {
            let story = format!("{fault:?} on {ground:?}, with the commit at {}", trial.commit);
            let attempt = || {
                let _note = Note(story.clone());
                fault.try_at(&trial, &fault.steps(&trial, row + turn));
            };
            // One fault that the product mishandles must not hide the others.
            if catch_unwind(AssertUnwindSafe(attempt)).is_err() {
                failed.push(story);
            }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

impl Fault {
    fn steps(self, trial: &Trial, turn: usize) -> Vec<usize> {
        let all = 0..trial.renames.len();
        if env::var_os("LOOPX_TEST_EVERY_STEP").is_some() {
            return all.collect();
        }
        let is_plain = trial.site.ground == Ground::Plain;
        if !is_plain && !turn.is_multiple_of(3) {
            return Vec::new();
        }
        let (renames, others): (Vec<_>, Vec<_>) = all.partition(|step| trial.renames[*step]);
        let share =
            |steps: Vec<usize>, stride| steps.into_iter().skip(turn % stride).step_by(stride);
        let mut steps: Vec<_> = share(renames, RENAMES).chain(share(others, OTHERS)).collect();
        // A kill on either side of the commit leaves a recovery the most to do.
        if is_plain && matches!(self, Self::Kill(_)) {
            steps.push(trial.commit + turn % 2);
        }
        // A marked file is deleted after the commit, and perhaps by no rename.
        if is_plain && matches!(self, Self::Race(Target::Marked)) {
            steps.extend(trial.commit..trial.renames.len());
        }
        steps
    }

    fn try_at(self, trial: &Trial, steps: &[usize]) {
        let failure = match self {
            _ if steps.is_empty() => return,
            Self::Kill(aftermath) => return kill(trial, aftermath, steps),
            Self::Race(target) => return race(trial, target, steps),
            Self::Error => failures::fail,
            Self::FullDisk => failures::fill_the_disk,
            Self::Interrupt => failures::interrupt,
        };
        for &at in steps {
            let _note = Note(format!("a failure at step {at}"));
            trial.rewind();
            failure(trial, at);
        }
    }
}
