//! The fake secrets are put together here, so that no scanner takes this file for a leak.

use super::*;

fn random(length: usize) -> String {
    "a1B2c3D4".chars().cycle().take(length).collect()
}

/// Alone, and wherever a sentence may put it.
fn assert_refused(value: &str, kind: &str) {
    for frame in ["@", "Use @ next.", "see (@)", "x=\"@\"", "one\n@\ntwo", "请看@。", "`@`"] {
        let text = frame.replace('@', value);
        let Err(error) = check(&text) else { panic!("accepted: {text}") };
        assert_eq!(error.code, Code::BoundaryViolation, "{text}");
        assert!(error.message.contains(kind), "{text}: {error}");
        assert!(error.advice.is_some() && !format!("{error:?}").contains(value), "{text}");
    }
}

#[test]
fn issued_tokens_are_refused() {
    for (prefix, length) in [
        ("ghp_", 36),
        ("ghs_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("sk-", 48),
        ("sk-proj-", 48),
        ("sk-ant-api03-", 93),
        ("sk_live_", 24),
        ("xoxb-12-34-", 24),
        ("AIza", 35),
        ("npm_", 36),
        ("pypi-", 60),
        ("hf_", 34),
        ("ya29.", 60),
        ("AKLT", 40),
    ] {
        assert_refused(&format!("{prefix}{}", random(length)), "an access token");
    }
    assert_refused(&format!("ghp_{}", "a".repeat(36)), "an access token");
    assert_refused(&format!("glpat-{}", ["aB3dE"; 4].join("-")), "an access token");
    assert_refused(&format!("AKIA{}", random(16).to_uppercase()), "an access token");
    assert_refused(&format!("eyJ{0}.eyJ{0}.{0}", random(20)), "a JSON Web Token");
}

#[test]
fn headers_urls_and_assignments_with_a_secret_are_refused() {
    let header = ["Authorization: Bearer @", "bearer @", r#""authorization": "Basic @""#];
    let url = ["postgres://ann:@@db/main", "https://:@@example.com"];
    let assignment = [
        "password=@",
        "Password: @",
        "DB_PASSWORD = '@'",
        r#"{"apiKey": "@"}"#,
        "--token @",
        "X-Api-Key: @",
        "aws_secret_access_key=@",
        "https://example.com/?a=1&access_token=@",
        "密码：@",
        "client_secret: @",
    ];
    for (forms, kind) in [(&header[..], "header"), (&url, "in a URL"), (&assignment, "its value")] {
        for form in forms {
            assert_refused(&form.replacen('@', &random(14), 1), kind);
        }
    }
    for weak in ["=swordfish", ": hunter2", "=123456", ": \"correct horse\""] {
        assert_refused(&format!("password{weak}"), "its value");
    }
}

#[test]
fn private_keys_are_refused() {
    for kind in ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", "PGP "] {
        assert_refused(&format!("-----BEGIN {kind}PRIVATE {}-----", "KEY"), "a private key");
    }
}

#[test]
fn local_paths_are_refused() {
    for path in [
        "/home/ann",
        "/home/ann/private.log",
        "/Users/Ann Lee/notes",
        "/root/.ssh/id",
        "/var/folders/ab/T",
        "/mnt/c/Users/ann",
        "/nfs/home/ann/x",
        "/c/Users/ann",
        "/Volumes/Disk/a",
        "/home/安/笔记",
        "~ann/notes",
        "/tmp/tmp.Xq3ZkP0a/out",
        "/run/user/1000/bus",
        "file:/home/ann/x",
        "cc -I/home/ann/x",
        "PATH=bin:/Users/ann/bin",
        r"C:\Users\ann",
        r"c:\\work\\x",
        "D:/work/x",
        r"\\server\share\x",
        r"\\?\C:\x",
        "FILE://host/x",
        "sqlite:///home/ann/x",
        "vscode://file/home/ann/x",
        "https://example.com and /home/ann",
        "[a](https://example.com),/home/ann",
    ] {
        assert_refused(path, "a local absolute path");
    }
}

#[test]
fn ordinary_look_alikes_pass() {
    let texts = [
        "https://example.com/home/ann/main.rs",
        "https://example.com/~ann/page",
        "https://example.com/login?next=/home/feed",
        "http://localhost:8080/tmp/x",
        "ssh://git@example.com:22/srv/repo.git",
        "git@example.com:org/repo.git",
        "https://example.com:8443/@ann",
        "//cdn.example.com/lib/x",
        "s3://bucket/var/x.log",
        "src/home/index.rs",
        "./tmp/out.log",
        "../etc/app.conf",
        "src/**",
        "**/tmp/*.log",
        "/**/*.rs",
        "$HOME/.config/x",
        "${ROOT}/etc/x",
        "<project>/tmp/x",
        "café/home/menu",
        r"src\main.rs",
        "/api/v1/users",
        "/users/42",
        "/home",
        "GET /home/feed",
        "Add route /home/feed",
        "/data/export",
        "/workspaces/{id}/members",
        "/api/v1/openapi.json",
        "/.well-known/jwks.json",
        "/",
        "/loopx start",
        "/review --fix",
        "run 2>/dev/null",
        "and/or",
        "1 / 2",
        "~5/day",
        "2026/01/02",
        "s/foo/bar/",
        r"split on \\n\\t",
        r"print %s:\n",
        "the file: notes.md",
        "file:// links",
        "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "123e4567-e89b-12d3-a456-426614174000",
        "todo_0123456789abcdef",
        "Rotate the token and reset the password",
        "Password: required",
        "token: expired",
        "Use Bearer authentication",
        "Authorization: Bearer $TOKEN",
        "Authorization: Bearer <token>",
        "Authorization: Bearer YOUR_API_KEY",
        "Authorization: basic checks only",
        "password=$DB_PASSWORD",
        "password=***",
        "api_key=<key>",
        "token=${{ secrets.TOKEN }}",
        "max_token=4096",
        "token = lexer.next()",
        "password=config.password",
        "Token::Ident32Bit",
        "if password == other1",
        "--password-file secrets/db1.txt",
        "first_pass=done",
        "postgres://ann:${PASSWORD}@db/main",
        "postgres://user:password@host/db",
        "ghp_ tokens are refused",
        "sk-learn-pipeline-for-classification",
        "task-0123456789abcdef0123",
        "npm_config_registry",
        "hf_hub_download",
        "ASIA-PACIFIC",
        "-----BEGIN PUBLIC KEY-----",
        "Keep the private key out of the logs",
        "编写词法分析器/语法分析器",
        "密码：必填",
        "Écrire l’analyseur",
        "اكتب المحلل",
        "Ship it 🚀",
        "/tmp/x",
        "/etc/passwd",
        "/private/var/x",
        "/anywhere/app/main.rs",
        "/anywhere/.env",
        "/data/train.csv",
        "/home/*/notes",
        "~/notes",
        "~/.ssh/config",
        r"~\notes",
        "file:///anywhere/x",
        "file:/x",
        "cc -I/opt/x",
        "run 2>/tmp/err",
        "PATH=bin:/usr/local/bin",
        "host:/srv/x",
        "Change the shebang from /bin/sh to /bin/bash",
        "Read ~/.config/myapp/config.toml, or /home/$USER/.myapp",
        "Fix /app/api/auth/route.ts and add the /workspace/settings page",
        r"Look in C:\Windows\System32 and C:\Program Files",
        "Hash the password: argon2id instead of bcrypt",
        "Check the password: 12-character minimum; store the password: PBKDF2-SHA256",
        "Rename the field token: OAuth2Token",
    ];
    let refused: Vec<_> = texts.into_iter().filter(|text| check(text).is_err()).collect();
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn a_refusal_says_where() {
    let said = |text: &str| check(text).unwrap_err().message;
    assert!(said("Säve it in /home/ann").ends_with("at character 12"));
    assert!(said("One\nThe password: hunter2").ends_with("at character 15 of line 2"));
    assert!(check_folders("See /srv/ann/app/x", &["/srv/ann/app"]).is_err());
    assert!(check_folders("See /srv/ann/apple, or ./srv/ann/app", &["/srv/ann/app"]).is_ok());
}

#[test]
fn the_limit_counts_characters() {
    assert!(check(&"字".repeat(LIMIT)).is_ok());
    assert_eq!(check(&"a".repeat(LIMIT + 1)).unwrap_err().code, Code::BoundaryViolation);
    assert_eq!(check(" \n").unwrap_err().code, Code::InvalidRequest);
}

#[test]
fn no_surrounding_text_hides_a_token_or_splits_a_character() {
    let pieces = [
        "/", "\\", ":", "：", "=", " ", "~", "é", "字", "🚀", "C", "file", "://", "@", "\"",
        "token", "Bearer", "eyJ", ".", "--", "home",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let noise: String = (0..8).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let _ = check(&noise);
        assert!(check(&format!("{noise} ghp_{}", random(36))).is_err(), "{noise}");
    }
}

#[test]
fn a_password_in_a_sentence_or_a_command_is_refused() {
    let secrets = [
        "The password is Tr0ub4dor&3",
        "mysql -u root -pS3cr3tPw9",
        "curl -u ann:S3cr3tPw9 x.test",
        "token: CorrectHorseBatteryStaple42",
    ];
    let prose = [
        "The password is Argon2id hashed",
        "The password is too short",
        "curl -u ann:$PASSWORD x.test",
    ];
    assert!(secrets.iter().all(|it| super::check(it).is_err()));
    assert!(prose.iter().all(|it| super::check(it).is_ok()));
}
