//! A supervised child's streams, and its end.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};

use loopx_platform::{Ending, Printed, PrivateDir, Streams, Supervised};

fn sh(script: &str, streams: Streams) -> Supervised {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    Supervised::spawn(command, streams).unwrap()
}

fn far() -> Instant {
    Instant::now() + Duration::from_mins(2)
}

fn code(ending: Ending) -> Option<i32> {
    if let Ending::Exited(status) = ending { status.code() } else { None }
}

#[test]
fn a_dialogue_keeps_stdin_open() {
    let mut child = sh("cat; exit 3", Streams { has_input: true, ..Streams::capped(99) });
    for (line, all) in [("a\n", "a\n"), ("b\n", "a\nb\n")] {
        child.send(line);
        let has_it = |printed: &Printed| printed.stdout == all.as_bytes();
        assert_eq!(child.wait_until(far(), || false, has_it).unwrap(), Ending::Accepted);
    }
    child.end_input();
    assert_eq!(code(child.wait(far(), || false).unwrap()), Some(3));
}

#[test]
fn the_cap_holds_for_each_stream_but_not_for_a_file() {
    let mut child = sh("printf 1234; printf 1234 >&2", Streams::capped(4));
    assert_eq!(code(child.wait(far(), || false).unwrap()), Some(0));
    let mut child = sh("printf 12345 >&2", Streams::capped(4));
    assert_eq!(child.wait(far(), || false).unwrap(), Ending::Flooded);
    assert_eq!(child.printed().stderr, b"1234");

    let folder = PrivateDir::new("loopx-test-").unwrap();
    let path = folder.path().join("out");
    let stdout_file = Some(File::create(&path).unwrap());
    let mut child = sh("cat; printf 12345", Streams { stdout_file, ..Streams::capped(4) });
    assert_eq!(code(child.wait(far(), || false).unwrap()), Some(0));
    assert_eq!(fs::read(path).unwrap(), b"12345");
}

#[test]
fn a_grandchild_ends_however_the_child_does() {
    for ending in [Some(Ending::TimedOut), Some(Ending::Stopped), None] {
        // It holds the file's other end for as long as it lives.
        let (held, holder) = std::io::pipe().unwrap();
        let stdout_file = Some(File::from(std::os::fd::OwnedFd::from(holder)));
        let script = "(sleep 60; echo survived) & echo started >&2; wait";
        let mut child = sh(script, Streams { stdout_file, has_input: true, cap: 99 });
        // More than a pipe holds, and never read.
        child.send(vec![0; 1 << 20]);
        child.wait_until(far(), || false, |printed| !printed.stderr.is_empty()).unwrap();
        if let Some(ending) = ending {
            assert_eq!(child.wait(Instant::now(), || ending == Ending::Stopped).unwrap(), ending);
            assert_eq!(std::io::read_to_string(&held).unwrap(), "");
        }
        drop(child);
        assert_eq!(std::io::read_to_string(held).unwrap(), "");
    }
}
