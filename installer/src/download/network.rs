//! The way to a server: proxy, trusted certificates and timeouts.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::Address;
use crate::error::Fault;

/// How servers are reached. It is not `Debug`, since the proxy's URL may hold a password.
#[derive(Clone)]
pub struct Network {
    /// The proxy for HTTPS. Plain HTTP is on loopback, and never leaves the machine.
    pub proxy: Option<String>,
    /// Domains, addresses and CIDR ranges that are reached directly, or `*`.
    pub no_proxy: String,
    /// PEM files and folders of them. As with curl, they replace the system's certificates.
    pub certificates: Vec<PathBuf>,
    /// How long a server may take to connect, or stay silent. A slow download has no limit.
    pub timeout: Duration,
    /// The pause before the second attempt; later pauses are longer.
    pub retry_pause: Duration,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            proxy: None,
            no_proxy: String::new(),
            certificates: Vec::new(),
            timeout: Duration::from_secs(30),
            retry_pause: Duration::from_millis(400),
        }
    }
}

impl Network {
    pub(super) fn agent(&self, address: &Address) -> Result<Agent, Fault> {
        let mut config = Agent::config_builder()
            .user_agent("loopx")
            .accept_encoding("identity")
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_resolve(Some(self.timeout))
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout))
            .timeout_per_write(Some(self.timeout));
        if let Some(host) = address.https_host() {
            #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is small")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
            config = config.tls_config(tls.root_certs(self.roots()?).build());
            if let Some(proxy) = self.proxy.as_ref().filter(|_| !is_exempt(host, &self.no_proxy)) {
                let invalid = |_| Fault::Proxy("the proxy's URL is not valid".into());
                config = config.proxy(Some(Proxy::new(proxy.trim()).map_err(invalid)?));
            }
        }
        Ok(config.build().into())
    }

    fn roots(&self) -> Result<RootCerts, Fault> {
        let (mut found, mut failure) = (Vec::new(), None);
        for path in &self.certificates {
            let (file, folder) =
                if path.is_dir() { (None, Some(&**path)) } else { (Some(&**path), None) };
            let loaded = load_certs_from_paths(file, folder);
            if loaded.certs.is_empty() {
                let cause = loaded.errors.first().map(|error| format!(": {error}"));
                let (path, cause) = (path.display(), cause.unwrap_or_default());
                failure.get_or_insert(format!("there is no certificate in `{path}`{cause}"));
            }
            found.extend(loaded.certs);
        }
        if found.is_empty() {
            if let Some(failure) = failure {
                return Err(Fault::Certificates(failure));
            }
            found = load_native_certs().certs;
        }
        // A bare container has no certificates, and gets Mozilla's.
        Ok(if found.is_empty() {
            RootCerts::WebPki
        } else {
            found.iter().map(|der| Certificate::from_der(der).to_owned()).into()
        })
    }
}

/// Whether `host` bypasses the proxy. As in curl and our install script, a name covers subdomains.
fn is_exempt(host: &str, no_proxy: &str) -> bool {
    let host = host.trim_matches(['[', ']', '.']);
    no_proxy.to_ascii_lowercase().split([',', ' ']).any(|entry| {
        let name = entry.trim_start_matches('*').trim_matches(['[', ']', '.']);
        match host.parse() {
            _ if entry == "*" => true,
            Ok(address) => in_range(address, name).unwrap_or(false),
            Err(_) => {
                host.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
        }
    })
}

fn in_range(address: IpAddr, range: &str) -> Option<bool> {
    let (base, bits) = range.split_once('/').unzip();
    let (difference, width) = match (address, base.unwrap_or(range).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(difference >= bits.map_or(Ok(width), str::parse).ok()?)
}

#[test]
fn no_proxy_covers_subdomains_and_ranges() {
    for (host, list, exempt) in [
        ("a.invalid", "*", true),
        ("a.invalid", "", false),
        ("a.invalid", "b.invalid, A.invalid", true),
        ("x.a.invalid", "a.invalid", true),
        ("a.invalid", ".a.invalid", true),
        ("xa.invalid", "a.invalid", false),
        ("127.0.0.1", "0.1", false),
        ("127.1.0.1", "127.0.0.0/8", true),
        ("127.1.0.1", "127.0.0.0/16", false),
        ("[::1]", "::1", true),
    ] {
        assert_eq!(is_exempt(host, list), exempt, "{host} in {list}");
    }
}
