//! What a package says that it needs.

use mailparse::MailHeaderMap;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::{Version, VersionSpecifiers};
use uv_pypi_types::LenientVersionSpecifiers;

use crate::base::text::MIB;
use crate::request::{Requirement, parse_leniently};

pub const METADATA_LIMIT: u64 = 16 * MIB;

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    pub version: Option<Version>,
    pub requires_python: Option<VersionSpecifiers>,
    pub requires: Vec<Requirement>,
    pub extras: Vec<ExtraName>,
    /// Requirements that even lenient parsing rejects.
    pub unreadable: Vec<String>,
    /// A requirement that only lenient parsing accepts.
    pub malformed: Option<String>,
    /// Set for an sdist.
    pub build: Option<Build>,
}

/// What is known about building an sdist.
#[derive(Debug, Clone, Default)]
pub struct Build {
    pub requires: Vec<Requirement>,
    pub needs_compiler: bool,
    pub needs_rust: bool,
    /// Its setup.py imports something that later releases of setuptools lack.
    pub setuptools_limit: Option<Requirement>,
    /// Whether running its build could not add dependencies.
    pub is_proven: bool,
    /// It only downloads the real wheel from another index.
    pub is_stub: bool,
}

impl Metadata {
    /// Parses a METADATA or PKG-INFO file.
    pub fn parse(content: &[u8], project: &PackageName) -> Result<Self, String> {
        let headers = Headers::parse(content)?;
        if headers.all("Name").first().and_then(|name| name.parse::<PackageName>().ok()).as_ref()
            != Some(project)
        {
            return Err("its metadata does not name the project".to_owned());
        }
        let mut metadata = Self {
            version: headers.all("Version").first().and_then(|version| version.parse().ok()),
            requires_python: headers
                .all("Requires-Python")
                .first()
                .and_then(|text| requires_python(text)),
            extras: headers
                .all("Provides-Extra")
                .iter()
                .filter_map(|extra| extra.parse().ok())
                .collect(),
            ..Self::default()
        };
        headers.all("Requires-Dist").iter().for_each(|line| metadata.require(line));
        Ok(metadata)
    }

    pub fn require(&mut self, line: &str) {
        match parse_leniently(line) {
            Ok(requirement) => {
                if self.malformed.is_none() && line.parse::<Requirement>().is_err() {
                    self.malformed = Some(line.to_owned());
                }
                self.requires.push(requirement);
            }
            Err(_) => self.unreadable.push(line.to_owned()),
        }
    }

    /// An unreadable requirement that may apply, with or without an extra.
    pub fn unreadable_for(&self, extra: Option<&ExtraName>) -> Option<&String> {
        self.unreadable.iter().find(|line| {
            match line.split_once(';').filter(|(_, marker)| marker.contains("extra")) {
                Some((_, marker)) => {
                    extra.is_some_and(|extra| marker.replace('_', "-").contains(extra.as_str()))
                }
                None => true,
            }
        })
    }
}

pub struct Headers<'a>(Vec<mailparse::MailHeader<'a>>);

impl<'a> Headers<'a> {
    pub fn parse(content: &'a [u8]) -> Result<Self, String> {
        let parsed = mailparse::parse_headers(content)
            .map_err(|error| format!("its metadata is malformed: {error}"))?;
        Ok(Self(parsed.0))
    }

    pub fn all(&self, key: &str) -> Vec<String> {
        self.0.get_all_values(key).iter().map(|value| value.trim().to_owned()).collect()
    }
}

/// A malformed `Requires-Python` limits nothing, as in pip.
pub fn requires_python(text: &str) -> Option<VersionSpecifiers> {
    text.parse::<LenientVersionSpecifiers>().ok().map(Into::into)
}
