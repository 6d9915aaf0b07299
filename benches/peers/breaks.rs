//! The slow link breaks during a fetch of 60 packages from the polite mirrors.
//!
//! Target: a short break adds at most 5 s.

use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::measure::run;
use crate::slow_link::{Work, link, sixty};
use crate::support::{Break, Campus, Link};

/// Seconds into the run. Resolving takes up about the first half of these.
const MOMENTS: [f64; 20] = [
    0.8, 1.2, 1.6, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 12.0, 15.0, 20.0, 26.0, 33.0,
    40.0, 46.0, 50.0,
];

struct Survival {
    /// Infinite if the run failed.
    seconds: f64,
    /// From the link's return until data flows again.
    pause: f64,
}

fn fetch(work: &Work, outage: Option<(Break, f64, f64)>) -> Survival {
    let campus = Campus::new(&work.site, link());
    scope(|scope| {
        let fetching = scope.spawn(|| run(&campus.sandbox(), 600, &work.command("fetch -o out")));
        let mut pause = 0.0;
        if let Some((kind, moment, length)) = outage {
            // The clock starts with the first reply, since a run that has had none does not wait.
            time_to_carry(&campus.link, 1);
            sleep(Duration::from_secs_f64(moment - MOMENTS[0]));
            campus.link.break_now(kind);
            sleep(Duration::from_secs_f64(length));
            campus.link.mend();
            pause = time_to_carry(&campus.link, 10_000);
        }
        let run = fetching.join().unwrap();
        let seconds = if run.outcome.code == Some(0) {
            run.seconds
        } else {
            f64::INFINITY
        };
        Survival { seconds, pause }
    })
}

fn time_to_carry(link: &Link, bytes: usize) -> f64 {
    let (started, before) = (Instant::now(), link.bytes());
    while link.bytes() < before + bytes && started.elapsed().as_secs() < 60 {
        sleep(Duration::from_millis(10));
    }
    started.elapsed().as_secs_f64()
}

/// Each run has a link of its own and mostly waits for it, so they overlap.
fn side_by_side(work: &Work, outages: &[Option<(Break, f64, f64)>]) -> Vec<Survival> {
    scope(|scope| {
        let mut running = Vec::new();
        for outage in outages {
            running.push(scope.spawn(|| fetch(work, *outage)));
            sleep(Duration::from_secs(1));
        }
        running.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

pub fn short() {
    let work = sixty();
    println!("| A 2 s break | Median added | Most added | At |\n|---|---|---|---|");
    for kind in [Break::Pause, Break::Silence, Break::Refusal] {
        let mut outages = MOMENTS.map(|moment| Some((kind, moment, 2.0))).to_vec();
        outages.push(None);
        let mut runs = side_by_side(&work, &outages);
        let unbroken = runs.pop().unwrap().seconds;
        let mut added: Vec<_> = runs
            .iter()
            .map(|run| run.seconds - unbroken)
            .zip(MOMENTS)
            .collect();
        added.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((median, _), (most, moment)) = (added[10], added[19]);
        println!("| {kind:?} | {median:.1} s | {most:.1} s | {moment} s |");
    }
}

pub fn long() {
    let mut outages = Vec::new();
    for kind in [Break::Silence, Break::Refusal] {
        outages.extend([3.0, 30.0].map(|moment| Some((kind, moment, 300.0))));
    }
    println!("| Five minutes of | At | Whole run | Data flows again after |\n|---|---|---|---|");
    let runs = side_by_side(&sixty(), &outages);
    for ((kind, moment, _), run) in outages.into_iter().flatten().zip(runs) {
        println!(
            "| {kind:?} | {moment} s | {:.1} s | {:.1} s |",
            run.seconds, run.pause
        );
    }
}
