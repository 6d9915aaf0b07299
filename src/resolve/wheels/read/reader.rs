//! Gets a file's metadata the cheapest way that works.

use std::collections::HashMap;
use std::io::{BufReader, Cursor};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use uv_normalize::PackageName;

use super::remote_wheel::{Peeked, peek};
use crate::base::sync::{Memo, blocking, lock};
use crate::download::{Fetched, Job, Share, Summary, download, report};
use crate::error::{Error, Result};
use crate::mirror::ask::Wanted;
use crate::mirror::{Fault, Location, Query, ask};
use crate::package::metadata::{METADATA_LIMIT, Metadata};
use crate::package::read_local;
use crate::package::wheel::read_from_wheel;
use crate::plan::{Artifact, job};
use crate::resolve::sizes;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::pages::Pages;
use crate::resolve::wheels::locations;
use crate::store::{Drawer, Store};

/// A package's metadata, or why the package is unusable.
pub type Reading = Result<Arc<Metadata>, String>;

/// A `.metadata` file that this many mirrors lack is not looked for on the rest.
const SIDE_FILE_TRIES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// The file may never be needed, so nothing large is downloaded.
    Guess,
    Need,
}

pub struct Reader {
    pub pages: Arc<Pages>,
    pub summary: Mutex<Summary>,
    /// Files of the bundle that is being updated, by identity.
    pub at_hand: Mutex<HashMap<String, PathBuf>>,
    readings: Memo<String, Reading>,
    sizes: Memo<String, u64>,
    /// Files that may change and have been asked about, with the size that the server gave.
    revalidated: Memo<String, Option<u64>>,
    locations: Mutex<HashMap<String, Vec<Location>>>,
}

impl Reader {
    pub fn new(pages: Arc<Pages>) -> Arc<Self> {
        Arc::new(Self {
            pages,
            summary: Mutex::default(),
            at_hand: Mutex::default(),
            readings: Memo::default(),
            sizes: Memo::default(),
            revalidated: Memo::default(),
            locations: Mutex::default(),
        })
    }

    /// A file with its locations, which remember the addresses that worked.
    pub fn artifact(&self, file: &File) -> Result<Artifact, String> {
        let mut artifact = file.artifact().ok_or("its name is not safe to save")?;
        let mut known = lock(&self.locations);
        artifact.found.locations = known
            .entry(artifact.identity())
            .or_insert_with(|| locations(&self.pages, &artifact))
            .clone();
        Ok(artifact)
    }

    /// Where the bundle that is being updated has a file.
    pub fn in_bundle(&self, file: &Artifact) -> Option<PathBuf> {
        lock(&self.at_hand).get(&file.identity()).cloned()
    }

    /// Downloads files to look inside them. The bytes count toward the run's summary.
    pub async fn download(&self, jobs: Vec<Job>) -> Result<Vec<Result<Fetched>>> {
        let mut summary = Summary::default();
        let results = download(&self.pages.network, &self.pages.store, jobs, &mut summary).await;
        for share in summary.mirrors {
            lock(&self.summary).add(share);
        }
        results
    }

    /// A file's size, from a server if need be.
    pub async fn size(&self, artifact: &Artifact) -> Option<u64> {
        if artifact.may_change() {
            let Pages { network, store, .. } = &*self.pages;
            let ask = async { Ok::<_, Error>(sizes::find(network, store, artifact).await) };
            let size = self.revalidated.get(artifact.identity(), ask).await.ok().flatten();
            return size.or_else(|| self.sizes.peek(&artifact.identity()));
        }
        let ask =
            async { sizes::find(&self.pages.network, &self.pages.store, artifact).await.ok_or(()) };
        self.sizes.get(artifact.identity(), ask).await.ok()
    }

    pub async fn metadata(&self, file: &File, effort: Effort) -> Result<Reading> {
        let artifact = match self.artifact(file) {
            Ok(artifact) => artifact,
            Err(reason) => return Ok(Err(reason)),
        };
        let read = async {
            if let Some(metadata) = self.without_download(file, &artifact).await {
                return Ok(Ok(Arc::new(metadata)));
            }
            if effort == Effort::Guess {
                return Err(Error::network("Not worth a download"));
            }
            self.by_download(file, &artifact).await
        };
        self.readings.get(artifact.identity(), read).await
    }

    async fn without_download(&self, file: &File, artifact: &Artifact) -> Option<Metadata> {
        let at_hand = self.in_bundle(artifact);
        if let Some(path) = at_hand {
            let (artifact, name) = (artifact.clone(), file.name.clone());
            if let Ok(Ok(metadata)) =
                blocking(move || Ok(read_local(&path, &artifact, &name))).await
            {
                return Some(metadata);
            }
        }
        if artifact.may_change() {
            // Asking for the size drops whatever the cache holds of an earlier build.
            self.size(artifact).await;
        }
        file.wheel.as_ref()?;
        let (store, job) = (&self.pages.store, job(artifact));
        let key = job.key().to_string();
        let (owned_store, owned_job, name) = (store.clone(), job.clone(), file.name.clone());
        let cached = blocking(move || Ok(in_cache(&owned_store, &owned_job, &name))).await;
        if let Ok(Some(content)) = cached {
            return Metadata::parse(&content, &file.name).ok();
        }
        let mut locations = artifact.found.locations.clone();
        locations.sort_by_key(|location| (location.is_demoted(), location.host().polite));
        let content = match self.side_file(file, &locations).await {
            Some(content) => content,
            None => self.in_part(file, artifact, &job, &locations).await?,
        };
        let (store, name) = (store.clone(), file.name.clone());
        let keep = move || {
            store.put(Drawer::Metadata, &key, &content);
            Ok(Metadata::parse(&content, &name).ok())
        };
        blocking(keep).await.ok()?
    }

    async fn side_file(&self, file: &File, locations: &[Location]) -> Option<Vec<u8>> {
        let digest = file.link.metadata.as_ref()?;
        let fetch = |location: Location| async move {
            let reply = location.open_beside(&self.pages.network, Query::WHOLE, ".metadata").await;
            // Being refused a side file says nothing about the packages.
            let mut reply = reply.map_err(|fault| {
                if matches!(fault, Fault::Refused(_)) {
                    Fault::Unusable(fault.to_string())
                } else {
                    fault
                }
            })?;
            let content = reply.bytes(METADATA_LIMIT, &location.host().files).await?;
            let is_right = digest.as_ref().is_none_or(|digest| digest.matches(&content))
                && Metadata::parse(&content, &file.name).is_ok();
            if is_right {
                Ok(content)
            } else {
                Err(Fault::Corrupt("a wrong `.metadata` file".into()))
            }
        };
        ask::first(&locations[..locations.len().min(SIDE_FILE_TRIES)], Wanted::Bytes, fetch)
            .await
            .ok()
    }

    /// Reads a small wheel whole, into the cache, and a larger one by Range.
    async fn in_part(
        &self,
        file: &File,
        artifact: &Artifact,
        job: &Job,
        locations: &[Location],
    ) -> Option<Vec<u8>> {
        let read = |location: Location| async move {
            match peek(&self.pages.network, &location, &file.name, artifact.size).await? {
                Peeked::Part { metadata, size } => Ok((metadata, size)),
                Peeked::Whole(wheel) => {
                    let size = wheel.len() as u64;
                    let (store, job, name) =
                        (self.pages.store.clone(), job.clone(), file.name.clone());
                    let adopted = blocking(move || Ok(adopt(&store, &job, &name, &wheel))).await;
                    let metadata =
                        adopted.map_err(|error| Fault::Unusable(error.to_string()))??;
                    let share = Share {
                        name: location.host().name.clone(),
                        bytes: size,
                        ..Share::default()
                    };
                    lock(&self.summary).add(share);
                    Ok((metadata, size))
                }
            }
        };
        let (metadata, size) = ask::first(locations, Wanted::Bytes, read).await.ok()?;
        self.sizes.offer(artifact.identity(), size);
        Some(metadata)
    }

    async fn by_download(&self, file: &File, artifact: &Artifact) -> Result<Reading> {
        let Pages { network, store, .. } = &*self.pages;
        let mut job = job(artifact);
        job.size = self.size(artifact).await;
        if job.cached(store).is_none() {
            network
                .reporter
                .detail(format!("Downloading {} to read what it needs", artifact.filename));
        }
        let fetched = self.download(vec![job]).await?.remove(0);
        if let Err(error) = &fetched {
            report(std::slice::from_ref(error))?;
        }
        let path = store.file(fetched?.sha256);
        let (artifact, name) = (artifact.clone(), file.name.clone());
        blocking(move || Ok(read_local(&path, &artifact, &name).map(Arc::new))).await
    }
}

/// A wheel's METADATA, as it was saved or from the cached wheel.
fn in_cache(store: &Store, job: &Job, name: &PackageName) -> Option<Vec<u8>> {
    if let Some(saved) = store.get(Drawer::Metadata, &job.key().to_string()) {
        return Some(saved);
    }
    let wheel = fs_err::File::open(store.file(job.cached(store)?.sha256)).ok()?;
    read_from_wheel(BufReader::new(wheel), name).ok()
}

/// Checks a wheel that came whole and keeps it. Returns its METADATA.
fn adopt(store: &Store, job: &Job, name: &PackageName, wheel: &[u8]) -> Result<Vec<u8>, Fault> {
    if !job.admits(wheel) {
        return Err(Fault::Corrupt("the digest differs".into()));
    }
    let metadata = read_from_wheel(Cursor::new(wheel), name).map_err(Fault::Corrupt)?;
    job.adopt(store, wheel);
    Ok(metadata)
}
