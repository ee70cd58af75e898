//! `loopx skills add`.

use loopx_installer::skills::{self, AddRequest, Added, Offer, Pick};
use loopx_installer::{Error, Outcome, Source, SourceError};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{Digest, GitRef, RelPath};
use unicode_width::UnicodeWidthStr;

use super::run::{Fetching, Needs, Run, SkillsCommand};
use super::view::{count, padded, short, show_all};
use super::word_lists::{USAGE, WordLists};
use crate::settings::{InstallFlags, Preview, Variable};
use crate::ui::{Code, Failure, Page, Reply, Report};

/// Install skills from a folder, a repository, an archive or a site; run it again to upgrade
#[derive(Debug, clap::Args)]
#[command(
    override_usage = USAGE,
    after_help = "Examples:
  loopx skills add ../team-skills                        The skills of a folder
  loopx skills add acme/skills --list                    What a repository on GitHub offers
  loopx skills add acme/skills@tea                       One of them
  loopx skills add 'acme/skills#v2' --skill tea jam      Two of them, at a tag
  loopx skills add acme/market --plugin kitchen          The skills of one plugin
  loopx skills add acme/skills --agent claude-code       For an agent, installed here or not
  loopx skills add ./tea --skills-dir ~/.claude/skills   Into any folder, with no lock file"
)]
pub(super) struct Add {
    #[command(flatten)]
    words: WordLists,
    /// All that the source offers, for every installed agent; that is the default
    #[arg(long)]
    all: bool,
    /// Look only in this folder of the source, and take its internal skills too
    #[arg(long, value_name = "DIR", value_parser = |text: &str| Source::inner_folder(text).map(Inner))]
    path: Option<Inner>,
    /// Take every skill of the source: internal and nested ones, and those outside its skills folders
    #[arg(long)]
    full_depth: bool,
    /// A branch, tag or commit [default: the repository's default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<GitRef>,
    /// The digest that the archive must have
    #[arg(long, value_name = "HEX", value_parser = |text: &str| Digest::from_hex(text).ok_or("a digest is 64 hex digits"))]
    sha256: Option<Digest>,
    /// Copy the skills into an agent's own folder, instead of linking them
    #[arg(long)]
    copy: bool,
    /// Only show the skills that the source offers
    #[arg(long, short)]
    list: bool,
    /// Changes nothing, since this command never asks
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
}

/// A folder of the source; `None` is its top.
#[derive(Clone, Debug)]
struct Inner(Option<RelPath>);

impl Add {
    /// Applies the flags that say more about the source.
    fn narrow(&self, source: &mut Source) -> Result<(), Failure> {
        if self.all && !self.words.skills.is_empty() {
            let cause = "`--all` takes every skill, and `--skill` only some";
            return Err(Failure::new(Code::Usage, cause).advise("leave one of them out"));
        }
        let misplaced = if self.reference.is_some() && !source.narrow_to(SourceKind::Git) {
            Some(("--ref", "a git repository; name one on this machine by a `file:` URL"))
        } else {
            (self.sha256.is_some() && !source.narrow_to(SourceKind::Archive))
                .then_some(("--sha256", "an archive"))
        };
        if let Some((flag, what)) = misplaced {
            let cause = format_args!("`{flag}` does not apply to `{source}`");
            return Err(Failure::new(Code::Usage, cause).advise(format!("it is for {what}")));
        }
        if let Some(flag) = &self.reference
            && let Some(named) = source.reference.replace(flag.clone()).filter(|it| it != flag)
        {
            let cause =
                format_args!("the address names the ref `{named}`, and `--ref` names `{flag}`");
            return Err(Failure::new(Code::Usage, cause).advise("leave one of them out"));
        }
        source.sha256 = self.sha256;
        if let Some(Inner(Some(path))) = &self.path {
            let joined =
                source.within.as_ref().and_then(|within| format!("{within}/{path}").parse().ok());
            source.within = joined.or(Some(path.clone()));
        }
        Ok(())
    }

    fn pick(&self, run: &Run<'_>) -> Pick {
        let WordLists { skills, excluded, plugins, .. } = &self.words;
        let mut pick = Pick::default();
        (pick.names, pick.excluded, pick.plugins) =
            (skills.clone(), excluded.clone(), plugins.clone());
        let wants_internal = run.context.switch(Variable::InstallInternalSkills).ok().flatten();
        pick.with_internal = self.path.is_some() || wants_internal == Some(true);
        pick.full_depth = self.full_depth;
        pick
    }
}

impl SkillsCommand for Add {
    fn needs(&self) -> Needs {
        let hosts = (!self.words.hosts.is_empty()).then_some("--host");
        let lock_file = self.copy.then_some("--copy").or(hosts);
        Needs { lock_file, changes_skills: !self.list, installs: true, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let process = run.context.process;
        let (typed, github) =
            (process.expand(&self.words.source)?, process.text(Variable::GitHubHost));
        let mut source = match github {
            Some(server) => Source::parse_on(
                &typed,
                server.trim().trim_start_matches("https://").trim_end_matches('/'),
            )?,
            None => Source::parse(&typed)?,
        };
        if let Err(failure) = self.narrow(&mut source) {
            return Ok(failure.into());
        }
        let (engine, store) = (run.engine(self.preview), run.store(self.fetching));
        if self.list {
            let offer = skills::offer_picked(&engine, run.place, &store, &source, &self.pick(run))?;
            return Ok(Reply::new(offer, None));
        }
        let request = AddRequest {
            source: &source,
            only: &[],
            hosts: &self.words.hosts,
            copy: self.copy,
            permit: self.permit.into(),
        };
        let added = skills::add_picked(&engine, run.place, &store, &request, &self.pick(run))?;
        let failure = added.report.changes.problem().map(|error| run.explain(&error));
        Ok(Reply::new(added, failure))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let (Error::Source(cause), typed) = (error, self.words.source.to_string_lossy()) else {
            return None;
        };
        let failure = run.hints.explain(error);
        let after_at = typed.rsplit_once('@').map(|(_, name)| name);
        match cause {
            SourceError::Missing(_) | SourceError::NoSkills(_)
                if after_at.is_some_and(|name| !name.contains('/')) =>
            {
                Some(failure.advise("`@NAME` can only follow `owner/repo`; pass `--skill NAME`"))
            }
            // The user typed this source, so it cannot be one that has moved.
            SourceError::Missing(_) => Some(failure),
            _ if self.words.excluded.iter().any(|name| cause.is_for_lack_of(name)) => {
                Some(failure.advise("give one of those names to `--exclude`"))
            }
            _ => after_at.is_some_and(|name| cause.is_for_lack_of(name)).then(|| {
                failure
                    .advise("after `@` comes one of those names; a branch or a tag comes after `#`")
            }),
        }
    }
}

impl Report for Outcome<Added> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.changes, self);
    }
}

impl Report for Offer {
    fn show(&self, page: &mut Page) {
        let width = self.skills.iter().map(|skill| skill.name.as_str().width()).max().unwrap_or(0);
        for skill in &self.skills {
            let description =
                excerpt(skill.description.as_deref().unwrap_or_default(), 96 - width.min(64));
            page.line(format_args!("{}  {description}", padded(skill.name.as_str(), width)));
        }
        let at =
            self.provenance.revision.as_ref().map(|revision| format!(" at {}", short(revision)));
        let (source, at) = (&self.provenance.source, at.unwrap_or_default());
        page.line(format_args!("`{source}`{at}: {}", count(self.skills.len())));
    }
}
