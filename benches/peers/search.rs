//! The search over Python, variant and torch, on a stand-in for every CUDA build in the table.
//!
//! Targets for a refusal with everything open: 30 solves, and four times the pinned request's
//! requests.

use std::time::Duration;

use crate::measure::{Run, median, run};
use crate::support::{Sandbox, Server, Style, binary, sdist, wheel};

const PINNED: &str = "--with python=3.12 --torch 2.8.0 --torchvision none --cuda 12.8";
const OPEN: &str = "--with python -r python.toml --gpu T4 --driver 580.95";

fn sandbox(server: &Server) -> Sandbox {
    let sandbox = Sandbox::with_mirrors(&server.entry_with_pyg());
    let project = "[project]\nname = 'p'\nrequires-python = '>=3.5'\ndependencies = ['torch']";
    sandbox.write("python.toml", project);
    sandbox
}

/// This release, and the one that `TORCHFERRY_EARLIER` names.
fn programs() -> Vec<(&'static str, String)> {
    let earlier = std::env::var("TORCHFERRY_EARLIER").map(|path| ("earlier", path));
    [("this", binary())].into_iter().chain(earlier).collect()
}

pub fn table() {
    let server = Server::start();
    let source = sdist("torch_scatter-2.1.2").requires(&["absent"]);
    server
        .every_build()
        .pypi_as(Style::SIDE_FILE, &[wheel("app-1").requires(&["absent"])])
        .pypi(&[source, sdist("torch_sparse-0.6")])
        .pyg(|build| Some(build.extension("torch_scatter-2.1.2").requires(&["absent"])))
        .pyg(|build| Some(build.extension("pyg_lib-0.4").requires(&["absent"])))
        .pyg(|build| (build.series() <= (2, 8)).then(|| build.extension("torch_sparse-0.6")))
        .latency(Duration::from_millis(20));
    println!("| Request | Axes | Release | Solves | Requests | Time |\n|---|---|---|---|---|---|");
    for (title, name, code) in [
        ("A package lacks a dependency", "app", 1),
        ("torch-scatter lacks one", "torch-scatter", 1),
        ("pyg-lib, which PyPI does not list, lacks one", "pyg-lib", 1),
        ("torch alone", "", 0),
        ("torch-sparse, prebuilt up to torch 2.8", "torch-sparse", 0),
    ] {
        for (axes, flags) in [("pinned", PINNED), ("open", OPEN)] {
            for (release, program) in programs() {
                let once = || {
                    server.forget();
                    let line = format!("{program} resolve {name} {flags} --platform linux -v");
                    run(&sandbox(&server), 600, &line)
                };
                let Run {
                    seconds, outcome, ..
                } = if code == 0 { median(5, once) } else { once() };
                let solves = outcome.exits(code).stderr.matches("Solving ").count();
                let requests = server.requests().len();
                let solves = if release == "this" {
                    solves.to_string()
                } else {
                    "-".into()
                };
                println!(
                    "| {title} | {axes} | {release} | {solves} | {requests} | {seconds:.2} s |"
                );
            }
        }
    }
}

/// Each row of a listing needs the three before it, and PyPI has all but every tenth.
pub fn installed() {
    println!("| Rows of `--have` | CPU | Longest note |\n|---|---|---|");
    for rows in [500, 5000] {
        let packages = (0..rows).filter(|row| row % 10 != 9).map(|row: usize| {
            let needs = (row.saturating_sub(3)..row).map(|other| format!("p{other}>=1"));
            let needs: Vec<_> = needs.collect();
            wheel(&format!("p{row}-1")).requires(&Vec::from_iter(needs.iter().map(String::as_str)))
        });
        let app = wheel("app-1").requires(&[&format!("p{}", rows - 2)]);
        let server = Server::start();
        server.pypi_as(Style::SIDE_FILE, &Vec::from_iter(packages.chain([app])));
        let resolved = median(3, || {
            let sandbox = Sandbox::new(&[&server]);
            let listing: String = (0..rows).map(|row| format!("p{row}==1\n")).collect();
            sandbox.write("freeze.txt", listing);
            let line = format!("torchferry resolve app --have freeze.txt {}", crate::TARGET);
            run(&sandbox, 600, &line)
        });
        let longest = resolved
            .outcome
            .stderr
            .lines()
            .map(str::len)
            .max()
            .unwrap_or(0);
        println!(
            "| {rows} | {:.2} s | {longest} bytes |",
            resolved.cpu_seconds
        );
    }
}
