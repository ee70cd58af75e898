//! One scenario on one ground, ready to be run again and again with a fault.

use loopx_platform::Op;

use super::command::{Command, is_refusal};
use super::scenarios::{ROLLBACK, Scenario};
use super::site::{Run, Site};
use super::snapshot::{Snapshot, View};
use crate::disk::{Ground, Hook};
use crate::trial::{Note, Side};
use crate::world::World;

pub(super) struct Trial {
    pub(super) site: Site,
    pub(super) scenario: &'static Scenario,
    pub(super) old: Rest,
    pub(super) new: Rest,
    /// The step that commits.
    pub(super) commit: usize,
    /// The step at which the first root records that commit.
    pub(super) recorded: usize,
    /// Whether an entry is replaced without being missing for a moment.
    pub(super) exchanges: bool,
    /// For each step of a run without a fault: whether it is a rename.
    pub(super) renames: Vec<bool>,
    start: Snapshot,
    end: Snapshot,
}

/// The place before or after the command, when there is no fault.
pub(super) struct Rest {
    pub(super) view: View,
    log: Vec<u64>,
    /// What a rollback leads to. `None` where it refuses.
    undone: Option<View>,
}

impl Trial {
    pub(super) fn new(scenario: &'static Scenario, ground: Ground) -> Self {
        let _note = Note(format!("a run without a fault on {ground:?}"));
        let site = Site::new(scenario.scope, ground);
        (scenario.arrange)(&site);
        let start = site.snapshot();
        let old = Rest::of(&site);
        site.restore(&start);
        let (mut renames, mut records) = (Vec::new(), Vec::new());
        let run = site.run(scenario.command, |step| {
            renames.push(matches!(step.op, Op::Rename { .. } | Op::Exchange(..)));
            records.extend(step.names_a_record().then_some(step.number));
            Ok(())
        });
        run.result.unwrap();
        let end = site.snapshot();
        let new = Rest::of(&site);
        if ground == Ground::Plain {
            assert_eq!(in_short(&old.view.changes(&new.view)), scenario.changes);
        }
        assert_ne!(old.log, new.log);
        if !matches!(scenario.command, Command::Rollback { .. }) {
            new.undone.as_ref().expect("a rollback refuses").require(&old.view, "rolled back");
        }
        let (commit, recorded) = (records[0], *records.get(1).unwrap_or(&records[0]));
        let exchanges = !ground.lacks_exchange() && World::new(ground).exchanges();
        Self { site, scenario, old, new, commit, recorded, exchanges, renames, start, end }
    }

    pub(super) fn rewind(&self) {
        self.site.restore(&self.start);
    }

    pub(super) fn reach_the_end(&self) {
        self.site.restore(&self.end);
    }

    pub(super) fn act(&self, hook: impl Hook) -> Run {
        self.site.run(self.scenario.command, hook)
    }

    fn rest(&self, due: Side) -> &Rest {
        if due == Side::Old { &self.old } else { &self.new }
    }

    /// Requires `site` to be wholly on one side, in its log too, with nothing pending or lost.
    #[track_caller]
    pub(super) fn require_rest(&self, site: &Site, due: Side) {
        let now = site.snapshot();
        now.view().require(&self.rest(due).view, &format!("wholly {due:?}"));
        now.require_nothing_pending();
        self.require_lines(&now);
        assert_eq!(site.log(), self.rest(due).log, "the log is not {due:?}");
    }

    /// Requires a rollback to do what it does where no fault came before it.
    pub(super) fn require_rollback(&self, site: &Site, due: Side) {
        let _note = Note("the rollback after it".into());
        let rest = self.rest(due);
        match (site.calmly(ROLLBACK).result, &rest.undone) {
            (Ok(()), Some(_)) => {}
            (Err(error), None) if is_refusal(&error) => {}
            (result, _) => panic!("the rollback gives {result:?}"),
        }
        site.must(Command::Prune);
        let now = site.snapshot();
        now.view().require(rest.undone.as_ref().unwrap_or(&rest.view), "rolled back whole");
        now.require_nothing_pending();
        self.require_lines(&now);
    }

    /// Requires that every line that the user wrote before the command is still on disk.
    #[track_caller]
    pub(super) fn require_lines(&self, now: &Snapshot) {
        now.require_lines(self.start.lines());
    }
}

impl Rest {
    /// Records the state of `site`, and what a rollback makes of it. Leaves `site` rolled back.
    fn of(site: &Site) -> Self {
        let (view, log) = (site.snapshot().view(), site.log());
        let undone = match site.calmly(ROLLBACK).result {
            Ok(()) => Some(site.snapshot().view()),
            Err(error) if is_refusal(&error) => None,
            Err(error) => panic!("{error}"),
        };
        Self { view, log, undone }
    }
}

/// Shortens `changes` to the form of [`Scenario::changes`].
fn in_short(changes: &[String]) -> String {
    let named = changes.iter().filter(|change| !change.contains("/."));
    let mut short: Vec<_> =
        named.map(|it| it.replace("/skills/", "/").replace("loopx-skills.", "")).collect();
    short.sort_by(|a, b| a[1..].cmp(&b[1..]));
    short.join(" ")
}
