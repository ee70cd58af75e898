//! Every `loopx` command that a skill, a doc or `--help` shows must parse.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory, Parser};
use walkdir::WalkDir;

use super::Cli;

/// The commands in code blocks and code spans, and whether each is a span.
fn commands_in(markdown: &str) -> Vec<(String, bool)> {
    let text = markdown.replace("{{cli}}", "loopx").replace("\\\n", " ");
    let mut found = Vec::new();
    for (index, part) in text.split("```").enumerate() {
        let is_span = index % 2 == 0;
        let pieces: Vec<_> = if is_span {
            part.split('`').skip(1).step_by(2).collect()
        } else {
            part.lines().collect()
        };
        for piece in pieces.into_iter().flat_map(|piece| piece.split(" && ")) {
            let command = piece
                .trim()
                .trim_start_matches("$ ")
                .split(" | ")
                .flat_map(|it| it.split(" > "))
                .next()
                .unwrap_or_default();
            if command.starts_with("loopx ") {
                found.push((command.replace('\n', " "), is_span));
            }
        }
    }
    found
}

/// In running text a command may be named without its arguments.
fn check(command: &str, may_be_partial: bool) -> Result<(), String> {
    let words =
        shlex::split(command).ok_or_else(|| format!("`{command}`: a quote is not closed"))?;
    let words = words.into_iter().map(|word| match word.as_str() {
        "NAME" => "tea".into(),
        "ID" => "1".into(),
        _ => word,
    });
    match Cli::try_parse_from(words).map_err(|error| (error.kind(), error)) {
        Ok(_) | Err((ErrorKind::DisplayHelp | ErrorKind::DisplayVersion, _)) => Ok(()),
        Err((
            ErrorKind::MissingRequiredArgument
            | ErrorKind::MissingSubcommand
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
            _,
        )) if may_be_partial => Ok(()),
        Err((_, error)) => Err(format!("`{command}`: {error}")),
    }
}

#[test]
fn commands_in_skills_and_docs_parse() {
    for place in ["README.md", "docs", "skills"] {
        let mut count = 0;
        for entry in WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(place)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "md") {
                for (command, is_span) in commands_in(&fs_err::read_to_string(&path).unwrap()) {
                    check(&command, is_span)
                        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
                    count += 1;
                }
            }
        }
        assert!(count > 0, "no command was found in {place}");
    }
}

#[test]
fn every_command_has_examples_that_parse() {
    fn visit(command: &Command) {
        let help = command
            .get_after_help()
            .unwrap_or_else(|| panic!("`{command}` has no examples"))
            .to_string();
        let examples: Vec<_> =
            help.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next()).collect();
        assert!(!examples.is_empty(), "`{command}` has no examples");
        for example in examples {
            check(example, false).unwrap();
        }
        command.get_subcommands().filter(|inner| inner.get_name() != "help").for_each(visit);
    }
    let mut whole = Cli::command();
    whole.build();
    visit(&whole);
    Cli::command().debug_assert();
}

/// A doc comment on a deferred command's flags would replace its own summary.
#[test]
fn a_command_keeps_its_summary_when_it_is_built() {
    fn visit(command: &Command) {
        let mut built = command.clone();
        built.build();
        assert_eq!(built.get_about(), command.get_about(), "{command}");
        command.get_subcommands().for_each(visit);
    }
    visit(&Cli::command());
}

#[test]
fn a_command_that_does_not_exist_is_caught() {
    let found = commands_in(
        "Run `loopx skills frobnicate`.\n```sh\n{{cli}} doctor --fix\nloopx skills add\n```\n",
    );
    assert_eq!(found.len(), 3);
    assert!(found.iter().all(|(command, is_span)| check(command, *is_span).is_err()));
}
