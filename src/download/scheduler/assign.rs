//! Giving idle connections work.
//!
//! Files are leased front to back in pieces of about two seconds, so that hashing keeps pace and a
//! slow host never holds much. Pieces shrink as the work runs out, and then idle connections take
//! over the tails of the leases that would finish last, as `steal` describes.

use super::file::{Phase, Source, UNKNOWN};
use super::host::Host;
use super::lease::Lease;
use super::{FileId, HostId, Order, Scheduler, Time};
use crate::base::read::MIB;
use crate::mirror;
use crate::mirror::Span;
use crate::store::Stretch;

/// More would only starve each other on a slow line.
const MOST_LEASES: usize = 32;
/// These mostly fill a link. Early downloads take no more, which leaves room for the lookups.
const ENOUGH_LEASES: usize = 4;
/// Each open file holds several descriptors.
const MOST_OPEN_FILES: usize = 48;
pub const SMALLEST_PIECE: u64 = MIB / 4;
const FIRST_PIECE: u64 = MIB;
const LARGEST_PIECE: u64 = 32 * MIB;
/// A polite mirror gets few, long requests.
const POLITE_PIECE: u64 = 64 * MIB;

/// Which end of a host's queue to take a file from.
#[derive(Clone, Copy)]
enum First {
    Largest,
    Smallest,
}

impl Scheduler {
    /// Hands out work. Call it after leases end, and regularly in between.
    pub fn plan(&mut self, now: Time) {
        self.gauge.update(now);
        self.relocate(now);
        let mut order: Vec<HostId> = (0..self.hosts.len()).collect();
        order.sort_by_key(|&host| self.hosts[host].is_in_trouble());
        // One lease a turn, so that the first host does not take every small file.
        while !order.is_empty() {
            order.retain(|&host| self.give_work(now, host));
        }
    }

    /// False if the host has no room, or there is nothing for it to do.
    fn give_work(&mut self, now: Time, host: HostId) -> bool {
        if !self.hosts[host].has_room(now) {
            return false;
        }
        // A rescue replaces a lease, so it is allowed even at the limit.
        if self.rescue(now, host) {
            return true;
        }
        // A host that has been failing is no gain on a link that is full without it.
        let is_needless = self.hosts[host].is_in_trouble()
            && self.gauge.is_full()
            && !self.leases.is_empty()
            && self
                .leases
                .values()
                .all(|lease| self.has_its_share(now, lease));
        if is_needless {
            return false;
        }
        if self.is_early {
            let Host { active, spec, .. } = self.hosts[host];
            let has_room = 2 * active < spec.connections && self.leases.len() < ENOUGH_LEASES;
            return has_room && !self.hosts[host].is_in_trouble() && self.take_gap(now, host);
        }
        self.leases.len() < MOST_LEASES && (self.take_gap(now, host) || self.steal(now, host))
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
        let most = if file.has_digest { usize::MAX } else { 1 };
        permitted()
            .filter(move |source| Some(rank(source)) == best)
            .take(most)
    }

    pub(super) fn is_eligible(&self, host: HostId, id: FileId) -> bool {
        matches!(self.files[id].phase, Phase::Waiting | Phase::Fetching)
            && self.eligible(id).any(|source| source.host == host)
    }

    pub(super) fn may_serve(&self, host: HostId, id: FileId) -> bool {
        self.is_eligible(host, id)
            && !(self.hosts[host].spec.polite && self.leases_of(id).any(|lease| lease.host == host))
    }

    pub(super) fn leases_of(&self, file: FileId) -> impl Iterator<Item = &Lease> {
        self.leases.values().filter(move |lease| lease.file == file)
    }

    fn gaps(&self, file: FileId) -> Vec<Stretch> {
        self.files[file].gaps(
            self.leases_of(file)
                .map(|lease| Stretch(lease.position, lease.end)),
        )
    }

    /// Files that have begun come before those that have not, so that few are open at once.
    fn take_gap(&mut self, now: Time, host: HostId) -> bool {
        if !self.hosts[host].sampled {
            self.hosts[host].sampled = true;
            if self.begin_waiting(now, host, First::Smallest) {
                return true;
            }
        }
        let open: Vec<FileId> = self.open.iter().copied().collect();
        for file in open {
            if self.lease_first_gap(now, host, file) {
                return true;
            }
        }
        self.begin_waiting(now, host, First::Largest)
    }

    fn begin_waiting(&mut self, now: Time, host: HostId, first: First) -> bool {
        if self.open.len() >= MOST_OPEN_FILES {
            return false;
        }
        // The search is cut short, or a long queue would be walked on every tick.
        let mut passed = 0;
        while passed < self.hosts[host].queue.len().min(MOST_OPEN_FILES) {
            let queue = &mut self.hosts[host].queue;
            let place = match first {
                First::Largest => passed,
                First::Smallest => queue.len() - 1 - passed,
            };
            let id = queue[place];
            let file = &self.files[id];
            if file.phase != Phase::Waiting
                || file.source(host).is_some_and(|source| source.dropped)
            {
                queue.remove(place);
            } else if self.lease_first_gap(now, host, id) {
                return true;
            } else {
                passed += 1;
            }
        }
        false
    }

    pub(super) fn lease_first_gap(&mut self, now: Time, host: HostId, id: FileId) -> bool {
        if !self.may_serve(host, id) {
            return false;
        }
        let Some(&gap) = self.gaps(id).first() else {
            return false;
        };
        let file = &self.files[id];
        if file.size == UNKNOWN || file.is_whole_only_at(host) {
            self.lease_whole(now, host, id, gap)
        } else {
            self.lease_piece(now, host, id, gap)
        }
    }

    /// A reply with no Range starts at byte 0, so it is used midway only when nothing better is
    /// left.
    fn lease_whole(&mut self, now: Time, host: HostId, id: FileId, gap: Stretch) -> bool {
        let size = self.files[id].size;
        let is_untouched = self.is_all_but_the_tail(id, gap);
        let others_can_range = size != UNKNOWN
            && self
                .eligible(id)
                .any(|other| other.host != host && !other.whole_only);
        let is_last_resort = !others_can_range && self.leases_of(id).next().is_none();
        if !is_untouched && !is_last_resort {
            return false;
        }
        self.files[id].truncate(gap.0);
        self.grant(now, host, id, Stretch(gap.0, size), None);
        true
    }

    fn is_all_but_the_tail(&self, id: FileId, stretch: Stretch) -> bool {
        let file = &self.files[id];
        stretch == Stretch(0, file.tail_start().unwrap_or(file.size))
    }

    fn lease_piece(&mut self, now: Time, host: HostId, id: FileId, gap: Stretch) -> bool {
        let Stretch(start, mut end) = gap;
        let size = self.files[id].size;
        let is_alone = self.eligible(id).all(|source| source.host == host);
        let piece = if self.hosts[host].spec.polite && is_alone {
            size
        } else {
            self.piece(host)
        };
        // A remainder of less than half a piece is not worth a request of its own.
        if end - start > piece.saturating_add(piece / 2) {
            end = start + piece;
        }
        let is_ranged = (start, end) != (0, size);
        if is_ranged && !self.hosts[host].can_range(now) {
            // An idle link costs more than fetching a tail twice.
            let has_room = self.leases.len() < ENOUGH_LEASES;
            let is_one_request = end == gap.1 || self.is_early;
            return has_room
                && is_one_request
                && self.is_all_but_the_tail(id, gap)
                && self.lease_whole(now, host, id, gap);
        }
        let span = is_ranged.then_some(Span::Between(start, end));
        self.grant(now, host, id, Stretch(start, end), span);
        true
    }

    /// How many bytes to ask a host for at once.
    fn piece(&self, id: HostId) -> u64 {
        let host = &self.hosts[id];
        let Some(rate) = host.rate else {
            return if host.spec.polite {
                POLITE_PIECE
            } else {
                FIRST_PIECE
            };
        };
        // The wait for each reply should be a small share of the time that the reply takes.
        let latency = host.latency.unwrap_or(0.0);
        let (seconds, largest) = if host.spec.polite {
            (60.0, u64::MAX)
        } else {
            ((40.0 * latency).clamp(2.0, 20.0), LARGEST_PIECE)
        };
        // Near the end, no piece should outlast the rest of the work.
        let others: f64 = self
            .leases
            .values()
            .filter_map(|lease| self.hosts[lease.host].rate)
            .sum();
        let seconds_left = self.unleased_bytes() / (rate + others).max(1.0);
        let seconds = seconds.min(seconds_left.max(10.0 * latency));
        ((rate * seconds) as u64).clamp(SMALLEST_PIECE, largest)
    }

    fn unleased_bytes(&self) -> f64 {
        let mut bytes = self.waiting_bytes;
        for &file in self
            .open
            .iter()
            .filter(|&&file| self.files[file].size != UNKNOWN)
        {
            for Stretch(start, end) in self.gaps(file) {
                bytes += (end - start) as f64;
            }
        }
        bytes
    }

    pub(super) fn grant(
        &mut self,
        now: Time,
        host: HostId,
        file: FileId,
        bounds: Stretch,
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
        self.leases.insert(
            self.next_lease,
            Lease::new(now, file, host, bounds, span.is_none()),
        );
        self.orders.push(Order::Fetch {
            lease: self.next_lease,
            file,
            host,
            span,
        });
    }
}
