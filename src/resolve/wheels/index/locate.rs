//! Where the mirrors keep a wheel or sdist, and whose word its digest rests on.

use std::sync::Arc;

use futures::FutureExt;
use url::Url;
use uv_normalize::PackageName;

use super::file::File;
use super::pages::Pages;
use super::torch_folder::TorchFolder;
use crate::base::address;
use crate::base::address::Address;
use crate::compat::releases::RELEASES;
use crate::mirror::ask::PROMPT;
use crate::mirror::{Endpoint, Fault, Location, Tree, ask, child};
use crate::plan::{Artifact, Source};
use crate::target::{Platform, Variant};

impl Pages {
    /// One location for each mirror of the file's source. This makes no request.
    pub fn locations(self: &Arc<Self>, artifact: &Artifact) -> Vec<Location> {
        let on_page = |endpoint: &Arc<Endpoint>| {
            let mut wanted = artifact.clone();
            wanted.found.locations.clear();
            let shared = Arc::new((Arc::clone(self), Arc::clone(endpoint), wanted));
            Location::lazy(endpoint, move || {
                let shared = Arc::clone(&shared);
                async move { shared.0.urls_on_page(&shared.1, &shared.2).await }.boxed()
            })
        };
        artifact.source.locations(&self.network, artifact, on_page)
    }

    async fn urls_on_page(
        &self,
        endpoint: &Arc<Endpoint>,
        artifact: &Artifact,
    ) -> Result<Vec<Address>, Fault> {
        let link = self.listed(endpoint, artifact, None).await?.link;
        if let Some((theirs, ours)) =
            link.sha256.zip(artifact.sha256).filter(|(theirs, ours)| theirs != ours)
        {
            return Err(Fault::Corrupt(format!(
                "it lists SHA-256 {theirs}, not the expected {ours}"
            )));
        }
        if link.address.origin() == endpoint.base.origin() {
            // A proxy that adds a prefix may leave links that start at the host's root.
            let is_outside = endpoint
                .base
                .join("..")
                .is_ok_and(|parent| !link.address.exposed().path().starts_with(parent.path()));
            let beside = beside_index(&endpoint.base, &link.address).filter(|_| is_outside);
            return Ok([link.address].into_iter().chain(beside).collect());
        }
        if endpoint.host.origin {
            return Ok(vec![link.address]);
        }
        // The other host may be the very one that this mirror is meant to replace.
        let mut same_path = endpoint.base.clone();
        same_path.set_path(link.address.exposed().path());
        let mut urls: Vec<_> = beside_index(&endpoint.base, &link.address)
            .into_iter()
            .chain([same_path.into(), link.address])
            .collect();
        urls.dedup();
        Ok(urls)
    }

    /// A recent file that nearly every mirror of the tree has. A mirror of a few projects may have none.
    pub async fn sample_file(
        self: &Arc<Self>,
        tree: &Tree,
        endpoint: &Arc<Endpoint>,
    ) -> Result<Option<Location>, Fault> {
        let variants = RELEASES
            .iter()
            .rev()
            .flat_map(|release| release.variants(Platform::Linux))
            .map(|(variant, _)| variant);
        let folders: Vec<_> = [Variant::Cpu]
            .into_iter()
            .chain(variants.filter(|variant| variant.cuda().is_some()).take(1))
            .collect();
        for (project, variant) in ["pip", "numpy"].into_iter().zip(folders) {
            let name = if *tree == Tree::Torch { "torch" } else { project }
                .parse()
                .map_err(|_| Fault::Absent)?;
            let listed = match tree {
                Tree::Torch => {
                    self.torch(endpoint, &TorchFolder { shelf: None, variant }, &name).await
                }
                _ => self.project(endpoint, &Source::Pypi, &name).await,
            };
            let files = match listed {
                Err(Fault::Absent) => continue,
                other => other?,
            };
            let newest = files.iter().max_by_key(|file| &file.version).and_then(File::artifact);
            let locations = newest.map(|artifact| self.locations(&artifact)).unwrap_or_default();
            return Ok(locations
                .into_iter()
                .find(|location| Arc::ptr_eq(location.host(), &endpoint.host)));
        }
        Ok(None)
    }

    /// One mirror's entry for a file.
    async fn listed(
        &self,
        endpoint: &Arc<Endpoint>,
        artifact: &Artifact,
        folder: Option<TorchFolder>,
    ) -> Result<File, Fault> {
        let name: PackageName = artifact.name().parse().map_err(|_| Fault::Absent)?;
        let files = match folder.filter(|_| matches!(artifact.source, Source::Torch { .. })) {
            Some(folder) => self.torch(endpoint, &folder, &name).await?,
            None => self.project(endpoint, &artifact.source, &name).await?,
        };
        files
            .into_iter()
            .find(|file| file.link.filename == artifact.filename && file.source == artifact.source)
            .ok_or(Fault::Absent)
    }

    /// Takes the digest from an origin that answers promptly, else from the first mirror that has one.
    /// Returns a note if that overrules the page that the file was found on.
    pub async fn vouch(
        self: &Arc<Self>,
        file: &File,
        artifact: &mut Artifact,
        folder: Option<TorchFolder>,
    ) -> Option<String> {
        let lister = file.listed_by.as_ref()?;
        if (lister.host.origin && artifact.sha256.is_some())
            || matches!(artifact.source, Source::Url { .. })
        {
            return None;
        }
        let mut others = artifact.source.mirrors(&self.network);
        others.retain(|other| {
            !Arc::ptr_eq(other, lister)
                && !other.health.is_demoted()
                && (other.host.origin || artifact.sha256.is_none())
        });
        others.sort_by_key(|other| !other.host.origin);
        let wanted = &*artifact;
        let answers =
            ask::each(
                &others,
                PROMPT,
                |other| async move { self.listed(&other, wanted, folder).await },
            )
            .await;
        let answers: Vec<File> = answers.into_iter().flatten().collect();
        let Some((digest, by)) =
            answers.iter().find_map(|file| Some((file.link.sha256?, file.listed_by.as_ref()?)))
        else {
            let other = answers
                .iter()
                .find(|file| file.link.checksum.is_some() && !artifact.has_digest())?;
            artifact.found.checksum.clone_from(&other.link.checksum);
            artifact.found.vouched_by = Some(other.listed_by.as_ref()?.host.name.clone());
            return None;
        };
        let overruled = artifact.sha256.replace(digest).is_some_and(|before| before != digest);
        artifact.found.vouched_by = Some(by.host.name.clone());
        if !overruled {
            return None;
        }
        (artifact.size, artifact.found.locations) = (None, self.locations(artifact));
        Some(format!(
            "{} lists another SHA-256 for {} than {} does; the origin's is used",
            lister.host.name, artifact.filename, by.host.name
        ))
    }
}

/// Mirrors of PyPI keep `packages/` beside `simple/`, with the same paths below it.
fn beside_index(index: &Url, link: &Address) -> Option<Address> {
    let (_, below) = link.exposed().path().split_once("/packages/")?;
    Some(child(&index.join("../packages").ok()?, &address::decode(below)).into())
}
