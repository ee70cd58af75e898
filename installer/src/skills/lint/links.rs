//! The relative links in a skill's Markdown files.

use std::path::{Path, PathBuf};

use loopx_manifests::{RelPath, text_of};
use pulldown_cmark::{Event, Parser, Tag};

use super::Remark;
use super::Severity::{Error, Warning};
use crate::source::link_target;
use crate::tree::{read_stored, walk};

pub(super) fn check(folder: &Path) -> Vec<Remark> {
    let remark = |Link { file, line, written, target }| {
        let (severity, what) = if !exists_as_spelled(folder, &target) {
            (Error, "leads to no file")
        } else if target.starts_with("..") {
            (Warning, "leads out of the skill, so an installed copy will lack that file")
        } else {
            return None;
        };
        Some(Remark::new(&file, line, severity, "link", format!("the link `{written}` {what}")))
    };
    all_in(folder).into_iter().filter_map(remark).collect()
}

/// The first link that works, and leads above the folder that holds the skill.
pub(crate) fn reaching_out(folder: &Path) -> Option<String> {
    let reaches = |it: &Link| it.target.starts_with("../..") && folder.join(&it.target).exists();
    all_in(folder).into_iter().find(reaches).map(|it| it.written)
}

struct Link {
    file: PathBuf,
    line: usize,
    written: String,
    /// From the skill's folder.
    target: String,
}

fn all_in(folder: &Path) -> Vec<Link> {
    let mut links = Vec::new();
    for file in super::walk(folder)
        .filter(|it| it.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")))
    {
        let Some(name) = file.strip_prefix(folder).ok().and_then(RelPath::from_path) else {
            continue;
        };
        let bytes = read_stored(&file).unwrap_or_default();
        let text = text_of(&bytes).unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n");
        let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        for (event, span) in Parser::new(&text).into_offset_iter() {
            let Event::Start(
                Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. },
            ) = event
            else {
                continue;
            };
            // A placeholder, such as `${CLAUDE_SKILL_DIR}` or `{name}`, is filled in later.
            let is_plain =
                link_type != pulldown_cmark::LinkType::Email && !dest_url.contains(['$', '{', '<']);
            let Some(target) = link_target(&name, &dest_url).filter(|_| is_plain) else { continue };
            let line = starts.partition_point(|at| *at < span.start) + 1;
            links.push(Link { file: file.clone(), line, written: dest_url.to_string(), target });
        }
    }
    links
}

/// A link in the wrong letter case works only where the filesystem ignores case.
fn exists_as_spelled(folder: &Path, target: &str) -> bool {
    let mut path = folder.to_owned();
    target.split_terminator('/').all(|name| {
        let is_listed = name == ".."
            || !name.is_ascii()
            || walk::names(&path).is_ok_and(|all| all.iter().any(|it| it == name));
        path.push(name);
        is_listed
    }) && path.exists()
}
