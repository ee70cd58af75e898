//! `history`: the runs, a page at a time.

use std::cmp::Reverse;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked_limit;
use crate::model::Run;
use crate::{GoalId, Lifecycle, Result};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryRequest {
    /// Without one: the goals of the caller's project, else all.
    pub goal_id: Option<GoalId>,
    /// The most entries to list.
    pub limit: Option<u32>,
    /// Only runs before this time.
    #[schemars(with = "Option<crate::todos::Moment>")]
    pub before: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HistoryResult {
    /// Newest first.
    pub runs: Vec<Run>,
    pub truncated: bool,
    /// The command that prints the next page.
    pub more_command: Option<String>,
}

impl Lifecycle {
    pub fn history(&self, request: &HistoryRequest) -> Result<HistoryResult> {
        let limit = checked_limit(request.limit, 20)?;
        let page = limit as usize;
        let mut runs: Vec<Run> = Vec::new();
        self.read(|state| {
            for goal in state.goals_in_view(request.goal_id.as_ref())? {
                runs.extend(state.runs(&goal.id, request.before, limit + 1)?);
                runs.sort_by_key(|run| Reverse(run.generated_at));
                runs.truncate(page + 1);
            }
            Ok(())
        })?;
        let truncated = runs.len() > page;
        runs.truncate(page);
        let more_command = runs.last().filter(|_| truncated).map(|oldest| {
            let history = self.command(&["history"]).each("--goal-id", &request.goal_id);
            history.flag("--limit", limit).flag("--before", oldest.generated_at).line()
        });
        Ok(HistoryResult { runs, truncated, more_command })
    }
}
