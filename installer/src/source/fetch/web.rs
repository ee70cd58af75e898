//! Downloading a source's files, with a login from git where the server asks for one.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Mutex, PoisonError};

use super::cache::FOLDER;
use super::git::{self, Login};
use crate::download::{self, Address, Fault, FetchError, Fetcher, Network, archive};
use crate::source::address::{GITHUB, GITHUB_FILES, scrub};
use crate::{Engine, Error, Obstacle, Result, SourceError};

/// The login that each server has accepted in this run, by the server's URL.
static LOGINS: Mutex<BTreeMap<String, Login>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub(in crate::source) struct Web<'a> {
    pub(in crate::source) engine: &'a Engine<'a>,
    pub(in crate::source) network: &'a Network,
}

impl Web<'_> {
    /// [`Self::get_any`], for a file that is never a web page.
    pub(in crate::source) fn get(self, address: &Address, limit: u64) -> Result<File> {
        let mut file = self.get_any(address, limit)?;
        if download::is_web_page(&archive::start_of(&mut file)?) {
            let error = FetchError { address: address.to_string(), fault: Fault::WebPage };
            return Err(SourceError::from(error).into());
        }
        Ok(file)
    }

    /// Downloads into a file that is gone once it is closed.
    pub(super) fn get_any(self, address: &Address, limit: u64) -> Result<File> {
        let folder =
            self.engine.data_dir.ok_or_else(|| Obstacle::NoCache.at(address))?.join(FOLDER);
        self.engine.create_folders(&folder, &mut Vec::new())?;
        let (fetcher, mut reason) =
            (Fetcher { network: self.network, observer: self.engine.observer }, None);
        let mut get = |login: Option<&Login>| {
            let address =
                login.map_or(address.clone(), |it| address.with_login(&it.user, &it.password));
            fetcher.to_file(&address, limit, &folder, &mut reason)
        };
        let logins = || LOGINS.lock().unwrap_or_else(PoisonError::into_inner);
        let (server, has_own) =
            (address.url().origin().ascii_serialization(), address.authorization().is_some());
        let mut login = logins().get(&server).filter(|_| !has_own).cloned();
        let mut result = get(login.as_ref());
        if !has_own
            && login.is_none()
            && result.as_ref().is_err_and(|error| wants_login(address, error))
        {
            login = git::login_for(self.engine, &login_url(address));
            if let Some(login) = &login {
                result = get(Some(login));
                logins().extend(result.is_ok().then(|| (server, login.clone())));
            }
        }
        result.map_err(|error| match (error.fault, reason) {
            (Fault::File(cause), _) if address.file().is_none() => Error::from(cause),
            (Fault::Status(status @ (401 | 403)), Some(said)) if !said.trim().is_empty() => {
                let (url, password) = (address.url(), login.as_ref().map(|it| &*it.password));
                let own = url.password().unwrap_or(url.username());
                let decoded = percent_encoding::percent_decode_str(own).decode_utf8_lossy();
                let in_query = url
                    .query()
                    .into_iter()
                    .flat_map(|query| query.split(['&', '=']))
                    .filter(|it| it.len() > 7);
                let said =
                    scrub(&said, password.into_iter().chain([own, &decoded]).chain(in_query));
                Obstacle::LoginRefused(format!("status {status}; the server says: {said}"))
                    .at(address)
                    .into()
            }
            (fault, _) => SourceError::from(FetchError { fault, ..error }).into(),
        })
    }
}

fn is_on_github(address: &Address) -> bool {
    let url = address.url();
    url.scheme() == "https"
        && url.port().is_none()
        && url.host_str().is_some_and(|host| host == GITHUB || GITHUB_FILES.contains(&host))
}

/// GitHub answers for a private file as for one that is missing.
fn wants_login(address: &Address, error: &FetchError) -> bool {
    matches!(error.fault, Fault::Status(401 | 403))
        || matches!(error.fault, Fault::Status(404)) && is_on_github(address)
}

/// The URL under which git knows the login for `address`.
fn login_url(address: &Address) -> String {
    if is_on_github(address) {
        format!("https://{GITHUB}{}", address.url().path())
    } else {
        address.to_string()
    }
}
