//! `loopx.toml`.

use serde_json::json;

use super::laptop;
use crate::support::home::Home;

#[test]
fn the_projects_hosts_win_and_stay_out_of_the_lock_file() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    home.write(".agents/loopx.toml", "hosts = ['roo']");
    assert_eq!(app.json("add ../pack -s tea", 0)["hosts"], json!(["codex", "roo"]));
    assert!(!home.has("app/.claude"));
    let text = "\u{feff}hosts = [\"kettle\"]\r\n\r\n[host.kettle]\r\nproject = '.\\tools\\kettle'\r\ncopy = true";
    home.write("app/loopx.toml", text);
    app.is_led_out("verify", "out_of_sync");
    assert!(
        home.has("app/tools/kettle/tea/SKILL.md")
            && !home.path("app/tools/kettle/tea").is_symlink()
    );
    assert_eq!(app.lock()["skills"]["tea"].get("hosts"), None);
    app.json("remove tea --host kettle", 0);
    assert!(!home.has("app/tools/kettle/tea"));
    assert_eq!(app.json("hosts", 0)["hosts"][79]["known_from"], "settings");
}

#[test]
fn a_personal_host_gets_personal_skills() {
    let home = Home::new();
    laptop(&home);
    home.write(".agents/loopx.toml", "[host.kettle]\npersonal = '~/.kettle/skills/'");
    home.json("skills add pack -g", 0);
    assert!(home.has(".kettle/skills/tea/SKILL.md") && home.has(".claude/skills/tea/SKILL.md"));
}

#[test]
fn a_projects_file_cannot_reach_outside_it() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    let outside = [
        "project = '../out'",
        "project = '/tmp/out'",
        "project = '~/out'",
        "project = '.git/hooks'",
        "project = '.agents/skills/tea'",
        "project = '.'",
        "personal = '~/out'",
    ];
    for line in outside {
        home.write("app/loopx.toml", format!("[host.x]\n{line}"));
        assert!(
            app.refuses("add ../pack", "settings_unreadable").contains("in `[host.x]`"),
            "{line}"
        );
    }
    home.write("out/keep", "");
    home.write("app/loopx.toml", "[host.x]\nproject = 'way'");
    for target in ["../out", ".git/hooks"] {
        home.link("app/way", target);
        app.refuses("add ../pack", "invalid_skills_dir");
        std::fs::remove_file(home.path("app/way")).unwrap();
    }
    for (text, code) in [
        ("[host.codex]\nproject = 'x'", "settings_unreadable"),
        ("hosts = ['claud']", "settings_unreadable"),
        ("version = 2", "newer_format"),
    ] {
        home.write("app/loopx.toml", text);
        app.refuses("add ../pack", code);
    }
}
