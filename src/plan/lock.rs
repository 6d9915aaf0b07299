//! `torchferry.lock`: a plan that names no mirror, time or host path.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};
use uv_normalize::PackageName;
use uv_pep440::VersionSpecifiers;

use super::{Artifact, Kind, Plan, Role, Source};
use crate::base::secrets::mask_tokens;
use crate::base::text::{USER_FILE_LIMIT, over_limit, read_user_file};
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::request::{Addition, Channel, Format, Likeness, Request, Spec};
use crate::target::{Platform, Target, Variant};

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
                .because(Reason::NewerLock).hint("Upgrade torchferry"));
        }
        let lock: Lock = toml::from_str(text).map_err(|error| match newer_word(text) {
            Some(word) => Error::input(format!(
                "The lock was written by a newer torchferry: this one does not know {word}"
            ))
            .because(Reason::NewerLock)
            .hint("Upgrade torchferry"),
            None => damaged(error.message()),
        })?;
        let mut paths = HashSet::new();
        let mut files = lock.files;
        for file in &mut files {
            // The first release could leave a size out. The file itself will supply it.
            if file.sha256.is_none() {
                return Err(damaged(&format!("`{}` lacks its SHA-256", file.filename)));
            }
            if !paths.insert(file.path().as_str().to_ascii_lowercase()) {
                return Err(damaged(&format!("`{}` is listed twice", file.filename)));
            }
            file.found.vouched_by = (!file.is_locked_as_unvouched()).then(|| "the lock".to_owned());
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

    /// The lock's text, which is known to read back. Every size and SHA-256 must be known.
    pub(crate) fn lock_text(&self) -> Result<String> {
        let unwritable = |cause: &dyn std::fmt::Display| {
            Error::integrity(format!("Cannot write the lock: {cause}"))
                .hint("Nothing was changed; please report this")
        };
        if let Some(file) = self.files.iter().find(|file| file.size.is_none()) {
            return Err(unwritable(&format!("the size of {} is unknown", file.filename)));
        }
        let Self { spec: request, target, variant, requires_python, files, .. } = self.clone();
        let lock = Lock { version: FORMAT, variant, requires_python, request, target, files };
        let body = toml::to_string_pretty(&lock).map_err(|error| unwritable(&error))?;
        let text = format!(
            "# Written by torchferry. `torchferry fetch --lock FILE -o DIR` fetches exactly these files.\n{body}"
        );
        if text.len() as u64 > USER_FILE_LIMIT {
            return Err(unwritable(&over_limit(USER_FILE_LIMIT)));
        }
        Self::parse_lock(&text).map_err(|error| unwritable(&error))?;
        Ok(text)
    }
}

/// A word from one of the lists that later releases add to, if the lock has an unknown one.
fn newer_word(text: &str) -> Option<String> {
    fn unknown<T: DeserializeOwned>(table: &toml::Value, key: &str) -> Option<String> {
        let value = table.get(key)?;
        let words = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let word = words.iter().filter_map(toml::Value::as_str).find(|word| {
            let reader: serde::de::value::StrDeserializer<serde::de::value::Error> =
                word.into_deserializer();
            T::deserialize(reader).is_err()
        })?;
        Some(format!("the {key} `{word:.40}`"))
    }
    let lock: toml::Table = text.parse().ok()?;
    for file in lock.get("file")?.as_array()? {
        let source = file.get("source").and_then(toml::Value::as_str);
        let source = source.filter(|name| !Source::NAMES.contains(name));
        let word = unknown::<Kind>(file, "kind")
            .or_else(|| unknown::<Role>(file, "role"))
            .or_else(|| Some(format!("the source `{:.40}`", source?)));
        if word.is_some() {
            return word;
        }
    }
    let request = lock.get("request")?;
    unknown::<Format>(request, "format")
        .or_else(|| unknown::<Addition>(request, "with"))
        .or_else(|| unknown::<Variant>(request, "variant"))
        .or_else(|| unknown::<Platform>(lock.get("target")?, "platform"))
}

impl Plan {
    /// Whether the lock needs no resolving to serve the request.
    pub(crate) fn answers(&self, request: &Request) -> bool {
        let is_allowed = |file: &Artifact| {
            let allowed = file
                .name()
                .parse()
                .ok()
                .and_then(|name: PackageName| request.spec.hashes.get(&name));
            allowed.zip(file.sha256).is_none_or(|(allowed, own)| allowed.contains(&own))
        };
        let earlier = Request { spec: with_dormant_hashes(request), ..request.clone() };
        self.require_match(request).is_ok()
            || (self.require_match(&earlier).is_ok() && self.runtime().all(is_allowed))
    }

    /// For `--locked`, which also accepts the request as the first release would have stored it.
    pub(crate) fn require_locked_for(&self, request: &Request) -> Result<()> {
        let earlier = Request { spec: as_first_released(request), ..request.clone() };
        self.require_match(&earlier).or_else(|_| self.require_match(request))
    }

    /// Fails, naming what differs, unless this lock was made for the request.
    pub(crate) fn require_match(&self, request: &Request) -> Result<()> {
        let fields = |spec: &Spec, target: &Target| {
            let tables = [toml::Table::try_from(spec), toml::Table::try_from(target)];
            tables.into_iter().flatten().flatten().collect::<BTreeMap<_, _>>()
        };
        let (locked, asked) =
            (fields(&self.spec, &self.target), fields(&request.spec, &request.target));

        let show = |value: Option<&toml::Value>| {
            value.map_or("nothing".to_owned(), |value| mask_tokens(&value.to_string()).into_owned())
        };
        let keys: BTreeSet<_> = locked
            .keys()
            .chain(asked.keys())
            // As they are shown, since a lock of the first release may hold a token that is now masked.
            .filter(|key| show(locked.get(*key)) != show(asked.get(*key)))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        let lines = keys.into_iter().map(|key| {
            format!("{key}: locked {}, asked {}", show(locked.get(key)), show(asked.get(key)))
        });
        Err(Error::list(ErrorKind::Input, "The lock does not match the request", lines)
            .because(Reason::LockMismatch)
            .hint("Run without `--locked` to update the lock"))
    }
}

/// The request as the first release would have locked it, so that its locks still match.
fn as_first_released(request: &Request) -> Spec {
    let mut spec = Spec { no_index: false, prefer_binary: false, ..with_dormant_hashes(request) };
    for channel in &mut spec.channels {
        if let Channel::Named(name) = channel {
            name.make_ascii_lowercase();
        }
    }
    spec.indexes.retain(|url| Likeness::of(url) == Likeness::Unlike);
    spec.find_links.retain(|url| Likeness::of(url) == Likeness::Unlike);
    spec
}

fn with_dormant_hashes(request: &Request) -> Spec {
    let mut spec = request.spec.clone();
    for (name, hashes) in &request.access.dormant_hashes {
        spec.hashes.entry(name.clone()).or_default().extend(hashes);
    }
    spec
}
