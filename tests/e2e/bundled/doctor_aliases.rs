//! Checking Claude Code's skills folder, where it holds links to the bundled skills.

use std::io::{self, ErrorKind};

use loopx_installer::bundled::{self, Aliases, Build, Request};
use loopx_installer::{Engine, Notice, Observer, Permit, Root};
use loopx_manifests::readback::Owner;
use loopx_platform::{Disk, Interrupt, Op, RealDisk};

use crate::fixtures::builds::{CURRENT, earlier};
use crate::support::home::{CODEX_ROOT, Home};
use crate::support::tree::untouched;

pub(crate) const CLAUDE: &str = ".claude/skills";
const DOCTOR: &str = "doctor --agent-type claude-code";
const CHECK: &str = "workflow-skills --check --skills-dir .claude/skills";

pub(crate) fn status(home: &Home) -> String {
    home.json(DOCTOR, 0)["skill_readback"]["status"].as_str().unwrap().to_owned()
}

#[track_caller]
pub(crate) fn is_mended_by_the_hint(home: &Home, fault: &str) {
    let diagnosis = home.json(DOCTOR, 0);
    assert_eq!(diagnosis["skill_readback"]["status"], fault);
    let command = home.json(CHECK, 1)["hint_command"].take();
    assert!(diagnosis["fix"].as_str().unwrap().contains(command.as_str().unwrap()));
    home.paste(&command);
    assert_eq!(status(home), "ready_for_host_load");
    home.json(CHECK, 0);
}

/// Puts an earlier build's skills in place, with Claude Code's links or copies.
pub(crate) fn age(home: &Home, lacks_links: bool) {
    serve(home, &earlier(), lacks_links);
    assert!(home.has(".claude/skills/loopx-dropped"));
}

/// Installs the skills as `self install` of `build` would, but skips the slow copy of the binary.
pub(crate) fn serve(home: &Home, build: &Build, lacks_links: bool) {
    struct Machine {
        lacks_links: bool,
    }
    impl Observer for Machine {
        fn notice(&self, _: Notice) {}
    }
    impl Disk for Machine {
        fn apply(&self, op: Op<'_>) -> io::Result<()> {
            match op {
                Op::Link { .. } if self.lacks_links => Err(ErrorKind::Unsupported.into()),
                _ => RealDisk.apply(op),
            }
        }
    }

    let [root, claude] = [CODEX_ROOT, CLAUDE].map(|root| Root::new(&home.path(root)).unwrap());
    let request = Request {
        build,
        root: &root,
        alternate: None,
        ego: None,
        aliases: Some(Aliases { root: &claude, create: true }),
        owner: Owner::Cli,
        permit: Permit::default(),
        cli_bin: None,
        host_surface: None,
    };
    let (machine, interrupt) = (Machine { lacks_links }, Interrupt::default());
    let data = home.path(".local/share/loopx-rs");
    let engine = Engine { data_dir: Some(&data), ..Engine::new(&machine, &machine, &interrupt) };
    bundled::install(&engine, &request).unwrap();
}

fn with_links() -> Home {
    let home = Home::new();
    serve(&home, &CURRENT, false);
    home
}

#[test]
fn our_links_are_ready_for_every_reader() {
    let home = with_links();
    let before = untouched(&home.path(""));
    assert_eq!(status(&home), "ready_for_host_load");
    assert_eq!(home.json(CHECK, 0)["install_required"], false);
    let again = home.json("workflow-skills --install --skills-dir .claude/skills", 0);
    assert_eq!(again["changed"], false);
    assert_eq!(again["after"]["ready"], true);
    assert_eq!(untouched(&home.path("")), before);
}

#[test]
fn doctor_finds_each_fault_of_a_link_and_its_hint_mends_it() {
    let home = with_links();
    home.delete(".claude/skills/loopx");
    is_mended_by_the_hint(&home, "required_skills_missing");
    home.delete(".codex/skills/loopx");
    is_mended_by_the_hint(&home, "required_skills_missing");
    home.write(".codex/skills/loopx/notes.md", "mine");
    is_mended_by_the_hint(&home, "skill_digest_mismatch");
    age(&home, false);
    is_mended_by_the_hint(&home, "loopx_version_mismatch");
    home.delete(".codex/skills/.loopx-skill-install.json");
    is_mended_by_the_hint(&home, "manifest_missing_or_invalid");
    home.delete(".claude/skills/loopx");
    home.skill(".claude/skills/loopx", "Mine.");
    is_mended_by_the_hint(&home, "skill_digest_mismatch");
    assert!(home.path(".claude/skills/loopx").is_symlink());
    home.delete(".codex");
    is_mended_by_the_hint(&home, "manifest_missing_or_invalid");
}

#[test]
fn an_uninstall_or_a_setting_for_claude_code_leaves_the_real_skills() {
    let home = with_links();
    let before = untouched(&home.path(".codex"));
    home.json("workflow-skills --uninstall --skills-dir .claude/skills", 0);
    assert!(!home.has(".claude/skills/loopx"));
    home.json("skills rollback --skills-dir .claude/skills", 0);
    home.json("workflow-skills --install --skills-dir .claude/skills --cli-bin lx --force", 0);
    assert!(home.read(".claude/skills/loopx/SKILL.md").contains("`lx "));
    assert_eq!(untouched(&home.path(".codex")), before);
}

#[test]
fn an_install_of_claude_codes_own_gets_no_link_and_outlasts_codexs() {
    let home = Home::new();
    home.json("workflow-skills --install --skills-dir .claude/skills", 0);
    home.delete(".claude/skills/loopx");
    home.json("self install --promote", 0);
    home.json("workflow-skills --uninstall", 0);
    assert_eq!(status(&home), "ready_for_host_load");
}
