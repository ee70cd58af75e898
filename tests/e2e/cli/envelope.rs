//! What holds for every command: formats, exit codes and pipes.

use std::io;
use std::process::Stdio;

use serde_json::json;

use crate::support::home::Home;

fn pack() -> Home {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home
}

#[test]
fn the_format_may_stand_anywhere() {
    let home = pack();
    let expected = home.json("skills list", 0);
    for line in [
        "--format json skills list",
        "skills --format=json list",
        "skills list --format json",
        "skills list --json",
        "--json skills list --json",
        "--format markdown skills list --format json",
    ] {
        assert_eq!(home.loopx(line).json(0), expected, "{line}");
    }
    assert_eq!(
        home.loopx("skills list --format markdown").transcript(),
        home.loopx("skills list").transcript()
    );
}

#[test]
fn a_success_is_one_object_with_ok_and_changed() {
    let home = pack();
    assert_eq!(
        home.json("skills add pack", 0),
        json!({
            "ok": true,
            "changed": true,
            "dry_run": false,
            "source": home.path("pack"),
            "skills_dir": home.path(".agents/skills"),
            "skills": [{"name": "tea", "status": "created", "path": home.path(".agents/skills/tea")}],
            "lock_file": home.path(".agents/loopx-skills.lock"),
            "lock_changed": true,
            "hosts": [],
            "skipped": [],
            "kept": [],
        })
    );
}

#[test]
fn a_failure_has_a_code_a_cause_and_a_hint_on_stdout_alone() {
    let home = pack();
    home.write("pack/broken/SKILL.md", "");
    home.skill(".agents/skills/tea", "mine");
    for (line, exit, code) in [
        ("skills add pack", 1, "preserved_unmanaged"),
        ("skills add nowhere", 1, "invalid_source"),
        ("skills remove mate", 1, "not_installed"),
        ("skills rollback", 1, "nothing_to_roll_back"),
        ("workflow-skills --check", 1, "install_required"),
        ("skills add", 2, "usage"),
    ] {
        let run = home.loopx(&format!("{line} --json"));
        let result = run.json(exit);
        assert_eq!(result["error_code"], code);
        assert!(result["error"].is_string() && result["hint"].is_string(), "{result:#}");
        assert!(run.output.stderr.is_empty(), "{}", run.transcript());
    }
}

#[test]
fn bad_usage_exits_2_and_writes_nothing() {
    let home = pack();
    for line in [
        "",
        "skills",
        "skils list",
        "skills add",
        "skills add ''",
        "skills add pack --frobnicate",
        "skills add pack --skill",
        "skills add pack --host nobody",
        "skills add pack --skills-dir ''",
        "skills add pack --global --skills-dir x",
        "skills --global add pack --skills-dir x",
        "skills remove",
        "skills remove tea --all",
        "skills remove ../pack",
        "skills list --format yaml",
    ] {
        let run = home.loopx(line);
        assert!(run.exits(2).output.stdout.is_empty() && !run.output.stderr.is_empty(), "{line}");
        assert_eq!(home.json(line, 2)["error_code"], "usage", "{line}");
    }
    assert_eq!(home.files(""), ["pack/tea/SKILL.md"]);
}

#[test]
fn every_help_has_examples() {
    let home = Home::new();
    let skills = ["", "add", "list", "verify", "remove", "rollback", "prune", "recover"]
        .map(|command| format!("skills {command}"));
    for command in skills.iter().map(String::as_str).chain(["", "workflow-skills", "doctor"]) {
        let run = home.loopx(&format!("{command} --help"));
        let help = String::from_utf8_lossy(&run.exits(0).output.stdout);
        assert!(help.contains(&format!("Examples:\n  loopx {}", command.trim())), "{help}");
    }
}

#[test]
fn nothing_prompts() {
    let home = pack();
    let (input, _never_closed) = io::pipe().unwrap();
    home.skill(".agents/skills/tea", "mine");
    for (line, code) in
        [("add pack", 1), ("add pack --force", 0), ("remove --all", 0), ("prune --all", 0)]
    {
        let mut command = home.loopx_command(&format!("skills {line}"));
        home.run(command.stdin(input.try_clone().unwrap())).exits(code);
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_exit_code() {
    let closed = || Stdio::from(io::pipe().unwrap().1);
    for format in ["markdown", "json"] {
        let home = pack();
        home.write("pack/warned-of/SKILL.md", "");
        let command = |line: &str| home.loopx_command(&format!("--format {format} {line}"));
        for (line, code) in [("skills add pack", 0), ("skills remove mate", 1), ("skills", 2)] {
            home.run(command(line).stdout(closed()).stderr(closed())).exits(code);
        }
        for line in ["skills list", "--help"] {
            let run = home.run(command(line).stdout(closed()));
            assert_eq!(run.transcript(), "exit 0\n--- stdout\n--- stderr\n");
        }
        assert_eq!(home.skills("verify", 0), "tea unchanged");
    }
}
