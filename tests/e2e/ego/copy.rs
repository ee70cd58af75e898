//! What the managed copy of Ego's skill holds, and what counts as an edit of it.

use std::fs;

use loopx_platform::{Disk, Op, RealDisk};

use crate::fixtures::bundle::{CHECK, INSTALL, UNINSTALL, stored};
use crate::fixtures::ego_home::{
    BUNDLE, MARKER, PERSONAL, POLICY_HEADING, SHARED, VENDOR, leads_to, link, refreshed, report,
    status, unlink, upstream, with_ego,
};
use crate::fixtures::ego_layout::INSPECT;
use crate::support::home::Home;
use crate::support::tree::{contents, untouched};

fn own(file: &str) -> String {
    format!("{PERSONAL}/{file}")
}

fn vendors(file: &str) -> String {
    format!("{BUNDLE}/{file}")
}

/// Saves a file again as an editor on Windows would.
fn resave(home: &Home, file: &str, mark: &str) {
    home.write(file, format!("{mark}{}", home.read(file).replace('\n', "\r\n")));
}

#[test]
fn it_is_the_vendors_skill_with_the_policy_and_without_links() {
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    home.write(&vendors(".hidden"), "");
    home.write(&vendors("assets/logo.png"), b"\x89PNG\r\n\0\xff");
    let script = Op::Write { path: &home.path(&vendors("run.sh")), bytes: b"", executable: true };
    RealDisk.apply(script).unwrap();
    let mut expected = contents(&home.path(BUNDLE));
    link(&home, &vendors("linked"), &vendors("references"));
    assert_eq!(status(&home, INSTALL, 0), "refreshed");

    let text = home.read(&own("SKILL.md"));
    assert!(text.starts_with(&format!("{}{POLICY_HEADING}", upstream(1).trim_end())), "{text}");
    assert!(text.ends_with(".\n"));
    assert!(!home.path(&own("linked")).is_symlink());
    assert_eq!(home.read(&own("linked/api-1.md")), "Calls.\n");
    let mut copy = contents(&home.path(PERSONAL));
    for tree in [&mut copy, &mut expected] {
        tree.retain(|path, _| {
            !["SKILL.md", "linked", MARKER].iter().any(|it| path.starts_with(it))
        });
    }
    assert_eq!(copy, expected);
}

#[test]
fn the_way_the_vendor_saved_its_skill_file_makes_no_difference() {
    let Some(home) = refreshed() else { return };
    let (plain, expected) = (upstream(1), home.read(&own("SKILL.md")));
    for saved in [
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("{plain}\n \u{a0}\u{3000}\n"),
        plain.trim_end().to_owned(),
    ] {
        home.write(&vendors("SKILL.md"), &saved);
        assert_eq!(status(&home, INSTALL, 0), "refreshed", "{saved:?}");
        assert_eq!(home.read(&own("SKILL.md")), expected, "{saved:?}");
        assert_eq!(status(&home, INSTALL, 0), "unchanged", "{saved:?}");
    }
}

#[test]
fn only_a_skill_named_ego_browser_is_a_source() {
    for (text, outcome, code) in [
        (&b"---\nname: 'ego-browser'\n---\n"[..], "refreshed", 0),
        (b"---\nname: \"ego-browser\"\ndescription: Use: always\n---\n", "refreshed", 0),
        (b"---\nname: ego-browser-2\n---\n", "invalid_source", 1),
        (b"---\ndescription: Nameless.\n---\nname: ego-browser\n", "invalid_source", 1),
        (b"name: ego-browser\n", "invalid_source", 1),
        (b"", "invalid_source", 1),
        (b"---\nname: ego-browser\n---\ncaf\xe9\n", "source_unavailable", 0),
    ] {
        let Some(home) = with_ego(&[PERSONAL]) else { return };
        home.write(&vendors("SKILL.md"), text);
        assert_eq!(status(&home, INSTALL, code), outcome, "{}", text.escape_ascii());
        assert_eq!(leads_to(&home, PERSONAL, VENDOR), outcome != "refreshed");
    }
}

#[test]
fn a_source_that_is_a_copy_or_would_hold_itself_is_invalid() {
    let spoilers: [fn(&Home); 3] = [
        |home| home.write(&vendors(MARKER), "{}"),
        |home| link(home, &vendors("references/loop"), BUNDLE),
        |home| {
            home.write(".agents/SKILL.md", upstream(1));
            link(home, VENDOR, ".agents");
        },
    ];
    for spoil in spoilers {
        let Some(home) = with_ego(&[SHARED]) else { return };
        spoil(&home);
        assert_eq!(status(&home, INSTALL, 1), "invalid_source");
        assert!(leads_to(&home, SHARED, VENDOR));
    }
}

#[test]
fn litter_and_line_ends_are_not_edits() {
    let Some(home) = refreshed() else { return };
    for litter in [".DS_Store", "references/Thumbs.db", "desktop.ini", "__pycache__/a.pyc"] {
        home.write(&own(litter), "Use.");
    }
    for file in ["SKILL.md", "references/api-1.md"] {
        resave(&home, &own(file), "");
    }
    resave(&home, &own(MARKER), "\u{feff}");
    let before = untouched(&home.path(""));
    assert_eq!(status(&home, INSTALL, 0), "unchanged");
    assert_eq!(untouched(&home.path("")), before);
    assert_eq!(status(&home, UNINSTALL, 0), "restored");
}

#[test]
fn nor_are_they_in_a_copy_of_a_vendor_that_has_them() {
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    home.write(&vendors(".DS_Store"), "The vendor's.");
    home.write(&vendors("run.cmd"), "one\r\ntwo\r\n");
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    home.write(&own(".DS_Store"), "Use.");
    assert_eq!(status(&home, INSPECT, 0), "unchanged");
    home.write(&own("run.cmd"), "one\ntwo\n");
    assert_eq!(status(&home, INSPECT, 0), "unchanged");
}

#[test]
fn any_other_change_is_an_edit() {
    let edits: [fn(&Home); 5] = [
        |home| home.write(&own("SKILL.md"), home.read(&own("SKILL.md")) + "Mine.\n"),
        |home| home.write(&own(".SKILL.md.swp"), ""),
        |home| home.write(&own(&format!("references/{MARKER}")), "{}"),
        |home| link(home, &own("mine"), ".codex"),
        |home| unlink(home, &own("references")),
    ];
    for edit in edits {
        let Some(home) = refreshed() else { return };
        edit(&home);
        let before = untouched(&home.path(PERSONAL));
        assert_eq!(status(&home, INSTALL, 0), "preserved_modified");
        assert_eq!(status(&home, UNINSTALL, 1), "preserved_modified");
        assert_eq!(untouched(&home.path(PERSONAL)), before);
    }
}

#[test]
fn the_marker_decides_whose_it_is_and_whether_it_is_current() {
    for (key, outcome) in [
        ("extra", "unchanged"),
        ("loopx_version", "would_refresh"),
        ("policy_sha256", "would_refresh"),
        ("source_sha256", "would_refresh"),
        ("owner", "preserved_unmanaged"),
    ] {
        let Some(home) = refreshed() else { return };
        let mut marker = stored(&home, &own(MARKER));
        marker[key] = "0".repeat(64).into();
        home.write(&own(MARKER), marker.to_string());
        assert_eq!(status(&home, INSPECT, 0), outcome, "{key}");
        home.json(CHECK, i32::from(outcome == "would_refresh"));
    }
}

#[test]
fn a_marker_that_is_cut_short_proves_nothing() {
    let Some(home) = refreshed() else { return };
    let marker = fs::read(home.path(&own(MARKER))).unwrap();
    home.write(&own(MARKER), &marker[..marker.len() / 2]);
    let before = untouched(&home.path(PERSONAL));
    for line in [INSTALL, UNINSTALL] {
        let ego = report(&home, &format!("{line} --force"), 0);
        assert_eq!(ego["status"], "preserved_unmanaged");
        assert!(ego["reason"].as_str().unwrap().contains(MARKER), "{ego:#}");
    }
    assert_eq!(untouched(&home.path(PERSONAL)), before);
}

/// The digests are the Python LoopX's. A copy that has them is unedited, and so only stale.
#[test]
fn the_tree_digest_is_that_of_the_reference() {
    let Some(home) = with_ego(&[]) else { return };
    let judge = |digest| {
        let marker =
            format!(r#"{{"owner": "loopx_ego_host_skill_v1", "tree_sha256": "{digest}"}}"#);
        home.write(&own(MARKER), marker);
        status(&home, INSPECT, 0)
    };
    let files = [".hidden", "SKILL.md", "a/b", "a-b", "é.txt"];
    for (file, text) in files.iter().zip(["", "one\n", "two\n", "three\n", "four\n"]) {
        home.write(&own(file), text);
    }
    fs::create_dir(home.path(&own("empty"))).unwrap();
    let plain = "15d001264bbecf9f5d986650b35322822d517eef38b779ff70571d6d7f3d935b";
    let linked = "31a4038b3eda1c04889f9d8c1a480eb26c2d8484767b3aa44d7a199e8e304d67";
    assert_eq!([plain, linked].map(judge), ["would_refresh", "preserved_modified"]);
    #[cfg(unix)]
    {
        home.link(&own("link"), "a/b");
        assert_eq!([plain, linked].map(judge), ["preserved_modified", "would_refresh"]);
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_bundle_gives_a_copy_that_can_be_replaced() {
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    let modes = [("SKILL.md", 0o444), ("references", 0o555), ("", 0o555)];
    for (file, mode) in modes {
        home.set_mode(&vendors(file), mode);
    }
    assert_eq!(status(&home, INSTALL, 0), "refreshed");
    for (file, mode) in modes {
        assert_ne!(home.mode(&own(file)) & 0o200, 0, "{file}");
        assert_eq!(home.mode(&vendors(file)), mode);
        home.set_mode(&vendors(file), 0o755);
    }
}
