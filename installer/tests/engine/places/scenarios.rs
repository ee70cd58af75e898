//! What is swept: a place in some state, and one command.

use super::command::{BOTH_HOSTS, Command, MERGE};
use super::site::{COPIED_HOST, COPIES, LINKS, PACK, Scope, Site};
use super::user::{Target, hand_write};
use crate::world::{FORCE, GENTLY};

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    pub(super) name: &'static str,
    pub(super) scope: Scope,
    pub(super) arrange: fn(&Site),
    pub(super) command: Command,
    /// What the command changes where links can be made, without the ledgers.
    pub(super) changes: &'static str,
}

const ADD: Command = Command::Add { hosts: BOTH_HOSTS, copy: false, permit: GENTLY };
const UPDATE: Command = Command::Update(GENTLY);
pub(super) const ROLLBACK: Command = Command::Rollback { force: false };

const NEW_VERSION: &str = "~.agents/tea ~.kiro/tea ~lock";
const NEW_PATCH: &str = "~.agents/tea ~.kiro/tea ~lock ~tea.patch";

const fn project(
    name: &'static str,
    arrange: fn(&Site),
    command: Command,
    changes: &'static str,
) -> Scenario {
    Scenario { name, scope: Scope::Project, arrange, command, changes }
}

const fn personal(scenario: Scenario) -> Scenario {
    Scenario { scope: Scope::Personal, ..scenario }
}

/// Every scenario. The first is the smallest, and the only one tried under `LOOPX_TEST_SCRATCH`.
#[rustfmt::skip]
pub(super) static ALL: &[Scenario] = &[
    project("upgrade", outdated, UPDATE, NEW_VERSION),
    project("add", published, ADD, "+.agents/tea +.claude/tea +.kiro/tea +lock"),
    project("sync", pulled, Command::Sync(GENTLY), "~.agents/tea ~.kiro/tea"),
    project("accept", edited, Command::Accept("tea"), "~.kiro/tea ~lock +tea.patch"),
    project("carry-over", patched_and_outdated, UPDATE, NEW_PATCH),
    project("resolved-patch", resolved_patch, UPDATE, NEW_PATCH),
    project("resolved-edit", resolved_edit, Command::Update(MERGE), NEW_VERSION),
    project("force", contested, Command::Update(FORCE), "~.agents/tea ~.kiro/tea ~lock -tea.patch"),
    project("remove", |site| beside_another(site, patched), Command::Remove("tea", GENTLY), "-.agents/tea -.claude/tea -.kiro/tea ~lock -tea.patch"),
    project("rollback", took_up_a_resolution, ROLLBACK, NEW_PATCH),
    project("rollback-to", carried_over, Command::RollbackTo { back: 2, force: false }, "~.agents/tea ~.kiro/tea ~lock -tea.patch"),
    project("local-upgrade", used, UPDATE, NEW_VERSION),
    project("local-remove", |site| beside_another(site, used), Command::Remove("tea", GENTLY), "-.agents/tea -.claude/tea -.kiro/tea ~lock"),
    project("link", installed, Command::Link("tea", GENTLY), "~.agents/tea ~lock"),
    project("collect", scattered, Command::Collect, "+.agents/jam ~.claude/jam ~.kiro/jam ~lock"),
    project("disable", edited, Command::Disable("tea"), "-.agents/tea -.claude/tea -.kiro/tea"),
    project("enable", disabled, Command::Enable("tea"), "+.agents/tea +.claude/tea +.kiro/tea"),
    personal(project("personal-add", published, ADD, "+.agents/lock +.agents/tea +.claude/tea +.kiro/tea")),
    personal(project("personal-resolved", resolved_patch, UPDATE, "~.agents/lock ~.agents/tea ~.agents/tea.patch ~.kiro/tea")),
];

/// Installs the pack with copies for one host and links for the other, in two operations.
pub(super) fn install(site: &Site) {
    site.must(Command::Add { hosts: &[COPIED_HOST], copy: false, permit: GENTLY });
    site.must(ADD);
}

fn write(site: &Site, target: Target, line: &str) {
    assert!(target.write(site, "tea", line), "there is no {target:?}");
}

/// Arranges the place with a second skill, `mint`. A removal needs that, since it rightly takes
/// along what the user writes into the removed skill's own lock entry.
fn beside_another(site: &Site, arrange: fn(&Site)) {
    site.publish("mint", 1);
    arrange(site);
}

fn published(site: &Site) {
    site.publish("tea", 1);
}

fn installed(site: &Site) {
    published(site);
    install(site);
}

/// Two hosts have a hand-written `jam`, each its own.
fn scattered(site: &Site) {
    installed(site);
    hand_write(site, LINKS, "mine-first");
    hand_write(site, COPIES, "mine-second");
}

fn disabled(site: &Site) {
    installed(site);
    write(site, Target::Skill(".env"), "mine-secret");
    site.must(Command::Disable("tea"));
}

fn outdated(site: &Site) {
    installed(site);
    site.publish("tea", 2);
}

fn used(site: &Site) {
    outdated(site);
    write(site, Target::Skill(".env"), "mine-secret");
    write(site, Target::Package, "mine-package");
}

fn edited(site: &Site) {
    installed(site);
    write(site, Target::Skill("SKILL.md"), "mine-edit");
}

fn patched(site: &Site) {
    edited(site);
    site.must(Command::Accept("tea"));
}

fn patched_and_outdated(site: &Site) {
    patched(site);
    site.publish("tea", 2);
    // The patch must be written anew, since its line has moved.
    let file = site.skill(PACK, "tea").join("SKILL.md");
    let text = fs_err::read_to_string(&file).unwrap();
    fs_err::write(file, text.replace("Boil.", "Fill.\nBoil.")).unwrap();
}

fn carried_over(site: &Site) {
    patched_and_outdated(site);
    site.must(UPDATE);
}

/// A colleague's new version and patch have arrived, as by `git pull`.
fn pulled(site: &Site) {
    outdated(site);
    let colleague = site.beside("colleague");
    site.copy_to(&colleague);
    colleague.must(UPDATE);
    write(&colleague, Target::Skill("SKILL.md"), "mine-pulled");
    colleague.must(Command::Accept("tea"));
    fs_err::copy(colleague.lock_file(), site.lock_file()).unwrap();
    fs_err::copy(colleague.patch("tea"), site.patch("tea")).unwrap();
}

fn patched_against_the_new_version(site: &Site) {
    installed(site);
    write(site, Target::Skill("guide"), "mine-accepted");
    site.must(Command::Accept("tea"));
    site.publish("tea", 2);
}

fn contested(site: &Site) {
    patched_against_the_new_version(site);
    write(site, Target::Skill("SKILL.md"), "mine-edit");
    write(site, Target::Copy, "mine-copy");
}

fn resolved_patch(site: &Site) {
    patched_against_the_new_version(site);
    site.must(UPDATE);
    write(site, Target::Resolution, "mine-resolution");
}

fn took_up_a_resolution(site: &Site) {
    resolved_patch(site);
    site.must(UPDATE);
}

fn resolved_edit(site: &Site) {
    outdated(site);
    write(site, Target::Skill("guide"), "mine-edit");
    site.must(Command::Update(MERGE));
    write(site, Target::Resolution, "mine-resolution");
}
