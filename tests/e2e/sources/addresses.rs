//! How the name of a source is read. Nothing here is fetched.

use std::path::Path;

use loopx_installer::{Source, without_credentials};

fn read(text: &str) -> Result<String, String> {
    let source = Source::parse(Path::new(text)).map_err(|error| error.to_string())?;
    Ok(format!("{:?} {source}", source.kind))
}

#[test]
fn a_source_has_one_spelling() {
    for text in [
        "ann/pack",
        "ann/pack.git/",
        "github.com/ann/pack",
        "https://me:pw@GitHub.com:443/ann/pack.git",
        "https://www.github.com/ann/pack/?tab=readme#top",
        "https://github.com/ann/pack/tree/a/b/c",
        "https://github.com/ann/pack/blob/main/tea/SKILL.md#L3",
    ] {
        assert_eq!(read(text).unwrap(), "Git https://github.com/ann/pack", "{text}");
    }
    for (text, wanted) in [
        ("git@github.com:ann/pack.git", "Git git@github.com:ann/pack"),
        ("ssh://git:pw@a.invalid:22/p.git/", "Git ssh://git@a.invalid:22/p.git"),
        ("https://me:pw@a.invalid/p.TGZ?pw", "Archive https://a.invalid/p.TGZ"),
    ] {
        assert_eq!(read(text).unwrap(), wanted);
    }
    for text in ["./ann/pack", "../pack", "./pack", ".agents/pack", "tea/SKILL.md", "a/.."] {
        assert!(read(text).unwrap().starts_with("Folder "), "{text}");
    }
    assert!(read("dist/pack.zip").unwrap().starts_with("Archive "));
    for text in [
        "ext::true",
        "-x:y",
        "ssh://-x/p",
        "a.invalid:-x",
        "git://a.invalid/p",
        "http://a.invalid/p",
        "http://a.invalid/p.zip",
        "file://a.invalid/p",
        "https://a.invalid/p.zip#main",
        "https://github.com/ann",
        "ann/pack@",
        "ann/pack@tea#v1@jam",
        "ann/pack/../x",
    ] {
        assert!(read(text).is_err(), "{text}");
    }
}

#[test]
fn each_part_of_a_pasted_address_is_read() {
    let (hub, lab) = ("Git https://github.com/ann/pack", "Git https://gitlab.com/a/b/pack");
    let azure = "https://dev.azure.com/o/p/_git/pack";
    for (text, place, reference, within) in [
        ("ann/pack#v1", hub, "v1", ""),
        ("ann/pack#topic%2Fa@tea", hub, "topic/a", ""),
        ("ann/pack/skills/tea", hub, "", "skills/tea"),
        ("ann/pack/skills/tea/SKILL.md#v1", hub, "v1", "skills/tea"),
        ("github:ann/pack/tea#v1", hub, "v1", "tea"),
        ("gitlab:a/b/pack#v1", lab, "v1", ""),
        ("https://gitlab.com/a/b/pack/-/tree/main/tea?ref_type=heads", lab, "", ""),
        ("git@github.com:ann/pack.git#v1", "Git git@github.com:ann/pack", "v1", ""),
        ("https://a.invalid/p#v1", "Git https://a.invalid/p", "v1", ""),
        (&format!("{azure}?path=/a/b&version=GBnext"), &format!("Git {azure}"), "next", "a/b"),
        (&format!("{azure}?version=GTv1"), &format!("Git {azure}"), "v1", ""),
    ] {
        let source = Source::parse(Path::new(text)).unwrap();
        assert_eq!(read(text).unwrap(), place, "{text}");
        assert_eq!(source.reference.map(|it| it.to_string()).unwrap_or_default(), reference);
        assert_eq!(source.within.map(|it| it.to_string()).unwrap_or_default(), within, "{text}");
    }
    for text in [
        "https://raw.githubusercontent.com/ann/pack/main/tea/SKILL.md",
        "https://github.com/ann/pack/releases/latest/download/tea.skill",
        "https://gitlab.com/a/pack/-/raw/main/SKILL.md",
        "https://a.invalid/.well-known/skills/index.json",
    ] {
        assert_eq!(read(text).unwrap(), format!("Archive {text}"));
    }
    let on_own_server = Source::parse_on(Path::new("ann/pack@tea"), "git.a.invalid").unwrap();
    assert_eq!(on_own_server.to_string(), "https://git.a.invalid/ann/pack");
}

#[test]
fn no_ref_or_folder_of_any_address_is_dropped_in_silence() {
    let mut random = fastrand::Rng::with_seed(13);
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let mut accepted = 0;
    for _ in 0..3000 {
        let text = [
            pick(&[
                "",
                "github:",
                "gitlab:",
                "https://github.com/",
                "git@a.invalid:",
                "https://a.invalid/",
            ]),
            pick(&["ann/pack", "ann/pack.git", "ann/p.zip", "ann/_git/pack"]),
            pick(&["", "", "/MARK", "/tree/MARK", "/-/tree/MARK/x", "/issues/MARK", "@MARK"]),
            pick(&["", "", "#TAG", "#TAG@x", "#@TAG"]),
        ]
        .concat();
        let Ok(source) = Source::parse(Path::new(&text)) else { continue };
        // A part is used, or the remark on it is printed.
        let kept = format!("{source:?}");
        for part in ["MARK", "TAG"].into_iter().filter(|part| text.contains(part)) {
            assert!(kept.contains(part) || kept.contains("the part after `#`"), "{text}: {kept}");
        }
        accepted += 1;
    }
    assert!(accepted > 1500, "{accepted}");
}

#[test]
fn any_address_keeps_its_secret_and_reads_back_as_itself() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let mut accepted = 0;
    for _ in 0..3000 {
        let text = [
            pick(&["https://", "https://", "http://", "ssh://", "ftp://", "HTTPS://"]),
            pick(&["", "git@", "me:SECRET@", "me:a%2FSECRET@", "me:a/SECRET@", "me:a@SECRET@"]),
            pick(&["github.com", "a.invalid", "localhost:8", "[::1]", "-x", ""]),
            pick(&["/ann", "", "/é", "/a b"]),
            pick(&["/pack", "/pack.git", "/p.zip", "/pack/tree/a/b", "/.."]),
            pick(&["", "", "/", ".git", "?SECRET", "#x"]),
        ]
        .concat();
        let result = read(&text);
        assert!(!format!("{result:?}{}", without_credentials(&text)).contains("SECRET"), "{text}");
        // A repository may be named like an archive. The lock file tells them apart by `kind`.
        if let Ok(first) = result
            && !(first.starts_with("Git") && first.contains(".zip"))
        {
            let (_, spelled) = first.split_once(' ').unwrap();
            assert_eq!(read(spelled).as_ref(), Ok(&first), "{text}");
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn a_password_with_a_hash_sign_is_never_printed() {
    let home = crate::support::home::Home::new();
    for address in ["http://ann:s3c/ret#x@127.0.0.1:9/r.git", "ann:s3cret#x@127.0.0.1/r.git"] {
        let error = home.refuses(&format!("add '{address}' --offline"), "invalid_url");
        assert!(error.contains("%23") && !error.contains("s3c"), "{error}");
    }
}
