//! Real kills, which strace delivers at each system call of a write that changes anything.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::lifecycle::store::{connected, database, select};
use crate::support::home::Home;
use crate::support::needs::need_to_run;

/// The system calls to kill at; strace counts each separately. `?` marks one that some processors
/// lack.
const CALLS: &str = "?mkdir mkdirat openat pwrite64 ftruncate fchmod fchown fsync fdatasync syncfs \
                     renameat2 ?unlink unlinkat write exit_group";

fn traced(home: &Home, options: &[&str], line: &str) -> std::process::Output {
    let mut command = home.command("strace");
    command.arg("-f").args(options).arg("loopx").args(line.split(' ')).output().unwrap()
}

fn can_trace() -> bool {
    need_to_run(Command::new("strace").args(["-o", "/dev/null", "true"])).is_some()
}

/// After each kill, `has_landed` checks that the write is whole or absent, and says which.
fn sweep(home: &Home, line: &str, reset: impl Fn(), has_landed: impl Fn() -> bool) {
    let (mut absent, mut whole) = (0, 0);
    for call in CALLS.split(' ') {
        for nth in 1.. {
            reset();
            let inject = format!("inject={call}:signal=KILL:when={nth}");
            let output = traced(home, &["-o", "/dev/null", "-e", &inject], line);
            let landed = has_landed();
            assert!(landed || output.stdout.is_empty(), "{inject} lost an acknowledged write");
            if output.status.signal() != Some(9) {
                assert!(output.status.success() && landed, "{inject}: {output:?}");
                break;
            }
            *if landed { &mut whole } else { &mut absent } += 1;
            home.json(line, 0);
            assert!(has_landed(), "a retry after {inject}");
            assert_eq!(select(home, "PRAGMA integrity_check"), ["ok"], "{inject}");
            assert!(!database(home).with_extension("new").exists(), "{inject} left a draft");
        }
    }
    assert!(absent > 10 && whole > 1, "{absent} kills before the commit, {whole} after");
}

#[test]
fn a_kill_in_the_first_write_leaves_no_goal_or_a_whole_one() {
    if !can_trace() {
        return;
    }
    let home = Home::new();
    let reset = || drop(fs::remove_dir_all(home.path(".local")));
    sweep(&home, "bootstrap --goal-id demo", reset, || {
        let goals = home.json("registry", 0)["goals"].as_array().unwrap().len();
        if database(&home).exists() {
            assert_eq!(select(&home, "SELECT kind FROM events").len(), goals);
        }
        goals == 1
    });
}

#[test]
fn a_kill_in_a_later_write_keeps_the_earlier_ones_and_all_or_none_of_its_own() {
    if !can_trace() {
        return;
    }
    let (home, todo) = connected();
    let before = fs::read(database(&home)).unwrap();
    let line = format!(
        "todo complete --todo-id {todo} --claimed-by ann --evidence Passes --next-agent-todo Next"
    );
    let reset = || fs::write(database(&home), &before).unwrap();
    sweep(&home, &line, reset, || {
        let listed = home.json("todo list", 0);
        let todos = listed["todos"].as_array().unwrap();
        let first = todos.iter().find(|shown| shown["todo_id"] == todo).unwrap();
        let landed = first["status"] == "done";
        let events = select(&home, "SELECT kind FROM events").len();
        assert_eq!((todos.len(), events), if landed { (2, 4) } else { (1, 3) });
        landed
    });
}

/// A kill leaves the page cache intact, so only the order of the calls shows that a write would
/// survive a power cut.
#[test]
fn a_write_is_flushed_before_it_is_acknowledged() {
    if !can_trace() {
        return;
    }
    let (home, _) = connected();
    let options = ["-y", "-e", "trace=fsync,fdatasync,?unlink,unlinkat,write"];
    let trace =
        String::from_utf8(traced(&home, &options, "bootstrap --objective New").stderr).unwrap();
    let mut calls = trace.lines();
    for (call, file) in [
        ("sync(", "-journal>"),
        ("sync(", ".sqlite3>"),
        ("unlink", "-journal"),
        ("sync(", "loopx-rs>"),
        ("write(1", ""),
    ] {
        assert!(
            calls.any(|line| line.contains(call) && line.contains(file)),
            "{call}{file}\n{trace}"
        );
    }
}
