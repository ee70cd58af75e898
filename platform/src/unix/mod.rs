//! Linux and macOS.

mod durability;
mod shell;
pub mod user_path;
mod volume;

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use process_wrap::std::ProcessGroup;
use rustix::fs::{Access, CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use signal_hook::consts::{SIGINT, SIGTERM};

pub(crate) use std::fs::{canonicalize, read_link, remove_dir};

pub(crate) use durability::{flush, flush_devices, flush_together};
pub(crate) use shell::command_line;
pub use volume::shares_blocks;
pub(crate) use volume::{clone_file, volume_name_rules};

use crate::NameRules;
use crate::disk::explain;

/// What the file of a command may end in.
pub(crate) const COMMAND_SUFFIXES: &[&str] = &[""];

/// Whether programs keep their files in `AppData`.
pub const HAS_APP_DATA: bool = false;
/// Whether files say that they are programs.
pub const HAS_EXECUTE_BITS: bool = true;

/// Whether Python sorts paths without regard to case.
pub const FOLDS_PATH_ORDER: bool = false;

pub(crate) const HOME_VARIABLE: &str = "HOME";
pub(crate) const DATA_VARIABLE: &str = "XDG_DATA_HOME";
pub(crate) const DATA_UNDER_HOME: [&str; 2] = [".local", "share"];

pub(crate) const NAME_RULES: NameRules = NameRules {
    ignores_case: false,
    lists_in_lower_case: false,
    normalises: false,
    forbids_characters: false,
    trims_ends: false,
    reserves_devices: false,
};

/// Tells one file from another that took its name. It proves nothing about content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity(u64, u64);

/// The identity of the entry itself, not of what a link leads to.
pub fn identity(path: &Path) -> io::Result<Identity> {
    let found = fs::symlink_metadata(path)
        .map_err(|error| explain(&error, format_args!("inspect `{}`", path.display())))?;
    Ok(Identity(found.dev(), found.ino()))
}

pub fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o100 != 0
}

/// Fails where this process may not create entries in `folder`, without trying to.
pub fn check_writable(folder: &Path) -> io::Result<()> {
    rustix::fs::access(folder, Access::WRITE_OK)
        .map_err(|errno| explain(&errno.into(), format_args!("write to `{}`", folder.display())))
}

/// Whether another user made `path` in a folder where anyone may, such as `/tmp`.
pub fn is_planted(path: &Path) -> bool {
    let public =
        |parent: &Path| fs::metadata(parent).is_ok_and(|found| found.mode() & 0o1002 == 0o1002);
    path.parent().is_some_and(public)
        && fs::symlink_metadata(path)
            .is_ok_and(|found| found.uid() != rustix::process::geteuid().as_raw())
}

/// Whether a rename can move entries between two folders.
pub fn same_mount(a: &Path, b: &Path) -> bool {
    let mount = |path: &Path| Some((fs::metadata(path).ok()?.dev(), mount_id(path)));
    mount(a).is_some_and(|first| mount(b) == Some(first))
}

/// A bind mount shares its device with the original, yet renames cannot cross it.
#[cfg(target_os = "linux")]
fn mount_id(path: &Path) -> Option<u64> {
    use rustix::fs::{AtFlags, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).ok()?;
    (found.stx_mask & StatxFlags::MNT_ID.bits() != 0).then_some(found.stx_mnt_id)
}

#[cfg(not(target_os = "linux"))]
fn mount_id(_: &Path) -> Option<u64> {
    None
}

/// The signal of a closed terminal. It is caught only on request, since that defeats `nohup`.
pub(crate) const HANGUP: Option<i32> = Some(signal_hook::consts::SIGHUP);

pub(crate) fn stop_signals() -> [i32; 2] {
    [SIGINT, SIGTERM]
}

pub(crate) fn own_group() -> ProcessGroup {
    ProcessGroup::leader()
}

#[allow(clippy::unnecessary_wraps, reason = "Windows has none")]
pub(crate) fn private_permissions() -> Option<Permissions> {
    Some(Permissions::from_mode(0o700))
}

/// The usual spelling of a path. Only Windows has another.
pub fn simplify(path: &Path) -> PathBuf {
    path.to_owned()
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub(crate) fn create_file(path: &Path, executable: bool) -> io::Result<File> {
    let mode = if executable { 0o777 } else { 0o666 };
    File::options().write(true).create_new(true).mode(mode).open(path)
}

pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
    match rustix::fs::symlink(target, path) {
        // FAT and exFAT, in the kernel and under FUSE.
        Err(errno) if [Errno::PERM, Errno::NOSYS, Errno::NOTSUP].contains(&errno) => {
            Err(io::Error::new(ErrorKind::Unsupported, "this filesystem allows no links"))
        }
        result => Ok(result?),
    }
}

/// NFS, FUSE and old kernels reject every rename flag.
fn rejects_flags(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&errno)
}

/// `RENAME_EXCHANGE` on Linux, `RENAME_SWAP` on macOS.
pub(crate) fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    if !volume::may_exchange(a) {
        return Err(ErrorKind::Unsupported.into());
    }
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Err(errno) if rejects_flags(errno) => Err(ErrorKind::Unsupported.into()),
        result => Ok(result?),
    }
}

/// `RENAME_NOREPLACE` on Linux, `RENAME_EXCL` on macOS.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // A plain rename still refuses a folder with content, so only a file or link that
        // appears between these two calls can be replaced.
        Err(errno) if rejects_flags(errno) => match fs::symlink_metadata(to) {
            Ok(_) => Err(Errno::EXIST.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => fs::rename(from, to),
            Err(error) => Err(error),
        },
        result => Ok(result?),
    }
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_writable(path)?;
            fs::remove_dir_all(path)
        }
        result => result,
    }
}

/// Makes a tree's folders writable, so that they can be emptied.
fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// How many files this process may hold open; `None` where there is no limit.
pub fn open_file_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current
}

/// When a file or folder was made, where the filesystem knows. The standard library does not ask
/// Linux in a build with musl.
pub fn made_at(path: &Path) -> Option<std::time::SystemTime> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        let found = statx(CWD, path, AtFlags::empty(), StatxFlags::BTIME).ok()?;
        let since = std::time::Duration::new(
            found.stx_btime.tv_sec.try_into().ok()?,
            found.stx_btime.tv_nsec,
        );
        (found.stx_mask & StatxFlags::BTIME.bits() != 0)
            .then(|| std::time::UNIX_EPOCH.checked_add(since))?
    }
    #[cfg(not(target_os = "linux"))]
    fs::metadata(path).ok()?.created().ok()
}

/// Lets another program replace this one's file, which it always may here.
pub fn release_own_file() -> io::Result<()> {
    Ok(())
}
