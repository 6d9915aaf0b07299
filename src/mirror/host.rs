//! What a run knows about each server, and the limits that every request to it obeys.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::fault::Fault;
use super::gate::Gate;
use super::list::{Layout, Mirror};
use crate::base::sync::lock;

const DEFAULT_CONNECTIONS: usize = 8;
const POLITE_CONNECTIONS: usize = 2;
/// Pages and metadata are small and bound by latency, so more of them may be in flight than
/// package transfers, unless the mirror's entry sets a limit.
const DEFAULT_LOOKUPS: usize = 100;

pub struct Host {
    pub name: String,
    pub origin: bool,
    pub polite: bool,
    /// The most package transfers at once.
    pub connections: usize,
    /// How it has served package files, as opposed to pages.
    pub files: Health,
    /// One for each request that may be in flight.
    slots: Arc<Semaphore>,
    next_range: tokio::sync::Mutex<Instant>,
    not_before: Mutex<Instant>,
}

impl Host {
    /// The least time between Range requests to a polite mirror.
    pub const RANGE_INTERVAL: Duration = Duration::from_secs(1);
    /// A longer Retry-After counts as a refusal.
    pub const LONGEST_PAUSE: Duration = Duration::from_secs(300);

    pub(super) fn new(mirror: &Mirror) -> Self {
        let stated = mirror.connections.map(|limit| usize::from(limit.get()));
        let limit = if mirror.polite {
            Some(stated.unwrap_or(usize::MAX).min(POLITE_CONNECTIONS))
        } else {
            stated
        };
        Self {
            name: mirror.name.clone(),
            origin: mirror.origin,
            polite: mirror.polite,
            connections: limit.unwrap_or(DEFAULT_CONNECTIONS),
            files: Health::default(),
            slots: Arc::new(Semaphore::new(limit.unwrap_or(DEFAULT_LOOKUPS))),
            next_range: tokio::sync::Mutex::new(Instant::now()),
            not_before: Mutex::new(Instant::now()),
        }
    }

    /// Waits until a request may be sent. The permit stands for its connection.
    pub(super) async fn wait_for_turn(&self, is_ranged: bool) -> Option<OwnedSemaphorePermit> {
        // The lock is held to the end, so that the interval counts from when the request leaves.
        let mut range_turn = None;
        if is_ranged && self.polite {
            let next_range = self.next_range.lock().await;
            sleep_until(*next_range).await;
            range_turn = Some(next_range);
        }
        let permit = Arc::clone(&self.slots).acquire_owned().await.ok();
        let not_before = *lock(&self.not_before);
        if not_before > Instant::now() {
            sleep_until(not_before).await;
        }
        if let Some(mut next_range) = range_turn {
            *next_range = Instant::now() + Self::RANGE_INTERVAL;
        }
        permit
    }

    pub(super) fn pause(&self, time: Duration) {
        let mut not_before = lock(&self.not_before);
        *not_before = (*not_before).max(Instant::now() + time);
    }
}

/// One mirror's copy of one tree.
pub struct Endpoint {
    pub host: Arc<Host>,
    /// Ends with a slash and holds no credentials.
    pub base: Url,
    pub layout: Layout,
    pub health: Health,
    pub(super) gate: Gate,
}

impl Endpoint {
    pub(super) fn new(host: &Arc<Host>, base: Url, layout: Layout) -> Arc<Self> {
        Arc::new(Self {
            host: Arc::clone(host),
            base,
            layout,
            health: Health::default(),
            gate: Gate::default(),
        })
    }
}

/// How a server has behaved so far in this run.
#[derive(Default)]
pub struct Health(Mutex<Record>);

#[derive(Default)]
struct Record {
    proven: bool,
    late: bool,
    heard: Option<Instant>,
    trouble: Option<Fault>,
}

impl Health {
    /// Whether it has given a whole answer, even if that was "absent".
    pub fn is_proven(&self) -> bool {
        lock(&self.0).proven
    }

    /// Whether it was late or failed as a whole, so that others should go first.
    pub fn is_demoted(&self) -> bool {
        let record = lock(&self.0);
        record.late || record.trouble.is_some()
    }

    /// The last fault that was about the whole server.
    pub fn trouble(&self) -> Option<Fault> {
        lock(&self.0).trouble.clone()
    }

    /// Why it is no longer asked: it has failed as a whole and never answered.
    pub fn written_off(&self) -> Option<Fault> {
        let record = lock(&self.0);
        if record.proven {
            None
        } else {
            record.trouble.clone()
        }
    }

    pub fn last_heard(&self) -> Option<Instant> {
        lock(&self.0).heard
    }

    pub(super) fn hear(&self) {
        lock(&self.0).heard = Some(Instant::now());
    }

    pub(super) fn set_late(&self, late: bool) {
        lock(&self.0).late = late;
    }

    pub(super) fn record(&self, fault: Option<&Fault>) {
        let mut record = lock(&self.0);
        match fault {
            None | Some(Fault::Absent) => {
                record.proven = true;
                record.trouble = None;
            }
            Some(fault) if fault.is_about_host() => record.trouble = Some(fault.clone()),
            Some(Fault::Corrupt(_) | Fault::Busy { .. }) => record.late = true,
            Some(_) => {}
        }
    }
}
