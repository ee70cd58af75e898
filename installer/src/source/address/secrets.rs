//! Taking credentials out of text that may or may not be a valid URL.

/// `word` without the user, password and query of a URL in it. An SSH user stays: it is part of the
/// address.
pub fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        // In these, an `@` names a skill.
        let is_pinned_login = word.split_once('#').is_some_and(|(start, _)| start.contains('@'));
        if word.starts_with("github:")
            || word.starts_with("gitlab:")
            || is_pinned_login && word.starts_with("git@")
        {
            return word.into();
        }
        // `user:password@host/path`, with its scheme forgotten.
        return match (word.split_once(':'), word.rsplit_once('@')) {
            (Some((user, _)), Some((login, place)))
                if (2..login.len()).contains(&user.len()) && !user.contains(['/', '\\']) =>
            {
                place.into()
            }
            _ => word.into(),
        };
    };
    if scheme.ends_with("file") && rest.starts_with('/') {
        return word.into();
    }
    let host_end = rest.find(['/', '?']).unwrap_or(rest.len());
    let authority = &rest[..host_end];
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    // A password that holds a `/` or `?` runs on past what looks like the host.
    let runs_on = authority.contains(':') && !has_port && !authority.ends_with(']');
    let at = if runs_on { rest } else { authority }.rfind('@');
    let (login, place) = at.map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    let (start, query) = place.split_once('?').unwrap_or((place, ""));
    // On Azure, these are part of the address.
    let is_folder = |pair: &&str| {
        start.contains("/_git/") && (pair.starts_with("path=") || pair.starts_with("version="))
    };
    let query = query.split('&').filter(is_folder).collect::<Vec<_>>().join("&");
    let place = if query.is_empty() { start.into() } else { format!("{start}?{query}") };
    match login.split(':').next() {
        Some(user) if scheme.ends_with("ssh") && !user.is_empty() => {
            format!("{scheme}://{user}@{place}")
        }
        _ => format!("{scheme}://{place}"),
    }
}

/// What a server or git `said`, on one line and without credentials or these `secrets`. A link for
/// single sign-on stays whole, since the user must open it.
pub(in crate::source) fn scrub<'a>(said: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    const TOKENS: [&str; 7] = ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"];
    let secrets = secrets.filter(|secret| !secret.is_empty());
    let said = secrets.fold(said.to_owned(), |text, secret| text.replace(secret, "***"));
    let mut previous = "";
    let words = said.split_whitespace().map(|word| {
        let before = std::mem::replace(&mut previous, word).to_ascii_lowercase();
        let is_header = ["bearer", "basic"].contains(&&*before) && word.len() > 15;
        match word.split_once("?authorization_request=") {
            _ if is_header || TOKENS.iter().any(|start| word.contains(start)) => "***".into(),
            Some((link, id)) if !id.contains('&') => {
                format!("{}?authorization_request={id}", without_credentials(link))
            }
            _ => without_credentials(word),
        }
    });
    words.collect::<Vec<_>>().join(" ").chars().filter(|c| !c.is_control()).take(800).collect()
}
