//! From an entry of the lock file of Vercel's `skills`, which anyone may have written, to a version
//! of its source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::lockfile::{Locked, Lockfile, SourceKind};
use loopx_manifests::vercel::Entry;
use loopx_manifests::{Digest, RelPath, SkillId};

use super::{Reason, hash};
use crate::ownership::origin;
use crate::place::Place;
use crate::place::upstream::{Upstream, Version};
use crate::source::{CommitLog, Source, Store};
use crate::tree::joined;
use crate::{Engine, Error, Result};

/// The most earlier versions of a skill that are unpacked and hashed.
const TRIES: usize = 30;
const WELL_KNOWN: &str = "/.well-known/";

pub(super) struct Request {
    locked: Locked,
    /// `locked` is in our lock file already, as after a colleague's import.
    is_ours: bool,
    hash: String,
}

pub(super) struct Resolved {
    pub(super) version: Version,
    /// The skill in its source, without our repairs.
    pub(super) folder: PathBuf,
    pub(super) hash: Option<Digest>,
    pub(super) is_ours: bool,
    pub(super) age: Age,
}

/// How the resolved version relates to the one that was installed, by their hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    /// It is the installed version, or no hash says otherwise.
    Same,
    /// It is the installed version, and the source has a newer one.
    Earlier,
    Other,
}

pub(super) fn request(
    place: &Place,
    entry: &Entry,
    ours: Option<&Locked>,
) -> Result<Request, Reason> {
    let hash = entry.hash.clone().unwrap_or_default();
    Ok(match ours {
        Some(ours) => Request { hash, ..Request::ours(ours) },
        None => Request { locked: translate(place, entry)?, is_ours: false, hash },
    })
}

impl Request {
    /// What Vercel's `skills` installed has none of the accepted edits, so `sync` adds those later.
    pub(super) fn ours(locked: &Locked) -> Self {
        Self {
            locked: Locked { patch: None, ..locked.clone() },
            is_ours: true,
            hash: String::new(),
        }
    }
}

fn translate(place: &Place, entry: &Entry) -> Result<Locked, Reason> {
    let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let url = given(&entry.source_url);
    let (kind, source) = match entry.source_type.as_str() {
        _ if entry.source.is_empty() => return Err("its `source` is empty".into()),
        "local" => {
            let path = Path::new(&entry.source);
            let real = loopx_platform::resolve(&joined(place.base(), path))
                .map_err(|error| error.to_string())?;
            let spelled = origin::spelled(&place.root, place.base(), &real, path.is_relative());
            (SourceKind::Folder, spelled)
        }
        // Else `owner/repo` would be taken for GitHub's.
        "gitlab" | "git" if url.is_none() && !entry.source.contains(':') => {
            return Err("it has no `sourceUrl`".into());
        }
        "github" | "gitlab" | "git" => {
            (SourceKind::Git, url.unwrap_or_else(|| entry.source.clone()))
        }
        // A personal entry has the URL of the skill's own file, and `source` is the site's host.
        "well-known" => {
            let is_site = |url: &String| {
                entry.hash.as_ref().is_some_and(|it| !it.is_empty()) || url.contains(WELL_KNOWN)
            };
            let url = url.filter(is_site).unwrap_or_else(|| format!("https://{}", entry.source));
            (SourceKind::Archive, url.split(WELL_KNOWN).next().unwrap_or_default().to_owned())
        }
        other => return Err(format!("loopx cannot fetch a source of the type `{other}`")),
    };
    let reference = given(&entry.reference).filter(|_| kind == SourceKind::Git);
    let skill_file =
        given(&entry.skill_path).map(|path| path.replace('\\', "/").parse::<RelPath>());
    let skill_file = skill_file.transpose().map_err(|error| format!("its `skillPath`: {error}"))?;
    let mut locked = Locked {
        copy: false,
        digest: None,
        excluded_hosts: BTreeSet::new(),
        hosts: BTreeSet::new(),
        kind,
        patch: None,
        path: skill_file.and_then(|file| file.as_str().rsplit_once('/')?.0.parse().ok()),
        reference: reference
            .map(|name| name.parse().map_err(|error| format!("its `ref`: {error}")))
            .transpose()?,
        revision: None,
        source,
    };
    if kind == SourceKind::Git {
        // Our spelling has no credentials, so those must come from git's helpers.
        let source = Source::of_locked(&locked, place.base()).map_err(|error| error.to_string())?;
        locked.source = source.to_string();
    }
    Ok(locked)
}

/// Resolves every request, and reaches each source once. Only an interrupt ends the whole run.
pub(super) fn all(
    engine: &Engine<'_>,
    place: &Place,
    store: &Store,
    requests: &BTreeMap<SkillId, Request>,
) -> Result<BTreeMap<SkillId, Result<Resolved, Reason>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (id, request) in requests {
        let Locked { kind, source, reference, revision, .. } = &request.locked;
        groups.entry((kind, source, reference, revision)).or_default().push((id, request));
    }
    let sources = Resolver {
        engine,
        place,
        store,
        upstream: Upstream::new(engine, store, place, &Lockfile::default()),
    };
    let mut resolved = BTreeMap::new();
    for group in groups.values() {
        match as_reason(sources.group(group))? {
            Ok(each) => resolved.extend(each),
            Err(reason) => {
                resolved.extend(group.iter().map(|(id, _)| ((*id).clone(), Err(reason.clone()))));
            }
        }
    }
    Ok(resolved)
}

fn as_reason<T>(result: Result<T>) -> Result<Result<T, Reason>> {
    match result {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        Err(Error::NotAsLocked { from, is_missing: true, .. }) => {
            Ok(Err(format!("`{from}` no longer has it")))
        }
        other => Ok(other.map_err(|error| error.to_string())),
    }
}

struct Resolver<'a> {
    engine: &'a Engine<'a>,
    place: &'a Place,
    store: &'a Store,
    upstream: Upstream<'a>,
}

impl Resolver<'_> {
    fn group(
        &self,
        group: &[(&SkillId, &Request)],
    ) -> Result<Vec<(SkillId, Result<Resolved, Reason>)>> {
        let first = &group[0].1.locked;
        let is_site = first.kind == SourceKind::Archive && !group[0].1.is_ours;
        let snapshot = if is_site {
            self.store.open(self.engine, &self.place.policy.admit(Source::site(&first.source)?)?)?
        } else {
            let source = self.place.policy.admit(Source::of_locked(first, self.place.base())?)?;
            self.store.get(self.engine, &source, first.revision.as_ref())?
        };
        let source = &snapshot.source;
        let pin = |request: &Request| Locked {
            source: if is_site { source.to_string() } else { request.locked.source.clone() },
            revision: snapshot.revision.clone().or(request.locked.revision.clone()),
            ..request.locked.clone()
        };
        let pinned: Vec<_> = group.iter().map(|(_, request)| pin(request)).collect();
        let entries: Vec<_> = group.iter().map(|(id, _)| *id).zip(&pinned).collect();
        // Where one skill spoils the reading of all, each is read alone.
        let mut versions = as_reason(self.upstream.locked(&entries))?.unwrap_or_default();
        let mut history = self.store.history(self.engine, source, snapshot.revision.as_ref())?;
        let mut each = Vec::new();
        for ((id, request), locked) in group.iter().zip(&pinned) {
            let version = versions.remove(id).map_or_else(|| self.version(id, locked), Ok);
            let resolved = version.and_then(|version| {
                let newest = Resolved::new(version, request)?;
                let Some(history) = history.as_mut().filter(|_| !request.is_ours) else {
                    return Ok(newest);
                };
                self.traced(id, request, history, newest)
            });
            each.push(((*id).clone(), as_reason(resolved)?));
        }
        Ok(each)
    }

    /// Their lock file names no commit, but its hash tells the one that was installed. Where the
    /// history cannot be had, `newest` has to do.
    fn traced(
        &self,
        id: &SkillId,
        request: &Request,
        history: &mut CommitLog<'_>,
        mut newest: Resolved,
    ) -> Result<Resolved> {
        let path = newest.version.locked.path.clone();
        let past = |history: &CommitLog<'_>| {
            as_reason(history.of(path.as_ref())).map(Result::unwrap_or_default)
        };
        // For a personal install from GitHub, they record git's id of the folder.
        let is_tree_id = request.hash.len() == 40;
        if is_tree_id && past(history)?.first().is_some_and(|now| now.tree != request.hash) {
            newest.age = Age::Other;
        }
        if newest.age == Age::Same {
            return Ok(newest);
        }
        drop(as_reason(history.deepen())?);
        let candidates = past(history)?.into_iter().skip(1);
        for past in candidates.filter(|past| !is_tree_id || past.tree == request.hash).take(TRIES) {
            let attempt = || {
                let locked = Locked {
                    digest: None,
                    revision: Some(past.commit.clone()),
                    ..newest.version.locked.clone()
                };
                Resolved::new(self.version(id, &locked)?, request)
            };
            if let Ok(found @ Resolved { age: Age::Same, .. }) = as_reason(attempt())? {
                return Ok(Resolved { age: Age::Earlier, ..found });
            }
        }
        Ok(newest)
    }

    fn version(&self, id: &SkillId, locked: &Locked) -> Result<Version> {
        let mut versions = self.upstream.locked(&[(id, locked)])?;
        Ok(versions.remove(id).expect("a skill that is missing is an error"))
    }
}

impl Resolved {
    fn new(version: Version, request: &Request) -> Result<Self> {
        let (folder, hash) =
            (loopx_platform::resolve(&version.folder)?, Digest::from_hex(&request.hash));
        let age = match hash {
            Some(hash) if hash::of(hash::files(&folder, true)?)? != hash => Age::Other,
            _ => Age::Same,
        };
        Ok(Self { version, folder, hash, is_ours: request.is_ours, age })
    }
}
