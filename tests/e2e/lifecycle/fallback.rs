//! The commands that the host integration contract prints as its CLI fallback.

use crate::support::home::Home;

const PRINTED: &str = r#"loopx doctor
loopx --format json status --agent-id <agent-id>
loopx --format json --registry "$HOME/.codex/loopx/registry.global.json" quota should-run --goal-id <goal-id> --agent-id <agent-id>
loopx todo claim --goal-id <goal-id> --todo-id <todo_id> --claimed-by <agent-id>
loopx todo complete --goal-id <goal-id> --todo-id <todo_id> --claimed-by <agent-id> --evidence "<public-safe evidence>"
loopx refresh-state --goal-id <goal-id> --agent-id <agent-id>
loopx quota spend-slot --goal-id <goal-id> --slots 1 --source heartbeat --execute --agent-id <agent-id>"#;
const LEASE: &str = "loopx task-lease acquire --goal-id <goal-id> --todo-id <todo_id> --owner <agent-id> --idempotency-key <turn-key> --write-scope <scope>";

#[test]
fn they_take_a_new_goal_through_a_turn_with_or_without_a_lease() {
    for (folder, is_leased) in [("project", false), (".", true)] {
        let home = Home::new();
        home.write("project/README.md", "");
        home.json("bootstrap --project project --goal-id demo", 0);
        home.json("register-agent --goal-id demo --agent-id ann --agent-id bob --execute", 0);
        let added = home.json("todo add --goal-id demo --role agent --text 'Write the lexer'", 0);
        let values = [
            ("<goal-id>", "demo"),
            ("<agent-id>", "ann"),
            ("<todo_id>", added["todo_id"].as_str().unwrap()),
            ("<public-safe evidence>", "The tests pass"),
            ("<turn-key>", "turn-1"),
            ("<scope>", "src/lexer.rs"),
        ];
        let mut lines: Vec<_> = PRINTED.lines().collect();
        if is_leased {
            lines.insert(3, LEASE);
        }
        for line in lines {
            let line = values
                .iter()
                .fold(line.to_owned(), |line, (slot, value)| line.replace(slot, value));
            let run = home.sh(&format!("cd {folder} && {line}"));
            run.exits(0);
            if line.contains("should-run") {
                assert_eq!(run.json(0)["should_run"], true);
            }
        }
        let todo = &home.json("todo list --goal-id demo", 0)["todos"][0];
        assert!(todo["status"] == "done" && todo["evidence"] == "The tests pass", "{todo}");
        let decision = home.json("quota should-run --goal-id demo --agent-id ann", 0);
        assert_eq!(decision["quota"]["spent_slots"], 1);
        assert!(!home.has(".codex"));
    }
}
