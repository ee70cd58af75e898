//! Ego in a world, and the transactions on its two entries that the sweeps go through.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use loopx_installer::bundled::{self, CodexRoots, Request};
use loopx_installer::ego::{Report, SKILL, Scope};
use loopx_installer::{Engine, Kept, Result};
use loopx_platform::{Disk, Op, RealDisk};
use walkdir::WalkDir;

use crate::disk::Ground;
use crate::image::{Image, delete, write};
use crate::medium::{holds_ego, is_chosen, is_chosen_ground};
use crate::scenarios::{Scenario, play};
use crate::trial::{Note, Trial};
use crate::world::{Done, World, build};

/// Both entries are Ego's links. The bundled skills are in place, so only Ego's entries change.
pub(crate) const REFRESH: Scenario = Scenario {
    name: "refresh of Ego's skill",
    arrange: |world| {
        world.must(|engine| world.refresh(engine));
        world.install_ego();
    },
    act: |world, engine| all_or_nothing(world.refresh(engine)),
    changes: "~ego-browser ~ego-browser",
};

/// A reinstall has upgraded Ego, and reset the shared entry.
pub(crate) const RECONNECT: Scenario = Scenario {
    name: "reconnection of Ego's skill",
    arrange: |world| {
        play(world, &REFRESH);
        world.ship_ego(2);
        relink(&world.shared(), &world.vendor());
    },
    ..REFRESH
};

pub(crate) const RESTORE: Scenario = Scenario {
    name: "restore of Ego's link",
    arrange: |world| {
        play(world, &REFRESH);
        let build = build("1.0.0");
        world.must(|engine| bundled::uninstall(engine, &world.request(&build, &world.other)));
        world.prune(&world.other, true);
    },
    act: |world, engine| all_or_nothing(world.restore_ego(engine)),
    ..REFRESH
};

const ROLLBACK: Scenario = Scenario {
    name: "rollback of a refresh of Ego's skill",
    arrange: |world| play(world, &REFRESH),
    act: World::rollback,
    ..REFRESH
};

/// Runs `test` on each ground, with the scenarios that this ground affects.
pub(crate) fn sweep(test: impl Fn(&Trial)) {
    for (ground, scenarios) in [
        (Ground::Plain, &[REFRESH, RECONNECT, RESTORE][..]),
        (Ground::Junctions, &[REFRESH, RESTORE, ROLLBACK]),
        (Ground::WorkInside, &[REFRESH]),
        (Ground::Overlay, &[RESTORE]),
    ] {
        for scenario in scenarios.iter().filter(|it| is_chosen(it) && is_chosen_ground(ground)) {
            try_out(scenario, ground, &test);
        }
    }
}

/// Runs `test` on one scenario, and requires that Ego's bundle keeps every byte and modification
/// time.
pub(crate) fn try_out(scenario: &'static Scenario, ground: Ground, test: impl Fn(&Trial)) {
    if !holds_ego() {
        return;
    }
    let _note = Note(format!("`{}` on {ground:?}", scenario.name));
    let trial = Trial::new(scenario, ground);
    let bundle = trial.world.bundle();
    let state = || -> (Image, Vec<SystemTime>) {
        let all = WalkDir::new(&bundle).sort_by_file_name().into_iter();
        let times = all.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap());
        (Image::of(&bundle), times.collect())
    };
    let before = state();
    test(&trial);
    assert_eq!(state(), before);
}

/// Turns a run that changed nothing into an error, as the sweeps expect.
fn all_or_nothing(result: Result<(Report, Vec<Kept>)>) -> Done {
    let (report, kept) = result?;
    if report.ok { Ok(kept) } else { Err(io::Error::other(report.reason).into()) }
}

pub(crate) fn relink(path: &Path, target: &Path) {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    delete(path);
    RealDisk.apply(Op::Link { target, path }).unwrap();
}

impl World {
    pub(crate) fn personal(&self) -> PathBuf {
        self.other.path().join(SKILL)
    }

    pub(crate) fn shared(&self) -> PathBuf {
        self.main.path().join(SKILL)
    }

    /// Ego's stable link.
    pub(crate) fn vendor(&self) -> PathBuf {
        self.home.join(PathBuf::from_iter([".local", "share", "ego", "ego-skills"]))
    }

    /// Ego's bundle. It lies outside the home, so no snapshot restores it.
    pub(crate) fn bundle(&self) -> PathBuf {
        self.pack.with_file_name("Ego.app")
    }

    /// Installs a version of Ego. Each file names the version, and one file is in no other version.
    pub(crate) fn ship_ego(&self, version: u32) {
        let bundle = self.bundle();
        delete(&bundle);
        write(&bundle.join("SKILL.md"), &format!("---\nname: {SKILL}\n---\nEgo {version}.\n"));
        write(&bundle.join(format!("api/v{version}.md")), &format!("Ego {version}.\n"));
        relink(&self.vendor(), &bundle);
    }

    pub(crate) fn install_ego(&self) {
        self.ship_ego(1);
        relink(&self.personal(), &self.vendor());
        relink(&self.shared(), &self.vendor());
    }

    /// Runs `command` on Codex's own root, with the personal scope.
    pub(crate) fn personally<T>(&self, command: impl FnOnce(&Request<'_>) -> T) -> T {
        let [own, shared] = [&self.other, &self.main].map(|root| Some(root.path().to_owned()));
        let scope = Scope::new(&self.home, &CodexRoots { own, shared }, &self.other, false);
        command(&Request { ego: Some(&scope), ..self.request(&build("1.0.0"), &self.other) })
    }

    pub(crate) fn refresh(&self, engine: &Engine<'_>) -> Result<(Report, Vec<Kept>)> {
        let outcome = self.personally(|request| bundled::install(engine, request))?;
        Ok((outcome.report.ego, outcome.kept))
    }

    pub(crate) fn restore_ego(&self, engine: &Engine<'_>) -> Result<(Report, Vec<Kept>)> {
        let outcome = self.personally(|request| bundled::uninstall(engine, request))?;
        Ok((outcome.report.ego, outcome.kept))
    }
}
