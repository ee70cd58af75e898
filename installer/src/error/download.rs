//! Why a download fails, and whether another attempt could end differently.

use std::io::{self, ErrorKind};

use loopx_manifests::Digest;

#[derive(Debug, thiserror::Error)]
#[error("cannot download {address}: {fault}")]
pub struct FetchError {
    /// The URL, without credentials.
    pub address: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Invalid(String),
    #[error("plain HTTP is allowed only on loopback")]
    Insecure,
    #[error("it is less secure than the address that led to it")]
    Downgrade,
    #[error("it redirects to {}: {}", .0.address, .0.fault)]
    Redirect(Box<FetchError>),
    #[error("it redirects too often")]
    RedirectLoop,
    #[error("the server answered with status {0}")]
    Status(u16),
    #[error("it is a web page, not the file")]
    WebPage,
    #[error("it is larger than {0} bytes")]
    TooLarge(u64),
    #[error("the download was cut short")]
    Cut,
    #[error("the server stopped answering")]
    TimedOut,
    #[error("the connection failed: {0}")]
    Connection(String),
    #[error("the secure connection failed: {0}")]
    Tls(String),
    #[error("{0}")]
    Certificates(String),
    #[error("{0}")]
    Proxy(String),
    #[error(transparent)]
    File(io::Error),
    #[error("its SHA-256 digest is {found}, and should be {expected}")]
    Digest { expected: Digest, found: Digest },
}

impl Fault {
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Cut
                | Self::TimedOut
                | Self::Connection(_)
                | Self::Status(408 | 429 | 500 | 502..=504)
        )
    }

    pub(crate) fn in_body(error: io::Error) -> Self {
        match Self::from(ureq::Error::from(error)) {
            Self::Connection(_) => Self::Cut,
            fault => fault,
        }
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error;
        match error {
            Error::Timeout(_) => Self::TimedOut,
            Error::Rustls(cause) => Self::Tls(cause.to_string()),
            Error::Tls(cause) => Self::Tls(cause.into()),
            Error::Io(cause) => match cause.get_ref() {
                Some(inner) if inner.is::<rustls::Error>() => Self::Tls(inner.to_string()),
                _ if cause.kind() == ErrorKind::TimedOut => Self::TimedOut,
                _ => Self::Connection(cause.to_string()),
            },
            Error::ConnectProxyFailed(cause) => Self::Proxy(format!("the proxy refused: {cause}")),
            // These would repeat the URL, credentials and all.
            Error::BadUri(_) | Error::Http(_) => Self::Invalid("it is not a valid URL".into()),
            other => Self::Connection(other.to_string()),
        }
    }
}
