//! The code and the next step for each of the installer's errors.

use std::io::{self, ErrorKind};

use loopx_installer::{Error, Record, ego};
use loopx_manifests::FormatError;

use super::Explain;
use crate::ui::{Code, FORCE_ADVICE, Failure, Hints};

const MERGE_ADVICE: &str =
    "pass `--merge` to combine your edits with the new version; or, to move them to a backup";
const SCRIPT_ADOPT_ADVICE: &str = "install again with `LOOPX_ADOPT=1` to take that over, keeping a \
    backup, or with `LOOPX_INSTALL_SKILL=0` to leave it";
const DELETE_ADVICE: &str = "if you no longer want it, delete it yourself";

impl Explain for Error {
    #[expect(clippy::too_many_lines, reason = "one row for each error")]
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let advise = |code, advice: &str| Failure::new(code, self).advise(advice);
        let retry = |code, advice: &str| hints.retry(Failure::new(code, self), advice);
        let run =
            |code, advice: &str, command| Failure::new(code, self).try_running(advice, command);
        let forced = |code, advice: &str| run(code, advice, hints.again(&["--force"]));
        let adopt = |code, advice: &str| {
            if hints.in_script {
                advise(code, SCRIPT_ADOPT_ADVICE)
            } else {
                run(code, advice, hints.again(&["--adopt"]))
            }
        };
        let list = || hints.on(&["skills", "list"]);
        let install = || hints.on(&["workflow-skills", "--install"]);
        let sync = || hints.on(&["skills", "sync"]);
        let recover = |root| hints.at(root).on(&["skills", "recover"]);
        match self {
            Error::Io(cause) => {
                self.problem().map_or_else(|| cause.explain(hints), |it| it.explain(hints))
            }
            Error::Source(cause) => cause.explain(hints),
            Error::NotAFolder(_) | Error::BadRoot(_) | Error::NotUnicode(_) => {
                let way_out = if hints.in_script {
                    "fix that path, or set `LOOPX_BIN_DIR` or `LOOPX_SKILLS_DIR` to another"
                } else {
                    "fix that path, or name another folder with `--skills-dir`"
                };
                advise(Code::InvalidSkillsDir, way_out)
            }
            Error::LockTimeout { .. } => {
                retry(Code::LockTimeout, "once that process has ended, try again")
            }
            Error::Interrupted => retry(Code::Interrupted, "to start again"),
            Error::Raced(_) | Error::SourceChanged(_) => {
                retry(Code::ConcurrentChange, "once nothing else writes there, try again")
            }
            Error::RecoveryPending(root) => {
                run(Code::RecoveryPending, "to finish or undo it", recover(root))
            }
            Error::RestoreFailed { root, .. } => {
                run(Code::RestoreFailed, "fix the cause, then put it back", recover(root))
            }
            Error::Unreadable { what: Record::Lock, cause: FormatError::Newer(_), .. } => advise(
                Code::NewerFormat,
                "upgrade loopx, or correct the file if that was typed by hand; it was not touched",
            ),
            Error::Unreadable { cause: FormatError::Newer(_), .. } => {
                advise(Code::NewerFormat, "upgrade loopx; the file was not touched")
            }
            Error::Unreadable { what: Record::Ledger, .. } if hints.installs => forced(
                Code::LedgerUnreadable,
                "fix the file, or save it as a backup and start a new one",
            ),
            Error::Unreadable { what: Record::Ledger, .. } => advise(
                Code::LedgerUnreadable,
                "fix the file, or install the skills again with `--force`, which saves it as a backup",
            ),
            Error::Unreadable { what: Record::Lock, cause: FormatError::Conflict(_), .. } => {
                run(Code::LockUnreadable, "to settle it, keeping what each side changed", sync())
            }
            Error::Unreadable { what: Record::Lock, .. } => retry(
                Code::LockUnreadable,
                "fix that in the file, keeping each skill once, then try again",
            ),
            Error::NoLock(_) => advise(
                Code::LockMissing,
                "`loopx skills add` writes one; for your personal skills, pass `--global`, \
                 and for a package of a monorepo, `--project DIR`",
            ),
            Error::NothingToImport(_) => advise(
                Code::LockMissing,
                "run this in the project where `npx skills add` ran, or name it with `--project`; \
                 for what `npx skills add -g` installed, pass `--global`",
            ),
            Error::NotImported(_) => {
                retry(Code::NotImported, "what was skipped is as it was; to try it again")
            }
            Error::NotPinned(_) => run(Code::LockIncomplete, "to complete that entry", sync()),
            Error::OutOfSync(_) => run(Code::OutOfSync, "to follow the lock file", sync()),
            Error::NotAsLocked { name, is_missing: true, .. } => run(
                Code::InvalidSource,
                "put it back in its source, or remove the skill",
                hints.on(&["skills", "remove", name.as_str()]),
            ),
            Error::NotAsLocked { .. } => {
                advise(Code::DigestMismatch, "if the source was meant to change, `update` takes it")
            }
            Error::TagMoved { .. } => {
                advise(Code::TagMoved, "if you trust the new commit, `add` it with `--ref`")
            }
            Error::LeadsToPersonal(_) => advise(
                Code::InvalidSkillsDir,
                "remove that link; for your personal skills, pass `--global`",
            ),
            Error::ScansRealCopy { .. } => advise(
                Code::SharedCopy,
                "remove it for every agent, without `--host`, or turn it off in that agent's settings",
            ),
            Error::Unreadable { what: Record::Manifest, .. } => {
                run(Code::ManifestUnreadable, "to write a new one", install())
            }
            Error::Unreadable { what: Record::Journal, .. } => retry(
                Code::JournalUnreadable,
                "the journal's folder holds the backups of the old skills; \
                 move that folder elsewhere, then",
            ),
            Error::Unreadable { what: Record::Receipt, .. } => advise(
                Code::ReceiptUnreadable,
                "move that file away, and run the installer again with `LOOPX_ADOPT=1`",
            ),
            Error::ReleaseTransaction(_) => run(
                Code::ReleaseTransaction,
                "to roll back the program and its skills",
                hints.command(&["update", "--rollback", "previous"]),
            ),
            Error::ForeignLauncher(_) => advise(
                Code::ForeignLauncher,
                "install again with another `LOOPX_BIN_DIR`, or with `LOOPX_ADOPT=1`, which keeps it",
            ),
            Error::LauncherFails { .. } => advise(
                Code::LauncherFails,
                "set `LOOPX_BIN_DIR` to a folder from which programs may run",
            ),
            Error::NoReceipt(_) => run(
                Code::NotInstalled,
                "remove the program the way that it came; to remove its skills",
                hints.command(&["workflow-skills", "--uninstall"]),
            ),
            Error::NoDataFolder => advise(
                Code::NoHome,
                "set `XDG_DATA_HOME` (on Windows, `LOCALAPPDATA`) to a folder that you may write; \
                 or work on one folder, with no lock file, by `--skills-dir`",
            ),
            Error::OtherOrigin { .. } => adopt(Code::OriginConflict, "to change its source"),
            Error::ReferenceInstall(_) => {
                adopt(Code::ReferenceInstall, "to take it over, keeping a backup and any edits")
            }
            Error::NotInstalled { .. } | Error::NotLocked { .. } => {
                run(Code::NotInstalled, "to see what is there", list())
            }
            Error::Unrecorded(_) => {
                run(Code::PreservedUnmanaged, "to list them in the install record first", install())
            }
            Error::NotOurs(path) if path.ends_with(ego::SKILL) => run(
                Code::PreservedUnmanaged,
                "it is Ego's; to take out the LoopX policy and the bundled skills",
                hints.on(&["workflow-skills", "--uninstall"]),
            ),
            Error::NotOurs(_) => advise(Code::PreservedUnmanaged, DELETE_ADVICE),
            Error::NothingToRollBack(_) => advise(
                Code::NothingToRollBack,
                "if you meant another folder, name it with `--skills-dir` or `--global`",
            ),
            Error::LaterChange(_) => {
                forced(Code::LaterChange, "to save that change as a backup and go ahead")
            }
            Error::BackupUnusable(path) if path.exists() => advise(
                Code::BackupUnusable,
                "take the special or unreadable file out of it, or move it into place yourself",
            ),
            Error::PeerPruned(_) | Error::PeersUnknown | Error::BackupUnusable(_) => {
                advise(Code::BackupUnusable, "install the earlier version from its source instead")
            }
            Error::Preserved { modified, .. } => match (modified.is_empty(), hints.installs) {
                (true, false) => advise(Code::PreservedUnmanaged, DELETE_ADVICE),
                (true, true) => forced(Code::PreservedUnmanaged, FORCE_ADVICE),
                (false, true) => forced(Code::PreservedModified, MERGE_ADVICE),
                (false, false) => forced(Code::PreservedModified, FORCE_ADVICE),
            },
            Error::Conflicted { is_marked: true, .. } => retry(
                Code::MergeConflict,
                "edit each `.conflict` file named above, not the skill, until its `<<<<<<<` markers are gone; then run this again",
            ),
            Error::Conflicted { .. } => advise(
                Code::MergeConflict,
                "without `--dry-run`, this writes marked files to resolve; \
                 a link must first move out of the skill",
            ),
            Error::PatchUnusable { .. } => {
                advise(Code::PatchUnusable, "restore the patch from version control")
            }
            Error::Drift(_) => advise(
                Code::Drift,
                "to go back to the source's version, install it again with `--force`; \
                 your edits move to a backup",
            ),
        }
    }
}

impl Explain for io::Error {
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let (code, advice) = match self.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                (Code::DiskFull, "free some space, then try again")
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                (Code::PermissionDenied, "get access to that path, then try again")
            }
            ErrorKind::ResourceBusy => {
                (Code::InUse, "close the editor, terminal or agent that uses it, then try again")
            }
            ErrorKind::FileTooLarge => {
                return Failure::new(Code::Io, self)
                    .advise("restore that file from version control, or move it away");
            }
            _ => (Code::Io, "fix the cause, then try again"),
        };
        hints.retry(Failure::new(code, self), advice)
    }
}
