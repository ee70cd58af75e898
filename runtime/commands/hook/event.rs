//! The event that a host writes to a hook's stdin.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;

/// A host's event has a few hundred bytes.
const MAX_BYTES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(1);
/// How long to wait for the line feed that may follow the event.
const LINGER: Duration = Duration::from_millis(100);

/// The part of the host's event that is used. The transcript that it names is never read.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Event {
    pub(super) cwd: Option<PathBuf>,
}

/// Reads to the end, since a host that writes to a closed pipe may count the hook as failed. Input
/// that is late, too long or malformed gives an empty event.
pub(super) fn read() -> Event {
    if io::stdin().is_terminal() {
        return Event::default();
    }
    let (sender, receiver) = mpsc::channel();
    // A read cannot be given a deadline, so a thread that is still in one ends with the process.
    let _ = thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock().take(MAX_BYTES);
        let event = Event::deserialize(&mut serde_json::Deserializer::from_reader(&mut input));
        let _ = event.map(|event| sender.send(event));
        let _ = io::copy(&mut input, &mut io::sink());
    });
    let Ok(event) = receiver.recv_timeout(PATIENCE) else { return Event::default() };
    // This returns once the thread has ended.
    let _ = receiver.recv_timeout(LINGER);
    event
}
