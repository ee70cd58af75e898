//! `[policy]` in `loopx.toml`.

use super::{found, hidden, release, team};
use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, statuses};

/// The line that a refusal's hint gives for `[policy.exceptions]`.
fn exception(refusal: &serde_json::Value) -> String {
    refusal["hint"].as_str().unwrap().split('`').find(|it| it.contains(" = ")).unwrap().into()
}

#[test]
fn a_week_of_a_team() {
    let home = Home::new();
    let (app, pack) = team(&home);
    let rules = "[policy]\nallow_sources = [\"~/pack\"]\ndeny = [\"hidden-text\", \"hooks\"]\nrequire_pinned = true\n";
    home.write("app/loopx.toml", rules);
    app.refuses(&format!("add {}", pack.url()), "policy_denied");
    app.json(&format!("add {} --ref '^1.2' --host claude-code", pack.url()), 0);
    app.reads("outdated --exit-code", 0);
    let monday = app.state();

    home.skill("pack/skills/jam", "two");
    home.write("pack/skills/tea/hooks/hooks.json", r#"{"command": "./check"}"#);
    release(&pack, "v1.3.0");
    app.refuses("outdated --exit-code", "outdated");
    let refusal = app.reads("update --summary ../pr.md", 1);
    assert_eq!(
        (&refusal["error_code"], &*found(&refusal)),
        (&"policy_denied".into(), "hooks tea/hooks/hooks.json:1")
    );
    assert!(app.run("update --diff").exits(1).transcript().contains("+{\"command\""));

    home.write("app/loopx.toml", format!("{rules}[policy.exceptions]\n{}\n", exception(&refusal)));
    assert_eq!(app.skills("update --summary ../pr.md", 0), "jam updated, tea updated");
    assert!(home.read("pr.md").contains("**hooks** in `hooks/hooks.json:1`"));
    app.reads("audit", 0);
    Repo::new(&home, "app").commit();
    home.sh("git clone -q app clone && rm -r clone/.agents").exits(0);
    Project::new(&home, "clone").json("sync --frozen", 0);

    home.skill("pack/skills/tea", "the exception was for one digest");
    release(&pack, "v1.3.1");
    app.refuses("update", "policy_denied");
    app.json("rollback", 0);
    home.write("app/loopx.toml", rules);
    assert_eq!(app.state(), monday);
}

#[test]
fn a_project_cannot_loosen_the_personal_policy_nor_a_package_its_monorepo() {
    let home = Home::new();
    let (app, pack) = team(&home);
    home.skill("pack/skills/tea", &hidden("x"));
    pack.commit();
    let (add, deny) = (format!("add {}", pack.url()), "[policy]\ndeny = [\"hidden-text\"]\n");
    home.write(".agents/loopx.toml", deny);
    let loose =
        format!("[policy]\ndeny = []\n[policy.exceptions]\n{}", exception(&app.reads(&add, 1)));
    home.write("app/loopx.toml", &loose);
    for flags in ["", "--force", "-g", "--skills-dir ../elsewhere"] {
        assert!(
            app.refuses(&format!("{add} {flags}"), "policy_denied")
                .contains("~/.agents/loopx.toml")
        );
    }
    home.delete(".agents/loopx.toml");
    home.write("app/loopx.toml", deny);
    home.write("app/web/loopx.toml", &loose);
    for flags in ["--project web", "--skills-dir web/skills"] {
        assert!(
            app.refuses(&format!("{add} {flags}"), "policy_denied").contains("~/app/loopx.toml")
        );
    }
}

#[test]
fn a_denied_skill_can_be_left_out_and_a_patch_is_read_too() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {}", pack.url()), 0);
    home.write("app/.agents/skills/jam/run.sh", "ours\n");
    app.json("accept jam", 0);
    home.write("app/loopx.toml", "[policy]\ndeny = [\"scripts\"]");
    app.reads("sync", 0);
    app.refuses("audit", "audit_failed");
    home.delete("app/.agents");
    assert_eq!(found(&app.reads("sync --frozen", 1)), "scripts jam/run.sh:1");
    let partly = app.json("sync --keep-going", 1);
    assert_eq!(
        (statuses(&partly), &partly["error_code"]),
        ("tea created".into(), &"policy_denied".into())
    );
    assert!(app.lock()["skills"]["jam"]["patch"].is_object());
}

#[cfg(unix)]
#[test]
fn a_source_is_checked_before_any_fetch() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {}", pack.url()), 0);
    home.delete("app/.agents");
    // Offline, a source that is allowed is then found not to be in the cache.
    for (pattern, source, is_allowed) in [
        ("acme/*", "acme/skills", true),
        ("acme/*", "git@github.com:Acme/skills.git", true),
        ("https://github.com/acme/skills.git", "github:acme/skills#v1", true),
        ("git@git.example:team/*", "ssh://git@git.example/team/a", true),
        ("git.example/team/**", "https://git.example/team/deep/a.git", true),
        ("*.example", "https://docs.example", true),
        ("acme/*", "acme-evil/skills", false),
        ("acme/*", "https://gitlab.com/acme/skills", false),
        ("git.example/team/*", "https://git.example/team/deep/a.git", false),
        ("git.example/team/**", "git@git.example:team/../evil/a", false),
        ("git.example/team/**", "https://git.example/team/..%2Fevil.git", false),
        ("git.example/**", "https://git.example@evil.example/a.git", false),
        ("./**", "../pack", false),
    ] {
        home.write("app/loopx.toml", format!("[policy]\nallow_sources = [\"{pattern}\"]"));
        let code = if is_allowed { "not_cached" } else { "policy_denied" };
        app.refuses(&format!("add '{source}' --offline"), code);
    }
    for line in
        ["sync", "update", "outdated", "audit ../pack", "show ../pack -s tea", "add ../pack --list"]
    {
        app.refuses(line, "policy_denied");
    }
    home.skill("app/own/mint", "");
    app.json("add ./own", 0);
    home.skill("far/sage", "");
    home.link("app/out", "../far");
    app.refuses("add ./out", "policy_denied");
}

#[test]
fn only_a_tag_a_commit_or_a_range_with_an_end_is_pinned() {
    let home = Home::new();
    let (app, pack) = team(&home);
    pack.git("branch v9");
    home.write("app/loopx.toml", "[policy]\nrequire_pinned = true");
    for reference in ["main", "v9", "*", ">=1"] {
        app.refuses(&format!("add {} --ref '{reference}'", pack.url()), "policy_denied");
    }
    for reference in ["v1.2.0", "~1.2", &pack.git("rev-parse HEAD")] {
        app.json(&format!("add {} --ref '{reference}'", pack.url()), 0);
    }
    app.refuses("update --ref main", "policy_denied");
}

#[test]
fn a_mistyped_policy_is_refused() {
    let home = Home::new();
    let (app, _) = team(&home);
    for (text, said) in [
        (
            "deny = [\"hidden_text\"]",
            "line 2: unknown kind `hidden_text`, expected one of `hidden-text`",
        ),
        ("allow_source = []", "line 2: unknown key `allow_source`"),
        ("allow_sources = [\"acme\"]", "write `acme/*` for an owner"),
        ("exceptions = { tea = \"abc\" }", "whole digest of 64 hex digits"),
    ] {
        home.write("app/loopx.toml", format!("[policy]\n{text}"));
        let error = app.refuses("add ../pack", "settings_unreadable");
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn an_exception_covers_no_later_patch_and_a_clone_links_nothing_that_is_denied() {
    let home = Home::new();
    let (app, _) = team(&home);
    home.write("pack/skills/tea/run.sh", "known");
    let deny = "[policy]\ndeny = [\"scripts\"]\n";
    home.write(".agents/loopx.toml", deny);
    let line = exception(&app.reads("add ../pack", 1));
    home.write(".agents/loopx.toml", format!("{deny}[policy.exceptions]\n{line}"));
    app.json("add ../pack", 0);
    home.write("app/.agents/skills/tea/more.sh", "unknown\n");
    app.json("accept tea", 0);
    home.skill("app/vendor/mint", "");
    home.write("app/vendor/mint/run.sh", "linked");
    app.json("link vendor/mint", 0);
    home.delete("app/.agents");
    assert!(app.refuses("sync", "policy_denied").ends_with("`mint` (scripts), `tea` (scripts)"));
    let partly = app.json("sync --keep-going", 1);
    assert_eq!((&*statuses(&partly), partly["denials"].is_null()), ("jam created", true));
    assert!(
        partly["hint"].as_str().unwrap().contains("`mint = ")
            && !home.has("app/.agents/skills/mint")
    );
}
