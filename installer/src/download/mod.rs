//! Downloads. They go into memory or a file without a name, so one that fails or is killed leaves
//! nothing behind.

mod address;
pub(crate) mod archive;
mod network;

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::thread;

use loopx_manifests::Digest;
use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};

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
        self.in_memory(address, limit, |bytes| match Digest::of(bytes) {
            found if found == expected => Ok(()),
            found => Err(Fault::Digest { expected, found }),
        })
    }

    /// Downloads a file without checking a digest, such as an index of releases.
    pub fn index(&self, address: &Address, limit: u64) -> Result<Vec<u8>, FetchError> {
        self.in_memory(address, limit, |_| Ok(()))
    }

    /// Downloads into a file in `folder`, which is gone once it is closed. Where the server
    /// refuses and says why, `reason` gets its words.
    pub(crate) fn to_file(
        self,
        address: &Address,
        limit: u64,
        folder: &Path,
        reason: &mut Option<String>,
    ) -> Result<File, FetchError> {
        self.retrying(address, || {
            let mut file = tempfile::tempfile_in(folder).map_err(Fault::File)?;
            self.download(address, limit, &mut file, reason)?;
            file.rewind().map_err(Fault::File)?;
            Ok(file)
        })
    }

    fn in_memory(
        &self,
        address: &Address,
        limit: u64,
        check: impl Fn(&[u8]) -> Result<(), Fault>,
    ) -> Result<Vec<u8>, FetchError> {
        self.retrying(address, || {
            let mut bytes = Vec::new();
            self.download(address, limit, &mut bytes, &mut None)?;
            if is_web_page(&bytes) { Err(Fault::WebPage) } else { check(&bytes).map(|()| bytes) }
        })
    }

    fn retrying<T>(
        &self,
        address: &Address,
        mut download: impl FnMut() -> Result<T, Fault>,
    ) -> Result<T, FetchError> {
        let mut attempt = 1;
        loop {
            let error = match download() {
                Ok(content) => return Ok(content),
                Err(fault) => FetchError { address: address.to_string(), fault },
            };
            if attempt == ATTEMPTS || !error.fault.is_transient() {
                return Err(error);
            }
            self.observer.notice(Notice::Note { message: format!("{error}; trying again") });
            thread::sleep(self.network.retry_pause * attempt * attempt);
            attempt += 1;
        }
    }

    fn download(
        &self,
        address: &Address,
        limit: u64,
        sink: &mut dyn Write,
        reason: &mut Option<String>,
    ) -> Result<(), Fault> {
        if let Some(path) = address.file() {
            let file = loopx_platform::open(&path).map_err(Fault::File)?;
            let size = file.metadata().map_err(Fault::File)?.len();
            return self.copy(file, sink, Some(size), limit, Fault::File);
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
                    return self.copy(body.into_reader(), sink, size, limit, Fault::in_body);
                }
                (301..=303 | 307 | 308, Some(location)) => {
                    hop = hop.follow(location).map_err(|to| Fault::Redirect(Box::new(to)))?;
                }
                (status, _) => {
                    *reason = reason_in(response);
                    return Err(Fault::Status(status));
                }
            }
        }
        Err(Fault::RedirectLoop)
    }

    fn copy(
        &self,
        mut source: impl Read,
        sink: &mut dyn Write,
        size: Option<u64>,
        limit: u64,
        fault: fn(std::io::Error) -> Fault,
    ) -> Result<(), Fault> {
        if size.is_some_and(|size| size > limit) {
            return Err(Fault::TooLarge(limit));
        }
        self.observer.begin(Phase::Downloading, size.unwrap_or(0));
        let (mut copied, mut chunk) = (0, vec![0; 64 << 10]);
        while copied <= limit {
            match source.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(count) => {
                    sink.write_all(&chunk[..count]).map_err(Fault::File)?;
                    copied += count as u64;
                    self.observer.advance(count as u64);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(fault(error)),
            }
        }
        Err(Fault::TooLarge(limit))
    }
}

/// Why a server has refused a login, where it says so in plain text or in GitHub's header.
fn reason_in(response: ureq::http::Response<ureq::Body>) -> Option<String> {
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    if let Some(sign_on) = header("x-github-sso") {
        return Some(format!("single sign-on {sign_on}"));
    }
    let kind = header(CONTENT_TYPE.as_str())
        .filter(|_| matches!(response.status().as_u16(), 401 | 403))?;
    let mut said = Vec::new();
    (kind.starts_with("text/plain") || kind.contains("json")).then_some(())?;
    response.into_body().into_reader().take(4096).read_to_end(&mut said).ok()?;
    Some(String::from_utf8_lossy(&said).into_owned())
}

/// Whether a server sent a page in the file's place. No archive or index starts with a tag.
pub(crate) fn is_web_page(bytes: &[u8]) -> bool {
    let text = loopx_manifests::without_bom(bytes).trim_ascii_start();
    ["<!doctype", "<html", "<head", "<?xml"].iter().any(|tag| {
        text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    })
}
