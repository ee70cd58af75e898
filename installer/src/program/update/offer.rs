//! Where releases come from, and which one is on offer for this machine.

use std::env::consts::{ARCH, OS};

use loopx_manifests::{Digest, receipt};
use self_update::backends::manifest::parse_manifest;
use semver::Version;

use super::{Result, UpdateError};
use crate::download::{Address, Fetcher};

const INDEX: &str = "releases.json";
const INDEX_LIMIT: u64 = 4 << 20;

/// The settings that say where releases come from. An earlier one overrules a later one.
#[derive(Clone, Default)]
pub struct Settings {
    pub archive_url: Option<String>,
    pub archive_sha256: Option<String>,
    pub requested: receipt::Source,
    pub recorded: receipt::Source,
    pub stamped_repo: Option<String>,
    /// `None` for the latest release.
    pub tag: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Archive(Address, Digest),
    /// `version` picks one of the releases that the index lists.
    Index {
        address: Address,
        version: Option<String>,
        pinned: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Offer {
    /// `None` for an archive that was named directly, without an index.
    pub version: Option<String>,
    pub archive: Address,
    pub sha256: Digest,
    /// The release was asked for by name, so it is wanted even if it is older.
    pub pinned: bool,
}

impl Offer {
    /// Whether to install this over version `current`. `None` where only the download can tell.
    pub fn replaces(&self, current: &str) -> Option<bool> {
        let version = self.version.as_deref()?;
        Some(if self.pinned { version != current } else { is_later(version, current) })
    }
}

impl Source {
    pub fn choose(settings: &Settings) -> Result<Self> {
        if let Some(url) = &settings.archive_url {
            let address = Address::parse(url)?;
            let digest = digest_of(&address, settings.archive_sha256.as_deref())?;
            return Ok(Self::Archive(address, digest));
        }
        let tag = settings.tag.as_deref().map(str::trim).filter(|&tag| tag != "latest");
        if let Some(tag) = tag.filter(|tag| !is_name(&tag.replace('+', "-"))) {
            return Err(UpdateError::Setting(format!("`{tag}` is not a release tag")));
        }
        let version = tag.map(|tag| tag.strip_prefix('v').unwrap_or(tag).to_owned());
        let stamped = receipt::Source { repo: settings.stamped_repo.clone(), release_url: None };
        for named in [&settings.requested, &settings.recorded, &stamped] {
            let (folder, version) = match (&named.release_url, &named.repo) {
                (Some(url), _) => (Address::parse(url)?, version),
                (None, Some(repo)) => {
                    // A tag that is no version still names one release's folder.
                    let version = version.filter(|version| Version::parse(version).is_ok());
                    let tag = version.as_ref().map(|v| format!("v{v}")).or(tag.map(Into::into));
                    (on_github(repo.trim(), tag.as_deref())?, version)
                }
                (None, None) => continue,
            };
            return Ok(Self::Index {
                address: folder.child(INDEX),
                version,
                pinned: tag.is_some(),
            });
        }
        Err(UpdateError::NoSource)
    }

    pub fn address(&self) -> &Address {
        let (Self::Archive(address, _) | Self::Index { address, .. }) = self;
        address
    }

    /// Downloads the index, and no archive.
    pub fn offer(&self, fetcher: Fetcher<'_>) -> Result<Offer> {
        let (address, wanted, pinned) = match self.clone() {
            Self::Archive(archive, sha256) => {
                return Ok(Offer { version: None, archive, sha256, pinned: true });
            }
            Self::Index { address, version, pinned } => (address, version, pinned),
        };
        let index = fetcher.index(&address, INDEX_LIMIT)?;
        // With no base, links come back as written, for `follow` to resolve and judge.
        let releases =
            parse_manifest(String::from_utf8_lossy(&index).trim_start_matches('\u{feff}'), "")
                .map_err(|error| UpdateError::Index {
                    address: address.to_string(),
                    cause: error.to_string(),
                })?;
        let lacks = |wanted| UpdateError::NoRelease { address: address.to_string(), wanted };
        let release = releases
            .iter()
            .filter(|release| wanted.as_deref().is_none_or(|wanted| wanted == release.version()))
            .max_by_key(|release| {
                Version::parse(release.version()).ok().map(|v| (v.pre.is_empty(), v))
            })
            .ok_or_else(|| lacks(wanted.map_or("release".into(), |v| format!("release {v}"))))?;
        let stem = format!("loopx-{OS}-{ARCH}");
        let asset = release
            .assets()
            .iter()
            .find(|asset| matches!(asset.name().strip_prefix(&stem), Some(".tar.gz" | ".zip")))
            .ok_or_else(|| lacks(format!("build of {} for {OS} on {ARCH}", release.version())))?;
        let archive = address.follow(asset.download_url())?;
        let sha256 = digest_of(&archive, asset.digest())?;
        Ok(Offer { version: Some(release.version().into()), archive, sha256, pinned })
    }
}

pub(super) fn is_later(version: &str, than: &str) -> bool {
    self_update::version::bump_is_greater(than, version).unwrap_or(version != than)
}

fn digest_of(archive: &Address, text: Option<&str>) -> Result<Digest> {
    let text = text.unwrap_or_default().trim().to_ascii_lowercase();
    Digest::from_hex(text.strip_prefix("sha256:").unwrap_or(&text))
        .ok_or_else(|| UpdateError::NoDigest(archive.to_string()))
}

fn on_github(repo: &str, tag: Option<&str>) -> Result<Address> {
    if !repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
        // The message leaves `repo` out, since it may be a URL with a token.
        return Err(UpdateError::Setting("the repository must be given as `OWNER/NAME`".into()));
    }
    let release = tag.map_or("latest/download".into(), |tag| format!("download/{tag}"));
    Ok(Address::parse(&format!("https://github.com/{repo}/releases/{release}"))?)
}

fn is_name(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && text.chars().any(|c| c != '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(settings: &Settings) -> String {
        Source::choose(settings).map_or_else(|e| e.to_string(), |s| s.address().to_string())
    }

    #[test]
    fn each_source_overrules_the_one_before() {
        let mut settings = Settings::default();
        assert!(matches!(Source::choose(&settings), Err(UpdateError::NoSource)));
        settings.stamped_repo = Some("a/stamped".into());
        assert!(chosen(&settings).ends_with("/a/stamped/releases/latest/download/releases.json"));
        settings.recorded.release_url = Some("https://a.invalid/recorded/".into());
        assert_eq!(chosen(&settings), "https://a.invalid/recorded/releases.json");
        settings.requested.repo = Some("a/asked".into());
        for (tag, folder) in [("1.2.3", "v1.2.3"), ("v1.2.3", "v1.2.3"), ("nightly", "nightly")] {
            settings.tag = Some(tag.into());
            let end = format!("/a/asked/releases/download/{folder}/releases.json");
            assert!(chosen(&settings).ends_with(&end), "{tag}");
        }
        settings.requested.release_url = Some("https://a.invalid/asked".into());
        assert_eq!(chosen(&settings), "https://a.invalid/asked/releases.json");
        settings.archive_url = Some("https://a.invalid/one.zip".into());
        assert!(matches!(Source::choose(&settings), Err(UpdateError::NoDigest(_))));
        settings.archive_sha256 = Some("AB".repeat(32));
        assert_eq!(chosen(&settings), "https://a.invalid/one.zip");
    }

    #[test]
    fn a_name_cannot_lead_to_another_repository() {
        for (repo, tag) in [("a/b/c", "v1"), ("a/..", "v1"), ("a", "v1"), ("a/b", "../../x")] {
            let (stamped_repo, tag) = (Some(repo.into()), Some(tag.into()));
            let settings = Settings { stamped_repo, tag, ..Settings::default() };
            assert!(matches!(Source::choose(&settings), Err(UpdateError::Setting(_))), "{repo}");
        }
    }
}
