//! URLs that are safe to download from, and to print.

use std::fmt;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Host, Url};

use crate::error::{Fault, FetchError};

/// HTTPS, a local `file:`, or HTTP on loopback. It prints without its user, password and query.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(Url);

impl Address {
    pub fn parse(text: &str) -> Result<Self, FetchError> {
        Self::admit(Url::parse(text.trim()))
    }

    /// Resolves a link found at this address. A server cannot point at a local file, nor HTTPS at
    /// plain HTTP. Credentials carry over only to the same server.
    pub fn follow(&self, link: &str) -> Result<Self, FetchError> {
        let mut next = Self::admit(self.0.join(link))?;
        if next.0.origin() == self.0.origin() && next.authorization().is_none() {
            // Both fail only for a URL without a server.
            let _ =
                (next.0.set_username(self.0.username()), next.0.set_password(self.0.password()));
        }
        match (self.0.scheme(), next.0.scheme()) {
            ("http" | "https", "file") | ("https", "http") => Err(next.refuse(Fault::Downgrade)),
            _ => Ok(next),
        }
    }

    /// The file `name` in this folder.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        let mut url = self.0.clone();
        // Every scheme that is admitted has a path.
        let _ = url.path_segments_mut().map(|mut path| _ = path.pop_if_empty().push(name));
        Self(url)
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// The same address, with a login that is given as it is sent.
    pub(crate) fn with_login(&self, user: &str, password: &str) -> Self {
        let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let mut url = self.0.clone();
        // Both fail only for a URL without a server.
        let _ = (url.set_username(&encode(user)), url.set_password(Some(&encode(password))));
        Self(url)
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        (self.0.scheme() == "file").then(|| self.0.to_file_path().ok())?
    }

    pub(super) fn https_host(&self) -> Option<&str> {
        self.0.host_str().filter(|_| self.0.scheme() == "https")
    }

    pub(super) fn with_secrets(&self) -> &str {
        self.0.as_str()
    }

    /// The `Authorization` header. ureq would send the user and password still percent-encoded.
    pub(crate) fn authorization(&self) -> Option<String> {
        let pair = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        let decoded: Vec<_> = percent_decode_str(&pair).collect();
        (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(decoded)))
    }

    fn admit(parsed: Result<Url, url::ParseError>) -> Result<Self, FetchError> {
        // In text that does not parse, a password cannot be told from the rest.
        let unprintable =
            |cause: String| FetchError { address: "that URL".into(), fault: Fault::Invalid(cause) };
        let address = Self(parsed.map_err(|error| unprintable(error.to_string()))?);
        let on_loopback = match address.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            None => false,
        };
        match address.0.scheme() {
            "https" => Ok(address),
            "http" if on_loopback => Ok(address),
            "http" => Err(address.refuse(Fault::Insecure)),
            "file" if address.file().is_some() => Ok(address),
            "file" => Err(unprintable("it names no file on this machine".into())),
            _ => Err(unprintable("it must start with `https://` or `file://`".into())),
        }
    }

    fn refuse(&self, fault: Fault) -> FetchError {
        FetchError { address: self.to_string(), fault }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = &self.0[url::Position::BeforeHost..url::Position::AfterPath];
        write!(f, "{}://{place}", self.0.scheme())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_loopback() {
        for host in ["localhost", "127.0.0.1:8", "127.9.9.9", "[::1]"] {
            Address::parse(&format!("http://{host}/a")).unwrap();
        }
        let here = Address::parse("http://localhost/a").unwrap();
        for host in ["a.invalid", "localhost.invalid", "127.0.0.1.invalid", "localhost@a.invalid"] {
            let url = format!("http://{host}/a");
            assert!(matches!(Address::parse(&url).unwrap_err().fault, Fault::Insecure), "{url}");
            assert!(matches!(here.follow(&url).unwrap_err().fault, Fault::Insecure), "{url}");
        }
    }

    #[test]
    fn https_does_not_lead_to_less() {
        let secure = Address::parse("https://a.invalid/dist/").unwrap();
        for link in ["http://localhost/a", "file:///C:/a"] {
            assert!(matches!(secure.follow(link).unwrap_err().fault, Fault::Downgrade), "{link}");
        }
    }

    #[test]
    fn secrets_stay_with_their_server_and_are_not_printed() {
        let index = Address::parse("https://me:secret@a.invalid/d?secret").unwrap().child("i");
        assert_eq!(index.to_string(), "https://a.invalid/d/i");
        assert_eq!(index.follow("x").unwrap().with_secrets(), "https://me:secret@a.invalid/d/x");
        assert_eq!(index.follow("//b.invalid/x").unwrap().with_secrets(), "https://b.invalid/x");
        for bad in ["https://me:secret/@a", "me:secret@a.invalid", "http://me:secret@a.invalid"] {
            assert!(!Address::parse(bad).unwrap_err().to_string().contains("secret"), "{bad}");
        }
    }
}
