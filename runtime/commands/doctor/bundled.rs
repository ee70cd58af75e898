//! What `doctor` reads back of the bundled skills, in the folder that it was asked about and in the
//! other personal ones.

use std::path::Path;

use loopx_installer::Root;
use loopx_installer::bundled::Readback;
use loopx_installer::hosts::Host;

use super::Arguments;
use crate::commands::bundled::{EgoView, readiness};
use crate::context::Context;
use crate::settings::{BUILD, roots};
use crate::ui::{Code, Failure, Verdict};

pub(super) struct Bundled {
    pub(super) root: Option<Root>,
    pub(super) skill_readback: Readback,
    pub(super) ego_browser: Option<EgoView>,
    /// The verdict on `root`.
    pub(super) delivery: Verdict,
    /// The verdict on the other personal roots that hold the bundled skills, if there are any.
    pub(super) elsewhere: Option<Verdict>,
    pub(super) has_only_packs: bool,
}

impl Bundled {
    pub(super) fn read(
        context: &Context<'_>,
        arguments: &Arguments,
        host: &Host,
    ) -> Result<Self, Failure> {
        let (process, hints) = (context.process, context.hints());
        let named = roots::named_root(process, arguments.skills_dir.as_deref());
        let agent = arguments.agent_type.as_ref();
        let path = named.map(Path::to_owned).or_else(|| match agent {
            None => roots::bundled_root(process, host),
            Some(agent) => agent.default_root(process),
        });
        let root = path.map(|path| context.open_root(Some(&path))).transpose()?;
        let (skill_readback, delivery, ego_browser) = if let Some(root) = &root {
            let is_default = named.is_none()
                && roots::personal(process).codex.default_root() == Some(root.path());
            let scope = roots::personal(process).reached(root.clone(), !is_default).ego;
            readiness(context, root, scope, agent)
                .map_err(|error| hints.at(root.path()).explain(&error))?
        } else {
            let readback = Readback::unconfigured(&BUILD);
            let failure = Failure::new(Code::SkillsDirNotConfigured, &readback.reason)
                .advise("set `LOOPX_SKILLS_DIR`, or pass `--skills-dir`");
            (readback, Err(failure), None)
        };
        let delivery = delivery.map(|detail| match arguments.host {
            None => format!("{detail}; to ask an agent whether it loads them, pass `--host`"),
            Some(_) => detail,
        });
        let is_plain = named.is_none() && agent.is_none();
        let elsewhere = is_plain.then(|| other_roots(context, root.as_ref())).flatten();
        let is_unused = is_plain
            && skill_readback.managed_by.is_none()
            && skill_readback.materialized_skill_ids.is_empty();
        let delivery = match &elsewhere {
            Some(_) if is_unused && arguments.host.is_none() => {
                Ok("Codex has none of the bundled skills, but another agent has them".into())
            }
            _ => delivery,
        };
        // Whoever has packs and none of the bundled skills needs neither those, nor what they need.
        let has_only_packs = is_unused
            && elsewhere.is_none()
            && roots::lock_files(process).iter().any(Option::is_some);
        Ok(Self { root, skill_readback, ego_browser, delivery, elsewhere, has_only_packs })
    }
}

fn other_roots(context: &Context<'_>, checked: Option<&Root>) -> Option<Verdict> {
    let paths = roots::all_personal(context.process).holding();
    let mut others: Vec<_> = paths.iter().filter_map(|path| Root::new(path).ok()).collect();
    others.retain(|root| Some(root) != checked);
    let verdicts = others.iter().map(|root| match readiness(context, root, None, None) {
        Ok((_, verdict, _)) => verdict,
        Err(error) => Err(context.hints().at(root.path()).explain(&error)),
    });
    let details: Result<Vec<_>, _> = verdicts.collect();
    (!others.is_empty()).then(|| details.map(|it| it.join("; ")))
}
