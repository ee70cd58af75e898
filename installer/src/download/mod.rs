//! Downloads. They go into memory, so one that fails or is killed leaves nothing behind.

mod address;
pub(crate) mod archive;
mod network;

use std::io::{ErrorKind, Read};
use std::thread;

use loopx_manifests::Digest;
use ureq::http::header::{AUTHORIZATION, LOCATION};

pub use crate::error::{Fault, FetchError};
pub use address::Address;
pub use network::Network;

use crate::{Notice, Observer, Phase};

const ATTEMPTS: u32 = 3;
const REDIRECTS: usize = 10;

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub network: &'a Network,
    pub observer: &'a dyn Observer,
}

impl Fetcher<'_> {
    /// Downloads a file whose digest is known beforehand, and checks it.
    pub fn verified(
        &self,
        address: &Address,
        expected: Digest,
        limit: u64,
    ) -> Result<Vec<u8>, FetchError> {
        self.retrying(address, limit, |bytes| match Digest::of(bytes) {
            found if found == expected => Ok(()),
            found => Err(Fault::Digest { expected, found }),
        })
    }

    /// Downloads a file without checking a digest, such as an index of releases or a pack.
    pub fn index(&self, address: &Address, limit: u64) -> Result<Vec<u8>, FetchError> {
        self.retrying(address, limit, |_| Ok(()))
    }

    fn retrying(
        &self,
        address: &Address,
        limit: u64,
        check: impl Fn(&[u8]) -> Result<(), Fault>,
    ) -> Result<Vec<u8>, FetchError> {
        let mut attempt = 1;
        loop {
            let fault = match self.download(address, limit) {
                Ok(bytes) if is_web_page(&bytes) => Fault::WebPage,
                Ok(bytes) => match check(&bytes) {
                    Ok(()) => return Ok(bytes),
                    Err(fault) => fault,
                },
                Err(fault) => fault,
            };
            let error = FetchError { address: address.to_string(), fault };
            if attempt == ATTEMPTS || !error.fault.is_transient() {
                return Err(error);
            }
            self.observer.notice(Notice::Note { message: format!("{error}; trying again") });
            thread::sleep(self.network.retry_pause * attempt * attempt);
            attempt += 1;
        }
    }

    fn download(&self, address: &Address, limit: u64) -> Result<Vec<u8>, Fault> {
        if let Some(path) = address.file() {
            let file = loopx_platform::open(&path).map_err(Fault::File)?;
            let size = file.metadata().map_err(Fault::File)?.len();
            return self.read(file, Some(size), limit, Fault::File);
        }
        // Redirects are followed here, so that each hop meets the rules and gets its own proxy.
        let mut hop = address.clone();
        for _ in 0..=REDIRECTS {
            let mut request = self.network.agent(&hop)?.get(hop.with_secrets());
            if let Some(credentials) = hop.authorization() {
                request = request.header(AUTHORIZATION, credentials);
            }
            let response = request.call()?;
            let location = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
            match (response.status().as_u16(), location) {
                (200, _) => {
                    let body = response.into_body();
                    let size = body.content_length();
                    return self.read(body.into_reader(), size, limit, Fault::in_body);
                }
                (301..=303 | 307 | 308, Some(location)) => {
                    hop = hop.follow(location).map_err(|to| Fault::Redirect(Box::new(to)))?;
                }
                (status, _) => return Err(Fault::Status(status)),
            }
        }
        Err(Fault::RedirectLoop)
    }

    fn read(
        &self,
        mut source: impl Read,
        size: Option<u64>,
        limit: u64,
        fault: fn(std::io::Error) -> Fault,
    ) -> Result<Vec<u8>, Fault> {
        if size.is_some_and(|size| size > limit) {
            return Err(Fault::TooLarge(limit));
        }
        self.observer.begin(Phase::Downloading, size.unwrap_or(0));
        let (mut bytes, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
        while bytes.len() as u64 <= limit {
            match source.read(&mut chunk) {
                Ok(0) => return Ok(bytes),
                Ok(count) => {
                    bytes.extend_from_slice(&chunk[..count]);
                    self.observer.advance(count as u64);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(fault(error)),
            }
        }
        Err(Fault::TooLarge(limit))
    }
}

/// Whether a server sent a page in the file's place. No archive or index starts with a tag.
fn is_web_page(bytes: &[u8]) -> bool {
    let text = loopx_manifests::without_bom(bytes).trim_ascii_start();
    ["<!doctype", "<html", "<head", "<?xml"].iter().any(|tag| {
        text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    })
}
