//! Generations as version 0.1 left them. An upgrade of loopx may come between a crash and its
//! recovery, so neither the fixtures nor the names here are ever edited.
//!
//! The fixtures are a root before and after one upgrade, and its journal, whose fingerprints pin
//! their encoding. A `SKILL.md` is stored with a suffix, so that no host takes it for a skill.

use std::path::{Path, PathBuf};

use loopx_installer::{Error, GenerationStatus, Notice, Root, skills};
use loopx_manifests::FormatError;

use crate::disk::Ground;
use crate::image::{Image, write};
use crate::medium::keeps_names_and_modes;
use crate::world::{FORCE, LOCK, World};

const LEDGER: &str = ".loopx-skills.json";
const JOURNAL: &str = include_str!("../fixtures/journal.json");
const SHARED_JOURNAL: &str = include_str!("../fixtures/shared-journal.json");
const SHARED_ID: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

/// Where each entry of the fixtures lies: in the generation, or else in the root.
type Layout = &'static [(&'static str, Option<&'static str>)];

const STAGED: Layout =
    &[("old", None), ("new/mint", Some(".new-mint")), ("new/tea", Some(".new-tea"))];
/// `tea` is exchanged, and its original has not got its parked name yet.
const HALF_DONE: Layout = &[
    ("new/mint", None),
    ("new/tea", None),
    ("old/tea", Some(".new-tea")),
    ("old/sage", None),
    ("old/.loopx-skills.json", None),
    ("new/.loopx-skills.json", Some(".new-.loopx-skills.json")),
];
/// `tea` could not be renamed, and is being moved piece by piece.
const HALF_EMPTIED: Layout = &[
    ("new/mint", None),
    ("old/tea", Some(".part-tea")),
    ("new/tea", Some(".new-tea")),
    ("old/sage", None),
    ("old/.loopx-skills.json", None),
];
const SWAPPED: Layout = &[("new", None), ("old", Some(""))];

fn fixture(name: &str) -> Image {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let nodes = Image::of(&fixtures.join(name)).0.into_iter();
    Image(nodes.map(|(path, node)| (path.replace(".frozen", ""), node)).collect())
}

/// Lays the fixtures out in `root` as `layout` says, and gives the generation's folder.
fn thaw(world: &World, root: &Root, layout: Layout, state: &str, journal: &str) -> PathBuf {
    let generation = world.work(root).join("1");
    for (source, place) in layout {
        let name = source.split_once('/').map_or("", |(_, name)| name);
        let to = place.map_or(root.path().join(name), |place| generation.join(place));
        fs_err::create_dir_all(to.parent().unwrap()).unwrap();
        fixture(source).restore(&to.components().collect::<PathBuf>());
    }
    write(&generation.join(state), journal);
    write(&root.path().join(LOCK), "");
    generation
}

#[track_caller]
fn require(root: &Root, side: &str) {
    let mut found = Image::of(root.path());
    found.0.retain(|path, _| !path.starts_with(".loopx-work"));
    assert_eq!(found, fixture(side));
    let listing = skills::list(root).unwrap();
    assert!(listing.problem().is_none() && listing.skills.len() == 2);
}

#[test]
fn an_unfinished_generation_is_undone() {
    if !keeps_names_and_modes() {
        return;
    }
    for (layout, state) in [
        (STAGED, "journal.tmp"),
        (STAGED, "journal.json"),
        (HALF_DONE, "journal.json"),
        (HALF_EMPTIED, "journal.json"),
        (SWAPPED, "journal.json"),
        (STAGED, "discard.json"),
    ] {
        let world = World::new(Ground::Plain);
        let generation = thaw(&world, &world.main, layout, state, JOURNAL);
        world.must(|engine| skills::recover(engine, &world.main));
        require(&world.main, "old");
        assert!(!generation.exists(), "{state} {layout:?}");
    }
}

#[cfg(unix)]
#[test]
fn links_modes_and_empty_folders_keep_their_fingerprints() {
    use std::os::unix::fs::PermissionsExt;

    if !keeps_names_and_modes() {
        return;
    }
    let world = World::new(Ground::Plain);
    let journal = include_str!("../fixtures/journal-unix.json");
    let generation = thaw(&world, &world.main, &[], "journal.json", journal);
    write(&world.live("kit/run"), "echo\n");
    fs_err::set_permissions(world.live("kit/run"), PermissionsExt::from_mode(0o755)).unwrap();
    fs_err::create_dir(world.live("kit/empty")).unwrap();
    crate::image::link("run", &world.live("kit/link"));
    crate::image::link("kit", &world.live("alias"));

    world.must(|engine| skills::recover(engine, &world.main));
    assert_eq!(world.entries(), [].into());
    assert!(!generation.exists());
}

#[test]
fn a_committed_generation_is_hidden_and_can_be_rolled_back() {
    if !keeps_names_and_modes() {
        return;
    }
    let world = World::new(Ground::WorkInside);
    let generation = thaw(&world, &world.main, SWAPPED, "record.json", JOURNAL);
    write(&generation.join(".exposed"), "");
    world.must(|engine| skills::recover(engine, &world.main));
    require(&world.main, "new");
    assert!(generation.join("tea/SKILL.md.loopx-saved").exists());

    assert_eq!(world.calmly(|engine| world.rollback(engine)).notices, []);
    require(&world.main, "old");
}

#[test]
fn a_kept_generation_stays() {
    let world = World::new(Ground::Plain);
    let generation = thaw(&world, &world.main, SWAPPED, "kept.json", JOURNAL);
    let pruned = world.prune(&world.main, false);
    assert_eq!(pruned[0].status, GenerationStatus::PreservedUserContent);
    assert_eq!(Image::of(&generation.join("tea")), fixture("old/tea"));
    require(&world.main, "new");
}

/// Two roots with every entry swapped, and their shared journal under the name `state`.
fn thaw_shared(world: &World, state: &str, shared: &str) {
    let member = format!(r#""shared": "{SHARED_ID}", "steps""#);
    let mut shared = shared.to_owned();
    for (root, blank) in [(&world.main, r#""MAIN""#), (&world.other, r#""OTHER""#)] {
        let journal = JOURNAL.replace(r#""steps""#, &member);
        thaw(world, root, SWAPPED, "journal.json", &journal);
        shared = shared.replace(blank, &format!("{:?}", root.real().to_str().unwrap()));
    }
    let path = format!("data/transactions/{SHARED_ID}.{state}.json");
    write(&world.home.join(path), &shared);
}

#[test]
fn the_name_of_the_shared_journal_decides_for_both_roots() {
    if !keeps_names_and_modes() {
        return;
    }
    for (state, side) in [("journal", "old"), ("record", "new")] {
        let world = World::new(Ground::Plain);
        thaw_shared(&world, state, SHARED_JOURNAL);
        let run = world.calmly(|engine| skills::recover(engine, &world.other));
        let is_told = matches!(run.notices[..], [Notice::Recovered { finished, .. }] if finished == (side == "new"));
        assert!(is_told, "{:?}", run.notices);
        require(&world.main, side);
        require(&world.other, side);
    }
}

/// Requires that loopx refuses to write because the format is newer, even with `--force`.
fn require_refusal_as_newer(world: &World) {
    world.publish(&[("rooibos", 1)]);
    let before = world.snapshot().home;
    for result in [
        world.calmly(|engine| world.add(engine, FORCE)).result,
        world.calmly(|engine| world.remove_all(engine, FORCE)).result,
        world.calmly(|engine| world.rollback(engine)).result,
        (world.calmly(|engine| world.install(engine, &world.main, "1.0.0"))).result,
    ] {
        let error = result.unwrap_err();
        let is_newer = matches!(&error, Error::Unreadable { cause, .. } if matches!(cause, FormatError::Newer(_)));
        assert!(is_newer, "{error}");
    }
    assert_eq!(world.snapshot().home, before);
}

#[test]
fn a_newer_journal_is_refused_untouched() {
    let world = World::new(Ground::Plain);
    let newer = JOURNAL.replace("_v1", "_v99");
    thaw(&world, &world.main, HALF_DONE, "journal.json", &newer);
    require_refusal_as_newer(&world);
}

#[test]
fn a_newer_shared_journal_is_refused_untouched() {
    for state in ["journal", "record"] {
        let world = World::new(Ground::Plain);
        thaw_shared(&world, state, &SHARED_JOURNAL.replace("_v1", "_v99"));
        require_refusal_as_newer(&world);
    }
}

#[test]
fn a_newer_ledger_is_refused_untouched() {
    let world = World::new(Ground::Plain);
    thaw(&world, &world.main, SWAPPED, "record.json", JOURNAL);
    let ledger = fs_err::read_to_string(world.live(LEDGER)).unwrap();
    write(&world.live(LEDGER), &ledger.replace("_v1", "_v99"));
    require_refusal_as_newer(&world);
}

#[test]
fn a_newer_manifest_is_refused_untouched() {
    let world = World::new(Ground::Plain);
    world.must(|engine| world.install(engine, &world.main, "1.0.0"));
    let path = world.live(".loopx-skill-install.json");
    let manifest = fs_err::read_to_string(&path).unwrap();
    write(&path, &manifest.replace("_v1", "_v99"));
    let before = world.snapshot().home;
    let upgrade = world.calmly(|engine| world.install(engine, &world.main, "2.0.0"));
    assert!(upgrade.result.unwrap_err().to_string().contains("newer"));
    assert_eq!(world.snapshot().home, before);
}

#[test]
fn a_newer_generation_is_never_deleted() {
    for state in ["record.json", "kept.json"] {
        let world = World::new(Ground::Plain);
        let newer = JOURNAL.replace("_v1", "_v99");
        let generation = thaw(&world, &world.main, SWAPPED, state, &newer);
        let before = Image::of(&generation);
        for version in 1..=5 {
            world.have(&[("rooibos", version)]);
        }
        let pruned = world.prune(&world.main, true);
        assert_eq!(pruned[0].status, GenerationStatus::PreservedNewer);
        assert_eq!(Image::of(&generation), before);
    }
}
