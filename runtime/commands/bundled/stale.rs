//! Telling people and agents that a package manager has moved the binary without its skills.

use std::io::{self, IsTerminal};

use loopx_installer::release;
use loopx_manifests::receipt::Receipt;

use crate::context::Context;
use crate::settings::{BUILD, Variable, roots, running_binary};
use crate::ui::{Code, Failure, ticked};

/// This binary's install receipt, and whether the user lets it refresh their skills.
pub(crate) fn refresh_setting(context: &Context<'_>) -> Result<(Option<Receipt>, bool), Failure> {
    let receipt =
        running_binary().ok().and_then(|program| release::receipt(program.parent()?).ok()?);
    let is_wanted = receipt.as_ref().is_none_or(|it| it.manages_skills)
        && context.switch(Variable::InstallSkill)? != Some(false);
    Ok((receipt, is_wanted))
}

/// What is wrong where a personal root holds the skills of another build.
pub(crate) fn stale_skills(context: &Context<'_>) -> Option<Failure> {
    // A canary's version is meant to differ.
    if context.process.program_name() != Some("loopx") {
        return None;
    }
    let each =
        roots::all_personal(context.process).stale(&BUILD).into_iter().map(|(root, version)| {
            let other = if version == BUILD.version { "another build of " } else { "" };
            format!("the skills in {} are from {other}loopx {version}", ticked(&root))
        });
    let cause = Some(each.collect::<Vec<_>>().join(", and ")).filter(|it| !it.is_empty())?;
    refresh_setting(context).ok().filter(|(_, is_wanted)| *is_wanted)?;
    let command = context.hints().command(&["hook", "post-upgrade"]);
    Some(Failure::new(Code::CheckFailed, cause).try_running("to refresh them", command))
}

/// Says so on a terminal, and wherever `agent_reads` the result. Scripts are spared.
pub(crate) fn note_if_stale(context: &Context<'_>, agent_reads: bool) {
    if (agent_reads || io::stderr().is_terminal())
        && let Some(Failure { error, hint, .. }) = stale_skills(context)
    {
        context.note(format!("{error}; {}", hint.unwrap_or_default()));
    }
}
