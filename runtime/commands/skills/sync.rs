//! `loopx skills sync`.

use loopx_installer::{Error, PlaceProblem, skills};
use loopx_manifests::{HostId, SkillId};

use super::common::run::{Follow, Needs, Run, SkillsCommand};
use super::common::view::count;
use super::hosts;
use crate::ui::{Code, FORCE_ADVICE, Failure, Reply};

/// Make the skills match the lock file; after a merge, settle its git conflict
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills sync --frozen         After a clone or a pull, and in CI
  loopx skills sync tea              Only that skill
  loopx skills sync --keep-going     Install what can be reached
  loopx skills sync -a claude-code   In a container, before Claude Code has run")]
pub(super) struct Sync {
    /// Never write the lock file; fail if a skill is not pinned in it
    #[arg(long)]
    frozen: bool,
    /// Also install for this agent, installed here or not; the lock file stays as it is. May be repeated
    #[arg(long = "host", short = 'a', alias = "agent", value_name = "ID", value_parser = hosts::parser(), hide_possible_values = true)]
    hosts: Vec<HostId>,
    /// Where both sides of a git conflict changed this skill, keep our side's; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["frozen", "names", "merge"])]
    ours: Vec<SkillId>,
    /// Or take their side's; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["frozen", "names", "merge"])]
    theirs: Vec<SkillId>,
    #[command(flatten)]
    follow: Follow,
}

impl SkillsCommand for Sync {
    fn needs(&self) -> Needs {
        Needs {
            installs: true,
            follows_lock: true,
            frozen: self.frozen,
            hosts: self.hosts.clone(),
            ..Needs::to_change("sync")
        }
    }

    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let (engine, store) = (run.engine(self.follow.preview), run.store(self.follow.fetching));
        if let Some(name) = self.ours.iter().find(|it| self.theirs.contains(it)) {
            let failure = Failure::new(
                Code::Usage,
                format_args!("`--ours` and `--theirs` both name `{name}`"),
            );
            return Ok(failure.advise("leave one of them out").into());
        }
        let mut request = self.follow.request();
        (request.ours, request.theirs) = (&self.ours, &self.theirs);
        for host in &self.hosts {
            let left_out = skills::kept_from(run.place, host);
            if left_out > 0 {
                let skills = count(left_out);
                run.context.note(format!(
                    "the lock file gives {skills} only to other agents; `skills add --host {host}` changes that"
                ));
            }
        }
        Ok(run.followed(skills::sync_with(
            &engine,
            &run.place.clone().serving(&self.hosts),
            &store,
            self.frozen,
            request,
        )?))
    }

    fn explain(&self, run: &Run<'_>, error: &Error) -> Option<Failure> {
        let roots = [vec![&run.place.root], run.place.host_roots()].concat();
        let is_folder =
            |name: &SkillId| roots.iter().any(|it| it.path().join(name.as_str()).is_dir());
        match error {
            Error::Preserved { modified, unmanaged }
                if modified.is_empty() && unmanaged.iter().any(is_folder) =>
            {
                let import = run.hints.on(&["skills", "import"]);
                let advice = format!(
                    "`{import}` takes over what `npx skills` installed, with your edits; or, {FORCE_ADVICE}"
                );
                Some(run.hints.explain(error).try_running(advice, run.hints.again(&["--force"])))
            }
            // `--ours` and `--theirs` go with no names.
            _ if matches!(error.problem(), Some(PlaceProblem::BothChanged { .. }))
                && !self.follow.request().names.is_empty() =>
            {
                let advice = "nothing was changed; to choose a side, sync all skills";
                Some(
                    run.hints.explain(error).try_running(advice, run.hints.on(&["skills", "sync"])),
                )
            }
            _ => self.follow.explain(run, error),
        }
    }
}
