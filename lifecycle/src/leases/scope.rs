//! Whether two write scopes may name the same file.
//!
//! Hosts read globs differently: in some `*` crosses folders, and some disks ignore case. So only
//! the text before the first wildcard can keep two scopes apart, and a doubt is a conflict.

use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

/// Refuses a scope that could not be compared with the others.
pub(super) fn check(scope: &str) -> Result<()> {
    let has_drive = matches!(scope.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let climbs = scope.split(['/', '\\', '{', ',', '}']).any(|part| part == "..");
    if scope.starts_with(['/', '\\', '~']) || has_drive || climbs {
        return Err(Error::invalid("a write scope must stay inside the project")
            .advise("give a relative path or glob without `..`, such as `src/**`"));
    }
    let mut depth = 0_usize;
    for character in scope.chars() {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                return Err(Error::invalid("a write scope is one path or glob, not a list")
                    .advise("repeat `--write-scope`, and write a comma in a name as `?`"));
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn overlap(one: &str, other: &str) -> bool {
    let (one, other) = (stem(one), stem(other));
    one.starts_with(&other) || other.starts_with(&one)
}

/// What every path in the scope starts with, once a `/` is put after it. A plain path may be a
/// folder, and so covers all below it.
fn stem(scope: &str) -> String {
    let folded: String = scope.trim().nfd().flat_map(char::to_lowercase).collect();
    let parts = folded.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let mut path: String = parts.flat_map(|part| [part, "/"]).collect();
    if let Some(wildcard) = path.find(['*', '?', '[', '{', '(', '!']) {
        // These two open a group, as in `@(a|b)`.
        path.truncate(path[..wildcard].trim_end_matches(['@', '+']).len());
    }
    path
}

#[cfg(test)]
mod tests {
    use super::{check, overlap};

    #[test]
    fn scopes_that_may_share_a_file_overlap() {
        for (one, other) in [
            ("src/**", "src/ast.rs"),
            ("src", "src/a/b.rs"),
            ("src", "src/**"),
            ("src/", "./src//a.rs"),
            ("a.rs", "a.rs"),
            (".", "docs"),
            ("**", "docs/a.md"),
            ("*.md", "docs/a.md"),
            ("src/*.rs", "src/a/b.rs"),
            ("src/a*", "src/*b"),
            ("src/le?er.rs", "src/lexer.rs"),
            ("src/[a-c].rs", "src/b.rs"),
            ("{src,docs}/**", "docs/a.md"),
            ("src/@(a|b).rs", "src/a.rs"),
            ("!docs", "src"),
            ("SRC/A.rs", "src/a.rs"),
            (r".\src\a.rs", "src/a.rs"),
            ("caf\u{e9}/**", "cafe\u{301}/menu"),
        ] {
            assert!(overlap(one, other) && overlap(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn scopes_that_differ_before_any_wildcard_do_not() {
        for (one, other) in [
            ("src/**", "docs/**"),
            ("src/**", "src2/**"),
            ("src", "src2"),
            ("src/a.rs", "src/a.rs.bak"),
            ("src/a*", "src/b*"),
            ("src/lexer*", "src/lex"),
            ("src/{a,b}/**", "tests/a"),
            ("文档/**", "源码/**"),
        ] {
            assert!(!overlap(one, other) && !overlap(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn a_scope_is_one_glob_inside_the_project() {
        for scope in ["/src", r"\src", "~/a", "C:a", "..", "a/../b", "a/{../b,c}", "a/**,b/**"] {
            assert!(check(scope).is_err(), "{scope}");
        }
        for scope in [".", "src/**", "a..b", "src/{a,b}.rs", "pages/[...slug].js"] {
            assert!(check(scope).is_ok(), "{scope}");
        }
    }
}
