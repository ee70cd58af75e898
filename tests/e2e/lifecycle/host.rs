//! `start-goal`, `heartbeat-prompt` and `agent-onboard`.

use serde_json::{Value, json};

use crate::fixtures::bundle::{BUNDLED, INSTALL};
use crate::support::home::Home;
use crate::support::tree::untouched;

const ARK: &str = "--host-surface ark-managed-agent --available-capability network";
const START: &str = "start-goal --execute --goal-text Ship";

fn steps(result: &Value) -> &[Value] {
    result["guided_transaction"]["ordered_steps"].as_array().unwrap()
}

fn open_texts(home: &Home) -> Vec<Value> {
    let list = home.json("todo list", 0);
    let open = list["todos"].as_array().unwrap().iter().filter(|todo| todo["status"] == "open");
    open.map(|todo| todo["text"].clone()).collect()
}

#[test]
fn a_plan_writes_nothing_and_its_steps_do_what_execute_does() {
    let text = "--fix it's \"$HOME\" `now`; 修";
    let line = format!("start-goal --guided {ARK} --goal-text {}", shlex::try_quote(text).unwrap());
    for by_steps in [true, false] {
        let home = Home::new();
        let plan = home.json(&line, 0);
        assert_eq!(home.files(""), [""; 0]);
        assert_eq!(plan["goal_text"], text);
        let rest = if by_steps { plan } else { home.paste(&plan["execute_command"]) };
        let guard = steps(&rest)
            .iter()
            .map(|step| home.paste(&step["command"]))
            .fold(Value::Null, |_, last| last);
        assert_eq!(guard["agent_lane_next_action"]["text"], format!("[P1] {text}"));
        assert_eq!(guard["agent_lane_next_action"]["agent_id"], "ark-managed-agent");
        let continuation = &guard["scheduler_hint"]["goal_runtime_continuation"];
        assert_eq!(continuation["disposition"], "continue_now");
        let actions = guard["interaction_contract"]["cli_channel"]["next_cli_actions"].to_string();
        assert!(actions.contains("--available-capability network"), "{actions}");
        assert_eq!(home.json("bootstrap", 0)["objective"], text);
        assert_eq!(home.json(&line, 0)["changed"], false);
    }
}

#[test]
fn a_repeat_changes_nothing_until_the_goal_has_ended() {
    let home = Home::new();
    let first = home.json(START, 0)["todo_id"].take();
    let before = untouched(&home.path(""));
    assert_eq!(home.json(START, 0)["todo_id"], first);
    assert_eq!(untouched(&home.path("")), before);

    let complete = |id: &Value, flag: &str| {
        home.json(
            &format!("todo complete --todo-id {id} --claimed-by agent --evidence Ok {flag}"),
            0,
        )
    };
    let next = complete(&first, "--next-agent-todo Polish");
    assert_eq!(home.json(START, 0)["changed"], false);
    assert_eq!(open_texts(&home), ["[P1] Polish"]);

    complete(&next["next_todos"][0]["todo_id"], "--no-follow-up");
    assert_ne!(home.json(START, 0)["todo_id"], first);
    assert_eq!(open_texts(&home), ["[P1] Ship"]);
}

#[test]
fn a_second_task_joins_the_goal_that_is_named_and_says_what_holds_it() {
    let home = Home::new();
    assert_eq!(home.json(START, 0)["guided_transaction"]["blocked_by"], Value::Null);
    home.json("configure-goal --quota-compute 0 --execute", 0);
    let goal = home.json("registry", 0)["goals"][0]["id"].take();
    let second =
        home.json(&format!("start-goal --execute --goal-id {goal} --goal-text Document"), 0);
    assert_eq!(second["guided_transaction"]["blocked_by"], "paused");
    assert_eq!(open_texts(&home), ["[P1] Ship", "[P1] Document"]);
    assert_eq!(home.json("bootstrap", 0)["objective"], "Ship");
}

#[test]
fn a_refused_task_leaves_no_goal() {
    let home = Home::new();
    let result = home.json("start-goal --execute --goal-text 'Read /home/someone/notes'", 1);
    assert_eq!(result["error_code"], "boundary_violation");
    assert_eq!(home.files(""), [""; 0]);
}

#[test]
fn prompts_fit_with_the_longest_ids_and_differ_only_in_the_preamble() {
    let home = Home::new();
    let agent = format!("--agent-id {}", "agent.".repeat(33) + "xx");
    home.json(&format!("{START} {agent} --goal-id {}", "goal.".repeat(40)), 0);
    let prompt =
        |flags: &str, code| home.json(&format!("heartbeat-prompt --thin {agent} {flags}"), code);
    let [ark, codex] = ["ark_managed_agent_goal", "codex_cli"].map(|profile| {
        let prompt = prompt(&format!("--runtime-profile {profile}"), 0);
        let body = prompt["task_body"].as_str().unwrap();
        assert!(body.chars().count() <= 4000);
        assert!(body.contains(prompt["quota_guard_command"].as_str().unwrap()));
        assert_eq!(home.paste(&prompt["quota_guard_command"])["should_run"], true);
        assert_eq!(prompt["host_contract"].is_object(), profile != "codex_cli");
        body.split_once("\n\n")
            .map(|(preamble, policy)| [preamble, policy].map(str::to_owned))
            .unwrap()
    });
    assert_ne!(ark[0], codex[0]);
    assert_eq!(ark[1], codex[1]);

    let many: Vec<_> = (0..200).map(|n| format!("--available-capability tool{n}")).collect();
    assert_eq!(prompt(&many.join(" "), 1)["error_code"], "invalid_request");
}

#[test]
fn every_reference_in_the_host_contract_leads_to_a_key_of_the_guard() {
    let home = Home::new();
    home.json("bootstrap", 0);
    home.json("register-agent --agent-id a --execute", 0);
    home.json("todo add --role agent --text Fetch --required-capability network", 0);
    let prompt =
        home.json("heartbeat-prompt --agent-id a --runtime-profile ark_managed_agent_goal", 0);
    let guard = home.paste(&prompt["quota_guard_command"]);
    let contract = prompt["host_contract"].to_string();
    let paths: Vec<_> =
        contract.split('"').filter_map(|text| text.strip_prefix("quota_should_run")).collect();
    assert_eq!(paths.len(), 6);
    for path in paths {
        assert!(guard.pointer(&path.replace('.', "/")).is_some(), "{path}");
    }
}

#[test]
fn onboarding_reads_back_what_is_missing_and_writes_nothing() {
    let home = Home::new();
    let onboard = || {
        let before = untouched(&home.path(""));
        let mut command = home.loopx_command("--json agent-onboard --agent-type ark-managed-agent");
        let run = home.run(command.env("LOOPX_SKILLS_DIR", home.path("skills")));
        assert_eq!(untouched(&home.path("")), before);
        let result = run.json(0);
        let scratch = home.path("").parent().unwrap().file_name().unwrap().to_owned();
        assert!(!result.to_string().contains(scratch.to_str().unwrap()), "{result:#}");
        result
    };
    let first = onboard();
    assert_eq!(first["host_loop_activation"]["activation_allowed"], false);
    assert_eq!(first["skill_delivery"]["filesystem_readback"]["missing_skill_ids"], json!(BUNDLED));
    for step in first["host_loop_activation"]["missing_steps"].as_array().unwrap() {
        home.paste(&step["command"]);
    }
    home.json(&format!("{INSTALL} --skills-dir skills --host-surface ark-managed-agent"), 0);

    let second = onboard();
    assert_eq!(second["host_loop_activation"]["activation_allowed"], true);
    assert_eq!(second["skill_delivery"]["filesystem_readback"]["ready"], true);
    let prompt = home.paste(&second["host_loop_activation"]["activation_input_command"]);
    assert_eq!(prompt["quota_guard_command"], second["commands"]["quota_guard"]);
    home.paste(&second["commands"]["status"]);
}
