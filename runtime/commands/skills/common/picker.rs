//! The list from which a person chooses a source's skills.

use inquire::list_option::ListOption;
use inquire::validator::Validation;
use inquire::{InquireError, MultiSelect};
use loopx_installer::skills::{Menu, Offered};
use loopx_lifecycle::status::excerpt;
use unicode_width::UnicodeWidthStr;

use super::view::{count, padded};
use crate::context::Context;
use crate::ui::{Code, Failure, harmless};

const HELP: &str =
    "type to search, space marks, \u{2192} marks all shown, \u{2190} none, enter installs";
/// What the list puts in front of each line.
const MARGIN: usize = 7;

/// The skills with their plugins. Those in none come first, and then each plugin's together.
pub(crate) fn grouped(menu: &Menu) -> Vec<(Option<&str>, &Offered)> {
    let plugin = |skill: &Offered| menu.plugins.get(&skill.name).map(String::as_str);
    let mut all: Vec<_> = menu.offer.skills.iter().map(|skill| (plugin(skill), skill)).collect();
    all.sort_by_key(|(plugin, _)| *plugin);
    all
}

/// Asks, and gives at least one name.
pub(crate) fn choose(context: &Context<'_>, menu: &Menu) -> Result<Vec<String>, Failure> {
    let skills = grouped(menu);
    let (rows, columns) = console::Term::stderr().size();
    let title = |(plugin, skill): &(Option<&str>, &Offered)| {
        harmless(
            &plugin.map_or(skill.name.to_string(), |plugin| format!("{plugin} / {}", skill.name)),
        )
    };
    let width =
        skills.iter().map(|it| title(it).width()).max().unwrap_or(0).min(usize::from(columns) / 2);
    let whole = |it: &(Option<&str>, &Offered)| {
        let installed = if menu.installed.contains(&it.1.name) { "(installed) " } else { "" };
        let description = excerpt(it.1.description.as_deref().unwrap_or_default(), usize::MAX);
        format!("{}  {installed}{}", padded(&title(it), width), harmless(&description))
    };
    let lines: Vec<_> = skills.iter().map(whole).collect();
    let room = usize::from(columns).saturating_sub(MARGIN);
    let shown = lines
        .iter()
        .map(|line| console::truncate_str(line, room, "\u{2026}").into_owned())
        .collect();
    let searched: Vec<_> = lines.iter().map(|line| line.to_lowercase()).collect();
    let matches = |typed: &str, _: &String, _: &str, index: usize| {
        let is_hit =
            typed.to_lowercase().split_whitespace().all(|word| searched[index].contains(word));
        // Higher scores come first, so these keep the groups in order.
        is_hit.then(|| -i64::try_from(index).unwrap_or(0))
    };
    let some = |chosen: &[ListOption<&String>]| {
        let advice = "mark a skill with the space bar, or press escape to install none";
        Ok(if chosen.is_empty() { Validation::Invalid(advice.into()) } else { Validation::Valid })
    };
    let question = format!("Which of these {}?", count(skills.len()));
    let counted = |chosen: &[ListOption<&String>]| count(chosen.len());
    let list = MultiSelect::new(&question, shown)
        .with_help_message(HELP)
        .with_page_size(usize::from(rows).saturating_sub(5).clamp(3, 20))
        .with_scorer(&matches)
        .with_validator(some)
        .with_formatter(&counted);
    // The list must give the terminal back as it was, after Ctrl-C too.
    let answer = context.interrupt.deferring(|| context.console.without_bar(|| list.raw_prompt()));
    match answer {
        Ok(chosen) => Ok(chosen.iter().map(|it| skills[it.index].1.name.to_string()).collect()),
        Err(InquireError::IO(error)) if error.kind() != std::io::ErrorKind::Interrupted => {
            Err(Failure::new(Code::Io, format_args!("cannot show the list: {error}"))
                .advise("name the skills with `--skill`, or take all with `-y`"))
        }
        Err(_) => Err(Failure::new(Code::Interrupted, "no skill was chosen; nothing was changed")),
    }
}
