//! The user's own link: one rate and one latency in front of every server, which can break.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How a link fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Break {
    /// Nothing passes, and every connection goes on afterwards.
    Pause,
    /// Nothing passes, and no connection of that time ever speaks again.
    Silence,
    /// Connections are closed, and new ones refused.
    Refusal,
}

#[derive(Clone)]
pub struct Link(Arc<Mutex<State>>);

struct State {
    line: Line,
    latency: Duration,
    bytes: usize,
    broken: Option<Break>,
    /// When the last break that ended connections was mended, and its kind.
    mended: Option<(Instant, Break)>,
    /// The byte count at which it is due to break.
    due: Option<(usize, Break)>,
}

/// A rate that several connections share.
#[derive(Clone, Copy)]
pub struct Line {
    pub rate: f64,
    free: Instant,
}

impl Line {
    pub fn new(rate: f64) -> Self {
        let free = Instant::now();
        Self { rate, free }
    }

    /// Books time on the line and returns the wait. Up to 10 ms lost to oversleeping is made up.
    pub fn book(&mut self, bytes: usize) -> Duration {
        let start = self.free.max(Instant::now() - Duration::from_millis(10));
        self.free = start + Duration::from_secs_f64(bytes as f64 / self.rate);
        self.free.saturating_duration_since(Instant::now())
    }
}

impl Link {
    pub fn new(bytes_per_second: f64, latency_ms: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            line: Line::new(bytes_per_second),
            latency: Duration::from_millis(latency_ms),
            bytes: 0,
            broken: None,
            mended: None,
            due: None,
        })))
    }

    pub fn rate(&self) -> f64 {
        self.0.lock().unwrap().line.rate
    }

    pub fn latency(&self) -> Duration {
        self.0.lock().unwrap().latency
    }

    /// Everything that has crossed it towards the user, headers included.
    pub fn bytes(&self) -> usize {
        self.0.lock().unwrap().bytes
    }

    pub fn broken(&self) -> Option<Break> {
        self.0.lock().unwrap().broken
    }

    pub fn break_now(&self, kind: Break) {
        self.0.lock().unwrap().broken = Some(kind);
    }

    pub fn break_after(&self, bytes: usize, kind: Break) {
        self.0.lock().unwrap().due = Some((bytes, kind));
    }

    pub fn mend(&self) {
        let mut state = self.0.lock().unwrap();
        if let Some(kind @ (Break::Silence | Break::Refusal)) = state.broken.take() {
            state.mended = Some((Instant::now(), kind));
        }
    }

    /// Waits until bytes have crossed, on a connection that was `opened` at some time. The error is
    /// the break that has ended that connection.
    pub fn carry(&self, bytes: usize, opened: Instant) -> Result<(), Break> {
        while self.broken() == Some(Break::Pause) {
            sleep(Duration::from_millis(10));
        }
        let mut state = self.0.lock().unwrap();
        let missed = state.mended.filter(|(time, _)| opened < *time);
        let ending = state.broken.filter(|kind| *kind != Break::Pause);
        if let Some(kind) = ending.or(missed.map(|(_, kind)| kind)) {
            return Err(kind);
        }
        state.bytes += bytes;
        let total = state.bytes;
        if let Some((_, kind)) = state.due.take_if(|(due, _)| total >= *due) {
            state.broken = Some(kind);
        }
        let wait = state.line.book(bytes);
        drop(state);
        sleep(wait);
        Ok(())
    }
}

impl Break {
    /// Does to a connection what this break does.
    pub fn end(self, stream: &mut impl io::Read) -> io::Error {
        if self == Self::Silence {
            let _ = io::copy(stream, &mut io::sink());
        }
        io::ErrorKind::ConnectionReset.into()
    }
}
