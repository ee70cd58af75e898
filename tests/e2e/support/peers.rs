//! The pinned programs that `scripts/peers.sh` installs, found through `LOOPX_PEERS`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::home::Home;
use crate::support::needs::need;

static CAN_GO_OFFLINE: LazyLock<bool> = LazyLock::new(|| {
    let probe = Command::new("unshare").args(["--net", "true"]).output();
    probe.is_ok_and(|probe| probe.status.success())
});

pub(crate) struct Peers(PathBuf);

/// The folder with two real releases, `old` (0.1.0) and `new` (0.2.0).
pub(crate) fn two_releases() -> Option<PathBuf> {
    need("LOOPX_TEST_RELEASES", env::var_os("LOOPX_TEST_RELEASES").map(PathBuf::from))
}

impl Peers {
    pub(crate) fn find() -> Option<Self> {
        let folder = env::var_os("LOOPX_PEERS").map(PathBuf::from).filter(|folder| folder.is_dir());
        need("`export LOOPX_PEERS=$(scripts/peers.sh)`", folder).map(Self)
    }

    pub(crate) fn path(&self, inner: impl AsRef<Path>) -> PathBuf {
        self.0.join(inner)
    }

    /// A shell for `script`, whose `PATH` starts with the home's `bin`, and has the package managers.
    /// It has no other `loopx`, and no network where the machine allows that.
    #[cfg(target_os = "linux")]
    pub(crate) fn shell(&self, home: &Home, script: &str) -> Command {
        let mut shell = self.command(home, "/bin/bash");
        let first = [home.path("bin"), self.path("managers/bin"), self.path("node/bin")];
        let path = first.into_iter().chain(["/usr/bin", "/usr/sbin", "/bin"].map(PathBuf::from));
        shell.env("PATH", env::join_paths(path).unwrap()).env("LC_ALL", "C.UTF-8");
        shell.args(["-euc", script]).env("PYTHON", self.path("managers/bin/python"));
        shell
    }

    /// A command that runs a peer in the home, with the pinned Node, and cut off from the network
    /// where the machine allows that.
    pub(crate) fn command(&self, home: &Home, program: &str) -> Command {
        let mut command = if *CAN_GO_OFFLINE {
            let mut command = home.command("unshare");
            command.arg("--net").arg(self.path(program));
            command
        } else {
            home.command(self.path(program))
        };
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [self.path("node/bin")].into_iter().chain(env::split_paths(&inherited));
        command.env("PATH", env::join_paths(folders).unwrap());
        command
    }
}
