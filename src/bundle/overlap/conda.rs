//! Wheels that write over a conda package's files, as PyPI's jwt does over conda's pyjwt.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use uv_normalize::PackageName;

use super::{Overlap, Reason, place_on};
use crate::base::digest::Sha256;
use crate::package::conda::{SiteFile, site_files};
use crate::package::provided::python_packages;
use crate::package::wheel::{LONGEST_NAMESPACE_STUB, installed_files, is_namespace_stub, open};
use crate::plan::PathOf;
use crate::plan::{Artifact, Plan};

struct Package<'a> {
    artifact: &'a Artifact,
    files: Vec<SiteFile>,
}

/// `wheels` are the plan's, each with whether it was asked for.
pub fn find<'a>(
    plan: &'a Plan,
    wheels: &[(&'a Artifact, bool)],
    path_of: PathOf,
) -> Vec<Overlap<'a>> {
    let mut packages = Vec::new();
    for artifact in python_packages(plan) {
        // Packages from before 2017 have no list of their files.
        let files = site_files(&path_of(artifact), artifact.filename()).unwrap_or_default();
        packages.push(Package { artifact, files });
    }
    let mut writers = HashMap::new();
    for (index, package) in packages.iter().enumerate() {
        for file in &package.files {
            writers.insert(place_on(plan.target.platform, &file.path), (index, file));
        }
    }
    if writers.is_empty() {
        return Vec::new();
    }

    let mut overlaps = Vec::new();
    for &(wheel, is_wheel_asked_for) in wheels {
        // A wheel that cannot be read is the check's to report.
        let clashes = clashes(plan, &path_of(wheel), &writers).unwrap_or_default();
        for (index, paths) in clashes {
            let package = &packages[index];
            let conda = package.artifact;
            let is_conda_asked_for = plan.spec.specs.iter().any(|spec| spec.name == conda.name());
            let (winner, loser, reason) = match (is_wheel_asked_for, is_conda_asked_for) {
                _ if package.installs(wheel.name()) => (wheel, conda, Reason::SameProject),
                (false, true) => (conda, wheel, Reason::AskedFor),
                (true, false) => (wheel, conda, Reason::AskedFor),
                (both_asked_for, _) => (wheel, conda, Reason::Wheel { both_asked_for }),
            };
            overlaps.push(Overlap {
                winner,
                loser,
                paths,
                reason,
            });
        }
    }
    overlaps
}

/// The paths that a wheel would change, by the index of the package that writes them.
fn clashes(
    plan: &Plan,
    wheel: &Path,
    writers: &HashMap<String, (usize, &SiteFile)>,
) -> zip::result::ZipResult<BTreeMap<usize, Vec<String>>> {
    let mut archive = open(wheel)?;
    let mut clashes: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for member in installed_files(wheel)? {
        let Some(&(writer, theirs)) = writers.get(&place_on(plan.target.platform, &member.path))
        else {
            continue;
        };
        let are_both_stubs = member.path.ends_with("/__init__.py")
            && theirs
                .size
                .is_none_or(|size| size <= LONGEST_NAMESPACE_STUB)
            && is_namespace_stub(wheel, &member.path);
        let digest = Sha256::of_copy(archive.by_index(member.index)?, &mut io::sink())?;
        if !are_both_stubs && theirs.sha256 != Some(digest) {
            clashes.entry(writer).or_default().push(member.path);
        }
    }
    Ok(clashes)
}

impl Package<'_> {
    /// Whether pip would take the package for a copy of a project, and remove it before installing.
    fn installs(&self, project: &str) -> bool {
        self.files.iter().any(|file| {
            let top = file.path.split('/').next().unwrap_or_default();
            let name = top
                .split('-')
                .next()
                .and_then(|name| name.parse::<PackageName>().ok());
            (top.ends_with(".dist-info") || top.ends_with(".egg-info"))
                && name.is_some_and(|name| name.as_str() == project)
        })
    }
}
