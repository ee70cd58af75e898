//! The launcher, its profile line and its skills move together, or not at all.

use std::process::Command;

use loopx_installer::bundled::{Build, EmbeddedFile, Request};
use loopx_installer::release::{self, PathLine, Role, Setup};
use loopx_installer::{Engine, Error, Result};
use loopx_manifests::readback::Owner;

use crate::disk::{Ground, Step};
use crate::image::{Image, write};
use crate::medium::keeps_names_and_modes;
use crate::world::{GENTLY, World};

/// Installs a release, with a shell script standing in for the binary.
pub(crate) fn install(
    world: &World,
    engine: &Engine<'_>,
    version: &'static str,
    script: &str,
) -> Result<()> {
    let binary = world.home.with_file_name("download");
    write(&binary, &format!("#!/bin/sh\n{script}\necho {version}\n"));
    let skill = EmbeddedFile {
        path: "guide/SKILL.md",
        bytes: b"---\nname: guide\n---\n",
        executable: false,
    };
    let build = &Build { version, revision: None, dirty: None, files: vec![skill].leak() };
    let request = Request {
        build,
        root: &world.main,
        alternate: None,
        ego: None,
        aliases: None,
        owner: Owner::Bootstrap,
        permit: GENTLY,
        cli_bin: None,
        host_surface: None,
    };
    let setup = Setup {
        build,
        binary: &binary,
        bin_dir: &world.home.join("bin"),
        releases_dir: &world.home.join("data/releases"),
        role: Role::Default,
        adopt: false,
        source: None,
        manages_skills: true,
        default_skills_dir: None,
        path_line: Some(PathLine {
            profile: world.home.join(".profile"),
            line: format!("# {version}"),
        }),
        add_to_user_path: false,
        skills: &[request],
    };
    release::install(engine, &setup).map(drop)
}

/// The version that the launcher prints.
fn launched(world: &World) -> String {
    let output = Command::new("sh").arg(world.home.join("bin/loopx")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The version that the launcher, the receipt, the profile and the skills all have.
#[track_caller]
pub(crate) fn version(world: &World) -> String {
    let version = launched(world);
    let receipt = release::receipt(&world.home.join("bin")).unwrap().unwrap();
    assert_eq!(receipt.releases[0].version, version);
    assert!(receipt.all_releases().all(|release| receipt.binary(release).is_file()));
    let profile = fs_err::read_to_string(world.home.join(".profile")).unwrap();
    assert!(
        profile.starts_with("mine\n") && profile.ends_with(&format!("# {version}\n")),
        "{profile}"
    );
    assert!(!Image::of(&world.live("guide")).find(&version).is_empty());
    version
}

pub(crate) fn installed() -> World {
    let world = World::new(Ground::Plain);
    write(&world.home.join(".profile"), "mine\n");
    world.must(|engine| install(&world, engine, "1.0.0", ""));
    world
}

#[test]
fn a_failure_or_a_kill_at_each_step_leaves_a_whole_install() {
    if !keeps_names_and_modes() {
        return;
    }
    let world = installed();
    let (start, exchanges) = (world.snapshot(), world.exchanges());
    let upgrade = |engine: &Engine<'_>| install(&world, engine, "2.0.0", "");
    let (steps, mut sides) = (world.calmly(upgrade).steps, Vec::new());
    for number in 0..steps {
        world.restore(&start);
        let failed =
            world.run(|step: &Step<'_>| step.lack_space_from(number), upgrade).result.is_err();
        assert_eq!(
            version(&world),
            if failed { "1.0.0" } else { "2.0.0" },
            "full from step {number}"
        );

        world.restore(&start);
        drop(world.run(|step: &Step<'_>| step.die_at(number), upgrade));
        assert!(
            !exchanges || ["1.0.0", "2.0.0"].contains(&&*launched(&world)),
            "killed at step {number}"
        );
        world.must(|engine| release::recover(engine, &world.home.join("bin")));
        sides.push(version(&world));
        world.must(upgrade);
        assert_eq!(version(&world), "2.0.0");
    }
    sides.dedup();
    assert_eq!(sides, ["1.0.0", "2.0.0"]);
}

#[test]
fn a_launcher_that_does_not_run_is_taken_back() {
    if !keeps_names_and_modes() {
        return;
    }
    let world = installed();
    let refused = world.calmly(|engine| install(&world, engine, "2.0.0", "exit 3")).result;
    assert!(matches!(refused, Err(Error::LauncherFails { .. })), "{refused:?}");
    assert_eq!(version(&world), "1.0.0");
}

#[test]
fn three_releases_stay() {
    if !keeps_names_and_modes() {
        return;
    }
    let world = installed();
    for version in ["2.0.0", "3.0.0", "4.0.0"] {
        world.must(|engine| install(&world, engine, version, ""));
    }
    let releases = Image::of(&world.home.join("data/releases"));
    assert_eq!((releases.find("echo 1.0.0").len(), releases.find("echo").len()), (0, 3));
}
