//! Which root `workflow-skills` works on.

use std::path::PathBuf;

use snapbox::{assert_data_eq, str};

use crate::fixtures::bundle::{BUNDLED, CHECK, INSTALL, UNINSTALL, visible};
use crate::support::home::{CODEX_ROOT, HOME_VARIABLE, Home, ROOT};

fn chosen(home: &Home, flags: &str, variables: &[(&str, &str)]) -> PathBuf {
    let mut command = home.loopx_command(&format!("workflow-skills --json {flags}"));
    let result = home.run(command.envs(variables.iter().copied())).json(0);
    result["skills_dir"].as_str().unwrap().into()
}

#[test]
fn the_flag_beats_our_variable_which_beats_the_hosts() {
    let home = Home::new();
    let both = [("LOOPX_SKILLS_DIR", "ours"), ("CODEX_HOME", "hosts")];
    assert_eq!(chosen(&home, "--skills-dir flag", &both), home.path("flag"));
    assert_eq!(chosen(&home, "", &both), home.path("ours"));
    assert_eq!(chosen(&home, "", &both[1..]), home.path("hosts/skills"));
    assert_eq!(chosen(&home, "", &[]), home.path(CODEX_ROOT));
}

#[test]
fn a_blank_variable_is_unset() {
    let home = Home::new();
    for blank in ["", " \t"] {
        let variables = ["LOOPX_SKILLS_DIR", "CODEX_HOME", "LOOPX_ENTRY_HOST_SURFACE"]
            .map(|name| (name, blank));
        assert_eq!(chosen(&home, "", &variables), home.path(CODEX_ROOT));
    }
}

#[test]
fn only_a_leading_tilde_expands() {
    let home = Home::new();
    assert_eq!(chosen(&home, "--skills-dir ~/a", &[]), home.path("a"));
    assert_eq!(chosen(&home, "--skills-dir a/~", &[]), home.path("a/~"));
    assert_eq!(chosen(&home, "", &[("LOOPX_SKILLS_DIR", "~/b")]), home.path("b"));
    assert_eq!(chosen(&home, "", &[("CODEX_HOME", "~/c")]), home.path("c/skills"));
}

#[test]
fn skills_in_the_shared_root_stay_there_unless_a_root_is_named() {
    let home = Home::new();
    home.json(&format!("{INSTALL} --skills-dir {ROOT}"), 0);
    assert_eq!(chosen(&home, "", &[("CODEX_HOME", "hosts")]), home.path(ROOT));
    assert_eq!(chosen(&home, "", &[("LOOPX_SKILLS_DIR", "ours")]), home.path("ours"));
    assert_eq!(home.json(INSTALL, 0)["changed"], false);
    assert_eq!(home.json("doctor", 0)["skill_readback"]["ready"], true);
    home.json(CHECK, 0);
    assert!(!home.path(".codex").exists());

    home.json(UNINSTALL, 0);
    assert_eq!(visible(&home.path(ROOT)), [""; 0]);
    assert_eq!(chosen(&home, "", &[]), home.path(CODEX_ROOT));
}

#[test]
fn other_skills_in_the_shared_root_do_not_draw_ours_there() {
    let home = Home::new();
    home.skill("pack/tea", "Brew.");
    home.json("skills add pack --global", 0);
    home.skill(&format!("{ROOT}/loopx"), "My own.");
    assert_eq!(chosen(&home, "", &[]), home.path(CODEX_ROOT));
}

#[test]
fn without_a_home_the_root_must_be_named() {
    let home = Home::new();
    let homeless = |line: &str| home.run(home.loopx_command(line).env_remove(HOME_VARIABLE));
    assert_data_eq!(
        homeless(INSTALL).exits(1).transcript(),
        str![[r"
exit 1
--- stdout
--- stderr
error: there is no home folder to hold the skills
hint: name a folder with `--skills-dir`

"]]
    );
    homeless(&format!("{INSTALL} --skills-dir named")).exits(0);
    assert_eq!(visible(&home.path("named")), BUNDLED);
}

#[test]
fn a_file_in_place_of_the_root_is_refused() {
    let home = Home::new();
    home.write(CODEX_ROOT, "mine");
    assert_eq!(home.json(INSTALL, 1)["error_code"], "invalid_skills_dir");
    assert_eq!(home.read(CODEX_ROOT), "mine");
}

#[test]
fn an_install_creates_nothing_for_other_hosts_or_the_python_loopx() {
    let home = Home::new();
    home.json(INSTALL, 0);
    let top = |folder| {
        let entries = std::fs::read_dir(home.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    let data = crate::support::home::DATA;
    assert_eq!(top(""), [".codex", data.split('/').next().unwrap()]);
    // The folder for the goals, which a sandbox can allow only once it exists.
    assert_eq!(top(data), ["loopx-rs"]);
    assert_eq!(top(".codex"), [".loopx-work", "skills"]);
}
