use loopx_manifests::ledger::Files;
use loopx_manifests::lockfile::content_digest;

use super::conflict::{Markers, TAKE_OURS, TAKE_THEIRS};
use super::lines::Lines;
use super::marked::Mark;
use super::patch::{Direction, Style, apply, render};
use super::{Merge, Reason, Sides, Texts, hunks};
use crate::Root;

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

#[test]
fn a_patch_names_a_file_once() {
    let mut texts = Texts::default();
    let old = files(&[("a", "1\n")], &mut texts);
    let patch = "diff --git a/a b/a\n@@ -1 +1 @@\n-1\n+1\n".repeat(2);
    let result = apply(&patch, Direction::Forward, &old, &mut texts);
    assert_eq!(result, Err("is malformed at `a`".into()));
}

fn numbered(lines: impl IntoIterator<Item = usize>) -> String {
    lines.into_iter().map(|line| line.to_string() + "\n").collect()
}

fn random_lines(random: &mut fastrand::Rng, length: usize, kinds: usize) -> Vec<usize> {
    (0..length).map(|_| random.usize(..kinds)).collect()
}

/// `lines` with a few runs replaced. Now and then the last line feed goes too.
fn varied(random: &mut fastrand::Rng, lines: &[usize], kinds: usize) -> String {
    let mut lines = lines.to_vec();
    for _ in 0..random.usize(..4) {
        let (start, length) = (random.usize(..=lines.len()), random.usize(..3));
        let end = lines.len().min(start + random.usize(..3));
        lines.splice(start..end, random_lines(random, length, kinds));
    }
    let mut text = numbered(lines);
    if random.u8(..8) == 0 {
        text.pop();
    }
    text
}

fn patched(text: &str, patch: &str) -> Option<String> {
    hunks::apply(text, diffy::Patch::from_str(patch).unwrap().hunks())
}

fn changed_lines(old: &str, new: &str) -> usize {
    let [old, new] = Lines::of([old, new]);
    old.changes_to(&new).iter().map(|change| change.old.len() + change.new.len()).sum()
}

/// Release 0.1.0 writes and applies hunks with `diffy`.
#[test]
fn hunks_are_minimal_and_pass_between_releases() {
    for seed in 0..2000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (length, kinds) = (random.usize(..60), [1, 2, 5, 1000][random.usize(..4)]);
        let lines = random_lines(random, length, kinds);
        let [old, new] = &[(); 2].map(|()| varied(random, &lines, kinds));
        let (written, released) = (hunks::write(old, new), diffy::create_patch(old, new));
        for patch in [&diffy::Patch::from_str(&written).unwrap(), &released] {
            for (from, patch, to) in [(old, patch, new), (new, &patch.reverse(), old)] {
                assert_eq!(hunks::apply(from, patch.hunks()).as_ref(), Some(to), "{seed}");
                assert_eq!(&diffy::apply(from, patch).unwrap(), to, "{seed}");
            }
        }
        let lines = released.hunks().iter().flat_map(diffy::Hunk::lines);
        let fewest = lines.filter(|line| !matches!(line, diffy::Line::Context(_))).count();
        assert_eq!(changed_lines(old, new), fewest, "{seed}");
    }
}

#[test]
fn moved_hunks_land_where_the_first_release_puts_them() {
    for seed in 0..2000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        // Among repeated lines a hunk has several places to choose from.
        let (length, kinds) = if random.bool() { (6, 2) } else { (60, 1000) };
        let lines = random_lines(random, length, kinds);
        let (old, new) = (numbered(lines.clone()), varied(random, &lines, kinds));
        let above = random.usize(..30);
        let moved = [random_lines(random, above, kinds), lines, random_lines(random, 20, kinds)];
        let moved = varied(random, &moved.concat(), kinds);
        let patch = diffy::create_patch(&old, &new);
        assert_eq!(
            hunks::apply(&moved, patch.hunks()),
            diffy::apply(&moved, &patch).ok(),
            "{seed}"
        );
    }
}

#[test]
fn merges_of_distinct_lines_are_marked_as_by_the_first_release() {
    let mut released = diffy::MergeOptions::new();
    released.set_incomplete_hunk_style(diffy::IncompleteHunkStyle::Git);
    for seed in 0..2000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let length = random.usize(..20);
        let lines = random_lines(random, length, usize::MAX);
        let [base, ours, theirs] = &[(); 3].map(|()| varied(random, &lines, usize::MAX));
        let merged = Markers::unused_in(&[]).merge(base, ours, theirs);
        assert_eq!(merged, released.merge(base, ours, theirs), "{seed}");
    }
}

#[test]
fn a_change_that_both_sides_made_among_equal_lines_is_made_once() {
    let merged =
        Markers::unused_in(&[]).merge("a\nb\n\n\nc\nd\n", "A\nb\n\nc\nd\n", "a\nb\n\nc\nD\n");
    assert_eq!(merged.as_deref(), Ok("A\nb\n\nc\nD\n"));
}

#[test]
fn markers_take_the_first_length_that_no_line_has() {
    let text = (7..900).map(|length| "=".repeat(length) + "\n").collect::<String>();
    let markers = Markers::unused_in(&[&text, &"|".repeat(900), &">".repeat(902)]);
    assert!(markers.around("", "").starts_with(&format!("{} ours", "<".repeat(901))));
}

/// A quadratic search would take minutes over these.
#[test]
fn long_texts_of_every_shape_are_diffed_patched_and_merged() {
    const LENGTH: usize = 30_000;
    let random = &mut fastrand::Rng::with_seed(1);
    let text = |line: &dyn Fn(usize) -> usize| numbered((0..LENGTH).map(line));
    let sparse = |line: fn(usize) -> usize| text(&|n| if n % 10 == 5 { LENGTH } else { line(n) });
    let mut shuffled: Vec<_> = (0..LENGTH).collect();
    random.shuffle(&mut shuffled);
    let [noise, other_noise] = [(); 2].map(|()| random_lines(random, LENGTH, 2));
    let cut = [&[7], &noise[..9000], &noise[10_000..], &[7]].concat();
    // Each with the most lines that its diff may change.
    let table = [
        ("rewritten", text(&|n| n), text(&|n| n + LENGTH), 2 * LENGTH),
        ("shuffled", text(&|n| n), numbered(shuffled), 2 * LENGTH),
        ("moved block", text(&|n| n), text(&|n| (n + 5000) % LENGTH), 10_000),
        ("many hunks", text(&|n| n), sparse(|n| n), LENGTH / 5),
        ("equal lines", text(&|_| 0), sparse(|_| 0), LENGTH / 5),
        ("alternating", text(&|n| n % 2), text(&|n| n / 2 % 2), LENGTH * 2 / 3),
        ("noise", numbered(noise.clone()), numbered(other_noise), LENGTH / 2),
        ("cut from noise", numbered(noise), numbered(cut), 1002),
    ];
    for (shape, old, new, most) in &table {
        let patch = hunks::write(old, new);
        let changed = patch.lines().filter(|line| line.starts_with(['-', '+'])).count();
        assert!(changed <= *most, "{shape}: {changed}");
        assert!(patched(old, &patch).as_ref() == Some(new), "{shape}");
        assert!(patched(&text(&|n| n % 3 + 2), &patch).is_none(), "{shape}");
        let [base, ours, theirs, both] = [("a", old), ("a", new), ("b", old), ("b", new)]
            .map(|(first, rest)| format!("{first}\nkept\n{rest}"));
        assert!(Markers::unused_in(&[]).merge(&base, &ours, &theirs) == Ok(both), "{shape}");
    }
    let (_, old, new, _) = &table[3];
    let above = "\n".repeat(LENGTH);
    assert!(patched(&(above.clone() + old), &hunks::write(old, new)) == Some(above + new));
}

#[test]
fn the_search_for_a_hunk_that_almost_fits_everywhere_ends() {
    let half = numbered((0..50_000).map(|n| n % 2));
    let patch = hunks::write(&format!("{half}1\n0\n"), "");
    assert_eq!(patched(&half.repeat(4), &patch), None);
}
