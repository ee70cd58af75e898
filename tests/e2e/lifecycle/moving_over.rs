//! Coming from the `loopx` Python package: its goals, its printed commands, and its slash commands.

use serde_json::{Value, json};

use crate::fixtures::board::pick;
use crate::fixtures::python_loopx::PythonLoopx;
use crate::support::home::{Home, notices};
use crate::support::peers::Peers;
use crate::support::tree::untouched;

/// Runs a script of the package's with our `loopx`, and gives what it printed.
#[track_caller]
fn run(home: &Home, script: &str) -> String {
    let run = home.sh(&format!("set -e; cd p; LOOPX_TURN=2030-01-31T09:00:00Z\n{script}"));
    assert!(run.output.status.success(), "{script}\n{}", run.transcript());
    String::from_utf8(run.output.stdout).unwrap()
}

#[track_caller]
fn ours(home: &Home, line: &str) -> Value {
    run(home, &format!("loopx --json {line}")).parse().unwrap()
}

/// A printed command, with a value for each of its placeholders.
fn filled(command: &Value) -> String {
    let values = [
        ("<validated evidence>", "The tests pass"),
        ("<validated_progress>", "tests_written"),
        ("<scale>", "test_only"),
        ("<outcome>", "outcome_progress"),
        ("<boundary>", "semantic_closeout"),
        ("<action_kind>", "implement"),
        ("[--target-key <target_key>]", ""),
        ("<[P0/P1/P2] ...>", "[P1] Fix it"),
    ];
    let text = command.as_str().unwrap_or_else(|| panic!("{command} is no command"));
    values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
}

/// Every text in `value` that is one `loopx` command with these `words`.
fn commands(value: &Value, words: &str) -> Vec<Value> {
    match value {
        Value::String(text) if text.starts_with("loopx ") && text.contains(words) => {
            vec![value.clone()]
        }
        Value::Array(items) => items.iter().flat_map(|it| commands(it, words)).collect(),
        Value::Object(fields) => fields.values().flat_map(|it| commands(it, words)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn a_goal_in_flight_is_imported_and_finished_by_the_packages_own_commands() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let theirs = PythonLoopx::new(peers, &home);
    theirs.json("bootstrap --project . --goal-id demo --objective 'Fix it' --write-scope 'src/**'");
    theirs.json("register-agent --goal-id demo --agent-id ann --agent-id bob --execute");
    theirs.json("configure-goal --goal-id demo --quota-compute 0.5 --execute");
    let work = theirs.json("todo add --goal-id demo --role agent --text 'Write tests' --claimed-by ann")["todo_id"].take();
    let gate = theirs.json("todo add --goal-id demo --role user --task-class user_gate --blocks-agent bob --text 'May I?'")["todo_id"].take();
    let turn =
        theirs.json("quota should-run --goal-id demo --agent-id ann --codex-app --begin-turn");
    let plan = theirs.json("start-goal --guided --project . --goal-id demo --agent-id ann --host-surface codex-app --goal-text 'Fix it'");
    let prompts = [
        "--thin --codex-app",
        "--bootstrap --codex-app",
        "--thin --runtime-profile claude_code",
        "--thin --runtime-profile ark_managed_agent_goal",
    ]
    .map(|flags| theirs.json(&format!("heartbeat-prompt --goal-id demo --agent-id ann {flags}")));
    drop(theirs);
    let state = || [".loopx", "p"].map(|folder| untouched(&home.path(folder)));
    let before = state();

    for read in ["status", "doctor", "start-goal --guided --goal-text Other"] {
        assert!(
            ours(&home, read).to_string().contains("loopx import-goal --goal-id demo"),
            "{read}"
        );
    }
    ours(&home, "import-goal --dry-run");
    assert!(!home.has(".local"));
    let imported = ours(&home, "import-goal");
    assert_eq!(
        pick(&imported, "objective registered_agents quota/allowed_slots"),
        json!(["Fix it", ["ann", "bob"], 720])
    );
    assert_eq!(notices(&ours(&home, "status")), [""; 0]);
    home.sh("cd p && loopx import-goal").exits(1);
    assert_eq!(ours(&home, "quota should-run --agent-id bob")["state"], "operator_gate");

    for prompt in &prompts {
        let body = prompt["task_body"].as_str().unwrap();
        let lines: Vec<_> = body
            .lines()
            .map(|it| it.trim_matches('`'))
            .filter(|it| it.starts_with("loopx "))
            .collect();
        assert!(!lines.is_empty(), "{body}");
        for line in lines {
            run(&home, line);
        }
    }
    let guard: Value = run(&home, &filled(&commands(&plan, "--begin-turn")[0])).parse().unwrap();
    assert_eq!(guard["agent_lane_next_action"]["todo_id"], work);
    let steps = plan["guided_transaction"]["ordered_steps"].as_array().unwrap();
    let printed: Vec<_> =
        steps.iter().map(|step| &step["command"]).filter(|it| it.is_string()).collect();
    assert!(printed.len() >= 4, "{steps:#?}");
    let others =
        ["heartbeat-prompt", "agent-onboard --agent-type", "bootstrap-command-pack", "start-goal"]
            .map(|it| commands(&plan, it))
            .concat();
    for command in printed.into_iter().chain(&others) {
        run(&home, &filled(command));
    }
    run(&home, &format!("{} --dry-run", filled(&commands(&plan, "todo add")[0])));

    ours(&home, &format!("operator-gate --gate {gate} --decision approve --reason-summary Yes"));
    for words in ["todo complete", "refresh-state", "quota spend-slot"] {
        run(&home, &filled(&commands(&turn["interaction_contract"], words)[0]));
    }
    let last = ours(&home, "quota should-run --agent-id ann");
    assert_eq!(pick(&last, "state quota/spent_slots"), json!(["terminal_no_followup", 1]));
    assert!(state() == before);
}

#[test]
fn an_older_goal_is_imported_from_its_markdown_file_as_people_save_it() {
    let page = "objective: Ship\n## Agent Todo\n- [ ] [P2] Write the lexer\n  \
        <!-- loopx:todo todo_id=todo_0123456789ab claimed_by=ann note=Half%20done -->\n\
        - [X] Plan\n- [-] Read /home/ann/notes\n## User Todo\n* [ ] May\n  I?\n";
    for page in [
        page.to_owned(),
        page.replace('\n', "\r"),
        format!("\u{feff}{}", page.replace('\n', "\r\n")),
    ] {
        let home = Home::new();
        home.write("p/goal.md", page);
        home.write(
            "p/.loopx/registry.json",
            r#"{"goals": [{"id": "old", "state_file": "goal.md"}]}"#,
        );
        // A goal that is only a name gives way.
        ours(&home, "bootstrap --goal-id new");
        let imported = ours(&home, "import-goal --as new");
        assert_eq!(
            pick(
                &imported,
                "goal_id objective registered_agents todos/0/text todos/0/note todos/1/status todos/2/task_class todos/2/text"
            ),
            json!([
                "new",
                "Ship",
                ["ann"],
                "[P2] Write the lexer",
                "Half done",
                "deferred",
                "user_gate",
                "[P1] May I?"
            ])
        );
        let left = imported["left"].to_string();
        assert!(left.contains("`text` of") && left.contains("finished todos (1)"), "{left}");
        assert!(!imported.to_string().contains("/home/ann"));
    }
}

#[test]
fn the_entry_skills_commands_run_and_the_others_say_that_they_are_lacking() {
    let home = Home::new();
    home.write("p/.git/HEAD", "");
    let plan = ours(
        &home,
        "start-goal --guided --project . --slash-command-arguments='--fine-grained --capability-route issue-fix Fix --it' --host-surface claude-code",
    );
    assert_eq!(plan["goal_text"], "Fix --it");
    ours(&home, "bootstrap-command-pack --project .");
    assert!(
        run(&home, "loopx agent-onboard --list-agent-types").lines().any(|it| it == "codex-app")
    );
    for line in [
        "agent-capabilities",
        "todo plan",
        "quota void-slot --goal-id a",
        "check --scan-root .",
        "dashboard",
    ] {
        let error = home.json(line, 2)["error"].take();
        assert!(
            error.as_str().unwrap().ends_with("Python package, and this program lacks it"),
            "{line}: {error}"
        );
    }
    assert!(home.loopx("check").transcript().contains("loopx skills outdated"));
    assert!(!home.loopx("todo dashboard").transcript().contains("Python"));
}

#[test]
fn an_adoption_names_the_goals_and_the_slash_commands_that_it_leaves() {
    let home = Home::new();
    let command = "---\nname: loopx\ndescription: Theirs\n---\n<!-- loopx-managed-slash-command:v1 command=/loopx -->\n";
    for file in [
        ".codex/skills/loopx/SKILL.md",
        ".claude/skills/loopx/SKILL.md",
        ".config/opencode/commands/loopx.md",
    ] {
        home.write(file, command);
    }
    home.write("p/.loopx/registry.json", r#"{"goals": [{"id": "old"}]}"#);
    let said = notices(&ours(&home, "workflow-skills --install --adopt"));
    let short: Vec<_> = said.iter().map(|it| home.short(&json!(it))).collect();
    let [goal, claude, opencode] = &short[..] else { panic!("{short:#?}") };
    assert!(
        goal.contains("the goal `old`") && claude.contains("`~/.claude/skills/loopx`"),
        "{short:#?}"
    );
    assert!(opencode.contains("`~/.config/opencode/commands/loopx.md`"), "{opencode}");
    home.paste(&json!(said[1].rsplit('`').nth(1)));
    assert!(home.read(".claude/skills/loopx/SKILL.md").contains("--new-agent"));
}
