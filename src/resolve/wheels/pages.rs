//! Asking one mirror what files a project has.

use std::sync::Arc;

use url::Url;
use uv_normalize::PackageName;

use super::file::File;
use super::listing::{self, Link};
use super::torch_folder::TorchFolder;
use crate::address;
use crate::mirror::{Endpoint, Fault, Layout, Network, Query, child};
use crate::plan::Source;
use crate::store::{Drawer, Store};
use crate::sync::Memo;
use crate::text::MIB;

const PAGE_LIMIT: u64 = 128 * MIB;
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

/// Every page that a run has read. Each is fetched once, and saved for `--offline`.
pub struct Pages {
    pub network: Arc<Network>,
    pub store: Store,
    read: Memo<Url, Arc<Vec<Link>>>,
}

impl Pages {
    pub fn new(network: Arc<Network>, store: Store) -> Arc<Self> {
        Arc::new(Self { network, store, read: Memo::default() })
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
        let links = self.links(endpoint, url, false).await?;
        let files: Vec<_> = links
            .iter()
            .filter_map(|link| File::new(name, link, source.clone(), Some(endpoint)))
            .collect();
        if files.is_empty() { Err(Fault::Absent) } else { Ok(files) }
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
            let links = match self.links(endpoint, child(&endpoint.base, path), true).await {
                Ok(links) => links,
                // Servers forbid folder listings and fail on paths that they lack in many ways.
                Err(fault @ (Fault::Refused(403) | Fault::Unusable(_)))
                    if index == 0 || refusal.is_none() =>
                {
                    refusal = refusal.or((index == 0).then_some(fault));
                    continue;
                }
                Err(fault) => return Err(refusal.unwrap_or(fault)),
            };
            let in_folder = |link: &Link| {
                let source = Source::Torch { path: folder.path_of(&link.url, &endpoint.base)? };
                File::new(name, link, source, Some(endpoint))
                    .filter(|file| folder.holds(name, file))
            };
            let files: Vec<_> = links.iter().filter_map(in_folder).collect();
            if !files.is_empty() {
                return Ok(files);
            }
        }
        Err(refusal.unwrap_or(Fault::Absent))
    }

    /// A page's links. An absent page has none.
    async fn links(
        &self,
        endpoint: &Endpoint,
        url: Url,
        bucket: bool,
    ) -> Result<Arc<Vec<Link>>, Fault> {
        let load = async {
            let (base, body) = if self.network.connection.offline {
                self.saved(&url)?
            } else {
                self.fetch(endpoint, &url, bucket).await?
            };
            let links = listing::parse(&body, &base).map_err(Fault::Unusable)?;
            // A page behind a password may repeat it in its links.
            if !self.network.connection.offline && !self.network.has_credentials_for(&url) {
                self.store.put(
                    Drawer::Pages,
                    url.as_str(),
                    &[base.as_str().as_bytes(), b"\n", &body].concat(),
                );
            }
            Ok(Arc::new(links))
        };
        self.read.get(url.clone(), load).await
    }

    async fn fetch(
        &self,
        endpoint: &Endpoint,
        url: &Url,
        bucket: bool,
    ) -> Result<(Url, Vec<u8>), Fault> {
        let query = Query { accept: Some(ACCEPT), bucket, ..Query::default() };
        match self.network.send(&endpoint.host, url, query).await {
            Ok(reply) => {
                Ok((address::public(reply.url()), reply.page(PAGE_LIMIT, &endpoint.health).await?))
            }
            Err(Fault::Absent) => Ok((url.clone(), Vec::new())),
            Err(fault) => Err(fault),
        }
    }

    fn saved(&self, url: &Url) -> Result<(Url, Vec<u8>), Fault> {
        let read = || {
            let entry = self.store.get(Drawer::Pages, url.as_str())?;
            let (base, body) = entry.split_at(entry.iter().position(|byte| *byte == b'\n')?);
            Some((str::from_utf8(base).ok()?.parse().ok()?, body[1..].to_vec()))
        };
        read().ok_or(Fault::Offline)
    }
}
