//! The policy for picking among a project's versions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pubgrub::Ranges;
use uv_normalize::PackageName;
use uv_pep440::{Operator, Version};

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
    requirements: HashMap<PackageName, HashSet<Requirement>>,
    /// The latest pick for each project. Backtracking may since have undone it.
    pub picks: HashMap<String, Version>,
}

impl Seen {
    pub fn add(&mut self, line: &Requirement) {
        let lines = self.requirements.entry(line.name.clone()).or_default();
        if !lines.contains(line) {
            lines.insert(line.clone());
        }
    }
}

/// The acceptable versions within a range by the request alone, best first.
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
    Policy::new(problem, name, listing, &seen, scope.allows_pre(name)).all(range)
}

/// What counts against a version, the gravest first.
type Drawbacks = [bool; 6];

/// What bears on the choice of one project's version.
pub struct Policy<'a> {
    problem: &'a Problem,
    name: &'a PackageName,
    listing: &'a Listing,
    seen: &'a Seen,
    allows_pre: bool,
    /// The version in the lock, or that the bundle holds already.
    preferred: Option<&'a Version>,
    /// The version that was released with the torch that was picked.
    partner: Option<&'static Version>,
    preferred_range: Ranges<Version>,
    limits_in_force: Vec<&'static Limit>,
}

impl<'a> Policy<'a> {
    pub fn new(
        problem: &'a Problem,
        name: &'a PackageName,
        listing: &'a Listing,
        seen: &'a Seen,
        allows_pre: bool,
    ) -> Self {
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
            name,
            listing,
            seen,
            allows_pre,
            preferred: problem.preferred.get(name).map(|(version, _)| version),
            partner,
            preferred_range: problem.preferred_range(name),
            limits_in_force,
        }
    }

    /// The first of [`Self::all`]. It mostly looks at one version only, which keeps backtracking
    /// through many of them cheap.
    pub fn best(&self, range: &Ranges<Version>) -> Option<Version> {
        let prefers_wheel = self.prefers_wheel(range);
        let preferred = self.preferred.filter(|version| range.contains(version));
        let is_lockable = preferred.is_some() && !self.problem.is_build;
        let least_possible = [
            false,
            !is_lockable,
            false,
            preferred.is_none(),
            self.partner.is_none(),
            false,
        ];
        let mut best: Option<(Drawbacks, &Version)> = None;
        for version in self.newest_first(range) {
            let drawbacks = self.drawbacks(version, prefers_wheel);
            if best.is_none_or(|(least, _)| drawbacks < least) {
                best = Some((drawbacks, version));
            }
            if drawbacks == least_possible {
                break;
            }
        }
        best.map(|(_, version)| version.clone())
    }

    /// The acceptable versions within a range, best first.
    fn all(&self, range: &Ranges<Version>) -> Vec<Version> {
        let prefers_wheel = self.prefers_wheel(range);
        let mut versions: Vec<_> = self.newest_first(range).cloned().collect();
        // The sort is stable, so of equals the newest stays first.
        versions.sort_by_cached_key(|version| self.drawbacks(version, prefers_wheel));
        versions
    }

    pub fn newest_first(&self, range: &Ranges<Version>) -> impl Iterator<Item = &'a Version> {
        let stretches = range.iter().rev();
        let listed =
            stretches.flat_map(|bounds| self.listing.usable.range::<Version, _>(bounds).rev());
        listed
            .map(|(version, _)| version)
            .filter(|version| self.accepts(version))
    }

    /// An older prebuilt wheel beats hours of compiling. So does an older wheel where the newest
    /// needs a later glibc, since so old a system seldom has the compiler for its source.
    fn prefers_wheel(&self, range: &Ranges<Version>) -> bool {
        let mut prebuilt = self.listing.prebuilt.iter();
        let too_new = &self.listing.too_new;
        let newest = || self.newest_first(range).next();
        self.problem.prefer_binary
            || (!too_new.is_empty()
                && newest().is_some_and(|version| too_new.contains_key(version)))
            || prebuilt.any(|version| range.contains(version) && self.accepts(version))
    }

    fn accepts(&self, version: &Version) -> bool {
        if self.preferred == Some(version) {
            return true;
        }
        let is_yanked = is_yanked(&self.listing.usable[version]);
        if is_yanked && !self.is_pinned(version) && !self.is_partner(version) {
            return false;
        }
        version.is_stable() || self.allows_pre || self.lines().any(|line| self.opens(line, version))
    }

    fn drawbacks(&self, version: &Version, prefers_wheel: bool) -> Drawbacks {
        let is_preferred = self.preferred == Some(version);
        // A locked version beats a preference. What a build prefers only saves carrying a second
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
            !self.preferred_range.contains(version),
            !is_preferred,
            !self.is_partner(version),
            prefers_wheel && !has_wheel(),
        ]
    }

    /// Whatever has been asked of the project.
    fn lines(&self) -> impl Iterator<Item = &'a Requirement> {
        let met = self.seen.requirements.get(self.name).into_iter().flatten();
        let constraints = self.problem.constraints.iter();
        met.chain(constraints.filter(|line| line.name == *self.name))
    }

    fn is_pinned(&self, version: &Version) -> bool {
        let public = version.clone().without_local();
        let mut pins = self.lines().filter_map(pinned_version);
        pins.any(|pin| pin == version || *pin == public)
    }

    fn is_partner(&self, version: &Version) -> bool {
        self.partner == Some(&version.only_release())
    }

    /// As in pip, a requirement opens its range to pre-releases if it names one, or if no final
    /// release meets it.
    fn opens(&self, line: &Requirement, pre_release: &Version) -> bool {
        let range = range_of(line);
        let is_final_within = |(version, files): (&Version, &Vec<Arc<File>>)| {
            version.is_stable() && !is_yanked(files) && range.contains(version)
        };
        range.contains(pre_release)
            && (names_pre_release(line) || !self.listing.usable.iter().any(is_final_within))
    }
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
            preferences: vec!["a<2".parse().unwrap()],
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
            let all = policy.all(&range_of(&line));
            assert_eq!(join(&all, " "), expected, "{line}");
            assert_eq!(policy.best(&range_of(&line)).as_ref(), all.first());
        }
    }
}
