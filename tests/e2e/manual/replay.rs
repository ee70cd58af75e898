//! Each `$` line of a page is run, and must print what the page shows.

use std::path::Path;

use snapbox::{Data, assert_data_eq};

use crate::support::home::{Home, binary};
use crate::support::peers::Peers;

/// Runs `command` where the one before it left off. Gives whether it succeeded, and all its output.
fn step(peers: &Peers, home: &Home, command: &str) -> (bool, String) {
    let script = format!(
        "set +e; {}\nPATH=$PATH:$PEER; cd \"$(cat ~/.place)\" 2>/dev/null\n{{ {command}\n}} 2>&1; code=$?; pwd >~/.place; exit $code",
        include_str!("stage.sh")
    );
    let output = home
        .run(peers.shell(home, &script).env("PEER", peers.path("npm/node_modules/.bin")))
        .output;
    let text = String::from_utf8(output.stdout).unwrap();
    (output.status.success(), text.replace(home.path("").to_str().unwrap(), "/home/me"))
}

fn replay(page: &str) {
    let Some(peers) = Peers::find() else { return };
    let (home, path) = (Home::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(page));
    home.link("bin/loopx", binary());
    let unseen = |command: &str| {
        let (is_ok, said) = step(&peers, &home, command);
        assert!(is_ok, "{command}: {said}");
    };
    unseen("set_the_stage && cd app");
    let (mut replayed, mut is_console, mut count) = (String::new(), false, 0);
    for line in fs_err::read_to_string(&path).unwrap().split_inclusive('\n') {
        if line.starts_with("```") {
            is_console = line == "```console\n";
        } else if let Some(command) = line.strip_prefix("<!-- replay: ") {
            unseen(command.trim_end().trim_end_matches("-->"));
        } else if is_console {
            if let Some(command) = line.strip_prefix("$ ") {
                let (is_ok, said) = step(&peers, &home, command);
                assert_eq!(is_ok, !said.contains("error:"), "{command}{said}");
                replayed.extend([line, &said]);
                count += 1;
            }
            continue;
        }
        replayed.push_str(line);
    }
    assert!(count > 0, "{page} has no command");
    assert_data_eq!(replayed, Data::read_from(&path, None).raw());
}

macro_rules! pages {
    ($($name:ident = $page:literal,)*) => {$(
        #[test]
        fn $name() {
            replay($page);
        }
    )*};
}

// `lifecycle::tutorial` replays the guide to goals, whose ids differ from run to run.
pages! {
    readme = "README.md",
    team = "docs/guides/team.md",
    ci = "docs/guides/ci.md",
    dotfiles = "docs/guides/dotfiles.md",
    monorepo = "docs/guides/monorepo.md",
    writing_a_skill = "docs/guides/writing-a-skill.md",
    from_npx_skills = "docs/guides/from-npx-skills.md",
    from_python_loopx = "docs/guides/from-python-loopx.md",
}
