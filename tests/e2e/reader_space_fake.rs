//! A home with the scripted `ego-browser` of `reader_space_ego.mjs`.

use std::fs;
use std::io::Cursor;
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::home::Home;
use crate::mcp_client::Mcp;
use crate::peers::Peers;

pub(crate) const URL: &str = "https://a.test/page";

pub(crate) struct FakeEgo {
    pub(crate) home: Home,
}

impl FakeEgo {
    /// Its one space is the user's, with the id 1.
    pub(crate) fn new() -> Option<Self> {
        let node = Peers::find()?.path("node/bin/node");
        let home = Home::new();
        home.write("ego/main.mjs", include_str!("reader_space_ego.mjs"));
        let words = [node, home.path("ego/main.mjs"), home.path("ego")];
        let command = shlex::try_join(words.iter().map(|word| word.to_str().unwrap())).unwrap();
        // Written by a child, lest another test's fork hold it open, and make it too busy to run.
        home.write("ego/launcher", format!("#!/bin/sh\nexec {command} \"$@\"\n"));
        let mut copy = Command::new("install");
        home.run(copy.args([home.path("ego/launcher"), home.path("ego/v1")])).exits(0);
        home.link("ego-browser", home.path("ego/v1"));
        home.write("ego/log", "");
        home.write("ego/pids", "");
        home.write("ego/shot.png", png(3, 2));
        fs::create_dir(home.path("scratch")).unwrap();
        let users = json!({"id": 1, "name": "SECRET", "createdBy": "user", "ownership": "user", "pages": ["p1", "p2"]});
        home.write(
            "ego/state.json",
            json!({"last": 1, "spaces": [users], "tricks": []}).to_string(),
        );
        Some(Self { home })
    }

    pub(crate) fn command(&self, line: &str, space: &str) -> Command {
        let mut command = self.home.loopx_command(line);
        command
            .env("LOOPX_EGO_READ_BIN", self.home.path("ego-browser"))
            .env("LOOPX_EGO_READ_TASK_SPACE", space)
            .env("TMPDIR", self.home.path("scratch"));
        command
    }

    pub(crate) fn reader(&self) -> Mcp {
        Mcp::start(self.command("reader", "auto"))
    }

    /// A reader that has made the space 2, and read in it.
    pub(crate) fn holder(&self) -> Mcp {
        let mut reader = self.reader();
        assert_eq!(self.step(&mut reader), "ok: create 2, goto 2");
        reader
    }

    pub(crate) fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut state = self.home.read("ego/state.json").parse().unwrap();
        change(&mut state);
        self.home.write("ego/state.json", state.to_string());
    }

    /// One for each of the next runs.
    pub(crate) fn tricks(&self, tricks: Value) {
        self.edit(|state| state["tricks"] = tricks);
    }

    /// As when Ego quits.
    pub(crate) fn lose_spaces(&self) {
        self.edit(|state| state["spaces"].as_array_mut().unwrap().truncate(1));
    }

    /// What Ego has done since the last look.
    pub(crate) fn deeds(&self) -> String {
        let log = self.home.read("ego/log");
        self.home.write("ego/log", "");
        log.lines().collect::<Vec<_>>().join(", ")
    }

    /// Reads the page, and gives the error or `ok`, and Ego's deeds.
    pub(crate) fn step(&self, reader: &mut Mcp) -> String {
        let answer = read(reader);
        format!("{}: {}", answer["error"].as_str().unwrap_or("ok"), self.deeds())
    }

    /// Ends the input, and gives Ego's deeds.
    pub(crate) fn close(&self, reader: Mcp) -> String {
        assert!(reader.close().success());
        self.assert_nothing_left();
        self.deeds()
    }

    pub(crate) fn await_hang(&self) {
        eventually("the run hangs", || self.home.read("ego/pids").lines().count() == 2);
    }

    pub(crate) fn assert_nothing_left(&self) {
        assert_eq!(fs::read_dir(self.home.path("scratch")).unwrap().count(), 0);
        for pid in self.home.read("ego/pids").lines() {
            eventually("every process ends", || !is_running(pid));
        }
        self.home.write("ego/pids", "");
    }
}

pub(crate) fn read(reader: &mut Mcp) -> Value {
    answer(&reader.tool("read_public_url", json!({"url": URL})))
}

/// The fake's diagnostics and the user's space all say `SECRET`.
pub(crate) fn answer(result: &Value) -> Value {
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(!text.contains("SECRET"), "{text}");
    text.parse().unwrap()
}

pub(crate) fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::GrayImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// A zombie has ended, and waits only for its parent or for init.
pub(crate) fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[track_caller]
pub(crate) fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let came_true = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        is_so()
    });
    assert!(came_true, "it never happened that {what}");
}
