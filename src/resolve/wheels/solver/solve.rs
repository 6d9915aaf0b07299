//! Runs the solver, and runs it again with more knowledge before accepting a failure.

use std::collections::BTreeMap;
use std::sync::Arc;

use pubgrub::PubGrubError;
use uv_normalize::PackageName;

use super::prefetch::Prefetch;
use super::problem::Problem;
use super::provider::{Node, Pick, Provider, Stop, switch};
use crate::base::sync::blocking;
use crate::compat::pairs;
use crate::error::{Error, Result};
use crate::resolve::wheels::index::catalog::Catalog;
use crate::resolve::wheels::index::scope::Scope;
use crate::resolve::wheels::read::reader::Reader;
use crate::resolve::wheels::report::explain::explain;

pub struct Solution {
    pub chosen: BTreeMap<PackageName, Pick>,
    pub catalog: Arc<Catalog>,
    pub notes: Vec<String>,
}

impl Solution {
    /// Whether it has torch, and something that fits only some versions of it.
    fn pairs_with_torch(&self) -> bool {
        let is_paired = |(name, (file, _)): (&PackageName, &Pick)| {
            pairs::is_listed(name) || pairs::torch_by_label(&file.version).is_some()
        };
        self.chosen.keys().any(|name| name.as_str() == "torch") && self.chosen.iter().any(is_paired)
    }
}

enum Attempt {
    Solved(Solution),
    Stopped(Stop),
    /// Also says whether any marker depended on the Python patch.
    Unsolvable(Error, bool),
}

/// Stops the prefetching, and a solver that is still running, when solving ends or is cancelled.
struct Stopper(Arc<Prefetch>);

impl Drop for Stopper {
    fn drop(&mut self) {
        self.0.stop();
    }
}

pub async fn solve(reader: &Arc<Reader>, mut scope: Scope, problem: &Problem) -> Result<Solution> {
    let mut notes = Vec::new();
    scope.has_torch = problem.asks_for("torch").is_some()
        || problem.provided.keys().any(|name| name.as_str() == "torch");
    loop {
        let narrowed = problem.clone().narrowed(&scope.environment);
        let catalog = Arc::new(Catalog::new(Arc::clone(&reader.pages), scope.clone()));
        let stopper = Stopper(Prefetch::new(catalog, Arc::clone(reader), narrowed));
        let prefetch = Arc::clone(&stopper.0);
        match blocking(move || Ok(attempt(prefetch))).await? {
            Attempt::Solved(solution) if !scope.has_torch && solution.pairs_with_torch() => {
                scope.has_torch = true
            }
            Attempt::Solved(mut solution) => {
                solution.notes.extend(notes);
                return Ok(solution);
            }
            Attempt::Stopped(Stop::Failed(error)) => return Err(error),
            Attempt::Stopped(Stop::NamedByUrl(name, url)) => {
                let url = reader.pages.network.endpoint_at(&url).base.clone();
                notes.push(format!("A package's metadata takes {name} from {url}"));
                scope.direct.insert(name, url);
            }
            Attempt::Unsolvable(..) if !scope.thorough => scope.thorough = true,
            // What different patches need may conflict. Then the set serves the newer ones.
            Attempt::Unsolvable(_, true) => {
                let newest = scope.environment.newest_patch();
                scope.environment = scope.environment.limited_to(|patch| patch == newest);
            }
            Attempt::Unsolvable(error, false) => return Err(error),
        }
    }
}

fn attempt(prefetch: Arc<Prefetch>) -> Attempt {
    let provider = Provider::new(Arc::clone(&prefetch));
    let outcome = pubgrub::resolve(&provider, Node::Root, switch(true));
    let mut read = provider.read.take();
    match outcome {
        Ok(selected) => {
            let pick = |(node, version)| match node {
                Node::Project(name) => Some((name.clone(), read.remove(&(name, version))?)),
                _ => None,
            };
            let chosen = selected.into_iter().filter_map(pick).collect();
            Attempt::Solved(Solution {
                chosen,
                catalog: Arc::clone(&prefetch.catalog),
                notes: provider.skipped.take(),
            })
        }
        Err(PubGrubError::NoSolution(tree)) => {
            let environment = &prefetch.catalog.scope.environment;
            let mut lines = read
                .values()
                .flat_map(|(_, metadata)| &metadata.requires)
                .chain(&prefetch.problem.requirements);
            let all = environment.patches().0.len();
            let depends_on_patch = lines.any(|line| {
                (1..all).contains(&environment.patches_where(line.marker, &[]).0.len())
            });
            let error = explain(&tree, &prefetch);
            Attempt::Unsolvable(
                match prefetch.catalog.torch_outage() {
                    Some(outage) if !outage.0.is_empty() => {
                        let heading = format!(
                            "{error}\nOnly PyPI's builds of torch could be seen, as no torch source answered"
                        );
                        outage.clone().into_error(heading).with_hints(error.hints())
                    }
                    _ => error,
                },
                depends_on_patch,
            )
        }
        Err(
            PubGrubError::ErrorRetrievingDependencies { source, .. }
            | PubGrubError::ErrorChoosingVersion { source, .. }
            | PubGrubError::ErrorInShouldCancel(source),
        ) => Attempt::Stopped(source),
    }
}
