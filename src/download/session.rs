//! One run of the driver, which can begin on files before all of them are known.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Job;
use super::driver::{Driver, Outcome};
use super::transfer::Message;
use crate::base::sync::joined;
use crate::error::Result;
use crate::mirror::Network;
use crate::store::Store;

const TICK: Duration = Duration::from_millis(40);
/// Bounds the memory between the network and the disk.
const QUEUED_CHUNKS: usize = 4;

/// Dropping it stops the downloads, and keeps what has arrived.
pub struct Session {
    stopper: Stopper,
    outcome: JoinHandle<Result<Outcome>>,
}

/// Tells a session which files are likely to be needed.
#[derive(Clone)]
pub struct EarlyDownload(mpsc::Sender<Message>);

/// Stops the driver when dropped. It needs no running task, since the runtime may be shutting down.
struct Stopper {
    is_stopped: Arc<AtomicBool>,
    driver: mpsc::Sender<Message>,
}

impl Session {
    pub fn start(network: &Arc<Network>, store: &Store) -> Self {
        let (sender, receiver) = mpsc::channel(QUEUED_CHUNKS);
        let is_stopped = Arc::new(AtomicBool::new(false));
        let stopper = Stopper {
            is_stopped: Arc::clone(&is_stopped),
            driver: sender.clone(),
        };
        let ticker = sender.clone();
        tokio::spawn(async move {
            while ticker.send(Message::Tick).await.is_ok() {
                tokio::time::sleep(TICK).await;
            }
        });
        let driver = Driver::new(
            Arc::clone(network),
            store.clone(),
            Handle::current(),
            sender,
        );
        let outcome = tokio::task::spawn_blocking(move || driver.run(receiver, &is_stopped));
        Self { stopper, outcome }
    }

    pub fn early_download(&self) -> EarlyDownload {
        EarlyDownload(self.stopper.driver.clone())
    }

    /// Gets these files and no others, going on with those that have begun.
    pub async fn finish(self, jobs: Vec<Job>) -> Result<Outcome> {
        // A driver that no longer listens has an error to give.
        let _ = self.stopper.driver.send(Message::Finish(jobs)).await;
        joined(self.outcome).await
    }
}

impl EarlyDownload {
    /// Replaces the earlier list. What has arrived of a file that is no longer on it is kept.
    pub async fn on(&self, jobs: Vec<Job>) {
        let _ = self.0.send(Message::Expect(jobs)).await;
    }
}

impl Drop for Stopper {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A full queue wakes the driver as well as this would.
        let _ = self.driver.try_send(Message::Tick);
    }
}
