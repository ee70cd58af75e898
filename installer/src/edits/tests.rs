use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::content_digest;

use super::conflict::{TAKE_OURS, TAKE_THEIRS};
use super::patch::{Direction, Style, apply, render};
use super::{Merge, Reason, Sides, Texts};
use crate::Root;
use crate::engine::marked::Mark;

type Tree<'a> = &'a [(&'a str, &'a str)];

/// A name that ends in `*` is executable.
fn files(tree: Tree<'_>, texts: &mut Texts) -> Files {
    let file = |(name, text): &(&str, &str)| {
        (name.trim_end_matches('*').parse().unwrap(), texts.add_bytes(*text, name.ends_with('*')))
    };
    tree.iter().map(file).collect()
}

fn merge(sides: [Tree<'_>; 3]) -> Merge {
    let (scratch, mut texts) = (tempfile::tempdir().unwrap(), Texts::default());
    let [base, ours, theirs] = &sides.map(|side| files(side, &mut texts));
    let root = Root::new(&scratch.path().join("skills")).unwrap();
    Merge::of(&root, &"tea".parse().unwrap(), Sides { base, ours, theirs }, &mut texts).unwrap()
}

#[test]
fn clean_merges() {
    let table: &[[Tree<'_>; 4]] = &[
        [&[("a", "1\n2\n3")], &[("a", "A\n2\n3")], &[("a", "1\n2\nC")], &[("a", "A\n2\nC")]],
        [
            &[("a", "1\n2\n3")],
            &[("a", "A\r\n2\r\n3")],
            &[("a", "1\n2\nC")],
            &[("a", "A\r\n2\r\nC")],
        ],
        [&[("a", "1\n")], &[("a", "1\r\n")], &[("a", "2\n")], &[("a", "2\n")]],
        [&[("a", "\x001")], &[("a", "\x002")], &[("a", "\x002")], &[("a", "\x002")]],
        [&[("a", "\x001")], &[("a", "\x002")], &[("a", "\x001")], &[("a", "\x002")]],
        [&[], &[("mine*", "1")], &[("new", "2")], &[("mine*", "1"), ("new", "2")]],
        [&[("a", "1"), ("b", "1")], &[("b", "1")], &[("a", "1")], &[]],
        [&[("a", "1")], &[("a*", "1")], &[("a", "2")], &[("a*", "2")]],
        [&[("a*", "1")], &[("a", "1")], &[("a*", "2")], &[("a", "2")]],
        [&[("a", "1")], &[("a", "2")], &[("a*", "1")], &[("a*", "2")]],
        [&[("a", "1")], &[("a/b", "2")], &[("a", "1")], &[("a/b", "2")]],
    ];
    for &[base, ours, theirs, wanted] in table {
        let merged = merge([base, ours, theirs]);
        assert_eq!(merged.conflicts, [], "{ours:?}");
        assert_eq!(merged.files, files(wanted, &mut Texts::default()), "{ours:?}");
    }
}

#[test]
fn conflicts_and_their_marked_text() {
    let choice = &format!("<<<<<<< ours\n{TAKE_OURS}\n=======\n{TAKE_THEIRS}\n>>>>>>> theirs\n");
    let head = |name| format!("---\n{name}description: Tea.\nlicense: MIT\n");
    let [base, ours, theirs] = [("", ""), ("name: a\n", ""), ("", "name: b\n")]
        .map(|(first, last)| format!("{}{last}---\n", head(first)));
    let table: &[([Tree<'_>; 3], Reason, &str)] = &[
        (
            [&[("a", "1")], &[("a", "2")], &[("a", "3")]],
            Reason::Lines,
            "<<<<<<< ours\n2\n||||||| original\n1\n=======\n3\n>>>>>>> theirs\n",
        ),
        ([&[], &[("a", "T\n=======\n")], &[("a", "3")]], Reason::Lines, "<<<<<<<< ours\nT\n"),
        ([&[("a", "\x001")], &[("a", "\x002")], &[("a", "\x003")]], Reason::Binary, choice),
        ([&[("a", "1")], &[], &[("a", "3")]], Reason::Deleted, choice),
        ([&[("a", "1")], &[("a", "2")], &[]], Reason::Deleted, choice),
        ([&[], &[("a", "2")], &[("a/b", "3")]], Reason::Collision, choice),
        (
            [&[("SKILL.md", &base)], &[("SKILL.md", &ours)], &[("SKILL.md", &theirs)]],
            Reason::Unloadable,
            "<<<<<<< ours\n---\nname: a\n",
        ),
    ];
    for (sides, reason, start) in table {
        let merged = merge(*sides);
        assert_eq!(merged.conflicts.iter().map(|it| it.reason).collect::<Vec<_>>(), [*reason]);
        let [Mark { text, .. }] = &merged.to_mark[..] else { panic!("{sides:?}") };
        assert!(text.starts_with(start), "{text}");
    }
}

#[test]
fn patches_round_trip_in_both_directions() {
    let mut names = vec!["a", "b c/d e", "é/茶.md", "x b/x", "@@ -1 +1 @@", "run*"];
    if loopx_platform::NameRules::SYSTEM.flaw("\"").is_none() {
        names.extend(["\"q\"", "tab\there", "line\nfeed", "back\\101", "\u{9b}"]);
    }
    let lines = ["", "a", "b", " ", "\tc", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/a b/a"];
    let lines = [&lines[..], &["\\ No newline at end of file", "x\ry", "-", "- "]].concat();
    for seed in 0..400 {
        let (mut random, mut texts) = (fastrand::Rng::with_seed(seed), Texts::default());
        let [old, new] = [(); 2].map(|()| {
            let mut tree = Vec::new();
            for name in &names {
                let end = if random.bool() { "\n" } else { "\r\n" };
                let body: Vec<_> =
                    (0..random.usize(..12)).map(|_| lines[random.usize(..lines.len())]).collect();
                tree.extend(random.bool().then(|| (*name, body.join(end))));
            }
            files(&tree.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>(), &mut texts)
        });
        let (patch, left_out) = render(&old, &new, &texts, Style::Portable);
        assert_eq!(left_out, []);
        let patch = if random.bool() { patch.replace('\n', "\r\n") } else { patch };
        for (direction, from, to) in
            [(Direction::Forward, &old, &new), (Direction::Reverse, &new, &old)]
        {
            let got = apply(&patch, direction, from, &mut texts);
            assert_eq!(got.as_ref().map(content_digest), Ok(content_digest(to)), "{seed}: {patch}");
        }
        // Damage may be refused or not, and must not panic.
        let mut damaged = patch.into_bytes();
        for _ in 0..damaged.len().min(3) {
            let at = random.usize(..damaged.len());
            damaged[at] = b"09-+ \n@\\\""[random.usize(..9)];
        }
        let _ = apply(&String::from_utf8_lossy(&damaged), Direction::Forward, &old, &mut texts);
    }
}

#[test]
fn a_patch_stays_inside_its_skill() {
    for name in ["a/../x", "a//x", "/x", "a/.git/config", "a/x/.GIT/y", r#""a/\056\056/x""#, "a/"] {
        let patch = format!("diff --git {name} b/x\nnew file mode 100644\n@@ -0,0 +1 @@\n+x\n");
        let result = apply(&patch, Direction::Forward, &Files::new(), &mut Texts::default());
        assert_eq!(result, Err("names a file that a skill cannot have".into()), "{name}");
    }
}

/// Projects have committed such files, and their lock files hold their digests.
#[test]
fn the_format_of_a_patch_is_frozen() {
    let frozen = include_str!("../../tests/fixtures/loopx-skills.tea.patch");
    let mut texts = Texts::default();
    let old = files(&[("SKILL.md", "1\n\n2\n"), ("gone*", "x\n")], &mut texts);
    let new = files(&[("SKILL.md", "1\n\n\t3"), ("empty", ""), ("my notes*", "é\n")], &mut texts);
    assert_eq!(apply(frozen, Direction::Forward, &old, &mut texts).as_ref(), Ok(&new));
    assert_eq!(apply(frozen, Direction::Reverse, &new, &mut texts).as_ref(), Ok(&old));
    assert_eq!(render(&old, &new, &texts, Style::Portable).0, frozen);
}
