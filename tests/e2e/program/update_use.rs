//! Which release `loopx update` finds, and when it leaves the binary to a package manager.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::{Cursor, Write};

use loopx_manifests::Digest;

use crate::fixtures::builds::CURRENT;
use crate::fixtures::update_home::{ARCHIVE, INDEX, NEXT, Rig, listing};
use crate::support::home::{Home, binary};
use crate::support::tree::untouched;

#[test]
fn checks_and_plans_download_no_archive_and_write_nothing() {
    let rig = Rig::new();
    rig.publish(b"never asked for");
    let before = untouched(&rig.home.path(""));
    for line in ["", "check", "plan"] {
        let result = rig.update(line);
        assert_eq!(result["target_version"], NEXT);
        assert_eq!(result["update_available"], true);
        assert!(result["next_command"].as_str().unwrap().ends_with(" update apply"));
    }
    assert_eq!(rig.update("apply --dry-run"), rig.update("plan"));
    assert_eq!(rig.server.requests(), [INDEX; 5]);
    assert!(untouched(&rig.home.path("")) == before);
}

#[test]
fn only_a_tag_leads_to_an_older_release_or_a_prerelease() {
    let rig = Rig::new();
    let digest = Some(Digest::of(b""));
    rig.list(&["0.0.1", CURRENT.version, "99.0.0-rc.1"].map(|version| listing(version, digest)));
    assert_eq!(rig.update("apply")["changed"], false);
    let older = rig.home.run(rig.command("").env("LOOPX_REF", "v0.0.1")).json(0);
    assert_eq!(older["target_version"], "0.0.1");
    assert_eq!(older["update_available"], true);
    assert_eq!(rig.update("--ref 99.0.0-rc.1")["update_available"], true);
    rig.refuses("apply --ref v7.0.0", "release_not_found", "no release 7.0.0");
    rig.list(&[listing("0.0.1", digest)]);
    assert_eq!(rig.update("apply")["update_available"], false);
    rig.refuses("--rollback previous", "nothing_to_roll_back", "none but the current one");
}

#[test]
fn one_archive_overrules_the_receipt_and_needs_its_digest() {
    let rig = Rig::new();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(format!("loopx{EXE_SUFFIX}"), stored).unwrap();
    zip.write_all(&fs::read(binary()).unwrap()).unwrap();
    let archive = zip.finish().unwrap().into_inner();
    fs::write(rig.dist.path().join(ARCHIVE), &archive).unwrap();

    let mut apply = rig.command("apply");
    apply.env("LOOPX_ARCHIVE_URL", format!("{}/{ARCHIVE}", rig.server.url()));
    assert_eq!(rig.home.run(&mut apply).json(1)["error_code"], "digest_missing");
    apply.env("LOOPX_ARCHIVE_SHA256", Digest::of(&archive).to_string());
    let result = rig.home.run(&mut apply).json(0);
    assert_eq!(result["install"]["version"], CURRENT.version);
    assert_eq!(rig.server.requests(), [ARCHIVE]);
    assert!(!rig.home.has("releases/.update"));
}

#[test]
fn a_binary_that_is_not_ours_to_replace_names_the_command_that_does() {
    let home = Home::new();
    home.write(".cargo/.crates.toml", "[v1]\n\"loopx 0.1.0 (path+file:///src)\" = [\"loopx\"]\n");
    let receipt = loopx_manifests::receipt::Receipt::new(home.path("releases"));
    home.write("bin/.loopx-install.json", loopx_manifests::Stored::render(&receipt));
    let mut program = home.path("copy");
    fs::copy(binary(), &program).unwrap();
    for (place, command) in [
        ("brew/Cellar/loopx/0.1.0/bin/loopx", "brew upgrade loopx"),
        ("scoop/apps/loopx/0.1.0/loopx", "scoop update loopx"),
        (".cargo/bin/loopx", "cargo install --locked --path ."),
        ("bin/loopx-canary", "scripts/install-local.sh"),
        ("Downloads/loopx", " self install"),
    ] {
        let next = home.path(&format!("{place}{EXE_SUFFIX}"));
        fs::create_dir_all(next.parent().unwrap()).unwrap();
        fs::rename(&program, &next).unwrap();
        program = next;
        let mut apply = home.command(&program);
        apply.args(["update", "apply", "--json"]);
        // Another test's child may hold the fresh copy open until it starts its own program.
        while apply.output().is_err_and(|e| e.kind() == std::io::ErrorKind::ExecutableFileBusy) {}
        let result = home.run(&mut apply).json(1);
        assert_eq!(result["error_code"], "managed_elsewhere");
        assert!(result["hint_command"].as_str().unwrap().ends_with(command), "{result:#}");
    }
}
