//! Random histories of a place never lose a line that the user wrote, and `verify` never passes
//! on wrong content.
//!
//! `LOOPX_TEST_SEEDS=17..18` replays one history, and a wider range searches further.

use std::panic::catch_unwind;

use fastrand::Rng;
use loopx_installer::Error;
use loopx_installer::skills::ReturnError;
use loopx_manifests::lockfile::Lockfile;
use loopx_manifests::{Digest, Hasher};

use super::command::{BOTH_HOSTS, Command, MERGE, is_refusal};
use super::scenarios::install;
use super::site::{COPIED_HOST, COPIES, DISABLED, LINKED_HOST, LINKS, REAL, Scope, Site};
use super::user::{MINE, Target, hand_write, is_local};
use crate::disk::{Ground, INJECTED, Step};
use crate::image::{Image, Node, delete};
use crate::medium::{is_foreign, links_work};
use crate::trial::Note;
use crate::world::{FORCE, GENTLY};

const SEEDS: &str = "0..10";
const TURNS: usize = 50;
/// The skills to pick from. `tea` stands twice, so that it sees longer chains of edits, patches and
/// conflicts.
const SKILLS: [&str; 3] = ["mint", "tea", "tea"];
/// Those, and the user's own: one to link, and one to collect.
const ALL_SKILLS: [&str; 4] = ["jam", "mint", "own", "tea"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mishap {
    Kill,
    Error,
    FullDisk,
    Interrupt,
    /// The user writes in the middle of the run.
    Race,
}

struct History {
    site: Site,
    rng: Rng,
    written: Vec<String>,
    story: Note,
}

#[test]
fn no_history_loses_a_line_or_verifies_wrong_content() {
    if !links_work() {
        return;
    }
    let seeds = std::env::var("LOOPX_TEST_SEEDS").unwrap_or(SEEDS.into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let seeds = seeds.take(if is_foreign() { 1 } else { usize::MAX });
    let fails = |seed: &u64| catch_unwind(|| History::new(*seed).live_through()).is_err();
    assert_eq!(
        seeds.filter(fails).collect::<Vec<_>>(),
        [0; 0],
        "the histories of these seeds fail"
    );
}

impl History {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scope = if rng.usize(..4) == 0 { Scope::Personal } else { Scope::Project };
        let ground = if rng.usize(..4) == 0 { Ground::NoLinks } else { Ground::Plain };
        let story = Note(format!("LOOPX_TEST_SEEDS={seed}..{}, {scope:?} on {ground:?}", seed + 1));
        let site = Site::new(scope, ground);
        for name in SKILLS {
            site.publish(name, 1);
        }
        install(&site);
        site.publish("own", 1);
        Self { site, rng, written: Vec::new(), story }
    }

    fn live_through(mut self) {
        for turn in 0..TURNS {
            match self.rng.usize(..20) {
                0..5 => self.write(),
                5..7 => self.publish(),
                7 => self.disturb(turn),
                _ => self.run_a_command(),
            }
            // The user seldom leaves a conflict for long.
            if self.rng.bool() {
                self.write_to(Target::Resolution, "tea");
            }
            self.check();
        }
        self.must(Command::Prune);
        // Whatever happened, these commands bring the place to what the pack holds.
        for name in ALL_SKILLS {
            self.run(Command::Remove(name, FORCE), None, 0);
            self.run(Command::Enable(name), None, 0);
        }
        self.must(Command::Add { hosts: BOTH_HOSTS, copy: false, permit: FORCE });
        assert!(self.site.verifies());
        self.must(Command::Prune);
    }

    fn tell(&mut self, event: &str) {
        self.story.0.extend(["\n  ", event]);
    }

    fn must(&mut self, command: Command) {
        self.tell(&format!("{command:?}"));
        self.site.must(command);
        self.check();
    }

    fn skill(&mut self) -> &'static str {
        self.rng.choice(SKILLS).unwrap()
    }

    fn write(&mut self) {
        use Target::{Copy, Marked, Package, Patch, Resolution, Skill};
        #[rustfmt::skip]
        let targets = [
            Skill("SKILL.md"), Skill("SKILL.md"), Skill("guide"), Skill("guide"), Skill("guide"),
            Skill("notes"), Skill(".env"), Package, Copy, Patch, Marked, Resolution,
        ];
        let (target, skill) = (self.rng.choice(targets).unwrap(), self.skill());
        let line = format!("{MINE}{}", self.written.len());
        let root = self.rng.choice([LINKS, COPIES, REAL]).unwrap();
        match self.rng.usize(..8) {
            0 if hand_write(&self.site, root, &line) => {
                self.tell(&format!("wrote {line} to a new jam in {root}"));
                self.written.push(line);
            }
            0 => self.write_to(Skill("notes"), "jam"),
            _ => self.write_to(target, skill),
        }
    }

    fn write_to(&mut self, target: Target, skill: &str) {
        let line = format!("{MINE}{}", self.written.len());
        if target.write(&self.site, skill, &line) {
            self.tell(&format!("wrote {line} to {target:?} of {skill}"));
            self.written.push(line);
        }
    }

    fn publish(&mut self) {
        let (skill, version) = (self.skill(), self.rng.u32(1..5));
        self.tell(&format!("published {skill} {version}"));
        self.site.publish(skill, version);
    }

    fn disturb(&mut self, turn: usize) {
        let elsewhere = self.site.beside(&format!("top-{turn}"));
        match (self.rng.usize(..4), self.site.scope) {
            (0, Scope::Project) => {
                self.tell("moved the project");
                self.site.move_to(&elsewhere);
                self.site = elsewhere;
            }
            (1, Scope::Project) => {
                self.tell("went on in a copy of the project");
                self.site.copy_to(&elsewhere);
                self.site = elsewhere;
            }
            (2, _) => {
                let link = self.site.skill(LINKS, "tea");
                if link.is_symlink() {
                    self.tell("deleted the link to tea");
                    delete(&link);
                }
            }
            _ => {
                self.tell("lost the data folder");
                self.site.lose_data();
            }
        }
    }

    fn run_a_command(&mut self) {
        use Mishap::{FullDisk, Interrupt, Kill, Race};
        let permit = self.rng.choice([GENTLY, GENTLY, MERGE, MERGE, FORCE]).unwrap();
        let force = permit.force;
        let command = match self.rng.usize(..26) {
            0..2 => Command::Add { hosts: BOTH_HOSTS, copy: self.rng.usize(..4) == 0, permit },
            2..7 => Command::Update(permit),
            7..9 => Command::Sync(permit),
            9..13 => Command::Accept(self.skill()),
            13 => Command::Remove(self.skill(), permit),
            14..16 => Command::Rollback { force },
            16..18 => Command::RollbackTo { back: self.rng.usize(1..6), force },
            18 => Command::Prune,
            19 => Command::Link("own", permit),
            20 => Command::Remove(self.rng.choice(["own", "jam"]).unwrap(), permit),
            21 => Command::Collect,
            22 => Command::Disable(self.rng.choice(ALL_SKILLS).unwrap()),
            23..25 => Command::Enable(self.rng.choice(ALL_SKILLS).unwrap()),
            _ => Command::Recover,
        };
        let mishaps = [Kill, Kill, Kill, Mishap::Error, FullDisk, Interrupt, Race, Race];
        let mishap = self.rng.choice(mishaps).filter(|_| self.rng.bool());
        let at = self.rng.usize(..80);
        self.run(command, mishap, at);
    }

    fn run(&mut self, command: Command, mishap: Option<Mishap>, at: usize) {
        let told = mishap.map(|mishap| format!(", {mishap:?} at {at}")).unwrap_or_default();
        self.tell(&format!("{command:?}{told}"));
        let site = self.site.clone();
        let run = site.run(command, |step: &Step<'_>| {
            match mishap {
                Some(Mishap::Kill) => return step.die_at(at),
                Some(Mishap::Error) => return step.fail_at(at),
                Some(Mishap::FullDisk) => return step.lack_space_from(at),
                Some(Mishap::Interrupt) if step.number == at => step.interrupt.request(),
                Some(Mishap::Race) if step.number == at => self.write(),
                _ => {}
            }
            Ok(())
        });
        let mishap = mishap.filter(|_| run.steps > at);
        match run.result {
            Ok(()) if mishap.is_none() => site.snapshot().require_nothing_pending(),
            Ok(()) => {}
            Err(error) => {
                self.tell(&format!("  {error}"));
                let is_due = match &error {
                    ReturnError::Installer(Error::Raced(_)) => mishap == Some(Mishap::Race),
                    ReturnError::Installer(Error::Interrupted) => mishap == Some(Mishap::Interrupt),
                    _ => is_refusal(&error) || error.to_string().contains(INJECTED),
                };
                assert!(is_due, "{error:?}");
            }
        }
    }

    fn check(&self) {
        self.site.snapshot().require_lines(self.written.iter().map(String::as_str));
        if self.site.verifies() {
            require_locked_content(&self.site);
        }
    }
}

/// Reads each skill as its hosts would, through their links.
fn require_locked_content(site: &Site) {
    let Ok(text) = fs_err::read_to_string(site.lock_file()) else { return };
    for (id, locked) in serde_json::from_str::<Lockfile>(&text).unwrap().skills {
        if site.skill(DISABLED, id.as_str()).exists() && !site.skill(REAL, id.as_str()).exists() {
            continue;
        }
        let is_named = |host: &str| locked.hosts.iter().any(|id| id.as_str() == host);
        let hosts = [(LINKED_HOST, LINKS), (COPIED_HOST, COPIES)];
        let roots = hosts.into_iter().filter(|(host, _)| is_named(host)).map(|(_, root)| root);
        for root in roots.chain([REAL]) {
            let folder = loopx_platform::resolve(&site.skill(root, id.as_str()));
            let read = folder.map(|folder| Image::of(&folder)).unwrap_or_default();
            let is_locked = Some(digest(&read)) == locked.wanted_digest();
            assert!(is_locked, "`verify` passes, but `{root}/{id}` holds {read:?}");
        }
    }
}

/// A skill's digest as the lock file has it, but worked out without the installer.
fn digest(skill: &Image) -> Digest {
    let mut hasher = Hasher::default();
    for (path, node) in skill.0.iter().filter(|(path, _)| !is_local(path)) {
        if let Node::File { text, .. } = node {
            hasher.update(path).update("\0").update(Digest::of(text.as_bytes()).as_bytes());
        }
    }
    hasher.finish()
}
