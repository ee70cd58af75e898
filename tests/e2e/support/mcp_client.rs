//! A small MCP client, for a server on stdio.

#![allow(dead_code, reason = "suites each use a part of this")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// A timeout, so that a server that never answers fails the test instead of hanging it.
const PATIENCE: Duration = Duration::from_mins(3);

pub(crate) struct Mcp {
    child: Child,
    lines: Receiver<String>,
    last_id: u64,
    may_notify: bool,
}

impl Mcp {
    /// Starts the server, and shakes hands.
    pub(crate) fn start(command: Command) -> Self {
        let mut mcp = Self::spawn(command);
        mcp.initialize();
        mcp
    }

    /// Starts the server, without the handshake.
    pub(crate) fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines, last_id: 0, may_notify: false }
    }

    /// Passes over the server's notifications, which otherwise count as replies.
    pub(crate) fn with_notifications(mut self) -> Self {
        self.may_notify = true;
        self
    }

    /// Shakes hands, and gives what the server says of itself.
    pub(crate) fn initialize(&mut self) -> Value {
        let client = json!({"name": "test", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let result = self.result("initialize", hello);
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result
    }

    /// Sends a request, and gives the whole reply.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method});
        request["params"] = params;
        self.send(&request);
        let reply = self.reply();
        assert_eq!(reply["id"], self.last_id, "{reply:#}");
        reply
    }

    #[track_caller]
    pub(crate) fn result(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["result"].is_object(), "{reply:#}");
        reply["result"].take()
    }

    /// Calls a tool, and gives the `result`, with `content`, `structuredContent` and `isError`.
    #[track_caller]
    pub(crate) fn tool(&mut self, name: &str, arguments: Value) -> Value {
        let mut params = json!({"name": name});
        params["arguments"] = arguments;
        self.result("tools/call", params)
    }

    pub(crate) fn send(&mut self, message: &Value) {
        self.send_raw(format!("{message}\n").as_bytes());
    }

    /// Sends exactly these bytes, with no line break added.
    pub(crate) fn send_raw(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// The server's next line, which must be JSON.
    #[track_caller]
    pub(crate) fn reply(&mut self) -> Value {
        self.next().expect("the server answers")
    }

    /// The server's next message; `None` at the end of its output.
    fn next(&self) -> Option<Value> {
        loop {
            let line = match self.lines.recv_timeout(PATIENCE) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                line => line.expect("the server answers or ends"),
            };
            let message: Value = line.parse().unwrap_or_else(|error| panic!("{error}: {line}"));
            if !self.may_notify || message.get("method").is_none() {
                return Some(message);
            }
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Closes the server's input. Its replies can still be read.
    pub(crate) fn end_input(&mut self) {
        self.child.stdin = None;
    }

    /// Ends the input, and requires that no reply is left unread.
    #[track_caller]
    pub(crate) fn close(mut self) -> ExitStatus {
        self.end_input();
        assert_eq!(self.next(), None);
        self.child.wait().unwrap()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
