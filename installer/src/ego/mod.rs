//! Ego's browser skill: a managed copy with our policy, in place of Ego's link to its bundle.
//!
//! This is a planner. Its changes join the transaction of the bundled skills, and nothing that
//! goes wrong here holds those back. Ego's own files are only ever read.

mod copy;
mod digest;
mod entry;
mod plan;
mod report;
mod vendor;

use std::path::{Path, PathBuf};

use loopx_manifests::SkillId;
use loopx_manifests::journal::Action;

pub use crate::released::inspect_ego as inspect;
pub(crate) use copy::is_managed;
pub(crate) use plan::MUTEX_FILE;
pub use report::{NextStep, Report, Status};

use crate::engine::{FailedAttempt, Plan, RootPlan};
use crate::ownership::CodexRoots;
use crate::{Engine, Root};

pub const SKILL: &str = "ego-browser";

/// What a run on the bundled skills asks of Ego's skill.
#[derive(Clone)]
pub(crate) struct Request<'a> {
    /// `None` leaves Ego's skill alone.
    pub(crate) scope: Option<&'a Scope>,
    /// The root of the bundled skills, and their names.
    pub(crate) root: &'a Root,
    pub(crate) bundled: Vec<SkillId>,
    /// The version of loopx, for the copy's marker.
    pub(crate) version: &'a str,
    pub(crate) force: bool,
}

/// Where a run may look for Ego's skill, and change it.
#[derive(Clone, Debug)]
pub struct Scope {
    home: PathBuf,
    root: Root,
    /// `~/.agents/skills`, where `root` is the personal one. Any other root stands alone.
    shared: Option<Root>,
}

impl Scope {
    /// The scope of a run on `root`. Unless the user `named` that root, it is the personal scope,
    /// wherever the bundled skills live.
    pub fn new(home: &Path, codex: &CodexRoots, root: &Root, named: bool) -> Self {
        let open = |path: &Option<PathBuf>| Root::new(path.as_ref()?).ok();
        match open(&codex.own).filter(|own| own == root || !named) {
            Some(own) => Self { home: home.to_owned(), root: own, shared: open(&codex.shared) },
            None => Self { home: home.to_owned(), root: root.clone(), shared: None },
        }
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    fn vendor(&self) -> PathBuf {
        vendor_link(&self.home)
    }

    /// The roots in which an earlier run may have left Ego's entries half changed.
    pub fn roots(&self) -> Vec<Root> {
        let mut roots: Vec<_> = [&self.root].into_iter().chain(&self.shared).cloned().collect();
        let linked: Vec<_> = roots.iter().filter_map(|root| entry::leads_to(self, root)).collect();
        roots.extend(linked.iter().filter_map(|path| Root::new(path.parent()?).ok()));
        roots
    }
}

/// Ego's stable link to the skill in its bundle.
fn vendor_link(home: &Path) -> PathBuf {
    [".local", "share", "ego", "ego-skills"]
        .iter()
        .fold(home.to_owned(), |path, name| path.join(name))
}

/// Whether `root` lies in Ego's own files, as it does where one names Ego's entry by mistake.
pub fn is_in_bundle(home: &Path, root: &Root) -> bool {
    loopx_platform::resolve(&vendor_link(home)).is_ok_and(|bundle| root.real().starts_with(bundle))
}

/// The plan of `parts` and of Ego's changes together.
pub(crate) fn join(
    engine: &Engine<'_>,
    request: &Request<'_>,
    action: Action,
    parts: Vec<RootPlan>,
    failures: &[FailedAttempt],
) -> (Plan, Report) {
    let (work, report) = plan::decide(engine, request, action, failures);
    let mut plan = Plan::new(action, work.parts.into_iter().chain(parts));
    plan.attachments.extend(work.attachments);
    (plan, report)
}

/// What an install would do with Ego's skill. Takes no lock and writes nothing.
pub(crate) fn preview(engine: &Engine<'_>, request: &Request<'_>) -> Report {
    plan::decide(&Engine { dry_run: true, ..*engine }, request, Action::Install, &[]).1
}

/// Reads a refresh back, since the user may have changed what was published already.
pub(crate) fn confirm(engine: &Engine<'_>, request: &Request<'_>, planned: Report) -> Report {
    if planned.status != Status::Refreshed {
        return planned;
    }
    let real = |path: &Option<PathBuf>| loopx_platform::resolve(path.as_ref()?).ok();
    let now = preview(engine, &Request { force: false, ..request.clone() });
    match (now.status, &planned.alias_path) {
        (Status::Unchanged, Some(alias)) if real(&planned.alias_path) != real(&planned.path) => {
            Report::raced(alias, true, false)
        }
        (Status::Unchanged, _) => planned,
        _ => now,
    }
}
