//! `list`, `list --all`, `show`, and what `doctor` says of all the skills here.

use serde_json::{Value, json};

use super::laptop;
use crate::support::home::Home;

fn failed(home: &Home) -> Vec<String> {
    let diagnosis = home.sh("cd app && loopx doctor --json").json(0);
    let checks = diagnosis["checks"].as_array().unwrap().iter();
    let own = checks.filter(|it| it["ok"] == false && it["id"] != "duplicate_skill_names");
    own.map(|it| it["detail"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn list_tells_version_hosts_description_and_cost() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    let text = "---\nname: tea\ndescription: Brews tea well.\nmetadata:\n  version: '1.10'\n---\n";
    home.write("pack/skills/tea/SKILL.md", text);
    pack.commit();
    app.json(&format!("add {}", pack.url()), 0);
    app.json("remove jam --host claude-code", 0);
    let tea = &app.reads("ls -a claude-code", 0)["skills"][0];
    let shown = ["name", "version", "hosts", "description", "tokens"].map(|key| &tea[key]);
    let tokens = json!({"listed": 5, "loaded": text.len().div_ceil(4)});
    assert_eq!(
        json!(shown),
        json!(["tea", "1.10", ["claude-code", "codex"], "Brews tea well.", tokens])
    );
}

#[test]
fn every_skill_of_the_laptop_is_shown_with_copies_that_differ_or_are_shadowed() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    app.json("add ../pack", 0);
    assert_eq!(failed(&home), [""; 0]);
    home.skill(".claude/skills/tea", "personal");
    home.write(
        ".cursor/skills/jam/SKILL.md",
        home.read("pack/skills/jam/SKILL.md").replace('\n', "\r\n"),
    );
    home.write(".codex/skills/mute/SKILL.md", "---\nname: mute\n---\n");
    let all = app.reads("list --all", 0);
    let brief = |skill: &Value| {
        let copies = skill["copies"].as_array().unwrap().iter();
        let copies: Vec<_> = copies.map(|it| json!([it["hosts"], it["shadowed_for"]])).collect();
        json!([skill["name"], skill["differs"], copies])
    };
    assert_eq!(
        all["skills"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>(),
        [
            json!(["jam", false, [[["cursor"], []], [["claude-code", "codex", "cursor"], []]]]),
            json!(["mute", false, [[[], []]]]),
            json!(["tea", true, [[["claude-code"], []], [["codex", "cursor"], ["claude-code"]]]]),
        ]
    );
    assert_eq!(failed(&home), ["the copies of `tea` differ, and one is shadowed for claude-code"]);
    assert!(home.loopx("skills list -g").transcript().contains("hold 3 more"));
}

#[test]
fn doctor_reports_a_listing_over_a_hosts_budget() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    for index in 0..9 {
        let text = format!("---\nname: s{index}\ndescription: {}\n---\n", "x".repeat(998));
        home.write(&format!("long/s{index}/SKILL.md"), text);
    }
    app.json("add ../long", 0);
    assert_eq!(
        failed(&home),
        ["claude-code has room for about 8000 characters, and its 9 skills take 9000"]
    );
    app.json("disable s0", 0);
    assert_eq!(failed(&home), [""; 0]);
}

#[test]
fn show_prints_a_skill_from_wherever_it_is() {
    let home = Home::new();
    let (app, pack) = laptop(&home);
    home.write("pack/skills/tea/brew.sh", "echo \u{1b}[2J");
    pack.commit();
    let offered = app.reads(&format!("show '{}#@tea'", pack.url()), 0);
    assert_eq!(offered["text"], home.read("pack/skills/tea/SKILL.md"));
    assert_eq!(offered["files"][1], json!({"path": "brew.sh", "size": 9, "executable": false}));
    assert!(app.refuses("show ../pack", "invalid_source").contains("`jam`, `tea`"));
    app.refuses("show tea", "not_installed");
    app.json("add ../pack -g", 0);
    assert_eq!(app.json("show tea", 0)["files"], offered["files"]);
    assert!(app.run("show tea --file brew.sh").transcript().contains(r"echo \u{1b}[2J"));
    app.refuses("show tea --file none", "not_installed");
}
