//! A kill at every step, and each thing that can befall the place before it is recovered.
//!
//! A kill leaves the disk as it is at that instant, so one run that takes a snapshot at every step
//! yields all its kills.

use loopx_installer::{Engine, Notice, skills};

use super::command::Command;
use super::site::{Scope, Site};
use super::snapshot::Snapshot;
use super::trial::Trial;
use super::user::is_local;
use crate::disk::Ground;
use crate::image::{Image, delete};
use crate::trial::{Note, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aftermath {
    AsItIs,
    /// No explicit recovery: the next command recovers first. That is the same command again or,
    /// after the commit, a rollback.
    Repeated,
    DataLost,
    DataAbsent,
    Moved,
    Copied,
}

pub(super) fn kill(trial: &Trial, aftermath: Aftermath, steps: &[usize]) {
    use Aftermath::{Copied, DataAbsent, Moved};
    if trial.site.scope == Scope::Personal && [DataAbsent, Moved, Copied].contains(&aftermath) {
        return;
    }
    for (number, killed) in film(trial, steps) {
        let _note = Note(format!("a kill at step {number}"));
        require_whole_entries(trial, &killed);
        trial.site.restore(&killed);
        go_on(trial, aftermath, number, &killed);
    }
}

/// Takes a snapshot before each of `steps`, and in the middle of one that is not atomic.
fn film(trial: &Trial, steps: &[usize]) -> Vec<(usize, Snapshot)> {
    let mut film = Vec::new();
    trial.rewind();
    let run = trial.act(|step| {
        if steps.contains(&step.number) {
            film.push((step.number, trial.site.snapshot()));
            if step.tear() {
                film.push((step.number, trial.site.snapshot()));
                step.mend();
            }
        }
        Ok(())
    });
    run.result.unwrap();
    film
}

fn go_on(trial: &Trial, aftermath: Aftermath, number: usize, killed: &Snapshot) {
    let (site, elsewhere) = (&trial.site, &trial.site.beside("elsewhere"));
    let due = if number <= trial.commit { Side::Old } else { Side::New };
    match aftermath {
        Aftermath::AsItIs => recover(trial, site, Some(due)),
        Aftermath::Repeated if due == Side::Old => {
            site.must(trial.scenario.command);
            trial.require_rest(site, Side::New);
        }
        Aftermath::Repeated => trial.require_rollback(site, due),
        Aftermath::DataLost => {
            site.lose_data();
            // Until a root has recorded it, the personal place's commit is in the data folder alone.
            let is_lost = site.scope == Scope::Personal && number <= trial.recorded;
            recover(trial, site, Some(due).filter(|_| due == Side::Old || !is_lost));
        }
        Aftermath::DataAbsent => recover(trial, &site.without_data(), Some(due)),
        Aftermath::Moved => {
            delete(&elsewhere.top);
            site.move_to(elsewhere);
            recover(trial, elsewhere, Some(due));
            assert!(!site.top.exists(), "the project's old folder is made again");
            elsewhere.move_to(site);
        }
        Aftermath::Copied => {
            killed.top.restore(&elsewhere.top);
            recover(trial, elsewhere, Some(due));
            assert_eq!(&site.snapshot(), killed, "a command in the copy changes the original");
        }
    }
}

/// Recovers, and requires the place to end on the side `due`; with `None`, on either side.
fn recover(trial: &Trial, site: &Site, due: Option<Side>) {
    let run = site.calmly(Command::Recover);
    run.result.unwrap();
    let found = || if site.snapshot().view() == trial.old.view { Side::Old } else { Side::New };
    let due = due.unwrap_or_else(found);
    trial.require_rest(site, due);
    for notice in run.notices {
        if let Notice::Recovered { finished, .. } = notice {
            assert_eq!(finished, due == Side::New, "{notice:?}");
        }
    }
    trial.require_rollback(site, due);
}

/// Before any recovery, a host sees each skill wholly old or wholly new. No host reads local files.
fn require_whole_entries(trial: &Trial, killed: &Snapshot) {
    let shipped = |entry: &Image| {
        Image(entry.0.clone().into_iter().filter(|(inner, _)| !is_local(inner)).collect())
    };
    let now = killed.view();
    for path in now.0.keys().chain(trial.old.view.0.keys()) {
        let [found, old, new] =
            [&now, &trial.old.view, &trial.new.view].map(|view| view.0.get(path).map(shipped));
        let is_between_renames = found.is_none() && old != new && !trial.exchanges;
        assert!(found == old || found == new || is_between_renames, "`{path}` is torn: {now:?}");
    }
}

#[test]
fn a_new_skill_is_whole_or_absent_after_a_kill_and_the_next_try_tidies_up() {
    for at in 0.. {
        let site = Site::new(Scope::Project, Ground::Plain);
        let (folder, name) = (site.top.join("tea"), "tea".parse().unwrap());
        let init = |engine: &Engine<'_>| skills::init(engine, &folder, &name).map(drop);
        let (_, _, steps) = site.with_engine(|step| step.die_at(at), init);
        let killed = fs_err::read_to_string(folder.join("SKILL.md")).ok();
        let (again, ..) = site.with_engine(|_| Ok(()), init);
        assert!(again.is_ok() || killed.is_some(), "a kill at {at}: {again:?}");
        assert_eq!(
            Image::of(&folder).0.into_keys().filter(|it| !it.is_empty()).collect::<Vec<_>>(),
            ["SKILL.md"],
            "a kill at {at}"
        );
        let whole = fs_err::read_to_string(folder.join("SKILL.md")).unwrap();
        assert!(whole.ends_with(".\n") && killed.is_none_or(|it| it == whole));
        if steps <= at {
            break;
        }
    }
}
