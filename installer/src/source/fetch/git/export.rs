//! Writing the wanted part of a commit into a folder, and fetching only the files for that.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, Read};
use std::path::Path;

use loopx_manifests::Revision;

use super::bare::Bare;
use crate::source::fetch::cache::Layout;
use crate::source::fetch::entries::{Entries, Gap, Kind, PATH_BYTES};
use crate::source::fetch::portion::Want;
use crate::source::fetch::unpack::Unpacking;
use crate::{Obstacle, Result};

/// The files of one commit. A content is an index into `ids`.
struct Files<'a> {
    git: &'a Bare<'a>,
    offline: bool,
    ids: Vec<&'a str>,
    /// The size of each content that is known to be here.
    sizes: BTreeMap<usize, u64>,
}

pub(super) fn export(
    git: &Bare<'_>,
    commit: &Revision,
    want: &Want,
    offline: bool,
    top: &Path,
) -> Result<Layout> {
    let listing = git.run(&["ls-tree", "-r", "-z", commit.as_str()], "")?;
    let listing = String::from_utf8_lossy(&listing);
    let mut files = Files { git, offline, ids: Vec::new(), sizes: BTreeMap::new() };
    let mut entries = files.list(&listing)?;
    let blocked = |obstacle: Obstacle| obstacle.at(git.remote);
    // A link may lead to more files, and to more links.
    let plan = loop {
        let plan = Unpacking::of(&entries, want).map_err(blocked)?;
        let mut links = BTreeMap::<_, Vec<_>>::new();
        for &link in &plan.unread {
            if let Kind::UnreadLink { content } = entries.0[link].kind {
                links.entry(content).or_default().push(link);
            }
        }
        files.require(plan.files.keys().chain(links.keys()).copied())?;
        if links.is_empty() {
            break plan;
        }
        files.read(links.keys().copied().collect(), |content, reader| {
            let mut target = Vec::new();
            reader.take(PATH_BYTES + 1).read_to_end(&mut target)?;
            links[&content].iter().for_each(|&link| entries.0[link].kind = Kind::link(&target));
            Ok(())
        })?;
    };
    plan.check_size(|content| files.sizes[&content]).map_err(blocked)?;
    let contents = plan.files.keys().copied().collect();
    let mut writer = plan.begin(git.engine.disk, top)?;
    files.read(contents, |content, reader| {
        writer.write(content, |file| io::copy(reader, file).map(drop))
    })?;
    Ok(writer.finish())
}

impl<'a> Files<'a> {
    /// Reads what `ls-tree` has printed.
    fn list(&mut self, listing: &'a str) -> Result<Entries> {
        let (mut entries, mut contents) = (Entries::new(), HashMap::new());
        for line in listing.split_terminator('\0') {
            let (head, name) = line.split_once('\t').ok_or_else(|| self.git.damaged())?;
            let (mode, id) = head.split_once(" blob ").unwrap_or_default();
            let content = *contents.entry(id).or_insert_with(|| {
                self.ids.push(id);
                self.ids.len() - 1
            });
            let kind = match mode {
                "" => Kind::Missing(Gap::Submodule),
                "120000" => Kind::UnreadLink { content },
                mode => Kind::File { content, executable: mode == "100755" },
            };
            let refuse = |why| {
                Obstacle::Entry { name: name.chars().take(200).collect(), why }.at(self.git.remote)
            };
            entries.add(name, kind).map_err(refuse)?;
        }
        Ok(entries)
    }

    fn lines(&self, contents: &[usize]) -> String {
        contents.iter().flat_map(|&content| [self.ids[content], "\n"]).collect()
    }

    /// Fetches those of `contents` that are not here yet.
    fn require(&mut self, contents: impl Iterator<Item = usize>) -> Result<()> {
        let mut missing: Vec<_> = contents.filter(|it| !self.sizes.contains_key(it)).collect();
        self.measure(&mut missing)?;
        if !missing.is_empty() && self.offline {
            return Err(Obstacle::NotCached.at(self.git.remote).into());
        } else if !missing.is_empty() && self.git.is_partial {
            self.git.fetch_files(&self.lines(&missing))?;
            self.measure(&mut missing)?;
        }
        if missing.is_empty() { Ok(()) } else { Err(self.git.damaged()) }
    }

    /// Notes the sizes of the `contents` that are here, and leaves the others in the list.
    fn measure(&mut self, contents: &mut Vec<usize>) -> Result<()> {
        if !contents.is_empty() {
            let printed = self.git.run(
                &["cat-file", "--buffer", "--batch-check=%(objectsize)"],
                &self.lines(contents),
            )?;
            let printed = String::from_utf8_lossy(&printed);
            let found = contents.iter().zip(printed.lines());
            self.sizes
                .extend(found.filter_map(|(content, size)| Some((*content, size.parse().ok()?))));
            contents.retain(|content| !self.sizes.contains_key(content));
        }
        Ok(())
    }

    /// Streams each of `contents` to `visit`.
    fn read(
        &self,
        contents: Vec<usize>,
        mut visit: impl FnMut(usize, &mut dyn Read) -> io::Result<()>,
    ) -> Result<()> {
        if contents.is_empty() {
            return Ok(());
        }
        let mut git =
            self.git.start(&["cat-file", "--batch", "--buffer"], &self.lines(&contents))?;
        let is_whole = self.git.engine.interrupt.deferring(|| {
            let mut is_whole = true;
            for content in contents {
                let (size, mut head) = (self.sizes[&content], String::new());
                is_whole &= git.read_line(&mut head).is_ok()
                    && head == format!("{} blob {size}\n", self.ids[content]);
                if !is_whole {
                    break;
                }
                let mut blob = (&mut git).take(size);
                visit(content, &mut blob)?;
                io::copy(&mut blob, &mut io::sink())?;
                is_whole &= blob.limit() == 0 && git.skip_until(b'\n')? == 1;
            }
            io::copy(&mut git, &mut io::sink()).map(|_| is_whole)
        })?;
        git.verdict().map_err(|failure| self.git.explain(failure))?;
        if is_whole { Ok(()) } else { Err(self.git.damaged()) }
    }
}
