//! Searching for skills: in a public index, and in the sources that are cached.

use std::collections::BTreeSet;

use loopx_manifests::skill_file;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::download::{Address, Fetcher, Network};
use crate::hosts::read_head;
use crate::source::cached_folders;
use crate::{Engine, Result, SourceError, SourceProblem};

/// The index that Vercel's `skills` asks.
pub const PUBLIC_INDEX: &str = "https://skills.sh";
const RESULTS: &str = "20";
const REPLY_LIMIT: u64 = 4 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    pub name: String,
    /// An address for `add`.
    pub source: String,
    /// Only the cache knows this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Only the index knows this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installs: Option<u64>,
}

/// What the index at `url` has for `text`, the most installed first.
pub fn search_index(
    engine: &Engine<'_>,
    network: &Network,
    url: &str,
    text: &str,
    owner: Option<&str>,
) -> Result<Vec<Hit>> {
    #[derive(Deserialize)]
    struct Reply {
        skills: Vec<Hit>,
    }
    let address = Address::parse(url).map_err(SourceError::from)?.child("api").child("search");
    let mut url = address.url().clone();
    url.query_pairs_mut()
        .extend_pairs([("q", text), ("limit", RESULTS)])
        .extend_pairs(owner.map(|it| ("owner", it)));
    let fetcher = Fetcher { network, observer: engine.observer };
    let reply = Address::parse(url.as_str()).and_then(|it| fetcher.index(&it, REPLY_LIMIT));
    let reply = serde_json::from_slice(&reply.map_err(SourceError::from)?);
    let Reply { mut skills } = reply.map_err(|error| SourceProblem::Malformed {
        file: address.to_string(),
        cause: format!("it is no list of skills: {error}"),
    })?;
    skills.sort_by_key(|it| std::cmp::Reverse(it.installs));
    Ok(skills)
}

/// The cached skills that have each word of `text` in their name or description. The cache has only
/// those that were listed or installed.
pub fn search_cache(engine: &Engine<'_>, text: &str, owner: Option<&str>) -> Result<Vec<Hit>> {
    let (text, mut seen, mut hits) = (text.to_lowercase(), BTreeSet::new(), Vec::new());
    for (from, folder) in cached_folders(engine)? {
        // The skills of a site are cached one by one.
        let source = from.split('#').next().unwrap_or_default();
        if owner
            .is_some_and(|owner| !source.split(['/', ':']).any(|it| it.eq_ignore_ascii_case(owner)))
        {
            continue;
        }
        let files = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        for file in files.filter(|it| it.file_name().eq_ignore_ascii_case(skill_file::FILE_NAME)) {
            let Some(file) = read_head(file.path()).ok().filter(|it| !it.is_internal()) else {
                continue;
            };
            let Some(name) = file.name else { continue };
            let known = format!("{name} {}", file.description.as_deref().unwrap_or_default())
                .to_lowercase();
            if seen.insert((source.to_owned(), name.clone()))
                && text.split_whitespace().all(|it| known.contains(it))
            {
                hits.push(Hit {
                    name,
                    source: source.into(),
                    description: file.description,
                    installs: None,
                });
            }
        }
    }
    Ok(hits)
}
