//! Updates between two real builds, which `scripts/test-releases.sh` makes.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::fixtures::ego_home::{PERSONAL, ship, with_ego};
use crate::fixtures::server::Server;
use crate::fixtures::update_home::launcher;
use crate::support::home::{CODEX_ROOT, Home};
use crate::support::peers::two_releases;
use crate::support::tree::contents;

/// Installs 0.1.0 from a source that offers 0.2.0.
fn install_old(home: &Home) -> Option<Server> {
    let releases = two_releases()?;
    let archive = releases.join(format!("old/loopx-{OS}-{ARCH}.tar.gz"));
    home.run(home.command("tar").arg("-xzf").arg(archive)).exits(0);
    let (server, old) =
        (Server::new(&releases.join("new")), home.path(&format!("loopx{EXE_SUFFIX}")));
    let mut install = home.command(&old);
    install.args(["self", "install", "--promote", "--json", "--bin-dir"]).arg(home.path("bin"));
    install.env("LOOPX_RELEASE_URL", server.url()).env("LOOPX_RELEASES_DIR", home.path("releases"));
    home.run(install.env("LOOPX_ENTRY_HOST_SURFACE", "ark-managed-agent")).json(0);
    fs::remove_file(old).unwrap();
    Some(server)
}

fn command(home: &Home, line: &str) -> Command {
    let mut command = home.command(launcher(home));
    command.arg("--json").args(line.split(' '));
    command
}

#[track_caller]
fn loopx(home: &Home, line: &str) -> Value {
    home.run(&mut command(home, line)).json(0)
}

#[track_caller]
fn assert_at(home: &Home, version: &str) {
    assert_eq!(loopx(home, "self info")["version"], version);
    let manifest = home.read(&format!("{CODEX_ROOT}/{}", loopx_manifests::readback::MANIFEST_FILE));
    assert!(manifest.contains(&format!("\"{version}\"")), "{manifest}");
    assert!(!home.has("releases/.update"));
}

#[test]
fn an_update_moves_the_binary_and_the_personal_root_and_a_rollback_takes_them_back() {
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    let Some(_server) = install_old(&home) else { return };
    loopx(&home, "workflow-skills --install --skills-dir project/.agents/skills");
    let project = contents(&home.path("project"));
    let edited = format!("{CODEX_ROOT}/loopx-skills/SKILL.md");
    home.write(&edited, "mine");
    let ego = format!("{PERSONAL}/SKILL.md");

    for (line, version, ego_version) in
        [("update apply", "0.2.0", 2), ("update --rollback previous", "0.1.0", 3)]
    {
        let ego_before = home.read(&ego);
        ship(&home, ego_version);
        let result = home.run(command(&home, line).current_dir(home.path("project"))).json(0);
        assert_eq!(result["changed"], true);
        assert_eq!(result["target_version"], version);
        assert_at(&home, version);
        assert_eq!(home.read(&edited), "mine");
        assert!(home.read(&format!("{CODEX_ROOT}/loopx/SKILL.md")).contains("ark-managed-agent"));
        assert_ne!(home.read(&ego), ego_before);
        assert!(contents(&home.path("project")) == project);
    }
}

#[test]
fn two_updates_at_once_keep_the_way_back() {
    let home = Home::new();
    let Some(_server) = install_old(&home) else { return };
    let runs = [(); 2].map(|()| command(&home, "update apply").stdout(Stdio::piped()).spawn());
    for run in runs {
        let output = run.unwrap().wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    assert_at(&home, "0.2.0");
    assert_eq!(loopx(&home, "update plan --rollback previous")["target_version"], "0.1.0");
    assert_at(&home, "0.2.0");
}
