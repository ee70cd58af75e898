//! A kill at every step, of the run and of each recovery after it.
//!
//! A kill leaves the disk as it is at that instant. So one run that takes a snapshot at every
//! step yields all its kills, and each snapshot is then put back and recovered in the same way,
//! until no new one turns up.

use std::collections::HashMap;

use loopx_installer::Notice;

use crate::disk::{Ground, Hook, Step};
use crate::ego_scenarios;
use crate::image::Node;
use crate::trial::{Note, Side, Trial, sweep_on};
use crate::world::{Snapshot, World};

#[test]
fn on_a_plain_disk() {
    sweep_on(Ground::Plain, kill_everywhere);
}

#[test]
fn without_exchange() {
    sweep_on(Ground::NoExchange, kill_everywhere);
}

#[test]
fn on_overlayfs() {
    sweep_on(Ground::Overlay, kill_everywhere);
}

#[test]
fn with_the_work_folder_inside_the_root() {
    sweep_on(Ground::WorkInside, kill_everywhere);
}

#[test]
fn of_egos_entries() {
    ego_scenarios::sweep(kill_everywhere);
}

fn kill_everywhere(trial: &Trial) {
    let (world, exchanges) = (&trial.world, trial.world.exchanges());
    let mut film = Vec::new();
    trial.rewind();
    trial.act(filming(world, &mut film)).result.unwrap();

    let mut queue = Vec::new();
    for (number, snapshot) in film {
        let story = format!("a kill at step {number}");
        let side = if number <= trial.commit {
            let _note = Note(format!("the same command again, after {story}"));
            world.restore(&snapshot);
            trial.act(|_| Ok(())).result.unwrap();
            assert_eq!(trial.rest(), Side::New);
            Side::Old
        } else {
            Side::New
        };
        queue.push((snapshot, side, story));
    }

    let mut seen = HashMap::new();
    while let Some((snapshot, side, story)) = queue.pop() {
        let _note = Note(story.clone());
        if let Some(known) = seen.insert(snapshot.clone(), side) {
            assert_eq!(known, side);
            continue;
        }
        require_whole_entries(trial, &snapshot, exchanges);
        for root in trial.roots() {
            let _note = Note(format!("recovery of {}", root.path().display()));
            let mut film = Vec::new();
            world.restore(&snapshot);
            let run = trial.recover(root, filming(world, &mut film));
            run.result.unwrap();
            for notice in run.notices {
                let is_true = matches!(notice, Notice::Recovered { finished, .. } if finished == (side == Side::New));
                assert!(is_true, "{notice:?}");
            }
            assert_eq!(trial.side(&world.snapshot()), side);
            // Until the shared journal is written, the roots know nothing of each other.
            if side == Side::Old && !snapshot.home.0.iter().any(is_whole_shared_journal) {
                for root in trial.roots() {
                    trial.recover(root, |_| Ok(())).result.unwrap();
                }
            }
            assert_eq!(trial.rest(), side);
            queue.extend(film.into_iter().map(|(number, next)| {
                (next, side, format!("{story}, then at {number} of recovery"))
            }));
        }
    }
}

/// A hook that takes a snapshot before each step, and in the middle of one that is not atomic.
fn filming<'a>(world: &'a World, film: &'a mut Vec<(usize, Snapshot)>) -> impl Hook + 'a {
    move |step: &Step<'_>| {
        film.push((step.number, world.snapshot()));
        if step.tear() {
            film.push((step.number, world.snapshot()));
            step.mend();
        }
        Ok(())
    }
}

fn require_whole_entries(trial: &Trial, snapshot: &Snapshot, exchanges: bool) {
    let now = snapshot.entries();
    for path in now.keys().chain(trial.old.keys()) {
        let found = now.get(path);
        let (old, new) = (trial.old.get(path), trial.new.get(path));
        let is_unseen = match found {
            None => !exchanges,
            // A folder that cannot be renamed is emptied piece by piece, and stops being a skill at
            // the first step.
            Some(image) => {
                trial.world.ground == Ground::Overlay
                    && image.0.get("") == Some(&Node::Folder)
                    && !image.0.contains_key("SKILL.md")
            }
        };
        assert!(
            found == old || found == new || is_unseen && old != new,
            "a host sees `{path}` torn: {:?}",
            snapshot.home
        );
    }
}

fn is_whole_shared_journal((path, node): (&String, &Node)) -> bool {
    path.ends_with(".journal.json")
        && matches!(node, Node::File { text, .. } if text.ends_with("}\n"))
}
