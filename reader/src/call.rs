//! What a caller asks for, and the same once it is checked.

use std::fmt::Write;

use crate::{Code, Result, Target, limits};

#[derive(Clone, Debug)]
pub enum Call {
    Text { url: String },
    Image { url: String, index: i64 },
    Search { query: String, max_posts: i64, latest: bool },
}

#[derive(Clone, Debug)]
pub enum Job {
    Text(Target),
    /// A page, and the index of one of its images.
    Image(Target, usize),
    Search(Search),
}

#[derive(Clone, Debug)]
pub struct Search {
    pub query: String,
    pub max_posts: usize,
    pub target: Target,
}

impl Call {
    pub(crate) fn check(&self) -> Result<Job> {
        Ok(match self {
            Self::Text { url } => Job::Text(url.parse()?),
            Self::Image { url, index } => {
                let index = usize::try_from(*index).ok().filter(|index| *index < limits::IMAGES);
                let index = index.ok_or(Code::SourceImageIndexInvalid)?;
                Job::Image(url.parse()?, index)
            }
            Self::Search { query, max_posts, latest } => {
                let is_line = !query.trim().is_empty()
                    && query.chars().count() <= limits::QUERY_CHARS
                    && !query.contains(|character: char| character.is_ascii_control());
                let max_posts = usize::try_from(*max_posts).ok();
                let max_posts = max_posts
                    .filter(|count| is_line && (1..=limits::POSTS).contains(count))
                    .ok_or(Code::SourceSearchInputInvalid)?;
                let query = query.trim().to_owned();
                Job::Search(Search {
                    target: search_url(&query, *latest).parse()?,
                    query,
                    max_posts,
                })
            }
        })
    }
}

impl Job {
    pub fn target(&self) -> &Target {
        match self {
            Self::Text(target) | Self::Image(target, _) | Self::Search(Search { target, .. }) => {
                target
            }
        }
    }
}

/// Not `form_urlencoded`, which treats `*` and `~` the other way round from the Python LoopX.
fn search_url(query: &str, latest: bool) -> String {
    let mut url = "https://x.com/search?q=".to_owned();
    for byte in query.bytes() {
        match byte {
            b' ' => url.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => url.push(byte.into()),
            _ => drop(write!(url, "%{byte:02X}")),
        }
    }
    url + "&src=typed_query" + if latest { "&f=live" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::Call;
    use crate::Code;

    fn search(query: &str, max_posts: i64) -> Result<String, Code> {
        let call = Call::Search { query: query.into(), max_posts, latest: true };
        call.check().map(|job| job.target().url().to_string()).map_err(|fault| fault.code)
    }

    #[test]
    fn a_query_is_only_ever_data() {
        assert_eq!(
            search(" \"é\" a:b&f=#*~ ", 20).unwrap(),
            "https://x.com/search?q=%22%C3%A9%22+a%3Ab%26f%3D%23%2A~&src=typed_query&f=live"
        );
        assert!(search(&"😀".repeat(512), 1).is_ok());
        for (query, count) in [
            (" ", 1),
            ("a\n", 1),
            ("\u{7f}", 1),
            (&"a".repeat(513), 1),
            ("a", 0),
            ("a", 21),
            ("a", -1),
        ] {
            assert_eq!(
                search(query, count),
                Err(Code::SourceSearchInputInvalid),
                "{query} {count}"
            );
        }
    }

    #[test]
    fn an_index_is_checked_before_the_address() {
        let code = |index| Call::Image { url: "x".into(), index }.check().unwrap_err().code;
        let (index, url) = (Code::SourceImageIndexInvalid, Code::SourceUrlInvalid);
        assert_eq!([-1, 0, 127, 128].map(code), [index, url, url, index]);
    }
}
