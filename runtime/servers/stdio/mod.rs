//! Runs an MCP server on standard input and output, one JSON-RPC message a line.
//!
//! rmcp's own transport is not used, for three guarantees: memory is bounded, a bad line is
//! answered with an error and ends nothing, and every call that was read is answered before the
//! end of the input ends the server.

mod batches;
mod line;

use std::collections::HashSet;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{Arc, OnceLock};
use std::{future, thread};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ProtocolVersion, RequestId,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{QuitReason, ServerInitializeError};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use self::batches::Batches;
use self::line::{Line, invalid};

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
    let transport = Stdio {
        lines,
        unanswered: HashSet::new(),
        takes_batches: false,
        batches: Batches::default(),
        failure: Arc::clone(&failure),
    };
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
    /// Whether the version that was agreed on is the one that has batches.
    takes_batches: bool,
    batches: Batches,
    /// The first failure to read or write. No line is taken after it.
    failure: Arc<OnceLock<io::Error>>,
}

impl Stdio {
    fn write(&self, message: &impl Serialize) {
        let written = serde_json::to_vec(message).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            let mut output = io::stdout().lock();
            output.write_all(&line).and_then(|()| output.flush())
        });
        if let Err(error) = written {
            self.failure.get_or_init(|| error);
        }
    }

    fn write_finished_batches(&mut self) {
        self.batches.finished(&self.unanswered).iter().for_each(|answers| self.write(answers));
    }

    /// `None` where the line has nothing for the handler yet.
    fn admit_line(&mut self, line: &Line) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
        match line.json()? {
            Some(Value::Array(messages)) if self.takes_batches => {
                self.batches.open(messages).map(|()| None)
            }
            Some(Value::Array(_)) => {
                Err(invalid("only MCP 2025-03-26 has batches: send one message a line"))
            }
            Some(value) => self.admit(&value),
            None => Ok(None),
        }
    }

    fn admit_from_batch(&mut self, value: &Value) -> Option<ClientJsonRpcMessage> {
        let message = self.admit(value).unwrap_or_else(|error| {
            self.batches
                .refuse(JsonRpcMessage::error(error, RequestId::deserialize(&value["id"]).ok()));
            None
        });
        if let Some(JsonRpcMessage::Request(call)) = &message {
            self.batches.expect(&call.id);
        }
        message
    }

    fn admit(&mut self, value: &Value) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
        let message = line::message(value)?;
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
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(agreed) = &response.result {
                    self.takes_batches = agreed.protocol_version == ProtocolVersion::V_2025_03_26;
                }
                Some(response.id.clone())
            }
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        self.unanswered.retain(|id| Some(id) != answered.as_ref());
        if let Some(alone) = self.batches.keep(answered.as_ref(), message) {
            self.write(&alone);
        }
        self.write_finished_batches();
        future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.failure.get().is_none() && self.unanswered.len() < MOST_CALLS_AT_ONCE {
            let message = match self.batches.next_message() {
                Some(value) => self.admit_from_batch(&value),
                None => match self.lines.recv().await {
                    Some(Ok(line)) => self.admit_line(&line).unwrap_or_else(|error| {
                        self.write(&ServerJsonRpcMessage::error(error, line.id()));
                        None
                    }),
                    Some(Err(error)) => self.failure.set(error).ok().and(None),
                    None => break,
                },
            };
            self.write_finished_batches();
            if message.is_some() {
                return message;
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
