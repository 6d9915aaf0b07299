//! Two projects that are released in lockstep, as boto3 and botocore are, of which only the oldest
//! pair fits.
//!
//! Targets: 1.5 times uv's time, and twice its memory.

use std::time::Duration;

use crate::TARGET;
use crate::measure::{Run, median, run};
use crate::support::{Sandbox, Server, Style, wheel};

/// `client` needs its own release of `core`, and only the first `core` takes `base` 1.
fn lockstep(versions: usize) -> Server {
    let server = Server::start();
    let mut packages = vec![wheel("base-1"), wheel("base-2"), wheel("pip-25")];
    for version in 1..=versions {
        let core = format!("core>=1.{version}.0,<1.{}.0", version + 1);
        let base = if version == 1 { "base>=1" } else { "base>=2" };
        packages.push(wheel(&format!("client-1.{version}.0")).requires(&[&core]));
        packages.push(wheel(&format!("core-1.{version}.0")).requires(&[base]));
    }
    server
        .pypi_as(Style::SIDE_FILE, &packages)
        .latency(Duration::from_millis(50));
    server
}

fn figures(run: &Run) -> String {
    format!(
        "{:.2} s, {:.2} s of CPU, {:.0} MB",
        run.seconds, run.cpu_seconds, run.peak_megabytes
    )
}

pub fn table() {
    println!("| Versions | torchferry | uv pip compile |\n|---|---|---|");
    for versions in [250, 1000, 2000] {
        let server = lockstep(versions);
        let resolve = format!("torchferry resolve client 'base<2' {TARGET}");
        let ours = median(3, || run(&Sandbox::new(&[&server]), 600, &resolve));
        let compile = format!(
            "uv pip compile requirements.in --no-cache --python-version 3.11 -i {}/simple",
            server.url
        );
        let uv = median(3, || {
            let sandbox = Sandbox::new(&[]);
            sandbox.write("requirements.in", "client\nbase<2");
            run(&sandbox, 600, &compile)
        });
        println!("| {versions} | {} | {} |", figures(&ours), figures(&uv));
        ours.outcome.says("1.1.0");
        uv.outcome.says("client==1.1.0");
    }
}
