//! Reading one file for its findings, in memory that does not grow with the file.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use loopx_manifests::{RelPath, SkillId, skill_file};

use super::{Finding, FindingKind, Sign, excerpt, hidden, powers, remote_code};
use crate::parallel;
use crate::tree::{Data, TEXT_LIMIT, WantedFile, WantedTree};

/// The most findings of one kind that a file gets. One more stands for the rest.
const LIMIT: usize = 100;
/// As for git, a zero among this many first bytes makes a file binary.
const PROBE: usize = 8000;

struct Scanner<'a> {
    path: &'a RelPath,
    is_named: bool,
    signs: Vec<Sign>,
    /// The lines before the part that is being read.
    lines: usize,
}

/// The findings of `skills`, in their order. Only the files that are `wanted` are read.
pub(crate) fn scan_all<'a>(
    skills: impl IntoIterator<Item = (&'a SkillId, &'a WantedTree)>,
    wanted: impl Fn(&SkillId, &RelPath) -> bool,
) -> io::Result<Vec<Finding>> {
    let mut files = Vec::new();
    for (id, tree) in skills {
        let (named, own) = (
            powers::named_by_manifests(tree),
            tree.files.iter().filter(|(path, _)| wanted(id, path)),
        );
        files.extend(
            own.map(|(path, file)| (id, path, file, named.contains(&path.as_str().to_lowercase()))),
        );
    }
    let each = parallel::try_map(&files, parallel::FILES, |&(id, path, file, is_named)| {
        scan(id, path, file, is_named)
    })?;
    Ok(each.into_iter().flatten().collect())
}

/// The findings of the file `path` in the skill `id`, by line. `is_named` says that a plugin
/// manifest takes hooks or servers from it.
pub(crate) fn scan(
    id: &SkillId,
    path: &RelPath,
    file: &WantedFile,
    is_named: bool,
) -> io::Result<Vec<Finding>> {
    let mut scanner = Scanner { path, is_named, signs: Vec::new(), lines: 0 };
    let whole = |kind, line, evidence| Sign {
        kind,
        line,
        evidence,
        marks: vec![file.record.text_digest()],
    };
    let script = match &file.data {
        Data::Bytes(bytes) => scanner.read(bytes, None)?,
        Data::Held(held) => scanner.read(&held.bytes, None)?,
        Data::File { path, .. } => {
            let (mut opened, mut start) = (loopx_platform::open(path)?, Vec::new());
            let is_cut =
                (&mut opened).take(TEXT_LIMIT).read_to_end(&mut start)? as u64 == TEXT_LIMIT;
            scanner.read(&start, is_cut.then_some(&mut opened))?
        }
    };
    let mut signs = scanner.signs;
    signs.extend(script.map(|what| whole(FindingKind::Scripts, 1, what)));
    let in_name = hidden::in_line(path.as_str()).map(|it| format!("in the file's name, {it}"));
    signs.extend(in_name.map(|it| Sign::of(FindingKind::HiddenText, 1, it, "")));
    signs.sort_by_key(|it| (it.kind, it.line));
    let mut findings = Vec::new();
    for alike in signs.chunk_by_mut(|a, b| a.kind == b.kind) {
        if let Some(last) = alike.get_mut(LIMIT) {
            *last = whole(last.kind, last.line, "more of this kind, from here on".into());
        }
        findings.extend(alike.iter_mut().take(LIMIT + 1).map(|sign| Finding {
            skill: id.clone(),
            kind: sign.kind,
            file: path.clone(),
            line: sign.line,
            evidence: std::mem::take(&mut sign.evidence),
            denied: false,
            marks: std::mem::take(&mut sign.marks),
        }));
    }
    Ok(findings)
}

impl Scanner<'_> {
    /// Reads a file that is `start` and then `rest`. Says what it is, if it is a script.
    fn read(&mut self, start: &[u8], rest: Option<&mut dyn Read>) -> io::Result<Option<String>> {
        let script = powers::script(self.path, start);
        let is_binary = memchr::memchr(0, &start[..start.len().min(PROBE)]).is_some()
            && Encoding::for_bom(start).is_none();
        let must_read =
            self.is_named || powers::is_text_by_name(self.path) || start.starts_with(b"#!");
        if is_binary && !must_read {
            return Ok(script);
        }
        let (text, _, is_malformed) = UTF_8.decode(start);
        self.signs = powers::in_file(self.path, &text, self.is_named);
        // Text in another encoding is read. Compressed data, as in a PDF, would give false alarms.
        if is_malformed && !must_read && memchr::memchr(0, start).is_some() {
            return Ok(script);
        }
        match rest {
            None => self.read_lines(&text),
            Some(rest) => self.read_in_parts(&mut start.chain(rest))?,
        }
        Ok(script)
    }

    fn read_in_parts(&mut self, input: &mut dyn Read) -> io::Result<()> {
        let (mut decoder, mut bytes, mut text) = (UTF_8.new_decoder(), Vec::new(), String::new());
        loop {
            bytes.clear();
            let is_last = input.take(TEXT_LIMIT).read_to_end(&mut bytes)? == 0;
            text.reserve(bytes.len() * 3 + 16);
            let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
            let end = text.rfind('\n').filter(|_| !is_last).map_or(text.len(), |at| at + 1);
            self.read_lines(&text[..end]);
            self.lines += memchr::memchr_iter(b'\n', &text.as_bytes()[..end]).count();
            text.drain(..end);
            if is_last {
                return Ok(());
            }
        }
    }

    fn read_lines(&mut self, text: &str) {
        let mut from = 0;
        let with_invisibles = std::iter::from_fn(|| {
            let at = from + hidden::first_invisible(&text[from..])?;
            let start = text[from..at].rfind('\n').map_or(from, |end| from + end + 1);
            from = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
            Some((at, &text[start..from]))
        });
        let hidden =
            with_invisibles.filter_map(|(at, line)| Some((at, hidden::in_line(line)?, line)));
        self.note(FindingKind::HiddenText, text, hidden);
        let downloads = remote_code::in_text(text);
        let downloads =
            downloads.map(|(at, it)| (at, format!("runs a download: {}", excerpt(&it)), it));
        self.note(FindingKind::RemoteCode, text, downloads);
        if self.path.as_str() == skill_file::FILE_NAME {
            let said = |it| format!("runs as the skill loads: {}", excerpt(it));
            let mut commands: Vec<_> = powers::load_commands(text).take(LIMIT + 1).collect();
            commands.sort_unstable();
            self.note(
                FindingKind::Scripts,
                text,
                commands.into_iter().map(|(at, it)| (at, said(it), it)),
            );
        }
    }

    /// Takes signs in their order in `text`: each one's offset, its evidence, and what marks it.
    fn note<T: AsRef<str>>(
        &mut self,
        kind: FindingKind,
        text: &str,
        found: impl Iterator<Item = (usize, String, T)>,
    ) {
        let room =
            (LIMIT + 1).saturating_sub(self.signs.iter().filter(|it| it.kind == kind).count());
        let (mut line, mut counted) = (self.lines + 1, 0);
        for (at, evidence, mark) in found.take(room) {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..at]).count();
            counted = at;
            self.signs.push(Sign::of(kind, line, evidence, mark.as_ref()));
        }
    }
}
