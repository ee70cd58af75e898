//! `loopx reader`: serving, checking the set-up, and printing a host's entry.

mod setup;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use loopx_platform::Interrupt;
use loopx_reader::Reader;
use loopx_reader::ego::{Ego, Settings};

use crate::context::Context;
use crate::servers::reader::Server;
use crate::servers::stdio;
use crate::settings::{ConfigHost, Process, Variable};
use crate::ui::{Reply, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx reader --print-config codex                     The entry that lets Codex start it
  loopx reader --check                                  What is wrong with the set-up
  loopx reader --anonymous --print-config claude-code   The same without Ego, or your cookies")]
pub(crate) struct Arguments {
    /// Fetch pages without a browser, cookies or scripts, instead of through Ego
    #[arg(long)]
    anonymous: bool,
    /// Check the `LOOPX_EGO_READ_*` variables and Ego itself, without opening a page
    #[arg(long, conflicts_with = "print_config")]
    check: bool,
    /// Print the entry to paste into that agent's settings
    #[arg(long, value_name = "HOST", value_enum)]
    print_config: Option<ConfigHost>,
}

/// Answers `--print-config` or `--check`. `None` means that the server should run.
pub(crate) fn set_up(context: &Context<'_>, arguments: &Arguments) -> Option<Reply> {
    let entry = arguments.print_config.map(|host| setup::entry(context, host, arguments.anonymous));
    entry.or_else(|| arguments.check.then(|| setup::check(context, arguments.anonymous)))
}

pub(crate) fn run(context: &Context<'_>, arguments: &Arguments) -> ExitCode {
    let (process, is_anonymous) = (context.process, arguments.anonymous);
    let origins = process.exact_text(Variable::ReaderOrigins);
    let reader = Arc::new(if is_anonymous {
        Reader::anonymous(origins.as_deref())
    } else {
        Reader::new(Arc::new(Ego::new(settings(process))), origins.as_deref())
    });
    let tools = Server { reader: Arc::clone(&reader), is_anonymous };
    // A host need not close the pipe after its SIGTERM.
    let served =
        until_signalled(context.interrupt, || stdio::serve(tools, "reader"), || reader.close());
    output::end_server(served.unwrap_or(Ok(())), "restart the reader from the agent")
}

/// Waits for `work` or a signal, and after either calls `close`, which leaves no child or file.
fn until_signalled<T: Send + 'static>(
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

fn settings(process: &Process) -> Settings {
    let expand = |path: &Path| process.expand(path).unwrap_or_else(|_| PathBuf::from(path));
    Settings {
        bin: process.variable(Variable::ReaderBin).map(|path| expand(Path::new(path))),
        task_space: process.exact_text(Variable::ReaderTaskSpace),
        page: process.exact_text(Variable::ReaderPage),
    }
}
