//! Whether a plan's conda packages are a complete set.

use std::collections::HashSet;

use rattler_conda_types::{MatchSpecCondition, Matches, PackageRecord};

use crate::base::text::join;
use crate::package::conda::{drop_own_constraints, python_name, read_need};
use crate::plan::{Artifact, Kind, Plan, Source};
use crate::request::{CondaSpec, Format};
use crate::target::Platform;

/// What keeps a plan's conda packages from being a complete set.
pub fn audit(plan: &Plan) -> Vec<String> {
    let files: Vec<_> = plan.runtime().filter(|file| file.kind() == Kind::Conda).collect();
    let mut records: Vec<_> = files.iter().filter_map(|file| file.conda_record()).collect();
    records.iter_mut().for_each(drop_own_constraints);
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
    problems.extend(unmet_needs(&records, plan.target.platform));
    problems
}

/// Follows conditions and extras, which rattler's own check does not read.
fn unmet_needs(records: &[PackageRecord], platform: Platform) -> Vec<String> {
    let mut pending = Vec::new();
    for record in records {
        pending.extend(record.depends.iter().map(|line| (record, line, true)));
        pending.extend(record.constrains.iter().map(|line| (record, line, false)));
    }
    let (mut problems, mut extras) = (Vec::new(), HashSet::new());
    while let Some((record, line, is_needed)) = pending.pop() {
        let needer = record.name.as_normalized();
        let Some(spec) = read_need(line) else {
            problems.push(format!("{needer} needs `{line}`, which cannot be read"));
            continue;
        };
        // Virtual packages describe the machine, and the install script checks that.
        if line.starts_with("__")
            || spec.condition.as_ref().is_some_and(|condition| !holds(condition, records, platform))
        {
            continue;
        }
        match records.iter().find(|other| spec.name.matches(&other.name)) {
            None if is_needed => problems.push(format!("{needer} needs {line}, which is missing")),
            None => {}
            Some(other) if !spec.matches(other) => {
                problems.push(format!("{needer} needs {line}, not {other}"))
            }
            Some(other) => {
                for extra in spec
                    .extras
                    .iter()
                    .flatten()
                    .filter(|extra| is_needed && extras.insert((&other.name, (*extra).clone())))
                {
                    pending.extend(
                        other
                            .extra_depends
                            .get(extra)
                            .into_iter()
                            .flatten()
                            .map(|line| (other, line, true)),
                    );
                }
            }
        }
    }
    problems
}

fn holds(condition: &MatchSpecCondition, records: &[PackageRecord], platform: Platform) -> bool {
    match condition {
        MatchSpecCondition::And(one, other) => {
            holds(one, records, platform) && holds(other, records, platform)
        }
        MatchSpecCondition::Or(one, other) => {
            holds(one, records, platform) || holds(other, records, platform)
        }
        MatchSpecCondition::MatchSpec(spec) => match spec.to_string().as_str() {
            "__win" => platform == Platform::Windows,
            "__unix" => platform != Platform::Windows,
            "__linux" => platform.is_linux(),
            "__osx" => platform.is_macos(),
            _ => records.iter().any(|record| spec.matches(record)),
        },
    }
}
