//! The problem as PubGrub sees it.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use pubgrub::{Dependencies, DependencyProvider, PackageResolutionStatistics, Ranges};
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::Version;
use uv_pep508::VersionOrUrl;

use super::prefetch::Prefetch;
use super::problem::{Hints, pinned_version};
use crate::base::address;
use crate::base::address::Address;
use crate::compat::releases::COMPANIONS;
use crate::compat::{family, limits, pairs, releases};
use crate::error::Error;
use crate::event::Event;
use crate::package::metadata::Metadata;
use crate::request::{Requirement, range_of};
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::listing::Link;
use crate::resolve::wheels::index::scope::Scope;

/// After this many versions of one project have failed, the next ones are read in batches.
const TRIES_BEFORE_BATCHING: usize = 3;
const BATCH: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Root,
    Project(PackageName),
    Extra(PackageName, ExtraName),
    /// Whether a known limit is in force. A version that triggers it needs "on" and one that breaks it
    /// needs "off", so the limit binds a project without pulling it in.
    Limit(usize),
}

/// Why solving stopped early.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error(transparent)]
    Failed(#[from] Error),
    /// Metadata names a project by URL, so solving must start again with that file.
    #[error("{0} is named by URL")]
    NamedByUrl(PackageName, Box<Address>),
}

pub type Needs = Dependencies<Node, Ranges<Version>, String>;

/// A version's file, and what that file needs.
pub type Pick = (Arc<File>, Arc<Metadata>);

pub struct Provider {
    pub prefetch: Arc<Prefetch>,
    pub read: RefCell<HashMap<(PackageName, Version), Pick>>,
    /// Versions that were passed over because their files are faulty.
    pub skipped: RefCell<Vec<String>>,
    hints: RefCell<Hints>,
    order: RefCell<HashMap<Node, usize>>,
    tries: RefCell<HashMap<PackageName, usize>>,
}

/// The one version of the root, and the two of a limit.
pub fn switch(on: bool) -> Version {
    Version::new([u64::from(on)])
}

impl Node {
    pub fn project(&self) -> Option<&PackageName> {
        match self {
            Self::Project(name) | Self::Extra(name, _) => Some(name),
            Self::Root | Self::Limit(_) => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("the request"),
            Self::Project(name) => name.fmt(f),
            Self::Extra(name, extra) => write!(f, "{name}[{extra}]"),
            Self::Limit(index) => write!(f, "known limit {index}"),
        }
    }
}

impl DependencyProvider for Provider {
    type P = Node;
    type V = Version;
    type VS = Ranges<Version>;
    type Priority = (bool, bool, bool, u32, Reverse<usize>);
    type M = String;
    type Err = Stop;

    /// First what the table pairs with a torch, which would otherwise fall back to an ancient version.
    /// Then torch, so that the rest is fitted to the newest torch. Then pins, then projects that keep
    /// clashing, then the order of discovery.
    fn prioritize(
        &self,
        node: &Node,
        range: &Self::VS,
        conflicts: &PackageResolutionStatistics,
    ) -> Self::Priority {
        let is_torch = node.project().is_some_and(|name| name.as_str() == "torch");
        let is_pinned = uv_pep440::strip_local_version_sentinels(range).as_singleton().is_some();
        let order = self.order.borrow().get(node).copied().unwrap_or(usize::MAX);
        (
            node.project().is_some_and(pairs::is_listed),
            is_torch,
            is_pinned,
            conflicts.conflict_count() / 5,
            Reverse(order),
        )
    }

    fn choose_version(&self, node: &Node, range: &Self::VS) -> Result<Option<Version>, Stop> {
        let Prefetch { catalog, problem, .. } = &*self.prefetch;
        let Some(name) = node.project() else {
            return Ok([true, false]
                .map(switch)
                .into_iter()
                .find(|version| range.contains(version)));
        };
        if let Some(version) = problem.provided.get(name) {
            return Ok(range.contains(version).then(|| version.clone()));
        }
        catalog.pages.network.reporter.send(Event::Resolving(name.as_str()));
        let listing = self.prefetch.wait_for_listing(name)?;
        let candidates = problem.candidates(
            name,
            &listing,
            range,
            &self.hints.borrow(),
            catalog.scope.allows_pre(name),
        );
        let mut tries = self.tries.borrow_mut();
        let tries = tries.entry(name.clone()).or_default();
        *tries += usize::from(matches!(node, Node::Project(_)));
        if *tries % BATCH == TRIES_BEFORE_BATCHING {
            let next = candidates
                .iter()
                .take(BATCH)
                .filter_map(|version| problem.file(name, &listing, version));
            next.filter(|file| file.listed_by.as_ref().is_some_and(|lister| !lister.host.polite))
                .for_each(|file| self.prefetch.warm(file));
        }
        let best = candidates.into_iter().next();
        self.hints
            .borrow_mut()
            .picked
            .extend(best.clone().map(|version| (name.to_string(), version)));
        Ok(best)
    }

    fn get_dependencies(&self, node: &Node, version: &Version) -> Result<Needs, Stop> {
        let needs = match node {
            Node::Root => self.edges(self.prefetch.problem.requirements.iter())?,
            Node::Limit(_) => Ok(BTreeMap::new()),
            Node::Project(name) => self.needs(name, version, None)?,
            Node::Extra(name, extra) => self.needs(name, version, Some(extra))?,
        };
        Ok(match needs {
            Ok(mut needs) => match needs.remove(node) {
                Some(own) if !own.contains(version) => {
                    Dependencies::Unavailable("it needs another version of itself".to_owned())
                }
                _ => Dependencies::Available(needs.into_iter().collect()),
            },
            Err(reason) => Dependencies::Unavailable(reason),
        })
    }

    fn should_cancel(&self) -> Result<(), Stop> {
        if self.prefetch.is_stopped() { Err(Error::network("Cancelled").into()) } else { Ok(()) }
    }
}

/// A version's needs, or why it cannot be used.
type Edges = Result<BTreeMap<Node, Ranges<Version>>, String>;

impl Provider {
    pub fn new(prefetch: Arc<Prefetch>) -> Self {
        let (read, skipped, hints, order, tries) = Default::default();
        Self { prefetch, read, skipped, hints, order, tries }
    }

    fn needs(
        &self,
        name: &PackageName,
        version: &Version,
        extra: Option<&ExtraName>,
    ) -> Result<Edges, Stop> {
        let Prefetch { catalog, problem, .. } = &*self.prefetch;
        let environment = &catalog.scope.environment;
        if problem.provided.contains_key(name) {
            return extra.map_or(Ok(Ok(BTreeMap::new())), |extra| {
                self.needs_of_provided(name, version, extra)
            });
        }
        let Some(file) =
            catalog.loaded(name).and_then(|listing| problem.file(name, &listing, version))
        else {
            return Ok(Ok(BTreeMap::new()));
        };
        let misfit = self.built_for_other_variant(name, version);
        if let Some(reason) = misfit.clone().filter(|_| {
            pairs::torch_by_label(version).is_some() || name.as_str().starts_with("torch")
        }) {
            return Ok(Err(reason));
        }
        let reading = self.prefetch.wait_for_metadata(&file)?.and_then(|metadata| {
            match metadata.unreadable_for(extra) {
                Some(line) => Err(format!("its requirement `{line:.100}` cannot be parsed")),
                None => Ok(metadata),
            }
        });
        let metadata = match reading {
            Ok(metadata) => metadata,
            Err(reason) => {
                self.skipped.borrow_mut().push(format!("Skipped {name} {version}: {reason}"));
                return Ok(Err(reason));
            }
        };
        if let Some(required) =
            metadata.requires_python.as_ref().filter(|required| !environment.meets(required))
        {
            return Ok(Err(format!("it needs Python {required}")));
        }
        // A package that does not use torch may be built for any CUDA.
        if let Some(reason) = misfit.filter(|_| {
            metadata
                .requires
                .iter()
                .any(|line| line.name.as_str() == "torch" && line.marker.is_true())
        }) {
            return Ok(Err(reason));
        }
        self.read
            .borrow_mut()
            .insert((name.clone(), version.clone()), (file, Arc::clone(&metadata)));
        let extras = extra.map_or(&[][..], std::slice::from_ref);
        let is_own = |line: &&Requirement| {
            environment.applies(line.marker, extras)
                && (extra.is_none() || !environment.applies(line.marker, &[]))
        };
        // The table is no reason to fail a request that the package's own metadata allows.
        let can_be_had = |needs: &&PackageName| {
            problem.provided.contains_key(*needs)
                || self
                    .prefetch
                    .wait_for_listing(needs)
                    .map_or(true, |listing| !listing.usable.is_empty())
        };
        let undeclared = limits::undeclared(name, version)
            .filter(|_| !catalog.scope.spec.no_fixes)
            .filter(can_be_had);
        let undeclared: Vec<Requirement> =
            undeclared.filter_map(|name| name.as_str().parse().ok()).collect();
        Ok(self.edges(metadata.requires.iter().chain(&undeclared).filter(is_own))?.and_then(
            |mut edges| {
                match extra {
                    Some(_) => narrow(
                        &mut edges,
                        Node::Project(name.clone()),
                        &Ranges::singleton(version.clone()),
                    ),
                    None => self.add_table_edges(name, version, &metadata, &mut edges)?,
                }
                Ok(edges)
            },
        ))
    }

    /// conda has met a project's own needs, and knows nothing of its extras.
    fn needs_of_provided(
        &self,
        name: &PackageName,
        version: &Version,
        extra: &ExtraName,
    ) -> Result<Edges, Stop> {
        let Prefetch { catalog, problem, .. } = &*self.prefetch;
        let from_index = || {
            let listing = self.prefetch.wait_for_listing(name).ok()?;
            let of_release = listing
                .files
                .iter()
                .filter(|file| file.version.only_release() == version.only_release());
            self.prefetch
                .wait_for_metadata(of_release.max_by_key(|file| file.wheel.is_some())?)
                .ok()?
                .ok()
        };
        let own = problem
            .provided_metadata
            .get(name)
            .filter(|own| own.extras.contains(extra) && !own.requires.is_empty());
        let Some(metadata) = own.cloned().or_else(from_index) else {
            self.skipped.borrow_mut().push(format!("conda provides {name} {version}, and what its extra `{extra}` needs is unknown; name those packages yourself"));
            return Ok(Ok(BTreeMap::new()));
        };
        let environment = &catalog.scope.environment;
        self.edges(metadata.requires.iter().filter(|line| {
            environment.applies(line.marker, std::slice::from_ref(extra))
                && !environment.applies(line.marker, &[])
        }))
    }

    fn edges<'a>(
        &self,
        requirements: impl Iterator<Item = &'a Requirement>,
    ) -> Result<Edges, Stop> {
        let Prefetch { catalog, problem, .. } = &*self.prefetch;
        let mut edges = BTreeMap::new();
        for line in requirements {
            let name = &line.name;
            if let Some(VersionOrUrl::Url(url)) = &line.version_or_url {
                let address = Address::from(url);
                let is_file = address::is_web(url) && Link::new(&address).is_some();
                match catalog.scope.direct.get(name) {
                    Some(known) if known.path() == address.public().path() => {}
                    None if is_file && !family::includes(name.as_str()) => {
                        return Err(Stop::NamedByUrl(name.clone(), Box::new(address)));
                    }
                    _ => {
                        return Ok(Err(format!(
                            "it needs {name} from {address}, which cannot go into this bundle"
                        )));
                    }
                }
            }
            self.prefetch.follow(line);
            let mut hints = self.hints.borrow_mut();
            let seen = hints.seen.entry(name.clone()).or_default();
            if !seen.contains(line) {
                seen.push(line.clone());
            }
            let constraints =
                problem.constraints.iter().filter(|constraint| constraint.name == *name);
            let range = constraints.clone().fold(range_of(line), |range, constraint| {
                range.intersection(&range_of(constraint))
            });
            if range.is_empty() && !range_of(line).is_empty() {
                return Ok(Err(format!(
                    "it needs {line}, and the request is limited to {}",
                    crate::base::text::join(constraints, " and ")
                )));
            }
            for node in line
                .extras
                .iter()
                .map(|extra| Node::Extra(name.clone(), extra.clone()))
                .chain([Node::Project(name.clone())])
            {
                let mut order = self.order.borrow_mut();
                let next = order.len();
                order.entry(node.clone()).or_insert(next);
                narrow(&mut edges, node, &range);
            }
        }
        Ok(Ok(edges))
    }

    /// The family's variants are told apart by their folders, and every other package's by its label.
    fn built_for_other_variant(&self, name: &PackageName, version: &Version) -> Option<String> {
        let scope = &self.prefetch.catalog.scope;
        let variant = scope
            .variant
            .filter(|_| !scope.spec.allow_incompatible && !family::includes(name.as_str()))?;
        let other = pairs::other_variant(version, variant)?;
        Some(format!(
            "it is built for {other}, not {variant} (`--allow-incompatible` takes it anyway)"
        ))
    }

    /// The versions of torch that a compiled package fits, where its metadata does not say.
    fn paired_torch(
        &self,
        name: &PackageName,
        version: &Version,
        torch: &PackageName,
    ) -> Option<Ranges<Version>> {
        let Prefetch { catalog, problem, .. } = &*self.prefetch;
        let Scope { spec, has_torch, .. } = &catalog.scope;
        if !has_torch || spec.allow_incompatible {
            return None;
        }
        let is_overruled = spec.no_fixes || (problem.pins(name) && problem.pins(torch));
        pairs::torch_by_label(version)
            .or(pairs::torch_by_table(name, version).filter(|_| !is_overruled))
    }

    /// Adds what the tables know and metadata leaves out: pairs and limits.
    fn add_table_edges(
        &self,
        name: &PackageName,
        version: &Version,
        metadata: &Metadata,
        edges: &mut BTreeMap<Node, Ranges<Version>>,
    ) -> Result<(), String> {
        let problem = &self.prefetch.problem;
        if name.as_str() == "torch" && version.is_stable() {
            for companion in COMPANIONS
                .iter()
                .filter_map(|name| problem.asks_for(name))
                .filter(|name| !problem.pins(name))
            {
                let series = releases::companion_series(companion.as_str(), version);
                series.inspect(|series| narrow(edges, Node::Project(companion.clone()), series));
            }
        }
        let pins_torch = metadata
            .requires
            .iter()
            .any(|line| line.name.as_str() == "torch" && pinned_version(line).is_some());
        if let Ok(torch) = "torch".parse()
            && COMPANIONS.contains(&name.as_str())
            && version.is_stable()
            && !pins_torch
            && !(problem.pins(name) && problem.pins(&torch))
        {
            let range = releases::torch_for(name.as_str(), version);
            narrow(edges, Node::Project(torch), &range);
        }
        if let Ok(torch) = "torch".parse()
            && let Some(range) = self.paired_torch(name, version, &torch)
        {
            narrow(edges, Node::Project(torch), &range);
        }
        for (index, limit) in problem.limits.iter().enumerate() {
            let triggers = limit.when == *name && limit.when_versions.contains(version);
            match (triggers, limit.package == *name && !limit.allowed.contains(version)) {
                (true, true) => return Err(format!("{} (`--no-fixes` allows it)", limit.reason)),
                (false, false) => {}
                _ => narrow(edges, Node::Limit(index), &Ranges::singleton(switch(triggers))),
            }
        }
        Ok(())
    }
}

fn narrow(edges: &mut BTreeMap<Node, Ranges<Version>>, node: Node, range: &Ranges<Version>) {
    let known = edges.entry(node).or_insert_with(Ranges::full);
    *known = known.intersection(range);
}
