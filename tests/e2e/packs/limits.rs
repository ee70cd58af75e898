//! What a command must not do at any size: read a huge record, or fetch under a lock.

use std::fs::File;

use crate::fixtures::project::{LOCK, Project};
use crate::support::home::Home;

const LEDGER: &str = ".agents/skills/.loopx-skills.json";

fn inflate(home: &Home, inner: &str) {
    File::options().write(true).open(home.path(inner)).unwrap().set_len((64 << 20) + 1).unwrap();
}

#[test]
fn a_stored_file_over_64_mib_is_refused_by_name() {
    for (file, line, code) in [
        (LOCK, "sync", "lock_unreadable"),
        (LEDGER, "list", "ledger_unreadable"),
        ("loopx-skills.tea.patch", "verify", "io"),
        (".agents/.loopx-work/skills/2/record.json", "rollback", "journal_unreadable"),
    ] {
        let home = Home::new();
        home.skill("app/pack/tea", "1");
        let app = Project::new(&home, "app");
        app.json("add pack", 0);
        home.skill("app/.agents/skills/tea", "mine");
        app.json("accept tea", 0);
        inflate(&home, &format!("app/{file}"));
        let result = app.json(line, 1);
        let error = home.short(&result["error"]);
        assert!(error.contains(file) && error.contains("larger than 64 MiB"), "{error}");
        assert_eq!(result["error_code"], code);
        if file == LEDGER {
            app.is_led_out("sync", code);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn git_never_runs_while_a_root_is_locked() {
    let home = Home::new();
    let (pack, app) = (crate::fixtures::repo::Repo::new(&home, "pack"), Project::new(&home, "app"));
    let publish = |last: &str| {
        home.skill("pack/tea", &format!("first\n\n\n{last}"));
        pack.commit();
    };
    publish("1");
    app.json(&format!("add {}", pack.url()), 0);
    let [lock, log] =
        ["app/.agents/skills/.loopx-workflow-skills.lock", "log"].map(|it| home.path(it));
    let real = loopx_platform::find_command("git", &std::env::var_os("PATH").unwrap()).unwrap();
    let [lock, log, real] = [lock, log, real].map(|path| path.display().to_string());
    let spy = format!(
        "#!/bin/sh\n{{ flock -n {lock} echo free || echo held; }} >>{log}\nexec {real} \"$@\"\n"
    );
    home.write("spy/git", spy);
    home.set_mode("spy/git", 0o755);
    let run = |line: &str| {
        home.write("log", "");
        home.delete(".local");
        home.sh(&format!("cd app && PATH=~/spy:$PATH loopx skills {line}")).exits(0);
        let log = home.read("log");
        assert!(log.contains("free") && !log.contains("held"), "{line}: {log}");
    };
    let (live, work) = ("app/.agents/skills/tea/SKILL.md", "app/.agents/.loopx-work");
    home.delete("app/.agents/skills/tea");
    run("sync --frozen");
    // Without a stored base, the commands below must read the source.
    home.write(live, home.read(live).replace("first", "mine"));
    publish("2");
    home.delete(work);
    run("update --merge");
    home.delete(work);
    run("accept tea");
    home.delete(work);
    run("rollback --to 1");
}
