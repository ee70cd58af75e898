//! The requests that `loopx serve` answers or refuses itself, before they reach the lifecycle.

use std::io::{Read, Write};
use std::net::Shutdown;

use serde_json::{Value, json};

use crate::fixtures::board::{Board, pick};
use crate::support::http_client::Served;

/// A word that the tests put in requests, and that no refusal may repeat.
const MARK: &str = "marker";
const JSON: &str = "Content-Type: application/json\r\n";

fn serve() -> (Board, Served) {
    let board = Board::new();
    let served = Served::start(board.home.loopx_command("--json serve"));
    (board, served)
}

#[track_caller]
fn assert_refused((status, body): (u16, Value), expected: u16, error_code: &str) {
    assert_eq!((status, pick(&body, "ok error_code")), (expected, json!([false, error_code])));
    assert!(body["error"].is_string() && body["hint"].is_string(), "{body}");
    assert!(!body.to_string().contains(MARK), "{body}");
}

#[test]
fn the_page_needs_no_token_and_every_response_confines_a_browser() {
    let (_board, served) = serve();
    let ask = |line: &str| {
        served.raw(format!("{line} HTTP/1.1\r\nHost: localhost:{}\r\n\r\n", served.port).as_bytes())
    };
    for (path, status, media_type) in [
        ("/", 200, "text/html"),
        ("/?from=bookmark", 200, "text/html"),
        ("/page.js", 200, "text/javascript"),
        ("/page.css", 200, "text/css"),
        ("/jsconfig.json", 404, "application/json"),
        ("/../page.js", 404, "application/json"),
        ("/api", 401, "application/json"),
    ] {
        let (whole, head_only) = (ask(&format!("GET {path}")), ask(&format!("HEAD {path}")));
        let (_, body) = whole.split_once("\r\n\r\n").unwrap();
        assert!(head_only.ends_with("\r\n\r\n") && !body.is_empty(), "{head_only}");
        assert!(!whole.contains(&served.token));
        for part in [
            &format!("HTTP/1.1 {status}"),
            &format!("content-type: {media_type}"),
            &format!("content-length: {}\r\n", body.len()),
            "content-security-policy: default-src 'none'; script-src 'self'; style-src 'self'; \
             connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'\r\n",
            "x-content-type-options: nosniff",
            "cache-control: no-store",
            "referrer-policy: no-referrer",
        ] {
            assert!(whole.contains(part) && head_only.contains(part), "{part}: {head_only}");
        }
    }
}

#[test]
fn everything_under_api_needs_the_token() {
    let (_board, served) = serve();
    let Served { port, token, .. } = &served;
    let ask = |line: &str, header: &str| {
        served.ask(&format!("{line} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{header}\r\n"))
    };
    let in_query = format!("GET /api/status?token={token}");
    for line in ["GET /api", "GET /api/", "GET /api/marker", "POST /api/todo_add", &in_query] {
        assert_refused(ask(line, ""), 401, "token_required");
    }
    for value in [
        "Bearer".to_owned(),
        format!("Bearer {MARK}"),
        format!("Bearer {}", &token[..63]),
        format!("Bearer {}x", &token[..63]),
        format!("Bearer x{}", &token[1..]),
        format!("Bearer {token}0"),
        format!("Basic {token}"),
        token.clone(),
        format!("Bearer {token}\r\nAuthorization: Bearer {MARK}"),
    ] {
        let header = format!("Authorization: {value}\r\n");
        assert_refused(ask("GET /api/status", &header), 401, "token_required");
    }
    assert_eq!(ask("GET /api/status", &format!("authorization: bearer {token}\r\n")).0, 200);
}

#[test]
fn only_its_own_host_and_origin_are_answered() {
    let (_board, served) = serve();
    let Served { port, token, .. } = &served;
    let request = |line: &str, headers: &str| {
        format!("{line} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n{headers}\r\n")
    };
    let own = format!("Host: 127.0.0.1:{port}\r\n");
    for line in ["GET /", "GET /api/status"] {
        for headers in [
            String::new(),
            "Host: 127.0.0.1\r\n".into(),
            format!("Host: 127.0.0.1:{}\r\n", port - 1),
            format!("Host: {MARK}.invalid:{port}\r\n"),
            format!("Host: localhost.{MARK}.invalid:{port}\r\n"),
            format!("Host: {MARK}@localhost:{port}\r\n"),
            own.repeat(2),
        ] {
            assert_refused(served.ask(&request(line, &headers)), 403, "host_not_allowed");
        }
        for origin in [
            String::new(),
            "null".into(),
            format!("http://{MARK}.invalid"),
            format!("https://127.0.0.1:{port}"),
            format!("http://localhost:{port}"),
            format!("http://127.0.0.1:{}", port - 1),
            format!("http://127.0.0.1:{port}\r\nOrigin: null"),
        ] {
            let headers = format!("{own}Origin: {origin}\r\n");
            assert_refused(served.ask(&request(line, &headers)), 403, "origin_not_allowed");
        }
    }
    let elsewhere = request(&format!("GET http://{MARK}.invalid/api"), &own);
    assert_refused(served.ask(&elsewhere), 403, "host_not_allowed");
    for name in ["127.0.0.1", "localhost"] {
        let headers = format!("Host: {name}:{port}\r\nOrigin: http://{name}:{port}\r\n");
        let [read, preflight] = ["GET /api/status", "OPTIONS /api/status"]
            .map(|line| served.raw(request(line, &headers).as_bytes()));
        assert_eq!([&read[..12], &preflight[..12]], ["HTTP/1.1 200", "HTTP/1.1 405"]);
        assert!(!(read + &preflight).contains("access-control-"));
    }
}

#[test]
fn a_wrong_method_is_told_the_right_ones() {
    let (_board, served) = serve();
    for (line, allowed) in [
        ("GET /api/todo_add?text=marker&dry_run=true", "POST"),
        ("PUT /api/todo_add", "POST"),
        ("DELETE /api/status", "GET, HEAD, POST"),
        ("POST /api", "GET, HEAD"),
        ("POST /", "GET, HEAD"),
    ] {
        let request = served.head(line) + "\r\n";
        assert_refused(served.ask(&request), 405, "method_not_allowed");
        assert!(served.raw(request.as_bytes()).contains(&format!("allow: {allowed}\r\n")));
    }
    for target in ["/api/marker", "/api/status/marker", "/apimarker"] {
        assert_refused(served.get(target), 404, "route_not_found");
    }
}

#[test]
fn a_read_is_the_same_by_get_and_by_post() {
    let (board, served) = serve();
    board.add("--role agent --text 'Boil the water'");
    board.add("--role agent --text 'Warm the pot'");
    let (status, list) = served.get("/api/todo_list?goal_id=%64emo&limit=1");
    assert_eq!((status, &list["truncated"]), (200, &json!(true)));
    assert_eq!(list, served.call("todo_list", &json!({"goal_id": "demo", "limit": 1})).1);
    assert_eq!(served.get("/api/status?all=true&include_task_graph=false").0, 200);
    for (query, cause) in [("limit=many", "`limit`"), ("limit=-1", "`limit`"), ("cup=1", "`cup`")] {
        let (status, body) = served.get(&format!("/api/todo_list?{query}"));
        assert!(status == 400 && body["error"].as_str().unwrap().contains(cause), "{body}");
    }
    assert_refused(served.get("/api/todo_list?marker=1&marker=2"), 400, "invalid_request");
    let (status, body) = served.get("/api/todo_list?goal_id=other");
    assert_eq!((status, &body["error_code"]), (404, &json!("goal_not_found")));
}

#[test]
fn a_post_takes_one_json_object_and_nothing_else() {
    let (_board, served) = serve();
    let deep = "[".repeat(60_000);
    for body in ["", MARK, "\"marker\"", "[]", "null", "{\"marker\"", "{}{}", &deep] {
        assert_refused(served.post("status", body), 400, "invalid_request");
    }
    assert_refused(served.post("todo_add?dry_run=true", "{}"), 400, "invalid_request");
    let head = served.head("POST /api/status");
    let ask = |header: &str| served.ask(&format!("{head}{header}Content-Length: 2\r\n\r\n{{}}"));
    for header in ["", "Content-Type: text/plain\r\n", "Content-Type: application/jsonmarker\r\n"] {
        assert_refused(ask(header), 415, "json_required");
    }
    assert_eq!(ask("Content-Type: Application/JSON; charset=utf-8\r\n").0, 200);
}

#[test]
fn a_body_is_bounded_however_it_is_sent() {
    let (_board, served) = serve();
    let head = served.head("POST /api/status") + JSON;
    let object = |size: usize| format!("{{{}}}", " ".repeat(size - 2));
    let chunked = |body: &str| {
        let (first, second) = body.split_at(body.len() / 2);
        let chunks = [first, second, ""].map(|part| format!("{:x}\r\n{part}\r\n", part.len()));
        served.ask(&format!("{head}Transfer-Encoding: chunked\r\n\r\n{}", chunks.concat()))
    };
    assert_eq!([served.post("status", &object(65_536)).0, chunked(&object(65_536)).0], [200; 2]);
    // The larger body is still being sent when it is refused.
    for size in [65_537, 8 << 20] {
        assert_refused(served.post("status", &object(size)), 413, "body_too_large");
        assert_refused(chunked(&object(size)), 413, "body_too_large");
    }
    let announced = format!("{head}Expect: 100-continue\r\nContent-Length: 65537\r\n\r\n");
    assert_refused(served.ask(&announced), 413, "body_too_large");
    assert_eq!(served.get("/api/status").0, 200);
}

#[test]
fn the_server_goes_on_after_what_is_not_a_request() {
    let (_board, served) = serve();
    let (get, post) = (served.head("GET /api"), served.head("POST /api/status") + JSON);
    for (request, status) in [
        ("\u{16}\u{3}\u{1}\0 not HTTP\r\n\r\n".to_owned(), "400"),
        (format!("{get}no colon\r\n\r\n"), "400"),
        (format!("{get}Cookie: {}\r\n\r\n", "x".repeat(33 << 10)), "431"),
        (format!("{get}{}\r\n", "Cookie: x\r\n".repeat(101)), "431"),
        (format!("{post}Content-Length: 2\r\nContent-Length: 3\r\n\r\n{{}}"), "400"),
        (format!("{post}Transfer-Encoding: chunked\r\n\r\nzz\r\n"), "400"),
    ] {
        assert_eq!(&served.raw(request.as_bytes())[9..12], status, "{request:.200}");
    }
    assert_eq!(served.raw(format!("{get}\r\n{get}\r\n").as_bytes()).matches("HTTP/1.1").count(), 1);
    served.stop();
}

#[test]
fn a_client_that_has_closed_its_side_is_answered() {
    let (_board, served) = serve();
    let head = served.head("POST /api/status") + JSON;
    for (length, status) in [(2, "200"), (3, "400")] {
        let (mut stream, mut response) = (served.connect(), String::new());
        write!(stream, "{head}Content-Length: {length}\r\n\r\n{{}}").unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert_eq!(&response[9..12], status);
    }
}

#[test]
fn more_clients_than_places_are_all_answered() {
    let (_board, served) = serve();
    let request = served.head("GET /api/registry") + "\r\n";
    let ask = |_| {
        let mut stream = served.connect();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    for mut stream in (0..100).map(ask).collect::<Vec<_>>() {
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    }
}
