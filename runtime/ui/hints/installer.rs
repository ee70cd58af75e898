//! The code and the next step for each of the installer's errors.

use std::io::{self, ErrorKind};
use std::path::Path;

use loopx_installer::bundled::Request;
use loopx_installer::{Error, Limit, Record, SourceError, ego, without_credentials};
use loopx_manifests::FormatError;
use loopx_platform::shell_command;

use super::failure::{Code, Failure};
use super::source_hints;
use crate::process::Process;

pub(super) const FORCE_ADVICE: &str = "to move yours to a backup and go ahead";
const MERGE_ADVICE: &str = "pass `--merge` to keep your edits; or, to move them to a backup";
const DELETE_ADVICE: &str = "if you no longer want it, delete it yourself";

/// Names the root of `request`, unless that would put Ego's personal entry out of scope.
pub(super) fn root_words<'a>(request: &Request<'a>) -> Vec<&'a str> {
    let root = request
        .root
        .path()
        .to_str()
        .filter(|_| request.ego.is_none_or(|scope| scope.root() == request.root));
    root.into_iter().flat_map(|root| ["--skills-dir", root]).collect()
}

/// Makes commands that the user can paste, from the one that they typed.
#[derive(Clone, Copy)]
pub(super) struct Hints<'a> {
    process: &'a Process,
    /// Whether this command sets aside what is in its way, given `--force`.
    installs: bool,
    /// Whether other commands are for the launcher, and not for the binary that is running.
    for_launcher: bool,
    /// The flags that choose a place with a lock file, which `--skills-dir` would not reach.
    scope: Option<&'static [&'static str]>,
}

impl<'a> Hints<'a> {
    pub(super) fn new(process: &'a Process, installs: bool) -> Self {
        Self { process, installs, for_launcher: false, scope: None }
    }

    /// For a run by a download, which is gone when the user reads the hint.
    pub(super) fn of_launcher(process: &'a Process) -> Self {
        Self { process, installs: false, for_launcher: true, scope: None }
    }

    /// For a `skills` command on the project, or with `--global`.
    pub(super) fn in_scope(self, is_global: bool) -> Self {
        Self { scope: Some(if is_global { &["--global"] } else { &[] }), ..self }
    }

    /// The command that was typed, with more flags and without credentials.
    pub(super) fn again(self, flags: &[&str]) -> String {
        let mut words: Vec<_> =
            self.process.arguments.iter().map(|word| word.to_string_lossy()).collect();
        // Elsewhere, a URL is the user's text.
        if words.iter().any(|word| word == "skills") {
            words = words.iter().map(|word| without_credentials(word).into()).collect();
        }
        // The two exclude each other.
        words.retain(|word| word != "--merge" || !flags.contains(&"--force"));
        // A flag may stand only once.
        words.retain(|word| !flags.contains(&&**word));
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, flags.iter().map(|&flag| flag.into()));
        shell_command(words)
    }

    /// Another command.
    pub(super) fn command(self, words: &[&str]) -> String {
        let program = self
            .process
            .arguments
            .first()
            .filter(|_| !self.for_launcher)
            .map_or("loopx".into(), |program| program.to_string_lossy());
        shell_command([&[&*program], words].concat())
    }

    /// Another command, on `root`.
    pub(super) fn on(self, root: &Path, words: &[&str]) -> String {
        match (self.scope, words) {
            (Some(scope), ["skills", ..]) => self.command(&[words, scope].concat()),
            _ => self.command(&[words, &["--skills-dir", &root.to_string_lossy()]].concat()),
        }
    }

    /// Another command that reaches what `request` does.
    pub(super) fn about(self, request: &Request<'_>, words: &[&str]) -> String {
        self.command(&[words, &root_words(request)].concat())
    }

    #[expect(clippy::too_many_lines, reason = "one row for each error")]
    pub(super) fn explain(self, error: &Error, root: &Path) -> Failure {
        let again = |flags| Some(self.again(flags));
        let list = || Some(self.on(root, &["skills", "list"]));
        let install = || Some(self.on(root, &["workflow-skills", "--install"]));
        let sync = || Some(self.on(root, &["skills", "sync"]));
        let recover = |root| Some(self.on(root, &["skills", "recover"]));
        let (code, advice, command) = match error {
            Error::Io(cause) => return self.explain_io(cause),
            Error::Source(cause) => return self.explain_source(cause, root),
            Error::NotAFolder(_) | Error::BadRoot(_) | Error::NotUnicode(_) => (
                Code::InvalidSkillsDir,
                "mend that path, or name another folder with `--skills-dir`",
                None,
            ),
            Error::LockTimeout { .. } => {
                (Code::LockTimeout, "once that process has ended, try again", again(&[]))
            }
            Error::Interrupted => (Code::Interrupted, "to start again", again(&[])),
            Error::Raced(_) | Error::SourceChanged(_) => {
                (Code::ConcurrentChange, "once nothing else writes there, try again", again(&[]))
            }
            Error::RecoveryPending(root) => {
                (Code::RecoveryPending, "to bring it to an end", recover(root))
            }
            Error::RestoreFailed { root, .. } => {
                (Code::RestoreFailed, "mend the cause, then put it back", recover(root))
            }
            Error::Unreadable { what: Record::Lock, cause: FormatError::Newer(_), .. } => (
                Code::NewerFormat,
                "upgrade loopx, or correct the file if that was typed by hand; it was not touched",
                None,
            ),
            Error::Unreadable { cause: FormatError::Newer(_), .. } => {
                (Code::NewerFormat, "upgrade loopx; the file was not touched", None)
            }
            Error::Unreadable { what: Record::Ledger, .. } if self.installs => (
                Code::LedgerUnreadable,
                "mend the file, or set it aside and start a new one",
                again(&["--force"]),
            ),
            Error::Unreadable { what: Record::Ledger, .. } => (
                Code::LedgerUnreadable,
                "mend the file, or install the skills again with `--force`, which sets it aside",
                None,
            ),
            Error::Unreadable { what: Record::Lock, .. } => (
                Code::LockUnreadable,
                "mend the file, keeping each skill that is wanted once, then try again",
                again(&[]),
            ),
            Error::NoLock(_) => (
                Code::LockMissing,
                "`loopx skills add` writes one; for your personal skills, pass `--global`",
                None,
            ),
            Error::NothingToImport(_) => (
                Code::LockMissing,
                "run this in the project where `npx skills add` ran; \
                 for what `npx skills add -g` installed, pass `--global`",
                None,
            ),
            Error::NotImported(_) => {
                (Code::NotImported, "what was skipped is as it was; to try it again", again(&[]))
            }
            Error::NotPinned(_) => (Code::LockIncomplete, "to complete that entry", sync()),
            Error::OutOfSync(_) => (Code::OutOfSync, "to follow the lock file", sync()),
            Error::NotAsLocked { name, is_missing: true, .. } => (
                Code::InvalidSource,
                "put it back in its source, or give it up",
                Some(self.on(root, &["skills", "remove", name.as_str()])),
            ),
            Error::NotAsLocked { .. } => {
                (Code::DigestMismatch, "if the source was meant to change, `update` takes it", None)
            }
            Error::TagMoved { .. } => {
                (Code::TagMoved, "if you trust the new commit, `add` it with `--ref`", None)
            }
            Error::LeadsToPersonal(_) => (
                Code::InvalidSkillsDir,
                "remove that link; for your personal skills, pass `--global`",
                None,
            ),
            Error::ScansRealCopy { .. } => (
                Code::SharedCopy,
                "remove it for every host, without `--host`, or turn it off in that host's settings",
                None,
            ),
            Error::Unreadable { what: Record::Manifest, .. } => {
                (Code::ManifestUnreadable, "to write a new one", install())
            }
            Error::Unreadable { what: Record::Journal, .. } => (
                Code::JournalUnreadable,
                "the journal's folder holds the skills that were parked; \
                 move that folder elsewhere, then",
                again(&[]),
            ),
            Error::Unreadable { what: Record::Receipt, .. } => (
                Code::ReceiptUnreadable,
                "move that file away, and run the installer again with `LOOPX_ADOPT=1`",
                None,
            ),
            Error::ReleaseTransaction(_) => (
                Code::ReleaseTransaction,
                "to take both back",
                Some(self.command(&["update", "--rollback", "previous"])),
            ),
            Error::ForeignLauncher(_) => (
                Code::ForeignLauncher,
                "install again with another `LOOPX_BIN_DIR`, or with `LOOPX_ADOPT=1`, which keeps it",
                None,
            ),
            Error::LauncherFails { .. } => (
                Code::LauncherFails,
                "set `LOOPX_BIN_DIR` to a folder from which programs may run",
                None,
            ),
            Error::NoReceipt(_) => (
                Code::NotInstalled,
                "remove the program the way that it came; to remove its skills",
                Some(self.command(&["workflow-skills", "--uninstall"])),
            ),
            Error::NoDataFolder => (
                Code::NoHome,
                "set `XDG_DATA_HOME` (on Windows, `LOCALAPPDATA`) to a folder that you may write; \
                 or work on one folder, with no lock file, by `--skills-dir`",
                None,
            ),
            Error::OtherOrigin { .. } => {
                (Code::OriginConflict, "to change its origin", again(&["--adopt"]))
            }
            Error::ReferenceInstall(_) => (
                Code::ReferenceInstall,
                "to take it over, keeping a backup and any edits",
                again(&["--adopt"]),
            ),
            Error::NotInstalled { .. } | Error::NotLocked { .. } => {
                (Code::NotInstalled, "to see what is there", list())
            }
            Error::Unrecorded(_) => {
                (Code::PreservedUnmanaged, "record them again first", install())
            }
            Error::NotOurs(path) if path.ends_with(ego::SKILL) => (
                Code::PreservedUnmanaged,
                "it is Ego's; to take out the LoopX policy and the bundled skills",
                Some(self.on(root, &["workflow-skills", "--uninstall"])),
            ),
            Error::NotOurs(_) => (Code::PreservedUnmanaged, DELETE_ADVICE, None),
            Error::NothingToRollBack(_) => (
                Code::NothingToRollBack,
                "if you meant another folder, name it with `--skills-dir` or `--global`",
                None,
            ),
            Error::LaterChange(_) => (
                Code::LaterChange,
                "to save that change as a backup and go ahead",
                again(&["--force"]),
            ),
            Error::BackupUnusable(path) if path.exists() => (
                Code::BackupUnusable,
                "take the special or unreadable file out of it, or move it into place yourself",
                None,
            ),
            Error::PeerPruned(_) | Error::PeersUnknown | Error::BackupUnusable(_) => {
                (Code::BackupUnusable, "install the earlier version from its source instead", None)
            }
            Error::Preserved { modified, .. } => match (modified.is_empty(), self.installs) {
                (true, false) => (Code::PreservedUnmanaged, DELETE_ADVICE, None),
                (true, true) => (Code::PreservedUnmanaged, FORCE_ADVICE, again(&["--force"])),
                (false, true) => (Code::PreservedModified, MERGE_ADVICE, again(&["--force"])),
                (false, false) => (Code::PreservedModified, FORCE_ADVICE, again(&["--force"])),
            },
            Error::Conflicted { is_marked: true, .. } => (
                Code::MergeConflict,
                "edit each marked file until no marker is left, then take them up",
                again(&[]),
            ),
            Error::Conflicted { .. } => (
                Code::MergeConflict,
                "without `--dry-run`, this writes marked files to resolve; \
                 a link must first move out of the skill",
                None,
            ),
            Error::PatchUnusable { .. } => {
                (Code::PatchUnusable, "restore the patch from version control", None)
            }
            Error::Drift(_) => (
                Code::Drift,
                "to go back to the source's version, install it again with `--force`; \
                 your edits move to a backup",
                None,
            ),
        };
        match command {
            Some(command) => Failure::new(code, error).try_running(advice, command),
            None => Failure::new(code, error).advise(advice),
        }
    }

    pub(super) fn explain_io(self, error: &io::Error) -> Failure {
        let (code, advice) = match error.kind() {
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
                return Failure::new(Code::Io, error)
                    .advise("restore that file from version control, or move it away");
            }
            _ => (Code::Io, "mend the cause, then try again"),
        };
        Failure::new(code, error).try_running(advice, self.again(&[]))
    }

    fn explain_source(self, error: &SourceError, root: &Path) -> Failure {
        let fail = Failure::new(Code::InvalidSource, error);
        match error {
            SourceError::Unreadable(cause) => self.explain_io(cause),
            SourceError::Blocked { obstacle, .. } => {
                source_hints::blocked(self, error, obstacle, root)
            }
            SourceError::Download(cause) => source_hints::download(self, cause),
            SourceError::Missing(_) | SourceError::NotAFolder(_) | SourceError::NoSkills(_) => {
                fail.advise("name a folder on this machine that holds a `SKILL.md`, at any depth")
            }
            SourceError::InsideRoot { .. } => fail
                .try_running("it is there already; to see it", self.on(root, &["skills", "list"])),
            SourceError::NoSuchSkill { .. } => fail.advise("give one of those names to `--skill`"),
            SourceError::Unusable { .. } => {
                fail.try_running("mend that file, then try again", self.again(&[]))
            }
            SourceError::Duplicate { .. } => {
                fail.advise("add the folder of the one that you want, or give them different names")
            }
            SourceError::LinkLeaves { .. } => fail.advise(
                "replace the link by a copy, or add a folder that holds both, with `--skill`",
            ),
            SourceError::LinkDangles(_)
            | SourceError::LinkLoops(_)
            | SourceError::Special(_)
            | SourceError::ReservedName(_)
            | SourceError::NotUnicode(_) => {
                fail.try_running("mend or remove it, then try again", self.again(&[]))
            }
            SourceError::UnfitName { .. } | SourceError::NamesCollide(..) => {
                fail.try_running("rename it in the source, then try again", self.again(&[]))
            }
            SourceError::OverLimit { limit, .. } => Failure::new(Code::SourceOverLimit, error)
                .advise(match limit {
                    Limit::Files | Limit::Bytes => {
                        "add a smaller folder, or fewer skills at a time with `--skill`"
                    }
                    Limit::Depth => "move that folder higher up, or out of the source",
                    Limit::FrontMatter => "move the long text below the closing `---` line",
                }),
        }
    }
}
