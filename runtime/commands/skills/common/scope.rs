//! The flags that choose a place, and running a command there.

use std::path::{Path, PathBuf};

use clap::Args;
use loopx_installer::hosts::SHARED_FOLDER;
use loopx_installer::skills::Place;
use loopx_manifests::vercel;

use super::run::{Needs, Run, SkillsCommand};
use crate::context::Context;
use crate::settings::roots;
use crate::ui::{Code, Failure, Hints, Reply, ticked};

#[derive(Debug, Args)]
pub(crate) struct Scope {
    /// Use only this folder instead of the project's skills, with no lock file and no links for agents
    #[arg(long, global = true, value_name = "DIR", help_heading = "Where")]
    skills_dir: Option<PathBuf>,
    /// Use your personal skills, for all projects, in `~/.agents/skills`
    #[arg(long, short, global = true, conflicts_with = "skills_dir", help_heading = "Where")]
    global: bool,
    /// Take this folder for the project, such as a package of a monorepo [default: the nearest with a lock file, else the top of the git checkout]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Where")]
    project: Option<PathBuf>,
}

impl Scope {
    pub(crate) fn run(
        &self,
        context: &Context<'_>,
        command: &dyn SkillsCommand,
    ) -> Result<Reply, Failure> {
        let needs = command.needs();
        let hints = context.hints().installing(needs.installs);
        let place = &self.place(context, &needs, hints)?;
        let flags = self.flags();
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let hints = if self.skills_dir.is_some() { hints } else { hints.in_scope(&flags) };
        check_hosts(context, place, &needs)?;
        if needs.changes_skills {
            place.warnings().into_iter().for_each(|warning| context.warn(warning));
        }
        if !needs.changes_skills {
            place.left_at_rest().into_iter().for_each(|note| context.note(note));
        }
        let theirs = self.unimported(context).filter(|_| !needs.imports);
        let import = theirs.as_ref().map(|_| hints.on(&["skills", "import"]));
        if let (Some(file), Some(import), None) = (&theirs, &import, needs.lock_file) {
            let file = ticked(file);
            context
                .note(format!("{file} is from `npx skills`; to take its skills over: `{import}`"));
        }
        let run = Run { context, command, place, hints: hints.at(place.root.path()), import };
        command.run(&run).or_else(|error| run.refused(&error).ok_or_else(|| run.explain(&error)))
    }

    /// The top of the project; `None` where the flags choose other skills.
    pub(crate) fn project(
        &self,
        context: &Context<'_>,
        imports: bool,
    ) -> Result<Option<PathBuf>, Failure> {
        // clap sees a conflict only where both flags stand on the same side of the subcommand.
        let given = [
            ("--global", self.global),
            ("--project", self.project.is_some()),
            ("--skills-dir", self.skills_dir.is_some()),
        ];
        let mut given = given.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag);
        if let (Some(first), Some(second)) = (given.next(), given.next()) {
            let cause = format_args!("`{first}` and `{second}` name two folders");
            return Err(Failure::new(Code::Usage, cause).advise("pass only one of them"));
        }
        let top = match &self.project {
            _ if self.global || self.skills_dir.is_some() => return Ok(None),
            Some(named) if !context.process.expand(named).is_ok_and(|it| it.is_dir()) => {
                let cause = format_args!("{} is not a folder", ticked(named));
                return Err(Failure::new(Code::InvalidSkillsDir, cause)
                    .advise("give `--project` the folder of a package"));
            }
            Some(named) => {
                context.process.absolute(named).and_then(|it| loopx_platform::resolve(&it))
            }
            None if imports => roots::project_to_import(context.process),
            None => roots::project(context.process),
        };
        top.map(Some).map_err(|error| context.hints().explain(&error))
    }

    /// The skills folder or the project that the flags name, if they do.
    pub(crate) fn named_folder(&self, context: &Context<'_>) -> Option<PathBuf> {
        let home = context.process.dirs.home.as_deref().filter(|_| self.global);
        self.skills_dir.clone().or(self.project.clone()).or(home.map(roots::agents_root))
    }

    /// The flags that choose the same place with a lock file.
    pub(crate) fn flags(&self) -> Vec<String> {
        let project =
            self.project.iter().flat_map(|it| ["--project".into(), it.to_string_lossy().into()]);
        project.chain(self.global.then(|| "--global".into())).collect()
    }

    fn unimported(&self, context: &Context<'_>) -> Option<PathBuf> {
        if self.global {
            let folder = context.process.dirs.home.as_ref()?.join(SHARED_FOLDER);
            return roots::unimported(&folder, vercel::Format::Personal);
        }
        roots::unimported(&self.project(context, true).ok()??, vercel::Format::Project)
    }

    fn place(
        &self,
        context: &Context<'_>,
        needs: &Needs,
        hints: Hints<'_>,
    ) -> Result<Place, Failure> {
        let (process, project) = (context.process, self.project(context, needs.imports)?);
        if let Some(named) = &self.skills_dir {
            if let Some(what) = needs.lock_file {
                let cause =
                    format!("`{what}` needs a lock file, and with `--skills-dir` there is none");
                return Err(Failure::new(Code::Usage, cause)
                    .advise("leave `--skills-dir` out, or pass `--global` instead"));
            }
            let root = context.open_root(Some(named))?;
            if !needs.installs && !needs.reads_policy {
                return Ok(Place::bare(root));
            }
            return roots::with_surroundings(process, |around| Place::folder(root, around))
                .map_err(|error| hints.explain(&error));
        }
        let top: Option<&Path> = project.as_deref().or(process.dirs.home.as_deref());
        let root = context.open_root(top.map(roots::agents_root).as_deref())?;
        let path = root.path().to_owned();
        roots::place(process, root, project.as_deref())
            .map_err(|error| hints.at(&path).explain(&error))
    }
}

/// Refuses a host that is unknown, and warns of one that reads no folder of `place`.
fn check_hosts(context: &Context<'_>, place: &Place, needs: &Needs) -> Result<(), Failure> {
    for id in &needs.hosts {
        let Some(host) = place.settings().find(id.as_str()) else {
            let failure = Failure::new(Code::Usage, place.settings().unknown(id.as_str()));
            let advice = "you can define an agent in `loopx.toml`; to see those that are known";
            return Err(failure.try_running(advice, context.hints().command(&["skills", "hosts"])));
        };
        if !place.can_serve(host) {
            context.warn(match place.project_folder() {
                Some(_) => {
                    format!("`{id}` reads no skills from a project; with `--global` it gets them")
                }
                None => format!(
                    "`{id}` reads skills only from a project, so it gets none with `--global`"
                ),
            });
        }
    }
    Ok(())
}
