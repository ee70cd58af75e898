//! Living beside the reference implementation, the Python LoopX.

use std::io::{BufRead, BufReader};
use std::mem::discriminant;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{
    BUNDLED, CHECK, COUNT, INSTALL, MANIFEST, UNINSTALL, each, edit, global_commands, installed,
    lines, readback, restorable, stored, visible,
};
use crate::fixtures::waiting::start_waiting;
use crate::support::home::{CODEX_ROOT, Home, ROOT};
use crate::support::peers::Peers;
use crate::support::tree::{contents, untouched};

const ADOPT: &str = "workflow-skills --install --adopt";
const ROLL_BACK: &str = "skills rollback --skills-dir .codex/skills";
/// The skills that the reference installs and we ship too. `ONLY_THEIRS` has its others.
const SHARED: [&str; 3] = ["loopx", "loopx-project", "loopx-self-repair"];
const ONLY_THEIRS: [&str; 5] = [
    "loopx-benchmark",
    "loopx-doc-registry",
    "loopx-performance-diagnosis",
    "loopx-pr-program",
    "loopx-pr-review",
];

#[track_caller]
fn theirs(peers: &Peers, home: &Home, line: &str, code: i32) -> Value {
    let mut command = peers.command(home, "reference/bin/loopx");
    home.run(command.args(["--format", "json"]).args(line.split(' '))).json(code)
}

fn their_install() -> Option<(Peers, Home)> {
    let (peers, home) = (Peers::find()?, Home::new());
    theirs(&peers, &home, INSTALL, 0);
    Some((peers, home))
}

#[test]
fn it_uninstalls_our_install_and_we_can_install_again() {
    let Some(peers) = Peers::find() else { return };
    let home = installed();
    home.skill("pack/tea", "Not in the manifest.");
    home.json("skills add pack --skills-dir .codex/skills", 0);
    let result = theirs(&peers, &home, UNINSTALL, 0);
    assert_eq!(result["before"]["manifest_digest_valid"], true);
    assert_eq!(result["result"]["removed"], json!(BUNDLED));
    assert_eq!(visible(&home.path(CODEX_ROOT)), ["tea"]);

    assert_eq!(readback(&home)["status"], "manifest_missing_or_invalid");
    assert_eq!(home.json(INSTALL, 0)["after"]["ready"], true);
}

#[test]
fn its_install_is_intact_not_ours_and_refused_without_adoption() {
    let Some((_, home)) = their_install() else {
        return;
    };
    let before = untouched(&home.path(""));
    let readback = readback(&home);
    assert_eq!(readback["managed_by"], "reference");
    assert_eq!(readback["integrity_ok"], true);
    assert_eq!(readback["ready"], false);
    assert_eq!(readback["materialized_skill_ids"], json!(visible(&home.path(CODEX_ROOT))));
    assert_data_eq!(
        home.loopx("workflow-skills").transcript(),
        str![[r"
exit 0
--- stdout
`~/.codex/skills` is not ready: the `loopx` Python package 2.1.1 made this install, and it is intact
hint: to take over what is there, keeping a backup and any edits: `loopx workflow-skills --install --adopt --skills-dir ~/.codex/skills`
--- stderr

"]]
    );
    assert_data_eq!(
        home.loopx(INSTALL).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: `~/.codex/skills` was installed by the `loopx` Python package, a separate program that ships more skills
hint: to take it over, keeping a backup and any edits: `loopx workflow-skills --install --adopt`

"]]
    );
    for line in [INSTALL, UNINSTALL] {
        assert_eq!(home.json(&format!("{line} --force"), 1)["error_code"], "reference_install");
    }
    assert!(home.json("doctor", 0)["fix"].as_str().unwrap().contains("--adopt"));
    home.json(&format!("{ADOPT} --dry-run"), 0);
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn adoption_rolls_back_to_a_state_that_it_calls_ready() {
    let Some((peers, home)) = their_install() else {
        return;
    };
    let before = restorable(&home.path(CODEX_ROOT));
    assert_data_eq!(
        home.loopx(ADOPT).transcript(),
        format!("\
exit 0
--- stdout
{}
saved the previous `loopx` as a backup at `~/.codex/.loopx-work/skills/1/loopx`
saved the previous `loopx-project` as a backup at `~/.codex/.loopx-work/skills/1/loopx-project`
saved the previous `loopx-self-repair` as a backup at `~/.codex/.loopx-work/skills/1/loopx-self-repair`
saved the previous `loopx-benchmark` as a backup at `~/.codex/.loopx-work/skills/1/loopx-benchmark`
saved the previous `loopx-doc-registry` as a backup at `~/.codex/.loopx-work/skills/1/loopx-doc-registry`
saved the previous `loopx-performance-diagnosis` as a backup at `~/.codex/.loopx-work/skills/1/loopx-performance-diagnosis`
saved the previous `loopx-pr-program` as a backup at `~/.codex/.loopx-work/skills/1/loopx-pr-program`
saved the previous `loopx-pr-review` as a backup at `~/.codex/.loopx-work/skills/1/loopx-pr-review`
saved the previous `.loopx-skill-install.json` as a backup at `~/.codex/.loopx-work/skills/1/.loopx-skill-install.json`
`~/.codex/skills`: 3 updated, 5 removed, {} created
--- stderr
", lines("created *", &[SHARED.map(|name| (name, "updated *")).as_slice(), &ONLY_THEIRS.map(|name| (name, "removed *"))].concat()), COUNT - SHARED.len())
    );
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
    home.json(CHECK, 0);

    home.json(ROLL_BACK, 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
    let verdict = theirs(&peers, &home, "workflow-skills", 0);
    assert_eq!(verdict["before"]["status"], "ready_for_host_load");
    assert_eq!(verdict["install_required"], false);

    home.json(&format!("{UNINSTALL} --adopt"), 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), [].into());
    home.json(ROLL_BACK, 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
}

#[test]
fn adoption_keeps_edited_skills_but_not_used_ones() {
    let Some((_, home)) = their_install() else {
        return;
    };
    let edits = ["loopx-benchmark/SKILL.md", "loopx-self-repair/SKILL.md"]
        .map(|file| (file, edit(&home, file)));
    home.write(
        ".codex/skills/loopx-pr-program/scripts/__pycache__/diff_snapshot.cpython-399.pyc",
        "Use.",
    );
    home.write(".codex/skills/loopx-pr-review/.DS_Store", "Use.");
    let before = restorable(&home.path(CODEX_ROOT));
    assert_eq!(
        readback(&home)["digest_mismatches"],
        json!(["loopx-benchmark", "loopx-self-repair"])
    );

    let result = home.json(ADOPT, 1);
    assert_eq!(
        result["installed"],
        json!(each(
            "created",
            &[
                ("loopx", "updated"),
                ("loopx-project", "updated"),
                ("loopx-self-repair", "preserved_modified")
            ]
        ))
    );
    assert_eq!(
        visible(&home.path(CODEX_ROOT)),
        each("ours", &[("loopx-benchmark", "theirs")]).into_keys().collect::<Vec<_>>()
    );
    for (file, text) in edits {
        assert_eq!(home.read(&format!("{CODEX_ROOT}/{file}")), text);
    }
    home.json(&format!("{ADOPT} --force"), 0);
    home.json(CHECK, 0);

    home.json(ROLL_BACK, 0);
    home.json(ROLL_BACK, 0);
    assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
}

#[test]
fn we_take_back_a_root_that_it_installed_over() {
    let Some(peers) = Peers::find() else { return };
    let home = installed();
    // The reference takes our entry skill for the user's own, and installs only once that is gone.
    theirs(&peers, &home, INSTALL, 1);
    home.json(CHECK, 0);
    home.delete(".codex/skills/loopx");
    theirs(&peers, &home, INSTALL, 0);

    let before = restorable(&home.path(CODEX_ROOT));
    assert_eq!(readback(&home)["managed_by"], "reference");
    assert_eq!(readback(&home)["integrity_ok"], true);
    assert_eq!(home.json(INSTALL, 1)["error_code"], "reference_install");
    assert_eq!(home.json(ROLL_BACK, 1)["error_code"], "later_change");
    assert_eq!(restorable(&home.path(CODEX_ROOT)), before);
    assert_eq!(home.json(ADOPT, 0)["after"]["ready"], true);
    assert_eq!(visible(&home.path(CODEX_ROOT)), BUNDLED);
}

#[test]
fn we_cope_when_it_retires_our_copies_from_the_other_root() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    let result = theirs(&peers, &home, INSTALL, 0);
    assert_eq!(
        result["skill_reconciliation"]["retired"],
        json!(["loopx-project", "loopx-self-repair"])
    );
    assert_eq!(readback(&home)["missing_skill_ids"], json!(["loopx-project", "loopx-self-repair"]));

    let before = untouched(&home.path(".codex"));
    let mended = home.json(INSTALL, 0);
    assert_eq!(mended["installed"]["loopx-self-repair"], "created");
    assert_eq!(mended["skill_reconciliation"]["skipped"], json!(SHARED));
    assert_eq!(untouched(&home.path(".codex")), before);

    home.json(&format!("{ADOPT} --skills-dir {CODEX_ROOT}"), 0);
    assert_eq!(restorable(&home.path(ROOT)), [].into());
    home.json(CHECK, 0);
}

#[test]
fn its_slash_commands_are_replaced_only_by_adoption() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    theirs(&peers, &home, "slash-commands --install", 0);
    let mine = edit(&home, "loopx-global-gates/SKILL.md");
    let names = [vec!["loopx"], global_commands()].concat();
    let held = || -> Vec<_> {
        names.iter().map(|name| contents(&home.path(CODEX_ROOT).join(name))).collect()
    };
    let (before, claude) = (held(), untouched(&home.path(".claude")));
    let kept: Vec<_> = names.iter().map(|&name| (name, "preserved_unmanaged")).collect();
    for (flag, others) in [("", "created"), ("--force", "unchanged")] {
        let result = home.json(&format!("{INSTALL} {flag}"), 1);
        assert_eq!(result["error_code"], "reference_install");
        assert_eq!(result["installed"], json!(each(others, &kept)));
        assert_eq!(held(), before);
    }
    assert!(home.json("doctor", 0)["fix"].as_str().unwrap().contains("--adopt"));

    let adopted = home.paste(&home.json(INSTALL, 1)["hint_command"]);
    assert_eq!(adopted["after"]["ready"], true);
    let backup = Path::new(adopted["kept"][1]["backup_path"].as_str().unwrap());
    assert_eq!(fs_err::read_to_string(backup.join("SKILL.md")).unwrap(), mine);
    assert_eq!(untouched(&home.path(".claude")), claude);
    home.json(ROLL_BACK, 0);
    assert_eq!(held(), before);

    home.json("self install --promote", 0);
    home.json(UNINSTALL, 0);
    assert_eq!(held(), before);
}

#[test]
fn its_slash_commands_leave_ours_alone() {
    let Some(peers) = Peers::find() else { return };
    let home = installed();
    for action in ["--install", "--uninstall"] {
        theirs(&peers, &home, &format!("slash-commands {action}"), 0);
        home.json(CHECK, 0);
    }
}

/// Adds the paths at which `ours` lacks a key of `theirs`, or has a value of another type.
fn mismatches(theirs: &Value, ours: Option<&Value>, path: &str, found: &mut Vec<String>) {
    let Some(ours) = ours.filter(|ours| discriminant(*ours) == discriminant(theirs)) else {
        return found.push(format!("{path}: {theirs} against {ours:?}"));
    };
    if let (Some(theirs), Some(ours)) = (theirs.get(0), ours.get(0)) {
        mismatches(theirs, Some(ours), &format!("{path}[]"), found);
    }
    for (key, value) in theirs.as_object().into_iter().flatten() {
        let is_only_theirs = key.starts_with("loopx-") && !BUNDLED.contains(&key.as_str());
        if !is_only_theirs && key != "ego_browser" {
            mismatches(value, ours.get(key), &format!("{path}.{key}"), found);
        }
    }
}

#[test]
fn our_json_has_its_keys_with_the_same_types() {
    let Some(peers) = Peers::find() else { return };
    let (their_home, our_home, mut found) = (Home::new(), Home::new(), Vec::new());
    for line in [
        "workflow-skills",
        INSTALL,
        "workflow-skills",
        "workflow-skills --uninstall --dry-run",
        UNINSTALL,
    ] {
        let (theirs, ours) = (theirs(&peers, &their_home, line, 0), our_home.json(line, 0));
        assert_eq!(ours["schema_version"], theirs["schema_version"]);
        assert_eq!(ours["operation"], theirs["operation"]);
        mismatches(&theirs, Some(&ours), line, &mut found);
        for file in [MANIFEST, ".codex/skills/loopx/.loopx-skill-version.json"]
            .into_iter()
            .filter(|_| line == INSTALL)
        {
            mismatches(
                &stored(&their_home, file),
                Some(&stored(&our_home, file)),
                file,
                &mut found,
            );
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn we_wait_for_the_lock_that_it_takes() {
    const HOLD: &str = "\
import pathlib, sys
from loopx.workflow_skill_install import _exclusive_install_lock
with _exclusive_install_lock(pathlib.Path(sys.argv[1])):
    print('held', flush=True)
    sys.stdin.read()";
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let mut command = peers.command(&home, "reference/bin/python");
    let mut holder = command
        .args(["-c", HOLD, CODEX_ROOT])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "held");

    let mut ours = start_waiting(&home, INSTALL, CODEX_ROOT);
    assert_eq!(visible(&home.path(CODEX_ROOT)), [""; 0]);
    // `wait` closes the holder's input, which ends it.
    assert!(holder.wait().unwrap().success());
    assert!(ours.wait().unwrap().success());
    home.json(CHECK, 0);
}
