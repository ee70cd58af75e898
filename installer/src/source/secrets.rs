//! Taking credentials out of text that may or may not be a valid URL.

/// `word` without the user, password and query of a URL in it. An SSH user stays: it is part of the
/// address.
pub fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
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
    let place = place.split('?').next().unwrap_or_default();
    match login.split(':').next() {
        Some(user) if scheme.ends_with("ssh") && !user.is_empty() => {
            format!("{scheme}://{user}@{place}")
        }
        _ => format!("{scheme}://{place}"),
    }
}
