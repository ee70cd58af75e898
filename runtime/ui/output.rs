//! The two renderings of a command's result. Data goes to stdout, and the rest to stderr.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use loopx_installer::Notice;
use serde::Serialize;

use super::{Code, Failure};
use crate::settings::{Format, asks_for_json};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const INFO: Style = AnsiColor::Cyan.on_default().bold();

/// A result value: JSON by serde, and a short view for people.
pub(crate) trait Report: Serialize {
    fn show(&self, _: &mut Page) {}

    /// What goes to a pipe or a file instead of that view, byte for byte.
    fn verbatim(&self) -> Option<String> {
        None
    }
}

/// Text for a terminal. Whatever is added is escaped, so that no file name can pose as a control
/// sequence or as a line of its own.
#[derive(Debug, Default)]
pub(crate) struct Page(String);

impl Page {
    pub(crate) fn line(&mut self, text: impl Display) {
        self.labelled(Style::new(), "", text);
    }

    pub(crate) fn labelled(&mut self, style: Style, label: impl Display, text: impl Display) {
        let line = format!("{style}{label}{style:#}{}", harmless(&text.to_string()));
        self.0.push_str(line.trim_end());
        self.0.push('\n');
    }

    /// [`Self::labelled`] for a line of a file, which keeps its tabs and the blanks at its end.
    pub(crate) fn of_a_file(&mut self, style: Style, label: &str, text: &str) {
        let parts: Vec<_> = text.split('\t').map(harmless).collect();
        self.0.extend([format!("{style}{label}{style:#}"), parts.join("\t"), "\n".into()]);
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.labelled(INFO, "note:", format_args!(" {text}"));
    }

    pub(crate) fn hint(&mut self, text: impl Display) {
        self.labelled(INFO, "hint:", format_args!(" {text}"));
    }

    /// A failed write is ignored, since there is nowhere left to report it.
    pub(crate) fn to_stderr(&self) {
        let _ = anstream::stderr().write_all(self.0.as_bytes());
    }
}

/// `text`, with whatever could steer a terminal spelled out.
pub(crate) fn harmless(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_a_terminal(character) {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// A control character, or one that reorders the text around it.
fn steers_a_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON is read on terminals too, and `serde_json` escapes nothing above a space.
pub(crate) fn escape_json(json: &str) -> impl Display {
    fmt::from_fn(move |f| {
        json.chars().try_for_each(|character| {
            if character > ' ' && steers_a_terminal(character) {
                write!(f, "\\u{:04x}", u32::from(character))
            } else {
                character.fmt(f)
            }
        })
    })
}

/// A path in backticks.
pub(crate) fn ticked(path: &Path) -> impl Display {
    fmt::from_fn(move |f| write!(f, "`{}`", path.display()))
}

/// A status in words, from its JSON name: `would_create` gives "would create".
pub(crate) fn in_words(status: impl Serialize) -> String {
    let name = serde_json::to_value(status).unwrap_or_default();
    name.as_str().unwrap_or_default().replace('_', " ")
}

trait AnyReport {
    fn page(&self) -> Page;
    fn piped(&self) -> Option<String>;
    fn json(&self, failure: Option<&Failure>, notices: &[Notice]) -> serde_json::Result<String>;
}

impl<R: Report> AnyReport for R {
    fn page(&self) -> Page {
        let mut page = Page::default();
        self.show(&mut page);
        page
    }

    fn piped(&self) -> Option<String> {
        self.verbatim().filter(|_| !io::stdout().is_terminal())
    }

    fn json(&self, failure: Option<&Failure>, notices: &[Notice]) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct Envelope<'a, R> {
            ok: bool,
            #[serde(flatten)]
            failure: Option<&'a Failure>,
            #[serde(flatten)]
            report: &'a R,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            notices: &'a [Notice],
        }
        serde_json::to_string_pretty(&Envelope {
            ok: failure.is_none(),
            failure,
            report: self,
            notices,
        })
    }
}

/// What a command gives back. It may have both a report and a failure, as where one skill was
/// preserved and the others went on.
pub(crate) struct Reply {
    report: Box<dyn AnyReport>,
    failure: Option<Failure>,
}

impl Reply {
    pub(crate) fn new(report: impl Report + 'static, failure: Option<Failure>) -> Self {
        Self { report: Box::new(report), failure }
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        #[derive(Serialize)]
        struct Nothing {}
        impl Report for Nothing {}
        Self::new(Nothing {}, Some(failure))
    }
}

pub(crate) fn emit(format: Format, reply: Reply, notices: &[Notice]) -> ExitCode {
    let Reply { report, failure } = reply;
    let written = match format {
        Format::Markdown => match report.piped() {
            Some(text) => io::stdout().write_all(text.as_bytes()),
            None => anstream::stdout().write_all(report.page().0.as_bytes()),
        },
        Format::Json => {
            report.json(failure.as_ref(), notices).map_err(io::Error::other).and_then(|json| {
                io::stdout().write_all(format!("{}\n", escape_json(&json)).as_bytes())
            })
        }
    };
    let mut page = Page::default();
    if let (Format::Markdown, Some(failure)) = (format, &failure) {
        page.labelled(BAD, "error:", format_args!(" {}", failure.error));
        failure.hint.iter().for_each(|hint| page.hint(hint));
    }
    // A reader that has seen enough, such as `head`, is no failure.
    let lost = written
        .and_then(|()| io::stdout().flush())
        .err()
        .filter(|error| error.kind() != ErrorKind::BrokenPipe);
    if let Some(error) = &lost {
        page.labelled(BAD, "error:", format_args!(" cannot write the result: {error}"));
    }
    page.to_stderr();
    match failure {
        Some(failure) => failure.exit_code(),
        None if lost.is_some() => ExitCode::FAILURE,
        None => ExitCode::SUCCESS,
    }
}

/// Ends a run whose stdout belongs to a protocol, so a failure is text even with `--json`.
pub(crate) fn end_server(served: io::Result<()>, advice: &str) -> ExitCode {
    let Err(error) = served else { return ExitCode::SUCCESS };
    let failure = Failure::new(Code::Io, format_args!("cannot talk to the agent: {error}"));
    emit(Format::Markdown, failure.advise(advice).into(), &[])
}

/// Ends a run whose command line asked for help, or did not parse.
pub(crate) fn usage(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    let said = error.render().to_string();
    let text =
        arguments.iter().map(|word| word.to_string_lossy()).fold(said.clone(), |text, word| {
            text.replace(&*word, &loopx_installer::without_credentials(&word))
        });
    let cause = text
        .strip_prefix("error: ")
        .and_then(|rest| rest.split("\n\n").next())
        .unwrap_or("a subcommand is required");
    let failure = Failure::new(Code::Usage, cause.split_whitespace().collect::<Vec<_>>().join(" "))
        .try_running("see the commands", "loopx --help".into());
    // clap has more to say, but repeats the user's words without escaping them.
    let steers = |word: &OsString| word.to_string_lossy().contains(steers_a_terminal);
    if asks_for_json(arguments) {
        emit(Format::Json, failure.into(), &[])
    } else if text != said || arguments.iter().any(steers) {
        emit(Format::Markdown, failure.into(), &[])
    } else {
        let _ = error.print();
        failure.exit_code()
    }
}
