//! The headers that every response has, and the status of each of the lifecycle's refusals.

use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use loopx_lifecycle::Code;
use loopx_lifecycle::facade::Answer;
use serde::Serialize;

pub(super) type Response = hyper::Response<Full<Bytes>>;

const JSON: &str = "application/json";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
                      connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'";

pub(super) fn new(
    status: StatusCode,
    media_type: &'static str,
    body: impl Into<Bytes>,
) -> Response {
    hyper::Response::builder()
        .status(status)
        .header("content-type", media_type)
        .header("content-security-policy", POLICY)
        .header("x-content-type-options", "nosniff")
        .header("cache-control", "no-store")
        .header("referrer-policy", "no-referrer")
        .header("cross-origin-resource-policy", "same-origin")
        .body(Full::new(body.into()))
        .expect("the headers are constant")
}

pub(super) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    new(status, JSON, serde_json::to_vec(body).expect("every body has only string keys"))
}

pub(super) fn answer(answer: Answer) -> Response {
    new(answer.refusal.map_or(StatusCode::OK, status), JSON, answer.json)
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::ActorRequired
        | Code::BoundaryViolation
        | Code::DecisionRequired
        | Code::GoalRequired
        | Code::InvalidRequest => StatusCode::BAD_REQUEST,
        Code::ActorNotRegistered | Code::AuthorityRequired => StatusCode::FORBIDDEN,
        Code::GoalNotFound | Code::RunNotFound | Code::TodoNotFound => StatusCode::NOT_FOUND,
        Code::AgentExists
        | Code::ClaimOwnerMismatch
        | Code::GoalConflict
        | Code::LeaseCasMismatch
        | Code::LeaseNotActive
        | Code::PreviewMismatch
        | Code::PreviewStale
        | Code::QuotaExhausted
        | Code::ReferenceGoal
        | Code::RefreshRequired
        | Code::SpendNotAllowed
        | Code::TodoClosed
        | Code::TodoLeaseConflict
        | Code::UpdateOwnerMismatch
        | Code::VersionMismatch
        | Code::WriteScopeConflict => StatusCode::CONFLICT,
        Code::PreviewRequired => StatusCode::PRECONDITION_REQUIRED,
        Code::StateBusy | Code::StateDamaged | Code::StateNewer | Code::StateUnavailable => {
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}
