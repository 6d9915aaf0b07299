//! The conda side of a bundle: the channel's index, the explicit list, and micromamba.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::LazyLock;

use rattler_conda_types::PackageRecord;
use regex::Regex;
use serde_json::{Value, json};

use super::section::Section;
use super::{Draft, Generated, Part, PathOf, Written};
use crate::base::name::RelativePath;
use crate::base::read::{MIB, read_limited};
use crate::base::text::pattern;
use crate::diagnostic::{Message, message};
use crate::error::{Error, Result, io_error};
use crate::package::closure;
use crate::package::conda::read_payload;
use crate::plan::{Artifact, Kind, Plan};
use crate::request::Spec;
use crate::target::{MajorMinor, Platform};

const LARGEST_PROGRAM: u64 = 128 * MIB;
const VC_RUNTIME: [&str; 3] = ["msvcp140.dll", "vcruntime140.dll", "vcruntime140_1.dll"];

pub struct Conda;

impl Part for Conda {
    fn is_asked_for(&self, spec: &Spec) -> bool {
        spec.uses_conda()
    }

    fn files(&self, platform: Platform) -> Vec<Generated> {
        let mut files = vec![Generated::text("explicit.txt", |draft| {
            explicit(draft.plan)
        })];
        files.extend(super::conda_install::files());
        for subdir in [platform.conda_subdir(), "noarch"] {
            let path = format!("channel/{subdir}/repodata.json");
            files.push(Generated::text(&path, move |draft| {
                repodata(packages(draft.plan), subdir)
            }));
        }
        files
    }

    fn programs(&self, plan: &Plan) -> Vec<Generated> {
        programs(plan)
    }

    fn readme(&self, Draft { plan, .. }: &Draft) -> Vec<Section> {
        if !plan.spec.have.is_empty() {
            let section = Section::new(message!("readme-add-with-conda"));
            return vec![
                section.command("conda install --yes --offline --prefix ENV --file explicit.txt"),
            ];
        }
        let section = Section::new(message!("readme-create-with-conda"));
        let options = "--yes --offline --prefix ENV --file explicit.txt";
        // Without the alias micromamba records this folder's path unescaped, and a space in that
        // fails every later command on the environment.
        vec![
            section
                .command(format!("conda create {options}"))
                .command(format!("micromamba create {options} --channel-alias .")),
        ]
    }

    fn check(&self, plan: &Plan, _path_of: PathOf) -> Result<Vec<Message>> {
        Ok(closure::conda::audit(plan))
    }
}

/// On Windows, micromamba needs a recent Visual C++ runtime, which a bare machine lacks.
pub fn programs(plan: &Plan) -> Vec<Generated> {
    let Some(micromamba) = plan.files.iter().find(|file| file.is_micromamba()) else {
        return Vec::new();
    };
    if plan.target.platform != Platform::Windows {
        return vec![taken_from(micromamba, "micromamba")];
    }
    let mut programs = vec![taken_from(micromamba, "micromamba.exe")];
    if let Some(runtime) = packages(plan)
        .chain(plan.system())
        .find(|file| is_recent_vc_runtime(file))
    {
        programs.extend(VC_RUNTIME.map(|library| taken_from(runtime, library)));
    }
    programs
}

/// Every program that a bundle with micromamba may have, for any target.
pub fn possible_programs() -> impl Iterator<Item = RelativePath> {
    ["micromamba", "micromamba.exe"]
        .into_iter()
        .chain(VC_RUNTIME)
        .map(program_path)
}

pub fn packages(plan: &Plan) -> impl Iterator<Item = &Artifact> + Clone {
    plan.runtime().filter(|file| file.kind() == Kind::Conda)
}

/// One subdir's `repodata.json`, with upstream's records unchanged: they carry the channel's
/// patches, which the archives do not.
pub fn repodata<'a>(files: impl Iterator<Item = &'a Artifact>, subdir: &str) -> String {
    let mut index = json!({
        "info": {"subdir": subdir},
        "packages": {},
        "packages.conda": {},
        "repodata_version": 1,
    });
    for file in files.filter(|file| file.source.conda_subdir() == Some(subdir)) {
        let Some(text) = file.conda().and_then(|conda| conda.record.as_ref()) else {
            continue;
        };
        let Ok(record) = serde_json::from_str::<Value>(text) else {
            continue;
        };
        let (section, ending) = if file.filename().ends_with(".conda") {
            ("packages.conda", "conda")
        } else {
            ("packages", "tar.bz2")
        };
        if file
            .conda_record()
            .is_some_and(|record| needs_revision_3(&record))
        {
            let stem = file
                .filename()
                .trim_end_matches(ending)
                .trim_end_matches('.');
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
    let is_new = |line: &String| {
        ["when=", "extras=", "flags="]
            .iter()
            .any(|key| line.contains(key))
    };
    !record.extra_depends.is_empty()
        || !record.flags.is_empty()
        || record.depends.iter().chain(&record.constrains).any(is_new)
}

/// Relative paths with no hashes, which is the one fixed form that every tool reads in every
/// folder.
pub fn explicit(plan: &Plan) -> String {
    let heading = "# Written by torchferry. Use it from this folder; README.txt has the command.\n";
    heading.to_owned() + &explicit_list(packages(plan))
}

pub fn explicit_list<'a>(files: impl Iterator<Item = &'a Artifact> + Clone) -> String {
    let paths: BTreeMap<_, _> = (files.clone())
        .map(|file| (file.name(), file.path()))
        .collect();
    let records = files.filter_map(Artifact::conda_record).collect();
    let mut text = "@EXPLICIT\n".to_owned();
    for record in PackageRecord::sort_topologically(records) {
        if let Some(path) = paths.get(record.name.as_normalized()) {
            text += &format!("./{path}\n");
        }
    }
    text
}

/// The oldest glibc or macOS that the packages allow.
pub fn oldest_system(plan: &Plan) -> MajorMinor {
    static FLOOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^__(?:glibc|osx) >=(\d+\.\d+)"));
    let needs = packages(plan)
        .filter_map(Artifact::conda_record)
        .flat_map(|record| record.depends);
    let floors = needs.filter_map(|line| FLOOR.captures(&line)?[1].parse().ok());
    floors.max().unwrap_or(MajorMinor(0, 0))
}

fn is_recent_vc_runtime(file: &Artifact) -> bool {
    file.name() == "vc14_runtime"
        && file
            .version()
            .parse()
            .is_ok_and(|version: MajorMinor| version >= MajorMinor(14, 40))
}

fn program_path(name: &str) -> RelativePath {
    RelativePath::fixed(&format!("tools/{name}"))
}

/// One program or library from inside a package.
fn taken_from(package: &Artifact, name: &'static str) -> Generated {
    let package = package.clone();
    let extract = move |draft: &Draft, _: &[Written]| {
        let path = (draft.path_of)(&package);
        read_payload(&path, package.filename(), |tar| member(tar, name)).map_err(|error| {
            Error::integrity(message!(
                "cannot-extract",
                name,
                filename = package.filename,
                error
            ))
        })
    };
    Generated {
        path: program_path(name),
        content: Box::new(extract),
    }
}

fn member(tar: impl Read, wanted: &str) -> io::Result<Vec<u8>> {
    let places =
        ["", "bin/", "Library/bin/"].map(|folder| format!("{folder}{wanted}").into_bytes());
    for entry in tar::Archive::new(tar.take(4 * LARGEST_PROGRAM))
        .entries()?
        .raw(true)
    {
        let entry = entry?;
        if entry.header().entry_type().is_file()
            && places.iter().any(|place| **place == *entry.path_bytes())
        {
            return read_limited(entry, LARGEST_PROGRAM);
        }
    }
    Err(io_error(io::ErrorKind::Other, message!("not-in-archive")))
}
