//! Running the user's `git`: with their credentials and proxies, but without a prompt or a hook.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use loopx_platform::{Ending, Streams, Supervised};

use crate::source::remote::Remote;
use crate::{Engine, Error, Obstacle, Result};

/// How long git may print nothing. It reports its progress, so a slow fetch has no limit.
const SILENCE: Duration = Duration::from_mins(2);
const OUTPUT_LIMIT: usize = 1100 << 20;

/// Variables to unset. In a git hook they would lead git into the hook's repository. Traces would
/// print credentials.
const CLEARED: [&str; 18] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CURL_VERBOSE",
    "GIT_DEFAULT_HASH",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_TRACE",
    "GIT_TRACE_CURL",
    "GIT_WORK_TREE",
];

const VARIABLES: [(&str, &str); 7] = [
    ("GCM_INTERACTIVE", "never"),
    ("GIT_ASKPASS", ""),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // `classify` reads git's messages in English.
    ("LC_ALL", "C"),
    // Every question of `ssh` fails, and the user's own `core.sshCommand` still holds.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

const SETTINGS: [&str; 9] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    // A reflog would hold the URL.
    "core.logAllRefUpdates=false",
    "core.longpaths=true",
    "fetch.recurseSubmodules=false",
    // Git reports progress only while it receives a packfile, and silence would end it.
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
];

pub(super) struct Git<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) remote: &'a Remote,
    /// The bare repository. It need not exist, but the folder above it must.
    pub(super) repository: &'a Path,
}

impl Git<'_> {
    /// Runs git with `input` on stdin, and returns its stdout.
    pub(super) fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let streams = Streams { has_input: true, ..Streams::capped(OUTPUT_LIMIT) };
        let mut child = match Supervised::spawn(self.command(arguments), streams) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Obstacle::NoGit),
            child => child.map_err(|error| Obstacle::Git(error.to_string())),
        }
        .map_err(|obstacle| obstacle.at(self.remote))?;
        child.send(input);
        child.end_input();
        let (interrupt, mut heard) = (self.engine.interrupt, 0);
        let ending = interrupt.deferring(|| {
            loop {
                let has_news = |printed: &loopx_platform::Printed| {
                    let now = printed.stdout.len() + printed.stderr.len();
                    std::mem::replace(&mut heard, now) != now
                };
                match child.wait_until(Instant::now() + SILENCE, || interrupt.requested(), has_news)
                {
                    Ok(Ending::Accepted) => {}
                    ending => break ending,
                }
            }
        })?;
        let obstacle = match ending {
            Ending::Exited(status) if status.success() => {
                return Ok(child.printed().stdout.clone());
            }
            Ending::Stopped => return Err(Error::Interrupted),
            Ending::TimedOut => Obstacle::Unreachable("git has been silent for two minutes".into()),
            Ending::Flooded => Obstacle::TooLarge("1 GiB, unpacked"),
            _ => classify(self.remote, &String::from_utf8_lossy(&child.printed().stderr)),
        };
        Err(obstacle.at(self.remote).into())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for name in CLEARED {
            command.env_remove(name);
        }
        command.envs(VARIABLES).current_dir(self.repository.parent().unwrap_or(self.repository));
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        if self.remote.has_password() {
            // git hands a password that worked to the helpers, which would store it.
            command.args(["-c", "credential.helper="]);
        }
        command.arg("--git-dir").arg(self.repository).args(arguments);
        command
    }
}

/// Why git failed, with the one line of `stderr` that names the cause.
fn classify(remote: &Remote, stderr: &str) -> Obstacle {
    const NETWORK: [&str; 9] = [
        "could not resolve",
        "failed to connect",
        "couldn't connect",
        "connection refused",
        "connection reset",
        "connection closed",
        "timed out",
        "network is unreachable",
        "no route to host",
    ];
    const LOGIN: [&str; 8] = [
        "authentication failed",
        "could not read username",
        "could not read password",
        "permission denied (",
        "permission denied, please",
        "host key verification failed",
        "returned error: 401",
        "returned error: 403",
    ];
    const ABSENT: [&str; 3] =
        ["does not appear to be a git repository", "repository not found", "' not found"];
    let line_with = |signs: &[&str]| {
        let mut lines = stderr.split(['\n', '\r']);
        let line =
            lines.find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))?;
        let line = remote.scrub(line.trim().trim_start_matches("fatal: "));
        Some(line.chars().filter(|c| !c.is_control()).take(300).collect())
    };
    (line_with(&LOGIN).map(Obstacle::LoginRefused))
        .or_else(|| line_with(&ABSENT).map(Obstacle::NoRepository))
        .or_else(|| line_with(&NETWORK).map(Obstacle::Unreachable))
        .or_else(|| line_with(&["unable to access"]).map(Obstacle::Unreachable))
        .unwrap_or_else(|| {
            let said = line_with(&["fatal: ", "error: "]).or_else(|| line_with(&[" "]));
            Obstacle::Git(said.unwrap_or_else(|| "it gave no reason".into()))
        })
}
