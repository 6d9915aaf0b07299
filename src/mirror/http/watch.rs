//! Whether the link is up, as all requests see it.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::base::sync::lock;

/// False alarms this far apart have nothing to do with each other.
const FALSE_ALARM_LASTS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Watch {
    pub condition: watch::Sender<Condition>,
    /// Held by whoever is keeping the watch.
    pub duty: tokio::sync::Mutex<()>,
    /// Written while silence is being looked into. A new request could get through a link that has
    /// just come back, and hide that the older connections are lost.
    pub inquiry: tokio::sync::RwLock<()>,
    pub record: Mutex<Record>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    Up,
    /// Since about when.
    Down(Instant),
    /// It was down for all of `--wait`.
    GivenUp,
}

#[derive(Default)]
pub struct Record {
    /// When a connection last failed.
    pub alarm: Option<Instant>,
    pub last_outage: Option<Instant>,
    /// Whether the user has been told of this outage.
    pub is_told: bool,
    /// When requests were last dropped for a link that then answered at once, and how often in a
    /// row. A mirror that is slow on all of its connections has none left for a probe, and looks
    /// like this.
    pub false_alarms: Option<(Instant, u32)>,
}

impl Watch {
    /// A connection has failed, so the link is checked without waiting for silence.
    pub fn raise_alarm(&self) {
        lock(&self.record).alarm = Some(Instant::now());
    }

    pub async fn wait_for_inquiry(&self) {
        drop(self.inquiry.read().await);
    }

    pub fn condition(&self) -> Condition {
        *self.condition.borrow()
    }

    pub fn is_down(&self) -> bool {
        matches!(self.condition(), Condition::Down(_))
    }

    pub fn is_given_up(&self) -> bool {
        self.condition() == Condition::GivenUp
    }

    pub fn recent_false_alarms(&self) -> u32 {
        match lock(&self.record).false_alarms {
            Some((time, count)) if time.elapsed() < FALSE_ALARM_LASTS => count,
            _ => 0,
        }
    }
}
