//! What each path and method leads to.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use loopx_lifecycle::facade::{Facade, Operation};
use tokio::task::spawn_blocking;

use super::access::{self, Token};
use super::catalog::Catalog;
use super::refusal::Refusal;
use super::response::{self, Response};
use super::{Place, arguments};

pub(super) struct Site {
    pub(super) facade: Facade,
    pub(super) token: Token,
    pub(super) port: u16,
    pub(super) patience: Duration,
}

impl Site {
    pub(super) async fn respond(
        self: &Arc<Self>,
        request: Request<Incoming>,
        place: Place,
    ) -> Response {
        self.route(request, place).await.unwrap_or_else(Refusal::response)
    }

    async fn route(
        self: &Arc<Self>,
        request: Request<Incoming>,
        place: Place,
    ) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        access::check_site(&head, self.port)?;
        let name = match head.uri.path() {
            "/api" => Some(""),
            path => path.strip_prefix("/api/"),
        };
        let Some(name) = name else { return page_file(&head) };
        self.token.check(&head)?;
        if name.is_empty() {
            require_get(&head)?;
            return Ok(response::json(StatusCode::OK, &Catalog::of(&self.facade)));
        }
        let operation = Operation::find(name).ok_or(Refusal::UnknownOperation)?;
        let arguments = match (&head.method, operation.write) {
            (&Method::POST, _) => arguments::from_body(&head, body, self.patience).await?,
            (&Method::GET | &Method::HEAD, None) => {
                arguments::from_query(operation, head.uri.query().unwrap_or_default())?
            }
            (_, None) => return Err(Refusal::Method { allowed: "GET, HEAD, POST" }),
            (_, Some(_)) => return Err(Refusal::Method { allowed: "POST" }),
        };
        let site = Arc::clone(self);
        let call = spawn_blocking(move || {
            let _held = place;
            site.facade.call(operation, arguments)
        });
        call.await.map(response::answer).map_err(|_| Refusal::Panic)
    }
}

/// The page's files hold no state and need no token: a browser cannot send one when it opens a link.
fn page_file(head: &Parts) -> Result<Response, Refusal> {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    let (media_type, text) = match head.uri.path() {
        "/" => ("text/html; charset=utf-8", include_str!("page/index.html")),
        "/page.js" => (SCRIPT, include_str!("page/page.js")),
        "/asks.js" => (SCRIPT, include_str!("page/asks.js")),
        "/dom.js" => (SCRIPT, include_str!("page/dom.js")),
        "/graph.js" => (SCRIPT, include_str!("page/graph.js")),
        "/sections.js" => (SCRIPT, include_str!("page/sections.js")),
        "/server.js" => (SCRIPT, include_str!("page/server.js")),
        "/words.js" => (SCRIPT, include_str!("page/words.js")),
        "/page.css" => ("text/css; charset=utf-8", include_str!("page/page.css")),
        _ => return Err(Refusal::UnknownPath),
    };
    require_get(head)?;
    Ok(response::new(StatusCode::OK, media_type, text))
}

fn require_get(head: &Parts) -> Result<(), Refusal> {
    match head.method {
        Method::GET | Method::HEAD => Ok(()),
        _ => Err(Refusal::Method { allowed: "GET, HEAD" }),
    }
}
