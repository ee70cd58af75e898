//! Which origins the operator lets the reader open.

use crate::{Code, Result, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origins {
    /// Every HTTPS origin that has a name, but those of this machine.
    Public,
    Listed(Vec<Target>),
}

impl Origins {
    /// Only an absent setting means `*`. A blank one is an error, so that no mistake allows more.
    pub fn parse(setting: Option<&str>) -> Result<Self> {
        let setting = setting.unwrap_or("*").trim();
        if setting == "*" {
            return Ok(Self::Public);
        }
        let origin = |(index, item): (usize, &str)| {
            let is_bare = |origin: &Target| {
                !item.contains(['?', '#'])
                    && !origin.requested().contains('*')
                    && origin.requested().matches('/').count() == 3
                    && origin.requested().ends_with('/')
            };
            item.trim().parse().ok().filter(is_bare).ok_or_else(|| {
                Code::SourceReaderNotConfigured.because(format!(
                    "Item {} of `LOOPX_EGO_READ_ORIGINS` is no HTTPS origin. Set it to `*` alone, \
                     or to a list such as `https://example.com,https://x.com`.",
                    index + 1
                ))
            })
        };
        setting.split(',').enumerate().map(origin).collect::<Result<_>>().map(Self::Listed)
    }

    pub fn admit(&self, target: &Target) -> Result<()> {
        let is_allowed = match self {
            Self::Public => !target.is_local_or_literal(),
            Self::Listed(origins) => origins.iter().any(|origin| origin.is_same_origin(target)),
        };
        if is_allowed { Ok(()) } else { Err(Code::SourceOriginNotAuthorized.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::Origins;

    #[test]
    fn the_normalised_host_is_judged() {
        let list = Some(" https://A.test:443/ , https://127.0.0.1,https://localhost");
        for (url, by_default, by_list) in [
            ("https://a.test/x", true, true),
            ("https://%61.test", true, true),
            ("https://www.a.test", true, false),
            ("https://a.test.b.test", true, false),
            ("https://a.test.", true, false),
            ("https://notlocalhost", true, false),
            ("https://0x7f.1", false, true),
            ("https://2130706433", false, true),
            ("https://192.0.2.1", false, false),
            ("https://[::1]", false, false),
            ("https://LOCALHOST", false, true),
            ("https://app.localhost.", false, false),
        ] {
            let admits =
                |setting| Origins::parse(setting).unwrap().admit(&url.parse().unwrap()).is_ok();
            assert_eq!(
                [None, Some("*"), list].map(admits),
                [by_default, by_default, by_list],
                "{url}"
            );
        }
    }

    #[test]
    fn a_faulty_setting_allows_nothing() {
        for setting in [
            "",
            " ",
            "all",
            "*,https://a.test",
            "https://a.test,",
            "https://*.a.test",
            "https://%2a.a.test",
            "a.test",
            "http://a.test",
            "https://a.test/x",
            "https://a.test/x/",
            "https://a.test?",
            "https://a.test/#",
            "https://a.test:8443",
        ] {
            assert!(Origins::parse(Some(setting)).is_err(), "{setting}");
        }
    }
}
