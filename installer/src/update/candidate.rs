//! The two calls that one release makes to another. Every later release must still answer them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use loopx_platform::Interrupt;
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
        let mut child = Command::new(self.0)
            .args(["self", "info", "--json"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| UpdateError::DoesNotRun(error.to_string()))?;
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let start = Instant::now();
        let status = loop {
            let status = child.try_wait()?;
            let failure = match status {
                _ if interrupt.requested() => crate::Error::Interrupted.into(),
                Some(status) if stdout.is_finished() && stderr.is_finished() => break status,
                _ if start.elapsed() > DEADLINE => {
                    UpdateError::DoesNotRun(format!("no answer in {} s", DEADLINE.as_secs()))
                }
                _ => {
                    thread::sleep(Duration::from_millis(2));
                    continue;
                }
            };
            let _ = child.kill().and_then(|()| child.wait());
            return Err(failure);
        };
        if !status.success() {
            let said = stderr.join().unwrap_or_default();
            let cause = match String::from_utf8_lossy(&said).trim().lines().next() {
                Some(line) => format!("{line} ({status})"),
                None => status.to_string(),
            };
            return Err(UpdateError::DoesNotRun(cause));
        }
        serde_json::from_slice(&stdout.join().unwrap_or_default())
            .map_err(|_| UpdateError::DoesNotRun("it does not answer as loopx does".into()))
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

fn drain(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<Vec<u8>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            // What was read before a failure is all that there is to judge.
            let _ = pipe.take(1 << 20).read_to_end(&mut bytes);
        }
        bytes
    })
}
