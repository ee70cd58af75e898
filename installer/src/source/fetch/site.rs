//! A site that lists its skills in `.well-known`, in version 0.2 or 0.1 of that draft.
//!
//! Each skill is fetched by itself, and has a revision of its own: the digest that the index gives
//! for it, or in version 0.1 a digest of its files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use loopx_manifests::{Digest, Hasher, RelPath, Revision, SkillId, skill_file};
use serde_json::Value;

use super::archive::SourceFile;
use super::cache::{Cache, Held, Layout, NEWEST, Tips};
use super::entries::{Entries, Gap, Kind, is_absolute};
use super::portion::Want;
use super::unpack::{BYTES, TOO_LARGE, Unpacking};
use super::web::Web;
use crate::download::Address;
use crate::download::archive::SIZE_LIMIT;
use crate::tree::read_stored;
use crate::{Obstacle, Result, SourceProblem};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const INDEX_LIMIT: u64 = 16 << 20;
/// The most files that one skill of version 0.1 may list. Each takes a request.
const FILES: usize = 1000;

#[derive(Clone, Copy)]
pub(in crate::source) struct Site<'a> {
    pub(in crate::source) web: Web<'a>,
    /// The URL of the index.
    pub(in crate::source) address: &'a Address,
    pub(in crate::source) offline: bool,
}

#[derive(Debug, Default)]
pub(in crate::source) struct Index {
    pub(in crate::source) skills: BTreeMap<SkillId, Listed>,
    /// The entries that cannot be used: the name of each, and why.
    pub(in crate::source) unusable: Vec<(String, String)>,
}

#[derive(Debug)]
pub(in crate::source) struct Listed {
    pub(in crate::source) description: Option<String>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    One { address: Address, digest: Digest, is_skill_file: bool },
    Files(Vec<RelPath>),
}

impl Site<'_> {
    /// The index as it is now; offline, as it was last seen.
    pub(in crate::source) fn index(self) -> Result<Index> {
        let cache = Cache::of(self.web.engine, self.address)?;
        let (saved, mut bytes) = (cache.folder.join("index"), Vec::new());
        if self.offline {
            bytes = read_stored(&saved).map_err(|_| Obstacle::NotCached.at(self.address))?;
        } else {
            self.web.get(self.address, INDEX_LIMIT)?.read_to_end(&mut bytes)?;
        }
        let malformed =
            |cause: String| SourceProblem::Malformed { file: self.address.to_string(), cause };
        let text =
            loopx_manifests::text_of(&bytes).map_err(|error| malformed(error.to_string()))?;
        let json: Value = serde_json::from_str(&text)
            .map_err(|error| malformed(format!("it is not JSON: {error}")))?;
        let index = Index::read(&json, self.address).map_err(malformed)?;
        if !self.offline {
            let _lock = cache.lock()?;
            cache.write(&saved, &json)?;
        }
        Ok(index)
    }

    fn cache(&self, id: &SkillId) -> Result<Cache<'_>> {
        Cache::of(self.web.engine, format_args!("{}#{id}", self.address))
    }

    /// The skill `id` at `revision`, if the cache has it.
    pub(in crate::source) fn cached(self, id: &SkillId, revision: &Revision) -> Option<Held> {
        self.cache(id).ok()?.find(revision, &Want::all())
    }

    /// The skill `id`, as the index lists it.
    pub(in crate::source) fn fetch(self, id: &SkillId, listed: &Listed) -> Result<Held> {
        let cache = self.cache(id)?;
        let known = match &listed.content {
            Content::One { digest, .. } => Some((*digest).into()),
            Content::Files(_) => cache.tips().remove(NEWEST).filter(|_| self.offline),
        };
        match known.and_then(|revision| cache.find(&revision, &Want::all())) {
            Some(held) => return Ok(held),
            None if self.offline => return Err(Obstacle::NotCached.at(self.address).into()),
            None => {}
        }
        match &listed.content {
            Content::One { address, digest, is_skill_file } => {
                let file = SourceFile::new(self.web.get(address, SIZE_LIMIT)?, *is_skill_file)?;
                file.check(Some((*digest).into()), &address.to_string())?;
                let _lock = cache.lock()?;
                cache.publish(&(*digest).into(), &Want::all(), |top| {
                    let layout = file.unpack(&cache, top)?;
                    // The draft demands this.
                    match layout.gaps.iter().find(|(_, gap)| **gap == Gap::LinkLeaves) {
                        Some((name, gap)) => {
                            Err(Obstacle::Entry { name: name.clone(), why: gap.why() }
                                .at(address)
                                .into())
                        }
                        None => Ok(layout),
                    }
                })
            }
            Content::Files(files) => self.fetch_files(&cache, id, files),
        }
    }

    /// Version 0.1 has no digests, so the files are fetched before their revision is known.
    fn fetch_files(self, cache: &Cache<'_>, id: &SkillId, files: &[RelPath]) -> Result<Held> {
        let (_lock, disk) = (cache.lock()?, self.web.engine.disk);
        let fetched = cache.folder.join("fetched");
        cache.remove(&fetched)?;
        disk.apply(loopx_platform::Op::CreateDir(&fetched))?;
        let written = self.write_files(id, files, &fetched).and_then(|(revision, layout)| {
            let held = cache.publish(&revision, &Want::all(), |top| {
                cache.remove(top)?;
                cache.engine.rename(&fetched, top)?;
                Ok(layout)
            })?;
            cache.remember(Tips::from([(NEWEST.into(), revision)]))?;
            Ok(held)
        });
        cache.remove(&fetched)?;
        written
    }

    fn write_files(
        self,
        id: &SkillId,
        files: &[RelPath],
        top: &Path,
    ) -> Result<(Revision, Layout)> {
        let blocked = |obstacle: Obstacle| obstacle.at(self.address);
        let mut entries = Entries::new();
        for (content, path) in files.iter().enumerate() {
            let added = entries.add(path.as_str(), Kind::File { content, executable: false });
            added.map_err(|why| blocked(Obstacle::Entry { name: format!("{id}/{path}"), why }))?;
        }
        let plan = Unpacking::of(&entries, &Want::all()).map_err(blocked)?;
        let folder = self.address.follow(id.as_str()).map_err(crate::SourceError::from)?;
        let (mut writer, mut hasher, mut bytes) =
            (plan.begin(self.web.engine.disk, top)?, Hasher::default(), 0);
        for (content, path) in files.iter().enumerate() {
            let address =
                path.as_str().split('/').fold(folder.clone(), |folder, name| folder.child(name));
            // A skill may well ship a web page, but a site's stand-in for a missing file is none of its.
            let is_text = path
                .as_str()
                .rsplit_once('.')
                .is_some_and(|(_, it)| ["md", "py", "sh", "js", "json"].contains(&it));
            let get = if is_text { Web::get } else { Web::get_any };
            let file = SourceFile::new(get(self.web, &address, SIZE_LIMIT)?, false)?;
            hasher.update(path.as_str()).update("\0").update(file.digest.as_bytes());
            writer.write(content, |to| file.copy_to(to).map(|size| bytes += size))?;
            if bytes > BYTES {
                return Err(blocked(TOO_LARGE).into());
            }
        }
        Ok((hasher.finish().into(), writer.finish()))
    }
}

impl Index {
    /// One odd entry leaves the others usable.
    fn read(json: &Value, address: &Address) -> Result<Self, String> {
        let has_digests = match json.get("$schema") {
            None => false,
            Some(schema) if schema == SCHEMA => true,
            Some(schema) => {
                return Err(format!("its `$schema` is {schema}, which this loopx does not know"));
            }
        };
        let mut index = Self::default();
        for entry in json["skills"].as_array().ok_or("it has no list `skills`")? {
            let name = entry["name"].as_str().unwrap_or_default();
            let content = if has_digests { one_file(entry, address) } else { many_files(entry) };
            match (name.parse::<SkillId>(), content) {
                (Ok(id), _) if index.skills.contains_key(&id) => {}
                (Ok(id), Ok(content)) => {
                    let description = entry["description"].as_str().map(Into::into);
                    index.skills.insert(id, Listed { description, content });
                }
                (Err(error), _) => index.unusable.push((name.into(), error.to_string())),
                (_, Err(cause)) => index.unusable.push((name.into(), cause)),
            }
        }
        Ok(index)
    }
}

fn one_file(entry: &Value, index: &Address) -> Result<Content, String> {
    let is_skill_file = match entry["type"].as_str() {
        Some("skill-md") => true,
        Some("archive") => false,
        _ => return Err(format!("its `type` is {}, not `skill-md` or `archive`", entry["type"])),
    };
    let digest =
        entry["digest"].as_str().and_then(|it| Digest::from_hex(it.strip_prefix("sha256:")?));
    let digest = digest.ok_or("its `digest` is not `sha256:` and 64 hex digits")?;
    let address = index.follow(entry["url"].as_str().ok_or("it has no `url`")?);
    Ok(Content::One {
        address: address.map_err(|error| format!("its `url`: {}", error.fault))?,
        digest,
        is_skill_file,
    })
}

fn many_files(entry: &Value) -> Result<Content, String> {
    let names = entry["files"].as_array().ok_or("it has no list `files`")?;
    if names.len() > FILES {
        return Err("it lists more than 1,000 files".into());
    }
    let path = |name: &Value| {
        let inside = name.as_str().filter(|it| !is_absolute(it) && !it.contains('\\'));
        let path = inside.and_then(|it| it.trim_start_matches("./").parse::<RelPath>().ok());
        path.ok_or_else(|| format!("its file {name} does not lie inside the skill"))
    };
    let mut files = names.iter().map(path).collect::<Result<Vec<_>, _>>()?;
    files.sort();
    files.dedup();
    let has_skill_file =
        files.iter().any(|it| it.as_str().eq_ignore_ascii_case(skill_file::FILE_NAME));
    has_skill_file.then_some(Content::Files(files)).ok_or("its `files` lack `SKILL.md`".into())
}
