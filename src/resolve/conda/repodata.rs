//! Repodata, indexed by name so that only the records that a request can reach are parsed.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use rattler_conda_types::{PackageName, PackageRecord, RepoDataRecord};
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use crate::name::FileName;
use crate::request::Channel;
use crate::text::{MIB, over_limit};

pub const REPODATA_LIMIT: u64 = 2048 * MIB;

/// One mirror's copy of one subdir of one channel.
pub struct Repodata {
    pub channel: Channel,
    subdir: &'static str,
    mirror: String,
    text: String,
    by_name: HashMap<String, Vec<Entry>>,
}

/// A file's name, and where its record is in the text.
type Entry = (Box<str>, Range<usize>);

/// One package file.
#[derive(Clone)]
pub struct Package {
    pub record: RepoDataRecord,
    pub filename: FileName,
    pub channel: Channel,
    pub subdir: &'static str,
    pub listed_by: String,
    /// The record exactly as the channel has it.
    pub json: Box<str>,
}

#[derive(Deserialize)]
struct Sections<'a> {
    #[serde(borrow)]
    packages: Option<HashMap<Key<'a>, &'a RawValue>>,
    #[serde(borrow, rename = "packages.conda")]
    conda: Option<HashMap<Key<'a>, &'a RawValue>>,
    info: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Repodata {
    /// `name` tells the compression. The error says what is wrong with the file.
    pub fn read(
        file: &Path,
        name: &str,
        channel: Channel,
        subdir: &'static str,
        mirror: String,
    ) -> Result<Self, String> {
        let text =
            expand(file, name).map_err(|error| format!("repodata that cannot be read: {error}"))?;
        let sections: Sections =
            serde_json::from_str(&text).map_err(|error| format!("malformed repodata: {error}"))?;
        if sections.packages.is_none()
            && sections.conda.is_none()
            && sections.info.is_none()
            && text.trim() != "{}"
        {
            return Err("JSON that is not repodata".to_owned());
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (Key(filename), record) in sections.conda.into_iter().chain(sections.packages).flatten()
        {
            let start = record.get().as_ptr().addr() - text.as_ptr().addr();
            let name = filename.rsplitn(3, '-').nth(2).unwrap_or_default().to_ascii_lowercase();
            by_name
                .entry(name)
                .or_default()
                .push((filename.into(), start..start + record.get().len()));
        }
        Ok(Self { channel, subdir, mirror, text, by_name })
    }

    /// A name's packages, less any whose record is malformed or whose file name is unsafe.
    pub fn packages(&self, name: &str) -> impl Iterator<Item = Package> {
        let base = Url::parse("conda:/").ok();
        let mut entries: Vec<_> = self.by_name.get(name).into_iter().flatten().collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.into_iter().filter_map(move |(filename, place)| {
            let json = &self.text[place.clone()];
            let package_record: PackageRecord = serde_json::from_str(json).ok()?;
            (package_record.name.as_normalized() == name).then_some(())?;
            // The solver needs a distinct URL for each file, and ranks channels by name.
            let url = crate::mirror::child(
                base.as_ref()?,
                &format!("{}/{}/{filename}", self.channel, self.subdir),
            );
            let group = if self.channel.is_anacondas() {
                "defaults".to_owned()
            } else {
                self.channel.to_string()
            };
            let record = RepoDataRecord {
                package_record,
                identifier: filename.parse().ok()?,
                url,
                channel: Some(group),
            };
            let (channel, listed_by) = (self.channel.clone(), self.mirror.clone());
            Some(Package {
                record,
                filename: filename.parse().ok()?,
                channel,
                subdir: self.subdir,
                listed_by,
                json: json.into(),
            })
        })
    }
}

impl Package {
    pub fn name(&self) -> &str {
        self.record.package_record.name.as_normalized()
    }

    /// The version in PEP 440's terms, if it has them.
    pub fn version(&self) -> Option<uv_pep440::Version> {
        self.record.package_record.version.to_string().parse().ok()
    }

    pub fn build(&self) -> String {
        self.record.package_record.build.to_string()
    }

    /// Its dependency on one package.
    pub fn need(&self, name: &str) -> Option<&String> {
        self.record
            .package_record
            .depends
            .iter()
            .find(|line| PackageName::normalized_name_from_matchspec_str(line) == name)
    }
}

/// The packages of `roots` and of everything that those which `keep` accepts can depend on.
pub fn reachable(
    all: &[Repodata],
    roots: impl IntoIterator<Item = String>,
    keep: impl Fn(&Package) -> bool,
) -> Vec<Package> {
    let mut pending: Vec<String> = roots.into_iter().collect();
    let (mut names, mut files, mut found) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if !names.insert(name.clone()) {
            continue;
        }
        for package in all.iter().flat_map(|repodata| repodata.packages(&name)).filter(&keep) {
            if files.insert(package.record.identifier.clone()) {
                let needs = package
                    .record
                    .package_record
                    .depends
                    .iter()
                    .map(|line| PackageName::normalized_name_from_matchspec_str(line));
                pending.extend(
                    needs.filter(|name| !names.contains(name.as_ref())).map(Cow::into_owned),
                );
                found.push(package);
            }
        }
    }
    found
}

/// Measures before it allocates, so that a compression bomb is refused without filling memory.
fn expand(file: &Path, name: &str) -> io::Result<String> {
    let open = || -> io::Result<Box<dyn Read>> {
        let raw = BufReader::new(fs_err::File::open(file)?);
        Ok(match name.rsplit('.').next() {
            Some("zst") => Box::new(zstd::Decoder::with_buffer(raw)?),
            Some("bz2") => Box::new(bzip2::bufread::MultiBzDecoder::new(raw)),
            _ => Box::new(raw),
        })
    };
    let size = io::copy(&mut open()?.take(REPODATA_LIMIT + 1), &mut io::sink())?;
    if size > REPODATA_LIMIT {
        return Err(io::Error::other(over_limit(REPODATA_LIMIT)));
    }
    let mut text = String::with_capacity(size as usize);
    open()?.take(size).read_to_string(&mut text)?;
    Ok(text)
}
