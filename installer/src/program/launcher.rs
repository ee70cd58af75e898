//! The `loopx` and `loopx-canary` files in the bin folder.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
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
/// Ends the name under which an adopted program stays, runnable, until we are uninstalled.
pub const ADOPTED: &str = ".before-loopx-rs";
/// For the answer to `--version`. A virus scanner may hold a new program up for many seconds.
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
            let mut command = Command::new(&path);
            command.arg("--version");
            let ending =
                Supervised::spawn(command, Streams::capped(1 << 20)).and_then(|mut child| {
                    child.wait(Instant::now() + DEADLINE, || interrupt.requested())
                });
            let cause = match ending {
                Ok(Ending::Exited(status)) if status.success() => return Ok(()),
                Ok(Ending::Exited(status)) => status.to_string(),
                Ok(Ending::Stopped) => return Err(Error::Interrupted),
                Ok(Ending::TimedOut) => format!("no answer in {} s", DEADLINE.as_secs()),
                Ok(Ending::Flooded | Ending::Accepted) => "it does not answer as loopx does".into(),
                Err(error) => error.to_string(),
            };
            Err(Error::LauncherFails { path: path.clone(), cause })
        };
        Attachment::Guard { entry: self.path.clone(), check: Box::new(check) }
    }
}
