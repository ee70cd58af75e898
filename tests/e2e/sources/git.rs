//! Packs that come from a git repository: one on this machine, or behind a server on loopback.

use std::io::Write;
use std::net::TcpListener;

use serde_json::Value;

use crate::fixtures::repo::{Repo, file_url};
use crate::fixtures::server::Server;
use crate::support::home::{Home, ROOT, binary, statuses};
use crate::support::tree::untouched;

const CACHE: &str = ".local/share/loopx-rs/sources";
const TEA: &str = ".agents/skills/tea/SKILL.md";
const LOCK: &str = ".agents/loopx-skills.lock";

fn upstream(home: &Home) -> (Repo<'_>, String) {
    let repo = Repo::new(home, "hub/ann/pack");
    home.skill("hub/ann/pack/skills/tea", "one");
    let first = repo.commit();
    (repo, first)
}

/// Sends the URLs that start with `prefix` to the repositories in the home.
fn reroute(home: &Home, prefix: &str) {
    let hub = home.path("hub");
    home.write(".gitconfig", format!("[url \"{}/\"]\ninsteadOf = {prefix}\n", file_url(&hub)));
}

#[track_caller]
fn fails(home: &Home, line: &str, code: &str) -> Value {
    let state = || (home.has(".agents").then(|| untouched(&home.path(".agents"))), home.has(LOCK));
    let (before, result) = (state(), home.json(&format!("skills {line}"), 1));
    assert_eq!(result["error_code"], code, "{result:#}");
    assert!(result["hint"].is_string() && !result.to_string().contains(CACHE), "{result:#}");
    assert_eq!(state(), before);
    result
}

fn without_git(home: &Home, line: &str, code: i32) -> Value {
    let mut command = home.command(binary());
    home.run(command.env("PATH", home.path("none")).arg("--json").args(line.split(' '))).json(code)
}

#[cfg(unix)]
#[test]
fn one_commit_gives_one_lock_whatever_git_is_told() {
    let home = Home::new();
    let (repo, _) = upstream(&home);
    home.write("hub/ann/pack/.gitattributes", "*.md text filter=spy ident\nrun export-ignore\n");
    home.write("hub/ann/pack/shared/run", "$Id$\n");
    home.set_mode("hub/ann/pack/shared/run", 0o755);
    home.link("hub/ann/pack/skills/tea/bin", "../../shared");
    home.link("hub/ann/pack/aliases/tea", "../skills/tea");
    home.link("hub/ann/pack/stray", "../../elsewhere");
    repo.commit();
    let spy = format!("touch {}", home.path("ran").display());
    home.write("hooks/reference-transaction", format!("#!/bin/sh\n{spy}\n"));
    home.set_mode("hooks/reference-transaction", 0o755);
    let locks = ["true", "false"].map(|autocrlf| {
        let hooks = home.path("hooks");
        let core = format!("[core]\nautocrlf = {autocrlf}\nhooksPath = {}\n", hooks.display());
        home.write(".gitconfig", format!("{core}[filter \"spy\"]\nsmudge = {spy}\n"));
        let mut add = home.loopx_command(&format!("--json skills add {}", repo.url()));
        add.env("GIT_DIR", home.path("ran")).env("GIT_OBJECT_DIRECTORY", home.path("ran"));
        assert_eq!(statuses(&home.run(&mut add).json(0)), "tea created");
        assert_eq!(home.read(TEA), home.read("hub/ann/pack/skills/tea/SKILL.md"));
        assert_eq!(home.read(".agents/skills/tea/bin/run"), "$Id$\n");
        assert_ne!(home.mode(".agents/skills/tea/bin/run") & 0o100, 0);
        let lock = home.read(LOCK);
        for path in [LOCK, ".agents", CACHE] {
            home.delete(path);
        }
        lock
    });
    assert_eq!(locks[0], locks[1]);
    assert!(!home.has("ran"));

    home.link("hub/ann/pack/skills/tea/out", "../../../x");
    repo.commit();
    let said = crate::support::home::notices(&home.json(&format!("skills add {}", repo.url()), 0));
    assert_eq!(said, ["in `tea`, links that lead out of the source are left out: `out`"]);
}

#[test]
fn a_restore_does_not_move_needs_no_git_when_warm_and_heals_the_cache() {
    let home = Home::new();
    let (repo, _) = upstream(&home);
    home.skills(&format!("add {}", repo.url()), 0);
    let locked = home.read(TEA);
    home.skill("hub/ann/pack/skills/tea", "two");
    repo.commit();
    let restore = || {
        home.delete(ROOT);
        assert_eq!(home.skills("sync --frozen", 0), "tea created");
        assert_eq!(home.read(TEA), locked);
    };
    // Git's protocol 0 serves only commits that a ref points at.
    for version in [2, 0] {
        home.write(".gitconfig", format!("[protocol]\nversion = {version}\n"));
        home.delete(CACHE);
        restore();
    }
    for damaged in [&["SKILL.md"][..], &["SKILL.md", ".pack"], &[".json", "/HEAD"]] {
        let files = home.files(CACHE).into_iter();
        for file in files.filter(|file| damaged.iter().any(|end| file.ends_with(end))) {
            home.delete(&format!("{CACHE}/{file}"));
            home.write(&format!("{CACHE}/{file}"), "damaged");
        }
        restore();
    }
    home.delete(ROOT);
    assert_eq!(statuses(&without_git(&home, "skills sync --frozen", 0)), "tea created");
    assert_eq!(without_git(&home, "skills update", 1)["error_code"], "git_missing");

    for _ in 0..9 {
        repo.commit();
        home.json("skills outdated", 0);
    }
    assert_eq!(home.files(CACHE).iter().filter(|file| file.ends_with("SKILL.md")).count(), 8);
}

#[test]
fn refs_and_pasted_pages_lead_to_their_commit() {
    let home = Home::new();
    let (repo, first) = upstream(&home);
    repo.git("tag --annotate --message one v1");
    repo.git("branch topic/old");
    home.skill("hub/ann/pack/skills/jam", "one");
    let second = repo.commit();
    reroute(&home, "https://github.com/");
    let page = "https://github.com/ann/pack";
    fails(&home, "add ann/pack --offline", "not_cached");
    for (source, commit, count) in [
        (format!("ann/pack --ref {}", &first[..8]), &first, 1),
        (format!("ann/pack --ref {first}"), &first, 1),
        ("ann/pack.git --ref v1".into(), &first, 1),
        ("ann/pack/".into(), &second, 2),
        (format!("{page}/tree/topic/old/skills"), &first, 1),
        (format!("{page}/blob/main/skills/jam/SKILL.md"), &second, 1),
    ] {
        for offline in ["", "--offline"] {
            let offer = home.json(&format!("skills add {source} --list {offline}"), 0);
            assert_eq!([&offer["source"], &offer["revision"]], [page, commit], "{source}");
            assert_eq!(offer["skills"].as_array().unwrap().len(), count, "{source}");
        }
    }
    assert!(!home.has(LOCK) && !home.has(".agents"));
    fails(&home, "add ann/pack --ref nowhere", "ref_not_found");
    fails(&home, "add ann/nothing", "source_not_found");
    fails(&home, "add ./ann/pack", "invalid_source");
    let error = fails(&home, &format!("add {page}/tree/main/gone"), "invalid_source");
    assert_eq!(error["error"], format!("there is no skill to install in `{page}/gone`"));
    home.skill("ann/pack/local", "one");
    assert_eq!(home.skills("add ann/pack", 0), "local created");
}

#[test]
fn a_moved_tag_and_a_doctored_lock_change_nothing() {
    let home = Home::new();
    let (repo, _) = upstream(&home);
    repo.git("tag v1");
    home.skills(&format!("add {} --ref v1", repo.url()), 0);
    home.skill("hub/ann/pack/skills/tea", "two");
    let purge = ["reflog expire --expire=now --all", "gc --quiet --prune=now"];
    for line in ["commit --all --amend --message two", "tag --force v1"].iter().chain(&purge) {
        repo.git(line);
    }
    fails(&home, "update", "tag_moved");
    home.delete(CACHE);
    home.delete(ROOT);
    fails(&home, "sync --frozen", "commit_gone");
    let lock = home.read(LOCK);
    for source in ["ext::true", "--version", "./hub/ann/pack", "other://x/y"] {
        home.write(LOCK, lock.replace(&repo.url(), source));
        fails(&home, "sync", "invalid_url");
    }
}

#[test]
fn credentials_are_used_and_neither_stored_nor_printed() {
    let home = Home::new();
    let (repo, _) = upstream(&home);
    repo.git("update-server-info");
    let files = home.path("hub/ann/pack/.git");
    let server = Server::through(&files.clone(), move |site, mut stream| {
        let head = site.read_head(&mut stream)?;
        let path = head.split([' ', '?']).nth(1).unwrap().trim_start_matches("/pack/");
        let (status, body) = match std::fs::read(files.join(path)) {
            // The Base64 is that of `me:SECRET`.
            _ if !head.contains("bWU6U0VDUkVU") => ("401 No\r\nWWW-Authenticate: Basic", vec![]),
            Ok(body) => ("200 OK", body),
            Err(_) => ("404 No", vec![]),
        };
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
        )?;
        stream.write_all(&body)
    });
    home.write(".gitconfig", "[credential]\nhelper = store\n[core]\nlogAllRefUpdates = always\n");
    let (open, closed) =
        (server.address(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (place, code) in [
        (open.to_string(), "login_refused"),
        (format!("SECRET@{open}"), "login_refused"),
        (format!("you:SECRET@{open}"), "login_refused"),
        (format!("me:SECRET@{closed}"), "source_unreachable"),
    ] {
        let result = fails(&home, &format!("add http://{place}/pack"), code);
        assert!(!result.to_string().contains("SECRET"), "{result:#}");
    }
    let url = format!("http://me:SECRET@{open}/pack");
    for (more, code) in [("", 0), (&*url, 2)] {
        let printed = home.loopx(&format!("skills add {url} {more}")).exits(code).transcript();
        assert!(!printed.contains("SECRET"), "{printed}");
    }
    assert!(home.has(TEA));
    for file in home.files("") {
        let bytes = std::fs::read(home.path(&file)).unwrap();
        assert!(!(String::from_utf8_lossy(&bytes) + &*file).contains("SECRET"), "{file}");
    }
}
