//! Runs rattler's solver, and adds what the tables know until the result respects it.

use std::collections::HashMap;

use rattler_solve::{ChannelPriority, SolveError, SolverImpl, SolverTask, resolvo};
use uv_pep440::Version;

use super::recipe::{Recipe, accepts, in_conda_terms};
use super::repodata::Package;
use crate::compat::limits::{Limit, limits};
use crate::compat::releases;
use crate::compat::releases::COMPANIONS;
use crate::package::conda::python_name;
use crate::request::{Channel, CondaSpec, Pin};

/// The chosen packages, or the solver's account of why there are none.
pub type Outcome<'a> = Result<Vec<&'a Package>, String>;

pub fn find<'a>(chosen: &[&'a Package], name: &str) -> Option<&'a Package> {
    chosen
        .iter()
        .copied()
        .filter(|package| python_name(package.name()) == name)
        .min_by_key(|package| package.name().len())
}

/// The limits that bear on a solution. Those for conda alone concern the pytorch channel's builds.
pub fn limits_for(recipe: &Recipe, chosen: &[&Package]) -> Vec<&'static Limit> {
    let is_official = find(chosen, "torch")
        .is_some_and(|torch| !torch.channel.is("conda-forge") && !torch.channel.is_anacondas());
    limits(if is_official { "conda" } else { "" }, recipe.target.platform)
}

pub fn solve<'a>(
    recipe: &Recipe,
    packages: &'a [Package],
    fixes: bool,
    preferred: &[String],
) -> Outcome<'a> {
    let mut constraints = recipe.constraints.clone();
    let mut waived = Vec::new();
    let mut chosen = once(recipe, packages, &constraints, preferred)?;
    while let Some(amendment) = amendments(recipe, &chosen, fixes)
        .into_iter()
        .find(|spec| !constraints.contains(spec) && !waived.contains(spec))
    {
        let is_users = recipe
            .specs
            .iter()
            .any(|spec| spec.name == amendment.name && spec.matcher.version.is_some());
        constraints.push(amendment);
        match once(recipe, packages, &constraints, preferred) {
            Ok(amended) => chosen = amended,
            Err(_) if is_users => waived.extend(constraints.pop()),
            Err(tree) => {
                let added = crate::base::text::join(&constraints[recipe.constraints.len()..], ", ");
                return Err(format!("{KNOWN_LIMITS}{added}\n{tree}"));
            }
        }
    }
    Ok(chosen)
}

/// Begins the account of a failure that the tables' constraints led to.
pub const KNOWN_LIMITS: &str = "for torch to work, the set must also keep to ";

/// Constraints that a solution breaks: a companion of another release, or a known limit.
fn amendments(recipe: &Recipe, chosen: &[&Package], fixes: bool) -> Vec<CondaSpec> {
    let found =
        |name: &str| find(chosen, name).and_then(|package| Some((package, package.version()?)));
    let mut lines = Vec::new();
    for name in COMPANIONS {
        let Some(((companion, version), (torch, torch_version))) = found(name).zip(found("torch"))
        else {
            continue;
        };
        let is_open_ended = companion.need(torch.name()).is_none_or(|line| accepts(line, "999"));
        let partner = releases::find(&torch_version).and_then(|release| release.version_of(name));
        if let Some(partner) = partner.filter(|_| {
            is_open_ended && !releases::torch_for(name, &version).contains(&torch_version)
        }) {
            let series = partner.only_release_at_precision(2).unwrap_or_else(|| Version::new([0]));
            lines.push(format!("{} >={series},<={partner}", companion.name()));
        }
    }
    for limit in limits_for(recipe, chosen).into_iter().filter(|_| fixes) {
        let applies = found(limit.when.as_str())
            .is_some_and(|(_, version)| limit.when_versions.contains(&version));
        if let Some((package, _)) = found(limit.package.as_str())
            .filter(|(_, version)| applies && !limit.allowed.contains(version))
        {
            lines.push(format!(
                "{} {}",
                package.name(),
                in_conda_terms(&Pin(limit.allowed.clone()))
            ));
        }
    }
    lines.iter().filter_map(|line| line.parse().ok()).collect()
}

fn once<'a>(
    recipe: &Recipe,
    packages: &'a [Package],
    constraints: &[CondaSpec],
    preferred: &[String],
) -> Outcome<'a> {
    let allowed: Vec<_> = packages.iter().filter(|package| recipe.allows(package)).collect();
    // The solver ranks channels in the order that it meets them.
    let of_channel = |channel: &Channel| {
        let channel = channel.clone();
        allowed
            .iter()
            .filter(move |package| package.channel == channel)
            .map(|package| &package.record)
    };
    let selectors = recipe.selectors.iter().filter(|name| {
        packages.iter().any(|package| package.name() == *name && package.channel.is("pytorch"))
    });
    let selectors: Vec<CondaSpec> = selectors.filter_map(|name| name.parse().ok()).collect();
    let task = SolverTask {
        specs: recipe.specs.iter().chain(&selectors).map(|spec| spec.matcher.clone()).collect(),
        constraints: constraints.iter().map(|spec| spec.matcher.clone()).collect(),
        virtual_packages: recipe.virtual_packages(),
        locked_packages: allowed
            .iter()
            .filter(|package| preferred.iter().any(|name| name == package.filename.as_str()))
            .map(|package| &package.record)
            .collect(),
        channel_priority: ChannelPriority::Flexible,
        ..SolverTask::from_iter(recipe.channels.iter().map(of_channel))
    };
    let solved = resolvo::Solver.solve(task).map_err(|error| match error {
        SolveError::Unsolvable(reasons) => reasons.join("\n"),
        other => other.to_string(),
    })?;
    let by_url: HashMap<_, _> =
        packages.iter().map(|package| (&package.record.url, package)).collect();
    Ok(solved.records.iter().filter_map(|record| by_url.get(&record.url).copied()).collect())
}
