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

/// The address without its user name and password.
pub fn public(url: &Url) -> Url {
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
    USERINFO.replace_all(text, "$1****@")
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
