//! A source that is someone's working copy, with what git ignores in it.

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, notices};

const TEA: &str = "app/.agents/skills/tea";

fn authors_copy(home: &Home) {
    home.skill("pack/skills/tea", "");
    home.write("pack/.gitignore", ".env*\n.venv/\n*.key\n");
    for file in [".env", ".env.example", "deploy.key", ".venv/pyvenv.cfg", "new.md"] {
        home.write(&format!("pack/skills/tea/{file}"), "text");
    }
}

#[test]
fn what_git_ignores_stays_behind_unless_it_is_committed() {
    let home = Home::new();
    authors_copy(&home);
    #[cfg(unix)]
    home.link("pack/skills/tea/.venv/bin/python", "/usr/bin/python3");
    Repo::new(&home, "pack").git("add --force skills/tea/.env.example");
    let project = Project::new(&home, "app");
    let told = notices(&project.json("add ../pack", 0));
    assert_eq!(home.files(TEA), [".env.example", "SKILL.md", "new.md"]);
    assert!(told.len() == 1 && told[0].contains("deploy.key"), "{told:?}");
    home.write("pack/skills/tea/.env", "another secret");
    assert_eq!(project.skills("outdated", 0), "tea current");
}

#[test]
fn a_digest_that_covers_ignored_files_still_syncs() {
    let home = Home::new();
    home.skill("pack/skills/tea", "");
    home.write("pack/skills/tea/built.js", "text");
    let (repo, project) = (Repo::new(&home, "pack"), Project::new(&home, "app"));
    project.json("add ../pack", 0);
    home.write("pack/.gitignore", "*.js\n");
    repo.commit();
    home.delete("app/.agents");
    assert_eq!(project.skills("sync --frozen", 0), "tea created");
    assert_eq!(home.files(TEA), ["SKILL.md", "built.js"]);
    assert_eq!(project.skills("update", 0), "tea unchanged");
}

#[test]
fn a_skill_that_is_ignored_whole_loses_only_its_local_files() {
    let home = Home::new();
    authors_copy(&home);
    Repo::new(&home, "pack");
    home.write("pack/.gitignore", "*\n!*/\n");
    Project::new(&home, "app").json("add ../pack", 0);
    assert_eq!(home.files(TEA), [".env.example", "SKILL.md", "deploy.key", "new.md"]);
}

#[test]
fn secrets_in_a_plain_folder_get_a_warning() {
    let home = Home::new();
    authors_copy(&home);
    let told = notices(&Project::new(&home, "app").json("add ../pack", 0));
    assert!(told.len() == 1 && told[0].ends_with("before you commit: `.env`"), "{told:?}");
}
