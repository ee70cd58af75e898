//! `SKILL.md` as people save it.

use serde_json::Value;

use crate::support::home::{Home, statuses};
use crate::support::tree::untouched;

const TEA: &str = "---\nname: tea\ndescription: Brews thé.\n---\n# Tea\n";
const COPY: &str = ".agents/skills/tea/SKILL.md";

fn notices(home: &Home, result: &Value) -> Vec<String> {
    let all = result["notices"].as_array().into_iter().flatten();
    all.map(|notice| format!("{}: {}", home.short(&notice["kind"]), home.short(&notice["message"])))
        .collect()
}

/// Checks that the installed file is [`TEA`], that one note says why, that the source is untouched,
/// and that a second run changes nothing.
#[track_caller]
fn assert_repaired(home: &Home, file: &str, note: &str) {
    let source = untouched(&home.path("pack"));
    let result = home.json("skills add pack", 0);
    assert_eq!(
        notices(home, &result),
        [format!("note: in the copy of `~/pack/folder/{file}`: {note}")]
    );
    assert_eq!(home.files(".agents/skills/tea"), ["SKILL.md"]);
    assert_eq!(home.read(COPY), TEA);
    assert!(!home.path(COPY).is_symlink());
    assert_eq!(untouched(&home.path("pack")), source);
    assert_eq!(home.json("skills add pack", 0)["changed"], false);
}

#[test]
fn what_would_stop_a_host_is_repaired_in_the_copy_with_a_note() {
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{TEA}").encode_utf16().flat_map(unit).collect();
    let cases: [(_, Vec<u8>, _); _] = [
        ("SKILL.md", format!("\u{feff}{TEA}").into(), "dropped the byte order mark"),
        ("SKILL.md", utf16(u16::to_le_bytes), "converted UTF-16 to UTF-8"),
        ("SKILL.md", utf16(u16::to_be_bytes), "converted UTF-16 to UTF-8"),
        ("SKILL.md", format!("\r\n \n{TEA}").into(), "dropped the blanks before `---`"),
        ("SKILL.md", TEA.replace('\n', "\r").into(), "converted CR line ends to LF"),
        ("skill.md", TEA.into(), "named it `SKILL.md`"),
        ("SKILL.MD", TEA.into(), "named it `SKILL.md`"),
        (
            "Skill.md",
            format!("\u{feff}\n{TEA}").into(),
            "dropped the byte order mark, dropped the blanks before `---`, named it `SKILL.md`",
        ),
    ];
    for (file, bytes, note) in cases {
        let home = Home::new();
        home.write(&format!("pack/folder/{file}"), bytes);
        assert_repaired(&home, file, note);
    }
}

#[cfg(unix)]
#[test]
fn a_linked_skill_file_becomes_a_plain_one() {
    let home = Home::new();
    home.write("pack/docs/tea.md", TEA);
    home.link("pack/folder/SKILL.md", "../docs/tea.md");
    assert_repaired(&home, "SKILL.md", "replaced the link by its content");
}

#[test]
fn what_hosts_load_passes_byte_for_byte_without_a_word() {
    for text in [
        TEA.replace('\n', "\r\n"),
        TEA.replacen('\n', "\r\n", 2),
        TEA.replace('\n', " \n"),
        TEA.replace("\n# Tea\n", ""),
        TEA.replace("Brews", "Use when: it's time. Brews"),
        TEA.replace("Brews", "Use when: asked").replace('\n', "\r\n"),
        TEA.replace("Brews", "[Draft] Brews"),
        TEA.replace("name:", "license: MIT\nlicense: MIT\nlimit: .inf\nname:"),
        TEA.replace("Brews", &"long ".repeat(300)),
        TEA.replace("Brews", ">-\n  Folded: over\n  lines"),
        TEA.replace("Brews ", "“Brews”\u{a0}– 緑茶 👨\u{200d}💻 the\u{301} "),
        TEA.replace("name: tea", "# A comment\nmetadata:\n  name: other\nname: 'tea' # short"),
        format!("{TEA}---\nname: body\n---\n"),
        format!("{TEA}{}", "é".repeat(1_500_000)),
    ] {
        let home = Home::new();
        home.write("folder/SKILL.md", &text);
        let result = home.json("skills add folder", 0);
        assert_eq!((statuses(&result).as_str(), result.get("notices")), ("tea created", None));
        assert!(home.read(COPY) == text, "{text:.200}");
    }
}

#[test]
fn a_missing_name_or_description_is_a_warning() {
    for (front_matter, missing) in [
        ("description: Brews.\n", &["name"][..]),
        ("name: tea\n", &["description"]),
        ("name: tea\ndescription:\n", &["description"]),
        ("---\nname: other\n", &["name", "description"]),
    ] {
        let home = Home::new();
        home.write("tea/SKILL.md", format!("---\n{front_matter}---\n"));
        let result = home.json("skills add tea", 0);
        assert_eq!(statuses(&result), "tea created");
        let warning = |key| {
            format!("warning: `~/tea/SKILL.md` has no `{key}`, so some agents will not load it")
        };
        assert_eq!(notices(&home, &result), missing.iter().map(warning).collect::<Vec<_>>());
    }
}

#[test]
fn without_usable_front_matter_a_skill_is_skipped_unless_it_is_the_one_wanted() {
    let cases: [(Vec<u8>, _); _] = [
        ("".into(), "it is empty"),
        (TEA.replace("Brews thé.", "[TODO]").into(), "at line 3"),
        (
            TEA.replace("name:", "description: Twice.\nname:").into(),
            "duplicate field `description`",
        ),
        ("# Tea\n".into(), "does not start with a `---` line"),
        (format!("```md\n{TEA}```\n").into(), "does not start with a `---` line"),
        ("---\nname: tea\n".into(), "no closing `---` line"),
        (b"---\nname: tea\ndescription: th\xe9\n---\n".into(), "line 3 is not UTF-8"),
        (TEA.replace("name: ", "name:\u{a0}").into(), "line 2 has a no-break space"),
        (TEA.replace("n: ", "n:\u{a0}").into(), "line 3 has a no-break space"),
        (TEA.replace("Brews", "\"Brews").into(), "not valid YAML"),
        (TEA.replace("thé.", "thé.\0").into(), "at line 3"),
        (TEA.replace("thé.", "thé.\nmetadata:\n\tkey: 1").into(), "at line 5"),
    ];
    for (bytes, reason) in cases {
        let home = Home::new();
        home.write("pack/tea/SKILL.md", bytes);
        let error = home.refuses("add pack", "invalid_source");
        assert!(
            error.starts_with("cannot install `~/pack/tea/SKILL.md`: ") && error.contains(reason),
            "{error}"
        );
        home.skill("pack/mate", "1");
        assert_eq!(home.refuses("add pack --skill mate --skill tea", "invalid_source"), error);

        let result = home.json("skills add pack", 0);
        assert_eq!(statuses(&result), "mate created");
        assert_eq!(home.short(&result["skipped"][0]["path"]), "~/pack/tea/SKILL.md");
        assert!(error.ends_with(&home.short(&result["skipped"][0]["reason"])));
        assert_eq!(notices(&home, &result), [error.replace("cannot install", "warning: skipped")]);
    }
}

#[test]
fn a_skill_whose_source_broke_stays_installed() {
    let home = Home::new();
    home.write("pack/folder/SKILL.md", TEA);
    home.skill("pack/mate", "1");
    home.skills("add pack", 0);
    home.write("pack/folder/SKILL.md", "name: tea\n");
    assert_eq!(home.skills("add pack", 0), "mate unchanged");
    assert_eq!(home.read(COPY), TEA);
}
