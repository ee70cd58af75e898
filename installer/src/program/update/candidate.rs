//! The two calls that one release makes to another. Every later release must still answer them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use loopx_platform::{Interrupt, Printed};
use serde::Deserialize;
use serde_json::Value;

use super::{Installed, Result, UpdateError};
use crate::program::launcher::{STRANGE_ANSWER, try_out};

/// The binary of the release that is to take over.
pub(super) struct Candidate<'a>(pub(super) &'a Path);

#[derive(Deserialize)]
pub(super) struct Info {
    pub(super) version: String,
    pub(super) formats: BTreeMap<String, u32>,
}

impl Candidate<'_> {
    pub(super) fn probe(&self, interrupt: &Interrupt) -> Result<Info> {
        let (status, child) = try_out(self.0, &["self", "info", "--json"], interrupt)?
            .map_err(UpdateError::DoesNotRun)?;
        let Printed { stdout, stderr } = child.printed();
        if !status.success() {
            let cause = match String::from_utf8_lossy(stderr).trim().lines().next() {
                Some(line) => format!("{line} ({status})"),
                None => status.to_string(),
            };
            return Err(UpdateError::DoesNotRun(cause));
        }
        serde_json::from_slice(stdout).map_err(|_| UpdateError::DoesNotRun(STRANGE_ANSWER.into()))
    }

    /// Lets the binary install itself. There is no deadline, since it may wait for a lock.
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
