//! `status`, and its one screen for a person.

use clap::Args;
use loopx_lifecycle::status::{
    AgentStatus, GoalStatus, StatusRequest, StatusResult, TaskGraph, WaitKind, excerpt,
};
use loopx_lifecycle::{GoalState, Lifecycle, Quota, Result};

use super::input::optional;
use crate::ui::{INFO, Page, Reply, Report, WARN};

pub(super) const NO_GOALS: &str =
    "No goals yet. To see how to start one: `loopx start-goal --help`";
/// The most characters shown of a text, so that its line seldom wraps.
const WIDTH: usize = 72;

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx status                          What waits for you, who does what, and the quota
  loopx status --all                    The same for every project
  loopx status --agent-id alice --json  As one agent sees it")]
pub(crate) struct Status {
    /// The goal [default: those of this project, else all]
    #[arg(long, value_name = "ID")]
    goal_id: Option<String>,
    /// Only this agent's goals, as that agent sees them
    #[arg(long, value_name = "ID")]
    agent_id: Option<String>,
    /// The goals of every project
    #[arg(long, conflicts_with = "goal_id")]
    all: bool,
    /// Add the todos as a read-only graph
    #[arg(long)]
    include_task_graph: bool,
}

impl Status {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = StatusRequest {
            goal_id: optional("goal-id", self.goal_id.as_deref())?,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            all: self.all,
            include_task_graph: self.include_task_graph,
        };
        Ok(Reply::new(lifecycle.status(&request)?, None))
    }
}

impl Report for StatusResult {
    fn show(&self, page: &mut Page) {
        let queue = &self.attention_queue;
        if queue.items.is_empty() {
            return page.line(NO_GOALS);
        }
        for (index, goal) in queue.items.iter().enumerate() {
            if index == 1 {
                page.line("");
            }
            let objective = excerpt(goal.objective.as_deref().unwrap_or_default(), WIDTH);
            let state = in_words(goal.status);
            page.labelled(INFO, &goal.goal_id, format_args!(" ({state})  {objective}"));
            // Several goals share the screen, so only the first is told in full.
            if index > 0 {
                show_briefly(page, goal);
            } else {
                show_waits(page, goal);
                show_work(page, goal);
                row(page, "Quota", slots_left(&goal.quota.quota));
                for warning in
                    self.freshness_warnings.iter().filter(|warning| warning.goal_id == goal.goal_id)
                {
                    row(page, "Note", &warning.message);
                }
            }
            if let Some(graph) = &goal.task_graph_projection {
                show_graph(page, graph);
            }
        }
        if let Some(command) = &self.more_command {
            page.line("");
            let omitted = queue.omitted_count;
            page.line(format_args!("And {omitted} more; to list the goals: `{command}`"));
        }
    }
}

pub(super) fn row(page: &mut Page, label: &str, text: impl std::fmt::Display) {
    page.line(format_args!("  {label:<8} {text}"));
}

/// Writes several rows, with the label on the first only.
pub(super) fn rows(
    page: &mut Page,
    label: &str,
    texts: impl Iterator<Item = String>,
    omitted: usize,
) {
    let mut texts: Vec<_> = texts.collect();
    if omitted > 0 {
        texts.push(if texts.is_empty() {
            format!("{omitted} not shown")
        } else {
            format!("and {omitted} more")
        });
    }
    for (index, text) in texts.iter().enumerate() {
        row(page, if index == 0 { label } else { "" }, text);
    }
}

fn show_waits(page: &mut Page, goal: &GoalStatus) {
    let waits = &goal.waiting_for_user;
    for wait in &waits.items {
        let (label, lead) = match wait.kind {
            WaitKind::Hold | WaitKind::Gate => ("Decide", "to approve"),
            WaitKind::Action => ("Do", "when done"),
            WaitKind::Stalled => ("Stalled", "to let it go on"),
        };
        page.labelled(WARN, format_args!("  {label:<8}"), format_args!(" {}", wait.text));
        row(page, "", format_args!("{lead}: `{}`", wait.command));
    }
    match waits.omitted_count {
        0 if waits.items.is_empty() => {
            row(page, "You", goal.question.as_deref().unwrap_or("nothing waits for you"));
        }
        0 => {}
        count => row(page, "You", format_args!("{count} more to answer")),
    }
}

fn show_briefly(page: &mut Page, goal: &GoalStatus) {
    let waits = &goal.waiting_for_user;
    if goal.question.is_some() || waits.items.len() + waits.omitted_count > 0 {
        show_waits(page, goal);
    }
    row(page, "Todos", format_args!("{}; {}", todo_counts(goal), slots_left(&goal.quota.quota)));
}

fn show_work(page: &mut Page, goal: &GoalStatus) {
    let agents = &goal.agents;
    if agents.items.is_empty() && agents.omitted_count == 0 {
        row(page, "Agents", "none is registered");
    }
    rows(page, "Agents", agents.items.iter().map(activity), agents.omitted_count);
    row(page, "Todos", todo_counts(goal));
}

fn todo_counts(goal: &GoalStatus) -> String {
    format!("{} open, {} done", goal.agent_todos.open_count, goal.agent_todos.done_count)
}

fn activity(agent: &AgentStatus) -> String {
    let (name, state) = (&agent.agent_id, in_words(agent.state));
    let Some(text) = agent.text.as_deref().map(|text| excerpt(text, WIDTH)) else {
        return format!("{name}: {state}, with no todo");
    };
    match (agent.state, agent.is_own) {
        (GoalState::Eligible, true) => format!("{name}: on {text}"),
        (_, true) => format!("{name}: {state}, holding {text}"),
        (_, false) => format!("{name}: {state}, next is {text}"),
    }
}

pub(super) fn show_graph(page: &mut Page, graph: &TaskGraph) {
    let nodes = graph.nodes.iter().map(|node| {
        let edges = graph.edges.iter().filter(|edge| edge.from == node.todo_id);
        let edges: Vec<_> = edges.map(|edge| format!("  ({} {})", edge.kind, edge.to)).collect();
        format!("{} {} {}{}", node.todo_id, node.status, excerpt(&node.text, 48), edges.concat())
    });
    rows(page, "Graph", nodes, usize::try_from(graph.omitted_node_count).unwrap_or(usize::MAX));
}

fn in_words(state: GoalState) -> &'static str {
    match state {
        GoalState::Eligible => "ready",
        GoalState::OperatorGate => "held for a decision",
        GoalState::Throttled => "out of quota",
        GoalState::Terminal => "complete",
        other => other.as_str(),
    }
}

pub(super) fn slots_left(quota: &Quota) -> String {
    format!("{} in a {} h window", super::quota::slots_left(quota), quota.window_hours)
}
