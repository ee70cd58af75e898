//! An HTTPS client over one connection that is already open. It can neither look up nor dial.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, Transport,
};
use ureq::{Agent, Error};

use super::budget::Budget;

/// A client for one request only, so nothing that a server says can come back in another.
pub(super) fn agent(stream: TcpStream, roots: &[CertificateDer], budget: &Budget) -> Agent {
    let roots = match roots {
        [] => RootCerts::WebPki,
        _ => roots.iter().map(|der| Certificate::from_der(der).to_owned()).into(),
    };
    #[expect(deprecated, reason = "ring is the only provider in this build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots);
    let config = Agent::config_builder()
        .user_agent("loopx-reader")
        .https_only(true)
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .tls_config(tls.build())
        .build();
    let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
    let opened = Opened(Mutex::new(Some(Wire { stream, buffers, budget: budget.clone() })));
    Agent::with_parts(config, opened.chain(RustlsConnector::default()), NoLookup)
}

#[derive(Debug)]
struct NoLookup;

impl Resolver for NoLookup {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct Opened(Mutex<Option<Wire>>);

impl Connector for Opened {
    type Out = Wire;

    fn connect(&self, _: &ConnectionDetails, _: Option<()>) -> Result<Option<Wire>, Error> {
        let wire = self.0.lock().ok().and_then(|mut wire| wire.take());
        wire.map(Some).ok_or(Error::ConnectionFailed)
    }
}

/// The socket below TLS. Every read checks the budget, so a slow server cannot pass the deadline.
#[derive(Debug)]
struct Wire {
    stream: TcpStream,
    buffers: LazyBuffers,
    budget: Budget,
}

impl Wire {
    fn left(&self) -> io::Result<Duration> {
        self.budget.left().map_err(|_| io::ErrorKind::TimedOut.into())
    }
}

impl Transport for Wire {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        // macOS refuses a timeout once the peer has closed; then the socket no longer blocks.
        let _ = self.stream.set_write_timeout(Some(self.left()?));
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        loop {
            let _ = self.stream.set_read_timeout(Some(self.left()?));
            match self.stream.read(self.buffers.input_append_buf()) {
                Err(error) if matches!(error.kind(), Interrupted | WouldBlock) => {}
                amount => {
                    let amount = amount?;
                    self.buffers.input_appended(amount);
                    return Ok(amount > 0);
                }
            }
        }
    }

    fn is_open(&mut self) -> bool {
        false
    }
}
