//! PEP 508 requirements.

use std::sync::LazyLock;

use pubgrub::Ranges;
use regex::Regex;
use url::Url;
use uv_pep440::{Version, VersionSpecifier, VersionSpecifiers};
use uv_pep508::VersionOrUrl;
use uv_pypi_types::LenientRequirement;

use crate::base::secrets::redact;
use crate::base::text::pattern;
use crate::diagnostic::{Message, message};
use crate::project::snapshot::UNKNOWN_VERSION;
use crate::target::comparable_release;

/// With a plain `Url`, the parser never expands `${VARIABLES}` from the environment.
pub type Requirement = uv_pep508::Requirement<Url>;

pub fn torch_requirement(
    specifiers: impl IntoIterator<Item = VersionSpecifier>,
) -> Option<Requirement> {
    let specifiers = specifiers.into_iter().collect();
    Some(Requirement {
        version_or_url: Some(VersionOrUrl::VersionSpecifier(specifiers)),
        .."torch".parse().ok()?
    })
}

/// Deeper nesting would overflow the marker parser's stack, and longer markers can take
/// exponential time to normalise.
const MOST_PARENTHESES: usize = 64;
const MOST_OPERATORS: usize = 64;

/// Parses a requirement, mending the mistakes that old packages made. The error is one line.
pub fn parse_leniently(text: &str) -> Result<Requirement, Message> {
    static ORDERED_LOCAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)((?:[<>]=?|~=)\s*[\w.]+)\+[\w.]+"));
    let marker = text.split_once(';').map_or("", |(_, marker)| marker);
    if marker.matches('(').count() > MOST_PARENTHESES
        || marker.matches("and").count() + marker.matches("or").count() > 2 * MOST_OPERATORS
    {
        return Err(message!("marker-too-complex"));
    }
    // PEP 440 allows a local label only beside `==` and `!=`.
    let text = ORDERED_LOCAL.replace_all(text.trim(), "$1");
    with_comparable_releases(&text)
        .parse::<LenientRequirement<Url>>()
        .map(Requirement::from)
        .map_err(|error| Message::text(redact(&error.message.to_string())))
}

/// PEP 508 compares `platform_release` as a version, and the marker library compares it as text.
/// With every number at one width, the two agree.
fn with_comparable_releases(text: &str) -> std::borrow::Cow<'_, str> {
    const OPERATOR: &str = "[<>=!~]=|[<>]";
    const NUMBER: &str = r#"["'](\d{1,6}(?:\.\d{1,6}){0,2})(\.\*)?["']"#;
    static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"(?-u)platform_release\s*({OPERATOR})\s*{NUMBER}|{NUMBER}\s*({OPERATOR})\s*platform_release"
        ))
    });
    COMPARISON.replace_all(text, |found: &regex::Captures| {
        // Groups 1 to 3 are for the name on the left, and 4 to 6 for the name on the right.
        let is_name_first = found.get(1).is_some();
        let (operator, number, star) = if is_name_first { (1, 2, 3) } else { (6, 4, 5) };
        let parts: Vec<u32> = found[number]
            .split('.')
            .filter_map(|part| part.parse().ok())
            .collect();
        comparison(
            &found[operator],
            &parts,
            found.get(star).is_some(),
            is_name_first,
        )
    })
}

fn comparison(operator: &str, parts: &[u32], is_prefix: bool, is_name_first: bool) -> String {
    let release = comparable_release(parts);
    // The first release that no longer begins with so many of the parts.
    let after = |kept: usize| {
        let mut next = parts[..kept].to_vec();
        next[kept - 1] += 1;
        comparable_release(&next)
    };
    let up_to =
        |end: String| format!("(platform_release >= '{release}' and platform_release < '{end}')");
    match operator {
        "==" if is_prefix => up_to(after(parts.len())),
        "!=" if is_prefix => {
            format!(
                "(platform_release < '{release}' or platform_release >= '{}')",
                after(parts.len())
            )
        }
        "~=" => up_to(after(parts.len().max(2) - 1)),
        _ if is_name_first => format!("platform_release {operator} '{release}'"),
        _ => format!("'{release}' {operator} platform_release"),
    }
}

/// Reads a lock's requirements as typed ones are read.
pub fn deserialize_all<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Vec<Requirement>, D::Error> {
    let lines: Vec<String> = serde::Deserialize::deserialize(from)?;
    lines
        .iter()
        .map(|line| {
            with_comparable_releases(line)
                .parse()
                .map_err(serde::de::Error::custom)
        })
        .collect()
}

pub fn specifiers(requirement: &Requirement) -> Option<&VersionSpecifiers> {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => Some(specifiers),
        _ => None,
    }
}

pub fn url_of(requirement: &Requirement) -> Option<&Url> {
    match &requirement.version_or_url {
        Some(VersionOrUrl::Url(url)) => Some(url),
        _ => None,
    }
}

pub fn names_url(requirement: &Requirement) -> bool {
    url_of(requirement).is_some()
}

pub fn allows(requirement: &Requirement, version: &Version) -> bool {
    *version == *UNKNOWN_VERSION
        || specifiers(requirement).is_none_or(|specifiers| specifiers.contains(version))
}

/// The versions that a requirement allows.
pub fn range_of(requirement: &Requirement) -> Ranges<Version> {
    specifiers(requirement).map_or_else(Ranges::full, |specifiers| specifiers.clone().into())
}
