//! Several agents and a user act at random. No agent is ever handed work that a question holds, or
//! that the user has rejected.

use std::collections::BTreeMap;

use loopx_lifecycle::model::Todo;
use loopx_lifecycle::{Lifecycle, Location, Result};
use loopx_platform::UserDirs;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];

/// A question about one todo, with the steps at which it was asked and answered.
struct Question {
    work: String,
    asked: usize,
    /// Whether it was approved, and when.
    answer: Option<(bool, usize)>,
}

/// What the user has said, kept apart from the state.
#[derive(Default)]
struct Model {
    todos: Vec<String>,
    questions: BTreeMap<String, Question>,
}

impl Model {
    /// A rejection ends only with the approval of a question that was put after it.
    fn holds(&self, work: &str) -> bool {
        let about = || self.questions.values().filter(|it| it.work == work);
        about().any(|question| match question.answer {
            None => true,
            Some((true, _)) => false,
            Some((false, at)) => {
                !about().any(|it| it.asked > at && matches!(it.answer, Some((true, _))))
            }
        })
    }

    fn add(&mut self, todo: &Todo, step: usize) {
        let id = todo.todo_id.to_string();
        match &todo.detail.unblocks_todo_id {
            Some(work) => {
                self.questions.entry(id).or_insert(Question {
                    work: work.to_string(),
                    asked: step,
                    answer: None,
                });
            }
            None => self.todos.push(id),
        }
    }

    /// Makes one random call. A refused one changes neither the state nor the model.
    fn act(
        &mut self,
        lifecycle: &Lifecycle,
        random: &mut fastrand::Rng,
        step: usize,
    ) -> Result<()> {
        let agent = AGENTS[random.usize(..AGENTS.len())];
        let work = random.choice(self.todos.iter().rev().take(4)).cloned();
        let gate = random.choice(self.questions.keys()).cloned();
        let (text, on_work) = (format!("Step {step}"), json!({"todo_id": work, "agent_id": agent}));
        let with = |more: Value| {
            let mut all = on_work.clone();
            all.as_object_mut().unwrap().extend(request::<serde_json::Map<_, _>>(more));
            all
        };
        match (random.u8(..12), work.is_some(), gate) {
            (0, ..) | (_, false, _) => self.add(
                &lifecycle.add_todo(&request(json!({"role": "agent", "text": text})))?.write.todo,
                step,
            ),
            (1 | 2, ..) => {
                let ask = request(
                    json!({"next_user_todo": format!("{text}?"), "next_user_task_class": "user_gate"}),
                );
                let done = lifecycle.complete_todo_and_ask(
                    &request(with(json!({"next_agent_todo": text}))),
                    &ask,
                )?;
                done.next_todos.iter().for_each(|todo| self.add(todo, step));
            }
            (3, ..) => {
                let gate = json!({"role": "user", "task_class": "user_gate", "text": text, "blocks_agent": agent, "unblocks_todo_id": work});
                self.add(&lifecycle.add_todo(&request(gate))?.write.todo, step);
            }
            (4..=7, _, Some(gate)) => {
                // An open question, if there is one.
                let open = self.questions.iter().find(|(_, it)| it.answer.is_none());
                let (gate, approves) = (open.map_or(gate, |(id, _)| id.clone()), random.bool());
                let decision = if approves { "approve" } else { "reject" };
                lifecycle.operator_gate(&request(
                    json!({"gate": gate, "decision": decision, "reason_summary": text}),
                ))?;
                self.questions.get_mut(&gate).unwrap().answer.get_or_insert((approves, step));
            }
            (8, _, Some(gate)) => {
                if lifecycle.reopen_todo(&request(json!({"todo_id": gate})))?.changed {
                    let question = self.questions.get_mut(&gate).unwrap();
                    question.answer = None;
                }
            }
            (9, ..) => {
                // A cancelled todo takes its open questions along, and they stay unanswered.
                lifecycle.cancel_todo(&request(with(json!({"reason": text}))))?;
            }
            (10, ..) => drop(lifecycle.reopen_todo(&request(on_work))?),
            _ => drop(lifecycle.claim_todo(&request(on_work))?),
        }
        Ok(())
    }
}

fn request<Q: DeserializeOwned>(value: Value) -> Q {
    serde_json::from_value(value).unwrap()
}

#[test]
fn no_agent_is_handed_work_whose_gate_is_open_or_rejected() {
    let (mut handed, mut held) = (0, 0);
    for seed in 0..24 {
        let project = tempfile::tempdir().unwrap();
        let location = Location::choose(&UserDirs::default(), Some(project.path())).unwrap();
        let lifecycle = Lifecycle::new(location, Some(project.path().to_owned()));
        lifecycle.bootstrap(&request(json!({}))).unwrap();
        lifecycle.register_agent(&request(json!({"agent_ids": AGENTS, "execute": true}))).unwrap();
        let (mut model, mut random) = (Model::default(), fastrand::Rng::with_seed(seed));
        for step in 0..60 {
            let _ = model.act(&lifecycle, &mut random, step);
            // Each agent asks for a todo by name, so that no other hides it.
            for (work, agent) in
                model.todos.iter().rev().take(4).flat_map(|it| AGENTS.map(|agent| (it, agent)))
            {
                let guard = lifecycle
                    .should_run(&request(json!({"agent_id": agent, "todo_id": work})))
                    .unwrap();
                held += usize::from(model.holds(work));
                if let Some(next) = guard.agent_lane_next_action {
                    assert!(
                        !model.holds(next.todo_id.as_str()),
                        "seed {seed}, step {step}: {agent} got {}",
                        next.text
                    );
                    handed += 1;
                }
            }
        }
    }
    assert!(handed > 1000 && held > 1000, "too little was tried: {handed} handed out, {held} held");
}
