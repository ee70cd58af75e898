//! What APFS, which holds the temporary folder, adds.

use std::io::ErrorKind;

use loopx_platform::{Disk, NameRules, Op, RealDisk, resolve};

use crate::scratch::Scratch;

#[test]
fn a_folder_and_a_file_swap_atomically() {
    let scratch = Scratch::new();
    scratch.file("a/file");
    RealDisk.apply(Op::Exchange(&scratch.path("a"), &scratch.file("b"))).unwrap();
    assert_eq!([scratch.read("a"), scratch.read("b/file")], ["b", "a/file"]);
}

#[test]
fn another_composition_is_the_same_name() {
    let scratch = Scratch::new();
    let composed = scratch.file("caf\u{e9}");
    scratch.file("other");
    let onto = scratch.rename("other", "cafe\u{301}");
    assert_eq!(onto.unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(resolve(&scratch.path("cafe\u{301}")).unwrap(), composed);
}

#[test]
fn the_names_that_only_windows_refuses_are_fine() {
    let scratch = Scratch::new();
    for name in ["aux.md", "a:b", "dot."] {
        scratch.file(name);
        assert_eq!(NameRules::of(&scratch.top).flaw(name), None);
    }
}

#[test]
fn a_barrier_over_many_files_ends_in_a_full_flush_that_works() {
    let scratch = Scratch::new();
    let mut paths: Vec<_> = (0..100).map(|number| scratch.file(&number.to_string())).collect();
    paths.push(scratch.top.clone());
    RealDisk.apply(Op::Flush(&paths)).unwrap();
}
