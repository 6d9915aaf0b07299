//! Timing whole processes.

use std::process::Command;
use std::time::Instant;

use crate::support::{Outcome, Sandbox, binary};

pub struct Run {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
    pub outcome: Outcome,
}

/// Runs a command line in the sandbox, for at most `limit` seconds.
pub fn run(sandbox: &Sandbox, limit: u32, line: &str) -> Run {
    run_with(sandbox, limit, line, |_| {})
}

pub fn run_with(
    sandbox: &Sandbox,
    limit: u32,
    line: &str,
    adjust: impl FnOnce(&mut Command),
) -> Run {
    let mut words = shlex::split(line).unwrap();
    if words[0] == "torchferry" {
        words[0] = binary();
    }
    // An earlier run's unwritten pages must not slow this one.
    Command::new("sync").status().unwrap();
    let mut command = sandbox.program("/usr/bin/time");
    adjust(
        command
            .args([
                "-f",
                "%M %U %S",
                "-o",
                "peak.txt",
                "timeout",
                &limit.to_string(),
            ])
            .args(words),
    );
    let started = Instant::now();
    // `timeout` is the deadline here, and waiting without polling keeps the time exact.
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let outcome = Outcome {
        code: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    };
    let seconds = started.elapsed().as_secs_f64();
    let usage = sandbox.read("peak.txt");
    let mut figures = usage.lines().last().unwrap().split(' ');
    let [kibibytes, user, system] =
        [(); 3].map(|()| figures.next().unwrap().parse::<f64>().unwrap());
    Run {
        seconds,
        cpu_seconds: user + system,
        peak_megabytes: kibibytes * 1024.0 / 1e6,
        outcome,
    }
}

/// The run with the middle time. Each must succeed.
pub fn median(times: usize, once: impl Fn() -> Run) -> Run {
    let runs = (0..times).map(|_| once().succeeded()).collect();
    middle(runs, |run| run.seconds)
}

/// The median seconds of each of some rivals. They take turns, since the machine's speed drifts,
/// and every other round runs backwards, since one may leave work behind for the next.
pub fn in_turns<const N: usize>(times: usize, rivals: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let mut seconds = [(); N].map(|()| Vec::new());
    let mut turns: Vec<_> = seconds.iter_mut().zip(rivals).collect();
    for _ in 0..times {
        for (own, once) in &mut turns {
            own.push(once());
        }
        turns.reverse();
    }
    seconds.map(|own| middle(own, |seconds| *seconds))
}

fn middle<T>(mut all: Vec<T>, seconds: impl Fn(&T) -> f64) -> T {
    all.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    all.swap_remove(all.len() / 2)
}

impl Run {
    fn succeeded(self) -> Self {
        Self {
            outcome: self.outcome.exits(0),
            ..self
        }
    }

    /// It must have succeeded.
    pub fn time(self) -> f64 {
        self.succeeded().seconds
    }

    /// The time as a multiple of the ideal, or what went wrong.
    pub fn ratio(&self, ideal: f64) -> String {
        match self.outcome.code {
            Some(0) => format!("{:.2}", self.seconds / ideal),
            Some(124) => "unfinished".to_owned(),
            _ => "fails".to_owned(),
        }
    }
}
