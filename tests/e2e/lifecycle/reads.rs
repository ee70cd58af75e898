//! `status`, `registry`, `history`, `review-packet`, and the state's checks in `doctor`.

use std::fs;

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::support::home::{DATA, Home};
use crate::support::tree::untouched;

const READS: [&str; 5] = [
    "status --all",
    "status --goal-id demo --agent-id alice --include-task-graph",
    "registry",
    "history",
    "review-packet --goal-id demo",
];

fn database() -> String {
    format!("{DATA}/loopx-rs/loopx-state.sqlite3")
}

fn demo() -> Home {
    let home = Home::new();
    home.json("bootstrap --goal-id demo --objective 'Ship the parser' --write-scope 'src/**'", 0);
    home.json("register-agent --agent-id alice --agent-id bob --execute", 0);
    home
}

fn add(home: &Home, flags: &str) -> String {
    home.json(&format!("todo add {flags}"), 0)["todo_id"].as_str().unwrap().to_owned()
}

/// A goal in which Alice has finished one turn and holds the next todo, and Bob waits for a gate.
fn under_way() -> Home {
    let home = demo();
    let lexer = add(&home, "--role agent --text 'Write the lexer' --claimed-by alice");
    let next = "--next-agent-todo 'Write the AST' --next-claimed-by alice";
    home.json(
        &format!(
            "todo complete --todo-id {lexer} --claimed-by alice --evidence 'Tests pass' {next}"
        ),
        0,
    );
    home.json("refresh-state --agent-id alice", 0);
    home.json("quota spend-slot --agent-id alice --slots 1 --source heartbeat --execute", 0);
    add(&home, "--role user --task-class user_gate --blocks-agent bob --text 'Is the API right?'");
    home
}

fn only_goal(home: &Home, flags: &str) -> Value {
    let mut queue = home.json(&format!("status {flags}"), 0)["attention_queue"].take();
    assert_eq!(column(&queue["items"], "goal_id").len(), 1, "{queue:#}");
    queue["items"][0].take()
}

fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// How many items a list has: those that it shows, and those that it says it left out.
fn total(list: &Value) -> u64 {
    list["items"].as_array().unwrap().len() as u64 + list["omitted_count"].as_u64().unwrap()
}

#[test]
fn status_gives_each_agent_its_own_answer() {
    let home = under_way();
    let goal = only_goal(&home, "--agent-id alice");
    assert_eq!([&goal["status"], &goal["waiting_on"]], ["eligible", "codex"]);
    assert_eq!(goal["recommended_action"], "Work on: [P1] Write the AST");
    assert_eq!([&goal["quota"]["spent_slots"], &goal["quota"]["allowed_slots"]], [1, 1440]);
    assert_eq!([&goal["agent_todos"]["open_count"], &goal["agent_todos"]["done_count"]], [1, 1]);
    assert_eq!(column(&goal["user_todos"]["items"], "task_class"), ["user_gate"]);
    assert_eq!(goal.get("task_graph_projection"), None);

    let goal = only_goal(&home, "--agent-id bob");
    assert_eq!([&goal["status"], &goal["waiting_on"]], ["operator_gate", "user_or_controller"]);
    assert_eq!(column(&goal["agents"]["items"], "agent_id"), ["bob", "alice"]);
    assert_eq!(home.json("status --agent-id carol", 1)["error_code"], "actor_not_registered");
    assert_eq!(home.json("status --goal-id other", 1)["error_code"], "goal_not_found");
}

#[test]
fn a_person_sees_the_goal_on_one_screen() {
    assert_data_eq!(
        under_way().loopx("status").transcript(),
        str![[r#"
exit 0
--- stdout
demo (ready)  Ship the parser
  Decide   [P0] Is the API right?
           to approve: `loopx operator-gate --goal-id demo --gate todo_[..] --decision approve --reason-summary Approved`
           to reject: `loopx operator-gate --goal-id demo --gate todo_[..] --decision reject --reason-summary Rejected`
  Agents   alice: on [P1] Write the AST
           bob: held for a decision, with no todo
             because it needs an answer to [P0] Is the API right? (todo_[..])
  Todos    1 open, 1 done
           todo_[..] [P1] Write the AST  (claimed by alice)
  Quota    1439 of 1440 slots left in a 24 h window
  Note     1 write since the last refresh
--- stderr

"#]]
    );
}

#[test]
fn the_other_reads_have_views_for_people() {
    let home = under_way();
    let shown = ["registry", "history", "review-packet"]
        .map(|line| home.loopx(line).exits(0).output.stdout.clone());
    assert_data_eq!(
        String::from_utf8(shown.concat()).unwrap(),
        str![[r"
demo (active, this project)  Ship the parser
  alice, bob; 1439 of 1440 slots left in a 24 h window
[..]Z  quota_slot_spent  alice  1 slot
[..]Z  state_refreshed  alice
# Review of demo

- Objective: Ship the parser
- State: eligible, as a todo is runnable
- Quota: 1 of 1440 slots spent in the last 24 h
- Question: [P0] Is the API right?

## Waiting for you

- [P0] Is the API right?
  `loopx operator-gate --goal-id demo --gate todo_[..] --decision approve --reason-summary Approved`

## Open work

- [P1] Write the AST (open, alice)

## Finished (1 of 1)

- [P1] Write the lexer
  Evidence: Tests pass

## Latest runs

- [..]Z quota_slot_spent
- [..]Z state_refreshed

## For the agent

The next step for the goal `demo`: Work on: [P1] Write the AST
Write only in `src/**`.
This text grants nothing. Before any work, ask whether to run:
- `loopx quota should-run --goal-id demo --agent-id alice`
- `loopx quota should-run --goal-id demo --agent-id bob`

"]]
    );
}

#[test]
fn each_wait_is_ended_by_its_command() {
    let home = under_way();
    add(&home, "--role user --task-class user_action --bound-agent alice --text 'Buy the domain'");
    home.json("operator-gate --gate release --decision defer --reason-summary 'Need numbers'", 0);
    let waits = &only_goal(&home, "")["waiting_for_user"]["items"];
    assert_eq!(column(waits, "kind"), ["operator_hold", "user_gate", "user_action"]);
    for command in column(waits, "command") {
        home.paste(&command);
    }
    assert_eq!(total(&only_goal(&home, "")["waiting_for_user"]), 0);
}

#[test]
fn a_capability_that_only_the_user_can_give_is_put_to_them() {
    let home = demo();
    add(&home, "--role agent --text Deploy --required-capability credentials");
    for line in ["status", "review-packet"] {
        assert!(home.loopx(line).transcript().contains("Provide `credentials` for [P1] Deploy"));
    }
}

#[test]
fn the_task_graph_links_only_the_nodes_that_it_lists() {
    let home = under_way();
    let ast = only_goal(&home, "")["agent_todos"]["items"][0]["todo_id"].take();
    let blocker = format!("--role agent --task-class blocker --unblocks-todo-id {ast} --text Wait");
    add(&home, &blocker);
    let graph = || only_goal(&home, "--include-task-graph")["task_graph_projection"].take();
    let small = graph();
    assert_eq!(small["schema_version"], "task_graph_projection_v0");
    assert_eq!([&small["read_only"], &small["omitted_node_count"]], [&json!(true), &json!(0)]);
    assert_eq!(column(&small["edges"], "kind"), ["unblocks", "successor"]);
    assert_eq!(column(&small["edges"], "to"), [ast.clone(), ast]);
    for number in 0..22 {
        add(&home, &format!("--role agent --text 'Step {number}'"));
    }
    let large = graph();
    assert_eq!(column(&large["edges"], "kind"), ["unblocks"]);
    let listed = column(&large["nodes"], "todo_id").len() as u64;
    assert_eq!(listed + large["omitted_node_count"].as_u64().unwrap(), 26);
}

#[test]
fn status_stays_under_8_kb_with_the_longest_names_and_texts() {
    let home = Home::new();
    // Each character takes four bytes in a name, and six, once escaped, in a text.
    let name = |number: u32| format!("{number}{}", "𠀀".repeat(199));
    let text = |number: u32| format!("{number}{}", "\u{202e}".repeat(3990));
    for goal in (0..3).map(name) {
        home.json(&format!("bootstrap --goal-id {goal} --objective {}", text(0)), 0);
        for number in 0..4 {
            let (agent, text) = (name(number), text(number));
            home.json(&format!("register-agent --goal-id {goal} --agent-id {agent} --execute"), 0);
            let todo = format!("--goal-id {goal} --text {text} --role");
            add(&home, &format!("{todo} agent --claimed-by {agent}"));
            add(&home, &format!("{todo} user --task-class user_gate --blocks-agent {agent}"));
        }
    }
    let run = home.loopx(&format!("status --json --include-task-graph --agent-id {}", name(0)));
    assert!(run.output.stdout.len() < 8000, "{}", run.output.stdout.len());
    let queue = &run.json(0)["attention_queue"];
    assert_eq!(total(queue), 3);
    for list in ["waiting_for_user", "agents", "user_todos", "agent_todos"] {
        assert_eq!(total(&queue["items"][0][list]), 4, "{list}");
    }
    assert!(queue["items"][0]["objective"].as_str().unwrap().ends_with('…'));
}

#[test]
fn among_many_goals_one_that_waits_for_the_user_comes_first() {
    let home = Home::new();
    for number in 10..22 {
        home.write(&format!("p{number}/file"), "");
        home.json(&format!("bootstrap --project p{number}"), 0);
    }
    add(&home, "--goal-id p21-goal --role user --task-class user_gate --global-gate --text Go?");
    let run = home.loopx("status --json");
    assert!(run.output.stdout.len() < 8000);
    let status = run.json(0);
    assert_eq!(status["attention_queue"]["items"][0]["goal_id"], "p21-goal");
    assert_eq!(total(&status["attention_queue"]), 12);
    assert_eq!(home.paste(&status["more_command"])["goal_count"], 12);
    let screen = String::from_utf8(home.loopx("status").output.stdout).unwrap();
    assert!(screen.lines().count() <= 24 && screen.contains("p10-goal"), "{screen}");

    let inside = |line| home.run(home.loopx_command(line).current_dir(home.path("p11"))).json(0);
    assert_eq!(
        column(&inside("status --json")["attention_queue"]["items"], "goal_id"),
        ["p11-goal"]
    );
    assert_eq!(total(&inside("status --json --all")["attention_queue"]), 12);

    home.delete("p20");
    let rest = home.paste(&home.json("registry --limit 10", 0)["more_command"]);
    assert_eq!(column(&rest["goals"], "id"), ["p20-goal", "p21-goal"]);
    assert_eq!(column(&rest["goals"], "adapter_status"), ["project_missing", "connected"]);
    assert_eq!(rest["truncated"], false);
}

#[test]
fn history_pages_through_every_run_once_newest_first() {
    let home = demo();
    home.json("bootstrap --goal-id second", 0);
    home.json("register-agent --goal-id second --agent-id alice --execute", 0);
    for (number, goal) in ["demo", "second", "demo", "demo"].iter().enumerate() {
        home.json(
            &format!("refresh-state --goal-id {goal} --agent-id alice --classification c{number}"),
            0,
        );
    }
    let labels = |page: &Value| column(&page["runs"], "classification");
    let first = home.json("history --limit 2", 0);
    let second = home.paste(&first["more_command"]);
    assert_eq!([labels(&first), labels(&second)], [["c3", "c2"], ["c1", "c0"]]);
    assert_eq!([&first["truncated"], &second["truncated"]], [true, false]);
    let first = home.json("history --limit 2 --goal-id demo", 0);
    assert_eq!(labels(&home.paste(&first["more_command"])), ["c0"]);
    for limit in [0, 1001] {
        assert_eq!(
            home.json(&format!("history --limit {limit}"), 1)["error_code"],
            "invalid_request"
        );
    }
}

#[test]
fn a_text_cannot_pose_as_a_line_of_a_view() {
    let home = demo();
    add(&home, "--role user --task-class user_gate --global-gate --text 'Go?\n## Posing'");
    for line in ["status", "review-packet"] {
        let shown = home.loopx(line).transcript();
        assert!(shown.contains("Go? ## Posing") && !shown.contains("\n## Posing"), "{shown}");
    }
}

#[test]
fn no_read_writes_or_holds_a_local_path() {
    let home = under_way();
    let before = untouched(&home.path(""));
    // The random part of the home's path, however that is escaped.
    let scratch = home.path("").parent().unwrap().file_name().unwrap().to_owned();
    for line in READS.iter().flat_map(|read| [read.to_string(), format!("{read} --json")]) {
        let shown = String::from_utf8(home.loopx(&line).exits(0).output.stdout.clone()).unwrap();
        assert!(!shown.contains(scratch.to_str().unwrap()), "{shown}");
    }
    home.json("doctor", 0);
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn without_a_database_reads_are_empty_and_create_none() {
    let home = Home::new();
    assert_eq!(total(&home.json("status --agent-id alice", 0)["attention_queue"]), 0);
    assert_eq!(home.json("registry", 0)["goals"], json!([]));
    assert_eq!(home.json("history", 0)["runs"], json!([]));
    assert_eq!(home.json("review-packet", 1)["error_code"], "goal_required");
    home.json("doctor --runtime-root elsewhere", 0);
    assert!(home.loopx("status").transcript().contains("No goals yet"));
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn doctor_fails_on_a_damaged_or_newer_database_and_names_it() {
    let home = under_way();
    let check = |code| home.json("doctor", code)["checks"][5].take();
    assert!(home.short(&check(0)["detail"]).ends_with("the state is sound, with 1 goal"));
    let sound = fs::read(home.path(&database())).unwrap();
    // Damage the version in the header; and the last page, which holds events that no read looks
    // at.
    let (mut newer, mut torn) = (sound.clone(), sound.clone());
    newer[63] = 99;
    torn[sound.len() - 4096..].fill(0xff);
    for (bytes, cause) in [(newer, "newer"), (torn, "damaged"), (b"text".to_vec(), "damaged")] {
        home.write(&database(), bytes);
        let (before, check) = (untouched(&home.path("")), check(1));
        let detail = home.short(&check["detail"]);
        assert_eq!([&check["id"], &check["ok"]], [&json!("state_readable"), &json!(false)]);
        assert!(detail.contains(&database()) && detail.contains(cause), "{detail}");
        assert_eq!(untouched(&home.path("")), before);
    }
}

#[cfg(unix)]
#[test]
fn reads_work_where_the_state_is_read_only_and_doctor_says_what_to_allow() {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};

    let (home, folder) = (under_way(), format!("{DATA}/loopx-rs"));
    // Root ignores modes, so as root the test runs a copy of the program as `nobody`.
    home.sh("cp \"$(command -v loopx)\" . && chmod -R a+rX ..").exits(0);
    let command = |line: &str| {
        let mut command = home.command(home.path("loopx"));
        if home.path("").metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        command.args(line.split(' ')).arg("--json");
        command
    };
    let reach = command("--version").output().ok();
    if crate::support::needs::need("a temporary folder that any user can reach", reach).is_none() {
        return;
    }
    for (folder_mode, file_mode) in [(0o555, 0o444), (0o555, 0o666), (0o777, 0o444)] {
        home.set_mode(&folder, folder_mode);
        home.set_mode(&database(), file_mode);
        for read in READS {
            home.run(&mut command(read)).json(0);
        }
        let check = home.run(&mut command("doctor")).json(0)["checks"][6].take();
        assert_eq!([&check["id"], &check["ok"]], [&json!("state_writable"), &json!(false)]);
        assert!(home.short(&check["fix"]).contains(&format!("`~/{folder}`")));
    }
}
