//! Turns a request into a plan. Each kind of file has a resolver of its own, called from here.

mod choose;
mod conda;
pub mod gpu_lists;
mod locked_projects;
mod models;
mod nvidia;
mod previous;
mod projects;
mod python;
mod sample;
mod sizes;
mod suitability;
pub mod wheels;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::join_all;

use self::conda::Channels;
#[cfg(any(test, fuzzing))]
pub use self::conda::solve_for_fuzzing;
pub use self::locked_projects::{changed_folder, has_changed};
#[cfg(any(test, fuzzing))]
pub use self::models::read_for_fuzzing as read_model_for_fuzzing;
use self::models::{Catalog, Models};
#[cfg(any(test, fuzzing))]
pub use self::nvidia::choose_rows;
pub use self::previous::Previous;
use self::projects::Projects;
pub use self::sample::{Sample, sample_mirrors};
use self::wheels::{Pages, Reader, locations};
use crate::base::sync::{blocking, lock};
use crate::download::{HeadStart, Summary};
use crate::error::{Error, ErrorKind, Result};
use crate::mirror::ask::{self, PROMPT};
use crate::mirror::{Location, Network};
use crate::package::proof::machine;
use crate::package::provided::{Provided, worth_opening};
use crate::plan::{Artifact, Plan, Source, job};
use crate::request::{CondaSpec, Format, Request, Spec};
use crate::store::Store;
use crate::target::{Python, Variant};

/// Resolves one request, and finds a plan's files on the mirrors.
pub struct Resolver {
    reader: Arc<Reader>,
    projects: Arc<Projects>,
    catalog: Arc<Catalog>,
    /// Where to send the files that a plan will have, while it is being made.
    pub head_start: Option<HeadStart>,
}

impl Resolver {
    /// `output` is the bundle or the lock that is being written.
    pub fn new(network: Arc<Network>, store: Store, output: Option<&Path>) -> Self {
        Self {
            projects: Arc::new(Projects::new(Arc::clone(&network), store.clone(), output)),
            catalog: Catalog::new(Arc::clone(&network), store.clone()),
            reader: Reader::new(Pages::new(network, store)),
            head_start: None,
        }
    }

    pub fn pages(&self) -> &Arc<Pages> {
        &self.reader.pages
    }

    pub fn network(&self) -> &Arc<Network> {
        &self.pages().network
    }

    pub fn store(&self) -> &Store {
        &self.pages().store
    }

    pub async fn resolve(&self, request: &Request, previous: Previous<'_>) -> Result<Plan> {
        let models = Models {
            catalog: &self.catalog,
            reader: &self.reader,
            spec: &request.spec,
            previous,
            is_strict: request.access.is_strict,
        };
        let packages = self.packages_for_any_python(request, previous).boxed();
        let ((request, mut plan), repositories) =
            tokio::try_join!(packages, models.repositories().boxed())?;
        let request = &request;
        plan.doubts.splice(0..0, request.doubts.clone());
        nvidia::add_installers(self.pages(), request, previous, &mut plan).await?;
        models.add_to(&mut plan, repositories).boxed().await?;
        plan.require_no_doubts(&plan.doubts)?;
        let machine_needs = machine::foreseen(&plan);
        plan.notes = [
            request.notes.clone(),
            plan.notes,
            machine_needs,
            plan.doubts.clone(),
            changed_local_files(&plan.files, previous),
            self.network().troubles(),
            unvouched_files(&plan.files),
        ]
        .concat();
        plan.sort();
        Ok(plan)
    }

    /// With the request as it is once its Python has been chosen.
    async fn packages_for_any_python(
        &self,
        request: &Request,
        previous: Previous<'_>,
    ) -> Result<(Request, Plan)> {
        if let Some(open) = &request.open_python {
            return python::newest_that_resolves(self, open, request, previous).await;
        }
        let outcome = choose::fit_to_gpu(self, request, previous).await;
        let plan = outcome.map_err(|error| with_hints_on_machine(error, &request.spec))?;
        Ok((request.clone(), plan))
    }

    /// The conda packages, then the wheels on top of them.
    async fn packages(&self, request: &Request, previous: Previous<'_>) -> Result<Plan> {
        let spec = &request.spec;
        let says_which_build =
            spec.variant.is_some() || spec.specs.iter().any(CondaSpec::wants_cuda);
        if spec.torch.is_some() && !says_which_build {
            return Err(Variant::needed_for("torch").with_hints(&request.notes));
        }
        let mut plan = Plan::empty(request);
        if spec.uses_conda() {
            let channels = Channels {
                network: Arc::clone(self.network()),
                store: self.store().clone(),
            };
            let resolved = conda::resolve(&channels, request, previous).await?;
            plan.files = resolved.files;
            plan.notes = resolved.notes;
            plan.variant = resolved.variant.or(spec.variant);
            plan.notes.extend(excluded_in_vain(&plan));
            self.locate(&mut plan);
        }
        if spec.has_wheels() {
            let named = self.projects.named(request, previous).await?;
            let resolver = wheels::Resolver {
                projects: &self.projects,
                reader: &self.reader,
                request: &for_python_in(&plan, &named),
                variant: plan.variant,
                previous,
                head_start: self.head_start.as_ref(),
                provided: self.provided(&plan).await?.without(&named.spec),
            };
            let resolved = resolver.resolve().boxed().await?;
            plan.requires_python = resolved.requires_python;
            plan.files.extend(resolved.files);
            plan.notes.extend(resolved.notes);
            plan.doubts = resolved.doubts;
            plan.unbuilt = resolved.unbuilt;
        }
        Ok(plan)
    }

    /// The projects that wheels must leave to conda. What this downloads stays in the store.
    async fn provided(&self, plan: &Plan) -> Result<Provided> {
        let mut paths = HashMap::new();
        let mut missing = Vec::new();
        for file in worth_opening(plan) {
            match self.reader.in_bundle(file) {
                Some(path) if path.is_file() => {
                    paths.insert(file.identity(), path);
                }
                _ => missing.push(file),
            }
        }
        let results = self
            .reader
            .download(missing.iter().map(|file| job(file)).collect())
            .await?;
        for (file, result) in missing.into_iter().zip(results) {
            // One that cannot be had is known by its name, and fails the fetch later.
            if let Ok(fetched) = result {
                paths.insert(file.identity(), self.store().file(fetched.sha256));
            }
        }
        let plan = plan.clone();
        blocking(move || {
            Ok(Provided::by(&plan, |file| {
                paths.get(&file.identity()).cloned()
            }))
        })
        .await
    }

    /// Lets metadata be read from a bundle's files instead of from the mirrors.
    pub fn reuse_bundle(&self, lock_of_bundle: &Plan, folder: &Path) {
        let files = lock_of_bundle
            .files
            .iter()
            .map(|file| (file.identity(), file.path().under(folder)));
        lock(&self.reader.at_hand).extend(files);
    }

    /// The package bytes that resolving has downloaded.
    pub fn take_summary(&self) -> Summary {
        std::mem::take(&mut lock(&self.reader.summary))
    }

    /// Gives locations to the files that have none, as those of a lock. This makes no request.
    pub fn locate(&self, plan: &mut Plan) {
        for file in &mut plan.files {
            if file.found.locations.is_empty() {
                file.found.locations = locations(self.pages(), file);
                self.catalog.locate(file);
            }
        }
    }

    /// Looks up the addresses that are otherwise found only when a mirror is used.
    pub async fn find_urls(&self, plan: &Plan) {
        let lookups = plan
            .files
            .iter()
            .map(|file| find_urls_of(self.network(), file));
        let mut lookups = lookups.collect::<Vec<_>>().into_iter();
        // The first page of a mirror mostly shows where it keeps all other files.
        if let Some(first) = lookups.next() {
            first.await;
        }
        join_all(lookups).await;
    }
}

impl Drop for Resolver {
    /// Reading ahead may still be going on, and must not write to a scratch cache after its
    /// removal.
    fn drop(&mut self) {
        self.store().close();
    }
}

async fn find_urls_of(network: &Network, file: &Artifact) {
    let mut unknown = file.found.locations.clone();
    unknown.retain(|location| !location.is_demoted() && location.known_urls().is_empty());
    let look_up = |location: Location| async move { location.urls().await.map(drop) };
    ask::each(network, &unknown, PROMPT, look_up).await;
}

/// Where the bundle brings its own Python, the wheels need to suit only that very patch.
fn for_python_in(plan: &Plan, request: &Request) -> Request {
    let mut request = request.clone();
    if let Some(file) = plan.runtime().find(|file| file.name() == "python")
        && let Ok(bundled) = file.version().parse::<Python>()
        && let Some(python) = &mut request.target.python
    {
        python.patch = bundled.patch.or(python.patch);
    }
    request
}

/// The lock binds every other kind of file, but a local one can only be what is on the disk.
fn changed_local_files(files: &[Artifact], previous: Previous<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for file in files.iter().filter(|file| file.source == Source::Local) {
        if previous
            .kept_entry(file)
            .is_some_and(|locked| locked.sha256 != file.sha256)
        {
            notes.push(format!(
                "{} has changed since it was locked, and the new file is taken",
                file.filename
            ));
        }
    }
    notes
}

fn with_hints_on_machine(mut error: Error, spec: &Spec) -> Error {
    if error.kind() != ErrorKind::Unsatisfiable || spec.have.is_empty() {
        return error;
    }
    if let Some(torch) = spec.have.held_torch()
        && error.to_string().contains("torch")
    {
        error = error.hint(format!(
            "The machine's torch {torch} moves only when asked, with `--torch VERSION`"
        ));
    }
    if spec.format == Format::Conda && spec.have.wheel_of_torch().is_some() {
        error = error.hint("conda's packages cannot use pip's torch; ask for them with `--pip`");
    }
    error.hint("Whatever `--have` lists must go on working, so its needs count too")
}

fn excluded_in_vain(plan: &Plan) -> Vec<String> {
    let mut notes = Vec::new();
    for name in &plan.spec.excludes {
        if plan.runtime().any(|file| file.name() == name.as_str()) {
            notes.push(format!(
                "{name} is not left out, as a conda package needs it"
            ));
        }
    }
    notes
}

fn unvouched_files(files: &[Artifact]) -> Vec<String> {
    let mut notes = Vec::new();
    for file in files.iter().filter(|file| file.found.vouched_by.is_none()) {
        notes.push(format!(
            "{} is unvouched: no digest is published for it, so it comes from one host and only \
             its archive is checked",
            file.title()
        ));
    }
    notes
}
