//! What the install script must do for a file besides handing it to pip. It is worked out from the
//! files themselves, so that a bundle fetched from a lock gets it too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use uv_pep440::Version;

use super::overlap;
use super::overlap::Overlap;
use crate::base::name::FileName;
use crate::package::metadata::Metadata;
use crate::package::read_local;
use crate::plan::{Artifact, Kind, Plan, Role};
use crate::request::{Requirement, specifiers};
use crate::target::Environment;

#[derive(Default)]
pub struct Steps<'a> {
    pub by_file: BTreeMap<FileName, Step>,
    /// Wheels that overwrite another's files, in the order to install them.
    pub last: Vec<&'a Artifact>,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize, PartialEq)]
pub struct Step {
    /// Build the sdist with exactly these, in place of what it declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    build_with: Option<Vec<String>>,
    /// The present name of the wheel's `.dist-info` folder and the right one, less that ending.
    #[serde(skip_serializing_if = "Option::is_none")]
    rename: Option<(String, String)>,
    /// The wheel's requirements, in a form that pip 24.1 and later accept.
    #[serde(skip_serializing_if = "Option::is_none")]
    requires: Option<Vec<String>>,
    /// The wheel's files that a conda package supplies instead, below site-packages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leave_out: Vec<String>,
}

impl<'a> Steps<'a> {
    /// `path_of` says where a locked file is at present.
    pub fn of(plan: &'a Plan, path_of: &impl Fn(&Artifact) -> PathBuf) -> Self {
        let mut steps = Self::default();
        // A bundle of NVIDIA's files alone has no Python.
        let Ok(environment) = Environment::new(&plan.target) else { return steps };
        for overlap in overlap::find(plan, &environment, path_of) {
            steps.notes.push(overlap.note());
            let Overlap { winner, loser, paths, .. } = overlap;
            let is_listed = steps.last.last().is_some_and(|last| last.filename == winner.filename);
            if winner.kind() == Kind::Conda {
                steps.by_file.entry(loser.filename.clone()).or_default().leave_out.extend(paths);
            } else if loser.kind() == Kind::Wheel && !is_listed {
                steps.last.push(winner);
            }
        }

        for file in
            plan.files.iter().filter(|file| file.is_python_package() && file.role != Role::Tool)
        {
            let path = path_of(file);
            let Some(metadata) =
                file.name().parse().ok().and_then(|name| read_local(&path, file, &name).ok())
            else {
                continue;
            };
            let mut step = steps.by_file.remove(&file.filename).unwrap_or_default();
            step.build_with = build_with(plan, &environment, &metadata);
            if file.kind() == Kind::Wheel {
                step.rename = misnamed_folder(&path, &metadata);
                let is_malformed = metadata.malformed.is_some() || !metadata.unreadable.is_empty();
                step.requires = is_malformed
                    .then(|| metadata.requires.iter().map(ToString::to_string).collect());
            }
            if let Some((folder, _)) = &step.rename {
                steps.notes.push(format!(
                    "{} has the folder {folder:.100}.dist-info, whose version a current pip cannot read. The install script mends a copy",
                    file.filename
                ));
            }
            if step != Step::default() {
                steps.by_file.insert(file.filename.clone(), step);
            }
        }
        steps
    }
}

/// pip gives a build only what it declares, and the newest of that which it can find.
fn build_with(plan: &Plan, environment: &Environment, metadata: &Metadata) -> Option<Vec<String>> {
    let build = metadata.build.as_ref()?;
    let is_carried = |line: &Requirement| {
        let fits =
            |version: Version| specifiers(line).is_none_or(|allowed| allowed.contains(&version));
        plan.files.iter().any(|file| {
            file.role != Role::Tool
                && file.name() == line.name.as_str()
                && file.version().parse().is_ok_and(fits)
        })
    };
    let mut added = plan.spec.build_requirements.clone();
    added.extend(build.setuptools_limit.clone().filter(is_carried));
    if added.is_empty() {
        return None;
    }
    let lines =
        build.requires.iter().chain(&added).filter(|line| environment.applies(line.marker, &[]));
    // The file behind an address is in the bundle, so its name is enough.
    let offline = |line: &Requirement| Requirement {
        version_or_url: line.version_or_url.clone().filter(|_| specifiers(line).is_some()),
        marker: uv_pep508::MarkerTree::TRUE,
        ..line.clone()
    };
    Some(lines.map(|line| offline(line).to_string()).collect())
}

/// Old tools wrote `_` for the `+` of a version in the folder's name.
fn misnamed_folder(wheel: &Path, metadata: &Metadata) -> Option<(String, String)> {
    let archive =
        zip::ZipArchive::new(std::io::BufReader::new(fs_err::File::open(wheel).ok()?)).ok()?;
    let stem_of = |path: &str| {
        Some(
            path.strip_suffix(".dist-info/METADATA").filter(|stem| !stem.contains('/'))?.to_owned(),
        )
    };
    let stem = archive.file_names().flatten().find_map(|path| stem_of(&path))?;
    let (name, version) = stem.rsplit_once('-')?;
    let right = format!("{name}-{}", metadata.version.as_ref()?);
    version.parse::<Version>().is_err().then_some((stem, right))
}
