//! `install-local.sh` in a scratch clone, where a stand-in `cargo` names the binary under test.

use std::fs;
use std::process::Command;

use crate::fixtures::bootstrap_site::{LAUNCHER, as_newcomer, says, script};
use crate::support::home::{CODEX_ROOT, Home, Run, binary};
use crate::support::needs::need_to_run;

const CANARY: &str = ".local/bin/loopx-canary";
const INSTALL: &str = "clone/scripts/install-local.sh";

fn home_with_a_clone() -> Option<Home> {
    need_to_run(Command::new("git").arg("--version"))?;
    let home = Home::new();
    home.write("origin/scripts/install-local.sh", fs::read(script("install-local.sh")).unwrap());
    home.set_mode("origin/scripts/install-local.sh", 0o755);
    home.write("tools/built.json", serde_json::json!({ "executable": binary() }).to_string());
    home.write("tools/cargo", "#!/bin/sh\ncat ~/tools/built.json\n");
    home.set_mode("tools/cargo", 0o755);
    home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n");
    home.sh("cd origin && git init -b main && git add . && git commit -m 1").exits(0);
    home.sh("git clone origin clone").exits(0);
    Some(home)
}

fn run(home: &Home, line: &str) -> Run {
    home.run(as_newcomer(home, "bash").args(["-ec", &format!("PATH=~/tools:$PATH\n{line}")]))
}

#[test]
fn a_clean_main_is_promoted() {
    let Some(home) = home_with_a_clone() else { return };
    run(&home, INSTALL).exits(0);
    assert!(home.has(LAUNCHER) && home.has(&format!("{CODEX_ROOT}/loopx/SKILL.md")));
}

#[test]
fn any_other_checkout_is_a_canary() {
    for (change, reason) in [
        ("echo >>scripts/install-local.sh", "has uncommitted changes"),
        ("touch new-file", "has uncommitted changes"),
        ("git switch -c topic", "is not on main"),
        ("git commit --allow-empty -m 2", "is ahead of its upstream"),
        ("git branch --unset-upstream", "has no upstream"),
        ("rm -rf .git", "is not a git checkout"),
    ] {
        let Some(home) = home_with_a_clone() else { return };
        says(run(&home, &format!("(cd clone && {change})\n{INSTALL}")).exits(0), reason);
        assert!(home.has(CANARY) && !home.has(LAUNCHER) && !home.has(CODEX_ROOT), "{change}");
    }
}

#[test]
fn the_ark_command_does_not_promote_a_dirty_checkout() {
    let Some(home) = home_with_a_clone() else { return };
    home.write("clone/new-file", "");
    let line = format!(
        r"LOOPX_SKILLS_DIR={}/.agents/skills \
  LOOPX_ENTRY_HOST_SURFACE=ark-managed-agent \
  LOOPX_INSTALL_SLASH_COMMANDS=0 \
  {}/scripts/install-local.sh",
        home.path("work").display(),
        home.path("clone").display()
    );
    run(&home, &line).exits(0);
    let entry = home.read("work/.agents/skills/loopx/SKILL.md");
    assert!(entry.contains("ark-managed-agent") && entry.contains("loopx-canary"), "{entry}");
    assert!(home.has("work/.agents/skills/.loopx-skill-install.json"));
    assert!(!home.has(LAUNCHER) && !home.has(CODEX_ROOT));
}

#[test]
fn a_failed_build_installs_nothing() {
    let Some(home) = home_with_a_clone() else { return };
    home.write("tools/cargo", "#!/bin/sh\ncat ~/tools/built.json\nexit 101\n");
    run(&home, INSTALL).exits(101);
    assert!(!home.has(".local"));
}
