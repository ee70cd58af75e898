//! `loopx serve`: starts the HTTP server, and says once where it is.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use loopx_lifecycle::facade::{Authority, Facade, Grant};
use loopx_platform::shell_command;
use serde::Serialize;
use url::form_urlencoded::byte_serialize;

use super::{facade, secret};
use crate::context::Context;
use crate::servers::http::{Server, Token};
use crate::settings::Format;
use crate::ui::{BAD, Code, Failure, GOOD, Page, Reply, Report, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx serve
  loopx serve --allow-user-decisions
  loopx serve --port 8765 --allow-writes
  loopx --json serve --allow-writes --allow-user-decisions")]
pub(crate) struct Arguments {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// Allow an agent's writes, each with the receipt of its preview
    #[arg(long)]
    allow_writes: bool,
    /// Let the page decide gates; over the API, allow rewards and writes that change a user gate
    #[arg(long)]
    allow_user_decisions: bool,
}

#[derive(Serialize)]
struct Started {
    ok: bool,
    url: String,
    /// The token is in the fragment, which a browser never sends.
    page_url: String,
    token: String,
    writes_allowed: bool,
    user_decisions_allowed: bool,
}

impl Report for Started {
    fn show(&self, page: &mut Page) {
        page.labelled(GOOD, "Serving", format_args!(" {}", self.page_url));
        page.line(match (self.writes_allowed, self.user_decisions_allowed) {
            (false, true) => "The page can decide gates. An agent's writes are only previewed.",
            (false, false) => "Read-only: writes are only previewed. `--allow-writes` allows them.",
            (true, false) => {
                "Writes are allowed after a preview. Gate decisions and rewards are only previewed."
            }
            (true, true) => "Writes, gate decisions and rewards are allowed after a preview.",
        });
        page.line("Keep the address to yourself: it holds the token. Press Ctrl-C to stop.");
    }
}

pub(crate) fn run(context: &Context<'_>, format: Format, arguments: &Arguments) -> ExitCode {
    let (server, facade, token) = match prepare(context, arguments) {
        Ok(prepared) => prepared,
        Err(failure) => return output::emit(format, failure.into(), &[]),
    };
    let started = Started {
        ok: true,
        url: server.url(),
        page_url: format!("{}/#token={token}{}", server.url(), root_for_page(context)),
        token: token.to_string(),
        writes_allowed: arguments.allow_writes,
        user_decisions_allowed: arguments.allow_user_decisions,
    };
    // A server whose token nobody has learnt is of no use.
    match announce(format, started) {
        ExitCode::SUCCESS => server.run(facade, token),
        failed => failed,
    }
}

/// The API never reveals a `--runtime-root`, so the page learns it from its address, quoted for the
/// commands that it shows.
fn root_for_page(context: &Context<'_>) -> String {
    let invocation = context.lifecycle().map(|it| it.invocation).unwrap_or_default();
    let [_, _, root] = &invocation[..] else { return String::new() };
    let quoted = shell_command(["loopx", root]).replacen("loopx ", "", 1);
    format!("&root={}", byte_serialize(quoted.as_bytes()).collect::<String>())
}

fn prepare(
    context: &Context<'_>,
    arguments: &Arguments,
) -> Result<(Server, Facade, Token), Failure> {
    let authority = Authority {
        writes: if arguments.allow_writes { Grant::AfterPreview } else { Grant::No },
        user_decisions: arguments.allow_user_decisions,
    };
    let facade = facade(context, authority)?;
    let server = Server::bind(arguments.port).map_err(|error| unbound(arguments.port, &error))?;
    Ok((server, facade, Token::new(secret()?)))
}

fn unbound(port: u16, error: &io::Error) -> Failure {
    let cause = format!("cannot listen on 127.0.0.1:{port}: {error}");
    let failure = match error.kind() {
        ErrorKind::AddrInUse if port != 0 => {
            Failure::new(Code::PortInUse, format_args!("port {port} of 127.0.0.1 is in use"))
        }
        ErrorKind::PermissionDenied => Failure::new(Code::PermissionDenied, cause),
        _ => Failure::new(Code::Io, cause),
    };
    failure.advise(match port {
        0 => "check that loopback is up, and that no sandbox forbids listening on it",
        _ => "choose another `--port`, or leave it out to take a free one",
    })
}

/// The JSON is one line, since the program that started the server cannot wait for the end.
fn announce(format: Format, started: Started) -> ExitCode {
    if format == Format::Markdown {
        return output::emit(format, Reply::new(started, None), &[]);
    }
    let line = serde_json::to_string(&started).expect("it has only string keys");
    match writeln!(io::stdout(), "{line}").and_then(|()| io::stdout().flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let mut page = Page::default();
            page.labelled(BAD, "error:", format_args!(" cannot write the result: {error}"));
            page.to_stderr();
            ExitCode::FAILURE
        }
    }
}
