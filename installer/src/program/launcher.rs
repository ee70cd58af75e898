//! The `loopx` and `loopx-canary` files in the bin folder.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use loopx_manifests::receipt::Receipt;
use loopx_manifests::{Digest, EntryName};
use loopx_platform::{Ending, Interrupt, Streams, Supervised};

use crate::engine::{Attachment, Change};
use crate::tree::walk::View;
use crate::tree::{Content, Found, Seen, WantedFile, hash_file};
use crate::{Error, Result, Root};

pub const DEFAULT: &str = "loopx";
pub const CANARY: &str = "loopx-canary";
/// The suffix under which an adopted program is kept, runnable, until loopx is uninstalled.
pub const ADOPTED: &str = ".before-loopx-rs";
pub(super) const STRANGE_ANSWER: &str = "it does not answer as loopx does";
/// How long a new binary may take to answer. A virus scanner may hold it up for many seconds.
const DEADLINE: Duration = Duration::from_secs(30);

/// The program's file name, in a release's archive and in its folder.
pub(super) fn binary_name() -> String {
    format!("{DEFAULT}{EXE_SUFFIX}")
}

pub(super) struct Launcher {
    name: EntryName,
    path: PathBuf,
    seen: Seen,
}

impl Launcher {
    pub(super) fn at(bin: &Root, stem: &str) -> Result<Self> {
        let name = format!("{stem}{EXE_SUFFIX}");
        let path = bin.path().join(&name);
        Ok(Self {
            name: name.parse().map_err(std::io::Error::other)?,
            seen: Seen::at(&path)?,
            path,
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn exists(&self) -> bool {
        self.seen.found != Found::Nothing
    }

    pub(super) fn is(&self, binary: Digest) -> bool {
        matches!(&self.seen.found, Found::File(file) if file.sha256 == binary)
    }

    pub(super) fn is_in(&self, receipt: &Receipt) -> bool {
        receipt.all_releases().any(|release| self.is(release.sha256))
    }

    pub(super) fn is_runnable_copy_of(&self, binary: &WantedFile) -> bool {
        let may_run = matches!(&self.seen.found, Found::File(file) if file.executable);
        self.is(binary.record.sha256) && (may_run || !loopx_platform::HAS_EXECUTE_BITS)
    }

    pub(super) fn becoming(&self, content: Option<Content>, keep: bool) -> Change {
        Change { name: self.name.clone(), seen: self.seen.clone(), content, keep }
    }

    pub(super) fn copy(&self) -> Content {
        Content::CopyOf(self.path.clone(), View::Live)
    }

    /// Runs the new launcher once it is in place, since its folder may forbid that.
    pub(super) fn guard(&self, binary: Digest, interrupt: Interrupt) -> Attachment {
        let path = self.path.clone();
        let check = move || {
            if !hash_file(&path, |_| {}).is_ok_and(|found| found.sha256 == binary) {
                return Ok(());
            }
            let cause = match try_out(&path, &["--version"], &interrupt)? {
                Ok((status, _)) if status.success() => return Ok(()),
                Ok((status, _)) => status.to_string(),
                Err(cause) => cause,
            };
            Err(Error::LauncherFails { path: path.clone(), cause })
        };
        Attachment::Guard { entry: self.path.clone(), check: Box::new(check) }
    }
}

/// Runs a new binary to its end. The inner error says why it did not get there.
pub(super) fn try_out(
    binary: &Path,
    arguments: &[&str],
    interrupt: &Interrupt,
) -> Result<Result<(ExitStatus, Supervised), String>> {
    let mut command = Command::new(binary);
    command.args(arguments);
    let ended = Supervised::spawn(command, Streams::capped(1 << 20)).and_then(|mut child| {
        Ok((child.wait(Instant::now() + DEADLINE, || interrupt.requested())?, child))
    });
    Ok(match ended {
        Ok((Ending::Exited(status), child)) => Ok((status, child)),
        Ok((Ending::Stopped, _)) => return Err(Error::Interrupted),
        Ok((Ending::TimedOut, _)) => Err(format!("no answer in {} s", DEADLINE.as_secs())),
        Ok((Ending::Flooded | Ending::Accepted, _)) => Err(STRANGE_ANSWER.into()),
        Err(error) => Err(error.to_string()),
    })
}
