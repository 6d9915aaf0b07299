//! What is inside a conda package, and what its record says.

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use rattler_conda_types::{MatchSpec, PackageRecord, ParseMatchSpecOptions, RepodataRevision};
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::digest::Sha256;
use crate::base::read::MIB;
use crate::base::text::pattern;

/// The `info` folder comes first in a package, so the rest is never unpacked to find it.
const INFO_LIMIT: u64 = 64 * MIB;

/// An entry of `info/paths.json`.
#[derive(Deserialize)]
pub struct SiteFile {
    /// Below the environment, or from `site_files`, below site-packages.
    #[serde(rename = "_path")]
    pub path: String,
    pub sha256: Option<Sha256>,
    #[serde(rename = "size_in_bytes")]
    pub size: Option<u64>,
}

#[derive(Deserialize)]
struct Paths {
    paths: Vec<SiteFile>,
}

/// What installing a package writes.
#[derive(Default)]
pub struct Contents {
    pub files: Vec<SiteFile>,
    /// The scripts that the installer makes for a noarch package.
    pub entry_points: Vec<String>,
}

/// Hands `read` the tar archive inside a package of either format.
pub fn read_payload<T>(
    package: &Path,
    filename: &str,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    read_part(package, filename, "pkg-", read)
}

/// Empty for a package from before 2017, which has no such list.
pub fn all_files(package: &Path, filename: &str) -> io::Result<Vec<SiteFile>> {
    read_part(package, filename, "info-", listed_files)
}

/// By its own list, or else by the names in its archive.
pub fn contents(package: &Path, filename: &str) -> io::Result<Contents> {
    let mut files = all_files(package, filename)?;
    if files.is_empty() {
        files = read_payload(package, filename, archived_files)?;
    }
    let mut entry_points = Vec::new();
    if files
        .iter()
        .any(|file| file.path.starts_with("site-packages/"))
    {
        let read = |tar: &mut dyn Read| info_file::<serde_json::Value>(tar, "info/link.json");
        let link = read_part(package, filename, "info-", read)?.unwrap_or_default();
        let lines = link["noarch"]["entry_points"].as_array().into_iter();
        let names = lines
            .flatten()
            .filter_map(|line| line.as_str()?.split('=').next());
        entry_points.extend(names.map(|name| name.trim().to_owned()));
    }
    Ok(Contents {
        files,
        entry_points,
    })
}

fn archived_files(tar: &mut dyn Read) -> io::Result<Vec<SiteFile>> {
    const LARGEST: u64 = 16 * 1024 * MIB;
    let mut files = Vec::new();
    for entry in tar::Archive::new(tar.take(LARGEST)).entries()? {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if !entry.header().entry_type().is_dir() && !path.starts_with("info/") {
            files.push(SiteFile {
                path,
                sha256: None,
                size: Some(entry.size()),
            });
        }
    }
    Ok(files)
}

/// The package's own record, which is null if it has none.
pub fn index_json(package: &Path, filename: &str) -> io::Result<serde_json::Value> {
    read_part(package, filename, "info-", |tar| {
        Ok(info_file(tar, "info/index.json")?.unwrap_or_default())
    })
}

/// What a package says that it puts into site-packages.
pub fn site_files(package: &Path, filename: &str) -> io::Result<Vec<SiteFile>> {
    static SITE_PACKAGES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[Ll]ib/(?:python[^/]*/)?)?site-packages/"));
    let mut files = Vec::new();
    for mut file in all_files(package, filename)? {
        if let Some(folder) = SITE_PACKAGES.find(&file.path) {
            file.path = file.path[folder.end()..].to_owned();
            files.push(file);
        }
    }
    Ok(files)
}

fn listed_files(tar: &mut dyn Read) -> io::Result<Vec<SiteFile>> {
    let list: Option<Paths> = info_file(tar, "info/paths.json")?;
    Ok(list.map(|list| list.paths).unwrap_or_default())
}

fn info_file<T: DeserializeOwned>(tar: &mut dyn Read, path: &str) -> io::Result<Option<T>> {
    for entry in tar::Archive::new(tar.take(INFO_LIMIT)).entries()?.raw(true) {
        let entry = entry?;
        if *entry.path_bytes() == *path.as_bytes() {
            return Ok(Some(serde_json::from_reader(BufReader::new(entry))?));
        }
    }
    Ok(None)
}

/// A `.conda` file has two archives, whose names begin `info-` and `pkg-`. A `.tar.bz2` is both.
fn read_part<T>(
    package: &Path,
    filename: &str,
    part: &str,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    let file = BufReader::new(fs_err::File::open(package)?);
    if filename.ends_with(".tar.bz2") {
        return read(&mut bzip2::bufread::MultiBzDecoder::new(file));
    }
    let mut archive = zip::ZipArchive::new(file)?;
    let index = archive
        .file_names()
        .position(|name| name.is_ok_and(|name| name.starts_with(part)));
    let member = archive.by_index(index.ok_or(zip::result::ZipError::FileNotFound)?)?;
    read(&mut zstd::Decoder::new(member)?)
}

/// The name that the tables, and PyPI, know a package by.
pub fn python_name(conda_name: &str) -> &str {
    match conda_name {
        "pytorch" | "pytorch-cpu" => "torch",
        "torchvision-cpu" => "torchvision",
        "torchtriton" => "triton",
        "matplotlib-base" => "matplotlib",
        "msgpack-python" => "msgpack",
        "pytables" => "tables",
        other => other,
    }
}

/// Reads one line of a record's `depends` or `constrains`, as the solver does.
pub fn read_need(line: &str) -> Option<MatchSpec> {
    let options = ParseMatchSpecOptions::lenient().with_repodata_revision(RepodataRevision::V3);
    MatchSpec::from_str(line, options).ok()
}

/// micromamba ignores a package's constraint on its own name, and the solver cannot take one that
/// excludes the package.
pub fn drop_own_constraints(record: &mut PackageRecord) {
    let name = &record.name;
    record
        .constrains
        .retain(|line| read_need(line).is_none_or(|need| !need.name.matches(name)));
}
