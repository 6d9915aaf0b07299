//! Turns a request into a plan.

mod job;
mod sample;
mod sizes;
mod wheels;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;

pub use self::job::job;
pub use self::sample::Sample;
use self::wheels::{Pages, Reader};
use crate::download::Summary;
use crate::error::Result;
use crate::mirror::ask::{self, PROMPT};
use crate::mirror::{Location, Network};
use crate::plan::{Artifact, Plan};
use crate::request::Request;
use crate::store::Store;
use crate::sync::lock;

/// Resolves requests, and finds a plan's files on the mirrors.
pub struct Resolver {
    reader: Arc<Reader>,
}

impl Resolver {
    pub fn new(network: Arc<Network>, store: Store) -> Self {
        Self { reader: Reader::new(Pages::new(network, store)) }
    }

    /// `previous` is a lock whose versions are kept where they still fit, unless `upgrade`.
    pub async fn resolve(
        &self,
        request: &Request,
        previous: Option<&Plan>,
        upgrade: bool,
    ) -> Result<Plan> {
        let Request { spec, target, .. } = request;
        if spec.torch.is_some() && spec.variant.is_none() {
            return Err(wheels::variant_needed("torch"));
        }
        let variant = spec.variant;
        let resolver = wheels::Resolver {
            reader: &self.reader,
            request,
            variant,
            previous,
            upgrade,
            provided: BTreeMap::new(),
        };
        let wheels::Resolved { files, requires_python, notes } = resolver.resolve().await?;
        let mut notes =
            [request.notes.clone(), notes, self.reader.pages.network.troubles()].concat();
        let unvouched = files.iter().filter(|file| file.vouched_by.is_none());
        notes.extend(unvouched.map(|file| format!("{} is unvouched: no digest is published for it, so it comes from one host and only its archive is checked", file.filename)));
        let mut plan = Plan {
            spec: spec.clone(),
            target: target.clone(),
            variant,
            requires_python,
            files,
            notes,
            is_locked: false,
        };
        plan.sort();
        Ok(plan)
    }

    /// Lets metadata be read from a bundle's files instead of from the mirrors.
    pub fn reuse_bundle(&self, lock_of_bundle: &Plan, folder: &Path) {
        let files =
            lock_of_bundle.files.iter().map(|file| (file.identity(), file.path().under(folder)));
        lock(&self.reader.at_hand).extend(files);
    }

    /// Gives a lock's files their locations. This makes no request.
    pub fn locate(&self, plan: &mut Plan) {
        for file in plan.files.iter_mut().filter(|file| file.locations.is_empty()) {
            file.locations = self.reader.pages.locations(file);
        }
    }

    /// Looks up the addresses that are otherwise found only when a mirror is used.
    pub async fn find_urls(&self, plan: &Plan) {
        let find = |file: &Artifact| {
            let worth_asking: Vec<_> = file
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

/// What keeps a plan's files, as they are on disk, from being a complete set for its target.
pub fn audit(plan: &Plan, path_of: impl Fn(&Artifact) -> PathBuf) -> Result<Vec<String>> {
    wheels::audit(plan, &BTreeMap::new(), path_of)
}
