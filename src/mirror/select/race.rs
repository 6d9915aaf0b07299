//! One round of asking mirrors for one thing.
//!
//! It begins with one target, and asks another when those before have failed or stalled. What is
//! arriving gets a rival only where the link has room for one.

use std::time::Duration;

use futures::future::{AbortHandle, Abortable, BoxFuture, OptionFuture, select_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};

use super::request_target::RequestTarget;
use crate::mirror::http::fault::Fault;
use crate::mirror::http::link::{Link, Mark, Room, Trial};
use crate::mirror::http::query::Wanted;

/// How long a mirror may be silent before it counts as late.
pub const PROMPT: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(40);
/// A mirror that keeps talking without finishing may get company after this long.
const TRICKLE: Duration = Duration::from_secs(4);
/// How long a mirror that has never answered is asked alone, where the link is quick.
const UNTRIED_FOR_BYTES: Duration = Duration::from_millis(200);
const UNTRIED_FOR_PAGE: Duration = Duration::from_millis(400);

/// A target's place in the order of preference. Lower is better.
type Rank = usize;
type Permit<'a> = Option<SemaphorePermit<'a>>;

pub struct Race<'a, C, T> {
    link: &'a Link,
    targets: &'a [C],
    wanted: Wanted,
    /// The last fault of each target, in listed order.
    faults: &'a mut [Option<Fault>],
    /// For each rank, the index in the two lists above.
    order: Vec<usize>,
    /// Ascending.
    unasked: Vec<Rank>,
    pending: Vec<Attempt>,
    best: Option<(Attempt, T)>,
    /// When the first and the latest were asked.
    started: Option<Instant>,
    last_asked: Mark,
    rivalry: Rivalry<'a>,
}

struct Attempt {
    rank: Rank,
    asked: Instant,
    /// Its mirror had never been heard, so it may have been asked beside others.
    is_first_contact: bool,
    handle: AbortHandle,
}

/// Whether something that is arriving is to get a rival.
enum Rivalry<'a> {
    None,
    Wanted,
    /// The link's room is being measured, with this rival once it has been asked.
    OnTrial(Trial<'a>, Option<Rank>),
}

impl<'a, C: RequestTarget, T> Race<'a, C, T> {
    /// Only the targets that have no lasting fault take part.
    pub fn new(
        link: &'a Link,
        targets: &'a [C],
        wanted: Wanted,
        faults: &'a mut [Option<Fault>],
    ) -> Self {
        let mut order: Vec<usize> = (0..targets.len()).collect();
        order.retain(|&index| faults[index].as_ref().is_none_or(Fault::is_transient));
        order.sort_by_key(|&index| targets[index].is_demoted());
        Self {
            link,
            targets,
            wanted,
            faults,
            unasked: (0..order.len()).collect(),
            order,
            pending: Vec::new(),
            best: None,
            started: None,
            last_asked: link.mark(),
            rivalry: Rivalry::None,
        }
    }

    pub async fn run<F: Future<Output = Result<T, Fault>>>(
        mut self,
        ask: &impl Fn(C) -> F,
    ) -> Option<T> {
        let mut running = FuturesUnordered::new();
        let mut acquiring = None;
        let mut to_ask: Vec<(Rank, Permit)> = Vec::new();
        loop {
            for (rank, permit) in to_ask.drain(..) {
                let asking = Box::pin(ask(self.at(rank).clone()));
                let (handle, registration) = AbortHandle::new_pair();
                let attempt = async move {
                    let _permit = permit;
                    (rank, asking.await)
                };
                running.push(Abortable::new(attempt, registration));
                self.begin(rank, handle);
            }
            if self.is_over() {
                return self.finish();
            }
            if !self.needs_another() {
                acquiring = None;
            } else if acquiring.is_none() {
                acquiring = Some(self.first_free_permit());
            }
            tokio::select! {
                biased;
                Some(ended) = running.next() => {
                    if let Ok((rank, result)) = ended {
                        self.on_answer(rank, result);
                    }
                }
                Some((rank, permit)) = OptionFuture::from(acquiring.as_mut()) => {
                    acquiring = None;
                    to_ask = self.with_probes(rank, permit);
                }
                () = sleep(LOOK_EVERY), if !self.pending.is_empty() => self.review(),
            }
        }
    }

    fn at(&self, rank: Rank) -> &'a C {
        &self.targets[self.order[rank]]
    }

    fn is_hopeful(&self, rank: Rank) -> bool {
        !self.at(rank).is_demoted()
    }

    fn age(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |time| time.elapsed())
    }

    fn begin(&mut self, rank: Rank, handle: AbortHandle) {
        let health = self.at(rank).health();
        health.set_asked();
        self.unasked.retain(|other| *other != rank);
        self.pending.push(Attempt {
            rank,
            asked: Instant::now(),
            is_first_contact: health.last_heard().is_none(),
            handle,
        });
        self.started.get_or_insert_with(Instant::now);
        self.last_asked = self.link.mark();
        match &mut self.rivalry {
            Rivalry::OnTrial(_, rival) => *rival = rival.or(Some(rank)),
            Rivalry::Wanted | Rivalry::None => self.rivalry = Rivalry::None,
        }
    }

    fn is_over(&self) -> bool {
        let mut pending = self.pending.iter().map(|attempt| attempt.rank);
        if let Some((winner, _)) = &self.best {
            let may_be_bettered = self.wanted != Wanted::Bytes
                && pending.any(|rank| rank < winner.rank && self.is_hopeful(rank));
            return !may_be_bettered || self.age() >= PROMPT;
        }
        let mut outstanding = pending.chain(self.unasked.iter().copied());
        if self.wanted == Wanted::OptionalPage && self.faults.contains(&Some(Fault::Absent)) {
            return !outstanding.any(|rank| self.is_hopeful(rank));
        }
        outstanding.next().is_none()
    }

    fn needs_another(&self) -> bool {
        let wants_rival = matches!(self.rivalry, Rivalry::Wanted | Rivalry::OnTrial(_, None));
        self.best.is_none()
            && !self.unasked.is_empty()
            && (wants_rival || self.pending.iter().all(|attempt| self.is_stalled(attempt)))
    }

    fn is_stalled(&self, attempt: &Attempt) -> bool {
        let target = self.at(attempt.rank);
        let (host, health) = (target.host(), target.health());
        // An origin's files may be on another server than its pages.
        let is_untried = match self.wanted {
            _ if host.polite => host.pace.last_reply().is_none(),
            Wanted::Bytes => !health.is_proven(),
            Wanted::Page | Wanted::OptionalPage => health.last_heard().is_none(),
        };
        let two_replies = 2 * self.link.latency();
        let patience = match self.wanted {
            _ if !is_untried => PROMPT + two_replies + host.idle_spell(),
            Wanted::Bytes => UNTRIED_FOR_BYTES.max(two_replies),
            Wanted::Page | Wanted::OptionalPage => UNTRIED_FOR_PAGE.max(two_replies),
        };
        let last_sign = target.last_sign_of_work().unwrap_or(attempt.asked);
        last_sign.max(attempt.asked).elapsed() >= patience
    }

    /// The best target that has a permit, as soon as there is one. This is what spreads lookups
    /// over polite mirrors.
    fn first_free_permit(&self) -> BoxFuture<'a, (Rank, Permit<'a>)> {
        let mut ranks = self.unasked.clone();
        ranks.retain(|&rank| self.is_hopeful(rank));
        if ranks.is_empty() {
            ranks.extend(self.unasked.first());
        }
        if self.wanted == Wanted::Bytes {
            ranks.sort_by_cached_key(|&rank| self.at(rank).host().busyness());
        }
        let mut permits = Vec::new();
        for rank in ranks {
            let permit = self.at(rank).host().permits(self.wanted).acquire();
            permits.push(permit.map(move |permit| (rank, permit.ok())).boxed());
        }
        select_all(permits).map(|(first, ..)| first).boxed()
    }

    /// Who is to be asked, now that `rank` has a permit.
    fn with_probes(&self, rank: Rank, permit: Permit<'a>) -> Vec<(Rank, Permit<'a>)> {
        // It may have been found out while the permit was waited for.
        if !self.is_hopeful(rank) && self.unasked.iter().any(|&other| self.is_hopeful(other)) {
            return Vec::new();
        }
        let mut to_ask = vec![(rank, permit)];
        let is_unheard = |attempt: &Attempt| self.at(attempt.rank).last_heard().is_none();
        if self.wanted != Wanted::Bytes && self.pending.last().is_some_and(is_unheard) {
            // Most of the network may be out of reach, so every mirror gets one request at once.
            for &other in &self.unasked {
                if other != rank && !self.at(other).health().set_asked() {
                    to_ask.push((other, None));
                }
            }
        }
        to_ask
    }

    fn on_answer(&mut self, rank: Rank, result: Result<T, Fault>) {
        let Some(index) = self.pending.iter().position(|attempt| attempt.rank == rank) else {
            return;
        };
        let attempt = self.pending.remove(index);
        self.at(rank).health().record(result.as_ref().err());
        self.rivalry = Rivalry::None;
        match result {
            Ok(answer) => {
                if self
                    .best
                    .as_ref()
                    .is_none_or(|(winner, _)| rank < winner.rank)
                {
                    self.best = Some((attempt, answer));
                }
            }
            Err(fault) => self.faults[self.order[rank]] = Some(fault),
        }
    }

    fn review(&mut self) {
        self.drop_needless_probes();
        if self.best.is_some() {
            return;
        }
        self.weigh_rival();
        if self.wanted == Wanted::OptionalPage && self.age() >= PROMPT {
            for attempt in &self.pending {
                let health = self.at(attempt.rank).health();
                if health.last_heard().is_none() && self.is_stalled(attempt) {
                    health.set_late(true);
                }
            }
        }
    }

    /// Once a mirror that was asked beside others is sending, those after it only send copies.
    fn drop_needless_probes(&mut self) {
        for index in 0..self.pending.len() {
            let attempt = &mut self.pending[index];
            let (rank, target) = (attempt.rank, &self.targets[self.order[attempt.rank]]);
            if attempt.is_first_contact && target.health().last_heard().is_some() {
                attempt.is_first_contact = false;
                return self.withdraw(|other| other > rank);
            }
        }
    }

    fn weigh_rival(&mut self) {
        // A read is small, so the first one that a mirror is slow over is worth a trial at once.
        let is_first_read = |attempt: &Attempt| {
            let target = self.at(attempt.rank);
            self.wanted == Wanted::Bytes && !target.host().polite && !target.health().is_proven()
        };
        let patience = if self.pending.iter().all(is_first_read) {
            UNTRIED_FOR_BYTES.max(4 * self.link.latency())
        } else {
            TRICKLE
        };
        let may_have_rival = self.last_asked.age() >= patience
            && self.unasked.iter().any(|&rank| self.is_hopeful(rank));
        self.rivalry = match std::mem::replace(&mut self.rivalry, Rivalry::None) {
            Rivalry::None if may_have_rival => match self.link.room(self.last_asked) {
                Room::Yes => Rivalry::Wanted,
                Room::No => Rivalry::None,
                Room::Unknown(trial) => Rivalry::OnTrial(trial, None),
            },
            Rivalry::OnTrial(trial, rival) if trial.is_over() => {
                if !trial.found_room() {
                    self.withdraw(|rank| Some(rank) == rival);
                }
                Rivalry::None
            }
            same @ (Rivalry::None | Rivalry::Wanted | Rivalry::OnTrial(..)) => same,
        };
    }

    /// Drops some attempts. Their targets may be asked again.
    fn withdraw(&mut self, goes: impl Fn(Rank) -> bool) {
        for attempt in self.pending.extract_if(.., |attempt| goes(attempt.rank)) {
            attempt.handle.abort();
            self.unasked.push(attempt.rank);
        }
        self.unasked.sort_unstable();
    }

    /// Whoever was asked earlier and overtaken is not waited for next time.
    fn finish(mut self) -> Option<T> {
        let (winner, answer) = self.best.take()?;
        for attempt in &self.pending {
            let loser = self.at(attempt.rank);
            // Of a polite mirror that is serving other reads, only this request was late.
            let is_at_work = self.wanted == Wanted::Bytes
                && loser.host().polite
                && loser.host().pace.last_reply() > Some(winner.asked);
            if attempt.asked < winner.asked && !is_at_work {
                loser.health().set_late(true);
            }
        }
        self.at(winner.rank).health().set_late(false);
        Some(answer)
    }
}
