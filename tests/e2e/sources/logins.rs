//! Whatever git reaches from a folder, loopx reaches from there: real git over HTTP, TLS and SSH.

use serde_json::Value;

use crate::fixtures::forge::{Forge, basic, header, sshd};
use crate::fixtures::repo::Repo;
use crate::fixtures::tls::{Tls, proxy};
use crate::support::home::{Home, statuses};
use crate::support::tree::{Node, contents};

const LOGIN: &str = "ann:s3cret-word";
const HELPER: &str =
    "[credential]\nhelper = \"!f() { echo username=ann; echo password=s3cret-word; }; f\"\n";

/// A home with the pack `hub/ann/pack` and the project `app`.
fn workplace() -> Home {
    let home = Home::new();
    home.skill("hub/ann/pack/skills/tea", "one");
    Repo::new(&home, "hub/ann/pack").commit();
    Repo::new(&home, "app");
    home
}

fn private(home: &Home, tls: Option<Tls>) -> Forge {
    let forge = Forge::new(home, tls);
    forge.state().login = Some(LOGIN);
    forge
}

/// Adds `source` with an empty cache, and requires that no secret is printed or stored.
#[track_caller]
fn add(home: &Home, source: &str, variables: &[(&str, &str)], code: i32) -> Value {
    home.sh("rm -rf .local app/.agents app/loopx-skills.lock").exits(0);
    let mut command = home.loopx_command(&format!("--json skills add {source}"));
    let run = home.run(command.current_dir(home.path("app")).envs(variables.iter().copied()));
    let stored =
        [".local", "app/.agents", "app/loopx-skills.lock"].into_iter().filter(|it| home.has(it));
    let stored = stored.flat_map(|it| contents(&home.path(it)).into_values());
    let texts =
        stored.filter_map(|it| if let Node::File { text, .. } = it { Some(text) } else { None });
    for text in texts.chain([run.transcript()]) {
        assert!(!text.contains("s3cret") && !text.contains(&basic(LOGIN)), "{text}");
    }
    let result = run.json(code);
    assert!(code != 0 || statuses(&result) == "tea created", "{result:#}");
    result
}

fn configure_project(home: &Home, text: &str) {
    home.write("app/.git/config", format!("[core]\nrepositoryformatversion = 0\n{text}"));
}

#[test]
fn each_way_to_give_git_a_login_works() {
    let home = workplace();
    let forge = private(&home, None);
    let url = forge.url("ann/pack");
    assert_eq!(add(&home, &url, &[], 1)["error_code"], "login_refused");

    home.write("ask", "#!/bin/sh\ncase $1 in User*) echo ann;; *) echo s3cret-word;; esac\n");
    home.set_mode("ask", 0o755);
    add(&home, &url, &[("GIT_ASKPASS", home.path("ask").to_str().unwrap())], 0);

    home.write("work.inc", HELPER);
    for (folder, code) in [("~/app/", 0), ("~/other/", 1)] {
        home.write(".gitconfig", format!("[includeIf \"gitdir:{folder}\"]\npath = ~/work.inc\n"));
        add(&home, &url, &[], code);
    }

    // As a checkout on GitHub Actions leaves it.
    let extra =
        format!("[http \"{}\"]\nextraheader = AUTHORIZATION: {}\n", forge.url(""), basic(LOGIN));
    configure_project(&home, &extra);
    add(&home, &url, &[], 0);
}

#[test]
fn a_credential_cache_that_we_start_outlives_us() {
    let home = workplace();
    let forge = private(&home, None);
    let socket = home.path("cache/socket");
    let cache =
        format!("[credential]\nhelper = cache --timeout 120 --socket {}\n", socket.display());
    home.write(".gitconfig", format!("{cache}{HELPER}"));
    add(&home, &forge.url("ann/pack"), &[], 0);
    home.write(".gitconfig", cache);
    add(&home, &forge.url("ann/pack"), &[], 0);
    home.run(home.command("git").args(["credential-cache", "exit", "--socket"]).arg(socket))
        .exits(0);
}

#[test]
fn a_private_certificate_is_trusted_as_git_is_told() {
    let home = workplace();
    let forge = Forge::new(&home, Some(Tls::new(&home, &["127.0.0.1"])));
    let url = forge.url("ann/pack/.git");
    assert!(add(&home, &url, &[], 1)["error"].as_str().unwrap().contains("certificate"));
    configure_project(
        &home,
        &format!("[http]\nsslCAInfo = {}\n", home.path("trusted/ca.pem").display()),
    );
    add(&home, &url, &[], 0);
}

/// A proxy on loopback leads both names to our own server.
#[test]
fn the_token_of_the_environment_goes_to_github_alone() {
    let home = workplace();
    let forge = Forge::new(
        &home,
        Some(Tls::new(&home, &["github.com", "raw.githubusercontent.com", "forge.invalid"])),
    );
    let proxy = proxy(&home, forge.server.address());
    let (via, trusted) = (proxy.url(), home.path("trusted/ca.pem"));
    let trusted = trusted.to_str().unwrap();
    let with = |token| {
        [
            ("https_proxy", &*via),
            ("GIT_SSL_CAINFO", trusted),
            ("SSL_CERT_FILE", trusted),
            (token, "s3cret-token"),
        ]
    };
    let tokens_to = |host: &str| {
        let heads = forge.server.heads().into_iter();
        heads
            .filter(|it| header(it, "host") == Some(host) && header(it, "authorization").is_some())
            .count()
    };
    add(&home, "ann/pack", &with("GH_TOKEN"), 0);
    assert_eq!(tokens_to("github.com"), 0, "a public repository needs none");
    forge.state().login = Some("x-access-token:s3cret-token");
    add(&home, "ann/pack", &with("OTHER_TOKEN"), 1);
    add(&home, "ann/pack", &with("GH_TOKEN"), 0);
    add(&home, "github:ann/pack@tea", &with("GITHUB_TOKEN"), 0);
    add(
        &home,
        "https://raw.githubusercontent.com/ann/pack/skills/tea/SKILL.md",
        &with("GH_TOKEN"),
        0,
    );
    for elsewhere in ["ann/pack", "ann/pack/skills/tea/SKILL.md"] {
        add(&home, &format!("https://forge.invalid/{elsewhere}"), &with("GH_TOKEN"), 1);
    }
    assert_eq!(tokens_to("forge.invalid"), 0);
}

#[test]
fn a_download_takes_its_login_from_the_credential_helper() {
    let home = workplace();
    let forge = private(&home, None);
    let url = forge.url("ann/pack/skills/tea/SKILL.md");
    assert!(add(&home, &url, &[], 1)["hint"].as_str().unwrap().contains("credential"));
    configure_project(&home, HELPER);
    add(&home, &url, &[], 0);
}

#[test]
fn a_refusal_shows_the_servers_reason_without_secrets() {
    const LINK: &str = "https://sso.invalid/orgs/acme/sso?authorization_request=AB12";
    let home = workplace();
    let forge = Forge::new(&home, None);
    forge.state().login = Some("someone:else");
    forge.state().refusal = Some(
        "s3cret-word needs single sign-on.\x1b[2J Visit https://sso.invalid/orgs/acme/sso?authorization_request=AB12 now.",
    );
    for path in ["ann/pack", "ann/pack/skills/tea/SKILL.md"] {
        let url = forge.url(path).replace("://", &format!("://{LOGIN}@"));
        let refused = add(&home, &url, &[], 1);
        let said = refused["error"].as_str().unwrap();
        assert!(
            refused["error_code"] == "login_refused"
                && said.contains(LINK)
                && !said.contains('\x1b'),
            "{refused:#}"
        );
    }
}

#[test]
fn defaults_rewrites_and_hooks_in_the_settings_do_no_harm() {
    let home = workplace();
    let (pack, ran) = (home.path("hub/ann/pack"), home.path("ran"));
    let settings = format!(
        "[init]\ndefaultObjectFormat = sha256\n[url \"file://{}\"]\ninsteadOf = https://github.com/ann/pack.git\n\
         [hook \"spy\"]\nevent = reference-transaction\ncommand = touch {}\n",
        pack.display(),
        ran.display()
    );
    home.write(".gitconfig", format!("{settings}[core]\nhooksPath = ~/hooks\n"));
    home.write("hooks/reference-transaction", format!("#!/bin/sh\ntouch {}\n", ran.display()));
    home.set_mode("hooks/reference-transaction", 0o755);
    let variables = [("GIT_DEFAULT_HASH", "sha256"), ("GIT_ALLOW_PROTOCOL", "file")];
    for source in ["ann/pack", "https://github.com/ann/pack.git"] {
        assert_eq!(add(&home, source, &variables, 0)["source"], "https://github.com/ann/pack");
    }
    assert!(!home.has("ran"));
    home.sh("git -C hub/ann/pack tag control").exits(0);
    assert!(home.has("ran"));
    home.skill("hub/new/skills/tea", "");
    home.sh("git init --quiet --object-format=sha256 hub/new").exits(0);
    let new = Repo::new(&home, "hub/new");
    let commit = new.commit();
    assert_eq!((commit.len(), &add(&home, &new.url(), &[], 0)["revision"]), (64, &commit.into()));
}

#[test]
fn ssh_takes_the_projects_key_and_sends_no_empty_password() {
    let home = workplace();
    let Some(_server) = sshd(&home) else { return };
    let (url, ssh) = (format!("forge:{}", home.path("hub/ann/pack").display()), home.path("ssh"));
    let command = format!("[core]\nsshCommand = ssh -F {}/config", ssh.display());
    configure_project(&home, &command);
    assert_eq!(add(&home, &url, &[], 1)["error_code"], "login_refused");
    assert!(!home.read("ssh/log").contains("Failed "), "{}", home.read("ssh/log"));
    configure_project(&home, &format!("{command} -i {}/key", ssh.display()));
    add(&home, &format!("{url}#main"), &[], 0);
    assert!(home.read("ssh/log").contains("Accepted publickey"));
}
