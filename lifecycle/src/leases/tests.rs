//! What time does to leases and monitors, by a clock that the test sets.

use jiff::{SignedDuration, Timestamp};
use loopx_platform::UserDirs;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::{Goal, LeaseStatus};
use crate::{Code, Lifecycle, Location, Result};

struct Bench {
    lifecycle: Lifecycle,
    _folder: TempDir,
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_900_000_000 + seconds).unwrap()
}

/// A request about `todo`, with `fields` besides.
fn on<T: DeserializeOwned>(todo: &str, mut fields: Value) -> T {
    (fields["goal_id"], fields["todo_id"]) = (json!("demo"), json!(todo));
    serde_json::from_value(fields).unwrap()
}

fn refusal<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|error| error.code)
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::choose(&UserDirs::default(), Some(folder.path())).unwrap();
        let mut goal = Goal::new("demo".parse().unwrap(), folder.path().to_owned(), time(0));
        goal.agents = ["alice", "bob"].map(|name| name.parse().unwrap()).into();
        let mut bench = Self { lifecycle: Lifecycle::new(location, None), _folder: folder };
        let stored = bench.at(time(0)).write("bootstrap", false, |_, changes| {
            changes.goal = Some(goal.clone());
            Ok(())
        });
        stored.unwrap();
        bench
    }

    fn at(&mut self, now: Timestamp) -> &Lifecycle {
        self.lifecycle.clock = std::sync::Arc::new(move || now);
        &self.lifecycle
    }

    fn add(&self, mut fields: Value) -> String {
        (fields["goal_id"], fields["role"]) = (json!("demo"), json!("agent"));
        let added = self.lifecycle.add_todo(&serde_json::from_value(fields).unwrap()).unwrap();
        added.write.todo_id.to_string()
    }

    /// A todo that alice has leased, with `src/**`, for the first minute.
    fn leased(&self) -> String {
        let todo = self.add(json!({"text": "Edit the lexer"}));
        let terms = json!({
            "owner": "alice", "idempotency_key": "a", "write_scopes": ["src/**"], "ttl_seconds": 60
        });
        self.lifecycle.acquire_lease(&on(&todo, terms)).unwrap();
        todo
    }
}

#[test]
fn a_lease_binds_until_the_instant_of_its_expiry() {
    let mut bench = Bench::new();
    let (todo, other) = (bench.leased(), bench.add(json!({"text": "Edit the AST"})));
    let bob = json!({
        "owner": "bob", "idempotency_key": "b", "write_scopes": ["src/ast.rs"], "dry_run": true
    });
    let claim = json!({"claimed_by": "bob", "dry_run": true});
    let renewal =
        json!({"owner": "alice", "idempotency_key": "a", "expected_version": 1, "dry_run": true});
    let mut transfer = renewal.clone();
    (transfer["new_owner"], transfer["new_idempotency_key"]) = (json!("bob"), json!("b"));
    let proof = json!({"claimed_by": "alice", "task_lease_idempotency_key": "a", "dry_run": true});

    for (now, is_live) in [(time(60) - SignedDuration::from_micros(1), true), (time(60), false)] {
        let lifecycle = bench.at(now);
        let seen = lifecycle.inspect_lease(&on(&todo, json!({}))).unwrap();
        let status = if is_live { LeaseStatus::Active } else { LeaseStatus::Expired };
        assert_eq!((seen.active, seen.lease.unwrap().status), (is_live, status));
        let others = [
            refusal(lifecycle.acquire_lease(&on(&todo, bob.clone()))),
            refusal(lifecycle.claim_todo(&on(&todo, claim.clone()))),
            refusal(lifecycle.acquire_lease(&on(&other, bob.clone()))),
        ];
        let codes = [Code::TodoLeaseConflict, Code::TodoLeaseConflict, Code::WriteScopeConflict];
        assert_eq!(others, codes.map(|code| is_live.then_some(code)));
        let owners = [
            refusal(lifecycle.renew_lease(&on(&todo, renewal.clone()))),
            refusal(lifecycle.transfer_lease(&on(&todo, transfer.clone()))),
            refusal(lifecycle.complete_todo(&on(&todo, proof.clone()))),
        ];
        assert_eq!(owners, [(!is_live).then_some(Code::LeaseNotActive); 3]);
    }
}

#[test]
fn a_renewal_counts_from_now_and_its_retry_adds_no_time() {
    let mut bench = Bench::new();
    let terms =
        json!({"owner": "alice", "idempotency_key": "a", "expected_version": 1, "ttl_seconds": 60});
    let request = on(&bench.leased(), terms);
    for now in [50, 100] {
        assert_eq!(bench.at(time(now)).renew_lease(&request).unwrap().lease.expires_at, time(110));
    }
    assert_eq!(refusal(bench.at(time(110)).renew_lease(&request)), Some(Code::LeaseNotActive));
}

#[test]
fn an_expired_lease_is_taken_over_in_a_new_epoch() {
    let mut bench = Bench::new();
    let todo = bench.leased();
    let lifecycle = bench.at(time(60));
    let release = |dry_run| {
        let terms = json!({
            "owner": "alice", "idempotency_key": "a", "expected_version": 1, "dry_run": dry_run
        });
        refusal(lifecycle.release_lease(&on(&todo, terms)))
    };
    assert_eq!(release(true), None);
    let bob = json!({"owner": "bob", "idempotency_key": "b"});
    let lease = lifecycle.acquire_lease(&on(&todo, bob)).unwrap().lease;
    assert_eq!((lease.version, lease.lease_epoch, lease.expires_at), (2, 2, time(60 + 2700)));
    assert_eq!(release(false), Some(Code::LeaseCasMismatch));
}

#[test]
fn a_monitor_recurs_until_it_would_be_due_after_its_end() {
    let mut bench = Bench::new();
    let monitor = bench.add(json!({
        "text": "Watch CI", "task_class": "continuous_monitor", "cadence": "100s",
        "expires_at": time(310)
    }));
    let request = on(&monitor, json!({"claimed_by": "alice", "evidence": "Still green"}));
    for (now, due, is_replay) in [(10, 110, false), (109, 110, true), (110, 210, false)] {
        let result = bench.at(time(now)).complete_todo(&request).unwrap();
        assert_eq!((result.rescheduled, result.idempotent_replay), (true, is_replay), "at {now}");
        assert_eq!(result.write.todo.detail.next_due_at, Some(time(due)));
    }
    assert!(bench.at(time(210)).complete_todo(&request).unwrap().completed);
}
