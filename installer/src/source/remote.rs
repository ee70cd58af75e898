//! The URL of a git repository: one that is safe to hand to git, and one that is safe to print.

use std::fmt;

use loopx_manifests::RelPath;
use percent_encoding::percent_decode_str;
use url::Url;

use super::without_credentials;
use crate::download::Address;
use crate::tree::walk::is_skill_file;

/// Servers on which `x` and `x.git` are one repository. Elsewhere they may be two.
const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const TRANSPORTS: &str = "a git URL is `https://…`, `ssh://…`, `user@host:path` or `file://…`";

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Remote {
    public: String,
    pub(super) with_secrets: String,
    /// The user and the password of a web URL, where it has them.
    user: String,
    password: String,
    /// The `REF/PATH` of a pasted page. Only the repository's refs tell where `REF` ends.
    pub(super) page: Option<RelPath>,
}

impl Remote {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains(char::is_control) || text.starts_with('-') {
            return Err("it starts with `-` or holds a control character");
        }
        if !text.contains("://") && !text.starts_with("file:") {
            return Self::scp_like(text);
        }
        let mut url = Url::parse(text).map_err(|_| "it is not a valid URL")?;
        let (mut page, mut path) = (None, url.path().trim_end_matches('/').to_owned());
        if url.scheme() == "https" && url.host_str() == Some("www.github.com") {
            url.set_host(Some("github.com")).map_err(|_| TRANSPORTS)?;
        }
        if url.scheme() == "https" && url.host_str() == Some("github.com") {
            (path, page) = github_page(&path)?;
            url.set_query(None);
            url.set_fragment(None);
        }
        if url.query().or(url.fragment()).is_some() {
            return Err("a git URL has no `?` or `#`; name a branch with `--ref`");
        }
        // What follows a `/` in a password is read as the path, and would be printed.
        if url.scheme() != "file" && path.contains('@') {
            return Err("write a `/` or `@` in its password or path as `%2F` or `%40`");
        }
        let path = trimmed(url.host_str().unwrap_or_default(), &path);
        if path.ends_with("/.") || path.ends_with("/..") {
            return Err("it names no repository");
        }
        url.set_path(path);
        let (mut user, mut password) = (String::new(), String::new());
        let public = match url.scheme() {
            "https" | "http" => {
                (user, password) = (url.username().into(), url.password().unwrap_or("").into());
                let address = Address::parse(url.as_str());
                address.map_err(|_| "plain HTTP is allowed only on loopback")?.to_string()
            }
            "file" if url.host().is_none() && url.to_file_path().is_ok() => url.to_string(),
            "file" => return Err("a `file:` URL holds an absolute path, as `file:///srv/pack`"),
            "ssh" if url.path().len() < 2 => return Err("it names a server, but no repository"),
            "ssh" if is_login(url.username(), url.host_str().unwrap_or_default()) => {
                // SSH takes no password from a URL.
                url.set_password(None).map_err(|()| TRANSPORTS)?;
                url.to_string()
            }
            _ => return Err(TRANSPORTS),
        };
        Ok(Self { public, with_secrets: url.into(), user, password, page })
    }

    fn scp_like(text: &str) -> Result<Self, &'static str> {
        let (login, path) = text.split_once(':').ok_or(TRANSPORTS)?;
        let (user, host) = login.split_once('@').unwrap_or(("", login));
        let path = trimmed(host, path);
        // `helper::address` would run a program, and `user:password@host` is no SSH address.
        let is_scheme = ["http", "https", "ssh", "git"].contains(&login);
        if !is_login(user, host)
            || is_scheme
            || path.is_empty()
            || path.starts_with([':', '-'])
            || path.contains('@')
        {
            return Err(TRANSPORTS);
        }
        let public = format!("{login}:{path}");
        let (user, password) = Default::default();
        Ok(Self { with_secrets: public.clone(), public, user, password, page: None })
    }

    pub(super) fn is_local(&self) -> bool {
        self.public.starts_with("file://")
    }

    pub(super) fn has_password(&self) -> bool {
        !self.password.is_empty()
    }

    /// What git or a server said, without secrets. A user name with no password may be a token.
    pub(super) fn scrub(&self, said: &str) -> String {
        let words: Vec<_> = said.split(' ').map(without_credentials).collect();
        let secret = if self.has_password() { &self.password } else { &self.user };
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        let spellings = [secret, &*decoded].into_iter().filter(|secret| !secret.is_empty());
        spellings.fold(words.join(" "), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn trimmed<'a>(host: &str, mut path: &'a str) -> &'a str {
    let suffix = if FORGES.contains(&host) { ".git" } else { "/" };
    while let Some(shorter) = path.strip_suffix('/').or(path.strip_suffix(suffix)) {
        path = shorter;
    }
    path
}

/// Whether `user` and `host` are safe: neither can pass for an `ssh` option or a shell command.
fn is_login(user: &str, host: &str) -> bool {
    let is_plain = |word: &str| {
        !word.starts_with('-')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+[]:".contains(c))
    };
    !host.is_empty() && is_plain(user) && is_plain(host)
}

/// Splits the path of a page into the repository's, and the `REF/PATH` of a folder.
fn github_page(path: &str) -> Result<(String, Option<RelPath>), &'static str> {
    const PAGES: &str = "on GitHub, name a repository, a folder (`tree/…`) or a `SKILL.md`";
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let (repository, page) = parts.split_at_checked(2).ok_or(PAGES)?;
    let page = match page {
        [] => None,
        ["tree" | "blob", folder @ .., file] if is_skill_file(file) => Some(folder),
        ["tree" | "commit", folder @ ..] | ["releases", "tag", folder @ ..] => Some(folder),
        _ => return Err(PAGES),
    };
    let decode = |parts: &[&str]| {
        let joined = parts.join("/");
        percent_decode_str(&joined).decode_utf8().ok()?.parse().ok()
    };
    let page = page.map(|parts| decode(parts).ok_or(PAGES)).transpose()?;
    Ok((format!("/{}", repository.join("/")), page))
}
