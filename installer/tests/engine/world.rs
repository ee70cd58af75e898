//! A throwaway home with two roots, and the commands that tests run in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use loopx_installer::bundled::{self, Build, EmbeddedFile, Request};
use loopx_installer::skills::{self, Selection};
use loopx_installer::{Engine, GenerationReport, Kept, Notice, Observer, Permit, Result, Root};
use loopx_manifests::readback::Owner;
use loopx_platform::{Disk, Interrupt, Op, RealDisk};
use tempfile::TempDir;

use crate::disk::{Ground, Hook, HookedDisk};
use crate::image::{Image, Node, delete, write};

/// The roots, under the home.
pub(crate) const MAIN: &str = ".agents/skills";
pub(crate) const OTHER: &str = ".codex/skills";
pub(crate) const LOCK: &str = ".loopx-workflow-skills.lock";
pub(crate) const EGO_LOCK: &str = ".loopx-ego-skill.lock";
/// The folder of bases, in the work folder. A base is written after the commit, and checked when it
/// is read.
pub(crate) const BASES: &str = "bases-v1";
pub(crate) const WORK: &str = ".loopx-work";

pub(crate) const GENTLY: Permit = Permit { force: false, adopt: false, merge: false };
pub(crate) const FORCE: Permit = Permit { force: true, adopt: false, merge: false };

pub(crate) struct World {
    pub(crate) ground: Ground,
    pub(crate) home: PathBuf,
    pub(crate) main: Root,
    pub(crate) other: Root,
    /// The source of skills. It lies outside the home, on an ordinary filesystem.
    pub(crate) pack: PathBuf,
    lower: Mutex<BTreeSet<PathBuf>>,
    _scratch: [TempDir; 2],
}

/// All that is on disk, and so outlives a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Snapshot {
    pub(crate) home: Image,
    lower: BTreeSet<PathBuf>,
}

/// What the roots hold, by each entry's path under the home.
pub(crate) type Entries = BTreeMap<String, Image>;

pub(crate) struct Run<T> {
    pub(crate) result: Result<T>,
    pub(crate) notices: Vec<Notice>,
    pub(crate) steps: usize,
}

/// What a command set aside.
pub(crate) type Done = Result<Vec<Kept>>;

#[derive(Default)]
struct Notices(Mutex<Vec<Notice>>);

impl Observer for Notices {
    fn notice(&self, notice: Notice) {
        self.0.lock().unwrap().push(notice);
    }
}

impl World {
    pub(crate) fn new(ground: Ground) -> Self {
        let (scratch, source) = (crate::medium::scratch(), crate::medium::ordinary_scratch());
        let top = loopx_platform::resolve(scratch.path()).unwrap();
        let home = top.join("home");
        fs_err::create_dir(&home).unwrap();
        let [main, other] = [MAIN, OTHER].map(|root| Root::new(&home.join(root)).unwrap());
        if ground == Ground::WorkInside {
            for root in [&main, &other] {
                write(&root.path().with_file_name(WORK), "in the way");
            }
        }
        Self {
            ground,
            home,
            main,
            other,
            pack: loopx_platform::resolve(source.path()).unwrap().join("pack"),
            lower: Mutex::default(),
            _scratch: [scratch, source],
        }
    }

    pub(crate) fn run<T>(
        &self,
        hook: impl Hook,
        command: impl FnOnce(&Engine<'_>) -> Result<T>,
    ) -> Run<T> {
        let (interrupt, notices) = (Interrupt::default(), Notices::default());
        let disk = HookedDisk {
            ground: self.ground,
            lower: &self.lower,
            interrupt: &interrupt,
            hook: Mutex::new((hook, 0)),
        };
        let result = command(&Engine {
            data_dir: Some(&self.home.join("data")),
            ..Engine::new(&disk, &notices, &interrupt)
        });
        Run {
            result,
            notices: notices.0.into_inner().unwrap(),
            steps: disk.hook.into_inner().unwrap().1,
        }
    }

    /// Runs a command with no fault.
    pub(crate) fn calmly<T>(&self, command: impl FnOnce(&Engine<'_>) -> Result<T>) -> Run<T> {
        self.run(|_| Ok(()), command)
    }

    #[track_caller]
    pub(crate) fn must<T>(&self, command: impl FnOnce(&Engine<'_>) -> Result<T>) -> T {
        self.calmly(command).result.unwrap()
    }

    /// Makes the pack hold these skills, each in the given version. Every version has a file
    /// that the others lack.
    pub(crate) fn publish(&self, skills: &[(&str, u32)]) {
        delete(&self.pack);
        for (name, version) in skills {
            let folder = self.pack.join(name);
            let text = format!("---\nname: {name}\ndescription: Version {version}.\n---\n");
            write(&folder.join("SKILL.md"), &text);
            fs_err::create_dir(folder.join("bin")).unwrap();
            let script = Op::Write {
                path: &folder.join(format!("bin/run{version}")),
                bytes: name.as_bytes(),
                executable: true,
            };
            RealDisk.apply(script).unwrap();
        }
    }

    /// Publishes these skills and adds them to the main root.
    #[track_caller]
    pub(crate) fn have(&self, skills: &[(&str, u32)]) {
        self.publish(skills);
        self.must(|engine| self.add(engine, GENTLY));
    }

    pub(crate) fn add(&self, engine: &Engine<'_>, permit: Permit) -> Done {
        Ok(skills::add(engine, &self.main, &self.pack, &[], permit)?.kept)
    }

    pub(crate) fn remove_all(&self, engine: &Engine<'_>, permit: Permit) -> Done {
        Ok(skills::remove(engine, &self.main, Selection::All, permit)?.kept)
    }

    pub(crate) fn rollback(&self, engine: &Engine<'_>) -> Done {
        Ok(skills::rollback(engine, &self.main)?.kept)
    }

    /// Installs the bundled skills in `root`, which retires them from the other one.
    pub(crate) fn install(&self, engine: &Engine<'_>, root: &Root, version: &'static str) -> Done {
        Ok(bundled::install(engine, &self.request(&build(version), root))?.kept)
    }

    pub(crate) fn request<'a>(&'a self, build: &'a Build, root: &'a Root) -> Request<'a> {
        Request {
            build,
            root,
            alternate: [&self.main, &self.other].into_iter().find(|it| *it != root),
            ego: None,
            aliases: None,
            owner: Owner::Cli,
            permit: GENTLY,
            cli_bin: None,
            host_surface: None,
        }
    }

    #[track_caller]
    pub(crate) fn prune(&self, root: &Root, all: bool) -> Vec<GenerationReport> {
        let pruned = self.must(|engine| skills::prune(engine, root, all));
        pruned.report.generations
    }

    /// A path in the main root.
    pub(crate) fn live(&self, path: &str) -> PathBuf {
        self.main.path().join(path)
    }

    /// The folder that holds the generations of `root`.
    pub(crate) fn work(&self, root: &Root) -> PathBuf {
        match self.ground {
            Ground::WorkInside => root.path().join(WORK),
            _ => root.path().with_file_name(WORK).join("skills"),
        }
    }

    pub(crate) fn generations(&self, root: &Root) -> BTreeSet<u64> {
        let found = fs_err::read_dir(self.work(root)).into_iter().flatten();
        found.filter_map(|entry| entry.unwrap().file_name().to_str()?.parse().ok()).collect()
    }

    /// On overlayfs, makes all that exists the lower layer, as building an image does.
    pub(crate) fn seal_layer(&self) {
        if self.ground == Ground::Overlay {
            let nodes = Image::of(&self.home).0.into_iter();
            let folders = nodes.filter(|(_, node)| *node == Node::Folder);
            *self.lower.lock().unwrap() = folders.map(|(name, _)| self.home.join(name)).collect();
        }
    }

    /// Deletes as the user would. What is made there next is not of the lower layer.
    pub(crate) fn delete(&self, path: &Path) {
        delete(path);
        let mut lower = self.lower.lock().unwrap();
        lower.retain(|folder| !folder.starts_with(path));
    }

    /// Whether a skill can be replaced without being missing for a moment.
    pub(crate) fn exchanges(&self) -> bool {
        let (a, b) = (self.home.with_file_name("a"), self.home.with_file_name("b"));
        write(&a, "");
        write(&b, "");
        matches!(self.ground, Ground::Plain | Ground::WorkInside)
            && RealDisk.apply(Op::Exchange(&a, &b)).is_ok()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot { home: Image::of(&self.home), lower: self.lower.lock().unwrap().clone() }
    }

    pub(crate) fn restore(&self, snapshot: &Snapshot) {
        snapshot.home.restore(&self.home);
        self.lower.lock().unwrap().clone_from(&snapshot.lower);
    }

    pub(crate) fn entries(&self) -> Entries {
        self.snapshot().entries()
    }
}

/// A build with one bundled skill.
pub(crate) fn build(version: &'static str) -> Build {
    let files = &[EmbeddedFile {
        path: "guide/SKILL.md",
        bytes: b"---\nname: guide\ndescription: Guides.\n---\n",
        executable: false,
    }];
    Build { version, revision: None, dirty: None, files }
}

impl Snapshot {
    /// The roots' entries, without the lock, the work folder and the time of the install.
    pub(crate) fn entries(&self) -> Entries {
        let mut entries = Entries::new();
        for (path, node) in &self.home.0 {
            let Some((root, name, inner)) = locate(path) else {
                continue;
            };
            if [LOCK, EGO_LOCK, WORK].contains(&name) {
                continue;
            }
            let mut node = node.clone();
            if let Node::File { text, .. } = &mut node
                && name == loopx_manifests::readback::MANIFEST_FILE
            {
                let undated = text.lines().filter(|line| !line.contains("installed_at"));
                *text = undated.collect();
            }
            let entry = entries.entry(format!("{root}/{name}")).or_default();
            entry.0.insert(inner.to_owned(), node);
        }
        entries
    }

    /// The paths in our work folders that a host which scans deeply would take for skills.
    pub(crate) fn exposed(&self) -> Vec<&str> {
        let exposed = self.home.0.iter().filter(|(path, node)| {
            locate(path).is_some_and(|(_, name, _)| name == WORK)
                && (matches!(node, Node::Link(_)) || Path::new(path).ends_with("SKILL.md"))
        });
        exposed.map(|(path, _)| path.as_str()).collect()
    }
}

/// Splits a path under the home into its root, its entry and the rest.
pub(crate) fn locate(path: &str) -> Option<(&'static str, &str, &str)> {
    [MAIN, OTHER].into_iter().find_map(|root| {
        let rest = path.strip_prefix(root)?.strip_prefix('/')?;
        let (name, inner) = rest.split_once('/').unwrap_or((rest, ""));
        Some((root, name, inner))
    })
}
