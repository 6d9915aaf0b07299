//! Solves beside the conda packages that the machine has, and moves as few of them as it can.

use std::collections::{BTreeMap, HashMap};

use rattler_conda_types::{Matches, PackageRecord, Version};
use serde_json::json;

use super::recipe::Recipe;
use super::repodata::{Package, Repodata};
use super::solve::{Outcome, amendments, solve};
use crate::base::text::join;
use crate::compat::conda_names;
use crate::package::conda::{python_name, read_need};
use crate::request::{Channel, CondaBuild, CondaSpec, Have, Spec};

/// The channel of the packages that are known only from the listing.
const MACHINE: &str = "machine";

/// The packages on the machine, each as one record among those that can be chosen.
pub struct Installed {
    /// By name.
    builds: BTreeMap<String, (Version, String)>,
    pub notes: Vec<String>,
}

impl Installed {
    /// Gives each listed package a record, and takes out of it the needs that the machine does not
    /// meet. Channels mend their records after the fact, and that is no reason to move anything.
    pub fn among(packages: &mut Vec<Package>, have: &Have) -> Self {
        let mut unknown = Vec::new();
        for (name, build) in &have.conda {
            let is_it = |own: &Package| own.name() == name.as_str() && is_listed_as(own, build);
            if !packages.iter().any(is_it) {
                packages.extend(stand_in(name.as_str(), build));
                unknown.push(format!("{name} {}", build.version));
            }
        }
        let is_listed = |own: &Package| {
            (have.conda_build(own.name())).is_some_and(|build| is_listed_as(own, build))
        };
        let mut listed = HashMap::<_, Vec<_>>::new();
        for own in packages.iter().filter(|own| is_listed(own)) {
            let records = listed.entry(own.name().to_owned()).or_default();
            records.push(own.record.package_record.clone());
        }

        // Where the listing gives no build, it is the one that fits the others best.
        let mut builds = BTreeMap::new();
        for (name, records) in &listed {
            let fault = |own: &&PackageRecord| {
                let unmet = own
                    .depends
                    .iter()
                    .filter(|line| !is_met(line, &listed, true));
                (
                    unmet.count(),
                    std::cmp::Reverse(own.build_number),
                    own.build.to_string(),
                )
            };
            if let Some(best) = records.iter().min_by_key(fault) {
                builds.insert(
                    name.clone(),
                    (best.version.version().clone(), best.build.to_string()),
                );
            }
        }
        let mut installed = Self {
            builds,
            notes: Vec::new(),
        };
        packages.retain(|own| installed.has(own) || !is_listed(own));
        for (name, records) in &mut listed {
            records.retain(|own| own.build == installed.builds[name].1);
        }
        for own in packages.iter_mut().filter(|own| installed.has(own)) {
            let record = &mut own.record.package_record;
            record.depends.retain(|line| is_met(line, &listed, true));
            record
                .constrains
                .retain(|line| is_met(line, &listed, false));
        }
        if !unknown.is_empty() {
            installed.notes.push(format!(
                "Taken as given, since no channel says what they require: {}. The install script \
                 checks that on the machine",
                join(unknown, ", ")
            ));
        }
        installed
    }

    pub fn has(&self, package: &Package) -> bool {
        self.builds
            .get(package.name())
            .is_some_and(|(version, build)| {
                version == package.conda_version() && *build == package.build()
            })
    }

    /// First with everything as it is. Failing that with all but torch and Python free, after which
    /// each package that has moved is put back if it can be.
    pub fn solve<'a>(
        &self,
        spec: &Spec,
        recipe: &Recipe,
        packages: &'a [Package],
        preferred: &[String],
    ) -> Outcome<'a> {
        let there: Vec<_> = packages.iter().filter(|own| self.has(own)).collect();
        let recipe = self.adapted(spec, recipe, &there);
        let mut preferred = preferred.to_vec();
        let staying = there.iter().filter(|own| !spec.have.moves(own.name()));
        preferred.extend(staying.map(|own| own.filename.to_string()));
        let with = |pins: &[CondaSpec]| {
            let mut pinned = recipe.clone();
            pinned.constraints.extend_from_slice(pins);
            solve(&pinned, packages, !spec.no_fixes, &preferred)
        };

        let (firm, loose) = self.pins(&spec.have, packages);
        // What is asked to move must not be held back by the others.
        if spec.have.moving.is_empty()
            && let Ok(chosen) = with(&[&firm[..], &loose].concat())
        {
            return Ok(chosen);
        }
        let mut chosen = with(&firm)?;
        let moved = chosen.iter().filter(|own| spec.have.moves(own.name()));
        let firm: Vec<_> = moved.filter_map(|own| pin_of(own)).chain(firm).collect();
        for pin in &loose {
            if !holds(pin, &chosen) {
                let kept = loose.iter().filter(|own| holds(own, &chosen));
                let pins: Vec<_> = kept.chain([pin]).chain(&firm).cloned().collect();
                chosen = with(&pins).unwrap_or(chosen);
            }
        }
        Ok(chosen)
    }

    /// The recipe that keeps every package, and asks nothing that the machine already defies.
    fn adapted(&self, spec: &Spec, recipe: &Recipe, there: &[&Package]) -> Recipe {
        let mut recipe = recipe.clone();
        let is_asked_for = |name: &str| spec.specs.iter().any(|own| own.name == name);
        if spec.requirements.is_empty() && !is_asked_for("pip") {
            recipe.specs.retain(|own| own.name != "pip");
        }
        if spec.have.moves("python")
            && let Ok(series) = format!("python 3.{}.*", recipe.python.minor).parse()
        {
            recipe.specs.retain(|own| own.name != "python");
            recipe.specs.push(series);
        }
        (recipe.specs).extend(self.builds.keys().filter_map(|name| name.parse().ok()));
        if spec.have.held_torch().is_some() {
            recipe.selectors.clear();
            let is_toolkit = |own: &CondaSpec| CondaSpec::TOOLKITS.contains(&own.name.as_str());
            recipe
                .constraints
                .retain(|own| !is_toolkit(own) || holds(own, there));
        }
        recipe.channels.push(Channel::named(MACHINE));
        recipe.waived = amendments(&recipe, there, !spec.no_fixes);
        recipe
    }

    /// Those that must hold, and those that should.
    fn pins(&self, have: &Have, packages: &[Package]) -> (Vec<CondaSpec>, Vec<CondaSpec>) {
        let mut pins = BTreeMap::new();
        for package in packages.iter().filter(|own| !have.moves(own.name())) {
            let name = package.name();
            if self.has(package) {
                pins.insert(name, pin_of(package));
            } else if !self.builds.contains_key(name) && package.need("python").is_some() {
                pins.entry(name).or_insert_with(|| pin_to_wheel(name, have));
            }
        }
        let is_firm = |pin: &CondaSpec| {
            pin.name == "python" || (python_name(&pin.name) == "torch" && !have.moves("torch"))
        };
        pins.into_values().flatten().partition(is_firm)
    }
}

fn is_listed_as(package: &Package, listed: &CondaBuild) -> bool {
    let version = listed.version.as_str().parse::<Version>();
    version.is_ok_and(|own| own == *package.conda_version())
        && (listed.build.as_ref()).is_none_or(|build| build.as_str() == package.build())
}

/// A record that needs nothing, for a package that no channel has.
fn stand_in(name: &str, listed: &CondaBuild) -> Option<Package> {
    let build = listed.build.as_ref().map_or("unknown", |own| own.as_str());
    let record = json!({
        "name": name, "version": listed.version, "build": build, "build_number": 0,
    });
    let text = json!({"packages": {format!("{name}-{}-{build}.tar.bz2", listed.version): record}});
    let repodata = Repodata::parse(
        text.to_string(),
        Channel::named(MACHINE),
        "noarch",
        String::new(),
    );
    repodata.ok()?.packages(name).next()
}

/// The machine runs what it has, so its virtual packages are never in the way.
fn is_met(line: &str, listed: &HashMap<String, Vec<PackageRecord>>, is_needed: bool) -> bool {
    let Some(need) = read_need(line).filter(|_| !line.starts_with("__")) else {
        return false;
    };
    let name = need.name.as_exact().map(|own| own.as_normalized());
    match name.and_then(|name| listed.get(name)) {
        Some(records) => records.iter().any(|own| need.matches(own)),
        None => !is_needed,
    }
}

fn pin_of(package: &Package) -> Option<CondaSpec> {
    let (name, version) = (package.name(), package.conda_version());
    format!("{name} =={version} {}", package.build())
        .parse()
        .ok()
}

/// conda's package would take the place of the wheel that is there, so it had best be of the same
/// version. No conda package may take the place of torch.
fn pin_to_wheel(name: &str, have: &Have) -> Option<CondaSpec> {
    let projects = conda_names::on_pypi(name);
    let version = projects.iter().find_map(|own| have.pip.get(own))?;
    if python_name(name) == "torch" {
        return format!("{name} <0").parse().ok();
    }
    format!("{name} =={}", version.clone().without_local())
        .parse()
        .ok()
}

fn holds(pin: &CondaSpec, chosen: &[&Package]) -> bool {
    let mut named = chosen.iter().filter(|own| own.name() == pin.name);
    named.all(|own| pin.matcher.matches(&own.record))
}
