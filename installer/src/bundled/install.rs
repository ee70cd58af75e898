//! Installing the bundled skills, and asking whether that is needed.

use std::path::PathBuf;

use loopx_manifests::journal::Action;
use loopx_manifests::ledger::{EntrySettings, Origin};
use loopx_manifests::readback::{Manifest, Owner};
use loopx_manifests::{CliName, HostSurface, SkillId, skill_file};
use serde::Serialize;

use super::aliases::{self, AliasRequest, Attempt};
use super::readback::{self, Readback};
use super::{Aliases, Build, ENTRY_SKILL, Reconciliation, reconcile};
use crate::engine::{Attachment, Plan};
use crate::ownership::planner::{ManifestPlan, RootPlanner};
use crate::ownership::report;
use crate::ownership::state::{Ownership, RootState};
use crate::{Engine, Error, Outcome, Permit, Result, Root, SkillReport, Status, ego};

#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub build: &'a Build,
    pub root: &'a Root,
    /// The other root that Codex scans, where `root` is one of its two.
    pub alternate: Option<&'a Root>,
    /// Where to look for Ego's skill. `None` leaves it alone.
    pub ego: Option<&'a ego::Scope>,
    /// The root of a host that does not scan `root`, and reaches the skills through links or
    /// copies. Where it is `root` itself and holds those, the run is about them and their source.
    pub aliases: Option<Aliases<'a>>,
    pub owner: Owner,
    pub permit: Permit,
    /// The command that the skills call. `None` keeps what the last install used.
    pub cli_bin: Option<CliName>,
    /// The host that the entry skill is bound to. `None` keeps it, and `Some(None)` unbinds it.
    pub host_surface: Option<Option<HostSurface>>,
}

#[derive(Clone, Debug)]
pub struct Installed {
    pub settings: EntrySettings,
    /// The root's skills, and then each alias that is edited or that the run is about.
    pub skills: Vec<SkillReport>,
    pub reconciliation: Reconciliation,
    /// The root as read back after the install; in a dry run, as it is now.
    pub readback: Readback,
    /// Whether the plan changes anything in the root.
    pub had_work: bool,
    pub ego: ego::Report,
    /// The links and copies that were written for another host.
    pub aliases: Vec<PathBuf>,
    /// The copies among `aliases`.
    pub copies: Vec<PathBuf>,
    /// The Python package's slash commands, which stay in place of ours until they are adopted.
    unadopted: Vec<SkillReport>,
}

/// The generated skill.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub skill_id: SkillId,
    pub path: PathBuf,
    pub status: Status,
    /// The status of `agents/openai.yaml`, which only an unbound entry has. It equals `status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata_status: Option<Status>,
}

impl Installed {
    pub fn entry(&self) -> Option<Entry> {
        let skill = self.skills.iter().find(|skill| skill.name.as_str() == ENTRY_SKILL)?;
        Some(Entry {
            skill_id: skill.name.clone(),
            path: skill.path.join(skill_file::FILE_NAME),
            status: skill.status,
            metadata_status: self.settings.host_surface.is_none().then_some(skill.status),
        })
    }

    /// The failure to report where a skill had to stay as it was.
    pub fn problem(&self) -> Option<Error> {
        // An edited skill that only the Python package ships is in nobody's way.
        let ours = self
            .skills
            .iter()
            .filter(|skill| self.readback.expects(&skill.name) || !skill.files.is_empty());
        self.needs_adoption().or_else(|| report::preserved(ours))
    }

    fn needs_adoption(&self) -> Option<Error> {
        Some(Error::ReferenceInstall(self.unadopted.first()?.path.clone()))
    }
}

impl Request<'_> {
    pub(crate) fn for_ego(&self) -> ego::Request<'_> {
        let Self { build, root, ego: scope, permit: Permit { force, .. }, .. } = *self;
        let bundled = build.skill_ids().into_iter().collect();
        ego::Request { scope, root, bundled, version: build.version, force }
    }

    /// The roots in which an earlier run of this request may have stopped half way.
    pub(crate) fn roots(&self) -> Vec<Root> {
        let mut roots = self.ego.map(ego::Scope::roots).unwrap_or_default();
        roots.extend(self.alternate.cloned());
        roots.extend(aliases::source(self));
        roots.retain(reconcile::is_open);
        roots.push(self.root.clone());
        roots
    }
}

pub fn install(engine: &Engine<'_>, request: &Request<'_>) -> Result<Outcome<Installed>> {
    let roots = request.roots();
    engine.run_then(
        &roots.iter().collect::<Vec<_>>(),
        |failures| plan(engine, request, Attempt { failures, earlier: None }),
        |read_back| read_back(engine, request),
    )
}

#[derive(Debug)]
pub struct Inspection {
    pub readback: Readback,
    /// What an install would do, or why it would be refused.
    pub preview: Result<Installed>,
    pub ego: ego::Report,
}

impl Inspection {
    /// Why an install is required, if it is.
    pub fn need(&self) -> Option<String> {
        match &self.preview {
            _ if !self.readback.ready => Some(self.readback.reason.clone()),
            Err(refusal) => Some(refusal.to_string()),
            Ok(preview) if preview.had_work || preview.problem().is_some() => {
                Some("what is installed differs from what this run would write".into())
            }
            Ok(_) if self.ego.status == ego::Status::WouldRefresh => Some(self.ego.reason.clone()),
            Ok(preview) if preview.reconciliation.would_retire.is_empty() => None,
            Ok(_) => Some("Codex would list the bundled skills twice".into()),
        }
    }
}

/// Finds out whether an install is needed. Takes no lock and writes nothing.
pub fn inspect(engine: &Engine<'_>, request: &Request<'_>) -> Result<Inspection> {
    let preview =
        install(&Engine { dry_run: true, ..*engine }, request).map(|outcome| outcome.report);
    let (readback, ego) = match &preview {
        Ok(preview) => (preview.readback.clone(), preview.ego.clone()),
        Err(_) => (readback::of_request(request)?, ego::preview(engine, &request.for_ego())),
    };
    let preview = preview.and_then(|preview| preview.needs_adoption().map_or(Ok(preview), Err));
    Ok(Inspection { readback, preview, ego })
}

/// Gives the result of an install once that has been carried out, and can be read back.
pub(crate) type Planned = Box<dyn FnOnce(&Engine<'_>, &Request<'_>) -> Result<Installed>>;

pub(crate) fn plan(
    engine: &Engine<'_>,
    request: &Request<'_>,
    attempt: Attempt<'_>,
) -> Result<(Plan, Planned)> {
    // Settings for this host must not reach the hosts that read the source.
    let has_settings = request.cli_bin.is_some() || request.host_surface.is_some();
    let Some(source) = aliases::source(request).filter(|_| !has_settings) else {
        return plan_root(engine, request, None, attempt);
    };
    let aliases = Some(Aliases { root: request.root, create: true });
    let of_source = Request { root: &source, alternate: None, aliases, ..request.clone() };
    let (plan, planned) = plan_root(engine, &of_source, Some(request.root), attempt)?;
    Ok((plan.anchored_at(request.root), planned))
}

/// `named` is the aliases' root, where the user named that and not the request's.
fn plan_root(
    engine: &Engine<'_>,
    request: &Request<'_>,
    named: Option<&Root>,
    attempt: Attempt<'_>,
) -> Result<(Plan, Planned)> {
    let Request { build, root, alternate, permit, .. } = *request;
    let state = RootState::read(root)?;
    let mut planner = RootPlanner::new(&state, permit, engine.dry_run)?;
    let mut dropped = state.python_skills();
    if !dropped.is_empty() && !permit.adopt {
        return Err(Error::ReferenceInstall(root.path().to_owned()));
    }
    let settings = settings(request, &planner);
    aliases::take_over_copies(request, &mut planner);
    // Markers name their owner, and a change of owner alone is no reason to rewrite them.
    let current = state
        .manifest
        .valid()
        .filter(|manifest| manifest.is_ours() && manifest.loopx_version == build.version);
    let owner = current.and_then(Manifest::owner).unwrap_or(request.owner);
    let trees = build.trees(owner, &settings);

    dropped.extend(planner.ledger.bundled().map(|(id, _)| id.clone()));
    dropped.retain(|id| !trees.contains_key(id));
    dropped.sort();
    dropped.dedup();
    let mut unadopted = Vec::new();
    for (entry, tree) in state.examine_all(trees.keys())?.into_iter().zip(trees.values()) {
        let entry = entry.under_bundled_name(&state);
        if !permit.adopt && matches!(entry.ownership(), Ownership::Python { .. }) {
            let (path, status) = (state.path(&entry.id), Status::PreservedUnmanaged);
            unadopted.push(SkillReport::new(entry.id, status, path));
        } else {
            planner.put(entry, &Origin::Bundled, tree)?;
        }
    }
    state
        .examine_all(&dropped)?
        .into_iter()
        .try_for_each(|entry| planner.remove(entry).map(drop))?;
    planner.ledger.entry = settings.clone();

    let now = format!("{:.0}", jiff::Timestamp::now());
    let manifest = Manifest::new(owner, build.version, build.source(), now);
    let (part, mut skills) = planner.finish(ManifestPlan::Replace(Box::new(manifest)))?;
    skills.extend(unadopted.iter().cloned());
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    let (retirement, mut reconciliation) = reconcile::plan(engine, root, alternate, &skills);
    named.unwrap_or(root).path().clone_into(&mut reconciliation.target_root);
    let wanted = AliasRequest { skills: &skills, trees: &trees, is_named: named.is_some() };
    let work = aliases::plan(engine, request, &wanted, attempt)?;
    let changes_aliases = work.changes_anything();
    let had_work = !part.changes.is_empty() || changes_aliases;
    let parts = [part].into_iter().chain(work.part).chain(retirement).collect();
    let (mut plan, ego) =
        ego::join(engine, &request.for_ego(), Action::Install, parts, attempt.failures);
    plan.attachments.extend(work.new_links.into_iter().map(Attachment::Optional));
    if changes_aliases && named.is_none() {
        plan = plan.anchored_at(root);
    }
    skills.extend(work.reports);
    let (aliases, copies) = (work.written, work.copies);
    let read_back = move |engine: &Engine<'_>, request: &Request<'_>| {
        let readback = readback::of_request(request)?;
        let ego = ego::confirm(engine, &request.for_ego(), ego);
        Ok(Installed {
            settings,
            skills,
            reconciliation,
            readback,
            had_work,
            ego,
            aliases,
            copies,
            unadopted,
        })
    };
    Ok((plan, Box::new(read_back)))
}

/// The settings asked for, else those remembered. Skills that move from the alternate root bring
/// its settings along.
fn settings(request: &Request<'_>, planner: &RootPlanner<'_>) -> EntrySettings {
    let moving = request.alternate.filter(|_| planner.ledger.bundled().next().is_none());
    let brought =
        moving.and_then(|root| Some(RootState::read(root).ok()?.ledger.valid()?.entry.clone()));
    let remembered = brought.unwrap_or_else(|| planner.ledger.entry.clone());
    EntrySettings {
        cli_bin: request
            .cli_bin
            .clone()
            .or(remembered.cli_bin)
            .filter(|name| name.as_str() != "loopx"),
        host_surface: request.host_surface.unwrap_or(remembered.host_surface),
    }
}
