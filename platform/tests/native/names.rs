//! The rules that lookups find, against what the filesystem then does.

use loopx_platform::{NameRules, path_key, resolve};

use crate::scratch::Scratch;

#[test]
fn two_names_have_one_key_where_they_are_one_file() {
    let scratch = Scratch::new();
    scratch.file("skills/SKILL.md");
    let rules = NameRules::of(&scratch.path("skills/not/made/yet"));
    for (made, other) in [("notes", "NOTES"), ("\u{e9}1", "\u{c9}1"), ("\u{e9}2", "e\u{301}2")] {
        scratch.file(made);
        assert_eq!(rules.key(made) == rules.key(other), scratch.has(other), "{made} {rules:?}");
    }
}

#[test]
fn spellings_of_one_folder_resolve_alike_before_and_after_it_is_made() {
    let scratch = Scratch::new();
    scratch.file("other");
    let real = |name| resolve(&scratch.path(name)).unwrap();
    let keys = || ["Home/Skills", "hOME/skills"].map(|name| path_key(&real(name)));
    let before = keys();
    scratch.file("Home/Skills/file");
    let is_one = scratch.has("hOME/skills");
    assert_eq!(before[0] == before[1], is_one);
    assert_eq!(real("hOME/skills") == scratch.path("Home/Skills"), is_one);
    assert_eq!(keys(), before);
}
