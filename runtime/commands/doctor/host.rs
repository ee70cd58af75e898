//! `loopx doctor --host`: which skills a host says that it loads here.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use loopx_installer::discovery::{self, Question, SkillReadback, State, Unanswered};
use loopx_installer::hosts::{HOSTS, Host};
use loopx_installer::skills::{self, Wanted};
use loopx_installer::{Root, bundled};
use serde::Serialize;

use crate::context::Context;
use crate::settings::roots;
use crate::ui::{
    BAD, Check, Code, Failure, GOOD, Page, Report, Verdict, WARN, checks, in_words, ticked,
};

/// The slowest host takes ten seconds on an idle machine.
const TIMEOUT_SECONDS: u32 = 120;

pub(crate) fn parser() -> impl TypedValueParser<Value = &'static Host> {
    PossibleValuesParser::new(HOSTS.iter().filter(|host| host.scan.is_some()).map(|host| host.id))
        .map(|id| Host::find(&id).expect("the values come from the table"))
}

#[derive(Debug, Serialize)]
pub(crate) struct HostReadback {
    host: &'static str,
    program: PathBuf,
    skills: Vec<SkillReadback>,
}

/// Asks the host, and adds the findings to `checks`. No answer is a failed check, not an error.
pub(crate) fn ask(
    context: &Context<'_>,
    host: &'static Host,
    timeout: Option<u32>,
    checks: &mut Vec<Check>,
) -> Result<Option<HostReadback>, Failure> {
    let process = context.process;
    let scan = host.scan.expect("the flag takes no other host");
    let folder = process.here().map_err(|error| Failure::new(Code::Io, error))?;
    let wanted = wanted(context, host)?;
    let mut unanswered = |cause: String, advice: &str| {
        let failure = checks::failed(cause, advice);
        checks.push(Check::required("host_answers", Err(failure)));
        Ok(None)
    };

    let Some(program) = loopx_platform::find_command(scan.command(), process.search_path()) else {
        let cause = format!("`{}` is not on `PATH`, so it cannot be asked", scan.command());
        return unanswered(cause, "install it, or add its folder to `PATH`");
    };
    // The host is in a process group of its own, which a closed terminal would leave running.
    let _ = context.interrupt.include_hangup();
    let question = Question {
        scan,
        program: &program,
        folder: &folder,
        patience: Duration::from_secs(timeout.unwrap_or(TIMEOUT_SECONDS).into()),
        interrupt: context.interrupt,
    };
    let mut skills =
        match discovery::read_back(&question, &roots::scanned_by(process, host), &wanted) {
            Ok(skills) => skills,
            Err(Unanswered::Interrupted) => {
                let cause = format_args!("interrupted while {} ran", ticked(&program));
                return Err(Failure::new(Code::Interrupted, cause));
            }
            Err(error) => {
                let advice = match error {
                    Unanswered::TimedOut(_) => "see that it starts here, or raise `--timeout`",
                    _ => "see that it starts here, and update it if it is old",
                };
                return unanswered(format!("{} {error}", ticked(&program)), advice);
            }
        };
    for skill in &mut skills {
        if skill.state == State::Duplicate && are_one_skill(&skill.paths) {
            (skill.state, skill.reason) = (State::Loaded, None);
        }
    }
    checks.push(Check::required("host_answers", Ok(format!("{} answered", ticked(&program)))));
    checks.push(Check::required("host_loads_skills", verdict(host, &skills)));
    Ok(Some(HostReadback { host: host.id, program, skills }))
}

/// The skills that the project's lock file and the personal one want `host` to load.
fn wanted(context: &Context<'_>, host: &Host) -> Result<Vec<Wanted>, Failure> {
    let process = context.process;
    let (project, mut wanted) = (roots::project(process).ok(), Vec::new());
    for (top, is_global) in [(project.as_ref(), false), (process.dirs.home.as_ref(), true)] {
        let Some(top) = top else { continue };
        let path = roots::agents_root(top);
        // A path that cannot be a root holds no skill, and the host still scans its other roots.
        let Ok(root) = Root::new(&path) else { continue };
        let place = roots::place(process, root, (!is_global).then_some(top));
        let hints = context.hints().in_scope(if is_global { &["--global"] } else { &[] });
        let found = place.and_then(|place| skills::wanted_for(&place, host));
        wanted.extend(found.map_err(|error| hints.at(&path).explain(&error))?);
    }
    Ok(wanted)
}

fn verdict(host: &Host, skills: &[SkillReadback]) -> Verdict {
    let count = |state| skills.iter().filter(|skill| skill.state == state).count();
    let faults: Vec<_> = skills
        .iter()
        .filter(|skill| !matches!(skill.state, State::Loaded | State::Unknown))
        .map(|skill| {
            let article = if skill.state == State::Duplicate { "a " } else { "" };
            format!("`{}` is {article}{}", skill.name, in_words(skill.state))
        })
        .collect();
    if !faults.is_empty() {
        let cause = format_args!("in {}, {}", host.id, faults.join(", "));
        return Err(checks::failed(
            cause,
            "fix the problem shown under each skill, and keep one folder for each name",
        ));
    }
    Ok(match count(State::Loaded) {
        0 => format!("{} lists no skill from the folders that it searches here", host.id),
        1 => format!("{} loads 1 skill, once", host.id),
        loaded => format!("{} loads {loaded} skills, each once", host.id),
    })
}

impl Report for HostReadback {
    fn show(&self, page: &mut Page) {
        if !self.skills.is_empty() {
            page.line("");
        }
        for SkillReadback { name, state, reason, .. } in &self.skills {
            let style = match state {
                State::Loaded => GOOD,
                State::Unknown => WARN,
                State::NotLoaded | State::Shadowed | State::Duplicate => BAD,
            };
            page.labelled(style, format_args!("{:10}", in_words(*state)), format_args!("  {name}"));
            if let Some(reason) = reason {
                page.line(format_args!("{:12}{reason}", ""));
            }
        }
    }
}

/// Whether the folders of one name are only a skill and our own copy of it, which stands in for a
/// link.
pub(crate) fn are_one_skill(folders: &[PathBuf]) -> bool {
    matches!(folders, [a, b] if bundled::are_skill_and_copy(a, b))
}
