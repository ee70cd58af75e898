//! What `package.sh` assembles around the archives.

use std::process::Command;

use serde_json::Value;

use crate::fixtures::bootstrap_site::{as_newcomer, package, says};
use crate::support::home::Home;

/// The SHA-256 of `abc`, which stands in for each archive.
const DIGEST: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const FOLDER: &str = "https://github.com/acme/tools/releases/download/v1.2.3";
const ARCHIVES: [&str; 4] = [
    "loopx-linux-x86_64.tar.gz",
    "loopx-macos-aarch64.tar.gz",
    "loopx-windows-x86_64.zip",
    "loopx-windows-aarch64.zip",
];

fn assemble(home: &Home) -> Command {
    let mut command = package(&home.path("dist"));
    command.arg("--assemble");
    command.envs([("LOOPX_BUILD_REPO", "acme/tools"), ("LOOPX_BUILD_VERSION", "1.2.3")]);
    command
}

fn assembled() -> Home {
    let home = Home::new();
    for name in ARCHIVES {
        home.write(&format!("dist/{name}"), "abc");
    }
    home.run(&mut assemble(&home)).exits(0);
    home
}

#[test]
fn each_manifest_lists_the_archives_that_are_there() {
    let home = assembled();
    let json = |name| serde_json::from_str::<Value>(&home.read(name)).unwrap();
    let sums = ARCHIVES.map(|name| format!("{DIGEST}  {name}\n"));
    assert_eq!(home.read("dist/SHA256SUMS"), sums.concat());
    let digest = format!("sha256:{DIGEST}");
    let assets = ARCHIVES.map(|it| serde_json::json!({ "name": it, "url": it, "digest": digest }));
    let releases = serde_json::json!([{ "version": "1.2.3", "assets": assets }]);
    assert_eq!(json("dist/releases.json")["releases"], releases);
    let arm = serde_json::json!({ "url": format!("{FOLDER}/{}", ARCHIVES[3]), "hash": DIGEST });
    assert_eq!(json("dist/loopx.json")["architecture"]["arm64"], arm);
    let formula = home.read("dist/loopx.rb");
    let mac = format!("arm?\n    url \"{FOLDER}/{}\"\n    sha256 \"{DIGEST}\"", ARCHIVES[1]);
    assert!(formula.contains(&mac) && !formula.contains('@'), "{formula}");
    assert_eq!(formula.matches(" url ").count(), 2);
}

#[test]
fn stamped_scripts_ask_their_own_repository() {
    let home = assembled();
    assert!(home.read("dist/install-windows.ps1").contains("$stampedRepo = 'acme/tools'"));
    // Stands in for curl, so that no request is made.
    home.write("tools/curl", "#!/bin/sh\nprintf 404\nexit 22\n");
    home.set_mode("tools/curl", 0o755);
    let mut bash = as_newcomer(&home, "bash");
    bash.args(["-c", "PATH=~/tools:$PATH dist/install-from-github.sh"]);
    says(home.run(&mut bash).exits(1), "github.com/acme/tools/releases/latest/download/SHA256SUMS");
    says(home.run(bash.env("LOOPX_REF", "v1.2.3")).exits(1), &format!("{FOLDER}/SHA256SUMS"));
}

#[test]
fn an_archive_over_eight_megabytes_is_an_error() {
    let home = Home::new();
    home.write(&format!("dist/{}", ARCHIVES[0]), vec![0; 8_000_000]);
    home.run(&mut assemble(&home)).exits(0);
    home.write(&format!("dist/{}", ARCHIVES[0]), vec![0; 8_000_001]);
    says(home.run(&mut assemble(&home)).exits(1), "over the limit");
    assert!(!home.has("dist/SHA256SUMS"));
}

#[test]
fn what_is_pasted_into_scripts_is_checked_first() {
    let home = assembled();
    says(home.run(assemble(&home).env("LOOPX_BUILD_REPO", "a/b'c")).exits(1), "not OWNER/NAME");
    says(home.run(assemble(&home).env("LOOPX_BUILD_VERSION", "v1")).exits(1), "not a version");
}
