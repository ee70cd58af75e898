//! Installs by other builds of loopx, for the binary to find.

use loopx_installer::bundled::{self, Build, EmbeddedFile, Request};
use loopx_installer::{Engine, Notice, Observer, Permit, Root};
use loopx_manifests::readback::Owner;
use loopx_platform::{Interrupt, RealDisk};

use crate::home::{CODEX_ROOT, Home};

pub(crate) const CURRENT: Build = include!(concat!(env!("OUT_DIR"), "/build.rs"));

/// It also shipped the skill `loopx-dropped` and the file `loopx-skills/dropped.md`.
pub(crate) fn earlier() -> Build {
    let dropped = [
        ("loopx-skills/dropped.md", "Out of date.\n"),
        ("loopx-dropped/SKILL.md", "---\nname: loopx-dropped\ndescription: Out of date.\n---\n"),
    ]
    .map(|(path, text)| EmbeddedFile { path, bytes: text.as_bytes(), executable: false });
    Build {
        version: "0.0.1",
        revision: None,
        dirty: None,
        files: [CURRENT.files, &dropped].concat().leak(),
    }
}

/// What `build` would do for `workflow-skills --install`.
pub(crate) fn install(home: &Home, build: &Build, owner: Owner) {
    struct Quiet;
    impl Observer for Quiet {
        fn notice(&self, _: Notice) {}
    }

    let request = Request {
        build,
        root: &Root::new(&home.path(CODEX_ROOT)).unwrap(),
        alternate: None,
        ego: None,
        aliases: None,
        owner,
        permit: Permit::default(),
        cli_bin: None,
        host_surface: None,
    };
    bundled::install(&Engine::new(&RealDisk, &Quiet, &Interrupt::default()), &request).unwrap();
}
