//! Running the user's `git`: with their credentials and proxies, but without a terminal or a hook.

use std::io::{self, BufRead, ErrorKind, Read};
use std::process::Command;
use std::time::{Duration, Instant};

use loopx_platform::{Ending, Interrupt, Printed, Streams, Supervised};

use crate::Engine;

/// How long git may print nothing. It reports its progress, so a slow fetch has no limit.
const SILENCE: Duration = Duration::from_mins(2);
/// The most that is held of what git prints.
const OUTPUT_LIMIT: usize = 256 << 20;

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

const VARIABLES: [(&str, &str); 6] = [
    ("GCM_INTERACTIVE", "never"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // `failure` reads git's messages in English.
    ("LC_ALL", "C"),
    // An `ssh` that we cannot put into batch mode asks this program, which refuses.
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

/// Git, as it would run in the current folder.
pub(super) fn bare() -> Command {
    let mut command = Command::new("git");
    for name in CLEARED {
        command.env_remove(name);
    }
    command.envs(VARIABLES);
    command
}

/// [`bare`], without hooks or upkeep.
pub(super) fn guarded() -> Command {
    let mut command = bare();
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command
}

/// How a run of git went wrong.
pub(super) enum Failure {
    NotStarted(io::Error),
    Interrupted,
    Silent,
    Flooded,
    /// It failed, and printed this on stderr.
    Said(String),
}

/// A running git. Reading gives its stdout as it comes.
pub(super) struct Running<'a> {
    child: Supervised,
    interrupt: &'a Interrupt,
    piece: io::Cursor<Vec<u8>>,
    /// How much stderr it has printed.
    heard: usize,
    ending: Option<Ending>,
}

impl<'a> Running<'a> {
    pub(super) fn start(
        engine: &Engine<'a>,
        command: Command,
        input: &str,
    ) -> Result<Self, Failure> {
        if engine.interrupt.requested() {
            return Err(Failure::Interrupted);
        }
        let streams = Streams { has_input: !input.is_empty(), ..Streams::capped(OUTPUT_LIMIT) };
        let mut child = Supervised::spawn(command, streams).map_err(Failure::NotStarted)?;
        // A credential cache starts a daemon, which must outlive this run.
        child.spare_daemons();
        child.send(input);
        child.end_input();
        Ok(Self {
            child,
            interrupt: engine.interrupt,
            piece: io::Cursor::default(),
            heard: 0,
            ending: None,
        })
    }

    /// All of stdout, if git succeeds.
    pub(super) fn output(mut self) -> Result<Vec<u8>, Failure> {
        let (mut printed, interrupt) = (Vec::new(), self.interrupt);
        let read =
            interrupt.deferring(|| (&mut self).take(OUTPUT_LIMIT as u64).read_to_end(&mut printed));
        read.map_err(|error| Failure::Said(error.to_string()))?;
        self.verdict().map(|()| printed)
    }

    /// How git has ended. Call it once stdout is read.
    pub(super) fn verdict(self) -> Result<(), Failure> {
        match self.ending {
            Some(Ending::Exited(status)) if status.success() => Ok(()),
            Some(Ending::Stopped) => Err(Failure::Interrupted),
            Some(Ending::TimedOut) => Err(Failure::Silent),
            Some(Ending::Flooded) | None => Err(Failure::Flooded),
            Some(_) => {
                Err(Failure::Said(String::from_utf8_lossy(&self.child.printed().stderr).into()))
            }
        }
    }
}

impl BufRead for Running<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.piece.fill_buf()?.is_empty() && self.ending.is_none() {
            let (heard, interrupt) = (&mut self.heard, self.interrupt);
            let has_news = |printed: &Printed| {
                std::mem::replace(heard, printed.stderr.len()) != printed.stderr.len()
                    || !printed.stdout.is_empty()
            };
            let ending = self.child.wait_until(
                Instant::now() + SILENCE,
                || interrupt.requested(),
                has_news,
            )?;
            self.ending = Some(ending).filter(|it| *it != Ending::Accepted);
            self.piece = io::Cursor::new(self.child.take_stdout());
        }
        self.piece.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.piece.consume(count);
    }
}

impl Read for Running<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Failure {
    pub(super) fn is_git_missing(&self) -> bool {
        matches!(self, Self::NotStarted(error) if error.kind() == ErrorKind::NotFound)
    }
}
