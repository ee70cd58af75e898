//! The user's proxy and certificate settings, and the way out of a failed download.

use std::env;
use std::path::PathBuf;

use loopx_installer::fetch::{Fault, FetchError, Network};

use super::failure::{Code, Failure};
use super::hints::Hints;
use crate::process::{Process, Variable};

pub(super) fn settings(process: &Process) -> Network {
    let first = |variables: &[Variable]| {
        let value = variables.iter().find_map(|&variable| process.variable(variable))?;
        Some(value.to_string_lossy().into_owned())
    };
    let files = [Variable::CurlCaBundle, Variable::SslCertFile]
        .into_iter()
        .filter_map(|variable| process.variable(variable).map(PathBuf::from));
    let folders = process.variable(Variable::SslCertDir).into_iter().flat_map(env::split_paths);
    Network {
        proxy: first(&[
            Variable::HttpsProxyLower,
            Variable::HttpsProxy,
            Variable::AllProxyLower,
            Variable::AllProxy,
        ]),
        no_proxy: first(&[Variable::NoProxyLower, Variable::NoProxy]).unwrap_or_default(),
        certificates: files.chain(folders).collect(),
        ..Network::default()
    }
}

pub(super) fn explain(hints: Hints<'_>, error: &FetchError) -> Failure {
    let failure = Failure::new(Code::DownloadFailed, error);
    match &error.fault {
        Fault::Digest { .. } => Failure::new(Code::DigestMismatch, error).try_running(
            "nothing was installed; if the release was being published just now, try again",
            hints.again(&[]),
        ),
        Fault::Invalid(_) | Fault::Insecure | Fault::Downgrade | Fault::Redirect(_) => {
            Failure::new(Code::InvalidUrl, error).advise("use an `https://` or `file://` address")
        }
        Fault::Tls(_) | Fault::Certificates(_) => failure.advise(
            "`SSL_CERT_FILE`, `SSL_CERT_DIR` and `CURL_CA_BUNDLE` name the certificates to trust",
        ),
        Fault::Proxy(_) => failure.advise("check `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`"),
        Fault::WebPage => {
            failure.advise("check the address, and whether this network wants a sign-in")
        }
        fault if fault.is_transient() => {
            failure.try_running("check the network and any proxy, then try again", hints.again(&[]))
        }
        _ => failure.advise("check the address, and that the release exists"),
    }
}
