//! `loopx task-lease`.

use clap::{Args, Subcommand};
use loopx_lifecycle::leases::{
    AcquireLeaseRequest, InspectLeaseRequest, InspectLeaseResult, LeaseHolder, LeaseOutcome,
    LeaseWrite, ReleaseLeaseRequest, RenewLeaseRequest, TransferLeaseRequest,
};
use loopx_lifecycle::model::{Lease, LeaseStatus};
use loopx_lifecycle::{Lifecycle, Result};

use super::input::{GoalFlag, each, required};
use super::todo_view::headline;
use crate::settings::Preview;
use crate::ui::{Page, Reply, Report};

pub(super) const EXAMPLES: &str = "Examples:
  loopx task-lease acquire --todo-id todo_1f0c --owner alice --idempotency-key turn-1
  loopx task-lease inspect --todo-id todo_1f0c";

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Take a todo, and the paths that it will write, for a time
    #[command(after_help = "Examples:
  loopx task-lease acquire --todo-id todo_1f0c --owner alice --idempotency-key turn-1 --write-scope 'src/**'")]
    Acquire {
        #[command(flatten)]
        holder: Holder,
        /// A path or glob that no other lease may overlap; repeat for more
        #[arg(long, value_name = "GLOB")]
        write_scope: Vec<String>,
        #[command(flatten)]
        ttl: Ttl,
    },
    /// Extend a live lease
    #[command(after_help = "Examples:
  loopx task-lease renew --todo-id todo_1f0c --owner alice --idempotency-key turn-1 --expected-version 1")]
    Renew {
        #[command(flatten)]
        held: Held,
        #[command(flatten)]
        ttl: Ttl,
    },
    /// Hand a live lease, and any claim, to another agent
    #[command(after_help = "Examples:
  loopx task-lease transfer --todo-id todo_1f0c --owner alice --idempotency-key turn-1 --expected-version 1 --new-owner bob --new-idempotency-key turn-2")]
    Transfer {
        #[command(flatten)]
        held: Held,
        /// The agent that takes over
        #[arg(long, value_name = "AGENT")]
        new_owner: String,
        /// The key that it will use
        #[arg(long, value_name = "KEY")]
        new_idempotency_key: String,
        #[command(flatten)]
        ttl: Ttl,
    },
    /// Give a lease up
    #[command(after_help = "Examples:
  loopx task-lease release --todo-id todo_1f0c --owner alice --idempotency-key turn-1 --expected-version 1")]
    Release(Held),
    /// Show a todo's lease
    #[command(after_help = "Examples:
  loopx task-lease inspect --todo-id todo_1f0c")]
    Inspect(Inspect),
}

#[derive(Debug, Args)]
pub(crate) struct Inspect {
    #[command(flatten)]
    goal: GoalFlag,
    /// The todo
    #[arg(long, value_name = "ID")]
    todo_id: String,
}

#[derive(Debug, Args)]
pub(crate) struct Holder {
    #[command(flatten)]
    goal: GoalFlag,
    /// The todo
    #[arg(long, value_name = "ID")]
    todo_id: String,
    /// The agent whose lease it is
    #[arg(long, value_name = "AGENT")]
    owner: String,
    /// The owner's name for this lease, which makes a retry safe
    #[arg(long, value_name = "KEY")]
    idempotency_key: String,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, Args)]
pub(crate) struct Held {
    #[command(flatten)]
    holder: Holder,
    /// The lease's version as you last saw it
    #[arg(long, value_name = "N")]
    expected_version: u64,
}

#[derive(Debug, Args)]
pub(crate) struct Ttl {
    /// How long it lasts from now, up to 86400 [default: 2700]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    ttl_seconds: Option<i64>,
}

impl Holder {
    fn get(&self) -> Result<LeaseHolder> {
        Ok(LeaseHolder {
            goal_id: self.goal.get()?,
            todo_id: required("todo-id", &self.todo_id)?,
            owner: required("owner", &self.owner)?,
            idempotency_key: required("idempotency-key", &self.idempotency_key)?,
        })
    }
}

pub(super) fn run(lifecycle: &Lifecycle, command: &Command) -> Result<Reply> {
    let write = match command {
        Command::Acquire { holder, write_scope, ttl } => {
            lifecycle.acquire_lease(&AcquireLeaseRequest {
                holder: holder.get()?,
                write_scopes: each("write-scope", write_scope)?,
                ttl_seconds: ttl.ttl_seconds,
                dry_run: holder.preview.dry_run,
            })
        }
        Command::Renew { held, ttl } => lifecycle.renew_lease(&RenewLeaseRequest {
            holder: held.holder.get()?,
            expected_version: held.expected_version,
            ttl_seconds: ttl.ttl_seconds,
            dry_run: held.holder.preview.dry_run,
        }),
        Command::Transfer { held, new_owner, new_idempotency_key, ttl } => lifecycle
            .transfer_lease(&TransferLeaseRequest {
                holder: held.holder.get()?,
                expected_version: held.expected_version,
                new_owner: required("new-owner", new_owner)?,
                new_idempotency_key: required("new-idempotency-key", new_idempotency_key)?,
                ttl_seconds: ttl.ttl_seconds,
                dry_run: held.holder.preview.dry_run,
            }),
        Command::Release(held) => lifecycle.release_lease(&ReleaseLeaseRequest {
            holder: held.holder.get()?,
            expected_version: held.expected_version,
            dry_run: held.holder.preview.dry_run,
        }),
        Command::Inspect(Inspect { goal, todo_id }) => {
            let (goal_id, todo_id) = (goal.get()?, required("todo-id", todo_id)?);
            let result = lifecycle.inspect_lease(&InspectLeaseRequest { goal_id, todo_id })?;
            return Ok(Reply::new(result, None));
        }
    };
    Ok(Reply::new(write?, None))
}

impl Report for LeaseWrite {
    fn show(&self, page: &mut Page) {
        let verbs = match self.outcome {
            LeaseOutcome::Acquire { .. } => ["Acquired", "Would acquire", "Already acquired"],
            LeaseOutcome::Renew { .. } => ["Renewed", "Would renew", "Already renewed"],
            LeaseOutcome::Transfer { .. } => {
                ["Transferred", "Would transfer", "Already transferred"]
            }
            LeaseOutcome::Release { .. } => ["Released", "Would release", "Already released"],
        };
        let subject = format_args!("the lease on {}", self.lease.todo_id);
        headline(page, verbs, self.changed, self.dry_run, subject);
        terms(page, &self.lease);
    }
}

impl Report for InspectLeaseResult {
    fn show(&self, page: &mut Page) {
        let Some(lease) = &self.lease else {
            return page.line(format_args!("{} has never been leased", self.todo_id));
        };
        page.line(format_args!("The lease on {} is {}", self.todo_id, lease.status));
        terms(page, lease);
    }
}

fn terms(page: &mut Page, lease: &Lease) {
    let Lease { owner, idempotency_key, version, expires_at, .. } = lease;
    page.line(format_args!("  owner {owner}, key {idempotency_key}, version {version}"));
    if lease.status != LeaseStatus::Released {
        page.line(format_args!("  until {expires_at:.0}"));
        lease.write_scopes.iter().for_each(|scope| page.line(format_args!("  scope {scope}")));
    }
}
