//! Every layout of Ego's entries, checked against `fixtures/ego_layouts.txt`.

use crate::fixtures::bundle::{INSTALL, MANIFEST};
use crate::fixtures::ego_home::status;
use crate::fixtures::ego_layout::{ENTRIES, Folders, INSPECT, Layout, Outcome, TABLE, spell, tour};
use crate::support::home::Home;
use crate::support::tree::untouched;

fn every_pair(vendor: &'static str) {
    let Some(()) = crate::support::needs::outside_wine("links") else { return };
    let folders = Folders::made_by(|home| assert_eq!(status(home, INSTALL, 0), "refreshed"));
    for start in Layout::pairs(&ENTRIES, vendor) {
        tour(&folders, start, |home, layout, line| step(&folders, home, layout, line));
    }
}

fn step(folders: &Folders, home: &Home, layout: Layout, line: &str) -> Layout {
    let (story, had_bundled) = (format!("`{line}` on {layout:?}"), home.has(MANIFEST));
    let is_idle = line == INSPECT || line == INSTALL && had_bundled;
    let watched = home.path(if is_idle { "" } else { "Ego.app" });
    let before = untouched(&watched);

    let output = home.loopx(&format!("--json {line}")).output;
    let result = serde_json::from_slice(&output.stdout).unwrap();
    let outcome = Outcome {
        status: spell(output.status.code().unwrap(), &result),
        after: Layout { entries: folders.recognise(home), ..layout },
    };
    assert_eq!(Some(&outcome), layout.look_up(TABLE, line).as_ref(), "{story}: {result:#}");
    assert_eq!(untouched(&watched), before, "{story}");
    // Whatever happens to Ego's entry, the bundled skills are installed and uninstalled.
    assert_eq!(home.has(MANIFEST), line == INSTALL, "{story}");
    outcome.after
}

#[test]
fn with_a_sound_vendor() {
    every_pair("sound");
}

#[test]
fn with_the_vendor_gone() {
    every_pair("gone");
}

#[test]
fn with_another_skill_in_the_vendors_place() {
    every_pair("misnamed");
}

#[test]
fn with_a_dangling_link_in_the_vendor() {
    every_pair("holed");
}
