//! An agent that knows no command: it copies each from an installed skill or from a result.

use serde_json::Value;

use crate::fixtures::bundle::INSTALL;
use crate::support::home::{CODEX_ROOT, Home};

const TASK: &str = "Fix the \"it's\" bug; $(touch planted) `touch planted`\n- and $HOME";

struct Agent(Home);

impl Agent {
    /// Runs the one command of a skill that has `mark`, with its placeholders filled.
    fn follow(&self, skill: &str, mark: &str, values: &[(&str, &str)]) -> Value {
        let text = self.0.read(&format!("{CODEX_ROOT}/{skill}/SKILL.md"));
        let lines = text.lines().filter(|line| line.starts_with("loopx ") && line.contains(mark));
        let [line] = lines.collect::<Vec<_>>()[..] else { panic!("not one `{mark}` in {skill}") };
        let fill = |line: String, (name, value): &(&str, &str)| {
            assert!(line.contains(name), "no {name} in `{line}`");
            line.replace(name, &value.replace('\'', r"'\''"))
        };
        self.0.sh(&values.iter().fold(line.to_owned(), fill)).json(0)
    }

    fn run(&self, printed: &Value) -> Value {
        self.0.sh(text(printed)).json(0)
    }

    /// One turn, which ends its todo with the skill's command that has `mark`. Gives the next guard.
    fn turn(&self, guard: &Value, mark: &str, more: &[(&str, &str)]) -> Value {
        let (contract, todo) = (&guard["interaction_contract"], &guard["agent_lane_next_action"]);
        assert_eq!(contract["agent_channel"]["delivery_allowed"], true, "{guard:#}");
        let mut actions = contract["cli_channel"]["next_cli_actions"].as_array().unwrap().iter();
        if todo["claim_required_before_work"] == true {
            self.run(actions.next().unwrap());
        }
        let values = [
            ("GOAL", text(&guard["goal_id"])),
            ("TODO", text(&todo["todo_id"])),
            ("AGENT", text(&todo["agent_id"])),
            ("EVIDENCE", "The parser's tests pass"),
        ];
        self.follow("loopx-project", mark, &[&values, more].concat());
        actions.fold(Value::Null, |_, action| self.run(action))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn the_skills_and_the_printed_commands_take_a_goal_to_its_end() {
    for host in ["ark-managed-agent", "deepseek-harness-native", "none"] {
        let (agent, is_ark) = (Agent(Home::new()), host == "ark-managed-agent");
        agent.0.json(&format!("{INSTALL} --host-surface {host}"), 0);
        let started = agent.follow("loopx", "start-goal", &[("TASK", TASK)]);
        assert_eq!(started["goal_text"], TASK);
        assert_eq!(started["host_surface"].as_str().unwrap_or("none"), host);

        let steps = started["guided_transaction"]["ordered_steps"].as_array().unwrap();
        let guard = &steps.last().unwrap()["command"];
        assert_eq!(steps[0]["id"], if is_ark { "activate_host" } else { "quota_guard" });
        if is_ark {
            let body = agent.0.sh(text(&steps[0]["command"])).exits(0).transcript();
            assert!(body.lines().any(|line| line == guard), "{body}");
        }
        let first = agent.run(guard);
        assert_eq!(first["agent_lane_next_action"]["todo_id"], started["todo_id"]);
        let second = agent.turn(&first, "'NEXT' --next-claimed-by", &[("NEXT", "Document it")]);
        assert_eq!(second["agent_lane_next_action"]["text"], "[P1] Document it");
        let last = agent.turn(&second, "'EVIDENCE' --no-follow-up", &[]);

        assert_eq!(last["state"], "terminal_no_followup");
        assert_eq!(last["quota"]["spent_slots"], 2);
        let disposition = &last["scheduler_hint"]["goal_runtime_continuation"]["disposition"];
        assert_eq!(disposition.as_str(), is_ark.then_some("complete"));
        assert!(!agent.0.has("planted"));
    }
}

#[test]
fn the_skills_take_two_chats_through_a_rejection_and_a_correction() {
    let agent = Agent(Home::new());
    agent.0.json(INSTALL, 0);
    let [one, two] = ["Build", "Document"].map(|task| {
        let mut started = agent.follow("loopx", "start-goal", &[("TASK", task)]);
        started["guided_transaction"]["ordered_steps"][0]["command"].take()
    });
    let held = agent.turn(
        &agent.run(&one),
        "--next-user-todo",
        &[("NEXT", "Publish"), ("QUESTION", "May I?")],
    );
    assert_eq!(held["interaction_contract"]["user_channel"]["action_required"], true);
    assert_eq!(agent.turn(&agent.run(&two), "'EVIDENCE' --no-follow-up", &[])["should_run"], false);

    let goal = agent.0.json("status --full", 0)["goal"].take();
    let (id, asker) = (("GOAL", text(&goal["goal_id"])), ("AGENT", "agent-1"));
    let gate = ("GATE", text(&goal["waiting_for_user"][0]["id"]));
    agent.follow(
        "loopx-project",
        "operator-gate",
        &[id, gate, ("approve", "reject"), ("REASON", "Only tag it")],
    );
    assert!(agent.run(&one).to_string().contains("reject: Only tag it"));
    agent.follow("loopx-project", "INSTEAD", &[id, asker, ("INSTEAD", "Tag it")]);
    let rejected = ("TODO", text(&goal["todos"][0]["todo_id"]));
    agent.follow("loopx-project", "todo cancel", &[id, asker, rejected, ("REASON", "Rejected")]);
    assert_eq!(agent.run(&two)["should_run"], false);
    assert_eq!(
        agent.turn(&agent.run(&one), "'EVIDENCE' --no-follow-up", &[])["state"],
        "terminal_no_followup"
    );
}
