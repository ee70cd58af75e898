//! Who is answered: a client that knows the token, and is no page of another site.

use std::fmt::{self, Display};
use std::hint::black_box;

use hyper::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;

use super::refusal::Refusal;

pub(crate) struct Token(String);

impl Token {
    pub(crate) fn new(random: [u8; 32]) -> Self {
        Self(random.map(|byte| format!("{byte:02x}")).concat())
    }

    pub(super) fn check(&self, head: &Parts) -> Result<(), Refusal> {
        match only(head, AUTHORIZATION).and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") && self.is(token) => {
                Ok(())
            }
            _ => Err(Refusal::Token),
        }
    }

    /// Compares in constant time. The length is no secret.
    fn is(&self, presented: &str) -> bool {
        let pairs = self.0.bytes().zip(presented.bytes());
        self.0.len() == presented.len()
            && pairs.fold(0, |differences, (a, b)| black_box(differences | (a ^ b))) == 0
    }
}

impl Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `Host` stops a site whose name was made to resolve to loopback, and `Origin` any other site.
pub(super) fn check_site(head: &Parts, port: u16) -> Result<(), Refusal> {
    let host = only(head, HOST)
        .filter(|host| is_own(host, port))
        .filter(|host| head.uri.authority().is_none_or(|target| target == host))
        .ok_or(Refusal::Host)?;
    let origin = only(head, ORIGIN).and_then(|origin| origin.strip_prefix("http://"));
    if head.headers.contains_key(ORIGIN) && origin != Some(host) {
        return Err(Refusal::Origin);
    }
    Ok(())
}

/// Clients leave port 80 out.
fn is_own(host: &str, port: u16) -> bool {
    let (name, named_port) = host.split_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost") && named_port == port.to_string()
}

/// A header that is sent twice counts as not sent.
pub(super) fn only(head: &Parts, name: HeaderName) -> Option<&str> {
    let mut values = head.headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::is_own;

    #[test]
    fn only_port_80_may_be_left_out() {
        assert!(is_own("localhost", 80) && is_own("127.0.0.1:80", 80));
        assert!(!is_own("localhost", 8080) && !is_own("localhost:", 80));
    }
}
