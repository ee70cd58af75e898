//! What will not work in an installed skill, and telling the user in a few lines.

use std::collections::BTreeMap;

use loopx_manifests::{RelPath, SkillId};
use memchr::memmem;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

use crate::error::quoted_few;

/// From this many skills on, one line stands for all that share a kind of caveat.
const MANY: usize = 4;
/// Files for people who visit the repository. An agent does not follow their links.
const FOR_VISITORS: [&str; 4] = ["readme", "changelog", "contributing", "license"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Caveat {
    kind: Kind,
    /// A path, from the skill's folder.
    path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    StrayLink,
    LinkOutOfSource,
    Submodule,
    Ignored,
    Secrets,
    LfsPointer,
    PointsOutside,
    PluginVariable,
}

impl Caveat {
    pub(in crate::source) fn stray_link(path: String, leaves_source: bool) -> Self {
        Self { kind: if leaves_source { Kind::LinkOutOfSource } else { Kind::StrayLink }, path }
    }

    pub(in crate::source) fn submodule(path: String) -> Self {
        Self { kind: Kind::Submodule, path }
    }

    pub(super) fn ignored(path: String) -> Self {
        Self { kind: Kind::Ignored, path }
    }

    pub(in crate::source) fn secrets(path: String) -> Self {
        Self { kind: Kind::Secrets, path }
    }

    pub(crate) fn is_ignored_file(&self) -> bool {
        self.kind == Kind::Ignored
    }
}

/// The caveats of the file `name`, from its first bytes. `is_lone` says that the skill has no
/// other files.
pub(super) fn in_file(name: &RelPath, start: &[u8], is_lone: bool) -> Vec<Caveat> {
    let own = |kind| Caveat { kind, path: name.to_string() };
    if start.len() < 1024 && start.starts_with(b"version https://git-lfs.github.com/spec/") {
        return vec![own(Kind::LfsPointer)];
    }
    let (lower, mut found) = (name.file_name().to_ascii_lowercase(), Vec::new());
    if FOR_VISITORS.iter().any(|it| lower.starts_with(it))
        || start.iter().take(512).any(|byte| *byte == 0)
    {
        return found;
    }
    let mut variables = memmem::find_iter(start, b"CLAUDE_PLUGIN_").map(|at| start.split_at(at));
    // `${NAME:-…}` has a way out.
    if variables.any(|(before, rest)| {
        (before.ends_with(b"${") && matches!(rest.get(14..19), Some(b"ROOT}" | b"DATA}")))
            || before.ends_with(b"$") && rest.get(14..18) == Some(b"ROOT")
    }) {
        found.push(own(Kind::PluginVariable));
    }
    if lower.rsplit_once('.').is_some_and(|(_, it)| it == "md")
        && (is_lone || memmem::find(start, b"../").is_some())
    {
        for event in Parser::new(&String::from_utf8_lossy(start)) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && let Some(path) = target(name, &dest_url)
                    .filter(|it| it.starts_with("../") || is_lone && it != name.as_str())
            {
                found.push(Caveat { kind: Kind::PointsOutside, path });
            }
        }
    }
    found
}

/// Where a link in the file `name` leads, from the skill's folder. `None` where it is no relative path.
pub(crate) fn target(name: &RelPath, link: &str) -> Option<String> {
    let link = link
        .split(['#', '?'])
        .next()
        .filter(|it| !it.is_empty() && !it.contains(':') && !it.starts_with('/'))?;
    let link = percent_decode_str(link).decode_utf8_lossy();
    let mut parts: Vec<_> = name.as_str().split('/').collect();
    parts.pop();
    for part in link.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    Some(parts.join("/"))
}

/// The warnings for these skills. A link to a sibling works where that `is_installed`.
pub(crate) fn tell(
    skills: &BTreeMap<SkillId, Vec<Caveat>>,
    is_installed: impl Fn(&SkillId) -> bool,
) -> Vec<String> {
    let mut by_kind = BTreeMap::<_, BTreeMap<_, std::collections::BTreeSet<_>>>::new();
    for (id, Caveat { kind, path }) in
        skills.iter().flat_map(|(id, all)| all.iter().map(move |it| (id, it)))
    {
        let sibling =
            path.strip_prefix("../").and_then(|rest| rest.split('/').next()?.parse().ok());
        if !sibling.is_some_and(|sibling| is_installed(&sibling)) {
            by_kind
                .entry(*kind)
                .or_default()
                .entry(id)
                .or_default()
                .insert(path.escape_debug().to_string());
        }
    }
    let mut warnings = Vec::new();
    for (kind, skills) in by_kind {
        let what = kind.describe();
        if skills.len() < MANY {
            warnings.extend(
                skills
                    .iter()
                    .map(|(id, paths)| format!("in `{id}`, {what}: {}", quoted_few(paths))),
            );
        } else {
            let example = skills.values().flatten().next().map(String::as_str).unwrap_or_default();
            let (count, names) = (skills.len(), quoted_few(skills.keys()));
            warnings.push(format!("in {count} skills ({names}), {what}; the first is `{example}`"));
        }
    }
    warnings
}

impl Kind {
    fn describe(self) -> &'static str {
        match self {
            Self::StrayLink => "links that lead to nothing or round in a loop are left out",
            Self::LinkOutOfSource => "links that lead out of the source are left out",
            Self::Submodule => "submodules are not fetched, so their files are missing",
            Self::Ignored => {
                "files that git ignores may hold secrets, so they stay behind until `git add --force` tracks them"
            }
            Self::Secrets => {
                "files that often hold secrets were copied, so check them before you commit"
            }
            Self::LfsPointer => "files in Git LFS arrive as pointers, without their content",
            Self::PointsOutside => "the text links to files that are not installed with the skill",
            Self::PluginVariable => {
                "files use `${CLAUDE_PLUGIN_ROOT}` or `${CLAUDE_PLUGIN_DATA}`, which are set only inside a plugin"
            }
        }
    }
}
