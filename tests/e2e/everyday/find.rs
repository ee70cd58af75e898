//! `loopx skills find`, against an index on loopback.

use serde_json::json;

use super::laptop;
use crate::fixtures::server::Server;
use crate::support::home::Home;

#[test]
fn the_index_and_the_cache_answer_and_a_failure_is_no_empty_result() {
    let home = Home::new();
    let (_, pack) = laptop(&home);
    let server = Server::new(&home.path("www"));
    let run = |line: &str| home.run(home.loopx_command(line).env("SKILLS_API_URL", server.url()));
    for line in [
        &format!("add {} -g", pack.url()),
        "skills update -g",
        "skills show tea",
        "doctor",
        "skills find tea --offline",
    ] {
        run(line).exits(0);
    }
    assert_eq!(server.requests(), [""; 0]);

    let hits = json!([
        {"id": "a", "name": "tea; rm x", "source": "ann/pack", "installs": 2},
        {"id": "b", "name": "green", "source": "--force", "installs": 9},
    ]);
    home.write("www/api/search", json!({"skills": hits}).to_string());
    let found = run("skills find TEA 'skill.' --json").json(0);
    assert!(
        server.heads()[0].starts_with("GET /api/search?q=TEA+skill.&limit=20 "),
        "{:?}",
        server.heads()
    );
    assert_eq!(
        [&found["skills"][0]["name"], &found["cached"][0]["source"]],
        ["green", &pack.url()]
    );
    let view = run("skills find tea").transcript();
    assert!(
        view.contains("loopx add ann/pack --skill 'tea; rm x'") && view.contains(" -- --force"),
        "{view}"
    );

    for reply in [Some("<html>busy</html>"), Some("{\"error\": 1}"), None] {
        reply.map_or_else(|| home.delete("www/api/search"), |it| home.write("www/api/search", it));
        let failed = run("skills find tea --json").json(1);
        assert!(failed["skills"].is_null() && failed["cached"][0]["name"] == "tea", "{failed:#}");
        assert!(!run("skills find coffee").exits(1).transcript().contains("0 skills"));
    }
}
