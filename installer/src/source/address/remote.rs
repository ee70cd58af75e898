//! The URL of a git repository: one that is safe to hand to git, and one that is safe to print.

use std::fmt;

use loopx_manifests::RelPath;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{invalid, scrub};
use crate::SourceError;
use crate::download::Address;

/// Servers on which `x` and `x.git` are one repository. Elsewhere they may be two.
pub(super) const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const TRANSPORTS: &str = "a git URL is `https://…`, `ssh://…`, `user@host:path` or `file://…`";

#[derive(Clone, PartialEq, Eq)]
pub(in crate::source) struct Remote {
    public: String,
    pub(in crate::source) with_secrets: String,
    /// The user and the password of a web URL, where it has them.
    user: String,
    password: String,
    pub(in crate::source) page: Option<Page>,
}

/// What a pasted page of a repository shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::source) struct Page {
    /// `REF/PATH`. Only the repository's refs tell where `REF` ends.
    pub(in crate::source) path: RelPath,
    /// Whether `PATH` is a folder to look in.
    pub(in crate::source) has_folder: bool,
}

impl Remote {
    pub(super) fn parse(text: &str) -> Result<Self, SourceError> {
        Self::checked(text).map_err(|cause| invalid(text, cause))
    }

    fn checked(text: &str) -> Result<Self, &'static str> {
        if text.contains(char::is_control) || text.starts_with('-') {
            return Err("it starts with `-` or holds a control character");
        }
        if !text.contains("://") && !text.starts_with("file:") {
            return Self::scp_like(text);
        }
        let mut url = Url::parse(text).map_err(|_| "it is not a valid URL")?;
        let path = url.path().trim_end_matches('/').to_owned();
        if url.query().or(url.fragment()).is_some() {
            return Err(
                "a git URL has no `?`; name a branch after `#`, and a folder with `--path`",
            );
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
        Ok(Self { public, with_secrets: url.into(), user, password, page: None })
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

    pub(in crate::source) fn is_local(&self) -> bool {
        self.public.starts_with("file://")
    }

    pub(in crate::source) fn has_password(&self) -> bool {
        !self.password.is_empty()
    }

    /// Whether `.git` at the end of the URL names the same repository.
    pub(in crate::source) fn is_on_forge(&self) -> bool {
        let mut words = self.public.split(['/', ':', '@']);
        words.find(|word| word.contains('.')).is_some_and(|host| FORGES.contains(&host))
    }

    /// What git or a server said, without these `secrets` or the URL's own. A user name with no
    /// password may be a token.
    pub(in crate::source) fn scrub(&self, said: &str, secrets: &[String]) -> String {
        let own = if self.has_password() { &self.password } else { &self.user };
        let decoded = percent_decode_str(own).decode_utf8_lossy();
        scrub(said, secrets.iter().map(String::as_str).chain([own, &*decoded]))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

/// Leaves out the secrets.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.public).field(&self.page).finish()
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
