//! `loopx doctor`.

use std::fs;

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{INSTALL, LEDGER, edit, installed, readback};
use crate::support::home::{CODEX_ROOT, DATA, Home, ROOT, binary};
use crate::support::tree::untouched;

/// The ids of the checks that failed.
fn failed(diagnosis: &Value) -> Vec<&str> {
    let checks = diagnosis["checks"].as_array().unwrap().iter();
    checks.filter(|check| check["ok"] == false).map(|check| check["id"].as_str().unwrap()).collect()
}

fn run_fix(home: &Home, diagnosis: &Value) {
    home.paste(&diagnosis["fix"]);
}

/// The output of `doctor`, with `LOOPX` and `DATA` for the paths that differ by machine.
fn transcript(home: &Home) -> String {
    let text = home.loopx("doctor").transcript().replace(binary().to_str().unwrap(), "LOOPX");
    text.replace(&DATA.replace('/', std::path::MAIN_SEPARATOR_STR), "DATA")
}

#[test]
fn a_healthy_install_passes_and_no_host_is_said_to_have_loaded_it() {
    let home = installed();
    let diagnosis = home.json("doctor", 0);
    let checks = diagnosis["checks"].as_array().unwrap().iter();
    let checks: Vec<_> = checks
        .map(|check| {
            json!([check["id"], check["required"], check["ok"], check["detail"].is_string()])
        })
        .collect();
    assert_eq!(
        checks,
        [
            json!(["unfinished_transaction", true, true, true]),
            json!(["ledger_readable", true, true, true]),
            json!(["host_skill_installation_readback", false, true, true]),
            json!(["duplicate_skill_names", false, true, true]),
            json!(["launcher_on_path", false, true, true]),
            json!(["state_readable", true, true, true]),
            json!(["state_writable", false, true, true]),
            json!(["skill_copies", false, true, true]),
            json!(["listing_budget", false, true, true]),
        ]
    );
    assert_eq!(diagnosis.get("fix"), Some(&Value::Null));
    assert_eq!(diagnosis["skill_readback"], readback(&home));
    assert_data_eq!(
        transcript(&home),
        str![[r#"
exit 0
--- stdout
ok    no install was interrupted
ok    loopx's record of what it installed is readable
ok    `~/.codex/skills`: the bundled skills on disk match this version; to ask an agent whether it loads them, pass `--host`
ok    no skill name occurs twice in the folders that codex reads
ok    `loopx` on `PATH` is this program, `LOOPX`
ok    `~/DATA/loopx-rs/loopx-state.sqlite3`: no database of goals yet; skills do not need one
ok    the database of goals can be written; where it is turned on, Codex's sandbox needs [..]
ok    no skill has copies that differ, for any agent
ok    no agent's list of skills is known to be too long
--- stderr

"#]]
    );
}

#[test]
fn missing_or_edited_skills_only_warn_and_the_fix_mends_them() {
    let home = Home::new();
    let mend = || {
        let diagnosis = home.json("doctor", 0);
        assert_eq!(failed(&diagnosis), ["host_skill_installation_readback"]);
        run_fix(&home, &diagnosis);
        assert_eq!(failed(&home.json("doctor", 0)), [""; 0]);
    };
    assert_data_eq!(
        transcript(&home),
        str![[r#"
exit 0
--- stdout
ok    no install was interrupted
ok    loopx's record of what it installed is readable
warn  `~/.codex/skills`: the bundled skills are not installed
      to install: `loopx workflow-skills --install --skills-dir ~/.codex/skills`
ok    no skill name occurs twice in the folders that codex reads
ok    `loopx` on `PATH` is this program, `LOOPX`
ok    `~/DATA/loopx-rs/loopx-state.sqlite3`: no database of goals yet; skills do not need one
ok    the database of goals can be written; where it is turned on, Codex's sandbox needs [..]
ok    no skill has copies that differ, for any agent
ok    no agent's list of skills is known to be too long
--- stderr

"#]]
    );
    mend();
    edit(&home, "loopx/SKILL.md");
    mend();
}

#[test]
fn an_unfinished_transaction_fails_and_is_left_for_the_fix() {
    let home = installed();
    let work = home.path(".codex/.loopx-work/skills/1");
    fs::rename(work.join("record.json"), work.join("journal.json")).unwrap();
    let before = untouched(&home.path(""));
    let diagnosis = home.json("doctor", 1);
    assert_eq!(diagnosis["error_code"], "check_failed");
    assert_eq!(diagnosis["hint_command"], diagnosis["fix"]);
    assert_eq!(diagnosis["skill_readback"]["status"], "recovery_pending");
    assert_data_eq!(
        transcript(&home),
        str![[r#"
exit 1
--- stdout
fail  a change to `~/.codex/skills` was interrupted or is still running
      to finish or undo it: `loopx skills recover --skills-dir ~/.codex/skills`
ok    loopx's record of what it installed is readable
warn  `~/.codex/skills`: a change was interrupted or is still running
      to install: `loopx workflow-skills --install --skills-dir ~/.codex/skills`
ok    no skill name occurs twice in the folders that codex reads
ok    `loopx` on `PATH` is this program, `LOOPX`
ok    `~/DATA/loopx-rs/loopx-state.sqlite3`: no database of goals yet; skills do not need one
ok    the database of goals can be written; where it is turned on, Codex's sandbox needs [..]
ok    no skill has copies that differ, for any agent
ok    no agent's list of skills is known to be too long
--- stderr
error: a change to `~/.codex/skills` was interrupted or is still running
hint: to finish or undo it: `loopx skills recover --skills-dir ~/.codex/skills`

"#]]
    );
    assert_eq!(untouched(&home.path("")), before);
    run_fix(&home, &diagnosis);
    home.json("doctor", 0);
}

#[test]
fn a_damaged_ledger_fails() {
    let home = installed();
    home.write(LEDGER, "{");
    assert_eq!(failed(&home.json("doctor", 1)), ["ledger_readable"]);
}

#[test]
fn a_name_that_a_host_would_find_twice_is_reported_with_its_folders() {
    let home = installed();
    home.skill(&format!("{ROOT}/group/loopx"), "In the other root.");
    home.skill(&format!("{CODEX_ROOT}/tea"), "Brew.");
    home.write(&format!("{CODEX_ROOT}/tea.bak/SKILL.md"), home.read(".codex/skills/tea/SKILL.md"));
    home.skill(&format!("{CODEX_ROOT}/.system/loopx-skills"), "Hidden from Codex's scan.");
    assert_eq!(failed(&home.json("doctor", 0)), ["duplicate_skill_names", "skill_copies"]);
    assert_data_eq!(
        transcript(&home),
        str![[r#"
exit 0
--- stdout
ok    no install was interrupted
ok    loopx's record of what it installed is readable
ok    `~/.codex/skills`: the bundled skills on disk match this version; to ask an agent whether it loads them, pass `--host`
warn  `loopx` is in `~/.codex/skills/loopx` and `~/.agents/skills/group/loopx`; `tea` is in `~/.codex/skills/tea` and `~/.codex/skills/tea.bak`
      an agent may load either one: remove the other, with `loopx skills remove` if loopx installed it
ok    `loopx` on `PATH` is this program, `LOOPX`
ok    `~/DATA/loopx-rs/loopx-state.sqlite3`: no database of goals yet; skills do not need one
ok    the database of goals can be written; where it is turned on, Codex's sandbox needs [..]
warn  the copies of `loopx` differ
      to see where each lies: `loopx skills list --all`
ok    no agent's list of skills is known to be too long
--- stderr

"#]]
    );
}

#[test]
fn each_host_is_checked_in_the_roots_that_it_scans() {
    for (second, finders) in [
        (".codex/skills", &["codex-cli"][..]),
        ("project/.codex/skills", &["codex-cli"]),
        ("project/.agents/skills", &["codex-cli", "gemini-cli", "opencode"]),
        (".gemini/skills", &["gemini-cli"]),
        (".claude/skills", &["opencode"]),
        (".config/opencode/skills", &["opencode"]),
    ] {
        let home = Home::new();
        home.write("project/.git/HEAD", "");
        home.skill(&format!("{ROOT}/tea"), "One.");
        home.skill(&format!("{second}/tea"), "Two.");
        let mut hosts = vec!["claude-code", "codex-cli", "gemini-cli", "opencode"];
        hosts.retain(|host| {
            let mut command = home.loopx_command(&format!("doctor --json --agent-type {host}"));
            failed(&home.run(command.current_dir(home.path("project"))).json(0))
                .contains(&"duplicate_skill_names")
        });
        assert_eq!(hosts, finders, "{second}");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_linked_into_two_roots_is_found_once() {
    let home = installed();
    home.link(".agents/skills/loopx", "../../.codex/skills/loopx");
    home.link(".agents/skills/loop", ".");
    assert_eq!(failed(&home.json("doctor", 0)), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_launcher_that_is_missing_or_shadowed_only_warns() {
    let home = installed();
    let detail = || {
        let mut command = home.command(binary());
        let diagnosis =
            home.run(command.args(["doctor", "--json"]).env("PATH", home.path("bin"))).json(0);
        assert_eq!(failed(&diagnosis), ["launcher_on_path"]);
        diagnosis["checks"][4]["detail"].to_string()
    };
    home.write("bin/loopx", "#!/bin/sh\n");
    assert!(detail().contains("is not on `PATH`"));
    home.set_mode("bin/loopx", 0o755);
    assert!(detail().contains(&format!("another program, `{}`", home.path("bin/loopx").display())));
}

#[test]
fn every_agent_of_the_table_is_checked_in_its_own_folder() {
    let home = Home::new();
    let root = |agent: &str| {
        home.json(&format!("doctor --agent-type {agent}"), 0)["skill_readback"]["skills_dir"].take()
    };
    assert_eq!(root("kiro-cli"), json!(home.path(".kiro/skills")));
    for host in home.json("skills hosts", 0)["hosts"].as_array().unwrap() {
        match host["id"].as_str().unwrap() {
            "codex" => assert_eq!(root("codex"), json!(home.path(CODEX_ROOT))),
            id => assert_eq!(root(id), host["personal_dir"], "{id}"),
        }
    }
    for (name, id) in [("agy", "antigravity"), ("cursor-agent", "cursor"), ("trae_app", "codex")] {
        assert_eq!(root(name), root(id), "{name}");
    }
}

#[test]
fn the_agent_type_decides_the_default_root() {
    let home = Home::new();
    let root = |flags: &str| {
        home.json(&format!("doctor {flags}"), 0)["skill_readback"]["skills_dir"].take()
    };
    assert_eq!(root(""), json!(home.path(CODEX_ROOT)));
    assert_eq!(root("--agent-type claude-code"), json!(home.path(".claude/skills")));
    assert_eq!(root("--agent-type gemini-cli"), json!(home.path(ROOT)));
    assert_eq!(root("--agent-type claude-code --skills-dir named"), json!(home.path("named")));
    home.json("doctor --agent-type teapot", 2);
}

#[test]
fn a_host_that_names_its_root_is_not_configured_without_one() {
    let home = Home::new();
    home.json(INSTALL, 0);
    let line = "doctor --json --agent-type ark-managed-agent";
    assert_eq!(home.loopx(line).json(0)["skill_readback"]["status"], "skills_dir_not_configured");

    let configured = || home.run(home.loopx_command(line).env("LOOPX_SKILLS_DIR", "ark")).json(0);
    run_fix(&home, &configured());
    assert_eq!(configured()["skill_readback"]["ready"], true);
    assert_eq!(
        home.json("workflow-skills --skills-dir ark", 0)["host_surface"],
        "ark-managed-agent"
    );
}

#[test]
fn the_skills_of_another_agent_than_codex_are_checked_too() {
    let home = Home::new();
    home.json("workflow-skills --install --skills-dir .claude/skills", 0);
    assert_eq!(failed(&home.json("doctor", 0)), [""; 0]);
    home.write(".claude/skills/loopx/mine.md", "Mine.");
    let diagnosis = home.json("doctor", 0);
    assert_eq!(failed(&diagnosis), ["other_skill_readbacks"]);
    assert!(transcript(&home).contains("`--merge`"), "{}", transcript(&home));
    run_fix(&home, &diagnosis);
    assert_eq!(failed(&home.json("doctor", 0)), [""; 0]);
}
