//! An address that may be read: HTTPS, on the usual port, without credentials.

use std::str::FromStr;

use url::{Host, Url};

use crate::{Code, Fault, Result, limits};

const SCHEME: &str = "https://";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    requested: String,
    url: Url,
}

impl Target {
    /// The address as the caller wrote it, but for the host's spelling and any empty part.
    pub fn requested(&self) -> &str {
        &self.requested
    }

    /// The WHATWG form, which a browser shows once it is there.
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_same_origin(&self, other: &Self) -> bool {
        self.url.host() == other.url.host()
    }

    /// An IP literal, or a name that means this machine.
    pub(crate) fn is_local_or_literal(&self) -> bool {
        let Some(Host::Domain(name)) = self.url.host() else { return true };
        name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
    }

    fn parse(text: &str) -> Option<Self> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let (scheme, rest) = text.split_at_checked(SCHEME.len())?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        // WHATWG forgives these, and another parser may then see another host.
        if !is_plain
            || text.len() > limits::URL_BYTES
            || !scheme.eq_ignore_ascii_case(SCHEME)
            || authority.is_empty()
            || authority.contains('@')
        {
            return None;
        }
        let mut url = Url::parse(text).ok().filter(|url| url.port().is_none())?;
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut requested =
            format!("{SCHEME}{}{}", url.host()?, if path.is_empty() { "/" } else { path });
        if query.is_empty() {
            url.set_query(None);
        } else {
            requested.extend(["?", query]);
        }
        if fragment.is_empty() {
            url.set_fragment(None);
        } else {
            requested.extend(["#", fragment]);
        }
        Some(Self { requested, url })
    }
}

impl FromStr for Target {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| Code::SourceUrlInvalid.into())
    }
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn an_address_is_cleaned_and_normalised() {
        for (text, requested, canonical) in [
            ("HTTPS://Example.COM", "https://example.com/", "https://example.com/"),
            ("https://a.test:443/x?#", "https://a.test/x", "https://a.test/x"),
            ("https://a.test:?q#f?", "https://a.test/?q#f?", "https://a.test/?q#f?"),
            ("https://a.test/x/../y?q=\"", "https://a.test/x/../y?q=\"", "https://a.test/y?q=%22"),
            ("https://ex%61mple.com/@me", "https://example.com/@me", "https://example.com/@me"),
            ("https://[2001:DB8:0::1]", "https://[2001:db8::1]/", "https://[2001:db8::1]/"),
        ] {
            let target: Target = text.parse().unwrap();
            assert_eq!((target.requested(), target.url().as_str()), (requested, canonical));
        }
    }

    #[test]
    fn anything_doubtful_is_refused() {
        let longest = format!("https://a.test/{}", "x".repeat(8192 - 15));
        assert!(longest.parse::<Target>().is_ok());
        for text in [
            "",
            "a.test",
            "http://a.test",
            "https:a.test",
            "https:///a.test",
            "https://",
            "https://:443",
            " https://a.test",
            "https://a.test/a b",
            "https://a.test/\n",
            "https://a.test/\u{7f}",
            "https://a.test\\@b.test",
            "https://@a.test",
            "https://u:p@a.test",
            "https://a.test:8443",
            "https://a.test:x",
            "https://a.test/é",
            "https://[fe80::1%25eth0]",
            "javascript:1",
            "file:///x",
            "https:/é",
            &format!("{longest}x"),
        ] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
