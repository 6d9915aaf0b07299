//! URLs that people type, and keeping their secrets out of sight.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::error::{Error, Result};

/// Parses an HTTP or HTTPS address.
pub fn parse(text: &str) -> Result<Url> {
    Url::parse(text.trim()).ok().filter(is_web).ok_or_else(|| {
        Error::usage(format!("`{}` is not a web address", redact(text)))
            .hint("Begin it with `https://` or `http://`, and percent-encode `/`, `#` and `@` in a password")
    })
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Follows a link or a redirect, if it leads to a web address.
pub fn follow(base: &Url, link: &str) -> Option<Url> {
    // `file:` addresses have rules of their own, on which the URL parser can trip.
    let start: String = link.chars().filter(|c| *c > ' ').take("file:".len()).collect();
    (!start.eq_ignore_ascii_case("file:")).then(|| base.join(link).ok()).flatten().filter(is_web)
}

/// Ends the path with a slash, so that relative links stay below it.
pub fn as_folder(mut url: Url) -> Url {
    if !url.path().ends_with('/') {
        url.set_path(&format!("{}/", url.path()));
    }
    url
}

/// Stands for a token in an address that is shown or saved.
pub const MASK: &str = "****";

/// The address with no login, and with any token in its path or query masked.
pub fn public(url: &Url) -> Url {
    let mut public = without_login(url);
    let mut segments: Vec<&str> = url.path().split('/').collect();
    let filename = segments.last().copied().unwrap_or_default();
    for index in 1..segments.len() {
        let segment = segments[index];
        if is_token(segments[index - 1], segment) && !is_folder_of(segment, filename) {
            segments[index] = MASK;
        }
    }
    if segments.contains(&MASK) {
        public.set_path(&segments.join("/"));
    }
    if let Some(query) = url.query() {
        let mask = |pair: &str| match pair.split_once('=') {
            Some((key, _)) if is_secret_key(key) => format!("{key}={MASK}"),
            _ => pair.to_owned(),
        };
        public.set_query(Some(&query.split('&').map(mask).collect::<Vec<_>>().join("&")));
    }
    public
}

pub fn has_secret(url: &Url) -> bool {
    public(url) != *url
}

/// A token is known by the folder before it, by its maker's prefix, or by looking random.
/// Hexadecimal alone does not count, as digests and commits are in many public paths.
fn is_token(before: &str, segment: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "gldt-", "pypi-Ag", "AKCp"];
    if segment.len() < 6 || segment.contains('.') {
        return false;
    }
    if ["t", "token", "priv"].contains(&before)
        || (segment.len() >= 16 && PREFIXES.iter().any(|prefix| segment.starts_with(prefix)))
    {
        return true;
    }
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    segment.split(['-', '_']).map(str::as_bytes).any(|run| {
        let changes = run.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
        run.len() >= 16
            && run.iter().all(u8::is_ascii_alphanumeric)
            && run.iter().any(u8::is_ascii_uppercase)
            && run.iter().any(u8::is_ascii_lowercase)
            && changes * 5 >= run.len() * 2
    })
}

/// Archives file a project under its initial, as in `/t/tokenizers/tokenizers-1.0.tar.gz`.
fn is_folder_of(folder: &str, filename: &str) -> bool {
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    plain(filename).starts_with(&format!("{}-", plain(folder)))
}

fn is_secret_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["sig", "pwd", "jwt"].contains(&key.as_str())
        || key.ends_with("key")
        || ["token", "secret", "passw", "signature", "credential", "auth"]
            .iter()
            .any(|word| key.contains(word))
}

pub fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for URLs that cannot hold credentials.
    let _ = url.set_password(None);
    let _ = url.set_username("");
    url
}

/// Hides whatever looks like credentials in free text.
pub fn redact(text: &str) -> Cow<'_, str> {
    static USERINFO: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(://)\S+@|[^\s/:]+:\S+@").expect("the pattern is valid"));
    USERINFO.replace_all(&mask_tokens(text), "$1****@").into_owned().into()
}

/// Masks the tokens of the addresses in free text, and changes nothing else.
pub fn mask_tokens(text: &str) -> Cow<'_, str> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"https?://[^\s`'"]+"#).expect("the pattern is valid"));
    ADDRESS.replace_all(text, |found: &regex::Captures| match Url::parse(&found[0]) {
        Ok(url) if has_secret(&without_login(&url)) => public(&url).into(),
        _ => found[0].to_owned(),
    })
}

/// The path's segments, each decoded exactly once.
pub fn segments(url: &Url) -> Vec<String> {
    url.path_segments().into_iter().flatten().map(decode).collect()
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// `host` or `host:port`.
pub fn authority(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}
