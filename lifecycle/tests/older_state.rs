//! A release that refuses more text still opens the state that an earlier one wrote.

use loopx_lifecycle::model::{Lease, Run, Todo};
use loopx_lifecycle::setup::BootstrapRequest;
use loopx_lifecycle::todos::AddTodoRequest;
use loopx_lifecycle::{Lifecycle, Location, PublicText};
use loopx_platform::UserDirs;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

/// No text type accepts a local path.
const REFUSED: &str = "/home/ann/notes";
const TIME: &str = "2030-01-31T09:00:00Z";

/// `record`, with the refused text in each of the fields that `texts` lists.
fn with_refused(mut record: Value, texts: &str) -> Value {
    for field in texts.split_whitespace() {
        record[field] = REFUSED.into();
    }
    record
}

fn assert_opens<T: DeserializeOwned + Serialize>(record: &Value) {
    assert_eq!(&json!(from_value::<T>(record.clone()).unwrap()), record);
}

#[test]
fn todos_leases_and_runs_open_with_text_that_is_refused_today() {
    let todo = json!({
        "role": "agent", "priority": "P1", "status": "open", "rejected": true, "task_class": "blocker",
        "created_at": TIME, "required_capabilities": [REFUSED], "successor_todo_ids": [REFUSED],
    });
    let texts = "todo_id text action_kind target_key claimed_by capability_binding_ref note \
        evidence reason blocks_agent bound_agent unblocks_todo_id resume_when refused_by";
    assert_opens::<Todo>(&with_refused(todo, texts));

    let lease = json!({
        "version": 1, "lease_epoch": 1, "status": "active", "write_scopes": [REFUSED],
        "acquired_at": TIME, "expires_at": TIME,
        "last_step": with_refused(json!({"action": "renew"}), "owner idempotency_key"),
    });
    assert_opens::<Lease>(&with_refused(lease, "goal_id todo_id owner idempotency_key"));

    let reward = json!({"reward": "mixed", "actor_kind": "owner"});
    let run = json!({
        "generated_at": TIME, "classification": "c", "recommended_action": "r",
        "operator_gate": with_refused(json!({"decision": "defer"}), "gate reason_summary"),
        "human_reward": with_refused(reward, "decision reason_summary"),
    });
    assert_opens::<Run>(&with_refused(run, "goal_id agent_id todo_id turn_instance_id"));
}

#[test]
fn a_goal_opens_with_text_that_a_request_may_not_bring() {
    let project = tempfile::tempdir().unwrap();
    let location = Location::choose(&UserDirs::default(), Some(project.path())).unwrap();
    let lifecycle = Lifecycle::new(location, Some(project.path().to_owned()));
    lifecycle.bootstrap(&BootstrapRequest::default()).unwrap();
    let turn = json!({"has_worked": true, "is_refreshed": true, "refreshed_for": REFUSED});
    let patch = json!({
        "write_scope": [REFUSED], "agents": [REFUSED],
        "holds": {REFUSED: REFUSED}, "turns": {REFUSED: turn},
    });
    let patch = with_refused(patch, "id objective last_answer").to_string();
    let database = rusqlite::Connection::open(&lifecycle.location.database).unwrap();
    database.execute("UPDATE goals SET record = json_patch(record, ?)", [patch]).unwrap();
    assert_eq!(lifecycle.check_readable().unwrap(), Some(1));

    assert!(REFUSED.parse::<PublicText>().is_err());
    assert!(from_value::<AddTodoRequest>(json!({"role": "agent", "text": "Brew"})).is_ok());
    assert!(from_value::<AddTodoRequest>(json!({"role": "agent", "text": REFUSED})).is_err());
}
