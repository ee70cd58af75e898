//! Writing a part of a commit or an archive into a folder, the same on every system.
//!
//! An [`Unpacking`] is planned in memory first, so a source over a limit is refused before anything
//! is written. No link is ever made, so no entry can be written through one: a link becomes a copy.
//! What cannot be written is noted as a [`Gap`], which matters only to a skill that holds it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use loopx_manifests::SkillId;
use loopx_platform::{Disk, NameRules, Op};

use super::cache::Layout;
use super::entries::{Entries, Gap, Id, Kind, Stop, TOP};
use super::portion::{MARKERS, Outline, Portion, Want, above, child};
use crate::{Limit, Obstacle};

/// The most that is unpacked.
pub(super) const BYTES: u64 = 1 << 30;
pub(super) const TOO_MANY: Obstacle = Obstacle::TooLarge("200,000 entries");
pub(super) const TOO_LARGE: Obstacle = Obstacle::TooLarge("1 GiB, unpacked");
pub(super) const TOO_DEEP: Obstacle = Obstacle::TooLarge("64 nested folders");

/// What will be written, by `/`-separated path.
#[derive(Default)]
pub(super) struct Unpacking {
    folders: BTreeSet<String>,
    /// For each content, the files that get it, and whether each is executable.
    pub(super) files: BTreeMap<usize, BTreeMap<String, bool>>,
    /// The links whose targets are needed. While there are any, the plan is incomplete.
    pub(super) unread: BTreeSet<Id>,
    pub(super) layout: Layout,
}

struct Planner<'a> {
    entries: &'a Entries,
    plan: Unpacking,
    portion: Portion,
    count: usize,
    /// The links whose copying has led here.
    open: Vec<Id>,
    /// The folders above an outline's skills.
    holders: BTreeSet<String>,
}

impl Unpacking {
    pub(super) fn of(entries: &Entries, want: &Want) -> Result<Self, Obstacle> {
        let (plan, portion, count, open, holders) = Default::default();
        let mut planner = Planner { entries, plan, portion, count, open, holders };
        match want {
            Want::Folders(folders) => {
                folders.iter().try_for_each(|folder| planner.take_folder(folder))?
            }
            Want::Outline(outline) => planner.take_outline(outline)?,
        }
        let Planner { mut plan, portion, .. } = planner;
        plan.layout.portion = Some(portion).filter(|it| !it.folders.contains(""));
        Ok(plan)
    }

    /// Fails where the files, with the `size` of each content, are over the limit.
    pub(super) fn check_size(&self, size: impl Fn(usize) -> u64) -> Result<(), Obstacle> {
        let sizes = self
            .files
            .iter()
            .map(|(content, paths)| size(*content).saturating_mul(paths.len() as u64));
        if sizes.fold(0, u64::saturating_add) > BYTES { Err(TOO_LARGE) } else { Ok(()) }
    }

    /// Makes the folders in `top`, which is empty.
    pub(super) fn begin<'a>(self, disk: &'a dyn Disk, top: &'a Path) -> io::Result<Writer<'a>> {
        let mut writer = Writer { disk, top, files: self.files, layout: self.layout };
        for folder in self.folders.iter().filter(|folder| !folder.is_empty()) {
            writer.make(folder, |path| disk.apply(Op::CreateDir(path)))?;
        }
        Ok(writer)
    }
}

impl Planner<'_> {
    fn take_folder(&mut self, path: &str) -> Result<(), Obstacle> {
        self.portion.folders.insert(path.into());
        match self.resolve(path).filter(|real| self.entries.is_folder(*real)) {
            Some(real) => self.make_way(path).and_then(|()| self.copy(real, path.into(), false)),
            None => Ok(()),
        }
    }

    fn take_outline(&mut self, outline: &Outline) -> Result<(), Obstacle> {
        let within = &*outline.within;
        self.portion.outline = Some(outline.clone());
        self.holders.extend(above(within).chain([within]).map(Into::into));
        if let Some(start) = self.resolve(within).filter(|real| self.entries.is_folder(*real)) {
            self.search(start, within, false, outline)?;
        }
        for holder in std::mem::take(&mut self.holders) {
            for path in MARKERS.map(|marker| child(&holder, marker)) {
                let Some(real) = self.resolve(&path) else { continue };
                if !self.entries.is_folder(real) {
                    self.make_way(&path)?;
                    self.copy(real, path, true)?;
                } else if !self.plan.layout.aliases.contains_key(&path) {
                    self.make_way(&child(&path, "."))?;
                }
            }
        }
        Ok(())
    }

    /// Takes the `SKILL.md` of each wanted skill in and below `folder`, which lies at `path`.
    fn search(
        &mut self,
        folder: Id,
        path: &str,
        mut is_in_skill: bool,
        outline: &Outline,
    ) -> Result<(), Obstacle> {
        let entries = self.entries;
        let files: Vec<_> = entries.skill_files(folder).collect();
        let is_named = |names: &BTreeSet<SkillId>| {
            path.rsplit('/')
                .next()
                .and_then(SkillId::from_any_name)
                .is_some_and(|id| names.contains(&id))
        };
        // Without the skill around it, one inside another would pass for a skill of its own.
        let is_wanted = outline.names.as_ref().is_none_or(|it| !is_in_skill && is_named(it));
        // A skill at the top may have any name, and decides what else is offered.
        if !files.is_empty() && (is_wanted || path == outline.within) {
            self.holders.extend(above(path).chain([path]).map(Into::into));
            if is_wanted
                && outline.looks_ahead
                && (outline.names.is_some() || path == outline.within)
            {
                return self.take_folder(path);
            }
            for (name, file) in &files {
                self.make_way(&child(path, name))?;
                self.copy(*file, child(path, name), true)?;
            }
        }
        is_in_skill |= !files.is_empty() && path != outline.within;
        let is_open = path.matches('/').count() < Limit::DEPTH - 2;
        for (name, id) in
            entries.children(folder).filter(|(name, _)| is_open && *name != "node_modules")
        {
            match entries.0[id].kind {
                Kind::File { .. } => {}
                Kind::Folder(_) => self.search(id, &child(path, name), is_in_skill, outline)?,
                _ if is_in_skill => {}
                Kind::Missing(gap) => drop(self.plan.layout.gaps.insert(child(path, name), gap)),
                Kind::Link(_) | Kind::UnreadLink { .. } => match entries.follow(id) {
                    Ok(real)
                        if entries.is_folder(real)
                            && !self.is_alias(real, &child(path, name), &outline.within) =>
                    {
                        self.search(real, &child(path, name), true, outline)?;
                    }
                    Err(Stop::Unread(link)) => drop(self.plan.unread.insert(link)),
                    _ => {}
                },
            }
        }
        Ok(())
    }

    /// A link to the folder `real`, outside any skill, adds nothing unless that is a skill which a
    /// search `within` a folder would pass by. As a copy it would be a second skill of one name, so
    /// it is only noted.
    fn is_alias(&mut self, real: Id, link: &str, within: &str) -> bool {
        let entries = self.entries;
        let is_skill = |id| entries.skill_files(id).next().is_some();
        let target = entries.path(real);
        let is_hidden = !above(&target).any(|it| it == within)
            || entries
                .lineage(real)
                .skip(1)
                .any(|id| is_skill(id) || entries.0[id].name == "node_modules");
        let is_alias = !(is_skill(real) && is_hidden);
        self.plan.layout.aliases.extend(is_alias.then(|| (link.into(), target)));
        is_alias
    }

    fn resolve(&mut self, path: &str) -> Option<Id> {
        let resolved = self.entries.resolve(TOP, path);
        if let Err(Stop::Unread(link)) = resolved {
            self.plan.unread.insert(link);
        }
        resolved.ok()
    }

    /// Plans the folders above `path`.
    fn make_way(&mut self, path: &str) -> Result<(), Obstacle> {
        for folder in above(path) {
            if !is_fit(folder) {
                self.plan.layout.gaps.insert(folder.into(), Gap::Name);
            }
            self.count += usize::from(self.plan.folders.insert(folder.into()));
        }
        if self.count > Limit::FILES { Err(TOO_MANY) } else { Ok(()) }
    }

    /// Plans a copy of what the entry `id` leads to.
    fn copy(&mut self, id: Id, path: String, is_in_skill: bool) -> Result<(), Obstacle> {
        let entries = self.entries;
        self.count += 1;
        if self.count > Limit::FILES {
            return Err(TOO_MANY);
        }
        let real = match entries.follow(id) {
            _ if !is_fit(&path) => return self.leave_out(path, Gap::Name),
            Ok(real) => real,
            Err(Stop::Gap(gap)) => return self.leave_out(path, gap),
            Err(Stop::Unread(link)) => {
                self.plan.unread.insert(link);
                return Ok(());
            }
        };
        if let Kind::File { content, executable } = entries.0[real].kind {
            self.plan.files.entry(content).or_default().insert(path, executable);
            return Ok(());
        }
        let is_link = real != id;
        if is_link && !is_in_skill && self.is_alias(real, &path, "") {
            return Ok(());
        }
        let holds = |link: &Id| entries.lineage(*link).any(|above| above == real);
        let is_too_deep = path.matches('/').count() >= Limit::DEPTH;
        if is_link && self.open.iter().chain([&id]).any(holds)
            || is_too_deep && !self.open.is_empty()
        {
            return self.leave_out(path, Gap::LinkLoops);
        } else if is_too_deep {
            return Err(TOO_DEEP);
        }
        let is_in_skill = is_in_skill || entries.skill_files(real).next().is_some();
        let depth = self.open.len();
        self.open.extend(is_link.then_some(id));
        for (name, inner) in entries.children(real) {
            self.copy(inner, child(&path, name), is_in_skill)?;
        }
        self.open.truncate(depth);
        self.plan.folders.insert(path);
        Ok(())
    }

    #[expect(clippy::unnecessary_wraps, reason = "it ends a `copy`")]
    fn leave_out(&mut self, path: String, gap: Gap) -> Result<(), Obstacle> {
        self.plan.layout.gaps.insert(path, gap);
        Ok(())
    }
}

/// Whether this system can hold the last name of `path`, as that one name.
fn is_fit(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    path.is_empty()
        || NameRules::SYSTEM.flaw(name).is_none()
            && !name.contains(['\0', char::REPLACEMENT_CHARACTER])
            && !name.split('\\').any(|part| part == "..")
}

/// Writes the files of an [`Unpacking`], as their content comes by.
pub(super) struct Writer<'a> {
    disk: &'a dyn Disk,
    top: &'a Path,
    files: BTreeMap<usize, BTreeMap<String, bool>>,
    layout: Layout,
}

impl Writer<'_> {
    /// Writes the files that get `content`. `pour` is called once, if there is any.
    pub(super) fn write(
        &mut self,
        content: usize,
        pour: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let (disk, mut paths) = (self.disk, self.files.remove(&content).into_iter().flatten());
        let mut first = None;
        while first.is_none()
            && let Some((name, executable)) = paths.next()
        {
            first =
                self.make(&name, |path| Ok((disk.create(path, executable)?, path.to_owned())))?;
        }
        let Some((mut file, from)) = first else { return Ok(()) };
        pour(&mut file)?;
        drop(file);
        for (name, executable) in paths {
            self.make(&name, |to| disk.apply(Op::Copy { from: &from, to, executable }))?;
        }
        Ok(())
    }

    /// Calls `make` with the path of `name`. `None` where the filesystem does not accept that name.
    fn make<T>(
        &mut self,
        name: &str,
        make: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let gaps = &mut self.layout.gaps;
        if above(name).chain([name]).any(|it| gaps.contains_key(it)) {
            return Ok(None);
        }
        let path: PathBuf = [self.top].into_iter().chain(name.split('/').map(Path::new)).collect();
        match make(&path) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::AlreadyExists | ErrorKind::InvalidFilename
                ) =>
            {
                gaps.insert(name.into(), Gap::Name);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub(super) fn finish(self) -> Layout {
        self.layout
    }
}
