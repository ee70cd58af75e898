//! An update that cannot go through changes nothing, and says why.

use std::process::Stdio;

use loopx_manifests::Digest;
use serde_json::json;

use crate::fixtures::server::Fault;
use crate::fixtures::update_home::{ARCHIVE, INDEX, NEXT, Rig, listing, tar_gz};

const SUCCEED: &str = r#"echo '{"ok": true, "changed": true}'"#;

#[test]
fn a_bad_download_is_named() {
    let rig = Rig::new();
    rig.publish(&tar_gz("loopx", b"unused"));
    for (path, fault, cause) in [
        (INDEX, Fault::Status(404), "status 404"),
        (INDEX, Fault::Html, "a web page"),
        (ARCHIVE, Fault::Status(404), "status 404"),
        (ARCHIVE, Fault::Html, "a web page"),
        (ARCHIVE, Fault::Cut, "cut short"),
    ] {
        rig.server.fail(path, fault);
        rig.refuses("apply", "download_failed", cause);
        rig.server.mend();
    }
    rig.list(&[listing(NEXT, Some(Digest::of(b"other")))]);
    rig.refuses("apply", "digest_mismatch", &Digest::of(b"other").to_string());
    rig.list(&[listing(NEXT, None)]);
    rig.refuses("apply", "digest_missing", ARCHIVE);
    rig.list(&[json!({ "version": NEXT })]);
    rig.refuses("apply", "release_not_found", std::env::consts::ARCH);
}

#[test]
fn a_release_that_does_not_prove_itself_is_not_installed() {
    let rig = Rig::new();
    let other = b"#!/bin/sh\necho '{\"version\": \"98.0.0\", \"formats\": {}}'";
    for (archive, cause) in [
        (b"no archive at all".to_vec(), "cannot be unpacked"),
        (tar_gz("inner/loopx", b""), "no file `loopx`"),
        (tar_gz("loopx", b"\x7fELF\0\0\0\0"), "does not run"),
        (tar_gz("loopx", b"#!/bin/sh\necho no libc >&2; exit 127"), "no libc"),
        (tar_gz("loopx", b"#!/bin/sh\necho hello"), "does not answer as loopx"),
        (tar_gz("loopx", other), "its binary is 98.0.0"),
    ] {
        rig.publish(&archive);
        rig.refuses("apply", "release_unusable", cause);
    }
    rig.publish_script(&json!({ "loopx_install_receipt": 0 }), SUCCEED);
    rig.refuses("apply", "newer_format", "cannot read `loopx_install_receipt_v1`");
}

#[test]
fn the_new_binarys_failure_is_passed_on_with_whether_it_changed_anything() {
    let rig = Rig::new();
    for (code, passed_on, changed) in [
        ("in_use", "in_use", false),
        ("ego_skill", "ego_skill", true),
        ("from_the_future", "release_unusable", false),
    ] {
        let said = json!({
            "ok": false, "error_code": code, "error": "why", "hint": "how", "changed": changed,
        });
        rig.publish_script(&json!({}), &format!("echo '{said}'; exit 1"));
        let result = rig.refuses("apply", passed_on, "why");
        assert_eq!((&result["hint"], &result["changed"]), (&json!("how"), &json!(changed)));
    }
    rig.publish_script(&json!({}), "kill -9 $$");
    rig.refuses("apply", "interrupted", "stopped while it installed itself");
}

#[test]
fn a_rollback_needs_an_intact_binary_that_reads_todays_formats() {
    use loopx_manifests::Stored;
    use loopx_manifests::receipt::{Receipt, Release};

    let rig = Rig::new();
    let script = "#!/bin/sh\necho '{\"version\": \"0.0.1\", \"formats\": {}}'";
    let mut receipt = Receipt::parse(rig.home.read("bin/.loopx-install.json").as_bytes()).unwrap();
    let id = serde_json::from_value(json!("0.0.1-abc")).unwrap();
    let sha256 = Digest::of(script.as_bytes());
    receipt.releases.push(Release { id, version: "0.0.1".into(), sha256 });
    rig.home.write("bin/.loopx-install.json", receipt.render());
    rig.refuses("--rollback previous", "backup_unusable", "missing or has changed");
    rig.home.write("kept", script);
    // A child process writes the binary, so that no other test's child can inherit the open file.
    rig.home.sh("cd releases && mkdir 0.0.1-abc && install ../kept 0.0.1-abc/loopx").exits(0);
    rig.refuses("--rollback previous", "newer_format", "loopx 0.0.1 cannot read");
    rig.refuses("--rollback 0.0.2", "nothing_to_roll_back", "`0.0.1-abc`");
    rig.home.write("releases/0.0.1-abc/loopx", "#!/bin/sh\ntouch ran");
    rig.refuses("--rollback 0.0.1-abc", "backup_unusable", "missing or has changed");
}

#[test]
fn what_a_killed_update_left_goes_with_the_next_even_if_that_has_nothing_to_do() {
    let rig = Rig::new();
    rig.publish_script(&json!({}), "kill -9 $PPID");
    assert_eq!(rig.command("apply").output().unwrap().status.code(), None);
    assert!(rig.home.has("releases/.update"));
    rig.list(&[listing("0.0.1", Some(Digest::of(b"")))]);
    assert_eq!(rig.update("apply")["changed"], false);
    assert!(!rig.home.has("releases/.update"));
}

#[test]
fn updates_at_once_hand_over_one_at_a_time() {
    let rig = Rig::new();
    let alone = format!("mkdir turn && sleep 0.2 && [ -x \"$0\" ] && rmdir turn && {SUCCEED}");
    rig.publish_script(&json!({}), &alone);
    let runs = [(); 3].map(|()| rig.command("apply").stdout(Stdio::piped()).spawn().unwrap());
    for run in runs {
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    assert!(!rig.home.has("releases/.update"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named() {
    let rig = Rig::new();
    let Some(_mount) = crate::support::mounts::Mount::tmpfs(&rig.home.path("releases"), 64) else {
        return;
    };
    rig.publish(&tar_gz("loopx", &vec![1; 256 << 10]));
    rig.refuses("apply", "disk_full", "releases");
    rig.info();
}
