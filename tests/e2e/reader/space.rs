//! The life of the reader's space in Ego, with every creation counted.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::reader_space_fake::{FakeEgo, answer, read};
use crate::support::mcp_client::Mcp;

const UNSURE: &str = "source_reader_space_unavailable: ";
const NOT_OWNED: &str = "source_reader_not_agent_owned: ";

#[test]
fn a_space_is_made_at_the_first_valid_call_and_finished_at_the_end() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut idle = ego.reader();
    let refusal = answer(&idle.tool("read_public_url", json!({"url": "https://localhost/"})));
    assert_eq!(refusal["error"], "source_origin_not_authorized");
    assert_eq!(ego.close(idle), "");

    let mut reader = ego.holder();
    assert_eq!(ego.step(&mut reader), "ok: goto 2");
    ego.edit(|state| {
        let name = state["spaces"][1]["name"].as_str().unwrap();
        let nonce = name.strip_prefix("LoopX public-source reader ").unwrap();
        assert!(nonce.len() == 32 && u128::from_str_radix(nonce, 16).is_ok(), "{name}");
    });
    assert_eq!(ego.close(reader), "finish 2");
}

#[test]
fn two_processes_never_share_a_space() {
    let Some(ego) = FakeEgo::new() else { return };
    let (mut first, mut second) = (ego.holder(), ego.reader());
    // Ego restarts, and gives the first reader's number to the second.
    ego.lose_spaces();
    ego.edit(|state| state["last"] = 1.into());
    assert_eq!(ego.step(&mut second), "ok: create 2, goto 2");
    assert_eq!(ego.step(&mut first), UNSURE);
    assert_eq!(ego.close(first), "");
    let mut third = ego.reader();
    assert_eq!(ego.step(&mut third), "ok: create 3, goto 3");
    assert_eq!([ego.close(second), ego.close(third)], ["finish 2", "finish 3"]);
}

#[test]
fn a_confirmed_absence_is_replaced_once_a_call() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    ego.lose_spaces();
    ego.tricks(json!([{}, {"vanish": true}]));
    assert_eq!(ego.step(&mut reader), "browser_read_failed: create 3");
    assert_eq!(ego.step(&mut reader), "ok: create 4, goto 4");
    for (trick, id) in [
        json!({"at": "open", "code": "EGO_TASK_SPACE_NOT_FOUND", "message": "reworded"}),
        json!({"exitZero": true, "stderr": true}),
        json!({"instead": "Task space not found: 6", "exitZero": true}),
        json!({"instead": "reworded (EGO_TASK_SPACE_NOT_FOUND)"}),
    ]
    .into_iter()
    .zip(5..)
    {
        ego.lose_spaces();
        ego.tricks(json!([trick]));
        assert_eq!(ego.step(&mut reader), format!("ok: create {id}, goto {id}"), "{trick}");
    }
    ego.lose_spaces();
    assert_eq!(ego.close(reader), "");
}

#[test]
fn nothing_else_passes_for_an_absence() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let pose = "SECRET\nEGO_TASK_SPACE_NOT_FOUND\ntask space not found: 2";
    for (trick, expected) in [
        (
            json!({"at": "open", "code": "EGO_BROWSER_UNAVAILABLE", "message": pose}),
            "browser_read_failed: ",
        ),
        (
            json!({"instead": "EGO_BROWSER_UNAVAILABLE: task space not found: 2"}),
            "browser_read_failed: ",
        ),
        (json!({"instead": "task space not found: 22"}), "browser_read_failed: "),
        (
            json!({"instead": "x\n[ego-browser:pages] task space not found: 2"}),
            "browser_read_failed: ",
        ),
        (json!({"at": "evaluate", "message": pose}), "browser_read_failed: goto 2"),
        (json!({"at": "evaluate", "message": pose, "mute": true}), "browser_read_failed: goto 2"),
        (json!({"forge": {"outcome": "missing"}}), "browser_read_result_invalid: goto 2"),
        (json!({"text": json!(pose.replace("SECRET", "")).to_string()}), "ok: goto 2"),
    ] {
        ego.tricks(json!([trick]));
        assert_eq!(ego.step(&mut reader), expected, "{trick}");
    }
}

#[test]
fn a_lost_receipt_is_looked_up_and_never_made_again() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.reader();
    ego.tricks(json!([{"at": "receipt", "message": "SECRET"}]));
    assert_eq!(ego.step(&mut reader), format!("{UNSURE}create 2"));
    let mut own = Value::Null;
    ego.edit(|state| own = state["spaces"][1].clone());
    let with = |key: &str, value: Value| {
        let mut space = own.clone();
        space[key] = value;
        space
    };
    for spaces in [
        json!([]),
        json!([own, with("id", 3.into())]),
        json!([with("createdBy", "user".into())]),
        json!([with("ownership", "agentDelegatedToUser".into())]),
        json!([with("ownership", Value::Null)]),
        json!([with("id", 0.into())]),
    ] {
        ego.edit(|state| state["spaces"] = spaces.clone());
        assert_eq!(ego.step(&mut reader), UNSURE, "{spaces}");
    }
    ego.edit(|state| state["spaces"] = json!([own]));
    assert_eq!(ego.step(&mut reader), "ok: goto 2");
}

#[test]
fn a_space_without_a_receipt_is_still_finished() {
    let Some(ego) = FakeEgo::new() else { return };
    for (trick, deeds) in [
        (json!({"mute": true}), ["create 2", "finish 2"]),
        (json!({"double": true}), ["create 3", "finish 3"]),
        (json!({"at": "open", "message": "SECRET"}), ["", ""]),
    ] {
        let mut reader = ego.reader();
        ego.tricks(json!([trick]));
        assert_eq!(ego.step(&mut reader), format!("{UNSURE}{}", deeds[0]));
        assert_eq!(ego.close(reader), deeds[1]);
    }
}

#[test]
fn a_creation_that_never_started_is_tried_again() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.reader();
    fs::rename(ego.home.path("ego/v1"), ego.home.path("ego/away")).unwrap();
    assert_eq!(ego.step(&mut reader), "source_reader_not_configured: ");
    fs::rename(ego.home.path("ego/away"), ego.home.path("ego/v1")).unwrap();
    ego.home.set_mode("ego/v1", 0o644);
    assert_eq!(ego.step(&mut reader), "browser_read_unavailable: ");
    ego.home.set_mode("ego/v1", 0o755);
    ego.tricks(json!([{"at": "list", "code": "EGO_BROWSER_UNAVAILABLE", "message": "SECRET"}]));
    assert_eq!(ego.step(&mut reader), "browser_read_unavailable: ");
    assert_eq!(ego.step(&mut reader), "ok: create 2, goto 2");
}

#[test]
fn a_space_under_the_users_control_is_left_alone() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    let give = |owner: &str| ego.edit(|state| state["spaces"][1]["ownership"] = owner.into());
    give("agentDelegatedToUser");
    assert_eq!(ego.step(&mut reader), NOT_OWNED);
    give("agent");
    assert_eq!(ego.step(&mut reader), "ok: goto 2");
    for (step, code) in
        [("goto", "USER_IN_CONTROL"), ("wait", "INACTIVE"), ("evaluate", "INACTIVE")]
    {
        // Ego's text must not turn a stop into a readiness timeout.
        let (code, message) =
            (format!("EGO_TASK_SPACE_{code}"), "page.waitForFunction timed out after 1ms");
        ego.tricks(json!([{"at": step, "code": code, "message": message, "hang": true, "exitZero": step == "wait"}]));
        assert_eq!(ego.step(&mut reader), format!("{NOT_OWNED}goto 2"));
        ego.assert_nothing_left();
    }
    give("user");
    assert_eq!(ego.close(reader), "");
}

#[test]
fn a_lost_page_or_a_changed_program_permits_no_replacement() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut reader = ego.holder();
    ego.edit(|state| state["spaces"][1]["pages"] = json!([]));
    assert_eq!(ego.step(&mut reader), "source_reader_page_lost: ");
    // Do what the hint advises.
    ego.lose_spaces();
    assert_eq!(ego.step(&mut reader), "ok: create 3, goto 3");

    fs::hard_link(ego.home.path("ego/v1"), ego.home.path("ego/v2")).unwrap();
    fs::remove_file(ego.home.path("ego-browser")).unwrap();
    ego.home.link("ego-browser", ego.home.path("ego/v2"));
    assert_eq!(ego.step(&mut reader), UNSURE);
    assert_eq!(ego.close(reader), "finish 3");
}

#[test]
fn a_fixed_space_is_never_made_replaced_or_finished() {
    let Some(ego) = FakeEgo::new() else { return };
    let mut command = ego.command("reader", "1");
    command.env("LOOPX_EGO_READ_PAGE", "p2");
    let mut reader = Mcp::start(command);
    assert_eq!(ego.step(&mut reader), NOT_OWNED);
    ego.edit(|state| state["spaces"][0]["ownership"] = "agent".into());
    assert_eq!(ego.step(&mut reader), "ok: goto 1");
    ego.edit(|state| state["spaces"][0]["pages"] = json!(["p1"]));
    assert_eq!(ego.step(&mut reader), "browser_read_failed: ");
    ego.edit(|state| state["spaces"][0]["id"] = 9.into());
    let failure = read(&mut reader);
    assert_eq!(
        (&failure["error"], &failure["exit_code"]),
        (&json!("browser_read_failed"), &json!(1))
    );
    ego.edit(|state| state["spaces"][0]["id"] = 1.into());
    assert_eq!(ego.close(reader), "");
}

#[test]
fn the_check_lists_spaces_without_making_or_naming_one() {
    let Some(ego) = FakeEgo::new() else { return };
    for (space, trick, code, said) in [
        ("auto", json!({}), 0, "Ego answers"),
        ("1", json!({}), 1, "does not have control of space 1"),
        ("2", json!({}), 1, "Ego has no space 2"),
        ("first", json!({}), 1, "neither `auto` nor a positive integer"),
        ("auto", json!({"at": "list", "message": "SECRET", "exitZero": true}), 1, "exit code 1"),
        ("auto", json!({"mute": true}), 1, "does not answer as Ego does"),
    ] {
        ego.tricks(json!([trick]));
        let text = ego.home.run(&mut ego.command("reader --check", space)).exits(code).transcript();
        assert!(text.contains(said) && !text.contains("SECRET"), "{text}");
    }
    assert_eq!(ego.deeds(), "");
    ego.assert_nothing_left();
}
