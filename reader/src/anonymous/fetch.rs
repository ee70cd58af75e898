//! One GET with its redirects. Every hop passes the URL rules, the origins and the address guard.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use ureq::Body;
use ureq::http::{self, HeaderName, header};
use url::{Host, Position, Url};

use super::budget::Budget;
use super::{Network, address, charset, wire};
use crate::{Code, Fault, Origins, Result, Target};

pub(super) const BODY_BYTES: usize = 4_000_000;
const REDIRECTS: usize = 5;
/// How long an address may stay silent while the name has another.
const PATIENCE: Duration = Duration::from_secs(4);

pub(super) struct Client {
    pub(super) network: Arc<dyn Network>,
    pub(super) origins: Origins,
    pub(super) budget: Budget,
}

/// A response whose body is not read yet.
pub(super) struct Response {
    pub(super) target: Target,
    http: http::Response<Body>,
    budget: Budget,
}

impl Client {
    pub(super) fn get(&self, target: &Target, accept: &str) -> Result<Response> {
        let mut target = target.clone();
        for _ in 0..=REDIRECTS {
            // The address that was asked for has passed already.
            self.origins.admit(&target).map_err(|fault| {
                fault.code.because(
                    "The redirect or the image leads to an origin that the user has not allowed.",
                )
            })?;
            let response = self.request(target, accept)?;
            match response.http.status().as_u16() {
                200 | 203 => return Ok(response),
                301 | 302 | 303 | 307 | 308 => target = response.location()?,
                status => {
                    return Err(Code::SourceHttpStatus.because(format!(
                        "The server answered with HTTP status {status}. {}",
                        match status {
                            401 | 403 | 451 => "It denies anonymous readers: use another source.",
                            408 | 429 | 500.. => "Try later.",
                            _ => "Check the address.",
                        }
                    )));
                }
            }
        }
        Err(Code::SourceRedirectRefused.into())
    }

    fn request(&self, target: Target, accept: &str) -> Result<Response> {
        let agent = wire::agent(self.connect(target.url())?, self.network.roots(), &self.budget);
        let url = &target.url()[..Position::AfterQuery];
        let sent = agent.get(url).header(header::ACCEPT, accept).call();
        let http = sent.map_err(|error| {
            let is_tls = match &error {
                ureq::Error::Io(cause) => {
                    matches!(cause.get_ref(), Some(cause) if cause.is::<rustls::Error>())
                }
                other => matches!(other, ureq::Error::Rustls(_) | ureq::Error::Tls(_)),
            };
            let insecure = "TLS failed, as it does where a certificate is not trusted for the \
                            host. Check the address, or use another source.";
            let code = Code::SourceFetchFailed;
            late_or(&self.budget, if is_tls { code.because(insecure) } else { code.into() })
        })?;
        Ok(Response { target, http, budget: self.budget.clone() })
    }

    /// Connects after one lookup, so that the address that is checked is the one that is used.
    fn connect(&self, url: &Url) -> Result<TcpStream> {
        self.budget.left()?;
        let addresses = match url.host().ok_or(Code::SourceUrlInvalid)? {
            Host::Domain(name) => self.network.resolve(name).unwrap_or_default(),
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
        };
        if addresses.is_empty() {
            let hint = "The host's name has no address. Check its spelling, and try later.";
            return Err(Code::SourceFetchFailed.because(hint));
        }
        if !addresses.iter().copied().all(address::is_public) {
            return Err(Code::SourceAddressNotPublic.into());
        }
        for (index, address) in addresses.iter().enumerate() {
            let left = self.budget.left()?;
            let timeout = if index + 1 == addresses.len() { left } else { left.min(PATIENCE) };
            if let Ok(stream) = self.network.connect(SocketAddr::new(*address, 443), timeout) {
                return Ok(stream);
            }
        }
        Err(late_or(&self.budget, Code::SourceFetchFailed.into()))
    }
}

impl Response {
    fn header(&self, name: &HeaderName) -> Option<String> {
        Some(String::from_utf8_lossy(self.http.headers().get(name)?.as_bytes()).into_owned())
    }

    fn location(&self) -> Result<Target> {
        let location = self.header(&header::LOCATION);
        location.and_then(|location| resolve(self.target.url(), &location)).ok_or_else(|| {
            Code::SourceRedirectRefused.because(
                "The server redirected to no HTTPS URL, or to one with credentials or a port. \
                 Use another source.",
            )
        })
    }

    /// The content type, in lower case and without parameters; empty where the server names none.
    pub(super) fn media_type(&self) -> String {
        let value = self.header(&header::CONTENT_TYPE).unwrap_or_default();
        value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    pub(super) fn bytes(self) -> Result<Vec<u8>> {
        // The client takes this header away where it has undone the compression.
        let coding = self.header(&header::CONTENT_ENCODING).unwrap_or_default();
        if !["", "identity"].contains(&&*coding.trim().to_ascii_lowercase()) {
            let hint = "The server used a compression that was not offered. Use another source.";
            return Err(Code::SourceContentTypeUnsupported.because(hint));
        }
        let (body, limit) = (self.http.into_body(), BODY_BYTES as u64);
        if body.content_length().is_some_and(|length| length > limit) {
            return Err(Code::SourceContentTooLarge.into());
        }
        let mut bytes = Vec::new();
        let read = body.into_reader().take(limit + 1).read_to_end(&mut bytes);
        read.map_err(|_| late_or(&self.budget, Code::SourceFetchFailed.into()))?;
        if bytes.len() > BODY_BYTES { Err(Code::SourceContentTooLarge.into()) } else { Ok(bytes) }
    }

    /// The body, and its encoding if the header gives one.
    pub(super) fn labelled(self) -> Result<(Vec<u8>, Option<&'static Encoding>)> {
        let declared = self.header(&header::CONTENT_TYPE).and_then(|value| charset::named(&value));
        // ureq turns the body into UTF-8 unasked where it understands the header, if any crate of
        // the build has its `charset` feature. There is no way to get the bytes as they came.
        let body = self.http.body();
        let is_understood = body.mime_type().is_some_and(|kind| kind.starts_with("text/"))
            && body.charset().is_some_and(|label| Encoding::for_label(label.as_bytes()).is_some());
        let bytes = self.bytes()?;
        let is_converted = is_understood && str::from_utf8(&bytes).is_ok();
        Ok((bytes, if is_converted { Some(UTF_8) } else { declared }))
    }
}

/// An address that a server or a page gives, if it keeps the URL rules.
pub(super) fn resolve(base: &Url, reference: &str) -> Option<Target> {
    base.join(reference).ok()?.as_str().parse().ok()
}

/// The timeout if the deadline has passed, since that is then the real cause; else `fault`.
fn late_or(budget: &Budget, fault: Fault) -> Fault {
    budget.left().err().unwrap_or(fault)
}
