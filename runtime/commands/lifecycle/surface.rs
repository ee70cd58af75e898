//! `loopx host-surface`.

use std::collections::BTreeSet;

use clap::Args;
use loopx_lifecycle::facade::WriteClass;
use loopx_lifecycle::surface::{Surface, SurfaceRequest};
use loopx_lifecycle::{Lifecycle, Result};

use super::input::{GoalFlag, optional, required};
use super::status_view::{row, rows, show_graph};
use crate::ui::{INFO, Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx host-surface --agent-id alice --json                    For Codex
  loopx host-surface --agent-id alice --host-kind claude_code   For another agent program")]
pub(crate) struct SurfaceFlags {
    #[command(flatten)]
    goal: GoalFlag,
    /// The id of the agent
    #[arg(long, value_name = "ID")]
    agent_id: String,
    /// `codex_cli_tui` (the default), `claude_code`, `ark_managed_agent`, or any other name
    #[arg(long, value_name = "KIND")]
    host_kind: Option<String>,
}

impl SurfaceFlags {
    pub(super) fn run(&self, lifecycle: &Lifecycle) -> Result<Reply> {
        let request = SurfaceRequest {
            goal_id: self.goal.get()?,
            agent_id: required("agent-id", &self.agent_id)?,
            host_kind: optional("host-kind", self.host_kind.as_deref())?,
        };
        Ok(Reply::new(lifecycle.host_surface(&request)?, None))
    }
}

impl Report for Surface {
    fn show(&self, page: &mut Page) {
        let names = |classes: &BTreeSet<WriteClass>| {
            let names: Vec<_> = classes.iter().map(|class| class.as_str()).collect();
            if names.is_empty() {
                "none: the state is read-only here".into()
            } else {
                names.join(", ")
            }
        };
        let Self { goal_id, agent_id, host_kind, .. } = self;
        page.labelled(INFO, goal_id, format_args!(" for {agent_id} in {host_kind}"));
        row(page, "Start", format_args!("{}: `{}`", self.activation.mode, self.activation.command));
        row(page, "Reads", self.lifecycle_reads.join(", "));
        row(page, "Writes", names(&(&self.write_capabilities | &self.optional_write_capabilities)));
        let cadence = &self.projections.cadence_hint_v0;
        let until = cadence.recheck_at.map(|at| format!(" until {at:.0}")).unwrap_or_default();
        row(page, "Cadence", format_args!("{}{until}", cadence.disposition));
        let agents = &self.projections.local_agent_launch_plan_v1.agents;
        let launches =
            agents.items.iter().map(|launch| match (launch.worth_starting, &launch.todo_id) {
                (true, Some(todo)) => format!("{}: worth starting, for {todo}", launch.agent_id),
                (true, None) => format!("{}: worth starting, to plan", launch.agent_id),
                (false, _) => format!("{}: nothing to start it for", launch.agent_id),
            });
        rows(page, "Agents", launches, agents.omitted_count);
        show_graph(page, &self.projections.task_graph_projection_v0);
    }
}
