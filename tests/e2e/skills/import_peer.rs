//! `skills import` after the real `skills`.

use serde_json::{Value, json};

use crate::fixtures::repo::Repo;
use crate::skills::import::{pack, skills_in};
use crate::support::home::{Home, statuses};
use crate::support::peers::Peers;

/// Runs Vercel's `skills` in `app`, and gives its output.
fn theirs(peers: &Peers, home: &Home, line: &str) -> String {
    let mut command = peers.command(home, "npm/node_modules/.bin/skills");
    command.current_dir(home.path("app")).env("DISABLE_TELEMETRY", "1");
    home.run(command.args(line.split_whitespace())).exits(0).transcript()
}

fn locked(home: &Home, folder: &str) -> Value {
    let lock = home.read(&format!("{folder}/loopx-skills.lock"));
    serde_json::from_str::<Value>(&lock).unwrap()["skills"].take()
}

#[test]
fn a_projects_links_and_copies_are_taken_over_and_reach_a_clone() {
    let Some(peers) = Peers::find() else { return };
    for flags in ["-a claude-code codex", "-a claude-code codex --copy"] {
        let (home, is_copy) = (Home::new(), flags.ends_with("--copy"));
        pack(&home);
        let (upstream, app) = (Repo::new(&home, "pack"), Repo::new(&home, "app"));
        let commit = upstream.commit();
        theirs(&peers, &home, &format!("add {} -y {flags}", upstream.url()));
        let their_lock = home.read("app/skills-lock.json");
        home.write("app/.agents/skills/mint/notes.md", "Mine.\n");

        let result = skills_in(&home, "app", "import", 0);
        assert_eq!(statuses(&result), "mint imported, tea imported");
        assert_eq!(result["skills"][0]["files"], json!([{"path": "notes.md", "change": "added"}]));
        assert_eq!(statuses(&skills_in(&home, "app", "verify", 1)), "mint modified, tea unchanged");
        assert_eq!(locked(&home, "app")["tea"]["revision"], commit);
        assert_eq!(home.read("app/skills-lock.json"), their_lock);
        let listed = theirs(&peers, &home, "list");
        assert!(listed.contains("mint") && listed.contains("tea"), "{listed}");

        assert!(skills_in(&home, "app", "diff", 0).to_string().contains("+Mine."));
        skills_in(&home, "app", "accept mint", 0);
        skills_in(&home, "app", "verify", 0);
        home.write("app/.gitignore", ".agents\n.claude\n");
        app.commit();
        app.git("clone --quiet . ../clone");
        skills_in(&home, "clone", "sync --frozen", 0);
        skills_in(&home, "clone", "verify", 0);
        for folder in ["app", "clone"] {
            let served = home.path(&format!("{folder}/.claude/skills/tea"));
            assert_eq!(served.is_symlink(), !is_copy);
            assert!(served.join("metadata.json").exists());
            assert_eq!(home.read(&format!("{folder}/.claude/skills/mint/notes.md")), "Mine.\n");
        }
    }
}

#[test]
fn personal_links_and_copies_are_taken_over() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    pack(&home);
    home.write("app/README.md", "");
    theirs(&peers, &home, "add ../pack -g -y -s tea -a claude-code codex");
    theirs(&peers, &home, "add ../pack -g -y -s mint -a claude-code --copy");
    let their_lock = home.read(".agents/.skill-lock.json");
    home.write(".claude/skills/tea/reference.md", "Mine.\n");

    assert_eq!(home.skills("import -g", 0), "mint imported, tea imported");
    assert_eq!(home.skills("verify -g", 1), "mint unchanged, tea modified");
    let lock = locked(&home, ".agents");
    assert_eq!(json!([lock["mint"]["copy"], lock["tea"]["copy"]]), json!([true, null]));
    assert_eq!(home.read(".claude/skills/tea/reference.md"), "Mine.\n");
    assert_eq!(home.read(".agents/.skill-lock.json"), their_lock);
    let listed = theirs(&peers, &home, "list -g");
    assert!(listed.contains("mint") && listed.contains("tea"), "{listed}");
    home.skills("remove --all --force -g", 0);
    assert!(!home.has(".claude/skills/tea") && !home.has(".claude/skills/mint"));
}
