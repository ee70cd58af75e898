//! `loopx skills audit`.

use std::path::PathBuf;

use loopx_installer::Error;
use loopx_installer::audit::Finding;
use loopx_installer::skills::{self, Pick};
use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{GitRef, SkillId};
use serde::Serialize;

use super::add::source_of;
use super::common::review::show_finding;
use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::sarif;
use super::common::view::count;
use crate::ui::{BAD, Code, Failure, Page, Reply, Report, escape_json, how_to_except};

/// List what skills may do beyond instructions: hidden text, hooks, tools, scripts, downloads that run
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It exits 1 for hidden text, and for what the `[policy]` in `loopx.toml` denies.
It looks for a few known signs, so a clean result is no proof of safety.

Examples:
  loopx skills audit               What is installed
  loopx skills audit acme/skills   A source, before you add it
  loopx skills audit --sarif       For code scanning"
)]
pub(super) struct Audit {
    /// A source as for `add`, or an installed skill [default: all that is installed]
    source: Option<PathBuf>,
    /// Only this skill; may be repeated
    #[arg(long = "skill", short, value_name = "NAME")]
    skills: Vec<SkillId>,
    /// The branch, tag, commit or range of the source
    #[arg(long = "ref", value_name = "REF", requires = "source")]
    reference: Option<GitRef>,
    /// Print SARIF 2.1.0
    #[arg(long)]
    sarif: bool,
    #[command(flatten)]
    fetching: Fetching,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    audit: skills::Audit,
    findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sarif: Option<serde_json::Value>,
}

impl SkillsCommand for Audit {
    fn needs(&self) -> Needs {
        Needs { reads_policy: true, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let name = self
            .source
            .as_ref()
            .filter(|it| !it.exists())
            .and_then(|it| it.to_str()?.parse::<SkillId>().ok());
        let audit = if let Some(typed) = self.source.as_ref().filter(|_| name.is_none()) {
            let (mut source, mut pick) = (source_of(run, typed)?, Pick::default());
            if self.reference.is_some() && !source.narrow_to(SourceKind::Git) {
                let failure =
                    Failure::new(Code::Usage, format_args!("`--ref` does not apply to `{source}`"));
                return Ok(failure.advise("it is for a git repository").into());
            }
            source.reference = self.reference.clone().or(source.reference);
            pick.names = self.skills.iter().map(SkillId::to_string).collect();
            skills::audit_source(
                &run.context.engine(true),
                run.place,
                &run.store(self.fetching),
                &source,
                &pick,
            )?
        } else {
            skills::audit_installed(run.place, &[&self.skills, name.as_slice()].concat())?
        };
        let top = run.place.project_folder().unwrap_or(run.place.root.path());
        let sarif = self.sarif.then(|| sarif::of(&audit, top, run.place.lock_path().as_deref()));
        let findings = audit.skills.iter().flat_map(|it| it.findings.clone()).collect();
        let failure = failure_of(&audit);
        Ok(Reply::new(Listed { audit, findings, sarif }, failure))
    }
}

fn failure_of(audit: &skills::Audit) -> Option<Failure> {
    let names = |is_of_policy: bool| {
        let denied = audit
            .denials
            .iter()
            .filter(|it| it.settings_file.is_some() == is_of_policy)
            .map(|it| &it.skill);
        let refused = audit.violations.iter().filter(|_| is_of_policy).map(|it| &it.skill);
        let names: std::collections::BTreeSet<_> =
            denied.chain(refused).map(|it| format!("`{it}`")).collect();
        Some(Vec::from_iter(names).join(", ")).filter(|it| !it.is_empty())
    };
    let causes = [
        names(false).map(|it| format!("there is hidden text in {it}")),
        names(true).map(|it| format!("the policy refuses {it}")),
    ];
    let cause = Some(causes.into_iter().flatten().collect::<Vec<_>>().join("; "))
        .filter(|it| !it.is_empty())?;
    let of_findings = (!audit.denials.is_empty()).then(|| {
        format!("read those lines; then remove the skill, or, {}", how_to_except(&audit.denials))
    });
    let of_sources = (!audit.violations.is_empty()).then(|| "take each refused skill from an allowed source, at a tag or a commit, or change the policy".into());
    let advice = [of_sources, of_findings].into_iter().flatten().collect::<Vec<_>>().join("; and ");
    Some(Failure::new(Code::AuditFailed, cause).advise(advice))
}

impl Report for Listed {
    fn show(&self, page: &mut Page) {
        if let Some(sarif) = self.verbatim() {
            return sarif.lines().for_each(|line| page.line(line));
        }
        for skill in self.audit.skills.iter().filter(|it| !it.findings.is_empty()) {
            page.line(format_args!("{} ({})", skill.name, skill.path.join("").display()));
            skill.findings.iter().for_each(|it| show_finding(page, &skill.name, it));
        }
        for violation in &self.audit.violations {
            page.labelled(
                BAD,
                "refused",
                format_args!(" {}: {}", violation.skill, violation.message),
            );
        }
        let found = match self.findings.len() {
            0 => "nothing found, which is no proof of safety".into(),
            1 => "1 finding".into(),
            more => format!("{more} findings"),
        };
        page.line(format_args!("{} read: {found}", count(self.audit.skills.len())));
    }

    fn verbatim(&self) -> Option<String> {
        Some(format!("{}\n", escape_json(&format!("{:#}", self.sarif.as_ref()?))))
    }
}
