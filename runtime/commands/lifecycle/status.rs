//! `status`: its flags, and which goals it tells of.

use clap::Args;
use loopx_lifecycle::status::{Board, BoardRequest, GoalBoard, StatusRequest, StatusResult};
use loopx_lifecycle::{GoalId, Lifecycle, Result};
use serde::Serialize;

use super::input::optional;
use super::status_view::{Extent, NO_GOALS, show_goal, show_graph};
use crate::context::Context;
use crate::ui::{INFO, Page, Reply, Report};

#[derive(Debug, Default, Args)]
#[command(after_help = "Examples:
  loopx status                          What waits for you, who does what, and the quota
  loopx status --full                   One goal, with no list or text cut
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
    /// Tell of one goal with nothing cut; the JSON then has other keys, and no size limit
    #[arg(long, conflicts_with_all = ["agent_id", "include_task_graph"])]
    full: bool,
    /// Add the todos as a read-only graph
    #[arg(long)]
    include_task_graph: bool,
}

impl Status {
    pub(super) fn run(&self, context: &Context<'_>, lifecycle: &Lifecycle) -> Result<Reply> {
        let goal_id = optional("goal-id", self.goal_id.as_deref())?;
        let board = |goal_id: Option<GoalId>, all| {
            let mut request = BoardRequest::default();
            (request.goal_id, request.all) = (goal_id, all);
            lifecycle.board(&request)
        };
        lifecycle.other_goals(None).into_iter().for_each(|note| context.note(note));
        if self.full {
            return Ok(Reply::new(board(goal_id, self.all)?, None));
        }
        let result = lifecycle.status(&StatusRequest {
            goal_id,
            agent_id: optional("agent-id", self.agent_id.as_deref())?,
            all: self.all,
            include_task_graph: self.include_task_graph,
        })?;
        let mut goals = Vec::new();
        for listed in result.attention_queue.items.iter().filter(|_| !context.console.is_json()) {
            goals.extend(board(Some(listed.goal_id.clone()), false)?.goal);
        }
        Ok(Reply::new(Overview { result, goals }, None))
    }
}

/// The JSON is short, for an agent's context. A person is told more of the same goals.
#[derive(Serialize)]
struct Overview {
    #[serde(flatten)]
    result: StatusResult,
    #[serde(skip)]
    goals: Vec<GoalBoard>,
}

impl Report for Overview {
    fn show(&self, page: &mut Page) {
        let StatusResult { agent_id, attention_queue: queue, more_command, .. } = &self.result;
        if queue.items.is_empty() {
            return page.line(NO_GOALS);
        }
        for (index, (listed, goal)) in queue.items.iter().zip(&self.goals).enumerate() {
            if index == 1 {
                page.line("");
            }
            // Several goals share the screen, so only the first is told in detail.
            let extent = if index == 0 { Extent::Screen } else { Extent::Brief };
            show_goal(page, goal, agent_id.as_ref(), extent);
            listed.task_graph_projection.iter().for_each(|graph| show_graph(page, graph));
        }
        if let Some(command) = more_command {
            page.line("");
            page.line(format_args!(
                "And {} more; to list the goals: `{command}`",
                queue.omitted_count
            ));
        }
    }
}

impl Report for Board {
    fn show(&self, page: &mut Page) {
        let Some(goal) = &self.goal else { return page.line(NO_GOALS) };
        show_goal(page, goal, None, Extent::Whole);
        for other in self.goals.iter().filter(|it| it.goal_id != goal.heading.goal_id) {
            let about = format_args!(
                " ({})  {} waiting for you; `--goal-id` shows it",
                other.activity, other.waiting_count
            );
            page.labelled(INFO, &other.goal_id, about);
        }
    }
}
