//! One set of requirements to solve, and the policy for picking among a project's versions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pubgrub::Ranges;
use uv_normalize::PackageName;
use uv_pep440::{Operator, Version};

use crate::compat::limits::Limit;
use crate::compat::releases;
use crate::package::metadata::Metadata;
use crate::plan::Artifact;
use crate::request::{Place, Requirement, range_of, specifiers};
use crate::resolve::wheels::index::catalog::Listing;
use crate::resolve::wheels::index::file::File;
use crate::target::Environment;

#[derive(Clone, Default)]
pub struct Problem {
    pub requirements: Vec<Requirement>,
    pub constraints: Vec<Requirement>,
    pub limits: Vec<&'static Limit>,
    /// Files to keep if they still fit.
    pub preferred: HashMap<PackageName, (Version, Artifact)>,
    /// Projects that conda installs.
    pub provided: BTreeMap<PackageName, Version>,
    /// What those projects say of themselves, where their packages were opened.
    pub provided_metadata: HashMap<PackageName, Arc<Metadata>>,
    /// The line that asks for each project, where that is in a file.
    pub places: BTreeMap<PackageName, Place>,
    pub prefer_binary: bool,
    /// It is for the environment that builds an sdist.
    pub is_build: bool,
    /// Versions of one project to take if they fit.
    pub favourite: Option<Requirement>,
}

/// What has been seen while solving, which bears on later picks.
#[derive(Default)]
pub struct Hints {
    /// Every requirement met so far, by project.
    pub seen: HashMap<PackageName, Vec<Requirement>>,
    /// The latest pick for each project. Backtracking may since have undone it.
    pub picked: HashMap<String, Version>,
}

impl Problem {
    /// Drops the lines that do not apply to the target, and the limits that the user's own pins defy.
    pub fn narrowed(mut self, environment: &Environment) -> Self {
        self.requirements.retain(|line| environment.applies(line.marker, &[]));
        self.constraints.retain(|line| environment.applies(line.marker, &[]));
        let limits = std::mem::take(&mut self.limits);
        let is_kept = |limit: &&Limit| {
            let allowed: Ranges<Version> = limit.allowed.clone().into();
            let has_url = self
                .lines(&limit.package)
                .any(|line| line.version_or_url.is_some() && specifiers(line).is_none());
            !has_url
                && !self.provided.contains_key(&limit.package)
                && !self.user_range(&limit.package).is_disjoint(&allowed)
        };
        self.limits = limits.into_iter().filter(is_kept).collect();
        self
    }

    fn lines<'a>(&'a self, name: &'a PackageName) -> impl Iterator<Item = &'a Requirement> {
        self.requirements.iter().chain(&self.constraints).filter(move |line| line.name == *name)
    }

    /// The versions that the user allows.
    pub fn user_range(&self, name: &PackageName) -> Ranges<Version> {
        self.lines(name).fold(Ranges::full(), |range, line| range.intersection(&range_of(line)))
    }

    pub fn asks_for(&self, name: &str) -> Option<&PackageName> {
        self.requirements.iter().map(|line| &line.name).find(|own| own.as_str() == name)
    }

    pub fn pins(&self, name: &PackageName) -> bool {
        self.lines(name).any(|line| pinned_version(line).is_some())
    }

    /// The acceptable versions within a range, best first.
    pub fn candidates(
        &self,
        name: &PackageName,
        listing: &Listing,
        range: &Ranges<Version>,
        hints: &Hints,
        pre: bool,
    ) -> Vec<Version> {
        let seen = || {
            hints
                .seen
                .get(name)
                .into_iter()
                .flatten()
                .chain(self.constraints.iter().filter(|line| line.name == *name))
        };
        let preferred = self.preferred.get(name).map(|(version, _)| version);
        let partner = hints
            .picked
            .get("torch")
            .and_then(releases::find)
            .and_then(|release| release.version_of(name.as_str()));
        let is_partner = |version: &Version| {
            partner == Some(&version.only_release()) && name.as_str() != "torch"
        };
        let is_named = |version: &Version| {
            seen()
                .filter_map(pinned_version)
                .any(|pinned| *pinned == version.clone().without_local() || pinned == version)
        };
        let is_yanked =
            |files: &[Arc<File>]| files.first().is_none_or(|file| file.link.yanked.is_some());
        let finals = || {
            listing
                .usable
                .iter()
                .filter(|(version, files)| version.is_stable() && !is_yanked(files))
                .map(|(version, _)| version)
        };
        // As in pip: when a requirement names a pre-release, or no final release meets it.
        let pre_ranges: Vec<_> = seen()
            .map(|line| (line, range_of(line)))
            .filter(|(line, range)| {
                let names_one = specifiers(line).is_some_and(|all| {
                    all.iter()
                        .any(|one| one.any_prerelease() && *one.operator() != Operator::NotEqual)
                });
                names_one || !finals().any(|version| range.contains(version))
            })
            .collect();
        let is_acceptable = |version: &Version, files: &[Arc<File>]| {
            preferred == Some(version)
                || ((!is_yanked(files) || is_named(version) || is_partner(version))
                    && (version.is_stable()
                        || pre
                        || pre_ranges.iter().any(|(_, range)| range.contains(version))))
        };
        let is_active = |limit: &&&Limit| {
            limit.package == *name
                && hints
                    .picked
                    .get(limit.when.as_str())
                    .is_some_and(|version| limit.when_versions.contains(version))
        };
        let active: Vec<_> = self.limits.iter().filter(is_active).collect();
        let fitting =
            listing.usable.iter().rev().filter(|(version, files)| {
                range.contains(*version) && is_acceptable(version, files)
            });
        let mut versions: Vec<Version> = fitting.map(|(version, _)| version.clone()).collect();
        let favoured = self.favourite.as_ref().filter(|line| line.name == *name).map(range_of);
        let is_favoured =
            |version: &Version| favoured.as_ref().is_none_or(|range| range.contains(version));
        // A locked version beats a favourite. What a build prefers only saves carrying a second copy.
        let is_locked = !self.is_build;
        let has_wheel =
            |version: &Version| listing.usable[version].iter().any(|file| file.wheel.is_some());
        versions.sort_by_cached_key(|version| {
            (
                !active.iter().all(|limit| limit.allowed.contains(version)),
                !(is_locked && preferred == Some(version)),
                !is_favoured(version),
                preferred != Some(version),
                !is_partner(version),
                self.prefer_binary && !has_wheel(version),
            )
        });
        versions
    }

    /// The file to use for a version.
    pub fn file(
        &self,
        name: &PackageName,
        listing: &Listing,
        version: &Version,
    ) -> Option<Arc<File>> {
        let files = listing.usable.get(version)?;
        let locked = self.preferred.get(name).and_then(|(_, locked)| {
            files.iter().find(|file| file.link.filename == locked.filename)
        });
        locked.or(files.first()).cloned()
    }
}

/// The version that a requirement names exactly.
pub fn pinned_version(requirement: &Requirement) -> Option<&Version> {
    let pin = specifiers(requirement)?
        .iter()
        .find(|one| matches!(one.operator(), Operator::Equal | Operator::ExactEqual))?;
    Some(pin.version())
}
