//! What the real Codex loads. CI runs this module against an installed binary too.

use std::fs;
use std::path::PathBuf;

use crate::fixtures::bundle::{BUNDLED, INSTALL, installed, visible};
use crate::fixtures::versions::{ADD, SKILLS, release};
use crate::support::codex_probe::{Skill, list_skills};
use crate::support::home::{CODEX_ROOT, Home, ROOT, binary, skill_text};
use crate::support::peers::Peers;

/// The skills that Codex loads in `folder`, all enabled and with no error.
fn loaded(peers: &Peers, home: &Home, folder: &str) -> Vec<Skill> {
    let listing = list_skills(peers, home, &home.path(folder));
    assert!(listing.errors.is_empty(), "{listing:#?}");
    assert!(listing.skills.iter().all(|skill| skill.enabled), "{listing:#?}");
    listing.skills
}

fn paths<'a>(skills: impl IntoIterator<Item = &'a Skill>) -> Vec<PathBuf> {
    skills.into_iter().map(|skill| skill.path.clone()).collect()
}

fn skill_files(home: &Home, root: &str, names: &[impl AsRef<str>]) -> Vec<PathBuf> {
    names.iter().map(|name| home.path(&format!("{root}/{}/SKILL.md", name.as_ref()))).collect()
}

#[test]
fn codex_lists_the_bundled_skills_and_a_real_pack_in_a_project() {
    let Some(peers) = Peers::find() else { return };
    let (home, pack) = (installed(), peers.path("reference/share/loopx/skills"));
    home.write("project/.git/HEAD", "ref: refs/heads/main\n");
    let mut add = home.loopx_command("skills add");
    home.run(add.arg(&pack).current_dir(home.path("project"))).exits(0);

    let skills = loaded(&peers, &home, "project");
    let in_scope = |scope| paths(skills.iter().filter(|skill| skill.scope == scope));
    assert_eq!(in_scope("user"), skill_files(&home, CODEX_ROOT, BUNDLED));
    assert_eq!(in_scope("repo"), skill_files(&home, "project/.agents/skills", &visible(&pack)));
    assert_eq!(skills.len(), BUNDLED.len() + visible(&pack).len());
    // Being loaded is not an edit.
    home.json(crate::fixtures::bundle::CHECK, 0);
}

#[test]
fn codex_loads_skills_that_it_rejects_as_their_authors_saved_them() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    let pack = "source/.agents/skills";
    let text = |name| skill_text(name, "Brew.");
    let utf16 = |name, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", text(name)).encode_utf16().flat_map(bytes).collect()
    };
    home.write(&format!("{pack}/blank/SKILL.md"), format!("\n\n{}", text("blank")));
    home.write(&format!("{pack}/bom/SKILL.md"), format!("\u{feff}{}", text("bom")));
    home.write(&format!("{pack}/linked/README.md"), text("linked"));
    home.link(&format!("{pack}/linked/SKILL.md"), "README.md");
    home.write(&format!("{pack}/lower/skill.md"), text("lower"));
    home.write(&format!("{pack}/utf16-be/SKILL.md"), utf16("utf16-be", u16::to_be_bytes));
    home.write(&format!("{pack}/utf16-le/SKILL.md"), utf16("utf16-le", u16::to_le_bytes));
    let as_saved = list_skills(&peers, &home, &home.path("source"));
    assert!(as_saved.skills.is_empty() && !as_saved.errors.is_empty(), "{as_saved:#?}");

    home.json(&format!("skills add {pack} --global"), 0);
    let skills = loaded(&peers, &home, "");
    assert_eq!(paths(&skills), skill_files(&home, ROOT, &visible(&home.path(pack))));
    for skill in skills {
        assert_eq!(skill.description, format!("The {} skill.", skill.name));
    }
}

#[test]
fn codex_lists_each_skill_once_after_two_upgrades() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    for (version, host) in [(1, "none"), (2, "deepseek-harness-native"), (3, "ark-managed-agent")] {
        release(&home, version);
        assert_eq!(home.json(ADD, 0)["changed"], true);
        assert_eq!(home.json(&format!("{INSTALL} --host-surface {host}"), 0)["changed"], true);
    }
    let mut expected =
        [skill_files(&home, ROOT, &SKILLS), skill_files(&home, CODEX_ROOT, BUNDLED)].concat();
    expected.sort_by_key(|path| path.parent().unwrap().file_name().unwrap().to_owned());
    assert_eq!(paths(&loaded(&peers, &home, "")), expected);
}

#[test]
fn codex_lists_each_skill_once_after_reconciliation() {
    let Some(peers) = Peers::find() else { return };
    let home = installed();
    home.json(&format!("{INSTALL} --skills-dir .agents/copy"), 0);
    fs::rename(home.path(".agents/copy"), home.path(ROOT)).unwrap();
    assert_eq!(loaded(&peers, &home, "").len(), 2 * BUNDLED.len());

    home.json(INSTALL, 0);
    assert_eq!(paths(&loaded(&peers, &home, "")), skill_files(&home, ROOT, BUNDLED));
}

#[test]
fn codexs_sandbox_starts_a_goal_once_the_printed_line_is_in_its_settings() {
    let Some(peers) = Peers::find() else { return };
    let home = installed();
    home.write("project/.git/HEAD", "ref: refs/heads/main\n");
    // The home lies in the temporary folder, which a real one does not.
    let settings = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n";
    let sandboxed = |more: &str, line: &str, code| {
        home.write(".codex/config.toml", format!("{settings}{more}\n"));
        let mut codex = peers.command(&home, "npm/node_modules/.bin/codex");
        codex
            .args(["sandbox", "-c", "sandbox_mode=workspace-write", "--"])
            .arg(binary())
            .arg("--json")
            .args(line.split(' '));
        home.run(codex.current_dir(home.path("project"))).json(code)
    };
    let (start, guard) =
        ("start-goal --execute --goal-text Slugify", "quota should-run --agent-id agent");
    let hint = sandboxed("", start, 1)["hint"].take();
    let line =
        hint.as_str().unwrap().split('`').find(|it| it.starts_with("writable_roots")).unwrap();
    assert!(home.loopx("doctor").transcript().contains(&home.short(&line.into())));
    sandboxed(line, start, 0);
    assert_eq!(sandboxed(line, guard, 0).get("cannot_write_back"), None);
    let read_only = sandboxed("", guard, 0);
    assert_eq!([&read_only["cannot_write_back"], &read_only["hint"]], [&true.into(), &hint]);
}
