//! What a web address stands for: a repository's page, a file to download, or a site.

use percent_encoding::percent_decode_str;
use url::Url;

use super::remote::{FORGES, Page};
use super::typed::folder_in;
use super::{
    ARCHIVES, GITHUB, INDEX_FOLDERS, Location, Remote, Source, archive_stem, indexes_of, invalid,
    stem,
};
use crate::download::Address;
use crate::tree::walk::is_skill_file;
use crate::{Obstacle, SourceError};

/// The servers from which GitHub hands out files.
pub(in crate::source) const GITHUB_FILES: [&str; 3] =
    ["raw.githubusercontent.com", "objects.githubusercontent.com", "codeload.github.com"];

/// `text` is an `https:`, `http:` or `file:` URL without its `#` part.
pub(super) fn read(text: &str, github: &str) -> Result<Source, SourceError> {
    let mut url = Url::parse(text).map_err(|_| invalid(text, "it is not a valid URL"))?;
    if url.host_str() == Some("www.github.com") {
        url.set_host(Some(GITHUB)).map_err(|_| invalid(text, "it is not a valid URL"))?;
    }
    // What follows a `/` in a password is read as the path, and would be printed.
    if url.port().is_some()
        && url.path().contains('@')
        && url.password().is_none()
        && stem(url.path(), &ARCHIVES).is_none()
    {
        return Err(invalid(text, "write a `/` or `@` in its password or path as `%2F` or `%40`"));
    }
    let host = url.host_str().unwrap_or_default();
    let is_github =
        [GITHUB, github].contains(&&url[url::Position::BeforeHost..url::Position::AfterPort]);
    let parts: Vec<_> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    let download = || Ok(Source::at(Location::Download(Address::parse(url.as_str())?)));
    let marker = |name| parts.iter().position(|part| *part == name).filter(|_| !host.is_empty());
    let page = |repository, page| on_page(&url, repository, page, text);

    if stem(url.path(), &ARCHIVES).is_some() || GITHUB_FILES.contains(&host) {
        return download();
    }
    match (&parts[..], marker("-"), marker("_git")) {
        (
            [_, _, "archive" | "raw", ..]
            | [_, _, "releases", "download", ..]
            | [_, _, "releases", "latest", "download", ..],
            ..,
        ) if is_github => download(),
        ([owner, repo], ..) if is_github && url.username().is_empty() && repo.contains('@') => {
            let cause = "`@NAME` can only follow `owner/repo`; after a URL, pass `--skill NAME`";
            Err(Obstacle::Address(cause).at(format!("https://{host}/{owner}/{repo}")))
        }
        ([_, _, tail @ ..], ..) if is_github => page(&parts[..2], tail),
        _ if is_github => {
            Err(invalid(text, "on GitHub, name a repository, a folder (`tree/…`) or a `SKILL.md`"))
        }
        (_, Some(at), _) if matches!(parts.get(at + 1), Some(&("archive" | "raw"))) => download(),
        (_, Some(at @ 1..), _) if at + 1 < parts.len() => page(&parts[..at], &parts[at + 1..]),
        (_, _, Some(at)) if at + 1 < parts.len() => on_azure(&url, &parts, at + 2, text),
        ([.., last], ..) if is_skill_file(last) => download(),
        _ => match marker(".well-known")
            .filter(|at| parts.get(at + 1).is_some_and(|it| INDEX_FOLDERS.contains(it)))
        {
            Some(at) => in_index(&url, &parts, at + 2),
            None => unmarked(&url, text),
        },
    }
}

/// `url` with `parts` as its path.
fn with_path(url: &Url, parts: &[&str]) -> Url {
    let mut url = url.clone();
    url.set_path(&parts.join("/"));
    url
}

fn repository_at(url: &Url, parts: &[&str]) -> Result<Remote, SourceError> {
    let mut url = with_path(url, parts);
    url.set_query(None);
    Remote::parse(url.as_str())
}

const UNUSED_QUERY: &str = "the part after `?` only changes the web page, and is not used";

/// A page of a repository on GitHub or GitLab. `tail` follows the repository's own path.
fn on_page(
    url: &Url,
    repository: &[&str],
    tail: &[&str],
    text: &str,
) -> Result<Source, SourceError> {
    let mut remote = repository_at(url, repository)?;
    let whole = || {
        Some(format!(
            "`{}` names no folder of skills, so the whole repository is read",
            tail.join("/")
        ))
    };
    let (path, has_folder, remark) = match tail {
        [] => (None, false, None),
        ["tree" | "blob", folder @ .., file] if is_skill_file(file) => (Some(folder), true, None),
        ["tree" | "commit" | "tags", folder @ ..] | ["releases", "tag", folder @ ..]
            if !folder.is_empty() =>
        {
            (Some(folder), true, None)
        }
        ["blob", path @ ..] if !path.is_empty() => (Some(path), false, whole()),
        _ => (None, false, whole()),
    };
    if let Some(path) = path {
        let joined = path.join("/");
        let path = percent_decode_str(&joined).decode_utf8().ok().and_then(|it| it.parse().ok());
        let path = path.ok_or_else(|| invalid(text, "it names no branch, tag or commit"))?;
        remote.page = Some(Page { path, has_folder });
    }
    // GitLab adds whether the ref is a branch or a tag.
    let has_query = url.query_pairs().any(|(key, _)| key != "ref_type");
    let remark = remark.or(has_query.then(|| UNUSED_QUERY.into()));
    Ok(Source { remark, ..Source::at(Location::Repository(remote)) })
}

/// `…/_git/REPO?path=/FOLDER&version=GBbranch`. The repository's path is `parts[..end]`.
fn on_azure(url: &Url, parts: &[&str], end: usize, text: &str) -> Result<Source, SourceError> {
    let mut source = Source::at(Location::Repository(repository_at(url, &parts[..end])?));
    for (key, value) in url.query_pairs() {
        match &*key {
            "path" => source.within = folder_in(&value).map_err(|cause| invalid(text, cause))?,
            "version" => {
                let name = ["GB", "GT", "GC"]
                    .iter()
                    .find_map(|kind| value.strip_prefix(kind)?.parse().ok());
                let cause = "its `version` is none of `GBbranch`, `GTtag` and `GCcommit`";
                source.reference = Some(name.ok_or_else(|| invalid(text, cause))?);
            }
            _ => {
                source.remark =
                    Some("of the part after `?`, only `path` and `version` are used".into())
            }
        }
    }
    if end < parts.len() {
        let tail = parts[end..].join("/");
        source.remark = Some(format!("`{tail}` names no folder of skills, and is not used"));
    }
    Ok(source)
}

/// An address in the folder of a site's index, which is `parts[..end]`.
fn in_index(url: &Url, parts: &[&str], end: usize) -> Result<Source, SourceError> {
    let index = Address::parse(with_path(url, &parts[..end]).as_str())?.child("index.json");
    Ok(match parts[end..] {
        [] | ["index.json"] => Source::at(Location::Index(index)),
        [name] if archive_stem(name).is_none() => {
            Source { skill: Some(name.into()), ..Source::at(Location::Index(index)) }
        }
        _ => Source::at(Location::Download(Address::parse(url.as_str())?)),
    })
}

/// A URL that says nothing of what it is. A repository comes first, as it always has.
fn unmarked(url: &Url, text: &str) -> Result<Source, SourceError> {
    let (repository, path) =
        (Remote::parse(text).map(Location::Repository), url.path().trim_end_matches('/'));
    let is_file = archive_stem(path).is_some();
    let is_only_git = stem(path, &[".git"]).is_some()
        || !is_file && url.host_str().is_none_or(|host| FORGES.contains(&host));
    let address = Address::parse(text).ok().filter(|_| !is_only_git);
    let Some(address) = address else { return repository.map(Source::at) };
    let indexes = indexes_of(&address).into_iter().filter(|_| !is_file);
    let download = (!path.is_empty()).then_some(Location::Download(address));
    let mut all: Vec<_> = repository.into_iter().chain(indexes).chain(download).collect();
    let first = all.remove(0);
    Ok(Source { otherwise: all, ..Source::at(first) })
}
