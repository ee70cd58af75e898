//! An error, a full disk or an interrupt at every step. Success means all new, and failure all old.

use loopx_installer::skills::ReturnError;
use loopx_installer::{Error, Notice};

use super::command::Command;
use super::site::Run;
use super::trial::Trial;
use crate::disk::INJECTED;
use crate::trial::Side;

pub(super) fn fail(trial: &Trial, at: usize) {
    let run = trial.act(|step| step.fail_at(at));
    // The step after the commit is its flush. Before the commit, a link may be tried again.
    if at >= trial.commit {
        assert_eq!(run.result.is_err(), at <= trial.commit + 1, "{:?}", run.result);
    }
    require_the_truth(trial, &run);
}

pub(super) fn fill_the_disk(trial: &Trial, from: usize) {
    let run = trial.act(|step| step.lack_space_from(from));
    assert!(from > 0 || run.result.is_err());
    require_the_truth(trial, &run);
}

pub(super) fn interrupt(trial: &Trial, at: usize) {
    let run = trial.act(|step| {
        if step.number == at {
            step.interrupt.request();
        }
        Ok(())
    });
    match run.result {
        Err(ReturnError::Installer(Error::Interrupted)) if at < trial.commit => {
            trial.require_rest(&trial.site, Side::Old);
        }
        Ok(()) if at >= trial.commit => trial.require_rest(&trial.site, Side::New),
        result => panic!("the run gives {result:?}"),
    }
}

/// Requires the place to be as the run says.
fn require_the_truth(trial: &Trial, run: &Run) {
    let site = &trial.site;
    if let Err(error) = &run.result {
        assert!(error.to_string().contains(INJECTED), "{error}");
        return trial.require_rest(site, Side::Old);
    }
    // Tidying up may fail once the change is safe. The run says so, and the next one does it.
    if run.notices.iter().any(|notice| matches!(notice, Notice::Warning { .. })) {
        site.snapshot().view().require(&trial.new.view, "wholly New");
        site.must(Command::Recover);
    }
    trial.require_rest(site, Side::New);
    trial.require_rollback(site, Side::New);
}
