//! Reading index pages: PEP 691 JSON, PEP 503 HTML, and any loose page of links.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::base::address::Address;
use crate::base::checksum::Checksum;
use crate::base::digest::Sha256;
use crate::base::name::FileName;

/// One file on a page.
#[derive(Debug, Clone)]
pub struct Link {
    pub filename: FileName,
    /// Absolute, with no fragment.
    pub address: Address,
    pub sha256: Option<Sha256>,
    /// Another kind of digest, where the page gives no SHA-256.
    pub checksum: Option<Checksum>,
    pub size: Option<u64>,
    pub requires_python: Option<String>,
    /// The reason, which may be empty.
    pub yanked: Option<String>,
    /// Whether a `.metadata` file is advertised, and its digest.
    pub metadata: Option<Option<Checksum>>,
    pub uploaded: Option<Timestamp>,
}

impl Link {
    /// `None` unless the address names a package file that is safe to save.
    pub fn new(address: &Address) -> Option<Self> {
        let filename = address.filename();
        let mut url = address.exposed().clone();
        let is_package =
            [".whl", ".tar.gz", ".zip", ".tar.bz2"].iter().any(|ending| filename.ends_with(ending));
        let digest = url.fragment().and_then(Checksum::in_fragment);
        url.set_fragment(None);
        // Some servers read a bare `+` as a space.
        url.set_path(&url.path().replace('+', "%2B"));
        let filename = filename.parse().ok().filter(|_| is_package)?;
        let link = Self {
            filename,
            address: url.into(),
            sha256: None,
            checksum: None,
            size: None,
            requires_python: None,
            yanked: None,
            metadata: None,
            uploaded: None,
        };
        Some(link.with_digest(digest))
    }

    fn with_digest(mut self, digest: Option<Checksum>) -> Self {
        self.sha256 = digest.as_ref().and_then(Checksum::sha256).or(self.sha256);
        self.checksum = digest.or(self.checksum).filter(|_| self.sha256.is_none());
        self
    }
}

/// The package files on a page, or what is wrong with the page.
pub fn parse(body: &[u8], base: &Address) -> Result<Vec<Link>, String> {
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

fn from_json(text: &str, base: &Address) -> Result<Vec<Link>, String> {
    // A later version may have any shape, so it is looked at first.
    #[derive(Deserialize)]
    struct Heading {
        #[serde(default)]
        meta: Value,
    }
    let malformed = |error| format!("malformed JSON: {error}");
    let heading: Heading = serde_json::from_str(text).map_err(malformed)?;
    heading.meta["api-version"].as_str().map_or(Ok(()), require_known_version)?;
    let page: JsonPage = serde_json::from_str(text).map_err(malformed)?;
    let is_set = |value: &Value| *value != Value::Bool(false);
    let link = |file: JsonFile| {
        let hashes = file.hashes.iter().map(|(name, digits)| (name.as_str(), digits.as_str()));
        let link = Link::new(&base.follow(&file.url)?)?.with_digest(Checksum::best_of(hashes));
        let metadata = file.core_metadata.or(file.dist_info_metadata).filter(is_set);
        Some(Link {
            size: file.size.filter(|size| (1..1 << 50).contains(size)),
            requires_python: file.requires_python,
            yanked: file
                .yanked
                .filter(is_set)
                .map(|reason| reason.as_str().unwrap_or_default().to_owned()),
            metadata: metadata.map(|hashes| {
                let hashes = hashes.as_object()?.iter();
                Checksum::best_of(
                    hashes.filter_map(|(name, digits)| Some((name.as_str(), digits.as_str()?))),
                )
            }),
            uploaded: file.upload_time.and_then(|time| time.parse().ok()),
            ..link
        })
    };
    Ok(page.files.into_iter().filter_map(link).collect())
}

fn from_html(text: &str, base: &Address) -> Result<Vec<Link>, String> {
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
        if tag.name().as_bytes().eq_ignore_ascii_case(b"meta")
            && attribute("name").as_deref() == Some("pypi:repository-version")
        {
            require_known_version(&attribute("content").unwrap_or_default())?;
        }
        let Some(url) = attribute("href").and_then(|href| base.follow(&href)) else {
            continue;
        };
        if tag.name().as_bytes().eq_ignore_ascii_case(b"base") {
            base = url;
        } else if let Some(link) = Link::new(&url) {
            let metadata =
                attribute("data-core-metadata").or_else(|| attribute("data-dist-info-metadata"));
            links.push(Link {
                requires_python: attribute("data-requires-python"),
                yanked: attribute("data-yanked"),
                metadata: metadata
                    .filter(|value| value != "false")
                    .map(|value| Checksum::in_fragment(&value)),
                uploaded: attribute("data-upload-time").and_then(|time| time.parse().ok()),
                ..link
            });
        }
    }
    Ok(links)
}

/// PEP 629: a new major version may change what anything on the page means.
fn require_known_version(version: &str) -> Result<(), String> {
    let major = version.trim().split('.').next().and_then(|major| major.parse::<u64>().ok());
    if major.is_some_and(|major| major > 1) {
        return Err(format!("index API version {version:.20}, and this torchferry reads only 1.x"));
    }
    Ok(())
}
