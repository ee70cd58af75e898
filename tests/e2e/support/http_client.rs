//! A running `loopx serve`, and a minimal client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

/// A timeout, so that a broken server cannot hang the suite.
const PATIENCE: Duration = Duration::from_mins(1);

/// Kills its process when it is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Served {
    pub(crate) port: u16,
    pub(crate) token: String,
    pub(crate) page_url: String,
    /// What the server printed when it started.
    pub(crate) started: Value,
    pub(crate) process: Running,
}

impl Served {
    /// Starts `command`, which must be `loopx --json serve FLAGS`.
    #[track_caller]
    pub(crate) fn start(mut command: Command) -> Self {
        let mut process =
            Running(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap());
        let mut stdout = BufReader::new(process.0.stdout.take().unwrap());
        let mut line = String::new();
        stdout.read_line(&mut line).unwrap();
        let Ok(started) = serde_json::from_str::<Value>(&line) else {
            let _ = process.0.kill();
            stdout.read_to_string(&mut line).unwrap();
            panic!("the server did not start: {line}");
        };
        let text = |key: &str| started[key].as_str().unwrap().to_owned();
        let port = text("url").rsplit(':').next().unwrap().parse().unwrap();
        Self { port, token: text("token"), page_url: text("page_url"), started, process }
    }

    /// `POST /api/NAME`. Gives the status and the body.
    #[track_caller]
    pub(crate) fn call(&self, name: &str, arguments: &Value) -> (u16, Value) {
        self.post(name, &arguments.to_string())
    }

    #[track_caller]
    pub(crate) fn post(&self, name: &str, body: &str) -> (u16, Value) {
        let (head, length) = (self.head(&format!("POST /api/{name}")), body.len());
        self.ask(&format!(
            "{head}Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        ))
    }

    #[track_caller]
    pub(crate) fn get(&self, target: &str) -> (u16, Value) {
        self.ask(&format!("{}\r\n", self.head(&format!("GET {target}"))))
    }

    /// The request line, `Host` and the token, without the empty line that ends a head.
    pub(crate) fn head(&self, method_and_target: &str) -> String {
        let Self { port, token, .. } = self;
        format!(
            "{method_and_target} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\
             Authorization: Bearer {token}\r\n"
        )
    }

    /// Sends a whole request, whose answer must be JSON.
    #[track_caller]
    pub(crate) fn ask(&self, request: &str) -> (u16, Value) {
        let response = self.raw(request.as_bytes());
        let (head, body) = response.split_once("\r\n\r\n").expect(&response);
        (head[9..12].parse().unwrap(), serde_json::from_str(body).expect(&response))
    }

    /// Sends these bytes, and gives all that comes back.
    #[track_caller]
    pub(crate) fn raw(&self, request: &[u8]) -> String {
        let (mut stream, mut response) = (self.connect(), String::new());
        stream.write_all(request).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[track_caller]
    pub(crate) fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Kills the server, which must have lived until now.
    #[track_caller]
    pub(crate) fn stop(mut self) {
        assert_eq!(self.process.0.try_wait().unwrap(), None, "the server ended by itself");
    }
}
