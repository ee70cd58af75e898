//! The ledger as git, editors and other versions leave it.

use std::fs;

use serde_json::Value;

use crate::support::home::{Home, statuses};
use crate::support::tree::untouched;

const LEDGER: &str = ".agents/skills/.loopx-skills.json";

/// A home with `tea` installed and `mate` ready to add; and the text of its install record.
fn installed() -> (Home, String) {
    let home = Home::new();
    home.skill("pack/tea", "1");
    home.skill("other/mate", "1");
    home.skills("add pack", 0);
    let ledger = home.read(LEDGER);
    (home, ledger)
}

#[test]
fn a_damaged_ledger_is_refused_untouched_naming_file_and_line() {
    let (home, good) = installed();
    for (text, cause) in [
        (format!("<<<<<<< HEAD\n{good}"), "conflict marker on line 1"),
        (good.replace("    \"tea\"", "=======\n    \"tea\""), "conflict marker on line 4"),
        (good[..good.find("\"files\"").unwrap()].to_owned(), "cut short at line 11"),
        (String::new(), "it is empty"),
        ("\0".repeat(good.len()), "at line 1"),
        ("{}".into(), "missing field `schema_version`"),
        (good.replace("\"path\": \"tea\"", "\"path\": \"tea\","), "at line 9"),
        (good.replace("\"tea\": {", "\"../tea\": {"), "`../tea` is not a skill name"),
        (good.replace("\"SKILL.md\"", "\"../../x\""), "`../../x` is not a relative path"),
    ] {
        home.write(LEDGER, text);
        for line in ["add other", "add other --adopt", "remove --all --force", "list", "verify"] {
            let error = home.refuses(line, "ledger_unreadable");
            assert!(error.contains(&format!("`~/{LEDGER}`")) && error.contains(cause), "{error}");
        }
    }
}

#[test]
fn a_key_or_a_kind_of_a_newer_loopx_is_not_set_aside_even_by_force() {
    let (home, good) = installed();
    for (text, cause) in [
        (good.replace("\"folder\"", "\"index\""), "the kind `index` near line 6"),
        (good.replace("\"path\"", "\"remarks\""), "the key `remarks` near line 9"),
    ] {
        home.write(LEDGER, text);
        for line in ["add other --force", "remove --all --force", "rollback --force", "verify"] {
            let error = home.refuses(line, "newer_format");
            assert!(error.contains(cause), "{error}");
        }
    }
}

#[test]
fn force_sets_a_damaged_ledger_aside_and_loses_no_skill() {
    let (home, good) = installed();
    let damaged = format!("<<<<<<< HEAD\n{good}");
    home.write(LEDGER, &damaged);
    let result = home.json("skills add other --force", 0);
    let backup = result["kept"][0]["backup_path"].as_str().unwrap();
    assert_eq!(fs::read_to_string(backup).unwrap(), damaged);
    assert_eq!(home.skills("list", 0), "mate unchanged, tea unmanaged");
    home.skills("add pack", 0);
    assert_eq!(home.skills("list", 0), "mate unchanged, tea unchanged");
}

#[test]
fn a_newer_ledger_is_refused_even_with_force() {
    let (home, good) = installed();
    home.write(LEDGER, good.replace("_v1", "_v3").replace("\"files\"", "\"tree\""));
    for line in ["add other", "add other --force", "remove --all --force", "list"] {
        assert!(home.refuses(line, "newer_format").contains("`loopx_skills_ledger_v3`"));
    }
}

#[test]
fn a_folder_in_the_ledgers_place_is_not_read_as_empty() {
    let (home, _) = installed();
    home.delete(LEDGER);
    home.write(&format!("{LEDGER}/mine"), "mine");
    assert!(home.refuses("add other", "ledger_unreadable").ends_with("it is not a regular file"));
}

#[test]
fn a_ledger_that_was_saved_again_reads_the_same_and_is_not_rewritten() {
    let (home, good) = installed();
    for text in [
        good.replace('\n', "\r\n"),
        good.replace("  ", "\t"),
        format!("\u{feff}{good}\n \n"),
        // On one line, with the keys in another order.
        serde_json::from_str::<Value>(&good).unwrap().to_string(),
    ] {
        home.write(LEDGER, text);
        let before = untouched(&home.path(""));
        assert_eq!(home.skills("add pack", 0), "tea unchanged");
        assert_eq!(untouched(&home.path("")), before);
    }
}

#[test]
fn the_ledger_depends_on_neither_the_place_nor_the_order_of_installing() {
    let ((first, _), (second, _)) = (installed(), installed());
    first.skills("add other", 0);
    for line in ["remove tea", "add other", "add pack"] {
        second.skills(line, 0);
    }
    assert_eq!(first.read(LEDGER), second.read(LEDGER));
}

#[test]
fn a_committed_ledger_works_in_a_second_clone() {
    let home = Home::new();
    let Some(()) = crate::support::needs::outside_wine("git") else { return };
    let has_git = home.command("git").arg("--version").output().ok();
    let Some(_) = crate::support::needs::need("git", has_git) else {
        return;
    };
    let git = |line: &str| {
        let mut git = home.command("git");
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"]);
        home.run(git.args(line.split(' '))).exits(0).output.stdout.clone()
    };
    let skills = |folder, line: &str| {
        let mut command = home.loopx_command(&format!("--json skills {line}"));
        statuses(&home.run(command.current_dir(home.path(folder))).json(0))
    };
    home.skill("first/vendor/tea", "1");
    fs::create_dir(home.path("first/vendor/tea/empty")).unwrap();
    git("init -q first");
    skills("first", "add vendor");
    git("-C first add -A");
    git("-C first commit -qm Skills");
    git("clone -q first elsewhere/second");
    git("clone -q -c core.autocrlf=true first windows");
    home.delete("first");

    assert_eq!(skills("windows", "verify"), "tea unchanged");
    assert_eq!(skills("elsewhere/second", "add vendor"), "tea unchanged");
    assert_eq!(git("-C elsewhere/second status --porcelain"), b"");
    home.skill("elsewhere/second/vendor/tea", "2");
    assert_eq!(skills("elsewhere/second/vendor", "add ."), "tea updated");
    assert_eq!(
        String::from_utf8(git("-C elsewhere/second status --porcelain")).unwrap(),
        " M .agents/skills/.loopx-skills.json\n M .agents/skills/tea/SKILL.md\n M loopx-skills.lock\n M vendor/tea/SKILL.md\n"
    );
}
