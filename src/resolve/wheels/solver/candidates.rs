//! The policy for picking among a project's versions.

use std::collections::HashMap;
use std::sync::Arc;

use pubgrub::Ranges;
use uv_normalize::PackageName;
use uv_pep440::{Operator, Version};

use super::prefetch::Prefetch;
use super::problem::{Problem, pinned_version};
use crate::compat::limits::Limit;
use crate::compat::releases;
use crate::request::{Requirement, range_of, specifiers};
use crate::resolve::wheels::index::catalog::Listing;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::scope::Scope;

/// What has been met while solving, which bears on later picks.
#[derive(Default)]
pub struct Seen {
    requirements: HashMap<PackageName, Vec<Requirement>>,
    /// The latest pick for each project. Backtracking may since have undone it.
    pub picks: HashMap<String, Version>,
}

impl Seen {
    pub fn add(&mut self, line: &Requirement) {
        let lines = self.requirements.entry(line.name.clone()).or_default();
        if !lines.contains(line) {
            lines.push(line.clone());
        }
    }
}

/// The acceptable versions within a range, best first.
pub fn candidates(
    prefetch: &Prefetch,
    name: &PackageName,
    listing: &Listing,
    range: &Ranges<Version>,
    seen: &Seen,
) -> Vec<Version> {
    let allows_pre = prefetch.catalog.scope.allows_pre(name);
    Policy::new(&prefetch.problem, name, listing, seen, allows_pre).candidates(range)
}

/// Likewise, by the request alone.
pub fn acceptable(
    problem: &Problem,
    scope: &Scope,
    name: &PackageName,
    listing: &Listing,
    range: &Ranges<Version>,
) -> Vec<Version> {
    let mut seen = Seen::default();
    for line in &problem.requirements {
        seen.add(line);
    }
    Policy::new(problem, name, listing, &seen, scope.allows_pre(name)).candidates(range)
}

/// What bears on the choice of one project's version.
struct Policy<'a> {
    problem: &'a Problem,
    listing: &'a Listing,
    /// The version in the lock, or that the bundle holds already.
    preferred: Option<&'a Version>,
    /// The version that was released with the torch that was picked.
    partner: Option<&'static Version>,
    pinned: Vec<&'a Version>,
    pre_releases: Ranges<Version>,
    favoured: Ranges<Version>,
    limits_in_force: Vec<&'static Limit>,
}

impl<'a> Policy<'a> {
    fn new(
        problem: &'a Problem,
        name: &PackageName,
        listing: &'a Listing,
        seen: &'a Seen,
        allows_pre: bool,
    ) -> Self {
        let mut lines: Vec<_> = seen.requirements.get(name).into_iter().flatten().collect();
        lines.extend(problem.constraints.iter().filter(|line| line.name == *name));
        let partner = match seen.picks.get("torch").and_then(releases::find) {
            Some(release) if name.as_str() != "torch" => release.version_of(name.as_str()),
            _ => None,
        };
        let mut limits_in_force = problem.limits.clone();
        limits_in_force.retain(|limit| {
            let cause = seen.picks.get(limit.when.as_str());
            limit.package == *name
                && cause.is_some_and(|version| limit.when_versions.contains(version))
        });
        Self {
            problem,
            listing,
            preferred: problem.preferred.get(name).map(|(version, _)| version),
            partner,
            pinned: lines
                .iter()
                .filter_map(|line| pinned_version(line))
                .collect(),
            pre_releases: if allows_pre {
                Ranges::full()
            } else {
                opened_pre_releases(&lines, listing)
            },
            favoured: problem.favoured(name),
            limits_in_force,
        }
    }

    fn candidates(&self, range: &Ranges<Version>) -> Vec<Version> {
        let mut versions = Vec::new();
        for (version, files) in self.listing.usable.iter().rev() {
            if range.contains(version) && self.accepts(version, files) {
                versions.push(version.clone());
            }
        }
        // An older prebuilt wheel beats hours of compiling.
        let prefers_wheel = self.problem.prefer_binary
            || versions
                .iter()
                .any(|own| self.listing.prebuilt.contains(own));
        // The sort is stable, so of equals the newest stays first.
        versions.sort_by_cached_key(|version| self.drawbacks(version, prefers_wheel));
        versions
    }

    fn accepts(&self, version: &Version, files: &[Arc<File>]) -> bool {
        if self.preferred == Some(version) {
            return true;
        }
        if is_yanked(files) && !self.is_pinned(version) && !self.is_partner(version) {
            return false;
        }
        version.is_stable() || self.pre_releases.contains(version)
    }

    /// What counts against a version, the gravest first.
    fn drawbacks(&self, version: &Version, prefers_wheel: bool) -> [bool; 6] {
        let is_preferred = self.preferred == Some(version);
        // A locked version beats a favourite. What a build prefers only saves carrying a second
        // copy.
        let is_locked = is_preferred && !self.problem.is_build;
        let has_wheel = || {
            self.listing.usable[version]
                .iter()
                .any(|file| file.wheel.is_some())
        };
        [
            self.limits_in_force
                .iter()
                .any(|limit| !limit.allowed.contains(version)),
            !is_locked,
            !self.favoured.contains(version),
            !is_preferred,
            !self.is_partner(version),
            prefers_wheel && !has_wheel(),
        ]
    }

    fn is_pinned(&self, version: &Version) -> bool {
        self.pinned.contains(&version) || self.pinned.contains(&&version.clone().without_local())
    }

    fn is_partner(&self, version: &Version) -> bool {
        self.partner == Some(&version.only_release())
    }
}

/// As in pip, a requirement opens its range to pre-releases if it names one, or if no final release
/// meets it.
fn opened_pre_releases(lines: &[&Requirement], listing: &Listing) -> Ranges<Version> {
    let mut opened = Ranges::empty();
    for line in lines {
        let range = range_of(line);
        let has_final = listing.usable.iter().any(|(version, files)| {
            version.is_stable() && !is_yanked(files) && range.contains(version)
        });
        if names_pre_release(line) || !has_final {
            opened = opened.union(&range);
        }
    }
    opened
}

fn names_pre_release(line: &Requirement) -> bool {
    let Some(specifiers) = specifiers(line) else {
        return false;
    };
    specifiers
        .iter()
        .any(|one| one.any_prerelease() && *one.operator() != Operator::NotEqual)
}

/// The best file comes first, so if that one is yanked, all are.
fn is_yanked(files: &[Arc<File>]) -> bool {
    files.first().is_none_or(|file| file.link.yanked.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::address::Address;
    use crate::base::text::join;
    use crate::plan::Source;
    use crate::resolve::wheels::index::listing::Link;

    /// Versions 1 to 5, of which 2 is yanked, 3 has only an sdist, and 5 is a pre-release.
    fn listing(name: &PackageName) -> Listing {
        let mut listing = Listing::default();
        for ending in [
            "1-py3-none-any.whl",
            "2-py3-none-any.whl",
            "3.tar.gz",
            "4-py3-none-any.whl",
            "5rc1-py3-none-any.whl",
        ] {
            let address = Address::parse(&format!("http://m/a-{ending}")).unwrap();
            let mut link = Link::new(&address).unwrap();
            link.yanked = ending.starts_with('2').then(String::new);
            let file = File::new(name, &link, Source::Pypi, None).unwrap();
            listing
                .usable
                .insert(file.version.clone(), vec![Arc::new(file)]);
        }
        listing
    }

    #[test]
    fn versions_come_best_first() {
        let plain = Problem::default();
        let binary = Problem {
            prefer_binary: true,
            ..Problem::default()
        };
        let favouring = Problem {
            favourites: vec!["a<2".parse().unwrap()],
            ..Problem::default()
        };
        for (problem, line, allows_pre, expected) in [
            (&plain, "a", false, "4 3 1"),
            (&plain, "a", true, "5rc1 4 3 1"),
            (&plain, "a>=3rc1", false, "5rc1 4 3"),
            (&plain, "a!=1rc1", false, "4 3 1"),
            (&plain, "a>4", false, "5rc1"),
            (&plain, "a==2", false, "2"),
            (&plain, "a>1,<3", false, ""),
            (&binary, "a", false, "4 1 3"),
            (&favouring, "a", false, "1 4 3"),
        ] {
            let line: Requirement = line.parse().unwrap();
            let listing = listing(&line.name);
            let mut seen = Seen::default();
            seen.add(&line);
            let policy = Policy::new(problem, &line.name, &listing, &seen, allows_pre);
            assert_eq!(
                join(policy.candidates(&range_of(&line)), " "),
                expected,
                "{line}"
            );
        }
    }
}
