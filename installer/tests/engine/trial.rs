//! One scenario on one ground, ready to be run again and again with a fault.

use std::collections::BTreeSet;

use loopx_installer::{Kept, Root, skills};
use loopx_manifests::readback::MANIFEST_FILE;

use crate::disk::{Ground, Hook};
use crate::ego_scenarios;
use crate::image::Node;
use crate::medium::{is_chosen, is_chosen_ground, links_work};
use crate::scenarios::{self, Scenario};
use crate::world::{BASES, Entries, Run, Snapshot, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Old,
    New,
}

pub(crate) struct Trial {
    pub(crate) world: World,
    pub(crate) scenario: &'static Scenario,
    pub(crate) old: Entries,
    pub(crate) new: Entries,
    /// How many steps a run without a fault takes.
    pub(crate) steps: usize,
    /// The step that commits.
    pub(crate) commit: usize,
    start: Snapshot,
    end: Snapshot,
}

/// Tries every scenario on every ground.
pub(crate) fn sweep(test: impl Fn(&Trial)) {
    sweep_skills(&test);
    ego_scenarios::sweep(test);
}

/// Like [`sweep`], but without Ego's scenarios, which handle a race differently.
pub(crate) fn sweep_skills(test: impl Fn(&Trial)) {
    let grounds: Vec<_> = Ground::ALL.into_iter().filter(|it| is_chosen_ground(*it)).collect();
    assert!(!grounds.is_empty(), "`LOOPX_TEST_GROUNDS` leaves nothing to try");
    for ground in grounds {
        sweep_on(ground, &test);
    }
}

pub(crate) fn sweep_on(ground: Ground, test: impl Fn(&Trial)) {
    let is_due = |it: &&Scenario| is_chosen(it) && (!it.name.ends_with("links") || links_work());
    let due: Vec<_> = scenarios::ALL.iter().filter(is_due).collect();
    assert!(!due.is_empty(), "`LOOPX_TEST_SCENARIOS` leaves nothing to try");
    for scenario in due {
        let _note = Note(format!("`{}` on {ground:?}", scenario.name));
        test(&Trial::new(scenario, ground));
    }
}

/// Says where a test was, if the test fails before this value is dropped.
pub(crate) struct Note(pub(crate) String);

impl Drop for Note {
    #[expect(clippy::print_stderr, reason = "part of the failure's message")]
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("during: {}", self.0);
        }
    }
}

impl Trial {
    pub(crate) fn new(scenario: &'static Scenario, ground: Ground) -> Self {
        let world = World::new(ground);
        (scenario.arrange)(&world);
        world.seal_layer();
        let start = world.snapshot();
        let mut commit = None;
        let run = world.run(
            |step| {
                commit = commit.or(step.names_a_record().then_some(step.number));
                Ok(())
            },
            |engine| (scenario.act)(&world, engine),
        );
        run.result.unwrap();
        assert_eq!(run.notices, []);
        let end = world.snapshot();
        let trial = Self {
            old: start.entries(),
            new: end.entries(),
            steps: run.steps,
            commit: commit.unwrap(),
            world,
            scenario,
            start,
            end,
        };
        let changes = trial.changed_skills().into_iter().map(|path| {
            let sign = match (trial.old.get(path), trial.new.get(path)) {
                (None, _) => '+',
                (_, None) => '-',
                _ => '~',
            };
            format!("{sign}{}", path.rsplit('/').next().unwrap())
        });
        assert_eq!(changes.collect::<Vec<_>>().join(" "), scenario.changes);
        assert_eq!(trial.rest(), Side::New);
        trial
    }

    /// The skills that the scenario changes, as paths under the home.
    pub(crate) fn changed_skills(&self) -> BTreeSet<&str> {
        let paths = self.old.keys().chain(self.new.keys());
        paths
            .filter(|path| !path.contains("/.") && self.old.get(*path) != self.new.get(*path))
            .map(String::as_str)
            .collect()
    }

    /// The roots that the scenario changes.
    pub(crate) fn roots(&self) -> Vec<&Root> {
        let world = &self.world;
        let changed = self.changed_skills();
        let mut roots = vec![&world.main, &world.other];
        roots.retain(|root| {
            let mut paths = changed.iter().map(|path| world.home.join(path));
            paths.any(|path| path.starts_with(root.path()))
        });
        roots
    }

    pub(crate) fn rewind(&self) {
        self.world.restore(&self.start);
    }

    pub(crate) fn act(&self, hook: impl Hook) -> Run<Vec<Kept>> {
        let world = &self.world;
        world.run(hook, |engine| (self.scenario.act)(world, engine))
    }

    pub(crate) fn recover(&self, root: &Root, hook: impl Hook) -> Run<()> {
        self.world.run(hook, |engine| skills::recover(engine, root).map(drop))
    }

    /// What a kill just before the commit leaves: the most that recovery can have to undo.
    pub(crate) fn nearly_committed(&self) -> Snapshot {
        self.rewind();
        self.act(|step| step.die_at(self.commit)).result.unwrap_err();
        self.world.snapshot()
    }

    /// Requires the roots to be all old or all new.
    pub(crate) fn side(&self, now: &Snapshot) -> Side {
        match now.entries() {
            entries if entries == self.old => Side::Old,
            entries if entries == self.new => Side::New,
            _ => panic!("neither all old nor all new: {:?}", now.home),
        }
    }

    /// Like [`Self::side`], and also requires that nothing is unfinished, left over or visible to a
    /// host.
    pub(crate) fn rest(&self) -> Side {
        let now = self.world.snapshot();
        let side = self.side(&now);
        for root in [&self.world.main, &self.world.other] {
            skills::check_settled(root).unwrap();
        }
        assert_eq!(now.exposed(), [""; 0]);
        let (start, end) = (&self.start.home.0, &self.end.home.0);
        for (path, node) in &now.home.0 {
            let is_due = start.contains_key(path)
                || end.contains_key(path) && (side == Side::New || !is_in_generation(path))
                || is_torn_shared_journal(path, node);
            assert!(is_due, "`{path}` is left over: {:?}", now.home);
        }
        // What a rollback needs, and what lies outside the roots, must be as a run with no fault
        // leaves it.
        let calm = if side == Side::Old { start } else { end };
        // A run that ends after its commit may not get to the bases.
        for (path, node) in calm.iter().filter(|it| side == Side::Old || !it.0.contains(BASES)) {
            // The record and the manifest hold a time, and half a `.gitignore` still ignores
            // everything.
            let may_differ = ["/record.json", MANIFEST_FILE, ".gitignore"];
            let may_differ = may_differ.iter().any(|name| path.ends_with(name));
            let found = now.home.0.get(path);
            assert!(
                found == Some(node) || found.is_some() && may_differ,
                "`{path}` is damaged: {:?}",
                now.home
            );
        }
        side
    }
}

fn is_in_generation(path: &str) -> bool {
    path.split('/').any(|name| name.parse::<u64>().is_ok() || name == BASES)
        || path.starts_with("data/transactions/")
}

/// Whether this is a half-written shared journal. That names no owner, so it stays until its name
/// is used again.
fn is_torn_shared_journal(path: &str, node: &Node) -> bool {
    path.ends_with(".journal.json")
        && matches!(node, Node::File { text, .. } if !text.ends_with("}\n"))
}

#[test]
fn a_rollback_brings_back_exactly_what_was_there() {
    sweep(|trial| {
        if !trial.scenario.name.starts_with("rollback") {
            trial.world.must(|engine| trial.world.rollback(engine));
            assert_eq!(trial.world.entries(), trial.old);
        }
    });
}
