//! The command in a hint works when it is pasted into a shell.

#![cfg(unix)]

use crate::support::home::{Home, Run, binary, skill_text, statuses};

/// A folder name full of characters that are special to a shell.
const ODD: &str = "it's $HOME; \"Zoë\" & `true` *";

struct Case(Home);

impl Case {
    /// `mate` and `tea` are installed. The pack and the root both have odd paths.
    fn new() -> Self {
        let case = Self(Home::new());
        case.skill("pack/mate", "1");
        case.skill("pack/tea", "1");
        case.run("add {}/pack").exits(0);
        case
    }

    fn skill(&self, folder: &str, body: &str) {
        self.0.skill(&format!("{ODD}/{folder}"), body);
    }

    /// Runs `loopx skills` with `line`, in which `{}` stands for the odd folder.
    fn run(&self, line: &str) -> Run {
        let mut command = self.0.loopx_command("skills --skills-dir");
        command.arg(format!("~/{ODD}/root"));
        self.0.run(command.args(line.split(' ').map(|word| word.replace("{}", ODD))))
    }

    /// The command at the end of the hint that a failing `line` prints.
    #[track_caller]
    fn hint(&self, line: &str) -> String {
        let stderr = String::from_utf8(self.run(line).exits(1).output.stderr.clone()).unwrap();
        let hint = stderr.lines().find(|line| line.starts_with("hint: ")).expect(&stderr);
        let (_, command) = hint.split_once(": `").expect(hint);
        command.strip_suffix('`').expect(hint).to_owned()
    }

    /// Pastes the hint, and gives what that prints.
    #[track_caller]
    fn follow(&self, line: &str) -> String {
        self.0.sh(&self.hint(line)).exits(0).transcript()
    }

    #[track_caller]
    fn assert_root(&self, expected: &str) {
        assert_eq!(statuses(&self.run("list --json").json(0)), expected);
    }
}

#[test]
fn for_a_skill_in_the_way_of_add() {
    let case = Case::new();
    case.skill("root/tea", "mine");
    case.follow("add {}/pack");
    case.skill("root/chai", "mine");
    case.skill("pack/chai", "1");
    case.follow("add -- {}/pack");
    case.assert_root("chai unchanged, mate unchanged, tea unchanged");
}

#[test]
fn for_an_edited_skill_among_those_to_remove() {
    for line in ["remove mate tea", "remove --all"] {
        let case = Case::new();
        case.skill("root/tea", "mine");
        case.follow(line);
        case.assert_root("");
    }
}

#[test]
fn for_a_dry_run_it_is_a_dry_run() {
    let case = Case::new();
    case.skill("root/tea", "mine");
    case.follow("remove mate tea --dry-run");
    case.follow("add {}/pack --dry-run");
    case.assert_root("mate unchanged, tea modified");
}

#[test]
fn for_another_origin() {
    let case = Case::new();
    case.skill("blue/tea", "blue");
    case.follow("add {}/blue");
    assert_eq!(case.0.read(&format!("{ODD}/root/tea/SKILL.md")), skill_text("tea", "blue"));
}

#[test]
fn for_a_damaged_ledger() {
    let case = Case::new();
    case.0.write(&format!("{ODD}/root/.loopx-skills.json"), "<<<<<<< HEAD\n");
    case.follow("add {}/pack");
    case.assert_root("mate unchanged, tea unchanged");
}

#[test]
fn for_drift_one_origin_at_a_time() {
    let case = Case::new();
    case.skill("other/chai", "1");
    case.run("add {}/other").exits(0);
    let mut bundled = case.0.loopx_command("workflow-skills --install --skills-dir");
    case.0.run(bundled.arg(format!("{ODD}/root"))).exits(0);
    case.skill("pack/unwanted", "1");
    for edited in ["chai", "loopx", "tea"] {
        case.skill(&format!("root/{edited}"), "mine");
    }
    case.0.delete(&format!("{ODD}/root/mate"));
    for mended in ["updated chai\n", "updated loopx\n", "created mate\nupdated tea\nsaved"] {
        assert!(case.follow("verify").contains(mended), "{mended}");
    }
    case.run("verify").exits(0);
    assert!(!case.0.has(&format!("{ODD}/root/unwanted")));
}

#[test]
fn for_an_interrupted_change() {
    let case = Case::new();
    let generation = case.0.path(&format!("{ODD}/.loopx-work/root/1"));
    std::fs::rename(generation.join("record.json"), generation.join("journal.json")).unwrap();
    case.follow("verify");
    case.assert_root("");
}

#[test]
fn for_a_look_at_the_root() {
    let case = Case::new();
    case.skill("root/tea", "mine");
    for line in ["remove chai", "add {}/root/tea"] {
        assert!(case.follow(line).contains("  edited SKILL.md\n"), "{line}");
    }
}

#[test]
fn for_a_source_to_mend() {
    let case = Case::new();
    let file = format!("{ODD}/chai/SKILL.md");
    case.0.link(&file, "nowhere");
    let hint = case.hint("add {}/chai");
    case.0.delete(&file);
    case.0.write(&file, "");
    assert_eq!(case.hint("add {}/chai"), hint);
    case.skill("chai", "1");
    case.0.sh(&hint).exits(0);
    case.assert_root("chai unchanged, mate unchanged, tea unchanged");
}

#[test]
fn a_program_that_is_not_on_the_path_is_named_as_it_was_called() {
    let home = Home::new();
    home.link("my tools/lx", binary());
    let result = home.sh("'my tools/lx' skills remove tea --json").json(1);
    let command = result["hint_command"].as_str().unwrap();
    assert!(result["hint"].as_str().unwrap().ends_with(&format!("`{command}`")));
    home.sh(&format!("PATH=/nowhere; {command}")).exits(0);
}
