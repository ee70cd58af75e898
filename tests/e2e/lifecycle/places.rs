//! Which database and which project a command means, and living beside the Python LoopX's state.

use std::process::Command;

use serde_json::Value;

use crate::lifecycle::store::{FILE_NAME, database};
use crate::support::home::Home;
use crate::support::tree::untouched;

fn goals(home: &Home, command: &mut Command) -> String {
    let result = home.run(command.args(["--json", "registry"])).json(0);
    result["goals"].as_array().unwrap().iter().map(|goal| goal["id"].as_str().unwrap()).collect()
}

fn inside(home: &Home, folder: &str, line: &str, code: i32) -> Value {
    home.run(home.loopx_command(line).arg("--json").current_dir(home.path(folder))).json(code)
}

#[test]
fn a_root_a_registry_or_the_variable_chooses_a_separate_database() {
    let home = Home::new();
    home.json("bootstrap --goal-id usual", 0);
    home.json("--runtime-root 'a b/deep' bootstrap --goal-id rooted", 0);
    home.json("--registry c/registry.json bootstrap --goal-id listed", 0);
    assert_eq!(home.files("a b/deep"), [FILE_NAME]);
    assert_eq!(home.files("c"), [FILE_NAME]);
    for (flags, variable, goal) in [
        ("", "", "usual"),
        ("--runtime-root c", "", "listed"),
        ("", "c/registry.json", "listed"),
        ("--registry 'a b/deep/any.json'", "c/registry.json", "rooted"),
        ("--runtime-root 'a b/deep' --registry c/registry.json", "", "rooted"),
    ] {
        let mut command = home.loopx_command(flags);
        assert_eq!(goals(&home, command.env("LOOPX_REGISTRY", variable)), goal, "{flags}");
    }
}

#[test]
fn a_printed_command_stays_with_the_chosen_database() {
    let home = Home::new();
    home.json("--runtime-root 'a b' bootstrap --goal-id rooted", 0);
    let refusal = home.json("--runtime-root 'a b' todo list --goal-id other", 1);
    assert_eq!(home.paste(&refusal["hint_command"])["goals"][0]["id"], "rooted");
}

#[test]
fn the_references_places_mean_the_default_database() {
    let home = Home::new();
    for (goal, flags) in [
        ("a", "--runtime-root .loopx"),
        ("b", "--runtime-root .codex/loopx"),
        ("c", "--registry .codex/loopx/registry.global.json"),
        ("d", "--registry project/.loopx/registry.json"),
        ("e", "--runtime-root .codex/./loopx/goals"),
    ] {
        home.json(&format!("{flags} bootstrap --goal-id {goal}"), 0);
    }
    assert_eq!(goals(&home, &mut home.loopx_command("")), "abcde");
    assert!(database(&home).is_file() && home.files("").len() == 1);
    assert!(!home.has(".loopx") && !home.has(".codex") && !home.has("project"));
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_into_the_references_state() {
    let home = Home::new();
    home.write("moved/registry.global.json", "{}");
    home.link(".loopx", home.path("moved"));
    home.link("alias", home.path(".loopx"));
    for root in ["moved", "alias", "alias/new"] {
        home.json(&format!("--runtime-root {root} bootstrap --goal-id demo"), 0);
    }
    assert_eq!(home.files("moved"), ["registry.global.json"]);
}

#[test]
fn a_goal_that_only_the_reference_knows_is_told_apart() {
    for registry in [
        ".loopx/registry.global.json",
        ".codex/loopx/registry.global.json",
        "p/.loopx/registry.json",
    ] {
        let home = Home::new();
        home.write("p/src/main.rs", "");
        home.write(registry, r#"{"goals": [{"id": "theirs", "status": "active"}]}"#);
        let before = untouched(&home.path(""));
        let code = |goal| {
            let line = format!("quota should-run --goal-id {goal} --agent-id ann");
            inside(&home, "p/src", &line, 1)["error_code"].clone()
        };
        assert_eq!([code("theirs"), code("nobodys")], ["reference_goal", "goal_not_found"]);
        assert_eq!(untouched(&home.path("")), before);
    }
}

#[cfg(unix)]
#[test]
fn worktrees_share_their_repositorys_goal_and_a_nested_repository_does_not() {
    if crate::support::needs::need_to_run(Command::new("git").arg("--version")).is_none() {
        return;
    }
    let home = Home::new();
    home.sh("git init -q main && cd main && mkdir src && git init -q nested &&
         git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first &&
         git worktree add -q ../side && git worktree add -q ../third && ln -s main ../alias")
        .exits(0);
    assert_eq!(inside(&home, "side", "bootstrap", 0)["goal_id"], "main-goal");
    for folder in ["main", "main/src", "third", "alias"] {
        let again = inside(&home, folder, "bootstrap", 0);
        assert!(again["goal_id"] == "main-goal" && again["changed"] == false, "{folder}");
        inside(&home, folder, "todo list", 0);
    }
    for folder in ["", "main/nested"] {
        assert_eq!(inside(&home, folder, "todo list", 1)["error_code"], "goal_required");
    }
}

#[cfg(unix)]
mod beside_the_reference {
    use super::*;
    use crate::fixtures::python_loopx::PythonLoopx;
    use crate::lifecycle::store::writes;
    use crate::support::peers::Peers;

    #[test]
    fn its_state_is_as_before_after_every_write_of_ours_and_it_still_works() {
        let Some(peers) = Peers::find() else { return };
        let home = Home::new();
        let theirs = PythonLoopx::new(peers, &home);
        theirs.json("bootstrap --project . --goal-id demo --objective Theirs");
        theirs.json("register-agent --goal-id demo --agent-id ann --execute");
        theirs.json("todo add --goal-id demo --role agent --text Theirs");
        let state = || [".loopx", "p"].map(|folder| untouched(&home.path(folder)));
        let before = state();

        let ours = |line: &str, code| {
            inside(&home, "p", &format!("--runtime-root ../.loopx {line}"), code)
        };
        assert_eq!(ours("todo list --goal-id demo", 1)["error_code"], "reference_goal");
        ours("bootstrap --goal-id demo", 0);
        ours("register-agent --agent-id ann --agent-id bob --execute", 0);
        let added = ours("todo add --role agent --text Ours", 0);
        for write in writes(added["todo_id"].as_str().unwrap()) {
            ours(&write, 0);
        }
        assert!(state() == before && !home.has(".codex"));

        assert_eq!(
            theirs.json("register-agent --goal-id demo --agent-id bob --execute")["written"],
            true
        );
        let decision = theirs.json("quota should-run --goal-id demo --agent-id ann");
        assert_eq!(decision["agent_lane_next_action"]["text"], "[P1] Theirs");
    }
}
