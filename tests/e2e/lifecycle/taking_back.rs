//! Cancelling and reopening todos, stopping goals, and which goal and agent a new task gets.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::board::{Board, pick};
use crate::lifecycle::store::select;
use crate::support::home::{Home, notices};

const STOP: &str = "goal-lifecycle --operation stop --actor-kind owner --execute";

fn inside(home: &Home, folder: &str, line: &str, code: i32) -> Value {
    home.run(home.loopx_command(line).arg("--json").current_dir(home.path(folder))).json(code)
}

/// What the guard of a `start-goal` hands out.
fn handed(home: &Home, started: &Value) -> Value {
    let guard = started["guided_transaction"]["ordered_steps"].as_array().unwrap().last().unwrap();
    home.paste(&guard["command"])["agent_lane_next_action"]["text"].take()
}

#[test]
fn a_cancelled_todo_is_not_finished_work_and_can_be_reopened() {
    let board = Board::new();
    let version =
        || select(&board.home, "SELECT format('%d', user_version) FROM pragma_user_version");
    let [work, gate] = board.ask_to_publish();
    assert_eq!(version(), ["1"]);
    board.write_twice(&format!("todo cancel --todo-id {work} --reason 'Not needed'"));
    assert_eq!(version(), ["2"]);
    assert_eq!(
        pick(&board.todo(&work), "status rejected reason"),
        json!(["cancelled", null, "Not needed"])
    );
    assert_eq!(board.todo(&gate)["decision_outcome"], "cancel");
    let done =
        || board.ok("status")["attention_queue"]["items"][0]["agent_todos"]["done_count"].take();
    assert_eq!(done(), 1);
    assert_eq!(board.guard("alice")["decision"], "autonomous_replan_required");

    board.write_twice(&format!("todo reopen --todo-id {work}"));
    assert_eq!(board.guard("bob")["should_run"], false);
    board.ok("operator-gate --decision approve --reason-summary Yes");
    board.ok(&format!(
        "todo complete --todo-id {work} --claimed-by bob --evidence Out --no-follow-up"
    ));
    assert_eq!(
        (done(), board.guard("bob")["state"].take()),
        (json!(2), json!("terminal_no_followup"))
    );
    board.ok(&format!("todo reopen --todo-id {work} --reason 'The upload failed'"));
    assert_eq!(
        (done(), board.guard("bob")["agent_lane_next_action"]["note"].take()),
        (json!(1), json!("The upload failed"))
    );
    board.refuses(
        &format!("todo cancel --todo-id {work} --agent-id alice --reason Mine"),
        "update_owner_mismatch",
    );
}

#[test]
fn a_decision_is_taken_back_by_reopening_its_question() {
    let board = Board::new();
    let [work, gate] = board.ask_to_publish();
    board.ok("operator-gate --decision reject --reason-summary Slip");
    board.home.paste(&board.refuses(&format!("todo reopen --todo-id {work}"), "decision_required")["hint_command"]);
    assert_eq!(
        pick(&board.guard("bob"), "should_run interaction_contract/user_channel/answer"),
        json!([false, null])
    );
    board.ok(&format!("operator-gate --gate {gate} --decision approve --reason-summary Yes"));
    assert_eq!(board.guard("bob")["agent_lane_next_action"]["todo_id"], work);
}

#[test]
fn a_stopped_paused_or_complete_goal_makes_room() {
    for rest in [
        STOP,
        "configure-goal --quota-compute 0 --execute",
        "todo complete --agent-id agent --no-follow-up --todo-id",
    ] {
        let home = Home::new();
        let old = home.json("start-goal --execute --goal-text Old", 0);
        let id = old["todo_id"].as_str().filter(|_| rest.starts_with("todo"));
        home.json(&format!("{rest} {}", id.unwrap_or_default()), 0);
        let new = home.json("start-goal --execute --goal-text New", 0);
        assert_ne!(new["goal_id"], old["goal_id"], "{rest}");
        assert_eq!(handed(&home, &new), "[P1] New");
        assert_eq!(home.json("todo list", 0)["goal_id"], new["goal_id"]);
        assert_eq!(new["notes"].to_string().contains("is paused"), rest.starts_with("configure"));
    }
}

#[test]
fn a_goal_is_stopped_on_a_persons_word_and_resumes_as_it_was() {
    let board = Board::new();
    board.add("--role agent --text Work");
    let preview = board.unchanged_by("goal-lifecycle --operation stop", 0);
    board.refuses("goal-lifecycle --operation stop --execute", "actor_required");
    let pinned =
        format!("{STOP} --expected-state-fingerprint {}", preview["observed_state_fingerprint"]);
    assert_eq!(pick(&board.ok(&pinned), "before_state after_state"), json!(["active", "stopped"]));
    board.refuses(&pinned, "preview_stale");
    assert_eq!(pick(&board.guard("bob"), "state reason"), json!(["paused", "the goal is stopped"]));
    let queued = board.ok("start-goal --execute --goal-id demo --goal-text More");
    assert_eq!(queued["guided_transaction"]["blocked_by"], "paused");
    board.home.paste(&board.ok("status --full")["goal"]["at_rest"]["command"]);
    assert_eq!(board.guard("bob")["agent_lane_next_action"]["text"], "[P1] Work");
}

#[test]
fn an_unregistered_agent_leaves_its_work_to_the_others() {
    let board = Board::new();
    let work = board.add("--role agent --text Work --claimed-by alice");
    board.ok(&format!("task-lease acquire --todo-id {work} --owner alice --idempotency-key k"));
    board.unchanged_by("unregister-agent --agent-id alice", 0);
    assert_eq!(
        board.ok("unregister-agent --agent-id alice --execute")["registered_agents"],
        json!(["bob"])
    );
    assert_eq!(board.guard("bob")["agent_lane_next_action"]["todo_id"], work);
    board.refuses("unregister-agent --agent-id alice --execute", "actor_not_registered");
}

#[test]
fn two_chats_are_two_agents() {
    let home = Home::new();
    let [one, two] = ["Tests", "Docs"]
        .map(|task| home.json(&format!("start-goal --execute --new-agent --goal-text {task}"), 0));
    assert_eq!([&one["agent_id"], &two["agent_id"]], ["agent-1", "agent-2"]);
    assert_eq!([handed(&home, &one), handed(&home, &two)], ["[P1] Tests", "[P1] Docs"]);
    let same = home.json("start-goal --execute --new-agent --goal-text Docs", 0);
    assert!(same["notes"][0].as_str().unwrap().contains("`agent-2` has this task already"));
    assert_eq!(handed(&home, &same), Value::Null);
    // A name is not given again, after its agent has left or its goal has ended.
    home.json("unregister-agent --agent-id agent-1 --execute", 0);
    home.json(STOP, 0);
    assert!(
        notices(&home.json("todo add --role agent --text Late", 0))[0]
            .contains("the goal is stopped")
    );
    assert_eq!(home.json("bootstrap --objective Next", 0)["created"], true);
    assert_eq!(
        home.json("start-goal --execute --new-agent --goal-text Next", 0)["agent_id"],
        "agent-4"
    );
}

#[test]
fn a_moved_project_is_told_of_reconnect() {
    let home = Home::new();
    home.write("a/app/.git/HEAD", "");
    inside(&home, "a/app", "start-goal --execute --goal-text Old", 0);
    fs::rename(home.path("a"), home.path("b")).unwrap();
    assert!(notices(&inside(&home, "b/app", "status", 0))[0].contains("--reconnect"));
    let hint = inside(&home, "b/app", "todo list", 1)["hint_command"].take();
    inside(&home, "b/app", hint.as_str().unwrap().strip_prefix("loopx ").unwrap(), 0);
    assert_eq!(inside(&home, "b/app", "todo list", 0)["todos"][0]["text"], "[P1] Old");
}

#[cfg(unix)]
#[test]
fn a_new_repository_at_an_old_path_gets_a_goal_of_its_own() {
    let home = Home::new();
    home.write("app/.git/HEAD", "");
    let made = fs::metadata(home.path("app")).unwrap().created().ok();
    let Some(_) = crate::support::needs::need("a filesystem with birth times", made) else {
        return;
    };
    let old = inside(&home, "app", "start-goal --execute --goal-text Old", 0);
    home.delete("app");
    std::thread::sleep(std::time::Duration::from_millis(30));
    home.write("app/.git/HEAD", "");
    let new = inside(&home, "app", "start-goal --execute --goal-text New", 0);
    assert!(
        new["goal_id"] != old["goal_id"]
            && new["notes"][0].as_str().unwrap().contains("earlier repository")
    );
    assert_eq!(handed(&home, &new), "[P1] New");
}
