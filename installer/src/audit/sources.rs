//! The patterns of `allow_sources`.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use percent_encoding::percent_decode_str;

use crate::Source;
use crate::tree::joined;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    is_path: bool,
    glob: GlobMatcher,
}

impl Pattern {
    /// A relative path starts from `base`.
    pub(super) fn parse(text: &str, base: &Path, home: Option<&Path>) -> Result<Self, String> {
        let text = text.trim().replace('\\', "/");
        let text = text.trim_end_matches('/');
        let path = match text.strip_prefix("~/").zip(home) {
            Some((inner, home)) => Some(home.join(inner)),
            None if text.starts_with("file:") => {
                url::Url::parse(text).ok().and_then(|it| it.to_file_path().ok())
            }
            None => {
                (text.starts_with(['.', '/']) || Path::new(text).is_absolute()).then(|| text.into())
            }
        };
        let is_path = path.is_some();
        let mut name = path.map_or_else(|| of_address(text), |it| of_path(&joined(base, &it)));
        let first = text.split('/').next().unwrap_or_default();
        if !is_path && !first.contains(['.', ':']) && first != "localhost" && first != "**" {
            if !text.contains('/') {
                return Err(format!(
                    "`{text}` is no source; write `{text}/*` for an owner on GitHub, `./{text}` for a folder, or `**` for all"
                ));
            }
            name.insert_str(0, "github.com/");
        }
        // Only `*` is a wildcard, and `DIR/**` takes in `DIR` itself.
        let literal = name.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
        let glob =
            literal.strip_suffix("/**").map_or(literal.clone(), |it| format!("{{{it},{it}/**}}"));
        let glob =
            GlobBuilder::new(&glob).literal_separator(true).case_insensitive(!is_path).build();
        let glob = glob.map_err(|error| format!("`{text}` is no pattern: {}", error.kind()))?;
        Ok(Self { is_path, glob: glob.compile_matcher() })
    }

    pub(super) fn matches(&self, source: &Source) -> bool {
        let (name, is_path) = (name_of(source), source.on_this_machine().is_some());
        (self.is_path == is_path || self.glob.glob().glob() == "**")
            && name.split('/').all(|part| part != "..")
            && self.glob.is_match(name)
    }
}

/// What a pattern must match, and so the pattern for `source` alone.
pub(super) fn name_of(source: &Source) -> String {
    source.on_this_machine().map_or_else(|| of_address(&source.to_string()), |it| of_path(&it))
}

/// `SERVER/PATH`, however the server is reached.
fn of_address(address: &str) -> String {
    let (server, path) = if let Some((_, rest)) = address.split_once("://") {
        rest.split_once('/').unwrap_or((rest, ""))
    } else {
        let has_port =
            |rest: &str| rest.split('/').next().is_some_and(|it| it.parse::<u16>().is_ok());
        let over_ssh = address.split_once(':').filter(|(login, rest)| {
            !login.contains('/') && (login.contains('@') || !has_port(rest))
        });
        over_ssh.or(address.split_once('/')).unwrap_or((address, ""))
    };
    let whole =
        format!("{}/{}", server.rsplit('@').next().unwrap_or(server), path.trim_start_matches('/'));
    let site = ["agent-skills", "skills"]
        .iter()
        .find_map(|it| whole.strip_suffix(&format!("/.well-known/{it}/index.json")));
    let name = site.unwrap_or(&whole).trim_end_matches('/');
    percent_decode_str(name.strip_suffix(".git").unwrap_or(name))
        .decode_utf8_lossy()
        .replace('\\', "/")
}

/// The real path, as far as it exists, with `/` between its parts.
fn of_path(path: &Path) -> String {
    let real = path.ancestors().find_map(|above| {
        let rest =
            path.strip_prefix(above).ok()?.components().filter(|it| *it != Component::CurDir);
        Some(loopx_platform::resolve(above).ok()?.components().chain(rest).collect::<PathBuf>())
    });
    real.as_deref().unwrap_or(path).to_string_lossy().replace('\\', "/")
}
