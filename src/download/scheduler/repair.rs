//! What to do when a finished file fails its check, and whom to blame.
//!
//! A whole-file digest cannot say which bytes are wrong. So one supplier at a time has its bytes
//! replaced by other hosts', and if that runs out, each host supplies a whole copy. A host is
//! called a liar only once a right copy has proved it.

use super::file::{Phase, Source, Supplier, UNKNOWN};
use super::{FileId, HostId, Scheduler};
use crate::base::text::MIB;
use crate::mirror::Fault;

/// Up to this size, the last host is asked for a second copy in case the damage was done in transit.
const WORTH_A_SECOND_COPY: u64 = 64 * MIB;

impl Scheduler {
    /// Reports the check that [`Order::Check`](super::Order::Check) asked for.
    pub fn checked(&mut self, id: FileId, verdict: Result<(), String>) {
        match verdict {
            Ok(()) => self.accept(id),
            Err(evidence) => self.reject(id, evidence),
        }
    }

    fn accept(&mut self, id: FileId) {
        self.close(id);
        let file = &self.files[id];
        let shares = file.shares();
        let (mut honest, mut liars) = (Vec::new(), Vec::new());
        for source in &file.sources {
            let supplier = Supplier::Host(source.host);
            if shares.contains_key(&supplier) {
                honest.push(source.host);
            } else if source.bad_copies > 0
                || (file.suspect == Some(supplier) && file.suspect_is_isolated)
            {
                liars.push(source.host);
            }
        }
        honest.into_iter().for_each(|host| self.hosts[host].vindicated = true);
        liars.into_iter().for_each(|host| self.convict(host));
    }

    /// Replaces a liar's bytes in every file that another host can supply.
    fn convict(&mut self, liar: HostId) {
        self.hosts[liar].tally.lied = true;
        for id in self.open.clone() {
            let file = &self.files[id];
            let has_better = file
                .sources
                .iter()
                .any(|source| file.permits(source) && !self.hosts[source.host].tally.lied);
            if has_better && file.phase == Phase::Fetching {
                self.release_where(|lease| lease.file == id && lease.host == liar);
                self.discard(id, |supplier| supplier == Supplier::Host(liar));
            }
        }
    }

    fn reject(&mut self, id: FileId, evidence: String) {
        let file = &mut self.files[id];
        (file.phase, file.suspect) = (Phase::Fetching, None);
        let shares = file.shares();
        let sole = match shares.keys().collect::<Vec<_>>()[..] {
            [&Supplier::Host(host)] => Some(host),
            _ => None,
        };
        let usable: Vec<HostId> = file
            .sources
            .iter()
            .filter(|source| !source.dropped)
            .map(|source| source.host)
            .collect();
        let is_replaceable =
            |supplier: &Supplier| usable.iter().any(|host| Supplier::Host(*host) != *supplier);
        let plausibility = |(supplier, share): &(&Supplier, &u64)| match supplier {
            Supplier::Host(host) => {
                (!self.hosts[*host].tally.lied, self.hosts[*host].vindicated, **share)
            }
            Supplier::EarlierRun => (true, true, **share),
        };
        let fresh = shares.iter().filter(|(supplier, _)| {
            is_replaceable(supplier) && !file.past_suspects.contains(supplier)
        });
        let suspect = fresh.min_by_key(plausibility).map(|(supplier, _)| *supplier);
        if let Some(host) = sole {
            let retry =
                file.saw_replacement || (usable == [host] && file.size <= WORTH_A_SECOND_COPY);
            let source = file.source_mut(host);
            source.bad_copies += 1;
            source.dropped |= !retry || source.bad_copies > 1;
            source.fault = Some(Fault::Corrupt(evidence));
            self.discard(id, |_| true);
        } else if let Some(suspect) = suspect {
            file.past_suspects.push(suspect);
            self.discard(id, |supplier| supplier == suspect);
            let file = &mut self.files[id];
            (file.suspect, file.suspect_is_isolated) = (Some(suspect), true);
        } else if shares.is_empty() {
            // An empty file has no supplier to blame.
            file.sources.iter_mut().for_each(|source| {
                (source.dropped, source.fault) = (true, Some(Fault::Corrupt(evidence.clone())))
            });
            file.size = UNKNOWN;
        } else {
            let host = usable.iter().copied().min_by_key(|host| self.hosts[*host].tally.lied);
            file.pinned = host;
            self.discard(id, |supplier| Some(supplier) != host.map(Supplier::Host));
        }
        // If one host supplied every byte that is left, the file is whole again and still wrong.
        self.review(id);
    }

    /// Lifts whatever keeps a file from its remaining hosts. False if there are none.
    pub(super) fn find_another_way(&mut self, id: FileId) -> bool {
        let file = &mut self.files[id];
        if file.sources.iter().any(|source| !source.dropped) {
            (file.suspect, file.pinned) = (None, None);
            if !file.has_digest {
                let size = if file.size_is_firm { file.size } else { UNKNOWN };
                self.restart(id, size);
            }
            return true;
        }
        // The size came from a host that has since failed, and the others may be right about it.
        let mut sizes = file.sources.iter().filter_map(Source::other_size);
        let untried = sizes.find(|size| !file.size_is_firm && !file.past_sizes.contains(size));
        let Some(size) = untried else { return false };
        file.past_sizes.extend([file.size, size]);
        for source in &mut file.sources {
            if source.other_size() == Some(size) {
                (source.dropped, source.failures) = (false, 0);
            }
        }
        (file.suspect, file.pinned) = (None, None);
        self.restart(id, size);
        self.review(id);
        true
    }
}
