//! The shapes of secrets.

use super::{leading, trailing, word_starts};

/// What an issuer's tokens start with, and the shortest run of letters and digits in the rest.
const ISSUED: &[(&[&str], usize)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-"], 16),
    (&["sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "GOCSPX-", "ya29."], 16),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], 10),
    (&["AIza", "LTAI", "AKLT", "SG.", "hvs.", "AGE-SECRET-KEY-"], 16),
    (&["npm_", "pypi-", "hf_", "gsk_", "xai-", "dop_v1_", "shpat_", "dckr_pat_", "lin_api_"], 24),
];
const PASSWORD_NAMES: &[&str] = &["password", "passwd", "passphrase", "_pwd", "_pass", "密码"];
const TOKEN_NAMES: &[&str] = &[
    "token",
    "secret",
    "apikey",
    "api_key",
    "accesskey",
    "access_key",
    "accountkey",
    "secretkey",
    "secret_key",
    "privatekey",
    "private_key",
    "密钥",
];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Where a secret in `text` starts, and its kind.
pub(super) fn find(text: &str) -> Option<(usize, &'static str)> {
    let issued = word_starts(text).find_map(|(before, rest)| {
        let kind = if is_private_key(rest) {
            "a private key"
        } else if is_issued(rest) {
            "a credential (an access token)"
        } else if is_web_token(rest) {
            "a credential (a JSON Web Token)"
        } else {
            is_authorization(before, rest).then_some("a credential (an authorization header)")?
        };
        Some((before.len(), kind))
    });
    issued
        .or_else(|| Some((url_password(text)?, "a credential (a password in a URL)")))
        .or_else(|| Some((assignment(text)?, "a credential (a password or key with its value)")))
        .or_else(|| Some((typed_password(text)?, "a credential (a password)")))
}

fn is_base64url(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

fn has(text: &str, class: fn(&u8) -> bool) -> bool {
    text.as_bytes().iter().any(class)
}

fn has_run(text: &str, length: usize) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= length)
}

fn is_mixed(text: &str) -> bool {
    has(text, u8::is_ascii_digit) && has(text, u8::is_ascii_alphabetic)
}

fn is_private_key(rest: &str) -> bool {
    let label = |rest| leading(rest, |c| c.is_ascii_alphanumeric() || c == ' ');
    rest.starts_with("PuTTY-User-Key-File-")
        || ["--BEGIN ", "-- BEGIN "]
            .iter()
            .filter_map(|start| rest.strip_prefix(start))
            .any(|rest| label(rest).contains("PRIVATE KEY"))
}

fn is_issued(rest: &str) -> bool {
    let is_random = |tail: &str, run| {
        // Dashes may fall anywhere in a random tail, and leave no long run.
        let is_varied = has(tail, u8::is_ascii_digit)
            && tail.bytes().filter(u8::is_ascii_uppercase).count() > 2
            && has(tail, u8::is_ascii_lowercase);
        has_run(tail, run) || tail.len() >= run + 4 && is_varied
    };
    let is_aws = (rest.starts_with("AKIA") || rest.starts_with("ASIA"))
        && leading(rest, |c| c.is_ascii_uppercase() || c.is_ascii_digit()).len() == 20;
    is_aws
        || ISSUED.iter().any(|(prefixes, run)| {
            let mut tails = prefixes.iter().filter_map(|prefix| rest.strip_prefix(prefix));
            tails.any(|tail| is_random(leading(tail, is_base64url), *run))
        })
}

/// `eyJ` is how `{"` starts in base64.
fn is_web_token(rest: &str) -> bool {
    rest.starts_with("eyJ") && {
        let parts: Vec<_> = leading(rest, |c| is_base64url(c) || c == '.').split('.').collect();
        matches!(parts[..], [header, claims, _, ..] if header.len() >= 10 && claims.len() >= 3)
    }
}

fn is_authorization(before: &str, rest: &str) -> bool {
    let scheme = leading(rest, |c| c.is_ascii_alphabetic());
    let is = |name| scheme.eq_ignore_ascii_case(name);
    let Some(after) = rest[scheme.len()..].strip_prefix(' ') else { return false };
    let value = leading(after.trim_start(), |c| is_base64url(c) || ".~+/=".contains(c));
    let is_in_header = || {
        let name = before.trim_end_matches(|c| QUOTES.contains(&c) || " :=".contains(c));
        name.to_ascii_lowercase().ends_with("authorization") && before[name.len()..].contains(':')
    };
    let is_opaque = || value.bytes().skip(1).any(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    !is_placeholder(value)
        && (is("bearer") && is_token(value) && value.len() >= 12
            || (is("bearer") || is("basic") || is("token"))
                && value.len() >= 6
                && is_opaque()
                && is_in_header())
}

fn url_password(text: &str) -> Option<usize> {
    text.match_indices("://").map(|(at, _)| at + 3).find(|&at| {
        let authority = leading(&text[at..], |c| c.is_ascii_graphic() && !"/?#\",".contains(c));
        let password = authority.rsplit_once('@').and_then(|(user, _)| user.split_once(':'));
        password.is_some_and(|(_, password)| !is_placeholder(password))
    })
}

/// `name=value`, `name: value` or `--name value`.
fn assignment(text: &str) -> Option<usize> {
    let found = text.match_indices(['=', ':', '：', ' ']).find(|&(at, sign)| {
        let (before, after) = (&text[..at], &text[at + sign.len()..]);
        let name = trailing(before.trim_end().trim_end_matches(QUOTES), |c| {
            c.is_alphanumeric() || "-_".contains(c)
        });
        if sign == " " && !name.contains("--") || after.starts_with(['=', ':']) {
            return false;
        }
        let name = name.to_ascii_lowercase().replace('-', "_");
        let is_named = |names: &[&str]| names.iter().any(|known| name.ends_with(known));
        let start = after.trim_start_matches([' ', '\t']);
        let value = leading(start.trim_start_matches(QUOTES), |c| {
            c.is_ascii_graphic() && !QUOTES.contains(&c) && !",;&".contains(c)
        });
        let value = value.trim_end_matches(['.', ')']);
        if is_placeholder(value) || is_code(value) {
            return false;
        }
        // After a colon or a space, a plain word is more likely the rest of a sentence.
        let is_literal = sign == "=" && start == after || start.starts_with(['"', '\'']);
        let is_password = is_literal && !name.ends_with("_pass") && value.len() >= 4
            || value.len() >= 6 && has(value, u8::is_ascii_digit);
        let is_prose = !is_literal && is_term(value);
        !is_prose
            && (is_named(PASSWORD_NAMES) && is_password
                || is_named(TOKEN_NAMES) && is_token(value) && !is_type_name(value))
    });
    found.map(|(at, sign)| text.len() - text[at + sign.len()..].trim_start().len())
}

/// `the password is X`, `curl -u ann:X` or `mysql -pX`, where X has digits and both cases.
fn typed_password(text: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let leads = [("password is ", ""), (" -u ", "curl"), (" --user ", "curl"), (" -p", "mysql")];
    leads.into_iter().filter(|(_, program)| lower.contains(program)).find_map(|(lead, program)| {
        lower.match_indices(lead).map(|(at, _)| at + lead.len()).find(|&at| {
            let word = leading(&text[at..], |c| c.is_ascii_graphic())
                .trim_matches(['"', '\'', '`', '.', ',']);
            let value =
                if program == "curl" { word.split_once(':').unwrap_or_default().1 } else { word };
            let is_varied = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase]
                .iter()
                .all(|class| has(value, *class));
            value.len() >= 8 && is_varied && !is_placeholder(value) && !is_term(value)
        })
    })
}

/// Whether `value` is a word that people use about secrets, such as `argon2id`, or a length.
fn is_term(value: &str) -> bool {
    const TERMS: [&str; 16] = [
        "argon2", "argon2d", "argon2i", "argon2id", "pbkdf2", "sha", "md5", "hmac", "aes", "base",
        "utf", "oauth", "hs", "rs", "ed", "x",
    ];
    let is_one = |word: &str| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        TERMS.contains(&word)
            || (TERMS.contains(&stem) || stem.is_empty())
                && word.len() - stem.len() <= 3 + 2 * usize::from(stem == "ed")
            || ["char", "chars", "character", "characters", "digit", "digits", "bit", "byte", "gcm"]
                .contains(&word)
    };
    value.to_ascii_lowercase().split(['-', '_', '/', '+']).all(is_one)
        && has(value, u8::is_ascii_alphabetic)
}

/// Whether `value` is words in CamelCase with at most one number, and ends like a type, as `OAuth2Token` is.
fn is_type_name(value: &str) -> bool {
    let count = |class: fn(&u8) -> bool| value.bytes().filter(class).count();
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
    let words = value.split(|c: char| !c.is_ascii_lowercase()).filter(|it| !it.is_empty());
    value.starts_with(|c: char| c.is_ascii_uppercase())
        && value.bytes().all(|it| it.is_ascii_alphanumeric())
        && ["Token", "Provider", "Store", "Type", "Credentials"]
            .iter()
            .any(|it| value.ends_with(it))
        && numbers.count() <= 1
        && count(u8::is_ascii_digit) <= 3
        && count(u8::is_ascii_lowercase) * 2 > value.len()
        && count(u8::is_ascii_lowercase) >= 3 * words.count()
}

fn is_token(value: &str) -> bool {
    has_run(value, 20) || is_mixed(value) && (has_run(value, 8) || value.len() >= 32)
}

/// Stands for a secret without being one: `$NAME`, `<token>`, `***`, `YOUR_API_KEY`.
fn is_placeholder(value: &str) -> bool {
    const WORDS: &[&str] = &["redacted", "password", "pass", "none", "null", "true", "false"];
    value.starts_with(['$', '<', '{', '[', '(', '*'])
        || value.len() > 1 && value.starts_with('%') && value.ends_with('%')
        || value.chars().all(|c| "xX.".contains(c))
        || value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        || WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Whether `value` is a call, look-up, field or link, which only says where a secret comes from.
fn is_code(value: &str) -> bool {
    let name = leading(value, |c| c.is_ascii_alphabetic() || "_.:".contains(c));
    let rest = &value[name.len()..];
    rest.starts_with(['(', '[', '<'])
        || rest.starts_with("//")
        || rest.is_empty() && name.contains('.')
}
