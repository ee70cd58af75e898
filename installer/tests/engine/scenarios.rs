//! The transactions that every sweep goes through.

use loopx_installer::Engine;

use crate::image::write;
use crate::world::{Done, FORCE, GENTLY, World};

pub(crate) struct Scenario {
    pub(crate) name: &'static str,
    pub(crate) arrange: fn(&World),
    pub(crate) act: fn(&World, &Engine<'_>) -> Done,
    /// The skills that `act` makes (`+`), replaces (`~`) and removes (`-`), root by root.
    pub(crate) changes: &'static str,
}

pub(crate) const INSTALL: Scenario = Scenario {
    name: "install",
    arrange: |world| world.publish(&[("mint", 1), ("tea", 1)]),
    act: |world, engine| world.add(engine, GENTLY),
    changes: "+mint +tea",
};

pub(crate) const UPGRADE: Scenario = Scenario {
    name: "upgrade",
    arrange: |world| {
        world.have(&[("sage", 1), ("tea", 1)]);
        write(&world.live("own/SKILL.md"), "the user's");
        world.publish(&[("mint", 2), ("tea", 2)]);
    },
    act: |world, engine| world.add(engine, GENTLY),
    changes: "+mint -sage ~tea",
};

/// Over two roots: the bundled skills move from the other root to the main one.
pub(crate) const MOVE: Scenario = Scenario {
    name: "move",
    arrange: |world| drop(world.must(|engine| world.install(engine, &world.other, "1.0.0"))),
    act: |world, engine| world.install(engine, &world.main, "2.0.0"),
    changes: "+guide -guide",
};

/// Replaces a file, and an edited skill.
const FORCED: Scenario = Scenario {
    name: "force",
    arrange: |world| {
        world.have(&[("tea", 1)]);
        write(&world.live("tea/notes"), "the user's notes");
        write(&world.live("mint"), "the user's file");
        world.publish(&[("mint", 1), ("tea", 1)]);
    },
    act: |world, engine| world.add(engine, FORCE),
    changes: "~mint ~tea",
};

#[cfg(unix)]
const FORCED_LINKS: Scenario = Scenario {
    name: "force over links",
    arrange: |world| {
        write(&world.home.join("dotfiles/tea/SKILL.md"), "the user's");
        crate::image::link("../../dotfiles/tea", &world.live("tea"));
        crate::image::link("../tea", &world.live("mint/alias"));
        write(&world.live("mint/SKILL.md"), "the user's");
        world.publish(&[("mint", 1), ("tea", 1)]);
    },
    act: |world, engine| world.add(engine, FORCE),
    changes: "~mint ~tea",
};

pub(crate) const ALL: &[Scenario] = &[
    INSTALL,
    UPGRADE,
    MOVE,
    FORCED,
    #[cfg(unix)]
    FORCED_LINKS,
    Scenario {
        name: "remove",
        arrange: |world| world.have(&[("mint", 1), ("tea", 1)]),
        act: |world, engine| world.remove_all(engine, GENTLY),
        changes: "-mint -tea",
    },
    Scenario {
        name: "upgrade that evicts",
        arrange: |world| {
            for version in 1..=4 {
                world.have(&[("tea", version)]);
            }
            world.publish(&[("tea", 5)]);
        },
        act: |world, engine| world.add(engine, GENTLY),
        changes: "~tea",
    },
    Scenario {
        name: "rollback",
        arrange: |world| play(world, &UPGRADE),
        act: World::rollback,
        changes: "-mint +sage ~tea",
    },
    Scenario {
        name: "rollback of a move",
        arrange: |world| play(world, &MOVE),
        act: World::rollback,
        changes: "-guide +guide",
    },
    Scenario {
        name: "rollback of force",
        arrange: |world| play(world, &FORCED),
        act: World::rollback,
        changes: "~mint ~tea",
    },
    #[cfg(unix)]
    Scenario {
        name: "rollback of force over links",
        arrange: |world| play(world, &FORCED_LINKS),
        act: World::rollback,
        changes: "~mint ~tea",
    },
];

pub(crate) fn play(world: &World, scenario: &Scenario) {
    (scenario.arrange)(world);
    world.must(|engine| (scenario.act)(world, engine));
}
