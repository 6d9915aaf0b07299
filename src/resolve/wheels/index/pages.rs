//! Asking one mirror what files a project has.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Semaphore;
use url::Url;
use uv_normalize::PackageName;

use super::file::File;
use super::listing::Link;
use super::page::Page;
use super::torch_folder::TorchFolder;
use crate::base::address::Address;
use crate::base::sync::{Memo, blocking};
use crate::base::text::{MIB, read_limited};
use crate::mirror::{Endpoint, Fault, Layout, Network, Query, Reply, child};
use crate::plan::Source;
use crate::request::Likeness;
use crate::store::{Drawer, Store};

const PAGE_LIMIT: u64 = 128 * MIB;
/// Every link stays in memory for the run, so the pages together have a limit too.
const MOST_LINKS: usize = 4_000_000;
/// Parsing takes several times a page's size.
const PARSED_AT_ONCE: usize = 2;
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

/// Every page that a run has read. Each is fetched once, and saved for `--offline`.
pub struct Pages {
    pub network: Arc<Network>,
    pub store: Store,
    read: Memo<Url, Arc<Page>>,
    parsers: Semaphore,
    links_read: AtomicUsize,
}

impl Pages {
    pub fn new(network: Arc<Network>, store: Store) -> Arc<Self> {
        Arc::new(Self {
            network,
            store,
            read: Memo::default(),
            parsers: Semaphore::new(PARSED_AT_ONCE),
            links_read: AtomicUsize::new(0),
        })
    }

    /// A project's files on a mirror of `source`, which is PyPI, an index or a page of links.
    pub async fn project(
        &self,
        endpoint: &Arc<Endpoint>,
        source: &Source,
        name: &PackageName,
    ) -> Result<Vec<File>, Fault> {
        let url = match source {
            Source::Links { .. } => endpoint.base.clone(),
            _ => child(&endpoint.base, &format!("{name}/")),
        };
        let is_bucket = *source != Source::Pypi && Likeness::of(&endpoint.base) == Likeness::Likely;
        let page = self.page(endpoint, url, is_bucket).await?;
        let files: Vec<_> = page
            .links
            .iter()
            .filter_map(|link| File::new(name, link, source.clone(), Some(endpoint)))
            .collect();
        if files.is_empty() {
            return Err(page.why_without(name, matches!(source, Source::Index { .. })));
        }
        Ok(files)
    }

    /// A project's files in one variant's folder, from the first of the mirror's listings that has any.
    pub async fn torch(
        &self,
        endpoint: &Arc<Endpoint>,
        folder: &TorchFolder,
        name: &PackageName,
    ) -> Result<Vec<File>, Fault> {
        let project_page = (endpoint.layout == Layout::Index).then(|| format!("{folder}/{name}/"));
        let flat_pages =
            [format!("{folder}/torch_stable.html"), format!("{folder}/"), folder.legacy_page()];
        let mut paths: Vec<String> = project_page.into_iter().chain(flat_pages).collect();
        if endpoint.layout == Layout::Flat {
            paths.swap(0, 1);
        }
        let mut refusal = None;
        for (index, path) in paths.iter().enumerate() {
            let page = match self.page(endpoint, child(&endpoint.base, path), true).await {
                Ok(page) if page.links.is_empty() && page.is_login() => {
                    return Err(page.why_without(name, false));
                }
                Ok(page) => page,
                // Servers forbid folder listings and fail on paths that they lack in many ways.
                Err(fault @ (Fault::Refused(403) | Fault::Unusable(_)))
                    if index == 0 || refusal.is_none() =>
                {
                    refusal = refusal.or((index == 0).then_some(fault));
                    continue;
                }
                Err(fault) => return Err(refusal.unwrap_or(fault)),
            };
            let in_folder = |link: &Link, folder: &TorchFolder| {
                let mut source =
                    Source::Torch { path: folder.path_of(link.address.exposed(), &endpoint.base)? };
                if !self.network.routes(&link.address).is_empty() {
                    source = Source::Url { url: link.address.public() };
                }
                File::new(name, link, source, Some(endpoint))
                    .filter(|file| folder.holds(name, file))
            };
            let shared = folder.shared_for(name);
            let serves =
                |link: &Link| in_folder(link, folder).or_else(|| in_folder(link, shared.as_ref()?));
            let files: Vec<_> = page.links.iter().filter_map(serves).collect();
            if !files.is_empty() {
                return Ok(files);
            }
        }
        Err(refusal.unwrap_or(Fault::Absent))
    }

    async fn page(&self, endpoint: &Endpoint, url: Url, bucket: bool) -> Result<Arc<Page>, Fault> {
        let load = async {
            let page = if self.network.connection.offline {
                let (store, url) = (self.store.clone(), url.clone());
                self.parse(move || saved(&store, &url)).await?
            } else {
                self.fetch(endpoint, url.clone(), bucket).await?
            };
            if self.links_read.fetch_add(page.links.len(), Ordering::Relaxed) + page.links.len()
                > MOST_LINKS
            {
                return Err(Fault::Unusable(format!(
                    "pages that together list more than {MOST_LINKS} files"
                )));
            }
            Ok(Arc::new(page))
        };
        self.read.get(url.clone(), load).await
    }

    async fn fetch(&self, endpoint: &Endpoint, url: Url, bucket: bool) -> Result<Page, Fault> {
        let query = Query { accept: Some(ACCEPT), bucket, ..Query::WHOLE };
        let mut reply = match self.network.send(&endpoint.host, &Address::from(&url), query).await {
            Err(Fault::Absent) => None,
            other => Some(other?),
        };
        let (mut base, mut body, mut is_gzip) = (Address::from(&url), Vec::new(), false);
        if let Some(reply) = &mut reply {
            body = reply.bytes(PAGE_LIMIT, &endpoint.health).await?;
            (base, is_gzip) = (reply.address().without_login(), reply.is_gzip());
        }
        // The page's share of memory is held until it is parsed, and its connection is not.
        let _share = reply.map(Reply::into_share);
        let (store, is_secret) = (self.store.clone(), self.network.has_credentials_for(&url));
        self.parse(move || {
            if is_gzip {
                let expanded =
                    read_limited(flate2::read::MultiGzDecoder::new(&body[..]), PAGE_LIMIT);
                body = expanded.map_err(|error| Fault::Unusable(error.to_string()))?;
            }
            let page = Page::parse(&url, &base, &body)?;
            // A page behind a password may repeat it in its links.
            let has_secret = is_secret
                || base.has_secret()
                || page.links.iter().any(|link| link.address.has_secret());
            if !has_secret && !page.is_login() {
                store.put(
                    Drawer::Pages,
                    url.as_str(),
                    &[base.exposed().as_str().as_bytes(), b"\n", &body].concat(),
                );
            }
            Ok(page)
        })
        .await
    }

    async fn parse(
        &self,
        work: impl FnOnce() -> Result<Page, Fault> + Send + 'static,
    ) -> Result<Page, Fault> {
        let _turn = self.parsers.acquire().await;
        blocking(move || Ok(work())).await.map_err(|error| Fault::Unusable(error.to_string()))?
    }
}

fn saved(store: &Store, url: &Url) -> Result<Page, Fault> {
    let entry = store.get(Drawer::Pages, url.as_str()).ok_or(Fault::Offline)?;
    let end = entry.iter().position(|byte| *byte == b'\n').ok_or(Fault::Offline)?;
    let base: Url = String::from_utf8_lossy(&entry[..end]).parse().map_err(|_| Fault::Offline)?;
    Page::parse(url, &base.into(), &entry[end + 1..])
}
