//! One server's limits, which every request to it obeys.
//!
//! The limits are meant as the server sees them. So a request counts from the latest moment at
//! which it can have arrived, and one that is abandoned counts until the server can have noticed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use super::query::Query;
use crate::base::sync::lock;

const POLITE_REQUESTS_A_SECOND: usize = 10;
/// A second, and a little for the network's jitter.
const SECOND: Duration = Duration::from_millis(1030);
/// The least time that a server needs to notice a closed connection.
const TIME_TO_NOTICE: Duration = Duration::from_millis(100);

pub struct Pace {
    connections: Arc<Pool>,
    /// Only a polite server has these two.
    requests: Option<Arc<Pool>>,
    ranges: Option<Arc<Pool>>,
    /// Lookups wait in line, plain and ranged apart. Only the first of each line competes with a
    /// download, so no kind of request can hold up another for long.
    lines: [tokio::sync::Mutex<()>; 2],
    times: Mutex<Times>,
}

#[derive(Default)]
struct Times {
    not_before: Option<Instant>,
    /// The shortest wait for a reply so far, which is about one round trip.
    quickest: Option<Duration>,
    last_reply: Option<Instant>,
    last_lookup: Option<Instant>,
}

/// Leave to send one request, which stands for its connection until it is dropped.
pub struct Turn {
    pace: Arc<Pace>,
    connection: Token,
    /// Held until the server has surely seen the request.
    quotas: Vec<Token>,
    sent: Instant,
    is_lookup: bool,
    stage: Stage,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Sent,
    Answered,
    Over,
}

impl Pace {
    pub fn new(connections: usize, is_polite: bool) -> Arc<Self> {
        Arc::new(Self {
            connections: Pool::new(connections),
            requests: is_polite.then(|| Pool::new(POLITE_REQUESTS_A_SECOND)),
            ranges: is_polite.then(|| Pool::new(1)),
            lines: Default::default(),
            times: Mutex::default(),
        })
    }

    pub(in crate::mirror) async fn wait_for_turn(self: &Arc<Self>, query: Query) -> Turn {
        let is_ranged = query.span.is_some();
        let mut _first_in_line = None;
        if !query.is_urgent {
            _first_in_line = Some(self.lines[usize::from(is_ranged)].lock().await);
        }
        let mut quotas = Vec::new();
        if is_ranged && let Some(ranges) = &self.ranges {
            quotas.push(ranges.take().await);
        }
        let connection = self.connections.take().await;
        if let Some(requests) = &self.requests {
            quotas.push(requests.take().await);
        }
        while let Some(not_before) = self.paused_until() {
            sleep_until(not_before).await;
        }
        let turn = Turn {
            pace: Arc::clone(self),
            connection,
            quotas,
            sent: Instant::now(),
            is_lookup: !query.is_urgent,
            stage: Stage::Sent,
        };
        turn.stir();
        turn
    }

    /// Whether a Range request could be sent without waiting for the quota.
    pub fn has_range_to_spare(&self) -> bool {
        self.ranges.as_ref().is_none_or(|pool| pool.has_one_ready())
    }

    pub(in crate::mirror) fn pause(&self, time: Duration) {
        let mut times = lock(&self.times);
        times.not_before = times.not_before.max(Some(Instant::now() + time));
    }

    fn paused_until(&self) -> Option<Instant> {
        let not_before = lock(&self.times).not_before;
        not_before.filter(|time| *time > Instant::now())
    }

    /// When it last began a reply, of whatever status.
    pub fn last_reply(&self) -> Option<Instant> {
        lock(&self.times).last_reply
    }

    /// When a lookup was last sent or heard from, which shows that the lines are moving.
    pub(in crate::mirror) fn last_lookup(&self) -> Option<Instant> {
        lock(&self.times).last_lookup
    }

    fn round_trip(&self) -> Option<Duration> {
        lock(&self.times).quickest
    }
}

impl Turn {
    /// The reply has begun. Returns when the request was sent.
    pub fn answered(&mut self) -> Instant {
        let (now, waited) = (Instant::now(), self.sent.elapsed());
        let mut times = lock(&self.pace.times);
        let round_trip = times.quickest.unwrap_or(waited).min(waited);
        // The first reply may have waited for a handshake, so it says little of the round trip.
        let known_trip = times.quickest.map_or(Duration::ZERO, |_| round_trip);
        times.quickest = Some(round_trip);
        times.last_reply = Some(now);
        drop(times);
        // The reply's way back and the next request's way there pass as part of the second.
        self.return_quotas(now + SECOND - known_trip);
        self.stage = Stage::Answered;
        self.stir();
        self.sent
    }

    pub fn stir(&self) {
        if self.is_lookup {
            lock(&self.pace.times).last_lookup = Some(Instant::now());
        }
    }

    /// The server has nothing more to do for this request.
    pub fn end(mut self) {
        self.stage = Stage::Over;
    }

    fn return_quotas(&mut self, ready: Instant) {
        for quota in &mut self.quotas {
            quota.ready = ready;
        }
        self.quotas.clear();
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let now = Instant::now();
        self.return_quotas(now + SECOND);
        let round_trip = self.pace.round_trip();
        let noticed = now + round_trip.unwrap_or_default().max(TIME_TO_NOTICE);
        self.connection.ready = match self.stage {
            Stage::Sent => noticed.max(self.sent + round_trip.map_or(SECOND, |time| 2 * time)),
            Stage::Answered => noticed,
            Stage::Over => now,
        };
    }
}

/// A fixed number of tokens, each of which may have to rest after use.
struct Pool {
    free: Arc<Semaphore>,
    /// When each free token is ready.
    ready: Mutex<BinaryHeap<Reverse<Instant>>>,
}

struct Token {
    pool: Arc<Pool>,
    ready: Instant,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Pool {
    fn new(size: usize) -> Arc<Self> {
        Arc::new(Self {
            free: Arc::new(Semaphore::new(size)),
            ready: Mutex::new(vec![Reverse(Instant::now()); size].into()),
        })
    }

    async fn take(self: &Arc<Self>) -> Token {
        let permit = Arc::clone(&self.free).acquire_owned().await.ok();
        let earliest = lock(&self.ready).pop();
        let token = Token {
            pool: Arc::clone(self),
            ready: earliest.map_or_else(Instant::now, |Reverse(time)| time),
            _permit: permit,
        };
        if token.ready > Instant::now() {
            sleep_until(token.ready).await;
        }
        token
    }

    fn has_one_ready(&self) -> bool {
        let ready = lock(&self.ready);
        let earliest = ready.peek();
        earliest.is_some_and(|Reverse(time)| *time <= Instant::now())
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        lock(&self.pool.ready).push(Reverse(self.ready));
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;
    use crate::mirror::Span;

    /// A request as the server saw it.
    struct Seen {
        arrived: Instant,
        left: Instant,
        is_ranged: bool,
    }

    /// The server notices an abandoned request only when it comes to answer.
    async fn request(pace: &Arc<Pace>, seed: u64, one_way: Duration) -> Seen {
        let mut rng = fastrand::Rng::with_seed(seed);
        let is_ranged = rng.u8(..20) == 0;
        let query = Query {
            span: is_ranged.then_some(Span::Last(1)),
            is_urgent: rng.u8(..10) == 0,
            ..Query::WHOLE
        };
        let mut turn = pace.wait_for_turn(query).await;
        let arrived = Instant::now() + one_way;
        if rng.u8(..3) == 0 {
            let left = arrived + one_way;
            return Seen {
                arrived,
                left,
                is_ranged,
            };
        }
        sleep(2 * one_way).await;
        turn.answered();
        turn.end();
        Seen {
            arrived,
            left: arrived,
            is_ranged,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_polite_server_sees_no_more_than_its_limits() {
        for one_way in [1, 10, 125, 400].map(Duration::from_millis) {
            let pace = Pace::new(2, true);
            let all = join_all((0..1000).map(|seed| request(&pace, seed, one_way))).await;
            let mut busiest = (0, 0, 0);
            for first in &all {
                let second = first.arrived..first.arrived + Duration::from_secs(1);
                let within = all.iter().filter(|seen| second.contains(&seen.arrived));
                let at_once = all
                    .iter()
                    .filter(|seen| (seen.arrived..=seen.left).contains(&first.arrived));
                busiest.0 = busiest.0.max(at_once.count());
                busiest.1 = busiest.1.max(within.clone().count());
                busiest.2 = busiest.2.max(within.filter(|seen| seen.is_ranged).count());
            }
            assert!(
                busiest.0 <= 2 && busiest.1 <= 10 && busiest.2 == 1,
                "{one_way:?}: {busiest:?}"
            );
            assert!(
                one_way.as_millis() > 10 || busiest.1 == 10,
                "{one_way:?}: {busiest:?}"
            );
        }
    }
}
