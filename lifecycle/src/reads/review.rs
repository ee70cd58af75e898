//! `review-packet`: one goal as text, for the person who decides and the agent who takes over.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Goal, Run, Todo};
use crate::status::{Bounded, Detail, GoalStatus, Wait, excerpt};
use crate::{AgentId, GoalId, GoalState, Lifecycle, Result, WaitingOn};

const NO_QUESTION: &str = "Nothing waits for a decision. Is the goal still on the right course?";
const RECENT: u32 = 5;
const DETAIL: Detail = Detail { attention: 5, todos: 5, nodes: 0, characters: 600 };

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewPacketRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// The agent that the handoff is for.
    pub agent_id: Option<AgentId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReviewPacketResult {
    pub goal_id: GoalId,
    pub status: GoalState,
    pub waiting_on: WaitingOn,
    pub question: String,
    pub waiting_for_user: Bounded<Wait>,
    /// Markdown. Each stored text in it is on one line.
    pub packet: String,
    pub project_agent_handoff: String,
}

impl Lifecycle {
    pub fn review_packet(&self, request: &ReviewPacketRequest) -> Result<ReviewPacketResult> {
        self.read(|state| {
            let (goal, agent) = (state.goal(request.goal_id.as_ref())?, request.agent_id.as_ref());
            agent.map(|agent| state.require_agent(&goal, agent)).transpose()?;
            let mut done = state.done_todos(&goal.id, RECENT.into(), 0)?;
            done.retain(|todo| !todo.is_cancelled());
            let runs = state.runs(&goal.id, None, RECENT)?;
            let frontier = state.frontier(goal)?;
            let mut status = GoalStatus::of(state, &frontier, agent, DETAIL);
            status.trim(DETAIL);
            let first_wait = status.waiting_for_user.items.first().map(|wait| wait.text.as_str());
            let question =
                first_wait.or(status.question.as_deref()).unwrap_or(NO_QUESTION).to_owned();
            Ok(ReviewPacketResult {
                packet: packet(&status, &question, &done, &runs),
                project_agent_handoff: self.handoff(&frontier.goal, &status, agent),
                question,
                goal_id: status.goal_id,
                status: status.status,
                waiting_on: status.waiting_on,
                waiting_for_user: status.waiting_for_user,
            })
        })
    }

    fn handoff(&self, goal: &Goal, status: &GoalStatus, named: Option<&AgentId>) -> String {
        let id = goal.id.as_str();
        let mut lines =
            vec![format!("The next step for the goal `{id}`: {}", status.recommended_action)];
        if !goal.write_scope.is_empty() {
            let scopes: Vec<_> =
                goal.write_scope.iter().map(|scope| format!("`{scope}`")).collect();
            lines
                .push(format!("Write only in {}.", excerpt(&scopes.join(", "), DETAIL.characters)));
        }
        let agents = goal.agents.iter().filter(|agent| named.is_none_or(|named| named == *agent));
        let guard = || self.command(&["quota", "should-run"]).goal(id);
        let mut guards = Bounded::of(agents, DETAIL.attention, |agent| guard().agent(agent).line());
        if guards.items.is_empty() {
            guards.items.push(guard().line());
        }
        lines.push("This text grants nothing. Before any work, ask whether to run:".into());
        lines.extend(bullets(&guards, |command| format!("`{command}`")));
        lines.join("\n")
    }
}

fn packet(status: &GoalStatus, question: &str, done: &[Todo], runs: &[Run]) -> String {
    let short = |text: &str| excerpt(text, DETAIL.characters);
    let quota = &status.quota.quota;
    let mut lines = vec![format!("# Review of {}", status.goal_id), String::new()];
    lines.extend(status.objective.iter().map(|objective| format!("- Objective: {objective}")));
    lines.extend([
        format!("- State: {}, as {}", status.status, status.reason),
        format!(
            "- Quota: {} of {} slots spent in the last {} h",
            quota.spent_slots, quota.allowed_slots, quota.window_hours
        ),
        format!("- Question: {question}"),
    ]);
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), format!("## {title}"), String::new()]);
            lines.extend(body);
        }
    };
    section(
        "Waiting for you",
        bullets(&status.waiting_for_user, |wait| format!("{}\n  `{}`", wait.text, wait.command)),
    );
    section(
        "Open work",
        bullets(&status.agent_todos.open, |todo| {
            let owner = todo.claimed_by.as_ref().map_or("unclaimed", AgentId::as_str);
            format!("{} ({}, {owner})", todo.text, todo.status)
        }),
    );
    let finished = status.agent_todos.done_count + status.user_todos.done_count;
    let evidence = |todo: &Todo| {
        let evidence = todo.detail.evidence.as_ref().map_or("none", |text| text.as_str());
        match todo.detail.decision_outcome {
            Some(outcome) => {
                let why = todo.detail.reason.as_ref().map_or(evidence, |text| text.as_str());
                format!("- {}\n  Decision: {outcome} ({})", short(&todo.text), short(why))
            }
            None => format!("- {}\n  Evidence: {}", short(&todo.text), short(evidence)),
        }
    };
    section(
        &format!("Finished ({} of {finished})", done.len()),
        done.iter().map(evidence).collect(),
    );
    let run = |run: &Run| {
        let reward =
            run.detail.human_reward.as_ref().map(|reward| format!(", rated {}", reward.reward));
        format!("- {} {}{}", run.generated_at, run.classification, reward.unwrap_or_default())
    };
    section("Latest runs", runs.iter().map(run).collect());
    lines.join("\n")
}

fn bullets<T>(list: &Bounded<T>, text: impl Fn(&T) -> String) -> Vec<String> {
    let rest = (list.omitted_count > 0).then(|| format!("and {} more", list.omitted_count));
    list.items.iter().map(text).chain(rest).map(|line| format!("- {line}")).collect()
}
