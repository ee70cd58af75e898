//! From a plugin's entry in a marketplace to the source of its skills.

use std::path::Path;

use loopx_manifests::{Digest, RelPath};
use serde_json::Value;

use super::address::{Location, folder_in};
use super::pack::plugins::{self, Plugin};
use super::{Snapshot, Source};
use crate::download::Address;
use crate::{Engine, Result, Root, SourceError, SourceProblem};

/// The plugin called `name` in `marketplace`, and the source that has its folder `within`.
pub(crate) fn locate_plugin(
    engine: &Engine<'_>,
    root: &Root,
    marketplace: &Snapshot,
    name: &str,
) -> Result<(Source, Plugin)> {
    let plugin = marketplace
        .with_manifests(engine, root, |boundary, start| plugins::find(boundary, start, name))?;
    if let Some(folder) = &plugin.folder {
        return Ok((
            marketplace
                .source
                .in_folder(RelPath::from_path(Path::new(folder)), marketplace.reference.clone()),
            plugin,
        ));
    }
    let out_of_reach = |cause: String| SourceProblem::PluginOutOfReach {
        name: plugin.name.escape_debug().to_string(),
        cause,
    };
    let source = elsewhere(&plugin.entry["source"]).map_err(out_of_reach)?;
    if source.on_this_machine().is_some() && marketplace.source.on_this_machine().is_none() {
        return Err(out_of_reach(
            "a marketplace from elsewhere may not name a folder of this machine".into(),
        )
        .into());
    }
    engine
        .observer
        .note(format!("the plugin `{}` comes from `{source}`", plugin.name.escape_debug()));
    Ok((source, plugin))
}

/// The source that an entry's `source` names.
fn elsewhere(named: &Value) -> Result<Source, String> {
    let text = |key: &str| named[key].as_str().filter(|it| !it.is_empty());
    let needed = |key: &str| text(key).ok_or_else(|| format!("its `source` has no `{key}`"));
    let said = |error: SourceError| error.to_string();
    let mut source = match text("source") {
        Some("github") => Source::repository(needed("repo")?).map_err(said)?,
        Some("url" | "git" | "git-subdir") => Source::repository(needed("url")?).map_err(said)?,
        Some("archive") => {
            let address = Address::parse(needed("url")?).map_err(|error| error.to_string())?;
            let sha256 = text("sha256")
                .map(|hex| Digest::from_hex(hex).ok_or("its `sha256` is not 64 hex digits"));
            return Ok(Source {
                sha256: sha256.transpose()?,
                ..Source::at(Location::Download(address))
            });
        }
        Some("npm") => return Err("it is an npm package, which loopx does not fetch".into()),
        Some("command") => {
            return Err("it is made by a command, and loopx runs nothing from a source".into());
        }
        Some(other) => {
            return Err(format!(
                "its `source` is of the kind `{}`, which loopx does not know",
                other.escape_debug()
            ));
        }
        None => match named.as_str().filter(|it| it.contains(':')) {
            Some(url) => Source::repository(url).map_err(said)?,
            None => return Err("its `source` is no folder inside the marketplace".into()),
        },
    };
    if let Some(name) = text("sha").or(text("ref")) {
        source.reference = Some(name.parse().map_err(|error| format!("its ref: {error}"))?);
    }
    if let Some(path) = text("path") {
        source.within = folder_in(path)?;
    }
    Ok(source)
}
