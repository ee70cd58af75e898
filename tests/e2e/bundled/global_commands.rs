//! The generated skills `loopx-global-*`. `hosts/codex.rs` has Codex list them with the others.

use serde_json::{Value, json};

use crate::fixtures::bundle::{INSTALL, global_commands, installed};
use crate::support::home::{CODEX_ROOT, Home};
use crate::support::tree::contents;

fn text_of(home: &Home, name: &str) -> String {
    home.read(&format!("{CODEX_ROOT}/{name}/SKILL.md"))
}

#[test]
fn bound_or_not_they_run_the_named_command_and_only_when_asked() {
    let home = Home::new();
    assert_eq!(global_commands().len(), 4);
    for host in ["none", "ark-managed-agent"] {
        home.json(&format!("{INSTALL} --cli-bin loopx-next --host-surface {host}"), 0);
        for name in global_commands() {
            let text = text_of(&home, name);
            let metadata = home.read(&format!("{CODEX_ROOT}/{name}/agents/openai.yaml"));
            assert!(text.starts_with(&format!("---\nname: {name}\n")), "{text}");
            assert!(text.contains("\ndisable-model-invocation: true\n---\n"));
            assert!(metadata.ends_with("policy:\n  allow_implicit_invocation: false\n"));
            assert!(text.contains("\nloopx-next status --all --json\n"));
            assert!(!text.contains("\nloopx ") && !(text + &metadata).contains("{{"));
        }
    }
}

/// Whether `value` has a path such as `agents.items[].text`.
fn has(value: &Value, path: &str) -> bool {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let goes_on = |inner: &Value| rest.is_empty() || has(inner, rest);
    match step.strip_suffix("[]") {
        Some(list) => value[list].as_array().is_some_and(|items| items.iter().any(goes_on)),
        None => value.get(step).is_some_and(goes_on),
    }
}

#[test]
fn their_commands_only_read_and_give_the_keys_that_they_name() {
    let home = installed();
    let goals: Vec<_> = (0..7).map(|number| format!("goal{number}")).collect();
    for goal in &goals {
        home.write(&format!("{goal}/README.md"), "");
        home.json(&format!("bootstrap --project {goal} --goal-id {goal}"), 0);
    }
    for line in [
        "register-agent --agent-id alice --execute",
        "todo add --role agent --text Parse --claimed-by alice",
        "todo add --role agent --text Watch --task-class continuous_monitor --cadence 1h --watch-only --next-due-at 2020-01-01T00:00:00Z",
        "todo add --role user --task-class user_gate --blocks-agent alice --text Ship?",
    ] {
        home.json(&format!("{line} --goal-id goal6"), 0);
    }
    let before = contents(&home.path(""));
    let first = home.json("status --all", 0)["attention_queue"].take();
    assert!(first["omitted_count"].as_u64().unwrap() > 0);
    assert_eq!(first["items"][0]["goal_id"], "goal6");

    for name in global_commands() {
        let text = text_of(&home, name);
        let commands = text.lines().filter_map(|line| line.strip_prefix("loopx "));
        let results: Vec<_> =
            commands.map(|line| home.loopx(&line.replace("GOAL", "goal6")).json(0)).collect();
        let listed = results[1]["goals"].as_array().unwrap().iter().map(|goal| &goal["id"]);
        assert_eq!(json!(listed.collect::<Vec<_>>()), json!(goals));

        let prose: String = text.split("```").step_by(2).collect();
        let is_key =
            |span: &&str| span.chars().all(|c| c.is_ascii_lowercase() || "_.[]".contains(c));
        let keys: Vec<_> = prose.split('`').skip(1).step_by(2).filter(is_key).collect();
        assert!(keys.len() > 12, "{keys:?}");
        for key in keys {
            let of_goal = format!("attention_queue.items[].{key}");
            let is_given = results.iter().any(|result| has(result, key) || has(result, &of_goal));
            assert!(is_given, "{name} names `{key}`: {results:#?}");
        }
    }
    assert!(contents(&home.path("")) == before);
}

#[cfg(unix)]
#[test]
fn claude_code_lists_them_through_links_that_an_uninstall_removes() {
    use crate::fixtures::bundle::{BUNDLED, UNINSTALL, visible};

    let home = Home::new();
    home.write(".claude/settings.json", "{}");
    home.json("self install --promote", 0);
    for name in global_commands() {
        let target = fs_err::read_link(home.path(".claude/skills").join(name)).unwrap();
        assert_eq!(target, home.path(CODEX_ROOT).join(name));
    }
    if let Some(peers) = crate::support::peers::Peers::find() {
        let mut commands = crate::support::claude_probe::list_commands(&peers, &home);
        commands.retain(|command| command.name.starts_with("loopx"));
        assert_eq!(commands.iter().map(|command| &command.name).collect::<Vec<_>>(), BUNDLED);
        for command in commands {
            // Claude Code shows the body as the description where it cannot read the front matter.
            let line =
                format!("description: {}\n", command.description.trim_end_matches(" (user)"));
            assert!(text_of(&home, &command.name).contains(&line), "{command:?}");
        }
    }
    home.json(UNINSTALL, 0);
    for root in [CODEX_ROOT, ".claude/skills"] {
        assert_eq!(visible(&home.path(root)), [""; 0]);
    }
}
