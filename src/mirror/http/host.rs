//! What a run knows about each server.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;
use url::Url;

use super::circuit_breaker::CircuitBreaker;
use super::fault::Fault;
use super::pace::Pace;
use super::query::Wanted;
use crate::base::sync::lock;
use crate::mirror::config::entry::{Layout, Mirror};

const DEFAULT_CONNECTIONS: usize = 8;
const POLITE_CONNECTIONS: usize = 2;
/// Pages and metadata are small and bound by latency, so more of them may be in flight than
/// package transfers, unless the mirror's entry sets a limit.
const DEFAULT_LOOKUPS: usize = 100;
/// The lookups that a polite mirror is given at once: about a second's worth of pages, and enough
/// reads to keep its Range quota in use. The rest go to other mirrors, or wait.
const POLITE_PAGES: usize = 8;
const POLITE_READS: usize = 3;

pub struct Host {
    pub name: String,
    pub origin: bool,
    pub polite: bool,
    pub may_be_private: bool,
    /// The most package transfers at once.
    pub connections: usize,
    /// How it has served package files, as opposed to pages.
    pub files: Health,
    pub pace: Arc<Pace>,
    page_permits: Semaphore,
    read_permits: Semaphore,
}

impl Host {
    /// The least time between Range requests to a polite mirror.
    pub const RANGE_INTERVAL: Duration = Duration::from_secs(1);
    /// A longer Retry-After counts as a refusal.
    pub const LONGEST_PAUSE: Duration = Duration::from_secs(300);

    /// `pace_for` takes the most requests at once.
    pub(super) fn new(mirror: &Mirror, pace_for: impl FnOnce(usize) -> Arc<Pace>) -> Self {
        let stated = mirror.connections.map(|limit| usize::from(limit.get()));
        let limit = if mirror.polite {
            Some(stated.unwrap_or(usize::MAX).min(POLITE_CONNECTIONS))
        } else {
            stated
        };
        let permits = |if_polite| {
            Semaphore::new(if mirror.polite {
                if_polite
            } else {
                Semaphore::MAX_PERMITS
            })
        };
        Self {
            name: mirror.name.clone(),
            origin: mirror.origin,
            polite: mirror.polite,
            may_be_private: mirror.may_be_private,
            connections: limit.unwrap_or(DEFAULT_CONNECTIONS),
            files: Health::default(),
            pace: pace_for(limit.unwrap_or(DEFAULT_LOOKUPS)),
            page_permits: permits(POLITE_PAGES),
            read_permits: permits(POLITE_READS),
        }
    }

    /// A lookup holds a permit from its first request to its last.
    pub(in crate::mirror) fn permits(&self, wanted: Wanted) -> &Semaphore {
        match wanted {
            Wanted::Page | Wanted::OptionalPage => &self.page_permits,
            Wanted::Bytes => &self.read_permits,
        }
    }

    /// The least is the likeliest to read a file soon.
    pub(in crate::mirror) fn busyness(&self) -> impl Ord + use<> {
        let reads = POLITE_READS.saturating_sub(self.read_permits.available_permits());
        (self.polite, reads, !self.pace.has_range_to_spare())
    }

    /// How long its quotas alone can keep every request waiting.
    pub(in crate::mirror) fn idle_spell(&self) -> Duration {
        if self.polite {
            Self::RANGE_INTERVAL / 2
        } else {
            Duration::ZERO
        }
    }
}

/// One mirror's copy of one tree.
pub struct Endpoint {
    pub host: Arc<Host>,
    /// Ends with a slash and holds no credentials.
    pub base: Url,
    pub layout: Layout,
    pub health: Health,
    /// One of its pages has shown that it keeps PyPI's files under PyPI's own paths.
    pub has_pypi_paths: AtomicBool,
    pub(in crate::mirror) circuit_breaker: CircuitBreaker,
}

impl Endpoint {
    pub(in crate::mirror) fn new(host: &Arc<Host>, base: Url, layout: Layout) -> Arc<Self> {
        Arc::new(Self {
            host: Arc::clone(host),
            base,
            layout,
            health: Health::default(),
            has_pypi_paths: AtomicBool::new(false),
            circuit_breaker: CircuitBreaker::default(),
        })
    }
}

/// How a server has behaved so far in this run.
#[derive(Default)]
pub struct Health(Mutex<Record>);

#[derive(Default)]
struct Record {
    proven: bool,
    asked: bool,
    heard: Option<Instant>,
    /// Each with the time at which it was found.
    late: Option<Instant>,
    trouble: Option<(Instant, Fault)>,
}

impl Health {
    /// Whether it has given a whole answer, even if that was "absent".
    pub fn is_proven(&self) -> bool {
        lock(&self.0).proven
    }

    /// Whether it was late or failed as a whole, so that others should go first.
    pub fn is_demoted(&self) -> bool {
        let record = lock(&self.0);
        record.late.is_some() || record.trouble.is_some()
    }

    /// The last fault that was about the whole server.
    pub fn trouble(&self) -> Option<Fault> {
        let (_, fault) = lock(&self.0).trouble.clone()?;
        Some(fault)
    }

    /// Why it is no longer asked: it has failed as a whole and never answered.
    pub fn written_off(&self) -> Option<Fault> {
        if self.is_proven() {
            None
        } else {
            self.trouble()
        }
    }

    pub fn last_heard(&self) -> Option<Instant> {
        lock(&self.0).heard
    }

    pub(in crate::mirror) fn hear(&self) {
        lock(&self.0).heard = Some(Instant::now());
    }

    pub(in crate::mirror) fn set_late(&self, late: bool) {
        let mut record = lock(&self.0);
        record.late = late.then(|| record.late.unwrap_or_else(Instant::now));
    }

    /// Returns whether it had been asked before.
    pub(in crate::mirror) fn set_asked(&self) -> bool {
        std::mem::replace(&mut lock(&self.0).asked, true)
    }

    pub(in crate::mirror) fn was_asked(&self) -> bool {
        lock(&self.0).asked
    }

    /// Takes back what has been held against it since the link went down.
    pub(in crate::mirror) fn forgive_since(&self, outage: Instant) {
        let mut record = lock(&self.0);
        record.late.take_if(|found| *found >= outage);
        record.trouble.take_if(|(found, _)| *found >= outage);
    }

    pub(in crate::mirror) fn record(&self, fault: Option<&Fault>) {
        let mut record = lock(&self.0);
        match fault {
            None | Some(Fault::Absent | Fault::Withheld(_)) => {
                record.proven = true;
                record.trouble = None;
            }
            Some(fault) if fault.is_about_host() => {
                record.trouble = Some((Instant::now(), fault.clone()))
            }
            Some(Fault::Corrupt(_) | Fault::Busy { .. }) => record.late = Some(Instant::now()),
            Some(_) => {}
        }
    }
}
