//! A project in a throwaway home, and running `loopx skills` in it.

#![allow(dead_code, reason = "systems each use a part of this")]

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::home::{Home, Run, statuses};
use crate::tree::{Node, contents, untouched};

pub(crate) const LOCK: &str = "loopx-skills.lock";

pub(crate) struct Project<'a> {
    home: &'a Home,
    name: &'static str,
}

impl<'a> Project<'a> {
    /// The folder `name` of the home, which may hold a project already.
    pub(crate) fn new(home: &'a Home, name: &'static str) -> Self {
        std::fs::create_dir_all(home.path(name)).unwrap();
        Self { home, name }
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        let mut command = self.home.loopx_command(&format!("skills {line}"));
        self.home.run(command.current_dir(self.home.path(self.name)))
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str, code: i32) -> Value {
        self.run(&format!("{line} --json")).json(code)
    }

    #[track_caller]
    pub(crate) fn skills(&self, line: &str, code: i32) -> String {
        statuses(&self.json(line, code))
    }

    /// Requires that nothing in the project is written.
    #[track_caller]
    pub(crate) fn reads(&self, line: &str, code: i32) -> Value {
        let before = untouched(&self.home.path(self.name));
        let result = self.json(line, code);
        assert_eq!(untouched(&self.home.path(self.name)), before, "`{line}` wrote something");
        result
    }

    /// Gives the error.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, error_code: &str) -> String {
        let result = self.reads(line, 1);
        assert_eq!(result["error_code"], error_code, "{result:#}");
        self.home.short(&result["error"])
    }

    /// Requires that `line` fails with `error_code`, that the command in its hint succeeds, and
    /// that `line` then does too. Gives that command.
    #[cfg(unix)]
    #[track_caller]
    pub(crate) fn is_led_out(&self, line: &str, error_code: &str) -> String {
        let result = self.json(line, 1);
        assert_eq!(result["error_code"], error_code, "{result:#}");
        let hint = result["hint_command"].as_str().unwrap_or_else(|| panic!("{result:#}"));
        self.home.sh(&format!("cd {} && {hint}", self.name)).exits(0);
        self.json(line, 0);
        hint.replace(" --json", "").replace(self.home.path("").to_str().unwrap(), "~")
    }

    /// Whether some file of the project holds `words` after a plain `prune`. The log does not count,
    /// since it forgets.
    #[track_caller]
    pub(crate) fn keeps(&self, words: &str) -> bool {
        self.json("prune", 0);
        contents(&self.home.path(self.name)).iter().any(|(path, node)| {
            !path.iter().any(|part| part == "log-v1" || part == "bases-v1")
                && matches!(node, Node::File { text, .. } if text.contains(words))
        })
    }

    pub(crate) fn lock(&self) -> Value {
        serde_json::from_str(&self.home.read(&format!("{}/{LOCK}", self.name))).unwrap()
    }

    /// Changes the lock file's `skills`, as a person or a `git pull` would.
    pub(crate) fn edit_lock(&self, edit: impl FnOnce(&mut serde_json::Map<String, Value>)) {
        let mut lock = self.lock();
        edit(lock["skills"].as_object_mut().unwrap());
        self.home.write(&format!("{}/{LOCK}", self.name), lock.to_string());
    }

    /// Every file and link, but for git's, our backups and the empty files that we lock.
    pub(crate) fn state(&self) -> BTreeMap<PathBuf, Node> {
        let mut all = contents(&self.home.path(self.name));
        let aside = [".git", ".loopx-work", crate::bundle::LOCK_FILE];
        all.retain(|path, node| {
            *node != Node::Folder && !path.iter().any(|part| aside.iter().any(|name| part == *name))
        });
        all
    }
}
