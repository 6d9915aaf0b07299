//! Sizes that no listing states.

use super::job;
use crate::mirror::ask::{self, Wanted};
use crate::mirror::{Fault, Location, Network, Query};
use crate::plan::Artifact;
use crate::store::Store;

pub async fn find(network: &Network, store: &Store, artifact: &Artifact) -> Option<u64> {
    // The size is what shows that the file behind a bare address has changed.
    let cached =
        job(artifact).cached(store).filter(|_| !artifact.may_change()).map(|cached| cached.size);
    if let Some(size) = artifact.size.or(cached) {
        return Some(size);
    }
    let mut locations = artifact.locations.clone();
    locations.sort_by_key(|location| location.host().polite);
    let head = |location: Location| async move {
        // Some servers fail HEAD and nothing else, so a failure here is not held against them.
        let reply = location.open(network, Query { head: true, ..Query::default() }).await;
        let reply = reply.map_err(|fault| {
            if matches!(fault, Fault::Unreachable(_)) {
                fault
            } else {
                Fault::Unusable(fault.to_string())
            }
        })?;
        reply
            .length()
            .filter(|size| (1..1 << 50).contains(size) && !reply.claims_html())
            .ok_or_else(|| Fault::Unusable("no size".into()))
    };
    ask::first(&locations, Wanted::Bytes, head).await.ok()
}
