//! Packages that are projects of their own.

use super::laptop;
use crate::fixtures::project::Project;
use crate::support::home::{Home, notices};
use crate::support::peers::Peers;

#[test]
fn after_project_the_nearest_lock_file_counts() {
    let home = Home::new();
    let (app, _) = laptop(&home);
    home.skill("app/shared/rum", "");
    let inner = Project::new(&home, "app/packages/web/src");
    app.json("add ../pack -s tea", 0);
    assert_eq!(inner.skills("list", 0), "tea unchanged");
    app.json("add shared --project packages/web", 0);
    assert_eq!(
        (inner.skills("list", 0), app.skills("list", 0)),
        ("rum unchanged".into(), "tea unchanged".into())
    );
    home.delete("app/packages/web/.agents");
    let refused = app.json("verify --project packages/web", 1);
    assert_eq!(refused["hint_command"], "loopx skills sync --project packages/web");
    assert_eq!(notices(&inner.json("sync --frozen", 0)), [""; 0]);
    assert!(home.has("app/packages/web/.claude/skills/rum/SKILL.md"));
    app.refuses("list --project packages/wbe", "invalid_skills_dir");
    app.json("list --project packages/web -g", 2);
    let all = inner.json("list --all", 0);
    assert_eq!([&all["skills"][0]["name"], &all["skills"][1]["name"]], ["rum", "tea"]);
}

#[test]
fn a_monorepo_is_imported_from_the_real_skills() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let (app, pack) = laptop(&home);
    let web = Project::new(&home, "app/packages/web");
    for (folder, skill) in [("app", "tea"), ("app/packages/web", "jam")] {
        let mut command = peers.command(&home, "npm/node_modules/.bin/skills");
        command.args([
            "add",
            &pack.url(),
            "-s",
            skill,
            "-a",
            "claude-code",
            "codex",
            "qwen-code",
            "-y",
        ]);
        home.run(command.current_dir(home.path(folder)).env("DISABLE_TELEMETRY", "1")).exits(0);
    }
    home.write("app/packages/web/.agents/skills/jam/notes.md", "mine");
    assert_eq!(app.is_led_out("sync", "lock_missing"), "loopx skills import");
    assert!(notices(&web.json("list", 0))[0].contains("loopx skills import"));
    assert_eq!(web.skills("import", 0), "jam imported");
    home.skill("pack/skills/jam", "two");
    pack.commit();
    assert_eq!(web.skills("update --merge", 0), "jam merged");
    assert_eq!(home.files("app/packages/web/.claude/skills/jam/"), ["SKILL.md", "notes.md"]);
    assert_eq!(app.skills("verify", 0), "tea unchanged");
}
