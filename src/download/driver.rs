//! Carries out the scheduler's orders. One thread owns the scheduler and writes every byte, so a
//! lease that has been cut short can never write where its successor does.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::hasher::{Hashed, Hasher, Progress};
use super::scheduler::{FileId, FileSpec, HostId, HostSpec, LeaseId, Order, Resume, Scheduler};
use super::throttle::Throttle;
use super::transfer::{Message, Transfer};
use super::{Fetched, Job, Share, Summary};
use crate::base::address;
use crate::base::digest::Sha256;
use crate::base::sync::blocking;
use crate::base::text::MIB;
use crate::error::Result;
use crate::event::Event;
use crate::mirror::{Failures, Host, Location, Network, Span};
use crate::store::{Drawer, Ledger, Partial, Store, Stretch};

const TICK: Duration = Duration::from_millis(40);
/// The most work that `kill -9` can lose.
const SAVE_EVERY: Duration = Duration::from_millis(500);
/// Bounds the memory between the network and the disk.
const QUEUED_CHUNKS: usize = 4;
/// Hashing goes in steps of this, so that it soon notices when its bytes are thrown away.
const HASH_STEP: u64 = 32 * MIB;

pub struct Outcome {
    /// `None` for a file that another process is downloading.
    pub results: Vec<Option<Result<Fetched>>>,
    pub summary: Summary,
}

struct Driver {
    network: Arc<Network>,
    store: Store,
    runtime: Handle,
    sender: mpsc::Sender<Message>,
    throttle: Arc<Throttle>,
    scheduler: Scheduler,
    hosts: Vec<Arc<Host>>,
    jobs: Vec<Arc<Job>>,
    /// What was on disk when the scheduler was told about each file.
    ledgers: Vec<Ledger>,
    open: BTreeMap<FileId, Open>,
    transfers: HashMap<LeaseId, (AbortHandle, FileId, HostId)>,
    served_by: HashMap<HostId, String>,
    results: Vec<Option<Result<Fetched>>>,
    is_announced: bool,
}

struct Open {
    partial: Partial,
    hasher: Option<Hasher>,
    is_hashing: bool,
    generation: u32,
    is_whole: bool,
}

/// Stops the driver when dropped. It needs no running task, since the runtime may be shutting down.
struct Stopper {
    is_stopped: Arc<AtomicBool>,
    driver: mpsc::Sender<Message>,
}

impl Drop for Stopper {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A full queue wakes the driver as well as this would.
        let _ = self.driver.try_send(Message::Tick);
    }
}

/// Runs one batch. Dropping the future stops it and keeps what has arrived.
pub async fn run(network: &Arc<Network>, store: &Store, jobs: Vec<Job>) -> Result<Outcome> {
    let (sender, receiver) = mpsc::channel(QUEUED_CHUNKS);
    let is_stopped = Arc::new(AtomicBool::new(false));
    let _stopper = Stopper { is_stopped: Arc::clone(&is_stopped), driver: sender.clone() };
    let ticker = sender.clone();
    tokio::spawn(async move {
        while ticker.send(Message::Tick).await.is_ok() {
            tokio::time::sleep(TICK).await;
        }
    });
    let (network, store, runtime) = (Arc::clone(network), store.clone(), Handle::current());
    blocking(move || {
        let mut driver = Driver::new(network, store, runtime, sender, jobs);
        let ended = driver.drive(receiver, &is_stopped);
        let outcome = driver.wind_up();
        ended.and(outcome)
    })
    .await
}

impl Driver {
    fn new(
        network: Arc<Network>,
        store: Store,
        runtime: Handle,
        sender: mpsc::Sender<Message>,
        jobs: Vec<Job>,
    ) -> Self {
        let (mut hosts, mut specs) = (Vec::<Arc<Host>>::new(), Vec::<HostSpec>::new());
        let mut host_id = |location: &Location| {
            let host = location.host();
            hosts.iter().position(|known| Arc::ptr_eq(known, host)).unwrap_or_else(|| {
                hosts.push(Arc::clone(host));
                specs.push(HostSpec {
                    connections: host.connections,
                    polite: host.polite,
                    demoted: location.is_demoted(),
                });
                hosts.len() - 1
            })
        };
        let ledgers: Vec<_> = jobs.iter().map(|job| store.ledger(job.key())).collect();
        let files = jobs.iter().zip(&ledgers).map(|(job, ledger)| {
            file_spec(job, ledger, job.locations.iter().map(&mut host_id).collect())
        });
        let files = files.collect();
        Self {
            scheduler: Scheduler::new(specs, files, network.connection.retries),
            throttle: Arc::new(Throttle::new(network.connection.rate_limit)),
            results: vec![None; jobs.len()],
            jobs: jobs.into_iter().map(Arc::new).collect(),
            open: BTreeMap::new(),
            transfers: HashMap::new(),
            served_by: HashMap::new(),
            is_announced: false,
            network,
            store,
            runtime,
            sender,
            hosts,
            ledgers,
        }
    }

    fn drive(
        &mut self,
        mut receiver: mpsc::Receiver<Message>,
        is_stopped: &AtomicBool,
    ) -> Result<()> {
        let began = Instant::now();
        let mut saved = began;
        while !self.scheduler.is_finished() {
            if is_stopped.load(Ordering::SeqCst) {
                // What is already in the queue still comes out.
                receiver.close();
            }
            let next = if receiver.is_closed() {
                receiver.try_recv().ok()
            } else {
                receiver.blocking_recv()
            };
            let Some(message) = next else { break };
            let now = began.elapsed().as_secs_f64();
            let mut replan = true;
            match message {
                Message::Connected { lease, size, validator, server } => {
                    self.note_server(lease, server);
                    self.scheduler.connected(now, lease, size, validator);
                }
                Message::Data(lease, bytes) => {
                    if let Some(place) = self.scheduler.received(now, lease, bytes.len())
                        && let Some(open) = self.open.get_mut(&place.file)
                    {
                        let written = open
                            .partial
                            .write_at(place.offset, &bytes[place.skip..][..place.length]);
                        written.inspect_err(|_| self.scheduler.not_written(place))?;
                    }
                    replan = false;
                }
                Message::Ended(lease) => {
                    self.transfers.remove(&lease);
                    self.scheduler.ended(now, lease);
                }
                Message::Failed(lease, fault) => {
                    if let Some((_, file, host)) = self.transfers.remove(&lease) {
                        self.network.reporter.detail(format!(
                            "{}: {} {fault}",
                            self.jobs[file].name, self.hosts[host].name
                        ));
                    }
                    self.scheduler.failed(now, lease, fault);
                }
                Message::Hashed(file, hashed) => self.hashed(file, hashed)?,
                Message::Tick => {
                    let save = saved.elapsed() >= SAVE_EVERY;
                    saved = if save { Instant::now() } else { saved };
                    self.open
                        .keys()
                        .copied()
                        .collect::<Vec<_>>()
                        .into_iter()
                        .try_for_each(|file| self.tend(file, save))?;
                }
            }
            if self.obey()? || replan {
                self.scheduler.plan(now);
                self.obey()?;
            }
        }
        self.obey().map(drop)
    }

    /// Carries out every pending order, and says whether there were any.
    fn obey(&mut self) -> Result<bool> {
        let orders = self.scheduler.take_orders();
        let any = !orders.is_empty();
        for order in orders {
            match order {
                Order::Fetch { lease, file, host, span } if self.claim(file)? => {
                    self.fetch(lease, file, host, span)
                }
                Order::Check(file) if self.claim(file)? => {
                    self.open.entry(file).and_modify(|open| open.is_whole = true);
                    self.hash(file)?;
                }
                Order::Fetch { file, .. } | Order::Check(file) => self.scheduler.withdraw(file),
                Order::Abort(lease) => {
                    self.transfers.remove(&lease).into_iter().for_each(|(task, ..)| task.abort())
                }
                Order::Rehash(file) => {
                    if let Some(open) = self.open.get_mut(&file) {
                        (open.hasher, open.generation) = (None, open.generation + 1);
                    }
                    self.tend(file, true)?;
                }
                Order::GiveUp(file) => {
                    let named = self
                        .scheduler
                        .faults(file)
                        .into_iter()
                        .map(|(host, fault)| (self.hosts[host].name.clone(), fault));
                    self.results[file] =
                        Some(Err(Failures(named.collect()).into_error(&self.jobs[file].name)));
                    self.shelve(file)?;
                }
            }
        }
        Ok(any)
    }

    /// Opens a file's partial copy. False if another process has it, or has changed it.
    fn claim(&mut self, file: FileId) -> Result<bool> {
        if self.open.contains_key(&file) {
            return Ok(true);
        }
        let job = &self.jobs[file];
        let Some(partial) = self.store.claim(job.key())? else { return Ok(false) };
        let ledger = self.store.ledger(job.key());
        if ledger != self.ledgers[file] || job.cached(&self.store).is_some() {
            partial.shelve(&ledger)?;
            return Ok(false);
        }
        if !std::mem::replace(&mut self.is_announced, true) {
            let bytes = self.jobs.iter().filter_map(|job| job.size).fold(0, u64::saturating_add);
            self.network.reporter.send(Event::DownloadStarted { bytes });
        }
        self.open.insert(
            file,
            Open { partial, hasher: None, is_hashing: false, generation: 0, is_whole: false },
        );
        Ok(true)
    }

    fn location(&self, file: FileId, host: HostId) -> Option<&Location> {
        self.jobs[file]
            .locations
            .iter()
            .find(|location| Arc::ptr_eq(location.host(), &self.hosts[host]))
    }

    fn fetch(&mut self, lease: LeaseId, file: FileId, host: HostId, span: Option<Span>) {
        let Some(location) = self.location(file, host).cloned() else { return };
        let (network, throttle, driver) =
            (Arc::clone(&self.network), Arc::clone(&self.throttle), self.sender.clone());
        let (size, largest) = (self.scheduler.size(file), self.jobs[file].largest);
        let largest_sizeless = self.jobs[file].largest_sizeless();
        let has_digest = self.jobs[file].has_digest();
        let task = self.runtime.spawn(
            Transfer {
                network,
                throttle,
                driver,
                location,
                lease,
                span,
                size,
                largest,
                largest_sizeless,
                has_digest,
            }
            .run(),
        );
        self.transfers.insert(lease, (task.abort_handle(), file, host));
    }

    fn note_server(&mut self, lease: LeaseId, server: String) {
        if let Some(&(_, file, host)) = self.transfers.get(&lease)
            && self
                .location(file, host)
                .is_some_and(|location| address::authority(&location.endpoint().base) != server)
        {
            self.served_by.insert(host, server);
        }
    }

    /// Reports a file's progress, keeps its hasher going, and saves its ledger if asked.
    fn tend(&mut self, file: FileId, save: bool) -> Result<()> {
        let Some(open) = self.open.get(&file) else { return Ok(()) };
        let ledger = self.ledger(file);
        self.network.reporter.send(Event::FileProgress {
            name: &self.jobs[file].name,
            done: ledger.bytes(),
            size: ledger.size,
        });
        if save && ledger != self.ledgers[file] {
            open.partial.save(&ledger)?;
            self.ledgers[file] = ledger;
        }
        self.hash(file)
    }

    fn ledger(&self, file: FileId) -> Ledger {
        let (host, validator) = self.scheduler.pinned(file).unzip();
        Ledger {
            size: self.scheduler.size(file),
            done: self.scheduler.stretches(file),
            mirror: host.map(|host| self.hosts[host].name.clone()),
            validator: validator.flatten(),
        }
    }

    fn hash(&mut self, file: FileId) -> Result<()> {
        let Some(open) = self.open.get_mut(&file).filter(|open| !open.is_hashing) else {
            return Ok(());
        };
        let arrived = match self.scheduler.stretches(file).first() {
            Some(&Stretch(0, end)) => end,
            _ => 0,
        };
        let position = open.hasher.as_ref().map_or(0, |hasher| hasher.position);
        if arrived < position + MIB / 4 && !open.is_whole {
            return Ok(());
        }
        let job = Arc::clone(&self.jobs[file]);
        let hasher =
            open.hasher.take().map_or_else(|| Hasher::new(open.partial.path(), &job), Ok)?;
        let end = arrived.min(position + HASH_STEP);
        let (is_whole, generation, sender) =
            (open.is_whole && end == arrived, open.generation, self.sender.clone());
        open.is_hashing = true;
        self.runtime.spawn_blocking(move || {
            let outcome = hasher.advance(end, is_whole, &job);
            let _ = sender.blocking_send(Message::Hashed(file, Hashed { generation, outcome }));
        });
        Ok(())
    }

    fn hashed(&mut self, file: FileId, hashed: Hashed) -> Result<()> {
        let Some(open) = self.open.get_mut(&file) else { return Ok(()) };
        open.is_hashing = false;
        match hashed.outcome? {
            _ if hashed.generation != open.generation => {}
            Progress::Partway(hasher) => open.hasher = Some(*hasher),
            Progress::Judged(Ok(sha256)) => return self.publish(file, sha256),
            Progress::Judged(Err(evidence)) => {
                open.is_whole = false;
                self.network.reporter.detail(format!("{}: {evidence}", self.jobs[file].name));
                self.scheduler.checked(file, Err(evidence));
                return Ok(());
            }
        }
        self.hash(file)
    }

    fn publish(&mut self, file: FileId, sha256: Sha256) -> Result<()> {
        let (job, size) = (&self.jobs[file], self.scheduler.size(file).unwrap_or(0));
        if job.sha256.is_none() {
            self.store.put(Drawer::Digests, &job.alias(), &sha256.0);
        }
        self.open
            .remove(&file)
            .map(|open| open.partial.publish(&self.store, sha256))
            .transpose()?;
        self.network.reporter.send(Event::FileVerified { name: &job.name, size });
        self.results[file] = Some(Ok(Fetched { sha256, size }));
        self.scheduler.checked(file, Ok(()));
        Ok(())
    }

    fn shelve(&mut self, file: FileId) -> Result<()> {
        let ledger = self.ledger(file);
        Ok(self.open.remove(&file).map_or(Ok(()), |open| open.partial.shelve(&ledger))?)
    }

    fn wind_up(mut self) -> Result<Outcome> {
        if self.is_announced {
            self.network.reporter.send(Event::DownloadEnded);
        }
        self.transfers.values().for_each(|(task, ..)| task.abort());
        self.open
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|file| self.shelve(file))?;
        let mut summary = Summary::default();
        for (id, host) in self.hosts.iter().enumerate() {
            let tally = self.scheduler.tally(id);
            let trouble = if tally.lied {
                Some("sent corrupt bytes, which were replaced".to_owned())
            } else {
                tally.trouble.clone()
            };
            summary.add(Share {
                name: host.name.clone(),
                bytes: tally.bytes,
                served_by: self.served_by.remove(&id),
                trouble,
            });
        }
        Ok(Outcome { results: self.results, summary })
    }
}

/// Describes a job to the scheduler, with as much of its ledger as still applies.
fn file_spec(job: &Job, ledger: &Ledger, mut hosts: Vec<HostId>) -> FileSpec {
    let has_digest = job.has_digest();
    let supplier = job
        .locations
        .iter()
        .position(|location| Some(&location.host().name) == ledger.mirror.as_ref());
    let is_usable =
        (has_digest || supplier.is_some()) && (job.size.is_none() || job.size == ledger.size);
    let pinned = supplier.map(|index| (hosts[index], ledger.validator.clone()));
    let resume =
        if is_usable { Resume { done: ledger.done.clone(), pinned } } else { Resume::default() };
    let mut seen = std::collections::HashSet::new();
    hosts.retain(|host| seen.insert(*host));
    FileSpec {
        size: job.size.or(ledger.size.filter(|_| is_usable)),
        size_is_firm: job.size_is_firm,
        has_digest,
        hosts,
        resume,
    }
}
