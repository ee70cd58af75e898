//! The result of `loopx workflow-skills`, in the shape that the Python package gives it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use loopx_installer::bundled::{
    Build, Entry, Inspection, Installed, Readback, Reconciliation, Request, Uninstalled,
};
use loopx_installer::{Kept, Outcome, SkillReport, Status};
use loopx_manifests::{CliName, HostSurface, SkillId};
use loopx_platform::shell_command;
use serde::Serialize;

use super::ego_view::EgoView;
use crate::ui::skill_lines::{show_changes, show_kept, show_summary};
use crate::ui::{GOOD, Page, Report, root_words, ticked};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    Inspect,
    Install,
    Uninstall,
    UninstallPreview,
}

#[derive(Debug, Serialize)]
pub(crate) struct WorkflowReport {
    schema_version: &'static str,
    operation: Operation,
    skills_dir: PathBuf,
    host_surface: Option<HostSurface>,
    source: Source,
    changed: bool,
    #[serde(flatten)]
    detail: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_reconciliation: Option<Reconciliation>,
    ego_browser: Option<EgoView>,
    #[serde(skip)]
    ego_is_the_error: bool,
    skills: Vec<SkillReport>,
    kept: Vec<Kept>,
}

#[derive(Debug, Serialize)]
struct Source {
    available: bool,
    kind: &'static str,
    distribution_version: &'static str,
    reason: &'static str,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Detail {
    Inspected {
        before: Readback,
        install_required: bool,
        install_command: String,
        #[serde(skip)]
        hint: Option<String>,
    },
    Installed {
        installed: BTreeMap<SkillId, Status>,
        after: Readback,
        rollback_command: String,
    },
    Uninstalled {
        before: Readback,
        result: Removal,
    },
}

#[derive(Debug, Serialize)]
struct Removal {
    ok: bool,
    removed: Vec<SkillId>,
    would_remove: Vec<SkillId>,
    preserved_modified: Vec<SkillId>,
    reason: String,
}

/// The words of the install that `request` describes, without its root.
pub(crate) fn install_words<'a>(request: &'a Request<'_>) -> Vec<&'a str> {
    let mut words = vec!["workflow-skills", "--install"];
    let surface = request.host_surface.map(|host| host.map_or("none", HostSurface::as_str));
    words.extend(surface.into_iter().flat_map(|name| ["--host-surface", name]));
    words.extend(request.cli_bin.iter().flat_map(|name| ["--cli-bin", name.as_str()]));
    words.extend(request.permit.force.then_some("--force"));
    words.extend(request.permit.merge.then_some("--merge"));
    words.extend(request.permit.adopt.then_some("--adopt"));
    words
}

fn command(request: &Request<'_>, cli_bin: Option<&CliName>, words: &[&str]) -> String {
    let program = cli_bin.or(request.cli_bin.as_ref()).map_or("loopx", CliName::as_str);
    shell_command([&[program], words, &root_words(request)].concat())
}

impl WorkflowReport {
    /// A report without details, which is all that a failed run has.
    pub(crate) fn new(request: &Request<'_>, operation: Operation) -> Self {
        Self {
            schema_version: "loopx_workflow_skill_install_v0",
            operation,
            skills_dir: request.root.path().to_owned(),
            host_surface: request.host_surface.flatten(),
            source: Source {
                available: !request.build.files.is_empty(),
                kind: Build::KIND,
                distribution_version: request.build.version,
                reason: "the skills are built into this program",
            },
            changed: false,
            detail: None,
            entry: None,
            skill_reconciliation: None,
            ego_browser: None,
            ego_is_the_error: false,
            skills: Vec::new(),
            kept: Vec::new(),
        }
    }

    pub(crate) fn of_inspection(
        request: &Request<'_>,
        inspection: Inspection,
        hint: Option<String>,
    ) -> Self {
        let install_required = inspection.need().is_some();
        let preview = inspection.preview.ok();
        let cli_bin = preview.as_ref().and_then(|preview| preview.settings.cli_bin.as_ref());
        let install_command = command(request, cli_bin, &install_words(request));
        let detail = Detail::Inspected {
            before: inspection.readback,
            install_required,
            install_command,
            hint,
        };
        let report = Self { detail: Some(detail), ..Self::new(request, Operation::Inspect) };
        match preview {
            Some(preview) => report.with(preview),
            None => report,
        }
    }

    pub(crate) fn of_install(request: &Request<'_>, outcome: Outcome<Installed>) -> Self {
        let installed = outcome.report;
        if outcome.dry_run {
            let (readback, ego) = (installed.readback.clone(), installed.ego.clone());
            let inspection = Inspection { readback, ego, preview: Ok(installed) };
            return Self::of_inspection(request, inspection, None);
        }
        let ours = installed.skills.iter().filter(|skill| installed.readback.expects(&skill.name));
        let detail = Detail::Installed {
            installed: ours.map(|skill| (skill.name.clone(), skill.status)).collect(),
            after: installed.readback.clone(),
            rollback_command: command(
                request,
                installed.settings.cli_bin.as_ref(),
                &["workflow-skills", "--uninstall"],
            ),
        };
        Self {
            changed: outcome.changed,
            detail: Some(detail),
            kept: outcome.kept,
            ..Self::new(request, Operation::Install)
        }
        .with(installed)
    }

    pub(crate) fn of_uninstall(request: &Request<'_>, outcome: Outcome<Uninstalled>) -> Self {
        let problem = outcome.report.problem();
        let Uninstalled { before, skills, .. } = outcome.report;
        let named = |wanted: fn(Status) -> bool| {
            let matching = skills.iter().filter(|skill| wanted(skill.status));
            matching.map(|skill| skill.name.clone()).collect()
        };
        let result = Removal {
            ok: problem.is_none(),
            reason: problem.map_or("no skill has to stay".into(), |problem| problem.to_string()),
            removed: named(|status| status == Status::Removed),
            would_remove: named(|status| status == Status::WouldRemove),
            preserved_modified: named(Status::is_preserved),
        };
        let operation =
            if outcome.dry_run { Operation::UninstallPreview } else { Operation::Uninstall };
        let detail = Some(Detail::Uninstalled { before, result });
        Self {
            changed: outcome.changed,
            detail,
            skills,
            kept: outcome.kept,
            ..Self::new(request, operation)
        }
    }

    pub(crate) fn with_ego(self, ego: EgoView, ego_is_the_error: bool) -> Self {
        Self { ego_browser: Some(ego), ego_is_the_error, ..self }
    }

    fn with(self, installed: Installed) -> Self {
        Self {
            host_surface: installed.settings.host_surface,
            entry: installed.entry(),
            skill_reconciliation: Some(installed.reconciliation),
            skills: installed.skills,
            ..self
        }
    }
}

impl Report for WorkflowReport {
    fn show(&self, page: &mut Page) {
        let Some(detail) = &self.detail else {
            return;
        };
        show_changes(page, &self.skills_dir, &self.skills);
        if let Some(Reconciliation {
            alternate_root: Some(alternate), retired, would_retire, ..
        }) = &self.skill_reconciliation
        {
            for (word, ids) in [("retired", retired), ("would retire", would_retire)] {
                for id in ids {
                    page.labelled(GOOD, word, format_args!(" {id} from {}", ticked(alternate)));
                }
            }
        }
        if let Some(ego) = &self.ego_browser {
            ego.show(page, self.ego_is_the_error);
        }
        let Detail::Inspected { before, install_required, hint, .. } = detail else {
            let only_ego = self.skills.is_empty() && self.changed;
            return if only_ego {
                show_kept(page, &self.skills_dir, &self.kept)
            } else {
                show_summary(page, &self.skills_dir, &self.skills, &self.kept)
            };
        };
        let root = ticked(&self.skills_dir);
        match (before.ready, install_required) {
            (true, false) => page.line(format_args!("{root} is ready: {}", before.reason)),
            (true, true) => {
                page.line(format_args!("{root} is ready, but an install is still required"))
            }
            (false, _) => page.line(format_args!("{root} is not ready: {}", before.reason)),
        }
        if let Some(hint) = hint {
            page.hint(format_args!("{hint}"));
        }
    }
}
