//! What must have been flushed to disk before each step that relies on it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use loopx_platform::Op;

use crate::disk::{Ground, Step};
use crate::scenarios::{MOVE, Scenario, UPGRADE};
use crate::trial::{Trial, sweep};
use crate::world::{BASES, EGO_LOCK, LOCK};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Write,
    NameJournal,
    Swap,
    Commit,
    /// The journal is renamed to `discard.json`, after which nothing undoes it.
    Retire,
    Delete,
    Flush,
}

use Stage::{Commit, Delete, Flush, NameJournal, Retire, Swap, Write};

/// Follows a run, and knows which files and folders a power cut could take back.
#[derive(Default)]
struct Cache {
    dirty: BTreeSet<PathBuf>,
    /// Each run of steps of one stage, with the paths that were unflushed when it began.
    stages: Vec<(Stage, Vec<PathBuf>)>,
}

impl Cache {
    fn follow(&mut self, step: &Step<'_>) {
        let stage = match step.op {
            Op::CreateDir(path)
            | Op::Write { path, .. }
            | Op::CopyAttributes { to: path, .. }
            | Op::Remove(path)
            | Op::RemoveDir(path)
                if path.iter().any(|name| name == BASES) =>
            {
                assert!(self.order().contains(&Commit), "a base changes before the commit");
                return;
            }
            Op::Flush(_) => Flush,
            Op::Remove(path) if !path.exists() => return,
            Op::Rename { .. } if step.names_a_record() => Commit,
            Op::Rename { to, .. } if to.ends_with("journal.json") => NameJournal,
            Op::Rename { to, .. } if to.ends_with("discard.json") => Retire,
            Op::Rename { .. } | Op::Exchange(..) => Swap,
            // Emptying a folder of a lower layer is part of its swap.
            _ if self.stages.last().is_some_and(|last| last.0 == Swap) => Swap,
            Op::CreateDir(path) if path.to_string_lossy().contains(".part-") => Swap,
            Op::Remove(_) | Op::RemoveDir(_) => Delete,
            _ => Write,
        };
        if self.stages.last().is_none_or(|last| last.0 != stage) {
            self.stages.push((stage, self.dirty.iter().cloned().collect()));
        }
        self.apply(step.op);
    }

    fn apply(&mut self, op: Op<'_>) {
        let parent = |path: &Path| path.parent().unwrap().to_owned();
        match op {
            // No step relies on these files, or on the content of a file that is still empty.
            Op::Write { path, .. }
                if [LOCK, EGO_LOCK, ".gitignore"].iter().any(|it| path.ends_with(it)) => {}
            Op::Write { path, bytes: [], .. } | Op::CreateDir(path) | Op::Link { path, .. } => {
                self.dirty.extend([parent(path)])
            }
            Op::Write { path, .. } | Op::WriteLike { path, .. } | Op::Copy { to: path, .. } => {
                self.dirty.extend([path.to_owned(), parent(path)]);
            }
            Op::CopyAttributes { to, .. } => self.dirty.extend([to.to_owned()]),
            Op::Rename { from: a, to: b } | Op::Exchange(a, b) => {
                let moved = |path: PathBuf| match (path.strip_prefix(a), path.strip_prefix(b)) {
                    (Ok(inner), _) => b.join(inner),
                    (_, Ok(inner)) => a.join(inner),
                    _ => path,
                };
                self.dirty = std::mem::take(&mut self.dirty)
                    .into_iter()
                    .map(moved)
                    .chain([parent(a), parent(b)])
                    .collect();
            }
            Op::Remove(gone) | Op::RemoveDir(gone) => {
                self.dirty.retain(|path| !path.starts_with(gone));
                self.dirty.insert(parent(gone));
            }
            Op::Flush(paths) => self.dirty.retain(|path| !paths.contains(path)),
        }
    }

    fn order(&self) -> Vec<Stage> {
        self.stages.iter().map(|(stage, _)| *stage).collect()
    }

    #[track_caller]
    fn require_clean_before(&self, wanted: Stage) {
        let (_, dirty) = self.stages.iter().find(|it| it.0 == wanted).unwrap();
        assert!(dirty.is_empty(), "not flushed before {wanted:?}: {dirty:?}");
    }
}

fn follow_act(trial: &Trial) -> Cache {
    let mut cache = Cache::default();
    trial.rewind();
    let run = trial.act(|step| {
        cache.follow(step);
        Ok(())
    });
    run.result.unwrap();
    cache
}

fn require_order(scenario: &'static Scenario, after_the_commit: &[Stage]) {
    let cache = follow_act(&Trial::new(scenario, Ground::Plain));
    let order = [Write, Flush, NameJournal, Flush, Swap, Flush, Commit, Flush];
    assert_eq!(cache.order(), [&order, after_the_commit].concat());
    assert_eq!(cache.dirty, BTreeSet::new());
}

#[test]
fn one_root_flushes_data_then_journal_then_renames_then_commit() {
    require_order(&UPGRADE, &[]);
}

#[test]
fn two_roots_flush_one_commit_before_either_root_records_it() {
    require_order(&MOVE, &[Commit, Flush]);
}

#[test]
fn each_barrier_covers_all_that_came_before_it() {
    sweep(|trial| {
        let cache = follow_act(trial);
        for stage in [NameJournal, Swap, Commit] {
            cache.require_clean_before(stage);
        }
        let commit = cache.order().iter().position(|&it| it == Commit).unwrap();
        assert_eq!(cache.stages[commit + 1].0, Flush);
        let dirty_after = match cache.stages.get(commit + 2) {
            Some((_, dirty)) => dirty.clone(),
            None => cache.dirty.into_iter().collect(),
        };
        assert_eq!(dirty_after, [""; 0].map(PathBuf::from));
    });
}

#[test]
fn an_undo_is_flushed_before_its_journal_goes() {
    sweep(|trial| {
        trial.nearly_committed();
        let mut cache = Cache::default();
        let run = trial.recover(&trial.world.main, |step| {
            cache.follow(step);
            Ok(())
        });
        run.result.unwrap();
        cache.require_clean_before(Retire);
        cache.require_clean_before(Delete);
    });
}

/// Without that flush, a power cut could leave half an undo under a journal that says "committed".
#[test]
fn a_commit_that_is_taken_back_is_flushed_before_the_undo() {
    sweep(|trial| {
        let mut cache = Cache::default();
        trial.rewind();
        let run = trial.act(|step| {
            if step.number == trial.commit + 1 {
                return step.fail(std::io::ErrorKind::Other);
            }
            if step.number >= trial.commit {
                cache.follow(step);
            }
            Ok(())
        });
        run.result.unwrap_err();
        let first_flush = cache.order().iter().position(|&it| it == Flush).unwrap();
        assert!(first_flush <= 2, "{:?}", cache.order());
        assert_eq!(cache.stages[first_flush + 1], (Swap, Vec::new()));
    });
}

/// Without that flush, a power cut could bring back the killed run's journal, and a recovery would
/// undo it beneath the later change.
#[test]
fn the_commit_of_a_killed_run_is_flushed_before_the_next_change() {
    let trial = Trial::new(&UPGRADE, Ground::Plain);
    let world = &trial.world;
    trial.rewind();
    trial.act(|step| step.die_at(trial.commit + 1));
    let mut cache = Cache::default();
    let killed = world.work(&world.main).join("2");
    assert!(killed.join("record.json").exists());
    cache.dirty.insert(killed);
    let run = world.run(
        |step| {
            cache.follow(step);
            Ok(())
        },
        |engine| world.rollback(engine),
    );
    run.result.unwrap();
    cache.require_clean_before(Swap);
}
