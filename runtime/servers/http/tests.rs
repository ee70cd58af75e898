//! The limits on time and on connections, made small enough to meet.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use loopx_lifecycle::facade::{Authority, Facade, Grant, Health, HealthCheck};
use loopx_lifecycle::{Lifecycle, Location};
use loopx_platform::UserDirs;
use tempfile::TempDir;

use super::{Limits, Server, Token};

const SOON: Duration = Duration::from_millis(250);
const NEVER: Duration = Duration::from_hours(1);
/// With one place, an answer shows that the client before has lost it.
const IMPATIENT: Limits = Limits { connections: 1, patience: SOON, grace: NEVER };

struct Running {
    port: u16,
    _state: TempDir,
}

impl Running {
    /// `doctor` gives the text that a call of that name answers with.
    fn new(limits: Limits, doctor: impl Fn() -> String + Send + Sync + 'static) -> Self {
        let state = tempfile::tempdir().unwrap();
        let location = Location::choose(&UserDirs::default(), Some(state.path())).unwrap();
        let authority = Authority { writes: Grant::No, user_decisions: false };
        let facade = Facade::new(Lifecycle::new(location, None), authority, [0; 32], move || {
            let checks = vec![HealthCheck { id: doctor().leak(), required: true, ok: true }];
            Health { version: "0", ready: true, checks }
        });
        let server = Server { limits, ..Server::bind(0).unwrap() };
        let port = server.port;
        thread::spawn(move || server.run(facade, Token::new([0; 32])));
        Self { port, _state: state }
    }

    fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    fn request(&self, method_and_target: &str, rest: &str) -> TcpStream {
        let (port, token) = (self.port, Token::new([0; 32]));
        self.send(&format!(
            "{method_and_target} HTTP/1.1\r\nHost: localhost:{port}\r\n\
             Authorization: Bearer {token}\r\n{rest}"
        ))
    }

    #[track_caller]
    fn assert_answers(&self) {
        assert!(rest_of(&self.request("GET /", "\r\n")).starts_with("HTTP/1.1 200"));
    }
}

#[track_caller]
fn rest_of(mut stream: &TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_client_that_stalls_in_its_head_is_dropped() {
    let server = Running::new(IMPATIENT, String::new);
    let stalled = [server.send(""), server.request("GET /", "Accept: ")];
    server.assert_answers();
    assert_eq!(stalled.each_ref().map(rest_of), ["", ""]);
}

#[test]
fn stalled_clients_make_way_sooner_when_every_place_is_taken() {
    let server = Running::new(Limits { connections: 4, patience: NEVER, grace: SOON }, String::new);
    let stalled: Vec<_> = (0..8).map(|_| server.send("GET")).collect();
    server.assert_answers();
    assert_eq!(rest_of(&stalled[0]), "");
}

#[test]
fn a_client_that_stalls_in_its_body_is_told_so() {
    let server = Running::new(IMPATIENT, String::new);
    let rest = "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{";
    let answer = rest_of(&server.request("POST /api/doctor", rest));
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("request_timeout"), "{answer}");
    server.assert_answers();
}

#[test]
fn a_client_that_does_not_take_its_answer_loses_its_place() {
    let more_than_sockets_buffer = || "x".repeat(12 << 20);
    let server = Running::new(Limits { grace: SOON, ..IMPATIENT }, more_than_sockets_buffer);
    let _deaf = server.request("GET /api/doctor", "\r\n");
    server.assert_answers();
}

#[test]
fn a_client_that_does_not_hang_up_loses_its_place() {
    let server = Running::new(Limits { connections: 1, patience: NEVER, grace: SOON }, String::new);
    let idle = server.request("GET /", "Connection: keep-alive\r\n\r\n");
    assert!(rest_of(&idle).contains("connection: close"));
    server.assert_answers();
}

#[test]
fn calls_stay_bounded_when_their_clients_leave_and_a_slow_one_is_answered() {
    let ((enter, entered), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let server = Running::new(Limits { connections: 2, patience: SOON, grace: SOON }, move || {
        enter.send(()).unwrap();
        let _ = released.lock().unwrap().recv();
        "at last".into()
    });
    let waiting = server.request("GET /api/doctor", "\r\n");
    entered.recv().unwrap();
    server.assert_answers();
    for _ in 0..3 {
        drop(server.request("GET /api/doctor", "\r\n"));
    }
    entered.recv().unwrap();
    assert!(entered.recv_timeout(SOON * 2).is_err(), "a third call began");
    drop(release);
    assert!(rest_of(&waiting).contains("at last"));
    server.assert_answers();
}

#[test]
fn a_call_that_panics_is_an_error_and_the_server_goes_on() {
    let server = Running::new(IMPATIENT, || panic!("a fault in the call"));
    let answer = rest_of(&server.request("GET /api/doctor", "\r\n"));
    assert!(answer.starts_with("HTTP/1.1 500") && answer.contains("internal_error"), "{answer}");
    server.assert_answers();
}
