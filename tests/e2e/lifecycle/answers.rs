//! Questions to the user: what they hold, and who hears the answers.

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::board::{Board, pick};
use crate::lifecycle::store::select;

fn told(board: &Board, agent: &str) -> String {
    board.guard(agent)["interaction_contract"]["user_channel"]["answer"]
        .as_str()
        .unwrap_or_default()
        .into()
}

fn end_turn(board: &Board, agent: &str) {
    board.ok(&format!("refresh-state --agent-id {agent}"));
    board.ok(&format!("quota spend-slot --agent-id {agent} --execute"));
}

fn ask(board: &Board, question: &str) -> String {
    board.add(&format!("--role user --task-class user_gate --global-gate --text '{question}'"))
}

#[test]
fn a_successor_and_its_gate_are_one_write_that_holds_the_work_for_everyone() {
    let board = Board::new();
    let [work, gate] = board.ask_to_publish();
    assert_eq!(
        select(&board.home, "SELECT kind FROM events ORDER BY seq")[2..],
        ["todo_add", "todo_complete"]
    );
    assert_eq!(pick(&board.todo(&gate), "blocks_agent unblocks_todo_id"), json!(["alice", work]));
    let states = || {
        ["alice", "bob"].map(|it| pick(&board.guard(it), "state agent_lane_next_action/todo_id"))
    };
    assert_eq!(states(), [json!(["operator_gate", null]), json!(["waiting", null])]);
    board.ok("operator-gate --decision approve --reason-summary Yes");
    assert_eq!(states(), [json!(["eligible", work]), json!(["eligible", work])]);

    let finish = format!("todo complete --todo-id {work} --claimed-by bob");
    for flags in [
        "--next-user-todo Why",
        "--next-user-task-class user_gate",
        "--next-user-todo Why --next-user-task-class blocker",
    ] {
        board.refuses(&format!("{finish} {flags}"), "invalid_request");
    }
    board
        .write_twice(&format!("{finish} --next-user-todo Look --next-user-task-class user_action"));
}

#[test]
fn rejected_work_is_shown_as_that_and_its_rejection_stays_in_view() {
    let board = Board::new();
    let [work, gate] = board.ask_to_publish();
    board.ok(&format!(
        "operator-gate --gate {gate} --decision reject --reason-summary 'Not before the audit'"
    ));
    assert_data_eq!(
        board.home.loopx("status").transcript(),
        str![[r#"
exit 0
--- stdout
demo (waiting)
  Rejected [P1] Publish
           to drop it: `loopx todo cancel --goal-id demo --todo-id todo_fbbdc6bbe9d8 --reason Rejected`
  Agents   alice: waiting, with no todo
             because the user rejected the work that is open
           bob: waiting, with no todo
             because the user rejected the work that is open
  Todos    1 open, 1 done
           todo_fbbdc6bbe9d8 [P1] Publish  (rejected)
  Decided  todo_719caada58f6 rejected: [P0] May I publish?
             reason: Not before the audit
  Quota    1440 of 1440 slots left in a 24 h window
  Note     5 writes since the last refresh
--- stderr

"#]]
    );
    assert!(board.home.loopx("todo list").transcript().contains(&format!("rejected {work}")));
    for read in ["status --include-task-graph", "review-packet", "host-surface --agent-id bob"] {
        let result = board.ok(read).to_string();
        assert!(result.contains("rejected") && !result.contains("stalled"), "{read}: {result}");
    }
    board.refuses(
        &format!("todo complete --todo-id {work} --claimed-by bob --evidence Did"),
        "decision_required",
    );
    board.refuses(&format!("todo reopen --todo-id {work}"), "decision_required");

    board.add("--role agent --text Audit");
    for agent in ["alice", "bob", "alice", "bob"] {
        end_turn(&board, agent);
        assert_eq!(board.guard(agent)["agent_lane_next_action"]["text"], "[P1] Audit");
        assert!(told(&board, agent).contains("reject: Not before the audit"));
    }
    board.ok(&format!("todo cancel --todo-id {work} --agent-id bob --reason Rejected"));
    assert_eq!(told(&board, "bob"), "");
    assert_eq!(pick(&board.todo(&work), "status rejected"), json!(["cancelled", true]));
    let hint =
        board.refuses("todo add --role agent --text Publish", "decision_required")["hint_command"]
            .take();
    board.home.paste(&hint);
    assert_eq!(pick(&board.todo(&work), "status rejected"), json!(["open", null]));
    assert_eq!(board.guard("alice")["state"], "operator_gate");
}

#[test]
fn only_the_owner_of_rejected_work_is_told_to_replace_it() {
    let board = Board::new();
    let [work, gate] = board.ask_to_publish();
    board.ok(&format!("todo claim --todo-id {work} --claimed-by alice"));
    board.refuses(
        &format!("todo cancel --todo-id {gate} --agent-id alice --reason Oops"),
        "decision_required",
    );
    board.ok("operator-gate --decision defer --reason-summary Monday");
    assert!(board.home.loopx("status").transcript().contains("you put it off: Monday"));
    board.ok("operator-gate --decision reject --reason-summary No");
    let is_told = |agent| board.guard(agent).to_string().contains("todo cancel");
    assert!(is_told("alice") && !is_told("bob"));
    board.refuses(
        &format!("todo cancel --todo-id {work} --agent-id bob --reason No"),
        "update_owner_mismatch",
    );
}

#[test]
fn a_no_to_the_last_step_is_heard_and_planned_for() {
    let board = Board::new();
    let last = board.add("--role agent --text Format");
    board.ok(&format!("todo complete --todo-id {last} --claimed-by bob --no-follow-up --next-user-todo Right? --next-user-task-class user_gate"));
    board.ok("operator-gate --decision reject --reason-summary 'Use tabs'");
    assert_eq!(board.guard("bob")["decision"], "autonomous_replan_required");
    assert!(told(&board, "bob").contains("Use tabs"));
}

#[test]
fn every_answer_reaches_every_agent() {
    let board = Board::new();
    board.add("--role agent --text Work");
    let reasons = ["Red", "Green", "Blue", "Black", "White"];
    for gate in reasons.map(|it| (ask(&board, &format!("{}?", it.to_lowercase())), it)) {
        board.ok(&format!(
            "operator-gate --gate {} --decision approve --reason-summary {}",
            gate.0, gate.1
        ));
    }
    for agent in ["alice", "bob"] {
        let mut heard = String::new();
        for _ in 0..4 {
            heard += &told(&board, agent);
            end_turn(&board, agent);
        }
        assert!(reasons.iter().all(|it| heard.contains(it)), "{heard}");
        assert_eq!(told(&board, agent), "");
    }
}

#[test]
fn an_answer_is_never_taken_for_a_new_gate() {
    let board = Board::new();
    let (gate, decide) = (ask(&board, "May I?"), "operator-gate --reason-summary Why --decision");
    let digits = &gate["todo_".len()..];
    for slip in [
        digits,
        &gate[..12],
        &format!("{gate}0"),
        &format!("tdo_{digits}"),
        &format!("tood_{digits}x"),
        &format!("todo-{digits}"),
        &gate.to_uppercase(),
    ] {
        for decision in ["approve", "reject"] {
            board.unchanged_by(&format!("{decide} {decision} --gate {slip}"), 1);
        }
    }
    let other = ask(&board, "And this?");
    board.refuses(&format!("{decide} approve"), "invalid_request");
    board.ok(&format!("{decide} approve --gate {other}"));
    assert_eq!(board.ok(&format!("{decide} reject"))["pending_gates"], json!([]));
    assert_eq!(board.todo(&gate)["decision_outcome"], "reject");
}

#[test]
fn status_tells_a_person_all_that_the_goal_waits_for() {
    let board = Board::new();
    board.ok("configure-goal --quota-compute 0.02 --quota-window-hours 1 --execute");
    let [work, _] = board.ask_to_publish();
    let docs = board.add("--role agent --text 'Write the docs'");
    board.ok(&format!(
        "task-lease acquire --todo-id {docs} --owner bob --idempotency-key k --write-scope docs"
    ));
    board.add("--role agent --task-class continuous_monitor --watch-only --next-due-at 2099-01-02T00:00:00Z --text 'Watch PR 12'");
    end_turn(&board, "bob");
    assert_data_eq!(
        board.home.loopx("status --full").transcript(),
        str![[r#"
exit 0
--- stdout
demo (out of quota)
  Decide   [P0] May I publish?
           holds up: [P1] Publish
           to approve: `loopx operator-gate --goal-id demo --gate todo_719caada58f6 --decision approve --reason-summary Approved`
           to reject: `loopx operator-gate --goal-id demo --gate todo_719caada58f6 --decision reject --reason-summary Rejected`
  Agents   bob: out of quota, holding [P1] Write the docs
             because the quota of this window is used up
           alice: held for a decision, with no todo
             because it needs an answer to [P0] May I publish? (todo_719caada58f6)
  Todos    3 open, 1 done
           todo_fbbdc6bbe9d8 [P1] Publish  (held)
           todo_5edb38e8fe84 [P1] Write the docs  (leased to bob until [..])
             leased files: docs
           todo_e57f2aca7eaa [P1] Watch PR 12  (monitor, due 2099-01-02T00:00:00Z)
  Quota    0 of 1 slots left in a 1 h window; the next returns at [..]
--- stderr

"#]]
    );
    let asked = &board.ok("status --full")["goal"]["waiting_for_user"][0];
    board.home.paste(&asked["reject_command"]);
    assert_eq!(board.todo(&work)["rejected"], true);
}

#[test]
fn the_guard_stays_under_4_kb_with_many_long_answers() {
    let board = Board::new();
    let long = "w".repeat(3000);
    board.add(&format!("--role agent --text {long} --note {long} --resume-when {long}"));
    for n in 0..7 {
        let gate = ask(&board, &format!("{n} {long}"));
        board.ok(&format!("operator-gate --gate {gate} --decision reject --reason-summary {long}"));
        board.add(&format!("--role user --task-class user_action --text '{n} {long}'"));
    }
    let run = board
        .home
        .loopx("--json quota should-run --agent-id alice --runtime-profile ark_managed_agent_goal");
    assert!(
        run.json(0)["should_run"] == true && run.output.stdout.len() < 4096,
        "{}",
        run.output.stdout.len()
    );
}
