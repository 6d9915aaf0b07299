//! Stops asking a mirror that refuses its files, before a burst of requests has reached it.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::fault::Fault;
use crate::base::sync::lock;

/// The requests that may be out before any has been answered, and the refusals that then end it.
const TRIALS: usize = 2;
/// A mirror that has served files may be refusing only a few.
const REFUSALS_ONCE_SERVED: usize = 6;
/// A trial that takes longer says nothing, and must not hold the rest up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Ways of asking. A server may refuse any one of them and allow the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Whole,
    Range,
    Head,
    SideFile,
}

impl Manner {
    /// Many mirrors copy the pages that announce side files, and not the files.
    fn is_refused_by(self, fault: &Fault) -> bool {
        matches!(fault, Fault::Refused(_) | Fault::RangeRefused)
            || (self == Self::SideFile && *fault == Fault::Absent)
    }
}

/// One lane for each manner of asking.
#[derive(Default)]
pub struct CircuitBreaker([Lane; 4]);

struct Lane {
    /// Closed once the mirror has served something or is given up, which lets everyone go on.
    trials: Semaphore,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    has_served: bool,
    refusals_in_a_row: usize,
    /// The answer that stands for all later ones.
    verdict: Option<Fault>,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            trials: Semaphore::new(TRIALS),
            record: Mutex::default(),
        }
    }
}

impl CircuitBreaker {
    /// Waits for a turn, which lasts until the outcome is recorded.
    pub async fn enter(&self, manner: Manner) -> Result<Option<SemaphorePermit<'_>>, Fault> {
        self.verdict(manner)?;
        let turn =
            tokio::time::timeout(LONGEST_WAIT, self.0[manner as usize].trials.acquire()).await;
        self.verdict(manner)?;
        Ok(turn.ok().and_then(Result::ok))
    }

    /// A mirror that refuses whole files is not asked in any other manner either.
    fn verdict(&self, manner: Manner) -> Result<(), Fault> {
        for manner in [Manner::Whole, manner] {
            if let Some(refusal) = &lock(&self.0[manner as usize].record).verdict {
                return Err(refusal.clone());
            }
        }
        Ok(())
    }

    pub fn record(&self, manner: Manner, fault: Option<&Fault>) {
        let lane = &self.0[manner as usize];
        let mut record = lock(&lane.record);
        match fault {
            Some(refusal) if manner.is_refused_by(refusal) => {
                record.refusals_in_a_row += 1;
                let too_many = if record.has_served {
                    REFUSALS_ONCE_SERVED
                } else {
                    TRIALS
                };
                if record.refusals_in_a_row < too_many {
                    return;
                }
                record.verdict = Some(refusal.clone());
            }
            None => {
                record.has_served = true;
                record.refusals_in_a_row = 0;
            }
            Some(_) => {}
        }
        lane.trials.close();
    }
}
