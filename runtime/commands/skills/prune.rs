//! `loopx skills prune`.

use indicatif::HumanBytes;
use loopx_installer::skills::{self, PrunedPlace};
use loopx_installer::{Error, GenerationStatus, Outcome, PrunedFile, PrunedKind};

use super::common::run::{Run, SkillsCommand};
use crate::settings::Preview;
use crate::ui::{GOOD, Page, Reply, Report, WARN, ticked};

/// Delete the backups that `rollback` uses, and the cache of fetched sources
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  loopx skills prune --dry-run   See the backups
  loopx skills prune --all       Delete them, even those that hold your own files")]
pub(super) struct Prune {
    /// Also delete backups that hold your own files
    #[arg(long)]
    all: bool,
    /// Keep the cache, which all projects share, and which `--offline` needs
    #[arg(long)]
    keep_cache: bool,
    #[command(flatten)]
    preview: Preview,
}

impl SkillsCommand for Prune {
    fn run(&self, run: &Run<'_>) -> Result<Reply, Error> {
        let pruned =
            skills::prune_place(&run.engine(self.preview), run.place, self.all, !self.keep_cache)?;
        Ok(Reply::new(pruned, None))
    }
}

impl Report for Outcome<PrunedPlace> {
    fn show(&self, page: &mut Page) {
        let PrunedPlace { pruned, files, cache, .. } = &self.report;
        let mut line = |status, path, why: &str| {
            let (style, word) = match status {
                GenerationStatus::Removed => (GOOD, "removed"),
                GenerationStatus::WouldRemove => (GOOD, "would remove"),
                _ => (WARN, "preserved"),
            };
            page.labelled(style, word, format_args!(" {}{why}", ticked(path)));
        };
        for generation in &pruned.generations {
            let why = match generation.status {
                GenerationStatus::Removed | GenerationStatus::WouldRemove => "",
                GenerationStatus::PreservedUserContent => {
                    " (holds files of yours; `--all` deletes it)"
                }
                GenerationStatus::PreservedRollback => " (records the rollback of one that stays)",
                GenerationStatus::PreservedUnwritable => " (you may not write to it)",
                GenerationStatus::PreservedNewer => " (written by a newer loopx)",
            };
            line(generation.status, &generation.path, why);
        }
        for PrunedFile { path, kind, status, .. } in files {
            let why = match kind {
                PrunedKind::UserContent => " (a backup of something that you wrote)",
                PrunedKind::Base => " (an earlier version's text, for merges and rollbacks)",
                PrunedKind::Conflict => " (your work on a conflict)",
                PrunedKind::Record => " (the record of a folder that is gone)",
                _ => "",
            };
            line(*status, path, why);
        }
        if pruned.generations.is_empty() && files.is_empty() {
            page.line(format_args!("{}: no backups", ticked(&pruned.changes.skills_dir)));
        }
        let is_gone =
            |status| matches!(status, GenerationStatus::Removed | GenerationStatus::WouldRemove);
        if pruned.generations.iter().any(|it| is_gone(it.status)) {
            let verb = if self.dry_run { "could then" } else { "can" };
            page.line(format_args!(
                "`rollback` {verb} no longer undo the changes that made those backups"
            ));
        }
        if let Some(path) = cache.path.as_ref().filter(|_| cache.bytes > 0) {
            let (verb, size) =
                (if self.dry_run { "would free" } else { "freed" }, HumanBytes(cache.bytes));
            page.labelled(
                GOOD,
                verb,
                format_args!(" {size} of fetched sources in {}", ticked(path)),
            );
        }
    }
}
