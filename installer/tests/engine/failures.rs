//! An error, a full disk or an interrupt at every step. Success means all new, and failure all old.

use std::io::ErrorKind;

use loopx_installer::{Error, Kept, Notice};
use loopx_platform::Op;

use crate::disk::INJECTED;
use crate::image::{Image, Node};
use crate::trial::{Note, Side, Trial, sweep};
use crate::world::Run;

#[test]
fn an_error_at_any_step_leaves_all_old_or_all_new() {
    sweep(|trial| {
        for at in 0..trial.steps {
            let _note = Note(format!("an error at step {at}"));
            trial.rewind();
            let run = trial.act(|step| step.fail_at(at));
            // The step after the commit is its flush.
            assert_eq!(run.result.is_err(), at <= trial.commit + 1);
            require_the_truth(trial, &run);
        }
    });
}

#[test]
fn a_disk_that_fills_at_any_step_is_undone_without_space() {
    sweep(|trial| {
        for from in 0..trial.steps {
            let _note = Note(format!("a full disk from step {from}"));
            trial.rewind();
            let run = trial.act(|step| step.lack_space_from(from));
            assert!(from > 0 || run.result.is_err());
            // Only a link needs space to be hidden.
            let now = trial.world.snapshot();
            let mut exposed = now.exposed().into_iter();
            assert_eq!(exposed.find(|path| path.ends_with("SKILL.md")), None);
            require_the_truth(trial, &run);
        }
    });
}

#[test]
fn a_disk_that_stops_flushing_is_still_put_back() {
    sweep(|trial| {
        for working in 0..4 {
            let _note = Note(format!("only {working} flushes work"));
            trial.rewind();
            let mut flushes = 0;
            let run = trial.act(|step| {
                flushes += usize::from(matches!(step.op, Op::Flush(_)));
                match step.op {
                    Op::Flush(_) if flushes > working => step.fail(ErrorKind::StorageFull),
                    _ => Ok(()),
                }
            });
            run.result.unwrap_err();
            assert_eq!(trial.side(&trial.world.snapshot()), Side::Old);
            trial.recover(&trial.world.main, |_| Ok(())).result.unwrap();
            assert_eq!(trial.rest(), Side::Old);
        }
    });
}

#[test]
fn an_interrupt_before_the_commit_undoes_the_run() {
    sweep(|trial| {
        for at in 0..trial.steps {
            let _note = Note(format!("an interrupt at step {at}"));
            trial.rewind();
            let run = trial.act(|step| {
                if step.number == at {
                    step.interrupt.request();
                }
                Ok(())
            });
            if at < trial.commit {
                assert!(matches!(run.result, Err(Error::Interrupted)));
                assert_eq!(trial.rest(), Side::Old);
            } else {
                run.result.unwrap();
                assert_eq!(trial.rest(), Side::New);
            }
        }
    });
}

#[test]
fn a_recovery_that_fails_at_any_step_is_finished_by_the_next() {
    sweep(|trial| {
        let (world, crashed) = (&trial.world, trial.nearly_committed());
        let on_a_full_disk = trial.recover(&world.main, |step| step.lack_space_from(0));
        on_a_full_disk.result.unwrap();
        assert_eq!(trial.rest(), Side::Old);
        for at in 0..on_a_full_disk.steps {
            let _note = Note(format!("an error at step {at} of recovery"));
            world.restore(&crashed);
            let run = trial.recover(&world.main, |step| step.fail_at(at));
            match run.result {
                Ok(()) => assert_eq!(trial.side(&world.snapshot()), Side::Old),
                Err(error) => assert!(error.to_string().contains(INJECTED), "{error}"),
            }
            trial.recover(&world.main, |_| Ok(())).result.unwrap();
            assert_eq!(trial.rest(), Side::Old);
        }
    });
}

/// Requires the disk to be as the run says.
fn require_the_truth(trial: &Trial, run: &Run<Vec<Kept>>) {
    let world = &trial.world;
    let kept = match &run.result {
        Ok(kept) => kept,
        Err(error) => {
            assert!(error.to_string().contains(INJECTED), "{error}");
            assert_eq!(trial.rest(), Side::Old);
            return;
        }
    };
    assert_eq!(trial.side(&world.snapshot()), Side::New);
    for Kept { path, backup_path } in kept {
        let was = trial.old.iter().find(|old| world.home.join(old.0) == *path);
        let (was, backup) = (&was.unwrap().1.0[""], &Image::of(backup_path).0[""]);
        let stands_in = matches!((was, backup), (Node::Link(target), Node::File { text, .. }) if target == text);
        assert!(was == backup || stands_in, "{was:?} is kept as {backup:?}");
    }
    // Tidying up may fail once the change is safe. The run says so, and the next one does it.
    if matches!(run.notices[..], [Notice::Warning { .. }, ..]) {
        trial.recover(&world.main, |_| Ok(())).result.unwrap();
    }
    assert_eq!(trial.rest(), Side::New);
}
