//! Where no link can be made, a host's copies of the bundled skills change with the real ones.

use loopx_installer::bundled::{self, Aliases, Installed, Request};
use loopx_installer::{Engine, Result, Root, ego, release, skills};

use crate::disk::{Ground, Step};
use crate::image::{Image, delete};
use crate::medium::holds_ego;
use crate::world::{World, build};

fn claude(world: &World) -> Root {
    Root::new(&world.home.join(".claude/skills")).unwrap()
}

fn install(world: &World, engine: &Engine<'_>, version: &'static str) -> Result<Installed> {
    let (build, host) = (build(version), claude(world));
    let aliases = Some(Aliases { root: &host, create: true });
    Ok(bundled::install(engine, &Request { aliases, ..world.request(&build, &world.main) })?.report)
}

/// The version that the real skill and its copy both have, if they are there.
#[track_caller]
fn version(world: &World) -> Option<&'static str> {
    let [real, copy] = [&world.main, &claude(world)].map(|root| {
        let folder = root.path().join("guide");
        folder.exists().then(|| Image::of(&folder))
    });
    assert_eq!(real, copy);
    ["1.0.0", "2.0.0"]
        .into_iter()
        .find(|it| real.as_ref().is_some_and(|real| !real.find(it).is_empty()))
}

#[test]
fn a_kill_at_each_step_leaves_the_copy_at_the_real_skills_version() {
    let world = World::new(Ground::NoLinks);
    for (old, new) in [(None, "1.0.0"), (Some("1.0.0"), "2.0.0")] {
        let start = world.snapshot();
        let act = |engine: &Engine<'_>| install(&world, engine, new);
        let (steps, mut sides) = (world.calmly(act).steps, Vec::new());
        for number in 0..steps {
            world.restore(&start);
            drop(world.run(|step: &Step<'_>| step.die_at(number), act));
            world.must(|engine| skills::recover(engine, &world.main));
            sides.push(version(&world));
            world.must(act);
            assert_eq!(version(&world), Some(new), "killed at step {number}");
        }
        sides.dedup();
        assert_eq!(sides, [old, Some(new)]);
    }
    world.must(|engine| world.rollback(engine));
    assert_eq!(version(&world), Some("1.0.0"));
}

#[test]
fn two_requests_change_an_alias_once() {
    for ground in [Ground::NoLinks, Ground::Plain] {
        if ground == Ground::Plain && !holds_ego() {
            continue;
        }
        let world = World::new(ground);
        let (build, host) = (build("1.0.0"), claude(&world));
        let aliases = Some(Aliases { root: &host, create: true });
        let requests = [&world.main, &world.other].map(|root| Request {
            aliases,
            alternate: None,
            ..world.request(&build, root)
        });
        let roots = world.must(|engine| release::refresh(engine, &requests)).report;
        assert_eq!([roots[0].aliases.len(), roots[1].aliases.len()], [1, 0]);
        assert!(!world.must(|engine| release::refresh(engine, &requests)).changed);
    }
}

#[test]
fn a_refused_link_to_a_bundled_skill_is_not_egos_failure() {
    if !holds_ego() {
        return;
    }
    let world = World::new(Ground::NoLinks);
    world.install_ego();
    delete(&world.shared());
    let host = claude(&world);
    let aliases = Some(Aliases { root: &host, create: true });
    let installed = world.must(|engine| {
        world.personally(|it| bundled::install(engine, &Request { aliases, ..it.clone() }))
    });
    assert_eq!(installed.report.ego.status, ego::Status::Refreshed);
    assert_eq!(installed.report.copies, [host.path().join("guide")]);
}
