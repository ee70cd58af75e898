//! `sync` after git has found a conflict in the lock file or the ledger.

use std::collections::BTreeMap;

use super::{release, team};
use crate::fixtures::project::{LOCK, Project};
use crate::fixtures::repo::Repo;
use crate::support::home::Home;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// Merges the branch `other`, and says whether git met a conflict.
fn merge(home: &Home) -> bool {
    let git = "git -C app -c user.name=Tester -c user.email=tester@example.invalid merge other";
    !home.sh(git).output.status.success()
}

/// On `main`, and on `other` from the same start, runs these commands and commits.
fn diverge(home: &Home, work: impl Fn(&str)) {
    let git = Repo::new(home, "app");
    git.commit();
    for (branch, start) in [("other", "-b"), ("main", "")] {
        git.git(&format!("checkout -q {start} {branch}"));
        Project::new(home, "app").json("sync", 0);
        work(branch);
        git.commit();
    }
}

/// What a branch means a skill to be: its version, and the branch whose edit it has.
type Meant = BTreeMap<&'static str, (u8, Option<String>)>;

fn random_changes(
    home: &Home,
    url: &str,
    (branch, names): (&str, &[&'static str]),
    meant: &mut Meant,
    random: &mut fastrand::Rng,
) {
    let app = Project::new(home, "app");
    for &name in names {
        let (choice, version) = (random.u8(..4), random.u8(2..4));
        match (meant.get_mut(name), choice) {
            (None, 0..=2) => {
                app.json(&format!("add {url} --skill {name} --ref v{version}"), 0);
                meant.insert(name, (version, None));
            }
            (Some(_), 0) => {
                app.json(&format!("remove {name}"), 0);
                meant.remove(name);
            }
            (Some(skill), 1) => {
                app.json(&format!("update {name} --ref v{version}"), 0);
                skill.0 = version;
            }
            (Some(skill), 2) => {
                home.write(&format!("app/.agents/skills/{name}/ours.md"), format!("{branch}\n"));
                app.json(&format!("accept {name}"), 0);
                skill.1 = Some(branch.into());
            }
            _ => {}
        }
    }
}

/// Says whether `sync` settled a conflict, or refused one. `None` where git met none in the lock file.
fn merge_at_random(seed: u64) -> Option<bool> {
    let (home, random) = (Home::new(), std::cell::RefCell::new(fastrand::Rng::with_seed(seed)));
    let (app, pack) = team(&home);
    for version in 1..4 {
        for name in NAMES {
            home.skill(&format!("pack/skills/{name}"), &format!("version {version}"));
        }
        release(&pack, &format!("v{version}"));
    }
    home.write("app/.gitignore", [".agents\n", ""][usize::from(seed.is_multiple_of(2))]);
    app.json(&format!("add {} --skill a c d --ref v1", pack.url()), 0);
    let base: Meant = ["a", "c", "d"].map(|name| (name, (1, None))).into();
    let sides = std::cell::RefCell::new(Vec::new());
    diverge(&home, |branch| {
        let mut meant = base.clone();
        // In three of four seeds, the branches take turns through the names, and so never clash.
        let own = NAMES
            .iter()
            .enumerate()
            .filter(|(index, _)| seed % 8 < 2 || (index % 2 == 0) == (branch == "main"));
        let own: Vec<_> = own.map(|(_, name)| *name).collect();
        random_changes(&home, &pack.url(), (branch, &own), &mut meant, &mut random.borrow_mut());
        sides.borrow_mut().push(meant);
    });
    merge(&home);
    let (is_marked, sides) =
        (home.read(&format!("app/{LOCK}")).contains("<<<<<<<"), sides.into_inner());
    let versions = |name: &str| [&base, &sides[0], &sides[1]].map(|it| it.get(name));
    let clashes =
        |name: &&str| matches!(versions(name), [base, a, b] if a != base && b != base && a != b);
    let clashing: Vec<_> = NAMES.into_iter().filter(clashes).collect();
    if !clashing.is_empty() {
        let error = is_marked.then(|| app.refuses("sync", "lock_unreadable"))?;
        assert_eq!(error.matches("ours is").count(), clashing.len(), "seed {seed}: {error}");
        assert!(
            clashing.iter().all(|it| error.contains(&format!("`{it}`: ours"))),
            "seed {seed}: {error}"
        );
        return Some(false);
    }
    is_marked.then(|| app.refuses("sync --frozen", "lock_unreadable"));
    app.json("sync", 0);
    app.json("verify --strict", 0);
    for name in NAMES {
        let ([base, a, b], folder) = (versions(name), format!("app/.agents/skills/{name}"));
        let meant = if a == base { b } else { a };
        assert_eq!(app.lock()["skills"][name].is_object(), meant.is_some(), "seed {seed}: {name}");
        let read = |file| {
            home.has(&format!("{folder}/{file}")).then(|| home.read(&format!("{folder}/{file}")))
        };
        let found = read("SKILL.md").map(|text| {
            (
                text.trim().rsplit(' ').next().unwrap().parse().unwrap(),
                read("ours.md").map(|it| it.trim().to_owned()),
            )
        });
        assert_eq!(found.as_ref(), meant, "seed {seed}: {name}");
    }
    is_marked.then_some(true)
}

#[test]
fn random_branches_merge_to_what_both_meant_or_are_refused() {
    let outcomes: Vec<_> = (0..32).filter_map(merge_at_random).collect();
    for kind in [true, false] {
        assert!(outcomes.iter().filter(|it| **it == kind).count() >= 4, "{outcomes:?}");
    }
}

/// Both branches add a skill, and move `tea` to a tag of their own.
fn clash(home: &Home) -> Project<'_> {
    let (app, pack) = team(home);
    app.json(&format!("add {} --skill tea --copy --host claude-code", pack.url()), 0);
    for branch in ["main", "other"] {
        home.skill("pack/skills/tea", branch);
        home.skill(&format!("pack/skills/{branch}"), "");
        release(&pack, &format!("of-{branch}"));
    }
    diverge(home, |branch| {
        app.json(
            &format!(
                "add {} --ref of-{branch} --skill tea {branch} --copy --host claude-code",
                pack.url()
            ),
            0,
        );
    });
    assert!(merge(home));
    app
}

#[test]
fn where_both_changed_a_skill_the_user_chooses() {
    for (flag, side) in [("--ours", "main"), ("--theirs", "other")] {
        let home = Home::new();
        let app = clash(&home);
        let error = app.refuses("sync --force", "lock_unreadable");
        assert!(
            error.contains("`tea`: ours is of-main (") && error.contains("theirs is of-other ("),
            "{error}"
        );
        let choice = format!(" --json {flag} tea");
        for (typed, next) in [("sync --merge", choice.as_str()), ("sync tea", "")] {
            let hint = app.reads(typed, 1)["hint"].to_string();
            assert!(hint.contains(&format!("skills sync{next}`")), "{hint}");
        }
        app.reads(&format!("sync {flag} tea {flag} main"), 2);
        app.reads(&format!("sync {flag} tea --dry-run"), 0);
        app.json(&format!("sync {flag} tea"), 0);
        app.json("verify --strict", 0);
        assert_eq!(app.lock()["skills"].as_object().unwrap().len(), 3);
        assert!(home.read("app/.claude/skills/tea/SKILL.md").ends_with(&format!("{side}\n")));
        assert!(app.keeps("<<<<<<<"));
    }
}

#[test]
fn both_sides_edits_survive_the_choice_of_one() {
    let home = Home::new();
    let (app, pack) = team(&home);
    app.json(&format!("add {}", pack.url()), 0);
    diverge(&home, |branch| {
        home.write("app/.agents/skills/tea/notes.md", format!("by {branch}\n"));
        app.json("accept tea", 0);
    });
    assert!(merge(&home));
    assert!(app.refuses("sync", "lock_unreadable").contains("accepted edits of its own"));
    app.json("sync --theirs tea", 0);
    app.json("verify --strict", 0);
    assert_eq!(home.read("app/.agents/skills/tea/notes.md"), "by other\n");
    assert!(app.keeps("by main"));
}

#[test]
fn a_conflict_that_git_cannot_explain_is_left_alone() {
    let home = Home::new();
    let (app, lock) = (clash(&home), format!("app/{LOCK}"));
    let marked = home.read(&lock);
    home.write(&lock, marked.replacen("claude-code", "codex", 1));
    assert!(app.refuses("sync --ours tea", "lock_unreadable").ends_with("edited after the merge"));
    home.write(&lock, marked.replace('\n', "\r\n"));
    Repo::new(&home, "app").git("add --all");
    app.reads("sync --ours tea --dry-run", 0);
    home.delete("app/.git");
    assert!(app.refuses("sync", "lock_unreadable").contains("git knows of no merge"));
}
