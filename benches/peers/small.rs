//! Many small files, and what `kill -9` loses.

use std::process::Stdio;
use std::time::Duration;

use crate::TARGET;
use crate::measure::{median, run};
use crate::support::{Sandbox, Server, Style, wheel};

pub fn many_files() {
    let [few, many] = [200, 2000].map(|count| {
        let server = Server::start();
        let packages: Vec<_> = (0..count)
            .map(|number| wheel(&format!("p{number}-1")).padded(10_000))
            .collect();
        server
            .pypi_as(Style::SIDE_FILE, &packages)
            .latency(Duration::from_millis(20));
        let once = || {
            let sandbox = Sandbox::new(&[&server]);
            sandbox.write(
                "all.txt",
                packages
                    .iter()
                    .map(|package| package.project() + "\n")
                    .collect::<String>(),
            );
            run(
                &sandbox,
                300,
                &format!("torchferry fetch -r all.txt {TARGET} -o out"),
            )
        };
        median(3, once).seconds
    });
    println!(
        "200 files: {few:.2} s. 2,000 files: {many:.2} s, which is {:.1} times as long.",
        many / few
    );
}

pub fn after_kill() {
    const RATE: f64 = 25e6;
    let (server, big) = (Server::start(), wheel("big-1").padded(100_000_000));
    server
        .pypi_as(Style::SIDE_FILE, std::slice::from_ref(&big))
        .rate(RATE)
        .latency(Duration::from_millis(20));
    let line = format!("fetch big {TARGET} -o out");
    let lost = (1..=10).map(|step| {
        let sandbox = Sandbox::new(&[&server]);
        server.forget();
        let mut child = sandbox
            .command(&line)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(step * 410));
        child.kill().and_then(|()| child.wait()).unwrap();
        sandbox.ok(&line);
        (server.package_bytes() - big.bytes().len()) as f64 / RATE
    });
    println!(
        "Killed at ten moments, the most fetched twice was {:.2} s of data.",
        lost.fold(0.0, f64::max)
    );
}
