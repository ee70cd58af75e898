//! Starting and stopping `loopx serve`: its flags, what it prints, and where it listens.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::board::{Board, pick};
use crate::support::home::Home;
use crate::support::http_client::{Running, Served};
use crate::support::tree::contents;

fn serve(home: &Home, flags: &str) -> Served {
    Served::start(home.loopx_command(&format!("--json serve {flags}")))
}

#[test]
fn a_person_is_told_the_address_the_authority_and_how_to_stop() {
    let home = Home::new();
    let said = ["", "--allow-writes", "--allow-writes --allow-user-decisions"].map(|flags| {
        let mut command = home.loopx_command(&format!("serve {flags}"));
        let mut server = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
        lines.take(3).map(Result::unwrap).collect::<Vec<_>>().join("\n")
    });
    assert_data_eq!(
        said.join("\n"),
        str![[r"
Serving http://127.0.0.1:[..]/#token=[..]
Read-only: writes are only previewed. `--allow-writes` allows them.
Keep the address to yourself: it holds the token. Press Ctrl-C to stop.
Serving http://127.0.0.1:[..]/#token=[..]
Writes are allowed after a preview. Gate decisions and rewards are only previewed.
Keep the address to yourself: it holds the token. Press Ctrl-C to stop.
Serving http://127.0.0.1:[..]/#token=[..]
Writes, gate decisions and rewards are allowed after a preview.
Keep the address to yourself: it holds the token. Press Ctrl-C to stop.
"]]
    );
}

#[test]
fn the_first_line_and_the_catalog_give_the_authority_of_the_flags() {
    let home = Home::new();
    for (flags, writes, decisions) in [
        ("", false, false),
        ("--allow-writes", true, false),
        ("--allow-writes --allow-user-decisions", true, true),
    ] {
        let served = serve(&home, flags);
        let url = format!("http://127.0.0.1:{}", served.port);
        assert_eq!(served.page_url, format!("{url}/#token={}", served.token));
        assert_eq!(
            served.started,
            json!({"ok": true, "url": url, "page_url": served.page_url, "token": served.token,
                   "writes_allowed": writes, "user_decisions_allowed": decisions})
        );
        let (_, catalog) = served.get("/api");
        let authority = pick(&catalog, "writes_allowed user_decisions_allowed");
        assert_eq!(authority, json!([writes, decisions]));
        let entry = |name: &str| {
            let mut operations = catalog["operations"].as_array().unwrap().iter();
            let entry = operations.find(|entry| entry["name"] == name).unwrap();
            pick(entry, "kind preview_only cli_command schema/type")
        };
        assert_eq!(entry("status"), json!(["read", false, "loopx status", "object"]));
        assert_eq!(entry("todo_add"), json!(["write", !writes, "loopx todo add", "object"]));
        assert_eq!(entry("reward"), json!(["write", !decisions, "loopx reward", "object"]));
    }
}

#[test]
fn each_start_has_its_own_token_and_writes_no_file() {
    let board = Board::new();
    let before = contents(&board.home.path(""));
    let (first, mut second) = (serve(&board.home, ""), serve(&board.home, ""));
    assert!(first.token.len() == 64 && first.token.bytes().all(|byte| byte.is_ascii_hexdigit()));
    assert_eq!(second.get("/api/status").0, 200);
    second.token.clone_from(&first.token);
    assert_eq!(second.get("/api/status").0, 401);
    first.stop();
    second.stop();
    assert!(contents(&board.home.path("")) == before);
}

#[test]
fn a_port_in_use_and_wrong_flags_are_errors() {
    let home = Home::new();
    let served = serve(&home, "");
    let line = format!("serve --port {}", served.port);
    assert_data_eq!(
        home.loopx(&line).transcript().replace(&served.port.to_string(), "N"),
        str![[r"
exit 1
--- stdout
--- stderr
error: port N of 127.0.0.1 is in use
hint: choose another `--port`, or leave it out to take a free one

"]]
    );
    assert_eq!(home.json(&line, 1)["error_code"], "port_in_use");
    for flags in ["--allow-everything", "--port 65536", "--host localhost"] {
        assert_eq!(home.json(&format!("serve {flags}"), 2)["error_code"], "usage");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn its_only_listening_socket_is_on_loopback() {
    let home = Home::new();
    let served = serve(&home, "");
    let process = format!("/proc/{}", served.process.0.id());
    let open: Vec<_> = fs_err::read_dir(format!("{process}/fd"))
        .unwrap()
        .filter_map(|entry| fs_err::read_link(entry.unwrap().path()).ok())
        .collect();
    // The kernel lists a socket twice where the table changes under the reader.
    let mut addresses = std::collections::BTreeSet::new();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        for line in fs_err::read_to_string(format!("/proc/net/{table}")).unwrap_or_default().lines()
        {
            let fields: Vec<_> = line.split_whitespace().collect();
            if open.contains(&format!("socket:[{}]", fields[9]).into()) {
                addresses.insert(fields[1].to_owned());
            }
        }
    }
    let loopback = u32::from_ne_bytes([127, 0, 0, 1]);
    assert_eq!(addresses, [format!("{loopback:08X}:{:04X}", served.port)].into());
}

#[cfg(unix)]
#[test]
fn a_signal_ends_it_and_an_answered_write_stays() {
    use std::os::unix::process::ExitStatusExt;

    let board = Board::new();
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let mut served = serve(&board.home, "--allow-writes");
        let text = format!("[P1] Outlive {name}");
        let (_, preview) =
            served.call("todo_add", &json!({"role": "agent", "text": text, "dry_run": true}));
        let write = json!({"role": "agent", "text": text, "receipt": preview["receipt"]});
        let (_, added) = served.call("todo_add", &write);
        let _idle = served.connect();
        board.home.sh(&format!("kill -{name} {}", served.process.0.id())).exits(0);
        assert_eq!(served.process.0.wait().unwrap().signal(), Some(number));
        assert_eq!(board.todo(added["todo_id"].as_str().unwrap())["text"], text);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn it_goes_on_after_it_runs_out_of_descriptors() {
    const MOST: usize = 24;
    let home = Home::new();
    let mut command = home.command("sh");
    command.args(["-c", &format!("ulimit -n {MOST} && exec loopx --json serve")]);
    let served = Served::start(command);
    let crowd: Vec<_> = (0..2 * MOST).map(|_| served.connect()).collect();
    let is_full =
        || fs_err::read_dir(format!("/proc/{}/fd", served.process.0.id())).unwrap().count() >= MOST;
    let pause = |_: &_| std::thread::sleep(std::time::Duration::from_millis(10));
    assert!((0..3000).inspect(pause).any(|_| is_full()));
    drop(crowd);
    assert_eq!(served.get("/api").0, 200);
}

#[cfg(target_os = "linux")]
#[test]
fn it_ends_where_it_cannot_give_out_its_token() {
    for flags in ["", "--json"] {
        assert_data_eq!(
            Home::new().sh(&format!("timeout 60 loopx {flags} serve >/dev/full")).transcript(),
            str![[r"
exit 1
--- stdout
--- stderr
error: cannot write the result: No space left on device (os error 28)

"]]
        );
    }
}
