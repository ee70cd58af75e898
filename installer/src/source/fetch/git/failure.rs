//! Why git failed, in the words of git and of the server.

use super::command::Failure;
use crate::source::address::Remote;
use crate::{Error, Obstacle};

const NETWORK: [&str; 9] = [
    "could not resolve",
    "failed to connect",
    "couldn't connect",
    "connection refused",
    "connection reset",
    "connection closed",
    "timed out",
    "network is unreachable",
    "no route to host",
];
const LOGIN: [&str; 10] = [
    "authentication failed",
    "could not read username",
    "could not read password",
    "permission denied (",
    "permission denied, please",
    "host key verification failed",
    "returned error: 401",
    "returned error: 403",
    "saml sso",
    "single sign-on",
];
const ABSENT: [&str; 4] = [
    "does not appear to be a git repository",
    "repository not found",
    "' not found",
    "could not be found",
];
/// What a server says of its progress, and git's advice after every failure over SSH.
const CHATTER: [&str; 7] = [
    "Enumerating objects",
    "Counting objects",
    "Compressing objects",
    "Total ",
    "Please make sure you have the correct",
    "and the repository exists",
    "Warning: Permanently added",
];

pub(super) fn explain(failure: Failure, remote: &Remote, secrets: &[String]) -> Error {
    let obstacle = match failure {
        Failure::Interrupted => return Error::Interrupted,
        _ if failure.is_git_missing() => Obstacle::NoGit,
        Failure::NotStarted(error) => Obstacle::Git(error.to_string()),
        Failure::Silent => Obstacle::Unreachable("git has been silent for two minutes".into()),
        Failure::Flooded => Obstacle::TooLarge("256 MiB for its list of files or refs"),
        Failure::Said(stderr) => classify(&stderr, |said| remote.scrub(said, secrets)),
    };
    obstacle.at(remote).into()
}

/// The kind of failure, with git's line that names it, and all that the server has said.
fn classify(stderr: &str, scrub: impl Fn(&str) -> String) -> Obstacle {
    let lines = stderr.split(['\n', '\r']).map(str::trim);
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !CHATTER.iter().any(|it| line.contains(it)))
        .collect();
    // Over SSH nothing marks a server's words, but git says this once the server has hung up.
    let hung_up =
        lines.iter().position(|line| line.starts_with("fatal: Could not read from remote"));
    let is_unmarked = |index| hung_up.is_some_and(|end| index < end);
    let reason = |chosen: &str| {
        let of_server = lines.iter().enumerate().filter_map(|(index, line)| {
            match line.strip_prefix("remote:") {
                None if is_unmarked(index) && *line != chosen && !line.starts_with("fatal: ") => {
                    Some(*line)
                }
                said => said,
            }
        });
        let said = scrub(&of_server.collect::<Vec<_>>().join(" "));
        let own = scrub(chosen.trim_start_matches("fatal: "));
        match (chosen.starts_with("remote:"), said.is_empty()) {
            (_, true) => own,
            (true, false) => format!("the server says: {said}"),
            (false, false) => format!("{own}; the server says: {said}"),
        }
    };
    let line_with = |signs: &[&str]| {
        let has_sign = |line: &&&str| signs.iter().any(|sign| line.to_lowercase().contains(sign));
        lines.iter().find(has_sign).map(|line| reason(line))
    };
    (line_with(&LOGIN).map(Obstacle::LoginRefused))
        .or_else(|| line_with(&ABSENT).map(Obstacle::NoRepository))
        .or_else(|| line_with(&NETWORK).map(Obstacle::Unreachable))
        .or_else(|| line_with(&["unable to access"]).map(Obstacle::Unreachable))
        .unwrap_or_else(|| {
            let said = line_with(&["fatal: ", "error: "]).or_else(|| line_with(&[" "]));
            Obstacle::Git(said.unwrap_or_else(|| "it gave no reason".into()))
        })
}
