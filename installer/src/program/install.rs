//! Installing the running binary.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use loopx_manifests::CliName;
use loopx_manifests::journal::Action;
use loopx_manifests::receipt::{self, Receipt, Release, Source};
use loopx_platform::user_path;

use super::launcher::{ADOPTED, CANARY, DEFAULT, Launcher, binary_name};
use super::profile::{PathLine, Profile};
use super::{is_intact, join, missing, read_back, read_receipt, retire};
use crate::bundled::{self, Build, Installed, Request};
use crate::engine::{Change, Plan, RootPlan};
use crate::ownership::prune::vacate;
use crate::ownership::state::RootState;
use crate::tree::{Content, Data, Found, Seen, WantedFile, WantedTree, hash_file};
use crate::{Engine, Error, Outcome, Result, Root};

/// How many releases are kept: the current one, and those that a rollback can reach.
const KEPT_RELEASES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The binary becomes `loopx`.
    Default,
    /// As `Default`, but the launcher itself asked, so it may be replaced even if it is unknown.
    Update,
    /// The binary is a trial build, and leaves `loopx` alone.
    Canary { has_launcher: bool },
}

#[derive(Debug)]
pub struct Setup<'a> {
    pub build: &'a Build,
    pub binary: &'a Path,
    pub bin_dir: &'a Path,
    /// Where releases are kept, unless the receipt names a folder already.
    pub releases_dir: &'a Path,
    pub role: Role,
    /// Replace a launcher that is not ours, and keep it.
    pub adopt: bool,
    /// Where updates come from. `None` keeps what the receipt says.
    pub source: Option<Source>,
    pub manages_skills: bool,
    /// The first root of `skills`, if that is the default and not one that the user named.
    pub default_skills_dir: Option<&'a Path>,
    pub path_line: Option<PathLine>,
    pub add_to_user_path: bool,
    pub skills: &'a [Request<'a>],
}

#[derive(Clone, Debug)]
pub struct Deployed {
    pub release: Release,
    /// The release that the launcher ran before.
    pub previous: Option<Release>,
    /// The launcher, or the release's own binary where there is none.
    pub launcher: PathBuf,
    /// Where a program that had the launcher's name now is.
    pub adopted: Option<PathBuf>,
    pub launcher_changed: bool,
    /// The profile that has the `PATH` line, and whether this run added it.
    pub profile: Option<(PathBuf, bool)>,
    /// The result of each request in [`Setup::skills`].
    pub roots: Vec<Installed>,
}

struct Planner<'a> {
    setup: &'a Setup<'a>,
    bin: Root,
    releases: Root,
    binary: WantedFile,
    release: Release,
    /// The paths that this install creates. They are noted first, since locking makes folders.
    created: BTreeSet<PathBuf>,
    adds_user_path: bool,
}

pub fn install(engine: &Engine<'_>, setup: &Setup<'_>) -> Result<Outcome<Deployed>> {
    let planner = Planner::new(engine, setup)?;
    let requests: Vec<_> = setup.skills.iter().map(|request| planner.bind(request)).collect();
    let profile_root =
        setup.path_line.as_ref().and_then(|wanted| Some(Profile::open(&wanted.profile)?.root));
    let mut roots: Vec<_> = requests.iter().flat_map(Request::roots).collect();
    roots.extend(
        [planner.bin.clone(), planner.releases.clone()].into_iter().chain(profile_root.clone()),
    );
    let outcome = engine.run_then(
        &roots.iter().collect::<Vec<_>>(),
        |failures| {
            let (plan, deployed) = planner.plan(engine)?;
            let (plan, skills) = join(engine, plan, &requests, failures, bundled::install::plan)?;
            Ok((plan, (deployed, skills)))
        },
        |(deployed, skills)| {
            Ok(Deployed { roots: read_back(engine, skills, &requests)?, ..deployed })
        },
    );
    if let Some(root) = profile_root
        .filter(|root| !engine.dry_run && ![&planner.bin, &planner.releases].contains(&root))
        && let Err(error) = vacate(engine, &root, &[])
    {
        engine.observer.warn(format!("`{}` is left to tidy up: {error}", root.path().display()));
    }
    if planner.adds_user_path && !engine.dry_run && outcome.is_ok() {
        user_path::set(planner.bin.path(), true)?;
    }
    outcome
}

impl<'a> Planner<'a> {
    fn new(engine: &Engine<'_>, setup: &'a Setup<'a>) -> Result<Self> {
        let mut record = hash_file(setup.binary, |_| {})?;
        record.executable = true;
        let (path, size) = (setup.binary.to_owned(), fs_err::metadata(setup.binary)?.len());
        let id = format!("{}-{:.12}", setup.build.version, record.sha256.to_string());
        let release = Release {
            id: id.parse().map_err(io::Error::other)?,
            version: setup.build.version.into(),
            sha256: record.sha256,
        };
        let bin = Root::for_program(setup.bin_dir)?;
        let recorded = super::receipt(bin.path())?.map(|receipt| receipt.releases_dir);
        let releases = Root::for_program(recorded.as_deref().unwrap_or(setup.releases_dir))?;

        let journals = engine.data_dir.map(|data| data.join(crate::engine::JOURNALS));
        let skills = setup.skills.iter().flat_map(|request| {
            [request.root]
                .into_iter()
                .chain(request.aliases.filter(|aliases| aliases.create).map(|aliases| aliases.root))
        });
        let places = skills
            .chain([&bin, &releases])
            .map(Root::path)
            .chain(journals.as_deref())
            .chain(setup.path_line.as_ref().map(|wanted| &*wanted.profile));
        let created = places.flat_map(missing).filter(|path| path.to_str().is_some()).collect();
        let adds_user_path = setup.add_to_user_path && !user_path::contains(bin.path())?;
        Ok(Self {
            setup,
            bin,
            releases,
            binary: WantedFile { data: Data::File { path, size }, record },
            release,
            created,
            adds_user_path,
        })
    }

    fn release_binary(&self) -> PathBuf {
        self.releases.path().join(self.release.id.as_str()).join(binary_name())
    }

    /// A canary's skills call the canary, until the default program installs over them.
    fn bind(&self, request: &Request<'a>) -> Request<'a> {
        let calls_canary = |name: CliName| {
            name.as_str() == CANARY || Path::new(name.as_str()).starts_with(self.releases.path())
        };
        let remembered =
            || RootState::read(request.root).ok()?.ledger.valid()?.entry.cli_bin.clone();
        let command = match self.setup.role {
            Role::Canary { has_launcher: true } => Some(CANARY.to_owned()),
            Role::Canary { has_launcher: false } => {
                Some(self.release_binary().display().to_string())
            }
            Role::Default | Role::Update => {
                remembered().is_some_and(calls_canary).then(|| DEFAULT.to_owned())
            }
        };
        Request { cli_bin: command.and_then(|command| command.parse().ok()), ..request.clone() }
    }

    fn plan(&self, engine: &Engine<'_>) -> Result<(Plan, Deployed)> {
        let file = read_receipt(self.bin.path())?;
        let old =
            file.get()?.cloned().unwrap_or_else(|| Receipt::new(self.releases.path().to_owned()));
        let (mut new, previous) = self.next_receipt(&old);
        let mut deployed = Deployed {
            release: self.release.clone(),
            previous,
            launcher: self.release_binary(),
            adopted: None,
            launcher_changed: false,
            profile: None,
            roots: Vec::new(),
        };

        let (mut in_bin, mut guards) = (Vec::new(), Vec::new());
        let stem = match self.setup.role {
            Role::Default | Role::Update => Some(DEFAULT),
            Role::Canary { has_launcher } => has_launcher.then_some(CANARY),
        };
        if let Some(stem) = stem {
            let launcher = Launcher::at(&self.bin, stem)?;
            launcher.path().clone_into(&mut deployed.launcher);
            if !launcher.is_runnable_copy_of(&self.binary) {
                deployed.adopted = self.replace(&launcher, stem, &old, &mut in_bin)?;
                guards.push(launcher.guard(self.release.sha256, engine.interrupt.clone()));
            }
        }
        deployed.launcher_changed = !in_bin.is_empty();
        let action = if deployed.launcher_changed { Action::Release } else { Action::Install };

        let mut in_profile = None;
        if let Some((PathLine { profile, line }, opened)) = self
            .setup
            .path_line
            .as_ref()
            .and_then(|wanted| Some((wanted, Profile::open(&wanted.profile)?)))
        {
            let (change, text) = opened.add(line).unzip();
            new.profiles.extend(text.map(|text| (profile.clone(), text)));
            deployed.profile = Some((profile.clone(), change.is_some()));
            in_profile = change;
        }
        let in_releases = self.releases_changes(&old, &new)?;
        if file.valid() != Some(&new) {
            new.created.extend(self.created.iter().cloned());
            in_bin.push(file.rewrite(receipt::FILE_NAME, Some(&new), false)?);
        }
        let mut plan = Plan::new(
            action,
            [RootPlan::new(&self.releases, in_releases), RootPlan::new(&self.bin, in_bin)]
                .into_iter()
                .chain(in_profile),
        );
        plan.attachments.extend(guards);
        Ok((plan, deployed))
    }

    /// The receipt after this install, and the release that it replaces.
    fn next_receipt(&self, old: &Receipt) -> (Receipt, Option<Release>) {
        let (setup, mut new) = (self.setup, old.clone());
        let previous = match setup.role {
            Role::Default | Role::Update => {
                new.releases.retain(|release| *release != self.release);
                new.releases.insert(0, self.release.clone());
                new.releases.truncate(KEPT_RELEASES);
                new.source = setup.source.clone().unwrap_or(new.source);
                new.manages_skills |= setup.manages_skills;
                new.default_skills_dir =
                    setup.default_skills_dir.map(Path::to_owned).or(new.default_skills_dir);
                old.releases.first().cloned()
            }
            Role::Canary { .. } => new.canary.replace(self.release.clone()),
        };
        new.on_user_path |= self.adds_user_path;
        if setup.role != Role::Update {
            new.skills_dirs
                .extend(setup.skills.iter().map(|request| request.root.path().to_owned()));
        }
        (new, previous)
    }

    /// Plans the launcher's replacement. Returns where another program of its name is kept.
    fn replace(
        &self,
        launcher: &Launcher,
        stem: &str,
        receipt: &Receipt,
        changes: &mut Vec<Change>,
    ) -> Result<Option<PathBuf>> {
        let content = Some(Content::File(self.binary.clone()));
        let is_ours =
            !launcher.exists() || launcher.is_in(receipt) || launcher.is(self.release.sha256);
        let asked_itself = self.setup.role == Role::Update && !receipt.releases.is_empty();
        if !is_ours && !self.setup.adopt && !asked_itself {
            return Err(Error::ForeignLauncher(launcher.path().to_owned()));
        }
        let aside = Launcher::at(&self.bin, &format!("{stem}{ADOPTED}"))?;
        let stays_beside = !is_ours && !asked_itself && !aside.exists();
        changes.extend(stays_beside.then(|| aside.becoming(Some(launcher.copy()), false)));
        changes.push(launcher.becoming(content, !is_ours && !stays_beside));
        Ok(stays_beside.then(|| aside.path().to_owned()))
    }

    fn releases_changes(&self, old: &Receipt, new: &Receipt) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let seen = Seen::at(&self.releases.real().join(self.release.id.as_str()))?;
        if !is_intact(&self.release, &seen) {
            let name = binary_name().parse().map_err(io::Error::other)?;
            let tree =
                WantedTree { files: [(name, self.binary.clone())].into(), ..WantedTree::default() };
            let keep = seen.found != Found::Nothing;
            let (name, content) = (self.release.id.clone(), Some(Content::Tree(tree)));
            changes.push(Change { name, seen, content, keep });
        }
        for dropped in
            old.all_releases().filter(|&release| new.all_releases().all(|kept| kept != release))
        {
            changes.extend(retire(&self.releases, dropped)?);
        }
        Ok(changes)
    }
}
