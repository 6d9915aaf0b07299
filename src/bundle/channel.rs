//! The conda side of a bundle: the channel's index, the explicit list, and micromamba.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use rattler_conda_types::PackageRecord;
use regex::Regex;
use serde_json::{Value, json};

use crate::base::text::{MIB, pattern, read_limited};
use crate::error::{Error, Result};
use crate::package::conda::read_payload;
use crate::plan::{Artifact, Kind, Plan, Role, Source};
use crate::target::{MajorMinor, Platform};

const LARGEST_PROGRAM: u64 = 128 * MIB;
pub const MICROMAMBA_ON_WINDOWS: &str = "micromamba.exe";
pub const VC_RUNTIME: [&str; 3] = ["msvcp140.dll", "vcruntime140.dll", "vcruntime140_1.dll"];

pub fn packages(plan: &Plan) -> impl Iterator<Item = &Artifact> + Clone {
    plan.runtime().filter(|file| file.kind() == Kind::Conda)
}

/// One subdir's `repodata.json`, with upstream's records unchanged: they carry the channel's
/// patches, which the archives do not.
pub fn repodata<'a>(files: impl Iterator<Item = &'a Artifact>, subdir: &str) -> String {
    let mut index = json!({"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}, "repodata_version": 1});
    for file in files {
        let is_in_subdir =
            matches!(&file.source, Source::Conda { subdir: own, .. } if own.as_str() == subdir);
        let record = file
            .conda()
            .and_then(|conda| conda.record.as_deref())
            .and_then(|record| serde_json::from_str::<Value>(record).ok());
        let Some(record) = record.filter(|_| is_in_subdir) else { continue };
        let (section, ending) = if file.filename().ends_with(".conda") {
            ("packages.conda", "conda")
        } else {
            ("packages", "tar.bz2")
        };
        if file.conda_record().is_some_and(|record| needs_revision_3(&record)) {
            let stem = file.filename().trim_end_matches(ending).trim_end_matches('.');
            index["v3"][ending][stem] = record;
        } else {
            index[section][file.filename()] = record;
        }
    }
    index.sort_all_objects();
    format!("{index:#}\n")
}

/// CEP 48 keeps records with conditions, extras or flags where older tools do not look.
fn needs_revision_3(record: &PackageRecord) -> bool {
    let is_new =
        |line: &String| ["when=", "extras=", "flags="].iter().any(|key| line.contains(key));
    !record.extra_depends.is_empty()
        || !record.flags.is_empty()
        || record.depends.iter().chain(&record.constrains).any(is_new)
}

/// Relative paths with no hashes, which is the one fixed form that every tool reads in every folder.
pub fn explicit(plan: &Plan) -> String {
    let paths: BTreeMap<_, _> = packages(plan).map(|file| (file.name(), file.path())).collect();
    let ordered = PackageRecord::sort_topologically(
        packages(plan).filter_map(Artifact::conda_record).collect(),
    );
    let lines: String = ordered
        .iter()
        .filter_map(|record| Some(format!("./{}\n", paths.get(record.name.as_normalized())?)))
        .collect();
    format!(
        "# Written by torchferry. Use it from this folder; README.txt has the command.\n@EXPLICIT\n{lines}"
    )
}

/// The oldest glibc or macOS that the packages allow.
pub fn oldest_system(plan: &Plan) -> MajorMinor {
    static FLOOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^__(?:glibc|osx) >=(\d+\.\d+)"));
    let needs = packages(plan).filter_map(Artifact::conda_record).flat_map(|record| record.depends);
    needs
        .filter_map(|line| FLOOR.captures(&line)?[1].parse().ok())
        .max()
        .unwrap_or(MajorMinor(0, 0))
}

/// The files that are taken out of packages into `tools/`, each with its package.
///
/// On Windows, micromamba needs a recent Visual C++ runtime, which a bare machine lacks.
pub fn tools(plan: &Plan) -> Vec<(&'static str, &Artifact)> {
    let is_micromamba = |file: &&Artifact| file.role == Role::Tool && file.kind() == Kind::Conda;
    let Some(micromamba) = plan.files.iter().find(is_micromamba) else { return Vec::new() };
    if plan.target.platform != Platform::Windows {
        return vec![("micromamba", micromamba)];
    }
    let is_recent = |file: &&Artifact| {
        file.version().parse().is_ok_and(|version: MajorMinor| version >= MajorMinor(14, 40))
    };
    let runtime = packages(plan).filter(|file| file.name() == "vc14_runtime").find(is_recent);
    let libraries = VC_RUNTIME.into_iter().filter_map(|name| Some((name, runtime?)));
    [(MICROMAMBA_ON_WINDOWS, micromamba)].into_iter().chain(libraries).collect()
}

/// One program or library from inside a package.
pub fn extract(package: &Path, filename: &str, wanted: &str) -> Result<Vec<u8>> {
    read_payload(package, filename, |tar| member(tar, wanted)).map_err(|error| {
        Error::integrity(format!("Cannot take {wanted} out of {filename}: {error}"))
            .hint("Try another mirror with `--mirror`")
    })
}

fn member(tar: impl Read, wanted: &str) -> io::Result<Vec<u8>> {
    let places =
        ["", "bin/", "Library/bin/"].map(|folder| format!("{folder}{wanted}").into_bytes());
    for entry in tar::Archive::new(tar.take(4 * LARGEST_PROGRAM)).entries()?.raw(true) {
        let entry = entry?;
        if entry.header().entry_type().is_file()
            && places.iter().any(|place| **place == *entry.path_bytes())
        {
            return read_limited(entry, LARGEST_PROGRAM);
        }
    }
    Err(io::Error::other("it is not in there"))
}
