//! Random histories of commands, edits and crashes never lose a byte that the user wrote.
//!
//! `LOOPX_TEST_SEEDS=17..18` replays one history, and a wider range searches further.

use std::io::Write;
use std::path::Path;

use fastrand::Rng;
use fs_err::{File, OpenOptions};
use loopx_installer::skills::{self, State};
use loopx_installer::{Engine, Error};
use loopx_platform::Op;

use crate::disk::{Ground, INJECTED, Step};
use crate::image::{Image, write};
use crate::medium::moves_open_files;
use crate::trial::Note;
use crate::world::{Done, FORCE, GENTLY, World};

const SEEDS: &str = "0..48";
const TURNS: usize = 50;
const PACK: [&str; 3] = ["mint", "sage", "tea"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Command {
    Add,
    ForceAdd,
    Remove,
    ForceRemove,
    Rollback,
    Prune,
    InstallHere,
    InstallThere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mishap {
    Kill,
    Error,
    FullDisk,
    Interrupt,
    /// The user writes in the middle of the run.
    Race,
}

#[test]
fn no_history_loses_a_byte_of_the_users() {
    let seeds = std::env::var("LOOPX_TEST_SEEDS").unwrap_or(SEEDS.into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        live_through(seed);
    }
}

fn live_through(seed: u64) {
    let mut story = Note(format!("LOOPX_TEST_SEEDS={seed}..{}", seed + 1));
    let mut rng = Rng::with_seed(seed);
    let world = World::new(rng.choice(Ground::ALL).unwrap());
    let mut user = User { world: &world, rng: rng.fork(), written: Vec::new(), open: None };
    for _ in 0..TURNS {
        if rng.usize(..4) == 0 {
            let edit = user.write();
            story.0.extend(["\n  ", &edit]);
        } else {
            run_a_command(&mut user, &mut rng, &mut story.0);
        }
        user.require_every_byte();
    }
    // Whatever happened, two commands bring the root to what the pack holds.
    world.publish(&PACK.map(|name| (name, 9)));
    world.must(|engine| world.add(engine, FORCE));
    world.prune(&world.main, false);
    user.require_every_byte();
    for name in PACK {
        assert_eq!(Image::of(&world.live(name)), Image::of(&world.pack.join(name)));
    }
}

fn run_a_command(user: &mut User<'_>, rng: &mut Rng, story: &mut String) {
    use Command::*;
    use Mishap::{FullDisk, Interrupt, Kill, Race};
    let world = user.world;
    #[rustfmt::skip]
    let commands = [
        Add, Add, Add, ForceAdd, ForceAdd, Remove, ForceRemove, Rollback, Rollback, Rollback,
        Prune, InstallHere, InstallThere,
    ];
    let command = rng.choice(commands).unwrap();
    let mishaps = [Kill, Kill, Kill, Mishap::Error, FullDisk, Interrupt, Race, Race];
    let mishap = rng.choice(mishaps).filter(|_| rng.bool());
    let at = rng.usize(..36);
    let mut pack = PACK.map(|name| (name, rng.u32(1..4))).to_vec();
    pack.remove(rng.usize(..PACK.len()));
    world.publish(&pack);
    // A container's image is never built from a run that was killed.
    let is_settled = |root| skills::check_settled(root).is_ok();
    if rng.bool() && is_settled(&world.main) && is_settled(&world.other) {
        world.seal_layer();
    }
    story.extend([format!("\n  {command:?} {pack:?}, {mishap:?} at {at}")]);

    let hook = |step: &Step<'_>| {
        match mishap {
            Some(Kill) => return step.die_at(at),
            Some(FullDisk) => return step.lack_space_from(at),
            Some(Mishap::Error) => return step.fail_at(at),
            Some(Interrupt) if step.number == at => step.interrupt.request(),
            Some(Race) if step.number == at => {
                // The run has taken its last look at a generation that it now deletes.
                if matches!(step.op, Op::Rename { to, .. } if to.ends_with("discard.json")) {
                    user.open = None;
                }
                story.extend([": ", &user.write()]);
            }
            _ => {}
        }
        Ok(())
    };
    let run = world.run(hook, |engine| command.run(world, engine));
    let was_calm = mishap.is_none() || run.steps <= at;
    match run.result {
        Ok(_) if was_calm => require_rest(world, command, &pack),
        Err(error) => {
            let is_refusal = match error {
                Error::Raced(_) => mishap == Some(Race),
                Error::Interrupted => mishap == Some(Interrupt),
                Error::NothingToRollBack(_) | Error::LaterChange(_) | Error::PeerPruned(_) => {
                    command == Rollback
                }
                _ => error.to_string().contains(INJECTED),
            };
            assert!(is_refusal, "{error}");
        }
        Ok(_) => {}
    }
}

impl Command {
    fn run(self, world: &World, engine: &Engine<'_>) -> Done {
        match self {
            Self::Add => world.add(engine, GENTLY),
            Self::ForceAdd => world.add(engine, FORCE),
            Self::Remove => world.remove_all(engine, GENTLY),
            Self::ForceRemove => world.remove_all(engine, FORCE),
            Self::Rollback => world.rollback(engine),
            Self::Prune => Ok(skills::prune(engine, &world.main, false)?.kept),
            Self::InstallHere => world.install(engine, &world.main, "1.0.0"),
            Self::InstallThere => world.install(engine, &world.other, "2.0.0"),
        }
    }
}

/// After a success with no fault, only what the user has touched may differ from the install record
/// and the pack.
fn require_rest(world: &World, command: Command, pack: &[(&str, u32)]) {
    let listing = skills::list(&world.main).unwrap();
    assert!(!listing.recovery_pending);
    let now = world.snapshot();
    let exposed = now.exposed();
    let main = crate::world::MAIN;
    assert_eq!(exposed.iter().find(|path| path.starts_with(main)), None);
    for (name, _) in pack {
        let is_ours = |skill: &skills::Listed| {
            skill.name == *name && skill.managed && skill.status == State::Unchanged
        };
        let is_ours = listing.skills.iter().any(is_ours);
        assert!(is_ours || command != Command::ForceAdd);
        if is_ours && matches!(command, Command::Add | Command::ForceAdd) {
            let wanted = Image::of(&world.pack.join(name));
            assert_eq!(Image::of(&world.live(name)), wanted);
        }
    }
}

/// A user who only ever adds words, each of them unique.
struct User<'a> {
    world: &'a World,
    rng: Rng,
    written: Vec<String>,
    /// A file that an editor has held open since an earlier turn.
    open: Option<File>,
}

impl User<'_> {
    /// Writes new words somewhere, and describes that write.
    fn write(&mut self) -> String {
        let words = format!("<words {}>", self.rng.u64(..));
        let (root, name) = match self.rng.usize(..8) {
            0 => (&self.world.main, "guide"),
            1 => (&self.world.other, "guide"),
            _ => (&self.world.main, self.rng.choice(PACK).unwrap()),
        };
        let entry = root.path().join(name);
        let file = self.rng.choice(["SKILL.md", "notes", "bin/mine"]).unwrap();
        let place = if let Some(mut open) = self.open.take_if(|_| self.rng.bool()) {
            open.write_all(words.as_bytes()).unwrap();
            if !self.is_in_a_lasting_file(&words) {
                return "wrote into a deleted file".into();
            }
            open.path().to_owned()
        } else if moves_open_files() && self.rng.bool() && entry.join("SKILL.md").is_file() {
            self.open = Some(append_to(&entry.join("SKILL.md")));
            return format!("opened {}", entry.display());
        } else if entry.is_file() || !entry.exists() && self.rng.usize(..4) == 0 {
            append_to(&entry).write_all(words.as_bytes()).unwrap();
            entry
        } else {
            let path = entry.join(file);
            append_to(&path).write_all(words.as_bytes()).unwrap();
            path
        };
        let said = format!("wrote {words} to {}", place.display());
        self.written.push(words);
        said
    }

    /// Whether `words` are in a file that will stay. Nothing can save a write to a file that is
    /// deleted, or that a run is deleting.
    fn is_in_a_lasting_file(&self, words: &str) -> bool {
        let home = self.world.snapshot().home;
        let is_doomed = |path: &&str| {
            let mut above = Path::new(path).ancestors();
            above.any(|folder| self.world.home.join(folder).join("discard.json").exists())
        };
        !home.find(words).iter().all(is_doomed)
    }

    fn require_every_byte(&self) {
        let home = self.world.snapshot().home;
        for words in &self.written {
            assert!(!home.find(words).is_empty(), "{words} is lost: {home:?}");
        }
    }
}

fn append_to(path: &Path) -> File {
    if !path.exists() {
        write(path, "");
    }
    OpenOptions::new().append(true).open(path).unwrap()
}
