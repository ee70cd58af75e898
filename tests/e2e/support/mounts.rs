//! Real filesystems, mounted on scratch folders for the length of a test.
//!
//! Each constructor gives `None` where the machine lacks the tool or the privilege.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::needs::need_to_run;

/// A mounted filesystem, which is unmounted when dropped.
pub(crate) struct Mount {
    at: PathBuf,
    /// Holds the image or the layers.
    _backing: TempDir,
}

impl Mount {
    pub(crate) fn tmpfs(at: &Path, kibibytes: u32) -> Option<Self> {
        Self::new(at, |_| Some(mount(&format!("-t tmpfs -o size={kibibytes}k tmpfs"))))
    }

    /// Makes `at` a mount point on the same device, with the same content.
    pub(crate) fn bind(at: &Path) -> Option<Self> {
        Self::new(at, |_| Some(with(mount("--bind"), at)))
    }

    pub(crate) fn read_only(at: &Path) -> Option<Self> {
        Self::new(at, |_| Some(with(mount("--bind -o ro"), at)))
    }

    /// Mounts overlayfs. What `at` holds now becomes the lower layer, as in a container's image.
    pub(crate) fn overlay(at: &Path) -> Option<Self> {
        // The upper layer cannot itself lie on overlayfs, as a container's `/tmp` does.
        let layers = tempfile::tempdir_in("/dev/shm").unwrap();
        for layer in ["upper", "work"] {
            fs::create_dir(layers.path().join(layer)).unwrap();
        }
        let mut command = mount("-t overlay overlay -o");
        command
            .current_dir(layers.path())
            .arg(format!("lowerdir={},upperdir=upper,workdir=work,redirect_dir=off", at.display()));
        Self::attach(command, at, layers)
    }

    /// FUSE over a plain folder: no exchange, and no rename that refuses to replace.
    pub(crate) fn bindfs(at: &Path) -> Option<Self> {
        Self::new(at, |backing| Some(with(Command::new("bindfs"), backing)))
    }

    /// Mounts NTFS so that it ignores case, lists names in lower case, and refuses the names that
    /// Windows reserves.
    pub(crate) fn ntfs(at: &Path) -> Option<Self> {
        Self::new(at, |backing| {
            let image = image(backing, "mkntfs --fast --force", 64)?;
            Some(with(mount("-t lowntfs-3g -o ignore_case,windows_names"), &image))
        })
    }

    /// Mounts exFAT, which ignores case but keeps it, and has no links and no modes.
    pub(crate) fn exfat(at: &Path) -> Option<Self> {
        Self::new(at, |backing| {
            let image = image(backing, "mkfs.exfat", 64)?;
            Some(with(mount("-t exfat-fuse -o loop"), &image))
        })
    }

    /// Mounts XFS, on which two files can share their blocks.
    pub(crate) fn xfs(at: &Path) -> Option<Self> {
        Self::new(at, |backing| {
            Some(with(mount("-t xfs -o loop"), &image(backing, "mkfs.xfs", 320)?))
        })
    }

    /// Mounts with the command that `command` makes from a backing folder. The mount point is added
    /// here.
    fn new(at: &Path, command: impl FnOnce(&Path) -> Option<Command>) -> Option<Self> {
        let backing = tempfile::tempdir().unwrap();
        Self::attach(command(backing.path())?, at, backing)
    }

    fn attach(mut command: Command, at: &Path, backing: TempDir) -> Option<Self> {
        fs::create_dir_all(at).unwrap();
        need_to_run(command.arg(at))?;
        Some(Self { at: at.to_owned(), _backing: backing })
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        // Unmount lazily, since a child that another test is starting may hold our open files.
        let status = Command::new("umount").arg("--lazy").arg(&self.at).status();
        assert!(
            status.is_ok_and(|status| status.success()) || std::thread::panicking(),
            "cannot unmount {}",
            self.at.display()
        );
    }
}

fn image(folder: &Path, format: &str, mebibytes: u64) -> Option<PathBuf> {
    let image = folder.join("image");
    File::create(&image).unwrap().set_len(mebibytes << 20).unwrap();
    need_to_run(command(format).arg(&image))?;
    Some(image)
}

fn mount(flags: &str) -> Command {
    command(&format!("mount {flags}"))
}

fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

fn with(mut command: Command, path: &Path) -> Command {
    command.arg(path);
    command
}
