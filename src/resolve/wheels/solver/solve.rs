//! Runs the solver, and runs it again with more knowledge before accepting a failure.

use std::collections::BTreeMap;
use std::sync::Arc;

use url::Url;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::Version;

use super::node::Node;
use super::prefetch::Prefetch;
use super::problem::{Present, Problem};
use super::provider::{Progress, Provider, Stop};
use super::search::{Failure, search};
use crate::base::address::Address;
use crate::base::sync::blocking;
use crate::compat::pairs;
use crate::error::{Error, Result};
use crate::mirror::Network;
use crate::package::metadata::Metadata;
use crate::project::origin::{self, Origin, Tree};
use crate::request::Requirement;
use crate::resolve::wheels::index::catalog::Catalog;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::scope::Scope;
use crate::resolve::wheels::read::reader::Reader;
use crate::resolve::wheels::report::explain::explain;

/// A version's file, and what that file says of itself.
#[derive(Clone)]
pub struct Pick {
    pub file: Arc<File>,
    pub metadata: Arc<Metadata>,
}

pub struct Solution {
    pub chosen: BTreeMap<PackageName, Pick>,
    /// What the machine has, and keeps.
    pub staying: BTreeMap<PackageName, Present>,
    /// The extras that something asks for.
    pub extras: Vec<(PackageName, ExtraName)>,
    pub catalog: Arc<Catalog>,
    pub notes: Vec<String>,
    pub doubts: Vec<String>,
}

impl Solution {
    pub fn version_of(&self, project: &str) -> Option<Version> {
        let name = project.parse::<PackageName>().ok()?;
        let carried = self.chosen.get(&name).map(|pick| &pick.file.version);
        let staying = self.staying.get(&name).map(|own| &own.version);
        carried.or(staying).cloned()
    }

    /// The lines of the request and of the chosen packages that apply to the target.
    pub fn lines<'a>(&'a self, problem: &'a Problem) -> Vec<&'a Requirement> {
        let environment = &self.catalog.scope.environment;
        let mut lines: Vec<_> = problem.requirements.iter().collect();
        lines.retain(|line| environment.applies(line.marker, &[]));
        for (name, pick) in &self.chosen {
            let extras = self.extras.iter().filter(|(own, _)| own == name);
            let extras: Vec<_> = extras.map(|(_, extra)| extra.clone()).collect();
            let requires = pick.metadata.requires.iter();
            lines.extend(requires.filter(|line| environment.applies(line.marker, &extras)));
        }
        lines
    }

    /// Whether it has torch, and something that fits only some versions of it.
    fn pairs_with_torch(&self) -> bool {
        let is_paired = |Pick { file, .. }: &Pick| {
            pairs::is_listed(&file.name) || pairs::torch_by_label(&file.version).is_some()
        };
        self.version_of("torch").is_some() && self.chosen.values().any(is_paired)
    }
}

enum Attempt {
    Solved(Solution),
    Stopped(Stop),
    Unsolvable {
        error: Error,
        /// Some marker holds on only some of the Python patches.
        depends_on_patch: bool,
    },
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
        || problem.has_torch_from_conda()
        || scope.spec.have.wheel_of_torch().is_some();
    loop {
        let narrowed = problem.clone().narrowed(&scope.environment);
        let catalog = Arc::new(Catalog::new(Arc::clone(&reader.pages), scope.clone()));
        let stopper = Stopper(Prefetch::new(catalog, Arc::clone(reader), narrowed));
        let prefetch = Arc::clone(&stopper.0);
        match blocking(move || Ok(attempt(prefetch))).await? {
            // torch came in as a dependency, so what was compiled against it was not held to it.
            Attempt::Solved(solution) if !scope.has_torch && solution.pairs_with_torch() => {
                scope.has_torch = true
            }
            Attempt::Solved(mut solution) => {
                solution.notes.extend(notes);
                return Ok(solution);
            }
            Attempt::Stopped(Stop::Failed(error)) => return Err(error),
            Attempt::Stopped(Stop::NamedByUrl(name, url)) => {
                let url = public_form(&reader.pages.network, &url);
                notes.push(format!("A package's metadata takes {name} from {url}"));
                scope.direct.insert(name, url);
            }
            // The first mirror to answer may be behind.
            Attempt::Unsolvable { .. } if !scope.thorough => scope.thorough = true,
            // What different patches need may conflict. Then the set serves the newer ones.
            Attempt::Unsolvable {
                depends_on_patch: true,
                ..
            } => {
                let newest = scope.environment.newest_patch();
                scope.environment = scope.environment.limited_to(|patch| patch == newest);
            }
            Attempt::Unsolvable { error, .. } => return Err(error),
        }
    }
}

/// The network keeps the address's secrets for when it is asked.
fn public_form(network: &Network, address: &Address) -> Url {
    match Origin::of(address.exposed()).map(|origin| origin.tree) {
        None => network.endpoint_at(address).base.clone(),
        Some(
            Tree::Git {
                repository: url, ..
            }
            | Tree::Archive { url, .. },
        ) => {
            network.remember_repository(&url.into());
            origin::public(address.exposed())
        }
        Some(Tree::Folder(_)) => address.exposed().clone(),
    }
}

fn attempt(prefetch: Arc<Prefetch>) -> Attempt {
    let provider = Provider {
        prefetch: Arc::clone(&prefetch),
        progress: Default::default(),
    };
    let decisions = &prefetch.problem.decisions;
    decisions.begin_attempt();
    let outcome = search(&provider);
    if outcome.is_ok() {
        decisions.solved();
    } else {
        decisions.call_it_a_draft();
    }
    let mut progress = provider.progress.take();
    match outcome {
        Ok(selected) => {
            let mut chosen = BTreeMap::new();
            let mut staying = BTreeMap::new();
            let mut extras = Vec::new();
            for (node, version) in selected {
                if let Node::Extra(name, extra) = &node {
                    extras.push((name.clone(), extra.clone()));
                }
                let Node::Project(name) = node else {
                    continue;
                };
                // What conda provides, or the machine has, was never read.
                if let Some(pick) = progress.read.remove(&(name.clone(), version)) {
                    chosen.insert(name, pick);
                } else if let Some(own) = prefetch.problem.staying(&name) {
                    staying.insert(name, own.clone());
                }
            }
            let catalog = Arc::clone(&prefetch.catalog);
            Attempt::Solved(Solution {
                chosen,
                staying,
                extras,
                catalog,
                notes: progress.skipped,
                doubts: progress.doubts,
            })
        }
        Err(Failure::NoSolution(tree)) => Attempt::Unsolvable {
            error: with_outage(explain(&tree, &prefetch), &prefetch.catalog),
            depends_on_patch: depends_on_patch(&progress, &prefetch),
        },
        Err(Failure::Stopped(stop)) => Attempt::Stopped(stop),
    }
}

fn depends_on_patch(progress: &Progress, prefetch: &Prefetch) -> bool {
    let environment = &prefetch.catalog.scope.environment;
    let all = environment.patches().0.len();
    let met = progress
        .read
        .values()
        .flat_map(|pick| &pick.metadata.requires);
    met.chain(&prefetch.problem.requirements).any(|line| {
        let holding = environment.patches_where(line.marker, &[]).0.len();
        0 < holding && holding < all
    })
}

/// A conflict proves nothing while the torch sources are out of reach.
fn with_outage(conflict: Error, catalog: &Catalog) -> Error {
    match catalog.torch_outage() {
        Some(outage) if !outage.0.is_empty() => {
            let heading = format!(
                "{conflict}\nOnly PyPI's builds of torch could be seen, as no torch source answered"
            );
            outage
                .clone()
                .into_error(heading)
                .with_hints(conflict.hints())
        }
        _ => conflict,
    }
}
