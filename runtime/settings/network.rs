//! The user's proxy and certificate settings.

use std::env;
use std::path::PathBuf;

use loopx_installer::fetch::Network;

use super::{Process, Variable};

pub(crate) fn settings(process: &Process) -> Network {
    let first = |variables: &[Variable]| variables.iter().find_map(|&it| process.text(it));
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
