//! Daily work with all the agents of a machine: finding, choosing, writing and tidying skills.

mod collect;
mod disable;
mod find;
mod front_door;
mod hosts;
mod inventory;
mod link;
mod lint;
mod monorepo;
mod rename;
mod settings;

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::Home;

/// A git checkout `app`, and the pack `pack` beside it, on a machine with Claude Code and Codex.
fn laptop(home: &Home) -> (Project<'_>, Repo<'_>) {
    for file in [".claude/settings.json", ".codex/config.toml", "app/README.md"] {
        home.write(file, "");
    }
    home.skill("pack/skills/tea", "one");
    home.skill("pack/skills/jam", "one");
    let pack = Repo::new(home, "pack");
    pack.commit();
    Repo::new(home, "app").commit();
    (Project::new(home, "app"), pack)
}

fn git_status(home: &Home, folder: &str) -> String {
    let run = home.sh(&format!("git -C {folder} status --porcelain --untracked-files=all"));
    String::from_utf8(run.output.stdout).unwrap()
}
