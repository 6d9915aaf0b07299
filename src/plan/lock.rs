//! `torchferry.lock`: a plan that names no mirror, time or host path.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use uv_pep440::VersionSpecifiers;

use super::{Artifact, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::request::{Request, Spec};
use crate::target::{Target, Variant};
use crate::text::read_user_file;

pub const LOCK_NAME: &str = "torchferry.lock";
const FORMAT: i64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Lock {
    version: i64,
    variant: Option<Variant>,
    requires_python: Option<VersionSpecifiers>,
    request: Spec,
    target: Target,
    #[serde(rename = "file")]
    files: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Header {
    version: i64,
}

impl Plan {
    /// Reads a lock.
    pub fn from_lock(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse_lock(&read_user_file(path)?).map_err(|error| error.in_file(path.display()))
    }

    pub(crate) fn parse_lock(text: &str) -> Result<Self> {
        let damaged = |cause: &str| {
            Error::input(format!("Not a valid torchferry lock: {cause}"))
                .hint("Restore it from a copy, or delete it and repeat the request")
        };
        let Header { version } = toml::from_str(text).map_err(|error| damaged(error.message()))?;
        if version > FORMAT {
            return Err(Error::input(format!("The lock has format version {version}, newer than the {FORMAT} that this torchferry reads"))
                .hint("Upgrade torchferry"));
        }
        let lock: Lock = toml::from_str(text).map_err(|error| damaged(error.message()))?;
        let mut paths = HashSet::new();
        let mut files = lock.files;
        for file in &mut files {
            if file.sha256.is_none() || file.size.is_none() {
                return Err(damaged(&format!("`{}` lacks its size or SHA-256", file.filename)));
            }
            if !paths.insert(file.path().as_str().to_ascii_lowercase()) {
                return Err(damaged(&format!("`{}` is listed twice", file.filename)));
            }
            file.vouched_by = (!file.unvouched).then(|| "the lock".to_owned());
        }
        let Lock { variant, requires_python, request: spec, target, .. } = lock;
        Ok(Self {
            spec,
            target,
            variant,
            requires_python,
            files,
            notes: Vec::new(),
            is_locked: true,
        })
    }

    /// The lock's text. Every file's size and SHA-256 must be known.
    pub(crate) fn lock_text(&self) -> Result<String> {
        let Self { spec: request, target, variant, requires_python, files, .. } = self.clone();
        let lock = Lock { version: FORMAT, variant, requires_python, request, target, files };
        let body = toml::to_string_pretty(&lock)
            .map_err(|error| Error::integrity(format!("Cannot write the lock: {error}")))?;
        Ok(format!(
            "# Written by torchferry. `torchferry fetch --lock FILE -o DIR` fetches exactly these files.\n{body}"
        ))
    }
}

impl Plan {
    /// Fails, naming what differs, unless this lock was made for the request.
    pub(crate) fn require_match(&self, request: &Request) -> Result<()> {
        let fields = |spec: &Spec, target: &Target| {
            let tables = [toml::Table::try_from(spec), toml::Table::try_from(target)];
            tables.into_iter().flatten().flatten().collect::<BTreeMap<_, _>>()
        };
        let (locked, asked) =
            (fields(&self.spec, &self.target), fields(&request.spec, &request.target));
        let show = |value: Option<&toml::Value>| {
            value.map_or("nothing".to_owned(), toml::Value::to_string)
        };
        let keys: BTreeSet<_> = locked
            .keys()
            .chain(asked.keys())
            .filter(|key| locked.get(*key) != asked.get(*key))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        let lines = keys.into_iter().map(|key| {
            format!("{key}: locked {}, asked {}", show(locked.get(key)), show(asked.get(key)))
        });
        Err(Error::list(ErrorKind::Input, "The lock does not match the request", lines)
            .hint("Run without `--locked` to update the lock"))
    }
}
