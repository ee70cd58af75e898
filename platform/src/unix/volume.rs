//! What follows from the kind of a filesystem.

use std::path::Path;

use crate::NameRules;

/// Adds what no lookup can show: FAT and exFAT refuse characters only when a name is made.
#[cfg(target_os = "linux")]
pub(crate) fn volume_name_rules(folder: &Path, observed: NameRules) -> NameRules {
    const FAT: u32 = 0x4D44;
    const EXFAT: u32 = 0x2011_BAB0;
    const FUSE: u32 = 0x6573_5546;
    let kind = rustix::fs::statfs(folder).ok().and_then(|found| u32::try_from(found.f_type).ok());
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
