use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Asker, Verdict, decide};
use crate::model::quota::Quota;
use crate::model::{
    Ending, Frontier, Goal, Lease, LeaseStatus, Priority, Role, Spend, TaskClass, Todo, TodoDetail,
    TodoStatus,
};
use crate::{AgentId, Label};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const DAY: i64 = 24 * 3600;

fn at(seconds: i64) -> Timestamp {
    NOW + SignedDuration::from_secs(seconds)
}

fn name<T: std::str::FromStr<Err = crate::Error>>(text: &str) -> T {
    text.parse().unwrap()
}

/// A goal of `alice` and `bob` with two slots a day, after a list of steps such as `work by=bob`.
fn frontier(steps: &str) -> Frontier {
    let mut goal = Goal::new(name("goal"), "project".into(), NOW);
    goal.agents = [name("alice"), name("bob")].into();
    goal.quota.slot_minutes = 720;
    let mut frontier = Frontier { goal, todos: Vec::new(), leases: Vec::new(), spends: Vec::new() };
    for word in steps.split_whitespace() {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let class = match key {
            "work" => Some((Role::Agent, TaskClass::Advancement)),
            "monitor" => Some((Role::Agent, TaskClass::Monitor)),
            "blocker" => Some((Role::Agent, TaskClass::Blocker)),
            "gate" => Some((Role::User, TaskClass::UserGate)),
            "action" => Some((Role::User, TaskClass::UserAction)),
            _ => None,
        };
        match (class, key) {
            (Some((role, task_class)), _) => frontier.todos.push(Todo {
                todo_id: name(&format!("t{}", frontier.todos.len())),
                role,
                text: "[P1] Text".into(),
                priority: Priority::P1,
                status: TodoStatus::Open,
                task_class,
                created_at: NOW,
                detail: TodoDetail::default(),
            }),
            (_, "paused") => frontier.goal.quota.compute_percent = 0,
            (_, "closed") => frontier.goal.ending = Some(Ending::Closed),
            (_, "unplanned") => frontier.goal.ending = Some(Ending::Unplanned),
            (_, "held") => drop(frontier.goal.holds.insert(name("release"), name("Not yet"))),
            (_, "spent") => {
                frontier.spends.push(Spend { at: at(value.parse().unwrap()), slots: 1 })
            }
            _ => amend(&mut frontier, key, value),
        }
    }
    frontier.spends.sort_by_key(|spend| spend.at);
    frontier
}

/// Changes the last todo.
fn amend(frontier: &mut Frontier, key: &str, value: &str) {
    let todo = frontier.todos.last_mut().unwrap();
    let time = || at(value.parse().unwrap());
    match key {
        "by" => todo.detail.claimed_by = Some(name(value)),
        "blocks" => todo.detail.blocks_agent = Some(name(value)),
        "guards" => todo.detail.unblocks_todo_id = Some(name(value)),
        "needs" => drop(todo.detail.required_capabilities.insert(name(value))),
        "kind" => todo.detail.action_kind = Some(name(value)),
        "target" => todo.detail.target_key = Some(name(value)),
        "binding" => todo.detail.capability_binding_ref = Some(name(value)),
        "note" => {
            (todo.detail.note, todo.detail.evidence, todo.text) =
                (Some(name(value)), Some(name(value)), value.into())
        }
        "due" => todo.detail.next_due_at = Some(time()),
        "expires" => todo.detail.expires_at = Some(time()),
        "urgent" => todo.priority = Priority::P0,
        "blocked" => todo.status = TodoStatus::Blocked,
        "deferred" => todo.status = TodoStatus::Deferred,
        "bobs-lease" => frontier.leases.push(Lease {
            goal_id: name("goal"),
            todo_id: todo.todo_id.clone(),
            owner: name("bob"),
            idempotency_key: name("key"),
            version: 1,
            lease_epoch: 1,
            last_step: None,
            status: LeaseStatus::Active,
            write_scopes: Vec::new(),
            acquired_at: NOW,
            expires_at: time(),
        }),
        _ => panic!("unknown step `{key}`"),
    }
}

/// The verdict for alice, who has declared `git`; her todo; and the wait in seconds.
fn told(frontier: &Frontier, now: Timestamp) -> (Verdict, Option<String>, Option<i64>, String) {
    let (alice, capabilities): (AgentId, BTreeSet<Label>) = (name("alice"), [name("git")].into());
    let decision = decide(
        frontier,
        &Asker { agent: Some(&alice), capabilities: &capabilities, todo: None },
        now,
    );
    let wait = decision.recheck_at.map(|at| at.duration_since(now).as_secs());
    (
        decision.verdict,
        decision.todo.map(|todo| todo.todo_id.to_string()),
        wait,
        decision.identity(),
    )
}

#[test]
fn each_frontier_gets_its_verdict() {
    let table = "
        | Deliver
        work | Deliver t0
        work work urgent | Deliver t1
        work urgent work by=alice | Deliver t1
        work paused gate | Paused
        closed | Terminal
        closed monitor expires=0 | Terminal
        closed action | Waiting 1800
        closed work | Deliver t0
        work gate | Gated 1800
        work held | Gated 1800
        work gate blocks=bob | Deliver t0
        work gate monitor due=90 | Gated 90
        work action | Deliver t0
        unplanned | Replan
        unplanned monitor due=60 | Replan
        unplanned work blocked | Waiting 1800
        work needs=git | Deliver t0
        work needs=network | RepairCapability t0
        work needs=network work | Deliver t1
        work needs=credentials needs=network | Waiting 1800
        monitor due=600 work | Deliver t1
        monitor due=0 | Deliver t0
        monitor due=1 | MonitorQuiet 1
        monitor due=7201 monitor due=7200 | MonitorQuiet 7200
        monitor due=999999 | MonitorQuiet 86400
        monitor due=600 work deferred | Waiting 600
        work by=bob | Waiting 1800
        work bobs-lease=45 monitor due=46 | Waiting 45
        work bobs-lease=0 | Deliver t0
        work blocker blocks=alice | Waiting 1800
        work blocker blocks=bob | Deliver t0
        work blocker guards=t0 | Waiting 1800
        work spent=-10 spent=-86399 | Throttled 1
        work spent=-10 spent=-86400 | Deliver t0
        work spent=-86390 spent=-86380 spent=-5 | Throttled 20
        work spent=-10 spent=-20 monitor due=30 | Throttled 30
        unplanned spent=-10 spent=-20 | Throttled 86380
        work needs=network spent=-10 spent=-20 | Throttled 86380";
    for row in table.trim().lines() {
        let (steps, expected) = row.split_once("| ").unwrap();
        let (verdict, todo, wait, _) = told(&frontier(steps), NOW);
        let words: Vec<_> = [Some(format!("{verdict:?}")), todo, wait.map(|wait| wait.to_string())]
            .into_iter()
            .flatten()
            .collect();
        assert_eq!(words.join(" "), expected, "{steps}");
    }
}

#[test]
fn the_identity_follows_the_work_and_nothing_else() {
    let identity = |steps: &str| told(&frontier(&format!("work {steps}")), NOW).3;
    for same in ["", "note=Halfway", "urgent", "work", "monitor due=60", "action", "spent=-5"] {
        assert_eq!(identity(same), identity(""), "{same}");
    }
    let others = [
        "",
        "by=alice",
        "kind=review",
        "target=review",
        "binding=review",
        "work urgent",
        "gate",
        "blocked",
        "needs=network",
    ];
    assert_eq!(others.map(identity).into_iter().collect::<BTreeSet<_>>().len(), others.len());
}

#[test]
fn random_frontiers_keep_the_rules() {
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut steps = String::from(["work", "monitor"][random.usize(..2)]);
        for _ in 0..random.usize(..8) {
            let (future, past) = (random.i64(-100..2 * DAY), random.i64(-DAY - 100..0));
            let choices = format!(
                "work work monitor blocker action gate unplanned closed by=alice by=bob blocked deferred needs=network \
                 guards=t0 due={future} due={future} expires={future} bobs-lease={future} spent={past} spent={past}"
            );
            steps = format!(
                "{steps} {}",
                random.choice(choices.split_whitespace().collect::<Vec<_>>()).unwrap()
            );
        }
        let frontier = frontier(&steps);
        let (verdict, todo, wait, _) = told(&frontier, NOW);
        assert_eq!(wait.is_some(), !verdict.runs() && !verdict.is_final(), "{steps}");
        assert!(!verdict.runs() || Quota::of(&frontier, NOW).slots_left() > 0, "{steps}");
        if let Some(todo) = frontier.todos.iter().find(|it| Some(it.todo_id.to_string()) == todo) {
            assert!(
                todo.status == TodoStatus::Open && todo.detail.claimed_by != Some(name("bob")),
                "{steps}"
            );
        }
        // Sleeping until the recheck misses nothing.
        if let Some(wait) = wait {
            assert!((1..=DAY).contains(&wait), "{steps}");
            for later in [wait - 1, random.i64(0..wait)] {
                assert_eq!(told(&frontier, at(later)).0, verdict, "{steps}, after {later} s");
            }
        }
    }
}
