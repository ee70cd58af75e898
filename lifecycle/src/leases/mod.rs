//! Hard leases: for a time, one owner has a todo and the paths that it names.

mod scope;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Goal, Lease, LeaseAction, LeaseStatus, LeaseStep, Todo};
use crate::store::{Changes, State};
use crate::{AgentId, Code, Error, GoalId, Label, Lifecycle, PublicText, Result, TodoId};

const SCHEMA: &str = "task_lease_v0";
const USUAL_TTL: i64 = 2700;
const LONGEST_TTL: i64 = 86_400;
const MOST_SCOPES: usize = 64;

/// Whose lease on which todo a write is about.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct LeaseHolder {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
    /// The agent whose lease it is.
    pub owner: AgentId,
    /// The owner's name for this lease, which makes a retry safe.
    pub idempotency_key: Label,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct AcquireLeaseRequest {
    #[serde(flatten)]
    pub holder: LeaseHolder,
    /// Relative paths or globs that no other lease may overlap.
    #[serde(default)]
    pub write_scopes: BTreeSet<PublicText>,
    /// From 1 to 86400; 2700 by default.
    pub ttl_seconds: Option<i64>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RenewLeaseRequest {
    #[serde(flatten)]
    pub holder: LeaseHolder,
    /// The lease's version as it was last seen.
    pub expected_version: u64,
    /// From 1 to 86400; 2700 by default.
    pub ttl_seconds: Option<i64>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TransferLeaseRequest {
    #[serde(flatten)]
    pub holder: LeaseHolder,
    /// The lease's version as it was last seen.
    pub expected_version: u64,
    /// The agent that takes over.
    pub new_owner: AgentId,
    /// The key that the new owner will use.
    pub new_idempotency_key: Label,
    /// From 1 to 86400; 2700 by default.
    pub ttl_seconds: Option<i64>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReleaseLeaseRequest {
    #[serde(flatten)]
    pub holder: LeaseHolder,
    /// The lease's version as it was last seen.
    pub expected_version: u64,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct InspectLeaseRequest {
    /// By default the live goal of the caller's project.
    pub goal_id: Option<GoalId>,
    pub todo_id: TodoId,
}

/// A preview reports what the write would.
#[derive(Clone, Debug, Serialize)]
pub struct LeaseWrite {
    pub schema_version: &'static str,
    #[serde(flatten)]
    pub outcome: LeaseOutcome,
    /// An earlier, identical call had already made this change.
    pub idempotent: bool,
    pub changed: bool,
    pub dry_run: bool,
    pub lease: Lease,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum LeaseOutcome {
    Acquire { acquired: bool },
    Renew { renewed: bool },
    Transfer { transferred: bool },
    Release { released: bool },
}

#[derive(Clone, Debug, Serialize)]
pub struct InspectLeaseResult {
    pub schema_version: &'static str,
    pub action: &'static str,
    pub goal_id: GoalId,
    pub todo_id: TodoId,
    pub active: bool,
    /// `None` where the todo never had one.
    pub lease: Option<Lease>,
}

impl LeaseHolder {
    fn holds(&self, lease: &Lease) -> bool {
        (&self.owner, &self.idempotency_key) == (&lease.owner, &lease.idempotency_key)
    }

    fn step(&self, action: LeaseAction) -> LeaseStep {
        let (owner, idempotency_key) = (self.owner.clone(), self.idempotency_key.clone());
        LeaseStep { action, owner, idempotency_key }
    }

    /// Whether the lease is as this holder's `action` on version `from` left it.
    fn already_did(&self, action: LeaseAction, from: u64, lease: &Lease) -> bool {
        from.checked_add(1) == Some(lease.version) && lease.last_step == Some(self.step(action))
    }

    fn require_current(&self, state: &State<'_>, lease: &Lease, version: u64) -> Result<()> {
        require_match(state, lease, self.holds(lease), Some(version))
    }
}

/// The stored records that a write to a lease starts from.
struct Stored {
    goal: Goal,
    todo: Todo,
    lease: Option<Lease>,
}

impl Lifecycle {
    pub fn acquire_lease(&self, request: &AcquireLeaseRequest) -> Result<LeaseWrite> {
        let (holder, outcome) = (&request.holder, LeaseOutcome::Acquire { acquired: true });
        let ttl = ttl(request.ttl_seconds)?;
        let write_scopes: Vec<_> = request.write_scopes.iter().cloned().collect();
        if write_scopes.len() > MOST_SCOPES {
            return Err(Error::invalid(format_args!("a lease takes up to {MOST_SCOPES} scopes")));
        }
        write_scopes.iter().try_for_each(|scope| scope::check(scope.as_str()))?;
        self.write_lease("lease_acquire", outcome, holder, request.dry_run, |state, _, found| {
            let Stored { goal, todo, lease: old } = found;
            todo.require_agent_work()?;
            if let Some(live) = old.as_ref().filter(|old| old.is_live(state.now)) {
                let is_retry = holder.holds(live) && live.write_scopes == write_scopes;
                return if is_retry { Ok(live.clone()) } else { Err(conflict(live)) };
            }
            todo.require_claimable(&holder.owner, Code::ClaimOwnerMismatch)?;
            require_free(state, &goal.id, &write_scopes)?;
            let (version, epoch) = old.map_or((0, 0), |old| (old.version, old.lease_epoch));
            Ok(Lease {
                goal_id: goal.id,
                todo_id: todo.todo_id,
                owner: holder.owner.clone(),
                idempotency_key: holder.idempotency_key.clone(),
                version: version + 1,
                lease_epoch: epoch + 1,
                status: LeaseStatus::Active,
                write_scopes: write_scopes.clone(),
                acquired_at: state.now,
                expires_at: after(state.now, ttl),
                last_step: None,
            })
        })
    }

    pub fn renew_lease(&self, request: &RenewLeaseRequest) -> Result<LeaseWrite> {
        let (holder, outcome) = (&request.holder, LeaseOutcome::Renew { renewed: true });
        let ttl = ttl(request.ttl_seconds)?;
        self.write_lease("lease_renew", outcome, holder, request.dry_run, |state, _, found| {
            let lease = require_live(state, &found.todo, found.lease)?;
            if holder.already_did(LeaseAction::Renew, request.expected_version, &lease) {
                return Ok(lease);
            }
            holder.require_current(state, &lease, request.expected_version)?;
            Ok(Lease {
                version: lease.version + 1,
                expires_at: after(state.now, ttl),
                last_step: Some(holder.step(LeaseAction::Renew)),
                ..lease
            })
        })
    }

    /// A claim goes with the lease, or each of the two agents would keep the other out.
    pub fn transfer_lease(&self, request: &TransferLeaseRequest) -> Result<LeaseWrite> {
        let (holder, outcome) = (&request.holder, LeaseOutcome::Transfer { transferred: true });
        let ttl = ttl(request.ttl_seconds)?;
        let heir = LeaseHolder {
            owner: request.new_owner.clone(),
            idempotency_key: request.new_idempotency_key.clone(),
            ..holder.clone()
        };
        let dry_run = request.dry_run;
        self.write_lease("lease_transfer", outcome, holder, dry_run, |state, changes, found| {
            let Stored { mut goal, mut todo, lease } = found;
            state.require_agent(&goal, &heir.owner)?;
            let lease = require_live(state, &todo, lease)?;
            if heir.holds(&lease)
                && holder.already_did(LeaseAction::Transfer, request.expected_version, &lease)
            {
                return Ok(lease);
            }
            holder.require_current(state, &lease, request.expected_version)?;
            if heir.holds(&lease) {
                return Err(Error::invalid("a transfer needs another owner or another key"));
            }
            if todo.detail.claimed_by.as_ref().is_some_and(|agent| *agent != heir.owner) {
                todo.detail.claimed_by = Some(heir.owner.clone());
                changes.save_todo(&mut goal, &todo, Some(&holder.owner));
            }
            Ok(Lease {
                owner: heir.owner.clone(),
                idempotency_key: heir.idempotency_key.clone(),
                version: lease.version + 1,
                lease_epoch: lease.lease_epoch + 1,
                acquired_at: state.now,
                expires_at: after(state.now, ttl),
                last_step: Some(holder.step(LeaseAction::Transfer)),
                ..lease
            })
        })
    }

    /// An expired lease may be released too, which ends the warning about it.
    pub fn release_lease(&self, request: &ReleaseLeaseRequest) -> Result<LeaseWrite> {
        let (holder, outcome) = (&request.holder, LeaseOutcome::Release { released: true });
        self.write_lease("lease_release", outcome, holder, request.dry_run, |state, _, found| {
            let lease = found.lease.ok_or_else(|| not_active(&found.todo))?;
            holder.require_current(state, &lease, request.expected_version)?;
            Ok(Lease { status: LeaseStatus::Released, ..lease })
        })
    }

    pub fn inspect_lease(&self, request: &InspectLeaseRequest) -> Result<InspectLeaseResult> {
        self.read(|state| {
            let goal_id = state.goal(request.goal_id.as_ref())?.id;
            let todo_id = state.todo(&goal_id, &request.todo_id)?.todo_id;
            let mut lease = state.lease(&goal_id, &todo_id)?;
            let active = lease.as_ref().is_some_and(|lease| lease.is_live(state.now));
            if let Some(lease) = &mut lease
                && lease.status == LeaseStatus::Active
                && !active
            {
                lease.status = LeaseStatus::Expired;
            }
            let (schema_version, action) = (SCHEMA, "inspect");
            Ok(InspectLeaseResult { schema_version, action, goal_id, todo_id, active, lease })
        })
    }

    /// Stores the lease that `plan` returns. If that is the stored one, the call was a retry.
    fn write_lease(
        &self,
        kind: &str,
        outcome: LeaseOutcome,
        holder: &LeaseHolder,
        dry_run: bool,
        plan: impl Fn(&State<'_>, &mut Changes, Stored) -> Result<Lease>,
    ) -> Result<LeaseWrite> {
        self.write(kind, dry_run, |state, changes| {
            let goal = state.goal(holder.goal_id.as_ref())?;
            state.require_agent(&goal, &holder.owner)?;
            let todo = state.todo(&goal.id, &holder.todo_id)?;
            let old = state.lease(&goal.id, &todo.todo_id)?;
            let lease = plan(state, changes, Stored { goal, todo, lease: old.clone() })?;
            let changed = old.as_ref() != Some(&lease);
            if changed {
                changes.leases.push(lease.clone());
            }
            let idempotent = !changed;
            Ok(LeaseWrite { schema_version: SCHEMA, outcome, idempotent, changed, dry_run, lease })
        })
    }
}

/// Releases the todo's lease, if it has one, as part of another write.
pub(crate) fn release_with(
    state: &State<'_>,
    changes: &mut Changes,
    goal: &GoalId,
    todo: &TodoId,
) -> Result<()> {
    let held = state.lease(goal, todo)?.filter(|lease| lease.status == LeaseStatus::Active);
    changes.leases.extend(held.map(|lease| Lease { status: LeaseStatus::Released, ..lease }));
    Ok(())
}

/// Fails if the caller gives a key or a version that is not that of the todo's live lease.
pub(crate) fn check_proof(
    state: &State<'_>,
    goal: &GoalId,
    todo: &Todo,
    key: Option<&Label>,
    version: Option<u64>,
) -> Result<()> {
    if key.is_none() && version.is_none() {
        return Ok(());
    }
    let lease = require_live(state, todo, state.lease(goal, &todo.todo_id)?)?;
    require_match(state, &lease, key.is_none_or(|key| *key == lease.idempotency_key), version)
}

fn ttl(seconds: Option<i64>) -> Result<SignedDuration> {
    match seconds.unwrap_or(USUAL_TTL) {
        seconds @ 1..=LONGEST_TTL => Ok(SignedDuration::from_secs(seconds)),
        _ => Err(Error::invalid(format_args!("a lease lasts from 1 to {LONGEST_TTL} seconds"))),
    }
}

fn after(now: Timestamp, ttl: SignedDuration) -> Timestamp {
    now.checked_add(ttl).unwrap_or(Timestamp::MAX)
}

fn require_free(state: &State<'_>, goal: &GoalId, wanted: &[PublicText]) -> Result<()> {
    for lease in state.held_leases(goal)?.iter().filter(|lease| lease.is_live(state.now)) {
        let overlaps = |held: &&PublicText| {
            wanted.iter().any(|scope| scope::overlap(scope.as_str(), held.as_str()))
        };
        if let Some(held) = lease.write_scopes.iter().find(overlaps) {
            let Lease { owner, todo_id, expires_at, .. } = lease;
            return Err(Error::new(
                Code::WriteScopeConflict,
                format_args!("`{owner}` holds `{held}` for `{todo_id}` until {expires_at:.0}"),
            )
            .advise("narrow the scope, or wait for that lease to end"));
        }
    }
    Ok(())
}

fn require_live(state: &State<'_>, todo: &Todo, lease: Option<Lease>) -> Result<Lease> {
    lease.filter(|lease| lease.is_live(state.now)).ok_or_else(|| not_active(todo))
}

/// Fails unless the caller holds `lease`, at the version that it expects, if it names one.
fn require_match(
    state: &State<'_>,
    lease: &Lease,
    holds: bool,
    version: Option<u64>,
) -> Result<()> {
    let (code, cause) = if !holds {
        (
            Code::LeaseCasMismatch,
            format!("the lease on `{}` has another owner or key", lease.todo_id),
        )
    } else if let Some(expected) = version.filter(|expected| *expected != lease.version) {
        (
            Code::VersionMismatch,
            format!("the lease is at version {}, not {expected}", lease.version),
        )
    } else {
        return Ok(());
    };
    let inspect = state.command(&["task-lease", "inspect"]).goal(&lease.goal_id);
    let inspect = inspect.flag("--todo-id", &lease.todo_id).line();
    Err(Error::new(code, cause).try_running("to see it as it is now", inspect))
}

fn not_active(todo: &Todo) -> Error {
    Error::new(Code::LeaseNotActive, format_args!("`{}` has no live lease", todo.todo_id))
        .advise("acquire a new one before you go on")
}

pub(crate) fn conflict(lease: &Lease) -> Error {
    let Lease { owner, todo_id, expires_at, .. } = lease;
    Error::new(
        Code::TodoLeaseConflict,
        format_args!("`{owner}` has a lease on `{todo_id}` until {expires_at:.0}"),
    )
    .advise("take another todo, or wait until that lease is released or expires")
}
