//! A home with an installed loopx, and a server that publishes releases for it.

#![allow(dead_code, reason = "suites and systems each use a part of this")]

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use loopx_manifests::Digest;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::home::{Home, binary};
use crate::server::Server;
use crate::tree::contents;

pub(crate) const ARCHIVE: &str = "release.tar.gz";
pub(crate) const INDEX: &str = "releases.json";
pub(crate) const NEXT: &str = "99.0.0";

pub(crate) fn launcher(home: &Home) -> PathBuf {
    home.path(&format!("bin/loopx{EXE_SUFFIX}"))
}

pub(crate) fn tar_gz(name: &str, content: &[u8]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o755);
    tar.append_data(&mut header, name, content).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

pub(crate) fn listing(version: &str, digest: Option<Digest>) -> Value {
    let asset = json!({
        "name": format!("loopx-{OS}-{ARCH}.tar.gz"),
        "url": ARCHIVE,
        "digest": digest.map(|digest| format!("sha256:{digest}")),
    });
    json!({ "version": version, "assets": [asset] })
}

pub(crate) struct Rig {
    pub(crate) home: Home,
    pub(crate) server: Server,
    pub(crate) dist: TempDir,
}

impl Rig {
    /// The binary under test, installed with this server as its source.
    pub(crate) fn new() -> Self {
        Self::in_home(Home::new())
    }

    pub(crate) fn in_home(home: Home) -> Self {
        let dist = tempfile::tempdir().unwrap();
        let server = Server::new(dist.path());
        let mut install = home.command(binary());
        install.args(["self", "install", "--promote", "--json", "--bin-dir"]).arg(home.path("bin"));
        install.env("LOOPX_RELEASE_URL", server.url()).env("LOOPX_NO_MODIFY_PATH", "1");
        install.env("LOOPX_RELEASES_DIR", home.path("releases")).env("LOOPX_INSTALL_CANARY", "0");
        home.run(&mut install).json(0);
        Self { home, server, dist }
    }

    pub(crate) fn list(&self, releases: &[Value]) {
        let index = json!({ "schema": 1, "releases": releases });
        fs::write(self.dist.path().join(INDEX), index.to_string()).unwrap();
    }

    /// As release [`NEXT`].
    pub(crate) fn publish(&self, archive: &[u8]) {
        fs::write(self.dist.path().join(ARCHIVE), archive).unwrap();
        self.list(&[listing(NEXT, Some(Digest::of(archive)))]);
    }

    pub(crate) fn info(&self) -> Value {
        self.home
            .run(self.home.command(launcher(&self.home)).args(["self", "info", "--json"]))
            .json(0)
    }

    /// Publishes a script that claims to read `formats`, and runs `install` for the handover.
    pub(crate) fn publish_script(&self, formats: &Value, install: &str) {
        let info = json!({ "ok": true, "version": NEXT, "formats": formats });
        let script = format!("#!/bin/sh\n[ \"$2\" = info ] && exec echo '{info}'\n{install}\n");
        self.publish(&tar_gz("loopx", script.as_bytes()));
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(launcher(&self.home));
        command.args(["update", "--json"]).args(shlex::split(line).unwrap());
        command
    }

    #[track_caller]
    pub(crate) fn update(&self, line: &str) -> Value {
        self.home.run(&mut self.command(line)).json(0)
    }

    /// Checks the code and the cause, and that the home is as it was.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, code: &str, cause: &str) -> Value {
        let before = contents(&self.home.path(""));
        let result = self.home.run(&mut self.command(line)).json(1);
        assert_eq!(result["error_code"], code, "{result:#}");
        assert!(result["error"].as_str().unwrap().contains(cause), "{result:#}");
        assert!(contents(&self.home.path("")) == before, "`{line}` changed the home");
        result
    }
}
