//! `--limit-rate`.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::base::sync::lock;

/// Time not used within this long is not saved up.
const BURST: Duration = Duration::from_millis(50);

/// Spaces out bytes over all connections.
pub struct Throttle {
    rate: Option<u64>,
    next: Mutex<Instant>,
}

impl Throttle {
    pub fn new(rate: Option<u64>) -> Self {
        Self {
            rate,
            next: Mutex::new(Instant::now()),
        }
    }

    /// The most bytes to pass at once. Small steps keep a waiting connection from looking stalled.
    pub fn step(&self) -> usize {
        self.rate
            .map_or(usize::MAX, |rate| (rate / 100).clamp(1, 1 << 20) as usize)
    }

    pub async fn pass(&self, bytes: usize) {
        let Some(rate) = self.rate else { return };
        let due = {
            let mut next = lock(&self.next);
            let earliest = Instant::now().checked_sub(BURST).unwrap_or(*next);
            *next =
                (*next).max(earliest) + Duration::from_secs_f64(bytes as f64 / rate.max(1) as f64);
            *next
        };
        sleep_until(due).await;
    }
}
