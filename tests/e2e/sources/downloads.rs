//! Retries, redirects, proxies and certificates, against servers on loopback.

use std::fs;
use std::time::Duration;

use loopx_installer::fetch::{Address, Fetcher, Network};
use loopx_installer::{Notice, Observer};
use loopx_manifests::Digest;
use serde_json::{Value, json};

use crate::fixtures::server::{Fault, Server};
use crate::fixtures::tls::{Tls, proxy};
use crate::fixtures::update_home::{INDEX, NEXT, listing};
use crate::support::home::{Home, Run};

struct Quiet;

impl Observer for Quiet {
    fn notice(&self, _: Notice) {}
}

fn fetch(url: &str, limit: u64, timeout: Duration) -> String {
    let network = Network { timeout, retry_pause: Duration::ZERO, ..Network::default() };
    let fetcher = Fetcher { network: &network, observer: &Quiet };
    match fetcher.verified(&Address::parse(url).unwrap(), Digest::of(b"content"), limit) {
        Ok(bytes) => String::from_utf8(bytes).unwrap(),
        Err(error) => error.fault.to_string(),
    }
}

#[test]
fn only_what_is_transient_is_tried_again() {
    let home = Home::new();
    home.write("a", "content");
    let local = format!("file:///{}", home.path("a").display());
    let patient = Network::default().timeout;
    for (fault, times, outcome, requests) in [
        (Fault::Status(503), 2, "content", 3),
        (Fault::Cut, 2, "content", 3),
        (Fault::Status(503), 3, "status 503", 3),
        (Fault::Status(404), 1, "status 404", 1),
        (Fault::Html, 1, "web page", 1),
        (Fault::Redirect("/a".into()), 2, "content", 3),
        (Fault::Redirect("a".into()), 99, "too often", 11),
        (Fault::Redirect(local.clone()), 1, "less secure", 1),
    ] {
        let server = Server::new(&home.path(""));
        server.fail_times("a", fault.clone(), times);
        let said = fetch(&format!("{}/a", server.url()), 99, patient);
        assert!(said.contains(outcome), "{fault:?}: {said}");
        assert_eq!(server.requests().len(), requests, "{fault:?}");
    }
    assert_eq!(fetch(&local, 7, patient), "content");
    assert_eq!(fetch(&local, 6, patient), "it is larger than 6 bytes");
}

#[test]
fn a_stalled_download_ends() {
    let home = Home::new();
    home.write("a", "content");
    let server = Server::new(&home.path(""));
    server.fail("a", Fault::Stall);
    let said = fetch(&format!("{}/a", server.url()), 99, Duration::from_millis(50));
    assert_eq!(said, "the server stopped answering");
}

fn publishing() -> Home {
    let home = Home::new();
    let index = json!({ "schema": 1, "releases": [listing(NEXT, Some(Digest::of(b"")))] });
    home.write(&format!("dist/{INDEX}"), index.to_string());
    home
}

/// An HTTPS server, whose certificate is written to `trusted/ca.pem`.
fn https(home: &Home) -> (Server, String) {
    let tls = Tls::new(home, &["127.0.0.1"]);
    let server =
        Server::through(&home.path("dist"), move |site, stream| site.answer(tls.accept(stream)));
    let url = format!("https://{}", server.address());
    (server, url)
}

fn check(home: &Home, url: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = home.loopx_command("update --json");
    home.run(command.env("LOOPX_RELEASE_URL", url).envs(variables.iter().copied()))
}

#[track_caller]
fn assert_fails(result: &Value, cause: &str) {
    assert!(result["error"].as_str().unwrap().contains(cause), "{result:#}");
}

#[test]
fn a_private_certificate_is_trusted_only_where_it_is_named() {
    let home = publishing();
    let (server, url) = https(&home);
    let refused = check(&home, &url, &[]).json(1);
    assert_fails(&refused, "secure connection failed");
    assert_eq!(refused["notices"], Value::Null, "it was tried again");
    assert_fails(&check(&home, &url, &[("SSL_CERT_FILE", "typo.pem")]).json(1), "`typo.pem`");
    assert!(server.requests().is_empty());
    for variable in [
        ("SSL_CERT_FILE", "trusted/ca.pem"),
        ("CURL_CA_BUNDLE", "trusted/ca.pem"),
        ("SSL_CERT_DIR", "trusted"),
    ] {
        assert_eq!(check(&home, &url, &[variable]).json(0)["target_version"], NEXT);
    }
    let plain = Server::new(&home.path("dist"));
    server.fail(INDEX, Fault::Redirect(format!("{}/{INDEX}", plain.url())));
    assert_fails(&check(&home, &url, &[("SSL_CERT_DIR", "trusted")]).json(1), "less secure");
    assert!(plain.requests().is_empty());
}

#[test]
fn https_goes_through_the_proxy_unless_its_host_is_exempt() {
    let home = publishing();
    let (server, url) = https(&home);
    let proxy = proxy(&home, server.address());
    let (trust, via) = (("SSL_CERT_DIR", "trusted"), format!("http://me:pw@{}", proxy.address()));
    for name in ["https_proxy", "HTTPS_PROXY", "ALL_PROXY"] {
        check(&home, &url, &[trust, (name, &via)]).json(0);
    }
    check(&home, &url, &[trust, ("HTTPS_PROXY", &via), ("NO_PROXY", "127.0.0.0/8")]).json(0);
    let plain = Server::new(&home.path("dist"));
    check(&home, &plain.url(), &[("ALL_PROXY", &via), ("http_proxy", &via)]).json(0);
    assert_eq!(proxy.requests(), [(); 3].map(|()| server.address().to_string()));
    assert!(proxy.heads()[0].contains("bWU6cHc="), "{:?}", proxy.heads());
}

#[test]
fn credentials_reach_their_own_server_and_no_output() {
    let home = publishing();
    let (server, mirror) = (Server::new(&home.path("dist")), Server::new(&home.path("dist")));
    let url = format!("http://me:secret%40@{}/?key=secret", server.address());
    server.fail_times(INDEX, Fault::Redirect(format!("{}/{INDEX}", mirror.url())), 1);
    let found = check(&home, &url, &[]).exits(0).transcript();
    fs::remove_file(home.path("dist").join(INDEX)).unwrap();
    let missing = check(&home, &url, &[]).exits(1).transcript();
    assert!(!found.contains("secret") && !missing.contains("secret"), "{found}{missing}");
    assert!(server.heads()[0].contains("Basic bWU6c2VjcmV0QA=="), "{:?}", server.heads());
    assert!(!mirror.heads()[0].contains("Basic"));
}
