//! The commands for skills from any source, one in each file.

mod accept;
mod add;
mod audit;
mod catalog;
mod collect;
mod diff;
mod disable;
mod find;
mod import;
mod init;
mod link;
mod lint;
mod list;
mod log;
mod mismatches;
mod outdated;
mod pick;
mod prune;
mod recover;
mod remove;
mod rollback;
mod rollback_to;
mod show;
mod survey;
mod sync;
mod update;

pub use accept::{Acceptance, accept};
pub use add::{AddRequest, Added, Menu, Offer, Offered, add_picked, offer_picked};
pub use audit::{Audit, Audited, Violation, audit_installed, audit_source};
pub use catalog::{Details, catalog};
pub use collect::{Collected, FoundCopy, Gathering, collect};
pub use diff::{Difference, Differences, diff};
pub use disable::{disable, enable};
pub use find::{Hit, PUBLIC_INDEX, search_cache, search_index};
pub use import::{Imported, Moved, NotImported, import};
pub use init::{Started, init};
pub use link::link;
pub use lint::{Linted, Remark, Severity, lint};
pub use list::{Listed, ListedOrigin, Listing, State, list};
pub use log::{Log, Operation, log};
pub use mismatches::{Mismatch, MismatchKind};
pub use outdated::{Currency, Outdated, Outlook, Prospect, Versions, outlook};
pub use pick::{Pick, Provenance};
pub use prune::{Pruned, PrunedPlace, prune_place};
pub use recover::{check_ledger, check_settled, recover_in};
pub use remove::{Selection, remove_from, withdraw};
pub use rollback::{RolledBack, rollback_in};
pub use rollback_to::{ReturnError, Returned, rollback_to};
pub use show::{Shown, ShownFile, show_installed, show_offered};
pub use survey::{Finding, Survey, Surveyed, list_in, survey, verify};
pub use sync::{Followed, Following, sync_with};
pub use update::{locked_range, locked_with, source_count, update_with};

pub use crate::hosts::probe::Wanted;
pub use crate::place::merged::can_settle;
pub use crate::place::news::NewSkill;
pub use crate::place::patch_file::BadPatch;
pub use crate::place::review::{Review, Step};
pub use crate::place::upstream::FailedSource;
pub use crate::place::wanted::{kept_from, wanted_for};
pub use crate::place::{Changes, Delivered, Place};
pub use crate::released::{
    add, add_to, offer, outdated, prune, prune_in, recover, remove, rollback, sync, update,
};
