//! Packs that come as a `.tar.gz` or a `.zip`.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use loopx_installer::skills::{self, Place};
use loopx_installer::{Engine, Notice, Observer, Root, Source, Store};
use loopx_manifests::Digest;
use loopx_platform::{Interrupt, RealDisk};
use tar::EntryType::{self, Fifo, Link, Regular, Symlink};

use crate::fixtures::server::{Fault, Server};
use crate::support::home::{Home, ROOT, notices, skill_text};

/// An archive's entry: its name, its type, and its content or the target of its link.
type Entry<'a> = (&'a str, EntryType, &'a str);

fn header((name, kind, data): Entry<'_>) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(if name.ends_with("run") { 0o755 } else { 0o644 });
    header.set_size(if kind == Regular { data.len() as u64 } else { 0 });
    if kind != Regular {
        header.set_link_name_literal(data).unwrap();
    }
    header.set_cksum();
    header
}

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub(super) fn tar(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &entry in entries {
        let content = if entry.1 == Regular { entry.2 } else { "" };
        tar.append(&header(entry), content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn zip(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for &entry @ (name, kind, data) in entries {
        let options = zip::write::SimpleFileOptions::default();
        if kind == Regular {
            zip.start_file(name, options.unix_permissions(header(entry).mode().unwrap())).unwrap();
            zip.write_all(data.as_bytes()).unwrap();
        } else {
            zip.add_symlink(name, data, options).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn both_formats_give_the_same_skill_without_the_wrapper() {
    let entries = [
        ("tea-1.2.0/SKILL.md", Regular, "---\ndescription: Brews.\n---\n"),
        ("tea-1.2.0/bin/run", Regular, "brew"),
        ("tea-1.2.0/tools", Symlink, "bin"),
    ];
    for (file, bytes) in [("v1.tar.gz", gzip(&tar(&entries))), ("v1.zip", zip(&entries))] {
        let home = Home::new();
        home.write(file, &bytes);
        assert_eq!(home.skills(&format!("add {file}"), 0), "tea created");
        assert_eq!(home.read(".agents/skills/tea/tools/run"), "brew");
        #[cfg(unix)]
        assert_ne!(home.mode(".agents/skills/tea/tools/run") & 0o100, 0);
        let lock = home.read(".agents/loopx-skills.lock");
        assert!(
            lock.contains(&Digest::of(&bytes).to_string()) && !lock.contains("1.2.0"),
            "{lock}"
        );
    }
}

#[test]
fn a_download_is_checked_pinned_and_cached() {
    let home = Home::new();
    let bytes = gzip(&tar(&[("p/tea/SKILL.md", Regular, &skill_text("tea", "one"))]));
    home.write("site/p.tgz", &bytes);
    let server = Server::new(&home.path("site"));
    let url = format!("http://me:SECRET@{}/p.tgz?SECRET", server.address());
    let fails = |line: &str, code: &str| {
        let result = home.json(&format!("skills {line}"), 1);
        assert_eq!(result["error_code"], code, "{result:#}");
        assert!(!result.to_string().contains("SECRET") && !home.has(".agents/skills/tea"));
    };
    fails(&format!("add {url} --offline"), "not_cached");
    fails(&format!("add {url} --sha256 {}", "0".repeat(64)), "digest_mismatch");
    for (status, code) in [(401, "login_refused"), (404, "source_not_found")] {
        server.fail("p.tgz", Fault::Status(status));
        fails(&format!("add {url}"), code);
    }
    server.mend();
    home.skills(&format!("add {url} --sha256 {}", Digest::of(&bytes)), 0);
    assert!(!home.read(".agents/loopx-skills.lock").contains("SECRET"));

    home.write("site/p.tgz", gzip(&tar(&[("p/tea/SKILL.md", Regular, "other")])));
    let asked = server.requests().len();
    home.delete(ROOT);
    assert_eq!(home.skills("sync --frozen", 0), "tea created");
    assert_eq!(home.skills(&format!("add {url} --offline"), 0), "tea unchanged");
    assert_eq!(server.requests().len(), asked);
    home.delete(ROOT);
    home.delete(crate::support::home::DATA);
    fails("sync", "digest_mismatch");
}

/// The names that the archive offers, or the error.
fn offer(home: &Home, bytes: &[u8]) -> Result<String, String> {
    struct Quiet;
    impl Observer for Quiet {
        fn notice(&self, _: Notice) {}
    }
    home.write("p.tgz", bytes);
    let (interrupt, data) = (Interrupt::default(), home.path("data"));
    let engine = Engine { data_dir: Some(&data), ..Engine::new(&RealDisk, &Quiet, &interrupt) };
    let place = Place::bare(Root::new(&home.path("root")).unwrap());
    let source = Source::parse(&home.path("p.tgz")).unwrap();
    let offer = skills::offer(&engine, &place, &Store::default(), &source, &[]);
    let offer = offer.map_err(|error| error.to_string())?;
    Ok(offer.skills.iter().map(|skill| skill.name.as_str()).collect())
}

#[test]
fn entries_that_leave_or_are_too_large_are_refused() {
    let (home, text) = (Home::new(), skill_text("tea", ""));
    let outside = home.path("outside").to_str().unwrap().replace('\\', "/");
    let cases: [(&[Entry<'_>], &str); 7] = [
        (&[("../x", Regular, "")], "leads out"),
        (&[("..\\x", Regular, "")], "leads out"),
        (&[(&outside, Regular, "")], "leads out"),
        (&[("l", Symlink, "tea"), ("l/x", Regular, "")], "under a link"),
        (&[("tea/l", Link, "../x")], "hard link"),
        (&[("tea/f", Fifo, "")], "special"),
        (&[("tea/SKILL.md", Regular, "")], "twice"),
    ];
    for (entries, cause) in cases {
        let bytes = gzip(&tar(&[&[("tea/SKILL.md", Regular, &*text)], entries].concat()));
        let error = offer(&home, &bytes).unwrap_err();
        assert!(error.contains(cause) && error.contains("p.tgz"), "{error}");
    }
    assert!(offer(&home, &zip(&[("../x", Regular, "")])).unwrap_err().contains("leads out"));
    let mut huge = header(("x", Regular, ""));
    huge.set_size(2 << 30);
    huge.set_cksum();
    assert!(offer(&home, &gzip(huge.as_bytes())).unwrap_err().contains("1 GiB"));
    assert!(!home.has("outside"));
    let linked = tar(&[("a/text", Regular, &text), ("tea/SKILL.md", Link, "a/text")]);
    assert_eq!(offer(&home, &[gzip(&linked), vec![0; 99]].concat()).unwrap(), "tea");
}

#[test]
fn an_archive_that_is_cut_or_spoiled_never_gives_other_content() {
    let (home, text) = (Home::new(), skill_text("tea", "one"));
    let entries = [("p/tea/SKILL.md", Regular, &*text)];
    let (plain, mut random) = (tar(&entries), fastrand::Rng::with_seed(8));
    for end in [plain.len() - 1, plain.len() - 1024] {
        assert!(offer(&home, &gzip(&plain[..end])).unwrap_err().contains("cut short"), "{end}");
    }
    for whole in [gzip(&plain), zip(&entries)] {
        for lost in (1..10).chain((0..20).map(|_| random.usize(1..whole.len()))) {
            let error = offer(&home, &whole[..whole.len() - lost]).unwrap_err();
            assert!(error.contains("cut short"), "{lost}: {error}");
        }
        for _ in 0..40 {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] ^= random.u8(1..);
            if offer(&home, &bytes).is_ok() {
                let files = home.files("data");
                let mut skills = files.iter().filter(|file| file.ends_with("tea/SKILL.md"));
                assert!(skills.all(|file| home.read(&format!("data/{file}")) == text));
            }
        }
    }
    home.write("cut.zip", &zip(&entries)[..50]);
    assert_eq!(home.json("skills add cut.zip", 1)["error_code"], "archive_corrupt");
}

#[test]
fn a_stray_link_is_left_out_and_a_skill_file_or_a_plain_tar_is_an_archive() {
    let text = skill_text("tea", "");
    let entries = [
        ("tea/SKILL.md", Regular, &*text),
        ("tea/far", Symlink, "../../x"),
        ("tea/round", Symlink, "."),
    ];
    for (file, bytes) in [("tea.skill", zip(&entries)), ("tea.tar", tar(&entries))] {
        let home = Home::new();
        home.write(&format!("site/{file}"), bytes);
        let server = Server::new(&home.path("site"));
        for source in [format!("site/{file}"), format!("{}/{file}", server.url())] {
            let result = home.json(&format!("skills add {source} --adopt"), 0);
            assert_eq!(home.files(".agents/skills/tea"), ["SKILL.md"]);
            assert!(home.read(".agents/loopx-skills.lock").contains("loopx_skills_lock_v2"));
            if !source.starts_with("http") {
                let said = notices(&result).concat();
                assert!(said.contains("`far`") && said.contains("`round`"), "{said}");
            }
            home.delete(ROOT);
            assert_eq!(home.skills("sync --frozen", 0), "tea created");
        }
    }
}

#[test]
fn an_archive_over_the_limit_is_refused_before_any_of_it_is_written() {
    let (home, text) = (Home::new(), skill_text("tea", ""));
    let big = "x".repeat(1 << 20);
    let links: Vec<_> = (0..1100).map(|n| format!("tea/{n}")).collect();
    let mut entries = vec![("tea/SKILL.md", Regular, &*text), ("tea/big", Regular, &*big)];
    entries.extend(links.iter().map(|name| (name.as_str(), Symlink, "big")));
    assert!(offer(&home, &gzip(&tar(&entries))).unwrap_err().contains("1 GiB"));
    assert!(
        home.files("data").iter().all(|file| file.ends_with("lock")),
        "{:?}",
        home.files("data")
    );
}
