//! Renames, identity, flushes, locks and removal.

use std::fs;
use std::io::ErrorKind;

use loopx_platform::{Disk, Lock, Op, RealDisk, check_writable, identity, resolve, same_mount};

use crate::scratch::Scratch;

#[test]
fn a_rename_replaces_nothing() {
    let scratch = Scratch::new();
    let files = ["file", "other", "folder/inner", "full/inner"];
    for name in files {
        scratch.file(name);
    }
    fs::create_dir(scratch.path("empty")).unwrap();
    for from in ["file", "folder"] {
        for to in ["other", "full", "empty"] {
            let error = scratch.rename(from, to).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::AlreadyExists, "{error}");
        }
    }
    assert_eq!(files.map(|name| scratch.read(name)), files);
    assert_eq!(scratch.rename("missing", "new").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(scratch.rename("file", "missing/new").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_write_replaces_nothing() {
    let scratch = Scratch::new();
    for path in [scratch.file("folder/file"), scratch.path("folder")] {
        let write = RealDisk.apply(Op::Write { path: &path, bytes: b"new", executable: false });
        assert_eq!(write.unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    assert_eq!(scratch.read("folder/file"), "folder/file");
}

#[test]
fn an_exchange_swaps_both_names_or_neither() {
    let scratch = Scratch::new();
    scratch.file("a/file");
    scratch.file("b/file");
    let expected = match RealDisk.apply(Op::Exchange(&scratch.path("a"), &scratch.path("b"))) {
        Ok(()) => ["b/file", "a/file"],
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            ["a/file", "b/file"]
        }
    };
    assert_eq!([scratch.read("a/file"), scratch.read("b/file")], expected);
}

#[test]
fn identity_goes_with_an_entry_and_not_with_its_name() {
    let scratch = Scratch::new();
    let of = |name| identity(&scratch.path(name));
    scratch.file("a/file");
    let before = [of("a").unwrap(), of("a/file").unwrap()];
    scratch.rename("a", "b").unwrap();
    assert_eq!(of("a").unwrap_err().kind(), ErrorKind::NotFound);
    scratch.file("a/file");
    assert_eq!([of("b").unwrap(), of("b/file").unwrap()], before);
    assert!(!before.contains(&of("a").unwrap()) && !before.contains(&of("a/file").unwrap()));
}

#[test]
fn what_is_read_only_is_flushed_as_it_is_and_can_be_removed() {
    let scratch = Scratch::new();
    let paths = [scratch.file("tree/inner/file"), scratch.file("file"), scratch.path("tree/inner")];
    for path in &paths {
        let mut permissions = fs::metadata(path).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(path, permissions).unwrap();
    }
    RealDisk.apply(Op::Flush(&paths)).unwrap();
    assert!(fs::metadata(&paths[0]).unwrap().permissions().readonly());
    for name in ["tree", "file", "missing"] {
        scratch.remove(name).unwrap();
        assert!(!scratch.has(name));
    }
    assert_eq!(RealDisk.apply(Op::Flush(&paths)).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_lock_excludes_others_until_it_is_dropped() {
    let scratch = Scratch::new();
    let path = scratch.file("lock");
    let held = Lock::try_take(&path).unwrap();
    assert_eq!(Lock::try_take(&path).unwrap_err().kind(), ErrorKind::WouldBlock);
    drop(held);
    // A child that another test is starting may hold a copy of the handle for a moment.
    while let Err(error) = Lock::try_take(&path) {
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
}

#[test]
fn everything_works_beyond_260_characters() {
    let scratch = Scratch::new();
    let deep = ["a folder with a long name"; 16].join("/");
    let (old, new) = (format!("{deep}/old"), format!("{deep}/new"));
    scratch.file(&format!("{old}/file"));
    scratch.rename(&old, &new).unwrap();
    let (folder, file) = (scratch.path(&new), scratch.path(&format!("{new}/file")));
    assert_eq!(resolve(&file).unwrap().as_os_str(), file.as_os_str());
    assert_ne!(identity(&file).unwrap(), identity(&folder).unwrap());
    assert!(same_mount(&folder, &scratch.top));
    check_writable(&folder).unwrap();
    RealDisk.apply(Op::Flush(&[file, folder])).unwrap();
    scratch.remove(&new).unwrap();
    assert!(!scratch.has(&new));
}
