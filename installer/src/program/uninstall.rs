//! Taking back what an install added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::{Origin, SkillRecord};
use loopx_manifests::receipt::{self, Receipt};
use loopx_platform::{Op, user_path};
use serde::Serialize;

use super::launcher::{ADOPTED, CANARY, DEFAULT, Launcher};
use super::profile::Profile;
use super::{join, read_receipt, retire};
use crate::bundled::{self, Request, Uninstalled};
use crate::engine::{JOURNALS, Plan, RootPlan};
use crate::ownership::links;
use crate::ownership::prune::vacate;
use crate::ownership::state::RootState;
use crate::tree::{hash_file, walk};
use crate::{Engine, Error, Outcome, Result, Root, ego};

#[derive(Clone, Debug)]
pub struct Removed {
    /// Launchers and release folders.
    pub removed: Vec<PathBuf>,
    /// The profiles that lost our line.
    pub profiles: Vec<PathBuf>,
    /// Programs that have their names back.
    pub restored: Vec<PathBuf>,
    pub left: Vec<Leftover>,
    /// The result of each request for bundled skills.
    pub roots: Vec<Uninstalled>,
}

/// Something that the uninstall leaves behind.
#[derive(Clone, Debug, Serialize)]
pub struct Leftover {
    pub path: PathBuf,
    pub reason: &'static str,
}

impl Removed {
    fn leave(&mut self, path: impl Into<PathBuf>, reason: &'static str) {
        self.left.push(Leftover { path: path.into(), reason });
    }
}

/// Removes the program. A copy of the `running` binary counts as ours, even one made by hand.
pub fn uninstall(
    engine: &Engine<'_>,
    bin_dir: &Path,
    running: &Path,
    skills: &[Request<'_>],
) -> Result<Outcome<Removed>> {
    let bin = Root::for_program(bin_dir)?;
    let mut roots: Vec<_> = skills.iter().flat_map(Request::roots).collect();
    roots.push(bin.clone());
    let planner = |failures: &[_]| {
        let (plan, receipt, removed) = plan(&bin, running)?;
        let (plan, roots) = join(engine, plan, skills, failures, bundled::uninstall::plan)?;
        let touched: Vec<_> = plan.roots.iter().map(|part| part.root.clone()).collect();
        Ok((plan, (receipt, touched, Removed { roots, ..removed })))
    };
    engine.run_then(&roots.iter().collect::<Vec<_>>(), planner, Ok)?.map(
        |(receipt, touched, mut removed)| {
            let reports = removed.roots.iter().flat_map(|root| &root.skills);
            let edited = reports.filter(|skill| skill.status.is_preserved());
            for path in edited.map(|skill| skill.path.clone()).collect::<Vec<_>>() {
                removed.leave(path, "you have edited this skill");
            }
            let is_handled = |path: &PathBuf| {
                Root::new(path).is_ok_and(|root| skills.iter().any(|request| *request.root == root))
            };
            for elsewhere in receipt
                .skills_dirs
                .iter()
                .filter(|path| !is_handled(path) && bundled::is_installed(path))
            {
                removed.leave(elsewhere, "a project's skills may be committed");
            }
            if !engine.dry_run {
                tidy(engine, &receipt, &bin, &touched, &mut removed)?;
            }
            Ok(removed)
        },
    )
}

fn plan(bin: &Root, running: &Path) -> Result<(Plan, Receipt, Removed)> {
    let file = read_receipt(bin.path())?;
    let receipt = file.get()?.ok_or_else(|| Error::NoReceipt(bin.path().to_owned()))?.clone();
    let mut report = Removed {
        removed: Vec::new(),
        profiles: Vec::new(),
        restored: Vec::new(),
        left: Vec::new(),
        roots: Vec::new(),
    };
    let running = hash_file(running, |_| {})?.sha256;

    let mut in_bin = Vec::new();
    for stem in [DEFAULT, CANARY] {
        let (launcher, aside) =
            (Launcher::at(bin, stem)?, Launcher::at(bin, &format!("{stem}{ADOPTED}"))?);
        let is_ours = launcher.is_in(&receipt) || launcher.is(running);
        if launcher.exists() && !is_ours {
            report.leave(launcher.path(), "it is another program");
        } else if aside.exists() {
            in_bin.extend([
                launcher.becoming(Some(aside.copy()), false),
                aside.becoming(None, false),
            ]);
            report.restored.push(launcher.path().to_owned());
        } else if is_ours {
            in_bin.push(launcher.becoming(None, false));
            report.removed.push(launcher.path().to_owned());
        }
    }
    in_bin.push(file.rewrite(receipt::FILE_NAME, None, false)?);

    let releases = Root::for_program(&receipt.releases_dir)?;
    let mut in_releases = Vec::new();
    for (id, release) in
        receipt.all_releases().map(|release| (&release.id, release)).collect::<BTreeMap<_, _>>()
    {
        if let Some(change) = retire(&releases, release)? {
            in_releases.push(change);
            report.removed.push(releases.path().join(id.as_str()));
        }
    }
    let mut parts = vec![RootPlan::new(&releases, in_releases), RootPlan::new(bin, in_bin)];
    for (path, text) in &receipt.profiles {
        match Profile::open(path) {
            Some(profile) => {
                let change = profile.remove(text, receipt.created.contains(path));
                report.profiles.extend(change.as_ref().map(|_| path.clone()));
                parts.extend(change);
            }
            None => report.leave(path, "it has our `PATH` line, and cannot be written"),
        }
    }
    Ok((Plan::new(Action::Release, parts), receipt, report))
}

/// Removes the backups, locks and empty folders that only the install needed.
fn tidy(
    engine: &Engine<'_>,
    receipt: &Receipt,
    bin: &Root,
    touched: &[Root],
    report: &mut Removed,
) -> Result<()> {
    if receipt.on_user_path {
        user_path::set(bin.path(), false)?;
    }
    // What a killed update had unpacked.
    engine.disk.apply(Op::Remove(&receipt.releases_dir.join(super::update::WORK_FOLDER)))?;
    if let Some(data) = engine.data_dir {
        engine.disk.apply(Op::Remove(&data.join(crate::source::CACHE_FOLDER)))?;
    }
    for root in touched {
        let ledger = RootState::read(root)?.ledger;
        let is_added = |skill: &SkillRecord| {
            skill.origin != Origin::Bundled && links::original(root, skill).is_none()
        };
        if ledger.valid().is_some_and(|ledger| ledger.skills.values().any(is_added)) {
            report.leave(
                root.path(),
                "it holds skills that you added, with their install record and backups",
            );
            continue;
        }
        for generation in vacate(engine, root, &[ego::MUTEX_FILE])? {
            report.leave(generation, "this backup holds your files, or a program that is running");
        }
    }
    let data = engine.data_dir.into_iter().flat_map(|data| [data.join(JOURNALS), data.to_owned()]);
    let mut folders: Vec<_> = receipt.created.iter().cloned().chain(data).collect();
    folders.sort();
    for folder in folders.iter().rev() {
        // It stays where it is not empty.
        let _ = engine.disk.apply(Op::RemoveDir(folder));
    }
    if let Some(data) =
        engine.data_dir.filter(|data| walk::names(data).is_ok_and(|names| !names.is_empty()))
    {
        report.leave(data, "it holds your goals, or the history of a skills folder that stays");
    }
    Ok(())
}
