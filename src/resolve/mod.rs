//! Turns a request into a plan.

mod choose;
mod conda;
mod nvidia;
mod sample;
mod sizes;
pub mod wheels;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;

use self::conda::Channels;
#[cfg(any(test, fuzzing))]
pub use self::conda::solve_for_fuzzing;
#[cfg(any(test, fuzzing))]
pub use self::nvidia::choose_rows;
pub use self::sample::Sample;
use self::wheels::{Pages, Reader};
use crate::base::sync::{blocking, lock};
use crate::download::{Summary, download};
use crate::error::Result;
use crate::mirror::ask::PROMPT;
use crate::mirror::{Location, Network, ask};
use crate::package::provided::{Provided, worth_opening};
use crate::plan::{Artifact, Plan, Source, job};
use crate::request::{CondaSpec, Request};
use crate::store::Store;
use crate::target::{Python, Variant};

/// Resolves requests, and finds a plan's files on the mirrors.
pub struct Resolver {
    reader: Arc<Reader>,
    channels: Channels,
}

impl Resolver {
    pub fn new(network: Arc<Network>, store: Store) -> Self {
        let channels = Channels { network: Arc::clone(&network), store: store.clone() };
        Self { reader: Reader::new(Pages::new(network, store)), channels }
    }

    /// `previous` is a lock whose versions are kept where they still fit, unless `upgrade`.
    pub async fn resolve(
        &self,
        request: &Request,
        previous: Option<&Plan>,
        upgrade: bool,
    ) -> Result<Plan> {
        let mut plan = self.fitted(request, previous, upgrade).await?;
        let locked = previous.filter(|_| !upgrade).map_or(&[][..], |lock| &lock.files);
        self.add_installers(request, &mut plan, locked).await?;
        // The lock binds every other kind of file, but a local one can only be what is on the disk.
        for file in plan.files.iter().filter(|file| file.source == Source::Local) {
            if locked.iter().any(|old| old.is_same_file(file) && old.sha256 != file.sha256) {
                plan.notes.push(format!(
                    "{} has changed since it was locked, and the new file is taken",
                    file.filename
                ));
            }
        }
        plan.notes =
            [request.notes.clone(), plan.notes, self.reader.pages.network.troubles()].concat();
        for file in plan.files.iter().filter(|file| file.found.vouched_by.is_none()) {
            plan.notes.push(format!("{} is unvouched: no digest is published for it, so it comes from one host and only its archive is checked", file.filename));
        }
        plan.sort();
        Ok(plan)
    }

    /// The conda packages, then the wheels on top of them.
    async fn packages(
        &self,
        request: &Request,
        previous: Option<&Plan>,
        upgrade: bool,
    ) -> Result<Plan> {
        let mut request = request.clone();
        let (spec, variant) = (request.spec.clone(), request.spec.variant);
        if spec.torch.is_some()
            && variant.is_none()
            && !spec.specs.iter().any(CondaSpec::wants_cuda)
        {
            return Err(Variant::needed_for("torch").with_hints(&request.notes));
        }
        let mut plan = Plan::empty(&request);

        if spec.uses_conda() {
            let locked = previous.filter(|_| !upgrade).map_or(&[][..], |lock| &lock.files);
            let resolved = self.channels.resolve(&spec, &request.target, variant, locked).await?;
            (plan.files, plan.notes, plan.variant) =
                (resolved.files, resolved.notes, resolved.variant.or(variant));
            self.locate(&mut plan);
            // The wheels need to suit only the very Python that is in the bundle.
            let patch = plan
                .runtime()
                .find(|file| file.name() == "python")
                .and_then(|python| python.version().parse::<Python>().ok()?.patch);
            request.target.python = request
                .target
                .python
                .map(|python| Python { patch: patch.or(python.patch), ..python });
        }
        if !spec.python_requirements().is_empty() {
            let (reader, provided) = (&self.reader, self.provided(&plan).await?);
            let resolved = wheels::Resolver {
                reader,
                request: &request,
                variant: plan.variant,
                previous,
                upgrade,
                provided,
            }
            .resolve()
            .await?;
            plan.requires_python = resolved.requires_python;
            plan.files.extend(resolved.files);
            plan.notes.extend(resolved.notes);
        }
        Ok(plan)
    }

    /// The projects that wheels must leave to conda. What this downloads stays in the store.
    async fn provided(&self, plan: &Plan) -> Result<Provided> {
        let Pages { network, store, .. } = &*self.reader.pages;
        let (mut paths, mut wanted) = (HashMap::new(), Vec::new());
        for file in worth_opening(plan) {
            match lock(&self.reader.at_hand).get(&file.identity()).filter(|path| path.is_file()) {
                Some(path) => drop(paths.insert(file.identity(), path.clone())),
                None => wanted.push(file),
            }
        }
        let mut summary = Summary::default();
        let results =
            download(network, store, wanted.iter().map(|file| job(file)).collect(), &mut summary)
                .await?;
        summary.mirrors.into_iter().for_each(|share| lock(&self.reader.summary).add(share));
        // One that cannot be had is known by its name, and fails the fetch later.
        for (file, result) in wanted.into_iter().zip(results) {
            paths.extend(result.ok().map(|fetched| (file.identity(), store.file(fetched.sha256))));
        }
        let plan = plan.clone();
        blocking(move || Ok(Provided::by(&plan, |file| paths.get(&file.identity()).cloned()))).await
    }

    /// Lets metadata be read from a bundle's files instead of from the mirrors.
    pub fn reuse_bundle(&self, lock_of_bundle: &Plan, folder: &Path) {
        let files =
            lock_of_bundle.files.iter().map(|file| (file.identity(), file.path().under(folder)));
        lock(&self.reader.at_hand).extend(files);
    }

    /// Gives a lock's files their locations. This makes no request.
    pub fn locate(&self, plan: &mut Plan) {
        for file in plan.files.iter_mut().filter(|file| file.found.locations.is_empty()) {
            file.found.locations = self.reader.pages.locations(file);
        }
    }

    /// Looks up the addresses that are otherwise found only when a mirror is used.
    pub async fn find_urls(&self, plan: &Plan) {
        let find = |file: &Artifact| {
            let worth_asking: Vec<_> = file
                .found
                .locations
                .iter()
                .filter(|location| !location.is_demoted() && location.known_urls().is_empty())
                .cloned()
                .collect();
            async move {
                ask::each(&worth_asking, PROMPT, |location: Location| async move {
                    location.urls().await.map(drop)
                })
                .await
            }
        };
        join_all(plan.files.iter().map(find)).await;
    }

    /// The package bytes that resolving has downloaded.
    pub fn take_summary(&self) -> Summary {
        std::mem::take(&mut lock(&self.reader.summary))
    }
}
