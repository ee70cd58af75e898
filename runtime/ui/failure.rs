//! A failure as users and programs meet it: a code, the cause, and the way out.

use std::fmt::Display;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

/// The kinds of failure. Programs match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    AlreadyExists,
    ArchiveCorrupt,
    AuditFailed,
    BackupUnusable,
    CheckFailed,
    CommitGone,
    ConcurrentChange,
    CopiesDiffer,
    DigestMismatch,
    DigestMissing,
    Disabled,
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
    Linked,
    LintFailed,
    LockIncomplete,
    LockMissing,
    LockTimeout,
    LockUnreadable,
    LoginRefused,
    ManagedElsewhere,
    ManagerFailed,
    ManifestUnreadable,
    MergeConflict,
    NewerFormat,
    NoHome,
    NoUpdateSource,
    NotCached,
    NotCollected,
    NotImported,
    NotInstalled,
    NotLocked,
    NothingToRollBack,
    OriginConflict,
    OutOfSync,
    Outdated,
    PatchUnusable,
    PermissionDenied,
    PolicyDenied,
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
    SettingsUnreadable,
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
pub(crate) struct Failure {
    error_code: Code,
    pub(crate) error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    /// The command that `hint` ends with, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint_command: Option<String>,
}

impl Failure {
    pub(crate) fn new(error_code: Code, cause: impl Display) -> Self {
        Self { error_code, error: cause.to_string(), hint: None, hint_command: None }
    }

    pub(crate) fn advise(self, advice: impl Display) -> Self {
        Self { hint: Some(advice.to_string()), hint_command: None, ..self }
    }

    /// The same code and hint, for a cause that is told in other words.
    pub(crate) fn saying(self, cause: impl Display) -> Self {
        Self { error: cause.to_string(), ..self }
    }

    /// `command` is ready to be pasted into a shell.
    pub(crate) fn try_running(self, advice: impl Display, command: String) -> Self {
        Self { hint: Some(format!("{advice}: `{command}`")), hint_command: Some(command), ..self }
    }

    /// Takes over a hint that was made elsewhere.
    pub(crate) fn with_hint(self, hint: Option<String>, hint_command: Option<String>) -> Self {
        Self { hint, hint_command, ..self }
    }

    /// The same cause and hint, under another code.
    pub(crate) fn with_code(self, error_code: Code) -> Self {
        Self { error_code, ..self }
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.error_code == Code::Usage { 2 } else { 1 })
    }
}

/// The lifecycle words its own hints, because its servers give them too.
impl From<loopx_lifecycle::Error> for Failure {
    fn from(error: loopx_lifecycle::Error) -> Self {
        Self::new(Code::Lifecycle(error.code), &error).with_hint(error.hint(), error.command)
    }
}
