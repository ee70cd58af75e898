//! What follows from the kind of a filesystem.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::NameRules;

/// Adds what no lookup can show: FAT and exFAT refuse characters only when a name is made.
#[cfg(target_os = "linux")]
pub(crate) fn volume_name_rules(folder: &Path, observed: NameRules) -> NameRules {
    const FAT: u32 = 0x4D44;
    const EXFAT: u32 = 0x2011_BAB0;
    const FUSE: u32 = 0x6573_5546;
    let kind = kind_of(folder);
    let is_fat = match kind {
        Some(FAT | EXFAT) => true,
        Some(FUSE) => observed.ignores_case && is_fuse_disk(folder) && !is_ntfs(folder),
        _ => false,
    };
    NameRules {
        ignores_case: observed.ignores_case || is_fat,
        // lowntfs-3g does, and is the only NTFS driver for FUSE that can ignore case.
        lists_in_lower_case: kind == Some(FUSE) && observed.ignores_case && is_ntfs(folder),
        forbids_characters: is_fat,
        ..observed
    }
}

/// Whether FUSE serves a block device, rather than a share or another folder.
#[cfg(target_os = "linux")]
fn is_fuse_disk(folder: &Path) -> bool {
    let (Some(id), Ok(mounts)) = (super::mount_id(folder), std::fs::read("/proc/self/mountinfo"))
    else {
        return false;
    };
    let start = format!("{id} ");
    String::from_utf8_lossy(&mounts)
        .lines()
        .any(|line| line.starts_with(&start) && line.contains(" - fuseblk "))
}

/// NTFS holds any name, unless a mount option that cannot be read back says otherwise.
#[cfg(target_os = "linux")]
fn is_ntfs(folder: &Path) -> bool {
    rustix::fs::getxattr(folder, "system.ntfs_attrib", &mut [0_u8; 4]).is_ok()
}

/// APFS and HFS+ normalise even where they mind case.
#[cfg(not(target_os = "linux"))]
pub(crate) fn volume_name_rules(folder: &Path, observed: NameRules) -> NameRules {
    NameRules { normalises: observed.normalises || is_one_of(folder, &["apfs", "hfs"]), ..observed }
}

/// Whether a copy that is made in `folder` may share its blocks with the original.
#[cfg(target_os = "linux")]
pub fn shares_blocks(folder: &Path) -> bool {
    const BCACHEFS: u32 = 0xCA45_1A4E;
    const BTRFS: u32 = 0x9123_683E;
    const XFS: u32 = 0x5846_5342;
    const ZFS: u32 = 0x2FC1_2FC1;
    matches!(kind_of(folder), Some(BCACHEFS | BTRFS | XFS | ZFS))
}

/// Whether a copy that is made in `folder` may share its blocks with the original.
#[cfg(not(target_os = "linux"))]
pub fn shares_blocks(folder: &Path) -> bool {
    is_one_of(folder, &["apfs"])
}

/// An ordinary copy shares blocks already, through `copy_file_range`.
#[cfg(target_os = "linux")]
#[allow(clippy::unnecessary_wraps, reason = "it can fail on macOS")]
pub(crate) fn clone_file(_: &File, _: &Path, _: bool) -> io::Result<bool> {
    Ok(false)
}

/// Makes `to` a clone of `source`, and says whether it could. A clone would inherit a lock or a
/// quarantine, so a file that has one is not cloned.
#[cfg(not(target_os = "linux"))]
pub(crate) fn clone_file(source: &File, to: &Path, executable: bool) -> io::Result<bool> {
    use rustix::fs::{CWD, CloneFlags, fclonefileat, fgetxattr, fstat};
    let is_quarantined = fgetxattr(source, "com.apple.quarantine", &mut [0_u8; 1024]).is_ok();
    if is_quarantined || fstat(source)?.st_flags != 0 {
        return Ok(false);
    }
    // A new file shows what the umask allows.
    let mode = super::create_file(to, executable)?.metadata()?.permissions();
    std::fs::remove_file(to)?;
    let is_cloned = fclonefileat(source, CWD, to, CloneFlags::NOOWNERCOPY).is_ok();
    is_cloned.then(|| std::fs::set_permissions(to, mode)).transpose()?;
    Ok(is_cloned)
}

#[cfg(target_os = "linux")]
fn kind_of(folder: &Path) -> Option<u32> {
    u32::try_from(rustix::fs::statfs(folder).ok()?.f_type).ok()
}

/// Linux refuses a rename flag that the filesystem does not know.
#[cfg(target_os = "linux")]
pub(super) fn may_exchange(_: &Path) -> bool {
    true
}

/// A driver that ignored `RENAME_SWAP` would overwrite the other entry, so only APFS is asked.
#[cfg(not(target_os = "linux"))]
pub(super) fn may_exchange(entry: &Path) -> bool {
    entry.parent().is_some_and(|folder| is_one_of(folder, &["apfs"]))
}

#[cfg(not(target_os = "linux"))]
fn is_one_of(folder: &Path, kinds: &[&str]) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| {
        let name = found.f_fstypename.map(i8::cast_unsigned);
        let name = name.split(|&byte| byte == 0).next();
        kinds.iter().any(|kind| name == Some(kind.as_bytes()))
    })
}
