//! What `--help` needs beyond clap: headings over the commands, and the goals' flags shown only
//! where they do something. Both need every command built, so an ordinary run does neither.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, Subcommand};

use super::lifecycle;

/// The command that starts each group, and the group's heading. A group runs until the next one
/// starts, so a new command is listed with the one declared before it.
const HEADINGS: [(&str, &str); 6] = [
    ("add", "Skills"),
    ("start-goal", "Set up a goal"),
    ("status", "Follow goals"),
    ("todo", "Work on a goal"),
    ("hook", "Connect an agent"),
    ("update", "This program"),
];

/// The commands outside `lifecycle` that read goals.
const READ_GOALS: [&str; 4] = ["doctor", "session-start", "mcp", "serve"];

/// Commands of `npx skills` that have another name here.
const OTHER_NAMES: [(&str, &str); 2] = [("check", "outdated"), ("experimental_install", "sync")];

/// Replaces clap's own help by ours, and its guess at a command by the `skills` command of that
/// name. A command that only the Python package has is named as that.
pub(super) fn improve(mut error: clap::Error, cli: Command, arguments: &[OsString]) -> clap::Error {
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            with_headings(build(cli)).try_get_matches_from(arguments).err().unwrap_or(error)
        }
        ErrorKind::InvalidSubcommand => {
            let cli = build(cli);
            let typed = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
            let other = OTHER_NAMES.iter().find(|(theirs, _)| Some(*theirs) == typed.as_deref());
            let name = other.map(|it| it.1).or(typed.as_deref()).unwrap_or_default();
            let mut words = arguments.iter().skip(1).filter_map(|it| it.to_str());
            let first =
                words.find(|it| Some(*it) == typed.as_deref() || cli.find_subcommand(it).is_some());
            let first = first.filter(|it| Some(*it) != typed.as_deref());
            let has_it = first.is_none_or(|it| it == "skills")
                && cli.find_subcommand("skills").and_then(|it| it.find_subcommand(name)).is_some();
            if has_it {
                let meant = ContextValue::String(format!("loopx skills {name}"));
                error.insert(ContextKind::SuggestedSubcommand, meant);
            }
            let (parent, typed) = (first.unwrap_or_default(), typed.as_deref().unwrap_or_default());
            // With no more words, `loopx check` is more likely the command of `npx skills`.
            let is_skills = has_it && arguments.last().is_some_and(|it| it == typed);
            if !is_skills && lifecycle::is_pythons_only(parent, typed) {
                let command = [parent, typed].join(" ");
                let message = format!(
                    "`loopx {}` is a command of the `loopx` Python package, and this program lacks it\n\nFor the commands that it has, try 'loopx --help'.\n",
                    command.trim()
                );
                return clap::Error::raw(ErrorKind::InvalidSubcommand, message);
            }
            error
        }
        // `loopx update` updates the program, and `npx skills update` the skills.
        ErrorKind::InvalidValue | ErrorKind::UnknownArgument
            if arguments.get(1).is_some_and(|it| it == "update") =>
        {
            let tip =
                "this command updates the loopx program; for skills, use 'loopx skills update'";
            let mut tips = match error.get(ContextKind::Suggested) {
                Some(ContextValue::StyledStrs(tips)) => tips.clone(),
                _ => Vec::new(),
            };
            tips.push(tip.into());
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
            error
        }
        _ => error,
    }
}

/// Builds every command, with the goals' flags visible in those that read goals.
pub(super) fn build(mut cli: Command) -> Command {
    fn reveal(command: Command, parent_reads: bool) -> Command {
        let name = command.get_name();
        let reads =
            parent_reads || READ_GOALS.contains(&name) || lifecycle::Command::has_subcommand(name);
        command
            .mut_args(
                |arg| if arg.get_help_heading() == Some("State") { arg.hide(!reads) } else { arg },
            )
            .mut_subcommands(|inner| reveal(inner, reads))
    }
    cli.build();
    reveal(cli, false)
}

fn with_headings(mut cli: Command) -> Command {
    let (header, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let listed = |command: &&Command| !command.is_hide_set();
    let width = cli
        .get_subcommands()
        .filter(listed)
        .map(|command| command.get_name().len())
        .max()
        .unwrap_or(0);
    let mut lines = vec![format!("{{about}}\n\n{}", cli.render_usage().ansi())];
    for command in cli.get_subcommands().filter(listed) {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
        if let Some((_, heading)) = HEADINGS.iter().find(|(first, _)| *first == name) {
            lines.push(format!("\n{header}{heading}:{header:#}"));
        }
        lines.push(format!("  {literal}{name:width$}{literal:#}  {about}"));
    }
    lines.push("\n{all-args}{after-help}".into());
    cli.help_template(lines.join("\n")).mut_subcommands(|command| command.hide(true))
}
