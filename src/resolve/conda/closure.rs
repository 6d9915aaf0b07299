//! What a plan's conda packages provide, and whether they are a complete set.

use std::collections::BTreeMap;

use rattler_conda_types::{Matches, PackageRecord};
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::solve::python_name;
use crate::plan::{Artifact, Kind, Plan, Role, Source};
use crate::request::{CondaSpec, Format};
use crate::text::join;

/// The Python projects that a set of conda packages installs.
pub fn provided<'a>(files: impl Iterator<Item = &'a Artifact>) -> BTreeMap<PackageName, Version> {
    let mut provided = BTreeMap::new();
    for file in files.filter(|file| file.role == Role::Runtime) {
        let is_python = |line: &String| line.split(' ').next() == Some("python");
        if file.conda_record().is_some_and(|record| record.depends.iter().any(is_python)) {
            let names = match file.name() {
                "py-opencv" => vec!["opencv-python", "opencv-python-headless"],
                name => vec![python_name(name)],
            };
            provided.extend(
                names
                    .into_iter()
                    .filter_map(|name| Some((name.parse().ok()?, file.version().parse().ok()?))),
            );
        }
    }
    provided
}

/// What keeps a plan's conda packages from being a complete set.
pub fn audit(plan: &Plan) -> Vec<String> {
    let files: Vec<_> = plan.runtime().filter(|file| file.kind == Kind::Conda).collect();
    let records: Vec<PackageRecord> = files.iter().filter_map(|file| file.conda_record()).collect();
    let is_foreign = |file: &&&Artifact| !matches!(&file.source, Source::Conda { subdir, .. } if ["noarch", plan.target.platform.conda_subdir()].contains(&subdir.as_str()));
    let mut problems: Vec<_> = files
        .iter()
        .filter(is_foreign)
        .map(|file| format!("{} is not for {}", file.path(), plan.target))
        .collect();
    if records.len() != files.len() {
        problems.push("a conda package's record is missing from the lock".to_owned());
    }
    let unmet = plan.spec.specs.iter().filter(|spec| {
        !spec.is_torch()
            && spec.name != "torchvision"
            && !records.iter().any(|record| spec.matcher.matches(record))
    });
    problems.extend(
        Some(join(unmet, ", "))
            .filter(|unmet| !unmet.is_empty())
            .map(|unmet| format!("the request needs {unmet}, which is missing")),
    );
    let core = plan.spec.core().map(|(name, _)| name).filter(|_| plan.spec.format == Format::Conda);
    let missing = core
        .chain(plan.spec.specs.iter().any(CondaSpec::is_torch).then_some("torch"))
        .filter(|name| !files.iter().any(|file| python_name(file.name()) == *name));
    problems.extend(missing.map(|name| format!("the request needs {name}, which is missing")));
    problems.extend(PackageRecord::validate(records).err().map(|error| error.to_string()));
    problems
}
