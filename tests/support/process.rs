//! Waiting for a program, with a deadline, so that a hang fails one test and not the whole suite.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::thread::{JoinHandle, sleep, spawn};
use std::time::{Duration, Instant};

use super::sandbox::Outcome;

const DEADLINE: Duration = Duration::from_secs(90);

pub trait Finish {
    /// Waits for the end. A program that hangs or panics fails the test.
    fn finish(&mut self) -> Outcome;
}

pub trait Start {
    /// Starts the program with its output captured, for a later [`Finish::finish`].
    fn start(&mut self) -> Child;
}

impl Start for Command {
    fn start(&mut self) -> Child {
        self.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }
}

impl Finish for Command {
    #[track_caller]
    fn finish(&mut self) -> Outcome {
        self.start().finish()
    }
}

impl Finish for Child {
    #[track_caller]
    fn finish(&mut self) -> Outcome {
        let (stdout, stderr) = (collect(self.stdout.take()), collect(self.stderr.take()));
        let has_ended = within(DEADLINE, || self.try_wait().unwrap().is_some());
        if !has_ended {
            self.kill().unwrap();
        }
        let outcome = Outcome {
            code: self.wait().unwrap().code(),
            stdout: stdout.join().unwrap(),
            stderr: stderr.join().unwrap(),
        };
        assert!(
            has_ended,
            "still running after {DEADLINE:?}:\n{}",
            outcome.stderr
        );
        outcome.never_says("panicked")
    }
}

/// Waits until something has happened.
#[track_caller]
pub fn wait_until(has_happened: impl FnMut() -> bool) {
    assert!(
        within(DEADLINE, has_happened),
        "it did not happen within {DEADLINE:?}"
    );
}

/// Sends what Ctrl-C sends.
pub fn interrupt(child: &Child) {
    Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .finish()
        .exits(0);
}

fn within(limit: Duration, mut has_happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !has_happened() {
        if started.elapsed() > limit {
            return false;
        }
        sleep(Duration::from_millis(3));
    }
    true
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
