//! `--help`: the groups of commands, and where the goals' flags show.

use crate::support::home::Home;

fn help(home: &Home, line: &str) -> String {
    String::from_utf8_lossy(&home.loopx(line).exits(0).output.stdout).into_owned()
}

#[test]
fn every_command_stands_once_under_a_heading_with_skills_first() {
    let home = Home::new();
    let text = help(&home, "--help");
    assert_eq!(help(&home, "help"), text);
    let groups: Vec<_> =
        text.split("\n\n").skip(2).take_while(|group| !group.starts_with("Options:")).collect();
    assert!(groups[0].starts_with("Skills:\n  add "), "{text}");
    assert_eq!(groups.len(), 6, "{text}");
    let rows = groups.iter().flat_map(|group| group.lines().skip(1));
    let listed: Vec<_> = rows.filter_map(|row| row.split_whitespace().next()).collect();
    // The completion script is made from the same definitions, by clap itself.
    let script = help(&home, "completions fish");
    let offers = script.lines().filter(|line| line.contains("needs_command\" -f -a \""));
    let mut defined: Vec<_> = offers.filter_map(|line| line.split('"').nth(3)).collect();
    // That one is only for the prompts of the `loopx` Python package.
    defined.retain(|name| *name != "bootstrap-command-pack");
    assert_eq!(listed, defined);
    assert!(text.lines().all(|line| line.len() <= 100), "{text}");
}

#[test]
fn the_goals_flags_show_only_where_they_do_something() {
    let home = Home::new();
    let with = ["status", "todo add", "doctor", "mcp", "serve", "hook session-start"];
    let without = ["", "skills add", "workflow-skills", "update", "reader", "hook post-upgrade"];
    for command in with.iter().chain(&without) {
        for line in [format!("{command} --help"), format!("help {command}")] {
            let text = help(&home, &line);
            for flag in ["--runtime-root <", "--registry <"] {
                assert_eq!(text.contains(flag), with.contains(command), "{line}: {text}");
            }
        }
    }
}

#[test]
fn the_goals_flags_are_accepted_where_they_do_not_show() {
    let home = Home::new();
    for flag in ["--runtime-root state", "--registry state/registry.json"] {
        home.json(&format!("{flag} skills list"), 0);
        home.json(&format!("skills {flag} list"), 0);
        home.json(&format!("skills list {flag}"), 0);
    }
}
