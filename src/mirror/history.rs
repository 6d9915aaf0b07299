//! What a job's earlier requests found out about the mirrors, so that a dead one is found once.
//!
//! A mirror that was late or failing starts the next request demoted: it is asked last and is not
//! waited for. It is never written off on that evidence, since the link may have been down, or the
//! next request may need something that only this mirror has.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use url::Url;

use super::host::Endpoint;
use crate::base::sync::lock;

/// The latest endpoint at each address.
#[derive(Default)]
pub struct History(Mutex<HashMap<Url, Arc<Endpoint>>>);

impl History {
    /// Passes on to a new endpoint what is held against the last one at its address.
    pub(super) fn continue_with(&self, endpoint: &Arc<Endpoint>) {
        let earlier = lock(&self.0).insert(endpoint.base.clone(), Arc::clone(endpoint));
        let Some(earlier) = earlier else { return };
        if earlier.health.is_demoted() {
            endpoint.health.set_late(true);
        }
        if earlier.host.files.is_demoted() {
            endpoint.host.files.set_late(true);
        }
    }
}
