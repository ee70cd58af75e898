//! What the released build left on disk, as `scripts/freeze-release.sh` froze it.
//!
//! An `add` led from the state `earlier` to `old`, and an `update` from there to `new`. The states
//! between those two are that update, killed.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use loopx_manifests::Digest;
use serde::Deserialize;

use crate::fixtures::bundle::LOCK_FILE;
use crate::fixtures::project::Project;
use crate::support::home::{Home, skill_text};
use crate::support::tree::{Node, contents, untouched};

const DATA_FOLDER: &str = ".local/share/loopx-rs";
const OWN_WORK: [&str; 3] = [".local", ".loopx-work", LOCK_FILE];
/// The user's lines: in the patch, in a forced backup, in a conflicted skill, and in its marked
/// file.
const USERS_LINES: [&str; 4] =
    ["My accepted line.", "My displaced line.", "My conflicting line.", "My half-made resolution."];

#[derive(Clone, Copy)]
struct Place {
    image: &'static str,
    /// Where the commands run, in the home.
    top: &'static str,
    flag: &'static str,
}

const PROJECT: Place =
    Place { image: include_str!("../../fixtures/released/project.json"), top: "app", flag: "" };
const PERSONAL: Place = Place {
    image: include_str!("../../fixtures/released/personal.json"),
    top: "",
    flag: "--global",
};

#[derive(Deserialize)]
struct State {
    state: String,
    changes: BTreeMap<String, Option<Entry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Folder,
    Link(String),
    File(Vec<Part>),
    Program(Vec<Part>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Nuls(usize),
}

fn joined(parts: &[Part]) -> String {
    let text = |part: &Part| match part {
        Part::Text(text) => text.clone(),
        Part::Nuls(count) => "\0".repeat(*count),
    };
    parts.iter().map(text).collect()
}

impl Place {
    fn entries(self, wanted: &str) -> BTreeMap<String, Entry> {
        let mut entries = BTreeMap::new();
        for State { state, changes } in serde_json::from_str::<Vec<State>>(self.image).unwrap() {
            entries.extend(changes);
            if state == wanted {
                return entries.into_iter().filter_map(|(path, it)| Some((path, it?))).collect();
            }
        }
        panic!("there is no state `{wanted}`")
    }

    fn thaw(self, state: &str) -> Home {
        let (home, entries) = (Home::new(), self.entries(state));
        let here = home.path("").to_str().unwrap().to_owned();
        // A shared journal is named after its text, which names the home.
        let mut swaps = vec![("{home}".to_owned(), here.clone())];
        for (path, entry) in &entries {
            if let (true, Entry::File(parts)) = (path.starts_with(DATA_FOLDER), entry) {
                let id = |text: &str| Digest::of(text.as_bytes()).to_string();
                let text = joined(parts);
                swaps.push((id(&text), id(&text.replace("{home}", &here))));
            }
        }
        let local = |text: &str| {
            swaps.iter().fold(text.to_owned(), |text, (frozen, local)| text.replace(frozen, local))
        };
        for (path, entry) in &entries {
            let path = local(path);
            match entry {
                Entry::Folder => fs::create_dir_all(home.path(&path)).unwrap(),
                Entry::Link(target) => home.link(&path, local(target)),
                Entry::File(parts) => home.write(&path, local(&joined(parts))),
                Entry::Program(parts) => {
                    home.write(&path, joined(parts));
                    home.set_mode(&path, 0o755);
                }
            }
        }
        home
    }

    /// Everything outside loopx's work folders: the skills, links, copies and install records, the
    /// lock file and the patch.
    fn live(self, home: &Home) -> BTreeMap<PathBuf, Node> {
        let mut live = contents(&home.path(self.top));
        live.retain(|path, _| path.iter().all(|part| OWN_WORK.iter().all(|name| part != *name)));
        for node in live.values_mut() {
            if let Node::Link(target) = node
                && let Ok(inner) = target.strip_prefix(home.path(""))
            {
                *target = PathBuf::from("~").join(inner);
            }
        }
        live
    }
}

/// A place restored from its image, and perhaps moved or copied to another folder since.
struct Thawed<'a> {
    home: &'a Home,
    frozen: Place,
    now: Place,
}

impl<'a> Thawed<'a> {
    fn new(home: &'a Home, frozen: Place, top: &'static str) -> Self {
        Self { home, frozen, now: Place { top, ..frozen } }
    }

    #[track_caller]
    fn skills(&self, line: &str, code: i32) -> serde_json::Value {
        Project::new(self.home, self.now.top).json(&format!("{line} {}", self.now.flag), code)
    }

    /// Requires that the place is wholly in one of `states`, and says in which.
    #[track_caller]
    fn is_in(&self, states: &[&'static str], after: &str) -> &'static str {
        let (found, mut differences) = (self.now.live(self.home), Vec::new());
        for state in states {
            let due = self.frozen.live(&self.frozen.thaw(state));
            if found == due {
                return state;
            }
            let only_due = due.keys().filter(|path| !found.contains_key(*path));
            let other = found.keys().filter(|path| found.get(*path) != due.get(*path));
            let paths: Vec<_> = other.chain(only_due).collect();
            differences.push(format!("`{state}` in {paths:?}"));
        }
        panic!("after {after}, the place differs from {}", differences.join(", and from "))
    }

    /// Checks that `verify` finds the conflicted skill's edit, and nothing else.
    #[track_caller]
    fn verifies(&self) {
        let sage = format!("{}/.agents/skills/sage/SKILL.md", self.now.top);
        let edited = self.home.read(&sage);
        self.skills("verify", 1);
        self.home.write(&sage, skill_text("sage", "Boil.\n\nVersion 1."));
        self.skills("verify", 0);
        self.home.write(&sage, edited);
    }

    /// Recovers to one of `due`, rolls back to the state `earlier`, and prunes.
    fn comes_through(&self, due: &[&'static str]) {
        self.skills("recover", 0);
        let recovered = self.is_in(due, "the recovery");
        self.verifies();
        for state in if recovered == "new" { &["old", "earlier"][..] } else { &["earlier"] } {
            self.skills("rollback", 0);
            self.is_in(&[state], "a rollback");
            self.verifies();
        }
        self.skills("prune", 0);
        self.is_in(&["earlier"], "the prune");
        let left = contents(&self.home.path(self.now.top));
        for line in USERS_LINES {
            let holds =
                |node: &Node| matches!(node, Node::File { text, .. } if text.contains(line));
            assert!(left.values().any(holds), "the user's `{line}` is lost");
        }
    }
}

fn as_left(place: Place, state: &str, due: &[&'static str]) {
    Thawed::new(&place.thaw(state), place, place.top).comes_through(due);
}

fn moved(state: &str, due: &[&'static str]) {
    let home = PROJECT.thaw(state);
    fs::rename(home.path("app"), home.path("moved")).unwrap();
    Thawed::new(&home, PROJECT, "moved").comes_through(due);
    assert!(!home.has("app"), "something was written where the project used to be");
}

fn copied(state: &str, due: &[&'static str]) {
    let home = PROJECT.thaw(state);
    home.sh("cp -RPp app copy").exits(0);
    let before = untouched(&home.path("app"));
    Thawed::new(&home, PROJECT, "copy").comes_through(due);
    assert!(untouched(&home.path("app")) == before, "the original was written to");
    // Recovering the copy must not have used up anything that the original needs.
    Thawed::new(&home, PROJECT, "app").comes_through(due);
}

fn without_data(place: Place, state: &str, due: &[&'static str]) {
    let home = place.thaw(state);
    home.delete(DATA_FOLDER);
    Thawed::new(&home, place, place.top).comes_through(due);
}

/// Makes the tests of one frozen state. `$due` lists the states that a recovery may lead to where
/// the data folder knows the place, and `$due_alone` where it does not.
macro_rules! thawed {
    ($name:ident, $state:literal, $due:expr, $due_alone:expr) => {
        mod $name {
            use super::{PERSONAL, PROJECT, as_left, copied, moved, without_data};

            #[test]
            fn in_a_project() {
                as_left(PROJECT, $state, &$due);
            }

            #[test]
            fn in_a_moved_project() {
                moved($state, &$due_alone);
            }

            #[test]
            fn in_a_copied_project() {
                copied($state, &$due_alone);
            }

            #[test]
            fn in_a_project_without_the_data_folder() {
                without_data(PROJECT, $state, &$due_alone);
            }

            #[test]
            fn in_the_personal_place() {
                as_left(PERSONAL, $state, &$due);
            }

            #[test]
            fn in_the_personal_place_without_the_data_folder() {
                without_data(PERSONAL, $state, &$due_alone);
            }
        }
    };
}

thawed!(a_finished_update, "new", ["new"], ["new"]);
thawed!(an_update_killed_half_published, "half-published", ["old"], ["old"]);
// Only the shared journal knows of this commit.
thawed!(an_update_killed_after_its_commit, "committed", ["new"], ["new", "old"]);
thawed!(an_update_killed_between_its_records, "partly-recorded", ["new"], ["new"]);
