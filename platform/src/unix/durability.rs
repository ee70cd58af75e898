//! What it takes to get data safely onto the disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// Plain `fsync`. The standard library's `sync_all` would empty the drive's cache once per
/// file on macOS; [`flush_devices`] does that once per barrier.
pub(crate) fn flush(path: &Path) -> io::Result<()> {
    let file = match File::open(path) {
        // A folder above ours that we may enter but not list.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && path.is_dir() => {
            return Ok(());
        }
        opened => opened?,
    };
    match rustix::fs::fsync(&file) {
        // Some network and FUSE filesystems cannot flush a folder.
        Err(Errno::INVAL | Errno::NOTSUP) if path.is_dir() => Ok(()),
        result => Ok(result?),
    }
}

/// One path for each filesystem that the paths lie on, and the bytes that they hold.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn filesystems(paths: &[PathBuf]) -> io::Result<(Vec<&PathBuf>, u64)> {
    use std::os::unix::fs::MetadataExt;
    let (mut devices, mut bytes) = (std::collections::BTreeMap::new(), 0);
    for path in paths {
        let found = std::fs::metadata(path)?;
        devices.entry(found.dev()).or_insert(path);
        bytes += found.len();
    }
    Ok((devices.into_values().collect(), bytes))
}

#[cfg(target_os = "macos")]
pub(crate) fn flush_devices(paths: &[PathBuf]) -> io::Result<()> {
    // A folder above ours may be closed to us, and any other path reaches the same drive.
    let open: Vec<_> = paths
        .iter()
        .filter(|path| rustix::fs::access(*path, rustix::fs::Access::READ_OK).is_ok())
        .cloned()
        .collect();
    for path in filesystems(&open)?.0 {
        match rustix::fs::fcntl_fullfsync(File::open(path)?) {
            // Network volumes have no drive cache that we could reach.
            Ok(()) | Err(Errno::NOTSUP | Errno::INVAL | Errno::NOTTY) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "macos"))]
#[expect(clippy::unnecessary_wraps, reason = "one signature on every system")]
pub(crate) fn flush_devices(_: &[PathBuf]) -> io::Result<()> {
    Ok(())
}

/// Flushes a large batch with one `syncfs`, and says whether it did.
///
/// That is several times faster than an `fsync` for each file, but it also writes other
/// programs' dirty data. So it is used only while the machine has little of that, and only on
/// filesystems that are known to honour it: FUSE ignores it.
#[cfg(target_os = "linux")]
pub(crate) fn flush_together(paths: &[PathBuf]) -> io::Result<bool> {
    const LARGE_BATCH: usize = 64;
    /// What a disk writes in about the time of one `fsync`.
    const FOREIGN_BYTES_PER_PATH: u64 = 128 * 1024;
    /// ext4, XFS, Btrfs, F2FS and tmpfs.
    const HONOURED: [u32; 5] = [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x0102_1994];

    if paths.len() < LARGE_BATCH {
        return Ok(false);
    }
    let (places, ours) = filesystems(paths)?;
    let affordable = ours + FOREIGN_BYTES_PER_PATH * paths.len() as u64;
    let honoured = |path: &&PathBuf| {
        rustix::fs::statfs(*path).is_ok_and(|found| {
            u32::try_from(found.f_type).is_ok_and(|kind| HONOURED.contains(&kind))
        })
    };
    if dirty_bytes().is_none_or(|dirty| dirty > affordable) || !places.iter().all(honoured) {
        return Ok(false);
    }
    for path in places {
        rustix::fs::syncfs(File::open(path)?)?;
        // Without a journal, ext4 writes metadata after it has emptied the drive's cache.
        flush(path)?;
    }
    Ok(true)
}

#[cfg(target_os = "linux")]
fn dirty_bytes() -> Option<u64> {
    let memory = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = memory.lines().find_map(|line| line.strip_prefix("Dirty:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

#[cfg(not(target_os = "linux"))]
#[expect(clippy::unnecessary_wraps, reason = "one signature on every system")]
pub(crate) fn flush_together(_: &[PathBuf]) -> io::Result<bool> {
    Ok(false)
}
