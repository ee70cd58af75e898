//! `loopx completions`.

use clap::{Args, Command};
use clap_complete::Shell;
use serde::Serialize;

use crate::ui::{Page, Reply, Report};

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  loopx completions bash   Save as ~/.local/share/bash-completion/completions/loopx
  loopx completions zsh    Save as _loopx in a folder of $fpath
  loopx completions fish   Save as ~/.config/fish/completions/loopx.fish")]
pub(crate) struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(Serialize)]
struct Script {
    script: String,
}

impl Report for Script {
    fn show(&self, page: &mut Page) {
        // A page would escape the tabs.
        self.script.lines().for_each(|line| page.line(line.replace('\t', "    ")));
    }
}

pub(crate) fn run(arguments: &Arguments, mut cli: Command) -> Reply {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut cli, "loopx", &mut script);
    Reply::new(Script { script: String::from_utf8_lossy(&script).into_owned() }, None)
}
