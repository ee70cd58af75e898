//! An install record or a work folder that came with a cloned repository is untrusted. It never
//! leads a command outside the skills folder.

use std::path::Path;

use loopx_installer::{Engine, Error, Record, skills};
use loopx_manifests::Digest;
use loopx_platform::Op;

use crate::disk::{Ground, Step};
use crate::image::{Image, write};
use crate::trial::Note;
use crate::world::{Done, FORCE, GENTLY, LOCK, WORK, World};

const PRECIOUS: &str = "what lies outside the root";

/// A home in which `outside` holds a skill and a file.
fn cloned(ground: Ground) -> World {
    let world = World::new(ground);
    write(&world.home.join("outside/tea/SKILL.md"), PRECIOUS);
    write(&world.home.join("outside/file"), PRECIOUS);
    write(&world.live(LOCK), "");
    world.publish(&[("tea", 1)]);
    world
}

/// Runs every writing command, each from the same start, and requires that no step reaches
/// beyond the root and its work folder. Returns the result of `add`.
fn try_everything(world: &World) -> Done {
    let outside = Image::of(&world.home.join("outside"));
    let start = world.snapshot();
    let is_ours = |path: &Path| {
        let real = loopx_platform::resolve(path.parent().unwrap()).unwrap();
        let real = real.join(path.file_name().unwrap());
        real.starts_with(world.main.path()) || real.starts_with(world.live("").with_file_name(WORK))
    };
    let guard = |step: &Step<'_>| {
        let changed = match step.op {
            Op::Rename { from: a, to: b } | Op::Exchange(a, b) => vec![a, b],
            Op::Copy { to, .. } | Op::CopyAttributes { to, .. } => vec![to],
            Op::Write { path, .. }
            | Op::WriteLike { path, .. }
            | Op::Link { path, .. }
            | Op::CreateDir(path)
            | Op::Remove(path)
            | Op::RemoveDir(path) => vec![path],
            Op::Flush(_) => Vec::new(),
        };
        assert!(changed.into_iter().all(is_ours), "{}", step.op);
        Ok(())
    };
    let commands: [fn(&World, &Engine<'_>) -> Done; 5] = [
        |world, engine| world.remove_all(engine, FORCE),
        World::rollback,
        |world, engine| Ok(skills::prune(engine, &world.main, true)?.kept),
        |world, engine| world.add(engine, FORCE),
        |world, engine| world.add(engine, GENTLY),
    ];
    let [.., added] = commands.map(|command| {
        world.restore(&start);
        let result = world.run(guard, |engine| command(world, engine)).result;
        assert_eq!(Image::of(&world.home.join("outside")), outside);
        result
    });
    added
}

/// Paths that lead out of the skills folder, as JSON strings.
fn ways_out(world: &World) -> Vec<String> {
    let absolute = world.home.join("outside/file");
    let names = ["../../outside/file", "..", ".", "", "tea/../../x"];
    let names = names.into_iter().chain(absolute.to_str());
    names.map(|name| format!("{name:?}")).collect()
}

/// A journal which says that the entry `name` was made, or replaced, with the content of
/// `outside/file`.
fn journal(name: &str, before: &str) -> String {
    let digest = Digest::of(PRECIOUS.as_bytes());
    format!(
        r#"{{"schema_version": "loopx_journal_v1", "action": "add",
            "steps": [{{"name": {name}, "before": {before}, "after": {{"file": "{digest}"}}}}]}}"#
    )
}

fn ledger(name: &str, source: &str, file: &str) -> String {
    let digest = Digest::of(PRECIOUS.as_bytes());
    format!(
        r#"{{"schema_version": "loopx_skills_ledger_v1", "skills": {{{name}: {{
            "origin": {{"kind": "folder", "source": "{source}"}},
            "files": {{{file}: {{"sha256": "{digest}"}}}}}}}}}}"#
    )
}

#[track_caller]
fn require_unreadable(result: Done, record: Record) {
    let error = result.unwrap_err();
    let is_it = matches!(error, Error::Unreadable { what, .. } if what == record);
    assert!(is_it, "{error}");
}

#[test]
fn a_garbled_journal_or_one_that_names_a_path_is_refused() {
    let world = cloned(Ground::WorkInside);
    let whole = journal(r#""tea""#, "null");
    let garbled = ["", "[]", "\0\0", &whole[..60], &format!("<<<<<<<\n{whole}")];
    let leaving = ways_out(&world).into_iter().map(|it| journal(&it, "null"));
    let generation = world.work(&world.main).join("1");
    write(&generation.join("tea/notes"), "parked");
    for text in leaving.chain(garbled.map(str::to_owned)) {
        let _note = Note(text.clone());
        write(&generation.join("journal.json"), &text);
        let before = world.snapshot().home;
        require_unreadable(try_everything(&world), Record::Journal);
        assert_eq!(world.snapshot().home, before);
    }
}

#[test]
fn a_record_that_names_a_path_is_not_rolled_back() {
    for name in ways_out(&cloned(Ground::Plain)) {
        let world = cloned(Ground::Plain);
        let record = world.work(&world.main).join("1/record.json");
        write(&record, &journal(&name, "null"));
        let rollback = world.calmly(|engine| world.rollback(engine));
        require_unreadable(rollback.result, Record::Journal);
        try_everything(&world).unwrap();
    }
}

#[test]
fn a_ledger_that_names_a_path_is_refused() {
    let world = cloned(Ground::Plain);
    for name in ways_out(&world) {
        for text in [ledger(&name, ".", r#""SKILL.md""#), ledger(r#""tea""#, ".", &name)] {
            let _note = Note(text.clone());
            write(&world.live(".loopx-skills.json"), &text);
            require_unreadable(try_everything(&world), Record::Ledger);
        }
    }
}

#[test]
fn a_journal_cannot_join_the_transaction_of_other_roots() {
    let world = cloned(Ground::Plain);
    let (id, outside) = (Digest::of(b""), world.home.join("outside"));
    let member = |name| journal(name, "null").replacen('{', &format!(r#"{{"shared": "{id}","#), 1);
    let shared = format!(
        r#"{{"schema_version": "loopx_shared_journal_v1",
            "members": [{{"root": {:?}, "generation": 1}}]}}"#,
        outside.to_str().unwrap()
    );
    let shared_path = format!("data/transactions/{id}.journal.json");
    write(&world.home.join(shared_path), &shared);
    let theirs = outside.join(WORK).join("1/journal.json");
    write(&theirs, &member(r#""file""#));
    let ours = world.work(&world.main).join("1/journal.json");
    write(&ours, &member(r#""tea""#));
    try_everything(&world).unwrap();
}

#[test]
fn no_number_of_a_generation_hides_the_next_from_recovery() {
    for number in [u32::MAX.into(), u64::MAX] {
        let world = cloned(Ground::Plain);
        let notes = world.work(&world.main).join(format!("{number}/notes"));
        write(&notes, "");
        let mut has_committed = false;
        let dying = |step: &Step<'_>| {
            has_committed |= step.names_a_record();
            step.die_at(if has_committed { 0 } else { usize::MAX })
        };
        let run = world.run(dying, |engine| world.add(engine, GENTLY));
        run.result.unwrap_err();
        world.must(|engine| skills::recover(engine, &world.main));
        assert_eq!(world.entries(), [].into());
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_any_place_of_ours_is_not_followed() {
    if !crate::medium::links_work() {
        return;
    }
    let places = [
        ".loopx-work",
        ".loopx-work/skills",
        ".loopx-work/skills/.gitignore",
        ".loopx-work/skills/1",
        ".loopx-work/skills/1/.exposed",
        ".loopx-work/skills/1/tea",
        ".loopx-work/skills/1/tea.loopx-link",
        ".loopx-work/skills/1/.new-tea",
        ".loopx-work/skills/1/.part-tea",
        ".loopx-work/skills/1/.part-tea/inner",
        ".loopx-work/skills/1/journal.json",
        ".loopx-work/skills/2",
        "skills/.loopx-work",
        "skills/.loopx-skills.json",
        "skills/.loopx-workflow-skills.lock",
        "skills/tea",
        "skills/tea/inner",
    ];
    let states = ["journal.tmp", "journal.json", "record.json", "discard.json"];
    for place in places {
        for state in states {
            for target in ["outside/tea", "outside/file", "outside/missing"] {
                let _note = Note(format!("`{place}` -> `{target}` with `{state}`"));
                let world = cloned(Ground::Plain);
                let generation = world.work(&world.main).join("1");
                write(&generation.join(state), &journal(r#""tea""#, r#""opaque""#));
                write(&generation.join(".exposed"), "");
                write(&generation.join(".part-tea/inner/notes"), "parked");
                let owned = ledger(r#""tea""#, "../../outside/tea", r#""SKILL.md""#);
                write(&world.live(".loopx-skills.json"), &owned);
                let place = world.home.join(".agents").join(place);
                world.delete(&place);
                crate::image::link(world.home.join(target), &place);
                drop(try_everything(&world));
            }
        }
    }
}
