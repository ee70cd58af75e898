//! What every `skills` command shares: its run on a place, and the hints for that place.

use clap::Args;
use loopx_installer::skills::{
    self, Changes, Currency, FailedSource, Followed, Following, Listed, ListedOrigin, Place,
    Prospect, Review, State,
};
use loopx_installer::{Engine, Error, Outcome, PlaceProblem, Record, SourceError, Store};
use loopx_manifests::{FormatError, HostId, SkillId};

use crate::context::Context;
use crate::settings::{InstallFlags, Preview, network};
use crate::ui::{Failure, Hints, Reply, how_to_except};

/// An edit in a host's copy cannot be accepted there.
pub(crate) const COPY_ADVICE: &str = "to keep an edit to an agent's copy, make it in `.agents/skills` \
    and accept it there; to move it to a backup instead";

const REBUILD_ADVICE: &str =
    "fix the file; or, to write a new one from the lock file and save edited skills as a backup";

const MOVED_ADVICE: &str =
    "put it back; or, if it has moved, name its new place to `loopx skills add --adopt`";

pub(crate) trait SkillsCommand {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error>;

    /// A hint that fits this command better than the general one.
    fn explain(&self, _: &Run<'_>, _: &Error) -> Option<Failure> {
        None
    }
}

/// What a command asks of its place, and which hints fit it.
#[derive(Default)]
pub(crate) struct Needs {
    /// The command or flag that needs a lock file, if any.
    pub(crate) lock_file: Option<&'static str>,
    /// Whether it may change the skills, the hosts' folders or the lock file.
    pub(crate) changes_skills: bool,
    /// Whether it installs skills, and so backs up what is in its way on `--force`.
    pub(crate) installs: bool,
    /// Whether it keeps to the versions in the lock file.
    pub(crate) follows_lock: bool,
    /// Whether the user forbade it to write the lock file.
    pub(crate) frozen: bool,
    /// The hosts that its flags name.
    pub(crate) hosts: Vec<HostId>,
    /// Whether it takes over from Vercel's `skills`.
    pub(crate) imports: bool,
    /// Whether it needs the policy, though it installs nothing.
    pub(crate) reads_policy: bool,
}

impl Needs {
    /// For a command that reads the lock file.
    pub(crate) fn to_read(command: &'static str) -> Self {
        Self { lock_file: Some(command), ..Self::default() }
    }

    /// For a command that changes locked skills.
    pub(crate) fn to_change(command: &'static str) -> Self {
        Self { changes_skills: true, ..Self::to_read(command) }
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Fetching {
    /// Use only what was fetched before
    #[arg(long)]
    pub(crate) offline: bool,
}

/// People pass this to `npx skills`, which would otherwise ask.
#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Yes {
    #[arg(long, short, hide = true)]
    yes: bool,
}

/// The flags that `sync` and `update` share.
#[derive(Debug, Args)]
pub(crate) struct Follow {
    /// Only these skills
    #[arg(value_name = "NAME")]
    names: Vec<SkillId>,
    /// Where a source fails, go on with the others, and then exit 1
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    _yes: Yes,
    #[command(flatten)]
    pub(crate) fetching: Fetching,
    #[command(flatten)]
    permit: InstallFlags,
    #[command(flatten)]
    pub(crate) preview: Preview,
}

impl Follow {
    pub(crate) fn request(&self) -> Following<'_> {
        let mut request = Following::default();
        (request.names, request.keep_going) = (&self.names, self.keep_going);
        request.permit = self.permit.into();
        request
    }

    /// Where one source of several has failed, the hint also names the way past it.
    pub(crate) fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let Error::Source(SourceError::Blocked { .. } | SourceError::Download(_)) = error else {
            return None;
        };
        let mut failure = run.hints.explain(error);
        let has_others = !self.keep_going && skills::source_count(run.place, &self.names) > 1;
        failure.hint = failure.hint.map(|hint| {
            format!("with `--keep-going` the other sources go on; for this one, {hint}")
        });
        has_others.then_some(failure)
    }
}

/// One command on one place.
pub(crate) struct Run<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) command: &'a dyn SkillsCommand,
    pub(crate) place: &'a Place,
    pub(crate) hints: Hints<'a>,
    /// The command that takes over what `npx skills` has installed here, where that is still to do.
    pub(crate) import: Option<String>,
}

impl Run<'_> {
    pub(crate) fn engine(&self, preview: Preview) -> Engine<'_> {
        self.context.engine(preview.dry_run)
    }

    pub(crate) fn store(&self, fetching: Fetching) -> Store {
        Store { network: network::settings(self.context.process), offline: fetching.offline }
    }

    pub(crate) fn changed(&self, outcome: Outcome<Changes>) -> Reply {
        let failure = self.problem_of(&outcome.report);
        Reply::new(outcome, failure)
    }

    /// The failure where a skill had to stay as it was, or only an agent's copy of it.
    pub(crate) fn problem_of(&self, changes: &Changes) -> Option<Failure> {
        let error = changes.problem()?;
        let failure = self.explain(&error);
        let mut copies = changes.host_entries.iter().filter(|it| it.status.is_preserved());
        Some(match (&error, copies.next(), copies.count()) {
            (Error::Preserved { modified, unmanaged }, Some(copy), more)
                if changes.skills.iter().all(|it| !it.status.is_preserved())
                    && unmanaged.is_empty()
                    && !modified.is_empty() =>
            {
                let more =
                    if more > 0 { format!(", and so were {more} more") } else { String::new() };
                let path = copy.path.display();
                failure.saying(format!(
                    "the copy `{path}` has local edits, so it was left as it is{more}"
                ))
            }
            _ => failure,
        })
    }

    pub(crate) fn followed(&self, outcome: Outcome<Followed>) -> Reply {
        let failure = self.problem_in(&outcome.report);
        Reply::new(outcome, failure)
    }

    pub(crate) fn problem_in(
        &self,
        Followed { changes, failed_sources, review, .. }: &Followed,
    ) -> Option<Failure> {
        self.failure_of(failed_sources)
            .or_else(|| self.denial_in(review))
            .or_else(|| self.problem_of(changes))
    }

    /// The refusal that a preview has met.
    pub(crate) fn denial_in(&self, review: &Review) -> Option<Failure> {
        let advice = format!("a real run would refuse it; {}", how_to_except(&review.denials));
        Some(self.explain(&review.problem()?).advise(advice))
    }

    /// Where `error` is a policy's denial, that failure with the findings behind it.
    pub(crate) fn refused(&self, error: &Error) -> Option<Reply> {
        let Some(PlaceProblem::Denied { denials, findings }) = error.problem() else { return None };
        let mut review = Review::default();
        (review.denials, review.findings) = (denials.clone(), findings.clone());
        Some(Reply::new(review, Some(self.explain(error))))
    }

    /// All that a policy denied, else the first of `failed`, with its code and its hint.
    pub(crate) fn failure_of(&self, failed: &[FailedSource]) -> Option<Failure> {
        let mut denied = Review::default();
        for source in failed {
            if let Some(PlaceProblem::Denied { denials, .. }) = source.error.problem() {
                denied.denials.extend(denials.iter().cloned());
            }
        }
        let all_denials = denied.problem().map(|it| self.explain(&it));
        all_denials.or_else(|| failed.first().map(|first| self.explain(&first.error)))
    }

    /// Explains `error`, with `skills sync --force` as the way out.
    pub(crate) fn force_sync(&self, error: &Error, advice: &str) -> Failure {
        self.hints.explain(error).try_running(advice, self.hints.on(&["skills", "sync", "--force"]))
    }

    /// Adds to the general hints what only the command and the state of this place can tell.
    pub(crate) fn explain(&self, error: &Error) -> Failure {
        if let Some(failure) = self.command.explain(self, error) {
            return failure;
        }
        let failure = self.hints.explain(error);
        if let Some(import) = self.import.clone()
            && matches!(error, Error::NoLock(_) | Error::NotOurs(_) | Error::Preserved { .. })
        {
            return failure
                .try_running("to take over what `npx skills` installed, with your edits", import);
        }
        match error {
            Error::Unreadable { what: Record::Ledger, cause: FormatError::Conflict(_), .. }
                if skills::can_settle(&self.context.engine(true), self.place) =>
            {
                failure.try_running(
                    "to settle it, keeping what each side changed",
                    self.hints.on(&["skills", "sync"]),
                )
            }
            Error::Unreadable { what: Record::Ledger, cause, .. }
                if failure.hint_command.is_none()
                    && !matches!(cause, FormatError::Newer(_))
                    && self.place.lock_path().is_some_and(|lock| lock.exists()) =>
            {
                self.force_sync(error, REBUILD_ADVICE)
            }
            Error::Source(SourceError::Missing(_)) => failure.advise(MOVED_ADVICE),
            Error::PatchUnusable { name, .. } => self.explain_patch(failure, name),
            Error::NotAsLocked { name, is_missing: false, .. } => failure.try_running(
                "if the source was meant to change, take it as it is now",
                self.with_siblings(&["skills", "update"], None, name),
            ),
            Error::TagMoved { name, from, tag } => {
                let range = skills::locked_range(self.place, name);
                let add = ["skills", "add", from, "--ref", range.as_ref().unwrap_or(tag).as_str()];
                let command = self.with_siblings(&add, Some("--skill"), name);
                failure.try_running("if you trust the new commit, take it", command)
            }
            _ => failure,
        }
    }

    /// A command for `name` and the other skills of its source, which are likely to fail next.
    fn with_siblings(&self, start: &[&str], flag: Option<&str>, name: &SkillId) -> String {
        let names = skills::locked_with(self.place, name).unwrap_or_else(|_| vec![name.clone()]);
        let names = names.iter().flat_map(|name| flag.into_iter().chain([name.as_str()]));
        self.hints.on(&start.iter().copied().chain(names).collect::<Vec<_>>())
    }

    /// A skill that is installed with its accepted edits can give the patch back. Otherwise the
    /// edits are not on this machine, and can only be given up.
    fn explain_patch(&self, failure: Failure, name: &SkillId) -> Failure {
        let needs = self.command.needs();
        if self.can_accept(name) {
            let advice = "restore the patch from version control; or, to write it again from the installed skill";
            return failure
                .try_running(advice, self.hints.on(&["skills", "accept", name.as_str()]));
        }
        let command = if needs.follows_lock && self.has_changed_folder(name) {
            self.hints.on(&["skills", "update", name.as_str(), "--force"])
        } else if needs.installs && !needs.frozen {
            self.hints.again(&["--force"])
        } else {
            self.hints.on(&["skills", "sync", "--force"])
        };
        let advice = "get the patch from whoever accepted the edits; or, to go on without them";
        failure.try_running(advice, command)
    }

    /// Whether the skill comes from a folder that no longer holds the locked version.
    fn has_changed_folder(&self, name: &SkillId) -> bool {
        let engine = self.context.engine(true).quiet();
        let store = Store { offline: true, ..Store::default() };
        let found = skills::outdated(&engine, self.place, &store, std::slice::from_ref(name));
        let is_changed = |it: &Prospect| it.revision.is_none() && it.status == Currency::Outdated;
        found.is_ok_and(|found| found.skills.iter().any(is_changed))
    }

    /// Whether `accept` could write the skill's patch again. It asks no server.
    fn can_accept(&self, name: &SkillId) -> bool {
        let Ok(survey) = skills::survey(self.place) else { return false };
        let skill = survey.skills.iter().map(|it| &it.listed).find(|it| it.name == name.as_str());
        let is_installed = survey.locked.get(name) == Some(&true)
            && survey.bad_patches.iter().any(|patch| patch.name == *name);
        match skill.filter(|it| is_installed && it.status != State::Missing) {
            // A folder has only its present version, which may no longer be the locked one.
            Some(Listed { origin: Some(ListedOrigin::Folder { .. }), .. }) => {
                let engine = self.context.engine(true).quiet();
                skills::accept(&engine, self.place, &Store::default(), name).is_ok()
            }
            other => other.is_some(),
        }
    }
}
