//! The library's entry point: settings, and the jobs that can be run with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::files;
use crate::base::sync::blocking;
use crate::base::text::{count, size};
use crate::bundle::{Destination, Folder, Scratch};
use crate::download::{Summary, download};
use crate::error::{Error, Result};
use crate::event::{Event, Reporter};
use crate::mirror::{Connection, Mirrors, Network};
use crate::plan::{Plan, Source, job};
use crate::request::{Access, Request};
use crate::resolve::{Resolver, Sample};
use crate::store::Store;
use crate::{bundle, download};

/// Mirrors, a cache and a listener. Its methods need a multi-threaded Tokio runtime.
#[derive(Clone)]
pub struct Ferry {
    pub(crate) mirrors: Mirrors,
    pub(crate) connection: Connection,
    cache: Option<PathBuf>,
    reporter: Reporter,
}

/// A plan and its destination, ready to be downloaded.
pub struct Fetch {
    run: Run,
    plan: Plan,
    destination: Destination,
    scratch: Option<Scratch>,
}

/// What one request shares from resolving to the last byte.
struct Run {
    network: Arc<Network>,
    store: Store,
    resolver: Resolver,
}

impl Ferry {
    /// Uses these mirrors, with no cache and no listener.
    pub fn new(mirrors: Mirrors) -> Self {
        Self {
            mirrors,
            connection: Connection::default(),
            cache: None,
            reporter: Reporter::new(|_| {}),
        }
    }

    /// Keeps downloads in a folder that other runs may share.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Calls a function with each event, possibly from several threads.
    #[must_use]
    pub fn on_event(self, listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { reporter: Reporter::new(listener), ..self }
    }

    /// Uses only the cache, and makes no request.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.connection.offline = offline;
        self
    }

    /// Finds the files that a request needs, without fetching them.
    pub async fn resolve(&self, request: &Request) -> Result<Plan> {
        self.resolve_with(request, true).await
    }

    /// Finding a PyPI file's address on every mirror takes a request to each, so it is optional.
    pub(crate) async fn resolve_with(&self, request: &Request, all_urls: bool) -> Result<Plan> {
        let (_scratch, run) = self.run_without_bundle(&request.access)?;
        let plan = run.resolver.resolve(&request.beside(&self.mirrors), None, false).await?;
        if all_urls {
            run.resolver.find_urls(&plan).await;
        }
        Ok(plan)
    }

    /// Resolves a request for a folder, keeping the versions that are locked there.
    pub async fn prepare(&self, request: &Request, destination: &Destination) -> Result<Fetch> {
        let request = &request.beside(&self.mirrors);
        let owned = destination.clone();
        let folder = blocking(move || Folder::open(&owned)).await?;
        folder.admit_request(&request.spec, &request.target)?;
        let scratch = self.scratch_in(destination)?;
        let planned = async {
            let run = self.run(&request.access, scratch.as_ref().map(Scratch::cache))?;
            if let Some(previous) = folder.previous.as_ref().filter(|_| !destination.upgrade) {
                run.resolver.reuse_bundle(previous, &destination.folder);
            }
            let plan = run.plan(request, folder.previous.as_ref(), destination).await?;
            folder.admit(&plan)?;
            Ok((run, plan))
        };
        Fetch::new(planned.await, destination, scratch)
    }

    /// Takes exactly the files of a lock.
    pub fn prepare_lock(&self, lock: Plan, destination: &Destination) -> Result<Fetch> {
        self.prepare_lock_with(lock, &Access::default(), destination)
    }

    pub(crate) fn prepare_lock_with(
        &self,
        mut plan: Plan,
        access: &Access,
        destination: &Destination,
    ) -> Result<Fetch> {
        Folder::open(destination)?.admit(&plan)?;
        let scratch = self.scratch_in(destination)?;
        let access = access.clone().with_channels_of(&plan.spec);
        let planned = self.run(&access, scratch.as_ref().map(Scratch::cache)).and_then(|run| {
            run.revive(&mut plan, &access, &destination.folder)?;
            Ok((run, plan))
        });
        Fetch::new(planned, destination, scratch)
    }

    fn has_writable_cache(&self) -> bool {
        self.cache.as_ref().is_some_and(|folder| Store::new(folder.clone(), false).is_writable())
    }

    /// With no cache to write to, the bundle's work folder stands in for one.
    fn scratch_in(&self, destination: &Destination) -> Result<Option<Scratch>> {
        if self.has_writable_cache() {
            return Ok(None);
        }
        Ok(Some(Scratch::join(destination.work_folder())?))
    }

    /// A lock's plan with its addresses.
    pub(crate) async fn locate(&self, mut plan: Plan, access: &Access) -> Result<Plan> {
        let (_scratch, run) =
            self.run_without_bundle(&access.clone().with_channels_of(&plan.spec))?;
        run.resolver.locate(&mut plan);
        run.resolver.find_urls(&plan).await;
        Ok(plan)
    }

    /// Resolves a request into a lock file, keeping the versions of the one that is there.
    pub(crate) async fn write_lock(
        &self,
        request: &Request,
        path: &Path,
        policy: &Destination,
    ) -> Result<Plan> {
        let request = &request.beside(&self.mirrors);
        let previous = path.exists().then(|| Plan::from_lock(path)).transpose()?;
        let (_scratch, run) = self.run_without_bundle(&request.access)?;
        let mut plan = run.plan(request, previous.as_ref(), policy).await?;
        let mut open: Vec<_> = plan
            .files
            .iter_mut()
            .filter(|file| file.sha256.is_none() || file.size.is_none())
            .collect();
        if !open.is_empty() {
            let bytes = size(open.iter().filter_map(|file| file.size).sum());
            self.reporter.note(format!(
                "Downloading {} ({bytes}) to lock what has no published SHA-256 or size",
                count(open.len(), "file")
            ));
        }
        let results = download(
            &run.network,
            &run.store,
            open.iter().map(|file| job(file)).collect(),
            &mut Summary::default(),
        )
        .await?;
        download::report(
            &results.iter().filter_map(|result| result.clone().err()).collect::<Vec<_>>(),
        )?;
        for (file, fetched) in open.iter_mut().zip(results.into_iter().flatten()) {
            file.settle(fetched.sha256, fetched.size, &request.spec)?;
        }
        files::replace(&std::path::absolute(path)?, &[plan.lock_text()?.as_bytes()])?;
        Ok(plan)
    }

    pub(crate) async fn sample_mirrors(&self) -> Result<Vec<Sample>> {
        let (_scratch, run) = self.run_without_bundle(&Access::default())?;
        Ok(run.resolver.sample_mirrors().await)
    }

    fn network(&self, access: &Access) -> Result<Arc<Network>> {
        let mut mirrors = self.mirrors.clone();
        access.first_choices.iter().rev().for_each(|(tree, url)| mirrors.prefer(tree, url));
        access.channels.iter().for_each(|name| mirrors.add_channel(name));
        let typed: Vec<_> =
            access.first_choices.iter().map(|(_, url)| url).chain(&access.typed).cloned().collect();
        Network::new(&mirrors, &typed, self.connection.clone(), self.reporter.clone()).map(Arc::new)
    }

    /// `scratch` stands in for the cache when there is none to write to.
    fn run(&self, access: &Access, scratch: Option<PathBuf>) -> Result<Run> {
        let network = self.network(access)?;
        let cache = Store::new(self.cache.clone().unwrap_or_default(), false);
        let store = match scratch {
            None => cache,
            Some(scratch) if self.cache.is_none() => Store::new(scratch, true),
            Some(scratch) => {
                self.reporter.note(format!(
                    "The cache `{}` cannot be written to, so nothing is added to it",
                    cache.root().display()
                ));
                Store::new(scratch, true).borrowing_from(cache)
            }
        };
        Ok(Run { resolver: Resolver::new(Arc::clone(&network), store.clone()), network, store })
    }

    fn run_without_bundle(&self, access: &Access) -> Result<(Option<tempfile::TempDir>, Run)> {
        let scratch = (!self.has_writable_cache()).then(tempfile::tempdir).transpose()?;
        let run = self.run(access, scratch.as_ref().map(|folder| folder.path().to_owned()))?;
        // In this order, the run ends before its folder does.
        Ok((scratch, run))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.store.close();
    }
}

impl Run {
    /// The previous lock if it still answers the request, which takes no network; else a new plan.
    async fn plan(
        &self,
        request: &Request,
        previous: Option<&Plan>,
        policy: &Destination,
    ) -> Result<Plan> {
        if policy.locked {
            previous
                .ok_or_else(|| {
                    Error::input("`--locked` was given, and there is no lock")
                        .hint("Run once without `--locked`")
                })?
                .require_locked_for(request)?;
        }
        match previous {
            Some(lock) if (policy.locked || lock.answers(request)) && !policy.upgrade => {
                let mut plan = lock.clone();
                self.revive(&mut plan, &request.access, &policy.folder)?;
                plan.notes.push(
                    "Keeping the locked versions; `--upgrade` looks for newer ones".to_owned(),
                );
                Ok(plan)
            }
            _ => {
                let comparable =
                    previous.filter(|lock| lock.target.is_same_machine(&request.target));
                self.resolver.resolve(request, comparable, policy.upgrade).await
            }
        }
    }

    /// Makes a lock's files fetchable.
    fn revive(&self, plan: &mut Plan, access: &Access, bundle: &Path) -> Result<()> {
        self.resolver.locate(plan);
        for file in plan.files.iter().filter(|file| file.source == Source::Local) {
            for path in access.local_files.iter().filter(|path| path.ends_with(file.filename())) {
                self.store.add(fs_err::File::open(path)?)?;
            }
            if job(file).cached(&self.store).is_none() && !file.path().under(bundle).exists() {
                return Err(Error::input(format!(
                    "{} was a local file when the lock was made, and is not at hand",
                    file.filename
                ))
                .hint("Name the folder that holds it with `--find-links DIR`"));
            }
        }
        Ok(())
    }
}

impl Fetch {
    fn new(
        planned: Result<(Run, Plan)>,
        destination: &Destination,
        scratch: Option<Scratch>,
    ) -> Result<Self> {
        match planned {
            Ok((run, plan)) => Ok(Self { run, plan, destination: destination.clone(), scratch }),
            Err(error) => {
                if let Some(scratch) = scratch {
                    scratch.abandon();
                }
                Err(error)
            }
        }
    }

    /// What [`run`](Self::run) will fetch.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Downloads and verifies the files and writes the bundle. Returns the plan with every digest
    /// known. If the future is dropped, the bytes that have arrived are kept for the next run.
    pub async fn run(self) -> Result<(Plan, Summary)> {
        let Self { run, mut plan, destination, scratch } = self;
        let mut summary = run.resolver.take_summary();
        let early: u64 = summary.mirrors.iter().map(|share| share.bytes).sum();
        bundle::write(&run.network, &run.store, &destination, &mut plan, &mut summary).await?;
        drop((run, scratch));
        blocking(move || Ok(destination.work_folder().tidy()?)).await?;
        // Wheels that came whole while resolving were found in the cache afterwards.
        summary.reused = summary.reused.saturating_sub(early);
        Ok((plan, summary))
    }
}
