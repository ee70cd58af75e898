//! What the reader needs of the machine: names, connections and trusted certificates.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::OnceLock;
use std::time::Duration;

use rustls::pki_types::CertificateDer;

/// Access to the network. It decides nothing: addresses are judged between `resolve` and `connect`.
pub trait Network: Send + Sync {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
    fn connect(&self, address: SocketAddr, timeout: Duration) -> io::Result<TcpStream>;
    /// The trusted certificates. If there are none, as in a bare container, Mozilla's are used.
    fn roots(&self) -> &[CertificateDer<'static>];
}

#[derive(Default)]
pub(super) struct System {
    /// Loaded at the first read, to keep the start quick.
    roots: OnceLock<Vec<CertificateDer<'static>>>,
}

impl Network for System {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
    }

    fn connect(&self, address: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
        TcpStream::connect_timeout(&address, timeout)
    }

    fn roots(&self) -> &[CertificateDer<'static>] {
        self.roots.get_or_init(|| rustls_native_certs::load_native_certs().certs)
    }
}
