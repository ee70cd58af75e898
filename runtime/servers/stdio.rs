//! Runs an MCP server on standard input and output, one JSON-RPC message a line.
//!
//! rmcp's own transport is not used, for three guarantees: memory is bounded, a bad line is
//! answered with an error and ends nothing, and every call that was read is answered before the
//! end of the input ends the server.

use std::collections::HashSet;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};
use std::sync::{Arc, OnceLock};
use std::{future, thread};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::{QuitReason, ServerInitializeError};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

const LONGEST_LINE: usize = 1 << 20;
/// While this many calls are unanswered, further lines wait in the pipe.
const MOST_CALLS_AT_ONCE: usize = 32;

/// Serves until the input ends or nobody reads the output. `command` is the one that started
/// the server. The handler may not send requests of its own, since replies are dropped.
pub(crate) fn serve(handler: impl ServerHandler, command: &str) -> io::Result<()> {
    if io::stdin().is_terminal() {
        let _ = writeln!(
            io::stderr(),
            "note: this is an MCP server, which waits for an agent's JSON-RPC on stdin; \
             Ctrl-C ends it, and `loopx {command} --help` says how to set it up"
        );
    }
    let (sender, lines) = mpsc::channel(1);
    // Not one of the runtime's threads, whose end would wait for a read that cannot be cancelled.
    thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| Line::read(&mut input).transpose())
            .try_for_each(|line| sender.blocking_send(line).ok())
    })?;
    let failure = Arc::new(OnceLock::new());
    let transport = Stdio { lines, unanswered: HashSet::new(), failure: Arc::clone(&failure) };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match rmcp::serve_server(handler, transport).await {
            Ok(service) => match service.waiting().await {
                Err(error) | Ok(QuitReason::JoinError(error)) => Err(io::Error::other(error)),
                Ok(_) => Ok(()),
            },
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    })?;
    let failure = Arc::into_inner(failure).and_then(OnceLock::into_inner);
    failure.filter(|error| error.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), Err)
}

struct Stdio {
    lines: mpsc::Receiver<io::Result<Line>>,
    unanswered: HashSet<RequestId>,
    /// The first failure to read or write. No line is taken after it.
    failure: Arc<OnceLock<io::Error>>,
}

impl Stdio {
    fn write(&self, message: &ServerJsonRpcMessage) {
        let written = serde_json::to_vec(message).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            let mut output = io::stdout().lock();
            output.write_all(&line).and_then(|()| output.flush())
        });
        if let Err(error) = written {
            self.failure.get_or_init(|| error);
        }
    }

    /// `None` where there is nothing for the handler in the line.
    fn admit(&mut self, line: &Line) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
        let message = line.message()?;
        match &message {
            Some(JsonRpcMessage::Request(request)) => {
                // rmcp would run both calls, and answer one.
                let is_new = self.unanswered.insert(request.id.clone());
                if !is_new {
                    return Err(invalid("this `id` is that of a call in flight: use a new one"));
                }
            }
            Some(JsonRpcMessage::Notification(sent)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            _ => {}
        }
        Ok(message)
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        self.write(&message);
        future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.failure.get().is_none() && self.unanswered.len() < MOST_CALLS_AT_ONCE {
            match self.lines.recv().await {
                Some(Ok(line)) => match self.admit(&line) {
                    Ok(Some(message)) => return Some(message),
                    Ok(None) => {}
                    Err(error) => self.write(&JsonRpcMessage::error(error, line.outline.id())),
                },
                Some(Err(error)) => drop(self.failure.set(error)),
                None => break,
            }
        }
        // Told of the end, rmcp would wait only five seconds for the calls. It needs `self` to
        // send an answer, so each answer drops this future and starts another.
        if self.unanswered.is_empty() { None } else { future::pending().await }
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        future::ready(Ok(()))
    }
}

fn invalid(cause: impl Into<String>) -> ErrorData {
    ErrorData::invalid_request(cause.into(), None)
}

#[derive(Default)]
struct Line {
    /// The line, cut short at [`LONGEST_LINE`].
    bytes: Vec<u8>,
    is_too_long: bool,
    outline: Outline,
}

impl Line {
    fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Self::default();
        for byte in io::Read::bytes(input) {
            let byte = byte?;
            if byte == b'\n' {
                return Ok(Some(line));
            }
            line.outline.push(byte);
            if line.bytes.len() < LONGEST_LINE {
                line.bytes.push(byte);
            } else {
                line.is_too_long = true;
            }
        }
        Ok(Some(line).filter(|line| !line.bytes.is_empty()))
    }

    /// `None` for a blank line and for a reply. No error repeats the line, which may be private.
    fn message(&self) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
        if self.is_too_long {
            return Err(invalid(format!("the message is over {LONGEST_LINE} bytes: send less")));
        }
        let unreadable = |cause| {
            ErrorData::parse_error(format!("{cause}: send one JSON-RPC message a line"), None)
        };
        let text = str::from_utf8(&self.bytes)
            .map_err(|_| unreadable("the line is not UTF-8".to_owned()))?;
        // PowerShell may start a pipe with a byte order mark.
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        let value: Value = serde_json::from_str(text)
            .map_err(|error| unreadable(format!("the line is not JSON ({error})")))?;
        let has = |key| value.get(key).is_some();
        if value.is_array() {
            return Err(invalid("MCP has no batches: send one message a line"));
        }
        if !has("method") && (has("result") || has("error")) {
            return Ok(None);
        }
        match ClientJsonRpcMessage::deserialize(&value) {
            Ok(request @ JsonRpcMessage::Request(_)) => Ok(Some(request)),
            // A request with a bad `id` would parse as a notification.
            Ok(notice @ JsonRpcMessage::Notification(_)) if !has("id") => Ok(Some(notice)),
            _ => Err(invalid(
                "a request is an object with `jsonrpc` \"2.0\", a string or an integer as `id`, \
                 a string as `method`, and an object as any `params`",
            )),
        }
    }
}

/// A line with its nested values emptied, such as `{"params":{},"id":7}`. It gives the `id` of a
/// call that cannot be read, whose client would otherwise wait: some write the `id` last.
#[derive(Default)]
struct Outline {
    bytes: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    const LONGEST: usize = 4096;

    fn push(&mut self, byte: u8) {
        let before = self.depth;
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b'{' | b'[' => self.depth = before.saturating_add(1),
            b'}' | b']' => self.depth = before.saturating_sub(1),
            _ if byte.is_ascii_whitespace() => return,
            _ => {}
        }
        if before.min(self.depth) <= 1 && self.bytes.len() < Self::LONGEST {
            self.bytes.push(byte);
        }
    }

    fn id(&self) -> Option<RequestId> {
        let outline: Value = serde_json::from_slice(&self.bytes).ok()?;
        RequestId::deserialize(outline.get("id")?).ok()
    }
}
