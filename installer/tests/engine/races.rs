//! The user writing at every step of a run, and of a recovery.

use std::io::Write;
use std::path::PathBuf;

use fs_err::{File, OpenOptions};
use loopx_installer::{Error, Kept, Notice, Permit, skills};
use loopx_platform::Op;

use crate::disk::{Ground, Step};
use crate::image::{Image, write};
use crate::scenarios::UPGRADE;
use crate::trial::{Note, Trial, sweep, sweep_skills};
use crate::world::{Run, Snapshot, WORK, World, locate};

const WORDS: &str = "words that the user wrote meanwhile";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    /// Appends to `SKILL.md` by its path.
    InPlace,
    /// Appends through a handle that was opened before the run.
    OpenFile,
    /// Puts a folder of their own under the name, whether or not something is there.
    OwnFolder,
}

#[test]
fn an_edit_in_place_survives() {
    sweep_skills(|trial| race_the_run(trial, Way::InPlace));
}

/// Unix only: Windows does not let a folder with an open file be renamed.
#[cfg(unix)]
#[test]
fn an_edit_through_an_open_file_survives() {
    sweep_skills(|trial| race_the_run(trial, Way::OpenFile));
}

#[test]
fn a_replacement_or_a_new_folder_survives() {
    sweep_skills(|trial| race_the_run(trial, Way::OwnFolder));
}

/// A small file is installed as it was read. A large one is read again, and must not have changed.
#[test]
fn a_source_that_changes_after_the_plan_is_never_recorded_wrongly() {
    for (size, is_installed) in [(100, true), (2 << 20, false)] {
        let world = World::new(Ground::Plain);
        world.publish(&[("tea", 1)]);
        let (file, first) = (world.pack.join("tea/data"), "a".repeat(size));
        write(&file, &first);
        let change = |step: &Step<'_>| match step.op {
            Op::CreateDir(path) if path.ends_with(".new-tea") => {
                fs_err::write(&file, "b".repeat(size))
            }
            _ => Ok(()),
        };
        let run = world.run(change, |engine| world.add(engine, Permit::default()));
        assert!(fs_err::read(&file).unwrap().starts_with(b"b"));
        let installed = fs_err::read_to_string(world.live("tea/data")).ok();
        assert_eq!(installed, is_installed.then_some(first));
        assert_eq!(matches!(run.result, Err(Error::SourceChanged(_))), !is_installed);
    }
}

#[test]
fn what_arrives_during_a_recovery_survives() {
    sweep(|trial| race_the_recovery(trial, &trial.nearly_committed()));
}

#[test]
fn what_arrives_while_a_half_emptied_folder_is_refilled_survives() {
    let trial = Trial::new(&UPGRADE, Ground::Overlay);
    for last in 0..trial.commit {
        trial.rewind();
        trial.act(|step| step.die_at(last));
        let crashed = trial.world.snapshot();
        if crashed.home.0.keys().any(|path| path.contains(".part-")) {
            let _note = Note(format!("a kill at step {last}"));
            race_the_recovery(&trial, &crashed);
        }
    }
}

#[test]
fn what_a_failing_recovery_keeps_is_still_reported() {
    let trial = Trial::new(&UPGRADE, Ground::WorkInside);
    let world = &trial.world;
    trial.nearly_committed();
    write(&world.live("tea/notes"), WORDS);
    let crashed = world.snapshot();
    for at in 0..trial.recover(&world.main, |_| Ok(())).steps {
        world.restore(&crashed);
        let first = trial.recover(&world.main, |step| step.fail_at(at));
        let second = trial.recover(&world.main, |_| Ok(()));
        let kept = [noticed(&first), noticed(&second)].concat();
        assert_eq!(kept.len(), 1, "an error at step {at}");
        assert!(kept[0].backup_path.join("bin/run1").exists());
        require_survival(world, Some(&kept));
    }
}

fn race_the_run(trial: &Trial, way: Way) {
    for skill in trial.changed_skills() {
        let mut arrived = 0;
        for at in 0..trial.steps {
            let _note = Note(format!("{way:?} on `{skill}` at step {at}"));
            trial.rewind();
            let Some(mut user) = User::new(&trial.world, skill, way, at) else {
                return;
            };
            let run = trial.act(|step| user.step(step));
            if !user.wrote {
                continue;
            }
            arrived += 1;
            require_the_others_whole(trial, skill, &run);
            let mut kept = noticed(&run);
            kept.extend(run.result.into_iter().flatten());
            // A run cannot report what is written into a backup after its last look.
            let must_tell = way != Way::OpenFile || at < trial.commit;
            require_survival(&trial.world, must_tell.then_some(&kept));
        }
        assert!(arrived > 0);
    }
}

fn race_the_recovery(trial: &Trial, crashed: &Snapshot) {
    let world = &trial.world;
    world.restore(crashed);
    let steps = trial.recover(&world.main, |_| Ok(())).steps;
    for skill in trial.changed_skills() {
        for way in [Way::InPlace, Way::OwnFolder] {
            for at in 0..steps {
                let _note = Note(format!("{way:?} on `{skill}` at step {at} of recovery"));
                world.restore(crashed);
                let mut user = User::new(world, skill, way, at).unwrap();
                let run = trial.recover(&world.main, |step| user.step(step));
                let kept = noticed(&run);
                run.result.unwrap();
                if user.wrote {
                    require_survival(world, Some(&kept));
                }
            }
        }
    }
}

struct User<'a> {
    world: &'a World,
    folder: PathBuf,
    way: Way,
    at: usize,
    open: Option<File>,
    wrote: bool,
}

impl<'a> User<'a> {
    /// A user who is about to write; `None` where there is no file to hold open.
    fn new(world: &'a World, skill: &str, way: Way, at: usize) -> Option<Self> {
        let mut user =
            Self { world, folder: world.home.join(skill), way, at, open: None, wrote: false };
        if way == Way::OpenFile {
            user.open = Some(user.open_skill_file()?);
        }
        Some(user)
    }

    /// Opens the skill's file, unless it lies behind a link: such a file is outside the root, and no
    /// run touches it.
    fn open_skill_file(&self) -> Option<File> {
        let mut options = OpenOptions::new();
        options.create(true).append(true);
        (!self.folder.is_symlink())
            .then(|| options.open(self.folder.join("SKILL.md")).ok())
            .flatten()
    }

    #[expect(clippy::unnecessary_wraps, reason = "it is a hook")]
    fn step(&mut self, step: &Step<'_>) -> std::io::Result<()> {
        if step.number != self.at {
            return Ok(());
        }
        if self.way == Way::OwnFolder {
            self.world.delete(&self.folder);
            write(&self.folder.join("SKILL.md"), WORDS);
            self.wrote = true;
        } else if let Some(mut file) = self.open.take().or_else(|| self.open_skill_file()) {
            file.write_all(WORDS.as_bytes()).unwrap();
            self.wrote = true;
        }
        Ok(())
    }
}

fn noticed<T>(run: &Run<T>) -> Vec<Kept> {
    let kept = run.notices.iter().filter_map(|notice| match notice {
        Notice::Kept(kept) => Some(kept.clone()),
        _ => None,
    });
    kept.collect()
}

/// Requires that the run went on without the contested skill, or changed nothing.
fn require_the_others_whole(trial: &Trial, contested: &str, run: &Run<Vec<Kept>>) {
    let wanted = match &run.result {
        Ok(_) => &trial.new,
        Err(Error::Raced(_) | Error::LaterChange(_)) => &trial.old,
        Err(error) => panic!("{error}"),
    };
    let (now, name) = (trial.world.entries(), locate(contested).unwrap().1);
    for skill in trial.changed_skills() {
        if locate(skill).unwrap().1 != name {
            assert_eq!(now.get(skill), wanted.get(skill), "{skill}");
        }
    }
}

/// Requires the user's words to be in the skill, or in a backup that was reported and that only
/// `prune --all` deletes.
fn require_survival(world: &World, reported: Option<&Vec<Kept>>) {
    let now = world.snapshot();
    assert_eq!(now.exposed(), [""; 0]);
    for root in [&world.main, &world.other] {
        skills::check_settled(root).unwrap();
    }
    let places = now.home.find(WORDS);
    assert!(!places.is_empty(), "the words are lost: {:?}", now.home);
    if places.iter().any(|path| !path.contains(WORK)) {
        return;
    }
    let holds_words = |path: &PathBuf| !Image::of(path).find(WORDS).is_empty();
    assert!(
        reported.is_none_or(|all| all.iter().any(|kept| holds_words(&kept.backup_path))),
        "{places:?} is not among {reported:?}"
    );
    let root = [&world.main, &world.other]
        .into_iter()
        .find(|root| holds_words(&world.work(root)))
        .unwrap();
    let filler = world.home.join("filler");
    for version in 0..4 {
        let text = format!("---\nname: filler\ndescription: Version {version}.\n---\n");
        write(&filler.join("SKILL.md"), &text);
        world.must(|engine| skills::add(engine, root, &filler, &[], Permit::default()));
    }
    let staying = world.prune(root, false);
    assert!(staying.iter().any(|it| holds_words(&it.path)));
}
