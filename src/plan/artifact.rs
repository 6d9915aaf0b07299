//! One file of a plan.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::checksum::Checksum;
use crate::base::digest::{Md5, Sha256};
use crate::base::name::{FileName, RelativePath};
use crate::error::{Error, Result};
use crate::mirror::Location;
use crate::request::{Channel, Spec};

/// What sort of file an artifact is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A built Python package.
    Wheel,
    /// A Python package that is built on the target.
    Sdist,
    /// A conda package.
    Conda,
    /// One of NVIDIA's installers or archives.
    Installer,
}

/// Why a file is in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// It is installed.
    Runtime,
    /// It only builds an sdist.
    Build,
    /// Only the install script uses it.
    Tool,
}

/// How to find a file again, on whichever mirrors are in use.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum Source {
    /// Through the project's page.
    Pypi,
    /// Through the project's page on a private index.
    Index {
        url: Url,
    },
    /// Through a `--find-links` page.
    Links {
        url: Url,
    },
    Torch {
        path: RelativePath,
    },
    Conda {
        channel: Channel,
        subdir: FileName,
    },
    Nvidia {
        path: RelativePath,
    },
    NvidiaArchive {
        path: RelativePath,
    },
    Url {
        url: Url,
    },
    /// A file on the machine that made the lock.
    Local,
}

impl Source {
    /// Each kind's name in a lock.
    pub const NAMES: [&str; 9] =
        ["pypi", "index", "links", "torch", "conda", "nvidia", "nvidia-archive", "url", "local"];
}

/// One file to fetch. The fields that are serialised are the lock's.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Artifact {
    pub(crate) name: FileName,
    pub(crate) version: FileName,
    pub(crate) filename: FileName,
    pub(crate) kind: Kind,
    pub(crate) role: Role,
    #[serde(flatten)]
    pub(crate) source: Source,
    pub(crate) size: Option<u64>,
    pub(crate) sha256: Option<Sha256>,
    /// The published digest of a file that has no published SHA-256.
    pub(crate) md5: Option<Md5>,
    /// A conda package's entry in the channel's repodata, as JSON.
    pub(crate) record: Option<String>,
    /// Where a conda channel keeps its files, if not beside its repodata (CEP 15).
    pub(crate) base_url: Option<String>,
    /// Its metadata states another version than its name does, so pip refuses a pin by name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) install_by_path: bool,
    /// An installer for which no digest is published, so the lock's is only what was downloaded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unvouched: bool,
    /// What an index gave in place of a SHA-256. Once the file has passed it, the lock needs only that.
    #[serde(skip)]
    pub(crate) checksum: Option<Checksum>,
    /// The size is one server's word, not the index's.
    #[serde(skip)]
    pub(crate) size_is_hearsay: bool,
    /// Who supplied the digest.
    #[serde(skip)]
    pub(crate) vouched_by: Option<String>,
    #[serde(skip)]
    pub(crate) locations: Vec<Location>,
}

impl Artifact {
    /// A runtime file about which nothing else is known yet.
    pub(crate) fn new(
        name: FileName,
        version: FileName,
        filename: FileName,
        kind: Kind,
        source: Source,
    ) -> Self {
        Self {
            name,
            version,
            filename,
            kind,
            role: Role::Runtime,
            source,
            size: None,
            sha256: None,
            md5: None,
            checksum: None,
            record: None,
            base_url: None,
            unvouched: false,
            install_by_path: false,
            size_is_hearsay: false,
            vouched_by: None,
            locations: Vec::new(),
        }
    }

    /// The package's normalised name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The package's version.
    pub fn version(&self) -> &str {
        self.version.as_str()
    }

    /// The file's name in a bundle.
    pub fn filename(&self) -> &str {
        self.filename.as_str()
    }

    /// What sort of file it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Why it is in the plan.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Its size in bytes, once known.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Its SHA-256 in hexadecimal, once known.
    pub fn sha256(&self) -> Option<String> {
        self.sha256.map(|digest| digest.to_string())
    }

    /// The addresses known for it, best first and without credentials.
    pub fn urls(&self) -> Vec<String> {
        let mut locations: Vec<_> = self.locations.iter().collect();
        locations.sort_by_key(|location| location.is_demoted());
        locations.into_iter().flat_map(Location::known_urls).map(|url| url.to_string()).collect()
    }

    /// Records what a download found.
    pub(crate) fn settle(&mut self, sha256: Sha256, size: u64, spec: &Spec) -> Result<()> {
        let allowed = spec
            .hashes
            .iter()
            .find(|(name, _)| name.as_str() == self.name() && self.role == Role::Runtime);
        if allowed
            .is_some_and(|(_, allowed)| self.is_python_package() && !allowed.contains(&sha256))
        {
            return Err(Error::integrity(format!("{} has SHA-256 {sha256}, which no `--hash` allows", self.filename))
                .hint("If the hashes were made for another platform or variant, make them again for this one"));
        }
        (self.sha256, self.size) = (Some(sha256), Some(size));
        Ok(())
    }

    pub(crate) fn conda_record(&self) -> Option<rattler_conda_types::PackageRecord> {
        serde_json::from_str(self.record.as_deref()?).ok()
    }

    pub(crate) fn is_python_package(&self) -> bool {
        matches!(self.kind, Kind::Wheel | Kind::Sdist)
    }

    pub(crate) fn has_digest(&self) -> bool {
        self.sha256.is_some() || self.md5.is_some() || self.checksum.is_some()
    }

    /// Whether the file may differ from one run to the next. The public sources never replace a
    /// file, but a team's own server does.
    pub(crate) fn may_change(&self) -> bool {
        let is_private =
            matches!(self.source, Source::Url { .. } | Source::Links { .. } | Source::Index { .. });
        is_private && !self.has_digest()
    }

    /// Whether both name the same file of the same source.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.filename == other.filename && self.source == other.source
    }

    /// A name for the file that holds before its digest is known.
    pub(crate) fn identity(&self) -> String {
        format!("{} {}", serde_json::json!(self.source), self.filename)
    }

    /// Where it goes in a bundle.
    pub(crate) fn path(&self) -> RelativePath {
        let folders: &[&str] = match (self.role, self.kind, &self.source) {
            (Role::Tool, ..) => &["tools"],
            (Role::Build, ..) => &["build"],
            (_, _, Source::Conda { subdir, .. }) => &["channel", subdir.as_str()],
            (_, Kind::Installer, _) => &["installers"],
            _ => &["wheels"],
        };
        RelativePath::new(folders, &self.filename)
    }
}
