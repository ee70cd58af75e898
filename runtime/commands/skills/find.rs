//! `loopx skills find`.

use loopx_installer::skills::{self, Hit, PUBLIC_INDEX};
use loopx_installer::without_credentials;
use loopx_lifecycle::status::excerpt;
use loopx_platform::shell_command;
use serde::Serialize;

use super::common::run::Fetching;
use super::common::view::count;
use crate::context::Context;
use crate::settings::{Variable, network};
use crate::ui::{Failure, Page, Reply, Report};

/// Search the public index at skills.sh, and the sources that you have fetched before
#[derive(Debug, clap::Args)]
#[command(after_help = "Only this command contacts the index. `SKILLS_API_URL` names another.

Examples:
  loopx skills find pdf forms       Sends those words to the index
  loopx skills find pdf --offline   Only in the cache")]
pub(super) struct Find {
    /// The words to look for
    #[arg(value_name = "TEXT", required = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    words: Vec<String>,
    /// Only in the repositories of this owner
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    fetching: Fetching,
}

#[derive(Serialize)]
struct Found {
    /// The index's address; `None` where it was not asked.
    index: Option<String>,
    /// `None` where the index gave no answer.
    skills: Option<Vec<Hit>>,
    cached: Vec<Hit>,
}

impl Find {
    pub(super) fn run(&self, context: &Context<'_>) -> Result<Reply, Failure> {
        let (engine, hints) = (context.engine(true), context.hints());
        let (text, owner) = (self.words.join(" "), self.owner.as_deref());
        let cached =
            skills::search_cache(&engine, &text, owner).map_err(|it| hints.explain(&it))?;
        let url = context.process.text(Variable::SkillsApiUrl).unwrap_or(PUBLIC_INDEX.into());
        let url = (!self.fetching.offline).then_some(url);
        let network = network::settings(context.process);
        let answer =
            url.as_ref().map(|url| skills::search_index(&engine, &network, url, &text, owner));
        let failure = answer.as_ref().and_then(|it| it.as_ref().err()).map(|error| {
            let failure =
                hints.explain(error).saying(format_args!("the index gave no answer: {error}"));
            failure.try_running(
                "try again later; to search only the cache",
                hints.again(&["--offline"]),
            )
        });
        let index = url.map(|url| without_credentials(&url));
        Ok(Reply::new(Found { index, skills: answer.and_then(Result::ok), cached }, failure))
    }
}

fn show_hits(page: &mut Page, hits: &[Hit]) {
    for Hit { name, source, description, installs, .. } in hits {
        let installs = installs.map(|it| format!("{it} installs"));
        let about = installs.or(description.as_ref().map(|it| excerpt(it, 76))).unwrap_or_default();
        page.line(format_args!("{name}  {about}"));
        // The index's words must stay words, and never become flags.
        let skill = format!("--skill={name}");
        let words = if name.starts_with('-') || source.starts_with('-') {
            ["loopx", "add", &skill, "--", source]
        } else {
            ["loopx", "add", source, "--skill", name]
        };
        page.line(format_args!("  {}", shell_command(words)));
    }
}

impl Report for Found {
    fn show(&self, page: &mut Page) {
        if let (Some(index), Some(hits)) = (&self.index, &self.skills) {
            show_hits(page, hits);
            page.line(format_args!("`{index}`: {}", count(hits.len())));
        }
        if !self.cached.is_empty() || self.index.is_none() {
            show_hits(page, &self.cached);
            page.line(format_args!("the sources in your cache: {}", count(self.cached.len())));
        }
    }
}
