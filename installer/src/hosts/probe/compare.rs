//! A host's answer against the skills on disk. Nothing here reads a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::answer::{Answer, Listed, Whence};
use crate::hosts::scan::{Route, Skill};
use crate::hosts::scans::Winner;
use crate::hosts::{Probe, Scan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Loaded,
    NotLoaded,
    /// The host loads one skill of this name, always the same, and another is left out.
    Shadowed,
    /// The host loads several of this name, or any one of them.
    Duplicate,
    /// The host's listing leaves out this kind of skill, loaded or not.
    Unknown,
}

/// What a host does with the skills of one name.
#[derive(Debug, Serialize)]
pub struct SkillReadback {
    pub name: String,
    pub state: State,
    /// The explanation of every state but [`State::Loaded`].
    pub reason: Option<String>,
    /// A path to each folder of that name, or where one is missing. Those that loaded come first.
    pub paths: Vec<PathBuf>,
}

pub(super) fn compare(rules: &Scan, skills: &[Skill], answer: &Answer) -> Vec<SkillReadback> {
    let (mut loaded, mut foreign) = (BTreeSet::new(), Vec::new());
    for listed in &answer.loaded {
        match identify(listed, skills, &loaded) {
            Some(skill) => loaded.extend([skill.real.as_path()]),
            None => foreign.push(listed),
        }
    }
    let names: BTreeSet<_> = skills.iter().map(|skill| &skill.name).collect();
    let read_back = |name: &String| {
        let (taken, left): (Vec<_>, Vec<_>) = skills
            .iter()
            .filter(|skill| skill.name == *name)
            .partition(|skill| loaded.contains(skill.real.as_path()));
        let rivals = || foreign.iter().filter(|listed| listed.name == *name);
        let mut paths: Vec<_> = taken.iter().map(|skill| skill.folder().to_owned()).collect();
        paths.extend(rivals().filter_map(|listed| match &listed.whence {
            Whence::Folder(folder) => Some(folder.clone()),
            _ => None,
        }));
        let (state, reason) = judge(rules, answer, &paths, rivals().count() > 0, &left);
        paths.extend(left.iter().map(|skill| skill.folder().to_owned()));
        SkillReadback { name: name.clone(), state, reason, paths }
    };
    names.into_iter().map(read_back).collect()
}

fn identify<'a>(
    listed: &Listed,
    skills: &'a [Skill],
    taken: &BTreeSet<&Path>,
) -> Option<&'a Skill> {
    match &listed.whence {
        Whence::Folder(real) => skills.iter().find(|skill| skill.real == *real),
        Whence::Elsewhere => None,
        Whence::Root(root) => skills.iter().rfind(|skill| {
            let is_there = |route: &Route| route.folder.starts_with(root);
            skill.name == listed.name
                && skill.obstacle.is_none()
                && skill.routes.iter().any(is_there)
        }),
        Whence::Scope { is_personal, aliases } => {
            let fit = |skill: &'a Skill| {
                let routes = skill.routes.iter().filter(|route| route.is_personal == *is_personal);
                let distance = routes.filter_map(|route| {
                    let folder = route.folder.file_name()?.to_str()?;
                    let is_alias = aliases.iter().any(|alias| alias == folder);
                    let clues = [is_alias, folder == listed.name, skill.name == listed.name];
                    clues.iter().position(|&holds| holds)
                });
                Some(((taken.contains(skill.real.as_path()), distance.min()?), skill))
            };
            let fits = skills.iter().filter(|skill| skill.obstacle.is_none()).filter_map(fit);
            fits.min_by_key(|(rank, _)| *rank).map(|(_, skill)| skill)
        }
    }
}

/// The state of one name. The host loaded the folders `taken` and not `left`. With `has_rival` it
/// lists that name from outside the roots too.
fn judge(
    rules: &Scan,
    answer: &Answer,
    taken: &[PathBuf],
    has_rival: bool,
    left: &[&Skill],
) -> (State, Option<String>) {
    let ticked = |path: &Path| format!("`{}`", path.display());
    let left_out = |fallback: &dyn Fn(&Skill) -> Option<String>| {
        let each = left.iter().map(|skill| match obstacle(skill, answer).or(fallback(skill)) {
            Some(cause) => format!("{}: {cause}", ticked(skill.folder())),
            None => ticked(skill.folder()),
        });
        each.collect::<Vec<_>>().join("; ")
    };
    let mut loadable = left.iter().filter(|skill| obstacle(skill, answer).is_none());
    let (state, reason) = match taken {
        [_] if left.is_empty() => return (State::Loaded, None),
        [] if has_rival => {
            let others = left_out(&|_| None);
            (State::Shadowed, format!("it loads a command of that name, and not {others}"))
        }
        [] if rules.probe == Probe::ClaudeCode && loadable.any(|skill| skill.is_no_command) => (
            State::Unknown,
            "the agent lists only slash commands, and this skill is not one".into(),
        ),
        [] => {
            let guess = |skill: &Skill| {
                skill.suspicion.clone().or(Some("the agent gives no reason".into()))
            };
            (State::NotLoaded, left_out(&guess))
        }
        [winner] => {
            let is_tied = |skill: &&Skill| {
                rules.winner == Winner::None || skill.folder().parent() == winner.parent()
            };
            let (winner, others) = (ticked(winner), left_out(&|_| None));
            if loadable.any(is_tied) {
                (State::Duplicate, format!("it loaded {winner}, and may as well load {others}"))
            } else {
                (State::Shadowed, format!("it loads {winner}, and not {others}"))
            }
        }
        _ => {
            let all: Vec<_> = taken.iter().map(|path| ticked(path)).collect();
            (State::Duplicate, format!("it loads {}", all.join(" and ")))
        }
    };
    (state, Some(reason))
}

/// What keeps the host from `skill`, even if its name were unique.
fn obstacle(skill: &Skill, answer: &Answer) -> Option<String> {
    let theirs = answer.refused.iter().find(|(real, _)| *real == skill.real).map(|(_, why)| why);
    let is_of_project = skill.routes.iter().all(|route| !route.is_personal);
    match (&skill.obstacle, theirs) {
        // A host that trips over a byte order mark says only that it sees no front matter.
        (Some(ours), Some(theirs)) => Some(format!("{ours} ({theirs})")),
        (Some(cause), None) | (None, Some(cause)) => Some(cause.clone()),
        (None, None) if !is_of_project => None,
        (None, None) => match &answer.workspace {
            Some(other) => Some(format!("the agent works in `{}`, not here", other.display())),
            None => answer
                .distrusts_project
                .then(|| "the agent does not trust this project's folder".into()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::Host;

    /// `~/…` is personal. A mark follows: `!` for an obstacle, `?` for no slash command, and
    /// `=PATH` for a second way to the folder.
    fn skill(word: &str) -> Skill {
        let paths: Vec<_> = word.trim_end_matches(['!', '?']).split('=').collect();
        let route = |path: &&str| Route { folder: path.into(), is_personal: path.starts_with('~') };
        Skill {
            name: "tea".into(),
            real: paths[0].into(),
            routes: paths.iter().map(route).collect(),
            obstacle: word.ends_with('!').then(|| "flawed".into()),
            is_no_command: word.ends_with('?'),
            ..Skill::default()
        }
    }

    fn answer(words: &str) -> Answer {
        let mut answer = Answer::default();
        for word in words.split_whitespace() {
            let mut list = |whence| answer.loaded.push(Listed { name: "tea".into(), whence });
            match word.split_once(':').unwrap_or((word, "")) {
                ("untrusted", _) => answer.distrusts_project = true,
                ("refused", path) => answer.refused.push((path.into(), "bad".into())),
                ("builtin", _) => list(Whence::Elsewhere),
                (scope @ ("user" | "project"), alias) => list(Whence::Scope {
                    is_personal: scope == "user",
                    aliases: vec![alias.into()],
                }),
                (path, _) => list(Whence::Folder(path.into())),
            }
        }
        answer
    }

    /// The host, what is on disk, its answer, the state and the reason.
    const TABLE: &str = "\
codex       | p/tea           | p/tea               | Loaded    |
opencode    | p/tea=q/tea     | p/tea p/tea         | Loaded    |
codex       | p/tea           |                     | NotLoaded | `p/tea`: the agent gives no reason
codex       | p/tea!          |                     | NotLoaded | `p/tea`: flawed
codex       | p/tea           | refused:p/tea       | NotLoaded | `p/tea`: bad
codex       | p/tea!          | refused:p/tea       | NotLoaded | `p/tea`: flawed (bad)
codex       | p/tea?          |                     | NotLoaded | `p/tea`: the agent gives no reason
codex       | ~/tea p/tea     | p/tea ~/tea         | Duplicate | it loads `~/tea` and `p/tea`
codex       | p/tea           | p/tea system/tea    | Duplicate | it loads `p/tea` and `system/tea`
codex       | ~/tea p/tea!    | ~/tea               | Shadowed  | it loads `~/tea`, and not `p/tea`: flawed
opencode    | ~/tea p/tea     | p/tea               | Duplicate | it loaded `p/tea`, and may as well load `~/tea`
gemini-cli  | ~/tea p/tea     | p/tea               | Shadowed  | it loads `p/tea`, and not `~/tea`
gemini-cli  | p/tea p/old     | p/old               | Duplicate | it loaded `p/old`, and may as well load `p/tea`
gemini-cli  | p/tea           | untrusted           | NotLoaded | `p/tea`: the agent does not trust this project's folder
gemini-cli  | ~/tea           | untrusted           | NotLoaded | `~/tea`: the agent gives no reason
claude-code | p/green         | project:green       | Loaded    |
claude-code | ~/tea=p/tea     | user project        | Loaded    |
claude-code | p/tea           | project builtin     | Loaded    |
claude-code | ~/tea p/tea     | user                | Shadowed  | it loads `~/tea`, and not `p/tea`
claude-code | p/tea           | builtin             | Shadowed  | it loads a command of that name, and not `p/tea`
claude-code | p/tea!          | project             | Shadowed  | it loads a command of that name, and not `p/tea`: flawed
claude-code | p/old p/tea     | project project:old | Duplicate | it loads `p/old` and `p/tea`
claude-code | p/tea?          |                     | Unknown   | the agent lists only slash commands, and this skill is not one";

    #[test]
    fn each_name_gets_one_state() {
        for row in TABLE.lines() {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            let rules = Host::find(cells[0]).unwrap().scan.unwrap();
            let skills: Vec<_> = cells[1].split(' ').map(skill).collect();
            let [found] = &compare(rules, &skills, &answer(cells[2]))[..] else { panic!("{row}") };
            let (state, reason) = (format!("{:?}", found.state), found.reason.as_deref());
            assert_eq!([&state, reason.unwrap_or_default()], cells[3..], "{row}");
        }
    }
}
