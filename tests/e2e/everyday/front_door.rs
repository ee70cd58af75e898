//! `loopx add`, its picker, and the habits of people who use `npx skills`.

use super::laptop;
use crate::fixtures::project::Project;
use crate::support::home::{Home, notices, statuses};

#[test]
fn the_usual_spellings_work() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    assert_eq!(
        statuses(&home.sh("cd app && loopx add ../pack --json").json(0)),
        "jam created, tea created"
    );
    app.json("add ../pack --pick", 2);
    assert_eq!(app.skills("rm -s tea -y", 0), "tea removed");
    assert_eq!(app.skills("install ../pack -s tea", 0), "tea created");
    home.delete("app/.agents");
    assert_eq!(app.skills("install", 0), "jam created, tea created");
    assert_eq!(app.skills("upgrade -y", 0), app.skills("ls", 0));
    let update = home.sh("cd app && loopx update --json").json(1);
    assert!(notices(&update)[0].ends_with("run `loopx skills update`"));
}

/// Types into a real terminal, which `script` provides.
#[cfg(target_os = "linux")]
#[test]
fn the_picker_searches_and_installs_what_is_marked() {
    use std::io::Write;

    use crate::cli::terminal::pseudo_terminal::{on_terminal, read_until, spawn};

    let home = Home::new();
    laptop(&home);
    home.skill("pack/garden/skills/mint", "");
    home.skill("pack/garden/skills/sage", "");
    home.write(
        "pack/.claude-plugin/marketplace.json",
        r#"{"plugins":[{"name":"garden","source":"./garden"}]}"#,
    );
    let typing = |line: &str, keys: &[(&str, &str)]| {
        let mut terminal =
            spawn(&mut on_terminal(&home, &format!("stty rows 24 cols 80; {line}"))?);
        let mut keyboard = terminal.stdin.take().unwrap();
        for (awaited, typed) in keys {
            read_until(terminal.stdout.as_mut().unwrap(), awaited);
            keyboard.write_all(typed.as_bytes()).unwrap();
        }
        Some((terminal.wait_with_output().unwrap().status.code(), home.skills("list -g", 0)))
    };
    let Some(escaped) = typing("loopx add pack -g", &[("garden / mint", "\u{1b}")]) else { return };
    assert_eq!(escaped, (Some(1), String::new()));
    let group = [("The tea skill.", "\r"), ("mark a skill", "garden\u{1b}[C\r")];
    assert_eq!(typing("loopx add pack -g", &group).unwrap().1, "mint unchanged, sage unchanged");
    let one = typing("loopx skills add pack -g --pick", &[("(installed)", "tea \r")]);
    assert_eq!(one.unwrap().1, "mint unchanged, sage unchanged, tea unchanged");
    for line in ["loopx add pack -g -y", "loopx skills add pack -g"] {
        home.json("skills remove --all -g", 0);
        assert_eq!(typing(line, &[]).unwrap().1.matches("unchanged").count(), 4, "{line}");
    }
}

#[test]
fn a_habit_from_npx_skills_is_pointed_to_our_command() {
    let home = Home::new();
    for (typed, meant) in [
        ("list", "list"),
        ("rm tea", "rm"),
        ("check", "outdated"),
        ("update tea", "update"),
        ("update -g", "update"),
        ("skills experimental_install", "sync"),
    ] {
        let run = home.loopx(typed).exits(2).transcript();
        assert!(run.contains(&format!("'loopx skills {meant}'")), "{run}");
    }
    assert!(!home.loopx("self list").exits(2).transcript().contains("skills list"));
}

#[test]
fn the_flags_of_npx_skills_update_are_taken() {
    let home = Home::new();
    home.skill("pack/tea", "One.");
    let app = Project::new(&home, "app");
    app.json("add ../pack", 0);
    home.skill("pack/tea", "Two.");
    app.reads("update -p -g", 2);
    assert_eq!(app.skills("upgrade -p -y", 0), "tea updated");
}
