//! What a job's earlier requests found out about the mirrors, so that a dead one is found once.
//!
//! A mirror that was late or failing starts the next request demoted: it is asked last and is not
//! waited for. It is never written off on that evidence, since the link may have been down, or the
//! next request may need something that only this mirror has.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use url::Url;

use super::host::{Endpoint, Host};
use super::link::Link;
use super::pace::Pace;
use crate::base::sync::lock;
use crate::mirror::config::entry::Mirror;

pub struct History {
    pub(in crate::mirror) link: Arc<Link>,
    /// The latest endpoint at each address.
    endpoints: Mutex<HashMap<Url, Arc<Endpoint>>>,
    /// By a mirror's name and number of connections.
    paces: Mutex<HashMap<(String, usize), Arc<Pace>>>,
}

impl History {
    pub fn new(rate_limit: Option<u64>) -> Self {
        Self {
            link: Arc::new(Link::new(rate_limit)),
            endpoints: Mutex::default(),
            paces: Mutex::default(),
        }
    }

    /// A mirror's limits hold across the requests.
    pub(super) fn host_for(&self, mirror: &Mirror) -> Arc<Host> {
        Arc::new(Host::new(mirror, |connections| {
            let mut paces = lock(&self.paces);
            let pace = paces.entry((mirror.name.clone(), connections));
            Arc::clone(pace.or_insert_with(|| Pace::new(connections, mirror.polite)))
        }))
    }

    /// Passes on to a new endpoint what is held against the last one at its address.
    pub(in crate::mirror) fn continue_with(&self, endpoint: &Arc<Endpoint>) {
        let earlier = lock(&self.endpoints).insert(endpoint.base.clone(), Arc::clone(endpoint));
        let Some(earlier) = earlier else { return };
        if earlier.health.is_demoted() {
            endpoint.health.set_late(true);
        }
        if earlier.host.files.is_demoted() {
            endpoint.host.files.set_late(true);
        }
    }
}
