//! What is said while a command runs: notices, and a progress bar for long work on a terminal.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use clap::builder::styling::Style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use loopx_installer::{Kept, Notice, Observer, Phase};

use super::{INFO, Page, WARN, ticked};
use crate::settings::Format;

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(250);

pub(crate) struct Console {
    format: Format,
    /// The notices that are held back for the JSON result.
    notices: Mutex<Vec<Notice>>,
    /// What was printed. A command that reads a source twice hears the same twice.
    said: Mutex<HashSet<String>>,
    bar: OnceLock<Option<ProgressBar>>,
}

impl Console {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, notices: Mutex::default(), said: Mutex::default(), bar: OnceLock::new() }
    }

    /// Clears the bar, and gives the notices that were not shown.
    pub(crate) fn finish(self) -> Vec<Notice> {
        if let Some(bar) = self.bar() {
            bar.finish_and_clear();
        }
        self.notices.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn bar(&self) -> Option<&ProgressBar> {
        self.bar.get()?.as_ref()
    }

    fn show(&self, template: &str, done: u64, total: u64) {
        if let Some(bar) = self.bar.get_or_init(|| io::stderr().is_terminal().then(delayed_bar)) {
            bar.set_style(
                ProgressStyle::with_template(template).expect("the templates are constant"),
            );
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    fn say(&self, style: Style, label: &str, message: &str) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(message.into()) {
            let mut page = Page::default();
            page.labelled(style, label, format_args!(" {message}"));
            self.without_bar(|| page.to_stderr());
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Whether a person is there to answer a question.
    pub(crate) fn can_ask(&self) -> bool {
        self.format != Format::Json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub(crate) fn without_bar<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.bar() {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }
}

impl Observer for Console {
    fn notice(&self, notice: Notice) {
        if self.format == Format::Json {
            return self.notices.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
        }
        match notice {
            Notice::Recovered { skills_dir, finished } => {
                let (verb, root) =
                    (if finished { "finished" } else { "undid" }, ticked(&skills_dir));
                self.say(INFO, "note:", &format!("{verb} an interrupted change in {root}"));
            }
            Notice::Kept(Kept { path, backup_path }) => {
                let (path, backup) = (ticked(&path), ticked(&backup_path));
                let text = format!(
                    "a version of {path} could not be put back, and is saved as a backup at {backup}"
                );
                self.say(WARN, "warning:", &text);
            }
            Notice::Warning { message } => self.say(WARN, "warning:", &message),
            Notice::Note { message } => self.say(INFO, "note:", &message),
        }
    }

    fn waiting(&self, lock: &Path) {
        self.say(
            INFO,
            "note:",
            &format!("waiting for another process that holds {}", ticked(lock)),
        );
    }

    fn begin(&self, phase: Phase, bytes: u64) {
        let template = match phase {
            Phase::Downloading if bytes > 0 => "downloading  {bar:30} {bytes}/{total_bytes}",
            Phase::Downloading => "downloading {spinner} {bytes}",
            Phase::Reading => "reading  {bar:30} {bytes}/{total_bytes}",
            Phase::Copying if bytes > 0 => "copying  {bar:30} {bytes}/{total_bytes}",
            Phase::Copying => "copying {spinner}",
            Phase::Flushing => "flushing to disk {spinner}",
        };
        self.show(template, 0, bytes);
    }

    fn fetching(&self, done: usize, total: usize) {
        let template = if total > 1 {
            "fetching {spinner} {pos} of {len}  {elapsed}"
        } else {
            "fetching {spinner} {elapsed}"
        };
        self.show(template, done as u64, total as u64);
    }

    fn advance(&self, bytes: u64) {
        if let Some(bar) = self.bar() {
            bar.inc(bytes);
        }
    }
}

fn delayed_bar() -> ProgressBar {
    let bar = ProgressBar::hidden();
    let later = bar.clone();
    // Where no thread can be had, the work goes on without a bar.
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(PATIENCE);
        later.set_draw_target(ProgressDrawTarget::stderr());
        while !later.is_finished() {
            later.tick();
            thread::sleep(Duration::from_millis(100));
        }
    });
    bar
}
