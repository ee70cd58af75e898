//! The source of `skills add`, and the flags that take several words.
//!
//! READMEs print `--skill tea jam`, and scripts `--skill tea ./pack`. So where no source stands
//! apart, it is the last of several words after one of those flags.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::OsStringValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, value_parser};
use loopx_installer::without_credentials;
use loopx_manifests::HostId;

use super::hosts::Completing;

const LISTS: [&str; 4] = ["skill", "exclude", "plugin", "host"];
/// Stands for every skill, or every installed agent.
const ALL: &str = "*";
pub(super) const USAGE: &str = "loopx skills add <SOURCE> [OPTIONS]";

#[derive(Debug)]
pub(super) struct WordLists {
    pub(super) source: PathBuf,
    pub(super) skills: Vec<String>,
    /// `--skill '*'` was given.
    pub(super) takes_all: bool,
    pub(super) excluded: Vec<String>,
    pub(super) plugins: Vec<String>,
    pub(super) hosts: Vec<HostId>,
}

impl Args for WordLists {
    fn augment_args(command: Command) -> Command {
        let list = |name, value, help| {
            let flag = Arg::new(name).long(name).value_name(value).help(help);
            flag.num_args(1..).action(ArgAction::Append).value_parser(value_parser!(OsString))
        };
        command.args([
            Arg::new("source")
                .value_name("SOURCE")
                .value_parser(value_parser!(PathBuf))
                .help("A folder, `owner/repo`, a git URL, an archive, a `SKILL.md` or a site"),
            list("skill", "NAME", "Only these skills; '*' for all that the source offers")
                .short('s'),
            list("exclude", "NAME", "All but these skills"),
            list("plugin", "NAME", "Only the skills of these plugins in the source's marketplace"),
            list("host", "ID", "Install for these agents [default, or '*': those of `loopx.toml`, else the installed ones]")
                .short('a')
                .visible_alias("agent")
                .value_parser(Completing(OsStringValueParser::new()))
                .hide_possible_values(true),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for WordLists {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut lists: [Vec<Vec<_>>; 4] = LISTS.map(|name| {
            matches
                .get_occurrences::<OsString>(name)
                .into_iter()
                .flatten()
                .map(Iterator::collect)
                .collect()
        });
        let source = match matches.get_one::<PathBuf>("source") {
            Some(source) => source.clone(),
            None => take_source(lists.iter_mut().flatten())?,
        };
        let [mut skills, excluded, plugins, hosts] = lists.map(|list| {
            list.into_iter()
                .flatten()
                .map(|word| word.to_string_lossy().into_owned())
                .collect::<Vec<_>>()
        });
        if [&skills, &excluded, &plugins].into_iter().flatten().any(|it| it.trim().is_empty()) {
            return Err(usage_error(ErrorKind::InvalidValue, "a name is empty"));
        }
        let takes_all = skills.iter().any(|name| name == ALL);
        if takes_all {
            skills.clear();
        }
        let host = |id: &String| {
            let known = id.parse().ok();
            let message = || {
                format!(
                    "`{}` is no agent that loopx knows; `loopx skills hosts` lists them",
                    without_credentials(id).escape_debug()
                )
            };
            known.ok_or_else(|| usage_error(ErrorKind::InvalidValue, message()))
        };
        let mut ids =
            hosts.iter().filter(|id| *id != ALL).map(host).collect::<Result<Vec<_>, _>>()?;
        if hosts.iter().any(|id| id == ALL) {
            ids.clear();
        }
        Ok(Self { source, skills, takes_all, excluded, plugins, hosts: ids })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

fn usage_error(kind: ErrorKind, message: impl std::fmt::Display) -> Error {
    Command::new("add").override_usage(USAGE).error(kind, message)
}

fn take_source<'a, 'b: 'a>(
    lists: impl Iterator<Item = &'a mut Vec<&'b OsString>>,
) -> Result<PathBuf, Error> {
    let mut lists: Vec<_> = lists.filter(|words| words.len() > 1).collect();
    if lists.len() > 1 {
        let is_address = |word: &&OsString| word.to_string_lossy().contains(['/', '\\', '.']);
        lists.retain(|words| words.last().is_some_and(is_address));
    }
    let only = if let [only] = &mut lists[..] { only.pop() } else { None };
    let message = "no source is named; put it first, as in `loopx skills add SOURCE --skill NAME`";
    only.map(PathBuf::from).ok_or_else(|| usage_error(ErrorKind::MissingRequiredArgument, message))
}
