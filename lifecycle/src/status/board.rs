//! All that a person needs to know of a goal. Unlike `status`, it cuts no list and no text.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::goal::waits;
use super::{AgentStatus, FreshnessWarning, STEPS, TaskGraph, WaitKind, freshness};
use crate::decision::{Asker, Decision, Verdict, decide};
use crate::model::{Frontier, GateOutcome, Lease, Role, Todo, TodoStatus, quota};
use crate::store::State;
use crate::turns::answers::standing_rejections;
use crate::{GoalId, GoalState, Lifecycle, PublicText, Quota, Result, TodoId};

/// A person should soon hear that the database is locked.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BoardRequest {
    /// The goal to tell in full; by default the most urgent.
    pub goal_id: Option<GoalId>,
    /// List the goals of every project, and not only of the caller's.
    pub all: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Board {
    /// Those that wait for a person come first, and those at rest last.
    pub goals: Vec<Heading>,
    pub goal: Option<GoalBoard>,
    /// A command that starts a goal in this state.
    pub start_command: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Heading {
    pub goal_id: GoalId,
    pub status: GoalState,
    /// The status in a person's words.
    pub activity: &'static str,
    /// How many things wait for the user.
    pub waiting_count: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GoalBoard {
    #[serde(flatten)]
    pub heading: Heading,
    pub objective: Option<PublicText>,
    /// Where it is stopped or paused: why, and the command that lets it go on.
    pub at_rest: Option<Ask>,
    pub waiting_for_user: Vec<Ask>,
    /// Those with work come first.
    pub agents: Vec<AgentBoard>,
    /// The agents' unfinished todos, by priority.
    pub todos: Vec<OpenTodo>,
    pub done_count: u64,
    /// The latest, newest first, and then the older rejections that open work may concern.
    pub decisions: Vec<Decided>,
    pub quota: Quota,
    /// When a quota that is used up has a slot again.
    pub quota_returns_at: Option<Timestamp>,
    pub warnings: Vec<FreshnessWarning>,
    pub task_graph_projection: TaskGraph,
}

/// Something that only a person can end.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Ask {
    /// As in `status`, or `capability`, `rejected_todo` or `at_rest`.
    pub kind: &'static str,
    pub id: String,
    pub text: String,
    pub note: Option<PublicText>,
    /// Why the user put the question off, if they did.
    pub deferred_because: Option<PublicText>,
    /// The text of the todo that waits for this.
    pub holds: Option<String>,
    /// It approves, marks as done, lets the work go on, or drops rejected work.
    pub command: Option<String>,
    pub reject_command: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AgentBoard {
    #[serde(flatten)]
    pub agent: AgentStatus,
    pub activity: &'static str,
    /// Why it does not run, if it does not.
    pub waits_because: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OpenTodo {
    #[serde(flatten)]
    pub todo: Todo,
    /// `open`, `blocked`, `deferred`, `rejected`, or `held` where it waits for another todo.
    pub standing: &'static str,
    /// Its live lease.
    pub lease: Option<Lease>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decided {
    pub todo_id: TodoId,
    pub question: String,
    pub decision: Option<GateOutcome>,
    pub reason: Option<PublicText>,
    pub at: Option<Timestamp>,
}

impl Lifecycle {
    pub fn board(&self, request: &BoardRequest) -> Result<Board> {
        Self { patience: PATIENCE, ..self.clone() }.read(|state| {
            let named = request.goal_id.as_ref();
            let mut goals = Vec::new();
            for goal in if request.all { state.goals()? } else { state.goals_in_view(named)? } {
                let frontier = state.frontier(goal)?;
                let decision = decide(&frontier, &Asker::of(None), state.now);
                let waiting = asks(state, &frontier, &decision).len();
                let rank = (decision.verdict.is_final(), !decision.needs_user(), waiting == 0);
                goals.push((rank, Heading::of(&frontier, &decision, waiting)));
            }
            goals.sort_by_key(|(rank, _)| *rank);
            let goals: Vec<_> = goals.into_iter().map(|(_, heading)| heading).collect();
            let chosen = named.or(goals.first().map(|it| &it.goal_id));
            let goal = chosen
                .map(|id| GoalBoard::of(state, &state.frontier(state.goal(Some(id))?)?))
                .transpose()?;
            let start =
                self.command(&["start-goal", "--execute"]).flag("--goal-text", "Ship the parser");
            Ok(Board { goals, goal, start_command: start.line() })
        })
    }
}

impl Heading {
    fn of(frontier: &Frontier, decision: &Decision<'_>, waiting_count: usize) -> Self {
        Self {
            goal_id: frontier.goal.id.clone(),
            status: decision.state(),
            activity: decision.activity(),
            waiting_count,
        }
    }
}

impl GoalBoard {
    fn of(state: &State<'_>, frontier: &Frontier) -> Result<Self> {
        let (goal, now, detail) = (&frontier.goal, state.now, STEPS[0].1);
        let decision = decide(frontier, &Asker::of(None), now);
        let waiting_for_user = asks(state, frontier, &decision);
        let mut agents: Vec<_> = goal
            .agents
            .iter()
            .map(|agent| {
                let own = decide(frontier, &Asker::of(Some(agent)), now);
                let question =
                    own.needs_user().then(|| own.questions().into_iter().next()).flatten();
                let why = || {
                    question.map_or(own.reason().into(), |it| format!("it needs an answer to {it}"))
                };
                AgentBoard {
                    agent: AgentStatus::of(frontier, agent, now),
                    activity: own.activity(),
                    waits_because: (!own.verdict.runs() && !own.verdict.is_final()).then(why),
                }
            })
            .collect();
        agents.sort_by_key(|it| (!it.agent.is_own, it.waits_because.is_some()));
        let mut gates =
            goal.answered().map(|id| state.todo(&goal.id, id)).collect::<Result<Vec<_>>>()?;
        let older: Vec<_> = standing_rejections(state, frontier)?
            .into_iter()
            .filter(|it| !gates.contains(it))
            .collect();
        gates.extend(older);
        let mut task_graph_projection = TaskGraph::of(state, frontier, detail)?;
        task_graph_projection.trim(detail);
        Ok(Self {
            heading: Heading::of(frontier, &decision, waiting_for_user.len()),
            objective: goal.objective.clone(),
            at_rest: at_rest(state, frontier),
            waiting_for_user,
            agents,
            todos: open_todos(frontier, now),
            done_count: goal.agent_todos_done,
            decisions: gates.into_iter().map(Decided::of).collect(),
            quota: Quota::of(frontier, now),
            quota_returns_at: quota::freed_at(frontier, now),
            warnings: freshness::warnings(frontier, now),
            task_graph_projection,
        })
    }
}

impl Decided {
    fn of(Todo { todo_id, text, detail, .. }: Todo) -> Self {
        Self {
            todo_id,
            question: text,
            decision: detail.decision_outcome,
            reason: detail.reason.or(detail.evidence),
            at: detail.completed_at,
        }
    }
}

fn open_todos(frontier: &Frontier, now: Timestamp) -> Vec<OpenTodo> {
    let held: BTreeSet<_> =
        frontier.todos.iter().filter_map(|it| it.detail.unblocks_todo_id.as_ref()).collect();
    let open = |todo: &Todo| OpenTodo {
        standing: if todo.status == TodoStatus::Open && held.contains(&todo.todo_id) {
            "held"
        } else {
            todo.standing()
        },
        lease: frontier
            .leases
            .iter()
            .find(|it| it.todo_id == todo.todo_id && it.is_live(now))
            .cloned(),
        todo: todo.clone(),
    };
    let mut todos: Vec<_> =
        frontier.todos.iter().filter(|todo| todo.role == Role::Agent).map(open).collect();
    todos.sort_by_key(|it| it.todo.priority);
    todos
}

fn at_rest(state: &State<'_>, Frontier { goal, .. }: &Frontier) -> Option<Ask> {
    let (text, head, tail): (_, _, &[_]) = match &goal.stopped {
        Some(_) => (
            "The goal is stopped",
            "goal-lifecycle",
            &["--operation", "resume", "--actor-kind", "owner"],
        ),
        None => ("The goal is paused", "configure-goal", &["--quota-compute", "1"]),
    };
    goal.is_at_rest().then(|| Ask {
        kind: "at_rest",
        id: goal.id.to_string(),
        text: text.into(),
        note: goal.stopped.as_ref().and_then(|it| it.reason.clone()),
        command: Some(
            state.command(&[head]).goal(&goal.id).words(tail).words(&["--execute"]).line(),
        ),
        ..Ask::default()
    })
}

/// What waits for the user. Nothing does in a goal that they have stopped.
fn asks(state: &State<'_>, frontier: &Frontier, decision: &Decision<'_>) -> Vec<Ask> {
    let (goal, is_idle) = (&frontier.goal, decision.verdict == Verdict::Waiting);
    if goal.stopped.is_some() {
        return Vec::new();
    }
    let todos: BTreeMap<_, _> = frontier.todos.iter().map(|it| (it.todo_id.as_str(), it)).collect();
    let of_waits = waits(state, frontier, is_idle, usize::MAX).items.into_iter().map(|wait| {
        let todo = todos.get(wait.id.as_str());
        let reject = || {
            state
                .command(&["operator-gate"])
                .goal(&goal.id)
                .words(&[
                    "--gate",
                    &wait.id,
                    "--decision",
                    "reject",
                    "--reason-summary",
                    "Rejected",
                ])
                .line()
        };
        let is_stalled = wait.kind == WaitKind::Stalled;
        Ask {
            kind: wait.kind.as_str(),
            reject_command: matches!(wait.kind, WaitKind::Gate | WaitKind::Hold).then(reject),
            note: todo
                .and_then(|it| {
                    it.detail.reason.as_ref().filter(|_| is_stalled).or(it.detail.note.as_ref())
                })
                .cloned(),
            holds: todo
                .and_then(|it| todos.get(it.detail.unblocks_todo_id.as_ref()?.as_str()))
                .map(|it| it.text.clone()),
            deferred_because: todo
                .filter(|_| wait.kind == WaitKind::Gate)
                .and_then(|it| it.detail.reason.clone()),
            text: todo.map_or(wait.text, |it| it.text.clone()),
            command: Some(wait.command),
            id: wait.id,
        }
    });
    let grants = decision.needs_user.iter().map(|(todo, capability)| Ask {
        kind: "capability",
        id: todo.todo_id.to_string(),
        text: format!("Provide `{capability}`, and tell the agent that it has that"),
        holds: Some(todo.text.clone()),
        ..Ask::default()
    });
    let rejected = frontier.rejected_work().filter(|_| is_idle).map(|todo| {
        let cancel =
            state.command(&["todo", "cancel"]).goal(&goal.id).flag("--todo-id", &todo.todo_id);
        Ask {
            kind: "rejected_todo",
            id: todo.todo_id.to_string(),
            text: todo.text.clone(),
            command: Some(cancel.flag("--reason", "Rejected").line()),
            ..Ask::default()
        }
    });
    of_waits.chain(grants).chain(rejected).collect()
}
