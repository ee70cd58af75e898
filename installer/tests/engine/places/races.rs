//! The user writing at every step of a run.
//!
//! The place must end as if the user had written just before the run or just after it, or as if a
//! run that refuses had never begun.

use loopx_installer::Error;
use loopx_installer::skills::ReturnError;

use super::command::{Command, is_refusal};
use super::trial::Trial;
use super::user::Target;
use crate::trial::Note;

const LINE: &str = "mine-meanwhile";

pub(super) fn race(trial: &Trial, target: Target, steps: &[usize]) {
    let (site, command) = (&trial.site, trial.scenario.command);
    let write = || target.write(site, "tea", LINE);
    let view = || site.snapshot().view();

    trial.rewind();
    let can_write_before = write();
    let alone = view();
    let before =
        can_write_before.then(|| site.calmly(command).result.ok().map(|()| view())).flatten();
    trial.reach_the_end();
    if !(write() | can_write_before) {
        return;
    }
    let after = view();

    for &at in steps {
        let _note = Note(format!("a write at step {at}"));
        trial.rewind();
        let mut has_written = false;
        let run = trial.act(|step| {
            has_written |= step.number == at && write();
            Ok(())
        });
        if !has_written {
            continue;
        }
        let now = site.snapshot();
        now.require_nothing_pending();
        match run.result {
            Ok(()) if Some(now.view()) == before => {}
            Ok(()) => now.view().require(&after, "as with the edit before or after the run"),
            Err(error) => {
                let is_raced = matches!(error, ReturnError::Installer(Error::Raced(_)));
                assert!(is_raced || is_refusal(&error), "{error}");
                now.view().require(&alone, "as with the edit alone");
            }
        }
        site.must(Command::Prune);
        let now = site.snapshot();
        now.require_lines([LINE]);
        trial.require_lines(&now);
    }
}
