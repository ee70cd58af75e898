//! What teams already run: the GitHub Action, the pre-commit hook and the Ansible role.

use std::env::consts::ARCH;
use std::fs;
use std::path::Path;

use loopx_manifests::Digest;
use serde_json::json;

use crate::fixtures::project::Project;
use crate::fixtures::repo::Repo;
use crate::support::home::{Home, binary};
use crate::support::peers::{Peers, two_releases};
use crate::support::tree::contents;

const TOP: &str = env!("CARGO_MANIFEST_DIR");
const TEA: &str = ".agents/skills/tea/SKILL.md";

/// The checkout `app`, which has committed `tea` and `jam` from the repository `pack`.
fn team(home: &Home) -> [Repo<'_>; 2] {
    home.skill("pack/skills/tea", "one");
    home.skill("pack/skills/jam", "one");
    let [app, pack] = ["app", "pack"].map(|it| Repo::new(home, it));
    pack.commit();
    Project::new(home, "app").json(&format!("add {}", pack.url()), 0);
    app.commit();
    [app, pack]
}

#[test]
fn the_action_installs_syncs_and_verifies_and_the_recipe_opens_a_pull_request() {
    let (Some(peers), Some(releases)) = (Peers::find(), two_releases()) else { return };
    let home = Home::new();
    let [app, pack] = team(&home);
    let job = |script: &str, inputs: &str| {
        let variables = format!(
            "export RUNNER_OS=Linux RUNNER_TEMP=~/temp GITHUB_PATH=~/path INPUT_PROJECT=app INPUT_SYNC=true INPUT_STRICT=false {inputs}"
        );
        let mut shell = peers.shell(&home, &format!("{variables}\n{script}"));
        shell.env("LOOPX_RELEASE_URL", format!("file://{}/new", releases.display()));
        home.run(shell.env("GITHUB_ACTION_PATH", TOP))
    };
    let yaml = |file| fs::read_to_string(Path::new(TOP).join(file)).unwrap();
    let action = yaml("action.yml");
    let step = action.split("run: '").nth(1).unwrap().split('\'').next().unwrap();
    home.delete("app/.agents");
    job(step, "INPUT_SYNC=false").exits(1);
    job(step, "").exits(0);
    assert!(home.has(&format!("app/{TEA}")) && !home.has(".codex") && !home.has(".profile"));
    home.skill("app/.agents/skills/stray", "");
    job(step, "INPUT_STRICT=true").exits(1);
    home.delete("app/.agents/skills/stray");

    // A script stands in for the installer, to show which release it is asked for.
    home.write(
        "action/scripts/install-from-github.sh",
        "echo \"${LOOPX_REF:-latest}\" >~/asked; exit 3",
    );
    for (inputs, asked) in [
        ("ACTION_REF=v1.2.3 LOOPX_REF=", "v1.2.3\n"),
        ("ACTION_REF=v1.2.3 LOOPX_REF=v2.0.0", "v2.0.0\n"),
        ("ACTION_REF=main LOOPX_REF=", "latest\n"),
    ] {
        let script = "s=$GITHUB_ACTION_PATH/integrations/github/action.sh; LOOPX_RELEASE_URL= GITHUB_ACTION_PATH=~/action bash \"$s\"";
        job(script, inputs).exits(3);
        assert_eq!(home.read("asked"), asked);
    }

    // A script stands in for `gh`.
    home.write("bin/gh", "#!/bin/sh\nfor last; do :; done; cp \"$last\" ~/body\n");
    home.set_mode("bin/gh", 0o755);
    home.sh("git clone -q --bare app origin").exits(0);
    app.git("remote add origin ../origin");
    let recipe = yaml("integrations/github/update-skills.yml");
    let weekly = format!(
        "PATH=$(head -n 1 ~/path):$PATH; cd app\n{}",
        recipe.split("run: |").nth(1).unwrap()
    );
    job(&weekly, "").exits(0);
    assert!(!home.has("body"));
    home.skill("pack/skills/tea", "two");
    pack.commit();
    job(&weekly, "").exits(0);
    assert!(
        home.read("body").contains("tea")
            && app.git(&format!("show origin/update-skills:{TEA}")).contains("two")
    );
}

#[test]
fn pre_commit_stops_a_drifted_commit() {
    let Some(peers) = Peers::find() else { return };
    let home = Home::new();
    team(&home);
    home.link("bin/loopx", binary());
    home.write("hooks/.pre-commit-hooks.yaml", include_str!("../../../.pre-commit-hooks.yaml"));
    let hooks = Repo::new(&home, "hooks");
    let config = json!({"repos": [{"repo": hooks.url(), "rev": hooks.commit(), "hooks": [{"id": "loopx-verify"}]}]});
    home.write("app/.pre-commit-config.yaml", config.to_string());
    let commit = |first: &str| {
        let script = format!(
            "cd app; {first}; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -m x"
        );
        home.run(&mut peers.shell(&home, &script))
    };
    commit("pre-commit install").exits(0);
    assert!(commit(&format!("echo mine >>{TEA}")).exits(1).transcript().contains("tea"));
    commit("loopx skills accept tea").exits(0);
}

#[test]
fn ansible_converges_three_homes_and_recovers_one_whose_run_was_killed() {
    let (Some(peers), Some(releases)) = (Peers::find(), two_releases()) else { return };
    let home = Home::new();
    let [_, pack] = team(&home);
    let archive = releases.join(format!("new/loopx-linux-{ARCH}.tar.gz"));
    let users = ["ann", "bob", "cy"];
    let variables = json!({
        "loopx_archive_url": format!("file://{}", archive.display()),
        "loopx_archive_sha256": Digest::of(&fs::read(&archive).unwrap()),
        "loopx_bin_dir": home.path("bin"), "loopx_releases_dir": home.path("releases"),
        "loopx_lock_dir": home.path("app"),
        "loopx_users": users.map(|it| json!({"home": home.path(&format!("users/{it}"))})),
        "ansible_python_interpreter": peers.path("managers/bin/python"),
    });
    let play = json!([{"hosts": "localhost", "gather_facts": false, "vars": variables, "roles": ["loopx"]}]);
    home.write("play.yml", play.to_string());
    home.sh("mkdir -p users/ann users/bob users/cy").exits(0);
    let changes = |flags: &str| {
        let mut shell = peers.shell(&home, &format!("ansible-playbook play.yml {flags}"));
        shell.env("ANSIBLE_ROLES_PATH", Path::new(TOP).join("integrations/ansible/roles"));
        let said = home.run(shell.env("ANSIBLE_PIPELINING", "1")).exits(0).transcript();
        said.rsplit("changed=").next().unwrap().split(' ').next().unwrap().parse::<u32>().unwrap()
    };
    let have = |text| users.iter().all(|it| home.read(&format!("users/{it}/{TEA}")).contains(text));

    assert!(changes("--check") > 0 && home.files("users").is_empty() && !home.has("releases"));
    assert!(changes("") > 0 && have("one"));
    assert_eq!(changes(""), 0);

    for name in ["tea", "jam"] {
        home.skill(&format!("pack/skills/{name}"), "two");
    }
    pack.commit();
    Project::new(&home, "app").json("update", 0);
    // Two homes take the update. The third is killed between its skills.
    let by_hand = "for user in ann bob cy; do cp app/loopx-skills.lock users/$user/.agents/; done
        for user in ann bob; do HOME=~/users/$user bin/loopx skills sync --global; done
        HOME=~/users/cy strace -f -o /dev/null -P ~/users/cy/.agents/skills/tea \
          -e inject=renameat2:signal=KILL bin/loopx skills sync --global";
    home.run(
        &mut peers
            .shell(&home, &by_hand.replace("HOME=~", &format!("HOME={}", home.path("").display()))),
    );
    let cy = |name| home.read(&format!("users/cy/.agents/skills/{name}/SKILL.md")).contains("two");
    assert!(cy("jam") && !cy("tea"));
    let before = contents(&home.path("users/cy/.agents"));
    assert!(changes("--check") == 1 && contents(&home.path("users/cy/.agents")) == before);
    assert!(changes("") == 1 && have("two"));
}
