//! The tags of a repository that are versions.

use loopx_manifests::{GitRef, Revision};
use semver::{Version, VersionReq};

use super::{TAGS, Tips};

/// The releases of a repository, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Releases(Vec<Release>);

#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub(crate) tag: GitRef,
    pub(crate) revision: Revision,
    version: Version,
    /// What stands before the version, as `tea-` does in `tea-v1.2.0`.
    series: String,
}

/// The series and the version in a tag such as `v1.2.3`, `1.2`, `v2` or `tea@1.0.0-rc.1`.
fn read(tag: &str) -> Option<(&str, Version)> {
    let tag = tag.strip_prefix(TAGS).unwrap_or(tag);
    let starts = tag.match_indices(['-', '_', '@', '/']).map(|(at, _)| at + 1);
    [0].into_iter().chain(starts).find_map(|start| {
        let rest = &tag[start..];
        let plain = rest.strip_prefix(['v', 'V']).unwrap_or(rest);
        let (numbers, more) = plain.split_at(plain.find(['-', '+']).unwrap_or(plain.len()));
        let numbers: Vec<u64> =
            numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        // A bare number is as likely a date or a build.
        if numbers.len() > 3 || numbers.len() == 1 && plain == rest {
            return None;
        }
        let [major, minor, patch] = [0, 1, 2].map(|index| numbers.get(index).unwrap_or(&0));
        Some((&tag[..start], format!("{major}.{minor}.{patch}{more}").parse().ok()?))
    })
}

impl Releases {
    pub(super) fn of(tips: &Tips) -> Self {
        let release = |(name, revision): (&String, &Revision)| {
            let tag = name.strip_prefix(TAGS)?;
            let (series, version) = read(tag)?;
            Some(Release {
                tag: tag.parse().ok()?,
                revision: revision.clone(),
                version,
                series: series.into(),
            })
        };
        let mut all: Vec<_> = tips.iter().filter_map(release).collect();
        // Of `v1` and `v1.0.0`, the shorter is often moved along.
        all.sort_by(|a, b| {
            a.version.cmp(&b.version).then(a.tag.as_str().len().cmp(&b.tag.as_str().len()))
        });
        Self(all)
    }

    pub(crate) fn newest_in(&self, range: &VersionReq) -> Option<&Release> {
        self.0.iter().rfind(|it| it.series.is_empty() && range.matches(&it.version))
    }

    /// The newest release whose commit is `revision`.
    pub(crate) fn at(&self, revision: &Revision) -> Option<&Release> {
        self.0.iter().rfind(|it| it.revision == *revision)
    }

    /// The newest release of the series of `tag`, if that is a later one on another commit. A
    /// pre-release follows only a pre-release.
    pub(crate) fn after(&self, tag: &GitRef, revision: Option<&Revision>) -> Option<&Release> {
        let (series, version) = read(tag.as_str())?;
        let may_follow = |it: &&Release| {
            it.series == series && (it.version.pre.is_empty() || !version.pre.is_empty())
        };
        let newest = self.0.iter().rfind(may_follow)?;
        (newest.version > version && Some(&newest.revision) != revision).then_some(newest)
    }
}

impl Release {
    /// The ref with which a skill that is at `old` moves on to this release: a range stays one.
    pub(crate) fn in_the_way_of(&self, old: &GitRef) -> GitRef {
        let operator = if old.as_str().starts_with('~') { '~' } else { '^' };
        let range = old.range().and_then(|_| format!("{operator}{}", self.version).parse().ok());
        range.unwrap_or(self.tag.clone())
    }
}

/// Whether `reference` is a range that every later version will be in.
pub(crate) fn is_open_ended(reference: &GitRef) -> bool {
    reference.range().is_some_and(|range| range.matches(&Version::new(u64::MAX, 0, 0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn releases(tags: &str) -> Releases {
        let tip = |(index, tag)| (format!("{TAGS}{tag}"), format!("{index:040}").parse().unwrap());
        Releases::of(&tags.split(' ').enumerate().map(tip).collect())
    }

    #[test]
    fn a_range_leads_to_its_newest_version_by_number() {
        let all = releases(
            "v1 v1.0.0 v1.2.0 1.9 v1.10.0 v1.11.0-rc.1 v2.0.0 tea-v1.99.0 20240105 0.3.1 0.4.0",
        );
        for (range, tag) in [
            ("^1.2", Some("v1.10.0")),
            ("^v1.2", Some("v1.10.0")),
            ("~1.2", Some("v1.2.0")),
            ("=1.0.0", Some("v1.0.0")),
            (">=1.2 <1.10", Some("1.9")),
            (">= 1.2, < 1.10", Some("1.9")),
            ("^1.11.0-rc.0", Some("v1.11.0-rc.1")),
            ("^0.3", Some("0.3.1")),
            ("1.*", Some("v1.10.0")),
            ("*", Some("v2.0.0")),
            ("^3", None),
        ] {
            let found = all.newest_in(&range.parse::<GitRef>().unwrap().range().unwrap());
            assert_eq!(found.map(|it| it.tag.as_str()), tag, "{range}");
        }
    }

    #[test]
    fn a_tag_is_followed_only_in_its_own_series() {
        let all = releases("v1.0.0 v1.1.0 v2.0.0-rc.1 tea@1.0.0 tea@3.0.0 2024.01.05 stable");
        let after = |tag: &str| all.after(&tag.parse().unwrap(), None).map(|it| it.tag.as_str());
        assert_eq!(after("tea@1.0.0"), Some("tea@3.0.0"));
        assert_eq!([after("tea@3.0.0"), after("stable"), after("2024.01.05")], [None; 3]);
    }
}
