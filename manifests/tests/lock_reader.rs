//! The lock file arrives by merges, editors and strangers' repositories. Seeded damage to one.

use fastrand::Rng;
use loopx_manifests::lockfile::Lockfile;
use loopx_manifests::{FormatError, Stored};
use serde_json::Value;

const LOCK: &str = include_str!("fixtures/lock.json");
const SCRAPS: &[&str] = &[
    "\"", ",", "{", "}", "[", "]", ":", "\\", "/", "../", "\\u0000", "null", "-", "é", " ", "A",
    "0",
];

fn damaged(random: &mut Rng) -> String {
    let mut lines: Vec<String> = LOCK.lines().map(str::to_owned).collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
        let place = lines[at].floor_char_boundary(random.usize(..=lines[at].len()));
        match random.u8(..6) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, lines[other].clone()),
            2 => lines.swap(at, other),
            3 => lines[at].truncate(place),
            _ => lines[at].insert_str(place, random.choice(SCRAPS).unwrap()),
        }
    }
    lines.join("\n")
}

#[test]
fn whatever_is_accepted_loses_no_skill_stays_in_its_source_and_is_written_back_alike() {
    let mut accepted = 0;
    for seed in 0..4000 {
        let text = damaged(&mut Rng::with_seed(seed));
        let Ok(lock) = Lockfile::parse(text.as_bytes()) else { continue };
        accepted += 1;
        let plain: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(lock.skills.len(), text.matches("\"kind\"").count(), "seed {seed}");
        for (id, locked) in &lock.skills {
            assert_eq!(plain["skills"][id.as_str()]["source"], locked.source, "seed {seed}");
            let mut parts = locked.path.iter().flat_map(|path| path.as_str().split('/'));
            assert!(parts.all(|part| !["", ".", ".."].contains(&part)), "seed {seed}");
        }
        assert_eq!(Lockfile::parse(&lock.render()).unwrap(), lock, "seed {seed}");
    }
    assert!((100..2000).contains(&accepted), "{accepted}");
}

#[test]
fn what_a_merge_leaves_behind_is_named() {
    let lines: Vec<_> = LOCK.lines().collect();
    for at in 0..=lines.len() {
        let text = [&lines[..at], &["======="], &lines[at..]].concat().join("\n");
        let error = Lockfile::parse(text.as_bytes()).unwrap_err();
        assert!(matches!(error, FormatError::Conflict(line) if line == at + 1), "{error}");
    }
    let twice = Lockfile::parse(LOCK.replace("\"mint\":", "\"coffee\":").as_bytes()).unwrap_err();
    assert!(twice.to_string().starts_with("`coffee` is listed twice at line "), "{twice}");
}

#[test]
fn utf16_with_a_byte_order_mark_reads_like_utf8() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let parse = |text: &str| {
            let bytes: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
            Lockfile::parse(&bytes)
        };
        assert_eq!(parse(LOCK).unwrap(), Lockfile::parse(LOCK.as_bytes()).unwrap());
        assert!(matches!(parse("{\r\n=======\r\n}"), Err(FormatError::Conflict(2))));
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_and_never_replaced() {
    let error = Lockfile::parse(b"{\n\"source\": \"th\xE9\"}").unwrap_err();
    assert_eq!(error.to_string(), "line 2 is not UTF-8");
}
