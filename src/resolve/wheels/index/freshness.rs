//! Keeps a mirror of PyPI that lags from choosing versions.
//!
//! Lookups spread to a later mirror while an earlier one is busy. The first few projects that it
//! answers for are asked of the earlier one too, and all its answers wait for that comparison.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use futures::future::join_all;
use uv_normalize::PackageName;

use super::catalog::Catalog;
use super::pages::Found;
use crate::base::sync::lock;
use crate::mirror::Wanted;
use crate::mirror::ask::{self, PROMPT};
use crate::mirror::{Endpoint, Failures};
use crate::plan::Source;

impl Catalog {
    /// A mirror that lags is asked only when no other gives the project.
    pub(super) async fn on_fresh_mirror(
        &self,
        mirrors: &[Arc<Endpoint>],
        name: &PackageName,
        wanted: Wanted,
    ) -> Result<Found, Failures> {
        let freshness = &self.pages.freshness;
        let list = |mirror| async move { self.pages.project(&mirror, &Source::Pypi, name).await };
        loop {
            let fresh = freshness.fresh_among(mirrors);
            let found = self.gather(&fresh, name, wanted, list).await;
            let files = found.as_ref().map_or(&[][..], |found| &found.files);
            let Some(lister) = files.first().and_then(|file| file.listed_by.as_ref()) else {
                if fresh.len() == mirrors.len() {
                    return found;
                }
                return self.gather(mirrors, name, wanted, list).await;
            };
            if !self.lags(lister, &fresh, name).await {
                return found;
            }
            if lock(&freshness.lagging).insert(lister.base.clone()) {
                let note = format!(
                    "Mirror {} lags, so others list the versions",
                    lister.host.name
                );
                self.pages.network.reporter.detail(note);
            }
        }
    }

    async fn lags(
        &self,
        mirror: &Arc<Endpoint>,
        all: &[Arc<Endpoint>],
        name: &PackageName,
    ) -> bool {
        let mut earlier = all.iter().take_while(|other| !Arc::ptr_eq(other, mirror));
        let Some(first) = earlier.find(|other| !other.health.is_demoted()) else {
            return false;
        };
        let freshness = &self.pages.freshness;
        let compare = async |name: PackageName| {
            let comparison =
                async { Ok::<_, Infallible>(self.lacks_files(mirror, first, &name).await) };
            let key = (mirror.base.clone(), name.clone());
            freshness.comparisons.get(key, comparison).await
        };
        let samples = freshness.samples_with(mirror, name);
        join_all(samples.into_iter().map(compare))
            .await
            .contains(&Ok(true))
    }

    /// Silence from the other is no evidence.
    async fn lacks_files(
        &self,
        mirror: &Arc<Endpoint>,
        other: &Arc<Endpoint>,
        name: &PackageName,
    ) -> bool {
        let list = |mirror| async move { self.pages.project(&mirror, &Source::Pypi, name).await };
        let both = [Arc::clone(mirror), Arc::clone(other)];
        let [Ok(ours), Ok(theirs)] = &ask::each(&self.pages.network, &both, PROMPT, list).await[..]
        else {
            return false;
        };
        // A mirror may keep old releases that PyPI has deleted, so only the newest tells.
        let names: HashSet<_> = ours.iter().map(|file| &file.link.filename).collect();
        let newest = ours.iter().map(|file| &file.version).max();
        (theirs.iter())
            .any(|file| Some(&file.version) >= newest && !names.contains(&file.link.filename))
    }
}
