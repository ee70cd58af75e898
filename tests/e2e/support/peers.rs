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

impl Peers {
    pub(crate) fn find() -> Option<Self> {
        let folder = env::var_os("LOOPX_PEERS").map(PathBuf::from).filter(|folder| folder.is_dir());
        need("`export LOOPX_PEERS=$(scripts/peers.sh)`", folder).map(Self)
    }

    pub(crate) fn path(&self, inner: impl AsRef<Path>) -> PathBuf {
        self.0.join(inner)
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
