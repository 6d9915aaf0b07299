//! The user's own link, which every mirror is behind: what it carries, and whether it has room.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::throttle::Throttle;
use super::watch::Watch;
use crate::base::sync::lock;

/// A second source has found room if the link then carries this many times as much.
const GAIN: f64 = 1.3;
/// How long the outcome of a trial stands.
const FULL_FOR: Duration = Duration::from_secs(30);
const ROOMY_FOR: Duration = Duration::from_secs(3);

pub struct Link {
    pub(in crate::mirror) throttle: Throttle,
    pub(in crate::mirror) watch: Watch,
    traffic: Mutex<Traffic>,
    /// Trials would spoil each other's measure, so there is one at a time.
    trial: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Traffic {
    bytes: u64,
    last_heard: Option<Instant>,
    /// When the latest request to have been answered was sent.
    last_answered: Option<Instant>,
    latency: Option<Duration>,
    requests: usize,
    /// When the number of requests last rose from none.
    busy_since: Option<Instant>,
    last_trial: Option<(Instant, Finding)>,
}

#[derive(Clone, Copy)]
enum Finding {
    Room,
    /// At so many bytes a second.
    Full(f64),
}

/// A moment, and the bytes carried by then.
#[derive(Clone, Copy)]
pub struct Mark(Instant, u64);

/// Counts a request as in flight until it is dropped.
pub struct InFlight(pub Arc<Link>);

/// Whether a second source for something that is arriving could make it come sooner.
pub enum Room<'a> {
    Yes,
    No,
    /// Only starting one can tell.
    Unknown(Trial<'a>),
}

pub struct Trial<'a> {
    link: &'a Link,
    rate_before: f64,
    began: Mark,
    _only_one: tokio::sync::MutexGuard<'a, ()>,
}

impl Link {
    pub fn new(rate_limit: Option<u64>) -> Self {
        Self {
            throttle: Throttle::new(rate_limit),
            watch: Watch::default(),
            traffic: Mutex::default(),
            trial: tokio::sync::Mutex::default(),
        }
    }

    /// Every byte that has arrived, pages and headers included.
    pub fn carried(&self) -> u64 {
        lock(&self.traffic).bytes
    }

    pub fn is_down(&self) -> bool {
        self.watch.is_down()
    }

    /// The usual wait for a reply. Zero until there has been one.
    pub fn latency(&self) -> Duration {
        lock(&self.traffic).latency.unwrap_or_default()
    }

    pub(in crate::mirror) fn last_heard(&self) -> Option<Instant> {
        lock(&self.traffic).last_heard
    }

    /// How long bytes that were under way may go on arriving after a break.
    pub(in crate::mirror) fn afterglow(&self) -> Duration {
        self.latency() + Duration::from_millis(200)
    }

    pub(in crate::mirror) fn has_been_up_since(&self, time: Instant) -> bool {
        let afterglow = self.afterglow();
        let traffic = lock(&self.traffic);
        traffic.last_answered > Some(time) || traffic.last_heard > Some(time + afterglow)
    }

    /// How long requests have been in flight with nothing arriving.
    pub(in crate::mirror) fn silence(&self) -> Duration {
        let traffic = lock(&self.traffic);
        match traffic.last_heard.max(traffic.busy_since) {
            Some(since) if traffic.requests > 0 => since.elapsed(),
            _ => Duration::ZERO,
        }
    }

    pub(in crate::mirror) fn begin_request(self: &Arc<Self>) -> InFlight {
        let mut traffic = lock(&self.traffic);
        if traffic.requests == 0 {
            traffic.busy_since = Some(Instant::now());
        }
        traffic.requests += 1;
        InFlight(Arc::clone(self))
    }

    /// A reply has begun, to a request that was `sent` at some time.
    pub(in crate::mirror) fn observe_reply(&self, sent: Instant) {
        let sample = sent.elapsed();
        let mut traffic = lock(&self.traffic);
        traffic.last_answered = traffic.last_answered.max(Some(sent));
        let usual = traffic.latency.unwrap_or(sample);
        // One reply that a break has held up must not make everything patient.
        let sample = sample.min(2 * usual + Duration::from_millis(100));
        traffic.latency = Some((usual * 3 + sample) / 4);
    }

    /// Counts bytes that have arrived, and waits for as long as `--limit-rate` asks.
    pub(in crate::mirror) async fn carry(&self, bytes: usize) {
        self.hear(bytes);
        self.throttle.pass(bytes).await;
    }

    pub(in crate::mirror) fn hear(&self, bytes: usize) {
        let mut traffic = lock(&self.traffic);
        traffic.bytes += bytes as u64;
        traffic.last_heard = Some(Instant::now());
    }

    pub(in crate::mirror) fn mark(&self) -> Mark {
        Mark(Instant::now(), self.carried())
    }

    fn rate_since(&self, Mark(time, bytes): Mark) -> f64 {
        (self.carried() - bytes) as f64 / time.elapsed().as_secs_f64().max(0.001)
    }

    /// Judges by what the link has carried `since` a mark.
    pub(in crate::mirror) fn room(&self, since: Mark) -> Room<'_> {
        let rate = self.rate_since(since);
        match lock(&self.traffic).last_trial {
            Some((time, Finding::Room)) if time.elapsed() < ROOMY_FOR => return Room::Yes,
            Some((time, Finding::Full(full))) if time.elapsed() < FULL_FOR && 2.0 * rate > full => {
                return Room::No;
            }
            _ => {}
        }
        match self.trial.try_lock() {
            Ok(only_one) => Room::Unknown(Trial {
                link: self,
                rate_before: rate,
                began: self.mark(),
                _only_one: only_one,
            }),
            Err(_) => Room::No,
        }
    }
}

impl Mark {
    pub fn age(self) -> Duration {
        self.0.elapsed()
    }
}

impl Trial<'_> {
    pub fn is_over(&self) -> bool {
        self.began.age() >= Duration::from_millis(1500) + 4 * self.link.latency()
    }

    /// Whether the second source added to what the link carries.
    pub fn found_room(self) -> bool {
        let has_gained = self.link.rate_since(self.began) > GAIN * self.rate_before;
        let finding = if has_gained {
            Finding::Room
        } else {
            Finding::Full(self.rate_before)
        };
        lock(&self.link.traffic).last_trial = Some((Instant::now(), finding));
        has_gained
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        lock(&self.0.traffic).requests -= 1;
    }
}
