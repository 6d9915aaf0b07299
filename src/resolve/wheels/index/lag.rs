//! What a run knows of which mirrors of PyPI lag.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use url::Url;
use uv_normalize::PackageName;

use crate::base::sync::{Memo, lock};
use crate::mirror::Endpoint;

const PAGES_COMPARED: usize = 3;

/// Each mirror is known by its address.
#[derive(Default)]
pub struct Freshness {
    samples: Mutex<HashMap<Url, Vec<PackageName>>>,
    /// Whether the mirror lacks a file of that project.
    pub comparisons: Memo<(Url, PackageName), bool>,
    pub lagging: Mutex<HashSet<Url>>,
}

impl Freshness {
    /// The projects that a mirror is judged by, now that it has answered for one more.
    pub fn samples_with(&self, mirror: &Endpoint, name: &PackageName) -> Vec<PackageName> {
        let mut samples = lock(&self.samples);
        let names = samples.entry(mirror.base.clone()).or_default();
        if names.len() < PAGES_COMPARED && !names.contains(name) {
            names.push(name.clone());
        }
        names.clone()
    }

    pub fn fresh_among(&self, mirrors: &[Arc<Endpoint>]) -> Vec<Arc<Endpoint>> {
        let lagging = lock(&self.lagging);
        let fresh = mirrors
            .iter()
            .filter(|mirror| !lagging.contains(&mirror.base));
        fresh.cloned().collect()
    }
}
