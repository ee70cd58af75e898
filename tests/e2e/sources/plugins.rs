//! Marketplaces, and `--plugin`.

use serde_json::{Value, json};

use crate::support::home::{Home, notices, statuses};

const MARKETPLACE: &str = "market/.claude-plugin/marketplace.json";

fn market(more: &Value) -> Home {
    let home = Home::new();
    for skill in
        ["plugins/kitchen/skills/tea", "plugins/garden/skills/mint", "skills/a", "skills/b"]
    {
        home.skill(&format!("market/{skill}"), "");
    }
    for file in ["commands/brew.md", "agents/cook.md", "hooks/hooks.json", ".mcp.json"] {
        home.write(&format!("market/plugins/kitchen/{file}"), "{}");
    }
    let plugins = json!([
        {"name": "kitchen", "source": "./plugins/kitchen"},
        {"name": "garden", "source": "garden"},
        {"name": "only-a", "source": "./", "skills": ["./skills/a"]},
        {"name": "more", "source": more},
    ]);
    let listed = json!({"metadata": {"pluginRoot": "plugins"}, "renames": {"old": "garden"}, "plugins": plugins});
    home.write(MARKETPLACE, listed.to_string());
    home
}

#[test]
fn a_plugin_gives_its_own_skills_and_one_line_on_its_other_parts() {
    let home = market(&json!("./none"));
    for (names, offer) in
        [("kitchen", "tea"), ("old", "mint"), ("only-a", "a"), ("garden only-a", "a mint")]
    {
        assert_eq!(home.offer(&format!("market --plugin {names}")), offer);
    }
    assert!(home.refuses("add market --plugin cellar", "invalid_source").contains("kitchen"));
    assert_eq!(notices(&home.json("skills add market --plugin garden", 0)), [""; 0]);
    let added = home.json("skills add market --plugin kitchen", 0);
    assert_eq!(statuses(&added), "tea created");
    let told = "the plugin `kitchen` also has commands, subagents, hooks and MCP servers; loopx installs only skills";
    assert_eq!(notices(&added), [told]);
}

#[test]
fn what_cannot_be_followed_is_refused_with_its_cause() {
    for (source, cause) in [
        (json!({"source": "npm", "package": "x"}), "npm"),
        (json!({"source": "command", "command": "touch ran"}), "runs nothing"),
        (json!({"source": "github"}), "`repo`"),
        (json!({"source": "url", "url": "ext::sh -c touch% ran"}), "git URL"),
        (json!("../outside"), "no folder inside"),
    ] {
        let said = market(&source).refuses("add market --plugin more", "invalid_source");
        assert!(said.contains(cause), "{said}");
    }
    let home = market(&Value::Null);
    home.write(MARKETPLACE, "{\"plugins\": [,]}");
    assert!(home.refuses("add market --plugin kitchen", "invalid_source").contains("line 1"));
}

#[cfg(unix)]
#[test]
fn a_git_source_is_followed_and_locked_as_itself() {
    use crate::fixtures::project::Project;
    use crate::fixtures::repo::Repo;

    let home =
        market(&json!({"source": "git-subdir", "url": "ann/far", "path": "inner", "ref": "next"}));
    let far = Repo::new(&home, "hub/ann/far");
    far.commit();
    far.git("checkout --quiet -b next");
    home.skill("hub/ann/far/inner/skills/jam", "one");
    home.skill("hub/ann/far/skills/other", "");
    far.commit();
    let rule = format!(
        "[url \"file://{}/\"]\ninsteadOf = https://github.com/\n",
        home.path("hub").display()
    );
    home.write(".gitconfig", rule);
    let project = Project::new(&home, "app");
    assert_eq!(
        project.skills("add ../market --plugin more kitchen", 0),
        "jam created, tea created"
    );
    let jam = &project.lock()["skills"]["jam"];
    assert_eq!(
        [&jam["source"], &jam["ref"], &jam["path"]],
        ["https://github.com/ann/far", "next", "inner/skills/jam"]
    );
    home.skill("hub/ann/far/inner/skills/jam", "two");
    far.commit();
    assert_eq!(project.skills("update", 0), "jam updated, tea unchanged");
}

/// A manifest with any value in any place is read or refused, and never leads out of the source.
#[test]
fn any_marketplace_stays_inside_its_source() {
    let home = market(&Value::Null);
    home.skill("outside/skills/secret", "");
    let outside = home.path("outside");
    let values = json!([
        null, 7, true, "", "./", ".", "./plugins/kitchen", "kitchen", "../outside", "./../outside",
        "./plugins/../../outside/skills", "..\\outside", outside, [], ["./skills/a", "../outside/skills/secret"],
        [[]], {}, {"source": "local", "path": "../outside"}, {"source": "local", "path": "./plugins/garden"},
    ]);
    let mut offered = 0;
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut any = || random.choice(values.as_array().unwrap()).unwrap();
        let entry = json!({"name": "x", "source": any(), "skills": any(), "hooks": any()});
        let listed =
            json!({"metadata": {"pluginRoot": any()}, "renames": any(), "plugins": [any(), entry]});
        home.write(MARKETPLACE, listed.to_string());
        home.write(
            "market/.claude-plugin/plugin.json",
            json!({"name": any(), "skills": any()}).to_string(),
        );
        let flag = if seed % 3 == 0 { "" } else { "--plugin x" };
        let run = home.loopx(&format!("skills add market --list {flag}"));
        let said = run.transcript();
        assert!(
            matches!(run.output.status.code(), Some(0 | 1)) && !said.contains("secret"),
            "{listed}\n{said}"
        );
        offered += usize::from(run.output.status.success());
    }
    assert!((25..60).contains(&offered), "{offered}");
}

#[test]
fn a_name_need_be_in_only_one_of_several_plugins() {
    let home = market(&json!("./none"));
    let three = "market --plugin kitchen garden only-a";
    assert_eq!(home.offer(&format!("{three} --exclude tea")), "a mint");
    assert_eq!(home.offer(&format!("{three} --skill tea mint")), "mint tea");
    let refused = home.json(&format!("skills add {three} --exclude jam"), 1);
    assert_eq!(refused["hint"], "give one of those names to `--exclude`");
    home.refuses(&format!("add {three} --exclude tea mint a"), "invalid_source");
}
