//! Files as version 0.1 wrote them. They lie on users' disks, so a fixture is never edited: a
//! change of format is a new version with a new fixture.

use std::fmt::Debug;

use loopx_manifests::journal::{Action, Fingerprint, Journal, SharedJournal};
use loopx_manifests::ledger::{Ledger, Origin};
use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind, content_digest};
use loopx_manifests::operation::OperationRecord;
use loopx_manifests::readback::{Manifest, Marker, Owner};
use loopx_manifests::settings::{FindingKind, Settings};
use loopx_manifests::{FormatError, Stored};

const JOURNAL: &str = include_str!("fixtures/journal.json");

/// Also requires the same bytes back, and a refusal of what is newer, foreign or cut short.
fn thaw<T: Stored + Debug + PartialEq>(frozen: &str) -> T {
    let parse = |text: &str| T::parse(text.as_bytes());
    let value = parse(frozen).unwrap();
    assert_eq!(String::from_utf8(value.render()).unwrap(), frozen);

    let checked_out = format!("\u{feff}{}", frozen.replace('\n', "\r\n"));
    assert_eq!(parse(&checked_out).unwrap(), value);

    let newer = format!("{}_v{}", T::FAMILY, T::VERSION + 1);
    let own = format!("{}_v{}", T::FAMILY, value.needed_version());
    for text in [
        frozen.replace(&own, &newer),
        format!(r#"{{"schema_version": "{newer}", "shape": "unknown"}}"#),
    ] {
        assert!(matches!(parse(&text), Err(FormatError::Newer(found)) if found == newer));
    }
    let foreign = frozen.replace(T::FAMILY, "something_else");
    assert!(matches!(parse(&foreign), Err(FormatError::Malformed(_))));
    for length in 0..frozen.trim_end().len() {
        let cut = T::parse(&frozen.as_bytes()[..length]);
        assert!(matches!(cut, Err(FormatError::Malformed(_))), "{length}");
    }
    value
}

#[test]
fn the_ledger() {
    let ledger: Ledger = thaw(include_str!("fixtures/ledger.json"));
    assert_eq!(ledger.entry.cli_bin.as_ref().unwrap().as_str(), "lx");
    assert_eq!(ledger.bundled().count(), 1);
    let tea = &ledger.skills[&"tea".parse().unwrap()];
    let origin = Origin::Folder { source: "../../pack".into(), path: "drinks/tea".parse().ok() };
    assert_eq!(tea.origin, origin);
    assert!(tea.files[&"a/b".parse().unwrap()].executable);
}

#[test]
fn the_ledger_of_locked_skills_and_their_digest() {
    let ledger: Ledger = thaw(include_str!("fixtures/ledger-locked.json"));
    let [coffee, tea] = ["coffee", "tea"].map(|name| &ledger.skills[&name.parse().unwrap()]);
    assert!(matches!(coffee.origin, Origin::Archive { path: None, .. }) && !coffee.locked);
    assert!(matches!(tea.origin, Origin::Git { path: Some(_), .. }) && tea.locked);
    assert_eq!(tea.revision.as_ref().unwrap().as_str(), "84a516841ba77a5b4648de2cd0dfcb30ea46dbb4");
    // Committed lock files hold this value.
    assert_eq!(
        content_digest(&tea.files).to_string(),
        "37923fa9c63710591d4380a9c0d8553c9879cd5b184703cf87b42902b9790812"
    );
}

#[test]
fn the_lock_file() {
    let lock: Lockfile = thaw(include_str!("fixtures/lock.json"));
    let entries: Vec<&Locked> = lock.skills.values().collect();
    let [by_hand, coffee, mint, tea] = entries[..] else { panic!("{lock:?}") };
    assert!(!by_hand.is_pinned() && coffee.is_pinned() && mint.is_pinned());
    assert_eq!(
        (coffee.kind, coffee.copy, coffee.excluded_hosts.len()),
        (SourceKind::Archive, true, 1)
    );
    assert_eq!((tea.reference.as_ref().unwrap().as_str(), tea.hosts.len()), ("v2", 2));
    assert_eq!(tea.wanted_digest(), Some(loopx_manifests::Digest::of(b"patched")));
}

#[test]
fn links_new_names_names_in_any_script_and_sites_need_version_2() {
    let mut lock: Lockfile = thaw(include_str!("fixtures/lock-v2.json"));
    let mut ledger: Ledger = thaw(include_str!("fixtures/ledger-v2.json"));
    assert_eq!((lock.links.len(), lock.renamed.len(), ledger.links.len()), (1, 1, 1));
    let twice = include_str!("fixtures/lock-v2.json").replace("\"own\"", "\"mint\"");
    assert!(matches!(Lockfile::parse(twice.as_bytes()), Err(FormatError::Malformed(_))));
    (lock.links, lock.renamed, ledger.links) = Default::default();
    let name = "緑茶".parse().unwrap();
    assert!(ledger.skills.remove(&name).is_some() && lock.skills.remove(&name).is_some());
    assert_eq!((ledger.needed_version(), lock.needed_version()), (1, 2));
    lock.skills.clear();
    assert_eq!(lock.needed_version(), 1);
}

#[test]
fn a_range_needs_version_2() {
    let mut lock: Lockfile = thaw(include_str!("fixtures/lock-v2-range.json"));
    assert!(
        lock.skills.values().all(loopx_manifests::lockfile::Locked::follows_range)
            && lock.tags.len() == 1
    );
    lock.tags.clear();
    assert_eq!(lock.needed_version(), 2);
}

#[test]
fn the_policy() {
    let policy =
        Settings::parse(include_bytes!("fixtures/settings-v1-policy.toml")).unwrap().policy;
    assert!(policy.require_pinned && policy.deny.iter().eq(&FindingKind::ALL));
    assert_eq!(policy.exceptions.values().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn the_readback_manifest() {
    let manifest: Manifest = thaw(include_str!("fixtures/manifest.json"));
    assert!(manifest.is_ours() && manifest.skills.digest_is_valid());
    assert_eq!(manifest.owner(), Some(Owner::Cli));
}

#[test]
fn the_marker() {
    assert_eq!(
        thaw::<Marker>(include_str!("fixtures/marker.json")),
        Marker::new(&"demo".parse().unwrap(), Owner::Bootstrap, "0.1.0")
    );
}

#[test]
fn the_journal() {
    let journal: Journal = thaw(JOURNAL);
    assert_eq!(journal.undoes, Some(6));
    assert!(journal.steps[1].keep);
    assert_eq!(journal.steps[1].before, Some(Fingerprint::Opaque));
    for (name, action) in [
        ("install", Action::Install),
        ("uninstall", Action::Uninstall),
        ("add", Action::Add),
        ("remove", Action::Remove),
        ("rollback", Action::Rollback),
        ("sync", Action::Sync),
        ("update", Action::Update),
        ("accept", Action::Accept),
        ("import", Action::Import),
    ] {
        let text = JOURNAL.replace("rollback", name);
        assert_eq!(thaw::<Journal>(&text).action, action);
    }
}

#[test]
fn the_shared_journal() {
    let shared: SharedJournal = thaw(include_str!("fixtures/shared-journal.json"));
    assert_eq!(shared.members[1].generation, 7);
    assert_eq!(thaw::<Journal>(JOURNAL).shared, Some(shared.id()));
    let with_lock: SharedJournal = thaw(include_str!("fixtures/shared-journal-guest.json"));
    assert!(!with_lock.members[0].guest && with_lock.members[1].guest);
}

#[test]
fn the_journals_of_a_project() {
    let shared: SharedJournal = thaw(include_str!("fixtures/shared-journal-v2.json"));
    assert!(shared.relative && shared.members[1].root == ".");
    let journal: Journal = thaw(include_str!("fixtures/journal-v2.json"));
    assert!(journal.in_project && journal.authored.contains(&journal.steps[0].name));
    assert_eq!(journal.shared, Some(shared.id()));
}

#[test]
fn the_operation() {
    let operation: OperationRecord = thaw(include_str!("fixtures/operation.json"));
    assert_eq!((operation.command, operation.to), (Action::Rollback, Some(3)));
    assert_eq!(operation.skills.len(), 2);
    let later: OperationRecord = thaw(include_str!("fixtures/operation-v2.json"));
    assert_eq!(later.called.as_deref(), Some("collect"));
    let add: OperationRecord = thaw(include_str!("fixtures/operation-v2-add.json"));
    assert_eq!(add.not_taken["../pack"].len(), 1);
}

#[test]
fn a_document_is_written_in_the_lowest_version_that_can_hold_it() {
    let version = |journal: &Journal| {
        let value: serde_json::Value = serde_json::from_slice(&journal.render()).unwrap();
        value["schema_version"].as_str().unwrap().to_owned()
    };
    let mut journal = Journal::new(Action::Add, None, None);
    assert_eq!(version(&journal), "loopx_journal_v1");
    journal.in_project = true;
    assert_eq!(version(&journal), "loopx_journal_v2");
    let mut journal = Journal::parse(&journal.render()).unwrap();
    journal.in_project = false;
    assert_eq!(version(&journal), "loopx_journal_v1");
}

#[test]
fn a_key_or_a_kind_that_is_unknown_is_newer_and_never_damage() {
    fn refusal<T: Stored + Debug>(frozen: &str, known: &str, unknown: &str) -> String {
        assert!(frozen.contains(known), "{known}");
        let error = T::parse(frozen.replacen(known, unknown, 1).as_bytes()).unwrap_err();
        assert!(matches!(error, FormatError::Newer(_)), "{error}");
        error.to_string()
    }
    let (lock, ledger) = (include_str!("fixtures/lock.json"), include_str!("fixtures/ledger.json"));
    for said in [
        refusal::<Lockfile>(lock, r#""git""#, r#""novel""#),
        refusal::<Lockfile>(lock, r#""copy""#, r#""novel""#),
        refusal::<Lockfile>(lock, r#""skills""#, r#""novel": 1, "skills""#),
        refusal::<Ledger>(ledger, r#""folder""#, r#""novel""#),
        refusal::<Ledger>(ledger, r#""path""#, r#""novel""#),
        refusal::<Ledger>(ledger, r#""executable""#, r#""novel""#),
        refusal::<Journal>(JOURNAL, r#""rollback""#, r#""novel""#),
        refusal::<Journal>(JOURNAL, r#""opaque""#, r#""novel""#),
    ] {
        assert!(said.contains("`novel` near line "), "{said}");
    }
}
