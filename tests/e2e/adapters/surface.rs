//! `host-surface`, and its projections.

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::fixtures::board::{Board, pick};

fn projection(board: &Board, name: &str) -> Value {
    board.unchanged_by("host-surface --agent-id bob", 0)["projections"][name].take()
}

fn launches(board: &Board) -> Value {
    let plan = projection(board, "local_agent_launch_plan_v1");
    let agents = plan["agents"]["items"].as_array().unwrap().iter();
    agents.map(|agent| pick(agent, "agent_id worth_starting todo_id")).collect()
}

#[test]
fn each_host_is_offered_only_an_activation_that_works_for_it() {
    let board = Board::new();
    for (kind, mode, is_visible) in [
        ("codex_cli_tui", "thin_hook", true),
        ("claude-code", "thin_hook", true),
        ("ark-managed-agent", "goal_once", false),
        ("opencode", "cli", true),
    ] {
        let surface =
            board.ok(&format!("host-surface --goal-id demo --agent-id bob --host-kind {kind}"));
        assert_eq!(
            pick(
                &surface,
                "schema_version host_kind activation/mode activation/visible_surface_required"
            ),
            json!(["host_integration_surface_v0", kind, mode, is_visible])
        );
        board.home.paste(&surface["activation"]["command"]);
        assert_eq!(board.home.paste(&surface["cli_fallback"]["quota_guard"])["should_run"], true);
    }
    board.refuses("host-surface --agent-id carol", "actor_not_registered");
}

#[test]
fn the_launch_plan_gives_no_two_agents_the_same_work() {
    let board = Board::new();
    assert_eq!(launches(&board), json!([["bob", true, null], ["alice", false, null]]));
    let first = board.add("--role agent --text One");
    assert_eq!(launches(&board), json!([["bob", true, first], ["alice", false, null]]));
    let second = board.add("--role agent --text Two");
    assert_eq!(launches(&board), json!([["bob", true, first], ["alice", true, second]]));
    board.ok("configure-goal --quota-compute 0.02 --quota-window-hours 1 --execute");
    assert_eq!(launches(&board), json!([["bob", true, first], ["alice", false, second]]));
}

#[test]
fn the_cadence_hint_follows_the_guard() {
    let board = Board::new();
    let hint =
        || pick(&projection(&board, "cadence_hint_v0"), "disposition sustainable_interval_seconds");
    assert_eq!(hint(), json!(["continue_now", 60]));
    let due = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(5);
    board.add(&format!("--role agent --text Later --next-due-at {due:.0}"));
    board.ok("configure-goal --quota-compute 0.5 --execute");
    assert_eq!(hint(), json!(["defer", 120]));
    assert_eq!(projection(&board, "cadence_hint_v0")["recheck_at"], format!("{due:.0}"));
    board.ok("configure-goal --quota-compute 0 --execute");
    assert_eq!(hint(), json!(["complete", null]));
}

#[test]
fn the_surface_stays_small_and_reads_well() {
    let board = Board::new();
    board.add("--role agent --text 'Write the lexer'");
    assert_data_eq!(
        board.home.loopx("host-surface --agent-id bob").transcript(),
        str![[r#"
exit 0
--- stdout
demo for bob in codex_cli_tui
  Start    thin_hook: `loopx hook session-start --print-config codex --goal-id demo --agent-id bob`
  Reads    quota_should_run, status, registry, review_packet, history, doctor, host_surface, todo_list, task_lease_inspect, status_full
  Writes   todo_lifecycle, todo_creation, gate_decision, human_reward, task_lease_v0, state_refresh, quota_spend
  Cadence  continue_now
  Agents   bob: worth starting, for todo_[..]
           alice: nothing to start it for
  Graph    todo_[..] open [P1] Write the lexer
--- stderr

"#]]
    );
    board.enlist(20);
    for n in 0..20 {
        board.add(&format!("--role agent --text '{n} {}'", "word ".repeat(700)));
    }
    let size = board.home.loopx("--json host-surface --agent-id bob").exits(0).output.stdout.len();
    assert!(size < 8000, "{size}");
}
