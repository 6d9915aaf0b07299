//! Asking several mirrors for one thing without waiting on a bad one.

use std::collections::VecDeque;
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
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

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
    /// A page that the run needs. Mirrors' pages differ, so the listed order is kept where it can be.
    Page,
    /// A page that the run can do without, so late mirrors are not waited for once another lacks it.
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
    let mut faults: Vec<_> =
        contenders.iter().map(|contender| contender.health().written_off()).collect();
    let mut pauses = RETRY_PAUSES.iter();
    loop {
        if let Some(answer) = race(contenders, wanted, &ask, &mut faults).await {
            return Ok(answer);
        }
        match pauses.next().filter(|_| faults.iter().flatten().any(Fault::is_transient)) {
            Some(pause) => sleep(*pause).await,
            None => break,
        }
    }
    let named = contenders
        .iter()
        .zip(faults)
        .filter_map(|(contender, fault)| Some((contender.name().to_owned(), fault?)));
    Err(Failures(named.collect()))
}

/// One round among the contenders that have no lasting fault.
async fn race<C: Contender, T, F: Future<Output = Result<T, Fault>>>(
    contenders: &[C],
    wanted: Wanted,
    ask: &impl Fn(C) -> F,
    faults: &mut [Option<Fault>],
) -> Option<T> {
    let mut order: Vec<usize> = (0..contenders.len())
        .filter(|&index| faults[index].as_ref().is_none_or(Fault::is_transient))
        .collect();
    order.sort_by_key(|&index| contenders[index].is_demoted());
    let mut waiting: VecDeque<usize> = (0..order.len()).collect();
    // Places in `order` that have been asked and have not answered, ascending.
    let mut pending: Vec<usize> = Vec::new();
    let mut running = FuturesUnordered::new();
    let mut best: Option<(usize, T)> = None;
    let at = |place: usize| &contenders[order[place]];
    let started = Instant::now();
    let (mut launched, mut to_launch) = (started, 0);
    loop {
        if pending.is_empty() && best.is_none() {
            to_launch = to_launch.max(1);
        }
        for place in waiting.drain(..std::mem::take(&mut to_launch).min(waiting.len())) {
            let attempt = ask(at(place).clone());
            running.push(async move { (place, attempt.await) });
            pending.push(place);
            launched = Instant::now();
        }
        let mut outstanding = pending.iter().chain(&waiting);
        let gave_up = wanted == Wanted::OptionalPage
            && faults.contains(&Some(Fault::Absent))
            && outstanding.clone().all(|&place| at(place).is_demoted());
        let deadline = match (&best, pending.last()) {
            (Some((winner, _)), _) => {
                let awaited = wanted != Wanted::Bytes
                    && outstanding.any(|place| place < winner && !at(*place).is_demoted());
                if !awaited || started.elapsed() >= PROMPT {
                    break;
                }
                started + PROMPT
            }
            (None, None) => break,
            (None, Some(_)) if gave_up => break,
            (None, Some(_)) if waiting.is_empty() => Instant::now() + PROMPT,
            (None, Some(&newest)) => hedge_time(at(newest).health(), wanted, launched),
        };
        tokio::select! {
            Some((place, result)) = running.next() => {
                pending.retain(|other| *other != place);
                at(place).health().record(result.as_ref().err());
                match result {
                    Ok(answer) if best.as_ref().is_none_or(|(winner, _)| place < *winner) => best = Some((place, answer)),
                    Ok(_) => {}
                    Err(fault) => {
                        faults[order[place]] = Some(fault);
                        to_launch = usize::from(best.is_none());
                    }
                }
            }
            () = sleep_until(deadline) => {
                let Some(health) = pending.last().map(|&newest| at(newest).health()).filter(|_| best.is_none()) else { continue };
                if hedge_time(health, wanted, launched) <= Instant::now() {
                    // Nothing is known about the network yet, and most of it may be out of reach.
                    to_launch = if wanted == Wanted::Bytes || health.last_heard().is_some() { 1 } else { waiting.len() };
                }
                if wanted == Wanted::OptionalPage && started.elapsed() >= PROMPT {
                    let silent = pending.iter().map(|&place| at(place).health()).filter(|health| health.last_heard().is_none());
                    silent.for_each(|health| health.set_late(true));
                }
            }
        }
    }
    let (winner, answer) = best?;
    pending
        .iter()
        .filter(|&&place| place < winner)
        .for_each(|&place| at(place).health().set_late(true));
    at(winner).health().set_late(false);
    Some(answer)
}

/// When to ask another mirror as well.
fn hedge_time(health: &Health, wanted: Wanted, launched: Instant) -> Instant {
    match (wanted, health.last_heard()) {
        (Wanted::Bytes, _) if !health.is_proven() => launched + Duration::from_millis(200),
        (_, Some(heard)) => (heard.max(launched) + PROMPT).min(launched + TRICKLE),
        (_, None) => launched + Duration::from_millis(400),
    }
}

/// Every contender's answer, in listed order. One that has not answered within `patience` is late.
pub async fn each<C: Contender, T, F: Future<Output = Result<T, Fault>>>(
    contenders: &[C],
    patience: Duration,
    ask: impl Fn(C) -> F,
) -> Vec<Result<T, Fault>> {
    let ask = &ask;
    let one = |index: usize| async move {
        let health = contenders[index].health();
        if let Some(fault) = health.written_off() {
            return Err(fault);
        }
        let mut attempt = std::pin::pin!(ask(contenders[index].clone()));
        // Queueing behind this run's other requests to a mirror that is answering them is not lateness.
        loop {
            if let Ok(result) = timeout(patience, &mut attempt).await {
                health.record(result.as_ref().err());
                return result;
            }
            if health.last_heard().is_none_or(|heard| heard.elapsed() >= patience) {
                health.set_late(true);
                return Err(Fault::Unreachable(format!(
                    "no answer within {} s",
                    patience.as_secs()
                )));
            }
        }
    };
    join_all((0..contenders.len()).map(one)).await
}
