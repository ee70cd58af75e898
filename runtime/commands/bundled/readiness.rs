//! Whether the bundled skills in a root are ready for a host, and which install would fix them.

use loopx_installer::bundled::{self, Inspection, Readback, Request};
use loopx_installer::{Error, Root, Status, ego};
use loopx_manifests::FormatError;
use loopx_manifests::readback::Owner;

use super::ego_view::EgoView;
use super::report::install_words;
use crate::context::Context;
use crate::settings::{AgentType, BUILD, roots};
use crate::ui::{Code, Failure, Hints, Verdict, ticked};

pub(crate) fn readiness(
    context: &Context<'_>,
    root: &Root,
    ego: Option<ego::Scope>,
    agent: Option<&AgentType>,
) -> Result<(Readback, Verdict, Option<EgoView>), Error> {
    let mut target = roots::personal(context.process).linked(root.clone());
    (target.ego, target.host_surface) = (ego, agent.and_then(AgentType::surface).map(Some));
    let (request, hints) = (target.request(&BUILD, Owner::Cli), context.hints());
    let inspection = bundled::inspect(&context.engine(true), &request)?;
    let detail = format!("{}: {}", ticked(root.path()), inspection.readback.reason);
    let verdict = if inspection.readback.ready {
        Ok(detail)
    } else {
        Err(next_step(&detail, &inspection, &request, hints).saying(detail))
    };
    Ok((inspection.readback, verdict, Some(EgoView::new(inspection.ego, &request, hints))))
}

const EDITS_ADVICE: &str = "you may keep your edits, and `--merge` in place of `--force` carries them into this version; \
    to move them to a backup instead";

/// The install that would make the root ready, with the permits that it needs.
pub(crate) fn next_step(
    need: &str,
    inspection: &Inspection,
    request: &Request<'_>,
    hints: Hints<'_>,
) -> Failure {
    let (advice, permit) = match &inspection.preview {
        Err(Error::ReferenceInstall(_) | Error::OtherOrigin { .. }) => {
            ("to take over what is there, keeping a backup and any edits", Some("--adopt"))
        }
        Err(refusal @ Error::Unreadable { cause: FormatError::Newer(_), .. }) => {
            return hints.at(request.root.path()).explain(refusal);
        }
        Err(Error::Unreadable { .. }) => {
            ("fix that file, or save it as a backup and install", Some("--force"))
        }
        Ok(preview) if preview.problem().is_some() => {
            let has_edits = preview.skills.iter().any(|it| it.status == Status::PreservedModified);
            let advice = if has_edits {
                EDITS_ADVICE
            } else {
                "to move your versions to a backup and install"
            };
            (advice, Some("--force"))
        }
        _ => ("to install", None),
    };
    let mut words = install_words(request);
    words.extend(permit);
    Failure::new(Code::InstallRequired, format_args!("an install is required: {need}"))
        .try_running(advice, hints.about(request, &words))
}
