//! What a source's plugin manifests and marketplaces say. Of a plugin, only the skills are installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loopx_manifests::SkillId;
use serde_json::Value;

use super::Boundary;
use crate::error::quoted_few;
use crate::source::address::folder_in;
use crate::{SourceError, SourceProblem};

const MARKETPLACES: [&str; 4] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".agents/plugins/api_marketplace.json",
    ".cursor-plugin/marketplace.json",
];
const MANIFESTS: [&str; 4] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    "plugin.json",
];
/// The parts of a plugin that are not installed: what we call each, its key, and its usual places.
const OTHER_PARTS: [(&str, &str, &[&str]); 4] = [
    ("commands", "commands", &["commands"]),
    ("subagents", "agents", &["agents"]),
    ("hooks", "hooks", &["hooks/hooks.json"]),
    ("MCP servers", "mcpServers", &[".mcp.json", "mcp.json"]),
];

/// A plugin, as a marketplace lists it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plugin {
    pub(in crate::source) name: String,
    pub(in crate::source) entry: Value,
    /// Its folder in the marketplace's own source; `None` where it lies elsewhere.
    pub(in crate::source) folder: Option<PathBuf>,
    /// Its folder is the marketplace's, which it shares with other plugins.
    is_at_top: bool,
}

/// `path` under `folder`, unless it would leave that.
fn inside(folder: &Path, path: &str) -> Option<PathBuf> {
    let inner = folder_in(path).ok().filter(|_| !path.starts_with('/'))?;
    Some(inner.map_or(folder.to_owned(), |inner| inner.under(folder)))
}

/// The paths under `key`, which holds one or a list.
fn paths<'a>(manifest: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    let value = &manifest[key];
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn manifest_in(boundary: &Boundary<'_>, folder: &Path) -> Option<Value> {
    let read = |name: &&str| {
        let manifest = boundary.json(&folder.join(name))?.ok()?;
        // Many other programs have a `plugin.json`.
        let is_plugins =
            name.contains('/') || manifest["$schema"].as_str()?.contains("agent-plugins.org");
        is_plugins.then_some(manifest)
    };
    MANIFESTS.iter().find_map(read)
}

/// The folders in which Vercel's `skills` looks because of the manifests in `start`. `None` where
/// there are none.
pub(super) fn search_folders(boundary: &Boundary<'_>, start: &Path) -> Option<Vec<PathBuf>> {
    let [marketplace, manifest] =
        [MARKETPLACES[0], MANIFESTS[0]].map(|name| boundary.json(&start.join(name))?.ok());
    marketplace.as_ref().or(manifest.as_ref())?;
    let dotted = |folder: &Path, path: &Value| match path {
        Value::Null => Some(folder.to_owned()),
        path => inside(folder, path.as_str().filter(|it| it.starts_with("./"))?),
    };
    let marketplace = marketplace.unwrap_or_default();
    let top = dotted(start, &marketplace["metadata"]["pluginRoot"]);
    let entries = marketplace["plugins"].as_array().into_iter().flatten();
    let plugins =
        entries.filter_map(|entry| Some((dotted(top.as_ref()?, &entry["source"])?, entry)));
    let mut folders = Vec::new();
    for (base, plugin) in plugins.chain(manifest.iter().map(|it| (start.to_owned(), it))) {
        let listed =
            plugin["skills"].as_array().into_iter().flatten().filter_map(|it| dotted(&base, it));
        folders.extend(listed.filter_map(|skill| Some(skill.parent()?.to_owned())));
        folders.push(base.join("skills"));
    }
    Some(folders)
}

/// The marketplaces in `start`, or why one cannot be read.
fn marketplaces(boundary: &Boundary<'_>, start: &Path) -> Vec<Result<Value, SourceProblem>> {
    let read = |name: &&str| {
        let file = boundary.shown(&boundary.at(&start.join(name))).display().to_string();
        Some(
            boundary
                .json(&start.join(name))?
                .map_err(|cause| SourceProblem::Malformed { file, cause }),
        )
    };
    MARKETPLACES.iter().filter_map(read).collect()
}

fn listed_in(marketplace: &Value, start: &Path) -> Vec<Plugin> {
    let plugin = |entry: &Value| {
        let source = &entry["source"];
        let folder = match source
            .as_str()
            .or(source["path"].as_str().filter(|_| source["source"] == "local"))
        {
            Some(path) if path.starts_with('.') => inside(start, path),
            Some(name) if name.contains(':') => None,
            Some(name) => {
                inside(start, marketplace["metadata"]["pluginRoot"].as_str().unwrap_or(""))
                    .and_then(|top| inside(&top, name))
            }
            None => source.is_null().then(|| start.to_owned()),
        };
        let is_at_top = folder.as_deref() == Some(start);
        Some(Plugin {
            name: entry["name"].as_str()?.into(),
            entry: entry.clone(),
            folder,
            is_at_top,
        })
    };
    marketplace["plugins"].as_array().into_iter().flatten().filter_map(plugin).collect()
}

/// Every plugin that the folder `start` lists, and then the one that it is.
pub(super) fn all_in(boundary: &Boundary<'_>, start: &Path) -> Vec<Plugin> {
    let marketplaces = marketplaces(boundary, start).into_iter().flatten();
    let own = manifest_in(boundary, start).and_then(|it| Some(it["name"].as_str()?.to_owned()));
    let own = own.map(|name| Plugin { name, folder: Some(start.to_owned()), ..Plugin::default() });
    marketplaces.flat_map(|it| listed_in(&it, start)).chain(own).collect()
}

/// The plugin called `name` in the folder `start`, under its present name if it has been renamed.
pub(in crate::source) fn find(
    boundary: &Boundary<'_>,
    start: &Path,
    name: &str,
) -> Result<Plugin, SourceError> {
    let (all, marketplaces) = (all_in(boundary, start), marketplaces(boundary, start));
    let renamed =
        |name: &&str| marketplaces.iter().flatten().find_map(|it| it["renames"][*name].as_str());
    // A circle of renames ends here too.
    let mut names = std::iter::successors(Some(name), renamed).take(16);
    if let Some(plugin) =
        names.find_map(|name| all.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    {
        return Ok(plugin.clone());
    }
    let available = Vec::from_iter(all.into_iter().map(|it| it.name).collect::<BTreeSet<_>>());
    let from = boundary.shown(&boundary.at(start)).display().to_string();
    let unreadable = marketplaces.into_iter().find_map(Result::err);
    Err(unreadable
        .unwrap_or(SourceProblem::NoSuchPlugin { name: name.into(), from, available })
        .into())
}

impl Plugin {
    pub(crate) fn is_in_marketplace(&self) -> bool {
        self.folder.is_some()
    }

    /// The plugin's skills and folders of skills, where its own folder is `folder`.
    pub(super) fn skill_folders(&self, boundary: &Boundary<'_>, folder: &Path) -> Vec<PathBuf> {
        let named = |manifest: &Value| {
            paths(manifest, "skills").filter_map(|it| inside(folder, it)).collect::<Vec<_>>()
        };
        let mut folders = named(&self.entry);
        if !self.is_at_top || folders.is_empty() {
            folders.extend(manifest_in(boundary, folder).iter().flat_map(named));
            folders.push(folder.join("skills"));
        }
        let real: Vec<_> = folders.iter().filter_map(|it| boundary.real_inner(it)).collect();
        folders.into_iter().chain(real).collect()
    }
}

/// The plugin that each of these `skills` belongs to, if any.
pub(in crate::source) fn owners<'a>(
    boundary: &Boundary<'_>,
    start: &Path,
    skills: impl Iterator<Item = (&'a SkillId, &'a Path)>,
) -> BTreeMap<SkillId, String> {
    let mut by_folder = BTreeMap::new();
    for plugin in all_in(boundary, start).into_iter().rev() {
        let folders = plugin.folder.iter().flat_map(|it| plugin.skill_folders(boundary, it));
        by_folder.extend(folders.map(|folder| (folder, plugin.name.clone())));
    }
    let owner = |folder: &Path| folder.ancestors().take(2).find_map(|it| by_folder.get(it));
    skills.filter_map(|(id, folder)| Some((id.clone(), owner(folder)?.clone()))).collect()
}

/// One line on the other parts of the plugins to which the skills in these `folders` belong.
/// `picked` is the plugin in `start`, where the user has named one.
pub(super) fn other_parts<'a>(
    boundary: &Boundary<'_>,
    start: &Path,
    picked: Option<&Plugin>,
    folders: impl Iterator<Item = &'a Path>,
) -> Option<String> {
    let folders: BTreeSet<_> = folders.collect();
    let mut plugins = picked.map_or_else(
        || all_in(boundary, start),
        |it| vec![Plugin { folder: Some(start.to_owned()), ..it.clone() }],
    );
    let above: BTreeSet<_> = folders
        .iter()
        .flat_map(|skill| skill.ancestors().skip(1))
        .chain(picked.map(|_| start))
        .collect();
    let mut manifests: BTreeMap<_, _> =
        above.iter().filter_map(|it| Some((*it, manifest_in(boundary, it)?))).collect();
    // A plugin inside another one's folder has its skills to itself.
    let bases: BTreeSet<_> = plugins
        .iter()
        .filter_map(|it| it.folder.clone())
        .chain(manifests.keys().map(Into::into))
        .collect();
    let nearest =
        folders.iter().filter_map(|skill| skill.ancestors().find(|it| bases.contains(*it)));
    let concerned: BTreeSet<_> = nearest.chain(picked.map(|_| start)).collect();
    plugins.retain(|plugin| {
        let listed: Vec<_> =
            paths(&plugin.entry, "skills").filter_map(|it| inside(start, it)).collect();
        let has_one = || folders.iter().any(|skill| listed.iter().any(|it| skill.starts_with(it)));
        plugin.folder.as_deref().is_some_and(|it| concerned.contains(it))
            && (!plugin.is_at_top || listed.is_empty() || has_one())
    });
    manifests.retain(|folder, _| concerned.contains(folder));
    let unlisted = manifests
        .iter()
        .filter(|(folder, _)| plugins.iter().all(|it| it.folder.as_deref() != Some(**folder)));
    let unlisted: Vec<_> = unlisted
        .filter_map(|(folder, it)| {
            Some(Plugin {
                name: it["name"].as_str()?.into(),
                folder: Some(folder.into()),
                ..Plugin::default()
            })
        })
        .collect();
    let (mut names, mut parts) = (BTreeSet::new(), BTreeSet::new());
    for plugin in plugins.iter().chain(&unlisted) {
        let folder = plugin.folder.as_deref().unwrap_or(start);
        for (index, (_, key, places)) in OTHER_PARTS.iter().enumerate() {
            let mut declared =
                [&plugin.entry].into_iter().chain(manifests.get(folder)).map(|it| &it[key]);
            if declared.any(|it| !it.is_null() && it.as_array().is_none_or(|list| !list.is_empty()))
                || places.iter().any(|place| boundary.at(&folder.join(place)).exists())
            {
                names.insert(&plugin.name);
                parts.insert(index);
            }
        }
    }
    let mut parts: Vec<_> = parts.into_iter().map(|index| OTHER_PARTS[index].0).collect();
    let last = parts.pop()?;
    let parts =
        if parts.is_empty() { last.into() } else { format!("{} and {last}", parts.join(", ")) };
    let (noun, verb) = if names.len() == 1 { ("plugin", "has") } else { ("plugins", "have") };
    Some(format!(
        "the {noun} {} also {verb} {parts}; loopx installs only skills",
        quoted_few(names)
    ))
}
