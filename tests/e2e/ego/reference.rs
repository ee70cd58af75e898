//! Ego's skill beside the Python LoopX: the same layouts, and each other's copies.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::fixtures::bundle::{INSTALL, MANIFEST, UNINSTALL, stored};
use crate::fixtures::ego_home::{
    BUNDLE, MARKER, PERSONAL, SHARED, VENDOR, leads_to, link, refreshed, status, with_ego,
};
use crate::fixtures::ego_layout::{ENTRIES, Folders, INSPECT, Layout, Outcome, TABLE, spell, tour};
use crate::support::home::Home;
use crate::support::peers::Peers;

/// Where the reference differs from us: the reason, and its row of the table. A `-` cell means that
/// it does as we do.
const DIFFERENCES: &[(&str, &str)] = &[
    (
        "one install is enough for us, where it relinks the shared entry only in a second",
        "ego/alias ego sound  -  refreshed>current,=  -",
    ),
    ("our uninstall gives the alias back too", "current/stale alias sound  -  -  restored>ego,="),
    (
        "a dangling link in the vendor's skill is `invalid_source`, where it fails to copy",
        "ego * holed  would_refresh raises -\nnone/alias ego holed  would_refresh raises -",
    ),
    (
        "nor do we restore a link to such a skill",
        "current * holed  would_refresh raises restored>ego,=\n\
         none/alias current holed  would_refresh raises restored>=,ego",
    ),
    (
        "our uninstall leaves no copy behind in the shared root, or says why it must",
        "ego current/stale/edited *  -  -  unmanaged\n\
         current/stale current/stale sound  -  -  restored>ego,=",
    ),
    ("two links to each other are foreign links", "alias alias *  raises raises raises"),
];

#[test]
fn it_follows_our_table_but_for_the_listed_differences() {
    let Some(peers) = Peers::find() else { return };
    let launch = Home::new();
    let mut command = peers.command(&launch, "reference/bin/python");
    command.args(["-c", include_str!("reference.py")]);
    let mut python = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut replies = BufReader::new(python.stdout.take().unwrap()).lines();
    let mut run = |home: &Home, line: &str| {
        let had_bundled = home.has(MANIFEST);
        writeln!(python.stdin.as_ref().unwrap(), "{}", json!([home.path(""), line])).unwrap();
        match serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap() {
            (_, Value::Null) => "raises".to_owned(),
            // The reference also fails an uninstall that finds no bundled skills.
            (1, result) if result["result"]["ok"] == false && !had_bundled => spell(0, &result),
            (code, result) => spell(code, &result),
        }
    };
    let folders = Folders::made_by(|home| assert_eq!(run(home, INSTALL), "refreshed"));

    // The later kinds of entry are judged before the vendor is read, or as `current` is.
    let faulty = ["gone", "misnamed", "holed"].map(|vendor| Layout::pairs(&ENTRIES[..5], vendor));
    let mut met = BTreeSet::new();
    for start in [Layout::pairs(&ENTRIES, "sound"), faulty.concat()].concat() {
        tour(&folders, start, |home, layout, line| {
            let (status, entries) = (run(home, line), folders.recognise(home));
            let theirs = Outcome { status, after: Layout { entries, ..layout } };
            let ours = layout.look_up(TABLE, line).unwrap();
            if theirs != ours {
                let excuses = |rows| layout.look_up(rows, line).as_ref() == Some(&theirs);
                let Some((reason, _)) = DIFFERENCES.iter().find(|(_, rows)| excuses(rows)) else {
                    panic!("`{line}` on {layout:?}: {theirs:?} against our {ours:?}");
                };
                met.insert(*reason);
            }
            // One more difference: a fault in Ego's skill stops the reference from installing its
            // bundled skills, while we install ours.
            if line == INSTALL && theirs.status != "raises" {
                assert_eq!(home.has(MANIFEST), !theirs.status.ends_with('!'), "{layout:?}");
            }
            theirs.after
        });
    }
    assert_eq!(met, DIFFERENCES.iter().map(|(reason, _)| *reason).collect());
    // `wait` closes Python's input, which ends it.
    assert!(python.wait().unwrap().success());
}

/// Runs `line` through the reference's real command line.
#[track_caller]
fn theirs(peers: &Peers, home: &Home, line: &str) -> Value {
    let mut command = peers.command(home, "reference/bin/loopx");
    let result = home.run(command.args(["--format", "json"]).args(line.split(' '))).json(0);
    result["ego_browser"]["status"].clone()
}

/// Names that sort differently by component and by byte, a link, and what we count as litter.
fn add_awkward_files(home: &Home) {
    for name in ["a/b", "a-b", "a.md", "Z.md", "é.txt", ".hidden", ".DS_Store", "__pycache__/c"] {
        home.write(&format!("{BUNDLE}/{name}"), format!("{name}\r\n"));
    }
    home.link(&format!("{BUNDLE}/linked"), "a");
}

#[test]
fn it_restores_and_refreshes_our_copy() {
    let Some((peers, home)) = Peers::find().zip(refreshed()) else { return };
    let marker = || stored(&home, &format!("{PERSONAL}/{MARKER}"));
    add_awkward_files(&home);
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    assert_eq!(theirs(&peers, &home, UNINSTALL), "restored");
    assert!(leads_to(&home, PERSONAL, VENDOR));

    // We ignore litter in the source. The reference does not, and would see our copy as stale.
    for litter in [".DS_Store", "__pycache__"] {
        home.delete(&format!("{BUNDLE}/{litter}"));
    }
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    let ours = marker();
    // The reference takes our entry skill for the user's own, and installs only once that is gone.
    home.delete(".codex/skills/loopx");
    assert_eq!(theirs(&peers, &home, INSTALL), "refreshed");
    assert_eq!(marker()["source_sha256"], ours["source_sha256"]);
    assert_ne!(marker()["policy_sha256"], ours["policy_sha256"]);
}

#[test]
fn we_restore_and_refresh_its_copy() {
    for (line, outcome) in [(UNINSTALL, "restored"), (INSTALL, "refreshed")] {
        let Some((peers, home)) = Peers::find().zip(with_ego(&[PERSONAL])) else { return };
        add_awkward_files(&home);
        assert_eq!(theirs(&peers, &home, INSTALL), "refreshed");
        link(&home, SHARED, PERSONAL);
        assert_eq!(status(&home, INSPECT, 0), "would_refresh");
        assert_eq!(status(&home, &format!("{line} --adopt"), 0), outcome);
        for entry in [PERSONAL, SHARED] {
            assert_eq!(leads_to(&home, entry, VENDOR), line == UNINSTALL);
        }
    }
}
