//! Which generations stay, and what a rollback may undo.

use loopx_installer::{Engine, Error, GenerationStatus, skills};

use crate::disk::Ground;
use crate::image::{Image, write};
use crate::scenarios::{MOVE, play};
use crate::world::{BASES, FORCE, GENTLY, World};

/// A world that has had this many versions of `tea`, with one generation for each.
fn upgraded(ground: Ground, versions: u32) -> World {
    let world = World::new(ground);
    for version in 1..=versions {
        world.have(&[("tea", version)]);
    }
    world
}

fn has_tea(world: &World, version: u32) -> bool {
    world.live(&format!("tea/bin/run{version}")).exists()
}

fn refused_rollback(world: &World) -> Error {
    let run = world.calmly(|engine| world.rollback(engine));
    assert_eq!(run.steps, 0);
    run.result.unwrap_err()
}

#[test]
fn three_generations_stay_and_each_can_be_rolled_back() {
    for ground in Ground::ALL {
        let world = upgraded(ground, 5);
        assert_eq!(world.generations(&world.main), [3, 4, 5].into());
        for version in [4, 3, 2] {
            world.must(|engine| world.rollback(engine));
            assert!(has_tea(&world, version));
        }
        let refusal = refused_rollback(&world);
        assert!(matches!(refusal, Error::NothingToRollBack(_)));
    }
}

#[test]
fn a_run_with_nothing_to_do_evicts_nothing_and_only_flushes_the_last_commit() {
    let world = upgraded(Ground::Plain, 4);
    world.must(|engine| world.rollback(engine));
    world.publish(&[("tea", 3)]);
    // The run before may have died between its commit and that flush.
    let last = [world.work(&world.main).join("5")];
    let only_flush = |step: &crate::disk::Step<'_>| {
        assert!(matches!(step.op, loopx_platform::Op::Flush(paths) if paths == last));
        Ok(())
    };
    let run = world.run(only_flush, |engine| world.add(engine, GENTLY));
    run.result.unwrap();
    assert_eq!(run.steps, 1);
}

#[test]
fn upgrades_and_rollbacks_in_turn_do_not_pile_up() {
    let world = upgraded(Ground::Plain, 3);
    for version in 4..14 {
        world.have(&[("tea", version)]);
        world.must(|engine| world.rollback(engine));
    }
    assert!(world.generations(&world.main).len() <= 7);
    world.must(|engine| world.rollback(engine));
    assert!(has_tea(&world, 2));
}

#[test]
fn what_force_displaced_goes_only_by_prune_all() {
    for ground in Ground::ALL {
        let world = upgraded(ground, 1);
        write(&world.live("tea/notes"), "mine");
        let kept = world.must(|engine| world.add(engine, FORCE));
        for version in 2..=6 {
            world.have(&[("tea", version)]);
        }
        assert_eq!(world.generations(&world.main), [2, 5, 6, 7].into());
        let pruned = world.prune(&world.main, false);
        assert_eq!(pruned[0].status, GenerationStatus::PreservedUserContent);
        assert_eq!(world.generations(&world.main), [2].into());
        assert_eq!(Image::of(&kept[0].backup_path).find("mine"), ["notes"]);

        world.prune(&world.main, true);
        let left = Image::of(&world.work(&world.main)).0.into_keys();
        let left: Vec<_> =
            left.filter(|path| !["", ".gitignore", BASES].contains(&&**path)).collect();
        assert!(matches!(&left[..], [base] if base.starts_with(BASES)), "{left:?}");
        assert!(has_tea(&world, 6));
    }
}

#[test]
fn what_is_written_into_a_generation_later_keeps_it() {
    for ground in [Ground::Plain, Ground::WorkInside] {
        for (path, stays) in [
            ("tea/bin/run1", true),
            ("tea/notes", true),
            ("notes", true),
            (".loopx-skills.json", true),
            ("tea/.DS_Store", false),
            (".DS_Store", false),
        ] {
            let world = upgraded(ground, 2);
            write(&world.work(&world.main).join("2").join(path), "mine");
            for version in 3..=5 {
                world.have(&[("tea", version)]);
            }
            world.prune(&world.main, false);
            assert_eq!(world.generations(&world.main).contains(&2), stays, "{path}");
        }
    }
}

#[test]
fn a_prune_killed_at_any_step_spares_the_users_content_and_can_be_finished() {
    for ground in [Ground::Plain, Ground::WorkInside] {
        let world = upgraded(ground, 2);
        write(&world.live("tea/notes"), "mine");
        world.must(|engine| world.add(engine, FORCE));
        world.have(&[("tea", 3)]);
        let start = world.snapshot();
        let prune = |engine: &Engine<'_>| skills::prune(engine, &world.main, false);
        let steps = world.calmly(prune).steps;
        let end = world.snapshot().home;
        assert_eq!(end.find("mine").len(), 1);
        for last in 0..steps {
            world.restore(&start);
            world.run(|step| step.die_at(last), prune).result.unwrap_err();
            world.must(prune);
            assert_eq!(world.snapshot().home, end);
        }
    }
}

#[test]
fn a_rollback_refuses_to_undo_over_an_edit() {
    let world = upgraded(Ground::Plain, 2);
    write(&world.live("tea/notes"), "mine");
    let refusal = refused_rollback(&world);
    assert!(matches!(refusal, Error::LaterChange(path) if path == world.live("tea")));
}

#[test]
fn a_rollback_over_two_roots_is_refused_where_either_has_moved_on() {
    let world = World::new(Ground::Plain);
    play(&world, &MOVE);
    world.publish(&[("tea", 1)]);
    world.must(|engine| skills::add(engine, &world.other, &world.pack, &[], GENTLY));
    assert!(matches!(refused_rollback(&world), Error::LaterChange(_)));
    world.prune(&world.other, false);
    assert!(matches!(refused_rollback(&world), Error::PeerPruned(_)));
}

#[test]
fn the_shared_journal_goes_with_its_last_generation() {
    let world = World::new(Ground::Plain);
    play(&world, &MOVE);
    let shared_journals = || world.snapshot().home.find("shared_journal").len();
    world.prune(&world.main, false);
    assert_eq!(shared_journals(), 1);
    world.prune(&world.other, false);
    assert_eq!(shared_journals(), 0);
}

#[test]
fn a_rollback_keeps_what_the_user_had_put_back_by_hand() {
    let world = upgraded(Ground::Plain, 1);
    write(&world.live("tea/notes"), "first thoughts");
    let kept = world.must(|engine| world.add(engine, FORCE));
    write(&world.live("tea/notes"), "first thoughts");
    write(&kept[0].backup_path.join("notes"), "second thoughts");
    let kept = world.must(|engine| world.rollback(engine));
    assert_eq!(Image::of(&kept[0].backup_path).find("first"), ["notes"]);
    assert_eq!(Image::of(&world.live("tea")).find("second"), ["notes"]);
}

#[test]
fn files_named_like_our_hidden_ones_come_back_as_they_were() {
    let world = upgraded(Ground::Plain, 1);
    write(&world.live("tea/SKILL.md.loopx-saved"), "mine");
    write(&world.live("tea/notes.loopx-link"), "mine");
    let before = world.entries();
    world.must(|engine| world.add(engine, FORCE));
    assert_eq!(world.calmly(|engine| world.rollback(engine)).notices, []);
    assert_eq!(world.entries(), before);
}

#[cfg(unix)]
#[test]
fn hiding_overwrites_no_file_that_has_the_name_it_needs() {
    if !crate::medium::links_work() {
        return;
    }
    let world = upgraded(Ground::WorkInside, 1);
    write(&world.live("tea/SKILL.md.loopx-saved"), "mine");
    write(&world.live("tea/notes.loopx-link"), "mine");
    crate::image::link("SKILL.md", &world.live("tea/notes"));
    world.must(|engine| world.add(engine, FORCE));
    let now = world.snapshot();
    assert_eq!(now.home.find("mine").len(), 2);
    assert_eq!(now.exposed(), [""; 0]);
}
