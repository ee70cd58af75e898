//! Starting a host for its list of skills. None of these calls reaches a model.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use loopx_platform::{Ending, Interrupt, PrivateDir, Streams, Supervised};
use serde_json::{Value, json};

use super::answer::{self, Answer};
use crate::hosts::{Probe, Scan, ScannedRoot};

/// The most that a host may print. OpenCode prints the whole text of every skill.
const CAP: usize = 64 << 20;
/// How long a host that has answered may take to save its own files and end.
const GRACE: Duration = Duration::from_secs(5);
const QUOTED_CHARACTERS: usize = 200;

pub struct Question<'a> {
    pub scan: &'static Scan,
    pub program: &'a Path,
    /// Where the host starts.
    pub folder: &'a Path,
    pub patience: Duration,
    pub interrupt: &'a Interrupt,
}

/// Why a host gave no list. Each message follows the program's name; a `String` quotes the host.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("did not list its skills in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("ended without listing its skills ({0}){1}")]
    Ended(ExitStatus, String),
    #[error("printed over {} MiB, and no list of skills", CAP >> 20)]
    Flooded,
    #[error("answered with something other than a list of skills{0}")]
    Strange(String),
    #[error("was interrupted")]
    Interrupted,
}

impl Scan {
    /// The host's name on `PATH`.
    pub fn command(&self) -> &'static str {
        match self.probe {
            Probe::Codex => "codex",
            Probe::ClaudeCode => "claude",
            Probe::OpenCode => "opencode",
            Probe::Gemini => "gemini",
            Probe::Copilot => "copilot",
            Probe::OpenClaw => "openclaw",
            Probe::Qwen => "qwen",
        }
    }
}

impl Question<'_> {
    /// No process or file of ours is left when this returns, also after Ctrl-C.
    pub(super) fn ask(&self, roots: &[ScannedRoot]) -> Result<Answer, Unanswered> {
        self.interrupt.deferring(|| match self.scan.probe {
            Probe::Codex => self.codex(),
            Probe::ClaudeCode => self.claude_code(),
            Probe::OpenCode => self.listing("debug skill", |stdout, _| answer::opencode(stdout)),
            Probe::Gemini => self.listing("skills list", answer::gemini),
            Probe::Copilot => self.listing("skill list --json", |stdout, stderr| {
                answer::copilot(stdout, stderr, self.folder)
            }),
            Probe::OpenClaw => {
                self.listing("skills list --json", |stdout, _| answer::openclaw(stdout, roots))
            }
            Probe::Qwen => self.qwen(),
        })
    }

    fn qwen(&self) -> Result<Answer, Unanswered> {
        let mut host = self.start("--acp", None)?;
        let mut call = |id: u8, method: &str, params: Value| {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            host.request(&request, |line| line["id"] == id && line["method"].is_null())
        };
        call(1, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}))?;
        let reply = call(2, "qwen/status/workspace/skills", json!({}))?;
        host.finish(&reply, answer::qwen)
    }

    fn codex(&self) -> Result<Answer, Unanswered> {
        let mut host = self.start("app-server", None)?;
        let reply_to = |id: u8| move |line: &Value| line["id"] == id && line["method"].is_null();
        let client = json!({"clientInfo": {"name": "loopx", "version": env!("CARGO_PKG_VERSION")}});
        host.request(&json!({"id": 1, "method": "initialize", "params": client}), reply_to(1))?;
        host.send(&json!({"method": "initialized"}));
        let params = json!({"cwds": [self.folder.to_string_lossy()], "forceReload": true});
        let request = json!({"id": 2, "method": "skills/list", "params": params});
        let reply = host.request(&request, reply_to(2))?;
        host.finish(&reply, answer::codex)
    }

    fn claude_code(&self) -> Result<Answer, Unanswered> {
        let arguments = "-p --input-format stream-json --output-format stream-json --verbose";
        let mut host = self.start(arguments, None)?;
        let initialize = json!({"subtype": "initialize"});
        let request = json!({"type": "control_request", "request_id": "1", "request": initialize});
        let reply = host.request(&request, |line| line["type"] == "control_response")?;
        host.finish(&reply, answer::claude_code)
    }

    /// Runs a command that lists skills. It prints to a file: a host may exit before a pipe drains.
    fn listing(
        &self,
        arguments: &str,
        read: impl Fn(&str, &str) -> Option<Answer>,
    ) -> Result<Answer, Unanswered> {
        let scratch = PrivateDir::new("loopx-host-")?;
        let path = scratch.path().join("stdout");
        let file = File::create_new(&path)?;
        let mut host = self.start(arguments, Some(file.try_clone()?))?;
        let is_flooded = || file.metadata().is_ok_and(|file| file.len() > CAP as u64);
        match host.child.wait(host.deadline, || self.interrupt.requested() || is_flooded())? {
            _ if is_flooded() => return Err(Unanswered::Flooded),
            Ending::Exited(status) if status.success() => {}
            ending => return Err(host.failure(ending)),
        }
        let stdout = fs_err::read(&path)?;
        let stdout = String::from_utf8_lossy(&stdout);
        read(&stdout, &String::from_utf8_lossy(&host.child.printed().stderr))
            .ok_or_else(|| Unanswered::Strange(quote(&stdout)))
    }

    fn start(&self, arguments: &str, stdout_file: Option<File>) -> io::Result<Running<'_>> {
        let mut command = Command::new(self.program);
        command.args(arguments.split(' ')).current_dir(self.folder);
        command.env("NO_COLOR", "1").env_remove("FORCE_COLOR");
        match self.scan.probe {
            Probe::Copilot => _ = command.env("COPILOT_AUTO_UPDATE", "false"),
            Probe::OpenClaw => _ = command.env("OPENCLAW_WORKSPACE_DIR", self.folder),
            _ => {}
        }
        let streams = Streams { cap: CAP, has_input: stdout_file.is_none(), stdout_file };
        let child = Supervised::spawn(command, streams)?;
        Ok(Running { question: self, child, deadline: Instant::now() + self.patience })
    }
}

struct Running<'a> {
    question: &'a Question<'a>,
    child: Supervised,
    deadline: Instant,
}

impl Running<'_> {
    fn send(&self, message: &Value) {
        self.child.send(format!("{message}\n"));
    }

    /// Sends `message` and waits for its reply. Other lines are skipped, JSON or not.
    fn request(
        &mut self,
        message: &Value,
        is_reply: impl Fn(&Value) -> bool,
    ) -> Result<Value, Unanswered> {
        self.send(message);
        let (mut reply, mut line_start, mut searched) = (None, 0, 0);
        let stop = || self.question.interrupt.requested();
        let ending = self.child.wait_until(self.deadline, stop, |printed| {
            let fresh = printed.stdout[searched..].iter().rposition(|&byte| byte == b'\n');
            if let Some(end) = fresh.map(|index| searched + index + 1) {
                reply = printed.stdout[line_start..end]
                    .split(|&byte| byte == b'\n')
                    .filter(|line| line.starts_with(b"{"))
                    .filter_map(|line| serde_json::from_slice(line).ok())
                    .find(&is_reply);
                line_start = end;
            }
            searched = printed.stdout.len();
            reply.is_some()
        })?;
        reply.ok_or_else(|| self.failure(ending))
    }

    /// Lets the host end, and reads its last `reply`.
    fn finish(
        mut self,
        reply: &Value,
        read: fn(&Value) -> Option<Answer>,
    ) -> Result<Answer, Unanswered> {
        self.child.end_input();
        match self.child.wait(Instant::now() + GRACE, || self.question.interrupt.requested())? {
            Ending::Stopped => Err(Unanswered::Interrupted),
            _ => read(reply).ok_or_else(|| Unanswered::Strange(quote(&reply.to_string()))),
        }
    }

    fn failure(&self, ending: Ending) -> Unanswered {
        match ending {
            Ending::Exited(status) => {
                let printed = self.child.printed();
                let said =
                    if printed.stderr.is_empty() { &printed.stdout } else { &printed.stderr };
                Unanswered::Ended(status, quote(&String::from_utf8_lossy(said)))
            }
            Ending::TimedOut => Unanswered::TimedOut(self.question.patience),
            Ending::Stopped => Unanswered::Interrupted,
            Ending::Flooded | Ending::Accepted => Unanswered::Flooded,
        }
    }
}

/// The start of what a host said, on one line and after a colon.
fn quote(said: &str) -> String {
    let words: Vec<_> = said.split_whitespace().take(QUOTED_CHARACTERS).collect();
    let start: String = words.join(" ").chars().take(QUOTED_CHARACTERS).collect();
    if start.is_empty() { start } else { format!(": {start}") }
}
