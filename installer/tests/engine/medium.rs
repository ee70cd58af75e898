//! The real filesystem under the tests, and how much of each sweep to try on a slow one.
//!
//! `LOOPX_TEST_SCRATCH` names a folder on another filesystem. `LOOPX_TEST_SCENARIOS=upgrade,move`
//! keeps the sweeps to the scenarios of those names.

use std::env;
use std::io::{self, ErrorKind, Write};
use std::sync::LazyLock;

use loopx_platform::{Disk, Op, RealDisk, is_executable};
use tempfile::TempDir;

/// What the scratch filesystem keeps as it was given.
pub(crate) struct Medium {
    links: bool,
    modes: bool,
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
    match env::var_os("LOOPX_TEST_SCRATCH") {
        Some(folder) => tempfile::tempdir_in(folder),
        // The sweeps make and delete files by the thousand, which a RAM disk does several times faster.
        None => tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()),
    }
    .unwrap()
}

pub(crate) fn is_chosen(scenario: &str) -> bool {
    env::var("LOOPX_TEST_SCENARIOS").map_or(true, |names| names.split(',').any(|it| it == scenario))
}

pub(crate) fn links_work() -> bool {
    has("links", MEDIUM.links)
}

/// Fingerprints that were stored elsewhere hold only where this does.
pub(crate) fn keeps_names_and_modes() -> bool {
    has("names and modes as they were given", MEDIUM.capitals && MEDIUM.modes)
}

/// Only Wine and a filesystem that was asked for may lack something.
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
