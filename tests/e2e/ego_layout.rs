//! The layouts of `ego_layouts.txt`: making one, recognising one, and what the table says of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::bundle::{INSTALL, UNINSTALL};
use crate::ego_home::{
    BUNDLE, PERSONAL, POLICY_HEADING, SHARED, VENDOR, leads_to, link, ship, unlink, upstream,
};
use crate::home::Home;
use crate::tree::{Node, contents};

pub(crate) const TABLE: &str = include_str!("ego_layouts.txt");
pub(crate) const INSPECT: &str = "workflow-skills";
/// In the order of the table's columns.
const COMMANDS: [&str; 3] = [INSPECT, INSTALL, UNINSTALL];
pub(crate) const ENTRIES: [&str; 10] =
    ["none", "ego", "alias", "current", "edited", "stale", "own", "foreign", "dangling", "backup"];

const USERS: &str = "dotfiles/ego-browser";
const NOWHERE: &str = "dotfiles/nowhere";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The personal one, and the shared one.
    pub(crate) entries: [&'static str; 2],
    pub(crate) vendor: &'static str,
}

/// What a command said, as the table spells it, and what it left.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) status: String,
    pub(crate) after: Layout,
}

impl Layout {
    pub(crate) fn pairs(entries: &[&'static str], vendor: &'static str) -> Vec<Self> {
        let pairs = entries.iter().flat_map(|a| entries.iter().map(move |b| [*a, *b]));
        pairs.map(|entries| Self { entries, vendor }).collect()
    }

    /// `None` where no row matches, or where the cell is `-`.
    pub(crate) fn look_up(self, table: &'static str, command: &str) -> Option<Outcome> {
        let rows = table.lines().filter(|row| !row.is_empty() && !row.starts_with('#'));
        let row = rows.map(|row| row.split_whitespace().collect::<Vec<_>>()).find(|row| {
            let mut keys = row.iter().zip([self.entries[0], self.entries[1], self.vendor]);
            keys.all(|(cell, key)| *cell == "*" || cell.split('/').any(|word| word == key))
        })?;
        let cell = row[3 + COMMANDS.iter().position(|known| *known == command).unwrap()];
        let (status, left) = cell.split_once('>').unwrap_or((cell, "=,="));
        let mut after = self;
        for (entry, word) in after.entries.iter_mut().zip(left.split(',')) {
            if word != "=" {
                *entry = word;
            }
        }
        (status != "-").then(|| Outcome { status: status.into(), after })
    }
}

/// The status with its `!`. Checks that the exit code, `ok` and `ready` follow from it.
#[track_caller]
pub(crate) fn spell(code: i32, result: &Value) -> String {
    let ego = &result["ego_browser"];
    let status = ego["status"].as_str().unwrap_or_else(|| panic!("no status in {result:#}"));
    assert_eq!(ego["ok"], code == 0, "{result:#}");
    assert_eq!(ego["ready"], ["unchanged", "refreshed"].contains(&status), "{ego:#}");
    assert_eq!(ego["path"].is_string(), status != "not_installed", "{ego:#}");
    assert_ne!(ego["reason"].as_str().unwrap(), "");
    match code {
        0 => status.into(),
        1 => format!("{status}!"),
        _ => panic!("exit {code}: {result:#}"),
    }
}

type Tree = BTreeMap<PathBuf, Node>;

/// What each kind of folder holds. The managed ones are those of the program under test.
pub(crate) struct Folders(BTreeMap<&'static str, Tree>);

impl Folders {
    pub(crate) fn made_by(mut install: impl FnMut(&Home)) -> Self {
        let (home, mut folders) = (Home::new(), BTreeMap::new());
        for (kind, version) in [("stale", 1), ("current", 2)] {
            ship(&home, version);
            link(&home, PERSONAL, VENDOR);
            install(&home);
            let text = home.read(&format!("{PERSONAL}/SKILL.md"));
            assert!(text.starts_with(&format!("{}{POLICY_HEADING}", upstream(version).trim_end())));
            assert!(home.has(&format!("{PERSONAL}/references/api-{version}.md")));
            folders.insert(kind, contents(&home.path(PERSONAL)));
        }
        home.write(&format!("{PERSONAL}/notes.md"), "Mine.\n");
        folders.insert("edited", contents(&home.path(PERSONAL)));
        home.skill(USERS, "Mine.");
        folders.insert("own", contents(&home.path(USERS)));
        Self(folders)
    }

    pub(crate) fn arrange(&self, layout: Layout) -> Home {
        let home = Home::new();
        self.write(&home, USERS, "own");
        ship(&home, 2);
        match layout.vendor {
            "sound" => {}
            "gone" => unlink(&home, VENDOR),
            "misnamed" => {
                home.write(&format!("{BUNDLE}/SKILL.md"), upstream(2).replace("ego-", "other-"));
            }
            "holed" => link(&home, &format!("{BUNDLE}/references/lost"), NOWHERE),
            unknown => panic!("no vendor is {unknown}"),
        }
        for ((entry, other), kind) in PLACES.into_iter().zip(layout.entries) {
            match links(other).into_iter().find(|(name, _)| *name == kind) {
                Some((_, target)) => link(&home, entry, target),
                None if kind == "none" => {}
                None if kind == "backup" => self.write(&home, &backup(entry), "own"),
                None => self.write(&home, entry, kind),
            }
        }
        home
    }

    fn write(&self, home: &Home, folder: &str, kind: &str) {
        for (path, node) in &self.0[kind] {
            if let Node::File { text, .. } = node {
                home.write(&format!("{folder}/{}", path.display()), text);
            }
        }
    }

    /// The kinds of the two entries, judged by every byte.
    pub(crate) fn recognise(&self, home: &Home) -> [&'static str; 2] {
        let holds = |folder: &str, tree: &Tree| {
            let path = home.path(folder);
            path.symlink_metadata().is_ok_and(|found| found.is_dir()) && contents(&path) == *tree
        };
        assert!(holds(USERS, &self.0["own"]), "something was written through a link");
        PLACES.map(|(entry, other)| {
            if !home.has(entry) {
                return if holds(&backup(entry), &self.0["own"]) { "backup" } else { "none" };
            }
            let link = links(other).into_iter().find(|(_, target)| leads_to(home, entry, target));
            let folder = || self.0.iter().find(|(_, tree)| holds(entry, tree)).map(|it| *it.0);
            link.map(|(kind, _)| kind).or_else(folder).unwrap_or("unknown")
        })
    }
}

/// Each entry, with the other one.
const PLACES: [(&str, &str); 2] = [(PERSONAL, SHARED), (SHARED, PERSONAL)];

fn links(other: &str) -> [(&'static str, &str); 4] {
    [("ego", VENDOR), ("alias", other), ("foreign", USERS), ("dangling", NOWHERE)]
}

fn backup(entry: &str) -> String {
    entry.replace("ego-browser", ".ego-browser.loopx-previous.4242")
}

/// Inspects, installs twice and uninstalls. Where the install changed the layout, also uninstalls
/// without it. `step` runs a command on a layout, and gives the layout that it left.
pub(crate) fn tour(
    folders: &Folders,
    start: Layout,
    mut step: impl FnMut(&Home, Layout, &'static str) -> Layout,
) {
    let home = folders.arrange(start);
    assert_eq!(folders.recognise(&home), start.entries);
    let installed =
        [INSPECT, INSTALL, INSTALL].into_iter().fold(start, |now, line| step(&home, now, line));
    step(&home, installed, UNINSTALL);
    if installed != start {
        step(&folders.arrange(start), start, UNINSTALL);
    }
}
