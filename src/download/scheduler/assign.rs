//! Giving idle connections work.
//!
//! Files are leased front to back in pieces of about two seconds, so that hashing keeps pace and a
//! slow host never holds much. Pieces shrink as the work runs out, and then idle connections take
//! over the tails of the leases that would finish last.

use super::file::{Phase, Source, UNKNOWN};
use super::lease::Lease;
use super::{FileId, HostId, LeaseId, Order, Scheduler, Time};
use crate::base::text::MIB;
use crate::mirror;
use crate::mirror::Span;
use crate::store::Stretch;

/// More would only starve each other on a slow line.
const MOST_LEASES: usize = 32;
/// Each open file holds several descriptors.
const MOST_OPEN_FILES: usize = 48;
const SMALLEST_PIECE: u64 = MIB / 4;
const FIRST_PIECE: u64 = MIB;
const LARGEST_PIECE: u64 = 32 * MIB;
/// A polite mirror gets few, long requests.
const POLITE_PIECE: u64 = 64 * MIB;
const POLITE_STEALS: u32 = 4;
/// A lease this many times slower than an idle host is taken from it at once.
const CRAWL: f64 = 8.0;
/// A lease is left alone unless taking from it saves this long.
const WORTH_SAVING: Time = 0.08;

impl Scheduler {
    /// Hands out work. Call it after leases end, and regularly in between.
    pub fn plan(&mut self, now: Time) {
        let mut order: Vec<HostId> = (0..self.hosts.len()).collect();
        order.sort_by_key(|&host| self.hosts[host].is_in_trouble());
        // One lease a turn, so that the first host does not take every small file.
        while !order.is_empty() {
            order.retain(|&host| {
                self.hosts[host].has_room(now)
                    && (self.rescue(now, host)
                        || (self.leases.len() < MOST_LEASES
                            && (self.take_gap(now, host) || self.steal(now, host))))
            });
        }
    }

    /// The sources that may supply a file. A host that has lied is a last resort, and a file with
    /// no digest has only its best.
    fn eligible(&self, id: FileId) -> impl Iterator<Item = &Source> {
        let file = &self.files[id];
        let permitted = move || file.sources.iter().filter(|source| file.permits(source));
        let rank = |source: &&Source| {
            let host = &self.hosts[source.host];
            (host.tally.lied, !file.has_digest && host.is_in_trouble())
        };
        let best = permitted().map(|source| rank(&source)).min();
        permitted().filter(move |source| Some(rank(source)) == best).take(if file.has_digest {
            usize::MAX
        } else {
            1
        })
    }

    fn may_serve(&self, host: HostId, id: FileId) -> bool {
        matches!(self.files[id].phase, Phase::Waiting | Phase::Fetching)
            && self.eligible(id).any(|source| source.host == host)
            && !(self.hosts[host].spec.polite && self.leases_of(id).any(|lease| lease.host == host))
    }

    fn leases_of(&self, file: FileId) -> impl Iterator<Item = &Lease> {
        self.leases.values().filter(move |lease| lease.file == file)
    }

    fn gaps(&self, file: FileId) -> Vec<Stretch> {
        self.files[file].gaps(self.leases_of(file).map(|lease| Stretch(lease.position, lease.end)))
    }

    fn take_gap(&mut self, now: Time, host: HostId) -> bool {
        if !std::mem::replace(&mut self.hosts[host].sampled, true)
            && self.begin_waiting(now, host, true)
        {
            return true;
        }
        let open: Vec<FileId> = self.open.iter().copied().collect();
        open.into_iter().any(|file| self.lease_first_gap(now, host, file))
            || self.begin_waiting(now, host, false)
    }

    fn begin_waiting(&mut self, now: Time, host: HostId, smallest: bool) -> bool {
        if self.open.len() >= MOST_OPEN_FILES {
            return false;
        }
        let mut passed = 0;
        while let Some(from_front) = self.hosts[host]
            .queue
            .len()
            .checked_sub(passed + 1)
            .filter(|_| passed < MOST_OPEN_FILES)
        {
            let place = if smallest { from_front } else { passed };
            let file = self.hosts[host].queue[place];
            if self.files[file].phase != Phase::Waiting
                || self.files[file].source(host).is_some_and(|source| source.dropped)
            {
                self.hosts[host].queue.remove(place);
            } else if self.lease_first_gap(now, host, file) {
                return true;
            } else {
                passed += 1;
            }
        }
        false
    }

    fn lease_first_gap(&mut self, now: Time, host: HostId, id: FileId) -> bool {
        if !self.may_serve(host, id) {
            return false;
        }
        let Some(&Stretch(start, gap_end)) = self.gaps(id).first() else { return false };
        let file = &self.files[id];
        let size = file.size;
        let others = || self.eligible(id).filter(|source| source.host != host);
        if size == UNKNOWN || file.source(host).is_some_and(|source| source.whole_only) {
            // Such a reply starts at byte 0, so it is used midway only when nothing better is left.
            let is_untouched = (start, gap_end) == (0, size);
            let is_last_resort = self.leases_of(id).next().is_none()
                && (size == UNKNOWN || others().all(|other| other.whole_only));
            if !is_untouched && !is_last_resort {
                return false;
            }
            self.files[id].truncate(start);
            self.grant(now, host, id, (start, size), None);
            return true;
        }
        let is_alone = others().next().is_none();
        let piece = if self.hosts[host].spec.polite && is_alone { size } else { self.piece(host) };
        let end = if gap_end - start <= piece.saturating_add(piece / 2) {
            gap_end
        } else {
            start + piece
        };
        let span = Some(Span::Between(start, end)).filter(|_| (start, end) != (0, size));
        if span.is_some() && now < self.hosts[host].next_range {
            return false;
        }
        self.grant(now, host, id, (start, end), span);
        true
    }

    fn piece(&self, id: HostId) -> u64 {
        let host = &self.hosts[id];
        let Some(rate) = host.rate else {
            return if host.spec.polite { POLITE_PIECE } else { FIRST_PIECE };
        };
        let latency = host.latency.unwrap_or(0.0);
        let seconds = if host.spec.polite { 60.0 } else { (40.0 * latency).clamp(2.0, 20.0) };
        let in_hand = |file: &FileId| {
            self.gaps(*file).iter().map(|Stretch(start, end)| (end - start) as f64).sum::<f64>()
        };
        let unleased = self.waiting_bytes
            + self
                .open
                .iter()
                .filter(|file| self.files[**file].size != UNKNOWN)
                .map(in_hand)
                .sum::<f64>();
        let total_rate = rate
            + self.leases.values().filter_map(|lease| self.hosts[lease.host].rate).sum::<f64>();
        let seconds_left = (unleased / total_rate.max(1.0)).max(10.0 * latency);
        let largest = if host.spec.polite { u64::MAX } else { LARGEST_PIECE };
        ((rate * seconds.min(seconds_left)) as u64).clamp(SMALLEST_PIECE, largest)
    }

    /// The leases that a host could take over, each with its seconds left.
    fn victims(&self, now: Time, thief: HostId) -> impl Iterator<Item = (LeaseId, &Lease, Time)> {
        let within_reach = move |lease: &Lease| {
            let source = self.files[lease.file].source(thief);
            let is_untouched = lease.position == 0 && lease.end == self.files[lease.file].size;
            let is_able = |source: &Source| {
                let may_range = !source.whole_only
                    && lease.end != UNKNOWN
                    && now >= self.hosts[thief].next_range;
                (may_range || is_untouched)
                    && (!self.hosts[thief].spec.polite || source.steals < POLITE_STEALS)
            };
            source.is_some_and(is_able) && self.may_serve(thief, lease.file)
        };
        let reachable = self.leases.iter().filter(move |(_, lease)| within_reach(lease));
        reachable
            .map(move |(id, lease)| (*id, lease, lease.time_left(now, self.hosts[lease.host].rate)))
    }

    /// Takes all of a lease that has stalled or is crawling.
    fn rescue(&mut self, now: Time, thief: HostId) -> bool {
        let host = &self.hosts[thief];
        let (Some(rate), Some(latency), false) = (host.rate, host.latency, host.is_in_trouble())
        else {
            return false;
        };
        let patience = (10.0 * latency).max(1.0);
        let is_stuck = |lease: &Lease, left: Time| {
            let is_crawling = lease.host != thief
                && lease.rate(now).is_some_and(|own| own * CRAWL < rate)
                && left > 2.0 * patience;
            let silence_allowed = if lease.host == thief { 3.0 * patience } else { patience };
            now - lease.started > patience / 2.0
                && (is_crawling || now - lease.last_heard > silence_allowed)
        };
        let victim = self
            .victims(now, thief)
            .find(|(_, lease, left)| is_stuck(lease, *left))
            .map(|(id, ..)| id);
        victim.is_some_and(|victim| self.take_over(now, thief, victim))
    }

    /// Shares, or takes, the lease that is due to finish last.
    fn steal(&mut self, now: Time, thief: HostId) -> bool {
        let host = &self.hosts[thief];
        let Some((id, lease, left)) = self.victims(now, thief).max_by(|a, b| a.2.total_cmp(&b.2))
        else {
            return false;
        };
        let remaining = if lease.end == UNKNOWN { 0.0 } else { lease.remaining() as f64 };
        let victim_rate = remaining / left.max(0.001);
        // A host that has not been timed is taken to be as good as the victim, and is otherwise
        // given a first try only once the victim has clearly stopped.
        let (rate, setup) =
            (host.rate.unwrap_or(victim_rate.max(MIB as f64)), 2.0 * host.latency.unwrap_or(0.25));
        let together = (remaining + rate * setup) / (victim_rate + rate).max(1.0);
        let is_settled = now - lease.started > setup.max(0.1)
            && (lease.connected.is_some() || now - lease.started > 4.0 * setup);
        if !is_settled
            || left - together < WORTH_SAVING.max(setup)
            || (host.is_in_trouble() && left < 10.0)
        {
            return false;
        }
        let kept = (victim_rate * together) as u64;
        let is_silent = now - lease.last_heard > left / 4.0;
        let may_split =
            !self.files[lease.file].source(thief).is_some_and(|source| source.whole_only)
                && now >= host.next_range;
        if may_split
            && !is_silent
            && kept >= SMALLEST_PIECE / 4
            && kept + SMALLEST_PIECE / 4 <= lease.remaining()
        {
            let (file, cut, end) = (lease.file, lease.position + kept, lease.end);
            self.leases.entry(id).and_modify(|lease| lease.end = cut);
            self.files[file].source_mut(thief).steals += 1;
            self.grant(now, thief, file, (cut, end), Some(Span::Between(cut, end)));
            return true;
        }
        // An unanswered request may only be far away, and two such hosts must not keep cancelling each other.
        let is_better = lease.host != thief
            && !host.is_in_trouble()
            && setup + remaining / rate.max(1.0) < left / 2.0;
        let has_waited = host.latency.is_some() || now - lease.last_heard > 2.0;
        is_better && has_waited && self.take_over(now, thief, id)
    }

    fn take_over(&mut self, now: Time, thief: HostId, victim: LeaseId) -> bool {
        let Some(lease) = self.release(victim) else { return false };
        let host = &mut self.hosts[lease.host];
        host.observe_rate(lease.rate(now));
        // Striking the thief's own host would stop the only one that may be left.
        if lease.host != thief {
            host.strike(now, lease.started);
        }
        if now - lease.started > 0.5 && lease.host != thief {
            let what = if now - lease.last_heard > 0.5 { "stalled" } else { "was slow" };
            host.tally.trouble.get_or_insert_with(|| format!("{what}, so others took over"));
        }
        self.files[lease.file].source_mut(thief).steals += 1;
        self.lease_first_gap(now, thief, lease.file)
    }

    fn grant(
        &mut self,
        now: Time,
        host: HostId,
        file: FileId,
        bounds: (u64, u64),
        span: Option<Span>,
    ) {
        self.begin(file);
        if !self.files[file].has_digest {
            self.files[file].pinned = Some(host);
        }
        let state = &mut self.hosts[host];
        state.active += 1;
        if state.spec.polite && span.is_some() {
            state.next_range = now + mirror::Host::RANGE_INTERVAL.as_secs_f64();
        }
        self.next_lease += 1;
        self.leases.insert(self.next_lease, Lease::new(now, file, host, bounds, span.is_none()));
        self.orders.push(Order::Fetch { lease: self.next_lease, file, host, span });
    }
}
