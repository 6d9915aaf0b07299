//! Finds the torch for which a request's compiled extensions are prebuilt.
//!
//! A publisher has a page for each torch, so its wheels cannot be listed until torch is known. The
//! request is solved without those projects first, which gives the newest torch that the rest
//! allows. From there torch steps back until they are all prebuilt.

use std::sync::Arc;

use futures::future::try_join_all;
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::Resolver;
use super::index::catalog::Catalog;
use super::index::file::File;
use super::index::published::{Publishing, Wish, Wishes};
use super::index::scope::Scope;
use super::solver::candidates::acceptable;
use super::solver::problem::{Problem, pinned_version};
use super::solver::solve::{Pick, Solution, solve};
use crate::base::text::join;
use crate::compat::publishers::TorchBuild;
use crate::compat::{family, pairs};
use crate::error::{Error, ErrorKind, Result};
use crate::request::{Requirement, range_of};
use crate::target::Variant;

/// A solution, and the projects in it that have no wheel for its torch.
pub struct Fitted {
    pub solution: Solution,
    pub unbuilt: Wishes,
}

pub async fn solve_with_prebuilt(
    resolver: &Resolver<'_>,
    scope: &Scope,
    problem: &Problem,
) -> Result<Fitted> {
    let reader = resolver.reader;
    let as_it_is = |solution| Fitted {
        solution,
        unbuilt: Wishes::new(),
    };
    // Publishers build for the released wheels of torch, and for no other.
    let has_other_torch = scope.spec.excludes_torch()
        || scope.spec.wants_unreleased()
        || problem.has_torch_from_conda();
    let Some(variant) = scope.variant.filter(|_| !has_other_torch) else {
        return Ok(as_it_is(solve(reader, scope.clone(), problem).await?));
    };
    let postponing = Scope {
        publishing: Publishing::Postponed,
        ..scope.clone()
    };
    let rest = solve(reader, postponing, problem).await?;
    let wishes = wishes_in(&rest, problem);
    if wishes.is_empty() {
        return Ok(as_it_is(rest));
    }
    let search = Search {
        resolver,
        scope,
        problem,
        variant,
        wishes,
        rest,
    };
    search.best_of(search.torches().await?).await
}

/// The projects of a solution that are built for each torch, and what is asked of them.
fn wishes_in(solution: &Solution, problem: &Problem) -> Wishes {
    let mut wishes = Wishes::new();
    let moving = problem.present.iter().filter(|(_, own)| own.is_moving);
    let moving: Vec<Requirement> = moving
        .filter_map(|(name, _)| name.as_str().parse().ok())
        .collect();
    for line in solution.lines(problem).into_iter().chain(&moving) {
        let name = &line.name;
        let has_publisher = !solution.catalog.publishers(name).is_empty();
        if problem.provided.contains_key(name)
            || solution.staying.contains_key(name)
            || !(has_publisher || passes_over_labelled_wheels(solution, name))
        {
            continue;
        }
        let wish = wishes.entry(name.clone()).or_insert_with(|| Wish {
            range: problem.user_range(name),
            named: Vec::from_iter(problem.preferred.get(name).map(|(own, _)| own.clone())),
        });
        wish.range = wish.range.intersection(&range_of(line));
        wish.named.extend(pinned_version(line).cloned());
    }
    for (name, wish) in &mut wishes {
        let favoured = wish.range.intersection(&problem.favoured(name));
        if !favoured.is_empty() {
            wish.range = favoured;
        }
        for version in &mut wish.named {
            *version = version.clone().without_local();
        }
    }
    wishes
}

/// It would be built from source, though a page of the user's has it for some torch.
fn passes_over_labelled_wheels(solution: &Solution, name: &PackageName) -> bool {
    let is_source = |pick: &Pick| pick.file.wheel.is_none();
    let is_labelled = |version: &Version| pairs::torch_by_label(version).is_some();
    solution.chosen.get(name).is_some_and(is_source)
        && (solution.catalog.loaded(name))
            .is_some_and(|listing| listing.usable.keys().any(is_labelled))
}

struct Search<'a> {
    resolver: &'a Resolver<'a>,
    scope: &'a Scope,
    problem: &'a Problem,
    variant: Variant,
    wishes: Wishes,
    /// The solution without the wished projects.
    rest: Solution,
}

impl Search<'_> {
    /// The torch that the rest of the request chose, and then the older ones.
    async fn torches(&self) -> Result<Vec<Version>> {
        let torch = "torch".parse().map_err(Error::usage)?;
        if let Some(own) = self.rest.staying.get(&torch) {
            return Ok(vec![own.version.clone().without_local()]);
        }
        let listing = self.rest.catalog.listing(&torch).await?;
        let range = self.problem.user_range(&torch);
        let mut torches = acceptable(self.problem, self.scope, &torch, &listing, &range);
        if let Some(chosen) = self.rest.version_of("torch") {
            let is_faulty = |version: &Version| {
                let mut limits = self.problem.limits.iter();
                limits.any(|own| own.package == torch && !own.allowed.contains(version))
            };
            torches.retain(|other| *other < chosen && !is_faulty(other));
            torches.insert(0, chosen);
        }
        for version in &mut torches {
            *version = version.clone().without_local();
        }
        torches.dedup();
        Ok(torches)
    }

    /// The newest with everything prebuilt. Failing that, the newest with the least to build.
    async fn best_of(&self, torches: Vec<Version>) -> Result<Fitted> {
        let mut outcomes = Outcomes::default();
        let mut lacking = Vec::new();
        for (age, torch) in torches.iter().enumerate() {
            let catalog = self.catalog_for(torch);
            let unbuilt = unbuilt_in(&catalog, self.problem, &self.wishes).await?;
            // Looking at the pages is cheap, and solving would download the sdists.
            if unbuilt.is_empty() || self.is_locked(torch) {
                let outcome = self.solve_for(torch).await;
                // Going back so far that nothing needs the project any more is no way to get it.
                if age == 0 || !outcome.as_ref().is_ok_and(|own| self.drops_a_wish(own)) {
                    outcomes.add(age, outcome)?;
                }
            } else {
                lacking.push((unbuilt, age));
            }
            let is_settled = |best: &Fitted| best.unbuilt.is_empty() || self.is_locked(torch);
            if outcomes
                .best
                .as_ref()
                .is_some_and(|(_, best)| is_settled(best))
            {
                break;
            }
        }
        let lacking_at_first = lacking.first().filter(|(_, age)| *age == 0).cloned();
        lacking.sort_by_key(|(unbuilt, age)| (unbuilt.len(), *age));
        for (unbuilt, age) in lacking {
            if outcomes.would_improve((unbuilt.len(), age)) {
                outcomes.add(age, self.solve_for(&torches[age]).await)?;
            }
        }

        let Some(((_, age), mut fitted)) = outcomes.best else {
            return match outcomes.first_conflict {
                Some((age, error)) => Err(self.with_nearest(error, &torches[age]).await),
                None => self.without_any_torch().await,
            };
        };
        if let Some((unbuilt, _)) = lacking_at_first.filter(|_| age > 0) {
            let notes = self.on_stepping_back(&torches[0], &unbuilt, &fitted.solution);
            fitted.solution.notes.extend(notes);
        }
        let build = self.build(&torches[age]);
        for (name, wish) in &fitted.unbuilt {
            let note = self.resolver.note_on_unbuilt(name, wish, &build).await?;
            fitted.solution.notes.push(note);
        }
        Ok(fitted)
    }

    fn drops_a_wish(&self, Fitted { solution, .. }: &Fitted) -> bool {
        let mut names = self.wishes.keys();
        names.any(|name| !solution.chosen.contains_key(name))
    }

    async fn with_nearest(&self, mut error: Error, torch: &Version) -> Error {
        let (catalog, build) = (self.catalog_for(torch), self.build(torch));
        let lacks = unbuilt_in(&catalog, self.problem, &self.wishes).await;
        for Lack { name, .. } in lacks.unwrap_or_default() {
            let note = self
                .resolver
                .note_on_unbuilt(&name, &self.wishes[&name], &build);
            error = error.with_hints(note.await.ok());
        }
        error
    }

    /// A torch that is in the lock stays, as it may be gigabytes that have been carried already.
    fn is_locked(&self, torch: &Version) -> bool {
        let mut preferred = self.problem.preferred.iter();
        preferred.any(|(name, (version, _))| {
            name.as_str() == "torch" && version.clone().without_local() == *torch
        })
    }

    fn build(&self, torch: &Version) -> TorchBuild {
        TorchBuild {
            torch: torch.clone(),
            variant: self.variant,
        }
    }

    fn scope_for(&self, torch: &Version) -> Scope {
        Scope {
            publishing: Publishing::For(self.build(torch), self.wishes.clone()),
            ..self.scope.clone()
        }
    }

    fn catalog_for(&self, torch: &Version) -> Catalog {
        Catalog::new(
            Arc::clone(&self.resolver.reader.pages),
            self.scope_for(torch),
        )
    }

    async fn solve_for(&self, torch: &Version) -> Result<Fitted> {
        let mut problem = self.problem.clone();
        // Not `==`, which would count as the user's pin and overrule the tables.
        let line: Requirement = format!("torch>={torch},<={torch}")
            .parse()
            .map_err(Error::usage)?;
        // Many of these wheels do not say that they need torch.
        problem.requirements.push(line);
        let solution = solve(self.resolver.reader, self.scope_for(torch), &problem).await?;
        let mut unbuilt = wishes_in(&solution, self.problem);
        unbuilt.retain(|name, _| {
            let is_ready = |pick: &Pick| is_ready(&solution.catalog, &pick.file);
            !solution.chosen.get(name).is_some_and(is_ready)
        });
        Ok(Fitted { solution, unbuilt })
    }

    /// The solver explains why there is no torch, or finds one on a mirror that was not asked.
    async fn without_any_torch(&self) -> Result<Fitted> {
        Ok(Fitted {
            solution: solve(self.resolver.reader, self.scope.clone(), self.problem).await?,
            unbuilt: self.wishes.clone(),
        })
    }

    /// `lacks` are those of the `newest` torch.
    fn on_stepping_back(&self, newest: &Version, lacks: &[Lack], taken: &Solution) -> Vec<String> {
        let mut notes = vec![format!(
            "Passed over torch {newest} {}, which has no prebuilt wheel of {} for this target; \
             `--torch {newest}` insists on it",
            self.variant,
            join(lacks.iter().map(|lack| &lack.name), ", ")
        )];
        for fault in lacks.iter().filter_map(|lack| lack.fault.as_ref()) {
            notes.push(format!("For torch {newest} there is only {fault}"));
        }
        for (name, Pick { file, .. }) in &taken.chosen {
            if let Some(newer) = self.rest.version_of(name.as_str())
                && newer > file.version
                && self.problem.asks_for(name.as_str()).is_some()
                && !family::includes(name.as_str())
            {
                let own = &file.version;
                notes.push(format!(
                    "The older torch holds {name} back from {newer} to {own}"
                ));
            }
        }
        notes
    }
}

/// The solves so far. A score is how many projects are unbuilt, and then how old torch is.
#[derive(Default)]
struct Outcomes {
    best: Option<((usize, usize), Fitted)>,
    /// That of the newest torch.
    first_conflict: Option<(usize, Error)>,
}

impl Outcomes {
    fn would_improve(&self, score: (usize, usize)) -> bool {
        self.best.as_ref().is_none_or(|(best, _)| score < *best)
    }

    fn add(&mut self, age: usize, outcome: Result<Fitted>) -> Result<()> {
        match outcome {
            Ok(fitted) => {
                let score = (fitted.unbuilt.len(), age);
                if self.would_improve(score) {
                    self.best = Some((score, fitted));
                }
            }
            Err(error) if error.kind() != ErrorKind::Unsatisfiable => return Err(error),
            Err(error) => {
                if self
                    .first_conflict
                    .as_ref()
                    .is_none_or(|(own, _)| age < *own)
                {
                    self.first_conflict = Some((age, error));
                }
            }
        }
        Ok(())
    }
}

/// A project with no prebuilt wheel for some torch.
#[derive(Clone)]
pub struct Lack {
    pub name: PackageName,
    /// What is wrong with the newest wheel that claims to be one.
    pub fault: Option<String>,
}

/// No other torch would have a better file.
fn is_ready(catalog: &Catalog, file: &File) -> bool {
    catalog.is_prebuilt(file) || catalog.is_same_for_any_torch(&file.name, &file.version)
}

/// The wishes that the catalog's torch does not meet, by the pages alone.
pub async fn unbuilt_in(
    catalog: &Catalog,
    problem: &Problem,
    wishes: &Wishes,
) -> Result<Vec<Lack>> {
    let listings = try_join_all(wishes.keys().map(|name| catalog.listing(name))).await?;
    let mut lacks = Vec::new();
    for ((name, wish), listing) in wishes.iter().zip(listings) {
        let versions = acceptable(problem, &catalog.scope, name, &listing, &wish.range);
        let mut files = versions
            .iter()
            .filter_map(|own| problem.file(name, &listing, own));
        // PyPI may have a newer wheel that suits any torch.
        let best = files.find(|file| {
            catalog.is_prebuilt(file) || pairs::torch_by_label(&file.version).is_none()
        });
        if !best.is_some_and(|file| is_ready(catalog, &file)) {
            lacks.push(Lack {
                name: name.clone(),
                fault: listing.faults.first().cloned(),
            });
        }
    }
    Ok(lacks)
}
