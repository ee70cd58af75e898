//! Git or the user changes a whole root between two of our runs.

use loopx_installer::{Error, skills};

use crate::disk::Ground;
use crate::image::{Image, write};
use crate::world::{FORCE, GENTLY, World};

/// Kills an upgrade of two skills once the first is published. Gives the root of a finished one.
fn half_upgraded(world: &World) -> Image {
    world.have(&[("mint", 1), ("tea", 1)]);
    let start = world.snapshot();
    world.have(&[("mint", 2), ("tea", 2)]);
    let finished = Image::of(world.main.path());
    world.restore(&start);
    let is_half = || world.live("mint/bin/run2").exists();
    let die = |_: &crate::disk::Step<'_>| {
        if is_half() { Err(std::io::Error::other("killed")) } else { Ok(()) }
    };
    world.run(die, |engine| world.add(engine, GENTLY)).result.unwrap_err();
    skills::check_settled(&world.main).unwrap_err();
    finished
}

#[test]
fn recovery_leaves_an_upgrade_that_a_pull_has_finished() {
    for ground in [Ground::Plain, Ground::NoExchange] {
        let world = World::new(ground);
        let finished = half_upgraded(&world);
        finished.restore(world.main.path());
        world.must(|engine| skills::recover(engine, &world.main));
        assert_eq!(Image::of(world.main.path()), finished);
    }
}

#[test]
fn recovery_brings_no_stray_skill_into_a_root_that_was_emptied() {
    let world = World::new(Ground::NoExchange);
    let finished = half_upgraded(&world);
    world.delete(world.main.path());
    world.must(|engine| world.add(engine, GENTLY));
    assert_eq!(Image::of(world.main.path()), finished);
}

#[test]
fn rollback_does_not_undo_over_a_pulled_upgrade() {
    let world = World::new(Ground::Plain);
    world.have(&[("tea", 2)]);
    let pulled = Image::of(world.main.path());
    world.have(&[("tea", 1)]);
    write(&world.live("tea/notes"), "mine");
    world.must(|engine| world.add(engine, FORCE));
    pulled.restore(world.main.path());
    let refusal = world.calmly(|engine| world.rollback(engine)).result;
    assert!(matches!(refusal, Err(Error::LaterChange(_))), "{refusal:?}");
}
