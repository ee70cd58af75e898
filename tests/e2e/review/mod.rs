//! Reading an update before taking it: findings, policies, releases and git conflicts.

#[cfg(unix)]
mod findings;
mod merges;
mod policy;
mod previews;
mod releases;

use serde_json::Value;

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::Home;

/// The git checkout `app`, and the pack `pack` with `jam` and `tea` at the tag `v1.2.0`.
fn team(home: &Home) -> (Project<'_>, Repo<'_>) {
    home.skill("pack/skills/tea", "one");
    home.skill("pack/skills/jam", "one");
    let pack = Repo::new(home, "pack");
    release(&pack, "v1.2.0");
    Repo::new(home, "app").commit();
    (Project::new(home, "app"), pack)
}

fn release(pack: &Repo<'_>, tag: &str) {
    pack.commit();
    pack.git(&format!("tag --force {tag}"));
}

/// `text` in Unicode's tag characters, which nothing shows.
fn hidden(text: &str) -> String {
    text.chars().filter_map(|it| char::from_u32(0xE_0000 + u32::from(it))).collect()
}

/// A result's `findings` as `kind skill/file:line`, joined by commas.
fn found(result: &Value) -> String {
    let each = result["findings"].as_array().into_iter().flatten().map(|it| {
        format!("{} {}/{}:{}", it["kind"], it["skill"], it["file"], it["line"]).replace('"', "")
    });
    each.collect::<Vec<_>>().join(", ")
}
