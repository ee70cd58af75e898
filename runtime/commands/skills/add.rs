//! `loopx skills add`.

use std::path::PathBuf;

use loopx_installer::skills::{self, AddRequest, Added, Offer};
use loopx_installer::{Error, Outcome, Source, SourceError};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{Digest, GitRef, HostId, SkillId};

use super::hosts;
use super::run::{Fetching, Needs, Run, SkillsCommand};
use super::view::{count, short, show_all};
use crate::settings::{InstallFlags, Preview};
use crate::ui::{Code, Failure, Page, Reply, Report};

/// Install skills from a folder, a git repository or an archive; run it again to upgrade
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills add ../team-skills                        Every skill of a folder
  loopx skills add acme/skills --list                    What a repository on GitHub offers
  loopx skills add acme/skills --ref v2 --skill tea      One of them, at a tag
  loopx skills add acme/skills --host claude-code        For an agent, installed here or not
  loopx skills add ./tea --skills-dir ~/.claude/skills   Into any folder, with no lock file")]
pub(super) struct Add {
    /// A folder with skills at any depth; a git URL or `owner/repo`; a `.tar.gz` or `.zip`
    source: PathBuf,
    /// Only this skill; may be repeated
    #[arg(long = "skill", value_name = "NAME")]
    only: Vec<SkillId>,
    /// A branch, tag or commit [default: the repository's default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<GitRef>,
    /// The digest that the archive must have
    #[arg(long, value_name = "HEX", value_parser = |text: &str| Digest::from_hex(text).ok_or("a digest is 64 hex digits"))]
    sha256: Option<Digest>,
    /// Install for this agent; may be repeated [default: every installed agent]
    #[arg(long = "host", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    /// Copy the skills into an agent's own folder, instead of linking them
    #[arg(long)]
    copy: bool,
    /// Only show the skills that the source offers
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Add {
    fn needs(&self) -> Needs {
        let hosts = (!self.hosts.is_empty()).then_some("--host");
        let lock_file = self.copy.then_some("--copy").or(hosts);
        Needs { lock_file, changes_skills: !self.list, installs: true, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let mut source = Source::parse(&run.context.process.expand(&self.source)?)?;
        let misplaced = if self.reference.is_some() && source.kind != SourceKind::Git {
            Some(("--ref", "a git repository; name one on this machine by a `file:` URL"))
        } else {
            (self.sha256.is_some() && source.kind != SourceKind::Archive)
                .then_some(("--sha256", "an archive"))
        };
        if let Some((flag, what)) = misplaced {
            let cause = format_args!("`{flag}` does not apply to `{source}`");
            return Ok(Failure::new(Code::Usage, cause).advise(format!("it is for {what}")).into());
        }
        source.reference = self.reference.clone().or(source.reference);
        source.sha256 = self.sha256;
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        if self.list {
            let offer = skills::offer(&engine, run.place, &store, &source, &self.only)?;
            return Ok(Reply::new(offer, None));
        }
        let request = AddRequest {
            source: &source,
            only: &self.only,
            hosts: &self.hosts,
            copy: self.copy,
            permit: self.permit.into(),
        };
        let added = skills::add_to(&engine, run.place, &store, &request)?;
        let failure = added.report.changes.problem().map(|error| run.explain(&error));
        Ok(Reply::new(added, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        // The user typed this source, so it cannot be one that has moved.
        matches!(error, Error::Source(SourceError::Missing(_))).then(|| run.hints.explain(error))
    }
}

impl Report for Outcome<Added> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
    }
}

impl Report for Offer {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|skill| skill.name.as_str().len()).max().unwrap_or(0);
        for skill in &self.skills {
            let description = excerpt(skill.description.as_deref().unwrap_or_default(), 96 - width);
            page.line(format_args!("{:width$}  {description}", skill.name));
        }
        let at =
            self.provenance.revision.as_ref().map(|revision| format!(" at {}", short(revision)));
        let (source, at) = (&self.provenance.source, at.unwrap_or_default());
        page.line(format_args!("`{source}`{at}: {}", count(self.skills.len())));
    }
}
