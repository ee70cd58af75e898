//! What `loopx skills` says to people, whole, so that a change of wording shows in review.

// Hints quote their paths for the system's shell.
#![cfg(unix)]
#![allow(clippy::needless_raw_string_hashes, reason = "`SNAPSHOTS=overwrite` writes them")]

use snapbox::{assert_data_eq, str};

use crate::support::home::Home;

/// Each command, its output, and its exit code unless that is 0. `!` marks the lines of stderr.
fn dialogue(home: &Home, lines: &[&str]) -> String {
    let mut text = Vec::new();
    for line in lines {
        let transcript = home.loopx(&format!("skills {line}")).transcript();
        let (exit, streams) = transcript.split_once("\n--- stdout\n").unwrap();
        let (stdout, stderr) = streams.split_once("--- stderr\n").unwrap();
        text.push(format!("$ loopx skills {line}"));
        text.extend(stdout.lines().map(str::to_owned));
        text.extend(stderr.lines().map(|line| format!("! {line}").trim_end().to_owned()));
        text.extend((exit != "exit 0").then(|| exit.to_owned()));
    }
    text.join("\n") + "\n"
}

fn installed() -> Home {
    let home = Home::new();
    home.skill("pack/mate", "1");
    home.skill("pack/tea", "1");
    home.skills("add pack", 0);
    home
}

#[test]
fn an_empty_root() {
    let home = Home::new();
    assert_data_eq!(
        dialogue(&home, &["list", "verify", "remove --all", "rollback", "prune", "recover"]),
        str![[r#"
$ loopx skills list
`~/.agents/skills`: 0 skills
$ loopx skills verify
`~/.agents/skills`: loopx has installed nothing here
! warning: nothing was verified: no install record in `~/.agents/skills` lists a skill
$ loopx skills remove --all
`~/.agents/skills`: nothing to do
$ loopx skills rollback
! error: there is nothing to undo in `~/.agents/skills`
! hint: if you meant another folder, name it with `--skills-dir` or `--global`
exit 1
$ loopx skills prune
`~/.agents/skills`: no backups
$ loopx skills recover
`~/.agents/skills`: nothing to recover

"#]]
    );
}

#[test]
fn an_upgrade_and_its_rollback() {
    let home = installed();
    home.skill("pack/chai", "1");
    home.skill("pack/tea", "2");
    home.delete("pack/mate");
    assert_data_eq!(
        dialogue(
            &home,
            &["add pack --dry-run", "add pack", "add pack", "rollback --dry-run", "rollback"]
        ),
        str![[r#"
$ loopx skills add pack --dry-run
would create chai
would remove mate
would update tea
  the source has edited SKILL.md
`~/.agents/skills`: 1 to create, 1 to remove, 1 to update
`~/.agents/loopx-skills.lock`: would be written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
$ loopx skills add pack
created chai
removed mate
updated tea
saved the previous `mate` as a backup at `~/.agents/.loopx-work/skills/2/mate`
`~/.agents/skills`: 1 created, 1 removed, 1 updated
`~/.agents/loopx-skills.lock`: written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
$ loopx skills add pack
`~/.agents/skills`: 2 unchanged
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
$ loopx skills rollback --dry-run
would remove chai
would restore mate
would restore tea
`~/.agents/skills`: would undo the last add
$ loopx skills rollback
removed chai
restored mate
restored tea
`~/.agents/skills`: undid the last add

"#]]
    );
}

#[test]
fn removing() {
    let home = installed();
    home.skill(".agents/skills/mine", "1");
    assert_data_eq!(
        dialogue(&home, &["remove tae", "remove mine", "remove tea --dry-run", "remove --all"]),
        str![[r#"
$ loopx skills remove tae
! error: no skill `tae` is installed in `~/.agents/skills`
! hint: to see what is there: `loopx skills list`
exit 1
$ loopx skills remove mine
! error: `~/.agents/skills/mine` was not installed by loopx, so it stays
! hint: if you no longer want it, delete it yourself
exit 1
$ loopx skills remove tea --dry-run
would remove tea
`~/.agents/skills`: 1 to remove
`~/.agents/loopx-skills.lock`: would be written
$ loopx skills remove --all
removed mate
removed tea
`~/.agents/skills`: 2 removed
`~/.agents/loopx-skills.lock`: written

"#]]
    );
}

#[test]
fn looking_at_edits() {
    let home = installed();
    home.skill(".agents/skills/my-own", "1");
    home.delete(".agents/skills/mate");
    home.skill(".agents/skills/tea", "mine");
    assert_data_eq!(
        dialogue(&home, &["list", "verify", "rollback"]),
        str![[r#"
$ loopx skills list
mate    missing    -  ~/pack
my-own  unmanaged  -  not installed by loopx
  The my-own skill.
  about 6 tokens in each chat, 14 when used
tea     modified   -  ~/pack
  The tea skill.
  about 5 tokens in each chat, 13 when used
  edited SKILL.md
`~/.agents/skills`: 3 skills, about 11 tokens in each chat
$ loopx skills verify
missing mate
modified tea
  edited SKILL.md
`~/.agents/skills`: 0 of 2 unchanged
! error: `mate`, `tea` differ from what was installed
! hint: `skills diff` shows edits, and `skills accept` keeps them; to move them to a backup instead: `loopx skills sync --force`
exit 1
$ loopx skills rollback
! error: `~/.agents/skills/tea` has changed since loopx last wrote it, and a rollback would undo that too
! hint: to save that change as a backup and go ahead: `loopx skills rollback --force`
exit 1

"#]]
    );
}

#[test]
fn skills_in_the_way() {
    let home = installed();
    home.skill("pack/chai", "1");
    home.skill(".agents/skills/chai", "mine");
    home.write(".agents/skills/tea/recipes/mine.txt", "");
    assert_data_eq!(
        dialogue(
            &home,
            &[
                "add pack",
                "add pack --force --dry-run",
                "add pack --force",
                "verify",
                "prune",
                "prune --all --dry-run"
            ]
        ),
        str![[r#"
$ loopx skills add pack
preserved chai (not installed by loopx)
preserved tea (local edits)
  added recipes/mine.txt
`~/.agents/skills`: 2 preserved, 1 unchanged
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
! error: `tea` has local edits, so it was left as it is; `chai` was not installed by loopx, so it was left as it is
! hint: pass `--merge` to combine your edits with the new version; or, to move them to a backup: `loopx skills add pack --force`
exit 1
$ loopx skills add pack --force --dry-run
would update chai
would update tea (local edits would move to a backup)
`~/.agents/skills`: 2 to update, 1 unchanged
`~/.agents/loopx-skills.lock`: would be written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
$ loopx skills add pack --force
updated chai
updated tea
saved the previous `chai` as a backup at `~/.agents/.loopx-work/skills/2/chai`
saved the previous `tea` as a backup at `~/.agents/.loopx-work/skills/2/tea`
`~/.agents/skills`: 2 updated, 1 unchanged
`~/.agents/loopx-skills.lock`: written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
$ loopx skills verify
`~/.agents/skills`: 3 of 3 unchanged
$ loopx skills prune
removed `~/.agents/.loopx-work/skills/1`
preserved `~/.agents/.loopx-work/skills/2` (holds files of yours; `--all` deletes it)
removed `~/.agents/.loopx-work/.top/1`
removed `~/.agents/.loopx-work/.top/2`
preserved `~/.agents/.loopx-work/skills/2/chai` (a backup of something that you wrote)
preserved `~/.agents/.loopx-work/skills/2/tea` (a backup of something that you wrote)
removed `~/.agents/.loopx-work/skills/2/.loopx-skills.json`
`rollback` can no longer undo the changes that made those backups
$ loopx skills prune --all --dry-run
would remove `~/.agents/.loopx-work/skills/2`
would remove `~/.agents/.loopx-work/skills/2/chai` (a backup of something that you wrote)
would remove `~/.agents/.loopx-work/skills/2/tea` (a backup of something that you wrote)
`rollback` could then no longer undo the changes that made those backups

"#]]
    );
}

#[test]
fn many_edits_are_cut_short() {
    let home = installed();
    for number in 10..22 {
        home.write(&format!(".agents/skills/tea/{number}.md"), "");
    }
    assert_data_eq!(
        dialogue(&home, &["remove mate tea"]),
        str![[r#"
$ loopx skills remove mate tea
removed mate
preserved tea (local edits)
  added 10.md
  added 11.md
  added 12.md
  added 13.md
  added 14.md
  added 15.md
  added 16.md
  added 17.md
  added 18.md
  added 19.md
  and 2 more
`~/.agents/skills`: 1 removed, 1 preserved
`~/.agents/loopx-skills.lock`: written
! error: `tea` has local edits, so it was left as it is
! hint: to move yours to a backup and go ahead: `loopx skills remove tea --force`
exit 1

"#]]
    );
}

#[test]
fn sources_that_are_refused() {
    let home = installed();
    home.skill("blue/tea", "1");
    home.write("prose/SKILL.md", "# Prose");
    assert_data_eq!(
        dialogue(&home, &["add nowhere", "add pack --skill chai", "add blue", "add prose", "add"]),
        str![[r#"
$ loopx skills add nowhere
! error: the source `~/nowhere` does not exist
! hint: name a folder that holds a `SKILL.md`, at any depth
exit 1
$ loopx skills add pack --skill chai
! error: there is no skill `chai` in `~/pack`; it has `mate`, `tea`
! hint: give one of those names to `--skill`
exit 1
$ loopx skills add blue
! error: `tea` is installed from `~/pack/tea`, and this one comes from `~/blue/tea`
! hint: keep both with `--skill tea --as NAME`, leave it out with `--exclude tea`, or change its source: `loopx skills add blue --adopt`
exit 1
$ loopx skills add prose
! error: cannot install `~/prose/SKILL.md`: it does not start with a `---` line, then `name:` and `description:`, then `---`
! hint: fix that file, then try again: `loopx skills add prose`
exit 1
$ loopx skills add
! error: no source is named; put it first, as in `loopx skills add SOURCE --skill NAME`
!
! Usage: loopx skills add <SOURCE> [OPTIONS]
!
! For more information, try '--help'.
exit 2

"#]]
    );
}

#[test]
fn notes_and_warnings() {
    let home = Home::new();
    home.write("pack/tea/skill.md", "\u{feff}---\nname: tea\n---\n");
    home.write("pack/draft/SKILL.md", "");
    assert_data_eq!(
        dialogue(&home, &["add pack"]),
        str![[r#"
$ loopx skills add pack
created tea
`~/.agents/skills`: 1 created
`~/.agents/loopx-skills.lock`: written
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`
! note: in the copy of `~/pack/tea/skill.md`: dropped the byte order mark, named it `SKILL.md`
! warning: `~/pack/tea/skill.md` has no `description`, so some agents will not load it
! warning: skipped `~/pack/draft/SKILL.md`: it is empty

"#]]
    );
}

#[test]
fn a_merge_conflict_in_the_ledger() {
    let home = installed();
    home.write(".agents/skills/.loopx-skills.json", "{\n<<<<<<< HEAD\n");
    assert_data_eq!(
        dialogue(&home, &["list", "add pack", "add pack --force"]),
        str![[r#"
$ loopx skills list
! error: cannot read the install record `~/.agents/skills/.loopx-skills.json`: it has a merge conflict marker on line 2
! hint: fix the file; or, to write a new one from the lock file and save edited skills as a backup: `loopx skills sync --force`
exit 1
$ loopx skills add pack
! error: cannot read the install record `~/.agents/skills/.loopx-skills.json`: it has a merge conflict marker on line 2
! hint: fix the file, or save it as a backup and start a new one: `loopx skills add pack --force`
exit 1
$ loopx skills add pack --force
saved the previous `.loopx-skills.json` as a backup at `~/.agents/.loopx-work/skills/2/.loopx-skills.json`
`~/.agents/skills`: 2 unchanged
agents: none found here; most read that folder, but Claude Code needs `--host claude-code`

"#]]
    );
}

#[test]
fn an_interrupted_change() {
    let home = installed();
    crate::skills::history::uncommit(&home, 1);
    assert_data_eq!(
        dialogue(&home, &["list", "verify", "recover"]),
        str![[r#"
$ loopx skills list
mate  unchanged  -  ~/pack
  The mate skill.
  about 5 tokens in each chat, 13 when used
tea   unchanged  -  ~/pack
  The tea skill.
  about 5 tokens in each chat, 12 when used
`~/.agents/skills`: 2 skills, about 10 tokens in each chat
! warning: a change is unfinished; to finish or undo it: `loopx skills recover`
$ loopx skills verify
`~/.agents/skills`: 2 of 2 unchanged
! error: a change to `~/.agents/skills` was interrupted or is still running
! hint: to finish or undo it: `loopx skills recover`
exit 1
$ loopx skills recover
`~/.agents/skills`: recovered
! note: undid an interrupted change in `~/.agents/skills`

"#]]
    );
}
