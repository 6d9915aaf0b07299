//! Reading index pages: PEP 691 JSON, PEP 503 HTML, and any loose page of links.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::address;
use crate::digest::Sha256;
use crate::name::FileName;

/// One file on a page.
#[derive(Debug, Clone)]
pub struct Link {
    pub filename: FileName,
    /// Absolute, with no fragment.
    pub url: Url,
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
    pub requires_python: Option<String>,
    /// The reason, which may be empty.
    pub yanked: Option<String>,
    /// Whether a `.metadata` file is advertised, and its digest.
    pub metadata: Option<Option<Sha256>>,
    pub uploaded: Option<Timestamp>,
}

impl Link {
    /// `None` unless the address names a package file that is safe to save.
    pub fn new(mut url: Url) -> Option<Self> {
        let filename = address::decode(url.path_segments()?.next_back()?);
        let is_package =
            [".whl", ".tar.gz", ".zip", ".tar.bz2"].iter().any(|ending| filename.ends_with(ending));
        let sha256 = url.fragment().and_then(|fragment| fragment.split('&').find_map(sha256_in));
        url.set_fragment(None);
        // Some servers read a bare `+` as a space.
        url.set_path(&url.path().replace('+', "%2B"));
        let filename = filename.parse().ok().filter(|_| is_package)?;
        Some(Self {
            filename,
            url,
            sha256,
            size: None,
            requires_python: None,
            yanked: None,
            metadata: None,
            uploaded: None,
        })
    }
}

/// The package files on a page, or what is wrong with the page.
pub fn parse(body: &[u8], base: &Url) -> Result<Vec<Link>, String> {
    let text = encoding_rs::UTF_8.decode(body).0;
    if text.trim_start().starts_with('{') { from_json(&text, base) } else { from_html(&text, base) }
}

#[derive(Deserialize)]
struct JsonPage {
    #[serde(default)]
    files: Vec<JsonFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct JsonFile {
    url: String,
    #[serde(default)]
    hashes: HashMap<String, String>,
    size: Option<u64>,
    requires_python: Option<String>,
    yanked: Option<Value>,
    core_metadata: Option<Value>,
    dist_info_metadata: Option<Value>,
    upload_time: Option<String>,
}

fn from_json(text: &str, base: &Url) -> Result<Vec<Link>, String> {
    let page: JsonPage =
        serde_json::from_str(text).map_err(|error| format!("malformed JSON: {error}"))?;
    let is_set = |value: &Value| *value != Value::Bool(false);
    let link = |file: JsonFile| {
        let link = Link::new(address::follow(base, &file.url)?)?;
        let metadata = file.core_metadata.or(file.dist_info_metadata).filter(is_set);
        Some(Link {
            sha256: file
                .hashes
                .get("sha256")
                .and_then(|digest| digest.parse().ok())
                .or(link.sha256),
            size: file.size.filter(|size| (1..1 << 50).contains(size)),
            requires_python: file.requires_python,
            yanked: file
                .yanked
                .filter(is_set)
                .map(|reason| reason.as_str().unwrap_or_default().to_owned()),
            metadata: metadata.map(|hashes| hashes.get("sha256")?.as_str()?.parse().ok()),
            uploaded: file.upload_time.and_then(|time| time.parse().ok()),
            ..link
        })
    };
    Ok(page.files.into_iter().filter_map(link).collect())
}

fn from_html(text: &str, base: &Url) -> Result<Vec<Link>, String> {
    let page = tl::parse(text, tl::ParserOptions::default())
        .map_err(|error| format!("malformed HTML: {error}"))?;
    let mut base = base.clone();
    let mut links = Vec::new();
    for tag in page.nodes().iter().filter_map(tl::Node::as_tag) {
        // Entities are decoded first: `&#43;` holds a `#` that does not begin a fragment.
        let attribute = |wanted: &str| {
            let (_, value) =
                tag.attributes().iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(html_escape::decode_html_entities(&value.unwrap_or_default()).into_owned())
        };
        let Some(url) = attribute("href").and_then(|href| address::follow(&base, &href)) else {
            continue;
        };
        if tag.name().as_bytes().eq_ignore_ascii_case(b"base") {
            base = url;
        } else if let Some(link) = Link::new(url) {
            let metadata =
                attribute("data-core-metadata").or_else(|| attribute("data-dist-info-metadata"));
            links.push(Link {
                requires_python: attribute("data-requires-python"),
                yanked: attribute("data-yanked"),
                metadata: metadata.filter(|value| value != "false").map(|value| sha256_in(&value)),
                uploaded: attribute("data-upload-time").and_then(|time| time.parse().ok()),
                ..link
            });
        }
    }
    Ok(links)
}

fn sha256_in(assignment: &str) -> Option<Sha256> {
    assignment.strip_prefix("sha256=")?.parse().ok()
}
