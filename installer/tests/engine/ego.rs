//! Guarantees for Ego's entries that the sweeps do not cover: writes by the user or by Ego during a
//! run, and the effect on the bundled skills.

use std::io::ErrorKind;

use loopx_installer::ego::{self, Report, Status};
use loopx_installer::{Error, Kept};
use loopx_platform::{Op, read_link};

use crate::disk::{Ground, INJECTED, Step};
use crate::ego_scenarios::{RECONNECT, REFRESH, RESTORE, relink, try_out};
use crate::image::{Image, delete, write};
use crate::medium::holds_ego;
use crate::scenarios::{Scenario, play};
use crate::trial::{Note, Side, Trial};
use crate::world::{EGO_LOCK, Run, World};

const WORDS: &str = "words that the user wrote meanwhile";
const GROUNDS: [Ground; 2] = [Ground::Plain, Ground::Junctions];

/// The first install, of Ego's skill and the bundled skills together.
const TOGETHER: Scenario = Scenario {
    name: "install with Ego's skill",
    arrange: World::install_ego,
    changes: "~ego-browser ~ego-browser +guide",
    ..REFRESH
};

/// Runs the trial's command, and calls `meanwhile` before step `at`.
fn interleave(trial: &Trial, at: usize, mut meanwhile: impl FnMut() + Send) -> Report {
    let world = &trial.world;
    trial.rewind();
    let hook = |step: &Step<'_>| {
        if step.number == at {
            meanwhile();
        }
        Ok(())
    };
    let restores = trial.scenario.name == RESTORE.name;
    let run =
        world.run(
            hook,
            |engine| if restores { world.restore_ego(engine) } else { world.refresh(engine) },
        );
    run.result.unwrap().0
}

fn inspect(world: &World) -> Report {
    world.must(|engine| Ok(world.personally(|request| ego::inspect(engine, request))))
}

fn entries(world: &World) -> [Image; 2] {
    [world.personal(), world.shared()].map(|entry| Image::of(&entry))
}

#[test]
fn an_edit_of_the_old_copy_at_any_step_keeps_it_in_place() {
    for (scenario, ground) in
        [&RECONNECT, &RESTORE].into_iter().flat_map(|it| GROUNDS.map(|on| (it, on)))
    {
        try_out(scenario, ground, |trial| {
            let world = &trial.world;
            trial.rewind();
            let [original, alias] = entries(world);
            for at in 0..trial.commit {
                let _note = Note(format!("an edit at step {at}"));
                let mut edited = None;
                let report = interleave(trial, at, || {
                    // Write into the folder wherever it has been moved, as an editor that has it
                    // open does.
                    let parked = world.generations(&world.other).into_iter().rev().flat_map(|it| {
                        let folder = world.work(&world.other).join(it.to_string());
                        fs_err::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
                    });
                    let mut places = [world.personal()].into_iter().chain(parked);
                    let folder = places.find(|place| Image::of(place) == original).unwrap();
                    write(&folder.join("notes"), WORDS);
                    edited = Some(Image::of(&folder));
                });
                assert_eq!((report.status, report.ready), (Status::PreservedModified, false));
                assert_eq!(report.ok, scenario.name != RESTORE.name);
                assert_eq!(entries(world), [edited.unwrap(), alias.clone()]);
            }
        });
    }
}

#[test]
fn an_edit_of_the_new_copy_stays_and_leaves_the_refresh_unready() {
    try_out(&RECONNECT, Ground::Plain, |trial| {
        let (world, mut arrived) = (&trial.world, 0);
        for at in 0..trial.steps {
            let _note = Note(format!("an edit at step {at}"));
            let notes = world.personal().join("notes");
            let report = interleave(trial, at, || {
                if world.personal().join("api/v2.md").exists() {
                    write(&notes, WORDS);
                    arrived += 1;
                }
            });
            assert_eq!(report.ready, !notes.exists(), "{report:?}");
            assert_eq!(world.snapshot().home.find(WORDS).len(), usize::from(notes.exists()));
        }
        assert!(arrived > 0);
    });
}

#[test]
fn an_alias_that_changes_at_any_step_stands_and_leaves_the_refresh_unready() {
    for ground in GROUNDS {
        try_out(&RECONNECT, ground, |trial| {
            let world = &trial.world;
            write(&world.pack.join("SKILL.md"), WORDS);
            trial.rewind();
            let [original, _] = entries(world);
            for at in 0..trial.steps {
                let _note = Note(format!("a new alias at step {at}"));
                let mut was_published = false;
                let report = interleave(trial, at, || {
                    was_published =
                        read_link(&world.shared()).is_ok_and(|it| it == world.personal());
                    relink(&world.shared(), &world.pack);
                });
                assert_eq!((report.status, report.ready), (Status::PreservedUnmanaged, false));
                assert_eq!(read_link(&world.shared()).unwrap(), world.pack);
                // Once our alias is published, the user's write replaces the alias and not an
                // original.
                let [personal, _] = entries(world);
                let is_new = trial.new.values().any(|new| *new == personal);
                assert!(personal == original || is_new && was_published, "{personal:?}");
            }
        });
    }
}

#[test]
fn an_upgrade_of_ego_at_any_step_never_publishes_a_torn_copy() {
    let Some(trial) = holds_ego().then(|| Trial::new(&REFRESH, Ground::Plain)) else { return };
    let world = &trial.world;
    let copies = [1, 2].map(|version| {
        trial.rewind();
        world.ship_ego(version);
        world.must(|engine| world.refresh(engine));
        Image::of(&world.personal())
    });
    for at in 0..trial.steps {
        let _note = Note(format!("an upgrade at step {at}"));
        world.ship_ego(1);
        trial.rewind();
        let hook = |step: &Step<'_>| {
            if step.number == at {
                world.ship_ego(2);
            }
            let live = Image::of(&world.personal());
            assert!(world.personal().is_symlink() || copies.contains(&live), "{live:?}");
            Ok(())
        };
        let (report, _) = world.run(hook, |engine| world.refresh(engine)).result.unwrap();
        let (status, copy) =
            if at < trial.commit { (Status::Refreshed, 1) } else { (Status::WouldRefresh, 0) };
        assert_eq!((report.status, &Image::of(&world.personal())), (status, &copies[copy]));
    }
}

#[test]
fn an_ego_that_keeps_changing_or_vanishes_leaves_the_links_and_lets_the_rest_go_ahead() {
    let Some(trial) = holds_ego().then(|| Trial::new(&TOGETHER, Ground::Plain)) else { return };
    let world = &trial.world;
    for (vanishes, status) in [(false, Status::RefreshFailed), (true, Status::SourceUnavailable)] {
        trial.rewind();
        let (links, mut version) = (entries(world), 1);
        let hook = |step: &Step<'_>| {
            match step.op {
                Op::Copy { .. } if vanishes => delete(&world.bundle()),
                Op::Copy { .. } => {
                    version += 1;
                    world.ship_ego(version);
                }
                _ => {}
            }
            Ok(())
        };
        assert_eq!(
            world.run(hook, |engine| world.refresh(engine)).result.unwrap().0.status,
            status
        );
        assert_eq!(entries(world), links);
        assert!(world.other.path().join("guide").exists());
    }
}

#[test]
fn a_step_that_fails_on_egos_side_does_not_hold_the_bundled_skills_back() {
    try_out(&TOGETHER, Ground::Junctions, |trial| {
        let world = &trial.world;
        trial.rewind();
        let links = entries(world);
        for at in 0..trial.commit {
            let _note = Note(format!("an error at step {at}"));
            trial.rewind();
            let mut failed = String::new();
            let hook =
                |step: &Step<'_>| step.fail_at(at).inspect_err(|_| failed = step.op.to_string());
            let result = world.run(hook, |engine| world.refresh(engine)).result;
            let is_egos = [ego::SKILL, EGO_LOCK].iter().any(|name| failed.contains(name));
            assert_eq!(entries(world), links);
            assert_eq!(world.other.path().join("guide").exists(), result.is_ok());
            match result {
                Ok((report, _)) => require_clean_failure(&report),
                Err(error) => assert!(!is_egos, "`{failed}` held them back: {error}"),
            }
        }
    });
}

fn require_clean_failure(report: &Report) {
    assert_eq!((report.status, report.ok, report.ready), (Status::RefreshFailed, false, false));
    assert!(report.reason.contains(INJECTED), "{report:?}");
}

#[test]
fn where_no_link_can_be_made_the_originals_stay() {
    if !holds_ego() {
        return;
    }
    let world = World::new(Ground::NoLinks);
    let guide = world.other.path().join("guide");
    let fails_cleanly = |command: &dyn Fn() -> Run<(Report, Vec<Kept>)>| {
        let before = entries(&world);
        require_clean_failure(&command().result.unwrap().0);
        assert_eq!(entries(&world), before);
        assert_eq!(world.snapshot().exposed(), [""; 0]);
    };
    world.install_ego();
    fails_cleanly(&|| world.calmly(|engine| world.refresh(engine)));
    assert!(guide.exists());

    // A copy without an alias needs no link until an uninstall gives Ego's link back.
    delete(&world.shared());
    assert_eq!(world.must(|engine| world.refresh(engine)).0.status, Status::Refreshed);
    fails_cleanly(&|| world.calmly(|engine| world.restore_ego(engine)));
    assert!(!guide.exists());
}

#[test]
fn a_restore_that_fails_names_the_place_of_the_original() {
    for (scenario, ground) in
        [&RECONNECT, &RESTORE].into_iter().flat_map(|it| GROUNDS.map(|on| (it, on)))
    {
        try_out(scenario, ground, |trial| {
            let (world, mut reported) = (&trial.world, 0);
            for from in 0..trial.commit {
                let _note = Note(format!("no entry can be moved from step {from}"));
                trial.rewind();
                let run = trial.act(|step| match step.op {
                    Op::Rename { .. } | Op::Exchange(..) if step.number >= from => {
                        step.fail(ErrorKind::PermissionDenied)
                    }
                    _ => Ok(()),
                });
                let error = run.result.unwrap_err();
                let Some(report) = Report::of_failed_restore(&error) else {
                    assert!(!matches!(error, Error::RestoreFailed { .. }), "{error}");
                    assert_eq!(world.entries(), trial.old);
                    continue;
                };
                reported += 1;
                assert_eq!((report.status, report.ok), (Status::RecoveryRequired, false));
                let (path, backup) = (report.path.unwrap(), report.backup_path.unwrap());
                let original = trial.old.iter().find(|old| world.home.join(old.0) == path);
                assert_eq!(&Image::of(&backup), original.unwrap().1);
                assert!(report.reason.contains(backup.to_str().unwrap()));

                assert_eq!(inspect(world).status, Status::RecoveryPending);
                trial.recover(&world.other, |_| Ok(())).result.unwrap();
                assert_eq!(trial.rest(), Side::Old);
            }
            assert!(reported > 0);
        });
    }
}

#[test]
fn a_killed_refresh_is_pending_until_an_install_recovers_it() {
    if !holds_ego() {
        return;
    }
    let world = World::new(Ground::Junctions);
    play(&world, &TOGETHER);
    world.ship_ego(2);
    let mut is_dead = false;
    let killed = world.run(
        |step| {
            is_dead |= matches!(step.op, Op::Rename { to, .. } if to == world.personal());
            if is_dead { step.fail(ErrorKind::Other) } else { Ok(()) }
        },
        |engine| world.refresh(engine),
    );
    killed.result.unwrap_err();
    assert!(!world.personal().exists());
    let pending = inspect(&world);
    assert_eq!((pending.status, pending.ready), (Status::RecoveryPending, false));
    assert!(pending.backup_path.unwrap().join("api/v1.md").exists());

    assert_eq!(world.must(|engine| world.refresh(engine)).0.status, Status::Refreshed);
    assert!(world.shared().join("api/v2.md").exists());
}
