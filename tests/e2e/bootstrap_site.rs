//! A release of the binary under test, served on loopback, and a user who has no `loopx` yet.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::home::{Home, Run, binary};
use crate::needs::need_to_run;
use crate::server::{Fault, Server};
use crate::tree::untouched;

pub(crate) const LAUNCHER: &str = ".local/bin/loopx";

pub(crate) fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(name)
}

pub(crate) fn archive() -> String {
    format!("loopx-{}-{}.tar.gz", env::consts::OS, env::consts::ARCH)
}

pub(crate) fn package(out: &Path) -> Command {
    let mut command = Command::new(script("package.sh"));
    command.env_remove("LOOPX_BUILD_REPO").env_remove("LOOPX_BUILD_VERSION");
    command.arg("--out").arg(out);
    command
}

#[track_caller]
pub(crate) fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Packed once for all tests, and stripped, since most of a debug build is symbols.
fn packed() -> &'static Path {
    static DIST: OnceLock<PathBuf> = OnceLock::new();
    DIST.get_or_init(|| {
        let dist = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bootstrap");
        let scratch = tempfile::tempdir().unwrap();
        let stripped = scratch.path().join("loopx");
        succeeds(Command::new("strip").arg("-o").arg(&stripped).arg(binary()));
        succeeds(package(&dist).args(["--profile", "dev", "--binary"]).arg(stripped));
        dist
    })
}

/// `program` in the home, with no `loopx` on `PATH` and bash as the login shell.
pub(crate) fn as_newcomer(home: &Home, program: impl AsRef<OsStr>) -> Command {
    let inherited = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&inherited).filter(|folder| !folder.join("loopx").exists());
    let mut command = home.command(program);
    command.env("PATH", env::join_paths(folders).unwrap()).env("SHELL", "/bin/bash");
    command
}

#[track_caller]
pub(crate) fn says(run: &Run, words: &str) {
    assert!(run.transcript().contains(words), "no `{words}` in {}", run.transcript());
}

pub(crate) struct Site {
    pub(crate) server: Server,
    folder: TempDir,
}

impl Site {
    pub(crate) fn new() -> Option<Self> {
        need_to_run(Command::new("bash").args(["-c", "curl --version && command -v strip"]))?;
        let folder = tempfile::tempdir().unwrap();
        let site = Self { server: Server::new(folder.path()), folder };
        site.restore();
        Some(site)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn restore(&self) {
        self.server.mend();
        for entry in fs::read_dir(packed()).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), self.folder.path().join(entry.file_name())).unwrap();
        }
    }

    /// A bash line, with this site as the source of releases.
    pub(crate) fn shell(&self, home: &Home, line: &str) -> Command {
        let mut command = as_newcomer(home, "bash");
        command.args(["-o", "pipefail", "-c", line]).env("LOOPX_RELEASE_URL", self.server.url());
        command
    }

    pub(crate) fn one_line(&self, home: &Home) -> Command {
        self.shell(home, &format!("curl -fsSL {}/install-from-github.sh | bash", self.server.url()))
    }

    /// Publishes, with the right digest, an archive of one file that is no program.
    fn publish_junk(&self, name: &str) {
        fs::write(self.path(name), b"\x7fELF\0\0 and no more").unwrap();
        let line = format!("chmod +x {name} && tar -czf {} {name}", archive());
        succeeds(Command::new("sh").args(["-c", &line]).current_dir(self.path("")));
        succeeds(package(&self.path("")).arg("--assemble"));
    }

    /// Spoils the release in each way. `install` must name the cause and leave the home alone.
    pub(crate) fn check_mishaps(&self, home: &Home, install: impl Fn() -> Command) {
        let archive = &archive();
        let sums = |text: String| fs::write(self.path("SHA256SUMS"), text).unwrap();
        let elsewhere = Fault::Redirect(format!("{}/LICENSE", self.server.url()));
        let mishaps: [(&str, &dyn Fn()); 11] = [
            ("wrong digest", &|| sums(format!("{}  {archive}\n", "0".repeat(64)))),
            ("no digest", &|| sums(format!("{}  {archive}.sig\n", "0".repeat(64)))),
            ("not a SHA-256", &|| sums(format!("abc  {archive}\n"))),
            ("SHA256SUMS': HTTP 404", &|| self.server.fail("SHA256SUMS", Fault::Status(404))),
            ("tar.gz': HTTP 404", &|| self.server.fail(archive, Fault::Status(404))),
            ("SHA256SUMS' is an HTML page", &|| self.server.fail("SHA256SUMS", Fault::Html)),
            ("tar.gz' is an HTML page", &|| self.server.fail(archive, Fault::Html)),
            ("tar.gz': the download was cut short", &|| self.server.fail(archive, Fault::Cut)),
            ("an address that is not HTTPS", &|| self.server.fail(archive, elsewhere.clone())),
            ("does not run", &|| self.publish_junk("loopx")),
            ("could not unpack", &|| self.publish_junk("other")),
        ];
        home.run(&mut self.one_line(home)).exits(0);
        let before = untouched(&home.path(""));
        let temporary = tempfile::tempdir().unwrap();
        for (cause, spoil) in mishaps {
            spoil();
            says(home.run(install().env("TMPDIR", temporary.path())).exits(1), cause);
            assert!(untouched(&home.path("")) == before, "`{cause}` changed the home");
            self.restore();
        }
        let left = fs::read_dir(temporary.path()).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(left.filter(|name| name.to_string_lossy().starts_with("loopx")).count(), 0);
        home.run(home.command(home.path(LAUNCHER)).args(["workflow-skills", "--check"])).exits(0);
    }
}
