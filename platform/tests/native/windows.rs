//! Programs that hold files, and the user's folders.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use loopx_platform::{UserDirs, identity, open, release_own_file, resolve};

use crate::needs::outside_wine;
use crate::scratch::Scratch;

fn hold(file: &Path) -> File {
    File::options().read(true).share_mode(0).open(file).unwrap()
}

#[track_caller]
fn require_busy<T: std::fmt::Debug>(result: io::Result<T>, path: &Path) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResourceBusy, "{error}");
    assert!(error.to_string().contains(&format!("is using `{}`", path.display())), "{error}");
}

#[test]
fn a_file_that_stays_held_is_named() {
    let scratch = Scratch::new();
    let file = scratch.file("folder/file");
    let _held = hold(&file);
    identity(&file).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| require_busy(scratch.rename("folder/file", "moved"), &file));
        scope.spawn(|| require_busy(scratch.remove("folder"), &scratch.path("folder")));
        require_busy(open(&file), &file);
    });
}

#[test]
fn a_file_that_is_held_for_a_moment_is_waited_for() {
    let scratch = Scratch::new();
    let held = hold(&scratch.file("file"));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        drop(held);
    });
    scratch.rename("file", "moved").unwrap();
    assert_eq!(scratch.read("moved"), "file");
}

#[test]
fn an_open_file_makes_its_folder_busy() {
    let Some(()) = outside_wine("an open file to pin its folder") else { return };
    let scratch = Scratch::new();
    let _held = hold(&scratch.file("folder/inner/file"));
    require_busy(scratch.rename("folder", "moved"), &scratch.path("folder"));
}

/// A copy of this program runs this test again, and plays a package manager that upgrades it.
#[test]
fn a_running_program_lets_its_file_be_replaced() {
    let own = std::env::current_exe().unwrap();
    if own.ends_with("running.exe") {
        fs::write(&own, "upgraded").unwrap_err();
        let before = fs::read(&own).unwrap();
        release_own_file().unwrap();
        assert!(fs::read(&own).unwrap() == before);
        return fs::write(&own, "upgraded").unwrap();
    }
    let scratch = Scratch::new();
    fs::copy(own, scratch.path("running.exe")).unwrap();
    let mut copy = Command::new(scratch.path("running.exe"));
    let ran = copy.arg("a_running_program_lets_its_file_be_replaced").output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
    assert_eq!(scratch.read("running.exe"), "upgraded");
}

#[test]
fn no_folder_is_planned_under_a_name_that_cannot_be_made() {
    let scratch = Scratch::new();
    for name in ["aux/skills", "a?b/skills"] {
        assert_eq!(resolve(&scratch.path(name)).unwrap_err().kind(), ErrorKind::InvalidFilename);
    }
}

#[test]
fn the_users_folders_come_from_the_variables_of_windows() {
    let locate = |set: &[(&str, &str)]| {
        let dirs = UserDirs::locate(|name| Some(set.iter().find(|it| it.0 == name)?.1.into()));
        [dirs.home, dirs.data].map(|path| path.unwrap_or_default().into_os_string())
    };
    let profile = ("USERPROFILE", r"\\?\C:\Users\Q");
    assert_eq!(locate(&[profile]), [r"C:\Users\Q", r"C:\Users\Q\AppData\Local\loopx-rs"]);
    assert_eq!(locate(&[profile, ("LOCALAPPDATA", r"D:\x")]), [r"C:\Users\Q", r"D:\x\loopx-rs"]);
    assert_eq!(locate(&[("HOME", r"C:\msys\home")]), ["", ""]);
}
