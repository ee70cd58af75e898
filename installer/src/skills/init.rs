//! Starting a new skill.

use std::path::{Path, PathBuf};

use loopx_manifests::journal::Action;
use loopx_manifests::{SkillId, ledger, skill_file};
use serde::Serialize;

use crate::engine::{Change, Plan, RootPlan, work};
use crate::ownership::prune;
use crate::place::linking::holds_skill;
use crate::tree::{Content, Seen, WantedFile};
use crate::{Engine, Outcome, PlaceProblem, Result, Root};

const TEMPLATE: &str = "---
name: new
description: Say what this skill does, and when an agent should use it.
---

# Steps

The agent reads this text once it has chosen the skill by its description. Say what to do, in order.
Put long references and scripts in files beside this one, and link to them.
";

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Started {
    pub name: SkillId,
    /// Its `SKILL.md`.
    pub path: PathBuf,
}

/// Writes a first `SKILL.md` for the skill `name` into `folder`, which is absolute and may exist.
pub fn init(engine: &Engine<'_>, folder: &Path, name: &SkillId) -> Result<Outcome<Started>> {
    let root = Root::for_program(folder)?;
    let path = root.path().join(skill_file::FILE_NAME);
    // This root keeps no backups, so those of a skills folder would be deleted.
    if root.path().join(ledger::FILE_NAME).exists()
        || work::beside(&root).is_some_and(|it| it.exists())
    {
        return Err(PlaceProblem::Exists(root.path().to_owned()).into());
    }
    let outcome = engine.run(&[&root], || {
        if holds_skill(root.path()) {
            return Err(PlaceProblem::Exists(path.clone()).into());
        }
        let change = first_file(name, Seen::at(&path)?);
        let started = Started { name: name.clone(), path: path.clone() };
        Ok((Plan::new(Action::Add, [RootPlan::new(&root, vec![change])]), started))
    });
    if !engine.dry_run {
        // A file of ours that stays does no harm.
        let _ = prune::vacate(engine, &root, &[]);
    }
    outcome
}

fn first_file(name: &SkillId, seen: Seen) -> Change {
    let text = skill_file::read(TEMPLATE.as_bytes()).ok().and_then(|it| it.with_name(name));
    let file =
        WantedFile::of(text.expect("the template has plain front matter").into_bytes(), false);
    let name = skill_file::FILE_NAME.parse().expect("it has one component");
    Change { name, seen, content: Some(Content::File(file)), keep: false }
}
