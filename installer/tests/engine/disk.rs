//! The real disk, with a hook before each change. It can imitate what other filesystems lack.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use loopx_platform::{Disk, Interrupt, Op, RealDisk};
use walkdir::WalkDir;

/// The kind of filesystem that a test imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ground {
    Plain,
    /// Like NFS: two entries cannot be exchanged in one step.
    NoExchange,
    /// Like overlayfs: a folder that was there before the run cannot be renamed.
    Overlay,
    /// The place beside each root is taken, so the work folder lies inside it.
    WorkInside,
    /// Like Windows without the right to make symlinks: no exchange, and only absolute links.
    Junctions,
    /// Like Windows on a volume without reparse points.
    NoLinks,
}

impl Ground {
    /// The grounds that behave differently for a skill that is a folder.
    pub(crate) const ALL: [Self; 4] =
        [Self::Plain, Self::NoExchange, Self::Overlay, Self::WorkInside];

    pub(crate) fn lacks_exchange(self) -> bool {
        matches!(self, Self::NoExchange | Self::Junctions | Self::NoLinks)
    }
}

/// A change that is about to be made.
pub(crate) struct Step<'a> {
    /// The step's number, counted from 0 in each run.
    pub(crate) number: usize,
    pub(crate) op: Op<'a>,
    pub(crate) interrupt: &'a Interrupt,
}

/// Runs before each step. If it returns an error, the step fails with that error and is not made.
pub(crate) trait Hook: FnMut(&Step<'_>) -> io::Result<()> + Send {}

impl<T: FnMut(&Step<'_>) -> io::Result<()> + Send> Hook for T {}

pub(crate) struct HookedDisk<'a, H> {
    pub(crate) ground: Ground,
    /// The folders of the lower layer.
    pub(crate) lower: &'a Mutex<BTreeSet<PathBuf>>,
    pub(crate) interrupt: &'a Interrupt,
    /// The hook, and the number of steps so far.
    pub(crate) hook: Mutex<(H, usize)>,
}

impl<H: Hook> Disk for HookedDisk<'_, H> {
    fn apply(&self, op: Op<'_>) -> io::Result<()> {
        let (hook, count) = &mut *self.hook.lock().unwrap();
        let is_lower = |path: &Path| self.lower.lock().unwrap().contains(path);
        match op {
            Op::Exchange(..) if self.ground.lacks_exchange() => {
                return Err(ErrorKind::Unsupported.into());
            }
            Op::Link { .. } if self.ground == Ground::NoLinks => {
                return Err(io::Error::new(ErrorKind::Unsupported, INJECTED));
            }
            Op::Link { target, .. } if self.ground == Ground::Junctions => {
                assert!(target.is_absolute() && !target.is_file(), "no junction can `{op}`");
            }
            Op::Exchange(a, b) | Op::Rename { from: a, to: b }
                if is_lower(a) || matches!(op, Op::Exchange(..)) && is_lower(b) =>
            {
                return Err(ErrorKind::CrossesDevices.into());
            }
            _ => {}
        }
        *count += 1;
        hook(&Step { number: *count - 1, op, interrupt: self.interrupt })?;
        // A real flush would make the sweeps take minutes. Only check that its paths exist, as it
        // would.
        if let Op::Flush(paths) = op {
            return paths.iter().try_for_each(|path| fs_err::metadata(path).map(drop));
        }
        RealDisk.apply(op)?;
        if let Op::Remove(gone) | Op::RemoveDir(gone) = op {
            let mut lower = self.lower.lock().unwrap();
            lower.retain(|folder| !folder.starts_with(gone));
        }
        Ok(())
    }
}

impl Step<'_> {
    /// Makes a part of the step, where it is not atomic. Says whether it did.
    pub(crate) fn tear(&self) -> bool {
        match self.op {
            Op::Write { path, bytes, .. } => write_half(path, bytes),
            Op::Copy { from, to, .. } => write_half(to, &fs_err::read(from).unwrap()),
            Op::Remove(path) if path.is_dir() && !path.is_symlink() => {
                let inner = WalkDir::new(path).min_depth(1).contents_first(true);
                let first = inner.sort_by_file_name().into_iter().next();
                first.is_some_and(|leaf| RealDisk.apply(Op::Remove(leaf.unwrap().path())).is_ok())
            }
            _ => false,
        }
    }

    /// Removes what [`Self::tear`] wrote, so that the whole step can still be made.
    pub(crate) fn mend(&self) {
        if let Op::Write { path, .. } | Op::Copy { to: path, .. } = self.op {
            fs_err::remove_file(path).unwrap();
        }
    }

    /// Fails half-way.
    pub(crate) fn fail(&self, kind: ErrorKind) -> io::Result<()> {
        self.tear();
        Err(io::Error::new(kind, INJECTED))
    }

    pub(crate) fn fail_at(&self, number: usize) -> io::Result<()> {
        if self.number == number { self.fail(ErrorKind::Other) } else { Ok(()) }
    }

    /// Fails as on a full disk, where renames and deletions still work.
    pub(crate) fn lack_space_from(&self, first: usize) -> io::Result<()> {
        match self.op {
            Op::CreateDir(_) | Op::Write { .. } | Op::Copy { .. } | Op::Link { .. }
                if self.number >= first =>
            {
                self.fail(ErrorKind::StorageFull)
            }
            _ => Ok(()),
        }
    }

    /// As if the process had died half-way through step `last`: nothing later reaches the disk.
    pub(crate) fn die_at(&self, last: usize) -> io::Result<()> {
        if self.number > last { Err(io::Error::other(INJECTED)) } else { self.fail_at(last) }
    }

    /// Whether this step renames a record into place. A transaction's first such step is its
    /// commit.
    pub(crate) fn names_a_record(&self) -> bool {
        matches!(self.op, Op::Rename { to, .. } if to.to_string_lossy().ends_with("record.json"))
    }
}

/// The message of every error that a hook makes up.
pub(crate) const INJECTED: &str = "injected fault";

fn write_half(path: &Path, bytes: &[u8]) -> bool {
    let half = Op::Write { path, bytes: &bytes[..bytes.len() / 2], executable: false };
    RealDisk.apply(half).is_ok()
}
