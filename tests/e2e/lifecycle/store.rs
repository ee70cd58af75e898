//! The database: its events, its format, and what happens when it is not as we left it.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::Value;

use crate::support::home::{DATA, Home};
use crate::support::tree::untouched;

pub(crate) const FILE_NAME: &str = "loopx-state.sqlite3";
const READS: [&str; 6] = [
    "registry",
    "status",
    "history",
    "review-packet",
    "todo list",
    "quota should-run --agent-id ann",
];

pub(crate) fn database(home: &Home) -> PathBuf {
    home.path(&format!("{DATA}/loopx-rs/{FILE_NAME}"))
}

/// A home that is the project of the goal `demo`, with two agents; and the id of its one todo.
pub(crate) fn connected() -> (Home, String) {
    let home = Home::new();
    home.json("bootstrap --goal-id demo", 0);
    home.json("register-agent --agent-id ann --agent-id bob --execute", 0);
    let added = home.json("todo add --role agent --text 'Write the lexer'", 0);
    (home, added["todo_id"].as_str().unwrap().to_owned())
}

pub(crate) fn select(home: &Home, sql: &str) -> Vec<String> {
    let connection = Connection::open(database(home)).unwrap();
    let mut statement = connection.prepare(sql).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn execute(home: &Home, sql: &str) {
    Connection::open(database(home)).unwrap().execute_batch(sql).unwrap();
}

/// One of each write, in an order that works after [`connected`].
pub(crate) fn writes(todo: &str) -> Vec<String> {
    let lease = format!("--todo-id {todo} --owner ann --idempotency-key k1");
    vec![
        "bootstrap --objective Parse".into(),
        "register-agent --agent-id cy --execute".into(),
        "configure-goal --quota-compute 0.5 --execute".into(),
        "todo add --role agent --text Second".into(),
        format!("task-lease acquire {lease}"),
        format!("task-lease renew {lease} --expected-version 1"),
        format!(
            "task-lease transfer {lease} --expected-version 2 --new-owner bob --new-idempotency-key k2"
        ),
        format!(
            "task-lease release --todo-id {todo} --owner bob --idempotency-key k2 --expected-version 3"
        ),
        format!("todo claim --todo-id {todo} --claimed-by ann"),
        format!("todo update --todo-id {todo} --agent-id ann --note Half"),
        format!(
            "todo complete --todo-id {todo} --claimed-by ann --evidence Passes --next-agent-todo Third"
        ),
        "refresh-state --agent-id ann".into(),
        "quota spend-slot --agent-id ann --slots 1 --source heartbeat --execute".into(),
        "operator-gate --gate release --decision defer --reason-summary Later".into(),
        "reward --decision go_on --reward positive --reason-summary Good --actor-kind owner".into(),
        format!("todo reopen --todo-id {todo}"),
        format!("todo cancel --todo-id {todo} --reason Dropped"),
        "unregister-agent --agent-id cy --execute".into(),
        "goal-lifecycle --operation stop --actor-kind owner --execute".into(),
        "start-goal --goal-id other --goal-text Other --agent-id ann --execute".into(),
    ]
}

#[test]
fn each_write_has_one_event_and_its_preview_touches_nothing() {
    let (home, todo) = connected();
    let events = || select(&home, "SELECT changes FROM events ORDER BY seq");
    for write in writes(&todo) {
        let preview = match write.strip_suffix("--execute") {
            Some(plan) if plan.starts_with("start-goal") => format!("{plan} --guided"),
            Some(preview) => preview.to_owned(),
            None => format!("{write} --dry-run"),
        };
        let (files, before) = (untouched(&home.path("")), events());
        home.json(&preview, 0);
        assert!(untouched(&home.path("")) == files, "`{preview}` wrote something");
        home.json(&write, 0);
        assert_eq!(events().split_last().unwrap().1, before, "{write}");
    }
    let log = events().concat();
    for table in ["goals", "todos", "leases", "runs"] {
        let records = select(&home, &format!("SELECT record FROM {table}"));
        assert!(!records.is_empty(), "{table}");
        assert!(records.iter().all(|record| log.contains(record)), "no event holds one of {table}");
    }
}

fn race_to_write_first(home: &Home) {
    let start =
        |n| home.loopx_command(&format!("bootstrap --goal-id g{n}")).stdout(Stdio::null()).spawn();
    for child in (0..16).map(start).collect::<Vec<_>>() {
        assert!(child.unwrap().wait().unwrap().success());
    }
    assert_eq!(select(home, "SELECT id FROM goals").len(), 16);
    assert_eq!(home.files(&format!("{DATA}/loopx-rs")), [FILE_NAME]);
}

#[test]
fn first_writes_at_once_all_land_in_one_database() {
    race_to_write_first(&Home::new());
}

#[cfg(target_os = "linux")]
#[test]
fn first_writes_at_once_all_land_where_a_rename_replaces() {
    let home = Home::new();
    let Some(_mount) = crate::support::mounts::Mount::bindfs(&home.path("")) else { return };
    race_to_write_first(&home);
}

#[test]
fn reads_and_refusals_create_nothing() {
    let home = Home::new();
    home.json("registry", 0);
    home.json("bootstrap --dry-run", 0);
    home.json("todo add --goal-id none --role agent --text One", 1);
    for read in READS {
        home.loopx(read);
    }
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn reads_touch_nothing() {
    let (home, _) = connected();
    let before = untouched(&home.path(""));
    for read in READS {
        home.json(read, 0);
    }
    assert!(untouched(&home.path("")) == before);
}

#[track_caller]
fn assert_refused_untouched(home: &Home, code: &str, case: &str) {
    let before = untouched(&home.path(""));
    for line in
        READS.into_iter().chain(["bootstrap --objective New", "todo add --role agent --text New"])
    {
        let refusal = home.json(line, 1);
        assert_eq!(refusal["error_code"], code, "{case}: {line}");
        assert!(!home.short(&refusal["error"]).contains('~'), "{refusal}");
    }
    home.json("doctor", 1);
    assert!(untouched(&home.path("")) == before, "{case}");
}

#[test]
fn a_truncated_or_overwritten_database_is_refused_untouched() {
    let (home, _) = connected();
    let whole = fs::read(database(&home)).unwrap();
    let overwritten = |from: usize| [&whole[..from], &vec![0xA5; whole.len() - from]].concat();
    for (case, bytes) in [
        ("empty", Vec::new()),
        ("cut in the header", whole[..50].to_vec()),
        ("cut in half", whole[..whole.len() / 2].to_vec()),
        ("one byte short", whole[..whole.len() - 1].to_vec()),
        ("no database", overwritten(0)),
        ("only the header is left", overwritten(100)),
        ("only the schema is left", overwritten(4096)),
    ] {
        fs::write(database(&home), bytes).unwrap();
        assert_refused_untouched(&home, "state_damaged", case);
    }
}

#[test]
fn a_foreign_newer_or_miswritten_database_is_refused_untouched() {
    for (sql, code) in [
        ("PRAGMA application_id = 7", "state_damaged"),
        ("PRAGMA user_version = 0", "state_damaged"),
        ("UPDATE goals SET record = '{'", "state_damaged"),
        ("PRAGMA user_version = 3", "state_newer"),
    ] {
        let (home, _) = connected();
        execute(&home, sql);
        assert_refused_untouched(&home, code, sql);
    }
}

#[track_caller]
fn assert_shows(shown: &Value, stored: &str) {
    for (key, value) in serde_json::from_str::<Value>(stored).unwrap().as_object().unwrap() {
        assert_eq!(&shown[key], value, "`{key}` of {stored}");
    }
}

/// Never regenerate `state_v1.sql`: it stands for the databases that users already have.
#[test]
fn a_database_of_version_1_opens_whole() {
    let home = Home::new();
    fs::create_dir_all(database(&home).parent().unwrap()).unwrap();
    execute(&home, include_str!("state_v1.sql"));
    let stored = |query| select(&home, &format!("SELECT record FROM {query}"));
    let (todos, runs, leases) =
        (stored("todos"), stored("runs ORDER BY at DESC"), stored("leases"));
    assert_eq!((todos.len(), runs.len(), leases.len()), (6, 4, 1));
    let read = |line: &str| home.json(&format!("{line} --goal-id demo"), 0);

    let listed = read("todo list");
    for todo in &todos {
        let id = &serde_json::from_str::<Value>(todo).unwrap()["todo_id"];
        let mut all = listed["todos"].as_array().unwrap().iter();
        assert_shows(all.find(|shown| shown["todo_id"] == *id).unwrap(), todo);
    }
    let history = read("history");
    for (index, run) in runs.iter().enumerate() {
        assert_shows(&history["runs"][index], run);
    }
    let held = &select(&home, "SELECT todo FROM leases")[0];
    assert_shows(&read(&format!("task-lease inspect --todo-id {held}"))["lease"], &leases[0]);
    let decision = read("quota should-run --agent-id bob");
    assert_eq!(decision["state"], "operator_gate");
    assert_eq!(decision["quota"]["allowed_slots"], 720);
    assert_eq!(decision["goal_boundary"]["write_scope"][0], "src/**");
    assert_eq!(read("todo add --role agent --text Newer")["added"], true);
}

/// Never regenerate `state_v2.sql` either.
#[test]
fn a_database_of_version_2_opens_whole() {
    let home = Home::new();
    fs::create_dir_all(database(&home).parent().unwrap()).unwrap();
    execute(&home, include_str!("state_v2.sql"));
    let read = |line: &str| home.json(&format!("{line} --goal-id demo"), 0);
    let (todos, listed) = (select(&home, "SELECT record FROM todos"), read("todo list"));
    assert_eq!(todos.len(), 5);
    for todo in &todos {
        let id = &serde_json::from_str::<Value>(todo).unwrap()["todo_id"];
        assert_shows(
            listed["todos"].as_array().unwrap().iter().find(|it| it["todo_id"] == *id).unwrap(),
            todo,
        );
    }
    assert_eq!(read("status --full")["goal"]["at_rest"]["note"], "Later");
    read("goal-lifecycle --operation resume --actor-kind owner --execute");
    let answer =
        read("quota should-run --agent-id bob")["interaction_contract"]["user_channel"]["answer"]
            .take();
    assert_eq!(answer, "To `[P0] May I publish?` the user said reject: Not yet");
}

#[test]
fn the_journal_of_a_database_that_was_moved_away_stays_out_of_the_next() {
    let (home, _) = connected();
    let journal = database(&home).with_extension("sqlite3-journal");
    let writer = Connection::open(database(&home)).unwrap();
    // A write that outgrows the cache has flushed its journal, as that of a killed writer is.
    writer
        .execute_batch(
            "PRAGMA cache_size = 1; BEGIN; UPDATE goals SET record = hex(zeroblob(200000))",
        )
        .unwrap();
    let left = fs::read(&journal).unwrap();
    drop(writer);
    fs::remove_file(database(&home)).unwrap();
    fs::write(&journal, &left).unwrap();
    home.json("bootstrap --goal-id new", 0);
    assert_eq!(
        select(&home, "SELECT id FROM goals UNION ALL SELECT * FROM pragma_integrity_check"),
        ["new", "ok"]
    );
    assert!(fs::read(journal.with_extension("sqlite3-journal.left-1")).unwrap() == left);
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_folder_serves_reads_and_a_write_says_what_to_allow() {
    let ((home, _), new) = (connected(), Home::new());
    let seal = |home: &Home| crate::support::mounts::Mount::read_only(&home.path(""));
    let (Some(_first), Some(_second)) = (seal(&home), seal(&new)) else { return };
    for read in READS {
        home.json(read, 0);
    }
    for home in [&home, &new] {
        home.json("bootstrap --objective New --dry-run", 0);
        let refusal = home.json("bootstrap --objective New", 1);
        assert_eq!(refusal["error_code"], "state_unavailable");
        let hint = refusal["hint"].as_str().unwrap();
        assert!(hint.contains("allow writes") && hint.contains("loopx-rs"), "{hint}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_the_write_and_keeps_the_state() {
    let home = Home::new();
    let Some(_mount) = crate::support::mounts::Mount::tmpfs(&home.path(""), 256) else { return };
    home.json("bootstrap --objective Old", 0);
    let before = fs::read(database(&home)).unwrap();
    assert!(fs::write(home.path("filler"), vec![1; 256 << 10]).is_err());
    let refusal = home.json("bootstrap --objective New", 1);
    assert!(refusal["error"].as_str().unwrap().contains("the disk is full"), "{refusal}");
    assert!(fs::read(database(&home)).unwrap() == before);
    home.delete("filler");
    assert_eq!(home.json("bootstrap --objective New", 0)["changed"], true);
}
