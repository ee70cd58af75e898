//! A child process that is ended when its caller stops waiting.
//!
//! It leads a process group (a job object on Windows), and that whole group is ended once the
//! child exits, a wait gives up, or the value is dropped. The terminal's Ctrl-C does not reach the
//! group, and the group cannot prompt on the terminal.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::sys;

const POLL: Duration = Duration::from_millis(2);
/// How long output is read after the end. Only a process that left the group can write so late.
const DRAIN: Duration = Duration::from_secs(1);

/// How a child's streams are connected.
#[derive(Debug)]
pub struct Streams {
    /// The most bytes that are kept of stdout, and of stderr.
    pub cap: usize,
    /// Stdin is a pipe for [`Supervised::send`], and not null.
    pub has_input: bool,
    /// Stdout goes here, without a cap, and is not kept.
    pub stdout_file: Option<File>,
}

impl Streams {
    /// No input, and both outputs kept.
    pub fn capped(cap: usize) -> Self {
        Self { cap, has_input: false, stdout_file: None }
    }
}

/// What a child has printed so far.
#[derive(Debug, Default)]
pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Why a wait is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// The caller has the output that it waited for. Only now may the child still be running.
    Accepted,
    TimedOut,
    Stopped,
    /// A stream went over its cap.
    Flooded,
}

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

pub struct Supervised {
    child: Box<dyn ChildWrapper>,
    input: Option<Sender<Vec<u8>>>,
    chunks: Receiver<Chunk>,
    printed: Printed,
    cap: usize,
    is_flooded: bool,
    spares_daemons: bool,
    /// Set once the group is gone, after which its id may be another's.
    ending: Option<Ending>,
}

impl Supervised {
    /// Starts `command`, with `streams` in place of its own. After an error, it has not run.
    pub fn spawn(mut command: Command, streams: Streams) -> io::Result<Self> {
        // The threads come first, so that nothing can fail once the child runs.
        let (sender, chunks) = mpsc::sync_channel(16);
        command.stderr(collect(sender.clone(), Chunk::Stderr)?);
        match streams.stdout_file {
            Some(file) => command.stdout(file),
            None => command.stdout(collect(sender, Chunk::Stdout)?),
        };
        let (stdin, input) = streams.has_input.then(feed).transpose()?.unzip();
        command.stdin(stdin.unwrap_or_else(Stdio::null));
        let child = CommandWrap::from(command).wrap(sys::own_group()).spawn()?;
        let (printed, cap) = (Printed::default(), streams.cap);
        Ok(Self {
            child,
            input,
            chunks,
            printed,
            cap,
            is_flooded: false,
            spares_daemons: false,
            ending: None,
        })
    }

    /// Leaves the rest of the group running if the child exits by itself, for a child that starts
    /// a daemon on purpose.
    pub fn spare_daemons(&mut self) {
        self.spares_daemons = true;
    }

    /// Takes what has come on stdout so far, which makes room under the cap.
    pub fn take_stdout(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.printed.stdout)
    }

    /// Queues `bytes` for the child's stdin, which stays open. Never blocks, even if nothing reads.
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes.into());
        }
    }

    /// Closes stdin, after all that was sent.
    pub fn end_input(&mut self) {
        self.input = None;
    }

    pub fn printed(&self) -> &Printed {
        &self.printed
    }

    /// Waits for the child to exit, for `deadline`, or for `stop` to say so.
    pub fn wait(&mut self, deadline: Instant, stop: impl Fn() -> bool) -> io::Result<Ending> {
        self.wait_until(deadline, stop, |_| false)
    }

    /// Like `wait`, but also returns once `accept` is true of the output, even after an exit.
    pub fn wait_until(
        &mut self,
        deadline: Instant,
        stop: impl Fn() -> bool,
        mut accept: impl FnMut(&Printed) -> bool,
    ) -> io::Result<Ending> {
        let mut has_news = true;
        loop {
            if has_news && !self.is_flooded && accept(&self.printed) {
                return Ok(Ending::Accepted);
            }
            if let Some(ending) = self.ending {
                return Ok(ending);
            }
            // The wrapper's own `try_wait` waits for the whole job on Windows.
            let ending = match self.child.inner_mut().try_wait() {
                _ if stop() => Some(Ending::Stopped),
                _ if self.is_flooded => Some(Ending::Flooded),
                Ok(Some(status)) => Some(Ending::Exited(status)),
                Ok(None) => (Instant::now() >= deadline).then_some(Ending::TimedOut),
                Err(error) => {
                    self.end(Ending::Stopped);
                    return Err(error);
                }
            };
            has_news = if let Some(ending) = ending {
                self.end(ending);
                true
            } else {
                let received = self.receive(POLL);
                if received == Err(RecvTimeoutError::Disconnected) {
                    thread::sleep(POLL);
                }
                received.is_ok()
            };
        }
    }

    fn receive(&mut self, patience: Duration) -> Result<(), RecvTimeoutError> {
        let (kept, bytes) = match self.chunks.recv_timeout(patience)? {
            Chunk::Stdout(bytes) => (&mut self.printed.stdout, bytes),
            Chunk::Stderr(bytes) => (&mut self.printed.stderr, bytes),
        };
        let room = self.cap - kept.len();
        self.is_flooded |= bytes.len() > room;
        kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        Ok(())
    }

    fn end(&mut self, ending: Ending) {
        if !(self.spares_daemons && matches!(ending, Ending::Exited(_))) {
            // These fail only where nothing is left. The second is for a child that changed its group.
            let _ = self.child.start_kill();
            let _ = self.child.inner_mut().kill();
        }
        self.input = None;
        let limit = Instant::now() + DRAIN;
        while let Some(left) = limit.checked_duration_since(Instant::now())
            && self.receive(left).is_ok()
        {}
        self.ending = Some(match ending {
            Ending::Exited(_) if self.is_flooded => Ending::Flooded,
            ending => ending,
        });
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        if self.ending.is_none() {
            self.end(Ending::Stopped);
        }
    }
}

/// A pipe for the child to write to.
fn collect(chunks: SyncSender<Chunk>, label: fn(Vec<u8>) -> Chunk) -> io::Result<Stdio> {
    let (mut ours, theirs) = io::pipe()?;
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            match ours.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(count @ 1..) if chunks.send(label(buffer[..count].to_vec())).is_ok() => {}
                _ => break,
            }
        }
    })?;
    Ok(theirs.into())
}

/// A pipe for the child to read from.
fn feed() -> io::Result<(Stdio, Sender<Vec<u8>>)> {
    let (theirs, mut ours) = io::pipe()?;
    let (sender, queue) = mpsc::channel::<Vec<u8>>();
    thread::Builder::new()
        .spawn(move || queue.iter().try_for_each(|bytes| ours.write_all(&bytes)))?;
    Ok((theirs.into(), sender))
}
