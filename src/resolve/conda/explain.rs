//! A few lines on why a recipe has no solution. The solver's own tree is long, and goes behind
//! `-v`.

use std::collections::BTreeSet;

use pubgrub::Ranges;
use rattler_conda_types::Matches;
use uv_pep440::Version;

use super::recipe::{Recipe, accepts, variant_of};
use super::repodata::Package;
use super::solve::KNOWN_LIMITS;
use crate::base::text::join;
use crate::compat::releases::RELEASES;
use crate::error::{Error, ErrorKind};
use crate::request::CondaSpec;
use crate::target::{Python, Variant};

const SHOWN: usize = 4;

pub fn explain(recipe: &Recipe, packages: &[Package], tree: &str) -> Error {
    let mut lines: Vec<String> = recipe
        .specs
        .iter()
        .filter_map(|spec| alone(recipe, packages, spec))
        .collect();
    let mut hints = Vec::new();
    if !lines.is_empty()
        && let Some((line, hint)) = deleted(recipe)
    {
        lines.push(line);
        hints.push(hint);
    }
    if is_past_pytorch_channel(recipe) && !recipe.has_channel("conda-forge") {
        hints.push(
            "The pytorch channel ends at 2.5.1; later releases need `-c conda-forge` in its place"
                .to_owned(),
        );
    }
    if tree.contains("__cuda_arch") && recipe.target.hardware.gpus.is_empty() {
        hints
            .push("These builds are made for particular cards; name yours with `--gpu`".to_owned());
    }
    if tree.starts_with(KNOWN_LIMITS)
        && let Some(limits) = tree.lines().next()
    {
        lines.push(limits.to_owned());
        hints.push("`--no-fixes`, or your own pin, lifts a known limit".to_owned());
    }
    if lines.is_empty() {
        lines.push(format!(
            "these cannot be installed together: {}",
            join(&recipe.specs, ", ")
        ));
        lines.extend(causes_in(tree));
    }
    hints.push("Change or drop a spec above; `-v` shows the solver's whole reasoning".to_owned());
    let heading = format!(
        "The request cannot be met for {}, from {}",
        recipe.target.with_variant(recipe.variant()),
        join(&recipe.channels, ", ")
    );
    Error::list(ErrorKind::Unsatisfiable, heading, lines).with_hints(hints)
}

fn is_past_pytorch_channel(recipe: &Recipe) -> bool {
    let Some(allowed) = &recipe.torch else {
        return false;
    };
    allowed.is_disjoint(&Ranges::strictly_lower_than(Version::new([2, 5, 2])))
}

/// The leaves of the solver's tree, without the lines that draw it.
fn causes_in(tree: &str) -> Vec<String> {
    let mut causes = BTreeSet::new();
    for line in tree.lines() {
        if line.contains("no candidates") || line.contains("conflicts with") {
            causes
                .insert(line.trim_start_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        }
    }
    causes.into_iter().take(SHOWN).map(str::to_owned).collect()
}

/// Why one spec has no candidate by itself, along the first axis that rules them all out.
fn alone(recipe: &Recipe, packages: &[Package], spec: &CondaSpec) -> Option<String> {
    let name = &spec.name;
    let mut left: Vec<&Package> = packages.iter().collect();
    left.retain(|package| package.name() == name);
    let versions: BTreeSet<_> = left.iter().map(|package| package.conda_version()).collect();
    let (Some(oldest), Some(newest)) = (versions.first(), versions.last()) else {
        let subdir = recipe.target.platform.conda_subdir();
        return Some(format!("no channel has {name} for {subdir}"));
    };

    left.retain(|package| spec.matcher.matches(&package.record));
    if left.is_empty() {
        return Some(format!(
            "no package matches {spec}; the channels have {name} from {oldest} to {newest}"
        ));
    }

    let variants: BTreeSet<_> = left.iter().copied().filter_map(variant_of).collect();
    left.retain(|package| recipe.allows(package));
    if left.is_empty() {
        let variants = join(variants, ", ");
        return Some(format!(
            "{spec} has no build of that variant, only {variants}"
        ));
    }

    let runs_on = |python: &Python| left.iter().any(|package| is_built_for(package, *python));
    if runs_on(&recipe.python) {
        return None;
    }
    let pythons = join((5..=20).map(Python::series).filter(runs_on), ", ");
    Some(format!(
        "{spec} has no such build for Python {}, only for Python {pythons}",
        recipe.python
    ))
}

fn is_built_for(package: &Package, python: Python) -> bool {
    let Some(line) = package.need("python") else {
        return true;
    };
    let patches = python.patches().0;
    let mut ends = patches.first().into_iter().chain(patches.last());
    ends.any(|patch| accepts(line, &python.with_patch(*patch).to_string()))
}

/// For a torch that the pytorch channel has deleted: the fact, and the wheel request that works.
fn deleted(recipe: &Recipe) -> Option<(String, String)> {
    let range = recipe.torch.as_ref()?;
    let newest = RELEASES
        .iter()
        .rfind(|release| range.contains(&release.torch))?;
    if newest.torch >= Version::new([1, 5, 1]) {
        return None;
    }
    let platform = recipe.target.platform;
    let variants: Vec<_> = newest
        .variants(platform)
        .into_iter()
        .map(|(variant, _)| variant)
        .collect();
    let asked = recipe.variant().unwrap_or(Variant::Cpu);
    let variant = variants.iter().filter(|variant| **variant <= asked).max()?;
    let python = if newest.supports(recipe.python) {
        recipe.python.to_string()
    } else {
        newest.python_max.to_string()
    };
    Some((
        "the pytorch channel has deleted its builds before 1.5.1, and no other channel has this \
         one"
        .to_owned(),
        format!(
            "Wheels still exist: torchferry fetch --format pip --torch {} --cuda {variant} \
             --python {python} --platform {platform} -o DIR",
            newest.torch
        ),
    ))
}
