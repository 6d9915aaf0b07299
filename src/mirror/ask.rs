//! Asking several mirrors for one thing without waiting on a bad one.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::fault::{Failures, Fault};
use super::host::{Endpoint, Health};
use super::location::Location;

/// How long a mirror may be silent before it counts as late.
pub const PROMPT: Duration = Duration::from_secs(1);
/// A mirror that keeps talking without finishing gets company after this long.
const TRICKLE: Duration = Duration::from_secs(4);
/// How long a mirror that has never answered is asked alone.
const UNTRIED_FOR_BYTES: Duration = Duration::from_millis(200);
const UNTRIED_FOR_PAGE: Duration = Duration::from_millis(400);
const RETRY_PAUSES: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
];

/// Something that can be asked.
pub trait Contender: Clone + Send + Sync {
    fn name(&self) -> &str;
    fn health(&self) -> &Health;
    fn is_demoted(&self) -> bool;
}

impl Contender for Arc<Endpoint> {
    fn name(&self) -> &str {
        &self.host.name
    }

    fn health(&self) -> &Health {
        &self.health
    }

    fn is_demoted(&self) -> bool {
        self.health.is_demoted()
    }
}

impl Contender for Location {
    fn name(&self) -> &str {
        &self.host().name
    }

    fn health(&self) -> &Health {
        &self.host().files
    }

    fn is_demoted(&self) -> bool {
        Self::is_demoted(self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// A page that the run needs. Mirrors' pages differ, so the listed order is kept where it can
    /// be.
    Page,
    /// A page that the run can do without, so late mirrors are not waited for once another lacks
    /// it.
    OptionalPage,
    /// Bytes that are the same everywhere, so the quickest answer wins.
    Bytes,
}

/// The answer of the first listed mirror to give one promptly, else the first to come.
pub async fn first<C: Contender, T, F: Future<Output = Result<T, Fault>>>(
    contenders: &[C],
    wanted: Wanted,
    ask: impl Fn(C) -> F,
) -> Result<T, Failures> {
    let mut faults: Vec<_> = contenders
        .iter()
        .map(|contender| contender.health().written_off())
        .collect();
    let mut pauses = RETRY_PAUSES.iter();
    loop {
        if let Some(answer) = Race::new(contenders, wanted, &mut faults).run(&ask).await {
            return Ok(answer);
        }
        let is_worth_retrying = faults.iter().flatten().any(Fault::is_transient);
        match pauses.next() {
            Some(pause) if is_worth_retrying => sleep(*pause).await,
            _ => break,
        }
    }
    let mut failures = Failures::default();
    for (contender, fault) in contenders.iter().zip(faults) {
        if let Some(fault) = fault {
            failures.add(contender.name(), fault);
        }
    }
    Err(failures)
}

/// One round among the contenders that have no lasting fault. It begins with one, and asks another
/// whenever the last fails or is slow. A contender is known by its rank, and lower is better.
struct Race<'a, C, T> {
    contenders: &'a [C],
    wanted: Wanted,
    /// The last fault of each contender, in listed order.
    faults: &'a mut [Option<Fault>],
    /// For each rank, the index in the two lists above.
    order: Vec<usize>,
    unasked: Range<usize>,
    /// Asked and not yet heard from, ascending.
    pending: Vec<usize>,
    best: Option<(usize, T)>,
    started: Instant,
    last_asked: Instant,
}

impl<'a, C: Contender, T> Race<'a, C, T> {
    fn new(contenders: &'a [C], wanted: Wanted, faults: &'a mut [Option<Fault>]) -> Self {
        let mut order: Vec<usize> = (0..contenders.len()).collect();
        order.retain(|&index| faults[index].as_ref().is_none_or(Fault::is_transient));
        order.sort_by_key(|&index| contenders[index].is_demoted());
        let now = Instant::now();
        Self {
            contenders,
            wanted,
            faults,
            unasked: 0..order.len(),
            order,
            pending: Vec::new(),
            best: None,
            started: now,
            last_asked: now,
        }
    }

    async fn run<F: Future<Output = Result<T, Fault>>>(
        mut self,
        ask: &impl Fn(C) -> F,
    ) -> Option<T> {
        let mut running = FuturesUnordered::new();
        let mut to_ask = 1;
        loop {
            for _ in 0..to_ask {
                let Some(rank) = self.unasked.next() else {
                    break;
                };
                let attempt = ask(self.at(rank).clone());
                running.push(async move { (rank, attempt.await) });
                self.pending.push(rank);
                self.last_asked = Instant::now();
            }
            let Some(deadline) = self.next_deadline() else {
                return self.finish();
            };
            to_ask = tokio::select! {
                Some((rank, result)) = running.next() => self.on_answer(rank, result),
                () = sleep_until(deadline) => self.on_silence(),
            };
        }
    }

    fn at(&self, rank: usize) -> &'a C {
        &self.contenders[self.order[rank]]
    }

    /// The contenders that may still answer, less those that have been late or failing.
    fn hopeful(&self) -> impl Iterator<Item = usize> {
        let outstanding = self.pending.iter().copied().chain(self.unasked.clone());
        outstanding.filter(|&rank| !self.at(rank).is_demoted())
    }

    /// When to look again if nothing arrives. `None` ends the race.
    fn next_deadline(&self) -> Option<Instant> {
        if let Some((winner, _)) = &self.best {
            let may_be_bettered =
                self.wanted != Wanted::Bytes && self.hopeful().any(|rank| rank < *winner);
            let has_time = self.started.elapsed() < PROMPT;
            return (may_be_bettered && has_time).then_some(self.started + PROMPT);
        }
        let newest = *self.pending.last()?;
        if self.wanted == Wanted::OptionalPage
            && self.faults.contains(&Some(Fault::Absent))
            && self.hopeful().next().is_none()
        {
            return None;
        }
        if self.unasked.is_empty() {
            return Some(Instant::now() + PROMPT);
        }
        Some(self.time_to_ask_another(self.at(newest).health()))
    }

    fn time_to_ask_another(&self, newest: &Health) -> Instant {
        if self.wanted == Wanted::Bytes && !newest.is_proven() {
            return self.last_asked + UNTRIED_FOR_BYTES;
        }
        match newest.last_heard() {
            Some(heard) => (heard.max(self.last_asked) + PROMPT).min(self.last_asked + TRICKLE),
            None => self.last_asked + UNTRIED_FOR_PAGE,
        }
    }

    /// Returns how many more to ask.
    fn on_answer(&mut self, rank: usize, result: Result<T, Fault>) -> usize {
        self.pending.retain(|other| *other != rank);
        self.at(rank).health().record(result.as_ref().err());
        match result {
            Ok(answer) => {
                if self.best.as_ref().is_none_or(|(winner, _)| rank < *winner) {
                    self.best = Some((rank, answer));
                }
                0
            }
            Err(fault) => {
                self.faults[self.order[rank]] = Some(fault);
                if self.best.is_some() { 0 } else { 1 }
            }
        }
    }

    /// Returns how many more to ask.
    fn on_silence(&self) -> usize {
        if self.best.is_some() {
            return 0;
        }
        if self.wanted == Wanted::OptionalPage && self.started.elapsed() >= PROMPT {
            for &rank in &self.pending {
                let health = self.at(rank).health();
                if health.last_heard().is_none() {
                    health.set_late(true);
                }
            }
        }
        let Some(&newest) = self.pending.last() else {
            return 0;
        };
        let newest = self.at(newest).health();
        if Instant::now() < self.time_to_ask_another(newest) {
            0
        } else if self.wanted == Wanted::Bytes || newest.last_heard().is_some() {
            1
        } else {
            // Nothing is known about the network yet, and most of it may be out of reach.
            self.unasked.len()
        }
    }

    /// Whoever was overtaken is not waited for next time.
    fn finish(mut self) -> Option<T> {
        let (winner, answer) = self.best.take()?;
        for &rank in &self.pending {
            if rank < winner {
                self.at(rank).health().set_late(true);
            }
        }
        self.at(winner).health().set_late(false);
        Some(answer)
    }
}

/// Every contender's answer, in listed order. One that has not answered within `patience` is late.
pub async fn each<C: Contender, T, F: Future<Output = Result<T, Fault>>>(
    contenders: &[C],
    patience: Duration,
    ask: impl Fn(C) -> F,
) -> Vec<Result<T, Fault>> {
    let mut attempts = Vec::new();
    for contender in contenders {
        attempts.push(patiently(contender, patience, &ask));
    }
    join_all(attempts).await
}

async fn patiently<C: Contender, T, F: Future<Output = Result<T, Fault>>>(
    contender: &C,
    patience: Duration,
    ask: &impl Fn(C) -> F,
) -> Result<T, Fault> {
    let health = contender.health();
    if let Some(fault) = health.written_off() {
        return Err(fault);
    }
    let mut attempt = std::pin::pin!(ask(contender.clone()));
    loop {
        if let Ok(result) = timeout(patience, &mut attempt).await {
            health.record(result.as_ref().err());
            return result;
        }
        // Queueing behind this run's other requests to a mirror that is answering them is not
        // lateness.
        if health
            .last_heard()
            .is_none_or(|heard| heard.elapsed() >= patience)
        {
            health.set_late(true);
            return Err(Fault::silent_for(patience));
        }
    }
}
