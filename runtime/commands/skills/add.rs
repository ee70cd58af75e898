//! `loopx skills add`, and `loopx add`, which is the same for people.

use std::ffi::OsString;
use std::path::Path;

use loopx_installer::skills::{self, AddRequest, Added, Delivered, Menu, Offer, Pick};
use loopx_installer::{Error, Outcome, PlaceProblem, Source, SourceError};
use loopx_lifecycle::status::excerpt;
use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{Digest, GitRef, RelPath, SkillId};
use unicode_width::UnicodeWidthStr;

use super::common::run::{Fetching, Needs, Run, SkillsCommand};
use super::common::scope::Scope;
use super::common::view::{count, padded, short, show_all, show_hosts};
use super::common::{picker, review};
use super::word_lists::{USAGE, WordLists};
use crate::context::Context;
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
  loopx skills add acme/skills --ref '^1.2' --diff       Read its newest 1.x before you take it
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
    /// A branch, tag or commit, or a range of tags such as '^1.2' [default: the repository's default branch]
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
    /// Print what would change as a diff, with invisible characters spelled out, and write nothing
    #[arg(long, conflicts_with = "list")]
    diff: bool,
    /// Install the one skill under this name, beside another of its own name
    #[arg(long = "as", value_name = "NAME")]
    rename: Option<SkillId>,
    /// Choose from a list of the source's skills
    #[arg(long, conflicts_with_all = ["list", "yes", "all"])]
    pick: bool,
    /// Take all that the source offers, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Debug, clap::Args)]
pub(crate) struct FrontDoor {
    #[command(flatten)]
    add: Add,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    _help: FrontDoorHelp,
}

/// Choose and install skills from a repository, a folder, an archive or a site
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "loopx add <SOURCE> [OPTIONS]",
    after_help = "On a terminal, this asks which skills to take, and asks before hidden text or hooks.
Otherwise, and with `-y`, it is `loopx skills add`.

Examples:
  loopx add acme/skills        Choose from a repository on GitHub
  loopx add acme/skills@tea    One skill
  loopx add acme/skills -y -g  All of them, for all your projects"
)]
struct FrontDoorHelp {}

impl FrontDoor {
    pub(crate) fn run(&self, context: &Context<'_>) -> Result<Reply, Failure> {
        self.scope.run(context, self)
    }
}

impl SkillsCommand for FrontDoor {
    fn needs(&self) -> Needs {
        self.add.needs()
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let Add { yes, all, words, pick, .. } = &self.add;
        let has_chosen = *yes
            || *all
            || words.takes_all
            || !words.skills.is_empty()
            || !words.plugins.is_empty();
        let can_ask = run.context.console.can_ask();
        self.add.install(run, *pick || !has_chosen && can_ask, can_ask && !*yes)
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        self.add.explain(run, error)
    }
}

/// `arguments` with `sync` for `install`, which without a source restores the lock file, as in npm.
pub(crate) fn install_as_sync(arguments: &[OsString]) -> Option<Vec<OsString>> {
    let skills = arguments.iter().position(|word| word == "skills")?;
    let install =
        arguments.iter().skip(skills).position(|word| word == "install" || word == "i")?;
    let mut words = arguments.to_vec();
    words[skills + install] = "sync".into();
    (!words.iter().any(|word| word == "--help" || word == "-h")).then_some(words)
}

/// Reads a source as the user has typed it.
pub(super) fn source_of(run: &Run<'_>, typed: &Path) -> Result<Source, Error> {
    let process = run.context.process;
    let typed = process.expand(typed)?;
    Ok(match process.text(Variable::GitHubHost) {
        Some(server) => Source::parse_on(
            &typed,
            server.trim().trim_start_matches("https://").trim_end_matches('/'),
        )?,
        None => Source::parse(&typed)?,
    })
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
        (pick.full_depth, pick.rename, pick.with_diffs) =
            (self.full_depth, self.rename.clone(), self.diff);
        pick
    }

    /// With `asks`, the user chooses where the source offers several skills. With `warns`, they must
    /// agree to hidden text and hooks.
    fn install(&self, run: &Run<'_>, asks: bool, warns: bool) -> Result<Reply, Error> {
        let (mut source, mut pick) = (source_of(run, &self.words.source)?, self.pick(run));
        if let Err(failure) = self.narrow(&mut source) {
            return Ok(failure.into());
        }
        let (engine, store) =
            (run.context.engine(self.preview.dry_run || self.diff), run.store(self.fetching));
        if self.list {
            return Ok(Reply::new(
                skills::offer_picked(&engine, run.place, &store, &source, &pick)?,
                None,
            ));
        } else if asks && !run.context.console.can_ask() {
            let failure = Failure::new(Code::Usage, "`--pick` needs a terminal, and no `--json`");
            return Ok(failure
                .advise("see the skills with `--list`, and name them with `--skill`")
                .into());
        } else if asks && !source.names_skill() {
            let mut all = pick.clone();
            all.rename = None;
            let menu = skills::offer_picked(&engine, run.place, &store, &source, &all)?;
            if menu.offer.skills.len() > 1 {
                match picker::choose(run.context, &menu) {
                    Ok(names) => pick.names = names,
                    Err(failure) => return Ok(failure.into()),
                }
            }
        }
        let request = AddRequest {
            source: &source,
            only: &[],
            hosts: &self.words.hosts,
            copy: self.copy,
            permit: self.permit.into(),
        };
        // An answer holds for the digests that were shown, so a source that moves meanwhile asks anew.
        let mut agreed = (warns && !engine.dry_run).then(Vec::new);
        let added = loop {
            let wary = agreed.clone().map(|agreed| run.place.clone().asking_first(agreed));
            let error = match skills::add_picked(
                &engine,
                wary.as_ref().unwrap_or(run.place),
                &store,
                &request,
                &pick,
            ) {
                Ok(added) => break added,
                Err(error) => error,
            };
            match error.problem() {
                Some(PlaceProblem::Denied { denials, findings })
                    if denials.iter().all(|it| it.settings_file.is_none()) =>
                {
                    if !review::agrees(run.context, findings) {
                        return Ok(Failure::new(
                            Code::Interrupted,
                            "you said no; nothing was changed",
                        )
                        .into());
                    }
                    agreed.get_or_insert_default().extend(denials.iter().map(|it| it.digest));
                }
                _ => return Err(error),
            }
        };
        let failure = run
            .denial_in(&added.report.review)
            .or_else(|| run.problem_of(&added.report.report.changes));
        Ok(Reply::new(added, failure))
    }
}

impl SkillsCommand for Add {
    fn needs(&self) -> Needs {
        let hosts = (!self.words.hosts.is_empty()).then_some("--host");
        let lock_file =
            self.copy.then_some("--copy").or(hosts).or(self.rename.as_ref().map(|_| "--as"));
        let hosts = self.words.hosts.clone();
        Needs { lock_file, changes_skills: !self.list, installs: true, hosts, ..Needs::default() }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        self.install(run, self.pick, false)
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        if let Error::OtherOrigin { name, .. } = error {
            let advice = format!(
                "keep both with `--skill {name} --as NAME`, leave it out with `--exclude {name}`, or change its source"
            );
            return Some(
                run.hints.explain(error).try_running(advice, run.hints.again(&["--adopt"])),
            );
        }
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

impl Report for Outcome<Delivered<Added>> {
    fn show(&self, page: &mut Page) {
        show_all(page, &self.report.report.changes, self);
        show_hosts(page, &self.report.report.changes, &self.report.hosts);
        self.report.review.show(page);
        self.report.review.diffs.iter().for_each(|step| review::show_diff(page, &step.diff));
    }
}

impl Report for Menu {
    fn show(&self, page: &mut Page) {
        let Offer { skills, provenance, .. } = &self.offer;
        let width = skills.iter().map(|skill| skill.name.as_str().width()).max().unwrap_or(0);
        let mut plugin = None;
        for (own, skill) in picker::grouped(self) {
            if std::mem::replace(&mut plugin, own) != own {
                page.line(format_args!("in the plugin `{}`:", own.unwrap_or_default()));
            }
            let description =
                excerpt(skill.description.as_deref().unwrap_or_default(), 96 - width.min(64));
            let indent = if own.is_some() { "  " } else { "" };
            page.line(format_args!(
                "{indent}{}  {description}",
                padded(skill.name.as_str(), width)
            ));
        }
        let at = provenance.revision.as_ref().map(|revision| format!(" at {}", short(revision)));
        let (source, at) = (&provenance.source, at.unwrap_or_default());
        page.line(format_args!("`{source}`{at}: {}", count(skills.len())));
    }
}
