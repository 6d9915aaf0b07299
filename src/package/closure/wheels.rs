//! Checks that a set of packages holds everything that its members need. It shares no code with
//! the solver, and so can check the solver's work.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use uv_distribution_filename::WheelFilename;
use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::error::Result;
use crate::package::metadata::Metadata;
use crate::package::read_local;
use crate::plan::{Artifact, Plan, Role};
use crate::request::{Requirement, specifiers};
use crate::target::{Environment, Patches};

pub type Set = BTreeMap<PackageName, (Version, Arc<Metadata>)>;

/// Something that the set lacks, and the Python patches on which it matters.
pub struct Gap {
    pub text: String,
    pub patches: Patches,
}

pub fn gaps(environment: &Environment, roots: &[Requirement], set: &Set) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for (name, (version, metadata)) in set {
        let Some(required) = &metadata.requires_python else { continue };
        let mut patches = environment.patches();
        patches.0.retain(|patch| !required.contains(&environment.python.with_patch(*patch)));
        gaps.push(Gap { text: format!("{name} {version} needs Python {required}"), patches });
    }
    let mut stack: Vec<_> = roots
        .iter()
        .map(|line| (None, line, environment.patches_where(line.marker, &[])))
        .collect();
    let mut visited = HashSet::new();
    while let Some((by, line, patches)) = stack.pop() {
        let needer = by.map_or("the request", PackageName::as_str);
        let unmet = |what: String| Gap {
            text: format!("{needer} needs {line}, {what}"),
            patches: patches.clone(),
        };
        match set.get_key_value(&line.name) {
            _ if patches.0.is_empty() => {}
            None => gaps.push(unmet("which is missing".to_owned())),
            Some((_, (version, _)))
                if specifiers(line).is_some_and(|all| !all.contains(version)) =>
            {
                gaps.push(unmet(format!("not {version}")))
            }
            Some((name, (_, metadata))) => {
                for extra in line
                    .extras
                    .iter()
                    .map(std::slice::from_ref)
                    .chain([&[][..]])
                    .filter(|extra| visited.insert((name, *extra)))
                {
                    stack.extend(metadata.requires.iter().map(|line| {
                        (Some(name), line, environment.patches_where(line.marker, extra))
                    }));
                }
            }
        }
    }
    gaps.retain(|gap| !gap.patches.0.is_empty());
    gaps
}

/// What keeps a plan's wheels and sdists, as they are on disk, from installing on its target.
pub fn audit(
    plan: &Plan,
    provided: &BTreeMap<PackageName, Version>,
    path_of: impl Fn(&Artifact) -> PathBuf,
) -> Result<Vec<String>> {
    let roots = plan.spec.python_requirements();
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    let everywhere = Environment::new(&plan.target)?;
    let is_allowed = |patch| {
        plan.requires_python
            .as_ref()
            .is_none_or(|allowed| allowed.contains(&everywhere.python.with_patch(patch)))
    };
    let environment = everywhere.limited_to(is_allowed);
    let mut problems = Vec::new();
    let mut set: Set = provided
        .iter()
        .map(|(name, version)| (name.clone(), (version.clone(), Arc::default())))
        .collect();
    let (mut available, mut build_needs) = (Vec::new(), Vec::new());
    for file in plan.files.iter().filter(|file| file.is_python_package() && file.role != Role::Tool)
    {
        let (Ok(name), Ok(version)) =
            (file.name().parse::<PackageName>(), file.version().parse::<Version>())
        else {
            problems.push(format!("{} has an invalid name or version in the lock", file.path()));
            continue;
        };
        if file
            .filename()
            .parse::<WheelFilename>()
            .is_ok_and(|wheel| !wheel.is_compatible(&environment.tags))
        {
            problems.push(format!("{} is not for {}", file.path(), plan.target));
        }
        let metadata = read_local(&path_of(file), file, &name).unwrap_or_else(|reason| {
            problems.push(format!("{} cannot be installed: {reason}", file.path()));
            Metadata::default()
        });
        build_needs.extend(
            metadata
                .build
                .iter()
                .flat_map(|build| &build.requires)
                .map(|line| (name.clone(), line.clone())),
        );
        available.push((name.clone(), version.clone()));
        if file.role == Role::Runtime {
            set.insert(name, (version, Arc::new(metadata)));
        }
    }
    problems.extend(gaps(&environment, &roots, &set).into_iter().map(|gap| gap.text));
    for (name, line) in build_needs.iter().filter(|(_, line)| environment.applies(line.marker, &[]))
    {
        if !available.iter().any(|(own, version)| {
            *own == line.name && specifiers(line).is_none_or(|all| all.contains(version))
        }) {
            problems.push(format!("building {name} needs {line}, which is missing"));
        }
    }
    Ok(problems)
}
