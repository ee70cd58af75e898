//! A goal with the agents alice and bob, for the scenarios about its todos and leases.

use std::process::Stdio;

use serde_json::Value;

use crate::home::Home;
use crate::tree::contents;

pub(crate) struct Board {
    pub(crate) home: Home,
}

impl Board {
    pub(crate) fn new() -> Self {
        let board = Self { home: Home::new() };
        board.ok("bootstrap --project . --goal-id demo");
        board.ok("register-agent --agent-id alice --agent-id bob --execute");
        board
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Value {
        self.home.json(line, 0)
    }

    /// Runs `todo add FLAGS`, and gives the new todo's id.
    #[track_caller]
    pub(crate) fn add(&self, flags: &str) -> String {
        let result = self.ok(&format!("todo add {flags}"));
        assert_eq!(result["added"], true, "{result:#}");
        result["todo_id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn todo(&self, id: &str) -> Value {
        self.ok(&format!("todo list --todo-id {id}"))["todos"][0].take()
    }

    /// Checks the exit code, and that no byte of the state changed.
    #[track_caller]
    pub(crate) fn unchanged_by(&self, line: &str, code: i32) -> Value {
        let before = contents(&self.home.path(""));
        let result = self.home.json(line, code);
        assert!(contents(&self.home.path("")) == before, "`{line}` wrote something");
        result
    }

    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, error_code: &str) -> Value {
        let result = self.unchanged_by(line, 1);
        assert_eq!(result["error_code"], error_code, "`{line}`: {result:#}");
        result
    }

    /// Previews a write, makes it, and repeats it. Gives the results of the last two.
    #[track_caller]
    pub(crate) fn write_twice(&self, line: &str) -> (Value, Value) {
        let preview = self.unchanged_by(&format!("{line} --dry-run"), 0);
        let (first, repeat) = (self.ok(line), self.unchanged_by(line, 0));
        let flags = [&preview, &first, &repeat]
            .map(|result| ["dry_run", "changed"].map(|key| result[key].as_bool().unwrap()));
        assert_eq!(flags, [[true, true], [false, true], [false, false]], "`{line}`");
        assert_eq!(preview["todo_id"], first["todo_id"]);
        (first, repeat)
    }

    /// Registers `agent0` and so on.
    pub(crate) fn enlist(&self, count: usize) {
        let flags: Vec<_> = (0..count).map(|n| format!("--agent-id agent{n}")).collect();
        self.ok(&format!("register-agent {} --execute", flags.join(" ")));
    }

    /// Starts all the lines at once. Exactly one may succeed, and the others must be refused with
    /// `error_code`. Gives the winner's result.
    #[track_caller]
    pub(crate) fn race(&self, lines: impl Iterator<Item = String>, error_code: &str) -> Value {
        let start = |line| {
            let mut command = self.home.loopx_command(&format!("--json {line}"));
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let mut winners = Vec::new();
        for child in lines.map(start).collect::<Vec<_>>() {
            let output = child.wait_with_output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            let result: Value = serde_json::from_slice(&output.stdout).unwrap();
            if output.status.success() {
                winners.push(result);
            } else {
                assert_eq!(result["error_code"], error_code, "{result:#}");
            }
        }
        assert_eq!(winners.len(), 1, "{winners:#?}");
        winners.remove(0)
    }
}

/// The values at these JSON pointers, as an array.
pub(crate) fn pick(result: &Value, pointers: &str) -> Value {
    let at = |pointer| result.pointer(&format!("/{pointer}")).cloned().unwrap_or_default();
    pointers.split(' ').map(at).collect()
}
