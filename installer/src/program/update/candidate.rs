//! The two calls that one release makes to another. Every later release must still answer them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use loopx_platform::{Ending, Interrupt, Printed, Streams, Supervised};
use serde::Deserialize;
use serde_json::Value;

use super::{Installed, Result, UpdateError};

/// A virus scanner may hold a new program up for many seconds.
const DEADLINE: Duration = Duration::from_secs(30);

pub(super) struct Candidate<'a>(pub(super) &'a Path);

#[derive(Deserialize)]
pub(super) struct Info {
    pub(super) version: String,
    pub(super) formats: BTreeMap<String, u32>,
}

impl Candidate<'_> {
    pub(super) fn probe(&self, interrupt: &Interrupt) -> Result<Info> {
        let mut command = Command::new(self.0);
        command.args(["self", "info", "--json"]);
        let mut child = Supervised::spawn(command, Streams::capped(1 << 20))
            .map_err(|error| UpdateError::DoesNotRun(error.to_string()))?;
        let stranger = || UpdateError::DoesNotRun("it does not answer as loopx does".into());
        let status = match child.wait(Instant::now() + DEADLINE, || interrupt.requested())? {
            Ending::Exited(status) => status,
            Ending::Stopped => return Err(crate::Error::Interrupted.into()),
            Ending::TimedOut => {
                let cause = format!("no answer in {} s", DEADLINE.as_secs());
                return Err(UpdateError::DoesNotRun(cause));
            }
            Ending::Flooded | Ending::Accepted => return Err(stranger()),
        };
        let Printed { stdout, stderr } = child.printed();
        if !status.success() {
            let cause = match String::from_utf8_lossy(stderr).trim().lines().next() {
                Some(line) => format!("{line} ({status})"),
                None => status.to_string(),
            };
            return Err(UpdateError::DoesNotRun(cause));
        }
        serde_json::from_slice(stdout).map_err(|_| stranger())
    }

    /// Has no deadline: a transaction may wait for a lock, and is not to be cut off.
    pub(super) fn install(&self, installed: &Installed) -> Result<Value> {
        let output = Command::new(self.0)
            .args(["self", "install", "--refresh", "--promote", "--json", "--bin-dir"])
            .arg(installed.bin_dir())
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| UpdateError::DoesNotRun(error.to_string()))?;
        match serde_json::from_slice::<Value>(&output.stdout) {
            Ok(result) if result["ok"].is_boolean() => Ok(result),
            _ => Err(UpdateError::Died(output.status)),
        }
    }
}
