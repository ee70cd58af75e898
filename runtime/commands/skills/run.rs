//! From the flags of `loopx skills` to one call of the installer.

use std::path::Path;

use loopx_installer::skills::{
    self, AddRequest, Changes, Currency, Listed, ListedOrigin, Place, Prospect, Selection, State,
};
use loopx_installer::{
    Engine, Error, Notice, Observer, Outcome, Permit, Record, Source, SourceError, Store,
};
use loopx_manifests::lockfile::SourceKind;
use loopx_manifests::{FormatError, SkillId};

use super::view::Recovered;
use super::{Add, Arguments, Command, Fetching, Remove, hosts};
use crate::cli::failure::{Code, Failure};
use crate::cli::hints::{FORCE_ADVICE, Hints};
use crate::cli::output::{Reply, ticked};
use crate::cli::{Context, network, roots};
use crate::process::Variable;

/// An edit in a host's copy cannot be accepted there.
pub(super) const COPY_ADVICE: &str = "to keep an edit to an agent's copy, make it in `.agents/skills` \
    and accept it there; to move it to a backup instead";

pub(super) struct Run<'a> {
    pub(super) context: &'a Context<'a>,
    command: &'a Command,
    pub(super) place: Place,
    pub(super) hints: Hints<'a>,
}

pub(in crate::cli) fn run(context: &Context<'_>, arguments: &Arguments) -> Reply {
    let command = &arguments.command;
    if let Command::Hosts = command {
        return Reply::new(hosts::list(context.process), None);
    }
    let installs =
        matches!(command, Command::Add(_) | Command::Sync { .. } | Command::Update { .. });
    let hints = Hints::new(context.process, installs);
    let run = match place(context, arguments, hints) {
        Ok(place) if arguments.skills_dir.is_some() => Run { context, command, place, hints },
        Ok(place) => Run { context, command, place, hints: hints.in_scope(arguments.global) },
        Err(failure) => return failure.into(),
    };
    if command.changes_skills() {
        run.place.warnings().into_iter().for_each(|warning| run.warn(warning));
    }
    run.perform(command).unwrap_or_else(|error| run.explain(&error).into())
}

fn place(context: &Context<'_>, arguments: &Arguments, hints: Hints<'_>) -> Result<Place, Failure> {
    let process = context.process;
    if let Some(named) = &arguments.skills_dir {
        return named_place(context, arguments, named);
    }
    let project = (!arguments.global)
        .then(|| process.project())
        .transpose()
        .map_err(|error| hints.explain_io(&error))?;
    let root = roots::open(
        process,
        project.as_deref().or(process.dirs.home.as_deref()).map(roots::agents_root).as_deref(),
    )?;
    let path = root.path().to_owned();
    let place = roots::with_surroundings(process, |around| match &project {
        Some(top) => Place::project(root, top, around),
        None => Place::personal(root, around),
    });
    place.map_err(|error| hints.explain(&error, &path))
}

fn named_place(
    context: &Context<'_>,
    arguments: &Arguments,
    named: &Path,
) -> Result<Place, Failure> {
    // clap sees the conflict only where both stand on the same side of the subcommand.
    if arguments.global {
        return Err(Failure::new(Code::Usage, "`--global` and `--skills-dir` name two folders")
            .advise("pass only one of them"));
    }
    if let Some(what) = arguments.command.needs_lock_file() {
        let cause = format_args!("{what} needs a lock file, and with `--skills-dir` there is none");
        return Err(Failure::new(Code::Usage, cause)
            .advise("leave `--skills-dir` out, or pass `--global` instead"));
    }
    let root = roots::open(context.process, Some(named))?;
    // A slip in a CI script must not pass for a clean check.
    if matches!(arguments.command, Command::Verify { .. }) && !root.path().exists() {
        let cause = format_args!("{} does not exist", ticked(root.path()));
        return Err(Failure::new(Code::InvalidSkillsDir, cause)
            .advise("name the folder that holds the skills"));
    }
    Ok(Place::bare(root))
}

impl Run<'_> {
    fn perform(&self, command: &Command) -> Result<Reply, Error> {
        let (place, engine) = (&self.place, |dry_run| self.context.engine(dry_run));
        Ok(match command {
            Command::Add(flags) => self.add(flags)?,
            Command::Sync { frozen, fetching, permit, preview } => self.changed(skills::sync(
                &engine(preview.dry_run),
                place,
                &self.store(*fetching),
                *frozen,
                (*permit).into(),
            )?),
            Command::Outdated { names, fetching } => Reply::new(
                skills::outdated(&engine(true), place, &self.store(*fetching), names)?,
                None,
            ),
            Command::Update { names, fetching, permit, preview } => self.changed(skills::update(
                &engine(preview.dry_run),
                place,
                &self.store(*fetching),
                names,
                (*permit).into(),
            )?),
            Command::Diff { names, fetching } => {
                Reply::new(skills::diff(&engine(true), place, &self.store(*fetching), names)?, None)
            }
            Command::Accept { name, fetching, preview } => {
                let (engine, store) = (engine(preview.dry_run), self.store(*fetching));
                let accepted = skills::accept(&engine, place, &store, name)?;
                let failure = accepted.report.changes.problem().map(|error| {
                    // A host's copy is in the way, and `accept` has no `--force`.
                    let sync = self.hints.on(place.root.path(), &["skills", "sync", "--force"]);
                    self.explain(&error).try_running(COPY_ADVICE, sync)
                });
                Reply::new(accepted, failure)
            }
            Command::Hosts => Reply::new(hosts::list(self.context.process), None),
            Command::Import { fetching, preview } => self.import(*fetching, preview.dry_run)?,
            Command::List => self.list()?,
            Command::Log => Reply::new(skills::log(place)?, None),
            Command::Verify { strict } => self.verify(*strict)?,
            Command::Remove(flags) => self.remove(flags)?,
            Command::Rollback(flags) => self.rollback(flags)?,
            Command::Prune { all, preview } => {
                Reply::new(skills::prune_place(&engine(preview.dry_run), place, *all)?, None)
            }
            Command::Recover(preview) => {
                Reply::new(Recovered(skills::recover_in(&engine(preview.dry_run), place)?), None)
            }
        })
    }

    /// Adds to the general hints what only the state of this place can tell.
    pub(super) fn explain(&self, error: &Error) -> Failure {
        let root = self.place.root.path();
        let failure = self.hints.explain(error, root);
        match error {
            Error::OutOfSync(_) if matches!(self.command, Command::Accept { .. }) => failure.try_running(
                "first bring it to the lock file's version, keeping your edits",
                self.hint(&["skills", "sync", "--merge"]),
            ),
            Error::Unreadable { what: Record::Ledger, cause, .. }
                if failure.hint_command.is_none()
                    && !matches!(cause, FormatError::Newer(_))
                    && self.place.lock_path().is_some_and(|lock| lock.exists()) =>
            {
                failure.try_running(
                    "mend the file; or, to write a new one from the lock file and save edited skills as a backup",
                    self.hint(&["skills", "sync", "--force"]),
                )
            }
            Error::Source(SourceError::Missing(_)) if !matches!(self.command, Command::Add(_)) => failure.advise(
                "put it back; or, if it has moved, name its new place to `loopx skills add --adopt`",
            ),
            Error::NoLock(Some(_)) if matches!(self.command, Command::Verify { .. }) => {
                failure.advise("restore it from version control, or add the skills again")
            }
            Error::PatchUnusable { name, .. } => self.explain_patch(failure, name),
            Error::NotAsLocked { name, is_missing: false, .. } => failure.try_running(
                "if the source was meant to change, take it as it is now",
                self.with_siblings(&["skills", "update"], None, name),
            ),
            Error::TagMoved { name, from, tag } => failure.try_running(
                "if you trust the new commit, take it",
                self.with_siblings(
                    &["skills", "add", from, "--ref", tag.as_str()],
                    Some("--skill"),
                    name,
                ),
            ),
            _ => failure,
        }
    }

    /// A command for `name` and the other skills of its source, which are likely to fail next.
    fn with_siblings(&self, start: &[&str], flag: Option<&str>, name: &SkillId) -> String {
        let names = skills::locked_with(&self.place, name).unwrap_or_else(|_| vec![name.clone()]);
        let names = names.iter().flat_map(|name| flag.into_iter().chain([name.as_str()]));
        self.hint(&start.iter().copied().chain(names).collect::<Vec<_>>())
    }

    /// Another `skills` command on this place.
    pub(super) fn hint(&self, words: &[&str]) -> String {
        self.hints.on(self.place.root.path(), words)
    }

    /// A skill that is installed with its accepted edits can give the patch back. Otherwise the
    /// edits are not on this machine, and can only be given up.
    fn explain_patch(&self, failure: Failure, name: &SkillId) -> Failure {
        let give_up = "get the patch from whoever accepted the edits; or, to go on without them";
        match self.command {
            Command::Accept { .. } => failure.try_running(
                "correct that and accept it again; or, to save the skill as a backup and install the source's version",
                self.hint(&["skills", "update", name.as_str(), "--force"]),
            ),
            _ if self.can_accept(name) => failure.try_running(
                "restore the patch from version control; or, to write it again from the installed skill",
                self.hint(&["skills", "accept", name.as_str()]),
            ),
            Command::Sync { .. } | Command::Verify { .. } if self.has_changed_folder(name) => {
                failure.try_running(give_up, self.hint(&["skills", "update", name.as_str(), "--force"]))
            }
            Command::Add(_) | Command::Update { .. } | Command::Sync { frozen: false, .. } => {
                failure.try_running(give_up, self.hints.again(&["--force"]))
            }
            _ => failure.try_running(give_up, self.hint(&["skills", "sync", "--force"])),
        }
    }

    /// Whether the skill comes from a folder that no longer holds the locked version.
    fn has_changed_folder(&self, name: &SkillId) -> bool {
        let engine = Engine { observer: &Unheard, ..self.context.engine(true) };
        let store = Store { offline: true, ..Store::default() };
        let found = skills::outdated(&engine, &self.place, &store, std::slice::from_ref(name));
        let is_changed = |it: &Prospect| it.revision.is_none() && it.status == Currency::Outdated;
        found.is_ok_and(|found| found.skills.iter().any(is_changed))
    }

    /// Whether `accept` could write the skill's patch again. It asks no server.
    fn can_accept(&self, name: &SkillId) -> bool {
        let Ok(survey) = skills::survey(&self.place) else { return false };
        let skill = survey.skills.iter().map(|it| &it.listed).find(|it| it.name == name.as_str());
        let is_installed = survey.locked.get(name) == Some(&true)
            && survey.bad_patches.iter().any(|patch| patch.name == *name);
        match skill.filter(|it| is_installed && it.status != State::Missing) {
            // A folder has only its present version, which may no longer be the locked one.
            Some(Listed { origin: Some(ListedOrigin::Folder { .. }), .. }) => {
                let engine = Engine { observer: &Unheard, ..self.context.engine(true) };
                skills::accept(&engine, &self.place, &Store::default(), name).is_ok()
            }
            other => other.is_some(),
        }
    }

    pub(super) fn warn(&self, message: String) {
        self.context.console.notice(Notice::Warning { message });
    }

    pub(super) fn store(&self, fetching: Fetching) -> Store {
        Store { network: network::settings(self.context.process), offline: fetching.offline }
    }

    fn changed(&self, outcome: Outcome<Changes>) -> Reply {
        let failure = outcome.report.problem().map(|error| self.explain(&error));
        Reply::new(outcome, failure)
    }

    fn add(&self, flags: &Add) -> Result<Reply, Error> {
        let mut source = Source::parse(&self.context.process.expand(&flags.source)?)?;
        for (flag, is_given, kind, what) in [
            (
                "--ref",
                flags.reference.is_some(),
                SourceKind::Git,
                "a git repository; name one on this machine by a `file:` URL",
            ),
            ("--sha256", flags.sha256.is_some(), SourceKind::Archive, "an archive"),
        ] {
            if is_given && source.kind != kind {
                let failure = Failure::new(
                    Code::Usage,
                    format_args!("`{flag}` does not apply to `{source}`"),
                );
                return Ok(failure.advise(format_args!("it is for {what}")).into());
            }
        }
        source.reference = flags.reference.clone().or(source.reference);
        source.sha256 = flags.sha256;
        let (engine, store) =
            (self.context.engine(flags.preview.dry_run), self.store(flags.fetching));
        if flags.list {
            return Ok(Reply::new(
                skills::offer(&engine, &self.place, &store, &source, &flags.only)?,
                None,
            ));
        }
        let request = AddRequest {
            source: &source,
            only: &flags.only,
            hosts: &flags.hosts,
            copy: flags.copy,
            permit: flags.permit.into(),
        };
        let added = skills::add_to(&engine, &self.place, &store, &request)?;
        let failure = added.report.changes.problem().map(|error| self.explain(&error));
        Ok(Reply::new(added, failure))
    }

    fn import(&self, fetching: Fetching, dry_run: bool) -> Result<Reply, Error> {
        let process = self.context.process;
        let state = process.variable(Variable::XdgStateHome);
        let state = state.map(|folder| process.absolute(Path::new(folder))).transpose()?;
        let (engine, store) = (self.context.engine(dry_run), self.store(fetching));
        let imported = skills::import(&engine, &self.place, &store, state.as_deref())?;
        let failure = imported.report.problem().map(|error| self.explain(&error));
        Ok(Reply::new(imported, failure))
    }

    fn remove(&self, flags: &Remove) -> Result<Reply, Error> {
        let selection = if flags.all { Selection::All } else { Selection::Named(&flags.names) };
        let (engine, permit) =
            (self.context.engine(flags.preview.dry_run), Permit::from(flags.permit));
        if !flags.hosts.is_empty() {
            return Ok(self.changed(skills::withdraw(
                &engine,
                &self.place,
                selection,
                &flags.hosts,
                permit,
            )?));
        }
        let removed = skills::remove_from(&engine, &self.place, selection, permit)?;
        let failure = removed.report.problem().map(|problem| {
            let failure = self.explain(&problem);
            match (problem, selection) {
                // The typed command would now be refused, for naming skills that are gone.
                (Error::Preserved { modified, .. }, Selection::Named(_))
                    if removed.changed && !modified.is_empty() =>
                {
                    let mut words = vec!["skills", "remove"];
                    words.extend(modified.iter().map(SkillId::as_str));
                    words.push("--force");
                    words.extend(permit.adopt.then_some("--adopt"));
                    failure.try_running(FORCE_ADVICE, self.hints.on(self.place.root.path(), &words))
                }
                _ => failure,
            }
        });
        Ok(Reply::new(removed, failure))
    }
}

/// For a trial whose notices are not the user's business.
struct Unheard;

impl Observer for Unheard {
    fn notice(&self, _: Notice) {}
}
