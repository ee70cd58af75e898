//! Suites that need more than Rust say so when they skip, and never skip in CI.

#![allow(dead_code, reason = "suites and systems each use a part of this")]

use std::env;
use std::io::{self, Write};

/// Gives `found` back. Where it is `None`, this reports a skip, or fails in CI, and the test should
/// return.
#[track_caller]
pub(crate) fn need<T>(what: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        assert!(env::var_os("LOOPX_TEST_NO_SKIP").is_none(), "this test needs {what}");
        say_skipped(what);
    }
    found
}

/// Skips a test that needs a real Windows: gives `None` under Wine, even in CI.
pub(crate) fn outside_wine(what: &str) -> Option<()> {
    if env::var_os("CROSS_RIG_WINE").is_some() {
        say_skipped(&format!("{what}, which Wine lacks"));
        return None;
    }
    Some(())
}

fn say_skipped(what: &str) {
    let test = std::thread::current();
    // The test harness would swallow `eprintln!`.
    let _ = writeln!(io::stderr(), "skipped {}: needs {what}", test.name().unwrap_or("a test"));
}

/// Needs `command` to succeed, as a proof of a tool or a privilege.
#[track_caller]
pub(crate) fn need_to_run(command: &mut std::process::Command) -> Option<()> {
    let failure = match command.output() {
        Ok(output) if output.status.success() => return Some(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    need(&format!("{command:?} to work ({failure})"), None)
}
