//! A throwaway place, with a pack inside it and a data folder beside it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use loopx_installer::hosts::Surroundings;
use loopx_installer::skills::{self, Place, ReturnError};
use loopx_installer::{Engine, Notice, Observer, Root};
use loopx_manifests::lockfile;
use loopx_platform::Interrupt;
use tempfile::TempDir;

use super::command::Command;
use super::snapshot::Snapshot;
use crate::disk::{Ground, Hook, HookedDisk};
use crate::image::{Image, delete, write};
use crate::medium::scratch;

/// The skills folders, relative to the project or the home.
pub(super) const REAL: &str = ".agents/skills";
pub(super) const LINKS: &str = ".claude/skills";
pub(super) const COPIES: &str = ".kiro/skills";
pub(super) const DISABLED: &str = ".agents/.loopx-disabled";
pub(super) const ROOTS: [&str; 4] = [REAL, LINKS, COPIES, DISABLED];
/// The hosts that read [`LINKS`] and [`COPIES`].
pub(super) const LINKED_HOST: &str = "claude-code";
pub(super) const COPIED_HOST: &str = "kiro-cli";
pub(super) const PACK: &str = "pack";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Project,
    Personal,
}

#[derive(Clone)]
pub(super) struct Site {
    pub(super) scope: Scope,
    pub(super) ground: Ground,
    /// The project, or the home.
    pub(super) top: PathBuf,
    data: Option<PathBuf>,
    _scratch: Arc<TempDir>,
}

pub(super) struct Run {
    pub(super) result: Result<(), ReturnError>,
    pub(super) notices: Vec<Notice>,
    pub(super) steps: usize,
}

#[derive(Default)]
struct Notices(Mutex<Vec<Notice>>);

impl Observer for Notices {
    fn notice(&self, notice: Notice) {
        self.0.lock().unwrap().push(notice);
    }
}

impl Site {
    pub(super) fn new(scope: Scope, ground: Ground) -> Self {
        let scratch = scratch();
        let above = loopx_platform::resolve(scratch.path()).unwrap();
        let (top, data) = (above.join("top"), Some(above.join("data")));
        fs_err::create_dir(&top).unwrap();
        Self { scope, ground, top, data, _scratch: Arc::new(scratch) }
    }

    /// The same user's project in another folder, which the caller must create.
    pub(super) fn beside(&self, name: &str) -> Self {
        Self { top: self.top.with_file_name(name), ..self.clone() }
    }

    /// The same place with no data folder, as in a container without a writable home.
    pub(super) fn without_data(&self) -> Self {
        Self { data: None, ..self.clone() }
    }

    pub(super) fn move_to(&self, other: &Self) {
        fs_err::rename(&self.top, &other.top).unwrap();
    }

    pub(super) fn copy_to(&self, other: &Self) {
        Image::of(&self.top).restore(&other.top);
    }

    pub(super) fn lose_data(&self) {
        delete(self.data.as_ref().unwrap());
    }

    pub(super) fn place(&self) -> Place {
        let root = Root::new(&self.top.join(REAL)).unwrap();
        let around = |home| Surroundings { home: Some(home), variable: &|_| None };
        let home = self.top.with_file_name("home");
        match self.scope {
            Scope::Project => Place::project(root, &self.top, around(&home)).unwrap(),
            Scope::Personal => Place::personal(root, around(&self.top)).unwrap(),
        }
    }

    pub(super) fn lock_file(&self) -> PathBuf {
        let folder = if self.scope == Scope::Personal { ".agents" } else { "" };
        self.top.join(folder).join(lockfile::FILE_NAME)
    }

    pub(super) fn patch(&self, skill: &str) -> PathBuf {
        self.lock_file().with_file_name(lockfile::patch_name(&skill.parse().unwrap()))
    }

    pub(super) fn skill(&self, root: &str, name: &str) -> PathBuf {
        self.top.join(root).join(name)
    }

    /// Puts a version of a skill in the pack. A line that the user appends to `SKILL.md` merges
    /// with any other version, and one appended to `guide` conflicts.
    pub(super) fn publish(&self, name: &str, version: u32) {
        let folder = self.skill(PACK, name);
        let front = format!("---\nname: {name}\ndescription: Version {version}.\n---\n");
        write(&folder.join("SKILL.md"), &format!("{front}\nBoil.\nPour.\nWait.\n"));
        write(&folder.join("guide"), &format!("Steep for {version} minutes.\n"));
    }

    pub(super) fn with_engine<T>(
        &self,
        hook: impl Hook,
        work: impl FnOnce(&Engine<'_>) -> T,
    ) -> (T, Vec<Notice>, usize) {
        let (interrupt, notices) = (Interrupt::default(), Notices::default());
        let disk = HookedDisk {
            ground: self.ground,
            lower: &Mutex::default(),
            interrupt: &interrupt,
            hook: Mutex::new((hook, 0)),
        };
        let engine = Engine::new(&disk, &notices, &interrupt);
        let result = work(&Engine { data_dir: self.data.as_deref(), ..engine });
        (result, notices.0.into_inner().unwrap(), disk.hook.into_inner().unwrap().1)
    }

    pub(super) fn run(&self, command: Command, hook: impl Hook) -> Run {
        let (result, notices, steps) = self.with_engine(hook, |engine| command.run(self, engine));
        Run { result, notices, steps }
    }

    /// Runs a command with no fault.
    pub(super) fn calmly(&self, command: Command) -> Run {
        self.run(command, |_| Ok(()))
    }

    #[track_caller]
    pub(super) fn must(&self, command: Command) {
        self.calmly(command).result.unwrap();
    }

    /// Whether `verify` finds nothing.
    pub(super) fn verifies(&self) -> bool {
        let verify = |engine: &Engine<'_>| skills::verify(engine, &self.place(), false);
        let (survey, ..) = self.with_engine(|step| panic!("`verify` does `{}`", step.op), verify);
        survey.is_ok_and(|survey| survey.finding().is_none())
    }

    /// The ids of the operations, newest first.
    pub(super) fn log(&self) -> Vec<u64> {
        skills::log(&self.place()).unwrap().operations.iter().map(|it| it.id).collect()
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let data = self.data.as_deref().map(Image::of).unwrap_or_default();
        Snapshot { top: Image::of(&self.top), data }
    }

    pub(super) fn restore(&self, snapshot: &Snapshot) {
        snapshot.top.restore(&self.top);
        snapshot.data.restore(self.data.as_ref().unwrap());
    }
}
