//! Two runs on one root.

use std::sync::Barrier;
use std::time::Duration;

use loopx_installer::{Engine, Error, Root, skills};
use loopx_platform::Lock;

use crate::disk::Ground;
use crate::scenarios::{MOVE, UPGRADE};
use crate::trial::{Side, Trial};
use crate::world::{GENTLY, LOCK, World};

fn impatient<'a>(engine: &Engine<'a>) -> Engine<'a> {
    Engine { lock_timeout: Duration::from_millis(2), ..*engine }
}

fn is_timeout_on(root: &Root, error: &Error) -> bool {
    matches!(error, Error::LockTimeout { path, .. } if *path == root.real().join(LOCK))
}

#[test]
fn a_held_lock_on_any_root_times_out_with_nothing_changed() {
    for scenario in [&UPGRADE, &MOVE] {
        let trial = Trial::new(scenario, Ground::Plain);
        let world = &trial.world;
        for root in trial.roots() {
            trial.rewind();
            crate::image::write(&root.path().join(LOCK), "");
            let held = Lock::try_take(&root.path().join(LOCK)).unwrap();
            let run = world.calmly(|engine| (scenario.act)(world, &impatient(engine)));
            assert!(is_timeout_on(root, &run.result.unwrap_err()));
            assert_eq!(run.steps, 0);
            drop(held);
            trial.act(|_| Ok(())).result.unwrap();
            assert_eq!(trial.rest(), Side::New);
        }
    }
}

#[test]
fn a_running_transaction_is_not_taken_for_a_crashed_one() {
    let trial = Trial::new(&MOVE, Ground::Plain);
    let world = &trial.world;
    trial.rewind();
    let run = trial.act(|step| {
        if step.number == trial.commit {
            for root in [&world.main, &world.other] {
                let second = world.calmly(|engine| skills::recover(&impatient(engine), root));
                assert!(is_timeout_on(root, &second.result.unwrap_err()));
            }
        }
        Ok(())
    });
    run.result.unwrap();
    assert_eq!(trial.rest(), Side::New);
}

#[test]
fn runs_that_start_together_on_a_missing_root_all_take_effect() {
    let names = ["assam", "mint", "sage", "tea"];
    let world = World::new(Ground::Plain);
    world.publish(&names.map(|name| (name, 1)));
    let start = Barrier::new(names.len());
    std::thread::scope(|scope| {
        for name in names {
            let (world, start) = (&world, &start);
            scope.spawn(move || {
                let source = world.pack.join(name);
                start.wait();
                world.must(|engine| skills::add(engine, &world.main, &source, &[], GENTLY));
            });
        }
    });
    let listing = skills::list(&world.main).unwrap();
    assert!(listing.problem().is_none());
    let managed = listing.skills.iter().filter(|skill| skill.managed);
    assert_eq!(managed.map(|it| &it.name).collect::<Vec<_>>(), names);
}
