//! A generation: the numbered folder of one transaction in one root.
//!
//! It holds staged entries, parked entries and one journal. The journal is written once; its
//! name is the generation's state. So every change of state is a rename, which is atomic and
//! needs no free space.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::{Fingerprint, Journal, Step};
use loopx_manifests::{Digest, EntryName, FormatError, Stored};
use loopx_platform::Op;

use super::{Engine, work};
use crate::tree::walk::{self, LINK_SUFFIX, View};
use crate::tree::{Found, Seen, TOO_LARGE};
use crate::{Error, Record, Result, Root};

const STAGED_PREFIX: &str = ".new-";
/// The operation's entry for the log, until it is filed there.
const LOG_ENTRY: &str = ".new-.log";
/// A file that is present until the generation has been hidden from hosts.
const EXPOSED_FLAG: &str = ".exposed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// The root is untouched.
    Staging,
    /// The root may be part old and part new.
    Pending,
    Committed,
    /// Undone, but it holds something that could not go back.
    Kept,
    /// It committed, and pruning has left only the user's entries.
    Thinned,
    /// To be deleted.
    Discarded,
}

impl State {
    fn file_name(self) -> &'static str {
        match self {
            Self::Staging => "journal.tmp",
            Self::Pending => "journal.json",
            Self::Committed => "record.json",
            Self::Kept => "kept.json",
            Self::Thinned => "saved.json",
            Self::Discarded => "discard.json",
        }
    }

    fn of(names: &[OsString]) -> Self {
        let journalled =
            [Self::Pending, Self::Committed, Self::Kept, Self::Thinned, Self::Discarded];
        let is_staging = |name: &OsString| {
            name == Self::Staging.file_name()
                || name == EXPOSED_FLAG
                || name.to_string_lossy().starts_with(STAGED_PREFIX)
        };
        let unnamed = || {
            if names.iter().all(is_staging) { Self::Staging } else { Self::Kept }
        };
        journalled
            .into_iter()
            .find(|state| names.iter().any(|name| name == state.file_name()))
            .unwrap_or_else(unnamed)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Generation {
    pub(crate) root: Root,
    pub(crate) number: u64,
    pub(crate) folder: PathBuf,
    pub(super) state: State,
    pub(super) exposed: bool,
    pub(super) has_log_entry: bool,
}

impl Generation {
    /// Makes the next generation of `root`, and adds what changed to `dirty`.
    pub(super) fn begin(
        engine: &Engine<'_>,
        root: &Root,
        dirty: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let work = work::prepare(engine, root, dirty)?;
        let last = History::of(root)?.0.pop();
        let number = last.as_ref().map_or(0, |last| last.number).checked_add(1);
        let number = number.ok_or_else(|| {
            io::Error::other(format!("`{}` has run out of backup numbers", work.display()))
        })?;
        // The last generation's run may have died before flushing its commit, and this one builds
        // on it.
        dirty.extend(last.filter(|last| last.state == State::Committed).map(|last| last.folder));
        let folder = work.join(number.to_string());
        engine.disk.apply(Op::CreateDir(&folder))?;
        // What is parked stays as private as it was.
        engine.disk.apply(Op::CopyAttributes { from: root.real(), to: &folder })?;
        let exposed = work::is_exposed(root, &work);
        let generation = Self {
            root: root.clone(),
            number,
            folder,
            state: State::Staging,
            exposed,
            has_log_entry: false,
        };
        if exposed {
            engine.disk.apply(Op::Write {
                path: &generation.exposed_flag(),
                bytes: &[],
                executable: false,
            })?;
        }
        dirty.extend([work, generation.folder.clone()]);
        Ok(generation)
    }

    pub(super) fn live(&self, name: &EntryName) -> PathBuf {
        self.root.real().join(name.as_str())
    }

    pub(super) fn staged(&self, name: &EntryName) -> PathBuf {
        self.folder.join(format!("{STAGED_PREFIX}{name}"))
    }

    /// Where a folder that cannot be renamed is gathered file by file.
    pub(super) fn gathered(&self, name: &EntryName) -> PathBuf {
        self.folder.join(format!(".part-{name}"))
    }

    pub(super) fn parked(&self, name: &EntryName) -> PathBuf {
        self.folder.join(name.as_str())
    }

    /// Where a parked entry rests once the transaction is over.
    pub(crate) fn backup(&self, name: &EntryName) -> PathBuf {
        let stand_in = self.folder.join(format!("{name}{LINK_SUFFIX}"));
        let parked = self.parked(name);
        // While the link is still there, its stand-in may be half written.
        if stand_in.is_file() && !parked.is_symlink() { stand_in } else { parked }
    }

    /// What the backup of a step holds now, and the view that gives its original names. A skill
    /// may have names of its own that look hidden, so they are tried as they are first.
    pub(crate) fn read_backup(&self, step: &Step) -> io::Result<(Option<Fingerprint>, View)> {
        let read = |view| Found::at(&self.backup(&step.name), view).map(|it| it.fingerprint());
        Ok(match read(View::Live)? {
            plain if plain == step.before => (plain, View::Live),
            _ => (read(View::Parked)?, View::Parked),
        })
    }

    pub(super) fn exposed_flag(&self) -> PathBuf {
        self.folder.join(EXPOSED_FLAG)
    }

    pub(super) fn log_entry(&self) -> PathBuf {
        self.folder.join(LOG_ENTRY)
    }

    pub(super) fn journal_path(&self) -> PathBuf {
        self.folder.join(self.state.file_name())
    }

    pub(crate) fn journal(&self) -> Result<Journal> {
        read_journal(&self.journal_path())
    }

    /// Changes the state, by renaming the journal. The caller flushes.
    pub(super) fn enter(&mut self, engine: &Engine<'_>, state: State) -> io::Result<()> {
        engine.rename(&self.journal_path(), &self.folder.join(state.file_name()))?;
        self.state = state;
        Ok(())
    }

    pub(super) fn flush(&self, engine: &Engine<'_>) -> io::Result<()> {
        engine.flush(std::slice::from_ref(&self.folder))
    }

    /// Deletes the generation. The journal goes last, since it is what allows the rest to go.
    pub(super) fn discard(mut self, engine: &Engine<'_>) -> io::Result<()> {
        if !matches!(self.state, State::Staging | State::Discarded)
            && walk::exists(&self.journal_path())?
        {
            self.enter(engine, State::Discarded)?;
            self.flush(engine)?;
        }
        for name in walk::names(&self.folder)? {
            if name != self.state.file_name() {
                engine.disk.apply(Op::Remove(&self.folder.join(name)))?;
            }
        }
        engine.disk.apply(Op::Remove(&self.folder))
    }

    pub(super) fn is_at_rest(&self) -> bool {
        !self.exposed
            && match self.state {
                State::Committed => !self.has_log_entry,
                State::Kept | State::Thinned => true,
                State::Staging | State::Pending | State::Discarded => false,
            }
    }

    /// Whether it is a part of the transaction that has the shared journal `id`, and can still be
    /// finished, undone or rolled back.
    pub(super) fn is_part_of(&self, id: Digest) -> bool {
        matches!(self.state, State::Pending | State::Committed)
            && self.journal().is_ok_and(|journal| journal.shared == Some(id))
    }
}

pub(crate) fn read_journal<T: Stored>(path: &Path) -> Result<T> {
    let bytes = match Seen::with_bytes(path) {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(TOO_LARGE),
        read => read?.1.ok_or("it is not a regular file"),
    };
    let bytes = bytes.map_err(|cause| FormatError::Malformed(cause.into()));
    bytes.and_then(|bytes| T::parse(&bytes)).map_err(|cause| Error::Unreadable {
        what: Record::Journal,
        path: path.to_owned(),
        cause,
    })
}

/// A root's generations, oldest first.
#[derive(Debug)]
pub(crate) struct History(pub(crate) Vec<Generation>);

impl History {
    pub(crate) fn of(root: &Root) -> Result<Self> {
        // Another user's generations are theirs to finish, and a reader may race with pruning.
        let names = |folder: &Path| match walk::names(folder) {
            Err(error) if walk::is_unreadable(&error) => Ok(None),
            result => result.map(Some),
        };
        let mut generations = Vec::new();
        for work in work::existing(root) {
            for name in names(&work)?.unwrap_or_default() {
                let folder = work.join(&name);
                let Some(number) = name.to_str().and_then(|name| name.parse().ok()) else {
                    continue;
                };
                let content = if work::is_real_folder(&folder) { names(&folder)? } else { None };
                let has = |own: &str| content.iter().flatten().any(|name| name == own);
                generations.push(Generation {
                    root: root.clone(),
                    number,
                    state: content.as_deref().map_or(State::Kept, State::of),
                    exposed: has(EXPOSED_FLAG),
                    has_log_entry: has(LOG_ENTRY),
                    folder,
                });
            }
        }
        generations.sort_by_key(|generation| generation.number);
        Ok(Self(generations))
    }

    /// The generations of `roots` that are part of the transaction with the shared journal `id`.
    pub(crate) fn parts_of<'a>(
        id: Digest,
        roots: impl IntoIterator<Item = &'a Root>,
    ) -> Result<Vec<Generation>> {
        let mut parts = Vec::new();
        for root in roots {
            parts.extend(Self::of(root)?.0.into_iter().rfind(|it| it.is_part_of(id)));
        }
        Ok(parts)
    }

    /// The generations that hold earlier versions, newest first.
    pub(crate) fn backups(&self) -> impl Iterator<Item = &Generation> {
        self.0.iter().rev().filter(|generation| generation.state == State::Committed)
    }

    /// Flushes the last commit. Its run may have died before that, and "nothing to do" must be
    /// durable too.
    pub(super) fn flush_last_commit(&self, engine: &Engine<'_>) -> Result<()> {
        let last = self.0.last().filter(|last| last.state == State::Committed);
        match last.filter(|last| loopx_platform::check_writable(&last.folder).is_ok()) {
            Some(last) => Ok(last.flush(engine)?),
            None => Ok(()),
        }
    }

    /// Whether the root may be part old and part new.
    pub(crate) fn is_pending(&self) -> bool {
        self.require_settled().is_err()
    }

    /// Where an unfinished transaction has parked the entry `name`, if it has.
    pub(crate) fn pending_original(&self, name: &EntryName) -> Option<PathBuf> {
        let pending = self.0.iter().filter(|generation| generation.state == State::Pending);
        pending
            .map(|generation| generation.parked(name))
            .find(|path| walk::exists(path).unwrap_or(false))
    }

    pub(crate) fn require_settled(&self) -> Result<()> {
        match self.0.iter().find(|generation| generation.state == State::Pending) {
            Some(pending) => Err(Error::RecoveryPending(pending.root.path().to_owned())),
            None => Ok(()),
        }
    }

    /// The generations that rollbacks would undo, newest first. A rollback is not among them,
    /// and neither is what it undid, so that rolling back twice goes back two steps.
    pub(crate) fn undoable(&self) -> impl Iterator<Item = Result<(&Generation, Journal)>> {
        let mut undone = Vec::new();
        self.backups().filter_map(move |generation| match generation.journal() {
            Ok(Journal { undoes: Some(target), .. }) => {
                undone.push(target);
                None
            }
            Ok(_) if undone.contains(&generation.number) => None,
            result => Some(result.map(|journal| (generation, journal))),
        })
    }
}
