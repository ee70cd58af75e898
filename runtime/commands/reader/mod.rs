//! `loopx reader`: serving, checking the set-up, and printing a host's entry.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use loopx_platform::Interrupt;
use loopx_reader::Reader;
use loopx_reader::ego::{Ego, Settings};

use super::args::Format;
use super::failure::{Code, Failure};
use super::hook::Host;
use super::output::Reply;
use super::{Context, output, reader_setup};
use crate::process::{Process, Variable};
use crate::reader::Server;
use crate::stdio_mcp;

const EXAMPLES: &str = "\
Examples:
  loopx reader --print-config codex                     The entry that lets Codex start it
  loopx reader --check                                  What is wrong with the set-up
  loopx reader --anonymous --print-config claude-code   The same without Ego, or your cookies";

const GREETING: &str = "note: this is an MCP server, which waits for a host's JSON-RPC on stdin; \
                        Ctrl-C ends it, and `loopx reader --help` says how to set it up";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Fetch pages without a browser, cookies or scripts, instead of through Ego
    #[arg(long)]
    anonymous: bool,
    /// Check the `LOOPX_EGO_READ_*` variables and Ego itself, without opening a page
    #[arg(long, conflicts_with = "print_config")]
    check: bool,
    /// Print the entry to paste into that host's settings
    #[arg(long, value_name = "HOST", value_enum)]
    print_config: Option<Host>,
}

/// `None` where the server is to run.
pub(super) fn set_up(context: &Context<'_>, arguments: &Arguments) -> Option<Reply> {
    let entry =
        arguments.print_config.map(|host| reader_setup::entry(context, host, arguments.anonymous));
    entry.or_else(|| arguments.check.then(|| reader_setup::check(context, arguments.anonymous)))
}

pub(super) fn run(context: &Context<'_>, arguments: &Arguments) -> ExitCode {
    let (process, is_anonymous) = (context.process, arguments.anonymous);
    let origins = setting(process, Variable::ReaderOrigins);
    let reader = Arc::new(if is_anonymous {
        Reader::anonymous(origins.as_deref())
    } else {
        Reader::new(Arc::new(Ego::new(settings(process))), origins.as_deref())
    });
    let tools = Server { reader: Arc::clone(&reader), is_anonymous };
    // A host need not close the pipe after its SIGTERM.
    let served =
        until_signalled(context.interrupt, || stdio_mcp::serve(tools, GREETING), || reader.close());
    match served.unwrap_or(Ok(())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let failure = Failure::new(Code::Io, format_args!("cannot talk to the host: {error}"));
            // Even with `--json`, since stdout is the protocol's.
            output::emit(
                Format::Markdown,
                failure.advise("restart the reader from the host").into(),
                &[],
            )
        }
    }
}

/// Waits for `work` or a signal, and after either calls `close`, which leaves no child or file.
pub(super) fn until_signalled<T: Send + 'static>(
    interrupt: &Interrupt,
    work: impl FnOnce() -> T + Send + 'static,
    close: impl FnOnce(),
) -> Option<T> {
    // Without the handler a hang-up is only a kill.
    let _ = interrupt.include_hangup();
    interrupt.deferring(|| {
        let (done, ended) = mpsc::channel();
        let worker = thread::spawn(move || drop(done.send(work())));
        let result = loop {
            match ended.recv_timeout(Duration::from_millis(100)) {
                Err(mpsc::RecvTimeoutError::Timeout) if !interrupt.requested() => {}
                result => break result,
            }
        };
        close();
        if let Err(mpsc::RecvTimeoutError::Disconnected) = result {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        result.ok()
    })
}

pub(super) fn setting(process: &Process, variable: Variable) -> Option<String> {
    process.exact_variable(variable).map(|value| value.to_string_lossy().into_owned())
}

pub(super) fn settings(process: &Process) -> Settings {
    let expand = |path: &Path| process.expand(path).unwrap_or_else(|_| PathBuf::from(path));
    Settings {
        bin: process.variable(Variable::ReaderBin).map(|path| expand(Path::new(path))),
        task_space: setting(process, Variable::ReaderTaskSpace),
        page: setting(process, Variable::ReaderPage),
    }
}
