//! What takes an open handle: identity, access rights and flushes.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_FUNCTION, ERROR_INVALID_HANDLE, ERROR_INVALID_PARAMETER,
    ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ADD_FILE, FILE_ADD_SUBDIRECTORY, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_ID_INFO, FileIdInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::{busy, set_read_only};
use crate::disk::explain;

/// Asking for no access conflicts with no other program's handle.
const NO_ACCESS: u32 = 0;

/// Tells one file from another that took its name. It proves nothing about content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    volume: u64,
    file: u128,
}

/// The identity of the entry itself, not of what a link leads to.
pub fn identity(path: &Path) -> io::Result<Identity> {
    open_entry(path, NO_ACCESS)
        .and_then(|entry| identify(&entry))
        .map_err(|error| explain(&error, format_args!("inspect `{}`", path.display())))
}

/// Whether a rename can move entries between two folders.
pub fn same_mount(a: &Path, b: &Path) -> bool {
    let volume = |path| Some(identify(&open_target(path, NO_ACCESS).ok()?).ok()?.volume);
    volume(a).is_some_and(|first| volume(b) == Some(first))
}

/// Fails where this process may not create entries in `folder`, without trying to.
pub fn check_writable(folder: &Path) -> io::Result<()> {
    match open_target(folder, FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY) {
        // Sharing is checked after the rights are.
        Err(error) if !busy::is_violation(&error) => {
            Err(explain(&error, format_args!("write to `{}`", folder.display())))
        }
        _ => Ok(()),
    }
}

/// `FlushFileBuffers`, which needs a handle that may write.
pub(crate) fn flush(path: &Path) -> io::Result<()> {
    /// NTFS flushes a folder. Other filesystems need not, and one above ours may be closed to us.
    const NO_FOLDER_FLUSH: [u32; 6] = [
        ERROR_ACCESS_DENIED,
        ERROR_INVALID_FUNCTION,
        ERROR_INVALID_HANDLE,
        ERROR_INVALID_PARAMETER,
        ERROR_NOT_SUPPORTED,
        ERROR_SHARING_VIOLATION,
    ];
    let open = || open_target(path, GENERIC_WRITE);
    let found = fs::metadata(path)?;
    if found.is_dir() {
        return match open().and_then(|folder| folder.sync_all()) {
            Err(error) if busy::has_code(&error, &NO_FOLDER_FLUSH) => Ok(()),
            result => result,
        };
    }
    let read_only = found.permissions().readonly();
    if read_only {
        set_read_only(path, false)?;
    }
    let file = busy::retry(path, busy::is_violation, open);
    if read_only {
        set_read_only(path, true)?;
    }
    file?.sync_all()
}

/// Opens a file, a folder or a link itself.
pub(super) fn open_entry(path: &Path, access: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    File::options().access_mode(access).custom_flags(flags).open(path)
}

fn open_target(path: &Path, access: u32) -> io::Result<File> {
    File::options().access_mode(access).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// `ReFS` needs the 128-bit form, and FAT has only the older one.
#[expect(unsafe_code)]
fn identify(entry: &File) -> io::Result<Identity> {
    let handle = entry.as_raw_handle();
    let mut long = FILE_ID_INFO::default();
    let size = u32::try_from(size_of_val(&long)).map_err(io::Error::other)?;
    // SAFETY: the handle is open, and the buffer has the size and type that this class fills.
    if unsafe { GetFileInformationByHandleEx(handle, FileIdInfo, (&raw mut long).cast(), size) }
        != 0
    {
        let file = u128::from_le_bytes(long.FileId.Identifier);
        return Ok(Identity { volume: long.VolumeSerialNumber, file });
    }
    let mut short = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the pointer is to a live value of the right type.
    if unsafe { GetFileInformationByHandle(handle, &raw mut short) } == 0 {
        return Err(io::Error::last_os_error());
    }
    let file = u128::from(short.nFileIndexHigh) << 32 | u128::from(short.nFileIndexLow);
    Ok(Identity { volume: short.dwVolumeSerialNumber.into(), file })
}
