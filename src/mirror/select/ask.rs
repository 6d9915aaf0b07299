//! Asking several mirrors for one thing without waiting on a bad one.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};

use super::outage::despite_breaks;
pub use super::race::PROMPT;
use super::race::Race;
use super::request_target::RequestTarget;
use crate::mirror::http::failures::Failures;
use crate::mirror::http::fault::Fault;
use crate::mirror::http::network::Network;
use crate::mirror::http::query::Wanted;

const RETRY_PAUSES: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
];

/// An outcome, and whether a connection failed on the way to a bad one.
struct Asked<T> {
    outcome: T,
    is_suspect: bool,
}

/// The answer of the first listed mirror to give one promptly, else the first to come.
pub async fn first<C: RequestTarget, T, F: Future<Output = Result<T, Fault>>>(
    network: &Network,
    targets: &[C],
    wanted: Wanted,
    ask: impl Fn(C) -> F,
) -> Result<T, Failures> {
    let work = || with_retries(network, targets, wanted, &ask);
    let asked = despite_breaks(network, work, |asked| asked.is_suspect).await;
    asked.outcome
}

async fn with_retries<C: RequestTarget, T, F: Future<Output = Result<T, Fault>>>(
    network: &Network,
    targets: &[C],
    wanted: Wanted,
    ask: &impl Fn(C) -> F,
) -> Asked<Result<T, Failures>> {
    let written_off: Vec<_> = targets
        .iter()
        .map(|target| target.health().written_off())
        .collect();
    let mut faults = written_off.clone();
    let mut pauses = RETRY_PAUSES.iter();
    loop {
        let race = Race::new(&network.link, targets, wanted, &mut faults);
        if let Some(answer) = race.run(ask).await {
            return Asked {
                outcome: Ok(answer),
                is_suspect: false,
            };
        }
        let is_worth_retrying = faults.iter().flatten().any(Fault::is_transient);
        match pauses.next() {
            Some(pause) if is_worth_retrying => sleep(*pause).await,
            _ => break,
        }
    }
    let mut failures = Failures::default();
    let mut is_suspect = false;
    for (index, fault) in faults.into_iter().enumerate() {
        if let Some(fault) = fault {
            is_suspect |= written_off[index].is_none() && fault.may_be_the_links();
            failures.add(&targets[index].host().name, fault);
        }
    }
    Asked {
        outcome: Err(failures),
        is_suspect,
    }
}

/// Every target's answer, in listed order. One that has not answered within `patience` is late.
pub async fn each<C: RequestTarget, T, F: Future<Output = Result<T, Fault>>>(
    network: &Network,
    targets: &[C],
    patience: Duration,
    ask: impl Fn(C) -> F,
) -> Vec<Result<T, Fault>> {
    let patience = patience.max(4 * network.link.latency());
    let work = || join_all(targets.iter().map(|one| patiently(one, patience, &ask)));
    let is_suspect = |all: &Vec<Asked<_>>| all.iter().any(|asked| asked.is_suspect);
    let all = despite_breaks(network, work, is_suspect).await;
    all.into_iter().map(|asked| asked.outcome).collect()
}

async fn patiently<C: RequestTarget, T, F: Future<Output = Result<T, Fault>>>(
    target: &C,
    patience: Duration,
    ask: &impl Fn(C) -> F,
) -> Asked<Result<T, Fault>> {
    let health = target.health();
    if let Some(fault) = health.written_off() {
        return Asked {
            outcome: Err(fault),
            is_suspect: false,
        };
    }
    let mut attempt = Box::pin(ask(target.clone()));
    let outcome = loop {
        if let Ok(result) = timeout(patience, &mut attempt).await {
            health.record(result.as_ref().err());
            break result;
        }
        // Queueing behind this run's other requests to a mirror that is answering them is not
        // lateness.
        let last_sign = target.last_sign_of_work();
        if last_sign.is_none_or(|time| time.elapsed() >= patience + target.host().idle_spell()) {
            health.set_late(true);
            break Err(Fault::silent_for(patience));
        }
    };
    Asked {
        is_suspect: outcome.as_ref().is_err_and(Fault::may_be_the_links),
        outcome,
    }
}
