//! Reading what the Python LoopX keeps of one goal. Nothing there is written, or even locked.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use loopx_manifests::Digest;
use loopx_platform::{Disk, Op, RealDisk};
use percent_encoding::percent_decode_str;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::store::python::PythonGoal;
use crate::{Code, Error, Result};

const STORE: &str = "loopx_sqlite_authority_store_v2";

/// What a goal's runs come to.
#[derive(Default)]
pub(super) struct Runs {
    pub(super) count: usize,
    /// The named gates whose last decision was no approval, each with its reason.
    pub(super) holds: BTreeMap<String, String>,
    /// The spends since a given time, with their slots.
    pub(super) spends: Vec<(Timestamp, u32)>,
}

fn unreadable(what: &str) -> Error {
    Error::new(Code::ReferenceGoal, format_args!("cannot read {what} of that goal"))
        .advise("nothing was imported; see that the `loopx` Python package can show it, and is not writing to it")
}

impl PythonGoal {
    /// The goal's Markdown file, or nothing.
    pub(super) fn page(&self) -> String {
        let path = self.entry["state_file"]
            .as_str()
            .map(|it| self.repo.join(it))
            .filter(|it| it.is_file());
        let bytes = path.and_then(|it| fs_err::read(it).ok()).unwrap_or_default();
        loopx_manifests::text_of(&bytes).unwrap_or_default().replace('\r', "\n")
    }

    /// Its todos and leases: from its database, or for an older goal from its `page`.
    pub(super) fn records(&self, page: &str) -> Result<Value> {
        let name = format!("authority-{}.sqlite", Digest::of(self.id.as_bytes()));
        let database = self.under_root(&["authority", "sqlite-v0", &name]);
        if database.is_file() {
            return read_head(&database).ok_or_else(|| unreadable("the database"));
        } else if page.is_empty() {
            return Err(unreadable("the todos"));
        }
        Ok(json!({"todos": todos_in(page)}))
    }

    pub(super) fn runs(&self, since: Timestamp) -> Result<Runs> {
        let (folder, mut runs) = (self.under_root(&["goals", &self.id, "runs"]), Runs::default());
        let index = match fs_err::File::open(folder.join("index.jsonl")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(runs),
            opened => opened.map_err(|_| unreadable("the runs"))?,
        };
        for line in BufReader::new(index).split(b'\n') {
            // The last line may be half written.
            let Ok(run) =
                serde_json::from_slice::<Value>(&line.map_err(|_| unreadable("the runs"))?)
            else {
                continue;
            };
            runs.count += 1;
            let gate = &run["operator_gate"];
            if let Some(name) = gate["gate"].as_str() {
                runs.holds.remove(name);
                let reason = gate["reason_summary"].as_str().unwrap_or("no reason was given");
                runs.holds
                    .extend((gate["decision"] != "approve").then(|| (name.into(), reason.into())));
            }
            let at = run["generated_at"]
                .as_str()
                .and_then(|it| it.parse().ok())
                .filter(|at| *at > since);
            if let Some(at) = at.filter(|_| run["classification"] == "quota_slot_spent") {
                let file = run["json_path"]
                    .as_str()
                    .and_then(|it| Path::new(it).file_name())
                    .map(|it| folder.join(it));
                let whole = file
                    .and_then(|it| serde_json::from_slice::<Value>(&fs_err::read(it).ok()?).ok());
                runs.spends.push((
                    at,
                    whole
                        .and_then(|it| it["quota_event"]["slots"].as_u64()?.try_into().ok())
                        .unwrap_or(1),
                ));
            }
        }
        Ok(runs)
    }

    fn under_root(&self, parts: &[&str]) -> PathBuf {
        parts
            .iter()
            .fold(self.repo.join(self.runtime_root.clone().unwrap_or_default()), |path, part| {
                path.join(part)
            })
    }
}

/// Even a reader writes beside a database in WAL mode, so this opens a copy.
fn read_head(database: &Path) -> Option<Value> {
    let scratch = tempfile::tempdir().ok()?;
    let copy = scratch.path().join("copy.sqlite");
    for ending in ["sqlite", "sqlite-wal"] {
        let (from, to) = (&database.with_extension(ending), &copy.with_extension(ending));
        from.exists()
            .then(|| RealDisk.apply(Op::Copy { from, to, executable: false }))
            .transpose()
            .ok()?;
    }
    let sql = "SELECT projection FROM head, metadata WHERE schema_version = ?";
    let head: String =
        Connection::open(copy).ok()?.query_row(sql, [STORE], |row| row.get(0)).ok()?;
    serde_json::from_str(&head).ok().filter(|it: &Value| it["todos"].is_array())
}

/// The status and the text of a line such as `- [x] Plan`.
fn item(line: &str) -> Option<(&'static str, &str)> {
    let (mark, text) =
        line.strip_prefix(['-', '*'])?.trim_start().strip_prefix('[')?.split_once(']')?;
    let status = match mark {
        " " => "open",
        "x" | "X" => "done",
        "-" => "deferred",
        _ => return None,
    };
    Some((status, text.trim()))
}

/// A todo is a line with a box. The indented lines below it hold more text, or its fields in a comment.
fn todos_in(page: &str) -> Vec<Value> {
    let sections = [("User Todo", "user"), ("Agent Todo", "agent"), ("Completed Work", "agent")];
    let (mut todos, mut role, mut is_in_todo) = (Vec::<Value>::new(), None, false);
    for whole in page.lines().filter(|it| !it.trim().is_empty()) {
        let line = whole.trim();
        if let Some(heading) = line.strip_prefix("## ") {
            role =
                sections.into_iter().find(|(start, _)| heading.starts_with(start)).map(|it| it.1);
            is_in_todo = false;
        } else if let (Some((status, text)), Some(role)) = (item(line), role) {
            todos.push(json!({"text": text, "status": status, "role": role}));
            is_in_todo = true;
        } else if let Some(todo) = todos.last_mut().filter(|_| is_in_todo) {
            if let Some(fields) =
                line.strip_prefix("<!--").and_then(|it| it.trim().strip_prefix("loopx:"))
            {
                for (key, value) in
                    fields.split_whitespace().filter_map(|field| field.split_once('='))
                {
                    todo[key] = percent_decode_str(value).decode_utf8_lossy().into();
                }
                if todo["task_class"].as_str().is_some_and(|it| it.starts_with("user_")) {
                    todo["role"] = "user".into();
                }
            } else if whole.starts_with([' ', '\t']) {
                todo["text"] =
                    format!("{} {line}", todo["text"].as_str().unwrap_or_default()).into();
            } else {
                is_in_todo = false;
            }
        }
    }
    todos
}
