//! What a job has learnt of its mirrors. All of its requests share it, so a dead mirror is found
//! once, and a polite one's limits hold across them.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use url::Url;

use super::host::{Endpoint, Host};
use super::list::Mirror;
use super::tree::Tree;
use crate::base::address::Address;
use crate::base::sync::lock;

#[derive(Default)]
pub struct Servers(Mutex<HashMap<Identity, Server>>);

/// A mirror's name and the hosts in its addresses. A request may bring a mirror of its own, whose
/// name alone could be that of a listed one.
type Identity = (String, BTreeSet<String>);

struct Server {
    host: Arc<Host>,
    endpoints: HashMap<(Tree, Url), Arc<Endpoint>>,
}

impl Servers {
    /// The endpoint for each of a mirror's trees.
    pub(super) fn endpoints_of(&self, mirror: &Mirror) -> Vec<(Tree, Arc<Endpoint>)> {
        let identity = (
            mirror.name.clone(),
            mirror.trees.values().map(Address::authority).collect(),
        );
        let mut servers = lock(&self.0);
        let server = servers.entry(identity).or_insert_with(|| Server {
            host: Arc::new(Host::new(mirror)),
            endpoints: HashMap::new(),
        });
        let mut endpoints = Vec::new();
        for (tree, address) in &mirror.trees {
            let endpoint = server
                .endpoints
                .entry((tree.clone(), address.public()))
                .or_insert_with(|| Endpoint::new(&server.host, address.public(), mirror.layout));
            endpoints.push((tree.clone(), Arc::clone(endpoint)));
        }
        endpoints
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}
