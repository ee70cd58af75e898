//! `loopx skills lint`, alone and beside the specification's own validator.

use serde_json::Value;

use crate::support::home::Home;
use crate::support::peers::Peers;

/// The front matter of `tea`, what we find in it, and whether `skills-ref` passes it.
const CASES: &[(&str, &str, bool)] = &[
    ("name: tea\ndescription: Brews.\nlicense: MIT\nmetadata:\n  a: b", "", true),
    ("name: tea\ndescription: >\n  Folded: text\nallowed-tools: Read Grep", "", true),
    ("description: Brews.", "1 error name", false),
    ("name: tea", "1 error description", false),
    ("name: tea\ndescription: ' '", "3 error description", false),
    ("name: Tea\ndescription: d", "2 error name", false),
    ("name: te--a\ndescription: d", "2 error name", false),
    ("name: jam\ndescription: d", "2 error name", false),
    ("name: tea\ndescription: LONG", "3 error description", false),
    ("name: tea\ndescription: d\ncompatibility: LONG", "4 error value", false),
    ("name: tea\ndescription: Use when: thirsty", "3 error front-matter", false),
    ("name: tea\ndescription: d\nlicense: a\nlicense: b", "5 error front-matter", false),
    ("name: tea\ndescription: \"open", "3 error front-matter", false),
    ("name: tea\ndescription: d\nallowed_tools: Read", "4 error key", false),
    // The manual names these three differences.
    ("name: tea\ndescription: d\ndisable-model-invocation: true", "", false),
    ("name: tea\ndescription: d\nallowed-tools: [Read, Grep]", "", false),
    ("name: tea\ndescription: d\nflavour: green", "4 warning key", false),
];

fn text(front_matter: &str) -> String {
    format!("---\n{}\n---\nBody\n", front_matter.replace("LONG", &"x".repeat(1025)))
}

fn findings(home: &Home, line: &str) -> String {
    let run = home.loopx(&format!("skills lint {line} --json"));
    let result: Value = serde_json::from_slice(&run.output.stdout).unwrap();
    let brief =
        |it: &Value| format!("{} {} {}", it["line"], it["severity"], it["rule"]).replace('"', "");
    let all =
        result["findings"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(", ");
    run.exits(all.contains("error").into());
    all
}

#[test]
fn each_fault_is_found_with_its_line_however_the_file_was_saved() {
    let home = Home::new();
    for (front_matter, expected, _) in CASES {
        let clean = text(front_matter);
        for saved in [clean.clone(), clean.replace('\n', "\r\n"), clean.trim_end().into()] {
            home.write("tea/SKILL.md", saved);
            assert_eq!(findings(&home, "tea"), *expected, "{front_matter}");
        }
    }
    let marked = format!("\u{feff}{}", text("name: jam\ndescription: d"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [marked.clone().into_bytes(), utf16, marked[3..].replace('\n', "\r").into_bytes()]
    {
        home.write("tea/SKILL.md", saved);
        assert_eq!(findings(&home, "tea"), "1 error encoding, 2 error name");
        assert_eq!(home.json("skills lint tea", 1)["findings"][0]["refused_by"][0], "codex");
    }
    home.write("tea/SKILL.md", format!("\n\n{}", &marked[3..]));
    assert_eq!(findings(&home, "tea/SKILL.md"), "1 error front-matter, 4 error name");
}

#[test]
fn the_real_validator_agrees_but_for_the_hosts_own_keys_and_lists() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    for (front_matter, _, passes) in CASES {
        home.write("tea/SKILL.md", text(front_matter));
        let run =
            home.run(peers.command(&home, "skills-ref/bin/agentskills").args(["validate", "tea"]));
        assert_eq!(run.output.status.success(), *passes, "{front_matter}");
    }
    let differing = CASES.iter().filter(|(_, found, passes)| found.contains("error") == *passes);
    assert_eq!(differing.count(), 3);
    assert_eq!(findings(&home, &format!("{}/skills", env!("CARGO_MANIFEST_DIR"))), "");
}

#[test]
fn dead_links_are_errors_and_installed_skills_are_not_the_authors() {
    let home = Home::new();
    let links = "[a](ref/a%20b.md#top) [b](https://x.invalid) [c](#here) <me@x.invalid>\n\
        `[d](code.md)`\n![e](Ref/a%20b.md)\n[f](../jam/SKILL.md)\n[g](${CLAUDE_SKILL_DIR}/x)";
    home.skill("app/tea", links);
    home.write("app/tea/ref/a b.md", "[up](../SKILL.md)\n[gone](gone.md)");
    home.skill("app/jam", "");
    home.write("pack/bad/SKILL.md", "---\nname: bad\n---\n");
    home.sh("cd app && loopx skills add ../pack").exits(0);
    assert_eq!(findings(&home, "app/tea"), "7 error link, 8 warning link, 2 error link");
    assert_eq!(
        home.sh("cd app && loopx skills lint --json").json(1)["checked"].as_array().unwrap().len(),
        2
    );
    home.refuses("lint none", "invalid_source");
}
