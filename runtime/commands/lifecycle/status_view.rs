//! Where a goal stands, as a person reads it.

use loopx_lifecycle::model::{GateOutcome, TaskClass};
use loopx_lifecycle::status::{AgentBoard, Ask, Decided, GoalBoard, OpenTodo, TaskGraph, excerpt};
use loopx_lifecycle::{AgentId, GoalState, PublicText, Quota};

use crate::ui::{INFO, Page, WARN};

pub(super) const NO_GOALS: &str =
    "No goals yet. To see how to start one: `loopx start-goal --help`";

/// How much of a goal is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// What waits for the user, and counts.
    Brief,
    /// The start of each list, in lines that seldom wrap.
    Screen,
    Whole,
}

impl Extent {
    fn cut(self, text: &str) -> String {
        excerpt(text, if self == Self::Whole { usize::MAX } else { 72 })
    }

    /// The part of `items` that is shown, at most `most` on a screen, and how many are left out.
    fn part<T>(self, items: &[T], most: usize) -> (&[T], usize) {
        let shown = if self == Self::Whole { items.len() } else { most.min(items.len()) };
        (&items[..shown], items.len() - shown)
    }
}

/// With `viewer`, the goal's state is that agent's.
pub(super) fn show_goal(
    page: &mut Page,
    goal: &GoalBoard,
    viewer: Option<&AgentId>,
    extent: Extent,
) {
    let own = goal.agents.iter().find(|it| Some(&it.agent.agent_id) == viewer);
    let activity = own.map_or(goal.heading.activity, |it| it.activity);
    let objective = extent.cut(goal.objective.as_ref().map_or("", PublicText::as_str));
    page.labelled(INFO, &goal.heading.goal_id, format_args!(" ({activity})  {objective}"));

    let is_brief = extent == Extent::Brief;
    let (asks, more_asks) = extent.part(&goal.waiting_for_user, if is_brief { 2 } else { 6 });
    goal.at_rest.iter().chain(asks).for_each(|ask| show_ask(page, ask));
    if more_asks > 0 {
        row(page, "You", format_args!("{more_asks} more to answer"));
    } else if asks.is_empty() && !is_brief {
        row(page, "You", "nothing waits for you");
    }
    let counts = format!("{} open, {} done", goal.todos.len(), goal.done_count);
    if is_brief {
        return row(page, "Todos", format_args!("{counts}; {}", slots_left(&goal.quota)));
    }

    let (agents, more_agents) = extent.part(&goal.agents, 6);
    let none = agents.is_empty().then(|| "none is registered".to_owned());
    rows(
        page,
        "Agents",
        agents.iter().flat_map(|it| agent_lines(it, extent)).chain(none),
        more_agents,
    );
    let (todos, more_todos) = extent.part(&goal.todos, 10);
    let lines = todos.iter().flat_map(|it| todo_lines(it, extent));
    rows(page, "Todos", [counts].into_iter().chain(lines), more_todos);
    let (decisions, more_decisions) = extent.part(&goal.decisions, 3);
    rows(
        page,
        "Decided",
        decisions.iter().flat_map(|it| decision_lines(it, extent)),
        more_decisions,
    );
    let returns = goal.quota_returns_at.map(|at| format!("; the next returns at {at:.0}"));
    row(page, "Quota", slots_left(&goal.quota) + &returns.unwrap_or_default());
    goal.warnings.iter().for_each(|warning| row(page, "Note", &warning.message));
    if more_asks + more_agents + more_todos + more_decisions > 0 {
        row(page, "", "`--full` shows all of it");
    }
}

/// A question is never cut, since nobody should decide on its start alone.
fn show_ask(page: &mut Page, ask: &Ask) {
    let (label, lead) = match ask.kind {
        "operator_hold" | "user_gate" => ("Decide", "to approve"),
        "stalled_todo" => ("Stalled", "to let it go on"),
        "rejected_todo" => ("Rejected", "to drop it"),
        "at_rest" => ("At rest", "to let it go on"),
        _ => ("Do", "when done"),
    };
    page.labelled(
        WARN,
        format_args!("  {label:<8}"),
        format_args!(" {}", excerpt(&ask.text, usize::MAX)),
    );
    let lines = [
        ask.note.as_ref().map(|it| format!("note: {}", excerpt(it.as_str(), usize::MAX))),
        ask.deferred_because
            .as_ref()
            .map(|it| format!("you put it off: {}", excerpt(it.as_str(), usize::MAX))),
        ask.holds.as_ref().map(|it| format!("holds up: {}", excerpt(it, usize::MAX))),
        ask.command.as_ref().map(|it| format!("{lead}: `{it}`")),
        ask.reject_command.as_ref().map(|it| format!("to reject: `{it}`")),
    ];
    rows(page, "", lines.into_iter().flatten(), 0);
}

fn agent_lines(
    AgentBoard { agent, activity, waits_because, .. }: &AgentBoard,
    extent: Extent,
) -> Vec<String> {
    let doing = match (agent.text.as_deref().map(|it| extent.cut(it)), agent.is_own) {
        (None, _) => format!("{activity}, with no todo"),
        (Some(text), true) if agent.state == GoalState::Eligible && waits_because.is_none() => {
            format!("on {text}")
        }
        (Some(text), true) => format!("{activity}, holding {text}"),
        (Some(text), false) => format!("{activity}, next is {text}"),
    };
    let why = waits_because.iter().map(|why| format!("  because {}", extent.cut(why)));
    [format!("{}: {doing}", agent.agent_id)].into_iter().chain(why).collect()
}

fn todo_lines(OpenTodo { todo, standing, lease, .. }: &OpenTodo, extent: Extent) -> Vec<String> {
    let detail = &todo.detail;
    let facts = [
        (*standing != "open").then(|| (*standing).to_owned()),
        (todo.task_class == TaskClass::Monitor).then(|| "monitor".to_owned()),
        (todo.task_class == TaskClass::Blocker).then(|| "blocker".to_owned()),
        detail.next_due_at.map(|at| format!("due {at:.0}")),
        detail.claimed_by.as_ref().map(|agent| format!("claimed by {agent}")),
        lease.as_ref().map(|it| format!("leased to {} until {:.0}", it.owner, it.expires_at)),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let facts = if facts.is_empty() { String::new() } else { format!("  ({})", facts.join(", ")) };
    let mut lines = vec![format!("{} {}{facts}", todo.todo_id, extent.cut(&todo.text))];
    if extent == Extent::Whole {
        for (name, text) in [
            ("reason", &detail.reason),
            ("note", &detail.note),
            ("resume when", &detail.resume_when),
        ] {
            lines.extend(text.iter().map(|it| format!("  {name}: {}", extent.cut(it.as_str()))));
        }
        lines.extend(
            lease.iter().flat_map(|it| &it.write_scopes).map(|it| format!("  leased files: {it}")),
        );
    }
    lines
}

fn decision_lines(decided: &Decided, extent: Extent) -> Vec<String> {
    let word = match decided.decision {
        Some(GateOutcome::Approve) => "approved",
        Some(GateOutcome::Reject) => "rejected",
        Some(GateOutcome::Cancel) | None => "withdrawn",
    };
    let why = decided.reason.iter().map(|it| format!("  reason: {}", extent.cut(it.as_str())));
    [format!("{} {word}: {}", decided.todo_id, extent.cut(&decided.question))]
        .into_iter()
        .chain(why)
        .collect()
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

pub(super) fn show_graph(page: &mut Page, graph: &TaskGraph) {
    let nodes = graph.nodes.iter().map(|node| {
        let edges = graph.edges.iter().filter(|edge| edge.from == node.todo_id);
        let edges: Vec<_> = edges.map(|edge| format!("  ({} {})", edge.kind, edge.to)).collect();
        format!("{} {} {}{}", node.todo_id, node.status, excerpt(&node.text, 48), edges.concat())
    });
    rows(page, "Graph", nodes, usize::try_from(graph.omitted_node_count).unwrap_or(usize::MAX));
}

pub(super) fn slots_left(quota: &Quota) -> String {
    format!("{} in a {} h window", super::quota::slots_left(quota), quota.window_hours)
}
