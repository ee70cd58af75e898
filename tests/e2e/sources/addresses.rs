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
    for text in ["./ann/pack", "../pack", "./pack", ".agents/pack", "a/b/c", "tea/SKILL.md", "a/.."]
    {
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
        "https://a.invalid/p#main",
        "https://github.com/ann/pack/issues/1",
    ] {
        assert!(read(text).is_err(), "{text}");
    }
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
