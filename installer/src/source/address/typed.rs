//! Reading an address as people paste it from a pack's README.

use std::path::Path;

use loopx_manifests::RelPath;
use loopx_manifests::lockfile::SourceKind;
use percent_encoding::percent_decode_str;

use super::remote::FORGES;
use super::{ARCHIVES, Location, Remote, Source, archive_stem, invalid, pages, stem};
use crate::SourceError;
use crate::tree::walk::is_skill_file;

pub(super) fn read(path: &Path, github: &str) -> Result<Source, SourceError> {
    let is_path = |text: &&str| {
        // `skills/team/tea` is a mistyped folder where `skills` is one.
        let starts_here = text.matches('/').count() > 1
            && text.split('/').next().is_some_and(|first| Path::new(first).is_dir());
        path.symlink_metadata().is_ok()
            || !is_url(text)
                && (starts_here || stem(text, &ARCHIVES).is_some() && !is_on_forge(text))
    };
    if let Some(text) = path.to_str().filter(|text| !is_path(text))
        && let Some(source) =
            prefixed(text, github).transpose().or(remote(text, github).transpose())
    {
        return source;
    }
    let is_archive = archive_stem(&path.to_string_lossy()).is_some() && !path.is_dir();
    let kind = if is_archive { SourceKind::Archive } else { SourceKind::Folder };
    Ok(Source { kind, ..Source::folder(path)? })
}

/// `github:…` and `gitlab:…`. To git, those name a server of the user's SSH settings, which is
/// tried second.
fn prefixed(text: &str, github: &str) -> Result<Option<Source>, SourceError> {
    let source = match text.split_once(':') {
        Some(("github", rest)) if !is_url(rest) => remote(rest, github)?,
        Some(("gitlab", rest)) if !rest.starts_with(['/', ':']) => {
            remote(&format!("gitlab.com/{rest}"), github)?
        }
        _ => None,
    };
    let is_plain = |source: &Source| source.kind == SourceKind::Git && source.within.is_none();
    Ok(source.map(|mut source| {
        let over_ssh = Remote::parse(text.split('#').next().unwrap_or(text)).ok();
        source.otherwise.extend(over_ssh.filter(|_| is_plain(&source)).map(Location::Repository));
        source
    }))
}

/// A URL or a shorthand. `None` where `text` is neither.
pub(super) fn remote(text: &str, github: &str) -> Result<Option<Source>, SourceError> {
    if is_on_forge(text) {
        return remote(&format!("https://{text}"), github);
    }
    let (body, fragment) = text.split_once('#').map_or((text, None), |(body, it)| (body, Some(it)));
    let is_web = ["https://", "http://", "file:"].iter().any(|scheme| {
        body.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    });
    // What follows a `#` in a password would be read as a ref, and printed.
    let has_no_path = body.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
    let after_at = fragment.and_then(|it| it.rsplit_once('@')).map(|(_, rest)| rest);
    let is_broken = || is_web && url::Url::parse(body).is_err();
    if after_at.is_some_and(|rest| has_no_path || is_url(body) && rest.contains('/') || is_broken())
    {
        return Err(invalid(text, "write a `#` in its password as `%23`"));
    }
    let source = if is_web {
        pages::read(body, github)?
    } else if is_url(body) {
        Source::at(Location::Repository(Remote::parse(body)?))
    } else {
        let Some(source) = shorthand(body, github)? else { return Ok(None) };
        source
    };
    match fragment.filter(|fragment| !fragment.is_empty()) {
        Some(fragment) => with_fragment(source, fragment).map_err(|cause| invalid(text, cause)),
        None => Ok(source),
    }
    .map(Some)
}

/// Applies `#REF` or `#REF@SKILL`.
fn with_fragment(mut source: Source, fragment: &str) -> Result<Source, &'static str> {
    // A browser's address may end in a place on that page.
    let is_page = |it: &Remote| it.page.is_some() || it.is_on_forge() && fragment == "readme";
    if source.remark.is_some()
        || matches!(&source.location, Location::Repository(it) if is_page(it))
    {
        let unused = "the part after `#` is taken for a place on the web page, not for a ref";
        source.remark = Some(source.remark.map_or(unused.into(), |it| format!("{it}; {unused}")));
        return Ok(source);
    }
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (reference, skill) = fragment.split_once('@').unwrap_or((fragment, ""));
    if !reference.is_empty() {
        if !source.narrow_to(SourceKind::Git) {
            return Err("a `#` names a branch or a tag, which only a git repository has");
        }
        if source.names_ref() {
            return Err("it names one ref in its path and another after `#`; leave one out");
        }
        let reference = decoded(reference).parse();
        source.reference =
            Some(reference.map_err(|_| "what follows its `#` is no branch, tag or commit")?);
    }
    if !skill.is_empty() && source.skill.replace(decoded(skill)).is_some() {
        return Err("it has `@` twice; name more skills with `--skill`");
    }
    Ok(source)
}

/// By git's rule: a colon before the first slash. One letter there is a drive.
fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(head, _)| head.len() > 1 && !head.contains(['/', '\\']))
}

/// Whether `text` is a well-known server's URL without its `https://`.
fn is_on_forge(text: &str) -> bool {
    text.split_once('/').is_some_and(|(host, _)| FORGES.contains(&host.trim_start_matches("www.")))
}

/// `owner/repo`, `owner/repo@skill` or `owner/repo/folder`.
fn shorthand(text: &str, github: &str) -> Result<Option<Source>, SourceError> {
    let Some((owner, rest)) = text.split_once('/') else { return Ok(None) };
    let (repo, tail) = rest.split_at(rest.find(['/', '@']).unwrap_or(rest.len()));
    let is_made_of = |name: &str, more: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    if !owner.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !is_made_of(owner, "-_")
        || !is_made_of(repo, "-_.")
        || repo.trim_matches('.').is_empty()
        || is_skill_file(repo)
    {
        return Ok(None);
    }
    let remote = Remote::parse(&format!("https://{github}/{owner}/{repo}"))?;
    let mut source = Source::at(Location::Repository(remote));
    match tail.strip_prefix('@') {
        Some("") => return Err(invalid(text, "no skill's name follows its `@`")),
        Some(skill) => source.skill = Some(skill.into()),
        None => source.within = folder_in(tail).map_err(|cause| invalid(text, cause))?,
    }
    Ok(Some(source))
}

/// A folder of a source, as people write it. `None` is the source's top.
pub(in crate::source) fn folder_in(text: &str) -> Result<Option<RelPath>, &'static str> {
    let mut parts: Vec<_> = text.split(['/', '\\']).filter(|it| !["", "."].contains(it)).collect();
    parts.pop_if(|last| is_skill_file(last));
    let folder = (!parts.is_empty()).then(|| parts.join("/").parse()).transpose();
    folder.map_err(|_| "the folder that it names is not inside the source")
}
