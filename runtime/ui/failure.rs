//! A failure as users and programs meet it: a code, the cause, and the way out.

use std::fmt::Display;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::output::{BAD, INFO, Page};

/// Programs match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Code {
    ArchiveCorrupt,
    BackupUnusable,
    CheckFailed,
    CommitGone,
    ConcurrentChange,
    DigestMismatch,
    DigestMissing,
    DiskFull,
    DownloadFailed,
    Drift,
    EgoSkill,
    ForeignLauncher,
    GitFailed,
    GitMissing,
    InUse,
    InstallRequired,
    Interrupted,
    InvalidSkillsDir,
    InvalidSource,
    InvalidUrl,
    Io,
    JournalUnreadable,
    LaterChange,
    LauncherFails,
    LedgerUnreadable,
    LockIncomplete,
    LockMissing,
    LockTimeout,
    LockUnreadable,
    LoginRefused,
    ManagedElsewhere,
    ManifestUnreadable,
    MergeConflict,
    NewerFormat,
    NoHome,
    NoUpdateSource,
    NotCached,
    NotImported,
    NotInstalled,
    NotLocked,
    NothingToRollBack,
    OriginConflict,
    OutOfSync,
    PatchUnusable,
    PermissionDenied,
    PortInUse,
    PreservedModified,
    PreservedUnmanaged,
    ReceiptUnreadable,
    RecoveryPending,
    RefNotFound,
    ReferenceInstall,
    ReleaseNotFound,
    ReleaseTransaction,
    ReleaseUnusable,
    RestoreFailed,
    SharedCopy,
    SkillsDirNotConfigured,
    SourceNotFound,
    SourceOverLimit,
    SourceUnreachable,
    TagMoved,
    UnsafeEntry,
    Usage,
    #[serde(untagged)]
    Lifecycle(loopx_lifecycle::Code),
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Failure {
    error_code: Code,
    pub(super) error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hint: Option<String>,
    /// The command that `hint` ends with, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hint_command: Option<String>,
}

impl Failure {
    pub(super) fn new(error_code: Code, cause: impl Display) -> Self {
        Self { error_code, error: cause.to_string(), hint: None, hint_command: None }
    }

    pub(super) fn advise(self, advice: impl Display) -> Self {
        Self { hint: Some(advice.to_string()), hint_command: None, ..self }
    }

    /// The same code and hint, for a cause that is told in other words.
    pub(super) fn saying(self, cause: impl Display) -> Self {
        Self { error: cause.to_string(), ..self }
    }

    /// `command` is ready to be pasted into a shell.
    pub(super) fn try_running(self, advice: impl Display, command: String) -> Self {
        Self { hint: Some(format!("{advice}: `{command}`")), hint_command: Some(command), ..self }
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.error_code == Code::Usage { 2 } else { 1 })
    }

    pub(super) fn show(&self, page: &mut Page) {
        page.labelled(BAD, "error:", format_args!(" {}", self.error));
        if let Some(hint) = &self.hint {
            page.labelled(INFO, "hint:", format_args!(" {hint}"));
        }
    }
}
