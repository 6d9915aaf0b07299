//! What can be asked: a mirror's copy of a tree for a page, and a location for a file's bytes.

use std::sync::Arc;

use tokio::time::Instant;

use crate::mirror::http::host::{Endpoint, Health, Host};
use crate::mirror::http::location::Location;

pub trait RequestTarget: Clone + Send + Sync {
    fn host(&self) -> &Host;
    fn health(&self) -> &Health;
    fn is_demoted(&self) -> bool;
    fn last_heard(&self) -> Option<Instant>;

    /// A request to a polite mirror may be waiting behind lookups of any kind.
    fn last_sign_of_work(&self) -> Option<Instant> {
        let host = self.host();
        if host.polite {
            self.last_heard().max(host.pace.last_lookup())
        } else {
            self.last_heard()
        }
    }
}

impl RequestTarget for Arc<Endpoint> {
    fn host(&self) -> &Host {
        &self.host
    }

    fn health(&self) -> &Health {
        &self.health
    }

    fn is_demoted(&self) -> bool {
        self.health.is_demoted()
    }

    fn last_heard(&self) -> Option<Instant> {
        self.health.last_heard()
    }
}

impl RequestTarget for Location {
    fn host(&self) -> &Host {
        Self::host(self)
    }

    fn health(&self) -> &Health {
        &Self::host(self).files
    }

    fn is_demoted(&self) -> bool {
        Self::is_demoted(self)
    }

    fn last_heard(&self) -> Option<Instant> {
        self.health().last_heard().max(self.last_lookup_progress())
    }
}
