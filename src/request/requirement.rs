//! PEP 508 requirements.

use std::sync::LazyLock;

use pubgrub::Ranges;
use regex::Regex;
use url::Url;
use uv_pep440::{Version, VersionSpecifiers};
use uv_pep508::VersionOrUrl;
use uv_pypi_types::LenientRequirement;

use crate::text::pattern;

/// With a plain `Url`, the parser never expands `${VARIABLES}` from the environment.
pub type Requirement = uv_pep508::Requirement<Url>;

/// Deeper nesting would overflow the marker parser's stack, and longer markers can take
/// exponential time to normalise.
const MOST_PARENTHESES: usize = 64;
const MOST_OPERATORS: usize = 64;

/// Parses a requirement, mending the mistakes that old packages made. The error is one line.
pub fn parse_leniently(text: &str) -> Result<Requirement, String> {
    static ORDERED_LOCAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"((?:[<>]=?|~=)\s*[\w.]+)\+[\w.]+"));
    let marker = text.split_once(';').map_or("", |(_, marker)| marker);
    if marker.matches('(').count() > MOST_PARENTHESES
        || marker.matches("and").count() + marker.matches("or").count() > 2 * MOST_OPERATORS
    {
        return Err("its marker is too complex".to_owned());
    }
    let text = ORDERED_LOCAL.replace_all(text.trim(), "$1");
    text.parse::<LenientRequirement<Url>>()
        .map(Requirement::from)
        .map_err(|error| error.message.to_string())
}

pub fn specifiers(requirement: &Requirement) -> Option<&VersionSpecifiers> {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => Some(specifiers),
        _ => None,
    }
}

/// The versions that a requirement allows.
pub fn range_of(requirement: &Requirement) -> Ranges<Version> {
    specifiers(requirement).map_or_else(Ranges::full, |specifiers| specifiers.clone().into())
}
