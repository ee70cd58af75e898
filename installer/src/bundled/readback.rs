//! Reading an install back from disk, and judging it against its manifest and this build.

use std::path::PathBuf;

use loopx_manifests::readback::{Item, MANIFEST_FILE, MARKER_FILE, Manifest, Marker};
use loopx_manifests::{SkillId, Stored, skill_file};
use serde::Serialize;

use super::{Build, Request, aliases};
use crate::engine::History;
use crate::error::quoted;
use crate::ownership::links::Links;
use crate::ownership::planner::item_of;
use crate::ownership::python::matches_item;
use crate::ownership::state::{Ownership, RootState};
use crate::tree::walk::View;
use crate::tree::{Found, drift};
use crate::{Result, Root};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadbackStatus {
    ReadyForHostLoad,
    RecoveryPending,
    SkillsDirNotConfigured,
    ManifestMissingOrInvalid,
    RequiredSkillsMissing,
    ManifestContractInvalid,
    ManifestDigestMismatch,
    LoopxVersionMismatch,
    SkillDigestMismatch,
    SourceRevisionMismatch,
}

/// Which program wrote the manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Manager {
    #[serde(rename = "loopx-rs")]
    Ours,
    #[serde(rename = "reference")]
    Reference,
}

/// The state of the bundled skills on disk. It does not say that a host has loaded them.
#[derive(Clone, Debug, Serialize)]
pub struct Readback {
    pub schema_version: String,
    pub status: ReadbackStatus,
    pub ready: bool,
    pub reason: String,
    pub managed_by: Option<Manager>,
    pub skills_dir: Option<PathBuf>,
    pub manifest_path: Option<PathBuf>,
    /// The skills of this build; for an install by the Python package, those of its manifest.
    pub required_skill_ids: Vec<SkillId>,
    /// The skills of this build, whoever made the install.
    #[serde(skip)]
    expected_skill_ids: Vec<SkillId>,
    pub materialized_skill_ids: Vec<SkillId>,
    pub missing_skill_ids: Vec<SkillId>,
    pub digest_mismatches: Vec<SkillId>,
    pub version_marker_mismatches: Vec<SkillId>,
    pub integrity_ok: bool,
    pub manifest_digest_valid: bool,
    pub integration_mode: Option<String>,
    pub loopx_version: Option<String>,
    pub expected_loopx_version: &'static str,
    pub loopx_version_matches: Option<bool>,
    pub source_revision: Option<String>,
    pub expected_source_revision: &'static str,
    pub source_revision_matches: Option<bool>,
    pub source_dirty: Option<bool>,
}

impl Readback {
    /// The readback for a host that has no default root, where none was named.
    pub fn unconfigured(build: &Build) -> Self {
        let ids = build.skill_ids();
        Self {
            schema_version: Manifest::schema_version(),
            status: ReadbackStatus::SkillsDirNotConfigured,
            ready: false,
            reason: "no skills folder is configured".into(),
            managed_by: None,
            skills_dir: None,
            manifest_path: None,
            required_skill_ids: ids.clone(),
            expected_skill_ids: ids.clone(),
            materialized_skill_ids: Vec::new(),
            missing_skill_ids: ids,
            digest_mismatches: Vec::new(),
            version_marker_mismatches: Vec::new(),
            integrity_ok: false,
            manifest_digest_valid: false,
            integration_mode: None,
            loopx_version: None,
            expected_loopx_version: build.version,
            loopx_version_matches: None,
            source_revision: None,
            expected_source_revision: build.revision(),
            source_revision_matches: None,
            source_dirty: None,
        }
    }

    /// Whether this build ships `id`.
    pub fn expects(&self, id: &SkillId) -> bool {
        self.expected_skill_ids.contains(id)
    }

    fn compare(&mut self, view: HostView<'_>, manifest: &Manifest) -> Result<()> {
        for id in &self.materialized_skill_ids {
            let condition = view.condition(id, manifest)?;
            if condition == Condition::Edited {
                self.digest_mismatches.push(id.clone());
            }
            let marker = read_marker(view.host, id);
            if condition == Condition::Stale
                || marker.is_none()
                || marker
                    != manifest.owner().map(|owner| Marker::new(id, owner, &manifest.loopx_version))
            {
                self.version_marker_mismatches.push(id.clone());
            }
        }
        self.managed_by = Some(if manifest.is_ours() { Manager::Ours } else { Manager::Reference });
        self.manifest_digest_valid = manifest.skills.digest_is_valid();
        self.integration_mode = Some(manifest.integration_mode.clone());
        self.loopx_version = Some(manifest.loopx_version.clone());
        self.loopx_version_matches =
            Some(manifest.is_ours() && manifest.loopx_version == self.expected_loopx_version);
        self.source_revision.clone_from(&manifest.source.revision);
        self.source_revision_matches = manifest
            .source
            .revision
            .as_ref()
            .map(|revision| revision == self.expected_source_revision);
        self.source_dirty = manifest.source.git_dirty;
        self.integrity_ok = keeps_contract(manifest)
            && self.manifest_digest_valid
            && self.missing_skill_ids.is_empty()
            && self.digest_mismatches.is_empty()
            && self.version_marker_mismatches.is_empty();
        Ok(())
    }

    fn judge(&self, state: &RootState) -> (ReadbackStatus, String) {
        use ReadbackStatus as Status;
        let unusable = |reason| (Status::ManifestMissingOrInvalid, reason);
        let other_version = |reason| (Status::LoopxVersionMismatch, reason);
        let manifest = match state.manifest.get() {
            Ok(Some(manifest)) => manifest,
            Ok(None) if self.materialized_skill_ids.is_empty() => {
                return unusable("the bundled skills are not installed".into());
            }
            Ok(None) => return unusable(format!("`{MANIFEST_FILE}` is missing")),
            Err(error) => return unusable(error.to_string()),
        };
        let (version, expected) = (&manifest.loopx_version, self.expected_loopx_version);
        if !self.missing_skill_ids.is_empty() {
            (Status::RequiredSkillsMissing, format!("missing: {}", quoted(&self.missing_skill_ids)))
        } else if !keeps_contract(manifest) {
            let reason = "the manifest's owner or its list of skills is not valid".into();
            (Status::ManifestContractInvalid, reason)
        } else if !self.manifest_digest_valid {
            (Status::ManifestDigestMismatch, "the manifest does not match its own digest".into())
        } else if !manifest.is_ours() {
            let state = if self.integrity_ok { "intact" } else { "edited" };
            other_version(format!(
                "the `loopx` Python package {version} made this install, and it is {state}"
            ))
        } else if version != expected {
            other_version(format!("the skills are from loopx {version}, and this is {expected}"))
        } else if let Some(id) =
            self.version_marker_mismatches.iter().find(|id| !self.digest_mismatches.contains(id))
        {
            other_version(format!("`{id}` is from another version of loopx"))
        } else if !self.digest_mismatches.is_empty() {
            let reason = format!("edited or replaced: {}", quoted(&self.digest_mismatches));
            (Status::SkillDigestMismatch, reason)
        } else if self.source_revision_matches == Some(false) {
            let reason = format!("the skills are from another build of loopx {version}");
            (Status::SourceRevisionMismatch, reason)
        } else {
            (Status::ReadyForHostLoad, "the bundled skills on disk match this version".into())
        }
    }
}

/// Reads the bundled skills in `root` back. Takes no lock and writes nothing.
pub fn readback(build: &Build, root: &Root) -> Result<Readback> {
    read(build, root, None)
}

/// The readback of the request's root, through its aliases where it holds those.
pub(super) fn of_request(request: &Request<'_>) -> Result<Readback> {
    read(request.build, request.root, aliases::source(request).as_ref())
}

/// `source` has the manifest and the real skills, where `root` holds only aliases.
fn read(build: &Build, root: &Root, source: Option<&Root>) -> Result<Readback> {
    let mut pending = false;
    for root in [root].into_iter().chain(source) {
        pending |= History::of(root)?.is_pending();
    }
    let (host, real) = (RootState::read(root)?, source.map(RootState::read).transpose()?);
    let state = real.as_ref().unwrap_or(&host);
    let mut readback = Readback::unconfigured(build);
    readback.skills_dir = Some(root.path().to_owned());
    readback.manifest_path = Some(state.root.path().join(MANIFEST_FILE));
    if let Some(manifest) = state.python_manifest() {
        readback.required_skill_ids = manifest.skills.items.keys().cloned().collect();
    }
    let is_there = |id: &SkillId| host.path(id).join(skill_file::FILE_NAME).is_file();
    (readback.materialized_skill_ids, readback.missing_skill_ids) =
        readback.required_skill_ids.iter().cloned().partition(is_there);
    if let Some(manifest) = state.manifest.valid() {
        readback.compare(HostView { build, host: &host, source: state }, manifest)?;
    }
    (readback.status, readback.reason) = if pending {
        (ReadbackStatus::RecoveryPending, "a change was interrupted or is still running".into())
    } else {
        readback.judge(state)
    };
    if let Some(source) = source {
        readback.reason =
            format!("{} (installed from `{}`)", readback.reason, source.path().display());
    }
    readback.ready = readback.status == ReadbackStatus::ReadyForHostLoad;
    Ok(readback)
}

/// The root that a host reads, and the one with the real skills. They differ only for aliases.
#[derive(Clone, Copy)]
struct HostView<'a> {
    build: &'a Build,
    host: &'a RootState,
    source: &'a RootState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Intact,
    Edited,
    /// An unedited copy that an upgrade of its source left behind.
    Stale,
}

impl HostView<'_> {
    /// How the host's entry `id` compares with the source's `manifest`.
    fn condition(self, id: &SkillId, manifest: &Manifest) -> Result<Condition> {
        let Self { build, host, source } = self;
        let Some(item) = manifest.skills.items.get(id) else { return Ok(Condition::Edited) };
        let judge = |is_intact| if is_intact { Condition::Intact } else { Condition::Edited };
        if host.root == source.root {
            return is_intact(source, id, item).map(judge);
        }
        let links = Links { from: &host.root, to: &source.root, are_relative: false };
        let entry = host.examine(id)?;
        if links.is_ours(id, &entry.seen.found) {
            return is_intact(source, id, item).map(judge);
        }
        let record = host.ledger.valid().and_then(|ledger| ledger.skills.get(id));
        let Some(copied) = record
            .filter(|record| {
                *entry.ownership() == Ownership::Intact && links.is_our_copy(id, record)
            })
            .map(|record| item_of(&record.files))
        else {
            return Ok(Condition::Edited);
        };
        // A copy is upgraded even where the real skill is held back by an edit.
        let shipped = || {
            let trees = build.trees(manifest.owner()?, &source.ledger.valid()?.entry);
            Some(item_of(&trees.get(id)?.records()))
        };
        let is_current = copied == *item || shipped() == Some(copied);
        Ok(if is_current { Condition::Intact } else { Condition::Stale })
    }
}

fn keeps_contract(manifest: &Manifest) -> bool {
    let mut listed: Vec<_> = manifest.materialized_skill_ids.iter().collect();
    listed.sort();
    manifest.owner().is_some() && listed.into_iter().eq(manifest.skills.items.keys())
}

/// Whether a skill is unedited. The ledger is asked first: unlike one digest, it can excuse litter.
fn is_intact(state: &RootState, id: &SkillId, item: &Item) -> Result<bool> {
    let path = state.path(id);
    let Found::Tree(nodes) = Found::at(&path, View::Live)? else {
        return Ok(false);
    };
    let record = state.ledger.valid().and_then(|ledger| ledger.skills.get(id));
    Ok(match record.filter(|record| item_of(&record.files) == *item) {
        Some(record) => drift(&path, &nodes, &record.files).is_empty(),
        None => matches_item(&path, &nodes, item)?,
    })
}

fn read_marker(state: &RootState, id: &SkillId) -> Option<Marker> {
    let path = Some(state.path(id).join(MARKER_FILE)).filter(|path| path.is_file())?;
    Marker::parse(&crate::tree::read_stored(&path).ok()?).ok()
}
