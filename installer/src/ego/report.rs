//! What became of Ego's skill, why, and what to do next.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    NotInstalled,
    Unchanged,
    WouldRefresh,
    Refreshed,
    WouldRestore,
    Restored,
    WouldRemove,
    Removed,
    /// Ego's own link, so there is nothing to restore.
    Unmanaged,
    PreservedModified,
    PreservedUnmanaged,
    SourceUnavailable,
    InvalidSource,
    RefreshFailed,
    RecoveryPending,
    RecoveryRequired,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextStep {
    Install,
    ForceInstall,
    ForceUninstall,
    /// The same command again, once the cause is fixed.
    Retry,
    /// Recover this root.
    Recover(PathBuf),
    /// Something that only the user can do.
    Advice(&'static str),
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub ok: bool,
    pub ready: bool,
    pub status: Status,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The shared entry, where it changes too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup_path: Option<PathBuf>,
    #[serde(skip)]
    pub next: Option<NextStep>,
}

impl Report {
    pub(super) fn new(status: Status, path: Option<&Path>, reason: impl Into<String>) -> Self {
        Self {
            ok: !matches!(
                status,
                Status::InvalidSource | Status::RefreshFailed | Status::RecoveryRequired
            ),
            ready: matches!(status, Status::Unchanged | Status::Refreshed),
            status,
            reason: reason.into(),
            path: path.map(Path::to_owned),
            alias_path: None,
            backup_path: None,
            next: None,
        }
    }

    pub(super) fn then(self, next: NextStep) -> Self {
        Self { next: Some(next), ..self }
    }

    pub(super) fn failing_if(self, fails: bool) -> Self {
        Self { ok: self.ok && !fails, ..self }
    }

    /// The user changed an entry during the run.
    pub(super) fn raced(path: &Path, is_alias: bool, uninstalls: bool) -> Self {
        let status = if is_alias { Status::PreservedUnmanaged } else { Status::PreservedModified };
        let reason =
            format!("`{}` was changed during this run, and that change stands", path.display());
        Self::new(status, Some(path), reason).then(NextStep::Retry).failing_if(uninstalls)
    }

    /// The report for `error`, if it is a failure to restore one of Ego's entries.
    pub fn of_failed_restore(error: &Error) -> Option<Self> {
        match error {
            Error::RestoreFailed { root, entry, backup, .. } if entry.ends_with(super::SKILL) => {
                let report = Self::new(Status::RecoveryRequired, Some(entry), error.to_string());
                Some(Self {
                    backup_path: Some(backup.clone()),
                    ..report.then(NextStep::Recover(root.clone()))
                })
            }
            _ => None,
        }
    }
}
