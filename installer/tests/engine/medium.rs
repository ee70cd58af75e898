//! The real filesystem under the tests, and how much of each sweep to try on a slow one.
//!
//! `LOOPX_TEST_SCRATCH` names a folder on another filesystem. `LOOPX_TEST_SCENARIOS=upgrade,move`
//! and `LOOPX_TEST_GROUNDS=Plain` keep the sweeps to the scenarios and grounds of those names.

use std::env;
use std::io::{self, ErrorKind, Write};
use std::sync::LazyLock;

use loopx_platform::{Disk, Op, RealDisk, is_executable};
use tempfile::TempDir;

use crate::disk::Ground;
use crate::scenarios::Scenario;

/// What the scratch filesystem keeps as it was given.
pub(crate) struct Medium {
    links: bool,
    pub(crate) modes: bool,
    pub(crate) capitals: bool,
}

pub(crate) static MEDIUM: LazyLock<Medium> = LazyLock::new(|| {
    let scratch = scratch();
    let (file, link) = (scratch.path().join("File"), scratch.path().join("link"));
    fs_err::write(&file, "").unwrap();
    let listed = fs_err::read_dir(scratch.path()).unwrap().next().unwrap().unwrap();
    let linked = RealDisk.apply(Op::Link { target: scratch.path(), path: &link });
    assert!(linked.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Unsupported));
    Medium {
        links: linked.is_ok(),
        modes: !is_executable(&listed.metadata().unwrap()),
        capitals: listed.file_name() == "File",
    }
});

pub(crate) fn scratch() -> TempDir {
    env::var_os("LOOPX_TEST_SCRATCH")
        .map_or_else(ordinary_scratch, |folder| tempfile::tempdir_in(folder).unwrap())
}

/// The sweeps make and delete files by the thousand, which a RAM disk does several times faster.
pub(crate) fn ordinary_scratch() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

pub(crate) fn is_chosen(scenario: &Scenario) -> bool {
    is_chosen_name(scenario.name)
}

pub(crate) fn is_chosen_name(scenario: &str) -> bool {
    is_listed("LOOPX_TEST_SCENARIOS", scenario)
}

/// Whether `LOOPX_TEST_SCRATCH` puts the tests on another filesystem, which may be slow.
pub(crate) fn is_foreign() -> bool {
    env::var_os("LOOPX_TEST_SCRATCH").is_some()
}

pub(crate) fn is_chosen_ground(ground: Ground) -> bool {
    is_listed("LOOPX_TEST_GROUNDS", &format!("{ground:?}"))
}

fn is_listed(variable: &str, name: &str) -> bool {
    env::var(variable).map_or(true, |names| names.split(',').any(|listed| listed == name))
}

pub(crate) fn links_work() -> bool {
    has("links", MEDIUM.links)
}

/// Whether Ego's tests can run here. They need links, and names that keep their case, since the
/// marker of Ego's copy covers the spelling.
pub(crate) fn holds_ego() -> bool {
    links_work() && has("names as they were given", MEDIUM.capitals)
}

/// Whether the filesystem keeps names and modes. Fingerprints from another machine match only then.
pub(crate) fn keeps_names_and_modes() -> bool {
    has("names and modes as they were given", MEDIUM.capitals && MEDIUM.modes)
}

/// Whether an open file can be moved. Windows refuses, and a FUSE driver leaves a hidden file
/// behind until the file is closed.
pub(crate) fn moves_open_files() -> bool {
    cfg!(unix) && env::var_os("LOOPX_TEST_SCRATCH").is_none()
}

/// Gives `present`, and reports a skip if it is false. Only Wine and `LOOPX_TEST_SCRATCH` may lack
/// a feature.
fn has(what: &str, present: bool) -> bool {
    if !present {
        let excused = ["LOOPX_TEST_SCRATCH", "CROSS_RIG_WINE"].map(env::var_os);
        assert!(excused.iter().any(Option::is_some), "the tests need {what}");
        let test = std::thread::current();
        // The test harness would swallow `eprintln!`.
        let _ =
            writeln!(io::stderr(), "skipped in {}: needs {what}", test.name().unwrap_or("a test"));
    }
    present
}
