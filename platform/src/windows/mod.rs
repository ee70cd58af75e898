//! Windows.

mod busy;
mod handles;
mod links;
mod shell;
pub mod user_path;
mod verbatim;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::windows::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use process_wrap::std::JobObject;
use signal_hook::consts::{SIGBREAK, SIGINT, SIGTERM};
use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::Storage::FileSystem::{DELETE, MoveFileExW};

pub(crate) use handles::flush;
pub use handles::{Identity, check_writable, identity, same_mount};
pub(crate) use links::{link, read_link};
pub(crate) use shell::command_line;
pub use verbatim::simplify;

use crate::NameRules;

/// What the file of a command may end in. npm installs a `.cmd` shim.
pub(crate) const COMMAND_SUFFIXES: &[&str] = &[".exe", ".cmd", ".bat"];

/// Whether programs keep their files in `AppData`.
pub const HAS_APP_DATA: bool = true;
/// Whether files say that they are programs.
pub const HAS_EXECUTE_BITS: bool = false;

/// Whether Python sorts paths without regard to case.
pub const FOLDS_PATH_ORDER: bool = true;

pub(crate) const HOME_VARIABLE: &str = "USERPROFILE";
pub(crate) const DATA_VARIABLE: &str = "LOCALAPPDATA";
pub(crate) const DATA_UNDER_HOME: [&str; 2] = ["AppData", "Local"];

pub(crate) const NAME_RULES: NameRules = NameRules { normalises: false, ..NameRules::STRICTEST };

pub(crate) fn volume_name_rules(_: &Path, observed: NameRules) -> NameRules {
    observed
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

/// Always false: the temporary folder is the user's own, and a shared folder's access list
/// lets the others into the root as well.
pub fn is_planted(_: &Path) -> bool {
    false
}

/// Lets another program replace this one's file. A running program's file can only be renamed, so a
/// copy takes its name, and the original is deleted once this process has ended.
pub fn release_own_file() -> io::Result<()> {
    let copy = tempfile::NamedTempFile::new()?.into_temp_path();
    fs::copy(std::env::current_exe()?, &copy)?;
    self_replace::self_replace(&copy)
}

/// Closing the console counts as a kill.
pub(crate) const HANGUP: Option<i32> = None;

pub(crate) fn stop_signals() -> [i32; 3] {
    [SIGINT, SIGBREAK, SIGTERM]
}

pub(crate) fn own_group() -> JobObject {
    JobObject
}

/// None: the temporary folder is the user's own, and its access list is inherited.
pub(crate) fn private_permissions() -> Option<fs::Permissions> {
    None
}

pub(crate) fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent().zip(path.file_name())) {
        // Wine cannot name an open file whose path is long.
        (Err(error), Some((parent, name)))
            if busy::has_code(&error, &[ERROR_MORE_DATA]) && !path.is_symlink() =>
        {
            Ok(canonicalize(parent)?.join(name))
        }
        (result, _) => result.map(|real| simplify(&real)),
    }
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    busy::retry(path, busy::is_violation, || File::open(path))
}

pub(crate) fn create_file(path: &Path, _executable: bool) -> io::Result<File> {
    File::create_new(path).map_err(|error| or_taken(error, path))
}

/// Whether a copy that is made in `folder` may share its blocks with the original. NTFS cannot.
pub fn shares_blocks(_folder: &Path) -> bool {
    false
}

#[allow(clippy::unnecessary_wraps, reason = "it can fail on macOS")]
pub(crate) fn clone_file(_: &File, _: &Path, _: bool) -> io::Result<bool> {
    Ok(false)
}

pub(crate) fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// The standard library's rename would replace a file, even by a folder.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let (wide_from, wide_to) = (verbatim::wide(from)?, verbatim::wide(to)?);
    // A folder with an open file in it is refused as if we lacked the right to move it.
    let is_held = |error: &io::Error| {
        let may_move = || {
            let denied = handles::open_entry(from, DELETE).is_err_and(|error| is_denied(&error));
            !denied && to.parent().is_some_and(|folder| check_writable(folder).is_ok())
        };
        busy::is_violation(error) || is_denied(error) && may_move()
    };
    busy::retry(from, is_held, || {
        // SAFETY: both buffers end in a NUL, and outlive the call.
        #[expect(unsafe_code)]
        let moved = unsafe { MoveFileExW(wide_from.as_ptr(), wide_to.as_ptr(), 0) };
        if moved == 0 { Err(or_taken(io::Error::last_os_error(), to)) } else { Ok(()) }
    })
}

/// Windows would take a link to a folder for an empty folder.
pub(crate) fn remove_dir(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    busy::retry(path, busy::is_violation, || fs::remove_dir(path))
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let attempt = || match fs::symlink_metadata(path)?.file_type() {
        // It removes a link that it meets, and never what lies behind one.
        kind if kind.is_dir() => fs::remove_dir_all(path),
        kind if kind.is_symlink_dir() => fs::remove_dir(path),
        _ => fs::remove_file(path),
    };
    // A deleted file keeps its folder from going until its last reader has closed it.
    let is_held = |error: &io::Error| {
        busy::is_violation(error) || error.kind() == ErrorKind::DirectoryNotEmpty
    };
    busy::retry(path, is_held, || match attempt() {
        Err(error) if is_denied(&error) => {
            make_writable(&verbatim::extend(path)?)?;
            attempt()
        }
        result => result,
    })
}

/// Only NTFS on a recent Windows deletes what is marked read-only.
fn make_writable(path: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(path)?;
    if found.permissions().readonly() && !found.is_symlink() {
        set_read_only(path, false)?;
    }
    if found.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| make_writable(&entry?.path()))?;
    }
    Ok(())
}

fn set_read_only(path: &Path, read_only: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(read_only);
    fs::set_permissions(path, permissions)
}

fn is_denied(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied
}

/// Where a folder has the name, Windows may say "access denied" for "exists".
fn or_taken(error: io::Error, path: &Path) -> io::Error {
    if is_denied(&error) && fs::symlink_metadata(path).is_ok() {
        ErrorKind::AlreadyExists.into()
    } else {
        error
    }
}

/// Each flush has already emptied the drive's cache.
#[expect(clippy::unnecessary_wraps, reason = "one signature on every system")]
pub(crate) fn flush_devices(_: &[PathBuf]) -> io::Result<()> {
    Ok(())
}

/// Only an administrator may flush a whole volume.
#[expect(clippy::unnecessary_wraps, reason = "one signature on every system")]
pub(crate) fn flush_together(_: &[PathBuf]) -> io::Result<bool> {
    Ok(false)
}

/// How many files this process may hold open; `None` where there is no limit.
pub fn open_file_limit() -> Option<u64> {
    None
}

/// When a file or folder was made, where the filesystem knows.
pub fn made_at(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().ok()?.created().ok()
}
