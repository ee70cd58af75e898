//! Links are entries of their own, and nothing is changed through one.

use std::io::{self, ErrorKind};
use std::path::Path;

use loopx_platform::{Disk, Op, RealDisk, identity, read_link, resolve};

use crate::needs::{need, outside_wine};
use crate::scratch::Scratch;

fn link(scratch: &Scratch, target: &Path, name: &str) -> io::Result<()> {
    RealDisk.apply(Op::Link { target, path: &scratch.path(name) })
}

/// `folder/file`, and `tree/link`, which leads to that folder.
fn linked() -> Option<Scratch> {
    outside_wine("links")?;
    let scratch = Scratch::new();
    scratch.file("folder/file");
    scratch.file("tree/own");
    link(&scratch, &scratch.path("folder"), "tree/link").unwrap();
    Some(scratch)
}

#[test]
fn a_link_reads_back_as_it_was_made_and_can_be_moved() {
    let Some(scratch) = linked() else { return };
    scratch.rename("tree/link", "moved").unwrap();
    let (moved, folder) = (scratch.path("moved"), scratch.path("folder"));
    assert_eq!(read_link(&moved).unwrap().as_os_str(), folder.as_os_str());
    assert_eq!(resolve(&moved).unwrap(), folder);
    assert_ne!(identity(&moved).unwrap(), identity(&folder).unwrap());
    assert_eq!(scratch.read("moved/file"), "folder/file");
}

#[test]
fn nothing_is_deleted_through_a_link() {
    for name in ["tree/link", "tree"] {
        let Some(scratch) = linked() else { return };
        RealDisk.apply(Op::RemoveDir(&scratch.path("tree/link"))).unwrap_err();
        scratch.remove(name).unwrap();
        assert!(!scratch.has(name));
        assert_eq!(scratch.read("folder/file"), "folder/file");
    }
}

#[test]
fn a_dangling_link_holds_its_name() {
    let Some(scratch) = linked() else { return };
    scratch.remove("folder").unwrap();
    identity(&scratch.path("tree/link")).unwrap();
    resolve(&scratch.path("tree/link")).unwrap_err();
    for taken in
        [scratch.rename("tree/own", "tree/link"), link(&scratch, &scratch.top, "tree/link")]
    {
        assert_eq!(taken.unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    scratch.remove("tree/link").unwrap();
    assert!(!scratch.has("tree/link"));
}

#[test]
fn a_relative_link_leads_to_a_file_or_a_folder() {
    let Some(scratch) = linked() else { return };
    let made = link(&scratch, "../folder/file".as_ref(), "tree/to-file");
    let Some(()) = need("the right to make symlinks", made.ok()) else { return };
    link(&scratch, "../folder".as_ref(), "tree/to-folder").unwrap();
    assert_eq!(scratch.read("tree/to-file"), "folder/file");
    assert_eq!(scratch.read("tree/to-folder/file"), "folder/file");
    scratch.remove("tree/to-file").unwrap();
    assert_eq!(scratch.read("folder/file"), "folder/file");
}

#[test]
fn a_link_is_there_if_and_only_if_making_it_succeeded() {
    let scratch = Scratch::new();
    let file = scratch.file("folder/file");
    for (target, name) in [(file, "a"), (scratch.path("folder"), "b"), ("folder".into(), "c")] {
        match link(&scratch, &target, name) {
            Ok(()) => assert_eq!(read_link(&scratch.path(name)).unwrap(), target),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
                assert!(!scratch.has(name));
            }
        }
    }
}
