//! What all the leases carry together, and whether more connections would add to it.

use std::collections::BTreeSet;

use super::{LeaseId, Time};

const WINDOW: Time = 0.5;
/// Rates within this factor of each other count as the same.
const ALIKE: f64 = 1.2;
/// The best rate fades by this much in each window, since a link changes.
const FADING: f64 = 0.99;

#[derive(Default)]
pub struct Gauge {
    /// The window that is being filled.
    since: Time,
    bytes: u64,
    heard: BTreeSet<LeaseId>,
    /// The last whole window: its bytes a second, and how many leases sent them.
    rate: f64,
    senders: usize,
    /// The best rate, and the fewest and the most leases that have reached it.
    best: f64,
    fewest: usize,
    most: usize,
}

impl Gauge {
    pub fn receive(&mut self, lease: LeaseId, bytes: u64) {
        self.bytes += bytes;
        self.heard.insert(lease);
    }

    pub fn update(&mut self, now: Time) {
        if now - self.since < WINDOW {
            return;
        }
        self.rate = std::mem::take(&mut self.bytes) as f64 / (now - self.since);
        self.senders = std::mem::take(&mut self.heard).len();
        self.since = now;
        self.best *= FADING;
        if self.rate > ALIKE * self.best {
            (self.fewest, self.most) = (self.senders, self.senders);
        } else if self.is_near_best() {
            self.fewest = self.fewest.min(self.senders);
            self.most = self.most.max(self.senders);
        }
        self.best = self.best.max(self.rate);
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    pub fn senders(&self) -> usize {
        self.senders
    }

    /// It carries what it can, and more leases have been seen to add nothing.
    pub fn is_full(&self) -> bool {
        self.is_near_best() && self.most > self.fewest
    }

    fn is_near_best(&self) -> bool {
        self.rate > 0.0 && ALIKE * self.rate >= self.best
    }
}
