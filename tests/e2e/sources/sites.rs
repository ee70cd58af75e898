//! Sites with an index in `.well-known`, and a lone `SKILL.md` on the web.

use loopx_manifests::Digest;
use serde_json::{Value, json};

use super::archives::{gzip, tar};
use crate::fixtures::project::Project;
use crate::fixtures::server::Server;
use crate::support::home::{DATA, Home, notices, skill_text, statuses};

const NEW: &str = "www/.well-known/agent-skills";
const OLD: &str = "www/.well-known/skills";
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

/// Publishes a skill, and gives its entry for an index of version 0.2.
fn entry(home: &Home, name: &str, kind: &str, body: &str) -> Value {
    let text = skill_text(name, body);
    let (url, bytes) = match kind {
        "archive" => {
            let files = [("SKILL.md", &*text), ("notes/a.md", "a")];
            (
                format!("{name}.tar.gz"),
                gzip(&tar(&files.map(|(name, it)| (name, tar::EntryType::Regular, it)))),
            )
        }
        _ => (format!("{name}/SKILL.md"), text.into_bytes()),
    };
    home.write(&format!("{NEW}/{url}"), &bytes);
    let digest = format!("sha256:{}", Digest::of(&bytes));
    json!({"name": name, "description": "A skill.", "type": kind, "url": url, "digest": digest})
}

fn publish(home: &Home, entries: &[&Value]) {
    home.write(
        &format!("{NEW}/index.json"),
        json!({"$schema": SCHEMA, "skills": entries}).to_string(),
    );
}

#[test]
fn a_site_is_installed_pinned_updated_and_rolled_back() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    let jam = entry(&home, "jam", "archive", "one");
    publish(&home, &[&jam, &entry(&home, "tea", "skill-md", "one")]);
    assert_eq!(home.offer(&server.url()), "jam tea");
    assert_eq!(project.skills(&format!("add {}", server.url()), 0), "jam created, tea created");
    assert!(home.has("app/.agents/skills/jam/notes/a.md"));
    let first = project.state();
    publish(&home, &[&jam, &entry(&home, "tea", "skill-md", "two")]);
    home.delete("app/.agents");
    project.json("sync --frozen --offline", 0);
    assert_eq!(project.state(), first);
    assert_eq!(project.skills("outdated", 0), "jam current, tea outdated");
    assert_eq!(project.skills("update", 0), "jam unchanged, tea updated");
    project.json("rollback", 0);
    assert_eq!(project.state(), first);
    // A site has only its present version.
    home.delete("app/.agents");
    home.delete(&format!("{DATA}/loopx-rs/sources"));
    assert_eq!(project.json("sync --frozen", 1)["error_code"], "digest_mismatch");
    assert!(!home.has("app/.agents/skills/tea"));
}

#[test]
fn a_bad_entry_is_told_and_spoils_no_other() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    let entries = [("swapped", "skill-md"), ("strange", "video"), ("tea", "skill-md")];
    publish(&home, &entries.map(|(name, kind)| entry(&home, name, kind, "")).each_ref());
    home.skill(&format!("{NEW}/swapped"), "something else");
    project.refuses(&format!("add {} --skill swapped", server.url()), "digest_mismatch");
    let added = project.json(&format!("add {}", server.url()), 0);
    assert_eq!(statuses(&added), "tea created");
    assert_eq!(
        [&added["skipped"][0]["name"], &added["skipped"][1]["name"]],
        ["strange", "swapped"]
    );
    home.write(&format!("{NEW}/index.json"), json!({"$schema": "later", "skills": []}).to_string());
    assert!(project.refuses("update", "invalid_source").contains("$schema"));
}

#[test]
fn the_older_index_lists_files_and_updates_too() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    let skills =
        json!([{"name": "tea", "description": "Tea.", "files": ["SKILL.md", "notes/a.md"]}]);
    home.write(&format!("{OLD}/index.json"), json!({"skills": skills}).to_string());
    home.skill(&format!("{OLD}/tea"), "");
    assert!(project.reads(&format!("add {}", server.url()), 1).to_string().contains("notes/a.md"));
    home.write(&format!("{OLD}/tea/notes/a.md"), "one");
    assert_eq!(project.skills(&format!("add {}/", server.url()), 0), "tea created");
    assert_eq!(project.skills("outdated", 0), "tea current");
    home.write(&format!("{OLD}/tea/notes/a.md"), "two");
    assert_eq!(project.skills("update", 0), "tea updated");
    assert_eq!(home.read("app/.agents/skills/tea/notes/a.md"), "two");
    let page = project.reads(&format!("add {}/docs/start", server.url()), 1).to_string();
    assert!(page.contains("index") && page.contains("/docs/start"), "{page}");
}

#[test]
fn a_lone_skill_file_is_a_source_that_updates() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    home.skill("www/raw/tea", "Read [this](notes/a.md).");
    let added = project.json(&format!("add {}/raw/tea/SKILL.md", server.url()), 0);
    assert_eq!(statuses(&added), "tea created");
    assert!(notices(&added)[0].contains("notes/a.md"), "{added:#}");
    home.skill("www/raw/tea", "two");
    assert_eq!(project.skills("update", 0), "tea updated");
    home.write("www/raw/tea/SKILL.md", "<!DOCTYPE html><html>Sign in</html>");
    assert!(project.refuses("update", "download_failed").contains("web page"));
}

/// With any value in any field of one entry, the other is installed, and nothing lands elsewhere.
#[test]
fn any_entry_of_an_index_leaves_the_others_usable() {
    let home = Home::new();
    let server = Server::new(&home.path("www"));
    let (tea, jam) = (entry(&home, "tea", "skill-md", ""), entry(&home, "jam", "archive", ""));
    home.skill(&format!("{NEW}/jam"), "");
    home.skill("secret", "");
    let local = format!("file://{}", home.path("secret/SKILL.md").display());
    let values = json!([
        null,
        7,
        "",
        "jam",
        "../jam",
        "/jam",
        "a\u{0}b",
        "JAM",
        "archive",
        "skill-md",
        "sha256:",
        local,
        {},
        [],
        ["SKILL.md"],
        ["SKILL.md", "../../../../out"],
        ["SKILL.md", "SKILL.md/a"],
        ["/SKILL.md"],
        [7],
    ]);
    for seed in 0..50 {
        let (mut random, mut entries) =
            (fastrand::Rng::with_seed(seed), [jam.clone(), tea.clone()]);
        for entry in &mut entries {
            entry["files"] = json!(["SKILL.md"]);
        }
        let key = random
            .choice(["name", "description", "type", "url", "digest", "files", "files"])
            .unwrap();
        entries[0][key] = random.choice(values.as_array().unwrap()).unwrap().clone();
        let mut index = json!({"skills": entries});
        if random.bool() {
            index["$schema"] = SCHEMA.into();
        }
        home.write(&format!("{NEW}/index.json"), index.to_string());
        let line = format!(
            "add {}/.well-known/agent-skills/index.json --skills-dir out/{seed}",
            server.url()
        );
        let added = home.json(&format!("skills {line}"), 0);
        let told = added["skills"].as_array().unwrap().len()
            + added["skipped"].as_array().map_or(0, Vec::len);
        assert!(statuses(&added).contains("tea created") && told == 2, "{index}\n{added:#}");
        let files = home.files(&format!("out/{seed}"));
        assert!(
            files.iter().all(|it| ["tea/", "jam/", "skill-md/", "archive/", ".loopx-"]
                .iter()
                .any(|start| it.starts_with(start))),
            "{files:?}"
        );
    }
}

#[test]
fn what_another_installer_took_from_a_site_is_imported() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    publish(&home, &[&entry(&home, "tea", "skill-md", "one")]);
    home.skill("app/.agents/skills/tea", "one");
    let url = format!("{}/.well-known/agent-skills/tea/SKILL.md", server.url());
    let tea = json!({"source": "example.com", "sourceType": "well-known", "sourceUrl": url});
    home.write("app/skills-lock.json", json!({"version": 1, "skills": {"tea": tea}}).to_string());
    assert_eq!(project.skills("import", 0), "tea imported");
    publish(&home, &[&entry(&home, "tea", "skill-md", "two")]);
    assert_eq!(project.skills("update", 0), "tea updated");
}

#[test]
fn a_download_with_another_query_removes_nothing() {
    let home = Home::new();
    let (server, project) = (Server::new(&home.path("www")), Project::new(&home, "app"));
    for name in ["tea", "jam"] {
        home.write("www/SKILL.md", skill_text(name, ""));
        let added = project.skills(&format!("add {}/SKILL.md?slug={name}", server.url()), 0);
        assert_eq!(added, format!("{name} created"));
    }
}
