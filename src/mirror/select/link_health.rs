//! The mirrors as evidence of whether the link is up.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use tokio::time::Instant;

use crate::mirror::http::host::Endpoint;
use crate::mirror::http::network::Network;
use crate::mirror::http::query::Query;

#[derive(Clone, Copy)]
pub struct LinkHealth<'a>(pub &'a Network);

impl LinkHealth<'_> {
    /// Whether a mirror answers at all, with any status.
    pub async fn probe(&self, mirror: &Endpoint) -> bool {
        let mut url = mirror.base.clone();
        url.set_path("/robots.txt");
        url.set_query(None);
        let query = Query {
            is_urgent: true,
            ..Query::HEAD
        };
        self.0
            .exchange(&mirror.host, &url.into(), query)
            .await
            .is_ok()
    }

    pub fn has_any_answered(&self) -> bool {
        let mut all = self.0.all_endpoints().into_iter();
        all.any(|endpoint| endpoint.host.pace.last_reply().is_some())
    }

    /// The mirrors that can show the link to be up, the last to answer first: all that have
    /// answered, and those that could take their place.
    pub fn list(&self) -> Vec<Arc<Endpoint>> {
        let mut mirrors = Vec::new();
        for endpoints in self.0.mirrors_by_tree() {
            if endpoints.iter().any(|one| one.health.was_asked()) {
                mirrors.extend(endpoints.iter().cloned());
            }
        }
        let has_answered = |one: &Arc<Endpoint>| one.host.pace.last_reply().is_some();
        mirrors.extend(self.0.all_endpoints().into_iter().filter(has_answered));
        let mut names = HashSet::new();
        mirrors.retain(|one| names.insert(one.host.name.clone()));
        mirrors.sort_by_cached_key(|one| Reverse(one.host.pace.last_reply()));
        mirrors
    }

    pub fn forgive_since(&self, outage: Instant) {
        for endpoint in self.0.all_endpoints() {
            endpoint.health.forgive_since(outage);
            endpoint.host.files.forgive_since(outage);
        }
    }
}
