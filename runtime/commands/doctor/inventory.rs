//! The checks of `loopx doctor` on all the skills that agents would load here.

use loopx_installer::hosts::{Inventory, ListingSize, Sighting};

use crate::context::Context;
use crate::settings::roots;
use crate::ui::{Check, Verdict, checks};

/// The most skills that one check names.
const NAMED: usize = 3;

pub(super) fn checks(context: &Context<'_>) -> Vec<Check> {
    let project = roots::project(context.process).ok();
    match roots::inventory(context.process, project.as_deref()) {
        Ok(all) => vec![
            Check::optional("skill_copies", copies(context, &all)),
            Check::optional("listing_budget", budget(&all)),
        ],
        Err(error) => vec![Check::optional("skill_copies", Err(context.hints().explain(&error)))],
    }
}

/// An equal copy that is shadowed costs nothing, so only those that differ count.
fn copies(context: &Context<'_>, all: &Inventory) -> Verdict {
    let describe = |Sighting { name, copies, .. }: &Sighting| {
        let hosts: Vec<_> = copies.iter().flat_map(|it| it.shadowed_for.clone()).collect();
        let shadowed =
            (!hosts.is_empty()).then(|| format!(", and one is shadowed for {}", hosts.join(", ")));
        format!("the copies of `{name}` differ{}", shadowed.unwrap_or_default())
    };
    let mut found: Vec<_> = all.skills.iter().filter(|it| it.differs).map(describe).collect();
    if found.is_empty() {
        return Ok("no skill has copies that differ, for any agent".into());
    }
    let more = found.split_off(found.len().min(NAMED)).len();
    found.extend((more > 0).then(|| format!("and so do those of {more} more")));
    let command = context.hints().command(&["skills", "list", "--all"]);
    Err(checks::failed(found.join("; "), "").try_running("to see where each lies", command))
}

fn budget(all: &Inventory) -> Verdict {
    let describe = |ListingSize { host, skills, characters, budget, .. }: &ListingSize| {
        format!(
            "{host} has room for about {budget} characters, and its {skills} skills take {characters}"
        )
    };
    let over: Vec<_> =
        all.listings.iter().filter(|it| it.characters > it.budget).map(describe).collect();
    if over.is_empty() {
        return Ok("no agent's list of skills is known to be too long".into());
    }
    Err(checks::failed(
        over.join("; "),
        "it will cut descriptions, and then overlook skills; `loopx skills disable` those that you do not need",
    ))
}
