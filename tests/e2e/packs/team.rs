//! A team that shares its skills through git.

use serde_json::json;
use snapbox::{assert_data_eq, str};

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, statuses};
use crate::support::tree::untouched;

/// Two packs, added to `app` for Codex and Claude Code.
fn team(home: &Home) -> (Project<'_>, [Repo<'_>; 3]) {
    for skill in ["drinks/skills/tea", "drinks/skills/coffee", "tools/lint"] {
        home.skill(skill, "Version 1.");
    }
    home.write("drinks/skills/tea/brew.sh", "#!/bin/sh\n");
    #[cfg(unix)]
    home.set_mode("drinks/skills/tea/brew.sh", 0o755);
    let repos = ["app", "drinks", "tools"].map(|name| Repo::new(home, name));
    let app = Project::new(home, "app");
    for pack in &repos[1..] {
        pack.commit();
        app.json(&format!("add {} --host codex --host claude-code", pack.url()), 0);
    }
    (app, repos)
}

#[test]
fn a_second_clone_gets_the_same_bytes_although_upstream_has_moved() {
    let home = Home::new();
    let (app, [checkout, drinks, _]) = team(&home);
    let mut tea = app.lock()["skills"]["tea"].clone();
    assert_eq!(tea["digest"].take().as_str().unwrap().len(), 64);
    assert_eq!(
        tea,
        json!({
            "digest": null, "hosts": ["claude-code", "codex"], "kind": "git", "path": "skills/tea",
            "revision": drinks.git("rev-parse HEAD"), "source": drinks.url(),
        })
    );
    home.skill("drinks/skills/tea", "Version 2.");
    drinks.commit();

    checkout.git("add loopx-skills.lock");
    checkout.git("commit --message lock");
    checkout.git("clone . ../lock-only");
    checkout.commit();
    checkout.git("clone . ../whole");
    assert_data_eq!(
        checkout.git("ls-files"),
        str![[r#"
.agents/skills/.loopx-skills.json
.agents/skills/coffee/SKILL.md
.agents/skills/lint/SKILL.md
.agents/skills/tea/SKILL.md
.agents/skills/tea/brew.sh
.claude/skills/coffee
.claude/skills/lint
.claude/skills/tea
loopx-skills.lock
"#]]
    );

    // A colleague has no cache.
    home.delete(".local");
    let [lock_only, whole] = ["lock-only", "whole"].map(|name| Project::new(&home, name));
    assert_eq!(whole.reads("sync --frozen", 0)["changed"], false);
    assert!(!home.has(".local"));
    lock_only.refuses("verify", "out_of_sync");
    assert_eq!(lock_only.skills("sync --frozen", 0), "coffee created, lint created, tea created");
    for clone in [&lock_only, &whole] {
        assert_eq!(clone.state(), app.state());
        clone.reads("verify", 0);
    }

    // Git sees neither backups nor journals after a change and its rollback.
    whole.json("update", 0);
    whole.json("rollback", 0);
    assert_eq!(checkout.git("-C ../whole status --porcelain"), "");

    for gone in ["drinks", "tools", ".local"] {
        home.delete(gone);
    }
    let before = untouched(&home.path(""));
    for line in ["sync", "sync --frozen"] {
        let mut without_git = home.command(crate::support::home::binary());
        without_git.env("PATH", "").current_dir(home.path("lock-only"));
        let result = home.run(without_git.args(["--json", "skills"]).args(line.split(' '))).json(0);
        assert_eq!(statuses(&result), "coffee unchanged, lint unchanged, tea unchanged");
    }
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn an_update_is_foretold_reaches_a_colleague_and_is_undone() {
    let home = Home::new();
    let (app, [checkout, drinks, _]) = team(&home);
    checkout.git("add loopx-skills.lock");
    checkout.git("commit --message lock");
    checkout.git("clone . ../second");
    let second = Project::new(&home, "second");
    second.json("sync --frozen", 0);
    let first = app.state();
    assert_eq!(statuses(&app.reads("outdated", 0)), "coffee current, lint current, tea current");

    drinks.git("mv skills hot");
    drinks.git("rm -rfq hot/coffee");
    home.skill("drinks/hot/tea", "Version 2.");
    home.write("drinks/hot/tea/new.md", "New.");
    let newest = drinks.commit();
    assert_eq!(statuses(&app.reads("outdated", 0)), "coffee gone, lint current, tea outdated");
    let preview = app.reads("update tea --dry-run", 0);
    assert_eq!(
        preview["skills"][0]["changes"],
        json!([{"path": "SKILL.md", "change": "edited"}, {"path": "new.md", "change": "added"}])
    );
    assert_eq!(app.reads("update lint", 0)["changed"], false);
    app.refuses("update cocoa", "not_installed");

    assert_data_eq!(
        app.run("update").transcript(),
        str![[r#"
exit 0
--- stdout
updated tea
...
--- stderr
warning: `file://~/drinks` no longer has `coffee`, which stays as it is until you remove it
warning: the lock file takes skills from `~/drinks`, outside the project; make sure that you trust that folder

"#]]
    );
    let tea = &app.lock()["skills"]["tea"];
    assert_eq!([&tea["revision"], &tea["path"]], [&newest, "hot/tea"]);
    assert_eq!(home.read("app/.claude/skills/tea/new.md"), "New.");

    checkout.git("commit --message update loopx-skills.lock");
    checkout.git("-C ../second pull --quiet");
    second.refuses("verify", "out_of_sync");
    assert_eq!(second.skills("sync --frozen", 0), "coffee unchanged, lint unchanged, tea updated");
    assert_eq!(second.state(), app.state());

    app.json("rollback", 0);
    assert_eq!(app.state(), first);
}

#[test]
fn an_entry_by_hand_is_completed_and_a_changed_digest_is_refused() {
    let home = Home::new();
    let (app, [_, drinks, _]) = team(&home);
    let whole = app.lock();
    app.json("remove tea", 0);
    app.edit_lock(|skills| {
        let entry =
            json!({"kind": "git", "source": drinks.url(), "hosts": ["codex", "claude-code"]});
        skills.insert("tea".into(), entry);
    });
    app.refuses("sync --frozen", "lock_incomplete");
    app.json("sync", 0);
    assert_eq!(app.lock(), whole);

    app.edit_lock(|skills| skills["tea"]["digest"] = "0".repeat(64).into());
    for line in ["sync", "sync --frozen --force"] {
        app.refuses(line, "digest_mismatch");
    }
}

#[test]
fn one_commit_gives_one_lock_whatever_autocrlf_says() {
    let home = Home::new();
    home.skill("pack/tea", "Brew.");
    let pack = Repo::new(&home, "pack");
    pack.commit();
    let states = ["true", "false"].map(|value| {
        home.write(".gitconfig", format!("[core]\nautocrlf = {value}\n"));
        let project = Project::new(&home, value);
        project.json(&format!("add {}", pack.url()), 0);
        home.delete(".local");
        project.state()
    });
    assert_eq!(states[0], states[1]);
}
