//! One run of Ego's command, and the little that is believed of its output.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use loopx_platform::{Ending, Printed, PrivateDir, Streams, Supervised};

use super::outcome::Outcome;
use super::script::{Files, Input, LIMITS, Order};
use super::space::SpaceId;
use crate::limits;

/// The most output that is kept: four times the longest result.
const OUTPUT_BYTES: usize = 4 << 20;
/// What a script leaves of the budget, for its report to arrive.
const MARGIN: Duration = Duration::from_millis(500);
/// Ego's own remarks, which may quote a page's title.
const NOTICE: &str = "[ego-browser:";
const HIDDEN_EXIT: &str = "ego's nodejs process exited with code ";

/// Why a run has no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunFailure {
    /// Ego's command has not run, for want of a temporary folder or of random numbers.
    Unprepared,
    Unspawned(ErrorKind),
    TimedOut,
    /// The reader is shutting down.
    Stopped,
    /// The output is not UTF-8, or the child was lost sight of.
    Unreadable,
    /// Too much output, or not exactly one well-formed result line.
    Malformed,
    HardStop,
    /// The space is gone. This and the next two hold the exit code, unless a signal ended the run.
    Missing(Option<i32>),
    PageLost(Option<i32>),
    Failed(Option<i32>),
}

pub(super) struct Answer {
    pub(super) outcome: Outcome,
    /// The screenshot, if there is one; a byte over the limit where it is too large.
    pub(super) image: Option<Vec<u8>>,
}

pub(super) struct Runner<'a> {
    pub(super) program: &'a Path,
    pub(super) deadline: Instant,
    pub(super) stop: &'a AtomicBool,
}

/// 32 random hex digits.
pub(super) fn nonce() -> Option<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok()?;
    Some(format!("{:032x}", u128::from_le_bytes(bytes)))
}

impl Runner<'_> {
    /// No process or file of the run is left when this returns.
    pub(super) fn run(&self, order: &Order<'_>) -> Result<Answer, RunFailure> {
        let folder = PrivateDir::new("loopx-reader-").map_err(|_| RunFailure::Unprepared)?;
        let [opened, stopped, image] =
            ["opened", "stopped", "image.png"].map(|name| folder.path().join(name));
        let files = Files { opened, stopped, image };
        let prefix = format!("LOOPX_READER:{}:", nonce().ok_or(RunFailure::Unprepared)?);
        let left = self.deadline.saturating_duration_since(Instant::now()).saturating_sub(MARGIN);
        let deadline = (SystemTime::now() + left).duration_since(UNIX_EPOCH).unwrap_or_default();
        let deadline = deadline.as_millis();
        let input = Input { prefix: &prefix, deadline, files: &files, limits: LIMITS, order };
        let mut command = Command::new(self.program);
        command.args(["nodejs", "-e", &input.script().map_err(|_| RunFailure::Unprepared)?]);
        if left.is_zero() {
            return Err(RunFailure::Unspawned(ErrorKind::TimedOut));
        }

        let mut child = Supervised::spawn(command, Streams::capped(OUTPUT_BYTES))
            .map_err(|error| RunFailure::Unspawned(error.kind()))?;
        let status = match child.wait(self.deadline, || self.stop.load(Ordering::SeqCst)) {
            _ if files.stopped.exists() => return Err(RunFailure::HardStop),
            Ok(Ending::Exited(status)) => status,
            Ok(Ending::TimedOut) => return Err(RunFailure::TimedOut),
            Ok(Ending::Stopped) => return Err(RunFailure::Stopped),
            Ok(Ending::Flooded | Ending::Accepted) => return Err(RunFailure::Malformed),
            Err(_) => return Err(RunFailure::Unreadable),
        };
        let unopened = match order {
            Order::Read { id, .. } if !files.opened.exists() => Some(*id),
            _ => None,
        };
        let outcome = judge(child.printed(), status, &prefix, unopened)?;
        Ok(Answer { outcome, image: read_image(&files.image).ok() })
    }
}

/// `unopened` is the space of a read that ended before it touched a page.
fn judge(
    printed: &Printed,
    status: ExitStatus,
    prefix: &str,
    unopened: Option<SpaceId>,
) -> Result<Outcome, RunFailure> {
    let text = |bytes| str::from_utf8(bytes).map_err(|_| RunFailure::Unreadable);
    let lines = text(&printed.stdout)?.lines().chain(text(&printed.stderr)?.lines());
    let (results, remarks): (Vec<_>, Vec<_>) =
        lines.filter(|line| !line.starts_with(NOTICE)).partition(|line| line.starts_with(prefix));
    let outcome = match results[..] {
        [line] => serde_json::from_str(&line[prefix.len()..]).ok(),
        _ => None,
    };
    let code = match status.code() {
        Some(0) => remarks.iter().rev().find_map(|line| hidden_exit(line)).or(Some(0)),
        code => code,
    };
    let is_missing = |id| code != Some(0) && results.is_empty() && says_missing(&remarks, id);
    match outcome {
        Some(Outcome::Missing) if unopened.is_some() => Err(RunFailure::Missing(code)),
        Some(Outcome::PageLost) => Err(RunFailure::PageLost(code)),
        Some(Outcome::Unreachable) => Ok(Outcome::Unreachable),
        Some(Outcome::Timeout) => Err(RunFailure::TimedOut),
        None if unopened.is_some_and(is_missing) => Err(RunFailure::Missing(code)),
        Some(Outcome::Failed) => Err(RunFailure::Failed(code)),
        _ if code != Some(0) => Err(RunFailure::Failed(code)),
        outcome => outcome.ok_or(RunFailure::Malformed),
    }
}

/// Ego's launcher may exit with 0, and only say that the script did not.
fn hidden_exit(line: &str) -> Option<i32> {
    let (_, rest) = line.split_once(HIDDEN_EXIT)?;
    let mut numbers = rest.split(|character: char| !character.is_ascii_digit());
    Some(numbers.next().and_then(|number| number.parse().ok()).unwrap_or(1))
}

/// Whether Ego's own output says that the space is gone. An error code outranks any text.
fn says_missing(remarks: &[&str], SpaceId(id): SpaceId) -> bool {
    let is_break = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let mut words = remarks.iter().flat_map(|line| line.split(is_break));
    if let Some(code) = words.find(|word| word.starts_with("EGO_")) {
        return code == "EGO_TASK_SPACE_NOT_FOUND";
    }
    let text = format!("task space not found: {id}");
    remarks.iter().any(|line| line.trim_end().to_ascii_lowercase().ends_with(&text))
}

fn read_image(path: &Path) -> io::Result<Vec<u8>> {
    // A link could lead anywhere, and opening a pipe would block.
    if !fs_err::symlink_metadata(path)?.is_file() {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(limits::PNG_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
