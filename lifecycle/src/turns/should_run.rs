//! `quota should-run`: the decision, in the contract that hosts read.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{
    AgentChannel, Candidate, CliChannel, Continuation, GoalBoundary, InteractionContract,
    NextAction, Reentry, ResetPolicy, SchedulerHint, UserChannel, VerificationTarget,
    WorkspaceGuard,
};
use crate::decision::{Asker, Decision, GoalState, QuotaState, Verdict, clip, decide};
use crate::model::{Goal, RuntimeProfile, Todo};
use crate::store::{Command, State};
use crate::{AgentId, Error, GoalId, Label, Lifecycle, PublicText, Result, TodoId};

/// These limits keep the whole result under 4 KB.
const QUESTIONS: usize = 3;
const CANDIDATES: usize = 1;
const SCOPE_BYTES: usize = 240;
const TEXT_BYTES: usize = 400;
const ASIDE_BYTES: usize = 120;
const TEXT_BYTES_BESIDE_REENTRY: usize = 200;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShouldRunRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    /// The agent that calls.
    pub agent_id: Option<AgentId>,
    /// The agent program. With Ark's profile, the result also says when to continue.
    pub runtime_profile: Option<RuntimeProfile>,
    /// What the agent can use, such as `network`. It counts for this call only.
    pub available_capabilities: BTreeSet<Label>,
    /// Names the turn, so that a retry is not charged twice.
    pub turn_instance_id: Option<Label>,
    /// A todo to prefer, if it is runnable.
    pub todo_id: Option<TodoId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ShouldRun {
    pub should_run: bool,
    /// This key comes early, since a host may keep only the start of a tool's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_capability_reentry: Option<Reentry>,
    pub decision: &'static str,
    pub state: GoalState,
    pub effective_action: &'static str,
    pub reason: &'static str,
    pub goal_id: GoalId,
    pub quota: QuotaState,
    pub interaction_contract: InteractionContract,
    pub goal_boundary: GoalBoundary,
    pub workspace_guard: WorkspaceGuard,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_lane_next_action: Option<NextAction>,
    pub scheduler_hint: SchedulerHint,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnStart {
    /// The state may only be read from here, so the turn's work could not be recorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cannot_write_back: bool,
    #[serde(flatten)]
    pub answer: ShouldRun,
}

/// Added to a failed `should-run`, so that a host that reads only `should_run` stops.
#[derive(Clone, Debug, Serialize)]
pub struct Unhealthy {
    should_run: bool,
    decision: &'static str,
    state: GoalState,
    reason: String,
}

impl Unhealthy {
    pub fn because(error: &Error) -> Self {
        let (state, reason) = (GoalState::BlockedHealth, error.message.clone());
        Self { should_run: false, decision: "skip", state, reason }
    }
}

/// Works out what one turn should do, and its commands.
struct TurnPlanner<'a> {
    lifecycle: &'a Lifecycle,
    request: &'a ShouldRunRequest,
    goal: &'a Goal,
}

impl Lifecycle {
    pub fn should_run(&self, request: &ShouldRunRequest) -> Result<ShouldRun> {
        self.read(|state| self.should_run_in(state, request))
    }

    /// [`Self::should_run`], which also finds out whether the turn could be written back.
    pub fn begin_turn(&self, request: &ShouldRunRequest) -> Result<TurnStart> {
        self.read(|state| {
            let answer = self.should_run_in(state, request)?;
            let cannot_write_back = answer.should_run && state.check_writable().is_err();
            Ok(TurnStart { cannot_write_back, answer })
        })
    }

    pub(crate) fn should_run_in(
        &self,
        state: &State<'_>,
        request: &ShouldRunRequest,
    ) -> Result<ShouldRun> {
        let frontier = state.frontier(state.goal(request.goal_id.as_ref())?)?;
        let goal = &frontier.goal;
        request.agent_id.iter().try_for_each(|agent| state.require_agent(goal, agent))?;
        state.require_todo(&goal.id, request.todo_id.as_ref())?;
        let asker = Asker {
            agent: request.agent_id.as_ref(),
            capabilities: &request.available_capabilities,
            todo: request.todo_id.as_ref(),
        };
        let mut decision = decide(&frontier, &asker, state.now);
        let is_nameless =
            request.agent_id.is_none() && !goal.agents.is_empty() && decision.verdict.runs();
        if is_nameless {
            decision.withhold(state.now);
        }
        let turn = TurnPlanner { lifecycle: self, request, goal };
        let mut contract = turn.contract(&decision);
        // Beside a re-entry packet there is no room, and no work is done.
        if decision.verdict != Verdict::RepairCapability {
            contract.user_channel.answer =
                super::answers::told(state, &frontier, request.agent_id.as_ref())?;
        }
        if is_nameless {
            contract.agent_channel.primary_action = "Ask again with --agent-id.".into();
        }
        let wait = decision.recheck_at.map(|at| at.duration_since(state.now).as_secs().max(1));
        Ok(ShouldRun {
            should_run: decision.verdict.runs(),
            runtime_capability_reentry: contract.cli_channel.runtime_capability_reentry.clone(),
            decision: match decision.verdict {
                Verdict::Deliver => "run",
                Verdict::Replan => "autonomous_replan_required",
                Verdict::RepairCapability => "repair_bridge",
                _ => "skip",
            },
            state: decision.state(),
            effective_action: decision.effective_action(),
            reason: if is_nameless {
                "the goal has agents, and none was named"
            } else {
                decision.reason()
            },
            goal_id: goal.id.clone(),
            quota: decision.quota_state(state.now),
            interaction_contract: contract,
            goal_boundary: goal_boundary(goal),
            workspace_guard: WorkspaceGuard { inside_project: state.is_inside(goal) },
            agent_lane_next_action: decision
                .todo
                .map(|todo| turn.next_action(todo, decision.verdict)),
            scheduler_hint: scheduler_hint(&decision, wait, request.runtime_profile),
        })
    }
}

impl TurnPlanner<'_> {
    fn contract(&self, decision: &Decision<'_>) -> InteractionContract {
        let (runs, mut actions) = (decision.verdict.runs(), decision.questions());
        // A turn that runs has other things to say, and `status` lists them all.
        let room = if runs { usize::from(decision.verdict == Verdict::Deliver) } else { QUESTIONS };
        let more_actions = actions.len().saturating_sub(room);
        actions.truncate(room);
        InteractionContract {
            schema_version: "loopx_interaction_contract_v0",
            mode: decision.mode(),
            user_channel: UserChannel {
                action_required: decision.needs_user(),
                notify: if actions.len() + more_actions == 0 { "DONT_NOTIFY" } else { "NOTIFY" },
                actions,
                more_actions,
                answer: None,
            },
            agent_channel: AgentChannel {
                must_attempt: runs,
                delivery_allowed: decision.verdict.delivers(),
                quiet_noop_allowed: !runs && !decision.needs_user(),
                primary_action: decision.recommended_action(),
            },
            cli_channel: CliChannel {
                next_cli_actions: self.next_cli_actions(decision),
                spend_allowed_now: false,
                spend_after_validation: decision.verdict.delivers(),
                runtime_capability_reentry: self.reentry(decision),
            },
        }
    }

    /// The start of a command about this goal, which names the agent with `agent_flag`.
    fn command(&self, words: &[&str], agent_flag: &str) -> Command {
        let start = self.lifecycle.command(&["--format", "json"]).words(words);
        start.goal(&self.goal.id).each(agent_flag, &self.request.agent_id)
    }

    /// The next `quota should-run`, with the capabilities declared so far and `verified`.
    fn guard(&self, verified: Option<&Label>) -> String {
        let capabilities = self.request.available_capabilities.iter().chain(verified);
        self.command(&["quota", "should-run"], "--agent-id")
            .each("--runtime-profile", self.request.runtime_profile)
            .each("--available-capability", capabilities)
            .line()
    }

    fn must_claim(&self, todo: &Todo) -> bool {
        todo.detail.claimed_by.is_none() && self.request.agent_id.is_some()
    }

    /// The turn's commands in order. The work and the todo's update go between claim and refresh.
    fn next_cli_actions(&self, decision: &Decision<'_>) -> Vec<String> {
        if !decision.verdict.delivers() {
            return decision.recheck_at.map(|_| self.guard(None)).into_iter().collect();
        }
        let on_todo = |words: &[&str], agent_flag| {
            self.command(words, agent_flag).each("--todo-id", decision.todo.map(|it| &it.todo_id))
        };
        let on_turn = |words: &[&str]| {
            on_todo(words, "--agent-id").each("--turn-instance-id", &self.request.turn_instance_id)
        };
        let mut commands = Vec::new();
        if decision.todo.is_some_and(|todo| self.must_claim(todo)) {
            commands.push(on_todo(&["todo", "claim"], "--claimed-by"));
        }
        if self.request.agent_id.is_some() {
            let spend = on_turn(&["quota", "spend-slot"]).flag("--source", "heartbeat");
            commands.extend([on_turn(&["refresh-state"]), spend.words(&["--execute"])]);
        }
        commands.into_iter().map(Command::line).chain([self.guard(None)]).collect()
    }

    /// Asks the agent to verify one missing capability. Its command then brings up the next.
    fn reentry(&self, decision: &Decision<'_>) -> Option<Reentry> {
        let todo = decision.todo.filter(|_| decision.verdict == Verdict::RepairCapability)?;
        let candidate = |&capability: &&Label| Candidate {
            capability: capability.clone(),
            command: self.guard(Some(capability)),
            verification_required: "successful_real_callsite_observation",
            verification_target: VerificationTarget {
                todo_id: todo.todo_id.clone(),
                action_kind: todo.detail.action_kind.clone(),
                instruction: "Use it once as this todo would. Run the command only if that works.",
            },
        };
        Some(Reentry {
            schema_version: "runtime_capability_reentry_v0",
            state: "verification_required",
            candidates: decision.missing.iter().take(CANDIDATES).map(candidate).collect(),
        })
    }

    fn next_action(&self, todo: &Todo, verdict: Verdict) -> NextAction {
        let text = clip(
            &todo.text,
            if verdict == Verdict::Deliver { TEXT_BYTES } else { TEXT_BYTES_BESIDE_REENTRY },
        );
        let aside = |text: &Option<PublicText>| {
            text.as_ref()
                .filter(|_| verdict == Verdict::Deliver)
                .map(|text| clip(text.as_str(), ASIDE_BYTES))
        };
        NextAction {
            note: aside(&todo.detail.note),
            resume_when: aside(&todo.detail.resume_when),
            todo_id: todo.todo_id.clone(),
            text_truncated: text != todo.text,
            text,
            priority: todo.priority,
            task_class: todo.task_class,
            agent_id: self.request.agent_id.clone(),
            claim_required_before_work: self.must_claim(todo),
        }
    }
}

fn goal_boundary(goal: &Goal) -> GoalBoundary {
    let mut used = 0;
    let fits = |scope: &&PublicText| {
        used += scope.as_str().len() + 10;
        used <= SCOPE_BYTES
    };
    let write_scope: Vec<_> = goal.write_scope.iter().take_while(fits).cloned().collect();
    GoalBoundary {
        write_scope_truncated: write_scope.len() < goal.write_scope.len(),
        write_scope,
        requires_parent_approval: Vec::new(),
        guards: Vec::new(),
        stop_condition: if goal.write_scope.is_empty() {
            "Stop at a user gate, and before writing outside the project."
        } else {
            "Stop at a user gate, and before writing outside the write scope."
        },
    }
}

fn scheduler_hint(
    decision: &Decision<'_>,
    wait: Option<i64>,
    profile: Option<RuntimeProfile>,
) -> SchedulerHint {
    let action = match decision.verdict {
        Verdict::Paused | Verdict::Terminal => "stop_until_explicit_resume",
        Verdict::Replan | Verdict::RepairCapability | Verdict::Deliver => "run_now",
        _ if decision.needs_user() => "backoff_waiting_for_user",
        Verdict::MonitorQuiet => "backoff_until_material_transition",
        Verdict::Gated | Verdict::Throttled | Verdict::Waiting => "backoff_until_state_change",
    };
    let identity = decision.identity();
    SchedulerHint {
        action,
        reason_code: decision.effective_action(),
        reset_policy: (!decision.verdict.is_final()).then(|| ResetPolicy {
            reset_token: identity[..16].to_owned(),
            identity_signature: identity[..32].to_owned(),
        }),
        goal_runtime_continuation: (profile == Some(RuntimeProfile::Ark)).then_some(Continuation {
            schema_version: "goal_runtime_continuation_v0",
            disposition: decision.verdict.disposition(),
            recheck_after_seconds: wait,
            wake_policy: wait.map(|_| "state_change_or_deadline"),
        }),
    }
}
