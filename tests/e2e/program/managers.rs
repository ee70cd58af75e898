//! The real package managers install, upgrade and remove the packages of two real builds.

use std::fs;

use serde_json::Value;

use crate::fixtures::ego_home::{PERSONAL, ship, with_ego};
use crate::support::home::{CODEX_ROOT, Home, binary, notices};
use crate::support::peers::{Peers, two_releases};

const HOOK: &str = "loopx hook post-upgrade";
const WITH_MANAGER: &str = "loopx update apply --with-manager";

/// Each script finds the release to install in `$DIST`, and leaves the command in `~/bin`. `finish`
/// is what the user must run, once they are told, if `upgrade` leaves the skills behind.
fn follows(install: &str, upgrade: &str, finish: Option<&str>, remove: &str) {
    let (Some(peers), Some(releases)) = (Peers::find(), two_releases()) else { return };
    let Some(home) = with_ego(&[PERSONAL]) else { return };
    fs::create_dir(home.path("bin")).unwrap();
    let run = |release: &str, script: &str| {
        let _ = fs::remove_dir_all(home.path("dist"));
        for file in fs::read_dir(releases.join(release)).unwrap().map(Result::unwrap) {
            home.link(&format!("dist/{}", file.file_name().display()), file.path());
        }
        let mut shell = peers.shell(&home, script);
        shell.env("DIST", home.path("dist")).env("UV_PYTHON", peers.path("managers/bin/python"));
        for (names, value) in [
            ("PIP_FIND_LINKS UV_FIND_LINKS", home.path("dist")),
            (
                "PIP_NO_INDEX UV_OFFLINE UV_NO_CACHE PIP_NO_CACHE_DIR npm_config_offline",
                "true".into(),
            ),
            ("UV_TOOL_BIN_DIR PIPX_BIN_DIR", home.path("bin")),
            ("npm_config_prefix", home.path("")),
        ] {
            shell.envs(names.split(' ').map(|name| (name, &value)));
        }
        let run = home.run(&mut shell);
        String::from_utf8_lossy(&run.exits(0).output.stdout).into_owned()
    };
    let json = |line: &str| run("new", &format!("loopx --json {line}")).parse::<Value>().unwrap();
    run("old", install);
    assert_eq!(json("self info")["version"], "0.1.0");
    let roots = [CODEX_ROOT, ".config/opencode/skills"];
    json("workflow-skills --install");
    json(&format!("workflow-skills --install --skills-dir {}", roots[1]));
    let edited = format!("{CODEX_ROOT}/loopx-skills/SKILL.md");
    home.write(&edited, "mine");
    ship(&home, 2);

    run("new", upgrade);
    if let Some(finish) = finish {
        let told = notices(&json("status")).concat();
        assert!(told.contains(HOOK) && roots.iter().all(|it| told.contains(it)), "{told}");
        run("new", finish);
    }
    assert_eq!(json("self info")["version"], "0.2.0");
    for root in roots {
        assert!(
            home.read(&format!("{root}/loopx/{}", loopx_manifests::readback::MARKER_FILE))
                .contains("0.2.0"),
            "{root}"
        );
    }
    assert_eq!((home.read(&edited).as_str(), notices(&json("status")).len()), ("mine", 0));
    assert!(home.read(&format!("{PERSONAL}/SKILL.md")).contains("Guide 2."));
    let doctor = json("doctor");
    assert_eq!(doctor["checks"][4]["ok"], true, "{doctor:#}");

    run("new", remove);
    assert!(!home.path("bin/loopx").exists() && home.read(&edited) == "mine");
}

const PIPX_INSTALL: &str = "pipx install --pip-args=\"--no-index --find-links $PWD/dist\" loopx-rs";
const VENV: &str = "$PYTHON -m venv venv; ln -s ~/venv/bin/loopx bin/";

#[test]
fn pip() {
    let install = format!("{VENV}; venv/bin/pip install loopx-rs");
    let unset = "PIP_CONFIG_FILE=/dev/null PIP_EXTRA_INDEX_URL=file:///none env -u PIP_FIND_LINKS";
    let upgrade = format!("{unset} {WITH_MANAGER} 2>&1 | grep 'on PyPI'; {WITH_MANAGER}");
    follows(&install, &upgrade, None, "venv/bin/pip uninstall --yes loopx-rs");
}

/// A folder stands in for PyPI, with someone else's far higher version.
#[test]
fn a_folder_of_wheels_is_not_outbid_by_an_index() {
    let decoy = "mkdir -p index/loopx-rs; echo no >index/loopx-rs/loopx_rs-9.0-py3-none-any.whl
        echo '<a href=\"loopx_rs-9.0-py3-none-any.whl\">9</a>' >index/loopx-rs/index.html
        unset PIP_NO_INDEX; export PIP_INDEX_URL=file://$PWD/index UV_DEFAULT_INDEX=file://$PWD/index";
    let upgrade = format!("{decoy}; {WITH_MANAGER}");
    let install = format!("{VENV}; venv/bin/pip install loopx-rs");
    follows(&install, &upgrade, None, "venv/bin/pip uninstall --yes loopx-rs");
    follows("uv tool install loopx-rs", &upgrade, None, "uv tool uninstall loopx-rs");
    let upgrade = format!("{decoy}; {WITH_MANAGER} 2>&1 | grep 'on PyPI'; {PIPX_INSTALL} --force");
    follows("pipx install loopx-rs", &upgrade, Some(HOOK), "pipx uninstall loopx-rs");
}

#[test]
fn pipx() {
    follows(PIPX_INSTALL, WITH_MANAGER, None, "pipx uninstall loopx-rs");
}

#[test]
fn uv_tool() {
    follows(
        "uv tool install --no-index loopx-rs",
        WITH_MANAGER,
        None,
        "uv tool uninstall loopx-rs",
    );
}

/// On Windows, uv and pipx put a copy on `PATH` where they make a link here.
#[test]
fn a_copy_on_the_path_is_traced_to_its_manager() {
    let copy = "cp --remove-destination \"$(readlink bin/loopx)\" bin/loopx";
    let plan = format!("{WITH_MANAGER} --dry-run");
    let upgrade = format!(
        "{copy}; mkdir other; cp bin/loopx other; echo >>other/loopx; {} 2>&1 | grep 'was not put there'; {WITH_MANAGER}",
        format_args!("other/{plan}")
    );
    follows("uv tool install --no-index loopx-rs", &upgrade, None, "uv tool uninstall loopx-rs");
    let upgrade = format!(
        "cp -P bin/loopx link; {copy}; {plan} | grep 'pipx upgrade'; mv link bin/loopx; {WITH_MANAGER}"
    );
    follows(PIPX_INSTALL, &upgrade, None, "pipx uninstall loopx-rs");
}

#[test]
fn uv_pip_from_a_file_is_never_upgraded_from_an_index() {
    let install = "uv pip install --python venv $DIST/*.whl";
    let upgrade = format!("{WITH_MANAGER} 2>&1 | grep 'it came from a file'; {install}");
    follows(
        &format!("uv venv venv; ln -s ~/venv/bin/loopx bin/; {install}"),
        &upgrade,
        Some(HOOK),
        "uv pip uninstall --python venv loopx-rs",
    );
}

#[test]
fn npm() {
    let install = "npm install --global ./dist/loopx-rs-*.tgz; head -c 4 bin/loopx | grep -q ELF";
    follows(install, install, None, "npm uninstall --global loopx-rs");
}

#[test]
fn npm_without_scripts() {
    let install = "npm install --global --ignore-scripts $DIST/*.tgz; loopx todo || test $? = 2";
    follows(install, install, Some(HOOK), "npm uninstall --global loopx-rs");
}

#[test]
fn dpkg() {
    let dpkg = "dpkg --root ~/top --log ~/dpkg.log --force-not-root";
    let install = format!(
        "mkdir -p top/var/lib/dpkg; {dpkg} --install $DIST/*.deb; ln -sf ~/top/usr/bin/loopx bin/
        test -z \"$({dpkg} --verify)\"; cd top/usr/share
        man --warnings --local-file man/man1/loopx-skills-sync.1.gz 2>~/warnings | grep -e --frozen
        test ! -s ~/warnings; . bash-completion/completions/loopx; complete -p loopx"
    );
    follows(
        &install,
        &install,
        Some(HOOK),
        &format!("{dpkg} --remove loopx-rs; test ! -e top/usr"),
    );
}

/// Scripts stand in for `brew` and `cargo`, and only note how they were called.
#[test]
fn homebrew_and_cargo_are_asked_for_the_source_that_they_recorded() {
    for (place, source, expected) in [
        ("brew/Cellar/loopx/0.1.0/bin", "", "upgrade loopx"),
        ("bin", "path+file:///my%20src", "install --locked --root ~ --path /my src"),
        (
            "bin",
            "git+https://git.test/loopx?branch=next#0f",
            "install --locked --root ~ --branch next --git https://git.test/loopx loopx",
        ),
    ] {
        let home = Home::new();
        home.write(".crates.toml", format!("[v1]\n\"loopx 0.1.0 ({source})\" = [\"loopx\"]\n"));
        home.sh(&format!("mkdir -p {place} && cp '{}' {place}/", binary().display())).exits(0);
        home.link("brew/opt/loopx", "../Cellar/loopx/0.1.0");
        for tool in ["tools/brew", "tools/cargo"] {
            home.write(tool, "#!/bin/sh\necho noise; printf %s \"$*\" >~/called; exit $CODE\n");
            home.set_mode(tool, 0o755);
        }
        let update = |code, flags| {
            home.sh(&format!(
                "CODE={code} PATH=~/tools {place}/loopx --json update apply --with-manager {flags}"
            ))
        };
        update(0, "--dry-run").json(0);
        assert!(!home.has("called"));
        assert_eq!(update(3, "").json(1)["error_code"], "manager_failed");
        assert_eq!(update(0, "").json(0)["install"]["ok"], true);
        assert_eq!(home.short(&home.read("called").into()), expected);
    }
}
